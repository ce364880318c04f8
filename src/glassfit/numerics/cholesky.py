"""Cholesky's factor and its inverse, by LAPACK, while other threads run.

SciPy's own wrappers hold the GIL, so folds on a thread pool would factor one at a time. It also
publishes the routines' addresses, and `ctypes` lets go of the GIL to call one.
"""

import ctypes
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy.linalg import cython_lapack

from glassfit.core.arrays import Array, Floats, Mask

ROUGH_RANGE = 1e20  # of a diagonal, within which float32 has room for the factor and its inverse


def inverse_root(gram: Array, scale: float, diagonal: Floats, rough: bool = False) -> Floats:
    """Return the upper triangle R with R·Rᵀ = H⁻¹, where H is `scale`·gram with this diagonal.

    If `rough`, it is in float32 where that can hold it, which takes half the time.
    """
    if rough and 1 / ROUGH_RANGE < diagonal.min() <= diagonal.max() < ROUGH_RANGE:
        with suppress(np.linalg.LinAlgError):
            return _inverse_root(np.multiply(gram, scale, dtype=np.float32, order="C"), diagonal)
    return _inverse_root(np.multiply(gram, scale, dtype=np.float64, order="C"), diagonal)


def _inverse_root(H: Floats, diagonal: Floats) -> Floats:
    np.fill_diagonal(H, diagonal)
    if _on_upper("potrf", H):
        raise np.linalg.LinAlgError("the Hessian is not positive definite")
    _on_upper("trtri", H, b"N")
    np.copyto(H, 0.0, where=_below_diagonal(len(H)))
    return H


@lru_cache(maxsize=2)
def _below_diagonal(size: int) -> Mask:
    return np.tri(size, k=-1, dtype=bool)


def times_own_transpose(R: Floats) -> Floats:
    """Return R·Rᵀ for an upper triangle, with a third of the work that a square would take."""
    product = np.array(R, np.float64, order="C")
    _on_upper("lauum", product)
    np.copyto(product, product.T, where=_below_diagonal(len(R)))
    return product


def _on_upper(name: str, matrix: Floats, *flags: bytes) -> int:
    """Run a routine in place, and return its error code. Fortran's lower triangle is C's upper."""
    size, failed = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    address = ctypes.c_void_p(matrix.ctypes.data)
    routine = _routine(("s" if matrix.dtype == np.float32 else "d") + name)
    routine(b"L", *flags, size, address, size, ctypes.byref(failed))
    return failed.value


@cache
def _routine(name: str) -> Any:
    capsule, python = cython_lapack.__pyx_capi__[name], ctypes.pythonapi
    named = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", python))
    opened = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return ctypes.CFUNCTYPE(None)(opened(("PyCapsule_GetPointer", python))(capsule, named(capsule)))
