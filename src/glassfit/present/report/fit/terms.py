"""An additive model's terms, each drawn from the values that it predicts with."""

from dataclasses import replace
from typing import assert_never

import numpy as np

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.core.diagnostics import shortened
from glassfit.core.disclosure import round_step
from glassfit.core.formatting import amount
from glassfit.model.terms.view import (
    NO_ROWS,
    CategoricalAxis,
    CurveView,
    FormulaView,
    LevelsView,
    NoView,
    NumericAxis,
    PairView,
    WordsView,
)
from glassfit.predict.groups import QUOTED_ROWS
from glassfit.present.explain import contents
from glassfit.present.explain.terms import TermSummary
from glassfit.present.explain.units import MONTHS, EffectScale, knot_names
from glassfit.present.report import charts
from glassfit.present.report.charts import BLUE, DAY, GREY, ORANGE, Chart, ChartAxis, Mark
from glassfit.present.report.fit.values import listing
from glassfit.present.report.page import Block, ColumnBlock, Flow, Folded, Prose

HOW_TO_READ = (
    "These charts are the model. The most important come first, each on its own scale. Bands and "
    "whiskers are 95% intervals; grey bars and percentages show where the rows lie. A pair's grid "
    "shows what it adds to any charts of its own columns, and is empty where there are no rows. "
    "A column that is in several charts does what they add up to."
)
FROM_THE_AVERAGE = "The grid shows only how each period departs from the average effect."
MOST_OPEN, MOST_DRAWN = 12, 300
MOST_ENTRIES = 40  # rows of a chart, which is what one sheet holds
MOST_NAMED = 3  # of the levels that share a value
CLIPPED = 1.1  # times the value with the deepest colour, past which a caption says so
MAP_HEIGHT = 460
MOST_CLASSES = 4
MOST_TICKS = 7
BINS = 40
HEIGHT = 300
Z = 1.96


def blocks(summaries: list[TermSummary]) -> list[Block]:
    """Draw the most important terms in the open, and fold the others away."""
    drawn: list[Block] = [
        ColumnBlock([chart(one), *listing(one)])
        if k < MOST_DRAWN and not _is_exposure(one)
        else ColumnBlock([Prose(f"{one.term.title}: {_in_words(one)}"), *listing(one)])
        for k, one in enumerate(summaries)
    ]
    shown: list[Block] = [Flow(drawn[:MOST_OPEN])]
    if rest := drawn[MOST_OPEN:]:
        shown.append(Folded(f"Show {len(rest):,} more, of less importance", [Flow(rest)]))
    return shown


def _in_words(summary: TermSummary) -> str:
    by_hand = " Add its log to the sum." if _is_exposure(summary) else ""
    return summary.sentence + by_hand if has_chart(summary) or by_hand else "see “The model”."


def has_chart(summary: TermSummary) -> bool:
    view = summary.term.view()
    if isinstance(view, FormulaView):
        return len(view.inputs) == 1 and not view.exposure
    return not isinstance(view, NoView)


def _is_exposure(summary: TermSummary) -> bool:
    """Its effect was given and not learned, so it needs no chart."""
    return isinstance(view := summary.term.view(), FormulaView) and bool(view.exposure)


def chart(summary: TermSummary) -> Chart | Prose:
    """Draw a term with its sentence, or say that it has no chart."""
    match view := summary.drawn:
        case CurveView():
            drawn = _curve(view, summary)
        case FormulaView(slices=[only]):
            drawn = _curve(only, summary)
        case LevelsView() | WordsView():
            drawn = _entries(view, summary)
        case PairView():
            drawn = pair(summary)
            if summary.over_time:
                drawn = replace(drawn, note=f"{FROM_THE_AVERAGE} {drawn.note}")
        case FormulaView() | NoView():
            return Prose(f"No chart can show the term {summary.term.title}.")
        case _:
            assert_never(view)
    return replace(drawn, note=" ".join([*formulas(summary), summary.sentence, drawn.note]).strip())


def formulas(summary: TermSummary) -> list[str]:
    """Return the definition of each index in a term that its title only names."""
    view = summary.term.view()
    axes = view.axes if isinstance(view, PairView) else ()
    axes = (view.axis,) if isinstance(view, CurveView) else axes
    return [f"{a.definition}." for a in axes if isinstance(a, NumericAxis) and a.definition]


