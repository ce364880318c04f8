"""The components of a mixture, and how likely each makes a row: the E step of EM.

    p(x, c) = Σₖ wₖ · N(x | μₖ, Σₖ) · Πⱼ levelsⱼ[k, cⱼ]

for numbers x and categories c. A blank (NaN in x, −1 in c) is summed out. With Λ = Σ⁻¹, the blank
numbers b of a row have the covariance C = (Λ_bb)⁻¹ and the mean μ_b − C·Λ_bo·(x_o − μ_o), and the
density of the others is that of the row so completed, times √det(2πC).

Differences are taken before anything is squared, so an offset costs no digits. Arrays run over
components × columns × rows, so that each operation is one long loop.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.core.storage import stored
from glassfit.core.storage.marks import REQUIRED, Dims, FiniteFloats, Ge, Gt
from glassfit.numerics.blocks import ArrayRows, Block
from glassfit.numerics.jit import kernel, readonly

BLOCK_CELLS = 1 << 17  # of the differences from all means, which then stay in the cache
LEAST_EXPONENT = -200.0  # a share this small adds nothing, and underflow is slow
LOG_2PI = float(np.log(2 * np.pi))


class Blanks(NamedTuple):
    """Rows with the same number of blanks: where those are, and their covariance."""

    rows: Ints
    columns: Ints  # rows × blanks
    covariances: Floats  # components × rows × blanks × blanks
    log_volumes: Floats  # components × rows: log √det(2πC)


class Expectation(NamedTuple):
    log_density: Floats  # of each row
    shares: Floats  # components × rows: the probability that the row came from the component
    differences: Floats  # from each mean, with a blank at its expected value
    blanks: list[Blanks]


@stored("components")
@dataclass(frozen=True, eq=False)
class Components:
    weights: Annotated[FiniteFloats, Dims("components"), Ge(0)]
    means: Annotated[FiniteFloats, Dims("components", "width")]
    # `covariances`: a matrix for each component, or only its diagonal.
    covariances: (
        Annotated[FiniteFloats, Dims("components", "width", "width")]
        | Annotated[FiniteFloats, Dims("components", "width")]
    )
    # `levels`: for each category: components × the probability of a level.
    levels: Annotated[
        tuple[Annotated[FiniteFloats, Dims("components", "*"), Gt(0)], ...], REQUIRED
    ] = ()

    @property
    def is_diagonal(self) -> bool:
        return self.covariances.ndim == 2

    @property
    def block_rows(self) -> int:
        return max(BLOCK_CELLS // max(self.means.size, len(self.means)) // 64 * 64, 64)

    @cached_property
    def whitening(self) -> Floats:
        """L⁻¹, where L·Lᵀ = Σ. Raises LinAlgError unless Σ is positive definite."""
        variances = self.covariances if self.is_diagonal else _diagonals(self.covariances)
        if not (variances > 0).all():
            raise np.linalg.LinAlgError
        scale: Floats = variances**-0.5
        if self.is_diagonal:
            return scale
        correlations = self.covariances * scale[:, :, None] * scale[:, None, :]
        return np.tril(np.linalg.inv(np.linalg.cholesky(correlations))) * scale[:, None, :]

    @cached_property
    def precisions(self) -> Floats:
        return self.whitening**2 if self.is_diagonal else self.whitening.mT @ self.whitening

    @cached_property
    def _log_heights(self) -> Floats:
        roots = self.whitening if self.is_diagonal else _diagonals(self.whitening)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.weights) + (np.log(roots) - LOG_2PI / 2).sum(axis=1))

    @cached_property
    def _log_levels(self) -> list[Floats]:
        """With a last column of zeros, which is where a code of −1 looks."""
        return [np.c_[np.log(table), np.zeros(len(table))] for table in self.levels]

    def expect(self, block: Block) -> Expectation:
        """The block's `y` holds the codes of any categories."""
        differences = np.ascontiguousarray(block.X.T) - self.means[:, :, None]
        blanks = self._complete(differences, np.isnan(block.X))
        if self.is_diagonal:
            squares = (self.precisions[:, None, :] @ np.square(differences))[:, 0]
        else:
            squares = _squared_lengths(readonly(self.whitening), differences)
        terms = self._log_heights[:, None] - squares / 2
        for some in blanks:
            terms[:, some.rows] += some.log_volumes
        for j, table in enumerate(self._log_levels):
            terms += table[:, block.y[:, j]]
        largest = terms.max(axis=0)
        shares = np.exp(np.maximum(terms - largest, LEAST_EXPONENT))
        total = shares.sum(axis=0)
        return Expectation(largest + np.log(total), shares / total, differences, blanks)

    def posterior(self, X: Floats, codes: Ints | None = None) -> tuple[Floats, Floats]:
        """Each row's log density, and its probability of having come from each component."""

        def of_block(block: Block) -> list[Floats]:
            found = self.expect(block)
            return [np.vstack([found.log_density, found.shares]).T]

        both = np.concatenate(ArrayRows.of(X, codes).reduce(of_block, block_rows=self.block_rows))
        return both[:, 0], both[:, 1:]

    def slope(self, block: Block) -> Floats:
        """The gradient of the log density at each row."""
        found, precisions = self.expect(block), self.precisions
        own = found.differences
        pulls = precisions[:, :, None] * own if self.is_diagonal else precisions @ own
        return np.asarray(-np.einsum("kn,kjn->nj", found.shares, pulls))

    def _complete(self, differences: Floats, blank: Mask) -> list[Blanks]:
        """Put each blank's expected difference in its place."""
        if not blank.any():
            return []
        incomplete = np.flatnonzero(blank.any(axis=1))
        blank, found = blank[incomplete], []
        known = np.where(blank.T, 0, differences[:, :, incomplete])
        pulls = 0 * known if self.is_diagonal else self.precisions @ known
        counts = blank.sum(axis=1)
        for count in np.flatnonzero(np.bincount(counts)):
            own = np.flatnonzero(counts == count)
            rows, columns = incomplete[own], np.nonzero(blank[own])[1].reshape(len(own), count)
            # Rows that are blank in the same columns share one inverse.
            keys = blank[own].view(f"V{blank.shape[1]}")[:, 0]
            _, firsts, pattern = np.unique(keys, return_index=True, return_inverse=True)
            inverses, log_volumes = self._given_the_rest(columns[firsts])
            covariances = inverses[:, pattern]
            expected = -np.einsum("knab,knb->kna", covariances, pulls[:, columns, own[:, None]])
            differences[:, columns, rows[:, None]] = expected
            found.append(Blanks(rows, columns, covariances, log_volumes[:, pattern]))
        return found

    def _given_the_rest(self, columns: Ints) -> tuple[Floats, Floats]:
        """Return C and log √det(2πC), for each component and each of these sets of columns."""
        if self.is_diagonal:
            variances = self.covariances[:, columns]
            matrices = variances[..., None] * np.eye(columns.shape[1])
            return matrices, np.log(2 * np.pi * variances).sum(axis=2) / 2
        blocks = self.precisions[:, columns[:, :, None], columns[:, None, :]]
        matrices = np.asarray(np.linalg.inv(blocks))
        return matrices, np.linalg.slogdet(2 * np.pi * matrices)[1] / 2

    def _is_consistent(self) -> bool:
        try:
            return bool(np.isfinite(self.whitening).all() and np.isclose(self.weights.sum(), 1))
        except np.linalg.LinAlgError:
            return False


