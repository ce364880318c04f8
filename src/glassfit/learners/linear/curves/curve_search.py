"""Least squares for a curve, level + amplitude·φ(x; shape), by variable projection.

For a given shape the level and amplitude are a linear fit, so only the shape is searched: over a
grid, then by Levenberg–Marquardt. One pass gives the triangle R of the centred columns (φ, ∂φ, y).
Its first row fits the amplitude, and the rest is the Gauss–Newton problem for the shape.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.learners.linear.least_squares.inverse import EPSILON
from glassfit.learners.linear.least_squares.scatter import Scatter, checked_scatter
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.curve_shapes import ParametricCurve
from glassfit.numerics.quantiles import extremes, quantiles

SAMPLE_ROWS = 2000  # the grid is tried on about this many
LEVELS = np.arange(1, 24) / 24  # of the quantiles that lay out the grid
STARTS = 3
MOST_STEPS = 200


@dataclass(frozen=True)
class ShapeFit:
    """The best curve of one shape."""

    curve: ParametricCurve
    scatter: Scatter
    jacobian: Floats  # of the residuals in the shape, rotated to a triangle
    removable: Floats  # the part of the residuals that lies in the Jacobian's span
    rss: float

    @property
    def offset(self) -> float:
        """Bates and Watts's relative offset: 0 exactly where the gradient is."""
        rounding = 1e-7 * self.scatter.sizes[-1]  # so that an exact fit has an offset near 0
        return float(np.linalg.norm(self.removable) / (np.hypot(self.rss**0.5, rounding) or 1))

    def step(self, damping: float) -> Floats:
        size = np.sqrt(damping) * np.linalg.norm(self.jacobian)
        stacked = np.vstack([self.jacobian, size * np.eye(len(self.jacobian))])
        return np.linalg.lstsq(stacked, np.append(self.removable, 0 * self.removable))[0]

    def improves_on(self, other: "ShapeFit") -> bool:
        """Near the minimum the sum of squares is too flat to tell, but the offset is not."""
        level = self.rss <= other.rss * (1 + 1e-12)
        return self.rss < other.rss * (1 - 1e-12) or (level and self.offset < other.offset)


def _with_terms(curve: ParametricCurve, block: Block) -> Block:
    return block._replace(X=curve.terms(block.X[:, 0]))


def _point(rows: Rows, curve: ParametricCurve, shape: Floats) -> ShapeFit:
    width = 1 + len(shape)
    curve = replace(curve, values=np.append([0, 1], shape))
    scatter = Scatter.of(rows.map(partial(_with_terms, curve), width), centred=True, squared=False)
    R = np.zeros((width + 1, width + 1))
    R[: len(scatter.matrix)] = scatter.matrix
    varies = abs(R[0, 0]) > 1e-8 * scatter.sizes[0] + 1e-100
    amplitude = R[0, -1] / R[0, 0] if varies else 0.0
    level = scatter.mean[-1] - amplitude * scatter.mean[0]
    curve = replace(curve, values=np.append([level, amplitude], shape))
    rss = float(np.sum(R[int(varies) :, -1] ** 2))
    return ShapeFit(curve, scatter, amplitude * R[1:-1, 1:-1], R[1:-1, -1], rss)


def _descend(rows: Rows, curve: ParametricCurve, marks: Floats) -> list[ShapeFit]:
    limits = curve.limits(marks)
    path, damping = [_point(rows, curve, curve.values[2:].clip(*limits))], 1e-3
    for _ in range(MOST_STEPS):
        last = path[-1]
        shape = (last.curve.values[2:] + last.step(damping)).clip(*limits)
        if last.offset < 1e-13 or damping > 1e6 or (shape == last.curve.values[2:]).all():
            break
        trial = _point(rows, curve, shape)
        if trial.improves_on(last):
            # A step that gains little of what it promised has overshot.
            poor = 4 * (last.rss - trial.rss) < np.sum(last.removable**2) > 1e-10 * last.rss
            damping = damping * 2 if poor else max(damping / 10, EPSILON)
            path.append(trial)
        elif last.offset < 1e-8:  # only rounding is left
            break
        else:
            damping *= 10
    return path


def _grid_sums(starts: list[ParametricCurve], mean: float, block: Block) -> Floats:
    """Σ w·φ, Σ w·φ² and Σ w·φ·(y − ȳ) for each start."""
    w = block.weights
    phi = np.array([curve(block.X[:, 0]) for curve in starts])
    return np.array([phi @ w, phi**2 @ w, phi @ (w * (block.y - mean))])


def _best_starts(rows: Rows, starts: list[ParametricCurve]) -> list[ParametricCurve]:
    scatter = checked_scatter(rows, centred=True)
    total, squares, cross = rows.reduce(partial(_grid_sums, starts, scatter.mean[-1]))
    spread = squares - total**2 / scatter.weight
    explained = np.divide(cross**2, spread, np.zeros_like(cross), where=spread > 1e-10 * squares)
    return [starts[i] for i in np.argsort(-explained, kind="stable")[:STARTS]]


def search(rows: Rows, form: type[ParametricCurve]) -> list[ShapeFit]:
    """The steps to the best curve found for rows of one feature, from its starting values."""
    (ends,) = extremes(rows, 2)
    marks = np.union1d(ends, quantiles(rows, LEVELS, {0: ends})[0])
    sample = rows.thin(rows.n_rows // SAMPLE_ROWS) if rows.n_rows >= 2 * SAMPLE_ROWS else rows
    if sample is not rows and len(extremes(sample, 3)[0]) < 6:  # thinning may alias a cycle in x
        sample = rows
    paths = [_descend(sample, curve, marks) for curve in _best_starts(sample, form.starts(marks))]
    path = min(paths, key=lambda path: path[-1].rss)
    return path if sample is rows else _descend(rows, path[-1].curve, marks)