def _series(summary: TermSummary) -> list[tuple[int, str, str]]:
    """Return each drawn output, with its name and its class's colour."""
    if not summary.output_names:
        return [(0, "", BLUE)]
    drawn = summary.most_moved(MOST_CLASSES)
    return [(k, summary.output_names[k], charts.hue(summary.codes[k])) for k in drawn]


def _classes_left_out(summary: TermSummary) -> str:
    if len(summary.output_names) <= MOST_CLASSES:
        return ""
    count = len(summary.output_names)
    return f" The {MOST_CLASSES} classes that it moves most are drawn, of {count:,}."


def _effect_axis(summary: TermSummary, heights: Floats) -> ChartAxis:
    scale, (low, high) = summary.scale, (min(np.nanmin(heights), 0), max(np.nanmax(heights), 0))
    margin = (high - low) / 14 or 1
    axis = ChartAxis(range=[low - margin, high + margin], zero_line=True)
    if summary.output_names:
        return replace(axis, title="added to its score")
    if scale.kind == "amount":
        return replace(axis, title=f"added to {scale.subject}")
    factors = _round_factors(low - margin, high + margin)
    labels = [f"×{amount(factor, 8)}" for factor in factors]
    return replace(axis, title=f"factor on {scale.subject}", ticks=np.log(factors), labels=labels)


def _round_factors(low: float, high: float) -> Floats:
    """Return round multipliers whose logs lie between these ends."""
    if high - low < 1.7:
        least = (np.exp(high) - np.exp(low)) / MOST_TICKS
        steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
        factors = 1 + steps[steps >= least][0] * np.arange(-MOST_TICKS, MOST_TICKS + 1)
    elif high - low < 5:
        factors = np.outer(10.0 ** np.arange(-3, 3), [1, 2, 5]).ravel()
    else:
        stride = np.ceil((high - low) / np.log(10) / MOST_TICKS)
        factors = 10.0 ** np.clip(stride * np.arange(-MOST_TICKS, MOST_TICKS + 1), -300, 300)
    factors = factors[factors > 1e-300]
    factors = factors[(low <= np.log(factors)) & (np.log(factors) <= high)]
    if len(factors) > 4 and np.diff(np.log(factors)).min() < (high - low) / MOST_TICKS:
        factors = factors[np.abs(factors - 1).argmin() % 2 :: 2]
    return np.asarray(factors)


def _tips(summary: TermSummary, names: list[str], values: Floats, series: str) -> list[str]:
    scale = EffectScale("amount", "") if summary.output_names else summary.scale
    return [f"{n}: {scale.signed(v)} {series}" for n, v in zip(names, values, strict=True)]


def _curve(curve: CurveView, summary: TermSummary) -> Chart:
    part, shares = curve.axis.date_part, curve.shares
    places, logged = _stretch(curve)
    x, values = curve.axis.knots[places] * (DAY if part == "time" else 1), curve.values[places]
    every = knot_names(curve.axis, curve.values)
    names, few = [every[i] for i in places], len(x) <= MOST_TICKS
    marks: list[Mark] = []
    if curve.support is not None and curve.joined_by == "steps":
        own = summary.view
        assert isinstance(own, CurveView)
        # The end up to which the last band is drawn begins no band.
        marks.append(_band_bars(x, np.append(own.shares, 0)[places], logged))
    elif curve.support is not None:
        marks.append(_histogram(x, shares[places], logged))
    heights, (at, held) = [], vertices(curve, len(x))
    apart = contents.beside(curve)
    for k, name, colour in _series(summary):
        y, error = values[:, k], 0 if curve.stderr is None else Z * curve.stderr[places, k]
        heights += [y - error, y + error]
        if curve.stderr is not None:
            marks.append(charts.band(x[at], (y - error)[held], (y + error)[held], colour=colour))
        tips = _tips(summary, [names[i] for i in held], y[held], name)
        marks.append(charts.Polyline(x[at], y[held], name, colour, dots=few, tips=tips))
        if apart:
            labels, y = [one.name for one in apart], np.array([one.value[k] for one in apart])
            heights.append(y)
            tips = _tips(summary, labels, y, name)
            marks.append(charts.Dots(labels, y, colour=colour, tips=tips, second="x"))
    along = _along(part, x, names if few else None, logged)
    along, beside = charts.with_room_beside(along, len(apart))
    cut = shares.sum() - shares[places].sum() > NO_ROWS
    note = (
        f"Few rows lie past what is drawn. The whole curve runs from {every[0]} to {every[-1]}."
        if cut
        else ""
    )
    return Chart(
        summary.term.title,
        marks,
        along,
        replace(_effect_axis(summary, np.concatenate(heights)), domain=(0.17, 1)),
        note + _classes_left_out(summary),
        HEIGHT,
        second_x=beside,
        second_y=ChartAxis(domain=(0, 0.15), visible=False),
    )