@kernel(fastmath={"contract"})
def _squared_lengths(lower: Floats, differences: Floats) -> Floats:
    """|L·d|² for each component and row: half the work of a matrix product, 2 × 4 terms at once."""
    components, p, n = differences.shape
    squares, a, b, none = np.zeros((components, n)), np.zeros(n), np.zeros(n), np.zeros(p)
    for k in range(components):
        d, total = differences[k], squares[k]
        for j in range(p - 1, -1, -2):
            v, w = lower[k, j], lower[k, j - 1] if j else none
            for i in range(0, j - 2, 4):
                d0, d1, d2, d3 = d[i], d[i + 1], d[i + 2], d[i + 3]
                v0, v1, v2, v3 = v[i], v[i + 1], v[i + 2], v[i + 3]
                w0, w1, w2, w3 = w[i], w[i + 1], w[i + 2], w[i + 3]
                for row in range(n):
                    x0, x1, x2, x3 = d0[row], d1[row], d2[row], d3[row]
                    a[row] = a[row] + v0 * x0 + v1 * x1 + v2 * x2 + v3 * x3
                    b[row] = b[row] + w0 * x0 + w1 * x1 + w2 * x2 + w3 * x3
            for i in range((j + 1) // 4 * 4, j + 1):
                d0, v0, w0 = d[i], v[i], w[i]
                for row in range(n):
                    a[row], b[row] = a[row] + v0 * d0[row], b[row] + w0 * d0[row]
            for row in range(n):
                total[row] += a[row] * a[row] + b[row] * b[row]
                a[row] = b[row] = 0.0
    return squares


def _diagonals(matrices: Floats) -> Floats:
    return np.diagonal(matrices, axis1=1, axis2=2)
