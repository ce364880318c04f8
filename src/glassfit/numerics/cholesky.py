"""Cholesky's factor and its inverse, by LAPACK, while other threads run.

SciPy's own wrappers hold the GIL, so folds on a thread pool would factor one at a time. It also
publishes the routines' addresses, and `ctypes` lets go of the GIL to call one.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import cython_lapack

from glassfit.core.arrays import Floats


def inverse_root(H: Floats) -> Floats:
    """The upper triangle R with R·Rᵀ = H⁻¹, for a symmetric H, which may be overwritten."""
    H = np.require(H, np.float64, ["C", "W"])
    size, failed = ctypes.byref(ctypes.c_int(len(H))), ctypes.c_int()
    matrix = size, ctypes.c_void_p(H.ctypes.data), size, ctypes.byref(failed)
    _routine("dpotrf")(b"L", *matrix)  # Fortran's lower triangle is C's upper one
    if failed.value:
        raise np.linalg.LinAlgError("the Hessian is not positive definite")
    _routine("dtrtri")(b"L", b"N", *matrix)
    np.copyto(H, 0.0, where=np.tri(len(H), k=-1, dtype=bool))
    return H


@cache
def _routine(name: str) -> Any:
    capsule, python = cython_lapack.__pyx_capi__[name], ctypes.pythonapi
    named = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", python))
    opened = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return ctypes.CFUNCTYPE(None)(opened(("PyCapsule_GetPointer", python))(capsule, named(capsule)))
