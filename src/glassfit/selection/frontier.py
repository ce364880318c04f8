"""The frontier of loss against size, and the smallest model on it that costs little."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import isotonic_regression

from glassfit.selection.validation import Candidate, Validation

# What a smaller model may cost: of the loss, and of what the whole model gains over the baseline.
# Under a long tail a true factor hardly moves the loss, and to drop it would bias every segment.
MOST_LOSS, MOST_OF_GAIN = 0.009, 0.03


def smallest_near_best(
    validation: Validation, frontier: Sequence[Candidate], baseline: Candidate
) -> Candidate:
    """The frontier runs from the smallest model to the whole one.

    More terms are taken to do no harm, so that one size's lucky score doesn't decide.
    """
    shortfall = validation.metric.shortfall
    losses = isotonic_regression([shortfall(one.value) for one in frontier], increasing=False).x
    gain = max(shortfall(baseline.value) - losses[-1], 0)
    enough = losses <= losses[-1] + min(MOST_LOSS * losses[-1], MOST_OF_GAIN * gain)
    return frontier[int(np.argmax(enough))]
