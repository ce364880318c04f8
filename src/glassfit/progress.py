"""Telling a person who is waiting what for: a progress bar, or a note about compiling."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_terminal = threading.Lock()
_announcers: list[Callable[[str], None]] = []


def announce_compiling_with(say: Callable[[str], None]) -> None:
    """Have the wait explained, once, if a kernel turns out not to be in the cache."""
    _announcers.append(say)


def compiling() -> None:
    with suppress(IndexError):
        _announcers.pop()("Compiling for this machine. This takes a few seconds, and happens once.")


def announce(text: str) -> None:
    """For what a person must be told before it happens, such as a download."""
    print(text, file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield `advance(steps)`. Only the outermost bar is drawn, and only if stderr is a terminal."""
    if not (sys.stderr and sys.stderr.isatty() and _terminal.acquire(blocking=False)):
        yield lambda steps: None
        return
    try:
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(label), total=total)
            yield lambda steps: bar.advance(task, steps)
    finally:
        _terminal.release()
