"""The objective of logistic regression, as reductions over rows.

Row i has features z, weight w and class y. Class 0 scores 0 and class k scores θ_k·z, so θ has one
row fewer than there are classes, and p = softmax(scores). With W the total weight,

    f(θ)  = Σ w·(−log p_y) / W + penalty
    ∇f_k  = Σ w·(p_k − [y = k])·z / W
    H_kl  = Σ w·p_k·([k = l] − p_l)·z·zᵀ / W

Nothing here subtracts a probability from 1, so rows that are nearly certain keep their digits.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg.lapack import dtrtri

from glassfit.diagnostics import GlassfitError
from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.jit import kernel, readonly
from glassfit.optimize.lbfgs import Preconditioner
from glassfit.optimize.line_search import Point
from glassfit.optimize.newton import damped_cholesky

LEAST_SCORE = -100.0  # relative to the best. Products of smaller probabilities are slow subnormals
MOST_BLOCK_CELLS = 1 << 23  # of all the classes' Hessians together
ROWS_PER_COLUMN = 20  # how many rows a class's Hessian is estimated from
TILE_ROWS = 1024
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly over [0, 1)


@dataclass(frozen=True)
class Objective:
    """`rows` hold z and class codes. `ridge[j]` weighs the square of column j's coefficients."""

    rows: Rows
    totals: Floats  # each class's weight
    ridge: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.totals) - 1, self.rows.n_features

    @property
    def penalised(self) -> bool:
        return bool(self.ridge.any())

    def __call__(self, theta: Floats, hessian: bool = False) -> Point:
        """Value and gradient, and the Hessian if asked, from one pass."""
        sums = self.rows.reduce(partial(_sums if len(theta) > 1 else _binary_sums, theta, hessian))
        loss, gradient, H = (part / self.totals.sum() for part in sums)
        if not (np.isfinite(loss) and np.isfinite(H).all()):
            raise GlassfitError(
                "X contains NaN, infinity or a number too large to square. "
                "Fill in those values or drop their rows."
            )
        pull = reported(theta)[-len(theta) :] * self.ridge
        value = float(loss + np.vdot(theta, pull) / 2)
        if not hessian:
            return Point(theta, value, gradient + pull)
        coupling = reported(np.eye(len(theta)))[-len(theta) :]
        columns = np.arange(len(self.ridge))
        H[:, columns, :, columns] += self.ridge[:, None, None] * coupling
        return Point(theta, value, gradient + pull, H.reshape(theta.size, theta.size))

    def preconditioner(self, point: Point) -> Preconditioner:
        """Roughly H⁻¹: each class's own Hessian, inverted, as if the classes did not interact."""
        n_classes, width = len(self.totals), self.rows.n_features
        if n_classes * width**2 > MOST_BLOCK_CELLS:
            return lambda v: v
        total = self.totals.sum()
        cut = total * min(point.value, 1.0) / (n_classes * ROWS_PER_COLUMN * width)
        blocks = self.rows.reduce(partial(_class_hessians, point.x, cut), block_rows=8192) / total
        # A sample may miss a rare column, which must not then look flat.
        blocks += np.diag(self.ridge + 1e-3 * np.linalg.norm(point.gradient))
        return partial(_solve_by_class, np.array([dtrtri(damped_cholesky(H))[0] for H in blocks]))


def reported(theta: Floats) -> Floats:
    """Coefficients as users see them and the penalty weighs them: past two classes, one row for
    each, summing to zero.
    """
    if len(theta) == 1:
        return theta
    every = np.vstack([np.zeros(theta.shape[1]), theta])
    return np.asarray(every - every.mean(axis=0))


def scores(theta: Floats, Z: Floats) -> Floats:
    """One row per class and one column per row of Z, the layout in which softmax is quick."""
    result = np.zeros((len(theta) + 1, len(Z)))
    np.matmul(theta, Z.T, out=result[1:])
    return result


def fitted(theta: Floats, block: Block) -> tuple[Floats, Floats, Floats]:
    """Each row's loss −log p_y, its residuals p − [y = k], and p_y."""
    own = block.y * len(block.y) + np.arange(len(block.y))
    odds = scores(theta, block.X)
    odds -= odds.max(axis=0)
    behind = odds.take(own)
    np.exp(np.maximum(odds, LEAST_SCORE, out=odds), out=odds)
    right = odds.take(own)
    odds.ravel()[own] = 0
    wrong = odds.sum(axis=0)
    odds.ravel()[own] = -wrong
    share = 1 / (right + wrong)
    odds *= share
    return np.log1p(wrong + (right - 1)) - behind, odds, right * share


