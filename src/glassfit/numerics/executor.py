"""Where work runs: on this machine's threads or processes, or on the `--scheduler`'s cluster."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from typing import TypeVar

from glassfit.core.diagnostics import require
from glassfit.numerics.blocks import Rows, StreamRows
from glassfit.numerics.parts import Shard, ShardedParts
from glassfit.numerics.processes import offered, recruit
from glassfit.numerics.threads import check_interrupt, on_a_thread, one_thread, parallel_map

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

    def meanwhile(self, task: Callable[[], T]) -> AbstractContextManager[Callable[[], T]]:
        """Start a task beside the caller's own work, and yield what gives its result."""
        return on_a_thread(task)

    def keep(self, shards: Sequence[Shard[A]]) -> ShardedParts[A]:
        """Return the shards' parts, which are read and reduced here."""
        return ShardedParts(shards)

    def hold(self, rows: StreamRows) -> Rows:
        """The same rows, reduced here."""
        return rows


class Processes(Executor):
    """This process, and so many workers that `processes.recruit` has started."""

    def __init__(self, workers: int) -> None:
        self.workers = workers

    @property
    def slots(self) -> int:
        return 1 + self.workers

    def map(self, function: Callable[[A], T], items: Sequence[A]) -> list[T]:
        """This process takes the items from the first on, and the workers from the last."""
        if len(items) <= 1:
            return [function(item) for item in items]
        with ExitStack() as stack, one_thread():
            later = [stack.enter_context(offered(partial(function, x))) for x in items[:0:-1]]
            results = [function(items[0])]
            for result in reversed(later):
                check_interrupt()
                results.append(result())
            return results

    def meanwhile(self, task: Callable[[], T]) -> AbstractContextManager[Callable[[], T]]:
        return offered(task)


def with_workers(executor: Executor, module: str, most: int) -> Executor:
    """Return processes for a module's tasks, unless there is a cluster or no core to spare."""
    workers = 0 if executor.remote else recruit(module, most)
    return Processes(workers) if workers else executor


def executor_at(scheduler: str | None) -> AbstractContextManager[Executor]:
    if scheduler is None:
        return nullcontext(Executor())
    require("distributed", "dask")
    from glassfit.numerics.cluster import connect

    return connect(scheduler)
