"""PostgreSQL, through a cursor on the server in a read-only transaction that is never committed."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import polars as pl

from glassfit.core.diagnostics import GlassfitError, require
from glassfit.core.urls import PostgresUrl
from glassfit.tables.databases.engine import Answer, Refused, Relation, batch_rows, by_position

MALFORMED = (
    "The database's URL is not well formed. Write it as "
    "postgresql://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=require, and in a password write "
    "%40 for @, %2F for /, %3F for ?, %26 for &, %3D for =, %20 for a space and %25 for %."
)
_CONNECT_SECONDS = 20
_SETTINGS = """
    SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres';
    SET extra_float_digits = 3; SET cursor_tuple_fraction = 1; SET synchronize_seqscans = off
"""
_RELATIONS = """
    SELECT c.oid::regclass::text, relkind IN ('v', 'm')
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT relispartition
      AND nspname !~ '^(pg_|information_schema$)' AND has_any_column_privilege(c.oid, 'SELECT')
    ORDER BY 1
"""
# The driver converts these. All else comes as the server's text.
_LOADED: dict[str, pl.DataType] = {
    "bool": pl.Boolean(),
    **dict.fromkeys(["int2", "int4", "int8"], pl.Int64()),
    **dict.fromkeys(["float4", "float8"], pl.Float64()),
    "interval": pl.Duration("us"),
}
_NOT_TEXT = {*_LOADED, "numeric", "money", "date", "timestamp", "timestamptz", "time", "timetz"}


@contextmanager
def connected(url: PostgresUrl) -> Iterator["Postgres"]:
    """No error of the driver's is passed on, even as a cause: it may quote the URL."""
    psycopg = require("psycopg", "databases")
    try:
        given = psycopg.conninfo.conninfo_to_dict(url.secret)
    except (psycopg.Error, UnicodeError):
        raise GlassfitError(MALFORMED) from None
    settings = {"connect_timeout": _CONNECT_SECONDS, **given, "client_encoding": "UTF8"}
    try:
        with closing(psycopg.connect(**settings)) as connection:
            connection.read_only = True
            connection.execute(_SETTINGS)
            for known in connection.adapters.types:
                for oid in [known.array_oid] + ([] if known.name in _LOADED else [known.oid]):
                    connection.adapters.register_loader(oid, psycopg.types.string.TextLoader)
            yield Postgres(connection)
    except (psycopg.Error, UnicodeError) as error:
        said = getattr(getattr(error, "diag", None), "message_primary", None) or str(error)
        for key, value in given.items():
            if value and any(word in key for word in ("password", "secret", "_key")):
                said = said.replace(value, "***")
        raise Refused(said) from None


class Postgres:
    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def relations(self) -> list[Relation]:
        return [Relation(*row) for row in self._connection.execute(_RELATIONS)]

    def run(self, query: str) -> Answer:
        """The server declares a cursor only for a single statement, and only for one that reads."""
        cursor = self._connection.cursor("glassfit", scrollable=False)
        columns, known = cursor.execute(query).description or [], self._connection.adapters.types
        types = [_type_name(known.get(c.type_code), c.type_code) for c in columns]
        header = [column.name for column in columns]
        return Answer(header, [one not in _NOT_TEXT for one in types], _batches(cursor, types))


def _type_name(known: Any, oid: int) -> str:
    """The registry finds a type by the number of its array too."""
    return str(known.name) if known and known.oid == oid else ""


def _batches(cursor: Any, types: list[str]) -> Iterator[pl.DataFrame]:
    with cursor:
        while rows := cursor.fetchmany(batch_rows(len(types))):
            yield by_position(list(map(_column, zip(*rows, strict=True), types)))


def _column(cells: Sequence[Any], kind: str) -> pl.Series:
    values = pl.Series(cells, dtype=_LOADED.get(kind, pl.String))
    if kind == "numeric":  # whole ones may be codes, with more digits than a float has
        whole = values.str.contains(r"^-?\d{1,38}$").all()
        return values.cast(pl.Decimal(38, 0) if whole else pl.Float64)
    if kind == "date":  # infinity is no date
        return values.str.to_date("%Y-%m-%d", strict=False)
    if kind in ("timestamp", "timestamptz"):
        zone = "UTC" if kind == "timestamptz" else None
        text = values.str.strip_suffix("+00")
        times = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
        return times.dt.replace_time_zone(zone)
    return values
