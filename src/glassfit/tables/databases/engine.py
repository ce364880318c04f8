"""What each database engine must answer."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import polars as pl

BATCH_CELLS = 200_000  # as Python's objects, some tens of megabytes


class Relation(NamedTuple):
    """A table or a view."""

    sql_name: str  # quoted where it must be
    is_view: bool


class Answer(NamedTuple):
    """A query's result. The columns of its batches are named by their positions."""

    header: Sequence[str]
    is_text: Sequence[bool]  # by each column's declared type
    batches: Iterator[pl.DataFrame]


class Engine(Protocol):
    def relations(self) -> list[Relation]:
        """Return the user's own tables and views."""

    def run(self, query: str) -> Answer:
        """Start the query. An answer without a header is that of a statement that gives no rows."""


class Refused(Exception):
    """What an engine said was wrong, in words that hold no password."""


def batch_rows(width: int) -> int:
    return max(BATCH_CELLS // max(width, 1), 1)


def by_position(columns: Sequence[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(place): values for place, values in enumerate(columns)})
