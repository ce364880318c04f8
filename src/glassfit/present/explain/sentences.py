"""One sentence for a term of an additive model, in the table's own units. It has one output."""

from itertools import pairwise
from typing import assert_never

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.formatting import amount
from glassfit.model.features.codes import spelled
from glassfit.model.features.dates import YEAR
from glassfit.model.terms.view import (
    CurveView,
    FormulaView,
    LevelsView,
    NoView,
    NumericAxis,
    PairView,
    TermView,
    ViewAxis,
    WordsView,
)
from glassfit.present.explain import contents
from glassfit.present.explain.units import EffectScale, knot_names, quoted

# As shares of a curve's swing: how far it may stray from a line and be straight; how far it must
# stray for a bend to be told; and the least change that is told.
STRAIGHT, BEND, SLIGHT = 0.03, 0.2, 0.1
POWER_LAW = 0.015  # the same for a line against the log
JAGGED = 6  # swings that a curve travels, past which its turns say nothing
MOST_LEGS = 3
MOST_WORDS = 3
TIME_UNITS = {"year": YEAR, "week": 7, "day": 1, "hour": 1 / 24, "minute": 1 / 1440}


def sentence(view: TermView, scale: EffectScale, aside: str = "", enough: float = 0.0) -> str:
    """`aside` names any other terms that move when this one's column does.

    A level or a cell is quoted only if `enough` of the rows, as a share, have it.
    """
    match view:
        case CurveView():
            text = _curve(view, scale)
        case LevelsView():
            text = _levels(view, scale, enough)
        case PairView():
            return f"{_pair(view, scale, enough)}."
        case WordsView():
            text = _words(view, scale)
        case FormulaView():
            text = _formula(view, scale)
        case NoView():
            return "This term has no simple description."
        case _:
            assert_never(view)
    return f"{aside.capitalize()} aside, {text}." if aside else f"{text}."


def _formula(view: FormulaView, scale: EffectScale) -> str:
    if view.exposure:
        return f"{scale.subject} is in proportion to {view.exposure}"
    if len(view.slices) == 1:
        return _curve(view.slices[0], scale)
    names = " and ".join(curve.axis.subject for curve in view.slices)
    return f"{scale.subject} {scale.verb('follow')} a formula in {names}"


def _curve(curve: CurveView, scale: EffectScale) -> str:
    places = contents.main_knots(curve)
    every = knot_names(curve.axis, curve.values)
    x, y, names = curve.axis.knots[places], curve.values[places, 0], [every[i] for i in places]
    name, span = curve.axis.subject, f"from {names[0]} to {names[-1]}"
    if np.ptp(y) == 0:
        text = f"{scale.subject} {scale.verb('stay')} level as {name} goes {span}"
    elif _strays(x, y, [0, len(x) - 1]).max() <= STRAIGHT and (step := _step(curve, x)):
        moves = scale.moves((y[-1] - y[0]) / np.ptp(x) * step[0], "about ")
        text = f"{scale.subject} {moves} with each {step[1]} in {name}, {span}"
    elif scale.kind != "amount" and (power := _power(curve, x, y)):
        follows = f"{scale.verb('follow')} a power law in {name}, with the exponent {power:.3g}"
        text = f"{scale.subject} {follows}, {span}"
    elif np.abs(np.diff(y)).sum() > JAGGED * np.ptp(y):
        jumps = f"{scale.verb('jump')} up and down as {name} goes {span}"
        text = f"{scale.subject} {jumps}, by {scale.size(np.ptp(y))} from lowest to highest"
    else:
        text = f"{scale.subject} {_legs(x, y, names, name, scale)}"
    apart = [([code.name], code.value[0]) for code in curve.coded]
    # Without codes beside it, a blank that is like the average row goes untold.
    if (
        curve.blank is not None
        and curve.blank_share
        and (apart or abs(curve.blank[0]) > SLIGHT * np.ptp(y))
    ):
        apart.append(([*map(spelled, curve.axis.codes), "a blank"], curve.blank[0]))
    shares = np.cumsum(curve.shares)
    median = int(np.searchsorted(shares, shares[-1] / 2))
    changes = ((" or ".join(own), float(value - curve.values[median, 0])) for own, value in apart)
    told = (f"{_at(where, scale, change)} than at {every[median]}" for where, change in changes)
    return "; ".join([text, *told])


def _at(where: str, scale: EffectScale, change: float) -> str:
    return f"at {where} {'they' if scale.kind == 'odds' else 'it'} {scale.differs(change)}"


def _step(curve: CurveView, x: Floats) -> tuple[float, str] | None:
    """Return a round step to give a slope by. Two values, or a cycle, read better by their ends."""
    part, span = curve.axis.date_part, np.ptp(x)
    if len(x) == 2 or part not in ("", "time"):
        return None
    if part:
        return next(((days, unit) for unit, days in TIME_UNITS.items() if days <= span), None)
    step = 10.0 ** np.floor(np.log10(span / 2))
    return step, f"step of {amount(step)}"


