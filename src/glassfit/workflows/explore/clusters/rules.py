"""A short rule for a cluster, in the table's units: a few conditions that must all hold.

Conditions are added one at a time, each the one that gives the highest F1 score, and after each
the earlier ones are chosen anew. A limit is the shortest number between the values that it parts.
A blank meets no condition.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.workflows.explore.layout import DAY
from glassfit.workflows.explore.space import FeatureSpace

MOST_CONDITIONS, MOST_LEVELS = 3, 3
LEAST_GAIN = 0.01  # in F1, for which a rule may be one condition longer
SECOND = 1000 / DAY


@dataclass(frozen=True)
class Condition:
    column: str
    relation: str  # "<=", ">", "in" or "not in"
    value: float | tuple[str, ...]


@dataclass(frozen=True)
class Rule:
    conditions: list[Condition]
    precision: float  # the share of the rows that meet it which are in the cluster
    recall: float  # the share of the cluster's rows that meet it


class Rules:
    """Sought among `rows`, and scored on the whole table."""

    def __init__(self, space: FeatureSpace, rows: Ints) -> None:
        self.space, self.rows = space, rows
        self.numbers, self.codes = space.rows.take(rows)
        self.orders = [np.argsort(x)[: np.count_nonzero(x == x)] for x in self.numbers.T]

    def of(self, members: Mask) -> Rule:
        wanted, score = members[self.rows], 0.0
        conditions: list[Condition] = []
        while len(conditions) < MOST_CONDITIONS:
            reached, longer = self._extended(conditions, wanted)
            for _ in longer[1:]:
                reached, longer = self._extended(longer[1:], wanted)
            if reached < score + LEAST_GAIN:
                break
            score, conditions = reached, longer
        met = self._met(conditions, slice(None))
        hits = np.count_nonzero(met & members)
        conditions.sort(key=lambda c: (self.space.frame.columns.index(c.column), c.relation != ">"))
        return Rule(conditions, hits / max(int(met.sum()), 1), hits / int(members.sum()))

    def _extended(self, given: list[Condition], wanted: Mask) -> tuple[float, list[Condition]]:
        met = self._met(given, self.rows)
        options = [*self._limits(met, wanted), *self._levels(met, wanted)]
        if not options:
            return 0.0, given
        score, _, best = max(options, key=lambda option: option[:2])
        return score, [*given, best]

    def _limits(self, met: Mask, wanted: Mask) -> Iterator[tuple[float, float, Condition]]:
        """Each column's best limit on either side, after its score and the room around it."""
        layout = self.space.layout
        for j, (name, order) in enumerate(zip(layout.number_names, self.orders, strict=True)):
            kept = order[met[order]]
            values, hits = self.numbers[kept, j], np.cumsum(wanted[kept], dtype=np.float64)
            if not len(ends := np.flatnonzero(np.diff(values) > 0)):
                continue
            below = _f1(hits[ends], ends + 1, wanted)
            above = _f1(hits[-1] - hits[ends], len(kept) - ends - 1, wanted)
            for relation, scores in (("<=", below), (">", above)):
                low, high = values[ends[scores.argmax()] :][:2].tolist()
                limit = (_moment if layout.is_date(name) else _shortest)(low, high)
                yield scores.max(), (high - low) / layout.scale[j], Condition(name, relation, limit)

    def _levels(self, met: Mask, wanted: Mask) -> Iterator[tuple[float, float, Condition]]:
        """The few levels in which the cluster is commonest, or all but those where it is rarest."""
        for category, codes in zip(self.space.layout.categories, self.codes.T, strict=True):
            known, named = met & (codes >= 0), len(category.levels)
            known &= ~self.space.frame[category.column].is_null().to_numpy()[self.rows]
            rows = np.bincount(codes[known], minlength=named)
            hits = np.bincount(codes[known], wanted[known], minlength=named)
            present = np.flatnonzero(rows[:named])
            order = present[np.argsort(hits[present] / rows[present], kind="stable")]
            for count in range(1, min(MOST_LEVELS, len(order)) + 1):
                best, worst = order[-count:], order[:count]
                inside = _f1(hits[best].sum(), rows[best].sum(), wanted)
                outside = _f1(
                    hits.sum() - hits[worst].sum(), rows.sum() - rows[worst].sum(), wanted
                )
                for score, relation, own in ((inside, "in", best), (outside, "not in", worst)):
                    levels = tuple(category.levels[code] for code in np.sort(own))
                    plainness = 1 / count / (1 + (relation != "in"))
                    yield float(score), plainness, Condition(category.column, relation, levels)

    def _met(self, conditions: list[Condition], rows: Ints | slice) -> Mask:
        met = np.ones(len(self.space), dtype=bool)[rows]
        for condition in conditions:
            cells, value = self.space.frame[condition.column][rows], condition.value
            holds = cells.is_in(list(value)) if isinstance(value, tuple) else cells <= value
            holds = holds if condition.relation in ("in", "<=") else ~holds
            met &= holds.fill_null(False).to_numpy()
        return met


def _f1(hits: Floats, met: Ints, wanted: Mask) -> Floats:
    return np.asarray(2 * hits / np.maximum(met + np.count_nonzero(wanted), 1))


def _shortest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not, `high`; nearest the middle."""
    middle, first = low / 2 + high / 2, -math.ceil(math.log10(max(abs(low), abs(high))))
    rounded = (
        round(value, digits) for digits in range(first, first + 18) for value in (middle, low)
    )
    return next((value + 0.0 for value in rounded if low <= value < high), low)


def _moment(low: float, high: float) -> float:
    """The same for days: a midnight if there is one, or else a whole second."""
    rounded = (
        round(value / unit) * unit for unit in (1.0, SECOND) for value in ((low + high) / 2, low)
    )
    return next((value for value in rounded if low <= value < high), low)
