"""An effect that changes over time, as it is predicted: one hazard ratio in each period."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.formatting import amount
from glassfit.model.expressions.evaluator import Evaluator, on_values
from glassfit.model.expressions.tree import constant
from glassfit.model.terms.routed import Routed, TimeVarying
from glassfit.model.terms.surface import Surface
from glassfit.model.terms.term import Term
from glassfit.model.terms.view import (
    CategoricalAxis,
    CurveView,
    LevelsView,
    NumericAxis,
    PairView,
    ViewAxis,
)
from glassfit.model.wording import listed
from glassfit.present.explain.units import knot_names

MOST_LEVELS = 8  # of one column, that get a hazard ratio
STEADY = 0.05  # a change in the log of a ratio that is too small to tell of


class Contrast(NamedTuple):
    compared: str  # such as "yes against no"
    logs: Floats  # of the hazard ratio, in each period


class OverTime(NamedTuple):
    """A pair with time, and the ratios that it gives together with its column's own term."""

    view: PairView  # the column's nodes × the periods
    contrasts: list[Contrast]

    @property
    def periods(self) -> tuple[str, ...]:
        axis = self.view.axes[1]
        assert isinstance(axis, CategoricalAxis)
        return axis.levels

    @property
    def sentence(self) -> str:
        """Tell of the contrast that changes most."""
        name, periods = self.view.axes[0].subject, self.periods
        if not self.contrasts:
            return f"The effect of {name} changes over time."
        compared, logs = max(self.contrasts, key=lambda one: np.ptp(one.logs))
        told = sorted({0, int(logs.argmin()), int(logs.argmax()), len(logs) - 1})
        ratios = listed([f"{ratio(logs[k])} {periods[k]}" for k in told])
        return (
            f"The effect of {name} {_course(logs)} over time: the hazard ratio of {compared} is "
            f"{ratios}."
        )


def ratio(log: float) -> str:
    return amount(float(np.exp(min(log, 700))))


def _course(logs: Floats) -> str:
    """An effect fades or grows only if it keeps its side, or leaves it by little."""
    first, last = abs(logs[0]), abs(logs[-1])
    if np.ptp(logs) < max(STEADY, np.abs(logs).max() / 5):
        return "hardly changes"
    if np.ptp(logs) > abs(logs[-1] - logs[0]) + STEADY:
        return "changes"
    if logs[0] * logs[-1] < 0 and min(first, last) > max(first, last) / 4:
        return "reverses"
    return "fades" if last < first else "grows"


def over_time(term: Term, terms: Sequence[Term], periods: Sequence[str]) -> OverTime | None:
    """Return None unless the term changes between these periods."""
    if not (periods and isinstance(term, TimeVarying) and isinstance(term.term, Surface)):
        return None
    along = [axis.columns for axis in term.term.axes].index((term.time,))
    view = _by_period(term, term.term.view(), along, periods)
    finer = _by_period(term, term.term.view().drawn, along, periods)
    axis = finer.axes[0]
    own = sum((_at_nodes(one, axis) for one in terms if one.columns == term.columns), 0.0)
    count = len(axis.knots if isinstance(axis, NumericAxis) else axis.levels)
    logs = finer.values[:count, : len(periods), 0] + np.reshape(own, (-1, 1))
    shares = finer.shares[:count].sum(axis=1)
    if isinstance(axis, NumericAxis):
        names, pairs = knot_names(axis, logs), [quartiles(shares)]
    else:
        names, pairs = list(axis.levels), against_commonest(shares)
    contrasts = [Contrast(f"{names[a]} against {names[b]}", logs[a] - logs[b]) for a, b in pairs]
    return OverTime(replace(view, finer=finer), contrasts)


def quartiles(shares: Floats) -> tuple[int, int]:
    """Return the knots of the upper quartile and the lower, or the ends if those are one knot."""
    low, high = np.searchsorted(np.cumsum(shares) / shares.sum(), [0.25, 0.75]).tolist()
    return (high, low) if low < high else (len(shares) - 1, 0)


def against_commonest(shares: Floats) -> list[tuple[int, int]]:
    first, *others = np.argsort(-shares, kind="stable")[:MOST_LEVELS].tolist()
    return [(other, first) for other in sorted(others)]


def _by_period(term: TimeVarying, view: PairView, along: int, periods: Sequence[str]) -> PairView:
    """Return the view with the periods for its axis of time. No row is at its last two nodes."""
    time, evaluate = view.axes[along], Evaluator(pl.DataFrame({term.time: term.times}))
    values, weights = np.moveaxis(view.values, along, 1), np.eye(view.values.shape[along])
    assert isinstance(time, NumericAxis)
    x = evaluate(time.expression)[:, 0]
    weights = np.array([np.interp(x, time.knots, node[:-1]) for node in weights]).T
    unused = (0, 2)
    values = np.pad(np.einsum("pt,nto->npo", weights, values), [(0, 0), unused, (0, 0)])
    each = np.pad(np.full(len(periods), 1 / len(periods)), unused)
    axes = view.axes[1 - along], CategoricalAxis(term.time, term.time, tuple(periods), ordered=True)
    return PairView(axes=axes, values=values, support=np.outer(view.shares.sum(axis=along), each))


def _at_nodes(term: Term, axis: ViewAxis) -> Floats | float:
    """Return the term's values along a pair's axis, if it is that axis's own term."""
    view = term.view()
    if not isinstance(view, CurveView | LevelsView) or view.axis.label != axis.label:
        return 0.0
    if isinstance(view, LevelsView) and isinstance(axis, CategoricalAxis):
        known = dict(zip(view.axis.levels, view.values[:, 0], strict=True))
        return np.array([known.get(level, view.other[0]) for level in axis.levels])
    if not (isinstance(view, CurveView) and isinstance(axis, NumericAxis)):
        return 0.0
    inner = term.term if isinstance(term, Routed) else term
    return on_values(inner.at(constant(axis.knots[:, None])), len(axis.knots))[:, 0]
