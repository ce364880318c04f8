"""A chart's marks in numbers, and the scales that hold them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.present.report.charts import (
    Bars,
    Chart,
    ChartAxis,
    Dots,
    Mark,
    PointMark,
    Polyline,
    Shading,
)
from glassfit.present.report.svg.scales import AxisCoding, AxisScale

BAR_SHARE = 0.8  # of the room between neighbouring places, that their bars fill


@dataclass(frozen=True, eq=False)
class Placed:
    """A mark with its coordinates as numbers. Each dictionary is keyed by side, "x" or "y"."""

    mark: Mark
    at: dict[str, Floats]
    edges: dict[str, Floats] = field(default_factory=dict)  # of a grid's cells, or of bars

    @property
    def whiskers(self) -> list[Floats]:
        """Their left ends and their right ends, if it has any."""
        if not isinstance(self.mark, Dots | Bars) or self.mark.error is None:
            return []
        error = np.asarray(self.mark.error, float)
        return [self.at["x"] - error, self.at["x"] + error]


def axis_of(mark: Mark, side: str) -> str:
    """Return the name of the axis that it uses on this side, such as "x" or "y2"."""
    return f"{side}2" if isinstance(mark, PointMark) and mark.second == side else side


def _given(mark: Mark) -> dict[str, Any]:
    return {side: values for side, values in (("x", mark.x), ("y", mark.y)) if values is not None}


def measured(chart: Chart) -> tuple[list[list[Placed]], dict[str, AxisScale]]:
    """Place the fixed marks and then each frame's. They share their axes, so that nothing jumps."""
    sets = [chart.marks, *chart.frames]
    named = {"x": chart.x, "y": chart.y, "x2": chart.second_x, "y2": chart.second_y}
    axes = {name: ChartAxis(one) if isinstance(one, str) else one for name, one in named.items()}
    columns: dict[str, list[Any]] = {"x": [], "y": []}
    for mark in (mark for marks in sets for mark in marks):
        for side, values in _given(mark).items():
            columns.setdefault(axis_of(mark, side), []).append(values)
    codings = {name: AxisCoding.of(axes[name], each) for name, each in columns.items()}
    placed = [[_placed(mark, codings) for mark in marks] for marks in sets]
    for some in placed:
        _lay_bars(some, chart.stacked)

    def scale(name: str) -> AxisScale:
        own = [one for some in placed for one in some if axis_of(one.mark, name[0]) == name]
        reach = [_reach(one, name[0]) for one in own]
        loose, flush = (np.concatenate([[], *(a for r in reach for a in r[i])]) for i in (0, 1))
        return AxisScale.over(axes[name], codings[name], name[0] == "y", loose, flush)

    return placed, {name: scale(name) for name in codings}


def _placed(mark: Mark, codings: dict[str, AxisCoding]) -> Placed:
    at = {side: codings[axis_of(mark, side)](values) for side, values in _given(mark).items()}
    if not isinstance(mark, Shading):
        return Placed(mark, at)
    sides = zip("yx", np.shape(mark.z), strict=True)
    return Placed(mark, at, {side: _edges(at.get(side, np.arange(n))) for side, n in sides})


def _edges(centres: Any) -> Floats:
    if len(centres) < 2:
        return np.append(centres - 0.5, centres + 0.5)
    padded = np.r_[2 * centres[0] - centres[1], centres, 2 * centres[-1] - centres[-2]]
    return np.asarray((padded[1:] + padded[:-1]) / 2)


def _lay_bars(placed: Sequence[Placed], stacked: bool) -> None:
    """Move each set of bars beside the others or on top of them, and give it its edges."""
    bars = [(one, one.mark) for one in placed if isinstance(one.mark, Bars)]
    spots = (one.at["y" if mark.horizontal else "x"] for one, mark in bars)
    places = np.unique(np.concatenate([[], *spots]))
    gaps = np.diff(places[np.isfinite(places)])
    abreast = 1 if stacked else max(len(bars), 1)
    width = (gaps.min() if len(gaps) else 1.0) * BAR_SHARE / abreast
    tops: dict[float, float] = defaultdict(float)
    for i, (one, mark) in enumerate(bars):
        across, along = ("y", "x") if mark.horizontal else ("x", "y")
        base = np.zeros(len(one.at[across])) + np.asarray(0 if mark.base is None else mark.base)
        if stacked:
            base += [tops[place] for place in one.at[across]]
            tops.update(zip(one.at[across], base + one.at[along], strict=True))
        middle = one.at[across] + width * (i % abreast - (abreast - 1) / 2)
        one.at.update({across: middle, along: base + one.at[along]})
        one.edges[across] = np.array([middle - width / 2, middle + width / 2])
        one.edges[along] = np.array([base, one.at[along]])


def _reach(one: Placed, side: str) -> tuple[list[Floats], list[Floats]]:
    """Return the values that need a margin around them, and those that don't."""
    if isinstance(mark := one.mark, Shading):
        return [], [one.edges[side]]
    whiskers = one.whiskers if side == "x" else []
    if isinstance(mark, Bars):
        grounded = (side == "x") == mark.horizontal and mark.base is None
    else:
        grounded = isinstance(mark, Polyline) and mark.filled and side == "y"
    loose = [one.at[side], *whiskers, np.ravel(one.edges.get(side, []))]
    return loose, [np.zeros(1)] if grounded else []
