"""Work that starts on this machine and runs on a Dask cluster, which need not see its files.

Dask can recompute what it computed, but not what it was sent. So when a worker is lost, whatever
it held is sent again from here.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any, TypeVar

import distributed

import glassfit
from glassfit.diagnostics import GlassfitError
from glassfit.numerics.blocks import Block, Executor, Reduction, Rows, StreamRows
from glassfit.numerics.partitions import tree
from glassfit.numerics.threads import check_interrupt, one_blas_thread, stop_when

A = TypeVar("A")
T = TypeVar("T")

PATIENCE = 5  # seconds, for the scheduler to answer and then for a first worker
ATTEMPTS = 4  # at one piece of work, each cut short by a lost worker


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    remedy = "Start one with `dask scheduler`, and give the address that it prints."
    try:
        client = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GlassfitError(f'No Dask scheduler answers at "{address}". {remedy}') from error
    try:
        _check_ready(client, address)
        yield Cluster(client)
    except (CancelledError, distributed.KilledWorker) as error:
        raise GlassfitError(
            f"The cluster at {address} lost its scheduler, or one worker after another. "
            "Look in their logs: they may be short of memory."
        ) from error
    finally:
        client.close()


def _check_ready(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError as error:
        raise GlassfitError(
            f"The scheduler at {address} has no workers. Start some with `dask worker {address}`."
        ) from error
    try:
        versions = {client.run_on_scheduler(_version), *client.run(_version).values()}
    except ImportError:
        versions = set()
    if versions != {_version()}:
        raise GlassfitError(
            f"Install glassfit {_version()} for the scheduler at {address} and for every worker."
        )


def _version() -> str:
    return glassfit.__version__


@dataclass(frozen=True)
class Cluster(Executor):
    client: Any

    def map(self, function: Callable[[A], T], items: Sequence[A]) -> list[T]:
        """`parallel_map`, on the workers."""

        def tasks() -> list[Any]:
            shared, *each = self.send([function, *items])
            return [self.client.submit(_call, shared, item, pure=False) for item in each]

        return self.results(tasks)

    def hold(self, rows: StreamRows) -> Rows:
        """The same rows, which the first pass sends to the workers."""
        return _HeldRows(n_rows=rows.n_rows, n_features=rows.n_features, cluster=self, source=rows)

    def send(self, values: Iterable[Any]) -> list[Any]:
        return list(self.client.scatter(list(values), hash=False))

    def results(self, tasks: Callable[[], list[Any]], attempts: int = ATTEMPTS) -> list[Any]:
        """Of the futures that `tasks` starts. A deadline or Ctrl-C here cancels them."""
        futures: list[Any] = []
        try:
            check_interrupt()
            futures = tasks()
            for future in futures:
                while not future.done():
                    check_interrupt()
                    time.sleep(0.005)
            return [future.result() for future in futures]
        except (CancelledError, distributed.comm.CommClosedError) as error:
            check_interrupt()
            if attempts == 1 or self.client.status != "running":
                raise CancelledError from error
        finally:
            for future in futures:
                future.release()
        return self.results(tasks, attempts - 1)


def _call(function: Callable[[A], T], item: A) -> T:
    def task() -> T:
        stop_when(_Cancelled(distributed.get_worker().get_current_task()))
        with one_blas_thread():
            return function(item)

    return copy_context().run(task)


@dataclass(frozen=True)
class _Cancelled:
    """Dask cannot interrupt a task that nobody waits for any more, but it does mark it."""

    key: Any

    def is_set(self) -> bool:
        return bool(distributed.get_worker().state.tasks[self.key].state == "cancelled")


@dataclass(frozen=True, kw_only=True)
class _HeldRows(Rows):
    cluster: Cluster
    source: StreamRows
    held: dict[int, Any] = field(default_factory=dict)  # a future for each chunk, by its first row

    def _run(self, reduction: Reduction[T]) -> T | None:
        def tasks() -> list[Any]:
            return [self.cluster.client.compute(tree(reduction, self._parts()))]

        result: T | None = self.cluster.results(tasks)[0]
        return result

    def _parts(self) -> list[Any]:
        if not self.held or any(future.status != "finished" for future in self.held.values()):
            self.held.update(
                {chunk.start: self._at_hand(chunk) for chunk in self.source.numbered()}
            )
        return list(self.held.values())

    def _at_hand(self, chunk: Block) -> Any:
        future = self.held.get(chunk.start)
        return future if future and future.status == "finished" else self.cluster.send([chunk])[0]
