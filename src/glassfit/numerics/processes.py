"""Worker processes, for tasks on arrays so small that threads would only queue for the GIL.

Nobody waits for a worker. A task is offered to them, and whoever needs its result runs it if none
has begun to. So a worker may take its time to start, or never do, and the result is the same.

A worker is a new interpreter that reads pickles from its parent. Unlike those of `multiprocessing`,
it doesn't run the user's script again, hear Ctrl-C, or hold up the end of the program.
"""

import atexit
import gc
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib import import_module
from queue import Empty, SimpleQueue
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, Any, TypeVar

from glassfit.numerics.threads import check_interrupt, deadline, thread_count, time_limit

T = TypeVar("T")

MOST_WORKERS = 15  # each of which takes about 150 MB
IDLE_SECONDS = 30  # after which a worker ends, and gives its memory back
POLL_SECONDS = 0.1  # between looks for an interruption
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")
# Out of reach of Ctrl-C: in a process group of its own or, on Windows, without a console.
_APART: dict[str, Any] = {
    "process_group": 0,
    "creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0),
}
_START = f"import sys, {__name__} as worker; worker.serve(sys.argv[1])"

# Each is a task with its deadline, and where its result goes: in a list, or none if it failed.
_offers: SimpleQueue[tuple[Callable[[], Any], float, Future[list[Any]]]] = SimpleQueue()
_workers: set[Popen[bytes]] = set()
_recruiting = threading.Lock()


def recruit(module: str, most: int) -> int:
    """Have a worker for each spare core, and return how many. A new one imports this module."""
    wanted = 0 if getattr(sys, "frozen", False) else min(thread_count() - 1, most, MOST_WORKERS)
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    environment = os.environ | dict.fromkeys(_ONE_THREAD, "1") | {"PYTHONPATH": paths}
    with _recruiting, suppress(OSError):
        while len(_workers) < wanted:
            command = [sys.executable or "", "-P", "-c", _START, module]
            worker = Popen(
                command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment, **_APART
            )
            _workers.add(worker)
            threading.Thread(target=_attend, args=[worker], daemon=True).start()
    return wanted


@atexit.register
def dismiss() -> None:
    """End the workers. Any task that one had is run by whoever needs its result."""
    with _recruiting:
        for worker in _workers:
            worker.kill()
            worker.wait()
        _workers.clear()


@contextmanager
def offered(task: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Yield what gives the task's result. One that fails in a worker is run here, to fail here."""
    future: Future[list[T]] = Future()
    if _workers:
        _offers.put((task, deadline(), future))

    def result() -> T:
        if future.cancel():
            return task()
        while not wait([future], POLL_SECONDS).done:
            check_interrupt()
        return found[0] if (found := future.result()) else task()

    try:
        yield result
    except KeyboardInterrupt:
        dismiss()
        raise
    finally:
        future.cancel()


class Scratch(dict[Any, Any]):
    """A cache that isn't sent along with a task. Each process keeps its own, of the latest few."""

    def __init__(self) -> None:
        self._name = os.urandom(16)

    def __reduce__(self) -> tuple[Any, ...]:
        return _scratch, (self._name,)


@lru_cache(maxsize=2)
def _scratch(name: bytes) -> Scratch:
    return Scratch()


def _attend(worker: Popen[bytes]) -> None:
    """Once a worker is ready, hand it the offers in turn, until it ends or has been idle."""
    assert worker.stdin
    assert worker.stdout
    with suppress(OSError, EOFError, Empty), worker:
        try:
            _receive(worker.stdout)
            while (offer := _offers.get(timeout=IDLE_SECONDS)) and worker.poll() is None:
                _hand_over(worker.stdin, worker.stdout, *offer)
            _offers.put(offer)  # for another worker, as this one was dismissed
        finally:
            with _recruiting:
                _workers.discard(worker)
                while not (_workers or _offers.empty()):
                    _offers.get()


def _hand_over(
    to: IO[bytes], back: IO[bytes], task: Callable[[], T], until: float, future: Future[list[T]]
) -> None:
    if not future.set_running_or_notify_cancel():
        return
    found: list[T] = []
    try:
        _send(to, _pickled((task, until - time.monotonic())))
        answer = _receive(back)
        with suppress(Exception):
            found = pickle.loads(answer)
    finally:
        future.set_result(found)


def serve(module: str) -> None:
    """Be a worker, until the parent closes the pipe."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing printed is taken for an answer
    gc.set_threshold(100_000)  # the libraries' objects are never garbage
    import_module(module)
    found: list[Any] = []
    with suppress(OSError, EOFError):
        while True:
            _send(answers, _pickled(found))
            message, found = _receive(sys.stdin.buffer), []
            with suppress(Exception):
                task, seconds = pickle.loads(message)
                with time_limit(seconds):
                    found = [task()]
    os._exit(0)


def _pickled(value: object) -> bytes:
    """What cannot be pickled is sent as nothing, which counts as a failure."""
    with suppress(Exception):
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return b""


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(8))
    pipe.write(message)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    if len(length := pipe.read(8)) < 8:
        raise EOFError
    return pipe.read(int.from_bytes(length))
