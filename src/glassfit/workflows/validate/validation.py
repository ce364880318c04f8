"""What a validator asks of one model, beyond its scores. Each part is worked out when wanted."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.core.disclosure import FEWEST_ROWS, fewest_people
from glassfit.model.table_model import TableModel
from glassfit.predict.account import Account
from glassfit.predict.validation import stability
from glassfit.predict.validation.banding import BLANK, OTHERS, banded
from glassfit.predict.validation.segments import Breakdown, Segmenter
from glassfit.predict.validation.tasks import VALIDATORS
from glassfit.selection.assessment import Scores
from glassfit.selection.dataset import Dataset
from glassfit.tables.cells import numbered
from glassfit.tables.table import Column, Table
from glassfit.workflows.checks.headings import names_things
from glassfit.workflows.checks.people import people

MOST_NAMED, MOST_DRAWN = 200, 20  # levels of a column that was asked for, and of any other


@dataclass(frozen=True, eq=False)
class ValidationResult:
    fitted: TableModel
    rows: Dataset
    predicted: Floats
    threshold: float | None
    scored: Ints  # the rows that `scores` are of, which are a sample if there are very many
    scores: Scores
    by: dict[Column, pl.Series]  # the columns that segments were asked for, in the order of `rows`

    @cached_property
    def segmenter(self) -> Segmenter:
        return Segmenter(self.rows, self.predicted, self.threshold)

    @cached_property
    def statistics(self) -> Scores:
        rows, predicted = self.rows.take(self.scored), self.predicted[self.scored]
        return rows.task.pick(VALIDATORS).statistics(rows, predicted, self.threshold, self.scores)

    @cached_property
    def curves(self) -> dict[str, Floats]:
        return self.rows.task.pick(VALIDATORS).curves(self.rows, self.predicted)

    @cached_property
    def psi(self) -> stability.Stability | None:
        """Of the predictions. None for a model whose file does not hold their training shares."""
        profile = self.fitted.profile
        return stability.of_predictions(profile, self.rows, self.predicted) if profile else None

    @cached_property
    def column_psi(self) -> dict[str, stability.Stability]:
        return stability.of_columns(self.fitted.profile, self.rows) if self.fitted.profile else {}

    @cached_property
    def segments(self) -> list[Breakdown]:
        return [self._breakdown(*each, asked=True) for each in self.by.items()]

    @cached_property
    def by_feature(self) -> list[Breakdown]:
        """For each other column of the model, the most important first, whether used or not."""
        ranked = [effect.column for effect in Account(self.fitted).effects]
        skipped = {column.name for column in self.by}
        columns = [
            column
            for column in self.fitted.schema.features
            if column.name not in skipped and column.kind != "text"
        ]
        columns.sort(key=lambda c: ranked.index(c.name) if c.name in ranked else len(ranked))
        found = (self._breakdown(c, self.rows.frame[c.name], asked=False) for c in columns)
        return [one for one in found if len(one.segments) > 1]

    def _breakdown(self, column: Column, values: pl.Series, *, asked: bool) -> Breakdown:
        codes = self.rows.codes.get(column.name, ()) if values.dtype.is_numeric() else ()
        banding = banded(values, MOST_NAMED if asked else MOST_DRAWN, codes)
        found = self.segmenter.by(column.name, banding, scored=asked)
        if not banding.are_cells:
            return found
        shared = self._widely_held(banding.places) & (not _names_people(column, values))
        segments = [
            replace(one, withheld=not (may or one.value in (BLANK, OTHERS)))
            for one, may in zip(found.segments, shared, strict=True)
        ]
        return found._replace(segments=segments)

    def _widely_held(self, places: Ints) -> Mask:
        """Say which segments have enough rows to be named, and enough people if those are known."""
        enough, group = np.bincount(places) >= FEWEST_ROWS, self.fitted.schema.group
        if self.rows.groups is None or group is None or names_things(group.name):
            return enough
        pairs = np.unique([places, self.rows.groups], axis=1)
        return enough & (np.bincount(pairs[0]) >= fewest_people(len(np.unique(pairs[1]))))


def _names_people(column: Column, values: pl.Series) -> bool:
    frame, lines = values.to_frame(), numbered(len(values))
    return bool(people(Table("", frame, frame, {column.name: column}, (), lines), [column.name]))
