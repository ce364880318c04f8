"""Where a score's percentile bootstrap interval is too narrow, widen it.

Losses are skewed: a test that misses the few large ones shows a low mean and a low spread at once.
Studentising the bootstrap allows for that. Shares and AUCs get a score interval, whose width comes
from each value that is tried, not from the one that was seen.
"""

from collections.abc import Callable, Mapping

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.model.report import Score
from glassfit.selection.dataset import Dataset
from glassfit.selection.metrics import METRICS, row_losses

Z = 1.959964
MOST_T = 20  # standard errors. A replicate that draws only equal losses has none
# The chance allowed to the upper side. Squares and logs have tails so long that even a studentised
# bootstrap leaves the truth above it several times as often as it says, and hardly ever below.
UPPER_TAILS = {"mse": 0.01, "deviance": 0.01, "log_loss": 0.005, "mae": 0.025}
_SHARES = np.linspace(0, 1, 10_001)


def studentised(
    found: Mapping[str, Score], W: Floats, rows: Dataset, predicted: Floats
) -> dict[str, Score]:
    """Widen the scores that are mean losses. `W` has the weights, then the bootstrap weightings."""
    return {
        name: _studentised(found[name], row_losses(METRICS[name], rows, predicted), W, rows, tail)
        for name, tail in UPPER_TAILS.items()
        if name in found
    }


def percentile(values: Floats) -> Score:
    """`values` holds the score, and then its bootstrap replicates."""
    value, replicates = float(values[0]), values[1:][np.isfinite(values[1:])]
    lower, upper = np.quantile(replicates, [0.025, 0.975]) if len(replicates) else (np.nan, np.nan)
    return Score(value, min(float(lower), value), max(float(upper), value))


@np.errstate(all="ignore")  # what overflows or has no spread keeps its percentile interval
def _studentised(score: Score, losses: Floats, W: Floats, rows: Dataset, tail: float) -> Score:
    _, first, unit = np.unique(rows.independent_units(), return_index=True, return_inverse=True)
    size = np.bincount(unit, rows.weights)
    excess = np.bincount(unit, rows.weights * (losses / score.value - 1))
    sums = np.column_stack([size, excess, size**2, size * excess, excess**2])
    by_row = np.zeros((len(rows), 5))  # a unit's first row carries it
    by_row[first] = sums / rows.weights[first, None]
    total, shift, sizes, cross, squares = (W @ by_row).T
    shift = shift / total
    stderr = np.sqrt(np.maximum(squares - 2 * shift * cross + shift**2 * sizes, 0)) / total
    t = np.clip(shift[1:] / stderr[1:], -MOST_T, MOST_T)
    if not (np.isfinite(t).any() and stderr[0] > 1e-9):
        return score
    ends = score.value * (1 - np.nanquantile(t, [tail, 0.975]) * stderr[0])
    return including(score, *ends[ends > 0])


def wilson(score: Score, trials: int) -> Score:
    return _score_interval(score, lambda p: p * (1 - p) / max(trials, 1))


def for_auc(score: Score, counts: Ints) -> Score:
    """Newcombe's, for two classes: Hanley and McNeil's variance, made symmetric."""
    if len(counts) != 2:
        return score
    others = counts.mean() - 1
    return _score_interval(
        score,
        lambda a: a * (1 - a) * (1 + others * ((1 - a) / (2 - a) + a / (1 + a))) / counts.prod(),
    )


def _score_interval(score: Score, variance: Callable[[Floats], Floats]) -> Score:
    plausible = _SHARES[(_SHARES - score.value) ** 2 <= Z**2 * variance(_SHARES)]
    return including(score, *plausible[:1], *plausible[-1:])


def including(score: Score, *values: float) -> Score:
    known = [float(value) for value in values if np.isfinite(value)]
    return Score(score.value, min([score.lower, *known]), max([score.upper, *known]))
