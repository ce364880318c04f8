"""Run kernels side by side on a thread pool, with BLAS held to one thread meanwhile."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache, partial
from importlib import import_module
from typing import Any, Protocol, TypeVar

import joblib
from threadpoolctl import OpenBLASController, ThreadpoolController

A = TypeVar("A")
B = TypeVar("B")


class Stop(Protocol):
    def is_set(self) -> bool: ...


# Set inside a task of a pool or a cluster: the event by which it is asked to stop.
_stop: ContextVar[Stop | None] = ContextVar("stop", default=None)
_deadline: ContextVar[float] = ContextVar("deadline", default=float("inf"))
_cores: Callable[[], int] = cache(joblib.cpu_count)


class _BlasGuard:
    """BLAS limits are process-wide, so overlapping users share one, and the last restores it.

    threadpoolctl ignores every thread but the one that last set a limit, until that one lets go.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._controller: Any = None
        self._limit: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._users == 0:
                import_module("scipy.linalg")  # whose BLAS must be loaded to be limited
                self._controller = self._controller or ThreadpoolController()
                self._limit = self._controller.limit(limits=1, user_api="blas")
                OpenBLASController.clear_controlling_thread()
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._limit.restore_original_limits()
                    OpenBLASController.clear_controlling_thread()


one_blas_thread = _BlasGuard()


def blas_threads_for(size: int) -> AbstractContextManager[None]:
    """To factor a matrix between passes. BLAS's threads gain nothing on a small one, and once woken
    they spin for a while, on the cores that the next pass needs.
    """
    return one_blas_thread() if size <= 256 else nullcontext()


def thread_count() -> int:
    """One inside a pool's task; else OMP_NUM_THREADS, which joblib sets; else every core."""
    if _stop.get() is not None:
        return 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(asked)) if asked.isdigit() else _cores()


def stop_when(stop: Stop) -> None:
    """Make this context a task: one thread of many, which `stop` interrupts."""
    _stop.set(stop)


def check_interrupt() -> None:
    """Let Ctrl-C reach a long loop in a worker thread, where Python delivers no signals."""
    if (stop := _stop.get()) is not None and stop.is_set():
        raise CancelledError
    if time.monotonic() > _deadline.get():
        raise TimeoutError


@contextmanager
def one_thread() -> Iterator[None]:
    """For work in pieces so small that threads would only queue for the GIL."""
    token = _stop.set(_stop.get() or threading.Event())
    try:
        yield
    finally:
        _stop.reset(token)


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Make `check_interrupt` raise TimeoutError after so long, here and in the pools begun here."""
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def deadline() -> float:
    """Return when the time limit ends, on the `time.monotonic` clock."""
    return _deadline.get()


def parallel_map(function: Callable[[A], B], items: Iterable[A]) -> list[B]:
    """`[function(item) for item in items]`, on all cores. Nested calls run in their own thread."""
    results: list[B] = []
    parallel_each(function, list(items), results.append)
    return results


@contextmanager
def on_a_thread(task: Callable[[], A]) -> Iterator[Callable[[], A]]:
    """Yield what gives the task's result. It gets one thread, and other work may use every core."""
    if thread_count() <= 1:
        yield task
        return
    with one_blas_thread(), _pool(1) as submit:
        yield submit(task).result


def parallel_each(
    function: Callable[[A], B], items: Iterable[A], take: Callable[[B], None]
) -> None:
    """Hand each `function(item)` to `take`, in order, holding only a few at a time."""
    threads = min(thread_count(), len(items)) if isinstance(items, list) else thread_count()
    with one_blas_thread():
        if threads <= 1:
            for item in items:
                check_interrupt()
                take(function(item))
        else:
            _on_pool(function, items, take, threads)


def _on_pool(
    function: Callable[[A], B], items: Iterable[A], take: Callable[[B], None], threads: int
) -> None:
    pending: deque[Future[B]] = deque()
    with _pool(threads) as submit:
        for item in items:
            pending.append(submit(partial(function, item)))
            if len(pending) > 3 * threads:
                take(pending.popleft().result())
        while pending:
            take(pending.popleft().result())


@contextmanager
def _pool(threads: int) -> Iterator[Callable[[Callable[[], Any]], Future[Any]]]:
    """Yields `submit(work)`. Leaving, as on an error or Ctrl-C, stops whatever still runs."""
    stop, pool = threading.Event(), ThreadPoolExecutor(threads)

    def task(work: Callable[[], B]) -> B:
        stop_when(stop)
        check_interrupt()
        return work()

    try:
        yield lambda work: pool.submit(copy_context().run, task, work)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
