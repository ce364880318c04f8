"""All that least squares needs from the rows, in one pass: the scatter of A = √w·(X − mean, y − ȳ).

It comes as the Gram matrix AᵀA, which is fast but squares the condition number, or as the triangle
R of A = QR, which does not. Each block is summed about its own mean beside a column of ones. That
column lets a partial result move to another origin without the cancellation of Σx² − (Σx)²/n.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg.lapack import dgemqrt, dgeqrt

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.gram import gram
from glassfit.numerics.threads import blas_threads_for

MOST_COLUMNS = 20_000
GUESS_ROWS = 128  # from which a block's mean is guessed
LARGEST = 1e140  # beyond this spread, or below its inverse, products leave float64's range


class _PartialScatter(NamedTuple):
    matrix: Floats  # the Gram matrix or the triangle of √w·(1, (X, y) − origin)
    origin: Floats
    weight: float
    n_rows: int  # with a positive weight
    log_weight: float
    flat_target: bool  # whether y has one dimension
    sums: Floats  # Σ w·(X, y)


def _triangle(A: Floats) -> Floats:
    """`geqrt` holds the GIL, but on a tall block it does the work of four of NumPy's threads."""
    size = min(A.shape)
    packed: Floats = dgeqrt(min(size, 16), A, overwrite_a=True)[0]
    return np.triu(packed[:size])


def _mean(X: Floats, y: Floats, w: Floats) -> Floats:
    sums: Floats = np.append(np.dot(w, X), np.dot(w, y))
    return sums / float(w.sum() or 1)


def _gram(X: Floats, y: Floats, w: Floats, origin: Floats) -> Floats:
    """Return the Gram matrix of √w·(1, (X, y) − origin)."""
    p = X.shape[1]
    extra = np.ones((len(X), y.shape[1] + 1))
    np.subtract(y, origin[p:], out=extra[:, :-1])
    order = np.arange(-1, len(origin))
    return gram(X, w, origin[:p], extra=extra).take(order, axis=0).take(order, axis=1)


def _centred_gram(X: Floats, y: Floats, w: Floats) -> tuple[Floats, Floats]:
    """Return the Gram matrix about the mean, and the mean.

    A guess at the mean saves reading the rows twice, and where it is off by less than half the
    spread, moving to the true one costs less than a bit.
    """
    step = len(X) // GUESS_ROWS | 1
    guess = _mean(X[::step], y[::step], w[::step])
    matrix = _gram(X, y, w, guess)
    shift = matrix[0, 1:] / (matrix[0, 0] or 1)
    mean = guess + shift
    if (5 * shift * matrix[0, 1:] > matrix.diagonal()[1:]).any():
        return _gram(X, y, w, mean), mean
    return _moved(True, matrix, guess - mean), mean


def _factored(X: Floats, y: Floats, w: Floats, origin: Floats, centred: bool) -> Floats:
    """The triangle of what `_gram` squares, with 0 for the 1 unless `centred`."""
    A = np.empty((len(X), 1 + len(origin)), order="F")
    A[:, 0], A[:, 1 : 1 + X.shape[1]], A[:, 1 + X.shape[1] :] = 1, X, y
    A[:, 1:] -= origin
    A *= np.sqrt(w)[:, None]
    return _triangle(A) if centred else np.pad(_triangle(A[:, 1:]), ((1, 0), (1, 0)))


@np.errstate(all="ignore")  # what is not finite is reported after the pass
def _part(squared: bool, centred: bool, block: Block) -> _PartialScatter:
    X, w, n_rows = block.X, block.weights, len(block.X)
    y = np.asarray(block.y, dtype=np.float64).reshape(n_rows, -1)
    origin, weight = np.zeros(X.shape[1] + y.shape[1]), float(w.sum())
    if squared and centred:
        matrix, origin = _centred_gram(X, y, w)
        sums = weight * origin
    elif squared:
        matrix = _gram(X, y, w, origin)
        sums = matrix[0, 1:]
    else:
        mean = _mean(X, y, w)
        origin, sums = mean if centred else origin, weight * mean
        matrix = _factored(X, y, w, origin, centred)
    count, log_weight = n_rows, 0.0
    if block.w is not None:
        count, log_weight = int(np.count_nonzero(w)), float(np.log(w[w > 0]).sum())
    return _PartialScatter(matrix, origin, weight, count, log_weight, np.ndim(block.y) == 1, sums)


def _moved(squared: bool, matrix: Floats, shift: Floats) -> Floats:
    """Moving the origin back by `shift` adds a multiple of the column of ones to each other."""
    move: Floats = np.concatenate([[0], shift])
    matrix = matrix + matrix[:, :1] * move
    return matrix + move[:, None] * matrix[0] if squared else matrix


@np.errstate(all="ignore")
def _merge(squared: bool, a: _PartialScatter, b: _PartialScatter) -> _PartialScatter:
    if not (a.weight and b.weight):
        return a if a.weight else b
    weight = a.weight + b.weight
    heavy, light = (a, b) if a.weight >= b.weight else (b, a)
    origin = heavy.origin + (light.origin - heavy.origin) * (light.weight / weight)
    first, second = (_moved(squared, part.matrix, part.origin - origin) for part in (a, b))
    matrix = first + second if squared else _triangle(np.vstack([first, second]))
    count, log_weight = a.n_rows + b.n_rows, a.log_weight + b.log_weight
    return _PartialScatter(
        matrix, origin, weight, count, log_weight, a.flat_target, a.sums + b.sums
    )