def probabilities(block: Block, residuals: Floats, right: Floats) -> Floats:
    p = residuals.copy()
    p[block.y, np.arange(len(right))] = right
    return p


def _sums(theta: Floats, hessian: bool, block: Block) -> tuple[Any, Floats, Any]:
    losses, residuals, right = fitted(theta, block)
    w = block.weights
    H = _hessian(block.X, probabilities(block, residuals, right), w) if hessian else 0.0
    weighted = residuals[1:] if block.w is None else residuals[1:] * w
    return losses @ w, np.dot(weighted, block.X), H


@np.errstate(all="ignore")  # what is not finite is reported after the pass
def _binary_sums(theta: Floats, hessian: bool, block: Block) -> tuple[Any, Floats, Any]:
    """`_sums` for two classes, which need one score and one exponential a row."""
    Z, w = block.X, block.weights
    residuals, curvatures = np.empty((2, len(Z)))
    loss = _binary_rows(Z @ theta[0], readonly(block.y), readonly(w), residuals, curvatures)
    return loss, np.dot(residuals, Z)[None], gram(Z, curvatures)[None, :, None] if hessian else 0.0


@kernel()
def _binary_rows(
    score: Floats, y: Floats, w: Floats, residuals: Floats, curvatures: Floats
) -> float:
    """The loss. Fills in its first and second derivative by each row's score."""
    loss = 0.0
    for i in range(len(score)):
        sign = 2 * y[i] - 1
        lead = sign * score[i]
        odds = np.exp(np.maximum(-abs(lead), LEAST_SCORE))  # of the less likely class
        likelier = 1 / (1 + odds)
        loss += w[i] * (np.log1p(odds) - np.minimum(lead, 0.0))
        residuals[i] = -sign * w[i] * likelier * (1.0 if lead < 0 else odds)
        curvatures[i] = w[i] * odds * likelier**2
    return loss


def _hessian(Z: Floats, p: Floats, w: Floats) -> Floats:
    """Indexed by class, column, class, column."""
    n_classes, width = len(p), Z.shape[1]
    V = np.einsum("ki,ij->ikj", p * np.sqrt(w), Z, order="C").reshape(len(Z), -1)
    H = -np.dot(V.T, V).reshape(n_classes, width, n_classes, width)
    each = np.arange(n_classes)
    H[each, :, each] = 0
    H[each, :, each] = -H.sum(axis=2)  # since 1 − p_k is the sum of the other probabilities
    return np.ascontiguousarray(H[1:, :, 1:])


def gram(Z: Floats, w: Floats) -> Floats:
    """Σ w·z·zᵀ. A weighted copy of the whole block would leave the cache, and fault its pages."""
    Z, w, total = readonly(Z), readonly(w), np.zeros((Z.shape[1], Z.shape[1]))
    for first in range(0, len(Z), TILE_ROWS):
        rows = Z[first : first + TILE_ROWS]
        V = np.empty_like(rows)
        _weigh(rows, w[first:], V)
        total += np.dot(V.T, V)
    return total


@kernel()
def _weigh(Z: Floats, w: Floats, V: Floats) -> None:
    for i in range(len(Z)):
        root = np.sqrt(w[i])
        for j in range(Z.shape[1]):
            V[i, j] = root * Z[i, j]


def _class_hessians(theta: Floats, cut: float, block: Block) -> Floats:
    """Few rows are in doubt about any one class. A row whose part in the Hessian is below `cut` is
    kept with a chance in proportion to that part, and then stands in for those left out.
    """
    Z, p = block.X, probabilities(block, *fitted(theta, block)[1:])
    size = np.einsum("ij,ij->i", Z, Z) / Z.shape[1] + 1e-12
    parts = p * (1 - p) * size * (1 if block.w is None else block.w)
    luck = (block.start + 1 + np.arange(len(Z))) * GOLDEN % 1
    kept = map(np.flatnonzero, parts > cut * luck)
    return np.array(
        [gram(Z[i], np.maximum(parts[k, i], cut) / size[i]) for k, i in enumerate(kept)]
    )


def _solve_by_class(roots: Floats, gradient: Floats) -> Floats:
    """Class k's inverse Hessian is roots[k]·roots[k]ᵀ. Class 0 moves too, and the rest with it."""
    every = np.vstack([-gradient.sum(axis=0), gradient])
    steps = np.matvec(roots, np.vecmat(every, roots))
    return np.asarray((steps[1:] - steps[0]) * (1 - 1 / len(roots)))
