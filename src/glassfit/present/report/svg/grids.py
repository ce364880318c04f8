"""Heat maps and contours."""

import base64
import re
import struct
import zlib
from itertools import pairwise
from typing import Any

import numpy as np

from glassfit.core.arrays import Array, Floats
from glassfit.present.report.charts import INK, ColourScale, Contours, Heatmap
from glassfit.present.report.svg import marks
from glassfit.present.report.svg.axes import WIDTHS
from glassfit.present.report.svg.markup import group, paint, percent, tag, text, width
from glassfit.present.report.svg.placing import Placed
from glassfit.present.report.svg.scales import AxisScale
from glassfit.present.report.svg.ticks import even

MOST_BOXES = 200  # cells that are drawn one by one; more become a picture
FEW_COLUMNS = 10
MOST_CONTOURS = 18
PIXELS = 300  # about the least across a picture of cells, as some PDF viewers blur a smaller one


def _extremes(z: Floats) -> tuple[float, float]:
    known = z[np.isfinite(z)]
    return (float(known.min()), float(known.max())) if len(known) else (0, 1)


def shades(mark: Heatmap, values: Floats) -> Array:
    """Return the colours that a heat map gives these values. A NaN is clear."""
    least, most = _extremes(np.asarray(mark.z, float))
    low, high = least if mark.low is None else mark.low, most if mark.high is None else mark.high
    return _coloured(mark.colours, (values - low) / (high - low or 1), np.isfinite(values))


def _coloured(scale: ColourScale, along: Floats, shown: Array | bool = True) -> Array:
    """Return red, green, blue and opacity, each from 0 to 255."""
    (stops, colours), along = zip(*scale, strict=True), np.nan_to_num(along)
    parts = [np.interp(along, stops, one) for one in np.array([*map(channels, colours)]).T]
    parts[3] = parts[3] * shown
    return np.rint(np.stack(parts, axis=-1)).astype(np.uint8)


def channels(colour: str) -> list[float]:
    colour = {"white": "#ffffff", "black": "#000000"}.get(colour, colour)
    if colour.startswith("#"):
        return [*bytes.fromhex(colour[1:]), 255][:4]
    red, green, blue, opacity = [*map(float, re.findall(r"[\d.]+", colour)), 1.0][:4]
    return [red, green, blue, 255 * opacity]


def theming(scale: ColourScale) -> str | None:
    """The class by which the dark theme inverts a scale that takes the page to be white."""
    return "shaded" if all(channels(colour)[3] == 255 for _, colour in scale) else None


def hexed(rgba: Array) -> list[str]:
    return [f"#{one.tobytes().hex()}" for one in rgba.reshape(-1, 4)]


def heatmap(mark: Heatmap, placed: Placed, across: AxisScale, up: AxisScale) -> str:
    z, theme = np.asarray(mark.z, float), theming(mark.colours)
    rgba, x, y = shades(mark, z), across(placed.edges["x"]), up(placed.edges["y"])
    if not rgba.size:
        return ""
    if mark.smooth or (z.size > MOST_BOXES and mark.labels is None):
        return group([_picture(rgba, x, y, mark.smooth)], class_=theme)
    rows, columns = known = np.nonzero(np.isfinite(z))
    sides = np.array([x[columns], x[columns + 1]]), np.array([y[rows], y[rows + 1]])
    tips = [] if mark.tips is None else np.asarray(mark.tips)[known].tolist()
    drawn = group(
        [marks.boxes(*sides, hexed(rgba[known]), tips)],
        class_=theme,
        stroke=mark.gap and ("white" if theme else paint("white")),
        stroke_width=mark.gap,
        shape_rendering="crispEdges",
    )
    if mark.labels is None:
        return drawn
    labels, middles = np.asarray(mark.labels)[known].tolist(), [s.mean(axis=0) for s in sides]
    return drawn + _labels(labels, middles[0], middles[1], rgba[known], len(x) - 1)


def _labels(labels: list[str], x: Floats, y: Floats, rgba: Array, across: int) -> str:
    """Write each in its cell. Those of many columns are shown only on screens that have room."""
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

    return _image(png(rgba[np.ix_(cells(y), cells(x))]), x, y, smooth)


def _image(source: str, x: Floats, y: Floats, smooth: bool) -> str:
    left, top, wide, high = (
        round(marks.UNITS * v) for v in (x.min(), y.min(), np.ptp(x), np.ptp(y))
    )
    style = {"preserveAspectRatio": "none", "image_rendering": None if smooth else "pixelated"}
    return marks.stretched(
        tag("image", href=source, x=left, y=top, width=wide, height=high, **style)
    )


def png(rgba: Array) -> str:
    """Encode the pixels as a data URI."""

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


def contours(mark: Contours, placed: Placed, across: AxisScale, up: AxisScale) -> str:
    from contourpy import contour_generator

    low, high = _extremes(z := np.asarray(mark.z, float))
    levels = mark.levels or (even(low, high, MOST_CONTOURS).tolist() if low < high else [])
    edges = (across, placed.edges["x"]), (up, placed.edges["y"])
    x, y = (scale((e[1:] + e[:-1]) / 2) for scale, e in edges)
    found: Any = contour_generator(
        x, y, z, line_type="ChunkCombinedNan", fill_type="ChunkCombinedOffset"
    )
    colours = hexed(_coloured(mark.colours, np.linspace(0, 1, len(levels) + 1)))
    bands, lines = "", ""
    for (lower, upper), colour in zip(pairwise([-np.inf, *levels, np.inf]), colours, strict=True):
        (points,), (offsets,) = found.filled(lower, upper)
        if points is not None:
            rings = (marks.path(*points[a:b].T) for a, b in pairwise(offsets))
            bands += tag("path", d="".join(rings), fill=colour, fill_rule="evenodd")
    for level in levels:
        if (points := found.lines(level)[0][0]) is not None:
            lines += marks.path(*np.asarray(points).T)
    outline = tag("path", d=lines, fill="none", **marks.stroke(mark.line_colour, mark.line_width))
    return group([marks.stretched(bands)], class_=theming(mark.colours)) + marks.stretched(outline)
