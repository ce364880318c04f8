"""How far to go along a direction that leads downhill."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats

ROUNDING = 1e-13  # a change in a value below this share of its size may be rounding error
MOST_TRIALS = 40


class Point(NamedTuple):
    """A function at x. The Hessian, if there is one, is over the flattened x."""

    x: Floats
    value: float
    gradient: Floats
    hessian: Floats | None = None


Evaluate = Callable[[Floats], Point]


def line_search(evaluate: Evaluate, start: Point, direction: Floats) -> Point | None:
    """The whole step if it lowers the value enough (Armijo's rule), or a part; None if none does.

    Near a minimum the fall is lost in rounding, and the slope, which is not, decides instead.
    """
    slope, t = float(np.vdot(start.gradient, direction)), 1.0
    for _ in range(MOST_TRIALS if slope < 0 else 0):
        trial = evaluate(start.x + t * direction)
        rise = trial.value - start.value
        if abs(rise) <= ROUNDING * abs(start.value):
            if np.vdot(trial.gradient, direction) <= -0.8 * slope:
                return trial
        elif rise <= 1e-4 * t * slope:
            return trial
        lowest = -slope * t / (2 * (rise - slope * t)) if rise > 0 else 0.5  # of the parabola
        t *= max(0.1, lowest)
    return None
