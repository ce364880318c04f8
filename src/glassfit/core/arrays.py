"""Names for the array types that glassfit passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def row_norms(matrix: Floats) -> Floats:
    """Return each row's length, without squaring the entries, which could overflow."""
    with np.errstate(over="ignore"):
        plain = np.sqrt(np.vecdot(matrix, matrix))
    if plain.min(initial=1) > 1e-140 and plain.max(initial=1) < np.inf:
        return np.asarray(plain)
    largest = np.abs(matrix).max(axis=1, initial=np.finfo(np.float64).tiny)
    norms: Floats = largest * np.linalg.norm(matrix / largest[:, None], axis=1)
    return norms
