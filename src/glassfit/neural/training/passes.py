"""A batch's loss and gradient: forward and backward through every layer of a network."""

from concurrent.futures import Executor
from math import prod
from typing import Any, NamedTuple

import numpy as np

from glassfit.core.arrays import Ints, Singles
from glassfit.neural.network import Network
from glassfit.neural.training import dense
from glassfit.numerics.threads import check_interrupt, thread_count


class Examples(NamedTuple):
    """Rows in standard units. The weights average 1."""

    inputs: Singles
    targets: Singles
    weights: Singles

    def take(self, rows: Any) -> "Examples":
        return Examples(self.inputs[rows], self.targets[rows], self.weights[rows])

    @property
    def steps(self) -> int:
        """How many targets a row has in time: 1, unless it is a sequence."""
        return prod(self.targets.shape[1:-1])


class NetworkPass:
    """The buffers for so many rows of dense input, and the layers as views of `theta`."""

    def __init__(self, network: Network, theta: Singles, rows: int) -> None:
        layers = _layout(network)
        buffers = np.empty((3, len(layers) + 1, rows * layers[:, :2].max()), dtype=np.float32)
        unit, output = dense.UNITS.index(network.activation), dense.OUTPUTS.index(network.output)
        to_input, (signal, slope, negative) = bool(network.front), buffers
        self.theta, self.gradient = theta, np.zeros_like(theta)
        self.stack = dense.Stack(
            layers, unit, output, to_input, signal, slope, negative, self.gradient
        )
        self.front = network.on(theta).front if network.front else ()
        self.twins = network.on(self.gradient).front if network.front else ()

    def __call__(
        self, batch: Examples, dropout: float = 0.0, seed: int = 0, *, back: bool
    ) -> float:
        """The batch's summed loss; with `back`, `gradient` is filled too."""
        signals = [batch.inputs]
        for layer in self.front:
            signals.append(layer.forward(signals[-1]))
        delta = self.stack.signal[0, : signals[-1].size].reshape(signals[-1].shape)
        delta[:] = signals[-1]
        targets = batch.targets.reshape(-1, batch.targets.shape[-1])
        weights = (batch.weights / np.float32(batch.steps)).repeat(batch.steps)
        loss = dense.propagate(self.stack, self.theta, targets, weights, dropout, seed, back)
        for k in reversed(range(len(self.front) if back else 0)):
            delta = self.front[k].backward(signals[k], signals[k + 1], delta, self.twins[k], k > 0)
        return loss


def _layout(network: Network) -> Ints:
    start, layers = network.starts(), []
    for k, (weights, bias) in enumerate(zip(network.weights, network.biases, strict=True)):
        alpha_at = start(network.alphas) + k if k < len(network.alphas) else 0
        layers.append((*weights.shape, start(weights), start(bias), alpha_at))
    return np.array(layers)


def sharded_gradient(
    passes: list[NetworkPass], batch: Examples, dropout: float, seed: int, pool: Executor
) -> float:
    """The batch's summed loss, with its gradient in `passes[0]`. Each pass takes one shard."""
    rows, shards, losses = len(batch.weights), len(passes), [0.0] * len(passes)
    lanes = min(thread_count(), shards)

    def run(lane: int) -> None:
        for k in range(lane, shards, lanes):
            shard = batch.take(slice(k * rows // shards, (k + 1) * rows // shards))
            losses[k] = passes[k](shard, dropout, seed + (k << 16), back=True)

    others = [pool.submit(run, lane) for lane in range(1, lanes)]
    run(0)
    for other in others:
        other.result()
    for later in passes[1:]:
        passes[0].gradient += later.gradient
    return sum(losses)


def mean_loss(network: Network, theta: Singles, examples: Examples) -> float:
    """The weighted mean loss at these parameters, without dropout or penalty."""
    size, total = 32 if network.front else 256, 0.0
    forward = NetworkPass(network, theta, size * examples.steps)
    for first in range(0, len(examples.weights), size):
        check_interrupt()
        total += forward(examples.take(slice(first, first + size)), back=False)
    return total / float(examples.weights.sum(dtype=np.float64))
