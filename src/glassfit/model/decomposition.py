"""A model's scores as a sum with one part for each column, or for each pair that acts together."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.model.expressions.evaluator import Evaluator, on_values
from glassfit.model.expressions.tree import Expr, apply, constant
from glassfit.model.fitted_model import FittedModel
from glassfit.model.profile import ColumnSummary
from glassfit.model.shapley import Shapley

Columns = tuple[str, ...]
LEAST_PROBABILITY = 1e-300
MOST_TOGETHER = 3  # columns that overlapping pairs may join into one group


def part_names(model: FittedModel) -> list[Columns]:
    """An opaque term is shared out among its columns."""
    names: dict[frozenset[str], Columns] = {}
    for term in model.terms:
        for columns in [term.columns] if term.readable else zip(term.columns):
            names.setdefault(frozenset(columns), columns)
    return list(names.values())


class Group(NamedTuple):
    """Columns that are told as one, and the places of the parts that add up to their effect."""

    columns: Columns
    parts: list[int]


def acting_together(names: Sequence[Columns]) -> list[Group]:
    """Divide the parts into groups, so that a column stands alone only with all of its effect.

    A pair, an index or a map takes in its columns' own parts, which may have the other sign.
    """
    groups: list[Group] = []
    shared = {name for columns in names if len(columns) > 1 for name in columns}
    alone = [Group(own, [j]) for j, own in enumerate(names) if shared.isdisjoint(own)]
    for place in sorted(range(len(names)), key=lambda j: -len(names[j])):
        if shared.isdisjoint(own := set(names[place])):
            continue
        homes = [i for i, group in enumerate(groups) if own <= set(group.columns)] or [
            i
            for i, group in enumerate(groups)
            if own & set(group.columns) and len(own | set(group.columns)) <= MOST_TOGETHER
        ]
        if not homes:
            groups.append(Group(names[place], [place]))
            continue
        columns, parts = groups[homes[0]]
        groups[homes[0]] = Group(tuple(dict.fromkeys(columns + names[place])), [*parts, place])
    return sorted([*groups, *alone], key=lambda group: min(group.parts))


class Decomposition:
    """scores = origin + Σ parts. Scores that are probabilities are taken as their logs."""

    def __init__(self, model: FittedModel, summaries: Sequence[ColumnSummary]) -> None:
        self.model, self.names, self._summaries = model, part_names(model), summaries
        self._places = {frozenset(columns): j for j, columns in enumerate(self.names)}
        self._intercept = constant(model.intercept)
        pieces = [*zip(model.terms, model.parts, strict=True)]
        self._exact = [(term.columns, part) for term, part in pieces if term.readable]
        self._opaque = [(term.columns, part) for term, part in pieces if not term.readable]
        if len(model.class_rows) and not model.link.compares:
            self._take_logs()

    def _take_logs(self) -> None:
        """The log of a sum is no sum, so all the terms become one."""
        logs = apply("log", apply("maximum", self.model.scores, LEAST_PROBABILITY))
        if not self.names:
            self._intercept = logs
            return
        self._intercept, self._exact = self._intercept * 0, []
        self._opaque = [(self.model.columns, logs)]

    @cached_property
    def _sampled(self) -> list[tuple[list[int], Shapley]]:
        summaries = {summary.column: summary for summary in self._summaries}

        def sampled(columns: Columns, part: Expr) -> tuple[list[int], Shapley]:
            places = [self._places[frozenset([name])] for name in columns]
            return places, Shapley(part, [summaries[name] for name in columns])

        return [sampled(*piece) for piece in self._opaque]

    @cached_property
    def origin(self) -> Floats:
        start = on_values(self._intercept, 1)[0]
        return np.asarray(sum((shapley.origin for _, shapley in self._sampled), start))

    def affordable(self, steps: int) -> int:
        """How many rows can be explained for about the cost of so many predictions."""
        costs = (shapley.steps * max(len(places) // 25, 1) for places, shapley in self._sampled)
        return steps // max(sum(costs), 1)

    def parts(self, frame: pl.DataFrame) -> Floats:
        """Rows × parts × outputs."""
        values = np.zeros((frame.height, len(self.names), len(self.model.intercept)))
        evaluate = Evaluator(frame)
        for columns, part in self._exact:
            values[:, self._places[frozenset(columns)]] += evaluate(part)
        for places, shapley in self._sampled:
            values[:, places] += shapley(frame)
        return values

    def means(self, frame: pl.DataFrame) -> Floats:
        """Parts × outputs; 0 for no rows."""
        shares = (self.parts(rows) / frame.height for rows in self.model.slices(frame))
        start = np.zeros((len(self.names), len(self.model.intercept)))
        return np.asarray(sum((share.sum(axis=0) for share in shares), start))
