"""The one way that glassfit compiles a loop.

Numba's disk cache goes stale when a callee in another file changes, so a kernel and its callees
share a file. A callee also inherits its caller's `fastmath`, so every kernel states its own.
Numba is slow to start, so it is imported only when a kernel is first called.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

import numpy as np

from glassfit.core.arrays import Array, Floats

F = TypeVar("F", bound=Callable[..., Any])
FEW_CELLS = 1 << 17


def worth_compiling(cells: int) -> bool:
    """Whether work on so many cells goes to a kernel. NumPy does less before Numba could start.

    Only the size decides, so that an answer's last bits never depend on what ran before.
    """
    return cells > FEW_CELLS


def kernel(*, fastmath: set[str] | None = None, **options: Any) -> Callable[[F], F]:
    """Compile on first call, without the GIL, cached on disk if any folder can be written."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath or False, **options}

    def compile_lazily(function: F) -> F:
        return cast(F, update_wrapper(_LazyKernel(function, options), function))

    return compile_lazily


class _LazyKernel:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.function, self.options = function, options

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if "compiled" in vars(self):
            return self.compiled(*arguments, **named)
        # Not on the main thread, where Ctrl-C would be lost in one of the compiler's callbacks.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lambda: self.compiled(*arguments, **named)).result()

    def __reduce__(self) -> str:
        return self.function.__qualname__

    @cached_property
    def compiled(self) -> Any:
        names = self.function.__globals__
        for name in self.function.__code__.co_names:  # Numba can call only its own functions
            if isinstance(callee := names.get(name), _LazyKernel):
                names[name] = callee.compiled
        from glassfit.numerics.dispatchers import dispatcher

        return dispatcher(self.function, self.options)


def readonly(X: Array) -> Floats:
    """A C-ordered float64 view, read-only so that a kernel is compiled for one type of array."""
    view = np.ascontiguousarray(X, dtype=np.float64).view()
    view.flags.writeable = False
    return view
