"""Whether a column's shares in new rows differ from those in training by more than chance.

Each cell's share is compared by the G test, which takes both sets of rows as samples: a small
training table is unsure of its own shares. Numbers are also compared by their mean rank, and by how
far that is from the middle, which find a broad move sooner. Those lie in [0, 1] like a share but
vary less, so G is divided by their dispersion, as in a quasi-binomial model.
"""

import math

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.model.profile import ColumnSummary, LevelSummary, NumberSummary

SLIGHT = 0.05  # of the rows. Enough of them will prove any difference, however little it matters


def chance(summary: ColumnSummary, trained: int, shares: Floats, rows: int) -> float:
    """A p-value, with Bonferroni's correction, for the clearest difference that isn't slight."""
    n, m = (max(count / summary.design_effect, 1) for count in (trained, rows))
    scores, known = _scores(summary), _trusted(summary, n, shares)
    mixed = (n * known + m * shares) / (n + m)
    old, new, pooled = (np.append(s, scores @ s) for s in (known, shares, mixed))
    variance = np.append(mixed, scores**2 @ mixed) - pooled**2
    with np.errstate(all="ignore"):  # a cell that no row is in, or every row, shows nothing
        dispersion = variance / (pooled * (1 - pooled))
        G = 2 * (n * _divergence(old, pooled) + m * _divergence(new, pooled)) / dispersion
        large = (variance > 1e-12) & (np.abs(new - old) >= SLIGHT * np.sqrt(dispersion))
    return len(G) * math.erfc(math.sqrt(G[large].max(initial=0) / 2))


def _trusted(summary: ColumnSummary, n: float, shares: Floats) -> Floats:
    """The training shares. A level or a word has a cell only because some row had it, so that row
    is no evidence that it is common; and new levels are no news for being fewer than expected.
    """
    if isinstance(summary, NumberSummary):
        return summary.shares
    least = summary.shares - 1 / n
    if isinstance(summary, LevelSummary):
        least[-2] = 0
    return np.clip(shares, least, summary.shares)


def _scores(summary: ColumnSummary) -> Floats:
    """Return a matrix of scores by cells, in which a blank takes the mean score."""
    known = summary.shares[:-1]
    if not isinstance(summary, NumberSummary) or len(known) < 3:
        return np.zeros((0, len(summary.shares)))
    rank = (known.cumsum() - known / 2) / known.sum()
    scores = np.array([rank, np.abs(rank - 0.5)])
    scores -= scores.min(axis=1, keepdims=True)
    scores /= np.maximum(scores.max(axis=1, keepdims=True), 1e-300)
    return np.column_stack([scores, scores @ known / known.sum()])


def _divergence(p: Floats, q: Floats) -> Floats:
    """Return the Kullback–Leibler divergence between two Bernoulli distributions."""
    return np.asarray(
        sum(np.where(a > 0, a * np.log(a / b), 0) for a, b in [(p, q), (1 - p, 1 - q)])
    )
