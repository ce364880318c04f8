"""ResNet-18's forward pass, up to its last map of 512 features for each 32 × 32 pixels.

    stem     a 7 × 7 convolution and a 3 × 3 max-pooling, each with stride 2
    block    x → relu(convolve(relu(convolve(x))) + x), two to each of four stages

A batch norm follows each convolution. Once trained it is a fixed scale and shift, so it is folded
into that convolution's weights.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from glassfit.core.arrays import Array, Singles
from glassfit.workflows.pictures.decoding import Pixels

MEAN, SPREAD = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], dtype=np.float32)
EPSILON = 1e-5


def _windows(x: Singles, size: int, stride: int) -> Singles:
    """height × width × size × size × channels, with zeros around the picture."""
    padded = np.pad(x, [(size // 2,) * 2, (size // 2,) * 2, (0, 0)])
    windows = sliding_window_view(padded, (size, size), axis=(0, 1))
    return windows[::stride, ::stride].transpose(0, 1, 3, 4, 2)


def _relu(x: Singles) -> Singles:
    return np.maximum(x, 0, out=x)


@dataclass(frozen=True)
class FoldedConvolution:
    weights: Singles  # size × size × channels × filters
    bias: Singles
    stride: int

    @classmethod
    def folded(cls, tensors: Mapping[str, Array], name: str, norm: str, stride: int = 1) -> Self:
        scale = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + EPSILON)
        weights: Array = np.ascontiguousarray(
            tensors[f"{name}.weight"].transpose(2, 3, 1, 0) * scale
        )
        bias: Array = tensors[f"{norm}.bias"] - scale * tensors[f"{norm}.running_mean"]
        return cls(weights, bias, stride)

    def __call__(self, x: Singles) -> Singles:
        windows = _windows(x, len(self.weights), self.stride)
        matrix = self.weights.reshape(-1, len(self.bias))
        sums = windows.reshape(-1, len(matrix)) @ matrix
        sums += self.bias
        return sums.reshape(*windows.shape[:2], -1)


class ResidualBlock:
    """One that halves the map's sides has a 1 × 1 convolution on its shortcut."""

    def __init__(self, tensors: Mapping[str, Array], name: str) -> None:
        halves, down = f"{name}.downsample.0.weight" in tensors, f"{name}.downsample"
        self.first = FoldedConvolution.folded(tensors, f"{name}.conv1", f"{name}.bn1", 1 + halves)
        self.second = FoldedConvolution.folded(tensors, f"{name}.conv2", f"{name}.bn2")
        self.shortcut = (
            FoldedConvolution.folded(tensors, f"{down}.0", f"{down}.1", 2) if halves else None
        )

    def __call__(self, x: Singles) -> Singles:
        return _relu(self.second(_relu(self.first(x))) + (self.shortcut(x) if self.shortcut else x))


class ResNet:
    def __init__(self, tensors: Mapping[str, Array]) -> None:
        self.stem = FoldedConvolution.folded(tensors, "conv1", "bn1", stride=2)
        self.blocks = [
            ResidualBlock(tensors, f"layer{i}.{j}") for i in range(1, 5) for j in range(2)
        ]

    def __call__(self, pixels: Pixels) -> Singles:
        x = _relu(self.stem((pixels - MEAN) / SPREAD))
        x = _windows(x, 3, 2).max(axis=(2, 3))  # no padding zero wins, since x ≥ 0
        for block in self.blocks:
            x = block(x)
        return x
