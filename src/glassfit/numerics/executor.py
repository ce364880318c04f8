"""Where work runs: on this machine's threads, or on the cluster that `--scheduler` names."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from glassfit.core.diagnostics import require
from glassfit.numerics.blocks import Rows, StreamRows
from glassfit.numerics.parts import Shard, ShardedParts
from glassfit.numerics.threads import parallel_map

A = TypeVar("A")
T = TypeVar("T")


class Executor:
    """This machine. `cluster.Cluster` has the same methods."""

    remote = False

    @property
    def slots(self) -> int:
        """How many shards it can work on at once."""
        return 1

    def map(self, function: Callable[[A], T], items: Sequence[A]) -> list[T]:
        return parallel_map(function, items)

    def keep(self, shards: Sequence[Shard[A]]) -> ShardedParts[A]:
        """Return the shards' parts, which are read and reduced here."""
        return ShardedParts(shards)

    def hold(self, rows: StreamRows) -> Rows:
        """The same rows, reduced here."""
        return rows


def executor_at(scheduler: str | None) -> AbstractContextManager[Executor]:
    if scheduler is None:
        return nullcontext(Executor())
    require("distributed", "dask")
    from glassfit.numerics.cluster import connect

    return connect(scheduler)
