"""Values put aside in a temporary file, to be read back one at a time."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from glassfit.core.diagnostics import GlassfitError

T = TypeVar("T")


class Spool(Generic[T]):
    """Like a list, but on disk.

    The file has no name, so nothing else can alter it, and it goes however the process ends.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._starts, self._lock = list[int](), threading.Lock()
        self.close = weakref.finalize(self, self._file.close)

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


class Kept(Generic[T]):
    """`read`, but from a spool once it has run to its end. A copy sent elsewhere reads anew."""

    def __init__(self, read: Callable[[], Iterable[T]]) -> None:
        self._read = read
        self._spool: Spool[T] | None = None

    def __call__(self) -> Iterable[T]:
        return self._keeping() if self._spool is None else self._spool

    def _keeping(self) -> Iterator[T]:
        spool = Spool[T]()
        for value in self._read():
            spool.append(value)
            yield value
        self._spool = spool

    def __reduce__(self) -> tuple[Any, ...]:
        return Kept, (self._read,)
