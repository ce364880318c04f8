"""Measure predictions against rows that the model has not seen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.metrics import roc_curve

from glassfit.diagnostics import GlassfitError
from glassfit.modeling.results import Assessment, Band, ListSize, Score
from glassfit.modeling.target import Target
from glassfit.numerics.arrays import Floats, Ints, Mask
from glassfit.selection.metrics import metrics_for, resampled_weights
from glassfit.selection.problem import Problem

DRAWN_ROWS = 2000
DRAWN_CLASSES = 6
COVERAGE_LEVEL = 0.9
LIST_SHARES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.5)


def decide(target: Target, probabilities: Floats, threshold: float | None = None) -> Ints:
    """The likeliest class; or with a threshold, the positive class wherever it is that likely."""
    if threshold is None:
        return np.asarray(probabilities.argmax(axis=1))
    if target.positive is None:
        needs = "a fit with --positive CLASS" if target.classes else "classes, not regression"
        raise GlassfitError(f"--threshold needs {needs}.")
    if not 0 <= threshold <= 1:
        raise GlassfitError(f"--threshold takes a probability from 0 to 1, not {threshold}.")
    others = np.where(np.arange(len(target.classes)) == target.positive, -1, probabilities)
    passes = probabilities[:, target.positive] >= threshold
    return np.where(passes, target.positive, others.argmax(axis=1))


def scores(
    target: Target, rows: Problem, predicted: Floats, threshold: float | None = None
) -> dict[str, Score]:
    """Every score that suits the task, with its 95% bootstrap interval."""
    W = np.vstack([rows.weights, resampled_weights(rows)])
    found = {metric.name: _score(metric.under(W, rows, predicted)) for metric in metrics_for(rows)}
    if target.classes:
        # A perfect AUC is as many flawless pairs as the rarest class has rows.
        found["auc"] = _with_doubt(found["auc"], np.unique(rows.y, return_counts=True)[1].min())
        decided = decide(target, predicted, threshold)
        found["accuracy"] = _share(W, decided == rows.y, among=np.ones(len(rows), dtype=bool))
        if target.positive is not None:
            flagged, actual = decided == target.positive, rows.y == target.positive
            found["precision"] = _share(W, actual, among=flagged)
            found["recall"] = _share(W, flagged, among=actual)
    return found


def _score(values: Floats) -> Score:
    """`values` holds the score, and then its bootstrap replicates."""
    value, replicates = float(values[0]), values[1:][np.isfinite(values[1:])]
    lower, upper = np.quantile(replicates, [0.025, 0.975]) if len(replicates) else (np.nan, np.nan)
    return Score(value, min(float(lower), value), max(float(upper), value))


def _share(W: Floats, hit: Mask, among: Mask) -> Score:
    with np.errstate(invalid="ignore"):
        hits = W @ (hit & among)
        return _with_doubt(_score(hits / (hits + W @ (~hit & among))), int(among.sum()))


def _with_doubt(score: Score, trials: int) -> Score:
    """Resampling cannot find a miss that never happened, so there the binomial bound is used."""
    edge = 0.025 ** (1 / max(trials, 1))
    if score.value == 1:
        return replace(score, lower=float(edge))
    return replace(score, upper=float(1 - edge)) if score.value == 0 else score


def assess(
    target: Target,
    rows: Problem,
    predicted: Floats,
    bounds: Sequence[Floats],
    threshold: float | None = None,
) -> Assessment:
    """`bounds` is the lower and the upper limits at COVERAGE_LEVEL, or nothing for classes."""
    drawn = rows.some_rows(0 if target.classes else DRAWN_ROWS)
    found = scores(target, rows, predicted, threshold)
    result = Assessment(len(rows), found, rows.y[drawn], predicted[drawn])
    if not target.classes:
        return replace(result, coverage=_coverage(rows, predicted, *bounds))
    confusion = np.zeros((rows.n_classes, rows.n_classes))
    np.add.at(confusion, (rows.y, decide(target, predicted, threshold)), 1)
    return replace(
        result,
        confusion=confusion,
        roc=_roc(target, rows, predicted),
        calibration=_calibration(target, rows, predicted),
        lists=() if target.positive is None else _lists(target.positive, rows, predicted),
    )


def _coverage(rows: Problem, predicted: Floats, lower: Floats, upper: Floats) -> tuple[Band, ...]:
    inside, width = (lower <= rows.y) & (rows.y <= upper), upper - lower
    n_bands = np.clip(len(rows) // 25, 1, 5) if np.ptp(predicted) > 0 else 1
    return tuple(
        Band(predicted[b[0]], predicted[b[-1]], len(b), inside[b].mean(), width[b].mean())
        for b in np.array_split(np.argsort(predicted), n_bands)
    )


def _roc(target: Target, rows: Problem, probabilities: Floats) -> dict[str, Floats]:
    """For the positive class, or else for the commonest few, each against the rest."""
    commonest = np.argsort(-np.bincount(rows.y), kind="stable")[:DRAWN_CLASSES]
    curves = {}
    for k in sorted(commonest) if target.positive is None else [target.positive]:
        if 0 < (rows.y == k).sum() < len(rows):
            rates = np.array(roc_curve(rows.y == k, probabilities[:, k], sample_weight=rows.w)[:2])
            kept = np.unique(np.linspace(0, rates.shape[1] - 1, 200).astype(int))
            curves[target.classes[k]] = rates[:, kept]
    return curves


def _calibration(target: Target, rows: Problem, probabilities: Floats) -> Floats:
    """For the positive class, or else for whichever class each row is predicted to be."""
    claimed = probabilities.argmax(axis=1) if target.positive is None else target.positive
    stated, happened = probabilities[np.arange(len(rows)), claimed], rows.y == claimed
    bins = np.array_split(np.argsort(stated), np.clip(len(rows) // 30, 1, 10))
    both = np.column_stack([stated, happened])
    return np.array([[*np.average(both[b], axis=0, weights=rows.weights[b]), len(b)] for b in bins])


def _lists(positive: int, rows: Problem, probabilities: Floats) -> tuple[ListSize, ...]:
    """Rows tied at the end of a list share its last places, so their order doesn't matter."""
    levels, level = np.unique(-probabilities[:, positive], return_inverse=True)
    size = np.append(0, np.bincount(level, rows.weights).cumsum())
    hits = np.append(0, np.bincount(level, rows.weights * (rows.y == positive)).cumsum())

    def top(share: float) -> ListSize:
        length = share * size[-1]
        found = float(np.interp(length, size, hits))
        threshold = float(-levels[np.searchsorted(size, length) - 1])
        return ListSize(
            share, threshold, found / length, found / hits[-1], found / hits[-1] / share
        )

    return tuple(top(share) for share in LIST_SHARES if hits[-1] and share * len(rows) >= 5)
