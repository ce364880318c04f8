"""Heat maps, contours and pictures. Their traces' `xs` and `ys` hold the edges of the cells."""

import base64
import re
import struct
import zlib
from itertools import pairwise

import numpy as np

from glassfit.numerics.arrays import Array, Floats
from glassfit.report.charts import Trace
from glassfit.report.svg import marks
from glassfit.report.svg.axes import WIDTHS
from glassfit.report.svg.markup import group, percent, tag, text, width
from glassfit.report.svg.scales import Scale
from glassfit.report.svg.ticks import even

MOST_BOXES = 200  # cells that are drawn one by one; more become a picture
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


def hexed(rgba: Array) -> list[str]:
    return [f"#{one.tobytes().hex()}" for one in rgba.reshape(-1, 4)]


def heatmap(trace: Trace, across: Scale, up: Scale) -> str:
    rgba, x, y = shades(trace, trace["z"]), across(trace["xs"]), up(trace["ys"])
    if not rgba.size:
        return ""
    smooth, written = bool(trace.get("zsmooth")), "texttemplate" in trace
    if smooth or (trace["z"].size > MOST_BOXES and not written):
        return group([_picture(rgba, x, y, smooth)], class_="shaded")
    rows, columns = np.nonzero(np.isfinite(trace["z"]))
    sides = np.array([x[columns], x[columns + 1]]), np.array([y[rows], y[rows + 1]])
    texts = np.asarray(trace["text"])[rows, columns].tolist() if "text" in trace else []
    tips = texts if trace.get("hoverinfo") == "text" else []
    cells = marks.boxes(*sides, hexed(rgba[rows, columns]), tips)
    gap = trace.get("xgap")
    parts = [group([cells], stroke=gap and "white", stroke_width=gap, shape_rendering="crispEdges")]
    if written:
        labels = texts if "text}" in trace["texttemplate"] else _figures(trace, rows, columns)
        parts.append(_labels(labels, *(side.mean(axis=0) for side in sides), rgba[rows, columns], len(x)))
    return group(parts, class_="shaded")


def _figures(trace: Trace, rows: Array, columns: Array) -> list[str]:
    form = re.search(r"z:([^}]+)", trace["texttemplate"])
    return [format(z, form[1] if form else ".6g") for z in trace["z"][rows, columns]]


def _labels(labels: list[str], x: Floats, y: Floats, rgba: Array, across: int) -> str:
    """Each in its cell, on screens that have room for them."""
    dark = (255 - rgba[:, :3] @ [0.3, 0.59, 0.11]) * rgba[:, 3] / 255 > 135
    needed = across * 0.85 * max(width(line) for one in labels for line in one.split("\n"))
    kind = next((kind for kind, least in WIDTHS.items() if needed <= least - 8), "wide")
    drawn = (
        text(label.split("\n"), percent(a), percent(b), fill="white" if deep else None)
        for label, a, b, deep in zip(labels, x, y, dark, strict=True)
        if label
    )
    return group(drawn, class_=kind, text_anchor="middle", fill="black", font_size="0.85em")


def _picture(rgba: Array, x: Floats, y: Floats, smooth: bool) -> str:
    def cells(edges: Floats) -> Array:
        count = len(edges) - 1
        pixels = count * (1 if smooth else max(PIXELS // count, 1))
        centres = edges.min() + np.ptp(edges) * (np.arange(pixels) + 0.5) / pixels
        found = np.searchsorted(np.sort(edges), centres).clip(1, count) - 1
        return found if edges[0] < edges[-1] else count - 1 - found

    return _placed(png(rgba[np.ix_(cells(y), cells(x))]), x, y, smooth)


def _placed(source: str, x: Floats, y: Floats, smooth: bool) -> str:
    left, top, wide, high = (round(marks.UNITS * v) for v in (x.min(), y.min(), np.ptp(x), np.ptp(y)))
    style = {"preserveAspectRatio": "none", "image_rendering": None if smooth else "pixelated"}
    return marks.stretched(tag("image", href=source, x=left, y=top, width=wide, height=high, **style))


def png(rgba: Array) -> str:
    """As a data URI."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = np.pad(rgba.reshape(len(rgba), -1), [(0, 0), (1, 0)])  # each starts with "no filter"
    header = struct.pack(">IIBBBBB", rgba.shape[1], len(rgba), 8, 6, 0, 0, 0)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows.tobytes())) + chunk(b"IEND", b"")
    return "data:image/png;base64," + base64.b64encode(b"\x89PNG\r\n\x1a\n" + chunks).decode()


def image(trace: Trace, across: Scale, up: Scale) -> str:
    """`source` is a data URI. It keeps its own proportions, and its colours in the dark theme."""
    return tag("image", href=trace["source"], width="100%", height="100%")


def contour(trace: Trace, across: Scale, up: Scale) -> str:
    """Bands from the lowest up, each covering all that lies above its level."""
    from contourpy import contour_generator

    (low, high), given = limits(trace), trace.get("contours", {})
    levels = even(low, high, trace.get("ncontours", 15))
    if "start" in given:
        levels = np.arange(given["start"], given["end"] + given["size"] / 2, given["size"])
    x, y = (s((e[1:] + e[:-1]) / 2) for s, e in ((across, trace["xs"]), (up, trace["ys"])))
    kinds = {"line_type": "ChunkCombinedNan", "fill_type": "ChunkCombinedOffset"}
    found = contour_generator(x, y, trace["z"], **kinds)
    colours = hexed(shades(trace | {"zmin": 0, "zmax": 1}, np.linspace(0, 1, len(levels) + 1)))
    bands, lines = "", ""
    for level, colour in zip([-np.inf, *levels], colours, strict=True):
        (points,), (offsets,) = found.filled(level, np.inf)  # type: ignore[misc]
        if points is not None:
            rings = (marks.path(*points[a:b].T) for a, b in pairwise(offsets))  # type: ignore[arg-type,index,call-overload]
            bands += tag("path", d="".join(rings), fill=colour, fill_rule="evenodd")
    for level in levels:
        if (points := found.lines(level)[0][0]) is not None:
            lines += marks.path(*np.asarray(points).T)
    outline = tag("path", d=lines, fill="none", **marks.stroke(trace.get("line", {})))
    return group([marks.stretched(bands)], class_="shaded") + marks.stretched(outline)
