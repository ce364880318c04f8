"""Polars' threads don't survive a fork, so a child that needs them would wait for ever."""

import os

from glassfit.core.diagnostics import GlassfitError

_first: dict[str, int] = {}


def refuse_forked() -> None:
    """Call before using Polars. A child of a process that had not yet used it is safe."""
    if _first.setdefault("process", os.getpid()) != os.getpid():
        raise GlassfitError(
            "This process was forked from one that had read a table, so it would hang. Start "
            'workers with spawn, as in multiprocessing.get_context("spawn").Pool().'
        )
