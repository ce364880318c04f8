"""A column of text as its distinct cells, and each row's place among them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from glassfit.core.caching import unlocked_property

A = TypeVar("A")
B = TypeVar("B")

MANY_CELLS = 20_000  # with fewer, going through them all is as quick as any shortcut
TALL_ROWS = 50_000  # with fewer, threads would only queue for the GIL
_GLIMPSED_CELLS = 2000
_HARDLY_REPEATED = 0.99  # of a glimpse: so many differ among some 100,000 distinct cells


class Distinct(NamedTuple):
    cells: pl.Series  # in no set order, and without a blank
    counts: pl.Series
    places: pl.Series  # null for a blank


class TextColumn:
    """Each of these takes a pass over the rows, and so is worked out once, when it is wanted."""

    def __init__(self, rows: pl.Series) -> None:
        self.rows = rows

    @unlocked_property
    def distinct(self) -> Distinct:
        return distinct(self.rows)

    @unlocked_property
    def numbers(self) -> pl.Series | None:
        """What Polars reads as numbers unaided. None if a glimpse shows none."""
        if self._integers is not None:
            return self._integers.cast(pl.Float64)
        if len(self.rows) >= TALL_ROWS:
            seen = glimpse(self.rows).drop_nulls()
            if len(seen) and not seen.cast(pl.Float64, strict=False).count():
                return None
        return self.rows.cast(pl.Float64, strict=False)

    @property
    def are_digits(self) -> bool:
        """Whether the cells are known to be whole numbers without a point, a minus or a space."""
        return self._integers is not None

    @unlocked_property
    def _integers(self) -> pl.Series | None:
        if len(self.rows) < TALL_ROWS:
            return None
        for cells in (glimpse(self.rows), self.rows):
            if (values := cells.cast(pl.UInt64, strict=False)).count() < cells.count():
                return None
        return values

    @unlocked_property
    def words(self) -> pl.Series:
        """Every cell that is no number at least once: all that a search for words need see."""
        if len(self.rows) <= MANY_CELLS:
            return self.rows
        if self.numbers is None:
            return self.distinct.cells
        return self.rows.filter(self.numbers.is_null() & self.rows.is_not_null())


def each_column(work: Callable[[A], B], columns: Sequence[A], rows: int) -> list[B]:
    """On all cores, if the columns are tall."""
    if rows < TALL_ROWS or len(columns) < 2:
        return [*map(work, columns)]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        pending = [pool.submit(copy_context().run, work, column) for column in columns]
        return [one.result() for one in pending]


def distinct(rows: pl.Series) -> Distinct:
    if len(rows) <= MANY_CELLS or _repeats(rows):
        return _by_dictionary(rows)
    # A dictionary is slow to grow, and a cell whose hash is like no other needs no entry in it.
    hashes = rows.hash()
    ordered = np.sort(hashes.to_numpy())
    repeated = pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])
    lone = ~hashes.is_in(repeated.implode()) & rows.is_not_null()
    shared = _by_dictionary(rows.filter(~lone))
    places = lone.cum_sum() + len(shared.cells) - 1
    return Distinct(
        pl.concat([shared.cells, rows.filter(lone)]),
        shared.counts.extend_constant(1, int(lone.sum())),
        places.scatter((~lone).arg_true(), shared.places),
    )


def _by_dictionary(rows: pl.Series) -> Distinct:
    places = (coded := categorical(rows)).to_physical()
    counts = np.bincount(places.drop_nulls().to_numpy()).astype(np.uint32)
    cells = pl.int_range(len(counts), dtype=pl.UInt32, eager=True).cat.to(coded.dtype)
    return Distinct(cells.cast(pl.String), pl.Series(counts), places)


def categorical(text: pl.Series) -> pl.Series:
    """With a dictionary of its own, where Polars would add to one that the process shares."""
    return text.cast(pl.Categorical(pl.Categories.random()))


def _repeats(rows: pl.Series) -> bool:
    """Judged by a glimpse, and so fit only for choosing between two ways to the same answer."""
    seen = glimpse(rows).drop_nulls()
    return seen.n_unique() <= _HARDLY_REPEATED * len(seen)


def glimpse(rows: pl.Series) -> pl.Series:
    """Some rows at random, the same each time. Even steps might keep time with a cycle in them."""
    return rows.gather(_glimpsed(len(rows)))


@lru_cache(maxsize=8)
def _glimpsed(rows: int) -> pl.Series:
    places = np.random.default_rng(0).choice(rows, min(rows, _GLIMPSED_CELLS), replace=False)
    return pl.Series(np.sort(places), dtype=pl.UInt32)
