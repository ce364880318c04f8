"""Heat maps, contours and pictures. Their traces' `xs` and `ys` hold the edges of the cells."""

import base64
import re
import struct
import zlib
from itertools import pairwise
from typing import Any

import numpy as np

from glassfit.numerics.arrays import Array, Floats
from glassfit.report.charts import INK, Trace
from glassfit.report.svg import marks
from glassfit.report.svg.axes import WIDTHS
from glassfit.report.svg.markup import group, paint, percent, tag, text, width
from glassfit.report.svg.scales import Scale
from glassfit.report.svg.ticks import even

MOST_BOXES = 200  # cells that are drawn one by one; more become a picture
FEW_COLUMNS = 10
PIXELS = 300  # about the least across a picture of cells, as some PDF viewers blur a smaller one


def limits(trace: Trace) -> tuple[float, float]:
    known = trace["z"][np.isfinite(trace["z"])]
    low, high = (known.min(), known.max()) if len(known) else (0, 1)
    return float(trace.get("zmin", low)), float(trace.get("zmax", high))


def shades(trace: Trace, z: Floats) -> Array:
    """Red, green, blue and opacity from 0 to 255. A NaN is clear."""
    low, high = limits(trace)
    stops, colours = zip(*trace["colorscale"], strict=True)
    along = np.nan_to_num((z - low) / (high - low or 1))
    channels = [np.interp(along, stops, one) for one in np.array([*map(_rgba, colours)]).T]
    channels[3] = channels[3] * np.isfinite(z)
    return np.rint(np.stack(channels, axis=-1)).astype(np.uint8)


def _rgba(colour: str) -> list[float]:
    colour = {"white": "#ffffff", "black": "#000000"}.get(colour, colour)
    if colour.startswith("#"):
        return [*bytes.fromhex(colour[1:]), 255][:4]
    red, green, blue, opacity = [*map(float, re.findall(r"[\d.]+", colour)), 1.0][:4]
    return [red, green, blue, 255 * opacity]


def theming(trace: Trace) -> str | None:
    """The class by which the dark theme inverts a scale that takes the page to be white."""
    return "shaded" if all(_rgba(colour)[3] == 255 for _, colour in trace["colorscale"]) else None


def hexed(rgba: Array) -> list[str]:
    return [f"#{one.tobytes().hex()}" for one in rgba.reshape(-1, 4)]


def heatmap(trace: Trace, across: Scale, up: Scale) -> str:
    rgba, x, y = shades(trace, trace["z"]), across(trace["xs"]), up(trace["ys"])
    if not rgba.size:
        return ""
    smooth, written = bool(trace.get("zsmooth")), "texttemplate" in trace
    if smooth or (trace["z"].size > MOST_BOXES and not written):
        return group([_picture(rgba, x, y, smooth)], class_=theming(trace))
    rows, columns = np.nonzero(np.isfinite(trace["z"]))
    sides = np.array([x[columns], x[columns + 1]]), np.array([y[rows], y[rows + 1]])
    texts = np.asarray(trace["text"])[rows, columns].tolist() if "text" in trace else []
    tips = texts if trace.get("hoverinfo") == "text" else []
    cells = marks.boxes(*sides, hexed(rgba[rows, columns]), tips)
    gap = trace.get("xgap")
    edges = {
        "stroke": gap and ("white" if theming(trace) else paint("white")),
        "stroke_width": gap,
        "shape_rendering": "crispEdges",
    }
    drawn = group([cells], class_=theming(trace), **edges)
    if not written:
        return drawn
    labels = texts if "text}" in trace["texttemplate"] else _figures(trace, rows, columns)
    middles = [side.mean(axis=0) for side in sides]
    return drawn + _labels(labels, middles[0], middles[1], rgba[rows, columns], len(x) - 1)


def _figures(trace: Trace, rows: Array, columns: Array) -> list[str]:
    form = re.search(r"z:([^}]+)", trace["texttemplate"])
    return [format(z, form[1] if form else ".6g") for z in trace["z"][rows, columns]]


