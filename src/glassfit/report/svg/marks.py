"""Lines, areas, markers, bars and annotations. Their traces' `x` and `y` are numbers by now."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from glassfit.numerics.arrays import Floats
from glassfit.report.charts import BLUE, GREY, INK, Trace
from glassfit.report.svg.markup import group, paint, percent, tag, text, tooltip
from glassfit.report.svg.scales import Scale

UNITS = 10_000  # across the plot, in a path
MOST_TOLD = 60  # points of a line, or without text of their own, that get a tooltip
DASHES = {"dash": "7 5", "dot": "2 4", "dashdot": "8 4 2 4", "longdash": "12 5"}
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
    """From shares of the plot. A NaN lifts the pen."""
    known = np.isfinite(x) & np.isfinite(y)
    starts = ~np.r_[False, known[:-1]][: len(known)][known]
    places = np.rint(np.c_[x, y][known] * UNITS).astype(np.int64)
    moved = starts | np.diff(places, axis=0, prepend=0).any(axis=1)
    steps = zip(starts[moved].tolist(), places[moved].tolist(), strict=True)
    return "".join(f"{'M' if start else ' '}{a} {b}" for start, (a, b) in steps)


def stroke(line: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "stroke": paint(line.get("color", BLUE)),
        "stroke_width": line.get("width", 2),
        "stroke_dasharray": DASHES.get(line.get("dash", "")),
    }


def fill_colour(trace: Trace) -> str:
    own = trace.get("fillcolor")
    return str(own or f"color-mix(in srgb,{trace['line']['color']} 30%,transparent)")


def scatter(trace: Trace, across: Scale, up: Scale) -> str:
    x, y, mode = across(trace["x"]), up(trace["y"]), trace.get("mode", "lines")
    if not len(x):
        return ""
    outline = _stepped(x, y, trace.get("line", {}).get("shape"))
    paths, parts = "", []
    if fill := trace.get("fill"):
        around = outline if fill == "toself" else _down_to(*outline, float(up(0)))
        paths += tag("path", d=path(*around), fill=fill_colour(trace))
    if "lines" in mode:
        paths += tag("path", d=path(*outline), fill="none", **stroke(trace["line"]))
    parts += [stretched(paths) if paths else "", _errors(trace, across, up)]
    seen = np.flatnonzero(across.holds(trace["x"]) & up.holds(trace["y"])).tolist()
    if "markers" in mode:
        parts.append(markers(marker_of(trace), x, y, seen, trace["tips"]))
    elif "hovertext" in trace:
        some = seen[:: 1 + len(seen) // MOST_TOLD]
        parts.append(markers({"color": "transparent", "size": 14}, x, y, some, trace["tips"]))
    if "text" in mode:
        parts.append(_written(trace, x, y, seen))
    return group(parts, opacity=trace.get("opacity"))


def _stepped(x: Floats, y: Floats, shape: str | None) -> tuple[Floats, Floats]:
    if shape == "hv":
        return x.repeat(2)[1:], y.repeat(2)[:-1]
    return (x.repeat(2)[:-1], y.repeat(2)[1:]) if shape == "vh" else (x, y)


def _down_to(x: Floats, y: Floats, floor: float) -> tuple[Floats, Floats]:
    return np.r_[x[0], x, x[-1]], np.r_[floor, y, floor]


def marker_of(trace: Trace) -> dict[str, Any]:
    """A line's markers take its colour."""
    return {"color": trace.get("line", {}).get("color", BLUE), "size": 7, **trace.get("marker", {})}


def markers(
    marker: Mapping[str, Any], x: Floats, y: Floats, seen: Iterable[int], tips: Sequence[str] = ()
) -> str:
    symbol, colours, edge = marker.get("symbol", "circle"), marker["color"], marker.get("line", {})
    corners, hollow = CORNERS.get(symbol.removesuffix("-open")), symbol.endswith("-open")
    radii = np.broadcast_to(np.divide(marker["size"], 2), len(x)).tolist()
    name, alike = (
        f"m{zlib.crc32(np.r_[x, y, radii].tobytes() + symbol.encode()):x}",
        isinstance(colours, str),
    )

    def one(i: int) -> str:
        tip, own = tooltip(tips[i]) if tips else "", None if alike else paint(colours[i])
        colour = {"stroke" if hollow else "fill": own}
        if corners:
            return tag("use", tip, href=f"#{name}", x=percent(x[i]), y=percent(y[i]), **colour)
        return tag("circle", tip, cx=percent(x[i]), cy=percent(y[i]), r=f"{radii[i]:g}", **colour)

    shared = paint(colours) if alike else None
    style = {"fill": shared, "stroke": paint(edge["color"]) if "color" in edge else None}
    if hollow:
        style = {"fill": "none", "stroke": shared}
    outline = " ".join(f"{radii[0] * z.real:.1f},{radii[0] * z.imag:.1f}" for z in corners or ())
    shape = tag("defs", tag("polygon", id=name, points=outline)) if corners else ""
    opacity = marker.get("opacity")
    style |= {"stroke_width": edge.get("width"), "fill_opacity": opacity, "stroke_opacity": opacity}
    return group([shape, *map(one, seen)], class_="points", **style)


