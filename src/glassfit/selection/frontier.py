"""The frontier of loss against size, and the smallest model on it that costs little."""

from collections.abc import Sequence

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.selection.validation import Candidate, Validation

# What a smaller model may cost: of the loss, and of what the whole model gains over the baseline.
# Under a long tail a true factor hardly moves the loss, and to drop it would bias every segment.
MOST_LOSS, MOST_OF_GAIN = 0.009, 0.03
# So many terms are soon read. Every term has evidence for it, so a model is made smaller still
# only if its cost, raised by this many standard errors, is little.
SOON_READ, ERRORS = 10, 1.0


def smallest_near_best(
    validation: Validation, frontier: Sequence[Candidate], baseline: Candidate
) -> Candidate:
    """The frontier runs from the smallest model to the whole one.

    More terms are taken to do no harm, so that one size's lucky score doesn't decide.
    """
    shortfall = validation.metric.shortfall
    losses = _never_rising([shortfall(one.value) for one in frontier])
    gain = max(shortfall(baseline.value) - losses[-1], 0)
    spare = losses[-1] + min(MOST_LOSS * losses[-1], MOST_OF_GAIN * gain) - losses
    for size in range(len(frontier) - 1, 0, -1):
        smaller = frontier[size - 1]
        is_short = smaller.spec.params["max_terms"] < SOON_READ
        doubt = ERRORS * validation.gap(smaller, frontier[-1]).stderr if is_short else 0
        if doubt > spare[size - 1]:
            return frontier[size]
    return frontier[0]


def _never_rising(values: list[float]) -> Floats:
    """Return their isotonic regression, by the min-max formula. SciPy's is slow to import."""
    count = len(values)
    means = {
        (a, b): sum(values[a : b + 1]) / (b + 1 - a) for b in range(count) for a in range(b + 1)
    }
    return np.array(
        [min(max(means[a, b] for b in range(k, count)) for a in range(k + 1)) for k in range(count)]
    )
