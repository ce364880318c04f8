"""SQLite, where a column declares a type but any cell may have another."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import polars as pl

from glassfit.tables.databases.engine import Answer, Refused, Relation, batch_rows, by_position

_RELATIONS = r"""
    SELECT name, type = 'view' FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name
"""
_EPOCH, _EPOCH_JULIAN_DAY = datetime(1970, 1, 1), 2_440_587.5
_JULIAN_DAYS = (2_000_000, 5_373_484.5)  # the years 763 to 9999
_MOST_SECONDS = 1e11  # the year 5138. A larger count is of milliseconds, as Java writes them.


@contextmanager
def connected(path: Path) -> Iterator["Sqlite"]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # or a query could make files
            yield Sqlite(connection)
    except sqlite3.Error as error:
        raise Refused(str(error)) from error


class Sqlite:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def relations(self) -> list[Relation]:
        found = self._connection.execute(_RELATIONS).fetchall()
        return [Relation(self._sql_name(name), bool(is_view)) for name, is_view in found]

    def _sql_name(self, name: str) -> str:
        """Python has no list of SQLite's keywords, so the parser is asked."""
        if re.fullmatch(r"\w+", name):
            with suppress(sqlite3.OperationalError):
                self._connection.execute(f"SELECT 1 AS {name}")
                return name
        return '"' + name.replace('"', '""') + '"'

    def run(self, query: str) -> Answer:
        types = self._declared_types(query)
        self._connection.execute("PRAGMA query_only = ON")
        cursor = self._connection.execute(query)
        header = [column[0] for column in cursor.description or ()]
        types = types or [""] * len(header)
        batches = (
            by_position(list(map(_column, zip(*rows, strict=True), types)))
            for rows in iter(lambda: cursor.fetchmany(batch_rows(len(header))), [])
        )
        return Answer(header, [bool(re.search("CHAR|CLOB|TEXT", one)) for one in types], batches)

    def _declared_types(self, query: str) -> list[str]:
        """Python's cursor hides them, but a view shows them. A temporary one is not in the file."""
        try:
            self._connection.execute(f"CREATE TEMP VIEW glassfit_query AS {query}")
            columns = self._connection.execute("PRAGMA temp.table_info(glassfit_query)")
            return [column[2].upper() for column in columns]
        except sqlite3.Error:  # running the query will say what is wrong with it
            return []


def _column(cells: Sequence[Any], declared: str) -> pl.Series:
    if declared.startswith("BOOL"):
        cells = [bool(cell) if cell in (0, 1) else cell for cell in cells]
    elif declared.startswith(("DATE", "TIMESTAMP")):
        cells = [_moment(cell) if isinstance(cell, int | float) else cell for cell in cells]
    types = set(map(type, cells)) - {type(None)}
    if types == {bool}:
        return pl.Series(cells, dtype=pl.Boolean)
    if types <= {int, float}:
        dtype = pl.Float64 if float in types else pl.Int64 if types else pl.Null
        return pl.Series(cells, dtype=dtype)
    return pl.Series(cells if types == {str} else list(map(_text, cells)), dtype=pl.String)


def _text(cell: Any) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    return cell.hex() if isinstance(cell, bytes) else str(cell).lower().removesuffix(".0")


def _moment(number: float) -> str | float:
    """Return a date that is stored as a number in SQLite's other form for it, ISO 8601 text."""
    if 1000 <= number <= 9999:  # a year
        return number
    if re.fullmatch(r"(19|20)\d{6}", str(number)):
        with suppress(ValueError):
            return datetime.strptime(str(number), "%Y%m%d").isoformat(" ")
    if _JULIAN_DAYS[0] <= number <= _JULIAN_DAYS[1]:
        seconds = round((number - _EPOCH_JULIAN_DAY) * 86_400, 3)
    else:
        seconds = number / 1000 if abs(number) > _MOST_SECONDS else number
    try:
        return (_EPOCH + timedelta(seconds=seconds)).isoformat(" ")
    except OverflowError:
        return number
