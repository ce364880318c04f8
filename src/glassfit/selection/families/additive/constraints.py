"""Make a structure obey a person's constraints.

A constraint on a column that the structure lacks changes nothing, since a fold may choose other
terms than the model has. `workflows/edit/` refuses such a one before it comes here.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Mask
from glassfit.core.disclosure import ROUND_STEPS, round_number, round_range, round_step
from glassfit.model.edits import ACTIONS, Constraint
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.features.codes import spelled
from glassfit.model.features.dates import DatePart
from glassfit.model.features.index import WeightedSum
from glassfit.model.features.missing_codes import MEASURED, WhichCode
from glassfit.model.features.numbers import Number
from glassfit.model.features.variable import Variable
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.levels import Levels
from glassfit.model.terms.line import Line
from glassfit.model.terms.steps import Steps
from glassfit.model.terms.support import Support, between
from glassfit.model.terms.surface import KnotsAxis, LevelsAxis, Surface
from glassfit.model.terms.term import Term
from glassfit.selection.families.additive.structure import (
    Structure,
    codes_beside,
    plain_variable,
    tabulated,
)

BLANK, OTHER = "(missing)", "(other)"


def constrained(
    structure: Structure, constraints: Sequence[Constraint], frame: pl.DataFrame, sign: int
) -> Structure:
    """`sign` is −1 if the score speaks for the other class than the user does.

    The structure must have the `directions_in` the constraints already.
    """
    shaping = (one for one in constraints if one.action != "effect")
    for one in sorted(shaping, key=lambda one: ACTIONS.index(one.action)):
        name = one.subject
        terms = structure.terms if one.levels else _without_indexes(structure.terms, name, frame)
        if one.action in ("drop", "cuts", "increasing", "decreasing"):
            terms = _without_map(terms, name, frame)
        if one.action == "drop":
            terms = tuple(t for t in terms if name != t.title and name not in t.columns)
        elif one.action == "merge":
            terms = tuple(_merged(term, name, merged_with(one, constraints)) for term in terms)
        elif one.action in ("flat_above", "flat_below"):
            terms = tuple(filter(None, (_flattened(term, one, frame) for term in terms)))
        else:
            terms = tuple(_alone(terms, name, frame))
        if one.action == "cuts":
            terms = tuple(_cut(t, one.numbers, frame) if is_own(t, name) else t for t in terms)
        structure = replace(structure, terms=terms)
    return _with_pins(structure, constraints, frame, sign)


def _with_pins(
    structure: Structure, constraints: Sequence[Constraint], frame: pl.DataFrame, sign: int
) -> Structure:
    """The pairs of a pinned term go, as they would add to the effect."""
    pins = [one for one in constraints if one.action == "effect"]
    for name in dict.fromkeys(map(subject_of, pins)):
        own = [(p, merged_with(p, constraints)) for p in pins if subject_of(p) == name]
        if name in frame.columns and any(measures(v, name) for v in variables_in(structure.terms)):
            structure = _pinned_number(structure, name, own, frame, sign)
            continue
        terms = tuple(t for t in structure.terms if not _is_pair_with(t, name))
        structure = replace(structure, terms=terms)
        for pin, group in own:
            structure = _pinned(structure, name, group, sign * pin.numbers[0])
    return structure


def subject_of(constraint: Constraint) -> str:
    """What is asked of the levels of a number's codes is asked of that number."""
    return _without_code(constraint.subject) if constraint.levels else constraint.subject


def _without_code(title: str) -> str:
    return title.removesuffix(WhichCode("", ()).label)


def directions_in(constraints: Iterable[Constraint], sign: int) -> dict[str, int]:
    """Return the way in which each directed column must move the score."""
    ways = {"increasing": sign, "decreasing": -sign}
    return {one.subject: ways[one.action] for one in constraints if one.action in ways}


def measures(variable: Variable, column: str) -> bool:
    """Return whether a variable is this column's number or date itself, in whatever unit."""
    plain = plain_variable(variable)
    dated = isinstance(plain, DatePart) and plain.part == "time"
    return plain.column == column and (dated or isinstance(plain, Number))


def is_own(term: Term, column: str) -> bool:
    """Return whether a term is the line, the curve or the steps of this column."""
    return isinstance(term, Line | Curve | Steps) and measures(term.variable, column)


def names_of(term: Levels | LevelsAxis) -> list[str]:
    return [*term.levels, BLANK, OTHER]


def merged_with(pin: Constraint, constraints: Iterable[Constraint]) -> set[str]:
    """Return the levels of a pin or a merge, and all that edits have merged with them."""
    merges = [
        set(c.levels)
        for c in constraints
        if c.action == "merge" and subject_of(c) == subject_of(pin)
    ]
    group = set(pin.levels or ([] if pin.numbers[1:] else [BLANK]))
    for _ in merges:
        group = group.union(*(levels for levels in merges if levels & group))
    return group


def _bendable(term: Term, frame: pl.DataFrame) -> Term:
    return tabulated(term, frame) if isinstance(term, Line) else term


