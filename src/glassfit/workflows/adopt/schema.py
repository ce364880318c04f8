"""The schema by which a `Model` reads later tables as the estimator read its X."""

from dataclasses import replace

import polars as pl

from glassfit.core.diagnostics import GlassfitError, quoted
from glassfit.estimators.additive_model import EstimatorFit
from glassfit.model.features.numbers import Exposure
from glassfit.model.features.phrases import is_prose
from glassfit.model.fitted_model import FittedModel
from glassfit.model.schema import Schema
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.regression import Regression
from glassfit.model.tasks.task import Task
from glassfit.model.terms.view import WordsView
from glassfit.tables import reader
from glassfit.tables.table import Column
from glassfit.workflows.fit.target import default_positive


def schema_of(fit: EstimatorFit) -> Schema:
    """An estimator reads a time as it is written, whatever its zone."""
    views = (term.view() for term in fit.model.terms)
    texts = {view.column for view in views if isinstance(view, WordsView) and not view.separator}
    features = {}
    for number, (name, kind) in enumerate(fit.kinds.items()):
        place = None if fit.has_names else (number, len(fit.kinds))
        if kind == "label":
            features[name] = Column(name, "text" if name in texts else "category", place=place)
        elif kind == "date":
            features[name] = Column(name, "date", place=place, clock="plain")
        else:
            features[name] = Column(name, "number", place=place)
    exposures = (features[v.column] for v in fit.model.variables if isinstance(v, Exposure))
    return Schema(
        _task(fit), tuple(features.values()), None, None, None, exposure=next(exposures, None)
    )


def _task(fit: EstimatorFit) -> Task:
    """The positive class is the one that `fit` would take."""
    if not fit.classes:
        return Regression(Column(fit.origin.target, "number"))
    column = Column(fit.origin.target, "category", fit.classes)
    return Classification(column, fit.classes, default_positive(fit.classes, fit.model.class_rows))


def with_values(schema: Schema, model: FittedModel, frame: pl.DataFrame) -> Schema:
    """Return it with each column's levels or range, which help to read other spellings of them."""

    def known(column: Column) -> Column:
        values = frame[column.name].drop_nulls().rename("value")
        if column.kind == "number" and len(values):
            low, high = values.to_numpy().min().item(), values.to_numpy().max().item()
            return replace(column, span=(low, high), largest=max(-low, high))
        if column.kind != "category":
            return column
        if column.name not in model.columns and is_prose(values):
            return replace(column, kind="text")
        counts = values.value_counts().sort("count", "value", descending=[True, False])
        named = sorted(model.named_levels.get(column.name, ()))
        return replace(column, levels=tuple(dict.fromkeys([*counts["value"], *named])))

    features = {column.name: known(column) for column in schema.features}
    exposure = schema.exposure and features[schema.exposure.name]
    return replace(schema, features=tuple(features.values()), exposure=exposure)


def check_reading(fit: EstimatorFit, schema: Schema, frame: pl.DataFrame) -> None:
    """Refuse a fit that leans on a difference which no table's reader or export keeps."""
    if timed := [name for name in fit.origin.durations if name in fit.model.columns]:
        raise GlassfitError(
            f"The estimator counts the durations in {quoted(timed)} in days, where a Model and its "
            "exports would read seconds. Convert them to numbers, and fit again."
        )
    labels = [c for c in schema.features if c.kind == "category" and c.name in fit.model.columns]
    for column in labels:
        rows = frame.filter(frame[column.name].is_first_distinct())
        given = rows[column.name]
        read = reader.read_as({column.name: given}, [column]).frame.to_series()
        if (rows := rows.filter(changed := given.ne_missing(read))).is_empty():
            continue
        own, later = map(fit.model.predict, (rows, rows.with_columns(read.filter(changed))))
        if (differs := (own != later).reshape(len(own), -1).any(axis=1)).any():
            raise GlassfitError(
                f"The estimator tells {quoted(rows[column.name].filter(differs), 3)} in "
                f'"{column.name}" from a blank or another spelling, and a Model and its exports '
                "would not. Use None for a blank, spell each level one way, and fit again."
            )
