"""Spline regression: least squares on a sum of smooth curves, one for each feature."""

from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Annotated

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import quoted, warn
from glassfit.core.parameters import NOT_NEGATIVE
from glassfit.core.storage import stored
from glassfit.core.storage.marks import SharedDims
from glassfit.estimators.least_squares import LeastSquares
from glassfit.learners.linear.curves.spline_basis import SplineBasis
from glassfit.learners.linear.least_squares.scatter import check_finite
from glassfit.learners.linear.least_squares.solver import Problem
from glassfit.numerics.blocks import Rows, transformed
from glassfit.numerics.inputs import feature_names


@stored("spline-regression")
@dataclass(eq=False, repr=False)
class SplineRegression(LeastSquares):
    """Least squares on a sum of cubic splines, one for each feature.

    Each curve is 0 at its feature's least training value, and level outside the training range.

    Parameters
    ----------
    n_knots : the most knots of a feature, ends included. They lie at quantiles.
    alpha : the penalty that flattens the curves, 0 or more
    fit_intercept : bool, default True

    Attributes
    ----------
    basis_, coef_ : the knots and terms, feature by feature, and each term's multiplier
    intercept_, stderr_, intercept_stderr_, dependent_, certificate_ : as in `LinearRegression`

    Examples
    --------
    >>> X, y = [[x] for x in range(10)], [x**2 for x in range(10)]
    >>> SplineRegression(3).fit(X, y).predict([[2.5], [20]]).round(2)
    array([ 6.25, 81.  ])
    """

    n_knots: int = 5
    _: KW_ONLY
    alpha: float = 0.0
    fit_intercept: bool = True

    basis_: Annotated[SplineBasis, SharedDims("features")] = field(init=False)

    def _alpha(self) -> float:
        NOT_NEGATIVE.check("alpha", self.alpha)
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