def vertices(curve: CurveView, knots: int) -> tuple[Ints, Ints]:
    """Return the knot at which each vertex of the line stands, and the knot whose value it has."""
    if curve.joined_by != "steps":
        return np.arange(knots), np.arange(knots)
    twice = np.arange(knots).repeat(2)
    return twice[1:], twice[:-1]


def _stretch(curve: CurveView) -> tuple[Ints, bool]:
    """Choose the knots to draw and whether on a log axis, so that no tail squashes the rest."""
    bulk, shares = curve.axis.knots[contents.middle_knots(curve, 0.9)], curve.shares
    median = curve.axis.knots[np.searchsorted(shares.cumsum(), shares.sum() / 2)]
    skewed = len(bulk) > MOST_TICKS and median - bulk[0] < np.ptp(bulk) / 6
    for share in (1, 0.99, 0.98, contents.BULK):
        places = contents.middle_knots(curve, share)
        logged = skewed and curve.axis.knots[places[0]] > 0 and not curve.axis.date_part
        spaced = np.log if logged else np.asarray
        if np.ptp(spaced(curve.axis.knots[places])) <= 2.5 * np.ptp(spaced(bulk)):
            break
    return places, bool(logged)


def _histogram(x: Floats, shares: Floats, logged: bool) -> Mark:
    """Draw even bins, or a bar at each value where there are few."""
    u = np.log(x) if logged else x
    gap = np.diff(u).min()
    if np.ptp(u) / gap <= 1.5 * BINS or len(u) <= MOST_TICKS:
        half = min(max(gap * 0.45, np.ptp(u) / 200), np.ptp(u) / 30)
        left, right, heights = u - half, u + half, shares
    else:
        edges = np.linspace(u[0], u[-1], BINS + 1)
        reach = np.minimum(np.diff(u) / 2, np.ptp(u) / BINS)  # a lone value stays in its place
        cells = np.c_[u - np.r_[0, reach], u + np.r_[reach, 0]].ravel()
        below = np.repeat(np.r_[0, shares.cumsum()], 2)[1:-1]
        left, right, heights = edges[:-1], edges[1:], np.diff(np.interp(edges, cells, below))
    return _grey_bars(left, right, heights, logged)


def _band_bars(x: Floats, shares: Floats, logged: bool) -> Mark:
    """Draw a bar across each band, whose area is its share of the rows."""
    u = np.log(x) if logged else x
    widths = np.append(np.diff(u), np.diff(u).min() if len(u) > 1 else 1)
    left, widths, shares = (own[shares > 0] for own in (u, widths, shares))
    return _grey_bars(left, left + widths, shares / widths, logged)


def _grey_bars(left: Floats, right: Floats, heights: Floats, logged: bool) -> Mark:
    outline = np.c_[left, left, right, right].ravel()
    tops = np.outer(heights, [0, 1, 1, 0]).ravel()
    across = np.exp(outline) if logged else outline
    return charts.Area(across, tops, colour=charts.faded(GREY, 0.4), second="y")


def _along(part: str, x: Floats, names: list[str] | None, logged: bool) -> ChartAxis:
    if part == "time":
        return ChartAxis(kind="date")
    if part == "month":
        return ChartAxis(ticks=range(1, 13), labels=[month[:3] for month in MONTHS])
    if part == "hour":
        return ChartAxis(ticks=range(0, 25, 6), labels=[f"{h:02d}:00" for h in range(0, 25, 6)])
    if names and np.diff(x).min() > np.ptp(x) / 10:
        return ChartAxis(ticks=x, labels=names)
    return ChartAxis("log scale", kind="log") if logged else ChartAxis()


