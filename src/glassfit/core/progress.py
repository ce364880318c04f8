"""Telling a person who is waiting what for: a progress bar, or a note about compiling."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

Advance = Callable[[float], None]
Watcher = Callable[[str, float | None, object], None]  # a label, the share done, and the subject

_outermost = threading.Lock()
_watchers: list[Watcher] = []
_announcers: list[Callable[[str], None]] = []


def announce_compiling_with(say: Callable[[str], None]) -> None:
    """Have the wait explained, once, if a kernel turns out not to be in the cache."""
    _announcers.append(say)


def watch_with(watcher: Watcher) -> None:
    """Have each step reported to `watcher`, in place of a bar."""
    _watchers.append(watcher)


def compiling() -> None:
    with suppress(IndexError):
        _announcers.pop()("Compiling this step for this machine. That takes a few seconds, once.")


def announce(text: str) -> None:
    """For what a person must be told before it happens, such as a download."""
    print(text, file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, total: float | None, subject: object = None) -> Iterator[Advance]:
    """Yield `advance(steps)`. Only the outermost work is shown, to a watcher or on a terminal.

    A watcher may look into the `subject` for results so far.
    """
    wanted = _watchers or (sys.stderr and sys.stderr.isatty())
    if not (wanted and _outermost.acquire(blocking=False)):
        yield lambda steps: None
        return
    try:
        with _watched(label, total, subject) if _watchers else _bar(label, total) as advance:
            yield advance
    finally:
        _outermost.release()


@contextmanager
def _watched(label: str, total: float | None, subject: object) -> Iterator[Advance]:
    done, turn = 0.0, threading.Lock()

    def advance(steps: float) -> None:
        nonlocal done
        with turn:
            done += steps
            _watchers[-1](label, done / total if total else None, subject)

    advance(0)
    yield advance


@contextmanager
def _bar(label: str, total: float | None) -> Iterator[Advance]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(label), total=total)
        yield lambda steps: bar.advance(task, steps)
