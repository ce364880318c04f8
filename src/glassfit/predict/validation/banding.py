"""Cut a column into segments: a category by its levels, a number into round bands, a date into
calendar periods.
"""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.formatting import YEARS_END, amount, significant
from glassfit.model.features.codes import spelled
from glassfit.model.features.missing_codes import blanked

ENOUGH_ROWS = 30  # with fewer, a segment's figures are mostly noise
BLANK, OTHERS = "(blank)", "(other levels)"
MOST_VALUES = 12  # a number with no more is a code or a count, and each value is a segment
MOST_BANDS, ROWS_PER_BAND = 8, 100
MOST_PERIODS = 36
# From the shortest: Polars' name for the period, and how its first day is written.
_PERIODS = {
    "1d": "%Y-%m-%d",
    "1w": "week of %Y-%m-%d",
    "1mo": "%Y-%m",
    "1q": "%Y Q%q",
    "1y": "%Y",
}
_ROMAN = [
    tens + ones
    for tens in ("", "X")
    for ones in ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
]
_NUMERAL = re.compile(r"((?<![\w%])-)?\d+(,\d{3})*(\.\d+)?|\b[IVX]+(?=[A-Ca-c]?\b)")
_SCALES = [
    words.split(",")
    for words in (
        "none,very low,low,mild,mid,medium,moderate,high,severe,very high",
        "very poor,poor,fair,average,good,very good,excellent",
        "small,medium,large",
        "never,rarely,sometimes,often,always",
        "strongly disagree,disagree,neutral,agree,strongly agree",
    )
]


class Banding(NamedTuple):
    names: list[str]
    places: Ints  # each row's, among the names
    ordered: bool = False  # whether the segments lie along a scale
    are_cells: bool = True  # whether each name is what its rows hold


def banded(values: pl.Series, most_levels: int, codes: Sequence[float] = ()) -> Banding:
    """Each of a number's `codes` is a segment of its own, after the bands and before the blank."""
    measured = blanked(values, codes)
    known = measured.drop_nulls()
    if known.dtype == pl.String or known.is_empty():
        found = _levels(known.cast(pl.String), most_levels)
    else:
        found = _periods(known) if known.dtype.is_temporal() else _bands(known.to_numpy())
    names, places = [*found.names], np.zeros(len(values), dtype=np.int64)
    places[measured.is_not_null().to_numpy()] = found.places
    apart = {spelled(code): values.eq_missing(code) for code in codes} | {BLANK: values.is_null()}
    for name, rows in apart.items():
        if rows.any():
            places[rows.to_numpy()] = len(names)
            names.append(name)
    return found._replace(names=names, places=places)


def _levels(values: pl.Series, most: int) -> Banding:
    """The commonest, in their own order if they have one."""
    counts = values.alias("level").value_counts().sort(["count", "level"], descending=[True, False])
    names = _in_order(counts["level"][:most].to_list())
    places = values.replace_strict(names, range(len(names)), default=most, return_dtype=pl.Int64)
    return Banding([*names, OTHERS] if len(counts) > most else names, places.to_numpy())


def _in_order(names: list[str]) -> list[str]:
    """Sort numbered levels, grades and the words of a scale. Any others follow, as they were."""
    keys: list[dict[str, tuple[str, float, str]]] = [
        {name: ("", scale.index(name.lower()), "") for name in names if name.lower() in scale}
        for scale in _SCALES
    ]
    keys.append({name: key for name in names if (key := _numbered(name))})
    keys.append({name: (name, 0, "") for name in names if re.fullmatch("[A-Z]", name)})
    ranked = max(keys, key=len)
    if 2 * len(ranked) <= len(names):
        return names
    return [*sorted(ranked, key=ranked.__getitem__), *(n for n in names if n not in ranked)]


def _numbered(name: str) -> tuple[str, float, str] | None:
    """Return the words before a level's first number, that number, and what follows it."""
    if not (found := _NUMERAL.search(name)) or (found[0].isalpha() and found[0] not in _ROMAN):
        return None
    number = _ROMAN.index(found[0]) if found[0].isalpha() else float(found[0].replace(",", ""))
    before = name[: found.start()].lower()
    below = re.search(r"[<≤]|\b(under|below|less than|up to)\b", before)
    words = re.sub(r"\b(under|below|less than|up to|over|above|more than)\b|\W", "", before)
    return words, number, "" if below else f" {name[found.end() :]}"


def _periods(dates: pl.Series) -> Banding:
    """Take the shortest period that leaves few enough, or a longer one that parts them alike."""
    starts = {every: dates.dt.truncate(every) for every in _PERIODS}
    counts = {every: own.n_unique() for every, own in starts.items()}
    most = np.clip(len(dates) // ENOUGH_ROWS, 4, MOST_PERIODS)
    count = next((n for n in counts.values() if n <= most), counts["1y"])
    every = [every for every, n in counts.items() if n == count][-1]
    names = starts[every].unique().sort().dt.strftime(_PERIODS[every]).to_list()
    places = starts[every].rank("dense").to_numpy().astype(np.int64) - 1
    return Banding(names, places, ordered=True, are_cells=False)


def _bands(x: Floats) -> Banding:
    distinct, places = np.unique(x, return_inverse=True)
    if len(distinct) <= MOST_VALUES:
        return Banding([amount(value, 15) for value in distinct], places, ordered=True)
    cuts = _round_cuts(np.sort(x))
    commas = 0 if np.abs(distinct).max() >= YEARS_END else YEARS_END  # all have one, or none
    written = [significant(cut, 15, commas) for cut in cuts]
    inner = [f"{low} to under {high}" for low, high in pairwise(written)]
    names = [f"under {written[0]}", *inner, f"{written[-1]} or more"] if cuts else ["any value"]
    return Banding(names, np.searchsorted(cuts, x, side="right"), ordered=True, are_cells=False)


def _round_cuts(ordered: Floats) -> list[float]:
    """Return the roundest number near each of some quantiles, where it leaves enough rows."""
    n, cuts, taken = len(ordered), list[float](), 0
    count, fewest = int(np.clip(n // ROWS_PER_BAND, 2, MOST_BANDS)), min(ENOUGH_ROWS, n // 4)
    for k in range(1, count):
        low, middle, high = (ordered[int((k + side) * n / count)] for side in (-0.4, 0, 0.4))
        if low == high and high < ordered[-1]:  # many rows are tied, so cut just above them
            above = ordered[np.searchsorted(ordered, high, side="right")]
            high = max(above, low + (ordered[n * 9 // 10] - ordered[n // 10]) / 20)
        cut = _roundest(float(low), float(middle), float(high))
        below = int(np.searchsorted(ordered, cut))
        if min(below - taken, n - below) >= fewest:
            cuts, taken = [*cuts, cut], below
    return cuts


def _roundest(low: float, middle: float, high: float) -> float:
    """Return the number above `low` and up to `high` that has fewest digits, nearest `middle`."""
    top = math.ceil(math.log10(max(abs(low), abs(high), 1e-290)))
    for step in (size * 10.0**power for power in range(top, top - 16, -1) for size in (1, 0.5)):
        near = (float(f"{(middle // step + k) * step:.15g}") for k in (0, 1))
        if inside := [value for value in near if low < value <= high]:
            return min(inside, key=lambda value: abs(value - middle))
    return high
