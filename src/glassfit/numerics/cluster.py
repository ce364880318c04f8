"""Work that starts on this machine and runs on a Dask cluster.

A shard is sent to one worker, and the tasks on it run there. It is either rows, or the way to read
them. Dask can recompute what it computed, but not what it was sent, so when a worker is lost its
shards are sent to the others from here.
"""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

import distributed

import glassfit
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.progress import announce
from glassfit.numerics.blocks import Block, Reduction, Rows, StreamRows, add
from glassfit.numerics.executor import Executor
from glassfit.numerics.partitions import tree
from glassfit.numerics.parts import Key, Shard, ShardedParts, merged, reduced
from glassfit.numerics.threads import check_interrupt, one_blas_thread, stop_when

A = TypeVar("A")
T = TypeVar("T")

PATIENCE = 5  # seconds, for the scheduler to answer and then for a first worker
RECOVERY = 60  # seconds, for a worker to come back when none is left
ROLL_CALL = 0.5  # seconds, between asking whether the workers that tasks wait for are still there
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

    remote = True

    @property
    def slots(self) -> int:
        return sum(self.threads().values())

    def map(self, function: Callable[[A], T], items: Sequence[A]) -> list[T]:
        """`parallel_map`, on the workers."""

        def tasks() -> list[Any]:
            self.threads()
            shared, *each = self.client.scatter([function, *items], hash=False)
            return [self.client.submit(_call, shared, item, pure=False) for item in each]

        return self.results(tasks)

    def keep(self, shards: Sequence[Shard[A]]) -> ShardedParts[A]:
        """Each shard's tasks stay on its worker, since any other would have to read it anew."""
        return _HeldParts(self, partial(iter, shards), pinned=True)

    def hold(self, rows: StreamRows) -> Rows:
        """The same rows. If the workers don't have them, the first pass sends them."""
        if isinstance(rows, _HeldRows):
            return rows

        def shards() -> Iterator[Shard[Block]]:
            return (partial(iter, [chunk]) for chunk in rows.numbered())

        parts = _HeldParts(self, shards, pinned=False)
        return parts.rows(_alone, rows.n_rows, rows.n_features)

    def threads(self) -> dict[str, int]:
        """Return each worker's number of threads, once there is one."""
        if threads := dict(self.client.nthreads()):
            return threads
        announce(f"The cluster has lost its last worker. Waiting {RECOVERY} s for another.")
        deadline = time.monotonic() + RECOVERY
        while not (threads := dict(self.client.nthreads())):
            check_interrupt()
            if time.monotonic() > deadline:
                raise GlassfitError("The cluster lost its last worker, and none came back.")
            time.sleep(0.05)
        return threads

    def results(
        self, tasks: Callable[[], list[Any]], needed: Collection[str] = (), attempts: int = ATTEMPTS
    ) -> list[Any]:
        """Await the futures that `tasks` starts. A deadline or Ctrl-C here cancels them.

        They are started again if anything that was sent is lost, or one of the `needed` workers.
        """
        futures: list[Any] = []
        try:
            check_interrupt()
            futures = tasks()
            return [self._result(future, needed) for future in futures]
        except (CancelledError, distributed.comm.CommClosedError) as error:
            check_interrupt()
            if attempts == 1 or self.client.status != "running":
                raise CancelledError from error
        finally:
            for future in futures:
                future.release()
        return self.results(tasks, needed, attempts - 1)

    def _result(self, future: Any, needed: Collection[str]) -> Any:
        """Dask would let a task wait for ever for a worker that has left."""
        asked = time.monotonic()
        while not future.done():
            check_interrupt()
            time.sleep(0.005)
            if needed and time.monotonic() > asked + ROLL_CALL:
                if not self.threads().keys() >= set(needed):
                    raise CancelledError
                asked = time.monotonic()
        return future.result()


def _call(function: Callable[..., T], *arguments: Any) -> T:
    def task() -> T:
        stop_when(_Cancelled(distributed.get_worker().get_current_task()))
        with one_blas_thread():
            return function(*arguments)

    return copy_context().run(task)


@dataclass(frozen=True)
class _Cancelled:
    """Dask cannot interrupt a task that nobody waits for any more, but it does mark it."""

    key: Any

    def is_set(self) -> bool:
        return bool(distributed.get_worker().state.tasks[self.key].state == "cancelled")


