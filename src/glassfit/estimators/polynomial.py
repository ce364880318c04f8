"""Polynomial regression: least squares on every product of the features up to a degree.

It is solved, and predicts, in an orthonormal basis. The terms, the weights and their conversion to
ordinary coefficients are all in double-double, because that conversion cancels many digits.
"""

from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated

import numpy as np

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, Ge, SharedDims
from glassfit.estimators.least_squares import LeastSquares
from glassfit.learners.linear.curves.polynomial_basis import PolynomialBasis, graded_exponents
from glassfit.learners.linear.least_squares.scatter import check_finite
from glassfit.learners.linear.least_squares.solver import Problem, Solution
from glassfit.numerics.blocks import Rows
from glassfit.numerics.doubles import Doubles
from glassfit.numerics.inputs import feature_names


@stored("polynomial-regression")
@dataclass(eq=False, repr=False)
class PolynomialRegression(LeastSquares):
    """Least squares on every product of the features up to a degree.

    Parameters
    ----------
    degree : the highest total power in a term
    fit_intercept : bool, default True

    Attributes
    ----------
    coef_, powers_ : `coef_[j]` multiplies the features raised to `powers_[j]`; for one, x^(j+1)
    basis_ : the orthonormal basis in which it is solved, and predicts
    intercept_, stderr_, intercept_stderr_, dependent_, certificate_ : as in `LinearRegression`

    Examples
    --------
    >>> PolynomialRegression(2).fit([[0], [1], [2], [3]], [1, 6, 17, 34]).coef_.round(2)
    array([2., 3.])
    """

    degree: int = 2
    _: KW_ONLY
    fit_intercept: bool = True

    powers_: Annotated[Ints, Dims("terms", "features"), Ge(0)] = field(init=False)
    basis_: Annotated[PolynomialBasis, SharedDims("features")] = field(init=False)
    _weights: Annotated[Floats, Dims("*", "targets")] = field(init=False)

    def _learn(self, rows: Rows) -> None:
        self.powers_ = graded_exponents(rows.n_features, self.degree)
        check_finite(rows)
        learn = PolynomialBasis.learn if self.fit_intercept else PolynomialBasis.through_origin
        self.basis_ = learn(rows, self.degree)
        if self.basis_.decades > 280:
            raise GlassfitError(
                f"At degree {self.degree} the coefficients would be too large or too small for "
                "float64. Lower the degree, or centre and rescale X."
            )

    def _terms(self, X: Floats) -> Floats:
        return self.basis_.transform(X)

    def _names(self) -> list[str]:
        features = feature_names(self)
        return [
            " ".join(
                features[j] + f"^{powers[j]}" * int(powers[j] > 1) for j in powers.nonzero()[0]
            )
            for powers in self.powers_
        ]

    def _problem(self, rows: Rows) -> Problem:
        centred = bool(self.fit_intercept)
        return Problem.of(rows, 0, centred=centred, expansion=self.basis_.transform_exactly)

    def _solve(self, problem: Problem) -> Solution:
        solution = super()._solve(problem)
        self._weights = solution.theta.hi
        return solution

    def _sizes(self, problem: Problem) -> Floats:
        monomials = np.prod(self.basis_.typical**self.powers_, axis=1)
        return np.asarray(np.append(1, monomials) * problem.sizes[0])

    def _remedy(self) -> str:
        return "Lower the degree" + (
            ", or drop features." if len(self.dependent_) else ", or centre X."
        )

    def _theta(self) -> Floats:
        return self._weights

    def _present(self) -> Mask:
        """Which of the constant and `powers_` the basis has."""
        return np.append(True, self.basis_.has(self.powers_))

    def _reported(self, theta: Doubles) -> Doubles:
        reported = Doubles.of(np.zeros((1 + len(self.powers_), theta.hi.shape[1])))
        reported[self._present()] = self.basis_.expand(theta)
        return reported

    def _undetermined(self, problem: Problem) -> Mask:
        """A term's doubt, as a NaN, spreads to each monomial in it."""
        doubt = np.where(problem.inverse.undetermined, np.nan, 0)[:, None]
        return np.isnan(self._reported(Doubles.of(doubt)).hi[:, 0]) | ~self._present()

    def _is_consistent(self) -> bool:
        every = graded_exponents(self.n_features_in_, len(self.basis_.recurrence))
        return np.array_equal(self.powers_, every) and super()._is_consistent()
