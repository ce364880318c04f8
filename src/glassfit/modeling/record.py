"""Put on record how a model was chosen and how it did."""

from typing import Any

import numpy as np

from glassfit.features.dates import from_epoch_days
from glassfit.modeling import findings
from glassfit.modeling.assessment import assess, scores
from glassfit.modeling.curves import complexity_curve, learning_curve
from glassfit.modeling.effects import effects
from glassfit.modeling.results import Entry, ErrorCurve, Record
from glassfit.modeling.schema import Schema
from glassfit.modeling.study import Study
from glassfit.selection import yardstick
from glassfit.selection.metrics import spread
from glassfit.selection.predictor import Predictor, Preparation
from glassfit.selection.problem import Problem
from glassfit.selection.search import Search
from glassfit.selection.validation import Candidate


def record(
    schema: Schema, problem: Problem, study: Study, final: Predictor, **about: Any
) -> Record:
    """`about` has the fields that describe the table, and the findings so far."""
    search, target, trials = study.search, schema.target, study.trials
    metric = search.validation.metric
    predicted = np.concatenate([trial.predicted for trial in trials])
    bounds = [] if target.classes else list(np.hstack([trial.bounds() for trial in trials]))
    assessment = assess(target, study.unseen, predicted, bounds)
    baseline = scores(target, study.unseen, np.concatenate([trial.baseline() for trial in trials]))
    compared = assessment.scores[metric.name], baseline[metric.name]
    about["findings"] = (
        *about["findings"],
        *findings.about_the_table(problem, target, study),
        *findings.about_the_model(search, final, target, *compared),
    )
    return Record(
        metric=metric.name,
        validation=_describe_validation(search, schema),
        chosen=_entry(search, search.chosen),
        leaderboard=_leaderboard(search),
        yardstick=_yardstick(search),
        curves=_curves(search),
        skipped=search.skipped,
        testing=_describe_testing(study, schema),
        nested=study.nested,
        assessment=assessment,
        baseline=baseline,
        effects=effects(
            [(trial.predictor, trial.unseen) for trial in trials], final, problem, metric
        ),
        **about,
    )


def _entry(search: Search, candidate: Candidate) -> Entry:
    recipe, stderr = candidate.recipe, spread(search.validation.replicates(candidate))
    params = recipe.params | recipe.preparation.switched_on()
    return Entry(recipe.family.name, params, candidate.value, stderr)


def _leaderboard(search: Search) -> tuple[Entry, ...]:
    """Each family at its best, or as it was chosen; the best first."""
    chosen = search.chosen
    rows = [chosen if f is chosen.recipe.family else search.best(f) for f in search.ran()]
    return tuple(_entry(search, row) for row in sorted(rows, key=search.validation.loss))


def _yardstick(search: Search) -> Entry | None:
    validation, found = search.validation, None
    if len(validation.problem) >= yardstick.FEWEST_ROWS:
        with search.optional("yardstick"):
            found = next(validation.candidates(yardstick.Boosting(), Preparation()), None)
    return _entry(search, found) if found else None


def _curves(search: Search) -> tuple[ErrorCurve, ...]:
    curves = [complexity_curve(search, family) for family in search.ran()]
    with search.optional("learning curve"):
        curves.append(learning_curve(search.validation, search.chosen.recipe))
    return tuple(curve for curve in curves if curve)


def _describe_validation(search: Search, schema: Schema) -> str:
    validation = search.validation
    count, rows = len(validation.splits), len(validation.problem)
    how = f"{count}-fold cross-validation on {rows:,} rows"
    if count == 1:
        how = f"{len(validation.judged):,} validation rows out of {rows:,}"
    if schema.time:
        return f'{how}, always from earlier to later "{schema.time.name}"'
    return f'{how}, keeping each "{schema.group.name}" together' if schema.group else how


def _describe_testing(study: Study, schema: Schema) -> str:
    how = f"{len(study.unseen):,} test rows that played no part in the choice"
    if study.nested:
        few = "groups" if schema.group else "rows"
        how = f"nested cross-validation, as there are too few {few} to spare some for a test"
    if schema.time is None or study.unseen.times is None:
        return how
    horizon = max(
        float(np.max(trial.unseen.moments) - np.max(trial.search.validation.problem.moments))
        for trial in study.trials
    )
    first, last = study.unseen.times.min(), study.unseen.times.max()
    if schema.time.kind == "date":
        span = f"{from_epoch_days(first):%Y-%m-%d} to {from_epoch_days(last):%Y-%m-%d}"
        return f"{how} ({span}, a horizon of up to {horizon:,.4g} days)"
    return f"{how} ({schema.time.name} {first:.10g} to {last:.10g}, a horizon of up to {horizon:g})"
