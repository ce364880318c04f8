"""A table's rows as points, among which to look for clusters or to estimate a density."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from sklearn.utils.extmath import randomized_svd

from glassfit.diagnostics import Finding, GlassfitError, quoted
from glassfit.features.choice import choose_features
from glassfit.features.encoder import Encoder
from glassfit.numerics.arrays import Array, Floats, Ints
from glassfit.tables.table import Table

FEWEST_ROWS = 3
DAY = 86_400_000  # milliseconds


@dataclass(frozen=True, eq=False)
class Space:
    table: Table
    frame: pl.DataFrame  # the columns in use: a category as text, and a date as a number of days
    number_names: list[str]
    numbers: Floats  # in the table's units, with the median for a blank
    standardized: Floats
    category_names: list[str]
    codes: Ints  # of each category's level, from 0
    findings: tuple[Finding, ...]

    @classmethod
    def of(
        cls, table: Table, features: Sequence[str] | None = None, drop: Sequence[str] | None = None
    ) -> Self:
        if table.frame.height < FEWEST_ROWS:
            raise GlassfitError(f"{table.name} has too few rows: this needs {FEWEST_ROWS} or more.")
        columns, findings = choose_features(table, features, drop)
        frame = pl.DataFrame([_plain(table.frame[name]) for name in columns])
        number_names = [name for name in columns if frame[name].dtype.is_numeric()]
        category_names = [name for name in columns if name not in number_names]
        numbers, standardized = _numbers(frame, number_names)
        codes = np.empty((frame.height, len(category_names)), dtype=np.int64)
        for j, name in enumerate(category_names):
            codes[:, j] = Encoder.learn(frame[[name]])[1].argmax(axis=1)
        if blank := [name for name in number_names if frame[name].has_nulls()]:
            message = f"Blanks in {quoted(blank)} count as the column's median."
            findings.append(Finding("imputed", tuple(blank), message))
        found = (*table.findings, *findings)
        return cls(table, frame, number_names, numbers, standardized, category_names, codes, found)

    def __len__(self) -> int:
        return self.frame.height

    @cached_property
    def level_counts(self) -> Ints:
        return np.asarray(self.codes.max(axis=0) + 1)

    @property
    def width(self) -> int:
        return len(self.number_names) + int(self.level_counts.sum())

    @property
    def names(self) -> list[str]:
        return [*self.number_names, *self.category_names]

    def sources(self) -> Ints:
        """For each column of `points`, the place in `names` of the column that it comes from."""
        widths = [*[1] * len(self.number_names), *self.level_counts]
        return np.repeat(np.arange(len(widths)), widths)

    def with_indicators(self, numbers: Floats, rows: Ints | slice, on: float = 1.0) -> Floats:
        """These rows of `numbers`, then for each level a column that is `on` where it holds."""
        codes = self.codes[rows]
        matrix = np.zeros((len(codes), self.width))
        matrix[:, : numbers.shape[1]] = numbers[rows]
        firsts = numbers.shape[1] + np.cumsum(self.level_counts) - self.level_counts
        np.put_along_axis(matrix, firsts + codes, on, axis=1)
        return matrix

    def points(self, rows: Ints | slice = slice(None)) -> Floats:
        """Here two levels of a category are as far apart as one standard deviation of a number."""
        return self.with_indicators(self.standardized, rows, on=np.sqrt(0.5))

    def distinct_rows(self, rows: Ints | slice = slice(None)) -> int:
        return pl.DataFrame(np.c_[self.numbers[rows], self.codes[rows]], orient="row").n_unique()

    def column(self, name: str) -> Floats:
        return self.numbers[:, self.number_names.index(name)]

    def is_date(self, name: str) -> bool:
        return name in self.number_names and self.table.columns[name].kind == "date"

    def shown(self, name: str, values: Floats) -> Array:
        """A column's values, with days turned back into dates."""
        return np.round(values * DAY).astype("datetime64[ms]") if self.is_date(name) else values


def sample_of(rows: int, most: int, seed: int) -> Ints:
    """The positions of at most so many rows, in order."""
    return np.sort(np.random.default_rng(seed).permutation(rows)[:most])


def principal_components(points: Floats, count: int) -> tuple[Floats, Floats]:
    """The points along their directions of greatest spread, and those directions as rows."""
    centred = points - points.mean(axis=0)
    directions = randomized_svd(centred, count, random_state=0)[2]
    return centred @ directions.T, directions


def _plain(column: pl.Series) -> pl.Series:
    """A column with only two values, such as 0 and 1, is a category."""
    if column.dtype == pl.String:
        return column
    if column.drop_nulls().n_unique() <= 2:
        return column.cast(pl.String).str.replace(r"( 00:00:00)?\.0+$", "")
    return column.dt.epoch("ms") / DAY if column.dtype.is_temporal() else column


def _numbers(frame: pl.DataFrame, names: list[str]) -> tuple[Floats, Floats]:
    if not names:
        return np.empty((frame.height, 0)), np.empty((frame.height, 0))
    encoder, X = Encoder.learn(frame[names])
    return X[:, encoder.numbers], encoder.standardize(X)[:, encoder.numbers]
