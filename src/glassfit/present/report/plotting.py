"""Draw a `Chart` on Matplotlib's `Axes`, with the places and scales that its SVG has.

Marks are in the data's own coordinates, so that a user can add to the plot. All is on the one
`Axes`: a mark on a chart's second axis is placed in shares of the plot.
"""

import textwrap
from collections.abc import Sequence
from typing import Any, assert_never

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import require
from glassfit.present.report.charts import (
    DAY,
    GREY,
    PALE,
    Area,
    Bars,
    Chart,
    ChartAxis,
    Colour,
    Contours,
    Dots,
    Heatmap,
    Polyline,
)
from glassfit.present.report.svg.grids import channels, shades
from glassfit.present.report.svg.placing import Placed, axis_of, measured
from glassfit.present.report.svg.scales import AxisScale

POINTS = 0.75  # in a pixel
WIDTH, PIXELS_PER_INCH, MARGINS = 6.4, 96, 1.0  # of a new figure, in inches
LETTER_WIDTH = 0.6  # of the font's size
NOTE_WIDTH = 95  # characters
_MARKERS = {
    **{"circle": "o", "square": "s", "diamond": "D", "triangle-up": "^", "triangle-down": "v"},
    **{"cross": "P", "x": "X", "star": "*"},
}
_DASHES = {"solid": "-", "dash": "--", "dot": ":"}


def plotted(chart: Chart, ax: Any = None) -> Any:
    """Return the `Axes`, which is that of a new figure unless one is given."""
    matplotlib = require("matplotlib", "plot")
    if ax is None:
        size = WIDTH, chart.height / PIXELS_PER_INCH + MARGINS
        _, ax = require("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")
        if chart.note:
            note = _literal(textwrap.fill(chart.note, NOTE_WIDTH))
            ax.figure.supxlabel(note, fontsize="small", color=GREY)
    elif not isinstance(ax, require("matplotlib.axes", "plot").Axes):
        raise TypeError(f"ax must be one of Matplotlib's Axes, not a {type(ax).__name__}.")
    (marks, *_), scales = measured(chart)
    canvas = _Canvas(matplotlib, ax, scales)
    for side in "xy":
        canvas.set_axis(side)
    drawn = [(one.mark, canvas.draw(one)) for one in marks]
    for side in "xy":
        canvas.set_limits(side)
    named = {name: artist for mark, artist in drawn if (name := getattr(mark, "name", ""))}
    if chart.legend and named:
        ax.legend(named.values(), map(_literal, named), fontsize="small")
    ax.set_title(_literal(chart.title))
    if ax.get_xlabel() in ("", "log scale"):  # a page leaves that to the chart's title
        ax.set_xlabel(", ".join(filter(None, [ax.get_title(), ax.get_xlabel()])))
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)
    if chart.square:
        ax.set_aspect("equal")
    return ax


