"""What the user of a fitted model should beware of."""

import polars as pl

from glassfit.diagnostics import Finding
from glassfit.modeling.results import Score
from glassfit.modeling.study import Study
from glassfit.modeling.target import Target
from glassfit.selection import checks
from glassfit.selection.families import BASELINE
from glassfit.selection.families.weighted_sum import WeightedSum
from glassfit.selection.leaks import find_leaks
from glassfit.selection.metrics import spread
from glassfit.selection.predictor import Predictor
from glassfit.selection.problem import Problem
from glassfit.selection.search import Search

EXAMINED_ROWS = 20_000


def about_the_table(problem: Problem, target: Target, study: Study) -> list[Finding]:
    amounts = [] if target.classes else [pl.Series(target.name, problem.y)]
    return [
        *find_leaks(problem, target.name),
        *checks.missing_codes([*problem.frame, *amounts]),
        *checks.time_order(problem),
        *checks.duplicates([(t.search.validation.problem, t.unseen) for t in study.trials]),
        *checks.imbalance(problem, target.name, target.classes),
    ]


def about_the_model(
    search: Search, final: Predictor, target: Target, tested: Score, baseline: Score
) -> list[Finding]:
    found = _no_signal(search, target, tested, baseline) or _overfitting(search, target)
    if isinstance(final.rule, WeightedSum):
        problem = search.validation.problem
        X = final.encoder.transform(problem.frame[problem.some_rows(EXAMINED_ROWS)])
        found += checks.collinearity(final.encoder, X)
    return found


def _no_signal(search: Search, target: Target, tested: Score, baseline: Score) -> list[Finding]:
    """The gain over the baseline is slight and within noise, or was gone on the unseen rows."""
    if search.ran() == [BASELINE]:
        return []
    validation, chosen, metric = search.validation, search.chosen, search.validation.metric
    gain = validation.loss(search.baseline) - validation.loss(chosen)
    noise = spread(validation.replicates(chosen) - validation.replicates(search.baseline))
    slight = gain < 0.25 * metric.shortfall(search.baseline.value) and gain <= 2 * noise
    # A few unlucky test rows don't overrule a clear gain in validation.
    kindest = min(map(metric.shortfall, (tested.lower, tested.upper)))
    shown = kindest if gain > 3 * noise else metric.shortfall(tested.value)
    if not (slight or shown >= metric.shortfall(baseline.value)):
        return []
    message = (
        f'The model does not predict "{target.name}" measurably better than the baseline, '
        "which ignores every column. Don't rely on it: look for better columns, or more rows."
    )
    return [Finding("no_signal", (target.name,), message)]


def _overfitting(search: Search, target: Target) -> list[Finding]:
    """Neighbours are exempt: a training row is its own neighbour, so its error means nothing."""
    chosen, metric = search.chosen, search.validation.metric
    values = [chosen.training_value, chosen.value, search.baseline.value]
    fitted, unseen, baseline = map(metric.shortfall, values)
    large_gap = fitted < 0.6 * unseen and unseen - fitted > 0.2 * baseline
    if chosen.recipe.family.name == "knn" or not large_gap:
        return []
    message = (
        f"The model does far better on rows it learned from ({metric.label} {values[0]:.3g}) than "
        f"on others ({values[1]:.3g}), so much of its detail is noise. Trust the test score, and "
        "try more rows or fewer columns."
    )
    return [Finding("overfitting", (target.name,), message)]
