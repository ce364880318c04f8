"""Every value of a term, so that a prediction can be worked by hand."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.formatting import significant
from glassfit.model.features.codes import spelled
from glassfit.model.links import Log
from glassfit.model.table_model import TableModel
from glassfit.model.terms.view import (
    CategoricalAxis,
    CurveView,
    LevelsView,
    NumericAxis,
    PairView,
    Tabulated,
    ViewAxis,
    WordsView,
)
from glassfit.model.wording import listed
from glassfit.present.explain.contents import merged
from glassfit.present.explain.terms import TermSummary
from glassfit.present.explain.units import knot_names
from glassfit.present.report.page import Block, Folded, Prose

V = TypeVar("V", bound=Tabulated)
DIGITS, ROUNDING = 5, 1e-9
MOST_PRINTED, MOST_LISTED = 60, 20_000  # values of one term: on paper, and in the page
_JOINS = {
    "lines": "Straight lines join them",
    "cubics": "A smooth curve joins them",
    "steps": "Each holds up to the next",
}


def by_hand(fitted: TableModel, summaries: list[TermSummary]) -> Prose:
    """Say what the listed values are added to, and how their sum becomes a prediction."""
    model, scale = fitted.model, fitted.scale
    start = model.intercept * (-1 if scale.is_turned else 1)
    start = start + sum(one.offset for one in summaries if one.offset is not None)
    start = start + (np.log(model.link.smearing) if isinstance(model.link, Log) else 0)
    if own := scale.by_hand(start):
        return Prose(own)
    last = {
        "log": " The prediction is exp(sum).",
        "logit": " The chance is 1 / (1 + exp(−sum)).",
    }.get(scale.kind, "")
    if len(start) > 1:
        last = " A chance is exp(sum) over the total of those." * (scale.kind == "logit")
    names = f" (for {', '.join(scale.outputs)})" if len(start) > 1 else ""
    return Prose(
        f"To work a prediction by hand, start from {_numbers(start)}{names} and add one value from "
        f"the list under each chart. The sum is {scale.total}.{last}"
    )


def listing(summary: TermSummary) -> list[Block]:
    view = summary.view
    if not isinstance(view, CurveView | LevelsView | WordsView | PairView):
        return []
    if view.values.size > MOST_LISTED:
        return [Prose(f"`glassfit explain --json` has all {view.values.size:,} of its values.")]
    view, changing = _without_rounding(view), summary.over_time
    if changing and isinstance(view, PairView):
        lines = _by_period(view, changing.periods)
    else:
        lines = _lines(view, summary.sampled)
    lines += _stand_ins(view)
    if summary.output_names:
        lines.insert(0, f"For {', '.join(summary.output_names)}:")
    count = sum(line.count(";") + 1 for line in lines) * view.values.shape[-1]
    logged = summary.scale.kind != "amount" and not summary.output_names
    title = "Every value, as the log of its factor" if logged else "Every value"
    return [Folded(title, [*map(Prose, lines)], printed=count <= MOST_PRINTED)]


def _without_rounding(view: V) -> V:
    """A blank that is worth the average would otherwise be listed as 3e-17."""
    least = ROUNDING * np.abs(view.values).max(initial=0)
    held = {name: getattr(view, name, None) for name in ("values", "blank", "other")}
    kept: dict[str, Any] = {k: x * (np.abs(x) > least) for k, x in held.items() if x is not None}
    return replace(view, **kept)


def _lines(view: CurveView | LevelsView | WordsView | PairView, sampled: bool) -> list[str]:
    if isinstance(view, CurveView):
        blank = [] if view.blank is None or view.axis.stand_ins else [view.blank]
        names = [*_nodes(view.axis, view.values)][: len(view.values) + len(blank)]
        names[-1] = ", ".join([*map(spelled, view.axis.codes if blank else ()), names[-1]])
        names += [code.name for code in view.coded]
        values = np.vstack([view.values, *blank, *(code.value for code in view.coded)])
        ends = "it goes on" if view.continued else "it stays level"
        how = f"{_JOINS[view.joined_by]}, and past the ends {ends}."
        how = "These are samples of the formula under “The model”." if sampled else how
        return [f"{_listed(names, [*values])} {how}"]
    if isinstance(view, LevelsView):
        names = [*view.axis.levels, "(blank)", "(any other)"]
        values = np.vstack([view.values, view.blank, view.other])
        alike = sorted(merged(values), key=lambda places: -values[places[0], 0])
        joined = [", ".join(names[i] for i in places) for places in alike]
        return [_listed(joined, [values[places[0]] for places in alike])]
    if isinstance(view, WordsView):
        return [f"{_listed(view.labels, [*view.values])} Add each that the cell holds."]
    down, across = (
        _nodes(axis, np.moveaxis(view.values, k, 0)[:-1]) for k, axis in enumerate(view.axes)
    )
    first, second = (axis.label for axis in view.axes)
    return [
        *(
            f"{first} {name}, by {second}: {_listed(across, [*row[: len(across)]])}"
            for name, row in zip(down, view.values, strict=False)
        ),
        "Straight lines join the values along a number.",
    ]


def _by_period(view: PairView, periods: Sequence[str]) -> list[str]:
    axis, rows = view.axes[0], view.values[:, : len(periods)]
    joined = f" Straight lines join them along {axis.label}." * isinstance(axis, NumericAxis)
    return [
        *(
            f"{axis.label} {name}, by period: {_listed([*periods], [*row])}"
            for name, row in zip(_nodes(axis, rows[:-1]), rows, strict=False)
        ),
        f"Each value holds through its period.{joined}",
    ]


def _stand_ins(view: CurveView | LevelsView | WordsView | PairView) -> list[str]:
    axes = (view.axis,) if isinstance(view, CurveView) else getattr(view, "axes", ())
    fills = dict(one for axis in axes if isinstance(axis, NumericAxis) for one in axis.stand_ins)
    each = [f"{significant(fill, 7, np.inf)} for {name}" for name, fill in fills.items()]
    return [f"In the formula, a blank counts as {listed(each)}."] if each else []


def _nodes(axis: ViewAxis, values: Floats) -> list[str]:
    if isinstance(axis, CategoricalAxis):
        return [*axis.levels, "(blank)", "(any other)"]
    assert isinstance(axis, NumericAxis)
    blank = [] if axis.stand_ins else ["(blank)"]  # an index is never blank
    exact = (significant(knot, 7, np.inf) for knot in axis.knots.tolist())
    return [*(knot_names(axis, values) if axis.date_part else exact), *blank]


def _listed(names: list[str], values: list[Floats]) -> str:
    pairs = zip(names, values, strict=True)
    return "; ".join(f"{name}: {_numbers(value)}" for name, value in pairs) + "."


def _numbers(values: Floats) -> str:
    return " / ".join(significant(value, DIGITS) for value in values.tolist())
