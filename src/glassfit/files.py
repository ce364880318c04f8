"""Write a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from glassfit.diagnostics import GlassfitError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch file that becomes `path` on success, so a failure loses nothing."""
    target = Path(path)
    if target.is_dir():
        raise GlassfitError(f"{path} is a folder. Give the name of a file.")
    if target.exists() and not target.is_file():  # a device or a pipe is written to, not replaced
        yield target
        return
    target = target.resolve()
    scratch = target.with_name(f".{os.urandom(6).hex()}.partial{target.suffix}")
    try:
        scratch.touch(exist_ok=False)
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
    except OSError as error:
        raise GlassfitError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if scratch.exists():
            scratch.unlink()