def variables_of(term: Term) -> list[Variable]:
    if isinstance(term, Surface):
        return [axis.variable for axis in term.axes if isinstance(axis, KnotsAxis)]
    return list(term.inputs)


def variables_in(terms: Iterable[Term]) -> list[Variable]:
    """Return those of these terms, and those within their indexes."""
    own = [variable for term in terms for variable in variables_of(term)]
    return own + [amount for v in own if isinstance(v, WeightedSum) for amount in v.amounts]


def codes_of(column: str, terms: Iterable[Term]) -> tuple[float, ...]:
    """Return the numbers that these terms take for no measurements of this column."""
    plain = (plain_variable(v) for v in variables_in(terms) if v.column == column)
    return next((v.codes for v in plain if isinstance(v, Number)), ())


def _without_indexes(terms: Sequence[Term], column: str, frame: pl.DataFrame) -> tuple[Term, ...]:
    """An index would undo what is asked of one of its columns. Each gets a curve instead."""
    kept, freed = [], dict[str, Variable]()
    for term in terms:
        indexes = [v for v in variables_of(term) if isinstance(v, WeightedSum)]
        if any(column in index.expression.columns for index in indexes):
            freed |= {amount.column: amount for index in indexes for amount in index.amounts}
        else:
            kept.append(term)
    lacking = (a for name, a in freed.items() if not any(is_own(term, name) for term in kept))
    return (*kept, *(tabulated(Line(amount, np.ones(1)), frame) for amount in lacking))


def _without_map(terms: Sequence[Term], column: str, frame: pl.DataFrame) -> tuple[Term, ...]:
    """A map holds the curves of both its columns, so it gives way to those."""
    found: list[Term] = []
    for term in terms:
        if isinstance(term, Surface) and term.is_map and column in term.columns:
            found += [tabulated(Line(v, np.ones(1)), frame) for v in variables_of(term)]
        else:
            found.append(term)
    return tuple(found)


def _alone(terms: Sequence[Term], column: str, frame: pl.DataFrame) -> Iterable[Term]:
    """Leave a number one curve, and no pair or season, which could undo what is asked of it."""
    axes = (axis for term in terms if isinstance(term, Surface) for axis in term.axes)
    own = [a for a in axes if isinstance(a, KnotsAxis) and measures(a.variable, column)]
    if own and not any(is_own(term, column) for term in terms):
        line = own[0].knots[:, None]
        yield Curve(own[0].variable, own[0].knots, line, None, "flat", line[0])
    for term in terms:
        if is_own(term, column):
            yield _bendable(term, frame)
        elif column not in term.columns or _tells_of_blanks(term, frame):
            yield term


def _tells_of_blanks(term: Term, frame: pl.DataFrame) -> bool:
    """A number's other terms of its own say only whether it is blank or a code."""
    return term.columns[1:] == () and frame[term.columns[0]].dtype.is_numeric()


def _cut(term: Term, cuts: Sequence[float], frame: pl.DataFrame) -> Steps:
    assert isinstance(term, Curve | Steps)
    x = Evaluator(frame)(term.variable.expression)[:, 0]
    return steps_at(term.variable, np.array(cuts), x)


def steps_at(variable: Variable, cuts: Floats, x: Floats) -> Steps:
    """Return bands that have no values yet. The first is drawn from a round number below `x`."""
    known = np.append(x[~np.isnan(x)], cuts)
    low = round_range(*np.quantile(known, [0, 0.9], method="higher"))[0]
    if len(cuts) and low >= cuts[0]:
        low = cuts[0] - (np.ptp(known) or max(abs(cuts[0]), 1)) / 10
    knots = np.append(low, cuts)
    upper = float(np.quantile(known[known >= knots[-1]], 0.75, method="higher"))
    end = round_number(upper, round_step(low, upper, ROUND_STEPS), math.ceil)
    end = end if end > knots[-1] else knots[-1] + np.diff(knots).min(initial=1)
    return Steps(variable, knots, np.zeros((len(knots), 1)), np.zeros(1), end=float(end))


def _flattened(term: Term, bound: Constraint, frame: pl.DataFrame) -> Term | None:
    """Curves and pairs are level past their last knots. None, if no two knots are left."""
    column, (value,), above = bound.subject, bound.numbers, bound.action == "flat_above"

    def shortened(knots: Floats) -> Floats:
        return np.unique(np.minimum(knots, value) if above else np.maximum(knots, value))

    if is_own(term, column):
        term = _bendable(term, frame)
        if isinstance(term, Steps):
            cuts = term.cuts[term.cuts <= value if above else term.cuts > value]
            return _cut(term, cuts.tolist(), frame)
        assert isinstance(term, Curve)
        if len(knots := shortened(term.knots)) < 2:
            return None
        values, drawn = between(term.values, term.knots, knots), _drawn(term.support, 0, shortened)
        return replace(term, knots=knots, values=values, stderr=None, shares=None, support=drawn)
    if not isinstance(term, Surface):
        return term
    axes, values, drawn = list(term.axes), term.values, term.support
    for along, axis in enumerate(term.axes):
        if isinstance(axis, KnotsAxis) and measures(axis.variable, column):
            if len(knots := shortened(axis.knots)) < 2:
                return None
            axes[along], values = (
                replace(axis, knots=knots),
                between(values, axis.knots, knots, along),
            )
            drawn = _drawn(drawn, along, shortened)
    return replace(term, axes=tuple(axes), values=values, shares=None, support=drawn)


