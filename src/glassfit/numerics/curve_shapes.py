"""The curves that `CurveRegression` fits, each written as level + amplitude·φ(u; shape).

Here u is x centred and scaled by the data, so neither the search nor its accuracy depends on units.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from glassfit.core.arrays import Array, Floats
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, FiniteFloat, FiniteFloats, PositiveFloat

STEEPEST = 12  # the log of the ratio between an exponential's two outermost heights


@dataclass(frozen=True, eq=False)
class ParametricCurve(ABC):
    """u = (x − centre)/radius, and `values` are the level, the amplitude, then the shape."""

    centre: FiniteFloat
    radius: PositiveFloat
    values: Array

    names: ClassVar[tuple[str, ...]]

    @classmethod
    @abstractmethod
    def starts(cls, marks: Floats) -> list["ParametricCurve"]:
        """Curves φ to try. `marks` are x's quantiles, with its two outer values at each end."""

    def __call__(self, x: Floats) -> Floats:
        fitted: Floats = self.values[0] + self.values[1] * self.terms(x)[:, 0]
        return fitted

    @abstractmethod
    def terms(self, x: Floats) -> Floats:
        """φ, then its derivative in each entry of the shape."""

    def limits(self, marks: Floats) -> tuple[float, float]:
        """The least and the greatest that the shape's entries may be."""
        return -np.inf, np.inf

    @abstractmethod
    def parameters(self) -> Array:
        """Return them in the user's units and the order of `names`. `values` may be complex."""

    @abstractmethod
    def equation(self, x: str) -> str:
        """The right-hand side, with `x` as the name of the feature."""


@stored("exponential-curve")
class Exponential(ParametricCurve):
    """a·exp(b·x) + c, through φ = (exp(rate·v) − 1)/rate, which is a line at rate 0.

    v is u measured from the end where the exponential is largest, so nothing overflows.
    """

    names = ("a", "b", "c")

    values: Annotated[FiniteFloats, Dims(3)]

    @classmethod
    def starts(cls, marks: Floats) -> list[ParametricCurve]:
        """Falling by a factor of e between either end and each mark."""
        centre, radius = (marks[0] + marks[-1]) / 2, np.ptp(marks) / 2 or 1
        lengths = [*(marks[0] - marks[1:]), *(marks[-1] - marks[:-1]), 4 * radius]
        return [cls(centre, radius, np.array([0, 1, radius / length])) for length in lengths]

    @property
    def _end(self) -> float:
        return self.centre + (self.radius if self.values[2].real > 0 else -self.radius)

    def terms(self, x: Floats) -> Floats:
        from scipy.special import exprel  # slow to import, and a saved model does without

        v = (x - self._end) / self.radius
        z = self.values[2] * v
        small = np.abs(z) < 1e-3
        series = 1 / 2 + z * (1 / 3 + z * (1 / 8 + z / 30))
        with np.errstate(over="ignore", invalid="ignore"):  # far beyond the training range
            slope = np.where(small, series, (np.exp(z) - exprel(z)) / np.where(small, 1, z))
            return np.column_stack([v * exprel(z), v * v * slope])

    def limits(self, marks: Floats) -> tuple[float, float]:
        """Any steeper, and the curve is a spike at the outermost value of x."""
        gaps = np.diff(marks) / self.radius if len(marks) > 1 else np.ones(1)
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
class Logistic(ParametricCurve):
    """L/(1 + exp(−k·(x − x0))) + c with L > 0, through φ = 1/(1 + exp(−rate·u − shift))."""

    names = ("L", "k", "x0", "c")

    values: Annotated[FiniteFloats, Dims(4)]

    @classmethod
    def starts(cls, marks: Floats) -> list[ParametricCurve]:
        """Centred on each mark, rising over 1, 4, 16 and all of the marks on either side."""
        return [
            cls(
                marks[i],
                np.ptp(marks[max(i - n, 0) : i + n + 1]) / 4 or 1,
                np.array([0.0, 1, 1, 0]),
            )
            for i in range(len(marks))
            for n in (1, 4, 16, len(marks))
        ]

    def terms(self, x: Floats) -> Floats:
        from scipy.special import expit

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


FORMS: dict[str, type[ParametricCurve]] = {"exponential": Exponential, "logistic": Logistic}
