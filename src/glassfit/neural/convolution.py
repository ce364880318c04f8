"""Convolution and pooling over images of shape (n, height, width, channels).

A convolution is a dense layer applied to every patch of the image with the same weights:

    forward     y = patches·W + b
    backward    ∂W = patchesᵀ·δ,  ∂b = Σδ,  and δ·Wᵀ is added back to where each patch came from

Pooling hands δ to one pixel of each window, and the backward pass skips the zeros that leaves.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from glassfit.core.arrays import Array, Singles
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, PositiveInt
from glassfit.neural.network import Shape, Weighted
from glassfit.numerics.jit import kernel

at = np.uint64  # an unsigned index is not tested for counting from the end, so its loop vectorises


@stored("convolution-layer")
@dataclass(frozen=True, eq=False)
class Convolution(Weighted):
    """`weights` is (size, size, channels, filters). Zeros around the image keep its size."""

    weights: Annotated[Singles, Dims("size", "size", "channels", "filters")]
    bias: Annotated[Singles, Dims("filters")]

    def after(self, shape: Shape) -> Shape:
        size, _, channels, filters = self.weights.shape
        return (*shape[:2], filters) if size % 2 and shape[2:] == (channels,) else ()

    def forward(self, x: Array) -> Singles:
        from glassfit.numerics.simd import patches

        return patches.convolve(x, self.weights, self.bias)

    def backward(
        self, x: Array, y: Array, delta: Array, gradient: Weighted, to_input: bool
    ) -> Singles:
        from glassfit.numerics.simd import patches

        errors = delta.reshape(-1, len(self.bias))
        np.dot(np.ones(len(errors), np.float32), errors, out=gradient.bias)
        if not to_input:  # the first layer, whose few channels would leave a run nearly empty
            gradient.weights[:] = patches.weights_gradient(x, delta, len(self.weights))
            return x
        gradient.weights[:], below = patches.sparse_gradients(x, self.weights, delta)
        return below


@stored("pooling-layer")
@dataclass(frozen=True)
class Pooling:
    """relu of each window's largest value: the same as the largest relu, for less work.

    Windows at the edge may be cut short. δ goes to the first value that reached the maximum.
    """

    size: PositiveInt

    def after(self, shape: Shape) -> Shape:
        return (*(-(-n // self.size) for n in shape[:2]), shape[2]) if len(shape) == 3 else ()

    def forward(self, x: Array) -> Singles:
        y = np.zeros((len(x), *self.after(x.shape[1:])), dtype=np.float32)
        _pool(x, self.size, y)
        return y

    def backward(self, x: Array, y: Array, delta: Array, gradient: None, to_input: bool) -> Singles:
        below = np.empty_like(x)
        _pool_back(x, self.size, y, delta.copy(), below)
        return below


@kernel()
def _pool(x: Singles, size: int, y: Singles) -> None:
    n, height, width, channels = x.shape
    for image in range(n):
        for i in range(height):
            for j in range(width):
                window = image, at(i // size), at(j // size)
                for c in range(channels):
                    y[*window, c] = max(y[*window, c], x[image, i, j, c])


@kernel()
def _pool_back(x: Singles, size: int, y: Singles, delta: Singles, below: Singles) -> None:
    n, height, width, channels = x.shape
    for image in range(n):
        for i in range(height):
            for j in range(width):
                window = image, at(i // size), at(j // size)
                for c in range(channels):
                    value, owed = x[image, i, j, c], delta[*window, c]
                    paid = owed if (value == y[*window, c]) & (value > 0) else np.float32(0)
                    below[image, i, j, c], delta[*window, c] = paid, owed - paid
