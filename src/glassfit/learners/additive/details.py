"""What a column's own term may lack: a step, a value that stands apart, or finer waves.

Each is judged given the term as it stands, and is placed exactly, among all the column's values.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.learners.additive.axes import Axis, number_axis
from glassfit.learners.additive.columns import RARE_PRICE, LearnerColumn
from glassfit.learners.additive.evidence import HANDFUL, PRICES, Residuals, Spectrum
from glassfit.learners.additive.parts import Part

MOST_DETAILS = 4  # of one column, in one round
FEWEST_ROWS = HANDFUL  # on each side of a step, or at a number's spike
MOST_PLACES = 50  # steps at more places than this are too alike to count as further tries
SHARP_PRICE = 1.5  # beside that of the search: a false step misleads more than a rounded one
SUPPLER = 8.0  # times its variances: a detail must do what even so supple a curve cannot
LEAST_WEIGHT = 1e-6  # Rows that are fitted all but surely have no curvature to judge them by.
LEAST_NOISE = 1e-4  # of the dispersion
LEVEL_DEVIATION = 1e3  # a prior that leaves the term's level free


@dataclass(frozen=True)
class _Nodes:
    """The residuals summed at each of a column's values, and what its term can fit of them."""

    rows: Floats
    weights: Floats
    sums: Floats  # nodes × outputs
    squares: Floats
    basis: Floats  # nodes × coefficients, whose prior is the standard normal

    def _weighted(self) -> tuple[Floats, Floats]:
        """Return the weighted basis, and the posterior's precision."""
        weighted = self.basis * self.weights[:, None]
        gram = self.basis.T @ weighted
        gram.flat[:: len(gram) + 1] = gram.diagonal() * (1 + 1e-9) + 1
        return weighted, gram

    def projection(self) -> Floats:
        """Return P, so that the term takes ‖Pᵀc‖² from the curvature of a candidate c."""
        weighted, gram = self._weighted()
        return np.asarray(weighted @ np.linalg.inv(np.linalg.cholesky(gram)).T)

    def beside(self, basis: Floats) -> "_Nodes":
        """Return what is left when the term has gained this basis, and is fitted again."""
        wider = replace(self, basis=np.column_stack([self.basis, basis]))
        weighted, gram = wider._weighted()
        cross = np.pad(basis.T @ self.sums, [(self.basis.shape[1], 0), (0, 0)])
        sums = self.sums - weighted @ np.linalg.solve(gram, cross)
        change = (sums**2 - self.sums**2).sum(axis=1) / np.maximum(self.rows, 1)
        return replace(wider, sums=sums, squares=self.squares + change)

    def gains(self, fewest: int, noise: Floats | float = 1.0) -> tuple[Floats, Floats]:
        """Return the evidence for the indicator of each node, and its prior variance.

        Here the basis is the projection. A node whose rows scatter widely has less evidence.
        """
        outputs, squares = max(self.sums.shape[1] - 1, 1), np.vecdot(self.sums, self.sums)
        weights = np.maximum(self.weights, LEAST_WEIGHT)
        e = np.maximum(weights - np.vecdot(self.basis, self.basis), 1e-6 * weights)
        scatter = (self.squares - squares / np.maximum(self.rows, 1)) / outputs
        ratio = np.maximum(squares / e / np.maximum(scatter / weights, noise) / outputs, 1)
        gain = outputs * (ratio - 1 - np.log(ratio)) / 2
        return np.where(self.rows >= fewest, gain, 0), np.maximum(squares / outputs / e, 1) / e


def number_details(
    column: LearnerColumn, parts: Sequence[Part], residuals: Residuals, modes: int, price: float
) -> Iterator[Part]:
    """Yield new parts, and the column's first part again if it is to gain finer waves.

    `parts` are those that it has. `price` is what a search through all the columns costs.
    """
    values, places = column.every_value
    count = len(values)
    on_values = number_axis(column.index, values)
    own = [
        part.axes[0].resampled(
            part.basis * np.sqrt(SUPPLER * part.variances[part.group]), on_values
        )
        for part in parts
        if part.basis is not None
    ]
    nodes = _nodes(residuals, places, count + 1, own)
    curve = next((part for part in parts if part.axes == (column.own_axis,)), None)
    waves = column.rough(modes) if curve and "rough" not in curve.kinds else np.zeros((0, 0))
    sharp_price = SHARP_PRICE + price + np.log(min(count, MOST_PLACES))
    for _ in range(MOST_DETAILS):
        projection = nodes.projection()
        gain, variance, shape = max(
            _best_step(nodes, projection), _best_spike(nodes, projection), key=lambda f: f[0]
        )
        if curve and waves.size:
            wave_gain, wave_variance = _wave_gain(column.own_axis, waves, values, nodes, projection)
            if wave_gain - PRICES["rough"] - price / 2 > max(gain - sharp_price, 0):
                yield curve.with_group("rough", waves, wave_variance)
                return
        if gain <= sharp_price:
            return
        changes = np.flatnonzero(np.diff(shape[:-1]))
        knots = np.union1d(changes, changes + 1)
        kind = "step" if len(knots) == 2 else "spike"
        axis, basis = number_axis(column.index, values[knots]), shape[[*knots, -1], None]
        yield replace(Part.of([axis], {kind: basis}, variance), price=sharp_price)
        nodes = nodes.beside(shape[:, None] * np.sqrt(variance))


