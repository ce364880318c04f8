"""A whole chart: its legend, its axes' titles and its plot."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import assert_never

import numpy as np
from markupsafe import Markup

from glassfit.present.report.bidi import marked_up
from glassfit.present.report.charts import (
    GREY,
    Area,
    Bars,
    Chart,
    Contours,
    Dots,
    Heatmap,
    Mark,
    PointMark,
    Polyline,
)
from glassfit.present.report.svg import axes, grids, marks
from glassfit.present.report.svg.markup import group, paint, tag
from glassfit.present.report.svg.placing import Placed, axis_of, measured
from glassfit.present.report.svg.scales import AxisScale

EM = 13  # pixels, as a chart's height is given in
TITLES = 5.0  # em of that height, for the legend, the titles and the labels
UNDERNEATH = (Heatmap, Contours, Bars)  # from the bottom up; other marks lie over these


def drawn(chart: Chart, step: int = 0) -> Markup:
    """Every frame is drawn, and all but that of `step` are hidden."""
    (fixed, *frames), scales = measured(chart)
    grid, labels, style = _frame(scales, chart.height / EM - TITLES, chart.square)
    arrows = "".join(marks.arrow(one, scales["x"], scales["y"]) for one in chart.arrows)
    inside = grid + arrows + "".join(_layers(fixed, frames, scales, step)) + labels
    plot = tag("svg", inside or " ", class_="plot", role="img", aria_label=chart.title)
    legend = _legend(chart.marks) + _stepped("span", [*map(_legend, chart.frames)], step)
    parts = [
        tag("div", legend, class_="legend") if legend and chart.legend else "",
        _title(scales["y"], "↑ ", "up"),
        plot,
        _title(scales["x"], "", "across"),
    ]
    return Markup(tag("div", "".join(parts), class_="chart", style=style))


def _title(scale: AxisScale, arrow: str, kind: str) -> str:
    if not (words := scale.axis.title) or not scale.axis.visible:
        return ""
    rises = scale.start < scale.end and scale.coding.kind != "category"
    return tag("div", (arrow if rises else "") + str(marked_up(words)), class_=kind)


def _frame(scales: Mapping[str, AxisScale], height: float, square: bool) -> tuple[str, str, str]:
    """Return the grid, the labels, and the sizes that page.css lays the plot out by."""
    uprights = [(s, axes.upright(s, max(height, 3))) for s in scales.values() if s.upright]
    left, right = (
        max([0.3, *(d.room for s, d in uprights if s.axis.right == side)]) for side in (False, True)
    )
    height, (x, y) = max(height, *(d.length for _, d in uprights)), (scales["x"], scales["y"])
    ratio = abs((x.end - x.start) / (y.end - y.start))
    longest = height * ratio if square else np.inf
    levels = [axes.level(s, left + right + 1, longest) for s in scales.values() if not s.upright]
    sizes = {
        "left": max(left, *(d.before for d in levels)),
        "right": max(right, *(d.after for d in levels)),
        "below": max(0.6, *(d.room for d in levels)),
    }
    style = "".join(f"--{name}:{size:.1f}em;" for name, size in sizes.items())
    style += (
        f"--ratio:{ratio:.4f};--longest:{longest:.1f}em" if square else f"--tall:{height:.1f}em"
    )
    every = [*(d for _, d in uprights), *levels]
    return "".join(d.grid for d in every), "".join(d.labels for d in every), style


def _layers(
    fixed: Sequence[Placed],
    frames: Sequence[Sequence[Placed]],
    scales: Mapping[str, AxisScale],
    step: int,
) -> Iterator[str]:
    def painted(some: Sequence[Placed], depth: tuple[int, int]) -> str:
        return "".join(_painted(one, scales) for one in some if _depth(one.mark) == depth)

    for depth in sorted({_depth(one.mark) for some in (fixed, *frames) for one in some}):
        yield painted(fixed, depth)
        yield _stepped("g", [painted(some, depth) for some in frames], step)


def _depth(mark: Mark) -> tuple[int, int]:
    within = UNDERNEATH.index(type(mark)) if isinstance(mark, UNDERNEATH) else len(UNDERNEATH)
    return mark.layer if isinstance(mark, PointMark) else 0, within


def _painted(placed: Placed, scales: Mapping[str, AxisScale]) -> str:
    where = placed, scales[axis_of(placed.mark, "x")], scales[axis_of(placed.mark, "y")]
    match mark := placed.mark:
        case Dots():
            return marks.dots(mark, *where)
        case Polyline():
            return marks.polyline(mark, *where)
        case Area():
            return marks.area(mark, *where)
        case Bars():
            return marks.bars(mark, *where)
        case Heatmap():
            return grids.heatmap(mark, *where)
        case Contours():
            return grids.contours(mark, *where)
    assert_never(mark)


def _stepped(element: str, frames: Sequence[str], step: int) -> str:
    """Frames that look alike are written once."""
    steps: dict[str, list[int]] = {}
    for i, frame in enumerate(frames):
        steps.setdefault(frame, []).append(i)
    return "".join(
        tag(element, frame, data_steps=" ".join(map(str, at)), class_=None if step in at else "off")
        for frame, at in steps.items()
        if frame
    )


def _legend(drawn: Sequence[Mark]) -> str:
    keys = (
        tag("span", _swatch(mark) + tag("span", str(marked_up(mark.name))), class_="key")
        for mark in drawn
        if isinstance(mark, PointMark) and mark.name
    )
    ramps = (_ramp(mark) for mark in drawn if isinstance(mark, Heatmap) and mark.key)
    return "".join([*dict.fromkeys(keys), *ramps])


def _swatch(mark: Dots | Polyline | Area | Bars) -> str:
    colour, middle = mark.colour if isinstance(mark.colour, str) else GREY, np.array([0.5])

    def dot(style: Dots) -> str:
        return marks.markers(
            replace(style, colour=colour, size=9, opacity=None), middle, middle, [0]
        )

    if isinstance(mark, Polyline):
        stroke = marks.stroke(colour, mark.width, mark.dash)
        line = tag("line", x2="100%", y1="50%", y2="50%", **stroke)
        inside = line + (dot(marks.dots_of(mark)) if mark.dots else "")
    elif isinstance(mark, Dots):
        inside = dot(mark)
    else:
        inside = tag("rect", width="100%", height="100%", fill=paint(colour))
    return tag("svg", group([inside]), aria_hidden="true")


def _ramp(mark: Heatmap) -> str:
    """Draw a heat map's colours, between the labels of their ends."""
    (low, first), (high, last) = mark.key
    colours = grids.png(grids.shades(mark, np.linspace(low, high, 32)[None]))
    size = {"width": "100%", "height": "100%", "preserveAspectRatio": "none"}
    image = tag("image", href=colours, class_=grids.theming(mark.colours), **size)
    ramp = tag("svg", image, aria_hidden="true")
    return tag("span", f"{marked_up(first)}{ramp}{marked_up(last)}", class_="key ramp")