def _labels(labels: list[str], x: Floats, y: Floats, rgba: Array, across: int) -> str:
    """Each in its cell. Those of many columns are shown only on screens that have room."""
    dark = (255 - rgba[:, :3] @ [0.3, 0.59, 0.11]) * rgba[:, 3] / 255 > 135
    widest = max((width(line) for one in labels for line in one.split("\n")), default=0)
    needed = across * 0.9 * widest if across > FEW_COLUMNS else 0
    kind = next((kind for kind, least in WIDTHS.items() if needed <= least - 8), "wide")
    drawn = (
        text(label.split("\n"), percent(a), percent(b), fill="white" if deep else None)
        for label, a, b, deep in zip(labels, x, y, dark, strict=True)
        if label
    )
    return group(drawn, class_=kind, text_anchor="middle", fill=paint(INK), font_size="0.9em")


def _picture(rgba: Array, x: Floats, y: Floats, smooth: bool) -> str:
    def cells(edges: Floats) -> Array:
        count = len(edges) - 1
        pixels = count * (1 if smooth else max(PIXELS // count, 1))
        centres = edges.min() + np.ptp(edges) * (np.arange(pixels) + 0.5) / pixels
        found = np.searchsorted(np.sort(edges), centres).clip(1, count) - 1
        return np.asarray(found if edges[0] < edges[-1] else count - 1 - found)

    return _placed(png(rgba[np.ix_(cells(y), cells(x))]), x, y, smooth)


def _placed(source: str, x: Floats, y: Floats, smooth: bool) -> str:
    left, top, wide, high = (
        round(marks.UNITS * v) for v in (x.min(), y.min(), np.ptp(x), np.ptp(y))
    )
    style = {"preserveAspectRatio": "none", "image_rendering": None if smooth else "pixelated"}
    return marks.stretched(
        tag("image", href=source, x=left, y=top, width=wide, height=high, **style)
    )


def png(rgba: Array) -> str:
    """As a data URI."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    rows = np.pad(rgba.reshape(len(rgba), -1), [(0, 0), (1, 0)])  # each starts with "no filter"
    header = struct.pack(">IIBBBBB", rgba.shape[1], len(rgba), 8, 6, 0, 0, 0)
    chunks = (
        chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows.tobytes())) + chunk(b"IEND", b"")
    )
    return "data:image/png;base64," + base64.b64encode(b"\x89PNG\r\n\x1a\n" + chunks).decode()


def image(trace: Trace, across: Scale, up: Scale) -> str:
    """`source` is a data URI. It keeps its own proportions, and its colours in the dark theme."""
    return tag("image", href=trace["source"], width="100%", height="100%")


def contour(trace: Trace, across: Scale, up: Scale) -> str:
    from contourpy import contour_generator

    (low, high), given = limits(trace), trace.get("contours", {})
    levels = even(low, high, trace.get("ncontours", 15)) if low < high else np.zeros(0)
    if "start" in given:
        levels = np.arange(given["start"], given["end"] + given["size"] / 2, given["size"])
    x, y = (s((e[1:] + e[:-1]) / 2) for s, e in ((across, trace["xs"]), (up, trace["ys"])))
    found: Any = contour_generator(
        x, y, trace["z"], line_type="ChunkCombinedNan", fill_type="ChunkCombinedOffset"
    )
    colours = hexed(shades(trace | {"zmin": 0, "zmax": 1}, np.linspace(0, 1, len(levels) + 1)))
    bands, lines = "", ""
    for (lower, upper), colour in zip(pairwise([-np.inf, *levels, np.inf]), colours, strict=True):
        (points,), (offsets,) = found.filled(lower, upper)
        if points is not None:
            rings = (marks.path(*points[a:b].T) for a, b in pairwise(offsets))
            bands += tag("path", d="".join(rings), fill=colour, fill_rule="evenodd")
    for level in levels:
        if (points := found.lines(level)[0][0]) is not None:
            lines += marks.path(*np.asarray(points).T)
    outline = tag("path", d=lines, fill="none", **marks.stroke(trace.get("line", {})))
    return group([marks.stretched(bands)], class_=theming(trace)) + marks.stretched(outline)
