"""An axis's grid lines and labels, and the room that they take around the plot.

Lengths are in em. Labels across the plot are laid out for the narrowest screen, and those that
would collide there appear on wider ones.
"""

from dataclasses import dataclass

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.present.report.svg.markup import (
    LINE,
    group,
    percent,
    tag,
    text,
    tooltip,
    width,
    wrapped,
)
from glassfit.present.report.svg.scales import AxisScale
from glassfit.present.report.svg.ticks import ticks

# The least width of a figure in each of page.css's classes.
WIDTHS = {None: 23.0, "roomy": 35.0, "wide": 54.0}
NAME_WIDTH = 12.5
TALLEST = 62.0  # that a sheet of paper holds
GAP = 0.5


@dataclass(frozen=True)
class DrawnAxis:
    grid: str = ""
    labels: str = ""
    room: float = 0.0  # that the labels take, outward from the plot
    before: float = 0.0  # how far they may overhang its left end, and its right
    after: float = 0.0
    length: float = 0.0  # that the plot needs, for no label to be left out


def upright(scale: AxisScale, height: float) -> DrawnAxis:
    if not scale.axis.visible:
        return DrawnAxis()
    values, names = ticks(scale, most=int(np.clip(height / 2.2, 4, 8)))
    places, grid = scale(values), _grid(scale, values)
    if not names:
        return DrawnAxis(grid)
    lines = int(np.clip(TALLEST / len(names) / LINE - 0.3, 1, 4))
    labels = [wrapped(name, NAME_WIDTH, lines) for name in names]
    sizes = np.array([LINE * len(label) + 0.25 for label in labels])
    if _are_rows(scale, places):
        needed = (sizes[1:] + sizes[:-1]) / 2 / np.abs(np.diff(places))
        height = max(height, min(float(needed.max()) + 0.01, TALLEST))
    right = scale.axis.right
    x, dx = ("100%", f"{GAP}em") if right else (0, f"-{GAP}em")
    shown = (
        _titled(text(labels[i], x, percent(places[i]), dx=dx), labels[i], names[i])
        for i in _apart(places * height, sizes, [])
    )
    room = GAP + 0.2 + max(width(line) for label in labels for line in label)
    drawn = group(shown, class_="ticks", text_anchor="start" if right else "end")
    return DrawnAxis(grid, drawn, room, length=height)


def _are_rows(scale: AxisScale, places: Floats) -> bool:
    named = scale.coding.kind == "category" or scale.axis.labels is not None
    gaps = np.abs(np.diff(places))
    return named and len(gaps) > 0 and bool(gaps.min() > 0.9 * gaps.max())


def level(scale: AxisScale, taken: float, longest: float) -> DrawnAxis:
    """`taken` is the room at the plot's sides, and `longest` the most that it stretches to."""
    if not scale.axis.visible:
        return DrawnAxis()
    values, names = ticks(scale, most=8)
    places, grid = scale(values), _grid(scale, values)
    if not names:
        return DrawnAxis(grid)
    lengths = {kind: min(max(least - taken, 6), longest) for kind, least in WIDTHS.items()}
    labels = [name.split("\n") for name in names]
    if scale.coding.kind == "category" and max(map(width, names)) > 2.6:
        slot = lengths[None] * np.abs(np.diff(places)).min(initial=1) - GAP
        if max(width(word) for name in names for word in [*name.split(), ""]) > slot:
            return _turned(places, names, grid, lengths, slant=90 if slot < 1.3 else 45)
        labels = [wrapped(name, slot, 3) for name in names]
    sizes = np.array([max(map(width, label)) for label in labels])
    shown = [
        _titled(text(label, percent(place), "100%", -0.5 / len(label)), label, name)
        for label, place, name in zip(labels, places, names, strict=True)
    ]
    drawn = group(
        _by_width(shown, places, sizes.max() + GAP, lengths), class_="ticks", text_anchor="middle"
    )
    before, after = (float((sizes / 2 - p * lengths[None]).max()) for p in (places, 1 - places))
    return DrawnAxis(grid, drawn, LINE * (0.55 + max(map(len, labels))), before, after)


def _turned(
    places: Floats, names: list[str], grid: str, lengths: dict[str | None, float], slant: int
) -> DrawnAxis:
    labels = [wrapped(name, NAME_WIDTH, 1) for name in names]
    turn = f"translate(0 8) rotate(-{slant})"
    shown = [
        tag("svg", _titled(text(label, 0, 0, transform=turn), label, name), x=percent(x), y="100%")
        for label, x, name in zip(labels, places, names, strict=True)
    ]
    sizes, angle = np.array([width(label[0]) for label in labels]), np.radians(slant)
    apart = 1 / np.sin(angle)
    drawn = group(_by_width(shown, places, apart, lengths), class_="ticks", text_anchor="end")
    before = (sizes * np.cos(angle) + GAP - places * lengths[None]).max()
    return DrawnAxis(grid, drawn, 1.2 + sizes.max() * np.sin(angle), before)


def _by_width(
    shown: list[str], places: Floats, size: float, lengths: dict[str | None, float]
) -> list[str]:
    kept: list[int] = []
    groups = []
    for kind, length in lengths.items():
        added = _apart(places * length, np.full(len(places), size), kept)
        groups.append(group((shown[i] for i in added), class_=kind))
        kept += added
    return groups


def _apart(centres: Floats, sizes: Floats, kept: list[int]) -> list[int]:
    """The labels that can join those already `kept`, with none touching another."""
    every = list(kept)
    for i in range(len(centres)):
        if (np.abs(centres[every] - centres[i]) >= (sizes[every] + sizes[i]) / 2).all():
            every.append(i)
    return every[len(kept) :]


def _titled(drawn: str, lines: list[str], name: str) -> str:
    return group([tooltip(name), drawn]) if "…" in lines[-1] else drawn


def _grid(scale: AxisScale, values: Floats) -> str:
    def across(place: float) -> str:
        at = percent(place)
        return (
            tag("line", y1=at, y2=at, x2="100%")
            if scale.upright
            else tag("line", x1=at, x2=at, y2="100%")
        )

    zero = np.zeros(1)
    ruled = scale.axis.grid and (scale.upright or scale.coding.kind != "category")
    grid = group(map(across, scale(values) if ruled else ()), class_="grid")
    if scale.axis.zero_line and scale.holds(zero).all():
        grid += group(map(across, scale(zero)), class_="zero")
    return grid