def _entries(view: LevelsView | WordsView, summary: TermSummary) -> Chart:
    """Draw the highest and the lowest, from the top down. Weekdays keep their order."""
    single, _ = summary.single
    assert isinstance(single, LevelsView | WordsView)
    entries, ranked = contents.entries(view), contents.entries(single).values[:, 0]
    alike, note = [[i] for i in range(len(ranked))], ""
    if not (isinstance(view, LevelsView) and view.axis.ordered):
        alike = contents.merged(entries.values) if isinstance(view, LevelsView) else alike
        alike.sort(key=lambda places: -ranked[places[0]])
    if len(alike) > MOST_ENTRIES:
        note = f"The {MOST_ENTRIES // 2} highest and lowest of {len(alike):,} are drawn."
        alike = alike[: MOST_ENTRIES // 2] + alike[-(MOST_ENTRIES // 2) :]
    order, shares = [own[0] for own in alike], [entries.shares[own].sum() for own in alike]
    names = [_together(entries, own) for own in alike]
    rows, heights = np.arange(len(order)), []
    marks: list[Mark] = []
    for k, name, colour in _series(summary):
        x = entries.values[order, k]
        error = 0 * x if entries.stderr is None else np.nan_to_num(Z * entries.stderr[order, k])
        heights += [x - error, x + error]
        tips, whiskers = _tips(summary, names, x, name), None if entries.stderr is None else error
        if isinstance(view, WordsView) and not summary.output_names:
            colours = [ORANGE if value > 0 else BLUE for value in x]
            marks.append(charts.Bars(x, rows, "", colours, horizontal=True, tips=tips))
        else:
            marks.append(charts.Dots(x, rows, name, colour, tips=tips, error=whiskers))
    labels = [
        f"{name} ({amount(100 * share, 2)}%)" for name, share in zip(names, shares, strict=True)
    ]
    down = ChartAxis(ticks=rows, labels=labels, range=[len(rows) - 0.5, -0.5])
    across, height = _effect_axis(summary, np.concatenate(heights)), _height(len(rows))
    return Chart(summary.term.title, marks, across, down, note + _classes_left_out(summary), height)


def _together(entries: contents.NamedValues, places: list[int]) -> str:
    """Name levels that share a value, the commonest first."""
    names = [_label(entries.names[i], 60) for i in sorted(places, key=lambda i: -entries.shares[i])]
    if len(names) <= MOST_NAMED + 1:
        return ", ".join(names)
    return f"{', '.join(names[:MOST_NAMED])} and {len(names) - MOST_NAMED:,} more"


def _height(rows: int) -> int:
    return max(200, 70 + 24 * rows)


def _label(name: str | None, most: int) -> str:
    return "(blank)" if name is None else shortened(name, most)


def pair(summary: TermSummary, reach: float | None = None) -> Chart:
    """Draw a cell for each node, so that an axis is stretched where the rows are many.

    `reach` is the value that gets the deepest colour; by default, the largest where most rows lie.
    """
    view, scale = summary.single
    assert isinstance(view, PairView)
    bulk = contents.bulk_nodes(view, summary.enough)
    reach = reach or float(np.abs(view.values[bulk]).max()) or 1.0
    chart, drawn = (
        (_map if view.is_map else _grid)(summary, view, scale, reach),
        _held(view, summary),
    )
    if np.abs(values := view.values[drawn]).max(initial=0) <= CLIPPED * reach:
        return chart
    ends = f"{scale.signed(values.min())} to {scale.signed(values.max())}"
    note = f"{chart.note} Where rows are few it goes past the colours' ends: in all, {ends}."
    return replace(chart, note=note.strip())


def _grid(summary: TermSummary, view: PairView, scale: EffectScale, reach: float) -> Chart:
    if isinstance(view.axes[1], NumericAxis) and isinstance(view.axes[0], CategoricalAxis):
        # Levels' names read best down the side.
        view = PairView(
            axes=view.axes[::-1], values=view.values.swapaxes(0, 1), support=view.shares.T
        )
    (across, x, left_out), (up, y, more) = (_side(view, along) for along in (0, 1))
    z = np.where(_held(view, summary), view.values[..., 0], np.nan)[np.ix_(across, up)].T
    tips = [
        ["" if np.isnan(v) else f"{a}, {b}: {scale.signed(v)}" for a, v in zip(x, row, strict=True)]
        for b, row in zip(y, z, strict=True)
    ]
    cells = charts.Heatmap(
        z,
        None if isinstance(view.axes[0], NumericAxis) else x,
        colours=charts.DIVERGING,
        low=-reach,
        high=reach,
        tips=tips,
        key=[(end, scale.signed(end)) for end in (-0.9 * reach, 0.9 * reach)],
    )
    sides = _cell_axis(view, 0, x), _cell_axis(view, 1, y)
    height = HEIGHT if isinstance(view.axes[1], NumericAxis) else _height(len(y))
    return Chart(summary.term.title, [cells], *sides, f"{left_out}{more}".strip(), height)


def _held(view: PairView, summary: TermSummary) -> Mask:
    """Return the nodes that have rows: about one or more, so that the sea stays empty."""
    return view.shares > max(summary.enough / QUOTED_ROWS / 2, NO_ROWS / 1000)


def _map(summary: TermSummary, view: PairView, scale: EffectScale, reach: float) -> Chart:
    """Draw it in true proportions: a degree of longitude is shorter by the latitude's cosine."""
    east, north = view.axes
    assert isinstance(east, NumericAxis)
    assert isinstance(north, NumericAxis)
    z = np.where(_held(view, summary), view.values[..., 0], np.nan)[:-1, :-1].T
    shrink = max(np.cos(np.radians(north.knots[[0, -1]].mean())), 0.05)
    x, y = contents.node_names(view, 0)[:-1], contents.node_names(view, 1)[:-1]
    cells = charts.Heatmap(
        z,
        east.knots * shrink,
        north.knots,
        colours=charts.DIVERGING,
        low=-reach,
        high=reach,
        tips=[
            [f"{a}, {b}: {scale.signed(v)}" for a, v in zip(x, row, strict=True)]
            for b, row in zip(y, np.nan_to_num(z), strict=True)
        ],
        key=[(end, scale.signed(end)) for end in (-0.9 * reach, 0.9 * reach)],
    )
    step = round_step(east.knots[0], east.knots[-1], 2)
    ticks = np.arange(np.ceil(east.knots[0] / step), east.knots[-1] / step + 1e-9) * step
    ticks = ticks[:: -(-len(ticks) // 5)]
    across = ChartAxis(east.label, ticks=ticks * shrink, labels=[amount(t, 8) for t in ticks])
    up = ChartAxis(north.label)
    note = "North is up, and distances are in true proportion."
    return Chart(summary.term.title, [cells], across, up, note, MAP_HEIGHT, square=True)


def _side(view: PairView, along: int) -> tuple[Ints, list[str], str]:
    """Return the nodes of one axis that are drawn, their names, and a note on any others."""
    own, names = view.axes[along], contents.node_names(view, along)
    shares = view.shares.sum(axis=1 - along)[: len(names)]
    nodes, note = np.flatnonzero(shares > NO_ROWS), ""
    if not isinstance(own, NumericAxis) and len(nodes) > MOST_ENTRIES:
        note = f" The {MOST_ENTRIES} commonest levels of {own.label} are drawn."
        nodes = np.sort(np.argsort(-shares, kind="stable")[:MOST_ENTRIES])
    return nodes, [_label(names[i], 200) for i in nodes], note


def _cell_axis(view: PairView, along: int, names: list[str]) -> ChartAxis:
    own, places = view.axes[along], np.arange(len(names))
    if isinstance(own, NumericAxis):  # counted from the end, so that a blank is named
        places = places[:: -int(np.ceil(len(names) / (MOST_TICKS - 1)))]
    elif along == 0:  # levels across the chart, which are turned if they are too many
        return ChartAxis(own.label, kind="category", grid=False)
    labels = [shortened(names[i]) for i in places]
    return ChartAxis(own.label, ticks=places, labels=labels, grid=False)
