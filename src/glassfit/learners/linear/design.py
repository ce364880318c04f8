"""The coordinates in which a linear classifier is trained, so that the user's units don't matter.

A row x becomes z = ((x − centre)·B, 1). Ordinarily B only scales each column. Where columns are
dependent or nearly so, it also rotates them until they are uncorrelated, and drops the directions
that no row uses, which gives the minimum norm in standardised units.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitError, quoted, warn
from glassfit.learners.linear.least_squares.inverse import EPSILON, Inverse
from glassfit.learners.linear.least_squares.scatter import Scatter
from glassfit.learners.linear.least_squares.solver import Problem
from glassfit.learners.linear.products import SparseRows
from glassfit.numerics.blocks import ArrayRows, Block, Rows
from glassfit.numerics.jit import kernel, readonly, worth_compiling
from glassfit.numerics.scaling import Scaling

WIDEST = 1000  # more columns than this are scaled but never rotated
PLAIN_CONDITION = 100  # columns better conditioned than this need no rotation
SAMPLE_ROWS_PER_COLUMN = 200
NARROW = 600  # columns. With no more, Newton's method needs them dense in any case
MOST_OFFSET = 100  # spreads. Centring after a product loses as many digits as this has
MOST_KEPT_CELLS = 1 << 23  # up to this, rows in memory are converted once instead of in each pass


@dataclass(frozen=True)
class Design:
    centre: Floats
    basis: Floats  # B, or only its diagonal. Under a penalty its columns are orthogonal
    intercept: bool
    undetermined: tuple[int, ...] = ()  # which others can stand in for: 0 is the intercept

    @classmethod
    def of(cls, rows: Rows, alpha: float, intercept: bool) -> Self:
        """Return coordinates for the penalty α‖coef‖²/2, which counts toward each column's size."""
        sparse_and_penalised = alpha > 0 and rows.is_sparse and rows.n_features > NARROW
        if rows.n_features > WIDEST or sparse_and_penalised:
            return cls.scaling(rows, alpha, intercept)
        # Columns that are plainly independent in a subsample are so in the whole.
        if (thinning := rows.n_rows // max(SAMPLE_ROWS_PER_COLUMN * rows.n_features, 10_000)) >= 4:
            scatter = Scatter.of(rows.thin(thinning), centred=intercept, squared=True)
            if scatter.in_range and scatter.norms.all():
                design = cls._from(scatter, Inverse.of(scatter, alpha / thinning), alpha / thinning)
                if design.basis.ndim == 1:
                    return design
        problem = Problem.of(rows, alpha, centred=intercept)
        return cls._from(problem.scatter, problem.inverse, alpha)

    @classmethod
    def _from(cls, scatter: Scatter, inverse: Inverse, alpha: float) -> Self:
        width = scatter.n_features
        if inverse.rank == width and inverse.condition < PLAIN_CONDITION:
            basis = 1 / np.hypot(scatter.norms[:width], np.sqrt(alpha))
        elif alpha and inverse.rank:
            basis = inverse.root @ np.linalg.svd(inverse.root, full_matrices=False).Vh.T
        else:
            basis = inverse.root
        basis, undetermined = basis * np.sqrt(scatter.weight), np.flatnonzero(inverse.undetermined)
        return cls(scatter.mean[:width], basis, scatter.centred, tuple(undetermined))

    @classmethod
    def scaling(cls, rows: Rows, alpha: float, intercept: bool) -> Self:
        """Return coordinates that only scale, without looking for dependent columns."""
        columns = rows.reduce(_scaling, _merged, takes_sparse=True)
        with np.errstate(all="ignore"):
            centre = columns.center * intercept
            variance = columns.spread**2 + (columns.center - centre) ** 2 + alpha / columns.weight
        if not np.isfinite(variance).all():
            raise GlassfitError(
                f"Column {np.isfinite(variance).argmin()} of X is not finite, or is too large to "
                "square. Fill in its gaps, or change its units."
            )
        varies = (np.sqrt(variance) > 100 * EPSILON * np.abs(centre)) | (alpha > 0)
        basis = np.divide(1, np.sqrt(variance), out=np.zeros_like(centre), where=varies)
        return cls(centre, basis, intercept, (*1 + np.flatnonzero(~varies),))

    def rows(self, rows: Rows) -> Rows:
        """The rows in these coordinates."""
        rows = rows.map(self.convert, self.basis.shape[-1] + self.intercept)
        small = rows.n_rows * rows.n_features <= MOST_KEPT_CELLS
        kept = small and isinstance(rows, ArrayRows) and not self.keeps_sparse(rows)
        return ArrayRows.of(*gathered(rows)[:3]) if kept else rows

    def keeps_sparse(self, rows: Rows) -> bool:
        """Whether passes over these rows need not make them dense. Narrow ones gain little."""
        wide = rows.is_sparse and len(self.centre) > NARROW and self.basis.ndim == 1
        return wide and bool(np.abs(self.centre * self.basis).max() <= MOST_OFFSET)

    @staticmethod
    def _last_of(rows: Rows) -> "Design | None":
        """Return the design whose `convert` is these rows' last step, if there is one."""
        last = getattr(rows.steps[-1], "__self__", None) if rows.steps else None
        return last if isinstance(last, Design) else None

    @classmethod
    def sparse_passes(cls, rows: Rows) -> bool:
        """Whether these rows came from `rows` of a design that `keeps_sparse`."""
        return (last := cls._last_of(rows)) is not None and last.keeps_sparse(rows)

    def convert(self, block: Block) -> Block:
        if sparse.issparse(block.X):
            lazy: Any = SparseRows(block.X, self.centre, self.basis, self.intercept)
            return block._replace(X=lazy)
        X, width = block.X, self.basis.shape[-1]
        Z = np.empty((len(X), width + self.intercept))
        if self.basis.ndim == 2:
            np.matmul(X - self.centre, self.basis, out=Z[:, :width])
        elif worth_compiling(X.size):
            _standardise(readonly(X), self.centre, self.basis, Z)
        else:
            with np.errstate(all="ignore"):  # what is not finite is reported after the pass
                np.multiply(X - self.centre, self.basis, out=Z[:, :width])
        Z[:, width:] = 1
        return block._replace(X=Z)

    @classmethod
    def pending(cls, rows: Rows) -> tuple[Rows, "Design"]:
        """The rows before their last scaling, and that scaling, for a kernel to do as it reads."""
        if (last := cls._last_of(rows)) is not None and last.basis.ndim == 1:
            return replace(rows, steps=rows.steps[:-1], n_features=len(last.basis)), last
        return rows, cls(np.zeros(rows.n_features), np.ones(rows.n_features), intercept=False)

    def longest_square(self, block: Block) -> float:
        """The largest |z|² of the rows that have weight, if B only scales."""
        if worth_compiling(block.X.size):
            squares = _squared_lengths(readonly(block.X), self.centre, self.basis)
        else:
            squares = np.square((block.X - self.centre) * self.basis).sum(axis=1)
        return float(squares.max(where=block.weights > 0, initial=0)) + self.intercept

    def warn_of_undetermined(self, names: list[str], penalty: str) -> None:
        """Warn of columns that others can stand in for, in a fit whose `penalty` is not set."""
        if loose := [names[j - 1] for j in self.undetermined if j]:
            warn(
                f"Constant or dependent columns leave the coefficients of {quoted(loose)} "
                "undetermined, so the smallest that fit are given. Drop a column, or set "
                f"{penalty}."
            )

    def ridge(self, alpha: float) -> Floats:
        """The penalty's weight on each coordinate."""
        squares = np.atleast_2d(np.sqrt(alpha) * self.basis) ** 2
        return np.append(squares.sum(axis=0), [0.0] * self.intercept)

    def coefficients(self, theta: Floats) -> tuple[Floats, Floats]:
        """Rows of θ as coefficients and intercepts in the user's units."""
        slopes, level = np.split(theta, [self.basis.shape[-1]], axis=-1)
        coef = slopes * self.basis if self.basis.ndim == 1 else slopes @ self.basis.T
        return coef, level.sum(axis=-1) - coef @ self.centre

    def coordinates(self, coef: Floats, intercept: Floats) -> Floats:
        """The inverse of `coefficients`."""
        if self.basis.ndim == 1:
            slopes = np.divide(coef, self.basis, out=np.zeros(coef.shape), where=self.basis != 0)
        else:
            size = np.abs(self.basis).max(axis=1, keepdims=True, initial=1e-300)
            slopes = np.linalg.lstsq(self.basis / size, coef.T / size, rcond=1e-15)[0].T
        level = intercept + coef @ self.centre
        return np.column_stack([slopes, level]) if self.intercept else slopes


@kernel()
def _standardise(X: Floats, centre: Floats, scale: Floats, Z: Floats) -> None:
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            Z[i, j] = (X[i, j] - centre[j]) * scale[j]


@kernel(fastmath={"contract", "reassoc"})
def _squared_lengths(X: Floats, centre: Floats, scale: Floats) -> Floats:
    squares = np.empty(len(X))
    for i in range(X.shape[0]):
        total = 0.0
        for j in range(X.shape[1]):
            z = (X[i, j] - centre[j]) * scale[j]
            total += z * z
        squares[i] = total
    return squares


@np.errstate(all="ignore")  # what is not finite is reported after the pass
def _scaling(block: Block) -> Scaling:
    of = Scaling.of_sparse if sparse.issparse(block.X) else Scaling.of_block
    if block.weights.any():
        return of(block.X, block.w)
    return replace(of(0 * block.X), weight=0.0)  # only its NaNs count


@np.errstate(all="ignore")
def _merged(a: Scaling, b: Scaling) -> Scaling:
    return a.merged(b) if a.weight or b.weight else replace(a, center=a.center + b.center)


def gathered(rows: Rows) -> Block:
    """All the rows as one block: only for rows that are in memory already."""
    X, y, w, _ = zip(*rows.reduce(lambda block: [block]), strict=True)
    return Block(np.vstack(X), np.concatenate(y), None if w[0] is None else np.concatenate(w))


def in_memory(rows: Rows, purpose: str) -> Block:
    """The rows as they were given, sparse or dense, for a method that must index them."""
    if not isinstance(rows, ArrayRows):
        raise GlassfitError(f"{purpose} needs the rows in memory. Give an array, or a sample.")
    return gathered(rows) if rows.steps else rows.data
