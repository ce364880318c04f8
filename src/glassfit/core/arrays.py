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
    largest = np.abs(matrix).max(axis=1, initial=np.finfo(np.float64).tiny)
    norms: Floats = largest * np.linalg.norm(matrix / largest[:, None], axis=1)
    return norms
