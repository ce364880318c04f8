"""Cells as their source holds them, before any column has a kind."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from glassfit.core.arrays import Array
from glassfit.core.diagnostics import Finding, quoted
from glassfit.tables.distinct import MANY_CELLS, TextColumn

# What people and programs write for "no value". In a column of categories only the first set is
# sure to mean that: "NA" is also North America, and "None" an answer.
NEVER_A_LEVEL = frozenset({"?", "n/a", "#n/a", "<na>", "\\n", "(blank)", "(null)"})
SELDOM_A_LEVEL = frozenset({"na", "nan", "nat", "null"})
_NO_NUMBER = {"", "none", "nil", "missing", "unknown", "n.a.", "n.a", "n.d.", "nd", "n/d", "#na"}
_MISSING_WORDS = sorted(NEVER_A_LEVEL | SELDOM_A_LEVEL | _NO_NUMBER)
_MISSING_MARKS = r"^([-–—.*?_:…]+|: [a-z]{0,4}(@[A-Z])?)$"  # Eurostat gives a reason: ": c"
_FIRST_CELLS = 1000
_PADDING = " \t\r\n\v\f\0\xa0\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"


@dataclass(frozen=True, eq=False)
class Cells:
    """A file's whole grid, or the rows under its header once that is found."""

    name: str
    frame: pl.DataFrame
    lines: pl.Series
    findings: tuple[Finding, ...] = ()
    separator: str | None = None  # of a text file
    fields: tuple[int, ...] = ()  # how many cells each of a text file's first rows spells out
    spelled_gaps: bool = False  # empty rows are written as bare separators, not as blank lines
    spreadsheet: bool = False
    headerless: bool = False
    decimal: str | None = None  # the mark of a text file's columns that were parsed as numbers
    declared_text: frozenset[str] = frozenset()  # the columns that a database declares so
    headers: Mapping[str, str] = field(default_factory=dict)  # as typed, by their tidied names
    # By column, the lines whose cells a sheet shows as percentages. None if its format hides that.
    percents: Mapping[str, Sequence[int]] | None = field(default_factory=dict)
    studied: dict[str, TextColumn] = field(default_factory=dict)  # what `text` has given, by name

    def text(self, column: pl.Series) -> TextColumn:
        """What is known of a column of text, so that its layout and its kind share the work."""
        known = self.studied.get(column.name)
        if known is None or not known.rows.equals(column):
            known = self.studied[column.name] = TextColumn(column)
        return known

    def rows(self, start: int, stop: int | None = None) -> "Cells":
        return replace(self, frame=self.frame[start:stop], lines=self.lines[start:stop], studied={})

    def where(self, kept: pl.Series | Array) -> "Cells":
        kept = pl.Series(kept)
        return replace(
            self, frame=self.frame.filter(kept), lines=self.lines.filter(kept), studied={}
        )

    def having(self, column: pl.Series) -> "Cells":
        return replace(self, frame=self.frame.with_columns(column))

    def named(self, names: Sequence[str]) -> "Cells":
        renaming = dict(zip(self.frame.columns, names, strict=True))
        percents = self.percents and {
            new: self.percents[old] for old, new in renaming.items() if old in self.percents
        }
        studied = {renaming[old]: one for old, one in self.studied.items() if old in renaming}
        return replace(self, frame=self.frame.rename(renaming), percents=percents, studied=studied)

    def renumbered(self, lines: pl.Series) -> "Cells":
        percents = self.percents and {
            name: lines.filter(self.lines.is_in(shown)).to_list()
            for name, shown in self.percents.items()
        }
        return replace(self, lines=lines, percents=percents)

    def compacted(self) -> "Cells":
        """With its own copy of each string, where a few rows would keep a whole chunk alive."""
        return replace(self, frame=self.frame.with_columns(pl.col(pl.String) + ""), studied={})

    def noting(self, code: str, message: str, columns: Iterable[str] = ()) -> "Cells":
        return replace(self, findings=(*self.findings, Finding(code, tuple(columns), message)))

    def leaving_out(self, lines: pl.Series, code: str, why: str) -> "Cells":
        """Without the rows that have these numbers, and with a finding that names them."""
        if lines.is_empty():
            return self
        message = f"Left out {row_list(lines)} of {self.name}{why}."
        return self.where(~self.lines.is_in(lines.implode())).noting(code, message)


