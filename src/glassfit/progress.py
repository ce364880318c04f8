"""A progress bar for long work, shown only where a person is watching."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_terminal = threading.Lock()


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
