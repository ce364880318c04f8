"""DuckDB, whose results come as Arrow batches."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from glassfit.core.diagnostics import require
from glassfit.tables.databases.engine import Answer, Refused, Relation, batch_rows, by_position
from glassfit.tables.formats import declared

_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
# Attached, since a process can connect to a file with only one set of options, and the user's own
# connection may be open. With external access, a read-only database could still write other files.
_OPENING = """
    ATTACH '{path}' {alias} (TYPE duckdb, READ_ONLY);
    SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET enable_external_access = false
"""
_ATTACHED = "SELECT database_name FROM duckdb_databases() WHERE readonly AND NOT internal"
_RELATIONS = """
    WITH reserved AS (SELECT keyword_name FROM duckdb_keywords())
    SELECT array_to_string([
        if(regexp_full_match(part, '[a-z_][a-z0-9_]*') AND NOT list_contains(words, part),
           part, '"' || replace(part, '"', '""') || '"')
        FOR part IN if(table_schema = 'main', [table_name], [table_schema, table_name])
    ], '.'), table_type = 'VIEW'
    FROM information_schema.tables, (SELECT list(keyword_name) AS words FROM reserved) ORDER BY 1
"""
_TEXTS = ("varchar", "uuid", "bit")
_PLAIN = ("boolean", "float", "double", "decimal", "enum", "time")


@contextmanager
def connected(path: Path) -> Iterator["Duck"]:
    duckdb = require("duckdb", "databases")
    require("pyarrow", "databases")
    try:
        with (
            TemporaryDirectory(prefix="glassfit-") as scratch,  # for a sort larger than memory
            duckdb.connect(config={"temp_directory": scratch, **_OFFLINE}) as connection,
        ):
            file = path.resolve()
            alias = "AS memory_db" if file.name.split(".")[0].lower() == "memory" else ""
            connection.execute(_OPENING.format(path=str(file).replace("'", "''"), alias=alias))
            (name,) = connection.execute(_ATTACHED).fetchone()
            connection.execute('USE "{}"'.format(name.replace('"', '""')))
            yield Duck(connection)
    except duckdb.Error as error:
        raise Refused(str(error).partition("\n\n")[0]) from error


class Duck:
    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def relations(self) -> list[Relation]:
        return [Relation(*row) for row in self._connection.execute(_RELATIONS).fetchall()]

    def run(self, query: str) -> Answer:
        if (rows := self._connection.sql(_bare(query))) is None:
            return Answer([], [], iter(()))
        types = [one.id for one in rows.types]
        wanted = (f'{_readable(f"#{n}", one)} AS "{n}"' for n, one in enumerate(types, start=1))
        reader = rows.project(", ".join(wanted)).to_arrow_reader(batch_rows(len(types)))
        return Answer(rows.columns, [one in _TEXTS for one in types], _batches(reader, types))


def _bare(query: str) -> str:
    """Return it without the semicolons and comments at its end, which a subquery can't have."""
    duckdb, text = require("duckdb", "databases"), query.encode()
    for start, kind in reversed(duckdb.tokenize(query)):
        if kind != duckdb.token_type.comment and text[start : start + 1] != b";":
            break
        text = text[:start]
    return text.decode()


def _readable(column: str, kind: str) -> str:
    """Return SQL for the column in a type that Polars has."""
    if kind == "interval":
        return f"CAST(epoch({column}) * 1e6 AS BIGINT)"
    if kind == "date" or kind.startswith("timestamp"):
        return f"CASE WHEN isfinite({column}) THEN {column} END"
    is_plain = kind in _PLAIN or (kind.endswith(("int", "integer")) and kind != "uhugeint")
    return column if is_plain else f"CAST({column} AS VARCHAR)"


def _batches(reader: Any, types: list[str]) -> Iterator[pl.DataFrame]:
    try:
        for batch in reader:
            columns = zip(declared.from_arrow(batch), types, strict=True)
            yield by_position(
                [c.cast(pl.Duration("us")) if kind == "interval" else c for c, kind in columns]
            )
    except OSError as error:  # as Arrow passes on an error in a later row
        raise Refused(str(error).partition("\n\n")[0]) from error
