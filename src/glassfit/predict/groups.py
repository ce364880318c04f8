"""Measure on the training rows how much each group of a readable model's columns matters."""

import math
from collections.abc import Callable

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.disclosure import DRAWN_STEPS, FEWEST_ROWS, round_number, round_step
from glassfit.model.decomposition import Group, acting_together, part_names
from glassfit.model.expressions.evaluator import Evaluator, as_numbers
from glassfit.model.expressions.tree import Expr, apply
from glassfit.model.fitted_model import FittedModel
from glassfit.model.profile import Cell, GroupSummary
from glassfit.numerics.scaling import Scaling
from glassfit.predict.typical import UsualValues
from glassfit.selection.dataset import Dataset

QUOTED_ROWS, QUOTED_SHARE = 10, 0.03  # a value is quoted if it has so many rows, or this share
GRID, TAIL = 15, 0.02  # values of a number that are quoted, and the share of rows past each end
END_SHARE = 0.1  # of the rows, at each end of a group's effect


def enough_share(rows: int) -> float:
    """Return the share of so many rows that a value needs before a sentence quotes it."""
    return min(QUOTED_ROWS / max(rows, 1), QUOTED_SHARE) * (1 - 1e-9)


def group_sums(model: FittedModel) -> list[tuple[Group, Expr]]:
    """Return each group of a readable model, with the sum of its terms."""
    names = part_names(model)
    parts: dict[frozenset[str], list[Expr]] = {}
    for term, part in zip(model.terms, model.parts, strict=True):
        parts.setdefault(frozenset(term.columns), []).append(part)
    return [
        (group, apply("add", *(x for j in group.parts for x in parts[frozenset(names[j])])))
        for group in acting_together(names)
    ]


def group_summaries(
    model: FittedModel, rows: Dataset, usual: UsualValues
) -> tuple[GroupSummary, ...]:
    evaluate, few = Evaluator(rows.frame), int(enough_share(len(rows)) * len(rows))
    measured, end = rows.measured, max(int(END_SHARE * len(rows)), 2 * FEWEST_ROWS)

    def summary(group: Group, total: Expr) -> GroupSummary:
        values = rows.task.scale(model).gauged(evaluate(total))
        low, high = np.sort(values, axis=0)[[few, -1 - few]]
        spreads = Scaling.of_block(values.clip(low, high), rows.w).spread
        moved, points = values[:, spreads.argmax()], list[tuple[Cell, ...]]()
        if len(group.columns) > 1 and 2 * end <= len(rows):
            order = np.argsort(moved, kind="stable")
            points = [usual(some, group.columns) for some in (order[:end], order[-end:])]
        elif len(group.columns) == 1 and (column := measured[group.columns[0]]).dtype != pl.String:
            cells, codes = rows.frame[column.name], rows.codes.get(column.name, ())
            common = [code for code in codes if cells.eq_missing(code).sum() > few]
            points = [*zip([*_common_numbers(as_numbers(column), moved, few), *common])]
        return GroupSummary(group.columns, float(spreads.max()), tuple(points))

    return tuple(summary(*one) for one in group_sums(model))


def _common_numbers(x: Floats, moved: Floats, few: int) -> list[float]:
    """Return a column's values that enough rows have, or round ones spread over most rows.

    Where the rows in the tails are `moved` far more than those, all but the last `few` count.
    """
    order = np.argsort(x)[: np.count_nonzero(~np.isnan(x))]
    values, counts = np.unique(x := x[order], return_counts=True)
    if len(values) <= GRID:
        return [*values[counts > few].tolist()]
    narrow, wide = (
        np.linspace(tail, len(x) - 1 - tail, GRID).round().astype(int)
        for tail in (max(TAIL * len(x), few / 2), min(few, len(x) // 2))
    )
    swings = np.ptp(moved[order[narrow]]), np.ptp(moved[order[wide]])
    chosen = x[wide if swings[1] > 2 * swings[0] else narrow]
    step, common = round_step(chosen[0], chosen[-1], DRAWN_STEPS), values[counts >= FEWEST_ROWS]
    # The ends are rounded inward, to stay among the rows.
    inward: list[Callable[[float], int]] = [math.ceil, *[round] * (GRID - 2), math.floor]
    return sorted(
        {
            value
            if value in common
            else round_number(value, min(step, round_step(0, abs(value), 10)), whole)
            for value, whole in zip(chosen.tolist(), inward, strict=True)
        }
    )
