"""Find the few values that lie so far from the rest that they are taken for slips.

A value's distance is from its column's median. It is far if it is several times as far as the
rest, and further than even a Pareto tail through them would reach: there the j-th gap between the
logs of the distances, times j, is exponential, with the mean that Hill's estimator gives. So a
skewed column keeps its tail.

A far target is still true if a column explains it, or if it is one of several. To leave such rows
out would bias every mean, so only a lone, unexplained one is wild.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.model.expressions.evaluator import as_numbers

FAR, FAR_TARGET = 5, 10  # times the distance of the rest
CHANCE = 0.002  # that a Pareto tail has a gap which is taken for a slip
TAIL_ROWS, LIGHTEST_TAIL = 30, 0.2
MOST_FAR = 0.01  # of a column. More than these are a population of their own, or a code
GLANCED_ROWS = 2000
MOST_SLIPS = 2  # More far targets than these are rare large amounts, which belong in the mean.
RUNNERS_UP = 3  # of the targets, one of which must lie near a far one to bear it out
COINCIDENCE = 0.01  # the chance below which far targets don't share a column's value by luck
NO_AMOUNT = 1e5  # times the distance of the rest: one value repeated out there is a code
SLIP_FACTOR = 20  # times what similar rows have: a lone amount within this may be true
OWN_RATE = 5  # the factor by which a huge exposure's own rate may differ from the rest's
BINS, ROUGH_STEPS = 16, 12  # of the rough fit that tells what similar rows have


@dataclass(frozen=True)
class Fence:
    """Rows are left out if this column is not between `low` and `high`. Dates are in days."""

    column: str
    low: float
    high: float
    rest: tuple[float, float]  # the range of the other rows
    slips: tuple[float, ...] = ()  # values within the fence, which are wild for their own rows
    most_rows: float = np.inf  # If a whole table has more outside it, they are no slips after all.

    def excludes(self, values: Floats) -> Mask:
        return (values < self.low) | (values > self.high) | np.isin(values, self.slips)


Fences = Mapping[str | None, Fence]  # by the column of a frame, or under None for the target


def within(fences: Fences, frame: pl.DataFrame, y: Floats) -> Mask:
    """Return which rows no fence excludes."""
    out = [f.excludes(y if name is None else frame[name].to_numpy()) for name, f in fences.items()]
    return np.asarray(~np.any(out, axis=0))


@np.errstate(over="ignore")  # a distance may be infinite
def fence_around(name: str, values: Floats, far: float, stands_for: float = 1) -> Fence | None:
    """Return a fence that excludes the far values, if there are any.

    The values may be a sample, with the extremes of a column that is `stands_for` times as long.
    """
    known = values[~np.isnan(values)]
    if len(known) < 5:
        return None
    glanced = np.sort(known[:: -(-len(known) // GLANCED_ROWS)])
    centre = float(glanced[len(glanced) // 2])
    distances = np.abs(known - centre)
    found = _gap(distances[distances > 0], max(2, int(MOST_FAR * len(known))), far, stands_for)
    if found is None:
        return None
    nearest, reach = found
    rest = known[distances <= nearest]
    return Fence(name, centre - reach, centre + reach, (rest.min(), rest.max()))


def _gap(distances: Floats, most: int, far: float, stands_for: float) -> tuple[float, float] | None:
    """Return the greatest ordinary distance, and the distance past which a value is far."""
    tail = int(np.clip(len(distances) // 3, 2, TAIL_ROWS))
    if (most := min(most, len(distances) - tail - 1)) < 1:
        return None
    top = np.partition(distances, -(most + tail + 1))[-(most + tail + 1) :]
    top = np.sort(np.minimum(top, np.finfo(float).max))[::-1]
    logs = np.log(top)
    gaps = logs[:most] - logs[1 : most + 1]
    for count in np.flatnonzero(gaps >= np.log(far))[::-1] + 1:
        hill = max(float(logs[count : count + tail].mean() - logs[count + tail]), LIGHTEST_TAIL)
        gap = max(gaps[count - 1] - hill * np.log(stands_for), 0)
        if (1 + count * gap / (tail * hill)) ** -tail < CHANCE / count**2:
            return float(top[count]), float(top[count]) * 0.99 * far * stands_for**hill
    return None


@np.errstate(all="ignore")  # what overflows is not in line
def in_line(x: Floats, y: Floats, far: Mask) -> bool:
    """Whether the line through the other rows foretells these, to within a factor of 2."""
    rest = ~far & ~np.isnan(x)
    if not rest.any():
        return False
    x, y = x - x[rest].mean(), y - y[rest].mean()
    ratios = y[far] / x[far] / (x[rest] @ y[rest] / (x[rest] @ x[rest]))
    return bool(((ratios > 0.5) & (ratios < 2)).all())


def wild_exposures(name: str, exposures: Floats, y: Floats, stands_for: float = 1) -> Fence | None:
    """Return a fence that excludes far exposures, unless their targets are about in proportion."""
    if (fence := fence_around(name, exposures, FAR, stands_for)) is None:
        return None
    far = fence.excludes(exposures)
    expected = exposures[far].sum() * (y[~far].sum() / exposures[~far].sum())
    return None if expected / OWN_RATE <= y[far].sum() <= expected * OWN_RATE else fence


def wild_targets(
    name: str, frame: pl.DataFrame, y: Floats, stands_for: float = 1, exposure: str | None = None
) -> Fence | None:
    """Return a fence that excludes the targets that are far, few and unexplained by the frame."""
    wild = np.zeros(len(y), dtype=bool)
    if fence := fence_around(name, y, FAR_TARGET, stands_for):
        wild = unexplained(frame, y, far := fence.excludes(y))
        if not np.array_equal(wild, far):
            fence = None
    if (odd := _far_for_their_rows(frame, y, ~wild, stands_for)).any():
        wild |= unexplained(frame, y, odd)
    if exposure and wild.any():
        exposures = frame[exposure].to_numpy()
        rate = y[~wild].sum() / exposures[~wild].sum()
        if (explained := wild & (y > 0) & (y <= OWN_RATE * rate * exposures)).any():
            wild, fence = wild & ~explained, None
    # A fence goes by value, so it cannot tell a slip from an ordinary row that has the same.
    slips = np.setdiff1d(y[wild], y[~wild])
    if not len(slips):
        return None
    fence = fence or Fence(name, -np.inf, np.inf, (y[~wild].min(), y[~wild].max()))
    most_rows = np.inf if _is_code(y, wild) else max(wild.sum(), MOST_SLIPS)
    return replace(fence, slips=tuple(slips[~fence.excludes(slips)].tolist()), most_rows=most_rows)


@np.errstate(over="ignore")  # a distance may be infinite
def unexplained(frame: pl.DataFrame, y: Floats, far: Mask) -> Mask:
    """Return which of the rows with a far target are taken for slips."""
    if _is_code(y, far):
        return far
    if any(in_line(as_numbers(c), y, far) for c in frame if c.dtype != pl.String):
        return np.zeros_like(far)
    if far.sum() == 1 and any(
        _ends_a_rise(as_numbers(c), y, far) for c in frame if c.dtype != pl.String
    ):
        return np.zeros_like(far)
    lone = far.copy()
    for group in _marked_groups(frame, far):
        lone &= ~group
    lone &= lone.sum() <= MOST_SLIPS
    # Rare large amounts may have a slip among them too.
    distances = np.abs(y - np.median(y[~far]))
    if among := _gap(distances[far & ~lone], MOST_SLIPS, FAR_TARGET, 1):
        lone |= far & (distances > among[0])
    return lone


def _ends_a_rise(x: Floats, y: Floats, far: Mask) -> bool:
    """Whether the far row is at an end of a column, with another of the largest targets near it.

    That is how a steep curve ends, which no straight line foretells.
    """
    largest = np.argsort(-np.abs(y - np.median(y)), kind="stable")[: 1 + RUNNERS_UP]
    for values in (x, -x):
        first, *others = (values >= values[largest, None]).sum(axis=1)
        if far[largest[0]] and first == 1 and any(0 < n <= MOST_FAR * len(y) for n in others):
            return True
    return False


def _is_code(y: Floats, far: Mask) -> bool:
    """Whether these far values are one that stands for "unknown", as -999 does, and no amount."""
    if (values := y[far]).min() != values.max():
        return False
    digits = f"{abs(values[0]):.15g}".replace(".", "")
    nines = digits.startswith("999") and not digits.strip("9")
    return nines or bool(abs(values[0]) / NO_AMOUNT > np.abs(y[~far]).max() > 0)


def _marked_groups(frame: pl.DataFrame, far: Mask) -> Iterator[Mask]:
    """Yield the groups of rows, by a value or an end of a column, that hold far rows by no luck."""
    rows, count = len(far), int(far.sum())

    def telling(size: int, held: int, chance: float) -> bool:
        mostly = 2 * held > size or (1 < held == count and 10 * held >= size)
        return mostly and chance * (count - held + 1) * frame.width < COINCIDENCE

    for column in frame:
        codes = _ranks(column)
        sizes, held = np.bincount(codes), np.bincount(codes[far])
        for code in np.flatnonzero(held):
            chance = ((sizes[sizes <= sizes[code]] / rows) ** held[code]).sum()
            if telling(sizes[code], held[code], chance):
                yield codes == code
        if column.dtype == pl.String:
            continue
        for order in (codes, np.where(codes > 0, len(sizes) - codes, 0)):
            # One row is at some end of some column too often for that to say anything.
            ends = np.sort(order[far & (order > 0)])[::-1]
            beyond = np.bincount(order)[::-1].cumsum()[::-1]
            for number in range(len(ends), 1, -1):
                size = beyond[ends[number - 1]]
                if telling(size, number, 2 * (size / rows) ** number):
                    yield order >= ends[number - 1]
                    break


def _far_for_their_rows(frame: pl.DataFrame, y: Floats, among: Mask, stands_for: float) -> Mask:
    """Return which amounts are far as multiples of what similar rows have.

    In a skewed target, a thousand times a small amount is no more than the large ones.
    """
    far, rows = np.zeros(len(y), dtype=bool), np.flatnonzero(among & (y > 0))
    logs = np.log(y[rows])
    if len(rows) < 2 * TAIL_ROWS or y[among].min() < 0 or np.ptp(logs) < np.log(SLIP_FACTOR):
        return far
    ratios = np.exp(np.clip(_rough_residuals(frame, rows, logs), -700, 700))
    if found := _gap(ratios, MOST_SLIPS, FAR_TARGET, stands_for):
        far[rows] = ratios > max(found[1], SLIP_FACTOR)
    return far


def _rough_residuals(frame: pl.DataFrame, rows: Ints, logs: Floats) -> Floats:
    """Take from the logs, in turn, the medians by bin of whichever column explains the most."""
    some = np.random.default_rng(0).permutation(len(rows))[:GLANCED_ROWS]
    glanced = [bins_of(column, BINS) for column in frame[rows[some]]]
    residuals = logs - np.median(logs)
    for _ in range(ROUGH_STEPS if glanced else 0):
        left = residuals[some] - residuals[some].mean()
        gains = [_gain(bins, left) for bins in glanced]
        if max(gains) <= 0:
            break
        bins = bins_of(frame.to_series(int(np.argmax(gains))).gather(rows), BINS)
        median = pl.when(pl.len().over("bin") > 2).then(pl.col("left").median().over("bin"))
        by_bin = pl.DataFrame({"bin": bins, "left": residuals}).select(median.otherwise(0))
        residuals = residuals - by_bin.to_series().to_numpy()
    return np.asarray(residuals)


def _gain(bins: Ints, residuals: Floats) -> float:
    """Return the sum of squares between the bins, less three times what chance would give."""
    sizes = np.bincount(bins)
    between = (np.bincount(bins, residuals) ** 2 / np.maximum(sizes, 1)).sum()
    return float(between - 3 * np.count_nonzero(sizes) * residuals.var())


def bins_of(column: pl.Series, count: int) -> Ints:
    """Number each row by its label, or by which of so many runs of values it lies in."""
    ranks = _ranks(column)
    if column.dtype == pl.String or ranks.max() <= count:
        return ranks
    return np.asarray(-(-ranks * count // ranks.max()))


def _ranks(column: pl.Series) -> Ints:
    """Number the distinct values in order from 1, and a blank 0."""
    if column.dtype.is_float():  # NumPy is done before Polars has planned its queries
        x = column.to_numpy()
        return np.where(np.isnan(x), 0, np.unique(x, return_inverse=True)[1] + 1)
    return column.rank("dense").fill_null(0).cast(pl.Int64).to_numpy()
