"""Put on record how a model was chosen and how it did."""

from dataclasses import replace
from typing import Any

import numpy as np

from glassfit.core.formatting import significant
from glassfit.model.features.dates import from_epoch_days
from glassfit.model.fitted_model import FittedModel
from glassfit.model.report import Entry, ErrorCurve, FitReport
from glassfit.model.schema import Schema
from glassfit.predict.effects import effects
from glassfit.selection.assessment import assess_beside
from glassfit.selection.choice import BEST
from glassfit.selection.dataset import Dataset
from glassfit.selection.pipeline import Preparation
from glassfit.selection.search import Search
from glassfit.selection.validation import Candidate
from glassfit.workflows.checks.imputation import borrowed_effects
from glassfit.workflows.checks.model import about_the_model
from glassfit.workflows.checks.series import series
from glassfit.workflows.checks.table import about_the_table
from glassfit.workflows.fit.curves import complexity_curve
from glassfit.workflows.fit.study import ROWS_TO_SPARE, Study

SIZED_ROWS = 2000


def fit_report(
    schema: Schema, dataset: Dataset, study: Study, final: FittedModel, **about: Any
) -> FitReport:
    """`about` has the fields that describe the table, and the findings so far."""
    search, trials, metric = study.search, study.trials, study.search.validation.metric
    bounds = [*map(np.concatenate, zip(*(trial.bounds() for trial in trials), strict=True))]
    guesses = np.concatenate([trial.baseline() for trial in trials])
    assessment, baseline = assess_beside(study.unseen, study.predicted, bounds, guesses)
    sized = dataset.take(replace(dataset, seed=0).some_rows(SIZED_ROWS))  # the same for any seed
    divided = [(trial.search.validation.dataset, trial.unseen) for trial in trials]
    tested = assessment.scores[metric.name]
    found = (
        *about["findings"],
        *about_the_table(dataset, [] if schema.count else divided),
        *about_the_model(search, final, assessment.scores, baseline[metric.name]),
        *borrowed_effects(dataset, final),
        *series(dataset, search, divided, tested.value),
    )
    # The rows of a tally may show nothing where its cases would.
    tallied = any(finding.code == "tally" for finding in found)
    about["findings"] = tuple(f for f in found if not (tallied and f.code == "no_signal"))
    return FitReport(
        metric=metric.name,
        validation=_describe_validation(search, schema),
        chosen=_entry(search, search.chosen),
        title=search.chosen.spec.family.title(dataset),
        choice=_describe_choice(search),
        leaderboard=_leaderboard(search),
        yardstick=_entry(search, search.yardstick) if search.yardstick else None,
        curves=_curves(search),
        frontier=tuple(search.frontier),
        census=dataset.task.census(dataset.y) or None,
        skipped=search.skipped,
        testing=_describe_testing(study, schema),
        nested=study.nested,
        assessment=assessment,
        baseline=baseline,
        effects=effects([(trial.model, trial.unseen) for trial in trials], final, dataset, metric),
        term_sizes=final.term_sizes(sized.frame, sized.w),
        **about,
    )


def _entry(search: Search, candidate: Candidate) -> Entry:
    spec, stderr = candidate.spec, search.validation.stderr(candidate)
    params = spec.params | spec.preparation.switched_on()
    words = spec.family.words | Preparation.words
    settings = ", ".join(words[name].format(value) for name, value in params.items() if words[name])
    return Entry(spec.family.name, params, settings, candidate.value, stderr)


def _leaderboard(search: Search) -> tuple[Entry, ...]:
    """The best first."""
    rows = map(search.listed, search.ran())
    return tuple(_entry(search, row) for row in sorted(rows, key=search.validation.loss))


def _curves(search: Search) -> tuple[ErrorCurve, ...]:
    curves = [complexity_curve(search, family) for family in search.ran()]
    return tuple(curve for curve in curves if curve)


def _describe_choice(search: Search) -> str:
    if search.plan.prefer == "best":
        return BEST
    comparison, validation = search.comparison, search.comparison.validation
    if validation is search.validation:
        return comparison.reason
    best: dict[str, float] = {}
    for one in sorted([*comparison.candidates, comparison.baseline], key=validation.loss):
        best.setdefault(one.spec.family.name, one.value)
    scores = ", ".join(f"{name} {significant(value, 4)}" for name, value in best.items())
    return (
        f"The first folds left doubt, so the closest were compared on all "
        f"{len(validation.splits)}: {scores}. {comparison.reason}"
    )


def _describe_validation(search: Search, schema: Schema) -> str:
    validation = search.validation
    count, rows = len(validation.splits), len(validation.dataset)
    how = f"{count}-fold cross-validation on {rows:,} rows"
    if count == 1 or validation.share_run < 1:
        how = f"{len(validation.held_out):,} validation rows out of {rows:,}"
        how += f", in {count} folds" if count > 1 else ""
    if schema.time:
        return f'{how}, always from earlier to later "{schema.time.name}"'
    if schema.group:
        return f'{how}, keeping each "{schema.group.name}" together'
    return how if validation.dataset.groups is None else f"{how}, keeping copies of a row together"


def _describe_testing(study: Study, schema: Schema) -> str:
    how = f"{len(study.unseen):,} test rows that played no part in the choice"
    if study.nested:
        few = "rows" if len(study.unseen) < ROWS_TO_SPARE and not schema.group else "groups"
        how = f"nested cross-validation, as there are too few {few} to spare some for a test"
    elif schema.group and "test" in study.out_of_fold.part:  # and so not from a table of their own
        how += f', from values of "{schema.group.name}" that the model had not met'
    if schema.time is None or study.unseen.times is None:
        return how
    horizon = max(trial.horizon.ahead for trial in study.trials if trial.horizon)
    first, last = study.unseen.times.min(), study.unseen.times.max()
    if schema.time.kind == "date":
        span = f"{from_epoch_days(first):%Y-%m-%d} to {from_epoch_days(last):%Y-%m-%d}"
        return f"{how} ({span}, a horizon of up to {horizon:,.4g} days)"
    return f"{how} ({schema.time.name} {first:.10g} to {last:.10g}, a horizon of up to {horizon:g})"
