"""Charts as plain data, which svg/ draws. Settings have the names that Plotly gives them.

    Chart("Residuals", [points(predicted, residuals), guide(ends, [0, 0])], x="predicted")

Every string in a chart is shown as text, so users' names need no escaping by the caller.
"""

import colorsys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Trace = dict[str, Any]
Colour = str | Sequence[str]

# Okabe and Ito's colours, which stay apart under each kind of colour blindness. The yellow is
# darker than theirs, to show on white.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PURPLE, SKY, YELLOW = "#cc79a7", "#56b4e9", "#b8a900"
INK, GREY, PALE = "#1c2530", "#7d8894", "#e4e8ec"
_FURTHER = (colorsys.hls_to_rgb(i * 0.382 % 1, (0.42, 0.6)[i % 2], 0.6) for i in range(8, 40))
PALETTE = (
    *(BLUE, ORANGE, GREEN, PURPLE, SKY, RED, INK, YELLOW),
    *("#" + bytes(round(255 * part) for part in rgb).hex() for rgb in _FURTHER),
)
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x")
# They fade to nothing rather than to white, so they suit the dark theme too.
SEQUENTIAL = [[0, f"{BLUE}08"], [1, BLUE]]
DIVERGING = [[0, BLUE], [0.49, f"{BLUE}10"], [0.5, f"{GREY}18"], [0.51, f"{ORANGE}10"], [1, ORANGE]]
DAY = 86_400_000  # a number on a date axis is milliseconds since 1970


@dataclass(frozen=True)
class Chart:
    """One figure. `x` and `y` are axis titles, or settings as from `axis`."""

    title: str
    traces: Sequence[Trace]
    x: str | Mapping[str, Any] = ""
    y: str | Mapping[str, Any] = ""
    note: str = ""  # a sentence under the chart
    height: int = 340
    layout: Mapping[str, Any] = field(default_factory=dict)
    frames: Sequence[Sequence[Trace]] = ()  # in a `Player`: the traces added at each step


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    """For example `axis("penalty", type="log")` or `axis(type="category")`.

    The settings are `type`, `range`, `autorange`, `rangemode`, `domain`, `side`, `scaleanchor`,
    `tickvals`, `ticktext`, `tickformat`, `dtick`, `showgrid`, `showticklabels`, `zeroline` and
    `visible`.
    """
    return {"title": {"text": title}, **settings}


def hue(index: int) -> str:
    """The colour of the `index`-th class or cluster."""
    return PALETTE[index % len(PALETTE)]


def points(x: ArrayLike, y: ArrayLike, name: str = "", colour: Colour = BLUE, **more: Any) -> Trace:
    """Here and below, a trace with a `name` is in the legend, and `more` is merged into it."""
    crowded = np.size(x) > 300
    marker = {"color": colour, "size": 5 if crowded else 8, "opacity": 0.55 if crowded else 0.9}
    return _trace("scatter", name, more, x=x, y=y, mode="markers", marker=marker)


def group(x: ArrayLike, y: ArrayLike, name: str, index: int, **more: Any) -> Trace:
    """The points of the `index`-th class or cluster, told from others by colour and by shape."""
    shape = {"marker": {"symbol": SYMBOLS[index % len(SYMBOLS)]}}
    return points(x, y, name, hue(index), **merged(shape, more))


def line(x: ArrayLike, y: ArrayLike, name: str = "", colour: str = BLUE, **more: Any) -> Trace:
    """A NaN breaks the line. Pass `mode="lines+markers"` or `line={"dash": "dash"}` to vary it."""
    return _trace(
        "scatter", name, more, x=x, y=y, mode="lines", line={"color": colour, "width": 2.5}
    )


def guide(x: ArrayLike, y: ArrayLike, name: str = "") -> Trace:
    """A thin dashed line to compare against: a diagonal, a zero, a baseline."""
    return line(x, y, name, GREY, line={"dash": "dash", "width": 1.5}, hoverinfo="skip")


def band(
    x: ArrayLike, lower: ArrayLike, upper: ArrayLike, name: str = "", colour: str = BLUE
) -> Trace:
    """The shaded area between two curves."""
    around = {"x": np.r_[x, np.flip(x)], "y": np.r_[lower, np.flip(upper)]}
    fill = {"fill": "toself", "fillcolor": faded(colour, 0.18), "hoverinfo": "skip"}
    return _trace("scatter", name, fill, mode="none", **around)


def bars(x: ArrayLike, y: ArrayLike, name: str = "", colour: Colour = BLUE, **more: Any) -> Trace:
    """Upright bars, or with `orientation="h"` level ones, whose lengths are then `x`."""
    return _trace("bar", name, more, x=x, y=y, marker={"color": colour})


def heatmap(z: ArrayLike, **more: Any) -> Trace:
    """`z[row][column]` in shades of blue; `x` and `y` place or name the columns and rows."""
    return _trace("heatmap", "", more, z=z, colorscale=SEQUENTIAL, showscale=False)


def error_bars(sizes: ArrayLike) -> dict[str, Any]:
    """The value for a trace's `error_x` or `error_y`."""
    return {"array": sizes, "color": GREY}


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


def merged(*settings: Mapping[str, Any]) -> dict[str, Any]:
    """Later settings override earlier ones, at any depth."""
    result: dict[str, Any] = {}
    for key, value in (item for setting in settings for item in setting.items()):
        both_nested = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both_nested else value
    return result


def _trace(kind: str, name: str, more: Mapping[str, Any], **defaults: Any) -> Trace:
    return merged({"type": kind, "name": name, "showlegend": bool(name)}, defaults, more)
