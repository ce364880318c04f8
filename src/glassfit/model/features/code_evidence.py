"""Weigh whether a value that looks like a code for missing is one, or is true.

A total loss of -100, a fee of 999 and a payout at a limit of 99,999 all repeat at one end of their
column, as a code does. To blank a true value biases every mean, so that takes strong evidence: a
spelling that no amount has, or a far value that turns up at random. A value is true if it continues
the column's tail, or if it is a natural one that the other columns predict. The rest is in doubt.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import chdtrc, entr

from glassfit.core.arrays import Array, Floats, Ints, Mask
from glassfit.model.features.codes import spelled
from glassfit.model.features.missing_codes import VAST, blanked, codes_in

CHANCE = 0.002  # below which a link with a column, or a gap in a tail, is no accident
PREDICTED = 0.25  # of the variance in which rows have the value. Dropout is rarely so regular
COMMON = 1 / 3  # of the rows: so many are too costly to blank on a guess, and as zeros are usual
RARE = 0.01  # of the rows: so few, of an ordinary size, move no mean
OUT_OF_REACH = 30  # times the largest other value, which no limit or price is
SCALE_STEPS = 20  # whole values: up to so many are a scale or a count, which has no tail
LONG_TAIL = 2  # times as far from the median as the other end is
TAIL_ROWS = 30
ECHOES = 2  # other columns with the same code, which make it the table's way to write a blank
EXAMINED_ROWS, MOST_LEVELS, FEWEST_IN_BIN = 5000, 30, 8
# The bins are narrow at the ends, where a rare value's rows gather.
_EDGES = np.r_[0.005, 0.01, 0.02, 0.05, np.arange(1, 10) / 10, 0.95, 0.98, 0.99, 0.995]


class Ruling(NamedTuple):
    """What to do with one value, whether that is certain, and why, as the end of a sentence."""

    value: float
    blank: bool
    sure: bool
    reason: str


@dataclass
class Evidence:
    """What a table shows about the values in its columns that look like codes."""

    frame: pl.DataFrame

    def rulings(self, name: str) -> Iterator[Ruling]:
        """Yield one for each such value in this column, unless it is plainly ordinary."""
        column = self.frame[name]
        if not (codes := codes_in(column)):
            return
        rest = np.sort(blanked(column, codes).drop_nulls().to_numpy())
        for code in codes:
            if ruling := self._ruling(column, code, rest):
                yield ruling

    def _ruling(self, column: pl.Series, code: float, rest: Floats) -> Ruling | None:
        count = int((column == code).sum())
        if abs(code) >= VAST:
            return Ruling(code, True, True, "it is too large to be an amount")
        if code and _continues_tail(abs(code), count, rest if code > 0 else -rest[::-1]):
            return None
        if code > 0:
            return None if _are_prices(rest) else self._high(column, code, rest)
        if code == 0:
            usual = count > COMMON * column.count() or self._explained(column, 0) >= PREDICTED
            return None if usual else Ruling(code, False, False, "it lies far from the rest")
        if code <= -10 and not spelled(code).endswith("0"):
            if self._explained(column, code) >= PREDICTED:
                return Ruling(code, True, False, "the other columns predict which rows have it")
            return Ruling(code, True, True, "it stands apart from the rest")
        return self._loss(column, code, count / column.count(), rest)

    def _high(self, column: pl.Series, code: float, rest: Floats) -> Ruling:
        """Judge a value such as 99 or 9999, which may be a price or a limit."""
        if code > OUT_OF_REACH * np.abs(rest).max():
            sure = self._explained(column, code) < PREDICTED
            reason = "it lies far beyond the rest" if sure else "the other columns predict it"
            return Ruling(code, True, sure, reason)
        if (explained := self._explained(column, code)) >= PREDICTED:
            return Ruling(code, False, False, "the other columns predict which rows have it")
        if _has_long_tail(rest):
            return Ruling(code, False, False, "it lies beyond a long tail, as a limit would")
        if explained:
            return Ruling(code, True, False, "it is commoner in some kinds of row")
        return Ruling(code, True, True, "it stands apart, and no other column predicts it")

    def _loss(self, column: pl.Series, code: float, share: float, rest: Floats) -> Ruling | None:
        """Judge a value such as -1 or -100, which may be a lost stake or a refund."""
        # Beside counts, or beside amounts that dwarf it, -1 is no stake.
        token = code > -10 and rest[0] >= 0
        token = token and (_are_whole(rest) or np.median(rest[rest > 0]) > -10 * code)
        if token and code < -5:  # as surveys write -7, -8 and -9
            return Ruling(code, True, True, "no other value is negative")
        if not token and share < RARE and -code <= np.abs(rest).max():
            return None
        echoes = sum(code in own for name, own in self._codes.items() if name != column.name)
        if echoes >= ECHOES and (token or code not in (-1, -100)):
            return Ruling(code, True, True, "several other columns have it too")
        if self._explained(column, code) >= PREDICTED:
            return Ruling(code, False, not token, "the other columns predict which rows have it")
        if token and share <= COMMON:
            return Ruling(code, True, True, "it stands apart, and no other column predicts it")
        return Ruling(code, False, False, "it stands apart, but so would a loss or a refund")

    @cached_property
    def _examined(self) -> pl.DataFrame:
        return self.frame.sample(min(self.frame.height, EXAMINED_ROWS), seed=0)

    @cached_property
    def _codes(self) -> dict[str, tuple[float, ...]]:
        return {column.name: codes_in(column) for column in self._examined}

    @cached_property
    def _bins(self) -> dict[str, Ints]:
        """Cells tend to be missing together, so a blank or a code is no witness to a true value."""
        return {c.name: _binned(blanked(c, self._codes[c.name])) for c in self._examined}

    def _explained(self, column: pl.Series, code: float) -> float:
        """Return the share of the variance in which rows have the value that other columns explain.

        Each column that passes a G-test adds its log odds to a score, as in naive Bayes.
        """
        cells = self._examined[column.name]
        known = cells.is_not_null().to_numpy()
        has = (cells.drop_nulls() == code).to_numpy()
        witnesses = [bins[known] for name, bins in self._bins.items() if name != column.name]
        linked = [bins for bins in witnesses if _p_value(bins, has) * len(witnesses) < CHANCE]
        if not linked:
            return 0.0
        score = _binned(pl.Series(np.sum([_log_odds(bins, has) for bins in linked], axis=0)))
        shares = np.bincount(score, has)[score] / np.bincount(score)[score]
        return float(shares.var() / has.var())


def _binned(column: pl.Series) -> Ints:
    """Return each row's bin, from 1, or 0 for a blank or a rare level. A date has its weekday."""
    column = column.dt.weekday() if column.dtype.is_temporal() else column
    ranks = column.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    if column.dtype == pl.String or ranks.max(initial=0) <= SCALE_STEPS:
        sizes = np.bincount(ranks)
        least = np.sort(sizes)[-MOST_LEVELS:][0]
        return np.where(sizes[ranks] >= max(least, 2), ranks, 0)
    known = ranks[ranks > 0]
    edges = _EDGES[np.minimum(_EDGES, 1 - _EDGES) * len(known) >= FEWEST_IN_BIN]
    cuts = np.unique(np.quantile(known, edges))
    bins = np.searchsorted(cuts, ranks, "left") + np.searchsorted(cuts, ranks, "right")
    return np.where(ranks > 0, bins + 1, 0)


