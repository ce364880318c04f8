"""One epoch of mini-batch gradient descent, for any network.

A small network of dense layers takes many steps per compiled call. A large one, or one with front
layers, takes its steps from Python, each batch cut into shards that run side by side. The shards
depend on the shapes alone, so the number of threads never changes a result.
"""

from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from math import prod
from typing import Annotated

import numpy as np

from glassfit.core.arrays import Ints, Singles
from glassfit.core.storage import stored
from glassfit.core.storage.marks import REQUIRED, Dims, NonNegativeInt
from glassfit.neural.network import Network
from glassfit.neural.training import dense
from glassfit.neural.training.passes import Examples, NetworkPass, sharded_gradient
from glassfit.numerics.threads import check_interrupt

# Work is counted as the multiplications of a forward pass.
STRETCH_WORK = 1 << 28  # between two chances to interrupt
SHARD_WORK = 6_000_000  # less than this doesn't repay waking a thread


@stored("network-optimizer")
@dataclass(eq=False)
class Optimizer:
    """Where descent stands: `dense.update`'s state, after so many steps and epochs."""

    state: Annotated[Singles, Dims(4, "*")]
    seed: NonNegativeInt
    steps: Annotated[NonNegativeInt, REQUIRED] = 0
    epochs: Annotated[NonNegativeInt, REQUIRED] = 0

    @staticmethod
    def at(network: Network, rng: np.random.Generator) -> "Optimizer":
        theta, rest = network.flat(), np.zeros_like(network.flat())
        return Optimizer(np.stack([theta, rest, rest, theta]), seed=int(rng.integers(1 << 32)))

    @property
    def theta(self) -> Singles:
        return np.asarray(self.state[0])

    @property
    def average(self) -> Singles:
        return np.asarray(self.state[3])


@dataclass
class MiniBatches:
    """Epochs over one set of examples, in batches whose sizes differ by at most one row."""

    network: Network
    optimizer: Optimizer
    examples: Examples
    step: dense.Step
    batch_size: int
    shuffle: bool
    max_norm: float  # a longer gradient is shortened to this, in steps taken from Python
    augment: Callable[[Singles, np.random.Generator], Singles] = lambda inputs, _: inputs

    def __post_init__(self) -> None:
        n, theta = len(self.examples.weights), self.optimizer.theta
        self.batches = -(-n // self.batch_size)
        self._bounds = np.arange(self.batches + 1) * n // self.batches
        work = self.batch_size * self._work_per_row()
        # Each shard writes a whole gradient, so it needs many rows, or front layers' work, as well.
        most = min(work // SHARD_WORK, self.batch_size // (32 if self.network.front else 64))
        shards = 1 << (max(most, 1).bit_length() - 1)
        rows = -(-self.batch_size // shards) * self.examples.steps
        self._passes = [NetworkPass(self.network, theta, rows) for _ in range(shards)]
        self.epoch_work = work * self.batches
        self._compiled = shards == 1 and not self.network.front
        self._stretch = max(min(STRETCH_WORK // work, 256), 1) if self._compiled else 1

    def _work_per_row(self) -> int:
        """At most this: a front layer's weights are used once for each pixel or time step."""
        dense_weights = sum(weights.size for weights in self.network.weights)
        uses = prod(self.examples.inputs.shape[1:-1])
        return dense_weights + uses * (self.network.n_weights - dense_weights)

    def epoch(self, rate: float, advance: Callable[[float], None]) -> float:
        """Take one step per batch, and return the mean loss met on the way."""
        n, total = len(self.examples.weights), 0.0
        rng = np.random.default_rng([self.optimizer.seed, self.optimizer.epochs])
        order = rng.permutation(n) if self.shuffle else np.arange(n)
        seeds = rng.integers(1 << 32, size=self.batches)
        with ThreadPoolExecutor(len(self._passes)) as pool:  # it starts no thread until asked
            for first in range(0, self.batches, self._stretch):
                check_interrupt()
                edges = self._bounds[first : first + self._stretch + 1]
                rows = self.examples.take(order[edges[0] : edges[-1]])
                rows = rows._replace(inputs=self.augment(rows.inputs, rng))
                if self._compiled:
                    total += self._many_steps(rows, edges - edges[0], seeds[first:], rate)
                else:
                    total += self._one_step(rows, int(seeds[first]), rate, pool)
                self.optimizer.steps += len(edges) - 1
                advance(len(rows.weights) / n)
        self.optimizer.epochs += 1
        return total / n

    def _many_steps(self, rows: Examples, bounds: Ints, seeds: Ints, rate: float) -> float:
        stack, state, t = self._passes[0].stack, self.optimizer.state, self.optimizer.steps
        return dense.descend(stack, self.step, state, rows, bounds, seeds, rate, t)

    def _one_step(self, batch: Examples, seed: int, rate: float, pool: Executor) -> float:
        loss = sharded_gradient(self._passes, batch, self.step.dropout, seed, pool)
        gradient, n = self._passes[0].gradient, len(batch.weights)
        if self.max_norm < np.inf:
            norm = float(np.linalg.norm(gradient.astype(np.float64))) / n
            gradient *= self.max_norm / max(norm, self.max_norm)
        dense.update(self.step, self.optimizer.state, gradient, n, rate, self.optimizer.steps + 1)
        return loss
