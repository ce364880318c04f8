"""Approximate prediction intervals for any regression model, from its out-of-fold residuals.

A residual is modelled as scale(x) times a draw from a fixed distribution. The scale is a small
ridge regression of log |residual| on the prediction and the features, as far as cross-validation
bears it out. The distribution is that of the scaled residuals, kept apart for low to high
predictions, since errors lean one way near a floor or a cap.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from glassfit.diagnostics import GlassfitError
from glassfit.features.encoder import Encoder
from glassfit.features.numbers import hats
from glassfit.linear.least_squares.paths import ridge_path
from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import ArrayRows
from glassfit.selection.problem import Problem
from glassfit.selection.splits import folds
from glassfit.storage import stored

ROWS_PER_BAND = 400
ROWS_FOR_A_SCALE = 50
MOST_FEATURES = 100
ALPHAS = (1e12, 1000.0, 100.0, 10.0, 1.0)  # the first leaves the scale constant


@stored("error-scale")
@dataclass(frozen=True)
class Scale:
    """exp of a broken line in the prediction, plus one in each of the first few terms."""

    knots: tuple[Floats, ...]
    coef: Floats
    intercept: float

    def __call__(self, X: Floats, predicted: Floats) -> Floats:
        terms = _terms(self.knots, X, predicted)[:, : len(self.coef)]
        return np.asarray(np.exp(terms @ self.coef + self.intercept))


def _terms(knots: tuple[Floats, ...], X: Floats, predicted: Floats) -> Floats:
    return np.hstack(list(map(hats, [predicted, *X.T], knots)))


def _learn_scale(rows: Problem, X: Floats, predicted: Floats) -> tuple[Scale, Floats]:
    """The scale, and its value at each row as estimated without that row."""
    errors = np.abs(rows.y - predicted)
    if len(rows) < ROWS_FOR_A_SCALE or not np.median(errors) > 0:
        return Scale((predicted[:1],), np.zeros(1), 0.0), np.ones(len(rows))
    # Forward errors come in runs, which features would explain by chance.
    features = X.T[: MOST_FEATURES if rows.times is None else 0]
    knots = (_knots(predicted, 6), *(_knots(feature, 5) for feature in features))
    terms, size = _terms(knots, X, predicted), np.log(errors + 0.02 * np.median(errors))
    widths = [len(knots[0]), terms.shape[1]]
    units = rows.independent_units()
    held_out = np.empty((len(rows), len(widths), len(ALPHAS)))
    for learn, judge in folds(Problem(rows.frame, size, groups=units, seed=rows.seed), 5):
        coef, intercept = ridge_path(ArrayRows.of(terms[learn], size[learn]), ALPHAS, widths)
        held_out[judge] = np.tensordot(terms[judge], coef, axes=(1, 2)) + intercept
    losses = ((held_out - size[:, None, None]) ** 2).mean(axis=0)
    width, alpha = np.unravel_index(losses.argmin(), losses.shape)
    coef, intercept = ridge_path(ArrayRows.of(terms, size), [ALPHAS[alpha]], [widths[width]])
    used = knots if width else knots[:1]
    scale = Scale(used, coef[0, 0, : widths[width]], float(intercept[0, 0]))
    return scale, np.exp(held_out[:, width, alpha])


def _knots(values: Floats, count: int) -> Floats:
    return np.unique(np.quantile(values, np.linspace(0.005, 0.995, count)))


@stored("intervals")
@dataclass(frozen=True)
class Intervals:
    scale: Scale
    centres: Floats  # the typical prediction of each band
    residuals: tuple[Floats, ...]  # each band's scaled residuals, or 2,000 quantiles of them
    never_negative: bool

    @classmethod
    def learn(cls, rows: Problem, predicted: Floats, encoder: Encoder) -> Self:
        """`predicted` must come from models that did not see `rows`."""
        scale, local = _learn_scale(rows, encoder.transform(rows.frame), predicted)
        scaled = (rows.y - predicted) / local
        n_bands = np.clip(len(rows) // ROWS_PER_BAND, 1, 10) if np.ptp(predicted) > 0 else 1
        bands = np.array_split(np.argsort(predicted), n_bands)
        # Too few rows, or a run of errors to one side, say little about the lean of the next.
        mirrored = rows.times is not None or len(rows) < ROWS_PER_BAND
        return cls(
            scale,
            np.array([np.median(predicted[band]) for band in bands]),
            tuple(_thinned(np.abs(scaled[band]) if mirrored else scaled[band]) for band in bands),
            never_negative=bool(rows.y.min() >= 0),
        )

    def bounds(
        self, encoder: Encoder, X: Floats, predicted: Floats, level: float
    ) -> tuple[Floats, Floats]:
        """Wider the further a row lies past the training range, where nothing was measured."""
        check_level(level)
        width = self.scale(X, predicted) * (1 + encoder.reach(X))
        by_band = np.array([_limits(residuals, level) for residuals in self.residuals])
        lower, upper = (
            predicted + width * np.interp(predicted, self.centres, b) for b in by_band.T
        )
        if self.never_negative:
            lower = np.where(predicted >= 0, np.maximum(lower, 0), lower)
        return np.minimum(lower, predicted), np.maximum(upper, predicted)


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise GlassfitError(f"--interval takes a share between 0 and 1, such as 0.9, not {level}.")


def _thinned(values: Floats) -> Floats:
    count = min(len(values), 2000)
    return np.quantile(values, np.arange(1, count + 1) / (count + 1), method="weibull")


def _limits(residuals: Floats, level: float) -> tuple[float, float]:
    """A new residual falls below the k-th of n with chance k / (n + 1). Residuals with no sign
    stand for both sides. Past the last of them, Student's t takes over.
    """
    n, mirrored = len(residuals), residuals[0] >= 0
    tail = 1 - level if mirrored else (1 - level) / 2
    low, high = np.quantile(residuals, [tail, 1 - tail], method="weibull")
    if tail * (n + 1) < 1:
        reach = stdtrit(max(n - 1, 1), (1 + level) / 2) * np.sqrt(np.mean(residuals**2))
        low, high = min(low, -reach), max(high, reach)
    return (-high, high) if mirrored else (low, high)