class _Sent(NamedTuple):
    future: Any
    worker: str


class _HeldParts(ShardedParts[A]):
    def __init__(
        self, cluster: Cluster, shards: Callable[[], Iterable[Shard[A]]], *, pinned: bool
    ) -> None:
        self._cluster, self._shards, self._pinned = cluster, shards, pinned
        self._sent: dict[int, _Sent] = {}
        self._needed: set[str] = set()

    def reduce(
        self, kernel: Callable[[Key, A], T | None], merge: Callable[[T, T], T] = add
    ) -> T | None:
        client = self._cluster.client

        def tasks() -> list[Any]:
            numbers = self._at_hand()
            # A task of its own, so that a worker receives it once.
            shared = client.submit(partial, reduced, kernel, merge, pure=False)
            return [client.compute(tree(merge, [self._task("reduce", shared, n) for n in numbers]))]

        result: T | None = self._cluster.results(tasks, self._needed)[0]
        return result

    def rows(
        self, chunks: Callable[[Key, A], Iterable[Block]], n_rows: int, n_features: int
    ) -> StreamRows:
        fetched = super().rows(chunks, n_rows, n_features).chunks
        return _HeldRows(
            n_rows=n_rows, n_features=n_features, chunks=fetched, parts=self, chunks_of=chunks
        )

    def keyed(self) -> Iterator[tuple[Key, A]]:
        """Fetched one at a time."""
        for key in self.reduce(_key) or ():
            yield key, self._cluster.results(partial(self._fetching, *key), self._needed)[0]

    def close(self) -> None:
        self._sent.clear()

    def _fetching(self, number: int, index: int) -> list[Any]:
        self._at_hand()
        return [self._task("fetch", partial(_part, index), number)]

    def _task(self, name: str, function: Any, number: int) -> Any:
        """`function(number, shard)`, where that shard is."""
        shard, worker = self._sent[number]
        where = {"workers": [worker], "allow_other_workers": not self._pinned}
        key = f"{name}-{uuid4().hex}"
        return self._cluster.client.submit(_call, function, number, shard, key=key, **where)

    def _at_hand(self) -> list[int]:
        """The shards' numbers, once each that no worker has is sent to the one with the fewest."""
        threads = self._cluster.threads()
        safe = {
            number: sent
            for number, sent in self._sent.items()
            if sent.worker in threads and sent.future.status == "finished"
        }
        if not safe or len(safe) < len(self._sent):
            load = Counter(sent.worker for sent in safe.values())
            for number, shard in enumerate(self._shards()):
                if number not in safe:
                    worker = min(threads, key=lambda name: load[name] / threads[name])
                    safe[number] = self._send(shard, worker)
                    load[worker] += 1
            self._sent = safe
        self._needed.clear()
        self._needed.update(sent.worker for sent in safe.values() if self._pinned)
        return sorted(safe)

    def _send(self, shard: Shard[A], worker: str) -> _Sent:
        check_interrupt()
        try:
            (future,) = self._cluster.client.scatter([shard], workers=[worker], hash=False)
        except OSError as error:  # it has just left
            raise CancelledError from error
        return _Sent(future, worker)


def _key(key: Key, part: Any) -> list[Key]:
    return [key]


def _part(index: int, number: int, shard: Callable[[], Any]) -> Any:
    """A shard that can be indexed is. Any other is read to its end, and so may be kept."""
    if hasattr(parts := shard(), "__getitem__"):
        return parts[index]
    return [part for place, part in enumerate(parts) if place == index].pop()


def _alone(key: Key, chunk: Block) -> list[Block]:
    return [chunk]


@dataclass(frozen=True, kw_only=True)
class _HeldRows(StreamRows):
    parts: ShardedParts[Any]
    chunks_of: Callable[[Key, Any], Iterable[Block]]

    def _run(self, reduction: Reduction[T]) -> T | None:
        return self.parts.reduce(partial(_of_chunks, reduction, self.chunks_of), reduction.merge)


def _of_chunks(
    reduction: Reduction[T], chunks_of: Callable[[Key, A], Iterable[Block]], key: Key, part: A
) -> T | None:
    return merged(reduction.merge, map(reduction, chunks_of(key, part)))
