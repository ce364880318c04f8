"""Lines, areas, dots, bars and arrows."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.present.report.charts import (
    GREY,
    Area,
    Arrow,
    Bars,
    Colour,
    Dash,
    Dots,
    PointMark,
    Polyline,
)
from glassfit.present.report.svg.markup import group, paint, percent, tag, text, tooltip
from glassfit.present.report.svg.placing import Placed
from glassfit.present.report.svg.scales import AxisScale

UNITS = 10_000  # across the plot, in a path
MOST_TIPS = 60  # points of a line, or without text of their own, that get a tooltip
CROWD = 300  # dots, past which they are drawn smaller and fainter
DASHES = {"dash": "7 5", "dot": "2 4"}
_STAR = [(0.6 if k % 2 else 1.4) * 1j ** (0.4 * k - 1) for k in range(10)]
_CROSS = [1j**k * z / 2.6 for k in range(4) for z in (3 - 1j, 3 + 1j, 1 + 1j)]
CORNERS = {
    "square": [0.9 * (1 + 1j) * 1j**k for k in range(4)],
    "diamond": [1.25 * 1j**k for k in range(4)],
    "triangle-up": [-1.15j, 1.15 + 0.85j, -1.15 + 0.85j],
    "triangle-down": [1.15j, 1.15 - 0.85j, -1.15 - 0.85j],
    "cross": _CROSS,
    "x": [z * 1j**0.5 for z in _CROSS],
    "star": _STAR,
}


def stretched(inside: str) -> str:
    """What is drawn in UNITS, fitted to the plot and cut off at its edges."""
    box = {"viewBox": f"0 0 {UNITS} {UNITS}", "preserveAspectRatio": "none", "class": "paths"}
    return tag("svg", inside, **box)


def path(x: Floats, y: Floats) -> str:
    """Join points that are given as shares of the plot. A NaN lifts the pen."""
    known = np.isfinite(x) & np.isfinite(y)
    starts = ~np.r_[False, known[:-1]][: len(known)][known]
    places = np.rint(np.c_[x, y][known] * UNITS).astype(np.int64)
    moved = starts | np.diff(places, axis=0, prepend=0).any(axis=1)
    steps = zip(starts[moved].tolist(), places[moved].tolist(), strict=True)
    return "".join(f"{'M' if start else ' '}{a} {b}" for start, (a, b) in steps)


def stroke(colour: str, width: float, dash: Dash = "solid") -> dict[str, Any]:
    return {"stroke": paint(colour), "stroke_width": width, "stroke_dasharray": DASHES.get(dash)}


def area(mark: Area, placed: Placed, across: AxisScale, up: AxisScale) -> str:
    outline = path(across(placed.at["x"]), up(placed.at["y"]))
    return group([stretched(tag("path", d=outline, fill=mark.colour))])


def polyline(mark: Polyline, placed: Placed, across: AxisScale, up: AxisScale) -> str:
    x, y, seen = _points(placed, across, up)
    if not len(x):
        return ""
    paths, marked = "", ""
    if mark.filled:
        around = path(np.r_[x[0], x, x[-1]], np.r_[up(0), y, up(0)])
        paths += tag("path", d=around, fill=f"color-mix(in srgb,{mark.colour} 30%,transparent)")
    paths += tag("path", d=path(x, y), fill="none", **stroke(mark.colour, mark.width, mark.dash))
    if mark.dots:
        marked = markers(dots_of(mark), x, y, seen, _tips(mark))
    elif mark.tips:
        unseen = Dots(x, y, colour="transparent", size=14)
        marked = markers(unseen, x, y, seen[:: 1 + len(seen) // MOST_TIPS], mark.tips)
    return group([stretched(paths), marked])


def dots_of(line: Polyline) -> Dots:
    return Dots(line.x, line.y, colour=line.colour, symbol=line.symbol, size=line.dot_size)


def dots(mark: Dots, placed: Placed, across: AxisScale, up: AxisScale) -> str:
    x, y, seen = _points(placed, across, up)
    if not len(x):
        return ""
    size, opacity = (5, 0.55) if len(x) > CROWD else (8, 0.9)
    opacity = opacity if mark.opacity is None else mark.opacity
    styled = replace(mark, size=mark.size or size, opacity=opacity)
    labels = (
        text(mark.labels[i].split("\n"), percent(x[i]), percent(y[i]), dx=0)
        for i in (seen if mark.labels else ())
    )
    written = group(labels, text_anchor="middle", fill=paint(mark.label_colour), font_size=14)
    return group([_whiskers(placed, across, up), markers(styled, x, y, seen, _tips(mark)), written])


def _points(placed: Placed, across: AxisScale, up: AxisScale) -> tuple[Floats, Floats, list[int]]:
    """Return the points as shares of the plot, and which of them lie inside it."""
    x, y = placed.at["x"], placed.at["y"]
    return across(x), up(y), np.flatnonzero(across.holds(x) & up.holds(y)).tolist()


def _tips(mark: PointMark) -> Sequence[str]:
    """Return what is shown when the pointer rests on each point."""
    if mark.tips is not None or np.size(mark.x) > MOST_TIPS:
        return mark.tips or ()
    columns: tuple[Any, Any] = mark.x, mark.y
    points = zip(*columns, strict=True)
    return [", ".join(f"{v:,.5g}" if isinstance(v, float) else str(v) for v in p) for p in points]


def markers(
    style: Dots, x: Floats, y: Floats, seen: Iterable[int], tips: Sequence[str] = ()
) -> str:
    symbol, colours, radius = style.symbol, style.colour, (style.size or 0) / 2
    corners, hollow = CORNERS.get(symbol.removesuffix("-open")), symbol.endswith("-open")
    name = f"m{zlib.crc32(np.r_[x, y, np.full(len(x), radius)].tobytes() + symbol.encode()):x}"
    shared = paint(colours) if isinstance(colours, str) else None

    def one(i: int) -> str:
        tip = tooltip(tips[i]) if tips and tips[i] else ""
        colour = {"stroke" if hollow else "fill": None if shared else paint(colours[i])}
        if corners:
            return tag("use", tip, href=f"#{name}", x=percent(x[i]), y=percent(y[i]), **colour)
        return tag("circle", tip, cx=percent(x[i]), cy=percent(y[i]), r=f"{radius:g}", **colour)

    outline = " ".join(f"{radius * z.real:.1f},{radius * z.imag:.1f}" for z in corners or ())
    shape = tag("defs", tag("polygon", id=name, points=outline)) if corners else ""
    return group(
        [shape, *map(one, seen)],
        class_="points",
        fill="none" if hollow else shared,
        stroke=shared if hollow else style.edge_colour and paint(style.edge_colour),
        stroke_width=style.edge_width,
        fill_opacity=style.opacity,
        stroke_opacity=style.opacity,
    )


def _whiskers(placed: Placed, across: AxisScale, up: AxisScale) -> str:
    if not (ends := placed.whiskers):
        return ""
    x, y = np.column_stack([*ends, ends[0] * np.nan]).ravel(), placed.at["y"].repeat(3)
    return stretched(tag("path", d=path(across(x), up(y)), **stroke(GREY, 1.5)))


def boxes(x: Floats, y: Floats, colours: Colour, tips: Sequence[str] = ()) -> str:
    """`x` and `y` hold the two sides of each, as shares of the plot."""
    (left, right), (top, bottom) = np.sort(x.clip(0, 1), axis=0), np.sort(y.clip(0, 1), axis=0)
    shared = paint(colours) if isinstance(colours, str) else None
    drawn = (
        tag(
            "rect",
            tooltip(tips[i]) if tips else "",
            x=percent(left[i]),
            y=percent(top[i]),
            width=percent(right[i] - left[i]),
            height=percent(bottom[i] - top[i]),
            fill=None if shared else paint(colours[i]),
        )
        for i in np.flatnonzero((left < right) & (top < bottom)).tolist()
    )
    return group(drawn, class_="boxes", fill=shared)


def bars(mark: Bars, placed: Placed, across: AxisScale, up: AxisScale) -> str:
    x, y = (np.nan_to_num(s(placed.edges[k]), nan=s.upright) for s, k in ((across, "x"), (up, "y")))
    known = np.isfinite(placed.at["x"] + placed.at["y"])
    return group([boxes(x * known, y, mark.colour, _tips(mark)), _whiskers(placed, across, up)])


def arrow(one: Arrow, across: AxisScale, up: AxisScale) -> str:
    """Draw it with its label a little before the middle, on a halo that hides the shaft."""
    x, y = np.transpose(np.array([one.start, one.end]))
    (x1, x2), (y1, y2), colour = across(x).tolist(), up(y).tolist(), paint(one.colour)
    name = f"a{zlib.crc32(repr((x1, y1, x2, y2, colour, one.standoff)).encode()):x}"
    head = tag(
        "marker",
        tag("path", d="M0 0-12 5-12-5z", fill=colour),
        id=name,
        markerUnits="userSpaceOnUse",
        refX=one.standoff,
        orient="auto",
        overflow="visible",
    )
    ends = {"x1": percent(x1), "y1": percent(y1), "x2": percent(x2), "y2": percent(y2)}
    shaft = tag("line", stroke=colour, stroke_width=1.5, marker_end=f"url(#{name})", **ends)
    label = text(
        [one.label],
        percent(0.55 * x1 + 0.45 * x2),
        percent(0.55 * y1 + 0.45 * y2),
        text_anchor="middle",
        paint_order="stroke",
        stroke=paint("white"),
        stroke_width=9,
        fill=colour,
        font_size=17,
    )
    return head + shaft + label
