"""Approximate prediction intervals for any regression model.

A residual is modelled as scale(x) times a draw from a fixed distribution: that of the scaled
out-of-fold residuals. It is kept apart for low to high predictions, since errors lean one way near
a floor or a cap. A model of the log has its residuals on that scale, so its intervals lean as its
errors do. Where zeros forbid that, as with counts, the scale starts from the prediction's root.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.storage import stored
from glassfit.core.storage.marks import (
    INCREASING,
    REQUIRED,
    Dims,
    FiniteFloat,
    FiniteFloats,
    Ge,
    NonNegativeFloat,
)
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.features.variable import cautions_of, leading_columns
from glassfit.model.fitted_model import FittedModel
from glassfit.model.horizon import Horizon

FEWEST_DEGREES = 4  # of freedom. With fewer, t would give a new level an interval of no use


@stored("error-scale")
@dataclass(frozen=True)
class Scale:
    """exp of a broken line in the prediction, plus one in each of the matrix's first columns."""

    knots: tuple[Annotated[FiniteFloats, Dims("*"), INCREASING], ...]
    coef: Annotated[FiniteFloats, Dims("*")]  # the values at all the knots, in turn
    intercept: FiniteFloat

    def __call__(self, X: Floats, predicted: Floats) -> Floats:
        lines = map(np.interp, [predicted, *X.T], self.knots, self.lines)
        return np.asarray(np.exp(sum(lines) + self.intercept))

    @property
    def lines(self) -> list[Floats]:
        """The values of each broken line: the prediction's, and then each matrix column's."""
        return np.split(self.coef, np.cumsum([len(knots) for knots in self.knots])[:-1])

    def _is_consistent(self) -> bool:
        counts = [len(knots) for knots in self.knots]
        return sum(counts) == len(self.coef) and min(counts) > 0


@stored("new-level")
@dataclass(frozen=True, eq=False)
class NewLevel:
    """How far a level's own effect is from what a new level gets, as a root mean square."""

    column: str
    spread: NonNegativeFloat
    levels: Annotated[int, Ge(2)]
    # `numbers`: the known values, if the column holds numbers.
    numbers: Annotated[FiniteFloats | None, Dims("*"), REQUIRED] = None

    def error(self, model: FittedModel, frame: pl.DataFrame, level: float) -> Floats:
        """Return what to add in quadrature to each row's error: 0 where its level is known."""
        own = [v for v in model.variables if v.column == self.column]
        tests = [c.where for _, c in cautions_of(own) if c.code == "unseen_category"]
        if self.numbers is not None:
            tests = [~pl.col(self.column).is_in(self.numbers.tolist())]
        new = frame[[self.column]].with_columns(pl.any_horizontal(False, *tests).alias(self.column))
        if not (rows := new.to_series().fill_null(False).to_numpy()).any():
            return np.zeros(frame.height)
        from scipy.special import stdtrit  # slow to import, and seldom needed

        t = stdtrit(max(self.levels - 1, FEWEST_DEGREES), (1 + level) / 2)
        return np.asarray(rows * t * self.spread)


@stored("intervals")
@dataclass(frozen=True)
class Intervals:
    scale: Scale
    centres: Annotated[FiniteFloats, Dims("bands")]  # the typical prediction of each band
    # `residuals`: each band's scaled residuals, or 2,000 quantiles of them.
    residuals: Annotated[tuple[Annotated[FiniteFloats, Dims("*")], ...], Dims("bands")]
    never_negative: bool
    log_centre: FiniteFloat | None = None  # if given, a residual is log(y / prediction) less this
    power: FiniteFloat = 0.0  # of the prediction, by which the scale is multiplied
    new_levels: tuple[NewLevel, ...] = ()
    # `zeros`: each band's share of targets that are 0, under a log link.
    zeros: Annotated[FiniteFloats | None, Dims("bands")] = None

    def bounds(
        self,
        model: FittedModel,
        frame: pl.DataFrame,
        predicted: Floats,
        level: float,
        horizon: Horizon | None = None,
    ) -> tuple[Floats, Floats]:
        """Wider the further a row lies past the training range and any horizon tested."""
        X = leading_columns(model.variables, frame, len(self.scale.knots) - 1)
        reach = Evaluator(horizon.discounted(frame) if horizon else frame)(model.reach)[:, 0]
        width = self.scale(X, predicted) * growth(predicted, self.power) * (1 + reach)
        by_band = np.array([_limits(residuals, level) for residuals in self.residuals])
        errors = width * [np.interp(predicted, self.centres, limits) for limits in by_band.T]
        unit = predicted if self.power else 1.0
        for new in self.new_levels:
            unknown = unit * new.error(model, frame, level)
            errors = np.where(unknown > 0, [[-1], [1]] * np.hypot(errors, unknown), errors)
        if self.log_centre is None:
            lower, upper = predicted + errors
        else:
            with np.errstate(over="ignore"):
                lower, upper = predicted * np.exp(np.minimum(self.log_centre + errors, 700))
        if self.zeros is not None:  # where they alone fill the lower tail, it must reach them
            common = np.interp(predicted, self.centres, self.zeros) > (1 - level) / 2
            lower = np.where(common, np.minimum(lower, 0), lower)
        if self.never_negative:
            lower = np.where(predicted >= 0, np.maximum(lower, 0), lower)
        if self.power:  # under a log link, only a row with no exposure has a mean of 0
            upper = np.where(predicted == 0, 0, upper)
        lower, upper = np.clip([lower, upper], model.low, model.high)
        return np.minimum(lower, predicted), np.maximum(upper, predicted)

    def _is_consistent(self) -> bool:
        ordered = all((np.diff(values) >= 0).all() for values in (self.centres, *self.residuals))
        return ordered and min(map(len, self.residuals)) > 0


def growth(predicted: Floats, power: float) -> Floats:
    return np.asarray(np.maximum(predicted, 1e-100) ** power)


def _limits(residuals: Floats, level: float) -> tuple[float, float]:
    """A new residual falls below the k-th of n with chance k / (n + 1). Residuals with no sign
    stand for both sides. Past the last of them, Student's t takes over.
    """
    n, mirrored = len(residuals), residuals[0] >= 0
    tail = 1 - level if mirrored else (1 - level) / 2
    low, high = np.quantile(residuals, [tail, 1 - tail], method="weibull")
    if tail * (n + 1) < 1:
        from scipy.special import stdtrit  # slow to import, and seldom needed

        reach = stdtrit(max(n - 1, 1), (1 + level) / 2) * np.sqrt(np.mean(residuals**2))
        low, high = min(low, -reach), max(high, reach)
    return (-high, high) if mirrored else (low, high)
