"""Which files may be replaced: those that glassfit wrote, but never a model's training table.

A model file shows who wrote it. A table or a page may have been edited since, so its digest is
noted in the cache. A page without a note is known by its title.
"""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.files import PathLike, cache_folder

HEAD_BYTES = 1 << 16  # with as many from its end and its size, these tell one table from another
MOST_MARKED = 1000  # files of a table in parts


def starts_a_model(head: bytes) -> bool:
    return b'"__metadata__"' in head[:64] and b'"glassfit"' in head[:64]


def _starts_a_page(head: bytes) -> bool:
    return head.lstrip().startswith(b"<!doctype html>") and " · glassfit</title>".encode() in head


def is_ours(path: Path) -> bool:
    """Tell whether this is a model, or a page or a table that is still as glassfit wrote it."""
    if not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        if starts_a_model(head := file.read(HEAD_BYTES)):
            return True
        return _note(path).read_text() == _digest(path) if is_noted(path) else _starts_a_page(head)
    return False


def is_noted(path: Path) -> bool:
    with suppress(OSError, RuntimeError):  # there may be no home folder, or no right to it
        return _note(path).exists()
    return False


def note_as_ours(path: Path) -> None:
    """Without a cache to write to, a later run asks for a table's name, and replaces a page."""
    if not path.is_file():  # a device or a pipe cannot be read back
        return
    with suppress(OSError, RuntimeError):
        _note(path).parent.mkdir(parents=True, exist_ok=True)
        _note(path).write_text(_digest(path))


def _note(path: Path) -> Path:
    return cache_folder() / "written" / hashlib.sha256(bytes(path.resolve())).hexdigest()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def unasked(path: Path, flag: str) -> Path:
    """Return a name that the user didn't give, unless it would replace a file of theirs."""
    if path.exists() and not is_ours(path):
        raise GlassfitError(
            f"{path} exists, and is not as glassfit wrote it, so it is left alone. Give another "
            f"name with {flag}, or move it away."
        )
    return path


def marks_of(files: Iterable[Path]) -> tuple[str, ...]:
    """Return digests by which a model knows its training files: by name, and by content."""
    tables = [path for path in files if path.is_file()][:MOST_MARKED]
    marks = (mark for path in tables for mark in (name_mark(path), _content_mark(path)))
    return tuple(dict.fromkeys(marks))


def name_mark(path: PathLike) -> str:
    return _short(Path(path).name.casefold().encode(errors="replace"))


def _content_mark(path: Path) -> str:
    with path.open("rb") as file:
        head, size = file.read(HEAD_BYTES), path.stat().st_size
        file.seek(max(size - HEAD_BYTES, 0))
        return _short(b"%d " % size + head + file.read())


def _short(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


@contextmanager
def sparing(marks: Collection[str], *outputs: PathLike | None) -> Iterator[None]:
    """Refuse to write over a file with these marks, be it moved, renamed or edited since."""
    paths = [Path(output) for output in outputs if output is not None]
    namesakes = [path for path in paths if name_mark(path) in marks]
    for path in filter(Path.is_file, paths):
        with suppress(OSError):  # one that cannot be read is known by its name alone
            if _content_mark(path) in marks:
                raise GlassfitError(
                    f"{path} is the table that this model learned from. Choose another name."
                )
        if path in namesakes and not is_ours(path):
            raise GlassfitError(
                f"{path} has the name of the table that this model learned from, and may be that "
                "table. Choose another name."
            )
    yield
    for path in filter(Path.is_file, namesakes):
        note_as_ours(path)
