"""Try each constraint on the terms as they were fitted, so that no model only claims to obey it."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitError
from glassfit.model.edits import Constraint
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.features.missing_codes import MEASURED, blanked
from glassfit.model.terms.term import Term
from glassfit.selection.families.additive.constraints import BLANK, OTHER, codes_of, subject_of

ROWS, PLACES = 8, 40  # each of so many rows is given so many values of the column
TOLERANCE = 1e-7  # as a share of the largest effect, or of 1


def check_held(
    terms: Sequence[Term],
    constraints: Sequence[Constraint],
    directions: Mapping[str, int],
    frame: pl.DataFrame,
    sign: int,
) -> None:
    """A date's trend and seasons are not tried, as each has constraints of its own."""
    for one in constraints:
        column = subject_of(one)
        if one.action == "drop":
            held = not any(column in (term.title, *term.columns) for term in terms)
        elif column in frame.columns and not frame[column].dtype.is_temporal():
            own = [term for term in terms if column in term.columns]
            held = _holds(one, own, frame, directions.get(column, 0), sign)
        else:
            continue
        if not held:
            raise GlassfitError(
                f'The edit "{one.action.replace("_", " ")}" of "{one.subject}" would not hold in '
                "the refitted model, as another edit or term of that column undoes it. Leave out "
                "one of them."
            )


def _holds(one: Constraint, terms: list[Term], frame: pl.DataFrame, way: int, sign: int) -> bool:
    if not terms:
        return one.action != "effect" or one.numbers[0] == 0
    column = frame[subject_of(one)]
    if not len(values := _tried(one, column, terms)):
        return True
    rows = frame.head(ROWS)
    tried = rows[np.tile(np.arange(rows.height), len(values))]
    evaluate = Evaluator(tried.with_columns(values.gather(np.arange(tried.height) // rows.height)))
    parts = [evaluate(term.at(*(v.expression for v in term.inputs))) for term in terms]
    effects = np.sum(parts, axis=0).reshape(len(values), -1)
    misses: Floats = np.diff(effects, axis=0)
    if one.action == "effect":
        misses = effects - sign * one.numbers[0]
    elif one.action == "cuts":
        misses = misses[np.diff(np.searchsorted(one.numbers, values.to_numpy(), "right")) == 0]
    elif one.action in ("increasing", "decreasing"):
        misses = np.minimum(way * misses, 0)
    return bool((np.abs(misses) <= TOLERANCE * max(np.abs(effects).max(), 1)).all())


def _tried(one: Constraint, column: pl.Series, terms: list[Term]) -> pl.Series:
    """Return the values of the column that a constraint speaks of."""
    if one.action in ("effect", "merge"):
        named = one.levels or one.numbers[1:] or (BLANK,)
        cells = [None if cell == BLANK else cell for cell in named if cell not in (OTHER, MEASURED)]
        return pl.Series(column.name, cells).cast(column.dtype)
    codes = codes_of(column.name, terms)
    x = np.unique(blanked(column, codes).drop_nulls().to_numpy())
    if one.action in ("flat_above", "flat_below"):
        (bound,) = one.numbers
        x = np.union1d(x[x > bound if one.action == "flat_above" else x < bound], [bound])
        x = np.setdiff1d(x, codes)
    return pl.Series(column.name, x[np.linspace(0, len(x) - 1, min(len(x), PLACES)).astype(int)])
