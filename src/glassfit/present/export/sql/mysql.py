"""MySQL and MariaDB, in the SQL that both take."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option
from glassfit.model.expressions.tree import Expr, apply, case, constant, step
from glassfit.present.export.inputs import TablePrinter
from glassfit.present.export.printer import Row, Snippet
from glassfit.present.export.spellings import PADDING
from glassfit.present.export.sql.reading import SqlDialect
from glassfit.present.export.sql.standard import without_nul
from glassfit.tables.table import Column

_MOST_LAYERS = 60  # MySQL nests 63 selects, and MariaDB's WITH has 64 parts
_LONGEST_ALIAS = 255  # in bytes; a longer one is cut short
_CHARACTERS = "CONVERT({0} USING utf8mb4)"  # for the functions that take no bytes


class MySQL(SqlDialect):
    """Each cell is taken as the bytes of its text, since most collations find a, A and ã equal."""

    title = "MySQL 8 or MariaDB 10.5, or later"
    shape = "joined"
    quote = "`"
    most_columns = 1000  # InnoDB, to which a large layer spills, has 1,017
    barrier = f"LIMIT {2**64 - 1}"
    copies_rows = True
    templates: ClassVar = SqlDialect.templates | {
        **dict.fromkeys(
            ["number", "parsed"],
            f"CASE WHEN TRIM({_CHARACTERS}) REGEXP {{1}} THEN CAST({{0}} AS DOUBLE) END",
        ),
        "double": "CAST({} AS DOUBLE)",
        "is text": "TRUE",
        "stamp": "TIMESTAMPDIFF(SECOND, '1970-01-01', CAST({} AS DATETIME))",
        "past clock": f"CAST(REGEXP_REPLACE({_CHARACTERS}, '^[0-9:. ]+', '') AS BINARY)",
        "text": "COALESCE({}, '')",
        "trim": f"CAST(REGEXP_REPLACE({_CHARACTERS}, {{1}}, '') AS BINARY)",
        "lower": f"CAST(LOWER({_CHARACTERS}) AS BINARY)",
        "joined": "CONCAT({}, {})",
        "between": "CONCAT({0}, {1}, {0})",
        "holds": "INSTR({}, {}) > 0",
        "key": "SHA2(CONCAT_WS(',', {}), 256)",  # of the `part` of each cell
        "part": "QUOTE({})",
    }

    narrowed = TablePrinter.narrowed

    def cell(self, column: Column) -> str:
        """A typed number gets the training's decimal comma, or 0.875 would look like thousands."""
        text = _CHARACTERS.format(cell := super().cell(column))
        if column.kind == "number" and (column.decimal == "," or column.thousands == "."):
            text = f"IF(CHARSET({cell}) = 'binary', REPLACE({text}, '.', ','), {text})"
        return f"CAST({text} AS BINARY)"

    def header(self, column: Column) -> str:
        """No column's name ends in a space."""
        return super().header(column).rstrip(" \t\r\n")

    def identifier(self, name: str) -> str:
        if max(map(ord, name), default=0) > 0xFFFF:
            raise GlassfitError(
                f'No name in MySQL can hold each character of "{name}". Rename it, and fit again.'
            )
        return super().identifier(name)

    def check_result(self, name: str) -> None:
        if len(name.encode()) > _LONGEST_ALIAS:
            raise GlassfitError(
                f'MySQL would cut the name "{name}" short. Shorten the class, and fit again.'
            )

    def check_size(self, layers: int, characters: int) -> None:
        if layers > _MOST_LAYERS:
            raise GlassfitError(
                f"This model needs {layers} nested queries, and MySQL allows {_MOST_LAYERS}. Give "
                f"{option.dialect('duckdb')}, or fit on fewer {option.features}."
            )

    def literal(self, value: float | str) -> str:
        """A backslash and a letter past ASCII depend on the session, unlike their bytes."""
        if not isinstance(value, str):
            return super().literal(value)
        if value.isascii() and value.isprintable() and "\\" not in value:
            return self.quoted(value)
        return f"X'{without_nul(value).encode().hex()}'"

    def item(self, value: float | str) -> str:
        return f"_utf8mb4 {self.literal(value)}" if isinstance(value, str) else super().item(value)

    def padding(self) -> str:
        return self.item(f"^[{PADDING}]+|[{PADDING}]+$")

    def _tanh(self, _: Expr, row: Row) -> Row:
        """It has none. Near 0 the usual formula loses its digits, and the series keeps them."""
        x = step("angle", self.standing_for(row).clip(-20, 20))  # past which it rounds to ±1
        square = step("square", x * x)
        series = x * (square * (square * (square * (-17 / 315) + 2 / 15) - 1 / 3) + 1)
        usual = constant(1) - constant(2) / (apply("exp", x * 2) + 1)
        return self.of(case(square < 1e-4, series, usual))

    def exp(self, x: Snippet) -> Snippet:
        """It has no infinity, so a row that would get one has no answer."""
        x = self.kept(x, "exponent")
        largest = float(np.log(np.finfo(float).max / 1e3))  # which leaves room for a factor
        value = self.write(self.templates["exp"], self.apply("minimum", x, largest))
        return replace(value, blanks=(*value.blanks, self.apply("less", largest, x)))
