"""Whether a worker sees the very files that the user named.

A copy doesn't count, however alike it looks: to prove it equal, every byte would have to be read on
both machines. So a file must have the same size, the same bytes at both ends, and the same times of
its last write and last change of status. No tool that copies files can set the second of those.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from glassfit.core.diagnostics import GlassfitError
from glassfit.numerics.parts import Shard
from glassfit.tables.stretches import Stretch

T = TypeVar("T")

HASHED_BYTES = 4096  # at each end

Stamp = tuple[int, int, int, bytes]


class Unseen(GlassfitError):
    """A worker has no such file, or another one in its place."""


@dataclass(frozen=True)
class SharedFiles:
    """The files as this machine sees them."""

    folder: Path
    stamps: Mapping[int, Stamp | None]

    @classmethod
    def of(cls, whole: Stretch) -> Self:
        return cls(Path.cwd(), {number: _stamp(path) for number, path in whole.files.items()})

    def shard(self, read: Callable[[Stretch], Iterable[T]], stretch: Stretch) -> Shard[T]:
        """`read(stretch)`, for a worker that finds the same files."""
        own = replace(self, stamps={number: self.stamps[number] for number in stretch.files})
        return partial(own._read, read, stretch)

    def _read(self, read: Callable[[Stretch], Iterable[T]], stretch: Stretch) -> Iterable[T]:
        """Paths are first tried as they were typed, since messages name them."""
        for tried in (stretch, stretch.under(self.folder)):
            found = {path: (_stamp(path), self.stamps[n]) for n, path in tried.files.items()}
            odd = [path for path, (stamp, ours) in found.items() if not stamp or stamp != ours]
            if not odd:
                return read(tried)
        if found[odd[0]][0] is None:
            raise Unseen(f"A worker cannot open {odd[0]}.")
        raise Unseen(f"For a worker, {odd[0]} is another file, or has changed since the fit began.")


def _stamp(path: Path) -> Stamp | None:
    try:
        with path.open("rb") as file:
            status, head = path.stat(), file.read(HASHED_BYTES)
            file.seek(max(status.st_size - HASHED_BYTES, 0))
            ends = hashlib.sha256(head + file.read(HASHED_BYTES)).digest()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, ends
