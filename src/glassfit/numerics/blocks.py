"""Training rows as blocks that merge.

A heavy solver is a reduction: a kernel turns a block of rows into a small partial result (a Gram
matrix, a gradient, cluster sums), and partial results merge. The solver sees only `Rows`, so the
same code runs on threads, over files larger than memory and on Dask partitions. Block boundaries
and the order of merging don't depend on the number of threads, so neither do results.

Heavy sums over rows use `np.dot`: `@` holds the GIL when its result has 500 cells or fewer.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Floats
from glassfit.numerics.threads import parallel_each

T = TypeVar("T")

BLOCK_CELLS = 1 << 19  # 4 MB of float64: long enough to hide Python's overhead, yet near the cache
LONGEST_BLOCK, MOST_TASKS = 16384, 64
SPARSE_SHARE = 0.1  # of the cells. With more that are not 0, dense products are as quick


class Block(NamedTuple):
    """Consecutive rows. A kernel gets at least one, with `X` dense, C-ordered and float64."""

    X: Floats
    y: Any = None
    w: Floats | None = None
    start: int = 0  # the position of the first row among all rows

    @property
    def weights(self) -> Floats:
        return np.ones(self.X.shape[0]) if self.w is None else self.w

    def take(self, rows: Any, start: int) -> "Block":
        y, w = (None if part is None else part[rows] for part in (self.y, self.w))
        return Block(self.X[rows], y, w, start)


Step = Callable[[Block], Block]


def add(a: Any, b: Any) -> Any:
    """The default merge: arrays and numbers add, and tuples add item by item."""
    if isinstance(a, tuple):
        return getattr(type(a), "_make", tuple)(map(add, a, b))
    return a + b


class Total(Generic[T]):
    """A running merge, in which None stands for "no rows"."""

    def __init__(self, merge: Callable[[T, T], T]) -> None:
        self.merge = merge
        self.value: T | None = None

    def __call__(self, part: T | None) -> None:
        if part is not None:
            self.value = part if self.value is None else self.merge(self.value, part)


@dataclass(frozen=True)
class Reduction(Generic[T]):
    """What to do with each chunk of rows, wherever it lives."""

    steps: tuple[Step, ...]
    kernel: Callable[[Block], T]
    merge: Callable[[T, T], T]
    block_rows: int
    keeps_sparse: bool = False

    def __call__(self, chunk: Block) -> T | None:
        total = Total(self.merge)
        for piece in cut(chunk, self.block_rows):
            block = piece if self.keeps_sparse else piece._replace(X=dense(piece.X))
            for step in self.steps:
                block = step(block) if block.X.shape[0] else block
            if block.X.shape[0]:
                total(self.kernel(block))
        return total.value


def dense(X: Any) -> Floats:
    return np.ascontiguousarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float64)


def cut(chunk: Block, size: int) -> Iterator[Block]:
    for first in range(0, chunk.X.shape[0], size):
        yield chunk.take(slice(first, first + size), chunk.start + first)


def _every(step: int, block: Block) -> Block:
    first = -block.start % step
    return block.take(np.arange(first, block.X.shape[0], step), (block.start + first) // step)


@dataclass(frozen=True, kw_only=True)
class Rows(ABC):
    """Rows that can be passed over any number of times, but not indexed."""

    n_rows: int
    n_features: int
    steps: tuple[Step, ...] = ()

    def reduce(
        self,
        kernel: Callable[[Block], T],
        merge: Callable[[T, T], T] = add,
        *,
        block_rows: int | None = None,
        takes_sparse: bool = False,
    ) -> T:
        """One pass: merge `kernel(block)` over all blocks, in row order.

        The kernel may run in another process on a copy of itself, so it returns all that it
        learns, and it never writes to its block, which may be a view of the user's array.
        If it and the steps can work on a CSR matrix, `takes_sparse` spares making that dense.
        """
        keeps_sparse = takes_sparse and self.is_sparse
        size = LONGEST_BLOCK if keeps_sparse else block_rows or self._block_rows
        result = self._run(Reduction(self.steps, kernel, merge, size, keeps_sparse))
        if result is None:
            raise ValueError("There are no rows to learn from.")
        return result

    @property
    def is_sparse(self) -> bool:
        return False

    @property
    def _block_rows(self) -> int:
        return min(max(BLOCK_CELLS // max(self.n_features, 1), 512), LONGEST_BLOCK)

    @property
    def long_block_rows(self) -> int:
        """For a kernel that minds the cache itself, and so gains from fewer calls."""
        most = min(self.n_rows // 12, 4 * BLOCK_CELLS // max(self.n_features, 1))
        return self._block_rows * min(max(most // self._block_rows, 1), 4)

    def map(self, step: Step, n_features: int | None = None) -> Self:
        """The same rows with `step` applied to each block as it is needed: a basis, say."""
        width = self.n_features if n_features is None else n_features
        return replace(self, steps=(*self.steps, step), n_features=width)

    def thin(self, step: int) -> "Rows":
        """Every `step`-th row, the same ones however the rows are partitioned."""
        return replace(self.map(partial(_every, step)), n_rows=-(-self.n_rows // step))

    @abstractmethod
    def _run(self, reduction: Reduction[T]) -> T | None: ...


@dataclass(frozen=True, kw_only=True)
class ArrayRows(Rows):
    """Rows in memory. `data.X` may be a CSR matrix, which most kernels get as dense blocks."""

    data: Block

    @classmethod
    def of(cls, X: Any, y: Any = None, w: Floats | None = None) -> Self:
        return cls(data=Block(X, y, w), n_rows=X.shape[0], n_features=X.shape[1])

    @property
    def is_sparse(self) -> bool:
        X: Any = self.data.X
        return bool(sparse.issparse(X) and X.nnz <= SPARSE_SHARE * X.shape[0] * X.shape[1])

    def thin(self, step: int) -> Rows:
        if self.n_rows < self.data.X.shape[0]:
            return super().thin(step)
        kept = np.arange(0, self.n_rows, step)
        return replace(self, data=self.data.take(kept, 0), n_rows=len(kept))

    def _run(self, reduction: Reduction[T]) -> T | None:
        blocks = -(-self.data.X.shape[0] // reduction.block_rows)
        task_rows = max(1, -(-blocks // MOST_TASKS)) * reduction.block_rows
        total = Total(reduction.merge)
        parallel_each(reduction, list(cut(self.data, task_rows)), total)
        return total.value


@dataclass(frozen=True, kw_only=True)
class StreamRows(Rows):
    """Rows that are read anew for each pass, a chunk at a time.

    A chunk's `X` need only have a shape, and slices that NumPy can turn into arrays.
    """

    chunks: Callable[[], Iterable[Block]]

    def _run(self, reduction: Reduction[T]) -> T | None:
        total = Total(reduction.merge)
        parallel_each(reduction, self.numbered(), total)
        return total.value

    def numbered(self) -> Iterator[Block]:
        start = 0
        for chunk in self.chunks():
            yield chunk._replace(start=start)
            start += chunk.X.shape[0]


def transformed(transform: Callable[[Floats], Floats], block: Block) -> Block:
    """Return the block with `transform(X)` in place of its X."""
    return block._replace(X=transform(block.X))
