"""Charts as plain data, which svg/ draws: typed marks on two axes.

    Chart("Residuals", [Dots(predicted, residuals), guide(ends, [0, 0])], x="predicted")

Every string in a chart is shown as text, so users' names need no escaping by the caller.
"""

import colorsys
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

Colour = str | Sequence[str]  # one for a whole mark, or one for each of its points
ColourScale = Sequence[tuple[float, str]]  # colours at places from 0 to 1
Dash = Literal["solid", "dash", "dot"]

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
SEQUENTIAL = ((0, f"{BLUE}08"), (1, BLUE))
DIVERGING = ((0, BLUE), (0.49, f"{BLUE}10"), (0.5, f"{GREY}18"), (0.51, f"{ORANGE}10"), (1, ORANGE))
DAY = 86_400_000  # a number on a date axis is milliseconds since 1970


@dataclass(frozen=True, eq=False)
class ChartAxis:
    title: str = ""
    _: KW_ONLY
    kind: Literal["linear", "log", "date", "category"] | None = None  # by default, the values'
    range: ArrayLike | None = None  # its start and its end; by default it holds the marks
    reversed: bool = False
    from_zero: bool = False
    domain: tuple[float, float] = (0, 1)  # the part of the plot that it spans
    right: bool = False  # whether an upright axis has its labels on the right
    ticks: ArrayLike | None = None
    labels: Sequence[str] | None = None  # of those ticks
    percent: bool = False  # whether shares are labelled as percentages
    least_step: float = 0  # between ticks
    grid: bool = True
    zero_line: bool = False
    visible: bool = True


@dataclass(frozen=True, eq=False)
class PointMark:
    """Points in order. One with a `name` is in the legend."""

    x: ArrayLike
    y: ArrayLike
    name: str = ""
    _: KW_ONLY
    tips: Sequence[str] | None = None  # shown under the pointer; by default, the coordinates
    layer: int = 0  # a higher one is drawn over a lower one
    second: Literal["x", "y"] | None = None  # the side on which it uses the chart's second axis


@dataclass(frozen=True, eq=False)
class Dots(PointMark):
    """By default they are smaller and fainter where they are many."""

    colour: Colour = BLUE
    _: KW_ONLY
    symbol: str = "circle"  # one of SYMBOLS or "star", with "-open" for an outline alone
    size: float | None = None
    opacity: float | None = None
    edge_width: float | None = None
    edge_colour: str | None = None
    error: ArrayLike | None = None  # how far a whisker reaches to each side
    labels: Sequence[str] = ()  # written on the dots
    label_colour: str = INK


@dataclass(frozen=True, eq=False)
class Polyline(PointMark):
    """A NaN breaks the line."""

    colour: str = BLUE
    _: KW_ONLY
    width: float = 2.5
    dash: Dash = "solid"
    dots: bool = False  # whether each point is marked too
    dot_size: float = 7
    symbol: str = "circle"
    filled: bool = False  # whether it is shaded down to 0


@dataclass(frozen=True, eq=False)
class Area(PointMark):
    """The inside of an outline."""

    colour: str = BLUE


@dataclass(frozen=True, eq=False)
class Bars(PointMark):
    colour: Colour = BLUE
    _: KW_ONLY
    horizontal: bool = False  # then `x` holds their lengths
    base: ArrayLike | None = None  # where each starts, if not at 0
    error: ArrayLike | None = None  # how far a whisker reaches to each side of a horizontal one


@dataclass(frozen=True, eq=False)
class Shading:
    """`z[row][column]` in colours. `x` and `y` place or name the columns and the rows."""

    z: ArrayLike
    x: ArrayLike | None = None
    y: ArrayLike | None = None
    _: KW_ONLY
    colours: ColourScale = SEQUENTIAL


@dataclass(frozen=True, eq=False, kw_only=True)
class Heatmap(Shading):
    low: float | None = None  # the values at the ends of `colours`; by default, the extremes
    high: float | None = None
    smooth: bool = False
    gap: float | None = None  # between cells, in pixels
    labels: ArrayLike | None = None  # written in the cells
    tips: ArrayLike | None = None
    key: Sequence[tuple[float, str]] = ()  # the two ends of a ramp in the legend, with their labels


@dataclass(frozen=True, eq=False, kw_only=True)
class Contours(Shading):
    levels: Sequence[float] | None = None  # by default, round ones
    line_colour: str = "white"
    line_width: float = 1


Mark = Dots | Polyline | Area | Bars | Heatmap | Contours


@dataclass(frozen=True, eq=False)
class Arrow:
    """A labelled arrow, which stops `standoff` pixels short of its end."""

    start: ArrayLike
    end: ArrayLike
    label: str
    colour: str
    standoff: float


@dataclass(frozen=True, eq=False)
class Chart:
    """One figure. A text for `x` or `y` is the title of a plain axis."""

    title: str
    marks: Sequence[Mark]
    x: str | ChartAxis = ""
    y: str | ChartAxis = ""
    note: str = ""  # a sentence under the chart
    height: int = 340
    _: KW_ONLY
    frames: Sequence[Sequence[Mark]] = ()  # in a `Player`: the marks added at each step
    second_x: str | ChartAxis = ""
    second_y: str | ChartAxis = ""
    square: bool = False  # whether both axes have one scale, so that distances look as they are
    stacked: bool = False  # whether bars stand on each other, and not side by side
    legend: bool = True
    arrows: Sequence[Arrow] = ()


def hue(index: int) -> str:
    """Return the colour of the `index`-th class or cluster."""
    return PALETTE[index % len(PALETTE)]


def group(x: ArrayLike, y: ArrayLike, name: str, index: int, size: float | None = None) -> Dots:
    """Return the points of the `index`-th class or cluster, in its own colour and shape."""
    return Dots(x, y, name, hue(index), symbol=SYMBOLS[index % len(SYMBOLS)], size=size)


def guide(x: ArrayLike, y: ArrayLike, name: str = "") -> Polyline:
    """Return a thin dashed line to compare against: a diagonal, a zero or a baseline."""
    return Polyline(x, y, name, GREY, dash="dash", width=1.5)


def band(
    x: ArrayLike, lower: ArrayLike, upper: ArrayLike, name: str = "", colour: str = BLUE
) -> Area:
    """Return the shaded area between two curves."""
    return Area(np.r_[x, np.flip(x)], np.r_[lower, np.flip(upper)], name, faded(colour, 0.18))


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


def with_room_beside(along: ChartAxis, count: int) -> tuple[ChartAxis, ChartAxis]:
    """Return a number's axis, and a second one to its right for so many codes and blanks."""
    start = 1 - min(0.1 + 0.14 * (count - 1), 0.5) if count else 0.9
    beside = ChartAxis(kind="category", domain=(start, 1), grid=False)
    return replace(along, domain=(0, start - 0.03 if count else 1)), beside
