"""L-BFGS on all the rows at once, which suits few rows. Each of its steps counts as an epoch."""

from collections.abc import Callable

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.neural.network import Network
from glassfit.neural.training.dense import Step
from glassfit.neural.training.descent import Optimizer
from glassfit.neural.training.passes import Examples, NetworkPass
from glassfit.numerics.threads import check_interrupt
from glassfit.optimize.lbfgs import lbfgs
from glassfit.optimize.line_search import Point

PASS_ROWS = 256


class FullBatch:
    """It stands in for `MiniBatches`. It has `settled` once no derivative is above `tol`."""

    batches = 1

    def __init__(
        self, network: Network, optimizer: Optimizer, examples: Examples, step: Step, tol: float
    ) -> None:
        self.network, self.optimizer, self.examples, self.step = network, optimizer, examples, step
        self.tol, self.settled, self.evaluations = tol, False, 0
        self.epoch_work = len(examples.weights) * network.n_weights
        self._pass = NetworkPass(network, optimizer.theta.copy(), PASS_ROWS * examples.steps)
        self._decay = step.decay * (np.arange(len(optimizer.theta)) < step.n_weights)
        start = self._evaluate(optimizer.theta.astype(np.float64))
        self._points = lbfgs(self._evaluate, start, lambda _: np.copy)
        self._point = next(self._points)

    def epoch(self, rate: float, advance: Callable[[float], None]) -> float:
        """Take one step, whose length a line search finds, and return the mean loss after it."""
        following = next(self._points, None)  # None if float32 shows no way downhill
        stalled = following is None or following.value >= self._point.value
        point = self._point = following or self._point
        self.settled = stalled or bool(np.abs(point.gradient).max() <= self.tol)
        self.optimizer.theta[:] = self.optimizer.average[:] = point.x
        self.optimizer.steps += 1
        self.optimizer.epochs += 1
        advance(1)
        return point.value - float(self._decay * point.x @ point.x) / 2

    def _evaluate(self, theta: Floats) -> Point:
        n, loss, gradient = len(self.examples.weights), 0.0, np.zeros(len(theta))
        self._pass.theta[:] = theta
        self.evaluations += 1
        for first in range(0, n, PASS_ROWS):
            check_interrupt()
            loss += self._pass(self.examples.take(slice(first, first + PASS_ROWS)), back=True)
            gradient += self._pass.gradient
        pull = self._decay * theta
        return Point(theta, loss / n + float(pull @ theta) / 2, gradient / n + pull)
