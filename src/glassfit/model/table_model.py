"""What `fit` makes and saves: a model, how its table is read, and the evidence for it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Finding, GlassfitError
from glassfit.core.parameters import Numbers, listed_numbers
from glassfit.core.remedies import option
from glassfit.core.storage import stored
from glassfit.core.storage.marks import UNSAVED, Before, FiniteFloat, SharedDims
from glassfit.model.decomposition import part_names
from glassfit.model.edits import Edit, Revision
from glassfit.model.familiar import Familiar, PartialCycle
from glassfit.model.fitted_model import FittedModel
from glassfit.model.horizon import Horizon
from glassfit.model.intervals import Intervals
from glassfit.model.misses import Misses
from glassfit.model.pooled import PooledScores
from glassfit.model.profile import NumberSummary, Profile
from glassfit.model.report import FitReport, Settled
from glassfit.model.scale import LinkScale
from glassfit.model.schema import Schema
from glassfit.model.tasks.task import Task
from glassfit.tables.table import Column


@stored("table-model")
@dataclass(frozen=True)
class TableModel:
    schema: Annotated[Schema, SharedDims("classes")]
    model: Annotated[FittedModel, SharedDims("classes", "outputs", "terms")]
    intervals: Intervals | None
    report: Annotated[FitReport, SharedDims("classes", "terms")]
    profile: Annotated[Profile | None, SharedDims("outputs")] = None
    horizon: Horizon | None = None
    familiar: Familiar | None = None
    # `origin`: the marks by which it knows its training files.
    origin: Annotated[tuple[str, ...], Before("familiar")] = ()
    revision: Revision | None = None
    # `exposures`: by the title of a term of bands or levels, the exposure in each of its bands.
    exposures: dict[str, tuple[FiniteFloat, ...]] | None = None
    # The findings with the cells that they quote, for whoever made the fit. They are never saved.
    quoting: Annotated[tuple[Finding, ...] | None, UNSAVED] = None
    # These two are from every row that was held out, in a fold or for the test.
    misses: Misses | None = None
    pooled: PooledScores | None = None

    @property
    def task(self) -> Task:
        return self.schema.task

    @property
    def scale(self) -> LinkScale:
        return self.task.scale(self.model)

    @cached_property
    def needed(self) -> tuple[Column, ...]:
        """The features that a later table must have. A model that reads none counts rows by one."""
        read = set(self.model.columns)
        return tuple(c for c in self.schema.features if c.name in read) or self.schema.features[:1]

    @property
    def unneeded(self) -> list[str]:
        """The names of the others. Where a table has them, they serve cautions and intervals."""
        needed = {column.name for column in self.needed}
        return [column.name for column in self.schema.features if column.name not in needed]

    @property
    def shaping_intervals(self) -> set[str]:
        """The columns that the width of an interval depends on."""
        if self.intervals is None:
            return set()
        owners = (variable.column for variable in self.model.variables for _ in variable.labels)
        lines = zip(owners, self.intervals.scale.lines[1:], strict=False)
        return {name for name, values in lines if values.any()}

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.report.findings

    @property
    def edits(self) -> tuple[Edit, ...]:
        return self.revision.edits if self.revision else ()

    @property
    def doubts(self) -> list[Finding]:
        """The findings that whoever uses the model must know of, wherever it goes."""
        standing = (one for one in self.findings if not isinstance(one, Settled))
        return [
            finding
            for finding in standing
            if finding.kind.lasting
            # A target that may be no number puts every prediction in doubt.
            or (finding.code == "missing_code" and self.task.target in finding.columns)
        ]

    def at(self, times: Numbers | None) -> "TableModel":
        """Return the model as one that gives the risks of its event by these times."""
        if times is None:
            return self
        task = self.task.at(listed_numbers(option.at, times))
        return replace(self, schema=replace(self.schema, task=task))

    @property
    def has_scores(self) -> bool:
        """An estimator's fit has none, nor any intervals: no row was held out of it."""
        return self.report.assessment.rows > 0

    def check_interval(self, level: float | None) -> None:
        if level is not None and not self.has_scores:
            raise GlassfitError(
                "This model has no intervals, since those are learned from rows that a fit held "
                f"out. Leave out {option.interval}, or get the model from `fit`."
            )

    def predict(self, frame: pl.DataFrame, level: float | None = None) -> list[Floats]:
        """Predictions and, at a level, their lower and upper bounds if the task has any."""

        def apply(part: pl.DataFrame) -> list[Floats]:
            predicted = self.model.predict(part)
            if not (self.intervals and level):
                return [predicted]
            return [
                predicted,
                *self.intervals.bounds(self.model, part, predicted, level, self.horizon),
            ]

        if len(parts := self.model.slices(frame)) == 1:
            return apply(frame)
        from glassfit.numerics.threads import parallel_map  # which loads SciPy

        return list(map(np.concatenate, zip(*parallel_map(apply, parts), strict=True)))

    def _is_consistent(self) -> bool:
        model = self.model
        kinds = {c.name: "category" if c.kind == "text" else c.kind for c in self.schema.features}
        read = [*(variable.leading(1) for variable in model.variables), model.scores]
        drawn = [e.predictions for e in self.report.effects if e.predictions is not None]
        curves = self.report.assessment.curves
        width = sum(len(variable.labels) for variable in model.variables)
        return (
            all(expression.columns.items() <= kinds.items() for expression in read)
            and all(effect.column in kinds for effect in self.report.effects)
            and {curve.shape[1] for curve in drawn} <= {self.task.width}
            and (
                not model.link.gives_row
                or model.link.width(len(model.intercept)) == self.task.width
            )
            and (curves is None or curves.shape[2] == self.task.width + self.task.has_times)
            and (self.task.has_intervals and self.has_scores) == (self.intervals is not None)
            and (self.intervals is None or len(self.intervals.scale.knots) <= 1 + width)
            and (self.horizon is None or self.horizon.suits(self.schema.time))
            and all(kinds.get(name) in allowed for name, allowed in self._watched())
            and (self.profile is None or self._fits(self.profile, kinds))
        )

    def _watched(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        """The columns that cautions and intervals read, with the kinds that they may have."""
        for hole in self.familiar.holes if self.familiar else ():
            yield hole.column, ("date",) if isinstance(hole, PartialCycle) else ("number",)
        for new in self.intervals.new_levels if self.intervals else ():
            yield new.column, ("category",) if new.numbers is None else ("number",)

    def _fits(self, profile: Profile, kinds: Mapping[str, str]) -> bool:
        names, task = part_names(self.model), self.task
        summed = {
            s.column: ("date" if s.dated else "number")
            if isinstance(s, NumberSummary)
            else "category"
            for s in profile.columns
        }
        return (
            summed == {name: kinds.get(name) for columns in names for name in columns}
            and len(profile.means) == len(names)
            and len(profile.mean_prediction) == task.width
            and all((one.explained or 0) in range(task.width) for one in profile.waterfalls)
            and all(one.actual is None or task.is_value(one.actual) for one in profile.waterfalls)
        )
