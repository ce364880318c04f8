"""Compare two models, or a model and a column of existing predictions, on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import Finding, GlassfitError
from glassfit.core.remedies import option
from glassfit.model.decision import Decision
from glassfit.model.schema import Schema
from glassfit.model.table_model import TableModel
from glassfit.predict.cautions import Cautions
from glassfit.predict.training_rows import seen_in_training
from glassfit.predict.validation.paired import LiftBand, PairedTest, double_lift, paired_test
from glassfit.predict.validation.sampling import Sampling
from glassfit.predict.validation.tasks import VALIDATORS
from glassfit.predict.validation.tasks.validator import Outcomes, Validator
from glassfit.selection.dataset import Dataset
from glassfit.tables.cells import row_list
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.table import match
from glassfit.workflows.fit.roles import labelled
from glassfit.workflows.validate.judging import as_judged
from glassfit.workflows.validate.reading import HeldTable, refuse_empty, usable

_TESTED_AS = {"rmse": "mse", "r2": "mse", "d2": "deviance"}  # each rises and falls with the other


@dataclass(frozen=True, eq=False)
class Contender:
    """A model, or else a column: then `reading` says what that was taken for."""

    name: str
    predicted: Floats
    fitted: TableModel | None = None
    frame: pl.DataFrame = field(default_factory=pl.DataFrame)  # the rows, as the model reads them
    metrics: tuple[str, ...] | None = None  # the only ones that can judge it
    reading: str = ""
    has_levels: bool = True
    decides: bool = True
    saw_rows: bool = False

    def take(self, rows: Ints) -> "Contender":
        frame = self.frame[rows] if self.fitted else self.frame
        return replace(self, predicted=self.predicted[rows], frame=frame)


@dataclass(frozen=True, eq=False)
class ModelComparison:
    table: str
    schema: Schema  # by which both are judged
    rows: Dataset
    lines: Ints  # each row's number in the table
    contenders: tuple[Contender, Contender]
    decision: Decision
    findings: list[Finding]

    @property
    def validator(self) -> Validator:
        return self.rows.task.pick(VALIDATORS)

    @cached_property
    def tests(self) -> list[PairedTest]:
        """The one that gives the verdict comes first: by the metric that chose both, if any did."""
        first, second = (
            self.validator.losses(self.rows, one.predicted, self.decision.cutoff)
            for one in self.contenders
        )
        allowed, sampling = self.contenders[1].metrics or first, Sampling.of(self.rows)
        names = [name for name in first if name in allowed]
        tests = [paired_test(name, sampling, first[name], second[name]) for name in names]
        reports = [one.fitted.report for one in self.contenders if one.fitted]
        # No metric chose a model that its user specified.
        chosen_by = {_TESTED_AS.get(r.metric, r.metric) for r in reports if not r.specification}
        defined = (test for test in tests if np.isfinite(test.values).all())
        return sorted(defined, key=lambda test: {test.metric} != chosen_by)

    @property
    def better(self) -> Contender | None:
        place = self.tests[0].better
        return None if place is None else self.contenders[place]

    @cached_property
    def charted(self) -> Dataset:
        """The rows as charts follow them. Of many classes that takes one: the commonest."""
        task = self.rows.task
        if task.positive is not None or not task.classes:
            return self.rows
        commonest = int(np.bincount(self.rows.y).argmax())
        return replace(self.rows, task=replace(task, positive=commonest))

    @cached_property
    def outcomes(self) -> list[Outcomes]:
        return [self.validator.outcomes(self.charted, one.predicted) for one in self.contenders]

    @cached_property
    def lift(self) -> list[LiftBand]:
        if not (self.contenders[1].has_levels and self.validator.has_lift):
            return []
        return double_lift(self.rows, *self.outcomes)

    @cached_property
    def changes(self) -> pl.DataFrame | None:
        """The rows whose decision differs, with each one's class. None if nothing is decided."""
        task, cutoff = self.rows.task, self.decision.cutoff
        first, second = (self.validator.answers(task, c.predicted, cutoff) for c in self.contenders)
        if first is None or second is None or not self.contenders[1].decides:
            return None
        names, differs = pl.Series(task.classes), first != second
        codes = {"first": first, "second": second, "actual": self.rows.y}
        answers = {key: names.gather(own[differs]) for key, own in codes.items()}
        return pl.DataFrame({"row": self.lines[differs], **answers})


