"""Round values along an axis, and their labels."""

import math

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.present.report.svg.scales import AxisScale

_MILLISECONDS = {"s": 1e3, "m": 6e4, "h": 3.6e6, "D": 8.64e7, "M": 2.63e9, "Y": 3.156e10}
_DATE_STEPS = (
    *((unit, n) for unit in "sm" for n in (1, 2, 5, 15, 30)),
    *(("h", n) for n in (1, 3, 6, 12)),
    *(("D", n) for n in (1, 2, 7, 14)),
    *(("M", n) for n in (1, 2, 3, 6)),
    *(("Y", n) for n in (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)),
)
_DATE_FORMATS = {
    "s": "{0:%H:%M:%S}",
    "m": "{0:%H:%M}\n{0.day} {0:%b}",
    "h": "{0:%H:%M}\n{0.day} {0:%b}",
    "D": "{0.day} {0:%b}\n{0.year}",
    "M": "{0:%b}\n{0.year}",
    "Y": "{0.year}",
}
_CALENDAR = (-6.2e13, 2.534e14)  # the years 5 to 9999


def ticks(scale: AxisScale, most: int) -> tuple[Floats, list[str]]:
    """Return those that the axis names, or else at most about `most`."""
    axis, coding = scale.axis, scale.coding
    if (given := axis.ticks) is not None:
        values = coding(given)
        labels = _labels(values, scale) if axis.labels is None else list(axis.labels)
    elif coding.kind == "category":
        values, labels = np.arange(len(coding.names), dtype=float), list(coding.names)
    elif coding.kind == "date":
        low, high = np.clip(scale.limits, *_CALENDAR)
        values, labels = _dates(low, high, most)
    else:
        low, high = scale.limits
        least = float(axis.least_step)
        values = _powers(low, high, most) if coding.kind == "log" else even(low, high, most, least)
        labels = _labels(values, scale)
    inside = np.flatnonzero(scale.holds(values))
    return values[inside], [labels[i] for i in inside]


def even(low: float, high: float, most: int, least: float = 0) -> Floats:
    """Multiples of 1, 2 or 5 times a power of ten; or of `least`, if not far too many."""
    rough = max(high / most - low / most, least, 1e-300)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * k for k in (1, 2, 5, 10) if unit * k >= rough * (1 - 1e-9))
    step = least if high - low <= 2 * most * least else step
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return np.asarray(np.arange(first, last + 1) * step, dtype=float)


def _powers(low: float, high: float, most: int) -> Floats:
    if high - low < 1:
        return even(10**low, 10**high, most)
    if (high - low) * 3 > most + 2:
        return np.asarray(10.0 ** even(max(low, -300), min(high, 300), most, 1.0))
    decades = 10.0 ** np.arange(math.floor(low), math.ceil(high) + 1)
    return np.outer(decades, [1, 2, 5]).ravel()


def _labels(values: Floats, scale: AxisScale) -> list[str]:
    """Write them with as few digits as tell them apart."""
    if scale.axis.percent:
        labels = [f"{value:.0%}" for value in values]
        if len(set(labels)) < len(labels):
            labels = [f"{100 * value:.6g}%" for value in values]
    else:
        together = [values] if scale.coding.kind == "linear" else values[:, None]
        labels = [label for some in together for label in _numbers(some + 0.0)]
    return [label.replace("-", "−") for label in labels]


def _numbers(values: Floats) -> list[str]:
    """Write them all in one style."""
    size = np.abs(values).max(initial=0)
    if not 1e-4 <= size < 1e15:
        return [f"{value:.12g}".replace("e+", "e").replace("e-0", "e-") for value in values]
    for unit, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        short = [f"{value / unit:.14g}{suffix}" if value else "0" for value in values]
        if size >= max(unit, 1e5) and max(map(len, short)) <= 6:
            return short
    return [format(v, ",.14g" if size >= 1e4 else ".12g") for v in values]  # a year takes no comma


def _dates(low: float, high: float, most: int) -> tuple[Floats, list[str]]:
    enough = (s for s in _DATE_STEPS if _MILLISECONDS[s[0]] * s[1] * most >= high - low)
    unit, count = next(enough, _DATE_STEPS[-1])
    first, last = np.array([low, high], np.int64).astype("M8[ms]").astype(f"M8[{unit}]").view("i8")
    origin = {"Y": -1970, "D": 4}.get(unit, 0)  # round years, and Mondays
    steps = np.arange(first + (origin - first) % count, last + 1, count)
    instants = steps.astype(f"M8[{unit}]").astype("M8[ms]")
    return instants.astype(float), list(map(_DATE_FORMATS[unit].format, instants.tolist()))
