"""How predicted probabilities of classes are assessed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from glassfit.core.arrays import Floats, Mask
from glassfit.model.decision import Decision
from glassfit.model.report import Assessment, ListSize, Score
from glassfit.model.tasks.classification import Classification
from glassfit.selection.confidence import for_auc, percentile, wilson
from glassfit.selection.dataset import Dataset

DRAWN_CLASSES = 6
PERIODS = 24
LIST_SHARES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.5)


def _task(rows: Dataset) -> Classification:
    assert isinstance(rows.task, Classification)
    return rows.task


def more_scores(
    rows: Dataset, predicted: Floats, W: Floats, found: dict[str, Score], threshold: float | None
) -> dict[str, Score]:
    """Add the shares that follow the threshold, and give those and the AUC score intervals."""
    task, counts = _task(rows), np.unique(rows.y, return_counts=True)[1]
    decided = task.decide(predicted, threshold)
    more = {
        # A perfect AUC is as many flawless pairs as the rarest class has rows.
        "auc": _with_doubt(for_auc(found["auc"], counts), counts.min()),
        "accuracy": _share(W, decided == rows.y, among=np.ones(len(rows), dtype=bool)),
    }
    if task.positive is not None:
        flagged, actual = decided == task.positive, rows.y == task.positive
        more["precision"] = _share(W, actual, among=flagged)
        more["recall"] = _share(W, flagged, among=actual)
    return more


def _share(W: Floats, hit: Mask, among: Mask) -> Score:
    with np.errstate(invalid="ignore"):
        hits = W @ (hit & among)
        score, trials = percentile(hits / (hits + W @ (~hit & among))), int(among.sum())
    return _with_doubt(wilson(score, trials), trials)


def _with_doubt(score: Score, trials: int) -> Score:
    """Resampling cannot find a miss that never happened, so there the binomial bound is used."""
    edge = 0.025 ** (1 / max(trials, 1))
    if score.value == 1:
        return replace(score, lower=float(edge))
    return replace(score, upper=float(1 - edge)) if score.value == 0 else score


def assessment(
    rows: Dataset,
    predicted: Floats,
    bounds: Sequence[Floats],
    found: dict[str, Score],
    threshold: float | None,
) -> Assessment:
    task = _task(rows)
    confusion = np.zeros((task.width, task.width))
    np.add.at(confusion, (rows.y, task.decide(predicted, threshold)), 1)
    times, actual, stated = _by_period(task, rows, predicted)
    return Assessment(
        *(len(rows), found, actual, stated),
        times=None if rows.times is None else times,
        confusion=confusion,
        roc=_roc(task, rows, predicted),
        calibration=_calibration(task, rows, predicted),
        lists=() if task.positive is None else _lists(task.positive, rows, predicted),
    )


def _roc(task: Classification, rows: Dataset, probabilities: Floats) -> dict[str, Floats]:
    """For the positive class, or else for the commonest few, each against the rest."""
    commonest = np.argsort(-np.bincount(rows.y), kind="stable")[:DRAWN_CLASSES]
    curves = {}
    for k in sorted(commonest) if task.positive is None else [task.positive]:
        if 0 < (rows.y == k).sum() < len(rows):
            rates = _rates(rows.y == k, probabilities[:, k], rows.weights)
            kept = np.unique(np.linspace(0, rates.shape[1] - 1, 200).astype(int))
            curves[task.classes[k]] = rates[:, kept]
    return curves


def _rates(actual: Mask, scores: Floats, weights: Floats) -> Floats:
    """Return the false and the true positive rate at each corner of the ROC curve."""
    level = np.unique(-scores, return_inverse=True)[1]
    counts = np.cumsum([np.bincount(level, weights * side) for side in (~actual, actual)], axis=1)
    corners = np.ones(counts.shape[1], dtype=bool)
    corners[1:-1] = np.diff(counts, 2).any(axis=0)
    return np.column_stack([np.zeros(2), counts[:, corners] / counts[:, -1:]])


def _calibration(task: Classification, rows: Dataset, probabilities: Floats) -> Floats:
    stated, happened = _claims(task, rows, probabilities)
    bins = np.array_split(np.argsort(stated), np.clip(len(rows) // 30, 1, 10))
    both = np.column_stack([stated, happened])
    return np.array([[*np.average(both[b], axis=0, weights=rows.weights[b]), len(b)] for b in bins])


def _claims(task: Classification, rows: Dataset, probabilities: Floats) -> tuple[Floats, Mask]:
    """The probability of the positive class, or else of the predicted one; and if it was so."""
    claimed = probabilities.argmax(axis=1) if task.positive is None else task.positive
    return probabilities[np.arange(len(rows)), claimed], rows.y == claimed


def _by_period(task: Classification, rows: Dataset, probabilities: Floats) -> Floats:
    """The mean time, outcome and claim in a few stretches of time, which never part equal times."""
    if rows.times is None:
        return np.zeros((3, 0))
    cuts = np.linspace(0, 1, np.clip(len(rows) // 30, 2, PERIODS) + 1)[1:-1]
    places = np.searchsorted(np.quantile(rows.times, cuts), rows.times)
    period, w = np.unique(places, return_inverse=True)[1], rows.weights
    stated, happened = _claims(task, rows, probabilities)
    return np.array(
        [np.bincount(period, w * x) for x in (rows.times, happened, stated)]
    ) / np.bincount(period, w)


def _lists(positive: int, rows: Dataset, probabilities: Floats) -> tuple[ListSize, ...]:
    """A list is whole rows. Those tied at its end share its last places, whatever their order."""
    levels, level = np.unique(-probabilities[:, positive], return_inverse=True)
    w = rows.weights
    count, size, squares, hits = (
        np.append(0, np.bincount(level, each).cumsum())
        for each in (None, w, w**2, w * (rows.y == positive))
    )

    def top(share: float) -> ListSize:
        listed = max(round(float(np.interp(share * size[-1], size, count))), 1)
        length, square, found = (float(np.interp(listed, count, x)) for x in (size, squares, hits))
        precision, threshold = found / length, float(-levels[np.searchsorted(count, listed) - 1])
        recall, lift = found / hits[-1], precision * size[-1] / hits[-1]
        interval = _binomial_interval(precision, trials=length**2 / square)
        return ListSize(share, threshold, precision, recall, lift, listed, interval)

    return tuple(top(share) for share in LIST_SHARES if hits[-1] and share * len(rows) >= 5)


def _binomial_interval(share: float, trials: float) -> tuple[float, float]:
    """Clopper and Pearson's, at 95%."""
    hits, misses = share * trials, (1 - share) * trials
    lower = betaincinv(hits, misses + 1, 0.025) if hits > 0 else 0
    upper = betaincinv(hits + 1, misses, 0.975) if misses > 0 else 1
    return float(lower), float(upper)


class Outcome(NamedTuple):
    """What one rule for acting would have done. Rows count by their weights, which average 1."""

    acted_on: float
    false_positives: float
    false_negatives: float
    cost: float
    saving: float  # how much less it costs to act from the threshold that the costs set


def outcomes(rows: Dataset, probabilities: Floats, decision: Decision) -> dict[str, Outcome]:
    if decision.costs is None or decision.cutoff is None:
        return {}
    cutoffs = {"threshold": decision.cutoff, "half": 0.5, "everyone": 0, "no_one": np.inf}
    acts = probabilities[:, rows.task.positive] >= np.array([*cutoffs.values()])[:, None]
    actual, weights = rows.y == rows.task.positive, rows.weights / rows.weights.mean()
    mistakes = np.array([acts & ~actual, ~acts & actual]) @ weights
    costs = np.array(decision.costs, dtype=float) @ mistakes
    figures = np.column_stack([acts @ weights, *mistakes, costs, costs - costs[0]])
    return {rule: Outcome(*row) for rule, row in zip(cutoffs, figures.tolist(), strict=True)}
