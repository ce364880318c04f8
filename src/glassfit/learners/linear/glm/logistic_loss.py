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

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitError
from glassfit.learners.linear.design import Design
from glassfit.learners.linear.products import column_sums, row_scores
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.gram import gram
from glassfit.numerics.jit import worth_compiling
from glassfit.optimize.lbfgs import Preconditioner
from glassfit.optimize.line_search import Point
from glassfit.optimize.newton import damped_cholesky

LEAST_SCORE = -100.0  # relative to the best. Products of smaller probabilities are slow subnormals
MOST_BLOCK_CELLS = 1 << 23  # of all the classes' Hessians together
ROWS_PER_COLUMN = 20  # how many rows a class's Hessian is estimated from
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly over [0, 1)


@dataclass(frozen=True)
class LogisticObjective:
    """`rows` hold z and class codes. `ridge[j]` weighs the square of column j's coefficients."""

    rows: Rows
    totals: Floats  # each class's weight
    ridge: Floats
    rough: bool = False  # whether a Hessian is only for a step, so that float32 will do

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.totals) - 1, self.rows.n_features

    @property
    def penalised(self) -> bool:
        return bool(self.ridge.any())

    def __call__(self, theta: Floats, hessian: bool = False) -> Point:
        """Value and gradient, and the Hessian if asked, from one pass."""
        if not hessian and Design.sparse_passes(self.rows):
            sums = self.rows.reduce(partial(_sums, theta, False), takes_sparse=True)
        elif len(theta) == 1 and worth_compiling(self.rows.n_rows * self.rows.n_features):
            rows, design = Design.pending(self.rows)
            sums = rows.reduce(
                partial(_binary_sums, design, theta[0], hessian, self.rough),
                block_rows=rows.long_block_rows,
            )
        else:
            sums = self.rows.reduce(partial(_sums, theta, hessian))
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
        if n_classes * width**2 > MOST_BLOCK_CELLS or Design.sparse_passes(self.rows):
            # Columns have a variance of 1 with their penalty, and the loss shows the curvature.
            curvature = np.clip(point.value / n_classes, 1e-8, 0.25) * (1 - self.ridge).clip(0)
            return partial(_by_class, partial(np.multiply, 1 / (curvature + self.ridge)))
        total = self.totals.sum()
        cut = total * min(point.value, 1.0) / (n_classes * ROWS_PER_COLUMN * width)
        blocks = self.rows.reduce(partial(_class_hessians, point.x, cut), block_rows=8192) / total
        # A sample may miss a rare column, which must not then look flat.
        blocks += np.diag(self.ridge + 1e-3 * np.linalg.norm(point.gradient))
        roots = np.array([dtrtri(damped_cholesky(H))[0] for H in blocks])  # two classes share one
        return partial(_by_class, lambda every: np.matvec(roots, np.vecmat(every, roots)))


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
    result = np.zeros((len(theta) + 1, Z.shape[0]))
    result[1:] = row_scores(theta, Z)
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


@np.errstate(all="ignore")  # what is not finite is reported after the pass
def _sums(theta: Floats, hessian: bool, block: Block) -> tuple[Any, Floats, Any]:
    losses, residuals, right = fitted(theta, block)
    w = block.weights
    H = _hessian(block.X, probabilities(block, residuals, right), w) if hessian else 0.0
    weighted = residuals[1:] if block.w is None else residuals[1:] * w
    return losses @ w, column_sums(weighted, block.X), H


@np.errstate(all="ignore")
def _binary_sums(
    design: Design, theta: Floats, hessian: bool, rough: bool, block: Block
) -> tuple[Any, Floats, Any]:
    """`_sums` of the converted block, for two classes, which need only one score a row."""
    from glassfit.numerics.simd.logistic import logistic_sums

    X, w, (slopes, level) = block.X, block.weights, np.split(theta, [len(design.basis)])
    loss, gradient, curvatures = logistic_sums(
        X, block.y, w, design.centre, slopes * design.basis, level.sum(), LEAST_SCORE
    )
    gradient[:-1] *= design.basis
    if not hessian:
        return loss, gradient[None, : len(theta)], 0.0
    H = gram(X, curvatures, design.centre, design.basis, np.ones((len(X), len(level))), rough=rough)
    return loss, gradient[None, : len(theta)], H[None, :, None]


def _hessian(Z: Floats, p: Floats, w: Floats) -> Floats:
    """Indexed by class, column, class, column."""
    n_classes, width = len(p), Z.shape[1]
    if n_classes == 2:
        return gram(Z, w * p[0] * p[1])[None, :, None]
    V = np.einsum("ki,ij->ikj", p * np.sqrt(w), Z, order="C").reshape(len(Z), -1)
    H = -np.dot(V.T, V).reshape(n_classes, width, n_classes, width)
    each = np.arange(n_classes)
    H[each, :, each] = 0
    H[each, :, each] = -H.sum(axis=2)  # since 1 − p_k is the sum of the other probabilities
    return np.ascontiguousarray(H[1:, :, 1:])


def _class_hessians(theta: Floats, cut: float, block: Block) -> Floats:
    """Few rows are in doubt about any one class. A row whose part in the Hessian is below `cut` is
    kept with a chance in proportion to that part, and then stands in for those left out.
    """
    Z, p = block.X, probabilities(block, *fitted(theta, block)[1:])
    p = p[:1] if len(p) == 2 else p  # two classes have the same Hessian
    size = np.einsum("ij,ij->i", Z, Z) / Z.shape[1] + 1e-12
    parts = p * (1 - p) * size * (1 if block.w is None else block.w)
    luck = (block.start + 1 + np.arange(len(Z))) * GOLDEN % 1
    kept = map(np.flatnonzero, parts > cut * luck)
    return np.array(
        [gram(Z[i], np.maximum(parts[k, i], cut) / size[i]) for k, i in enumerate(kept)]
    )


def _by_class(solve: Preconditioner, gradient: Floats) -> Floats:
    """`solve` takes each class's gradient to its step. Class 0 moves too, and the rest with it."""
    steps = solve(np.vstack([-gradient.sum(axis=0), gradient]))
    return np.asarray((steps[1:] - steps[0]) * (1 - 1 / len(steps)))