def _power(curve: CurveView, x: Floats, y: Floats) -> float | None:
    """Return its slope against the log of x, if that is the same all along."""
    if curve.axis.date_part or x[0] <= 0 or len(x) < 3:
        return None
    straight = _strays(np.log(x), y, [0, len(x) - 1]).max() <= POWER_LAW
    return float((y[-1] - y[0]) / np.log(x[-1] / x[0])) if straight else None


def _strays(x: Floats, y: Floats, corners: list[int]) -> Floats:
    """Return the distances from the lines that join the corners, as a share of the swing."""
    return np.asarray(np.abs(y - np.interp(x, x[corners], y[corners])) / np.ptp(y))


def _corners(x: Floats, y: Floats) -> list[int]:
    """Return the ends, a peak and a trough between them, and then the sharpest bends."""
    turns = (int(i) for i in (y.argmin(), y.argmax()))
    corners = {0, len(x) - 1} | {i for i in turns if min(abs(y[i] - y[[0, -1]])) > BEND * np.ptp(y)}
    while len(corners) <= MOST_LEGS and (strays := _strays(x, y, sorted(corners))).max() > BEND:
        corners.add(int(strays.argmax()))
    return sorted(corners)


def _legs(x: Floats, y: Floats, names: list[str], name: str, scale: EffectScale) -> str:
    def leg(start: int, end: int) -> str:
        change, swing = y[end] - y[start], np.ptp(y[start : end + 1])
        if swing < SLIGHT * np.ptp(y):
            return f"hardly {scale.verb('move')}"
        uneven = np.ptp(y) * BEND < _backtrack(y[start : end + 1] * np.sign(change))
        return scale.moves(change) + (", unevenly," if uneven else "")

    (start, end), *later = pairwise(_corners(x, y))
    first = f"{leg(start, end)} as {name} goes from {names[start]} to {names[end]}"
    return ", then ".join([first, *(f"{leg(a, b)} from there to {names[b]}" for a, b in later)])


def _backtrack(rising: Floats) -> float:
    return float((np.maximum.accumulate(rising) - rising).max())


def _named(level: str | None) -> str:
    return {None: "blank", contents.RARE_LEVELS: "a rare level"}.get(level) or quoted(str(level))


def _levels(view: LevelsView, scale: EffectScale, enough: float) -> str:
    every, values, shares, _ = contents.entries(view)
    if len(kept := np.flatnonzero(shares >= enough)) < min(2, len(every)):
        rare = f"levels of {view.axis.subject} that few rows have"
        return f"{scale.subject} {scale.verb('differ')} only at {rare}"
    names, y, name = [every[i] for i in kept], values[kept, 0], view.axis.subject
    top, bottom = int(y.argmax()), int(y.argmin())
    if top == bottom:
        which = f"at the common levels of {name}" if np.ptp(values) else f"whatever {name} is"
        return f"{scale.subject} {scale.verb('stay')} the same {which}"
    text = (
        f"{scale.subject} {scale.differs(y[top] - y[bottom])} where {name} is "
        f"{_named(names[top])} than where it is {_named(names[bottom])}"
    )
    if len(every) > 2:
        ends = np.ptp(values[:, 0]) == np.ptp(y)
        which = f"{len(every):,} levels" if ends else f"the {len(y):,} levels with many rows"
        text += f", the highest and lowest of {which}"
    if names[-1] is None and len(y) - 1 not in (top, bottom) and abs(y[-1]) > SLIGHT * np.ptp(y):
        text += f"; {_at('a blank', scale, y[-1] - y[bottom])} than at {_named(names[bottom])}"
    return text


def _pair(view: PairView, scale: EffectScale, enough: float) -> str:
    if view.support is None:
        return "Not every combination that is drawn occurs in the rows"
    if np.count_nonzero(view.shares >= 2 * enough) < 2:
        return "No cell of this term has many rows, so go by its chart as a whole"
    values = np.where(contents.full_nodes(view, enough), view.values[..., 0], np.nan)
    names = [[*contents.node_names(view, along), "any other"] for along in (0, 1)]

    def level(axis: ViewAxis, name: str | None) -> str:
        return name if name and isinstance(axis, NumericAxis) else _named(name)

    def at(flat: np.intp) -> str:
        node = np.unravel_index(flat, values.shape)
        where = (
            f"{axis.subject} is {level(axis, own[i])}"
            for axis, own, i in zip(view.axes, names, node, strict=True)
        )
        return f"({scale.signed(values[node])}) where {' and '.join(where)}"

    return (
        f"Where there are many rows, this term adds most to {scale.subject} "
        f"{at(np.nanargmax(values))}, and least {at(np.nanargmin(values))}"
    )


def _words(view: WordsView, scale: EffectScale) -> str:
    names, values, *_ = contents.entries(view)
    y, clauses = values[:, 0], []
    for sign, verb in ((1, "raised"), (-1, "lowered")):
        strongest = [
            i for i in np.argsort(-sign * y, kind="stable")[:MOST_WORDS] if sign * y[i] > 0
        ]
        if listed := ", ".join(f"{_named(names[i])} ({scale.signed(y[i])})" for i in strongest):
            clauses.append(f"{verb} most by {listed}")
    listed = ", and ".join(clauses) or "moved by nothing"
    return f"{scale.subject} {'are' if scale.kind == 'odds' else 'is'} {listed} in {view.column}"
