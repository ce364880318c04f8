"""First guesses at indexes: the directions in which a small network bends its columns together.

If the score is g(w·z) plus a curve for each column, then its gradient is g′·w plus, for each
column, a function of that column alone. Take those functions away, and the rows' gradients have
the indexes as their leading singular vectors. Varimax turns these toward a few columns each.
"""

from itertools import islice

import numpy as np

from glassfit.core.arrays import Floats, Singles
from glassfit.learners.additive.sample import WorkingSample
from glassfit.optimize.lbfgs import lbfgs
from glassfit.optimize.line_search import Point

UNITS, STEPS = 32, 100
FARTHEST = 4.0  # standard deviations, at which the network's inputs are held
STEEPEST = 1e20  # a step too far under a log link would overflow single precision
PIECES = 8  # of a column, within each of which its own curve is taken to be straight
WEAKEST = 0.1  # of the first direction's singular value
ROTATIONS = 30


def directions(sample: WorkingSample, most: int) -> Floats:
    """Return columns × directions. The sample's X is standardised, and has no blanks."""
    Z = sample.X.clip(-FARTHEST, FARTHEST).astype(np.float32)
    gradients = _gradients(sample, Z)
    for j, z in enumerate(Z.T):
        piece = np.searchsorted(np.quantile(z, np.arange(1, PIECES) / PIECES), z)
        for own in gradients[:, :, j]:
            own -= (np.bincount(piece, own) / np.bincount(piece).clip(1))[piece]
    flat = gradients.reshape(-1, Z.shape[1])
    squares, vectors = np.linalg.eigh(flat.T @ flat)
    kept = np.flatnonzero(squares > WEAKEST**2 * squares[-1])[::-1][:most]
    loadings = _varimax(vectors[:, kept] * squares[kept] ** 0.25)
    return loadings[:, np.argsort(-np.linalg.norm(loadings, axis=0))]


def _gradients(sample: WorkingSample, Z: Singles) -> Floats:
    """Train one layer of tanh units. Return its slopes, as outputs × rows × columns."""
    (rows, width), outputs = Z.shape, sample.y.shape[1]
    inputs, distribution = np.column_stack([Z, np.ones(rows, np.float32)]), sample.distribution

    def layers(x: Floats) -> tuple[Singles, Singles, Singles, Floats]:
        """Return the weights into the units and out of them, the signals and the scores."""
        first, second = np.split(x.astype(np.float32), [(width + 1) * UNITS])
        first, second = first.reshape(-1, UNITS), second.reshape(-1, outputs)
        signals = np.tanh(inputs @ first)
        return first, second[1:], signals, signals @ second[1:] + second[0] + sample.offset

    def evaluate(x: Floats) -> Point:
        _, second, signals, eta = layers(x)
        slope = sample.precision * distribution.gradient(sample.y, distribution.mean(eta))
        slope = slope.clip(-STEEPEST, STEEPEST).astype(np.float32)
        back = inputs.T @ ((slope @ second.T) * (1 - signals * signals))
        gradient = np.concatenate([back, slope.sum(axis=0), signals.T @ slope], axis=None)
        return Point(x, (sample.misfit(eta) + x @ x) / rows, (gradient + 2 * x) / rows)

    random = np.random.default_rng(0)
    start = np.concatenate(
        [
            random.normal(0, (width + 1) ** -0.5, (width + 1) * UNITS),
            random.normal(0, 0.01, (UNITS + 1) * outputs),
        ]
    )
    *_, last = islice(lbfgs(evaluate, evaluate(start), lambda _: lambda v: v), STEPS)
    first, second, signals, eta = layers(last.x)
    weight = np.sqrt(sample.precision * distribution.curvature(distribution.mean(eta)))
    slopes = (1 - signals * signals) * second.T[:, None, :] @ first[:-1].T
    return np.asarray(slopes * weight.T[:, :, None])


def _varimax(loadings: Floats) -> Floats:
    """Rotate them so that their squares vary most within each direction (Kaiser, 1958)."""
    rotation = np.eye(loadings.shape[1])
    for _ in range(ROTATIONS):
        turned = loadings @ rotation
        pull = loadings.T @ (turned**3 - turned * (turned**2).mean(axis=0))
        left, _, right = np.linalg.svd(pull)
        rotation = left @ right
    return np.asarray(loadings @ rotation)
