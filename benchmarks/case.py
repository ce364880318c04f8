"""What a speed benchmark consists of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


def relative_difference(ours: Any, theirs: Any) -> float:
    return float(np.max(np.abs(np.asarray(ours) - theirs)) / np.max(np.abs(theirs)))


@dataclass(frozen=True)
class Peer:
    """Another library's way to do the work. `run` imports that library itself."""

    name: str
    run: Callable[..., Any]
    tolerance: float  # the most by which its answer may differ from ours
    target: float | None = None  # its time divided by ours should reach this


@dataclass(frozen=True)
class Case:
    """One piece of work. `ours` and each peer take `*data()` and return their answer."""

    name: str
    title: str
    data: Callable[[], tuple[Any, ...]]
    ours: Callable[..., Any]
    peers: tuple[Peer, ...]
    difference: Callable[[Any, Any], float] = relative_difference
    # The floor: the matrix-product arithmetic, and the reading, that the method cannot avoid.
    flops: float = 0
    precision: str = "float64"
    bytes_read: float = 0
