"""How a table's columns become numbers and codes, so that a later table's become the same."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
import polars as pl

from glassfit.core.arrays import Array, Floats, Ints, Mask
from glassfit.core.disclosure import FEWEST_ROWS, POOLED
from glassfit.core.formatting import significant
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, FiniteFloats, Gt
from glassfit.model.features.categories import Category, Indicators
from glassfit.model.features.encoder import MOST_LEVELS, Encoder
from glassfit.model.features.variable import design_matrix
from glassfit.tables.table import Column, Table

DAY = 86_400_000  # milliseconds
FURTHEST = 1e100  # in standard deviations: any further, and a square would overflow


class CodedRows(NamedTuple):
    """Rows as numbers, with NaN for a blank, and as codes of levels."""

    numbers: Floats
    codes: Ints  # from 0, or −1 for a blank, or −2 for a level that the layout doesn't have

    def take(self, rows: Ints | slice) -> "CodedRows":
        return CodedRows(self.numbers[rows], self.codes[rows])

    @property
    def with_blanks(self) -> Mask:
        """Tell which rows have a blank."""
        return np.asarray(np.isnan(self.numbers).any(axis=1) | (self.codes == BLANK).any(axis=1))


BLANK, UNSEEN = -1, -2
LARGE_SHARE = 0.1  # of the rows: a level that has so many is one of a small table's groups


@stored("layout")
@dataclass(frozen=True, eq=False)
class ColumnCoding:
    columns: tuple[Column, ...]  # in the table's order
    categories: tuple[Indicators, ...]  # all other columns are numbers
    median: Annotated[FiniteFloats, Dims("numbers")]
    centre: Annotated[FiniteFloats, Dims("numbers")]
    scale: Annotated[FiniteFloats, Dims("numbers"), Gt(0)]
    low: Annotated[FiniteFloats, Dims("numbers")]
    high: Annotated[FiniteFloats, Dims("numbers")]
    origin: tuple[str, ...] = ()  # the marks by which a model knows its training files

    @classmethod
    def learn(cls, table: Table, names: list[str], pooled: bool = False) -> Self:
        """A column with only two values, such as 0 and 1, is a category.

        If `pooled`, the levels that have too few rows to be named become one.
        """
        numbers, categories, records = [], [], dict(table.columns)
        for column in map(table.frame.get_column, names):
            if column.dtype != pl.String and column.drop_nulls().n_unique() > 2:
                numbers.append(_as_number(column))
            else:
                text, record = _as_text(column), records[column.name]
                rare = _rare_levels(column) if pooled else set()
                text = text.replace(list(rare), POOLED)
                variable = Indicators.learn(Category(column.name), text, MOST_LEVELS)
                categories.append(replace(variable, withheld=len(rare)))
                levels = tuple(level for level in record.levels if level not in rare)
                records[column.name] = replace(record, levels=levels)
        encoder = Encoder.learn(pl.DataFrame(numbers))[0]
        median = np.array([column.median() for column in numbers], dtype=np.float64)
        spread = (encoder.centre, encoder.scale, encoder.low, encoder.high)
        columns = tuple(records[name] for name in names)
        centre, scale, low, high = (part[encoder.numbers] for part in spread)
        return cls(columns, tuple(categories), median, centre, scale, low, high)

    @cached_property
    def category_names(self) -> list[str]:
        return [category.column for category in self.categories]

    @cached_property
    def number_names(self) -> list[str]:
        categories = set(self.category_names)
        return [column.name for column in self.columns if column.name not in categories]

    @cached_property
    def names(self) -> list[str]:
        return [*self.number_names, *self.category_names]

    @cached_property
    def level_counts(self) -> Ints:
        return np.array([len(category.shares) for category in self.categories], dtype=np.int64)

    @property
    def width(self) -> int:
        return len(self.number_names) + int(self.level_counts.sum())

    def sources(self) -> Ints:
        """For each column of `with_indicators`, the place in `names` of the one it comes from."""
        widths = [*[1] * len(self.number_names), *self.level_counts]
        return np.repeat(np.arange(len(widths)), widths)

    def plain(self, table: Table) -> pl.DataFrame:
        """The columns in use: a category as text, and a date as a number of days."""
        text = set(self.category_names)
        columns = (table.frame.get_column(column.name) for column in self.columns)
        frame = pl.DataFrame([(_as_text if c.name in text else _as_number)(c) for c in columns])
        return frame.with_columns(
            frame[c.column].set(~frame[c.column].is_in(c.levels + c.rare).fill_null(True), POOLED)
            for c in self.categories
            if c.withheld
        )

    def encoded(self, frame: pl.DataFrame) -> CodedRows:
        numbers = np.empty((frame.height, len(self.number_names)))
        for j, name in enumerate(self.number_names):
            numbers[:, j] = frame.get_column(name).to_numpy()
        codes = np.empty((frame.height, len(self.categories)), dtype=np.int64)
        for j, category in enumerate(self.categories):
            cells = frame.get_column(category.column)
            codes[:, j] = design_matrix([category], frame).argmax(axis=1)
            unseen = ~cells.is_in([*category.levels, *category.rare])
            codes[unseen.fill_null(False).to_numpy(), j] = UNSEEN
            if len(category.levels + category.rare) > 1:  # else a blank is a box left unticked
                codes[cells.is_null().to_numpy(), j] = BLANK
        return CodedRows(numbers, codes)

    def filled(self, rows: CodedRows) -> CodedRows:
        """With the median for a blank number, and the commonest level for any that is unknown."""
        usual = [int(c.shares[: max(len(c.levels), 1)].argmax()) for c in self.categories]
        numbers = np.where(np.isnan(rows.numbers), self.median, rows.numbers)
        return CodedRows(numbers, np.where(rows.codes < 0, np.array(usual, np.int64), rows.codes))

    def standardized(self, numbers: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.clip((numbers - self.centre) / self.scale, -FURTHEST, FURTHEST)

    def with_indicators(self, rows: CodedRows, on: float = 1.0) -> Floats:
        """The numbers, then for each level a column that is `on` where it holds."""
        blocks = [
            np.where(codes == BLANK, np.nan, on * (codes == np.arange(count)))
            for codes, count in zip(rows.codes.T[:, :, None], self.level_counts, strict=True)
        ]
        return np.hstack([rows.numbers, *blocks])

    def points(self, rows: CodedRows) -> Floats:
        """Here two levels of a category are as far apart as one standard deviation of a number."""
        numbers, codes = self.filled(rows)
        own = np.array([len(c.levels) if c.own_blank else -1 for c in self.categories], np.int64)
        codes = np.where((rows.codes == BLANK) & (own >= 0), own, codes)
        codes = np.where(rows.codes == UNSEEN, UNSEEN, codes)
        return self.with_indicators(CodedRows(self.standardized(numbers), codes), np.sqrt(0.5))

    def level(self, name: str, code: int) -> str:
        category = self.categories[self.category_names.index(name)]
        return [*category.levels, *["(blank)"] * category.own_blank, POOLED][code]

    def is_date(self, name: str) -> bool:
        return name in self._dates

    @cached_property
    def _dates(self) -> set[str]:
        return {c.name for c in self.columns if c.kind == "date"} - set(self.category_names)

    def shown(self, name: str, values: Floats) -> Array:
        """A column's values, with days turned back into dates."""
        return np.round(values * DAY).astype("datetime64[ms]") if self.is_date(name) else values

    def text(self, name: str, value: float | str | None) -> str:
        """A cell or a mean, with enough digits to tell it from the rest of its column."""
        if value is None or isinstance(value, str):
            return "(blank)" if value is None else value
        if np.isnan(value):
            return "(blank)"
        j = self.number_names.index(name)
        span = self.high[j] - self.low[j]
        if self.is_date(name):
            moment = self.shown(name, np.array(value))
            return str(np.datetime_as_string(moment, "D" if span > 30 else "s")).replace("T", " ")
        digits = 4 + int(np.log10(np.clip(min(abs(value), abs(self.high[j])) / span / 10, 1, 1e12)))
        return significant(value, digits)

    def _is_consistent(self) -> bool:
        names = [column.name for column in self.columns]
        texts = {column.name for column in self.columns if column.kind not in ("number", "date")}
        known = texts <= set(self.category_names) and sorted(self.names) == sorted(set(names))
        return known and len(self.number_names) == len(self.median) and all(self.low < self.high)


def fewest_shown(rows: int) -> float:
    """Return how many of a table's rows a level or a cluster needs, to be described in a file."""
    return min(FEWEST_ROWS, LARGE_SHARE * rows)


def _rare_levels(column: pl.Series) -> set[str]:
    if column.dtype != pl.String:
        return set()
    tally = column.drop_nulls().rename("level").value_counts(name="rows")
    return set(tally.filter(pl.col("rows") < fewest_shown(len(column)))["level"])


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column
    return column.cast(pl.String).str.replace(r"( 00:00:00)?\.0+$", "")


def _as_number(column: pl.Series) -> pl.Series:
    return column.dt.epoch("ms") / DAY if column.dtype.is_temporal() else column
