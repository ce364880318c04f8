"""Numba's dispatcher for a kernel. `jit.py` imports this when a kernel is first called."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from glassfit.core import progress


class _Announcer(event.Listener):
    def on_start(self, _: object) -> None:
        progress.compiling()

    def on_end(self, _: object) -> None:
        pass


class _DiskCache(FunctionCache):
    """Numba's own first imports and registers every function that it could compile.

    That is half of its start. A kernel that is compiled already needs only the runtime, unless it
    hashes strings, which none here does. The compiler registers the rest for itself.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # both the package folder and home are read-only
        compiled._cache = _DiskCache(function)
    return compiled


event.register("numba:compile", _Announcer())
