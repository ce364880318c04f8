"""Make a structure obey a person's constraints.

A constraint on a column that the structure lacks changes nothing, since a fold may choose other
terms than the model has. `workflows/edit/` refuses such a one before it comes here.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.disclosure import ROUND_STEPS, round_number, round_range, round_step
from glassfit.model.edits import ACTIONS, Constraint
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.features.dates import DatePart
from glassfit.model.features.index import WeightedSum
from glassfit.model.features.numbers import Number
from glassfit.model.features.variable import Variable
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.levels import Levels
from glassfit.model.terms.line import Line
from glassfit.model.terms.steps import Steps
from glassfit.model.terms.support import Support, between
from glassfit.model.terms.surface import KnotsAxis, LevelsAxis, Surface
from glassfit.model.terms.term import Term
from glassfit.selection.families.additive.structure import Structure, plain_variable, tabulated

BLANK, OTHER = "(missing)", "(other)"


def constrained(
    structure: Structure, constraints: Sequence[Constraint], frame: pl.DataFrame, sign: int
) -> Structure:
    """`sign` is −1 if the score speaks for the other class than the user does.

    The structure must have the `directions_in` the constraints already.
    """
    for one in sorted(constraints, key=lambda one: ACTIONS.index(one.action)):
        name = one.subject
        terms = structure.terms if one.levels else _without_indexes(structure.terms, name, frame)
        if one.action in ("drop", "cuts", "increasing", "decreasing"):
            terms = _without_map(terms, name, frame)
        if one.action == "drop":
            terms = tuple(t for t in terms if name != t.title and name not in t.columns)
        elif one.action == "merge":
            terms = tuple(_merged(term, name, one.levels) for term in terms)
        elif one.action == "effect":
            structure = _pinned(
                replace(structure, terms=terms), one, merged_with(one, constraints), sign
            )
            terms = structure.terms
        elif one.action in ("flat_above", "flat_below"):
            terms = tuple(filter(None, (_flattened(term, one, frame) for term in terms)))
        else:
            terms = tuple(_alone(terms, name, frame))
        if one.action == "cuts":
            terms = tuple(_cut(t, one.numbers, frame) if is_own(t, name) else t for t in terms)
        structure = replace(structure, terms=terms)
    return structure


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
    """Return the pinned level, and all that edits have merged with it."""
    merges = [
        set(c.levels) for c in constraints if c.action == "merge" and c.subject == pin.subject
    ]
    group = set(pin.levels)
    for _ in merges:
        group = group.union(*(levels for levels in merges if levels & group))
    return group


def _bendable(term: Term, frame: pl.DataFrame) -> Term:
    return tabulated(term, frame) if isinstance(term, Line) else term


def variables_of(term: Term) -> list[Variable]:
    if isinstance(term, Surface):
        return [axis.variable for axis in term.axes if isinstance(axis, KnotsAxis)]
    return list(term.inputs)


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
            cuts = term.cuts[term.cuts <= value if above else term.cuts >= value]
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


def _merged(term: Term, title: str, levels: Sequence[str]) -> Term:
    """Give these levels equal values, and with them all that they were equal to."""

    def joined(values: Floats, names: list[str]) -> Floats:
        values, nodes = values.copy(), [names.index(name) for name in levels if name in names]
        flat = values.reshape(len(values), -1)
        equal = (flat[:, None] == flat[nodes]).all(axis=2).any(axis=1)
        values[equal] = values[nodes[0]] if nodes else 0
        return values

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


def _pinned(structure: Structure, pin: Constraint, group: set[str], sign: int) -> Structure:
    """The term's pairs go, as they would add to the effect. A level leaves any it was equal to."""
    terms, pins = [], dict(structure.pins.get(pin.subject, {}))
    for term in structure.terms:
        if isinstance(term, Surface) and pin.subject in [axis.label for axis in term.axes]:
            continue
        nodes: list[int] = []
        if isinstance(term, Levels) and term.title == pin.subject:
            own = np.isin(names_of(term), list(group))
            nodes = np.flatnonzero(own).tolist()
            apart = np.where(own[:, None], 2 * np.abs(term.table).max() + 1, term.table)
            term = _with_table(term, apart)
        elif isinstance(term, Steps) and term.title == pin.subject:
            place = pin.numbers[1:]
            nodes = [
                int(np.searchsorted(term.cuts, place[0], "right")) if place else len(term.knots)
            ]
        pins |= dict.fromkeys(nodes, sign * pin.numbers[0])
        terms.append(term)
    return replace(structure, terms=tuple(terms), pins={**structure.pins, pin.subject: pins})
