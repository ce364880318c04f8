"""Each coefficient in a sentence, where one can be true of it alone.

The coefficients of x and x² have none, as neither term can change while the other stays put. Nor
has one that holds only where no row lies, as under an interaction with an age that is never 0.
"""

from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from math import isnan, prod
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Mask
from glassfit.core.formatting import significant
from glassfit.model.features.calculated import Operation
from glassfit.model.features.dates import Trend
from glassfit.model.features.numbers import Amount
from glassfit.model.specification import Estimate
from glassfit.workflows.regress.analysis import Analysis
from glassfit.workflows.regress.formula.arithmetic import values_of
from glassfit.workflows.regress.formula.atoms import Atom, Factor, Numeric
from glassfit.workflows.regress.formula.design import TermColumns

NEAR_ZERO = 0.1  # in standard deviations, since no row of a centred column need be exactly 0


Figures = tuple[float, float, float]  # an estimate, and the limits of its interval


class _Change(NamedTuple):
    words: str
    size: float = 1.0  # by which it moves its column of the design
    repeats: bool = True  # as "each 1 more" does, and one level rather than another doesn't


def sentences(analysis: Analysis) -> dict[str, str]:
    design, found = analysis.design, {}
    readers = Counter(name for atom in design.atoms for name in atom.columns)
    readers.update(name for offset in design.offsets for name in offset.expression.columns)
    rows_at = cache(partial(_rows_at, analysis))
    for block, places in design.places.items():
        if not all(_moves_alone(atom, readers) for atom in block.atoms):
            continue
        resting = _resting(analysis, block)
        for place, choice in zip(places.tolist(), block.choices, strict=True):
            if place in analysis.entangled or isnan(
                (estimate := analysis.coefficients[place]).stderr
            ):
                continue
            if not resting or _has_rows(block, choice, resting, rows_at):
                found[estimate.term] = _sentence(analysis, block, choice, resting, estimate)
    return {term: sentence for term, sentence in found.items() if sentence}


def average_sentence(analysis: Analysis, column: str, effect: Estimate) -> str:
    """Return a sentence on one of a column's average marginal effects."""
    factor = next((f for f in analysis.design.factors if effect.term in f.names), None)
    if factor:
        change = _change(analysis, factor, factor.names.index(effect.term))
    else:
        change = _step(analysis, column)
    figures = _scaled(effect, change.size)
    shift = _shift(figures, "lower" if figures[0] < 0 else "higher")
    subject = change.words if change.repeats else f"having {change.words}"
    scale = analysis.response.mean.removeprefix("the ")
    return f"Averaged over the rows, {subject} goes with a {scale} that is {shift}."


def coefficient_sentence(estimate: Estimate) -> str:
    """Return the bare figures, for a coefficient that has no plainer words."""
    interval = f"{_figure(estimate.lower, '+')} to {_figure(estimate.upper, '+')}"
    value = _figure(estimate.estimate, "+")
    return f"The coefficient of {estimate.term} is {value} (95% interval {interval})."


def never_at_rest(analysis: Analysis) -> list[Atom]:
    """Return the numbers that no row has at 0, though some coefficient holds only there."""
    resting = (atom for block in analysis.design.blocks for atom in _resting(analysis, block))
    numbers = (atom for atom in dict.fromkeys(resting) if isinstance(atom, Numeric))
    return [atom for atom in numbers if not _rows_at(analysis, atom, None).any()]


def _resting(analysis: Analysis, block: TermColumns) -> list[Atom]:
    """Return the atoms that must be at 0, or at their reference, for the term to act alone."""
    wider = filter(block.is_within, analysis.design.blocks)
    others = dict.fromkeys(atom for other in wider for atom in other.atoms)
    return [atom for atom in others if atom not in block.atoms]


def _rows_at(analysis: Analysis, atom: Atom, level: int | None) -> Mask:
    """Return the rows that have this level of the atom, or with None that have it at rest."""
    frame = analysis.sample.frame
    if isinstance(atom, Factor):
        return np.asarray(atom.observed == (atom.reference if level is None else level))
    values = np.array([values_of(variable, frame).hi for variable in atom.variables]).T
    spanned = (values.min(axis=0) <= 0) & (values.max(axis=0) >= 0)
    return np.asarray((spanned & (np.abs(values) <= NEAR_ZERO * values.std(axis=0))).all(axis=1))


def _has_rows(
    block: TermColumns,
    choice: tuple[int, ...],
    resting: list[Atom],
    rows_at: Callable[[Atom, int | None], Mask],
) -> bool:
    """Return whether, where the coefficient holds, some row has each level that it speaks of."""
    there = np.all([rows_at(atom, None) for atom in resting], axis=0)
    levels = [
        rows_at(atom, level)
        for atom, k, contrasted in zip(block.atoms, choice, block.contrasted, strict=True)
        if isinstance(atom, Factor)
        for level in ((k, None) if contrasted else (k,))
    ]
    return bool(there.any() and all((there & rows).any() for rows in levels))


def _moves_alone(atom: Atom, readers: Counter[str]) -> bool:
    single = isinstance(atom, Factor) or len(atom.variables) == 1
    return single and all(readers[name] == 1 for name in atom.columns)


