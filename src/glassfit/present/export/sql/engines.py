"""SQLite, PostgreSQL and DuckDB."""

import hashlib
import json
import re
from collections.abc import Sequence
from itertools import chain, count, islice
from typing import ClassVar

import numpy as np

from glassfit.core.arrays import Array, Floats
from glassfit.core.diagnostics import GlassfitError
from glassfit.present.export.printer import Row, Snippet
from glassfit.present.export.spellings import PADDING, WIDTH, Replacements
from glassfit.present.export.sql.reading import SqlDialect
from glassfit.present.export.sql.standard import BREAK, without_nul, wrapped
from glassfit.tables.table import Column

# SQLite compiles a statement in the square of its number of constants, and indexes a table of them
# only if it is short. So past this many, one constant holds a page of entries.
_MOST_CONSTANTS, _PAGE = 300, 32
# DuckDB searches a list of so many spellings as quickly as it hashes one, and finds its bucket.
MOST_UNHASHED, BUCKET_SIZE = 400, 16
_LONGEST_NAME = 63  # in bytes; PostgreSQL cuts a longer one short
_TYPE = "PG_TYPEOF(COALESCE({0}, NULL))"  # in PostgreSQL, and of a domain, its base type
_IS_TEXT = f"{_TYPE} IN ('text'::REGTYPE, 'varchar'::REGTYPE, 'bpchar'::REGTYPE)"


def _finite(value: str, double: str) -> str:
    """NaN is greater than any number in DuckDB and PostgreSQL."""
    return f"CASE WHEN ABS({value}) < CAST('Infinity' AS {double}) THEN {value} END"


class _WithTables(SqlDialect):
    """It keeps a term's words in a table of constants, which is far shorter than a sum."""

    def phrases(self, text: Snippet, edge: str, sought: Sequence[str], weights: Floats) -> Row:
        names = [self.reference("weight")[0] for _ in weights.T]
        rows = [(phrase, *row) for phrase, row in zip(sought, weights.tolist(), strict=True)]
        table, _ = self.reference(f"{self.topic} weights")
        lines = ",\n  ".join(f"({', '.join(map(self.item, row))})" for row in rows)
        self.tables.append(f"{table}(spelling, {', '.join(names)}) AS (VALUES\n  {lines}\n)")
        held = self.write(self.templates["holds"], text, Snippet("spelling"))
        total = "(SELECT COALESCE(SUM({}), 0) FROM {} WHERE {})"
        sums = (self.write(self.templates["double"], Snippet(name)) for name in names)
        return [self.write(total, weight, Snippet(table), held, depth=3) for weight in sums]


