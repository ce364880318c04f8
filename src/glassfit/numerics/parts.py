"""Values that are too many to hold at once, and are read where the work on them is done."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Generic, TypeVar

from glassfit.numerics.blocks import Block, StreamRows, Total, add
from glassfit.numerics.threads import check_interrupt

A = TypeVar("A")
T = TypeVar("T")

Shard = Callable[[], Iterable[A]]  # yields consecutive parts, as often as it is called
Key = tuple[int, int]  # a shard's number, and a part's within it


class ShardedParts(Generic[A]):
    """The parts of some shards, in order. These are on this machine, and a cluster has its own."""

    def __init__(self, shards: Sequence[Shard[A]]) -> None:
        self.shards = list(shards)

    @staticmethod
    def of(part: T) -> "ShardedParts[T]":
        return ShardedParts([partial(iter, [part])])

    def __iter__(self) -> Iterator[A]:
        return (part for _, part in self.keyed())

    def reduce(
        self, kernel: Callable[[Key, A], T | None], merge: Callable[[T, T], T] = add
    ) -> T | None:
        """As `Rows.reduce`. The results may be merged in any grouping, but keep their order."""
        results = (reduced(kernel, merge, *numbered) for numbered in enumerate(self.shards))
        return merged(merge, results)

    def rows(
        self, chunks: Callable[[Key, A], Iterable[Block]], n_rows: int, n_features: int
    ) -> StreamRows:
        """The rows that `chunks` makes of each part. Each chunk must know its `start`."""

        def every() -> Iterator[Block]:
            for key, part in self.keyed():
                yield from chunks(key, part)

        return StreamRows(n_rows=n_rows, n_features=n_features, chunks=every)

    def keyed(self) -> Iterator[tuple[Key, A]]:
        for number, shard in enumerate(self.shards):
            yield from (((number, index), part) for index, part in enumerate(shard()))

    def close(self) -> None:
        """Let go of the shards, and so of any files that they keep."""
        self.shards.clear()


def reduced(
    kernel: Callable[[Key, A], T | None], merge: Callable[[T, T], T], number: int, shard: Shard[A]
) -> T | None:
    return merged(merge, (kernel((number, index), part) for index, part in enumerate(shard())))


def merged(merge: Callable[[T, T], T], results: Iterable[T | None]) -> T | None:
    total = Total(merge)
    for result in results:
        check_interrupt()
        total(result)
    return total.value
