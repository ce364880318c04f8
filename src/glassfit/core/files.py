"""Write a file whole or not at all, and never over an input."""

import os
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from glassfit.core import urls
from glassfit.core.diagnostics import GlassfitError

PathLike = str | os.PathLike[str]


def bare_name(source: object, otherwise: str = "") -> str:
    """Return a file's name without its folders, which may name a person or a client.

    Of a URL, only the database's name may be told, and `otherwise` is preferred to that.
    """
    source = urls.file_in(source) or source
    if urls.is_address(source):
        return otherwise or urls.database_name(source)
    if not isinstance(source, str | os.PathLike):
        return otherwise
    return Path(source).name or str(source)


def cache_folder() -> Path:
    return Path(os.environ.get("GLASSFIT_CACHE") or Path.home() / ".cache" / "glassfit")


def refuse_overwrite(outputs: Iterable[PathLike | None], inputs: Iterable[Path]) -> None:
    """Fail before any work if an output is an input or another output, or cannot be written."""
    taken = dict.fromkeys(inputs, "an input")
    for path in map(Path, filter(None, outputs)):
        with writing(path):
            _check_writable(path)
        for other, role in taken.items():
            if _are_one_file(path, other):
                raise GlassfitError(f"{path} is {role} of this command. Choose another name.")
        taken[path] = "already an output"


def _are_one_file(path: Path, other: Path) -> bool:
    if other.exists():
        return path.exists() and path.samefile(other)
    return path.resolve() == other.resolve()


def _check_writable(path: Path) -> None:
    if not path.parent.is_dir():
        raise GlassfitError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.is_dir():
        raise GlassfitError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and not os.access(path, os.W_OK):
        raise GlassfitError(f"Cannot write {path}: it is read-only.")
    is_device = path.exists() and not path.is_file()
    if not (is_device or os.access(path.resolve().parent, os.W_OK)):
        raise GlassfitError(f"Cannot write {path}: its folder is read-only.")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch file that becomes `path` on success, so a failure loses nothing."""
    target = Path(path)
    with writing(path):
        _check_writable(target)
        if target.exists() and not target.is_file():  # a device or a pipe is written to
            yield target
        else:
            with _unwinding_on_sigterm(), _scratch_for(target.resolve()) as scratch:
                yield scratch


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Put what can go wrong in making a file, such as a full disk, into words."""
    try:
        yield
    except OSError as error:
        raise GlassfitError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def _scratch_for(target: Path) -> Iterator[Path]:
    scratch = target.with_name(f".{os.urandom(6).hex()}.partial{target.suffix}")
    try:
        scratch.touch(exist_ok=False)
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
    finally:
        if scratch.exists():
            scratch.unlink()


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """SIGTERM still ends the process, but after `finally` clauses have run.

    Only the main thread can handle a signal, and a program's own handler is left in place.
    """
    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL:
        yield
        return
    received = threading.Event()

    def unwind(*_: object) -> None:
        if not received.is_set():  # a second signal must not cut the cleaning short
            received.set()
            raise SystemExit

    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if received.is_set():
            signal.raise_signal(signal.SIGTERM)