@dataclass(frozen=True)
class Scatter:
    """Columns are the features, then the targets. Without an intercept the mean is taken as 0."""

    matrix: Floats
    squared: bool  # whether `matrix` is AᵀA, or else R
    centred: bool
    origin: Floats
    offset: Floats  # the mean is origin + offset, to more digits than one float holds
    norms: Floats  # of A's columns
    n_features: int
    weight: float
    count: int
    log_weight: float
    flat_target: bool
    sums: Floats  # of the weighted columns as given, with an intercept or without

    @classmethod
    def of(cls, rows: Rows, *, centred: bool, squared: bool) -> Self:
        if min(rows.n_rows, rows.n_features) > MOST_COLUMNS:
            raise GlassfitError(
                f"Least squares takes up to {MOST_COLUMNS:,} columns, and X has "
                f"{rows.n_features:,}. Use fewer features."
            )
        # Merging costs as much as a block with about as many rows as columns.
        block_rows = 4 * rows.n_features if rows.n_features > 256 else None
        if squared and not rows.steps:
            block_rows = block_rows or rows.long_block_rows
        part, merge = partial(_part, squared, centred), partial(_merge, squared)
        full, origin, *totals = rows.reduce(part, merge, block_rows=block_rows)
        with np.errstate(all="ignore"):
            offset = full[0, 1:] / full[0, 0] if centred else np.zeros_like(origin)
            if squared:
                matrix = full[1:, 1:] - np.outer(full[0, 1:], offset)
                norms = np.sqrt(np.abs(matrix.diagonal()))
            else:
                matrix = full[1:, 1:] if centred else full[:, 1:]
                norms = np.hypot.reduce(matrix, axis=0, initial=0)
        return cls(matrix, squared, centred, origin, offset, norms, rows.n_features, *totals)

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset

    @property
    def n_targets(self) -> int:
        return len(self.norms) - self.n_features

    @property
    def sizes(self) -> Floats:
        """The norms of the columns as given, before centring."""
        return np.hypot(self.norms, self.origin * math.sqrt(self.weight))

    @property
    def in_range(self) -> bool:
        """Whether no sum overflowed or underflowed."""
        tiny = (self.norms < 1 / LARGEST) & (self.norms > 0)
        return bool((self.sizes < LARGEST).all() and not tiny.any())

    @property
    def cross(self) -> Floats:
        """The features' products with the targets: features × targets."""
        p = self.n_features
        return self.matrix[:p, p:] if self.squared else self.matrix[:, :p].T @ self.matrix[:, p:]

    def gram(self, basis: Floats) -> Floats:
        """Return the Gram matrix of the centred features times `basis`."""
        p = self.n_features
        product = self.matrix[: p if self.squared else None, :p] @ basis
        return (basis if self.squared else product).T @ product

    def spectrum(self, columns: Ints, scale: Floats, alpha: float = 0) -> tuple[Floats, Floats]:
        """Singular values, and right vectors as columns, of these columns over √α·I, ÷ `scale`."""
        if self.squared:
            block = self.matrix[np.ix_(columns, columns)] + alpha * np.eye(len(columns))
            with blas_threads_for(len(columns)):
                squares, vectors = np.linalg.eigh(block / scale / scale[:, None])
            return np.sqrt(squares.clip(0)), vectors
        R = self.matrix[:, columns]
        if alpha:
            R = np.vstack([R, np.sqrt(alpha) * np.eye(len(columns))])
        with blas_threads_for(len(columns)):
            return _singular(R / scale)


def _singular(R: Floats) -> tuple[Floats, Floats]:
    """LAPACK's SVD of a wide matrix takes several times as long as one that begins with `geqrt`."""
    if not 0 < 2 * len(R) < R.shape[1]:
        _, values, vectors = np.linalg.svd(R, full_matrices=False)
        return values, vectors.T
    packed, T, _ = dgeqrt(min(len(R), 32), R.T)
    left, values, _ = np.linalg.svd(np.triu(packed[: len(R)]))
    padded = np.zeros(R.T.shape, order="F")
    padded[: len(R)] = left
    return values, dgemqrt(packed, T, padded, overwrite_c=True)[0]


def _unfit(block: Block) -> tuple[int, int]:
    return int(np.sum(~np.isfinite(block.X))), int(np.sum(~np.isfinite(block.y)))


def check_finite(rows: Rows) -> None:
    for name, count in zip("Xy", rows.reduce(_unfit), strict=True):
        if count:
            raise GlassfitError(
                f"Input {name} contains NaN or infinity ({count:,} in all). "
                "Fill in those values or drop their rows."
            )


def checked_scatter(rows: Rows, *, centred: bool) -> Scatter:
    """The scatter by QR, or the reason why there is none."""
    scatter = Scatter.of(rows, centred=centred, squared=False)
    if scatter.in_range:
        return scatter
    check_finite(rows)
    raise GlassfitError(
        f"X or y has a column whose size is above {LARGEST:g} or whose spread is below "
        f"{1 / LARGEST:g}, too extreme to square. Change its units."
    )
