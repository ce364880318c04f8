"""One column's cells on their way to values, with what the rest of the table says about them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from glassfit.core.caching import unlocked_property
from glassfit.core.diagnostics import Finding, GlassfitError, counted, shortened
from glassfit.core.remedies import option
from glassfit.tables.cells import Cells, as_text, has_any, means_no_value, nulled, trimmed
from glassfit.tables.distinct import MANY_CELLS, Distinct, distinct, each_column, glimpse
from glassfit.tables.options import Kind, ReadOptions
from glassfit.tables.spellings import dates, levels, numbers
from glassfit.tables.table import Column

_SAMPLED_CELLS = 20_000
# If half of all cells pass a test, under a quarter of 500 random ones do so once in 10²⁸ times.
_SELDOM, _ENOUGH_GLIMPSED = 0.25, 500


def words_of(name: str) -> str:
    """`CustomerID` and `customer_id` as `customer id`."""
    spaced = re.sub(r"([a-z])([A-Z])", r"\1 \2", name)
    return " ".join(re.findall(r"[^\W_]+", spaced)).lower()


class Typed(NamedTuple):
    column: Column
    values: pl.Series
    findings: tuple[Finding, ...] = ()
    cautions: tuple[pl.Series, ...] = ()  # each has a text for some rows, and null for the rest
    coded: pl.Series | None = None  # the values as a Categorical

    def cautioning(self, texts: pl.Series) -> "Typed":
        return self._replace(cautions=(*self.cautions, texts)) if texts.count() else self

    def noting(self, code: str, message: str) -> "Typed":
        """Return a copy with one more finding, before the others."""
        finding = Finding(code, (self.column.name,), message)
        return self._replace(findings=(finding, *self.findings))


class Declined(NamedTuple):
    reason: str
    code: str | None = None  # of a finding that gives the reason, where the column came close


@dataclass(frozen=True, eq=False)
class Context:
    """A table's habits, which settle what one column leaves open."""

    cells: Cells
    options: ReadOptions
    gaps: set[str] = field(default_factory=set)  # what stands for missing among numbers and dates

    @cached_property
    def floats(self) -> dict[str, pl.Series]:
        """What Polars reads as numbers unaided, for all columns at once and on all cores."""
        frame = self.cells.frame
        found = zip(frame.columns, each_column(self._floats, [*frame], frame.height), strict=True)
        return {name: values.alias(name) for name, values in found if values is not None}

    def _floats(self, column: pl.Series) -> pl.Series | None:
        if column.dtype == pl.String:
            return self.cells.text(column).numbers
        return column.cast(pl.Float64, strict=False) if column.dtype.is_numeric() else None

    @cached_property
    def _sample(self) -> pl.Series:
        text = [column for column in self.cells.frame if column.dtype == pl.String]
        step = max(1, len(text) * self.cells.frame.height // _SAMPLED_CELLS)
        cells = [pl.Series(dtype=pl.String), *(column.gather_every(step) for column in text)]
        return trimmed(pl.concat(cells, rechunk=True).unique())

    @cached_property
    def decimal(self) -> str | None:
        if self.cells.decimal:
            return self.cells.decimal
        # Only cells with a mark can tell. Without dates and words, they are quick to take apart.
        marked = self._sample.str.normalize("NFKC").str.contains(r"[.,][0-9]|[0-9][.,]")
        return numbers.Spellings(self._sample.filter(marked)).likelier

    @cached_property
    def date_order(self) -> str | None:
        return dates.read(self._sample, utc=False).likelier

    @cached_property
    def declared_text(self) -> frozenset[str]:
        """None, if a CSV file was loaded with every column as text, even those of fractions."""
        texts = self.cells.declared_text
        is_all = len(texts) == self.cells.frame.width > 1
        return frozenset() if is_all and (self.has_points or self.decimal) else texts

    @cached_property
    def has_points(self) -> bool:
        """Whether some column's numbers have what can only be a decimal point."""
        fractions = (c for c in self.cells.frame if c.dtype.is_float() and (c != c.floor()).any())
        points = self._sample.str.contains(r"^\W?(\d+\.(\d\d?|\d{4,})|0\.\d+)\W?$")
        return points.any() or next(fractions, None) is not None


@dataclass(frozen=True, eq=False)
class Entries:
    """A column by its distinct cells, which in a messy column are few. `spread` gives rows back."""

    name: str
    cells: pl.Series
    context: Context
    more_codes: Sequence[str] = ()  # for missing, beside those in the options
    asked: Kind | None = None  # by --kind
    kept: bool = False  # wanted as data, so never an id or free text
    answers: dict[type, Typed | Declined] = field(default_factory=dict)  # of the converters so far

    @unlocked_property
    def codes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*map(str, self.context.options.missing), *self.more_codes]))

    @unlocked_property
    def are_plain_numbers(self) -> bool:
        """Whether each cell is a bare number or a gap, which is quick to see."""
        values = self.context.floats.get(self.cells.name)
        if values is None or values.count() == self.cells.count():
            return values is not None
        if 2 * values.count() < self.cells.count():
            return False
        return means_no_value(trimmed(self.cells.filter(values.is_null()).unique())).all()

    @unlocked_property
    def has_digits(self) -> bool:
        """Whether any cell may have one."""
        is_typed = self.cells.dtype.is_numeric() or self.cells.dtype.is_temporal()
        return is_typed or self.are_plain_numbers or has_any(self.text, r"\d")

    @unlocked_property
    def are_digits(self) -> bool:
        """Whether the cells are known to be whole numbers, written without a point."""
        if self.cells.dtype == pl.String:
            return self.context.cells.text(self.cells).are_digits
        return self.cells.dtype.is_integer()

    @unlocked_property
    def _rows(self) -> pl.Series:
        return as_text(self.cells).rename("cell")

    @unlocked_property
    def _distinct(self) -> Distinct:
        if self.cells.dtype == pl.String:
            return self.context.cells.text(self.cells).distinct
        return distinct(self._rows)

    @property
    def counts(self) -> pl.Series:
        return self._distinct.counts

    @unlocked_property
    def text(self) -> pl.Series:
        """The distinct cells, trimmed; null if blank or a code for missing."""
        return levels.without(trimmed(self._distinct.cells), self.codes)

    @property
    def row_text(self) -> pl.Series:
        """Like `text`, but row by row, which is quicker where nothing repeats."""
        numbers = self.context.floats.get(self.cells.name)
        are_bare = numbers is not None and numbers.count() == self.cells.count()
        text = self._rows if are_bare else trimmed(self._rows)
        return levels.without(text, self.codes).rename(self.name)

    @unlocked_property
    def given(self) -> pl.Series:
        """Which distinct cells are meant as a value, should the column hold numbers or dates."""
        return ~means_no_value(self.text).fill_null(True)

    @property
    def gaps(self) -> tuple[str, ...]:
        """The words and codes that stand for missing, should it hold numbers or dates."""
        return self.with_codes(self.text.filter(~self.given))

    @unlocked_property
    def labels(self) -> pl.Series:
        """Like `text`, but null too for the words that mean missing among labels."""
        return nulled(self.text, levels.mean_missing(self.text, self.context.gaps))

    @property
    def labelled_rows(self) -> int:
        return self.count(self.labels.is_not_null())

    def label_column(self, kind: Kind) -> Column:
        missing = self.with_codes(self.text.filter(self.labels.is_null()))
        return Column(self.name, kind if self.labels.count() else "empty", missing=missing)

    def matching(self, pattern: str) -> pl.Series:
        return self.text.str.contains(pattern).fill_null(False)

    def with_codes(self, words: pl.Series) -> tuple[str, ...]:
        found = sorted(set(words.drop_nulls())) if len(words) else []
        return tuple(dict.fromkeys([*self.codes, *found[:20]]))

    def count(self, which: pl.Series) -> int:
        return int(self.counts.filter(which).sum())

    def spread(self, values: pl.Series) -> pl.Series:
        """Each row's value, given one for each distinct cell."""
        cells, _, places = self._distinct
        if cells.is_empty():
            return pl.repeat(None, len(self.cells), dtype=values.dtype, eager=True).alias(self.name)
        if values.dtype == pl.String and values.equals(cells):
            return self._rows.rename(self.name)
        return values.gather(places).rename(self.name)

    def examples(self, which: pl.Series, most: int = 5) -> str:
        """`"abc" in row 4, "x" in row 9`: the first rows that hold these distinct cells."""
        rows = self.spread(which).fill_null(False).arg_true()
        lines = self.context.cells.lines
        shown = [f'"{shortened(self._rows[row])}" in row {lines[row]}' for row in rows.head(most)]
        return ", ".join(shown) + (" and more" if len(rows) > most > 1 else "")

    def quoting(self, rows: pl.Series) -> pl.Series:
        """`price "1,057"` in these rows, to start a caution with, and null in the others."""
        return nulled(f'{self.name} "' + trimmed(self._rows) + '"', ~rows)

    def doubting(self, typed: Typed, rivals: pl.Series, remedy: str) -> Typed:
        """With a caution for each row that has a rival reading, and a finding for them all."""
        if not (rows := rivals.is_not_null()).any():
            return typed
        texts = self.quoting(rows) + " is read as " + as_text(typed.values)
        texts += ", but may mean " + as_text(rivals)
        row = rows.arg_true()[0]
        message = (
            f"{self.place} can be read in two ways in {counted(int(rows.sum()), 'row')}. "
            f"In row {self.context.cells.lines[row]}, {texts[row]}. {remedy}"
        )
        return typed.cautioning(texts).noting("ambiguous_cells", message)

    @unlocked_property
    def words(self) -> str:
        return words_of(self.name)

    @property
    def are_row_names(self) -> bool:
        """R and pandas write those first, under a blank heading."""
        return self.name == "column_1" and not self.context.cells.headerless

    @property
    def place(self) -> str:
        return f'"{self.name}" in {self.context.cells.name}'

    def mostly(self, readable: pl.Series, *, scales: bool = True) -> bool:
        """Whether the cells that are not `readable` are a few slips, not data of another kind.

        Where there are `scales`, such as 0, 1, 2, 3+, a few values and a word are all levels.
        """
        bad = self.given & ~readable
        good_cells, bad_cells = self.count(readable), self.count(bad)
        if bad_cells >= good_cells or self.cells.dtype in (pl.Categorical, pl.Enum):
            return False
        short = readable.sum() <= (12 if scales else 1)
        if short and self.count(bad & (self.counts >= 3)) >= 0.02 * good_cells:
            return False
        one_remark = bad.sum() <= 3 and not short  # such as "pending"
        return one_remark or bad_cells <= max(2 if good_cells > 5 else 1, good_cells / 9)

    def seldom(self, test: Callable[[pl.Series], pl.Series]) -> bool:
        """Whether a glimpse of very many cells leaves no doubt that most of them fail a test.

        The column is then not `mostly` of those that pass, and the rest need no testing.
        """
        if len(self.text) <= MANY_CELLS or len(self._glimpse) < _ENOUGH_GLIMPSED:
            return False
        return test(self._glimpse).sum() < _SELDOM * len(self._glimpse)

    @unlocked_property
    def _glimpse(self) -> pl.Series:
        places = glimpse(self._distinct.places.drop_nulls())
        return self.text.gather(places).filter(self.given.gather(places))

    def mostly_match(self, pattern: str, *, scales: bool = True) -> bool:
        seldom = self.seldom(lambda text: text.str.contains(pattern))
        return not seldom and self.mostly(self.matching(pattern), scales=scales)

    def typed(self, kind: Kind, values: pl.Series, **habits: Any) -> Typed:
        """Rows from the distinct cells' values. A cell without a value is named in a finding."""
        typed = Typed(Column(self.name, kind, missing=self.gaps, **habits), self.spread(values))
        bad = self.given & values.is_null()
        if (count := self.count(bad)) == len(self.cells):
            remedy = option.date_format if kind == "date" else option.decimal
            raise GlassfitError(
                f"{self.place} should hold {kind}s, but has {self.examples(bad, 3)}. Correct that, "
                f"or see {remedy}, {option.missing} and {option.kinds}."
            )
        if count == 0:
            return typed
        what = f"{count:,} cells that are not {kind}s"
        if count == 1:
            what = f"a cell that is not a {kind}"
        message = f"{self.place} has {what}, read as missing: {self.examples(bad)}."
        return typed.noting("bad_cells", message)
