"""A table's rows as points, among which to look for clusters or to estimate a density."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import Finding, GlassfitError, quoted
from glassfit.model.features.choice import choose_features, set_aside
from glassfit.tables.table import Table
from glassfit.workflows.checks.codes import with_codes_blanked
from glassfit.workflows.checks.people import people
from glassfit.workflows.explore.layout import CodedRows, ColumnCoding

FEWEST_ROWS = 3
FEW_COLUMNS = 30  # which are decomposed in full sooner than scikit-learn is imported


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    table: Table
    layout: ColumnCoding
    frame: pl.DataFrame  # the columns in use: a category as text, and a date as a number of days
    rows: CodedRows
    findings: tuple[Finding, ...]

    @classmethod
    def of(
        cls,
        table: Table,
        features: Sequence[str] | None = None,
        drop: Sequence[str] | None = None,
        pooled: bool = False,
        keep_codes: bool = False,
    ) -> Self:
        if table.frame.height < FEWEST_ROWS:
            raise GlassfitError(f"{table.name} has too few rows: this needs {FEWEST_ROWS} or more.")
        columns, findings = choose_features(table, features, drop)
        if features is None and 0 < len(who := people(table, columns)) < len(columns):
            columns = [name for name in columns if name not in who]
            findings.append(set_aside("id", who))
        table, coded = with_codes_blanked(table, columns, keep_codes)
        findings += coded
        layout = ColumnCoding.learn(table, columns, pooled)
        frame = layout.plain(table)
        return cls(table, layout, frame, layout.encoded(frame), (*table.findings, *findings))

    def __len__(self) -> int:
        return self.frame.height

    @cached_property
    def has_blanks(self) -> bool:
        return bool(self.rows.with_blanks.any())

    @cached_property
    def filled(self) -> CodedRows:
        return self.layout.filled(self.rows)

    @cached_property
    def standardized(self) -> Floats:
        """The standardised rows, in which a blank takes the median."""
        return self.layout.standardized(self.filled.numbers)

    def points(self, rows: Ints | slice = slice(None)) -> Floats:
        return self.layout.points(self.rows.take(rows))

    def distinct_rows(self, rows: Ints | slice = slice(None)) -> int:
        return pl.DataFrame(np.hstack(self.filled.take(rows)), orient="row").n_unique()

    def column(self, name: str) -> Floats:
        return self.filled.numbers[:, self.layout.number_names.index(name)]

    def blanks(self, treatment: str, code: str = "imputed") -> list[Finding]:
        """A finding that ends with what becomes of blank numbers, if there are any."""
        blank = [name for name in self.layout.number_names if self.frame[name].has_nulls()]
        message = f"Blanks in {quoted(blank)} {treatment}."
        return [Finding(code, tuple(blank), message)] if blank else []


def sample_of(rows: int, most: int, seed: int) -> Ints:
    """The positions of at most so many rows, in order."""
    return np.sort(np.random.default_rng(seed).permutation(rows)[:most])


def principal_components(points: Floats, count: int) -> tuple[Floats, Floats]:
    """The points along their directions of greatest spread, and those directions as rows."""
    centred = points - points.mean(axis=0)
    if centred.shape[1] <= FEW_COLUMNS:
        left, _, directions = np.linalg.svd(centred, full_matrices=False)
        furthest = left[np.abs(left).argmax(axis=0), np.arange(left.shape[1])]
        directions = (directions * np.sign(furthest)[:, None])[:count]
    else:
        from sklearn.utils.extmath import randomized_svd

        directions = randomized_svd(centred, count, random_state=0)[2]
    return centred @ directions.T, directions