def _drawn(
    support: Support | None, along: int, shortened: Callable[[Floats], Floats]
) -> Support | None:
    """Return the places at which a term is drawn, with those of one axis shortened."""
    if support is None:
        return None
    places = (shortened(own) if j == along else own for j, own in enumerate(support.knots))
    return replace(support, knots=tuple(places))


def _merged(term: Term, title: str, levels: set[str]) -> Term:
    """Give these levels equal values. Unless they had those, they leave all they were equal to."""

    def joined(values: Floats, names: list[str]) -> Floats:
        own = np.isin(names, list(levels))
        return _set_apart(values, own) if (values[own] != values[own][:1]).any() else values

    if isinstance(term, Levels) and term.title == title:
        return _with_table(term, joined(term.table, names_of(term)))
    if not isinstance(term, Surface):
        return term
    values = term.values
    for along, axis in enumerate(term.axes):
        if isinstance(axis, LevelsAxis) and axis.label == title:
            values = np.moveaxis(joined(np.moveaxis(values, along, 0), names_of(axis)), 0, along)
    return replace(term, values=values)


def _with_table(term: Levels, table: Floats) -> Levels:
    return replace(term, values=table[:-2], blank=table[-2], other=table[-1])


def _set_apart(values: Floats, own: Mask) -> Floats:
    """Give these nodes the mean of their values, or near it, so that no other node has the same."""
    if not own.any():
        return values
    values, shared = values.copy(), values[own].mean(axis=0)
    while any((other == shared).all() for other in values[~own]):
        shared = shared + 1e-9 * (np.abs(values).max() or 1)
    values[own] = shared
    return values


def _is_pair_with(term: Term, title: str) -> bool:
    return isinstance(term, Surface) and title in [_without_code(a.label) for a in term.axes]


def _pinned(structure: Structure, title: str, group: set[str], value: float) -> Structure:
    """Pin some levels, which leave any that they were equal to."""
    terms, pins = [], dict(structure.pins)
    for term in structure.terms:
        if isinstance(term, Levels) and title in (term.title, _without_code(term.title)):
            own = np.isin(names_of(term), list(group))
            nodes = dict.fromkeys(np.flatnonzero(own).tolist(), value)
            pins[term.title] = {**pins.get(term.title, {}), **nodes}
            term = _with_table(term, _set_apart(term.table, own))
        terms.append(term)
    return replace(structure, terms=tuple(terms), pins=pins)


def _pinned_number(
    structure: Structure,
    column: str,
    pins: list[tuple[Constraint, set[str]]],
    frame: pl.DataFrame,
    sign: int,
) -> Structure:
    """Pin the whole effect of some of a number's bands, codes or blanks.

    Only its curve and its codes stay, as any other term of it would take up the pin.
    """
    terms = _without_map(_without_indexes(structure.terms, column, frame), column, frame)
    terms = tuple(_alone(terms, column, frame))
    curve = next(t for t in terms if isinstance(t, Curve | Steps) and is_own(t, column))
    which, codes = WhichCode(column, codes_of(column, [curve])), codes_beside(curve, terms)
    flagged = any(isinstance(t, Line) and t.columns == (column,) for t in terms)
    held, groups = {}, []
    for pin, group in pins:
        value, place = sign * pin.numbers[0], pin.numbers[1:]
        if not place or place[0] in which.codes:
            groups.append((group or {spelled(place[0])}, value))
        elif isinstance(curve, Steps):
            held[int(np.searchsorted(curve.cuts, place[0], "right"))] = value
    kinds = {*map(spelled, which.codes), *([BLANK] if frame[column].has_nulls() else [])}
    terms = tuple(t for t in terms if t is curve or column not in t.columns)
    parted = any(not group >= kinds or group != groups[0][0] for group, _ in groups)
    if which.codes and (codes or parted or (flagged and len(kinds) > 1)):
        terms = (*terms, _codes_apart(which, codes, flagged))
        held |= {len(curve.knots): 0.0} if groups else {}
    else:
        held |= {len(curve.knots): value for _, value in groups}
    structure = replace(structure, terms=terms, pins={**structure.pins, curve.title: held})
    for group, value in groups:
        structure = _pinned(structure, which.label, group - {MEASURED}, value)
    return structure


def _codes_apart(which: WhichCode, former: Levels | None, each: bool) -> Levels:
    """Return a term of codes, in which none shares its value with the measurements."""
    names = [*which.levels, BLANK, OTHER]
    table = np.arange(float(len(names)))[:, None] * each
    if former:
        known = dict(zip(names_of(former), former.table, strict=True))
        table = np.array([known.get(name, former.other) for name in names])
    table = _set_apart(table, np.isin(names, [MEASURED, OTHER]))
    return Levels(
        which, which.levels, table[:-2], table[-2], table[-1], np.zeros(0, np.int64), None
    )
