"""The parts of a report that lead to a decision: whom to list first, and why each row."""

from dataclasses import replace

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.formatting import significant
from glassfit.model.profile import Waterfall
from glassfit.model.scale import LinkScale
from glassfit.model.table_model import TableModel
from glassfit.present.report.charts import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    Bars,
    Chart,
    ChartAxis,
    Dots,
    Mark,
    Polyline,
    guide,
)
from glassfit.present.report.fit.opening import quoted_list
from glassfit.present.report.fit.tasks import presenter
from glassfit.present.report.page import Block, CodeBlock, Heading, Prose, Row

ODDS_TICKS = (1e-12, 1e-9, 1e-6, 1e-4, 0.001, 0.01, 0.05, 0.1, 0.2, 0.35)


def gains(fitted: TableModel) -> list[Block]:
    task, lists = fitted.task, fitted.report.assessment.lists
    if task.positive is None or not (top := quoted_list(fitted)):
        return []
    name = task.classes[task.positive]
    shares, recalls, lifts = np.array([(t.share, t.recall, t.lift) for t in lists]).T
    listed = ChartAxis("rows listed, the likeliest first", percent=True)
    gain = Chart(
        "Gain",
        [Polyline([0, *shares, 1], [0, *recalls, 1], dots=True), guide([0, 1], [0, 1])],
        x=listed,
        y=ChartAxis("cases found", percent=True),
        note="A list in random order would follow the dashed line.",
    )
    lift = Chart(
        "Lift",
        [Polyline([*shares, 1], [*lifts, 1], dots=True), guide([0, 1], [1, 1])],
        x=listed,
        y=ChartAxis("times a random list's cases", from_zero=True),
        note="A list of all rows has a lift of 1.",
    )
    told = (
        f'Ranked by their probability of "{name}", the top {top.share:.0%} of these rows hold '
        f"{top.recall:.0%} of the cases: {top.lift:.1f} times as many as a random list would."
    )
    return [Prose(told), Row([gain, lift])]


def waterfalls(fitted: TableModel) -> list[Block]:
    if not (fitted.profile and fitted.profile.waterfalls):
        return []
    scale, shown = fitted.scale, fitted.profile.waterfalls
    many = len(fitted.task.classes) > 2
    which = (
        "each explained for the class that it is predicted to be"
        if many
        else "from the low end, the middle and the high end of the predictions"
    )
    rows = f"Three of the training rows, {which}"
    if shown[0].actual is None:
        rows = f"Three made-up rows, {which}" if many else "Three made-up rows"
        rows += (
            ""
            if many
            else ", with the usual values of rows that are predicted low, middling and high"
        )
    exact = (
        "The parts are exact."
        if fitted.model.readable
        else "This model cannot be read term by term, so the parts are estimates that add up."
    )
    multiplied = "the odds" if scale.kind == "logit" else scale.moved[1]
    factors = scale.kind in ("logit", "log") and fitted.task.gives_chances
    odds = f" The factors on the right multiply {multiplied}." if factors else ""
    told = (
        f"{rows}. Each starts from the base, in which every "
        "column has its average effect. Its own values then raise the prediction (orange) or lower "
        f"it (blue).{odds} {exact}"
    )
    reach = np.concatenate([_levels(one) for one in shown])
    charts = [_waterfall(fitted, one, _levels(one) if many else reach) for one in shown]
    for_any = (
        Prose("For the reasons of any row:"),
        CodeBlock("glassfit predict MODEL TABLE --reasons 3"),
    )
    return [Heading("Why a row gets its prediction"), Prose(told), *charts, *for_any]


def _levels(shown: Waterfall) -> Floats:
    return np.append(shown.base, shown.steps).cumsum()


def _waterfall(fitted: TableModel, shown: Waterfall, reach: Floats) -> Chart:
    scale, told = fitted.scale, presenter(fitted)
    levels, last = _levels(shown), len(shown.steps) + 1
    start, end = map(told.prediction, scale.inverse(levels[[0, -1]]).tolist())
    changes = [start, *map(scale.change, shown.steps.tolist()), end]
    labels = ["the base", *shown.labels, "this row"]
    places, colours = np.arange(last + 1), [ORANGE if s > 0 else BLUE for s in shown.steps]
    drops = np.column_stack([places[:-1], places[1:], np.full(last, np.nan)])
    joints = Polyline(levels.repeat(3), drops.ravel(), colour=GREY, width=1)
    # A second axis holds the figures, so that no bar is too short or too near the edge for its own.
    rows = ChartAxis(range=[last + 0.5, -0.5], ticks=places, grid=False)
    marks: list[Mark] = [
        joints,
        Bars(
            shown.steps,
            places[1:-1],
            colour=colours,
            base=levels[:-1],
            horizontal=True,
            tips=(),
        ),
        Dots(
            levels[[0, -1]],
            [0, last],
            colour=INK,
            size=11,
            second="y",
            tips=(),
        ),
    ]
    return Chart(
        told.row_title(shown, end),
        marks,
        x=_axis(fitted, shown, reach),
        y=replace(rows, labels=labels),
        note=f"The largest part: {shown.reason}." if shown.reason else "",
        height=70 + 28 * len(labels),
        second_y=replace(rows, right=True, labels=changes),
    )


def _axis(fitted: TableModel, shown: Waterfall, reach: Floats) -> ChartAxis:
    """Bars add up on the link's scale, and the ticks read in the prediction's own."""
    scale, margin = fitted.scale, np.ptp(reach) / 12 or 1.0
    ends, subject = [reach.min() - margin, reach.max() + margin], scale.subject(shown.explained)
    if scale.kind not in ("log", "logit"):
        return ChartAxis(subject, range=ends)
    evenly = scale.inverse(np.linspace(reach.min(), reach.max(), 4))
    if not fitted.task.gives_chances:
        ticks = np.array([float(f"{x:.{2 if margin > 0.03 else 4}g}") for x in evenly])
        texts, title = [significant(tick, 4) for tick in ticks], f"{subject}, on a log scale"
    else:
        ticks = _round_shares(scale, ends)
        texts = [f"{100 * tick:.12g}%" for tick in ticks]
        spacing = "log-odds" if scale.kind == "logit" else "log-hazard"
        title = f"{presenter(fitted).quantity(shown.explained)}, on a {spacing} scale"
    return ChartAxis(title, range=ends, ticks=scale.of(ticks), labels=texts)


def _round_shares(scale: LinkScale, ends: list[float]) -> Floats:
    """Those between the ends that are far enough apart to label."""
    low = np.array(ODDS_TICKS)
    kept, free = [], ends[0]
    for share in np.concatenate([low, [0.5], 1 - low[:1:-1]]):
        if free <= (place := float(scale.of(share))) <= ends[1]:
            kept.append(share)
            free = place + (ends[1] - ends[0]) / 6
    return np.array(kept)
