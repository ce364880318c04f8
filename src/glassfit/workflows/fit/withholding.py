"""Take out of a finished fit what tells of single rows, and is not needed to predict.

The report, the file and every export are made from the result, so none can show what it lacks.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from glassfit.core.diagnostics import Finding
from glassfit.core.disclosure import Shareable, round_range, without_cells
from glassfit.core.files import bare_name
from glassfit.core.ownership import marks_of
from glassfit.core.remedies import option
from glassfit.model.features.categories import Indicators, common_levels
from glassfit.model.features.dates import Trend
from glassfit.model.features.encoder import columns
from glassfit.model.features.numbers import Amount
from glassfit.model.features.variable import Variable
from glassfit.model.fitted_model import FittedModel
from glassfit.model.intervals import Intervals, Scale
from glassfit.model.report import Effect
from glassfit.model.schema import Schema
from glassfit.model.table_model import TableModel
from glassfit.tables.formats.sources import Source, files_of
from glassfit.tables.table import Column
from glassfit.workflows.checks.repeats import has_many_small_levels

Levels = Mapping[str, Collection[str]]


def fit_to_share(
    fitted: TableModel,
    frame: pl.DataFrame,
    sources: Collection[Source],
    terms: Iterable[str] = (),
    shareable: Shareable | None = None,
) -> TableModel:
    """Return the fit as it may be shared.

    `frame` has the features of the training rows, which came from `sources`. `terms` are the
    further names that a finding may quote.
    """
    kept = fitted.shaping_intervals | {job.name for job in [fitted.schema.time] if job}
    model = _model(fitted.model, kept)
    levels, report = _shown_levels(model, frame, shareable or {}), fitted.report
    schema = _schema(fitted.schema, model, levels)
    names = {column.name for column in schema.labelled_columns}.union(report.unused, terms)
    names.update(schema.task.names, *levels.values())
    names.update(label for variable in model.variables for label in variable.labels)
    paths = [report.table, *files_of(*sources), *filter(bare_name, sources)]
    read, findings = set(model.columns), (*report.findings, *_about_rows(model))
    report = replace(
        report,
        table=bare_name(report.table),
        effects=tuple(_effect(effect, read, levels) for effect in report.effects),
        findings=without_cells(findings, names, report.unused, paths),
    )
    return replace(
        fitted,
        schema=schema,
        model=model,
        intervals=fitted.intervals and _intervals(fitted.intervals, fitted.model, kept, frame),
        report=report,
        origin=marks_of(files_of(*sources)),
        quoting=findings,
    )


def listed_levels(model: FittedModel, frame: pl.DataFrame, shareable: Shareable) -> list[Finding]:
    """Tell of each category of many small levels that the model uses, the most listed first.

    Its values may be people's, under a heading and in a form that nothing recognised.
    """
    small = [name for name in model.named_levels if name in frame.columns]
    small = [n for n in small if frame[n].dtype == pl.String and has_many_small_levels(frame[n])]
    shown = _shown_levels(model, columns(frame, small), shareable)
    return [
        Finding(
            "listed_levels",
            (name,),
            f"The model's files list {len(shown[name]):,} of the "
            f'{frame[name].drop_nulls().n_unique():,} values of "{name}", most of which have few '
            f"rows. If they name people, make the column the {option.group} and no feature before "
            "you share a file.",
        )
        for name in sorted(small, key=lambda name: -len(shown[name]))
        if shown[name]
    ]


def _about_rows(model: FittedModel) -> list[Finding]:
    message = (
        "This model predicts from the nearest training rows, so its file holds those rows. For a "
        f"file that can be shared, leave knn out of {option.models}."
    )
    return [Finding("holds_rows", (), message)] if model.holds_rows else []


def _model(model: FittedModel, kept: Collection[str] = ()) -> FittedModel:
    """Of a column that no term reads and that is not `kept`, leave only a round range."""
    used = {*model.columns, *kept}
    variables = tuple(
        _knowing(variable, model.named_levels) if variable.column in used else _rounded(variable)
        for variable in model.variables
        if variable.column in used or not variable.reads_labels
    )
    terms = tuple(term.with_models(_model) for term in model.terms)
    return replace(model, variables=variables, terms=terms)


def _knowing(variable: Variable, named: Levels) -> Variable:
    """A rare level that has a value of its own in a term deserves no caution."""
    if isinstance(variable, Indicators) and variable.withheld:
        return variable.knowing(named.get(variable.column, ()))
    return variable


def _rounded(variable: Variable) -> Variable:
    """Its range still serves to caution of rows that lie far outside it."""
    if isinstance(variable, Amount):
        low, high = round_range(variable.low, variable.high)
        return replace(variable, fill=low / 2 + high / 2, low=low, high=high, shift=None)
    if isinstance(variable, Trend):
        first, last = round_range(variable.first, variable.last)
        return replace(variable, fill=first / 2 + last / 2, first=first, last=last)
    return variable


def _intervals(
    intervals: Intervals, model: FittedModel, kept: Collection[str], frame: pl.DataFrame
) -> Intervals:
    """Return the same intervals for the variables that `_model` leaves."""
    used, scale = {*model.columns, *kept}, intervals.scale
    owners = (variable for variable in model.variables for _ in variable.labels)
    knots, values = [scale.knots[0]], scale.lines[:1]
    for variable, own, line in zip(owners, scale.knots[1:], scale.lines[1:], strict=False):
        if variable.column in used or not variable.reads_labels:
            knots.append(own if line.any() else np.zeros(1))
            values.append(line if line.any() else np.zeros(1))
    new_levels = tuple(
        new
        if new.numbers is None
        else replace(new, numbers=common_levels(frame[new.column]).to_numpy())
        for new in intervals.new_levels
        if new.column in used
    )
    scale = Scale(tuple(knots), np.concatenate(values), scale.intercept)
    return replace(intervals, scale=scale, new_levels=new_levels)


def _shown_levels(
    model: FittedModel, frame: pl.DataFrame, shareable: Shareable
) -> dict[str, set[str]]:
    """For each column of labels that the model reads: those that it names, and the common ones."""
    read, found = {*model.columns, *(variable.column for variable in model.variables)}, {}
    for column in frame:
        if column.dtype == pl.String and column.name in read:
            common = set(common_levels(column))
            common.intersection_update(shareable.get(column.name, common))
            found[column.name] = {*common, *model.named_levels.get(column.name, ())}
    for variable in model.variables:
        if isinstance(variable, Indicators) and variable.column in found:
            found[variable.column].update(variable.levels, variable.rare)
    return found


def _schema(schema: Schema, model: FittedModel, levels: Levels) -> Schema:
    """Keep of each column only what it takes to read a later table for this model."""
    ranges = {v.column: (v.low, v.high) for v in model.variables if isinstance(v, Amount)}

    def record(column: Column) -> Column:
        shown = levels.get(column.name, ())
        column = replace(column, levels=tuple(level for level in column.levels if level in shown))
        return _with_range(column, ranges.get(column.name))

    jobs: dict[str, Any] = {
        name: record(job) for name, job in vars(schema).items() if isinstance(job, Column)
    }
    task = replace(schema.task, column=_with_range(schema.task.column, None))
    return replace(schema, task=task, features=tuple(map(record, schema.features)), **jobs)


def _with_range(column: Column, learned: tuple[float, float] | None) -> Column:
    """The reader's range may end at a cell that was left out, or at the highest of the targets."""
    if column.span is None:
        return replace(column, largest=column.largest and round_range(0, column.largest)[1])
    low, high = learned or round_range(*column.span)
    return replace(column, span=(low, high), largest=max(-low, high))


def _effect(effect: Effect, read: Collection[str], levels: Levels) -> Effect:
    """Return the effect at the values that may be shown; a column without a term has none."""
    shown = levels.get(effect.column)
    kept = [i for i, value in enumerate(effect.values) if shown is None or value in shown]
    if effect.predictions is None or effect.column not in read or not kept:
        return replace(effect, values=(), predictions=None)
    values = tuple(np.array(effect.values, dtype=object)[kept])
    return replace(effect, values=values, predictions=effect.predictions[kept])
