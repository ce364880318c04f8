"""Why a row is unusual: one of its values, or two that don't go together.

The column to blame is the one whose value is the greatest surprise, given the row's others: −log
p(xⱼ | the rest), less what that is for a typical row. Its partner is the column that it goes with
least: the lowest p(xᵢ, xⱼ) / p(xᵢ)·p(xⱼ). A blank takes no part in any of this.

Where rows are sparse one kernel decides a surprise, so a value is blamed only if the row's whole
neighbourhood has another.
"""

from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.learners.unsupervised.mixture import LEAST_EXPONENT
from glassfit.workflows.explore.density.kernels import LEAK
from glassfit.workflows.explore.layout import BLANK, UNSEEN, CodedRows, ColumnCoding

CELLS, FEWEST_KERNELS = 40_000, 200  # kernels × columns that one row is compared with
TYPICAL_ROWS = 50
FURTHEST = 1e5  # in bandwidths: any further, and one column's terms would drown the others'
RARE = 0.01  # of the rows: a value as far out as this is odd by itself
NEIGHBOURS = 11  # that say what is usual for a row, so that a few odd ones are outvoted
SUSPECTS = 5  # the most surprising columns, which are tried in turn
CLASH = np.log(3)  # two values that meet this much less often than by chance don't go together


@dataclass(frozen=True)
class Oddity:
    row: int
    columns: tuple[str, ...]  # one, or two whose pairing is odd; none if every cell is blank
    expected: float | str | None  # in the first, among the rows that are otherwise most like it
    reason: str

    @property
    def column(self) -> str | None:
        return self.columns[0] if self.columns else None


