"""Dask arrays and frames as `Rows`. This module is imported only once Dask is in use.

Each partition is reduced where it lies, and the partial results merge in a tree, in row order. So
a pass sends the kernel out and small sums back, and never a row.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar

import dask
import dask.array
import numpy as np

from glassfit.core.arrays import Array, Ints
from glassfit.core.diagnostics import GlassfitError
from glassfit.numerics.blocks import Block, Reduction, Rows
from glassfit.numerics.parts import merged
from glassfit.numerics.threads import one_blas_thread

T = TypeVar("T")

FAN_IN = 8  # partial results that one task merges


@dataclass(frozen=True, kw_only=True)
class DaskRows(Rows):
    """`parts` are delayed blocks. Dask makes one again if the worker that held it is lost."""

    parts: Sequence[Any]

    @classmethod
    def of(cls, X: Any, y: Any, w: Any, checked: Callable[[Block], Block]) -> Self:
        """`y` and `w` may be cut otherwise than `X`, or not at all. Rows pair up by position."""
        columns = _kept([[] if given is None else _partitions(given) for given in (X, y, w)])
        lengths = dask.compute(*([dask.delayed(len)(part) for part in parts] for parts in columns))
        edges = [np.cumsum([0, *each]) for each in lengths]
        n_rows = int(edges[0][-1])
        if not n_rows:
            raise GlassfitError("X has no rows to learn from.")
        for name, parts, own in zip(("y", "sample_weight"), columns[1:], edges[1:], strict=True):
            if parts and own[-1] != n_rows:
                raise GlassfitError(f"{name} has {own[-1]:,} rows, but X has {n_rows:,}.")

        def block(start: int, stop: int) -> Any:
            spans = map(partial(_span, start, stop), columns, edges)
            return dask.delayed(_block)(checked, *spans, start)

        bounds = np.unique(edges[0]).tolist()  # without those of empty partitions
        (blocks,) = _kept([list(map(block, bounds, bounds[1:]))])
        return cls(parts=blocks, n_rows=n_rows, n_features=template(X).shape[1])

    def each(self, function: Callable[[Block], T]) -> Sequence[T]:
        """Return the function's value on each partition as it stands."""
        return list(dask.compute(*map(dask.delayed(function), self.parts)))

    def _run(self, reduction: Reduction[T]) -> T | None:
        shared = dask.delayed(reduction, traverse=False)  # so that a worker receives it once
        leaves = [dask.delayed(_reduce)(shared, part) for part in self.parts]
        result: T | None = tree(reduction.merge, leaves).compute()
        return result


def tree(merge: Callable[[T, T], T], level: Sequence[Any]) -> Any:
    """The merge of some delayed results or futures, delayed."""
    groups = (level[first : first + FAN_IN] for first in range(0, len(level), FAN_IN))
    level = [dask.delayed(merged)(merge, list(group)) for group in groups]
    return level[0] if len(level) == 1 else tree(merge, level)


def _reduce(reduction: Reduction[T], part: Block) -> T | None:
    with one_blas_thread():
        return reduction(part)


def _partitions(given: Any) -> list[Any]:
    """Not optimised, so that X and y from one shuffled frame share the shuffle and its order."""
    if not dask.is_dask_collection(given):
        return [dask.delayed(np.asarray(given), traverse=False)]
    if isinstance(given, dask.array.Array):
        return list(_whole_rows(given).to_delayed(optimize_graph=False).ravel())
    return list(given.to_delayed(optimize_graph=False))


def _whole_rows(array: Any) -> Any:
    return array.rechunk(dict.fromkeys(range(1, array.ndim), -1))


def _kept(columns: list[list[Any]]) -> Sequence[list[Any]]:
    """Workers keep their partitions between passes. Without a cluster, each pass reads them."""
    scheduler = getattr(dask.base.get_scheduler(), "__self__", None)
    return dask.persist(*columns) if hasattr(scheduler, "scheduler") else columns


def _span(start: int, stop: int, parts: list[Any], edges: Ints) -> Any:
    """Rows `start` to `stop` of a column whose partitions begin at `edges`."""
    touched = np.flatnonzero(np.maximum(edges[:-1], start) < np.minimum(edges[1:], stop))
    cuts = [(max(start - edges[i], 0), stop - edges[i]) for i in touched]
    return [dask.delayed(_rows)(parts[i], *cut) for i, cut in zip(touched, cuts, strict=True)]


def _rows(part: Any, start: int, stop: int) -> Any:
    return getattr(part, "iloc", part)[start:stop]


def _block(
    checked: Callable[[Block], Block], X: list[Any], y: list[Any], w: list[Any], start: int
) -> Block:
    target, weights = (np.concatenate(pieces) if pieces else None for pieces in (y, w))
    return checked(Block(X[0], target, weights, start))


def template(X: Any) -> Any:
    """One row of zeros, or any date, with the columns of `X`. Nothing is computed for it."""
    if X.ndim != 2:
        raise GlassfitError(f"X needs 2 dimensions, rows and columns, but has {X.ndim}.")
    if not isinstance(X, dask.array.Array):
        row = type(X._meta)(np.zeros((1, len(X.columns))), columns=X.columns)
        for name in X._meta.select_dtypes(["datetime", "datetimetz"]):
            row[name] = X._meta_nonempty[name].iloc[0]
        return row
    if np.isnan(X.shape[1]):
        raise GlassfitError("X has an unknown number of columns. Call X.compute_chunk_sizes().")
    return np.zeros((1, X.shape[1]))


def mapped(function: Callable[[Any], Array], X: Any) -> Any:
    """A lazy Dask array of `function(partition)`. Wrong columns are refused now, not later."""
    empty = function(template(X))[:0]
    apply = partial(_unless_empty, function, empty)
    if not isinstance(X, dask.array.Array):
        return X.map_partitions(apply, meta=empty, enforce_metadata=False)
    chunks = (X.chunks[0], *((width,) for width in empty.shape[1:]))
    dropped = [1] if empty.ndim == 1 else []
    return _whole_rows(X).map_blocks(apply, chunks=chunks, drop_axis=dropped, meta=empty)


def _unless_empty(function: Callable[[Any], Array], empty: Array, part: Any) -> Array:
    return function(part) if len(part) else empty