def level_spikes(
    column: LearnerColumn, parts: Sequence[Part], residuals: Residuals, price: float
) -> Iterator[Part]:
    """Yield a part for each rare level whose rows agree, far from what is expected.

    It takes two rows, or one that is worth as much.
    """
    axis = column.own_axis
    nodes = _nodes(residuals, column.bins(axis), axis.size, [])
    # A far level swells the dispersion, so it is judged by the noise of the other rows.
    outputs = max(nodes.sums.shape[1] - 1, 1)
    squares, weights = (each.sum() - each for each in (nodes.squares / outputs, nodes.weights))
    noise = (squares / np.maximum(weights, 1e-300)).clip(LEAST_NOISE, 1)
    gains, variances = replace(nodes, basis=nodes.projection()).gains(0, noise)
    gains[np.bincount(column.bins(axis), residuals.cases, axis.size) < 2] = 0
    for named in (part.basis for part in parts if part.basis is not None):
        gains[named.any(axis=1)] = 0
    price += RARE_PRICE + np.log(axis.size)
    for level in np.argsort(-gains[:-2], kind="stable")[:MOST_DETAILS]:
        if gains[level] > price:
            basis = (np.arange(axis.size) == level)[:, None] * 1.0
            yield replace(Part.of([axis], {"spike": basis}, variances[level]), price=price)


def _nodes(residuals: Residuals, places: Ints, size: int, own: list[Floats]) -> _Nodes:
    weights, sums = residuals.sums(places, size)
    squares = np.bincount(places, (residuals.errors**2).sum(axis=0), size)
    basis = np.column_stack([np.full(size, LEVEL_DEVIATION), *own])
    rows = np.bincount(places, minlength=size).astype(np.float64)
    return _Nodes(rows, weights, sums, squares.astype(np.float64), basis)


def _best_step(nodes: _Nodes, projection: Floats) -> tuple[float, float, Floats]:
    """Return its gain, its variance and its values. It marks the side that has fewer rows."""
    every = nodes.rows, nodes.weights, nodes.sums, nodes.squares, projection
    below = [np.cumsum(sums[:-1], axis=0) for sums in every]
    middle = int(np.searchsorted(below[0], below[0][-1] / 2))
    for sums in below:
        sums[middle:] = sums[-1] - sums[middle:]
    gains, variances = _Nodes(*below).gains(FEWEST_ROWS)
    best = int(gains.argmax())
    marked = (np.arange(len(gains)) <= best) == (best < middle)
    return float(gains[best]), float(variances[best]), np.append(marked, 0.0)


def _best_spike(nodes: _Nodes, projection: Floats) -> tuple[float, float, Floats]:
    """At either end a spike is a step, so only the values between are tried."""
    places, shape = 1 + np.flatnonzero(nodes.rows[1:-2] >= FEWEST_ROWS), np.zeros(len(nodes.rows))
    if not len(places):
        return 0.0, 0.0, shape
    every = nodes.rows, nodes.weights, nodes.sums, nodes.squares, projection
    gains, variances = _Nodes(*(sums[places] for sums in every)).gains(FEWEST_ROWS)
    gains -= np.log(max(len(places) / MOST_PLACES, 1))
    shape[places[best := gains.argmax()]] = 1
    return float(gains[best]), float(variances[best]), shape


def _wave_gain(
    axis: Axis, waves: Floats, values: Floats, nodes: _Nodes, projection: Floats
) -> tuple[float, float]:
    """The values are binned at their nearest knots, as the waves are smooth between those."""
    starts = np.searchsorted(values, np.append(-np.inf, axis.knots[:-1] / 2 + axis.knots[1:] / 2))
    starts, used = np.unique(starts[::-1], return_index=True)
    inside = starts < len(values)
    starts, waves = starts[inside], waves[len(axis.knots) - 1 - used[inside]]
    weights, sums, taken = (
        np.add.reduceat(each[:-1], starts) for each in (nodes.weights, nodes.sums, projection)
    )
    taken = taken.T @ waves
    return Spectrum.of(
        waves.T @ (waves * weights[:, None]) - taken.T @ taken, waves.T @ sums
    ).gain()
