"""An estimator's fit with the account that `fit` gives of its own, less all that takes a test."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from glassfit.core.diagnostics import Finding
from glassfit.core.disclosure import Shareable
from glassfit.core.remedies import flags
from glassfit.estimators.additive_model import EstimatorFit
from glassfit.model.decomposition import part_names
from glassfit.model.familiar import Familiar
from glassfit.model.features.categories import Indicators
from glassfit.model.features.encoder import Encoder, columns
from glassfit.model.features.missing_codes import codes_by_column
from glassfit.model.fitted_model import FittedModel
from glassfit.model.profile import Profile
from glassfit.model.report import Assessment, Entry, FitReport
from glassfit.model.schema import Schema
from glassfit.model.table_model import TableModel
from glassfit.model.terms.view import CurveView, PairView, WordsView
from glassfit.selection.dataset import Dataset
from glassfit.selection.rare_levels import with_levels_counted
from glassfit.tables.cells import numbered
from glassfit.tables.table import Table
from glassfit.workflows.adopt.schema import check_reading, schema_of, with_values
from glassfit.workflows.adopt.stand_ins import stand_ins
from glassfit.workflows.fit.options import FitOptions
from glassfit.workflows.fit.profiling import SUMMED_ROWS, profile_of
from glassfit.workflows.fit.roles import Roles
from glassfit.workflows.fit.scan import telling_rows
from glassfit.workflows.fit.withholding import fit_to_share, listed_levels


def to_draw(fit: EstimatorFit) -> TableModel:
    """Return only what its terms' charts need. Like `terms_`, they are of the second class."""
    schema = schema_of(fit)
    if schema.task.positive == 0:
        schema = replace(schema, task=replace(schema.task, positive=1))
    return TableModel(schema, fit.model, None, _report(fit, schema))


def adopted(fit: EstimatorFit) -> TableModel:
    schema, origin = schema_of(fit), fit.origin
    frame = stand_ins(fit.model, schema.features) if origin.frame is None else origin.frame
    frame = frame.fill_nan(None)  # as a table has its blanks
    schema = with_values(schema, fit.model, frame)
    whole = _dataset(fit, schema, frame)
    telling = np.concatenate([whole.some_rows(SUMMED_ROWS), *map(telling_rows, frame)])
    rows = whole.take(np.unique(telling)) if len(whole) > SUMMED_ROWS else whole
    model = _with_variables(fit.model, rows)
    report = replace(
        _report(fit, schema),
        term_sizes=model.term_sizes(rows.frame, rows.w),
        findings=(
            *listed_levels(model, frame, rows.shareable),
            *_had_by_few(model, rows.shareable),
        ),
    )
    profile = profile_of(schema, model, whole)
    if origin.frame is None:
        fitted = _from_support(TableModel(schema, _with_rare_levels(model), None, report, profile))
    else:
        familiar = Familiar.learn(rows.frame, columns(rows.measured, model.columns))
        fitted = TableModel(schema, model, None, report, profile, familiar=familiar)
    shared = fit_to_share(fitted, frame, [], shareable=rows.shareable)
    check_reading(fit, shared.schema, frame)
    return shared


def _dataset(fit: EstimatorFit, schema: Schema, frame: pl.DataFrame) -> Dataset:
    origin, exposure = fit.origin, schema.exposure.name if schema.exposure else None
    rows = Dataset(
        frame,
        np.zeros(frame.height, dtype=np.int64) if origin.y is None else origin.y,
        schema.task,
        origin.w,
        texts=tuple(column.name for column in schema.features if column.kind == "text"),
        shareable={} if origin.frame is None else _shareable(fit.model, schema, frame),
        exposure=exposure,
        codes=codes_by_column(frame.drop(exposure or [])),
    )
    return with_levels_counted(rows)


def _shareable(model: FittedModel, schema: Schema, frame: pl.DataFrame) -> Shareable:
    """As for a `fit` whose `features` are the columns that have a term."""
    named = {column.name: column for column in schema.features}
    named[schema.task.target] = schema.task.column
    labelled = frame.with_columns(pl.lit(None, pl.Float64).alias(schema.task.target))
    table = Table("X", labelled, labelled, named, (), numbered(frame.height))
    asked = FitOptions(target=schema.task.target, features=list(model.columns) or None)
    return asked.as_(Roles).shareable(table, schema)


