"""Kernels under any norm: a height K(r) at r = ‖(x − row) / h‖, in d dimensions.

Their volumes and spreads follow from the moments mₖ = ∫ K(r)·rᵏ dr: the volume is m_(d−1) times d
times the unit ball's, and the mean of r² is m_(d+1) / m_(d−1).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.integrate import quad
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from glassfit.core.arrays import Floats
from glassfit.numerics.threads import parallel_map

BLOCK_TERMS = 1 << 18


class Norm(NamedTuple):
    name: str  # SciPy's
    order: float
    log_ball: Callable[[int], float]  # the unit ball's volume in d dimensions
    axis_share: Callable[[int], float]  # the mean of (x₁ / r)²
    scatter: Callable[[np.random.RandomState, tuple[int, int]], Floats]  # alike in all directions


EUCLIDEAN = Norm(
    "euclidean",
    2,
    lambda d: d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1),
    lambda d: 1 / d,
    lambda random, shape: random.normal(size=shape),
)
MANHATTAN = Norm(
    "cityblock",
    1,
    lambda d: d * math.log(2) - math.lgamma(d + 1),
    lambda d: 2 / (d * (d + 1)),
    lambda random, shape: random.laplace(size=shape),
)
CHEBYSHEV = Norm(
    "chebyshev",
    math.inf,
    lambda d: d * math.log(2),
    lambda d: (d + 2) / (3 * d),
    lambda random, shape: random.uniform(-1, 1, shape),
)
NORMS = {
    **dict.fromkeys(["euclidean", "l2", "minkowski"], EUCLIDEAN),
    **dict.fromkeys(["manhattan", "l1", "cityblock"], MANHATTAN),
    **dict.fromkeys(["chebyshev", "infinity"], CHEBYSHEV),
}


class Kernel(NamedTuple):
    log_height: Callable[[Floats], Floats]
    log_moment: Callable[[int], float]
    radii: Callable[[np.random.RandomState, int, int], Floats]  # of so many draws, in d dimensions
    norm: Norm = EUCLIDEAN

    def spread(self, d: int) -> float:
        """The standard deviation along one axis."""
        mean_square = math.exp(self.log_moment(d + 1) - self.log_moment(d - 1))
        return math.sqrt(mean_square * self.norm.axis_share(d))

    def log_density(self, points: Floats, rows: Floats, weights: Floats, h: Floats) -> Floats:
        d, step, origin = len(h), max(BLOCK_TERMS // len(rows), 1), rows[0]
        area = math.log(d) + self.norm.log_ball(d)
        centres = (rows - origin) / h

        @np.errstate(divide="ignore")  # out of every row's reach, the density is 0
        def part(first: int) -> Floats:
            radii = cdist((points[first : first + step] - origin) / h, centres, self.norm.name)
            return np.asarray(logsumexp(self.log_height(radii) + np.log(weights), axis=1))

        sums = np.concatenate(parallel_map(part, range(0, len(points), step)))
        return np.asarray(sums - area - self.log_moment(d - 1) - np.log(h).sum())

    def draw(self, random: np.random.RandomState, n: int, d: int) -> Floats:
        directions = self.norm.scatter(random, (n, d))
        lengths = self.radii(random, n, d) / np.linalg.norm(directions, self.norm.order, axis=1)
        return np.asarray(directions * lengths[:, None])


def _cosine_moment(k: int) -> float:
    """With u = rᵏ⁺¹, as rᵏ is a spike that quadrature would miss."""
    return math.log(quad(lambda u: math.cos(math.pi / 2 * u ** (1 / (k + 1))), 0, 1)[0] / (k + 1))


def _cosine_radii(random: np.random.RandomState, n: int, d: int) -> Floats:
    """Draw by rejection from the linear kernel: cos(πr/2) is sinc((1 − r)/2) times π(1 − r)/2."""
    radii = np.empty(0)
    while len(radii) < n:
        tried = random.beta(d, 2, n)
        radii = np.append(radii, tried[random.random(n) < np.sinc((1 - tried) / 2)])
    return radii[:n]


GAUSSIAN = Kernel(
    lambda r: -r * r / 2,
    lambda k: (k - 1) / 2 * math.log(2) + math.lgamma((k + 1) / 2),
    lambda random, n, d: np.sqrt(random.chisquare(d, n)),
)
KERNELS = {
    "tophat": Kernel(
        lambda r: np.where(r < 1, 0.0, -np.inf),
        lambda k: -math.log(k + 1),
        lambda random, n, d: random.beta(d, 1, n),
    ),
    "epanechnikov": Kernel(
        lambda r: np.log((1 - r * r).clip(0)),
        lambda k: math.log(2 / ((k + 1) * (k + 3))),
        lambda random, n, d: np.sqrt(random.beta(d / 2, 2, n)),
    ),
    "exponential": Kernel(
        np.negative, lambda k: math.lgamma(k + 1), lambda random, n, d: random.gamma(d, size=n)
    ),
    "linear": Kernel(
        lambda r: np.log((1 - r).clip(0)),
        lambda k: -math.log((k + 1) * (k + 2)),
        lambda random, n, d: random.beta(d, 2, n),
    ),
    "cosine": Kernel(
        lambda r: np.log(np.sin(np.pi / 2 * (1 - r).clip(0))), _cosine_moment, _cosine_radii
    ),
}
