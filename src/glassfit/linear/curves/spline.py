"""Spline regression: least squares on a sum of smooth curves, one for each feature."""

from functools import partial

from glassfit.diagnostics import quoted, warn
from glassfit.linear.checks import check_amount
from glassfit.linear.curves.spline_basis import SplineBasis
from glassfit.linear.least_squares.base import LeastSquares, transformed
from glassfit.linear.least_squares.scatter import check_finite
from glassfit.linear.least_squares.solver import Problem
from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import Rows
from glassfit.numerics.inputs import feature_names
from glassfit.storage import stored


@stored("spline-regression")
class SplineRegression(LeastSquares):
    """Additive cubic splines with `n_knots` knots at quantiles; `alpha` flattens the curves.

    Each curve is 0 at its feature's least training value, and level outside the training range.
    """

    def __init__(self, n_knots: int = 5, *, alpha: float = 0.0, fit_intercept: bool = True) -> None:
        self.n_knots = n_knots
        self.alpha = alpha
        self.fit_intercept = fit_intercept

    def _alpha(self) -> float:
        check_amount("alpha", self.alpha)
        return float(self.alpha)

    def _learn(self, rows: Rows) -> None:
        check_finite(rows)
        self.basis_ = SplineBasis.learn(rows, self.n_knots)
        features = zip(feature_names(self), self.basis_.widths, strict=True)
        if constant := [name for name, width in features if not width]:
            warn(f"No curve is fitted for {quoted(constant)}: a constant column says nothing.")

    def _terms(self, X: Floats) -> Floats:
        return self.basis_.transform(X)

    def _names(self) -> list[str]:
        features = zip(feature_names(self), self.basis_.widths, strict=True)
        return [f"{name}[{k}]" for name, width in features for k in range(width)]

    def _problem(self, rows: Rows) -> Problem:
        return super()._problem(rows.map(partial(transformed, self._terms), self.basis_.width))