def _had_by_few(model: FittedModel, shareable: Shareable) -> Iterator[Finding]:
    """`fit` would have given these no value. To take it out now would change the predictions."""
    named = {name: set(levels) for name, levels in model.named_levels.items()}
    for view in (term.view() for term in model.terms):
        if isinstance(view, WordsView):
            named.setdefault(view.column, set()).update(view.phrases)
    for name, allowed in shareable.items():
        if few := named.get(name, set()).difference(allowed):
            message = (
                f'The model\'s files list {len(few):,} of the words or values of "{name}" that '
                "very few people have. For files that can be shared, get the model from `fit`."
            )
            yield Finding("listed_levels", (name,), message)


def _with_variables(model: FittedModel, rows: Dataset) -> FittedModel:
    """An estimator has no use for each column's range and levels, from which cautions come."""
    encoder, _ = Encoder.learn(
        rows.frame,
        rows.w,
        without=[*rows.texts, *{variable.column for variable in model.variables}],
        codes=rows.codes,
        supported={name: counted.common for name, counted in rows.levels.items()},
        shareable=rows.shareable,
    )
    return replace(model, variables=(*encoder.variables, *model.variables))


def _with_rare_levels(model: FittedModel) -> FittedModel:
    """Stand-ins have only the levels that terms name, so no other may be said to be unseen."""
    variables = (
        replace(one, withheld=one.withheld or 1) if isinstance(one, Indicators) else one
        for one in model.variables
    )
    return replace(model, variables=tuple(variables))


def _from_support(fitted: TableModel) -> TableModel:
    """Keep of the stand-ins' profile only what explains a row, so that none is compared with them.

    They misjudge a term of several columns. Its own support gives its size, and it is centred.
    """
    model, profile, sizes = fitted.model, fitted.profile, fitted.report.term_sizes.copy()
    assert profile is not None
    for place, term in enumerate(model.terms):
        if len(term.columns) > 1 and isinstance(view := term.view(), CurveView | PairView):
            sizes[place] = np.sqrt(
                np.tensordot(view.shares, view.values**2, view.shares.ndim).max()
            )
    means = profile.means * np.array([len(names) == 1 for names in part_names(model)])[:, None]
    uncounted = Profile(0, profile.columns, means, profile.mean_prediction * np.nan)
    return replace(fitted, report=replace(fitted.report, term_sizes=sizes), profile=uncounted)


def _report(fit: EstimatorFit, schema: Schema) -> FitReport:
    family = None if fit.classes else fit.origin.distribution
    return FitReport(
        table="X",
        rows=fit.origin.n_rows or _rows_in_claim(fit.model),
        unused={},
        command=_command(fit, schema, family),
        metric=schema.task.metrics[0],
        validation="nothing, as the model was specified",
        chosen=Entry("additive", {"family": family} if family else {}, "", np.nan, np.nan),
        title="an additive model",
        leaderboard=(),
        skipped={},
        yardstick=None,
        testing="no rows",
        nested=False,
        assessment=Assessment(0, {}, np.zeros(0), np.zeros(0)),
        baseline={},
        curves=(),
        effects=(),
        term_sizes=np.zeros(len(fit.model.terms)),
        findings=(),
    )


def _command(fit: EstimatorFit, schema: Schema, family: str | None) -> str:
    """The last line also gives `edit` the options by which to refit the model."""
    task = schema.task
    options = {
        "target": task.target,
        "task": task.name,
        "positive": None if task.positive is None else task.classes[task.positive],
        "models": "additive",
        "family": family,
        "exposure": schema.exposure.name if schema.exposure else None,
    }
    options |= fit.options
    if task.positive == 0:  # an estimator's directions are those of the second class
        options |= {"increasing": options["decreasing"], "decreasing": options["increasing"]}
    tested = shlex.join(["glassfit", "fit", "TABLE", *flags(options)])
    return f"{fit.call}.fit(X, y).to_model()\n# To fit such a model with a test:\n# {tested}"


def _rows_in_claim(model: FittedModel) -> int:
    """An estimator's file from an earlier release has the count only in its certificate."""
    return int(re.findall(r"\d[\d,]*", model.certificate.claim)[0].replace(",", ""))
