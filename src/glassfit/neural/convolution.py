"""Convolution and pooling over images of shape (n, height, width, channels).

A convolution is a dense layer applied to every patch of the image with the same weights. So each
image is unfolded into one row per patch, small enough to stay in the cache, and BLAS does the rest:

    forward     y = patches·W + b
    backward    ∂W = patchesᵀ·δ,  ∂b = Σδ,  and δ·Wᵀ is added back to where each patch came from
"""

from dataclasses import dataclass

import numpy as np

from glassfit.neural.network import Shape, Weighted
from glassfit.numerics.arrays import Array, Singles
from glassfit.numerics.jit import kernel
from glassfit.storage import stored

at = np.uint64  # an unsigned index is not tested for counting from the end, so its loop vectorises


@stored("convolution-layer")
@dataclass(frozen=True, eq=False)
class Convolution(Weighted):
    """`weights` is (size, size, channels, filters). Zeros around the image keep its size."""

    def after(self, shape: Shape) -> Shape:
        size, _, channels, filters = self.weights.shape
        return (*shape[:2], filters) if size % 2 and shape[2:] == (channels,) else ()

    def forward(self, x: Array) -> Singles:
        y = np.empty((*x.shape[:3], len(self.bias)), dtype=np.float32)
        # Copies are writable, whatever memory the model lives in: one array type for the kernel.
        _convolve(np.array(x, np.float32, order="C"), self.weights.copy(), self.bias.copy(), y)
        return y

    def backward(
        self, x: Array, y: Array, delta: Array, gradient: Weighted, to_input: bool
    ) -> Singles:
        below = np.zeros_like(x)
        _convolve_back(x, self.weights, delta, gradient.weights, gradient.bias, below, to_input)
        return below


@stored("pooling-layer")
@dataclass(frozen=True)
class Pooling:
    """relu of each window's largest value: the same as the largest relu, for less work.

    Windows at the edge may be cut short. δ goes to the first value that reached the maximum.
    """

    size: int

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
def _fold(image: Singles, size: int, patches: Singles, back: bool) -> None:
    """Copy each patch of the image to its row of `patches`; or, with `back`, add it to the image.

    Cells of `patches` that lie off the image are never touched, so they keep their zeros.
    """
    height, width, channels = image.shape
    pixels, cells, half = image.ravel(), patches.ravel(), size // 2
    for i in range(height):
        for j in range(width):
            left, right = max(j - half, 0), min(j + half + 1, width)
            for row in range(max(i - half, 0), min(i + half + 1, height)):
                pixel = (row * width + left) * channels
                cell = (
                    ((i * width + j) * size + row - i + half) * size + left - j + half
                ) * channels
                if back:
                    for t in range((right - left) * channels):
                        pixels[at(pixel + t)] += cells[at(cell + t)]
                else:
                    for t in range((right - left) * channels):
                        cells[at(cell + t)] = pixels[at(pixel + t)]


@kernel(fastmath={"contract"})
def _convolve(x: Singles, weights: Singles, bias: Singles, y: Singles) -> None:
    n, height, width, filters = y.shape
    matrix = weights.reshape(-1, filters)
    patches = np.zeros((height * width, len(matrix)), dtype=np.float32)
    for image in range(n):
        _fold(x[image], len(weights), patches, False)
        sums = y[image].reshape(-1, filters)
        np.dot(patches, matrix, sums)
        for patch in range(len(sums)):
            for f in range(filters):
                sums[patch, f] += bias[f]


@kernel(fastmath={"contract"})
def _convolve_back(
    x: Singles,
    weights: Singles,
    delta: Singles,
    d_weights: Singles,
    d_bias: Singles,
    below: Singles,
    to_input: bool,
) -> None:
    n, height, width, filters = delta.shape
    matrix, total = weights.reshape(-1, filters), d_weights.reshape(-1, filters)
    patches = np.zeros((height * width, len(matrix)), dtype=np.float32)
    d_patches, part = np.empty_like(patches), np.empty_like(matrix)
    total.fill(0)
    d_bias.fill(0)
    for image in range(n):
        _fold(x[image], len(weights), patches, False)
        errors = delta[image].reshape(-1, filters)
        np.dot(patches.T, errors, part)
        for row in range(len(part)):
            for f in range(filters):
                total[row, f] += part[row, f]
        for patch in range(len(errors)):
            for f in range(filters):
                d_bias[f] += errors[patch, f]
        if to_input:
            np.dot(errors, matrix.T, d_patches)
            _fold(below[image], len(weights), d_patches, True)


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
