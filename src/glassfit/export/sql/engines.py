"""The dialects that are written directly, and tested on their engines."""

import json
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from glassfit.export.printer import Formula, Row
from glassfit.export.spellings import PADDING, Replacements
from glassfit.export.sql.standard import SOURCE, Standard, without_nul, wrapped
from glassfit.numerics.arrays import Array, Floats
from glassfit.tables.table import Column

# NaN is greater than any number in DuckDB and PostgreSQL.
_FINITE = "CASE WHEN ABS({0}) < CAST('Infinity' AS DOUBLE PRECISION) THEN {0} END"


class SQLite(Standard):
    """Any cell may hold any type, and a cast turns what it can't read into 0."""

    title = "SQLite 3.38 or later"
    deepest = 12  # its parser's stack has 100 places
    most_columns = 2000
    most_whens = 48
    barrier = "LIMIT -1 OFFSET 0"
    types: ClassVar = Standard.types | {
        "date": "a date, as text like 2024-01-31 or 2024-01-31 18:30:00"
    }
    advice = ("A row gets NULL if a number or a date in it is written in some other way.",)
    templates: ClassVar = Standard.templates | {
        **{"maximum": "MAX({})", "minimum": "MIN({})", "infinity": "9e999", "double": "{}"},
        "cell": "{} COLLATE BINARY",
        "number": "CASE WHEN {0} = CAST({0} AS NUMERIC) AND ABS(CAST({0} AS REAL)) < 9e999 "
        "THEN CAST({0} AS REAL) END",
        # Left to itself, it would round a fraction of a second, and take a number for a Julian day.
        "seconds": "CASE WHEN {0} LIKE '____-__-__%' THEN "
        "STRFTIME('%s', SUBSTR({0}, 1, 19) || LTRIM(SUBSTR({0}, 20), '.0123456789')) END",
        "character": "CHAR({})",
        "holds": "INSTR({}, {}) > 0",
    }

    def real(self, value: float) -> str:
        return repr(value)

    def padding(self) -> str:
        return f"CHAR({', '.join(str(ord(character)) for character in PADDING)})"

    def as_number(self, column: Column) -> Formula:
        return self._checked(column, super().as_number(column), f"{column.name} as number")

    def days(self, column: Column) -> Formula:
        return self._checked(column, super().days(column), "")

    def _checked(self, column: Column, value: Formula, label: str) -> Formula:
        value, gaps = self.kept(value, label), [*self.gaps(column), "inf", "-inf"]
        self.unreadable[column.name] = self.write(
            "({} IS NULL AND LOWER(TRIM({})) NOT IN ({}))",
            Formula(value.code, value.needs),
            self.cells[column.name],
            Formula(", ".join(map(self.literal, gaps))),
        )
        return value


class PostgreSQL(Standard):
    title = "PostgreSQL"
    deepest = 40
    most_columns = 1600
    most_whens = 48
    barrier = "OFFSET 0"
    packed = f"({SOURCE}).*"
    advice = ("On a large table, SET jit = off first: compiling takes longer than it saves.",)
    templates: ClassVar = Standard.templates | {
        "number": _FINITE.format("CAST({0} AS DOUBLE PRECISION)"),
        "seconds": "CASE WHEN ISFINITE({0}) "
        "THEN CAST(FLOOR(EXTRACT(EPOCH FROM {0})) AS DOUBLE PRECISION) END",
        "text": "COALESCE(CAST({} AS TEXT), '') COLLATE \"C\"",  # the same in every locale
        "trim": "BTRIM({}, {})",
    }

    def quoted(self, text: str) -> str:
        """A backslash in a plain string means what the server's settings say."""
        plain = super().quoted(text)
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain

    def padding(self) -> str:
        return "E'" + "".join(f"\\u{ord(character):04x}" for character in PADDING) + "'"

    def as_number(self, column: Column) -> Formula:
        if column.largest != 1:
            return super().as_number(column)
        # It may be a boolean, which has no cast to a float.
        digits = "REPLACE(REPLACE(CAST({} AS TEXT), 'true', '1'), 'false', '0')"
        text = self.kept(self.write(digits, self.cells[column.name]), f"{column.name} text")
        return self.write(self.templates["number"], text)

    def real(self, value: float) -> str:
        return repr(value)

    def lookup(self, place: Formula, values: Array) -> Formula:
        if values.dtype != float:
            return super().lookup(place, values)
        array = Formula(f"CAST('{{{wrapped(map(repr, values.tolist()), ',')}}}' AS FLOAT8[])")
        return self.write("({})[CAST({} AS INTEGER) + 1]", array, place)

    def found(self, text: Formula, places: dict[str, int]) -> Formula:
        without_nul("".join(places))
        table = Formula(self.quoted(json.dumps(places, ensure_ascii=False)))
        return self.write("CAST(CAST({} AS JSONB) ->> {} AS INTEGER)", table, text)


