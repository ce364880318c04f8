"""The whole model at a glance: a small chart of every term, all on one scale."""

import re
from dataclasses import replace

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import counted, shortened
from glassfit.model.terms.view import CurveView, FormulaView, LevelsView, PairView, WordsView
from glassfit.present.explain import contents
from glassfit.present.explain.terms import TermSummary
from glassfit.present.explain.units import EffectScale, knot_names
from glassfit.present.report import charts
from glassfit.present.report.charts import BLUE, DAY, ORANGE, Chart, ChartAxis, Mark
from glassfit.present.report.fit import terms
from glassfit.present.report.page import Block, Heading, Prose, Tiles

MOST_TILES = 42  # that one sheet holds
FEW_TILES = 10
MOST_BARS = 60
HEIGHT, ROOMY_HEIGHT = 125, 175
LONGEST_NAME, LONGEST_TITLE = 22, 96
HIDDEN = ChartAxis(visible=False)


def blocks(summaries: list[TermSummary]) -> list[Block]:
    """Terms that move different things, such as a centre and a spread, have a scale each."""
    drawable = [one for one in summaries if terms.has_chart(one)]
    if not (shown := drawable[:MOST_TILES]):
        return []
    title = "The largest terms" if len(drawable) > len(shown) else "The model"
    found: list[Block] = [Heading(f"{title} at a glance")]
    for moved in (every := list(dict.fromkeys(one.scale for one in shown))):
        rest = len(summaries) - len(shown) if moved == every[-1] else 0
        found += _on_one_scale([one for one in shown if one.scale == moved], rest)
    return found


def _on_one_scale(shown: list[TermSummary], rest: int) -> list[Block]:
    heights = np.concatenate([_heights(one) for one in shown])
    low, high = min(heights.min(), 0), max(heights.max(), 0)
    height = HEIGHT if len(shown) > FEW_TILES else ROOMY_HEIGHT
    margin, scale = (high - low) / 20 or 1, shown[0].single[1]
    up = replace(HIDDEN, range=[low - margin, high + margin])
    subject = "the odds between two classes" if shown[0].output_names else scale.subject
    verb = "What each term adds to" if scale.kind == "amount" else "How each term multiplies"
    told = (
        f"{verb} {subject}, on one scale from {scale.signed(low)} to "
        f"{scale.signed(high)}. Orange, or above the dashed line, raises it. Under each are its "
        "lowest and highest values, where most rows lie."
    )
    if rest:
        told += f" The detail below has {counted(rest, 'more term')}."
    tiles = Tiles([_tile(one, up, max(-low, high) or 1, height) for one in shown])
    return [Prose(told), tiles]


def _heights(summary: TermSummary) -> Floats:
    """Return the values that set the scale. One that few rows have may run off a chart."""
    view, _ = summary.single
    if isinstance(view, FormulaView):
        view = view.slices[0]
    if isinstance(view, CurveView):
        return np.asarray(view.values[contents.middle_knots(view, 0.99), 0])
    if isinstance(view, PairView):
        return np.asarray(view.values[contents.bulk_nodes(view, summary.enough), 0])
    assert isinstance(view, LevelsView | WordsView)
    entries = contents.entries(view)
    return np.asarray(entries.values[contents.supported(entries.shares, summary.enough), 0])


def _tile(summary: TermSummary, up: ChartAxis, reach: float, height: int) -> Chart:
    view, scale = summary.single
    if isinstance(view, PairView):
        chart = terms.pair(summary, reach)
        assert isinstance(chart.x, ChartAxis)
        assert isinstance(chart.y, ChartAxis)
        heights = _heights(summary)
        chart = replace(
            chart,
            x=replace(chart.x, visible=False),
            y=replace(chart.y, visible=False),
            note=f"{scale.signed(heights.min())} to {scale.signed(heights.max())}",
        )
    elif isinstance(view, LevelsView | WordsView):
        chart = _bars(view, scale, up, summary.enough)
    else:
        assert isinstance(view, CurveView | FormulaView)
        chart = _line(view if isinstance(view, CurveView) else view.slices[0], scale, up)
    chart = replace(chart, note="\n".join([chart.note, *terms.formulas(summary)]))
    rivals = f"\n{scale.subject.removeprefix('the odds of ')}" if summary.output_names else ""
    # A name may then break after "_" or ".", and not in the middle of a word.
    title = re.sub(
        r"(?<=[^\W\d][_.])(?=\w)", "\u200b", shortened(summary.term.title, LONGEST_TITLE)
    )
    return replace(chart, title=title, note=chart.note + rivals, height=height, legend=False)


def _line(view: CurveView, scale: EffectScale, up: ChartAxis) -> Chart:
    places, names = contents.middle_knots(view, 0.99), knot_names(view.axis, view.values)
    x = view.axis.knots[places] * (DAY if view.axis.date_part == "time" else 1)
    y, (at, held) = view.values[places, 0], terms.vertices(view, len(places))
    marks = [charts.guide(x[[0, -1]], [0, 0]), charts.Polyline(x[at], y[held], width=2, tips=())]
    extremes = sorted({int(y.argmin()), int(y.argmax())})
    note = "\n".join(f"{names[places[i]]}: {scale.signed(y[i])}" for i in extremes)
    if view.coded or view.axis.codes:
        codes = (one for one in contents.beside(view) if one.name != "blank")
        note += "".join(f"\n{one.name}: {scale.signed(one.value[0])}" for one in codes)
    return Chart("", marks, HIDDEN, up, note)


def _bars(view: LevelsView | WordsView, scale: EffectScale, up: ChartAxis, enough: float) -> Chart:
    entries = contents.entries(view)
    kept = np.flatnonzero(contents.supported(entries.shares, enough))
    rising = kept[np.argsort(entries.values[kept, 0], kind="stable")]
    order = kept if isinstance(view, LevelsView) and view.axis.ordered else rising
    order = order[np.unique(np.linspace(0, len(order) - 1, MOST_BARS).round().astype(int))]
    y, x = entries.values[order, 0], np.arange(len(order))

    def told(i: int) -> str:
        name = entries.names[i]
        name = "(blank)" if name is None else shortened(name, LONGEST_NAME)
        return f"{name}: {scale.signed(entries.values[i, 0])}"

    colours = [ORANGE if value > 0 else BLUE for value in y]
    bars = charts.Bars(x, y, "", colours, tips=[*map(told, order)])
    marks: list[Mark] = [charts.guide([-0.5, len(x) - 0.5], [0, 0]), bars]
    return Chart("", marks, HIDDEN, up, "\n".join(dict.fromkeys(map(told, rising[[0, -1]]))))
