"""What the user of a fitted model should beware of."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl

from glassfit.core.diagnostics import Finding, counted, quoted
from glassfit.core.formatting import amount
from glassfit.core.remedies import option
from glassfit.model.certificates import AdditiveCertificate
from glassfit.model.features.categories import Indicators
from glassfit.model.features.variable import Variable, design_matrix, varying
from glassfit.model.fitted_model import FittedModel
from glassfit.model.report import Score
from glassfit.model.terms.view import LevelsView
from glassfit.numerics.scaling import Scaling
from glassfit.selection.search import Search
from glassfit.selection.validation import Candidate, Validation

ALIKE = 0.96  # the share of a column's variance that the others explain; a VIF of 25
EXAMINED_ROWS = 20_000
MOST_REASONS = 8
SHORT_STEP, SURE_STEP = 0.01, 3.5  # of the way; and standard errors, which folds understate
FEW_ROWS, POOLED = 3, 0.05  # of a level; and the share of all rows that such levels must hold


def about_the_model(
    search: Search, final: FittedModel, tested: Mapping[str, Score], baseline: Score
) -> list[Finding]:
    found, dataset = (
        _no_signal(search, tested, baseline) or _overfitting(search),
        search.validation.dataset,
    )
    if final.terms and final.readable:
        numbers = [v for v in varying(final.variables) if v.column in final.columns]
        found += collinearity(numbers, dataset.frame[dataset.some_rows(EXAMINED_ROWS)])
    return found + _redundant(final) + _pooled(final, dataset.frame)


def _redundant(final: FittedModel) -> list[Finding]:
    if not isinstance(final.certificate, AdditiveCertificate) or not final.certificate.set_aside:
        return []
    aside = final.certificate.set_aside
    reasons = [
        f'"{name}" says the same as {quoted(kept)}'
        if len(kept) == 1
        else f'"{name}" can be worked out from {quoted(kept)}'
        for name, kept in aside.items()
    ]
    if len(reasons) > MOST_REASONS:
        reasons[MOST_REASONS:] = [f"{len(reasons) - MOST_REASONS:,} more repeat others"]
    message = (
        f"Set aside {counted(len(aside), 'column')}, so that no two terms cancel: "
        f"{'; '.join(reasons)}. The terms that remain carry the whole effect. To keep another of "
        f"these columns, leave out the one that was kept, with {option.drop}."
    )
    names = (name for column, kept in aside.items() for name in (column, *kept))
    return [Finding("redundant", tuple(dict.fromkeys(names)), message)]


def _pooled(final: FittedModel, frame: pl.DataFrame) -> list[Finding]:
    """Levels that have rows enough to learn from, and yet share one indicator."""
    views = ((term.columns[0], term.view()) for term in final.terms)
    own = {name: set(view.axis.levels) for name, view in views if isinstance(view, LevelsView)}
    found = []
    for block in final.variables:
        if not isinstance(block, Indicators) or block.column not in final.columns:
            continue
        if not (rare := set(block.rare) - own.get(block.column, set())):
            continue
        counts = frame[block.column].filter(frame[block.column].is_in(list(rare))).unique_counts()
        if counts.filter(counts >= FEW_ROWS).sum() >= POOLED * frame.height:
            message = (
                f'The model treats the {len(rare):,} rarest levels of "{block.column}" as one. To '
                f"give each its own value, use {option.models('additive')}."
            )
            found.append(Finding("pooled_levels", (block.column,), message))
    return found


def collinearity(numbers: list[Variable], frame: pl.DataFrame) -> list[Finding]:
    """Numbers that the other numbers all but determine."""
    if not 2 <= len(numbers) <= frame.height / 3:
        return []
    X = design_matrix(numbers, frame)
    standard = Scaling.of_block(X).apply(X)
    values, vectors = np.linalg.eigh(standard.T @ standard / len(X))
    inflation = (vectors**2 / np.maximum(values, 1e-14)).sum(axis=1) * standard.any(axis=0)
    if not (names := tuple(v.column for v in compress(numbers, inflation > 1 / (1 - ALIKE)))):
        return []
    message = (
        f"The other columns all but determine {quoted(names)}. Predictions are unharmed, but such "
        "columns' coefficients and effects mean little one by one. To read them, leave one out "
        f"with {option.drop}."
    )
    return [Finding("collinear", names, message)]


def _no_signal(search: Search, scores: Mapping[str, Score], baseline: Score) -> list[Finding]:
    """The gain over the baseline is slight and within noise, or was gone on the unseen rows."""
    if search.ran() == [search.plan.baseline]:
        return []
    tested = scores[search.validation.metric.name]
    explained = scores["d2"] if search.validation.metric.name == "deviance" else None
    validation, guess = search.comparison.validation, search.comparison.baseline
    chosen = next(c for c in search.comparison.candidates if c.spec is search.chosen.spec)
    metric, (gain, noise, _, _) = validation.metric, validation.gap(guess, chosen)
    sure = gain > 3 * noise or (gain > 0 and _points_the_right_way(validation, guess, chosen))
    slight = gain < 0.25 * metric.shortfall(guess.value) and gain <= 2 * noise and not sure
    # A few unlucky test rows don't overrule a clear gain in validation.
    kindest = min(map(metric.shortfall, (tested.lower, tested.upper)))
    shown = kindest if sure else metric.shortfall(tested.value)
    # Nor does a doubtful validation overrule a test whose whole interval beats the baseline.
    harshest = max(map(metric.shortfall, (tested.lower, tested.upper)))
    if explained is not None:
        harshest = (1 - explained.lower) * metric.shortfall(baseline.value)
    slight &= not (gain > 0 and harshest < metric.shortfall(baseline.value))
    if not (slight or shown >= metric.shortfall(baseline.value)):
        return []
    target, exposure = validation.dataset.task.target, validation.dataset.exposure
    what = f'one flat rate per "{exposure}"' if exposure else "which ignores every column"
    message = (
        f'The model does not predict "{target}" measurably better than the baseline, '
        f"{what}. Don't rely on it: look for better columns, or more rows."
    )
    return [Finding("no_signal", (target,), message)]


def _points_the_right_way(validation: Validation, guess: Candidate, chosen: Candidate) -> bool:
    """Whether a short step from the guess toward the model surely lowers the deviance.

    That is a score test. It is twice as sharp as a test of the whole gain, which rare claims need.
    """
    if validation.metric.name != "deviance":
        return False
    predictions = guess.predictions + SHORT_STEP * (chosen.predictions - guess.predictions)
    value = validation.metric(validation.held_out, predictions)
    gap = validation.gap(guess, replace(guess, predictions=predictions, value=value))
    return gap.value > SURE_STEP * gap.stderr


def _overfitting(search: Search) -> list[Finding]:
    """Neighbours are exempt: a training row is its own neighbour, so its error means nothing."""
    chosen, metric = search.chosen, search.validation.metric
    values = [chosen.training_value, chosen.value, search.baseline.value]
    fitted, unseen, baseline = map(metric.shortfall, values)
    large_gap = fitted < 0.6 * unseen and unseen - fitted > 0.2 * baseline
    if chosen.spec.family.name == "knn" or not large_gap:
        return []
    message = (
        f"The model does far better on rows it learned from ({metric.label} {amount(values[0])}) "
        f"than on others ({amount(values[1])}), so much of its detail is noise. Trust the test "
        "score, and try more rows or fewer columns."
    )
    return [Finding("overfitting", (search.validation.dataset.task.target,), message)]