def compare(
    models: Sequence[tuple[str, TableModel]],
    against: str | None,
    source: Source,
    reading: ReadOptions,
    decision: Decision,
) -> ModelComparison:
    """`models` has two with their names, or one if it is compared `against` a column."""
    models = [(name, as_judged(fitted)) for name, fitted in models]
    schema = _shared_schema(models)
    decision.check(schema.task)
    held = HeldTable.of(source, reading, schema)
    table = held.as_known_to(schema)
    rows, places, findings = usable(schema, table)
    entered = [_model(name, fitted, held, rows, places) for name, fitted in models]
    if against is not None:
        entered.append(_column(against, held, rows, places))
    findings += _attributed(entered, known={finding.marked for finding in findings})
    lines, answered = table.lines.to_numpy()[places], np.ones(len(rows), dtype=bool)
    for one, _ in entered:
        has = np.isfinite(one.predicted.reshape(len(rows), -1)).all(axis=1)
        answered &= has
        if not has.all():
            where = row_list(np.unique(lines[~has]).tolist())
            message = f"Left out {where}, for which {one.name} has no prediction."
            findings.append(Finding("dropped_rows", (), message))
    refuse_empty(int(answered.sum()), table.name, findings)
    kept = np.flatnonzero(answered)
    (first, _), (second, _) = entered
    findings += schema.task.findings(rows.y)
    pair = first.take(kept), second.take(kept)
    found = ModelComparison(
        table.name, schema, rows.take(kept), lines[kept], pair, decision, findings
    )
    if not found.tests:
        raise GlassfitError(f"No score of both has a value on the rows of {table.name}.")
    return found


def _attributed(
    entered: Sequence[tuple[Contender, list[Finding]]], known: set[str]
) -> list[Finding]:
    """Say whom each finding is about, once."""
    each = [{one.marked: one for one in own if one.marked not in known} for _, own in entered]
    found = []
    for text, finding in (each[0] | each[1]).items():
        who = [one.name for (one, _), own in zip(entered, each, strict=True) if text in own]
        found.append(finding.reworded(f"For {' and '.join(who)}: {text}"))
    return found


def _shared_schema(models: Sequence[tuple[str, TableModel]]) -> Schema:
    """The weights, groups and times that either model was fitted with apply to both."""
    (name, fitted), (other_name, other) = models[0], models[-1]
    if not match(fitted.task.target, [other.task.target]) or fitted.task.name != other.task.name:
        raise GlassfitError(
            f'{name} predicts "{fitted.task.target}" ({fitted.task.description}), and {other_name} '
            f'"{other.task.target}" ({other.task.description}). Compare models of one target.'
        )
    task = fitted.task.pick(VALIDATORS).shared([fitted.task, other.task])
    first, second = fitted.schema, other.schema
    if second.exposure and not first.exposure:
        first, second = second, first
    jobs = ("weight", "group", "time", "count")
    taken = {job: getattr(first, job) or getattr(second, job) for job in jobs}
    # A column that both read keeps the kind that the features give it.
    features = {column.name: column for column in first.features}
    taken = {job: column and features.get(column.name, column) for job, column in taken.items()}
    return replace(first, task=task, **taken)


def _model(
    name: str, fitted: TableModel, held: HeldTable, rows: Dataset, places: Ints
) -> tuple[Contender, list[Finding]]:
    table = held.as_known_to(fitted.schema, fitted.unneeded)
    frame = fitted.schema.inputs(table)[places]
    predicted = rows.task.pick(VALIDATORS).aligned(rows.task, fitted.task, fitted.predict(frame)[0])
    own, cautions = labelled(fitted.schema, table).dataset, Cautions(fitted)
    cautions.of(frame)
    seen = seen_in_training(fitted.profile, own.frame, own.y) if fitted.profile and len(own) else []
    unusual = (one for one in cautions.findings() if one.code != "imputed")
    told = [*seen, *fitted.doubts, *unusual, *table.findings]
    return Contender(name, predicted, fitted, frame, saw_rows=bool(seen)), told


def _column(
    against: str, held: HeldTable, rows: Dataset, places: Ints
) -> tuple[Contender, list[Finding]]:
    table = held.named([against])
    (column,) = table.columns.values()
    if match(column.name, [rows.task.target]):
        raise GlassfitError(f'{option.against} takes predictions, and "{against}" is the target.')
    if not (values := table.frame[column.name][places]).count():
        raise GlassfitError(f'"{column.name}" is blank in every row that can be scored.')
    given = rows.task.pick(VALIDATORS).given(rows, values, column)
    return Contender(column.name, **given._asdict()), list(table.findings)
