"""Spark and BigQuery, which read a backslash in a string as an escape."""

import re
from typing import ClassVar

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option
from glassfit.present.export.sql.reading import SqlDialect
from glassfit.present.export.sql.standard import without_nul
from glassfit.tables.table import Column

_LONGEST_NAME = 300  # of a column in BigQuery
_LONGEST_QUERY = 1_000_000


class _Escaping(SqlDialect):
    quote = "`"
    deepest = 16
    most_columns = 10_000  # BigQuery's limit

    def literal(self, value: float | str) -> str:
        return self.quoted(value) if isinstance(value, str) else super().literal(value)

    def quoted(self, text: str) -> str:
        return f"'{self.escaped(text)}'"

    def escaped(self, text: str) -> str:
        """Spark would take ${name} for a variable, even in a string."""
        special = re.compile(r"['`\\]|(?<=\$)\{|[^\S ]|[\0-\x1f\u200b-\u200f\ufeff]")
        return special.sub(lambda found: f"\\u{ord(found[0]):04x}", without_nul(text))


class Spark(_Escaping):
    title = "Spark 3.5 or later, and Databricks"
    shape = "packed"
    templates: ClassVar = SqlDialect.templates | {
        "infinity": "CAST('Infinity' AS DOUBLE)",
        "double": "CAST({} AS DOUBLE)",
        "number": "CASE WHEN ABS(TRY_CAST({0} AS DOUBLE)) < CAST('Infinity' AS DOUBLE) "
        "THEN TRY_CAST({0} AS DOUBLE) END",
        "parsed": "CASE WHEN {0} RLIKE {1} THEN CAST({0} AS DOUBLE) END",
        "is text": "STARTSWITH(TYPEOF({}), 'string')",
        "is instant": "TYPEOF({}) = 'timestamp'",
        "stamp": "UNIX_SECONDS(TRY_CAST({} || 'Z' AS TIMESTAMP))",
        "instant": "FLOOR(UNIX_MICROS(CAST({} AS TIMESTAMP)) / 1000000)",
        "shown": "FLOOR(UNIX_MICROS(FROM_UTC_TIMESTAMP(CAST({} AS TIMESTAMP), {})) / 1000000)",
        "fail": "CAST(RAISE_ERROR({1}) AS DOUBLE)",
        # By way of its bytes, a text loses any collation.
        "text": "COALESCE(CAST(CAST(CAST({} AS STRING) AS BINARY) AS STRING), '')",
        "trim": "TRIM(BOTH {1} FROM {0})",
        "past clock": "TRIM(LEADING '0123456789:. ' FROM {})",
        "holds": "CONTAINS({}, {})",
        "packed": "STRUCT({0}.*) AS {0}",
    }

    def identifier(self, name: str) -> str:
        if "${" in name:
            raise GlassfitError(
                f'Spark would take part of "{name}" for a variable. Rename it, and fit again.'
            )
        return super().identifier(name)


class BigQuery(_Escaping):
    title = "BigQuery"
    shape = "packed"
    templates: ClassVar = SqlDialect.templates | {
        "infinity": "CAST('inf' AS FLOAT64)",
        "double": "CAST({} AS FLOAT64)",
        "number": "CASE WHEN ABS(SAFE_CAST({0} AS FLOAT64)) < CAST('inf' AS FLOAT64) "
        "THEN SAFE_CAST({0} AS FLOAT64) END",
        "parsed": "CASE WHEN REGEXP_CONTAINS({0}, {1}) THEN SAFE_CAST({0} AS FLOAT64) END",
        # %T writes a value as a literal, which shows its type.
        "is text": "SUBSTR(FORMAT('%T', {}), 1, 1) IN ('\"', \"'\")",
        "is instant": "STARTS_WITH(FORMAT('%T', {}), 'TIMESTAMP')",
        "stamp": "UNIX_SECONDS(SAFE_CAST({} || '+00' AS TIMESTAMP))",
        "instant": "UNIX_SECONDS(SAFE_CAST({} AS TIMESTAMP))",
        "shown": "UNIX_SECONDS(TIMESTAMP(DATETIME(SAFE_CAST({} AS TIMESTAMP), {}), 'UTC'))",
        "fail": "ERROR({1})",
        "text": "COALESCE(CAST(CAST(CAST({} AS STRING) AS BYTES) AS STRING), '')",
    }

    def identifier(self, name: str) -> str:
        return f"`{self.escaped(name)}`"

    def reference(self, label: str) -> tuple[str, str]:
        """Its plain names are in ASCII, and start with a letter."""
        plain = label.encode("ascii", "ignore").decode()
        return super().reference(plain if plain[:1].isalpha() else f"step {plain}")

    def check_size(self, layers: int, characters: int) -> None:
        if characters > _LONGEST_QUERY:
            raise GlassfitError(
                f"This model takes {characters:,} characters of SQL, and BigQuery allows "
                f"{_LONGEST_QUERY:,}. Give {option.dialect('duckdb')}, or fit on fewer "
                f"{option.features}."
            )

    def header(self, column: Column) -> str:
        self.check_result(header := super().header(column))
        return header

    def check_result(self, name: str) -> None:
        if len(name) > _LONGEST_NAME or not re.fullmatch(r"[\w &%=+:'<>#|-]+", name):
            raise GlassfitError(
                f'No column in BigQuery can be called "{name}". Rename it, and fit again.'
            )
