"""Restore a row x̃ that Gaussian noise corrupted: climb to a maximum of p(x̃ | x)·p(x).

With p a mixture of bandwidth h, noise σ, and m(x) the mean of the mixture's rows as seen from x,

    x ← (h²·x̃ + σ²·m(x)) / (h² + σ²)

is an EM step, so it never goes downhill. On a ridge it crawls, so each row stretches its step by
the curvature met in the last one (Barzilai and Borwein), and undoes a stretch that loses height.
"""

from collections.abc import Iterator

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import warn
from glassfit.learners.unsupervised.mixture import Mixture

MOST_STEPS = 2000
# Lengths are in units of the width of a peak of p(x̃ | x)·p(x).
TOLERANCE = 1e-7
NUDGE = 1e-4  # a row exactly between two peaks has no slope to follow until it is moved
LONGEST_STRETCH = 1.0  # further could cross a valley


def climb(
    mixture: Mixture, noisy: Floats, noise: Floats, without: Ints | None = None
) -> Iterator[Floats]:
    """The rows as given, then after each step. A column whose noise is 0 does not move."""
    trust = noise / np.hypot(noise, mixture.bandwidth)
    width = mixture.bandwidth * trust
    unit, noise = np.where(width > 0, width, np.inf), np.where(noise > 0, noise, np.inf)
    rounding = 16 * np.spacing(np.abs(mixture.rows).max(axis=0))

    def survey(points: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """The logarithm of the height at each point, and the EM step from it."""
        prior, mean = mixture.log_density_and_mean(
            points, None if without is None else without[rows]
        )
        back = noisy[rows] - points
        height = prior - 0.5 * ((back / noise) ** 2).sum(axis=1)
        return height, back + trust**2 * (mean - noisy[rows])

    yield noisy
    active = np.arange(len(noisy))
    points = noisy + NUDGE * width * np.cos(np.arange(len(width)))
    height, step = survey(points, active)
    stretch = np.ones(len(noisy))
    for _ in range(MOST_STEPS):
        trial = points[active] + stretch[active, None] * step[active]
        new_height, new_step = survey(trial, active)
        better = (new_height >= height[active]) | (stretch[active] == 1)
        stretched = _stretch(stretch[active], step[active] / unit, new_step / unit)
        stretch[active] = np.where(better, stretched, 1)
        moved = active[better]
        points[moved] = trial[better]
        height[moved], step[moved] = new_height[better], new_step[better]
        yield points.copy()
        least = TOLERANCE * width + np.maximum(rounding, 16 * np.spacing(np.abs(points[active])))
        active = active[(np.abs(step[active]) > least).any(axis=1)]
        if not len(active):
            return
    warn(f"{len(active):,} rows were still climbing after {MOST_STEPS:,} steps of denoising.")


def _stretch(last: Floats, before: Floats, after: Floats) -> Floats:
    """Return the factor for the step `after`, given that `last` times `before` led to it."""
    tiny = np.finfo(float).tiny ** 0.25
    flattening = (before * (before - after)).sum(axis=1)
    to_the_top = last * (before**2).sum(axis=1) / np.maximum(flattening, tiny)
    allowed = LONGEST_STRETCH / np.maximum(np.linalg.norm(after, axis=1), tiny)
    stretch: Floats = np.maximum(np.minimum(to_the_top, allowed), 1)
    return stretch