def numbered(rows: int, first: int = 1) -> pl.Series:
    return pl.int_range(first, first + rows, eager=True).alias("line")


def with_names(cells: Cells, header: Sequence[object]) -> Cells:
    """Name the columns: trimmed, none blank and no two alike."""
    given = [re.sub(r"[\s\u200b\ufeff]+", " ", "" if h is None else str(h)).strip() for h in header]
    taken, seen, names = set(given), Counter[str](), []
    for place, wanted in enumerate(given, start=1):
        name = stem = wanted or f"column_{place}"
        if re.fullmatch(r"\*|\^.*\$", name):  # Polars would take it for a pattern
            name = stem = f"{name}_"
        while name in taken and (seen[stem] or not wanted):
            seen[stem] += 1
            name = f"{stem}_{seen[stem]}"
        seen[stem] = seen[stem] or 1
        taken.add(name)
        names.append(name)
    typed = Counter(map(str, header))
    tidied = {
        name: str(cell)
        for name, wanted, cell in zip(names, given, header, strict=True)
        if wanted and str(cell) != name and typed[str(cell)] == 1
    }
    cells, pairs = replace(cells.named(names), headers=tidied), zip(given, names, strict=True)
    if renamed := [new for old, new in pairs if old and new.rstrip("_") != old.rstrip("_")]:
        message = (
            f"{cells.name} repeats column names. The later ones are read as {quoted(renamed)}."
        )
        return cells.noting("repeated_header", message, renamed)
    return cells


def as_text(values: pl.Series) -> pl.Series:
    """Any column as the text that a person would have typed: 1 and not 1.0."""
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if values.dtype == pl.Datetime:
        text = values.dt.to_string("iso").str.replace(r"\.0+($|[+-])", "$1")
        return text.str.strip_suffix(" 00:00:00")
    if values.dtype == pl.Duration:
        return as_text(values.dt.total_microseconds() / 1e6)
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
        items = [None if item is None else str(item) for item in values.to_list()]
        return pl.Series(values.name, items, pl.String)
    return values.cast(pl.String)


def trimmed(text: pl.Series) -> pl.Series:
    """Without the spaces, visible or not, around each cell. A blank cell is null."""
    text = text.str.strip_chars(_PADDING)
    return nulled(text, blank) if (blank := text == "").any() else text


def nulled(values: pl.Series, where: pl.Series) -> pl.Series:
    return values.set(where.fill_null(False), None)


def means_no_value(text: pl.Series) -> pl.Series:
    """Which trimmed cells stand for a missing number or date."""
    return is_any_of(text, _MISSING_WORDS) | text.str.contains(_MISSING_MARKS)


def is_any_of(text: pl.Series, words: Collection[str]) -> pl.Series:
    """Which cells are one of these words, in any case."""
    if len(text) > MANY_CELLS:  # most are then too long, and need not be put in lower case
        short = text.str.len_chars() <= max(map(len, words))
        rows = short.arg_true()
        return short.scatter(rows, text.gather(rows).str.to_lowercase().is_in(sorted(words)))
    return text.str.to_lowercase().is_in(sorted(words))


def has_any(text: pl.Series, pattern: str) -> bool:
    """Whether a cell has the pattern. If any does, one of the first usually does."""
    parts = [text[:_FIRST_CELLS], text[_FIRST_CELLS:]] if len(text) > MANY_CELLS else [text]
    return any(part.str.contains(pattern).any() for part in parts)


def is_gap(cell: str) -> bool:
    """Tell whether one cell stands for a missing value, as `means_no_value` does."""
    return cell.lower() in _MISSING_WORDS or re.match(_MISSING_MARKS, cell) is not None


def row_list(lines: Sequence[int] | pl.Series, most: int = 5) -> str:
    """`row 4` or `rows 1, 2 and 7`, for a message."""
    return ("row " if len(lines) == 1 else "rows ") + quoted(lines, most).replace('"', "")