class SQLite(_WithTables):
    """Any cell may hold any type, and a cast turns what it can't read into 0."""

    title = "SQLite 3.38 or later"
    shape = "correlated"
    deepest = 12  # its parser's stack has 100 places
    most_columns = 2000
    barrier = "LIMIT -1 OFFSET 0"
    copies_rows = True
    templates: ClassVar = SqlDialect.templates | {
        **{"maximum": "MAX({})", "minimum": "MIN({})", "infinity": "9e999", "double": "{}"},
        **dict.fromkeys(
            ["number", "parsed"],
            "CASE WHEN {0} = CAST({0} AS NUMERIC) AND ABS(CAST({0} AS REAL)) < 9e999 "
            "THEN CAST({0} AS REAL) END",
        ),
        "is text": "TYPEOF({}) = 'text'",
        # Left to itself, it would take 30 February for a day in March.
        "stamp": "CASE WHEN DATETIME({0}, '+0 days') = {0} THEN UNIXEPOCH({0}) END",
        "sorted": "{} COLLATE RTRIM",  # which compares UTF-8, even in a database of UTF-16
        "character": "CHAR({})",
        "holds": "INSTR({}, {}) > 0",
    }

    def cell(self, column: Column) -> str:
        return f"{super().cell(column)} COLLATE BINARY"

    def real(self, value: float) -> str:
        return repr(value)

    def padding(self) -> str:
        return f"CHAR({', '.join(str(ord(character)) for character in PADDING)})"

    def found(self, text: Snippet, places: dict[str, int]) -> Snippet:
        """The key leads to one short page of entries, such as |Bern=4|Brig=0, which is searched."""
        if len(places) <= _MOST_CONSTANTS:
            return super().found(text, places)
        keys, taken = sorted(places), set("".join(places))
        marks = chain("|=;:~^#@", map(chr, count(0xE000)))
        start, end = islice((mark for mark in marks if mark not in taken), 2)
        # A literal is joined from pieces at each odd space, and an expression has at most 1,000.
        pieces = max(self.literal(key).count(" || ") for key in keys)
        size = int(np.clip(800 // (pieces + 1), 1, _PAGE))
        pages = [keys[i : i + size] for i in range(0, len(keys), size)]

        def first(i: int) -> str:
            return self.literal(pages[i][0])

        def entries(i: int) -> str:
            return self.literal("".join(f"{start}{key}{end}{places[key]}" for key in pages[i]))

        def leaf(some: range) -> str:
            whens = (f"WHEN {ordered.code} < {first(i + 1)} THEN {entries(i)}" for i in some[:-1])
            return f"CASE {wrapped(whens)} ELSE {entries(some[-1])} END"

        text = self.kept(text, f"{self.topic} key")
        ordered = self.write(self.templates["sorted"], text)
        page = self._tree(ordered, range(len(pages)), first, entries, leaf)
        return self.write(
            "CASE WHEN INSTR({1}, {2}) = 0 THEN CAST(SUBSTR({0}, "
            "NULLIF(INSTR({0}, {2} || {1} || {3}), 0) + LENGTH({1}) + 2, 9) AS INTEGER) END",
            *(self.kept(page, f"{self.topic} page"), text, *map(self.constant, (start, end))),
            depth=5,
        )

    def lookup(self, place: Snippet, values: Array) -> Snippet:
        """Many numbers are written at one width on pages, so that a place tells where each is."""
        if len(values) <= _MOST_CONSTANTS or values.dtype != float or np.isinf(values).any():
            return super().lookup(place, values)
        written = [self.real(value) for value in values.tolist()]
        width, place = 1 + max(map(len, written)), self.kept(place, f"{self.topic} place")
        starts = range(0, len(written), _PAGE)
        pages = ["".join(x.ljust(width) for x in written[i : i + _PAGE]).rstrip() for i in starts]
        number = self.write(f"CAST({{}} AS INTEGER) / {_PAGE}", place)
        page = super().lookup(number, np.array(pages, object))
        cut = f"CAST(SUBSTR({{}}, {{}} % {_PAGE} * {width} + 1, {width}) AS REAL)"
        return self.write(cut, page, place, depth=3)

    def narrowed(self, text: Snippet, letters: str) -> Snippet:
        """It has no TRANSLATE, so the few texts that need one are gone through by character."""
        if not any("!" <= letter <= "~" for letter in letters):
            return text
        first, last = ord("!") + WIDTH, ord("~") + WIDTH
        narrow = f"CHAR(UNICODE(rest) - {WIDTH} * (UNICODE(rest) BETWEEN {first} AND {last}))"
        template = (
            f"CASE WHEN {{0}} NOT GLOB '*[{chr(first)}-{chr(last)}]*' THEN {{0}} ELSE (\n"
            "    WITH RECURSIVE walk(done, rest) AS (SELECT '', {0} UNION ALL\n"
            f"    SELECT done || {narrow}, SUBSTR(rest, 2)\n"
            "    FROM walk WHERE rest <> '') SELECT LOWER(done) FROM walk WHERE rest = '') END"
        )
        return self.write(template, text, depth=6)


class PostgreSQL(_WithTables):
    title = "PostgreSQL"
    shape = "packed"
    most_columns = 1600
    barrier = "OFFSET 0"
    minds_case = True
    advice = ("On a large table, SET jit = off first: compiling takes longer than it saves.",)
    templates: ClassVar = SqlDialect.templates | {
        "number": f"CASE WHEN NOT {_IS_TEXT} OR TRIM(CAST({{0}} AS TEXT)) ~ {{1}}\n"
        f"    THEN {_finite('CAST({0} AS FLOAT8)', 'FLOAT8')} END",
        "parsed": "CASE WHEN {0} ~ {1} THEN CAST({0} AS DOUBLE PRECISION) END",
        "is text": _IS_TEXT,
        "is instant": f"{_TYPE} = 'timestamptz'::REGTYPE",
        "stamp": "CAST(EXTRACT(EPOCH FROM CAST({} AS TIMESTAMP)) AS FLOAT8)",
        **{
            name: f"NULLIF(NULLIF(CAST(FLOOR(EXTRACT(EPOCH FROM {moment})) AS FLOAT8), "
            "'Infinity'), '-Infinity')"
            for name, moment in {
                "clock": "CAST({0} AS TIMESTAMP)",
                "instant": "CAST({0} AS TIMESTAMPTZ)",
                "shown": "CAST({0} AS TIMESTAMPTZ) AT TIME ZONE {1}",
            }.items()
        },
        # No function raises an error, but that of a failed cast quotes its text.
        "fail": "CAST({1} || LEFT(CAST({0} AS TEXT), 0) AS FLOAT8)",
        "text": "COALESCE(CAST({} AS TEXT), '') COLLATE \"C\"",  # the same in every locale
        "trim": "BTRIM({}, {})",
        "unpacked": "({}).*",
    }

    def check_result(self, name: str) -> None:
        if len(name.encode()) > _LONGEST_NAME:
            raise GlassfitError(
                f'PostgreSQL would cut the name "{name}" short. Shorten the class, and fit again.'
            )

    def quoted(self, text: str) -> str:
        """A backslash in a plain string means what the server's settings say."""
        plain = super().quoted(text)
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain

    def padding(self) -> str:
        return "E'" + "".join(f"\\u{ord(character):04x}" for character in PADDING) + "'"

    def real(self, value: float) -> str:
        return repr(value)

    def lookup(self, place: Snippet, values: Array) -> Snippet:
        if values.dtype != float:
            return super().lookup(place, values)
        array = Snippet(f"CAST('{{{wrapped(map(repr, values.tolist()), ',')}}}' AS FLOAT8[])")
        return self.write("({})[CAST({} AS INTEGER) + 1]", array, place)

    def found(self, text: Snippet, places: dict[str, int]) -> Snippet:
        without_nul("".join(places))
        table = Snippet(self.quoted(json.dumps(places, ensure_ascii=False)))
        return self.write("CAST(CAST({} AS JSONB) ->> {} AS INTEGER)", table, text)


class DuckDB(SqlDialect):
    """Nothing here joins, so the rows stream through in their order."""

    title = "DuckDB"
    shape = "packed"
    deepest = 60
    most_columns = 100_000
    templates: ClassVar = SqlDialect.templates | {
        "number": "CASE WHEN TYPEOF({0}) <> 'VARCHAR' OR TRIM(CAST({0} AS TEXT)) ~ {1}\n"
        f"    THEN {_finite('CAST({0} AS DOUBLE)', 'DOUBLE')} END",
        "parsed": "CASE WHEN {0} ~ {1} THEN CAST({0} AS DOUBLE) END",
        "is text": "TYPEOF({}) = 'VARCHAR'",
        "is instant": "TYPEOF({}) = 'TIMESTAMP WITH TIME ZONE'",
        "stamp": "EPOCH(TRY_CAST({} AS TIMESTAMP))",
        "clock": "FLOOR(EPOCH(CAST({} AS TIMESTAMP)))",
        "instant": "FLOOR(EPOCH(CAST({} AS TIMESTAMPTZ)))",
        "shown": "FLOOR(EPOCH(CAST({} AS TIMESTAMPTZ) AT TIME ZONE {}))",
        "fail": "ERROR({1})",
        "text": "COALESCE(CAST({} AS TEXT), '') COLLATE C",
    }

    def cell(self, column: Column) -> str:
        """Its reader of CSV trims a header, and those of other formats don't."""
        if (header := self.header(column)) == header.strip():
            return super().cell(column)
        spelled = re.sub(r"[^\w]", lambda found: f"\\x{{{ord(found[0]):x}}}", header.strip())
        edge = r"[\s\pZ]*"
        return f"COLUMNS({self.quoted(f'^{edge}{spelled}{edge}$')})"

    def replaced(self, text: Snippet, replacements: Replacements) -> Snippet:
        """All the punctuation goes in one pass."""
        marks = [old for old, new in replacements.items() if new == " " and len(old) == 1]
        marks = marks if marks[1:] else []
        if marks:
            pattern = self.constant("[" + "".join(f"\\x{{{ord(x):x}}}" for x in marks) + "]")
            text = self.write("REGEXP_REPLACE({}, {}, ' ', 'g')", text, pattern)
        return super().replaced(text, {k: v for k, v in replacements.items() if k not in marks})

    def lookup(self, place: Snippet, values: Array) -> Snippet:
        if values.dtype != float:
            return super().lookup(place, values)
        return self.write("{}[CAST({} AS INTEGER) + 1]", _doubles(values), place)

    def piece(self, x: Snippet, knots: Floats) -> Snippet:
        """A large CASE splits each batch of rows into crumbs, so many knots are halved instead."""
        if len(knots) <= 40:
            return super().piece(x, knots)
        coarse = self.kept(self.piece(x, np.append(knots[:-1:2], np.inf)), f"{self.topic} search")
        middle = self.lookup(coarse, np.append(knots[1:-1:2], np.inf))
        return self.write("(2 * {} + CAST({} >= {} AS INTEGER))", coarse, x, middle)

    def found(self, text: Snippet, places: dict[str, int]) -> Snippet:
        """Many spellings are dealt into buckets by their hashes.

        A cast to an ENUM would hash too, but each miss takes as long as to write out the ENUM.
        """
        size = 1 if len(places) <= MOST_UNHASHED else len(places) // BUCKET_SIZE
        buckets: list[list[str]] = [[] for _ in range(size)]
        for spelling in places:
            digest = hashlib.md5(spelling.encode(), usedforsecurity=False).hexdigest()
            buckets[int(digest[:6], 16) % size].append(spelling)
        lists = (f"[{wrapped(map(self.quoted, own), ',')}]" for own in buckets)
        spellings = Snippet(f"CAST([{f',{BREAK}'.join(lists)}] AS TEXT[][])")
        numbers = wrapped((str([places[one] for one in own]) for own in buckets), ",")
        table, bucket = Snippet(f"CAST('[{numbers}]' AS INTEGER[][])"), Snippet("1")
        if size > 1:
            bucket = self.write(f"CAST('0x' || LEFT(MD5({{}}), 6) AS INTEGER) % {size} + 1", text)
        return self.write("{0}[{1}][LIST_POSITION({2}[{1}], {3})]", table, bucket, spellings, text)

    def phrases(self, text: Snippet, edge: str, sought: Sequence[str], weights: Floats) -> Row:
        """The text is cut into all the pieces that are shaped like a phrase, to be looked up."""
        mark = self.constant(edge)
        words = self.kept(self.write("STRING_SPLIT({}, {})", text, mark), f"{self.topic} split")
        shapes = sorted({_shape(phrase, edge) for phrase in sought})
        pieces = [self.write(shape, text, words, mark) for shape in shapes]
        every = self.composed(lambda *lists: f"({' || '.join(lists)})", pieces)
        position = self.found(Snippet("spelling"), {one: k for k, one in enumerate(sought, 1)})
        held = self.write("LIST_DISTINCT([{} FOR spelling IN {}])", position, every)
        held = self.kept(held, f"{self.topic} found")
        total = "COALESCE(LIST_SUM([{}[place] FOR place IN {}]), 0)"
        return [self.write(total, _doubles(column), held) for column in weights.T]


def _doubles(values: Floats) -> Snippet:
    return Snippet(f"CAST('[{wrapped(map(repr, values.tolist()), ',')}]' AS DOUBLE[])")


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
