"""From a mark's values to numbers, and from numbers to places on the plot."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.present.report.charts import ChartAxis

MARGIN = 0.05  # of an axis, left free at each end
FAR = 1000.0  # plots' widths: what lies further out is drawn as if it lay there
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:[\d.]+)?)?")


@dataclass(frozen=True)
class AxisCoding:
    """A category becomes its place in `names`, and a date milliseconds since 1970."""

    kind: str  # "linear", "log", "date" or "category"
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, axis: ChartAxis, columns: Sequence[Any]) -> Self:
        guessed = next(filter(None, map(_kind, columns)), "linear")
        kind = axis.kind or guessed
        if kind != "category":
            return cls(kind)
        return cls(kind, tuple(dict.fromkeys(str(name) for each in columns for name in each)))

    def __call__(self, values: Any) -> Floats:
        if self.kind == "category":
            places = {name: i for i, name in enumerate(self.names)}
            return np.array([places.get(str(name), np.nan) for name in values], dtype=float)
        array = np.asarray(values)
        if self.kind != "date" or array.dtype.kind in "iuf":
            return array.astype(float)
        instants = array.astype("datetime64[ms]")
        return np.where(np.isnat(instants), np.nan, instants.astype(np.int64))


def _kind(values: Any) -> str:
    first = next((value for value in values if value is not None), None)
    if isinstance(first, str):
        return "date" if all(_ISO_DATE.fullmatch(str(v)) for v in values) else "category"
    return "date" if isinstance(first, date | np.datetime64) else ""


@dataclass(frozen=True)
class AxisScale:
    """`start` is at the left or the bottom. On a log axis, it and `end` are powers of ten."""

    axis: ChartAxis
    coding: AxisCoding
    upright: bool
    start: float
    end: float

    @classmethod
    def over(
        cls,
        axis: ChartAxis,
        coding: AxisCoding,
        upright: bool,
        loose: Floats,
        flush: Floats,
    ) -> Self:
        """`loose` values get a margin; `flush` ones, such as a bar's foot, may touch the edge."""
        if (given := axis.range) is not None:
            start, end = coding(given) if coding.kind == "date" else np.asarray(given)
            if np.isfinite([start, end]).all() and start != end:
                return cls(axis, coding, upright, float(start), float(end))
        if coding.kind == "category":
            loose, flush = loose[:0], np.array([-0.5, max(len(coding.names), 1) - 0.5])
        if axis.from_zero:
            flush = np.append(flush, 0)
        ends = _ends(*(each[np.isfinite(each)] for each in _spaced(coding, loose, flush)))
        start, end = ends[::-1] if axis.reversed else ends
        return cls(axis, coding, upright, start, end)

    def __call__(self, values: Any) -> Floats:
        """Return them as shares of the plot, from its left or its top."""
        (spaced,) = _spaced(self.coding, np.asarray(values, dtype=float))
        first, last = self.axis.domain
        with np.errstate(all="ignore"):
            along = (spaced / 2 - self.start / 2) / (self.end / 2 - self.start / 2)
        share = np.where(
            np.isfinite(spaced), first + (last - first) * along.clip(-FAR, FAR), np.nan
        )
        return 1 - share if self.upright else share

    @property
    def limits(self) -> tuple[float, float]:
        return min(self.start, self.end), max(self.start, self.end)

    def holds(self, values: Floats) -> Any:
        (spaced,), (low, high) = _spaced(self.coding, values), self.limits
        slack = 1e-9 * (high / 2 - low / 2)
        return (low - slack <= spaced) & (spaced <= high + slack)


def _spaced(coding: AxisCoding, *arrays: Floats) -> list[Floats]:
    with np.errstate(all="ignore"):
        return [np.log10(array) if coding.kind == "log" else array for array in arrays]


def _ends(loose: Floats, flush: Floats) -> tuple[float, float]:
    if not len(both := np.r_[loose, flush].clip(-1e307, 1e307)):
        return 0.0, 1.0
    low, high = float(both.min()), float(both.max())
    if high - low <= 1e-14 * abs(high):
        return low - (spare := abs(low) / 20 or 1.0), high + spare
    margin = MARGIN * (high - low)
    return (
        low if low in flush else low - margin,
        high if high in flush else high + margin,
    )