def _p_value(bins: Ints, has: Mask) -> float:
    """Return that of the G-test that the value is equally common in every bin."""
    sizes, held = np.bincount(bins)[1:], np.bincount(bins, has)[1:]
    sizes, held = sizes[sizes > 0], held[sizes > 0]
    if len(sizes) < 2:
        return 1.0

    def deviance(held: Array, sizes: Ints) -> float:
        return float(2 * np.sum(sizes * (entr(held / sizes) + entr(1 - held / sizes))))

    gain = deviance(held.sum(), sizes.sum()) - deviance(held, sizes)
    return float(chdtrc(len(sizes) - 1, max(gain, 0)))


def _log_odds(bins: Ints, has: Mask) -> Floats:
    """Return those of each row's bin, which is given one more row of the average kind."""
    shares = (np.bincount(bins, has) + has.mean()) / (np.bincount(bins) + 1)
    shares[0] = has.mean()
    return np.asarray(np.log(shares / (1 - shares))[bins])


def _are_whole(values: Floats) -> bool:
    return bool((values == values.round()).all())


def _are_prices(values: Floats) -> bool:
    """Beside 19, 29 and 49.99, there is nothing odd about 999."""
    distinct = np.unique(values)
    distinct = distinct[:: -(-len(distinct) // 1000)]
    return 2 * sum(spelled(value).endswith("9") for value in distinct) > len(distinct)


def _has_long_tail(rising: Floats) -> bool:
    """Return whether the values above 0 are amounts that are skewed towards the large ones."""
    amounts = rising[rising > 0]
    if len(np.unique(amounts)) <= SCALE_STEPS:
        return False
    low, middle, high = np.quantile(amounts, [0.01, 0.5, 0.99])
    return bool(high - middle > LONG_TAIL * (middle - low))


def _continues_tail(limit: float, count: int, rising: Floats) -> bool:
    """Return whether the other values run up to this one, as they do to a limit that caps them.

    In a Pareto tail the j-th gap between the logs, times j, is exponential with a constant mean.
    """
    if not _has_long_tail(rising):
        return False
    logs = np.log(rising[rising > 0][-TAIL_ROWS:])[::-1]
    mean = np.mean(-np.diff(logs) * (count + np.arange(1, len(logs))))
    return bool(count * (np.log(limit) - logs[0]) < -np.log(CHANCE) * mean)
