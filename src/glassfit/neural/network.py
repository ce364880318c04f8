"""A network as plain arrays, and what it computes: scaling, front layers, dense layers, output."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from math import prod
from typing import Annotated, Any, Protocol

import numpy as np
from scipy.special import expit, softmax

from glassfit.core.arrays import Array, Floats, Singles
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, OneOf, SharedDims
from glassfit.neural.activations import ACTIVATIONS, PRELU_ALPHA
from glassfit.numerics.scaling import Scaling, row_blocks
from glassfit.numerics.threads import parallel_map

Shape = tuple[int, ...]  # of one row: an image, a sequence or plain columns


class Layer(Protocol):
    """A layer in front of the dense ones. Its parameters, if any, are those of `Weighted`."""

    def after(self, shape: Shape) -> Shape:
        """What becomes of a row of this shape: () if the layer cannot take it."""

    def forward(self, x: Array) -> Array: ...

    def backward(self, x: Array, y: Array, delta: Array, gradient: Any, to_input: bool) -> Array:
        """From δ at y = forward(x), fill `gradient`, a twin layer; if `to_input`, give δ at x."""


FrontLayer = Annotated[
    Layer, OneOf("convolution-layer", "pooling-layer", "recurrent-layer", "last-step-layer")
]


@dataclass(frozen=True, eq=False)
class Weighted:
    weights: Singles
    bias: Singles


@stored("network")
@dataclass(frozen=True, eq=False)
class Network:
    """Dense layer k computes `a @ weights[k] + biases[k]`; all but the last are then activated."""

    inputs: Annotated[Scaling, SharedDims(columns="inputs")]
    front: tuple[FrontLayer, ...]
    weights: Annotated[tuple[Annotated[Singles, Dims("*", "*")], ...], Dims("layers")]
    biases: Annotated[tuple[Annotated[Singles, Dims("*")], ...], Dims("layers")]
    activation: Annotated[
        str, OneOf("identity", "logistic", "tanh", "arctan", "relu", "prelu", "elu", "softplus")
    ]
    # `alphas`: prelu's slope in each hidden layer; empty for other activations.
    alphas: Annotated[Singles, Dims("*")]
    # "multilabel" has several logistic units.
    output: Annotated[str, OneOf("identity", "exp", "logistic", "softmax", "multilabel")]
    targets: Scaling | None  # the units of an identity or exp output

    def __call__(self, X: Any) -> Floats:
        """One column per output unit, for rows in the user's units."""
        sums = np.concatenate(parallel_map(lambda rows: self.signals(X[rows])[-1], row_blocks(X)))
        if self.targets is not None:
            return self.targets.undo(np.exp(sums) if self.output == "exp" else sums)
        return np.asarray(softmax(sums, axis=1) if self.output == "softmax" else expit(sums))

    def chances(self, X: Any) -> Floats:
        """A column for each class, also where one logistic unit serves two."""
        outputs = self(X)
        return np.hstack([1 - outputs, outputs]) if self.output == "logistic" else outputs

    def signals(self, X: Any) -> list[Floats]:
        """The outputs of each dense hidden layer, and last the output units' sums."""
        return self.signals_of_standard(self.inputs.apply(X))

    def signals_of_standard(self, a: Array) -> list[Floats]:
        for layer in self.front:
            a = layer.forward(a)
        signals = [a.reshape(-1, len(self.weights[0])).astype(np.float64, copy=False)]
        for k, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True), 1):
            z = signals[-1] @ weights.astype(np.float64) + bias
            hidden = k < len(self.weights)
            signals.append(
                ACTIVATIONS[self.activation](z, *self.alphas[k - 1 : k]) if hidden else z
            )
        return signals[1:]

    @property
    def n_outputs(self) -> int:
        return len(self.biases[-1])

    def takes(self, shape: Shape) -> bool:
        flat = self._after_front(shape)
        return shape[-1] == len(self.inputs.center) and flat == len(self.weights[0])

    def _after_front(self, shape: Shape) -> int:
        for layer in self.front:
            shape = layer.after(shape)
        return prod(shape) if shape else 0

    def _is_consistent(self) -> bool:
        if not (self.weights and all(weights.size for weights in self.weights)):
            return False
        n, sizes = len(self.inputs.center), [len(self.weights[0]), *map(len, self.biases)]
        # Only an estimator knows its images' size, so one step or one pixel is tried here.
        fed = self._after_front((1, n)) or self._after_front((1, 1, n))
        restored = len(self.targets.center) if self.targets else None
        return (
            fed > 0
            and sizes[0] % fed == 0
            and [weights.shape for weights in self.weights] == list(pairwise(sizes))
            and len(self.alphas) == (len(self.weights) - 1 if self.activation == "prelu" else 0)
            and restored == (self.n_outputs if self.output in ("identity", "exp") else None)
            and (self.output != "logistic" or self.n_outputs == 1)
        )

    def arrays(self) -> list[Singles]:
        """Every parameter, in their order in the flat vector: first the weights, then the rest."""
        front = [layer for layer in self.front if isinstance(layer, Weighted)]
        weights, biases = [layer.weights for layer in front], [layer.bias for layer in front]
        return [*self.weights, *weights, *biases, *self.biases, self.alphas]

    @property
    def n_weights(self) -> int:
        front = [layer.weights for layer in self.front if isinstance(layer, Weighted)]
        return sum(weights.size for weights in [*self.weights, *front])

    def starts(self) -> Callable[[Singles], int]:
        """A function that tells where one of these arrays begins in the flat vector."""
        arrays = self.arrays()
        ends = np.cumsum([array.size for array in arrays])
        start = {id(array): int(end) - array.size for array, end in zip(arrays, ends, strict=True)}
        return lambda array: start[id(array)]

    def flat(self) -> Singles:
        return np.concatenate([array.ravel() for array in self.arrays()])

    def on(self, flat: Singles) -> "Network":
        """A network of the same shape whose parameters are views of `flat`."""
        start = self.starts()

        def view(array: Singles) -> Singles:
            return flat[start(array) : start(array) + array.size].reshape(array.shape)

        def twin(layer: Any) -> Any:
            if not isinstance(layer, Weighted):
                return layer
            return replace(layer, weights=view(layer.weights), bias=view(layer.bias))

        return replace(
            self,
            front=tuple(map(twin, self.front)),
            weights=tuple(map(view, self.weights)),
            biases=tuple(map(view, self.biases)),
            alphas=view(self.alphas),
        )


def random_weights(shape: tuple[int, ...], gain: float, rng: np.random.Generator) -> Singles:
    """Uniform weights that multiply the variance of a signal by `gain`. The last axis is units."""
    limit = np.sqrt(3 * gain / np.prod(shape[:-1]))
    return rng.uniform(-limit, limit, shape).astype(np.float32)


def random_dense(sizes: list[int], activation: str, rng: np.random.Generator) -> dict[str, Any]:
    """The dense fields of an untrained `Network` whose layers have these widths."""
    gain = 16 if activation == "logistic" else 1  # its slope at 0 is only a quarter
    weights = [random_weights(shape, gain, rng) for shape in pairwise(sizes[:-1])]
    biases = [rng.uniform(-1, 1, n).astype(np.float32) / m**0.5 for m, n in pairwise(sizes[:-1])]
    return {
        "weights": (*weights, random_weights((sizes[-2], sizes[-1]), 0.25, rng)),
        "biases": (*biases, np.zeros(sizes[-1], dtype=np.float32)),
        "activation": activation,
        "alphas": np.full(len(weights) * (activation == "prelu"), PRELU_ALPHA, dtype=np.float32),
    }
