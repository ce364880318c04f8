"""A weighted sum of Gaussians of one shape, one on each row: its value, and the way uphill.

    p(x) = Σᵢ wᵢ Πⱼ N(xⱼ | rowᵢⱼ, hⱼ²)

Every term is summed, relative to the largest, so log p is as exact in the far tails as at a peak.
Differences are taken before anything is scaled or squared, so an offset costs no digits.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.numerics.jit import kernel
from glassfit.numerics.threads import parallel_map

BLOCK_TERMS = 1 << 16  # the terms held at once stay in the second-level cache
TILE = 1024  # and the rows being compared stay in the first
LEAST_EXPONENT = -600.0  # a term this far below the largest adds nothing, and underflow is slow


@kernel(fastmath={"contract"})
def _log_terms(
    points: Floats, columns: Floats, log_weights: Floats, inverse: Floats, terms: Floats
) -> None:
    """terms[q, i] = log wᵢ − ½ Σⱼ ((pointsᵩⱼ − rowᵢⱼ) / hⱼ)², where `inverse` is 1 / (√2·h)."""
    width = len(inverse)
    places, values, scales = np.zeros(width, np.int64), np.zeros(width), np.zeros(width)
    for first in range(0, len(log_weights), TILE):
        weights, last = log_weights[first : first + TILE], first + TILE
        for q in range(len(points)):
            tile, known = terms[q, first:last], 0
            for i in range(len(tile)):
                tile[i] = weights[i]
            for j in range(width):
                if not np.isnan(points[q, j]):  # a blank is as near to one row as to another
                    places[known], values[known], scales[known] = j, points[q, j], inverse[j]
                    known += 1
            # Four columns at a time, so that a term is loaded and stored less often.
            for j in range(0, known - 3, 4):
                a, b = columns[places[j], first:last], columns[places[j + 1], first:last]
                c, d = columns[places[j + 2], first:last], columns[places[j + 3], first:last]
                va, vb, vc, vd = values[j], values[j + 1], values[j + 2], values[j + 3]
                sa, sb, sc, sd = scales[j], scales[j + 1], scales[j + 2], scales[j + 3]
                for i in range(len(tile)):
                    term = tile[i] - ((va - a[i]) * sa) ** 2 - ((vb - b[i]) * sb) ** 2
                    tile[i] = term - ((vc - c[i]) * sc) ** 2 - ((vd - d[i]) * sd) ** 2
            for j in range(known - known % 4, known):
                a, va, sa = columns[places[j], first:last], values[j], scales[j]
                for i in range(len(tile)):
                    tile[i] -= ((va - a[i]) * sa) ** 2


@kernel()
def _lower(terms: Floats, largest: Floats) -> None:
    for q in range(len(terms)):
        line, top = terms[q], largest[q]
        for i in range(len(line)):
            below = line[i] - top
            line[i] = below if below > LEAST_EXPONENT else LEAST_EXPONENT


@dataclass(frozen=True)
class Mixture:
    """`weights` are positive and add up to 1, and `bandwidth` has one entry for each column.

    Where a method takes `without`, it names for each point a row to leave out, or −1 for none.
    """

    rows: Floats
    weights: Floats
    bandwidth: Floats

    def log_density(self, points: Floats, without: Ints | None = None) -> Floats:
        return self._evaluate(points, without, with_mean=False)[:, 0]

    def log_density_and_mean(self, points: Floats, without: Ints | None) -> tuple[Floats, Floats]:
        """Return the log density, and the rows' mean, weighted by their shares of that density."""
        both = self._evaluate(points, without, with_mean=True)
        return both[:, 0], both[:, 1:]

    def widened(self, factor: float) -> Self:
        return replace(self, bandwidth=factor * self.bandwidth)

    def nearest(self, points: Floats, without: Ints) -> Ints:
        """The row with the largest term at each point, which may have blanks."""
        size = max(BLOCK_TERMS // len(self.rows), 16)

        def of_block(first: int) -> Ints:
            block, space = slice(first, first + size), np.empty((size, len(self.rows)))
            terms = self._terms(np.array(points[block], order="C"), without[block], space)
            return np.asarray(terms.argmax(axis=1))

        return np.concatenate(parallel_map(of_block, range(0, len(points), size)))

    @cached_property
    def _columns(self) -> Floats:
        return np.array(self.rows.T, order="C")

    @cached_property
    def _log_weights(self) -> Floats:
        return np.log(self.weights)

    def _evaluate(self, points: Floats, without: Ints | None, with_mean: bool) -> Floats:
        left_out = np.full(len(points), -1) if without is None else without
        result = np.empty((len(points), 1 + with_mean * points.shape[1]))
        size = max(BLOCK_TERMS // len(self.rows), min(points.shape[1], 16))

        def fill(start: int) -> None:
            terms = np.empty((size, len(self.rows)))
            for first in range(start, min(start + 16 * size, len(points)), size):
                block = slice(first, first + size)
                self._fill(
                    result[block], np.array(points[block], order="C"), left_out[block], terms
                )

        parallel_map(fill, range(0, len(points), 16 * size))
        result[:, 0] -= np.log(np.sqrt(2 * np.pi) * self.bandwidth).sum()
        result[left_out >= 0, 0] -= np.log(self._weight_of_others[left_out[left_out >= 0]])
        return result

    @cached_property
    def _weight_of_others(self) -> Floats:
        others = 1 - self.weights
        heaviest = self.weights.argmax()  # the one row for which that difference can cancel
        others[heaviest] = np.delete(self.weights, heaviest).sum()
        return others

    def _terms(self, points: Floats, left_out: Ints, space: Floats) -> Floats:
        terms = space[: len(points)]
        self._fill_terms(points, left_out, terms)
        terms[left_out >= 0, left_out[left_out >= 0]] = -np.inf
        return terms

    def _fill_terms(self, points: Floats, left_out: Ints, terms: Floats) -> None:
        _log_terms(points, self._columns, self._log_weights, np.sqrt(0.5) / self.bandwidth, terms)

    def _fill(self, result: Floats, points: Floats, left_out: Ints, space: Floats) -> None:
        terms = self._terms(points, left_out, space)
        largest = terms.max(axis=1)
        _lower(terms, largest)
        total = np.exp(terms, out=terms).sum(axis=1)
        result[:, 0] = largest + np.log(total)
        if result.shape[1] > 1:
            result[:, 1:] = terms @ self.rows / total[:, None]


@dataclass(frozen=True)
class KeptDistances(Mixture):
    """A mixture that is asked only about some of its own rows, each without itself.

    It keeps their distances from all rows, so that another factor of the bandwidth need not read
    the columns again.
    """

    exponents: Floats  # those rows × all rows: the terms without their weights, at a factor of 1
    lines: Ints  # for each of those rows, its line of `exponents`
    factor: float = 1.0

    @classmethod
    def of(cls, mixture: Mixture, asked: Ints) -> Self:
        n, inverse = len(mixture.rows), np.sqrt(0.5) / mixture.bandwidth
        exponents, lines = np.empty((len(asked), n)), np.zeros(n, np.int64)
        lines[asked] = np.arange(len(asked))

        def fill(first: int) -> None:
            block = slice(first, first + 64)
            points = mixture.rows[asked[block]]
            _log_terms(points, mixture._columns, np.zeros(n), inverse, exponents[block])

        parallel_map(fill, range(0, len(asked), 64))
        return cls(mixture.rows, mixture.weights, mixture.bandwidth, exponents, lines)

    def widened(self, factor: float) -> Self:
        return replace(super().widened(factor), factor=self.factor * factor)

    def _fill_terms(self, points: Floats, left_out: Ints, terms: Floats) -> None:
        np.multiply(self.exponents[self.lines[left_out]], self.factor**-2, out=terms)
        terms += self._log_weights
