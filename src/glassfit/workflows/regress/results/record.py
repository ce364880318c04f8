"""Put a fitted formula on record as a `TableModel`.

Nothing was compared and no row was held out, so the leaderboard is empty, and the scores
are those of the fitted rows. Intervals come from leave-one-out residuals.
"""

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.model.report import Entry, FitReport
from glassfit.model.schema import Schema
from glassfit.model.table_model import TableModel
from glassfit.selection.assessment import COVERAGE_LEVEL, assess_beside
from glassfit.selection.dataset import Dataset
from glassfit.selection.metrics import METRICS
from glassfit.tables.formats.sources import Source
from glassfit.workflows.fit.intervals import learn_intervals
from glassfit.workflows.fit.profiling import profile_of
from glassfit.workflows.fit.withholding import fit_to_share
from glassfit.workflows.regress.analysis import Analysis
from glassfit.workflows.regress.results.findings import findings
from glassfit.workflows.regress.results.specification import specification
from glassfit.workflows.regress.results.target import Target, target_of
from glassfit.workflows.regress.results.terms import fitted_model

SCORED_ROWS = 5000


def table_model(analysis: Analysis, command: str, source: Source) -> TableModel:
    sample, target = analysis.sample, target_of(analysis)
    schema, model = _schema(analysis, target), fitted_model(analysis, target)
    drawn = _drawn(analysis)
    dataset = _dataset(analysis, schema, target)
    rows = dataset.take(drawn)
    left_out = model.predict_from(analysis.influence.left_out[drawn, None])
    intervals = learn_intervals(rows, left_out, model)

    predicted, metric = model.predict(rows.frame), METRICS[target.task.metrics[0]]
    bounds = intervals.bounds(model, rows.frame, predicted, COVERAGE_LEVEL) if intervals else ()
    assessment, baseline = assess_beside(rows, predicted, bounds, _baseline(rows, predicted))
    used = {column.name for column in schema.labelled_columns}
    some = "the" if len(drawn) == len(analysis.data.y) else f"a random {len(drawn):,} of the"
    report = FitReport(
        table=sample.table.name,
        rows=sample.frame.height,
        unused={name: c.kind for name, c in sample.table.columns.items() if name not in used},
        command=command,
        metric=metric.name,
        validation="nothing, as the model was specified",
        chosen=Entry("regress", {"family": analysis.options.family}, "", np.nan, np.nan),
        title=analysis.fit.family.title,
        leaderboard=(),
        skipped={},
        yardstick=None,
        testing=f"{some} rows that it was fitted to",
        nested=False,
        assessment=assessment,
        baseline=baseline,
        curves=(),
        effects=(),
        term_sizes=model.term_sizes(rows.frame, rows.w),
        findings=(*sample.findings, *findings(analysis)),
        specification=specification(analysis, target.note),
    )
    fitted = TableModel(schema, model, intervals, report, profile_of(schema, model, dataset))
    terms = [*analysis.design.names, *(factor.label for factor in analysis.design.factors)]
    # The model names every level, so no rows are needed to tell which are common.
    return fit_to_share(fitted, dataset.frame.clear(), [source], terms)


def _schema(analysis: Analysis, target: Target) -> Schema:
    sample = analysis.sample
    jobs = {job: sample.table.columns[name] for job, name in sample.jobs.items()}
    features = [sample.table.columns[name] for name in sample.formula.predictors]
    features += [jobs["exposure"]] if "exposure" in jobs else []
    weight = jobs.get("weight") or jobs.get("count")
    group, exposure = jobs.get("cluster"), jobs.get("exposure")
    features = list(dict.fromkeys(features))
    return Schema(target.task, tuple(features), weight, group, None, exposure=exposure)


def _dataset(analysis: Analysis, schema: Schema, target: Target) -> Dataset:
    sample, w = analysis.sample, analysis.data.w
    frame = schema.inputs(sample.table).filter(sample.kept)
    weights = w / w.mean() if schema.weight else None
    exposure = sample.jobs.get("exposure")
    return Dataset(frame, target.y, target.task, weights, sample.clusters, exposure=exposure)


def _drawn(analysis: Analysis) -> Ints:
    y = analysis.data.y
    rows = np.random.default_rng(0).choice(len(y), min(len(y), SCORED_ROWS), replace=False)
    if np.ptp(y[rows]) == 0:  # a rare outcome must still be among them
        rows[0] = np.flatnonzero(y != y[rows[0]])[0]
    return np.sort(rows)


def _baseline(rows: Dataset, predicted: Floats) -> Floats:
    return np.full_like(predicted, rows.average())
