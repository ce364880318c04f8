"""One pass of mini-batch gradient descent over the examples, for any network.

A network of dense layers alone takes many steps per compiled call. One with front layers takes
its steps from Python, each batch cut into shards that run side by side.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import prod
from typing import Any, NamedTuple

import numpy as np

from glassfit.neural import dense
from glassfit.neural.network import Network
from glassfit.numerics.arrays import Ints, Singles
from glassfit.numerics.threads import check_interrupt, parallel_map
from glassfit.storage import stored

STRETCH = 1 << 28  # multiplications in a forward pass between two chances to interrupt
SHARD_WORK = 1 << 22  # fewer multiplications than this don't repay a thread
SHARD_ROWS = 32


class Examples(NamedTuple):
    """Rows in standard units. The weights average 1."""

    inputs: Singles
    targets: Singles
    weights: Singles

    def take(self, rows: Any) -> "Examples":
        return Examples(*(part[rows] for part in self))


@stored("network-optimizer")
@dataclass(eq=False)
class Optimizer:
    """Where descent stands: `dense.update`'s state, after so many steps and epochs."""

    state: Singles
    seed: int
    steps: int = 0
    epochs: int = 0

    @staticmethod
    def at(network: Network, seed: int) -> "Optimizer":
        theta = network.flat()
        return Optimizer(np.stack([theta, 0 * theta, 0 * theta, theta]), seed)

    @property
    def average(self) -> Singles:
        return self.state[3]  # type: ignore[no-any-return]


class Pass:
    """Forward and backward through every layer, with buffers for so many dense rows."""

    def __init__(self, network: Network, theta: Singles, rows: int) -> None:
        start, hidden = network.starts(), len(network.alphas)
        layers = np.array(
            [
                (
                    *weights.shape,
                    start(weights),
                    start(bias),
                    (start(network.alphas) + k) * (k < hidden),
                )
                for k, (weights, bias) in enumerate(
                    zip(network.weights, network.biases, strict=True)
                )
            ]
        )
        buffers = np.empty((3, len(layers) + 1, rows * layers[:, :2].max()), dtype=np.float32)
        kinds = dense.UNITS.index(network.activation), dense.OUTPUTS.index(network.output)
        self.stack = dense.Stack(
            layers, *kinds, bool(network.front), *buffers, np.zeros_like(theta)
        )
        self.theta = theta
        self.front = network.on(theta).front if network.front else ()
        self.gradients = network.on(self.stack.gradient).front if network.front else ()

    def __call__(self, batch: Examples, dropout: float = 0, seed: int = 0, *, back: bool) -> float:
        """The batch's summed loss; with `back`, its gradient is left in `stack.gradient`."""
        signals = [batch.inputs]
        for layer in self.front:
            signals.append(layer.forward(signals[-1]))
        delta = self.stack.signal[0, : signals[-1].size].reshape(signals[-1].shape)
        delta[:] = signals[-1]
        targets = batch.targets.reshape(-1, batch.targets.shape[-1])
        weights = np.repeat(batch.weights, len(targets) // len(batch.weights))
        weights *= len(batch.weights) / len(targets)  # a sequence's loss is its steps' mean
        loss = dense.propagate(self.stack, self.theta, targets, weights, float(dropout), seed, back)
        for k in reversed(range(len(self.front) if back else 0)):
            delta = self.front[k].backward(
                signals[k], signals[k + 1], delta, self.gradients[k], k > 0
            )
        return loss


def _dense_rows(examples: Examples, rows: int) -> int:
    return rows * prod(examples.targets.shape[1:-1])


def mean_loss(network: Network, theta: Singles, examples: Examples) -> float:
    """The weighted mean loss at these parameters, without dropout or penalty."""
    size, total = SHARD_ROWS if network.front else 256, 0.0
    forward = Pass(network, theta, _dense_rows(examples, size))
    for first in range(0, len(examples.weights), size):
        check_interrupt()
        total += forward(examples.take(slice(first, first + size)), back=False)
    return total / float(examples.weights.sum(dtype=np.float64))


@dataclass
class Descent:
    """Epochs over one set of examples, in batches whose sizes differ by at most one row."""

    network: Network
    optimizer: Optimizer
    examples: Examples
    step: dense.Step
    batch_size: int
    shuffle: bool
    max_norm: float  # a longer gradient is shortened to this; only where there are front layers

    def epoch(self, rate: float, advance: Callable[[float], None]) -> float:
        """Take one step per batch, and return the mean loss met on the way."""
        n = len(self.examples.weights)
        rng = np.random.default_rng([self.optimizer.seed, self.optimizer.epochs])
        order = rng.permutation(n) if self.shuffle else np.arange(n)
        bounds = _even_bounds(n, self.batch_size)
        seeds = rng.integers(1 << 32, size=len(bounds) - 1)
        work = self.batch_size * self.optimizer.average.size
        stretch, total = 1 if self.network.front else max(STRETCH // max(work, 1 << 20), 1), 0.0
        for first in range(0, len(seeds), stretch):
            check_interrupt()
            edges = bounds[first : first + stretch + 1]
            rows = self.examples.take(order[edges[0] : edges[-1]])
            total += self._steps(rows, edges - edges[0], seeds[first : first + stretch], rate)
            self.optimizer.steps += len(edges) - 1
            advance(len(rows.weights) / n)
        self.optimizer.epochs += 1
        return total / n

    def _steps(self, rows: Examples, bounds: Ints, seeds: Ints, rate: float) -> float:
        state, t = self.optimizer.state, self.optimizer.steps
        if not self.network.front:
            stack = self._passes[0].stack
            return dense.descend(stack, self.step, state, rows, bounds, seeds, rate, t)
        n = len(rows.weights)
        loss, gradient = self._gradient(rows, int(seeds[0]))
        if self.max_norm < np.inf and (norm := np.linalg.norm(gradient) / n) > self.max_norm:
            gradient *= self.max_norm / norm
        dense.update(self.step, state, gradient, n, rate, t + 1)
        return loss

    def _gradient(self, batch: Examples, seed: int) -> tuple[float, Singles]:
        shards = list(pairwise(_even_bounds(len(batch.weights), self._shard_rows)))

        def run(k: int) -> float:
            shard = batch.take(slice(*shards[k]))
            return self._passes[k](shard, self.step.dropout, seed + (k << 16), back=True)

        loss = sum(parallel_map(run, range(len(shards))))
        gradient = self._passes[0].stack.gradient
        for other in self._passes[1 : len(shards)]:
            gradient += other.stack.gradient
        return loss, gradient

    @cached_property
    def _shard_rows(self) -> int:
        """Set by the shapes alone, so that the number of threads never changes a result."""
        heavy = self.network.front and SHARD_ROWS * self.optimizer.average.size >= SHARD_WORK
        return SHARD_ROWS if heavy else self.batch_size

    @cached_property
    def _passes(self) -> list[Pass]:
        rows, theta = _dense_rows(self.examples, self._shard_rows), self.optimizer.state[0]
        return [
            Pass(self.network, theta, rows) for _ in range(0, self.batch_size, self._shard_rows)
        ]


def _even_bounds(n: int, most: int) -> Ints:
    parts = -(-n // most)
    return np.arange(parts + 1) * n // parts