def _written(trace: Trace, x: Floats, y: Floats, seen: list[int]) -> str:
    where, font = trace.get("textposition", ""), trace.get("textfont", {})
    rise = 1.4 if "top" in where else -0.4 if "bottom" in where else 0.5
    anchor, dx = (
        ("end", -7) if "left" in where else ("start", 7) if "right" in where else ("middle", 0)
    )
    texts = np.broadcast_to(trace["text"], len(x))
    lines = (
        text(str(texts[i]).split("\n"), percent(x[i]), percent(y[i]), rise, dx=dx) for i in seen
    )
    return group(lines, text_anchor=anchor, **_font(font))


def _font(font: Mapping[str, Any]) -> dict[str, Any]:
    return {"fill": paint(font.get("color", INK)), "font_size": font.get("size")}


def error_ends(trace: Trace, side: str) -> list[Floats]:
    if not (error := trace.get(f"error_{side}")):
        return []
    below, above = (
        np.asarray(a, float) for a in (error.get("arrayminus", error["array"]), error["array"])
    )
    return [trace[side] - below, trace[side] + above]


def _errors(trace: Trace, across: Scale, up: Scale) -> str:
    paths = ""
    for side in "xy":
        if ends := error_ends(trace, side):
            at = {"x": trace["x"].repeat(3), "y": trace["y"].repeat(3)}
            at[side] = np.column_stack([*ends, ends[0] * np.nan]).ravel()
            line = {"color": trace[f"error_{side}"].get("color", GREY), "width": 1.5}
            paths += tag("path", d=path(across(at["x"]), up(at["y"])), **stroke(line))
    return stretched(paths) if paths else ""


def boxes(x: Floats, y: Floats, colours: Any, tips: Sequence[str] = ()) -> str:
    """`x` and `y` hold the two sides of each, as shares of the plot."""
    (left, right), (top, bottom) = np.sort(x.clip(0, 1), axis=0), np.sort(y.clip(0, 1), axis=0)
    alike = isinstance(colours, str)
    drawn = (
        tag(
            "rect",
            tooltip(tips[i]) if tips else "",
            x=percent(left[i]),
            y=percent(top[i]),
            width=percent(right[i] - left[i]),
            height=percent(bottom[i] - top[i]),
            fill=None if alike else paint(colours[i]),
        )
        for i in np.flatnonzero((left < right) & (top < bottom)).tolist()
    )
    return group(drawn, class_="boxes", fill=paint(colours) if alike else None)


def bar(trace: Trace, across: Scale, up: Scale) -> str:
    x, y = (np.nan_to_num(s(trace[key]), nan=s.upright) for s, key in ((across, "xs"), (up, "ys")))
    known = np.isfinite(trace["x"] + trace["y"])
    drawn = boxes(x * known, y, trace["marker"]["color"], trace["tips"])
    opacity = trace.get("opacity", trace["marker"].get("opacity"))
    return group([drawn, _errors(trace, across, up)], opacity=opacity)


def annotation(note: Mapping[str, Any], across: Scale, up: Scale) -> str:
    """Words at a point, or an arrow to it from (`ax`, `ay`)."""
    x, y = (float(s(s.coding([note[key]]))[0]) for s, key in ((across, "x"), (up, "y")))
    parts = []
    if "ax" in note and note.get("showarrow", True):
        parts.append(_arrow(float(across(note["ax"])), float(up(note["ay"])), x, y, note))
    if words := note.get("text"):
        halo = {"stroke": paint(note["bgcolor"]), "stroke_width": 9} if "bgcolor" in note else {}
        anchor = {"left": "start", "right": "end"}.get(note.get("xanchor", ""), "middle")
        style = {
            "text_anchor": anchor,
            "paint_order": "stroke",
            **halo,
            **_font(note.get("font", {})),
        }
        parts.append(text(words.split("\n"), percent(x), percent(y), **style))
    return "".join(parts)


def _arrow(x1: float, y1: float, x2: float, y2: float, note: Mapping[str, Any]) -> str:
    colour, short = paint(note.get("arrowcolor", INK)), note.get("standoff", 0)
    name = f"a{zlib.crc32(repr((x1, y1, x2, y2, colour, short)).encode()):x}"
    place = {
        "markerUnits": "userSpaceOnUse",
        "refX": short,
        "orient": "auto",
        "overflow": "visible",
    }
    head = tag("marker", tag("path", d="M0 0-12 5-12-5z", fill=colour), id=name, **place)
    ends = {"x1": percent(x1), "y1": percent(y1), "x2": percent(x2), "y2": percent(y2)}
    return head + tag("line", stroke=colour, stroke_width=1.5, marker_end=f"url(#{name})", **ends)