class _Canvas:
    def __init__(self, matplotlib: Any, ax: Any, scales: dict[str, AxisScale]) -> None:
        self._matplotlib, self._ax, self._scales = matplotlib, ax, scales

    def set_axis(self, side: str) -> None:
        ax, scale = self._ax, self._scales[side]
        own, wanted = getattr(ax, f"{side}axis"), scale.axis
        if scale.coding.kind == "log":
            ax.set(**{f"{side}scale": "log"})
            own.set_major_locator(self._matplotlib.ticker.LogLocator(subs=_log_steps(scale)))
            own.set_major_formatter("{x:,.10g}")
            own.set_minor_formatter("")
        elif scale.coding.kind == "date":
            dates = self._matplotlib.dates
            own.axis_date()
            own.set_major_formatter(dates.ConciseDateFormatter(own.get_major_locator()))
        if (ticks := _ticks(scale)) is not None:
            names = wanted.labels or scale.coding.names
            turned = side == "x" and not self._fit_side_by_side(names)
            slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if turned else {}
            own.set_ticks(self._in_data(scale, ticks), [*map(_literal, names)] or None, **slant)
        elif wanted.percent:
            own.set_major_formatter(self._matplotlib.ticker.PercentFormatter(1))
        own.set_label_text(_literal(wanted.title))
        own.set_visible(wanted.visible)
        own.grid(wanted.grid, **({"color": PALE} if wanted.grid else {}))

    def _fit_side_by_side(self, names: Sequence[str]) -> bool:
        room = self._ax.get_position().width * self._ax.figure.get_figwidth() * 72
        letter = LETTER_WIDTH * self._matplotlib.rcParams["font.size"]
        return bool(len(names) * (1 + max(map(len, names), default=0)) * letter < room)

    def set_limits(self, side: str) -> None:
        """An axis that spans a part of the plot goes on over the rest, without ticks there."""
        ax, scale = self._ax, self._scales[side]
        (first, last), own = scale.axis.domain, getattr(ax, f"{side}axis")
        ends = scale.start + (np.array([0, 1]) - first) / (last - first) * (scale.end - scale.start)
        spanned = np.array([scale.start, scale.end])
        ends, spanned = (
            self._in_data(scale, 10**one if scale.coding.kind == "log" else one)
            for one in (ends, spanned)
        )
        ax.set(**{f"{side}lim": ends})
        if (first, last) != (0, 1) and _ticks(scale) is None:
            ticks = own.get_majorticklocs()
            own.set_ticks(ticks[(spanned.min() <= ticks) & (ticks <= spanned.max())])
        if scale.axis.zero_line:
            segment = [[0, 0], [0, 1]] if side == "x" else [[0, 1], [0, 0]]
            frame = getattr(ax, f"get_{side}axis_transform")()
            zero = self._matplotlib.lines.Line2D(*segment, color=GREY, lw=0.8, zorder=0.9)
            zero.set_transform(frame)
            ax.add_artist(zero)
        if (second := self._scales.get(f"{side}2")) and side == "x" and second.axis.visible:
            for place, name in enumerate(second.coding.names):
                at = {"xycoords": "axes fraction", "textcoords": "offset points", "xytext": (0, -7)}
                ax.annotate(_literal(name), (float(second(place)), 0), ha="center", va="top", **at)

    def _in_data(self, scale: AxisScale, values: Any) -> Floats:
        numbers: Floats = np.asarray(values, dtype=float)
        if scale.coding.kind != "date":
            return numbers
        return numbers / DAY + float(self._matplotlib.dates.date2num(np.datetime64("1970-01-01")))

    def _placed(self, one: Placed, side: str, values: Any) -> Floats:
        scale = self._scales[name := axis_of(one.mark, side)]
        if name == side:
            return self._in_data(scale, values)
        return 1 - scale(values) if scale.upright else scale(values)

    def draw(self, one: Placed) -> Any:
        """Return the artist that a legend would show."""
        ax, mark = self._ax, one.mark
        if isinstance(mark, Heatmap | Contours):
            return self._shading(one, mark)
        x, y = (self._placed(one, side, one.at[side]) for side in "xy")
        frames = {None: ax.transData, "x": ax.get_yaxis_transform(), "y": ax.get_xaxis_transform()}
        style: dict[str, Any] = {"transform": frames[mark.second], "zorder": 2 + mark.layer / 10}
        if one.whiskers:
            ax.hlines(y, *one.whiskers, color=GREY, linewidth=1.2, **style)
        match mark:
            case Area():
                return ax.fill(x, y, color=_colours(mark.colour)[0], linewidth=0, **style)[0]
            case Polyline():
                style |= {"color": _colours(mark.colour)[0]}
                if mark.filled:
                    ax.fill_between(x, y, alpha=0.3, linewidth=0, **style)
                marker = _marker(mark.symbol) if mark.dots else None
                style |= {"marker": marker, "markersize": mark.dot_size * POINTS}
                return ax.plot(x, y, lw=mark.width * POINTS, ls=_DASHES[mark.dash], **style)[0]
            case Dots():
                colours, size = _colours(mark.colour), ((mark.size or 8) * POINTS) ** 2
                faces = "none" if mark.symbol.endswith("-open") else colours
                style |= {"facecolors": faces, "edgecolors": colours, "alpha": mark.opacity}
                return ax.scatter(x, y, size, marker=_marker(mark.symbol), **style)
            case Bars():
                (left, right), (low, high) = (self._placed(one, s, one.edges[s]) for s in "xy")
                style |= {"color": _colours(mark.colour), "align": "edge"}
                return ax.bar(left, high - low, right - left, low, **style)
            case _:
                assert_never(mark)

    def _shading(self, one: Placed, mark: Heatmap | Contours) -> Any:
        ax, z = self._ax, np.ma.masked_invalid(np.asarray(mark.z, float))
        x, y = (self._placed(one, side, one.edges[side]) for side in "xy")
        ramp = shades(Heatmap([0, 1], colours=mark.colours), np.linspace(0, 1, 255)) / 255
        colours = self._matplotlib.colors.ListedColormap(ramp)
        if isinstance(mark, Contours):
            middles = ((edges[1:] + edges[:-1]) / 2 for edges in (x, y))
            return ax.contourf(*middles, z, levels=mark.levels, cmap=colours)
        mesh = ax.pcolormesh(x, y, z, cmap=colours, vmin=mark.low, vmax=mark.high)
        if mark.key:
            bar = ax.figure.colorbar(mesh, ax=ax, shrink=0.7)
            bar.set_ticks([end for end, _ in mark.key], labels=[_literal(s) for _, s in mark.key])
        return mesh


def _ticks(scale: AxisScale) -> Floats | None:
    """Return the ticks that the chart fixes, if it does."""
    axis: ChartAxis = scale.axis
    if axis.ticks is not None:
        return np.asarray(axis.ticks, dtype=float)
    return np.arange(len(scale.coding.names), dtype=float) if scale.coding.names else None


def _log_steps(scale: AxisScale) -> Sequence[float]:
    decades = abs(scale.end - scale.start)
    return [1] if decades > 3 else [1, 2, 5] if decades > 1 else [1, 1.5, 2, 3, 5, 7]


def _colours(colour: Colour) -> Floats:
    each = [colour] if isinstance(colour, str) else colour
    return np.asarray(np.divide([*map(channels, each)], 255))


def _marker(symbol: str) -> str:
    return _MARKERS[symbol.removesuffix("-open")]


def _literal(text: str) -> str:
    """Matplotlib would take what lies between two dollar signs for mathematics."""
    return text.replace("$", r"\$")
