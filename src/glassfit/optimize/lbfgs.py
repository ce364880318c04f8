"""Limited-memory BFGS: Newton's method with H⁻¹ pieced together from the last few steps.

Each step s, with the change y that it made in the gradient, shows that H·s ≈ y. Those pairs correct
a first guess at H⁻¹, the preconditioner, which is renewed from time to time as H changes.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import count

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.optimize.line_search import Evaluate, Point, line_search

MEMORY = 20
RENEWAL = 20  # steps between preconditioners

Preconditioner = Callable[[Floats], Floats]


def lbfgs(
    evaluate: Evaluate, start: Point, precondition: Callable[[Point], Preconditioner]
) -> Iterator[Point]:
    """The iterates from `start` on, until the caller has enough or no step leads downhill."""
    pairs: deque[tuple[Floats, Floats]] = deque(maxlen=MEMORY)
    point = start
    for iteration in count():
        yield point
        if iteration % RENEWAL == 0:
            guess = precondition(point)
        following = line_search(evaluate, point, _two_loops(-point.gradient, pairs, guess))
        if following is None:
            return
        s, y = following.x - point.x, following.gradient - point.gradient
        if (curvature := np.vdot(s, y)) > 0:
            pairs.append((s / np.sqrt(curvature), y / np.sqrt(curvature)))
        point = following


def _two_loops(v: Floats, pairs: Sequence[tuple[Floats, Floats]], guess: Preconditioner) -> Floats:
    """H⁻¹·v. Each pair is scaled so that s·y = 1."""
    shares = []
    for s, y in reversed(pairs):
        shares.append(np.vdot(s, v))
        v = v - shares[-1] * y
    v = guess(v)
    if pairs:
        v = v / np.vdot(pairs[-1][1], guess(pairs[-1][1]))
    for (s, y), share in zip(pairs, reversed(shares), strict=True):
        v = v + (share - np.vdot(y, v)) * s
    return v