class DuckDB(Standard):
    """Nothing here joins, so the rows stream through in their order."""

    title = "DuckDB"
    deepest = 60
    most_columns = 100_000
    most_whens = 48
    packed = f"{SOURCE}.*"
    advice = ()
    templates: ClassVar = Standard.templates | {
        "number": _FINITE.format("CAST({0} AS DOUBLE)").replace(" PRECISION", "")
    }

    def replaced(self, text: Formula, replacements: Replacements) -> Formula:
        """All the punctuation goes in one pass."""
        marks = [old for old, new in replacements.items() if new == " " and len(old) == 1]
        if marks:
            pattern = self.constant("[" + "".join(f"\\x{{{ord(x):x}}}" for x in marks) + "]")
            text = self.write("REGEXP_REPLACE({}, {}, ' ', 'g')", text, pattern)
        return super().replaced(text, {k: v for k, v in replacements.items() if k not in marks})

    def lookup(self, place: Formula, values: Array) -> Formula:
        if values.dtype != float:
            return super().lookup(place, values)
        return self.write("{}[CAST({} AS INTEGER) + 1]", _doubles(values), place)

    def piece(self, x: Formula, knots: Floats) -> Formula:
        """A large CASE splits each batch of rows into crumbs, so many knots are halved instead."""
        if len(knots) <= 40:
            return super().piece(x, knots)
        coarse = self.kept(self.piece(x, np.append(knots[:-1:2], np.inf)), f"{self.topic} search")
        middle = self.lookup(coarse, np.append(knots[1:-1:2], np.inf))
        return self.write("(2 * {} + CAST({} >= {} AS INTEGER))", coarse, x, middle)

    def found(self, text: Formula, places: dict[str, int]) -> Formula:
        table = Formula(f"CAST('{list(places.values())}' AS INTEGER[])")
        return self.write("{}[{}]", table, self._position(text, list(places)))

    def _position(self, text: Formula, among: Sequence[str]) -> Formula:
        """From 1, or NULL. An ENUM is the one hash table that an expression can hold."""
        listed = Formula(wrapped(map(self.quoted, among), ","))
        return self.write("CAST(ENUM_CODE(TRY_CAST({} AS ENUM({}))) AS INTEGER) + 1", text, listed)

    def phrases(self, text: Formula, edge: str, sought: Sequence[str], weights: Floats) -> Row:
        """The text is cut into all the pieces that are shaped like a phrase, to be looked up."""
        mark = self.constant(edge)
        words = self.kept(self.write("STRING_SPLIT({}, {})", text, mark), f"{self.topic} split")
        shapes = sorted({_shape(phrase, edge) for phrase in sought})
        pieces = [self.write(shape, text, words, mark) for shape in shapes]
        every = self.composed(lambda *lists: f"({' || '.join(lists)})", pieces)
        position = self._position(Formula("spelling"), sought)
        held = self.write("LIST_DISTINCT([{} FOR spelling IN {}])", position, every)
        held = self.kept(held, f"{self.topic} found")
        total = "COALESCE(LIST_SUM([{}[place] FOR place IN {}]), 0)"
        return [self.write(total, _doubles(column), held) for column in weights.T]


def _doubles(values: Floats) -> Formula:
    return Formula(f"CAST('[{wrapped(map(repr, values.tolist()), ',')}]' AS DOUBLE[])")


def _shape(phrase: str, edge: str) -> str:
    """Lists the like of this phrase in the text {0}, which has the words {1} between edges {2}."""
    before, *words = phrase.split(edge)
    if before or not words or len(edge) > 1:
        return f"[SUBSTR({{0}}, place, {len(phrase)}) FOR place IN RANGE(1, LENGTH({{0}}) + 1)]"
    *whole, start = words
    parts = [f"{{1}}[place + {i}]" for i in range(len(whole))]
    parts += [f"LEFT({{1}}[place + {len(whole)}], {len(start)})" if start else "''"]
    joined = " || ".join(f"{{2}} || {part}" for part in parts).removesuffix(" || ''")
    return f"[{joined} FOR place IN RANGE(2, LEN({{1}}) + 1 - {len(whole)})]"


ENGINES: dict[str, type[Standard]] = {"sqlite": SQLite, "duckdb": DuckDB, "postgres": PostgreSQL}
