"""Values put aside in a temporary file, to be read back one at a time."""

import pickle
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, Generic, TypeVar

from glassfit.diagnostics import GlassfitError

T = TypeVar("T")


class Spool(Generic[T]):
    """Like a list, but on disk."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._starts, self._lock = file, list[int](), threading.Lock()

    def append(self, value: T) -> None:
        try:
            with self._lock:
                self._starts.append(self._file.seek(0, 2))
                pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()
        except OSError as error:
            raise GlassfitError(
                f"Cannot keep the rows in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with room for 8 bytes a cell."
            ) from error

    def __getitem__(self, index: int) -> T:
        with self._lock:
            self._file.seek(self._starts[index])
            value: T = pickle.load(self._file)
        return value

    def __len__(self) -> int:
        return len(self._starts)

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))


@contextmanager
def spooled(values: Iterable[T] = ()) -> Iterator[Spool[T]]:
    """The file has no name, so nothing else can alter it, and it goes however the process ends."""
    with tempfile.TemporaryFile() as file:
        spool = Spool[Any](file)
        for value in values:
            spool.append(value)
        yield spool