class Oddities:
    def __init__(self, layout: ColumnCoding, kernels: CodedRows, bandwidth: Floats) -> None:
        self.layout, self.bandwidth, self.all = layout, bandwidth, kernels
        self.step = -(-len(kernels.numbers) // max(CELLS // len(layout.names), FEWEST_KERNELS))
        self.places = np.sort(
            np.random.default_rng(0).permutation(len(kernels.numbers))[:: self.step]
        )
        # Each column lies in one piece, since the work on a row is a few long sums down columns.
        numbers, codes = kernels.take(self.places)
        self.kernels = CodedRows(np.asfortranarray(numbers), np.asfortranarray(codes))
        self.orders = np.argsort(self.kernels.numbers.T)

    def of(self, frame: pl.DataFrame, rows: Ints, own: Ints) -> list[Oddity]:
        """`own` has the kernel that each of these rows is not to be compared with."""
        chosen = frame[rows]
        encoded = self.layout.encoded(chosen)
        return [
            self._oddity(
                row, chosen.row(i, named=True), encoded.numbers[i], encoded.codes[i], own[i]
            )
            for i, row in enumerate(rows.tolist())
        ]

    def _oddity(
        self, row: int, cells: dict[str, float | str | None], numbers: Floats, codes: Ints, own: int
    ) -> Oddity:
        layout, p = self.layout, len(numbers)
        known = np.r_[~np.isnan(numbers), codes != BLANK]
        if not known.any():
            return Oddity(row, (), None, "every cell is blank")
        terms = self._terms(numbers, codes, own)
        surprise = np.where(known, _surprises(terms) - self._usual, -np.inf)
        expect = cache(partial(self._expected, terms=terms, own=own))
        suspects = np.argsort(-surprise, kind="stable")[: min(SUSPECTS, known.sum())].tolist()
        j = next((j for j in suspects if self._differs(j, numbers, codes, expect(j))), suspects[0])
        if UNSEEN in codes:
            j = p + int(np.argmax(codes == UNSEEN))
        alone = self._rarity(j, numbers, codes, own)
        partner = None if alone else _partner(terms, j, known)
        if (
            partner is not None
            and j < p <= partner
            and surprise[partner] > surprise[j] - 1
            and self._differs(partner, numbers, codes, expect(partner))
        ):
            j, partner = partner, j  # of two that are equally to blame, a wrong label is likelier
        pair = [layout.names[i] for i in (j, partner) if i is not None]
        expected = expect(j)
        first, *second = (f"{name} = {layout.text(name, cells[name])}" for name in pair)
        odd = alone or (f"is unusual with {second[0]}" if second else "is unusual with the rest")
        reason = f"{first} {odd}"
        if self._differs(j, numbers, codes, expected):
            reason += f"; rows like it have {layout.text(pair[0], expected)}"
        return Oddity(
            row,
            tuple(pair),
            expected,
            reason if known.sum() > 1 else f"{first} {alone or 'is unusual'}",
        )

    def _differs(self, j: int, numbers: Floats, codes: Ints, expected: float | str) -> bool:
        """Return whether the row has another level in column j, or a number a bandwidth away."""
        if not isinstance(expected, str):
            return bool(abs(float(numbers[j]) - expected) > self.bandwidth[j])
        code = int(codes[j - len(numbers)])
        return code < 0 or self.layout.level(self.layout.names[j], code) != expected

    def _terms(self, numbers: Floats, codes: Ints, own: int) -> Floats:
        """Kernels × columns: the logarithm of each kernel in each column, up to a constant."""
        kernels = self.kernels
        with np.errstate(over="ignore"):
            apart = np.minimum(np.abs(numbers - kernels.numbers) / self.bandwidth, FURTHEST)
        apart[:, np.isnan(numbers)] = 0
        other = np.log(LEAK / (1 - LEAK) / np.maximum(self.layout.level_counts - 1, 1))
        differs = (kernels.codes != codes) & (codes != BLANK)
        terms = np.empty((len(self.places), len(self.layout.names)), order="F")
        terms[:, : len(numbers)], terms[:, len(numbers) :] = apart**2 * -0.5, differs * other
        left_out = np.flatnonzero(self.places == own)
        return np.delete(terms, left_out[0], axis=0) if len(left_out) else terms

    @cached_property
    def _usual(self) -> Floats:
        some = np.random.default_rng(0).permutation(len(self.places))[:TYPICAL_ROWS]
        rows = zip(*self.kernels.take(some), self.places[some], strict=True)
        return np.asarray(np.median([_surprises(self._terms(*row)) for row in rows], axis=0))

    def _rarity(self, j: int, numbers: Floats, codes: Ints, own: int) -> str:
        """What is odd about the value by itself, if anything."""
        p, layout = len(numbers), self.layout
        if j >= p:
            share = np.mean(self.all.codes[:, j - p] == codes[j - p])
            return (
                "was not seen before"
                if codes[j - p] == UNSEEN
                else "is rare"
                if share < RARE
                else ""
            )
        value, column = numbers[j], self.all.numbers[:, j]
        high, low = ("late", "early") if layout.is_date(layout.names[j]) else ("high", "low")
        if np.mean(column >= value) <= max(RARE, 1 / len(column)):
            return f"is unusually {high}"
        if np.mean(column <= value) <= max(RARE, 1 / len(column)):
            return f"is unusually {low}"
        near = np.count_nonzero(np.abs(column - value) < self.bandwidth[j]) - (own >= 0)
        return "" if near else "lies where there are no other rows"

    def _expected(self, j: int, terms: Floats, own: int) -> float | str:
        """Return what column j usually has, among the rows that are otherwise most like this one.

        Where rows are sparse the nearest kernel outweighs all the others, so the nearest few count
        alike. In a small table they are a third of the rows at most.
        """
        rest = np.delete(terms, j, axis=1).sum(axis=1)
        rank = -np.clip(len(rest) // 3, 1, NEIGHBOURS)
        last, p = np.partition(rest, rank)[rank], len(self.bandwidth)
        weights = np.zeros(len(self.places))
        weights[self.places != own] = np.exp(np.clip(rest - last, LEAST_EXPONENT, 0))
        if j < p:  # a median, as a mean may lie between two groups
            below = np.cumsum(weights[self.orders[j]])
            middle = self.orders[j, np.searchsorted(below / below[-1], 0.5)]
            return float(self.kernels.numbers[middle, j])
        commonest = np.bincount(self.kernels.codes[:, j - p], weights).argmax()
        return self.layout.level(self.layout.names[j], int(commonest))


def _log_mean(terms: Floats) -> Floats:
    largest = terms.max(axis=0)
    return np.asarray(largest + np.log(np.exp(np.maximum(terms - largest, -50)).mean(axis=0)))


def _surprises(terms: Floats) -> Floats:
    whole = terms.sum(axis=1, keepdims=True)
    return _log_mean(whole - terms) - _log_mean(whole)


def _partner(terms: Floats, j: int, known: Mask) -> int | None:
    alone = _log_mean(terms)
    clash = np.where(known, alone + alone[j] - _log_mean(terms + terms[:, [j]]), 0)
    clash[j] = 0
    return int(clash.argmax()) if clash.max() > CLASH else None
