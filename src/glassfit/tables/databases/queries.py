"""Tell a database from other sources, settle its query, and run that."""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from glassfit.core import urls
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option
from glassfit.tables import limits
from glassfit.tables.cells import Cells, numbered, with_names
from glassfit.tables.databases import duck, postgres
from glassfit.tables.databases.engine import Engine, Refused, Relation
from glassfit.tables.options import ReadOptions

SQLITE, DUCKDB = re.compile(rb"SQLite format 3\0"), re.compile(rb"(?s).{8}DUCK..\0\0")
_MOST_LISTED = 40


def is_database(source: object) -> bool:
    """Return whether it is a database's file, or an address. Only a database may have one."""
    return urls.is_address(source) or starts_a_database(_head(source))


def starts_a_database(head: bytes) -> bool:
    return bool(SQLITE.match(head) or DUCKDB.match(head))


def options_for(source: object, options: ReadOptions, beside: object) -> ReadOptions:
    """Return the options for one of a command's two tables. The query is for their databases."""
    is_the_others = options.query and not is_database(source) and is_database(beside)
    return replace(options, query=None) if is_the_others else options


def queries_of(source: object) -> dict[str, str]:
    """Return the query that reads each table and view, by its name."""
    with _connected(source) as engine:
        return {one.sql_name: _whole(one) for one in engine.relations()}


def batches(source: object, query: str | None) -> Iterator[Cells]:
    """Yield the result a batch at a time. An empty table gives one batch, of no rows."""
    name = name_of(source)
    with _connected(source, query) as engine:
        header, is_text, frames = engine.run(query or _only_table(name, engine.relations()))
        if not header:
            raise GlassfitError(f"{option.query} gives no rows from {name}. Give one SELECT.")
        limits.check_shape(name, 0, len(header))
        empty = pl.DataFrame(schema=[str(place) for place in range(len(header))])
        named = with_names(Cells(name, empty, numbered(0)), header)
        names, count = named.frame.columns, 0
        texts = frozenset(column for column, text in zip(names, is_text, strict=True) if text)
        named = replace(named, declared_text=texts, decimal=None if all(is_text) else ".")
        for frame in frames:
            frame.columns = names
            yield replace(named, frame=frame, lines=numbered(frame.height, count + 1))
            named, count = replace(named, findings=()), count + frame.height
        if query and not count:
            raise GlassfitError(f"The result of {option.query} on {name} has no rows.")
        if not count:
            yield named


def name_of(source: object) -> str:
    """Return what a message calls the database."""
    if not urls.is_address(source) or urls.file_in(source):
        return str(_path(source))
    if url := urls.postgres_url(source):
        return url.shown
    if urls.scheme_of(source).startswith("postgres"):
        raise GlassfitError(postgres.MALFORMED)
    raise GlassfitError(
        "The table is given as a URL or a connection string of a kind that cannot be read. Give "
        "a file, or a URL that starts with postgresql://."
    )


def _path(source: object) -> Path:
    return Path(os.path.expanduser(urls.file_in(source) or str(source)))  # noqa: PTH111


def _head(source: object) -> bytes:
    """A pipe is left alone, since what is read from it is gone."""
    if not isinstance(source, str | os.PathLike) or str(source) == "-":
        return b""
    try:
        if not (path := _path(source)).is_file():
            return b""
        with path.open("rb") as file:
            return file.read(16)
    except OSError:  # whatever reads it will say what is wrong
        return b""


@contextmanager
def _connected(source: object, query: str | None = None) -> Iterator[Engine]:
    name, failed, advice = name_of(source), "Cannot read", ""
    try:
        with _engine(source) as engine:
            if query:
                failed, advice = f"Cannot run {option.query} on", " It must be one valid SELECT."
            yield engine
    except Refused as error:
        said = " ".join(str(error).split())
        said += "" if said.endswith((".", "?", "!")) else "."
        raise GlassfitError(f"{failed} {name}: {said}{advice}") from None


def _engine(source: object) -> AbstractContextManager[Engine]:
    if url := urls.postgres_url(source):
        return postgres.connected(url)
    if DUCKDB.match(head := _head(source)):
        return duck.connected(_path(source))
    if not SQLITE.match(head):
        raise Refused("there is no SQLite or DuckDB file of that name")
    from glassfit.tables.databases import sqlite  # some builds of Python lack its library

    return sqlite.connected(_path(source))


def _only_table(name: str, relations: list[Relation]) -> str:
    tables = [one for one in relations if not one.is_view] or relations
    if not tables:
        raise GlassfitError(f"{name} has no tables.")
    if len(tables) == 1:
        return _whole(tables[0])
    listed = ", ".join(one.sql_name for one in relations[:_MOST_LISTED])
    more = f" and {len(relations) - _MOST_LISTED:,} more" if relations[_MOST_LISTED:] else ""
    raise GlassfitError(
        f"{name} has several tables: {listed}{more}. Say which rows to read, as in "
        f"{option.query(_whole(tables[0]))}."
    )


def _whole(relation: Relation) -> str:
    return f"SELECT * FROM {relation.sql_name}"
