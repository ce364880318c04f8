"""Measure on the training rows how much each group of a readable model's columns matters."""

import numpy as np

from glassfit.core.disclosure import FEWEST_ROWS
from glassfit.model.decomposition import Group, acting_together, part_names
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.expressions.tree import Expr, apply
from glassfit.model.fitted_model import FittedModel
from glassfit.model.profile import GroupSummary
from glassfit.numerics.scaling import Scaling
from glassfit.predict.typical import UsualValues
from glassfit.selection.dataset import Dataset

QUOTED_ROWS, QUOTED_SHARE = 10, 0.03  # a value is quoted if it has so many rows, or this share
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
    end = max(int(END_SHARE * len(rows)), 2 * FEWEST_ROWS)

    def summary(group: Group, total: Expr) -> GroupSummary:
        values = evaluate(total)
        low, high = np.sort(values, axis=0)[[few, -1 - few]]
        spreads = Scaling.of_block(values.clip(low, high), rows.w).spread
        ends = []
        if len(group.columns) > 1 and 2 * end <= len(rows):
            order = np.argsort(values[:, spreads.argmax()], kind="stable")
            ends = [usual(some, group.columns) for some in (order[:end], order[-end:])]
        return GroupSummary(group.columns, float(spreads.max()), tuple(ends))

    return tuple(summary(*one) for one in group_sums(model))
