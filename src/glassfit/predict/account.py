"""The account of a model: its base, its typical row, and what each column does to a prediction.

A readable model's comes from the terms that were shipped, at values that many training rows have.
The terminal, the report, the workbook and the app only show it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.model.decomposition import Columns, Group, part_names
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.expressions.tree import Expr
from glassfit.model.features.dates import Trend
from glassfit.model.features.numbers import Amount, WholeNumbers
from glassfit.model.profile import Cell, ColumnSummary, GroupSummary, LevelSummary, NumberSummary
from glassfit.model.report import Effect
from glassfit.model.schema import cells_of
from glassfit.model.table_model import TableModel
from glassfit.model.wording import listed
from glassfit.predict.groups import enough_share, group_sums
from glassfit.predict.typical import as_frame, typical_row


@dataclass(frozen=True)
class Driver:
    """A column, or columns that act together, and the predictions as they alone change."""

    columns: Columns
    importance: float
    stderr: float
    values: Sequence[Sequence[Any]]  # points × columns, typed as a table's cells are
    predictions: Floats | None  # points × the prediction's columns
    blank: Floats | None = None  # the prediction at a blank, for one column that many rows lack
    coded: dict[float, Floats] = field(default_factory=dict)  # and at each code that many rows have

    @property
    def name(self) -> str:
        return listed(self.columns)


class Account:
    def __init__(self, fitted: TableModel) -> None:
        self.fitted, self.model, profile = fitted, fitted.model, fitted.profile
        self.summaries: dict[str, ColumnSummary] = {
            summary.column: summary for summary in (profile.columns if profile else ())
        }
        names = part_names(self.model)
        self._means = (
            profile.means if profile else np.zeros((len(names), len(self.model.intercept)))
        )
        self.means = dict(
            zip(map(frozenset, names), self._means, strict=True)
        )  # by a part's columns

    @cached_property
    def base(self) -> Floats:
        """A readable model's scores when every term is at its mean."""
        return np.asarray(self.model.intercept + self._means.sum(axis=0))

    @cached_property
    def typical(self) -> dict[str, Any]:
        return typical_row(self.model, self.fitted.profile) if self.fitted.profile else {}

    @property
    def enough(self) -> float:
        """The share of the training rows that a value needs before a sentence quotes it."""
        return enough_share(self.fitted.report.rows)

    def codes_of(self, column: str) -> tuple[float, ...]:
        return (self.fitted.schema.codes or {}).get(column, ())

    @cached_property
    def per(self) -> str | None:
        """The exposure, for one unit of which the drivers' predictions are."""
        exposure = self.fitted.schema.exposure
        return (
            exposure.name
            if exposure and frozenset([exposure.name]) in self.means and self.model.readable
            else None
        )

    @cached_property
    def log_exposure(self) -> Floats:
        """What the average exposure adds to the base, where one unit adds nothing."""
        return self.means[frozenset([self.per])] if self.per else np.zeros_like(self.base)

    def range_of(self, column: str) -> tuple[float, float] | None:
        """Return a column's training range. A date's is in days since 1970."""
        return self._ranges.get(column)

    @cached_property
    def _ranges(self) -> dict[str, tuple[float, float]]:
        found = {}
        for variable in reversed(self.model.variables):
            match variable.amount if isinstance(variable, WholeNumbers) else variable:
                case Amount(low=low, high=high) | Trend(first=low, last=high):
                    found[variable.column] = low, high
        return found

    def evaluated(self, expression: Expr, varied: pl.DataFrame) -> Floats:
        """Return the value of some terms in the typical row, given these cells in its place."""
        others = (c for c in self.fitted.schema.features if c.name not in varied)
        read = expression.columns
        row = [
            cells_of(c, [self.typical.get(c.name)] * len(varied)) for c in others if c.name in read
        ]
        return Evaluator(varied.hstack(row))(expression)

    @cached_property
    def drivers(self) -> list[Driver]:
        """The most important first. An exposure is left out: its effect was given, not found."""
        report, exposure = self.fitted.report, self.fitted.schema.exposure
        if self.model.readable:
            found = [self._driver(*one) for one in group_sums(self.model)]
        else:
            read = set(self.model.columns)
            found = [
                Driver((e.column,), e.importance, e.stderr, [*zip(e.values)], e.predictions)
                for e in report.effects
                if e.column in read
            ]
        found = [one for one in found if not exposure or one.columns != (exposure.name,)]
        return sorted(found, key=lambda one: -one.importance)

    @cached_property
    def _measured(self) -> dict[Columns, GroupSummary]:
        profile = self.fitted.profile
        return {group.columns: group for group in (profile.groups if profile else ())}

    @cached_property
    def _variances(self) -> Floats:
        """Of each part, as if its terms were independent: all that an older file can tell."""
        places = {columns: j for j, columns in enumerate(self.means)}
        owners = [places[frozenset(term.columns)] for term in self.model.terms]
        return np.bincount(owners, self.fitted.report.term_sizes**2).astype(float)

    def _driver(self, group: Group, total: Expr) -> Driver:
        measured = self._measured.get(group.columns)
        size = measured.importance if measured else np.sqrt(self._variances[group.parts].sum())
        driver = Driver(group.columns, float(size), 0.0, (), None)
        if not (points := (measured and measured.points) or self._points(group, bool(measured))):
            return driver
        summaries = [self.summaries[name] for name in group.columns]
        codes = self._common_codes(summaries[0], points) if len(summaries) == 1 else []
        points = [point for point in points if point[0] not in codes]
        frame = as_frame(summaries, [*points, *zip(codes), [None] * len(summaries)])
        moves = self.evaluated(total, frame) - self._means[group.parts].sum(axis=0)
        predicted = self.model.predict_from(self.base - self.log_exposure + moves)
        predicted, count = predicted.reshape(len(frame), -1), len(points)
        often = len(summaries) == 1 and summaries[0].shares[-1] >= self.enough
        blank = predicted[-1] if often else None
        coded = dict(zip(codes, predicted[count:-1], strict=True))
        along = predicted[:count] if count else None
        return replace(
            driver, values=frame.rows()[:count], predictions=along, blank=blank, coded=coded
        )

    def _common_codes(
        self, summary: ColumnSummary, points: Sequence[tuple[Cell, ...]]
    ) -> list[float]:
        if not isinstance(summary, NumberSummary):
            return []
        codes = self.codes_of(summary.column)
        return [c for c in codes if (c,) in points or summary.share_of(c) >= self.enough]

    def _points(self, group: Group, measured: bool) -> list[tuple[Cell, ...]]:
        """Return the values of one column that its summary shows enough rows to have."""
        summary = self.summaries.get(group.columns[0]) if len(group.columns) == 1 else None
        cells: list[Cell] = []
        if isinstance(summary, LevelSummary):
            cells = [*summary.levels]
        elif isinstance(summary, NumberSummary) and not measured:
            whole = summary.median % 1 == 0 and np.all(summary.edges % 0.5 == 0)
            cells = (summary.centres.round() if whole else summary.centres).tolist()
        if summary is None:
            return []
        supported = zip(cells, summary.shares, strict=False)
        return [(cell,) for cell, share in supported if share >= self.enough]

    @property
    def effects(self) -> list[Effect]:
        """An entry for each feature. Columns that act together share their importance."""
        found: dict[str, Effect] = {}
        for one in self.drivers:
            for name in one.columns:
                found.setdefault(name, Effect(name, one.importance, one.stderr))
            if len(one.columns) == 1 and one.predictions is not None:
                values: Any = tuple(
                    v if isinstance(v, str | float) else f"{v:%Y-%m-%d %H:%M}"
                    for (v,) in one.values
                )
                found[name] = replace(found[name], values=values, predictions=one.predictions)
        read = set(self.model.columns)
        unread = (c.name for c in self.fitted.schema.features if c.name not in read)
        return [*found.values(), *(Effect(name, 0.0, 0.0) for name in unread)]
