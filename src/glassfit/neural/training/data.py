"""Rows in the user's units, and the untrained network that is scaled to them."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from glassfit.core.arrays import Array, Floats
from glassfit.neural.network import Layer, Network, random_dense
from glassfit.neural.training.passes import Examples
from glassfit.numerics.scaling import Scaling


class Data(NamedTuple):
    """Checked rows in the user's units. The targets' last axis is the output units."""

    X: Any
    targets: Array
    weights: Floats

    @classmethod
    def of(cls, X: Any, targets: Array, weights: Floats | None) -> Self:
        """Keep only the rows that have some weight."""
        if weights is None or weights.all():
            return cls(X, targets, np.ones(len(targets)) if weights is None else weights)
        return cls(*(part[np.flatnonzero(weights)] for part in (X, targets, weights)))

    def standard(self, network: Network) -> Examples:
        targets = network.targets.singles(self.targets) if network.targets else self.targets
        weights = (self.weights / self.weights.mean()).astype(np.float32)
        return Examples(network.inputs.singles(self.X), targets.astype(np.float32), weights)


def untrained(
    data: Data,
    sizes: list[int],
    activation: str,
    output: str,
    rng: np.random.Generator,
    front: tuple[Layer, ...] = (),
) -> Network:
    """`sizes` are the number of inputs to the dense layers, and then each hidden layer's width."""
    return Network(
        inputs=Scaling.of(data.X, data.weights),
        front=front,
        output=output,
        targets=_target_units(output, data),
        **random_dense([*sizes, data.targets.shape[-1]], activation, rng),
    )


def rescaled(network: Network, data: Data) -> Network:
    """The scaling follows all rows seen so far, as a stream's first few may be unlike the rest."""
    targets = network.targets
    if targets and (latest := _target_units(network.output, data)):
        targets = targets.merged(latest)
    inputs = network.inputs.merged(Scaling.of(data.X, data.weights))
    return replace(network, inputs=inputs, targets=targets)


def _target_units(output: str, data: Data) -> Scaling | None:
    """Counts must keep their 0, so they are only divided by their mean."""
    if output not in ("identity", "exp"):
        return None
    units = Scaling.of(data.targets, data.weights)
    if output == "identity":
        return units
    return replace(units, center=0 * units.center, spread=units.center + (units.center == 0))
