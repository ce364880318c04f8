"""The one way that glassfit compiles a loop.

Numba's disk cache goes stale when a callee in another file changes, so a kernel and its callees
share a file. A callee also inherits its caller's `fastmath`, so every kernel states its own.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from glassfit import progress
from glassfit.numerics.arrays import Array, Floats

F = TypeVar("F", bound=Callable[..., Any])


class _Compiling(event.Listener):
    def on_start(self, _: object) -> None:
        progress.compiling()

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Compiling())


def kernel(*, fastmath: set[str] | None = None, **options: Any) -> Callable[[F], F]:
    """Compile on first call, without the GIL, cached on disk if any folder can be written."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath or False, **options}

    def compile_lazily(function: F) -> F:
        try:
            return cast(F, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # both the package folder and home are read-only
            return cast(F, numba.njit(**options)(function))

    return compile_lazily


def readonly(X: Array) -> Floats:
    """A C-ordered float64 view, read-only so that a kernel is compiled for one type of array."""
    view = np.ascontiguousarray(X, dtype=np.float64).view()
    view.flags.writeable = False
    return view
