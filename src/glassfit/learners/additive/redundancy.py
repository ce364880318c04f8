"""Columns that say the same as another, or that others add up to, are set aside before the fit.

Left in, they would share an effect at random, or cancel each other. One comes back if the residuals
show that the little in which it differs matters.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from glassfit.core.arrays import Floats, Ints
from glassfit.learners.additive.columns import LearnerColumn
from glassfit.learners.additive.evidence import Residuals, Spectrum
from glassfit.numerics.scaling import Scaling

FEWEST_ROWS = 10
TWINS = 0.98  # the correlation of two numbers' positions from which they say the same
CLEARLY_BETTER = 3.0  # in log evidence, for a later twin to be kept in place of an earlier
YEARS = 1800, 2100
DETERMINED = 1e-3  # the share of a number's variance that a sum of others may leave
LEAST_PART = 1e-3  # of its standard deviation, for a column to count as part of that sum
MOST_PARTS, ROWS_PER_COLUMN = 40, 3  # with more columns, sums hold by accident
SUMMED_ROWS, MOST_SLIPS = 20_000, 0.003  # that are examined, and the share that may break a sum
BLANK_COST = 30  # to keep a column with blanks loses what the others know of those rows
BEND_BINS, BEND_COST = 8, 3.0  # a bend, unlike a slope, cannot be handed to the other columns


class Redundant(NamedTuple):
    """A column that is set aside, and those that stand for it."""

    column: int
    kept: tuple[int, ...]


def redundant(columns: Sequence[LearnerColumn], residuals: Residuals) -> list[Redundant]:
    """`residuals` are those of a model with no terms."""
    if len(residuals.curvature) < FEWEST_ROWS:
        return []
    found = list(_same_labels(columns))
    for search in (_twins, _sums):
        aside = {one.column for one in found}
        numbers = [column for column in columns if column.has_knots and column.index not in aside]
        found += search(numbers, residuals) if len(numbers) > 1 else []
    return found


def difference_gain(
    aside: Redundant, columns: Sequence[LearnerColumn], residuals: Residuals
) -> float:
    """Return the evidence for what a column could add to those that stand for it."""
    own, *others = (columns[j] for j in (aside.column, *aside.kept))
    if not all(column.has_knots for column in (own, *others)):
        return 0.0
    root = np.sqrt(residuals.curvature)[:, None]
    mine, theirs = own.shapes * root, np.hstack([root**0, *(c.shapes for c in others)]) * root
    left = mine - theirs @ np.linalg.lstsq(theirs.T @ theirs, theirs.T @ mine, rcond=1e-12)[0]
    if np.vdot(left, left) < 1e-12 * np.vdot(mine, mine):
        return 0.0
    cross = left.T @ (residuals.scores.T / np.maximum(root, 1e-150))
    gram = left.T @ left
    straight = (
        Spectrum.of(gram[:1, :1], cross[:1]).gain()[0] if gram[0, 0] > 1e-12 * len(root) else 0
    )
    return max(straight, Spectrum.of(gram, cross).gain()[0])


def _standard(X: Floats) -> Floats:
    return np.asarray(Scaling.of_block(X).apply(X))


def _is_asked_for(column: LearnerColumn) -> bool:
    return bool(column.feature.direction or column.feature.trend)


def _same_labels(columns: Sequence[LearnerColumn]) -> Iterator[Redundant]:
    """Categories that divide the rows just as another column does, such as a name and its code."""
    firsts: dict[bytes, LearnerColumn] = {}
    categories = [c for c in columns if c.feature.codes and not c.feature.rare]
    rare = {c.index - 1: c for c in columns if c.feature.rare}
    most = max((c.feature.codes for c in categories), default=0)
    numbers = [c for c in columns if c.has_knots and len(c.positions.values) <= most]
    for column in sorted([*categories, *numbers], key=lambda c: not _is_asked_for(c)):
        more = rare[column.index].x * column.feature.codes if column.index in rare else 0
        _, starts, places = np.unique(column.x + more, return_index=True, return_inverse=True)
        first = firsts.setdefault(starts[places].tobytes(), column)
        named = column.feature.codes or first.feature.codes
        apart = first.feature.source != column.feature.source
        if named and apart and len(starts) > 1 and not _is_asked_for(column):
            yield Redundant(column.index, (first.index,))


def _twins(numbers: Sequence[LearnerColumn], residuals: Residuals) -> Iterator[Redundant]:
    T = np.column_stack([column.standardised for column in numbers])
    sources = np.array([column.feature.source for column in numbers])
    alike = (np.abs(T.T @ T) >= TWINS) & (sources[:, None] != sources)
    gains = {
        j: _own_gain(numbers[j], residuals) for j in np.flatnonzero(alike.any(axis=0)).tolist()
    }
    while gains:
        first = next(iter(gains))
        among = [first, *(j for j in np.flatnonzero(alike[first]).tolist() if j in gains)]
        enough = max(gains[j] for j in among) - CLEARLY_BETTER
        kept = max(among, key=lambda j: _preference(numbers[j], gains[j] >= enough))
        del gains[kept]
        for j in np.flatnonzero(alike[kept]).tolist():
            if j in gains and not _is_asked_for(numbers[j]):
                del gains[j]
                yield Redundant(numbers[j].index, (numbers[kept].index,))


def _preference(column: LearnerColumn, fits: bool) -> tuple[bool, bool, bool]:
    """An age still means the same next year, which the year that it is counted from does not."""
    least, greatest = column.positions.extremes
    return _is_asked_for(column), fits, not YEARS[0] <= least <= greatest <= YEARS[1]


def _own_gain(column: LearnerColumn, residuals: Residuals) -> float:
    A = column.shapes - residuals.curvature @ column.shapes / residuals.curvature.sum()
    return Spectrum.of(A.T @ (A * residuals.curvature[:, None]), (residuals.scores @ A).T).gain()[0]


def _sums(numbers: Sequence[LearnerColumn], residuals: Residuals) -> Iterator[Redundant]:
    """Of each set with a weighted sum of 0, set aside the one that leaves the least to cancel.

    That is the one without which a linear fit's effects add up to the least. So a total is kept
    where its parts act alike, and a part stays beside it only for what it adds.
    """
    numbers, rows = _with_complete_rows(numbers)
    if len(numbers) < 3 or len(rows) < ROWS_PER_COLUMN * len(numbers):
        return
    rows = rows[:: -(-len(rows) // max(SUMMED_ROWS, 2 * ROWS_PER_COLUMN * len(numbers)))]
    rows = rows[_ordinary(_standard(np.column_stack([column.x[rows] for column in numbers])))]
    X = _standard(np.column_stack([column.x[rows] for column in numbers]))
    correlations, used = X.T @ X / len(X), np.flatnonzero(X.any(axis=0))
    scores = residuals.scores.T[rows] - residuals.scores.T[rows].mean(axis=0)
    slopes = None
    while (weights := _first_sum(correlations[np.ix_(used, used)])) is not None:
        members = used[np.flatnonzero(weights)]
        free = [j for j in members if not _is_asked_for(numbers[j])]
        out = members[-1]
        if free and 2 < len(members) <= MOST_PARTS:
            if slopes is None:
                ridged = correlations + DETERMINED * np.eye(len(correlations))
                slopes = np.linalg.solve(ridged, X.T @ scores / len(X))
                scores = scores - X @ slopes
            null = np.zeros(len(numbers))
            null[used] = weights
            without = {j: slopes - np.outer(null / null[j], slopes[j]) for j in free}
            costs = {
                j: np.linalg.norm(without[j], axis=1).sum() + BEND_COST * _bend(X[:, j], scores)
                for j in free
            }
            costs = {j: costs[j] / (1 + BLANK_COST * np.isnan(numbers[j].x).mean()) for j in free}
            slopes = without[out := min(free, key=costs.__getitem__)]
            kept = tuple(numbers[j].index for j in members if j != out)
            yield Redundant(numbers[out].index, kept)
        used = used[used != out]


def _ordinary(X: Floats) -> Ints:
    """Return the rows less the few with the most leverage, as a slip in a sum has."""
    inverse = np.linalg.inv(X.T @ X / len(X) + 1e-6 * np.eye(X.shape[1]))
    slips = max(round(MOST_SLIPS * len(X)), int(len(X) >= 2 * ROWS_PER_COLUMN * X.shape[1]))
    return np.sort(np.argsort(np.vecdot(X @ inverse, X), kind="stable")[: len(X) - slips])


def _with_complete_rows(numbers: Sequence[LearnerColumn]) -> tuple[list[LearnerColumn], Ints]:
    """Return the columns with the fewest blanks, as many as leave half of the rows whole."""
    blanks = {column: np.isnan(column.x) for column in numbers}
    whole, taken = np.ones(len(numbers[0].X), dtype=bool), set()
    for column in sorted(numbers, key=lambda column: blanks[column].sum()):
        if (fewer := whole & ~blanks[column]).mean() >= 0.5:
            whole = fewer
            taken.add(column)
    return [column for column in numbers if column in taken], np.flatnonzero(whole)


def _first_sum(correlations: Floats) -> Floats | None:
    """Return the weights of the first column that earlier ones determine, and of those."""
    root = np.linalg.cholesky(correlations + 1e-10 * np.eye(len(correlations)))
    if not len(determined := np.flatnonzero(root.diagonal() ** 2 < DETERMINED)):
        return None
    j, weights = determined[0], np.zeros(len(root))
    weights[:j], weights[j] = solve_triangular(root[:j, :j].T, root[j, :j]), -1
    return np.where(np.abs(weights) > max(LEAST_PART, root[j, j]), weights, 0)


def _bend(x: Floats, residuals: Floats) -> float:
    """Return the standard deviation of the residuals' mean along a column, beyond chance."""
    edges = np.unique(np.quantile(x, np.arange(1, BEND_BINS) / BEND_BINS))
    rows = np.bincount(bins := np.searchsorted(edges, x))
    between = sum(np.bincount(bins, own) ** 2 @ (1 / np.maximum(rows, 1)) for own in residuals.T)
    chance = 2 * len(edges) * residuals.var(axis=0).sum()
    return float(np.sqrt(max(between - chance, 0) / len(x)))