def _sentence(
    analysis: Analysis,
    block: TermColumns,
    choice: tuple[int, ...],
    resting: list[Atom],
    estimate: Estimate,
) -> str:
    changes, conditions = [], []
    for atom, k, contrasted in zip(block.atoms, choice, block.contrasted, strict=True):
        if isinstance(atom, Factor) and not contrasted:
            conditions.append(_is(atom, k))
        else:
            changes.append(_change(analysis, atom, k))
    if len(changes) not in (1, 2):
        return ""
    conditions += map(_at_rest, resting)
    figures = _scaled(estimate, prod(change.size for change in changes))
    effect = _effect(analysis, figures) if len(changes) == 1 else _modified(analysis, figures)
    subject = changes[0].words if changes[0].repeats else f"having {changes[0].words}"
    if len(changes) == 2:
        subject = f"with {changes[1].words}, the {_measure(analysis)} for {changes[0].words}"
    where = f"where {' and '.join(conditions)}, " if conditions else ""
    text = f"{where}{subject} {effect}."
    return text[0].upper() + text[1:]


def _scaled(one: Estimate, size: float) -> Figures:
    return size * one.estimate, size * one.lower, size * one.upper


def _is(factor: Factor, k: int) -> str:
    return f'{factor.indicators.column} is "{factor.levels[k]}"'


def _at_rest(atom: Atom) -> str:
    if isinstance(atom, Factor):
        return _is(atom, atom.reference)
    first = atom.variables[0]
    if isinstance(first, Trend):
        return f"{first.column} is at its earliest"
    return f"{atom.label} is 0"


def _change(analysis: Analysis, atom: Atom, k: int) -> _Change:
    if isinstance(atom, Factor):
        name, levels = atom.indicators.column, atom.levels
        return _Change(
            f'{name} "{levels[k]}" rather than "{levels[atom.reference]}"', repeats=False
        )
    (variable,) = atom.variables
    if isinstance(variable, Trend):
        return _Change(f"each year later in {variable.column}")
    logged = isinstance(variable, Operation) and variable.op == "log" and variable.operands[0]
    if isinstance(logged, Amount):
        return _Change(f"each 10% more in {logged.column}", float(np.log(1.1)))
    if not isinstance(variable, Amount):
        return _Change(f"each 1 more in {atom.label}")
    return _step(analysis, variable.column)


def _step(analysis: Analysis, column: str) -> _Change:
    values = analysis.sample.frame[column].to_numpy()
    if np.isin(values, (0, 1)).all():
        return _Change(f"{column} 1 rather than 0", repeats=False)
    # A step that the rows span, and that is not lost among them.
    spread = values.std() or 1.0
    step = 1.0 if 0.3 <= spread < 100 else float(10 ** np.floor(np.log10(spread)))
    return _Change(f"each {_figure(step)} more in {column}", step)


def _measure(analysis: Analysis) -> str:
    return analysis.response.ratio or f"difference in {analysis.response.label}"


def _effect(analysis: Analysis, figures: Figures) -> str:
    response, side = analysis.response, "lower" if figures[0] < 0 else "higher"
    if not response.ratio:
        return f"goes with a mean {response.label} that is {_shift(figures, side)}"
    if response.family == "binomial":
        subject = f"odds of {response.event} that are"
    elif response.unlogged:
        subject = f"a geometric mean {response.unlogged} that is"
    else:
        exposure = analysis.sample.jobs.get("exposure")
        rate = f"a rate of {response.label} per {exposure}"
        subject = f"{rate if exposure else f'a mean {response.label}'} that is"
    if abs(figures[0]) > np.log(2):
        return f"goes with {subject} {_ratio(figures, ' times as high')}"
    with np.errstate(over="ignore"):
        value, lower, upper = (100 * np.expm1(figures)).tolist()
    interval = f"{_figure(lower, '+')}% to {_figure(upper, '+')}%"
    return f"goes with {subject} {_figure(abs(value))}% {side} (95% interval {interval})"


def _modified(analysis: Analysis, figures: Figures) -> str:
    if analysis.response.ratio:
        return f"is multiplied by {_ratio(figures)}"
    return f"is {_shift(figures, 'lower' if figures[0] < 0 else 'higher')}"


def _shift(figures: Figures, side: str) -> str:
    value, lower, upper = figures
    interval = f"{_figure(lower, '+')} to {_figure(upper, '+')}"
    return f"{_figure(abs(value))} {side} (95% interval {interval})"


@np.errstate(over="ignore")
def _ratio(figures: Figures, unit: str = "") -> str:
    # Near 1, the digits that matter come after the zeros or nines.
    digits = 3 + int(np.clip(-np.log10(np.abs(figures).max() or 1), 0, 6))
    value, lower, upper = (_figure(ratio, digits=digits) for ratio in np.exp(figures).tolist())
    return f"{value}{unit} (95% interval {lower} to {upper})"


def _figure(value: float, sign: str = "", digits: int = 3) -> str:
    return (sign if value >= 0 else "") + significant(value, digits)
