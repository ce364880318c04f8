"""The curves that `CurveRegression` fits, each written as level + amplitude·φ(u; shape).

Here u is x mapped onto [−1, 1], so that neither starting values nor accuracy depend on x's units.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit, exprel

from glassfit.numerics.arrays import Array, Floats
from glassfit.storage import stored

RATES = np.geomspace(0.25, 1024, 13)
STEEPEST = 12  # the log of the ratio between an exponential's two outermost heights


@dataclass(frozen=True, eq=False)
class Curve:
    """u = (x − centre)/radius, and `values` are the level, the amplitude, then the shape."""

    centre: float
    radius: float
    values: Array

    names: ClassVar[tuple[str, ...]]
    starts: ClassVar[Floats]  # shapes to try

    def __call__(self, x: Floats) -> Floats:
        fitted: Floats = self.values[0] + self.values[1] * self.terms(x)[:, 0]
        return fitted

    def terms(self, x: Floats) -> Floats:
        """φ, then its derivative in each entry of the shape."""
        raise NotImplementedError

    def limits(self, ends: Floats) -> tuple[float, float]:
        """Of the shape's entries, given the two least and the two greatest values of x."""
        return -np.inf, np.inf

    def parameters(self) -> Array:
        """In the user's units, in the order of `names`. `values` may be complex."""
        raise NotImplementedError

    def equation(self, x: str) -> str:
        raise NotImplementedError


@stored("exponential-curve")
class Exponential(Curve):
    """a·exp(b·x) + c, through φ = (exp(rate·v) − 1)/rate, which is a line at rate 0.

    v is u measured from the end where the exponential is largest, so nothing overflows.
    """

    names = ("a", "b", "c")
    starts = np.append(RATES, -RATES)[:, None]

    @property
    def _end(self) -> float:
        return self.centre + (self.radius if self.values[2].real > 0 else -self.radius)

    def terms(self, x: Floats) -> Floats:
        v = (x - self._end) / self.radius
        z = self.values[2] * v
        small = np.abs(z) < 1e-3
        series = 1 / 2 + z * (1 / 3 + z * (1 / 8 + z / 30))
        with np.errstate(over="ignore", invalid="ignore"):  # far beyond the training range
            slope = np.where(small, series, (np.exp(z) - exprel(z)) / np.where(small, 1, z))
            return np.column_stack([v * exprel(z), v * v * slope])

    def limits(self, ends: Floats) -> tuple[float, float]:
        """Any steeper, and the curve is a spike at the outermost value of x."""
        gaps = np.diff(ends) / self.radius if len(ends) > 1 else np.ones(1)
        return -STEEPEST / gaps[0], STEEPEST / gaps[-1]

    def parameters(self) -> Array:
        level, amplitude, rate = self.values
        height, b = amplitude / rate, rate / self.radius
        return np.array([height * np.exp(-b * self._end), b, level - height])

    def equation(self, x: str) -> str:
        a, b, c = self.parameters()
        if abs(b * self._end) > 20:  # as for years: a would be vast or tiny, and b's digits too few
            a, x = self.values[1] / self.values[2], f"({x} {_signed(-self._end, 15)})"
        return f"{_plain(a)}·exp({_plain(b)}·{x}) {_signed(c)}"


@stored("logistic-curve")
class Logistic(Curve):
    """L/(1 + exp(−k·(x − x0))) + c with L > 0, through φ = 1/(1 + exp(−rate·u − shift))."""

    names = ("L", "k", "x0", "c")
    starts = np.array(
        [
            (rate, -rate * middle)
            for rate in RATES[1:-2]
            for middle in np.linspace(-1.1, 1.1, 5 + 2 * int(min(rate, 24)))
        ]
    )

    def terms(self, x: Floats) -> Floats:
        u = (x - self.centre) / self.radius
        z = self.values[2] * u + self.values[3]
        rising = expit(z)
        slope = rising * expit(-z)
        return np.column_stack([rising, slope * u, slope])

    def parameters(self) -> Array:
        level, amplitude, rate, shift = self.values
        k, x0 = rate / self.radius, self.centre - self.radius * shift / rate
        if amplitude.real < 0:
            return np.array([-amplitude, -k, x0, level + amplitude])
        return np.array([amplitude, k, x0, level])

    def equation(self, x: str) -> str:
        L, k, x0, c = self.parameters()
        digits = 6 + int(np.log10(1 + abs(self.centre) / self.radius))
        return f"{_plain(L)} / (1 + exp({_plain(-k)}·({x} {_signed(-x0, digits)}))) {_signed(c)}"


def _plain(value: float) -> str:
    return f"{'−' * bool(value < 0)}{abs(value):.6g}"


def _signed(value: float, digits: int = 6) -> str:
    return f"{'−' if value < 0 else '+'} {abs(value):.{digits}g}"


FORMS: dict[str, type[Curve]] = {"exponential": Exponential, "logistic": Logistic}
