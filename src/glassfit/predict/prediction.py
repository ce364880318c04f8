"""Add a model's predictions to a table, a part at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Finding, GlassfitError, quoted
from glassfit.core.parameters import Numbers, count
from glassfit.core.remedies import option
from glassfit.model.adverse import USUAL_REASONS, adverse_for
from glassfit.model.decision import Decision
from glassfit.model.noticed import Noticed
from glassfit.model.points import PointScale
from glassfit.model.table_model import TableModel
from glassfit.predict.cautions import Cautions
from glassfit.predict.drift import Drift
from glassfit.predict.scorecard import Scorecard
from glassfit.tables.table import Table
from glassfit.tables.write.writer import with_prefix

MOST_REASONS = 100
ESTIMATED = Finding(
    "estimated",
    (),
    "This model cannot be read term by term, so its contributions and reasons are estimates: "
    "sampled Shapley values, which still add up. For exact ones, fit a readable family.",
)


@dataclass
class Predictions:
    """Its `findings` are the model's doubts, and those of the parts that it has been given."""

    fitted: TableModel
    interval: float | None = None
    decision: Decision = field(default_factory=Decision)
    prefix: str = ""
    reasons: int | None = None
    contributions: bool = False
    at: Numbers | None = None
    adverse: bool = False
    worse: str | float | None = None
    points: PointScale | None = None
    no_caution: str | None = None  # what a row without one gets

    def __post_init__(self) -> None:
        self.fitted = self.fitted.at(self.at)
        self.decision.check(self.fitted.task, self.interval)
        self._card = self.points and Scorecard.of_points(self.fitted, self.points)
        self.fitted.check_interval(self.interval)
        self._cautions = Cautions(self.fitted)
        self._noticed, self._drift = Noticed(), Drift(self.fitted)
        self._unneeded, self._absent = self.fitted.unneeded, set[str]()
        if self.reasons is not None:
            count(0, MOST_REASONS).check(option.reasons, self.reasons)
        if self.worse is not None and not self.adverse:
            raise GlassfitError(f"{option.worse} goes with {option.adverse}.")
        self.against = adverse_for(self.fitted.task, self.worse) if self.adverse else None
        if self.adverse and self.reasons is None:
            self.reasons = USUAL_REASONS
        self._why = _Why(self) if self.reasons or self.contributions else None

    def of(self, parts: Iterable[Table]) -> Iterator[tuple[Table, pl.DataFrame]]:
        """Each part, with the columns to add to it."""
        for table in parts:
            self._noticed.add(table.findings)
            frame = self.fitted.schema.inputs(table)
            absent = [name for name in self._unneeded if name not in table.columns]
            self._absent.update(absent)
            coded = frame.with_columns(table.coded) if table.coded else frame
            predicted, *bounds = self.fitted.predict(coded, self.interval)
            if self.fitted.schema.count is None:  # else the model knows cases, and these are rows
                self._drift.add(frame, predicted)
            added = self.fitted.task.added_columns(predicted, self.decision.cutoff)
            points = [self._card.points(frame)] if self._card else []
            why = self._why.columns(frame, predicted) if self._why else ()
            cautions = self._cautions.of(coded.drop(absent), table.cautions, self.no_caution)
            more = [*map(pl.Series, ("lower", "upper"), bounds), *points, *why, cautions]
            columns = (
                one.fill_nan(None) if one.dtype.is_float() else one for one in [*added, *more]
            )
            yield table, with_prefix(table, pl.DataFrame([*columns]), self.prefix)

    @property
    def findings(self) -> list[Finding]:
        found = [*self._noticed.findings(), *self._cautions.findings(), *self._drift.findings()]
        found = [*self.fitted.doubts, *found]
        if self.against:
            found.append(Finding("adverse", (self.fitted.task.target,), self.against.told))
        if self.interval and (lacked := sorted(self._absent & self.fitted.shaping_intervals)):
            message = (
                f"The table lacks {quoted(lacked)}. The predictions are the same without, but the "
                "intervals are those for a typical value there, and may be too narrow or too wide."
            )
            found.append(Finding("imputed", tuple(lacked), message))
        return [*found, ESTIMATED] if self._why and not self.fitted.model.readable else found


class _Why:
    """The columns of reasons and of contributions."""

    def __init__(self, request: Predictions) -> None:
        from glassfit.predict.contributions import explainer_of  # a plain prediction needs neither
        from glassfit.predict.reasons import Reasons

        self._request, fitted = request, request.fitted
        self._explainer, against = explainer_of(fitted), request.against
        # Of many classes a row's own is explained as a rule, but only one counts against it.
        self._explained = against.column if against and len(fitted.task.classes) > 2 else None
        self._reasons = Reasons(self._explainer, fitted.schema.features)

    def columns(self, frame: pl.DataFrame, predicted: Floats) -> pl.DataFrame:
        request, start, added = self._request, 0, []
        for rows in request.fitted.model.slices(frame):
            own, start = predicted[start : start + rows.height], start + rows.height
            found = self._explainer(rows, own, request.decision.cutoff, self._explained)
            most = request.reasons
            reasons = self._reasons.columns(rows, found, most, request.against) if most else []
            parts = self._explainer.columns(found) if request.contributions else []
            added.append(pl.DataFrame([*reasons, *parts]))
        return pl.concat(added)
