"""Curve regression: y = a·exp(b·x) + c, or y = L/(1 + exp(−k·(x − x0))) + c, by least squares.

Standard errors and intervals are those of the curve's linearisation at the solution.
"""

from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from glassfit.core.arrays import Floats
from glassfit.core.parameters import among, count
from glassfit.core.storage import stored
from glassfit.core.storage.marks import OPTIONAL, FeatureCount, FeatureNames, NonNegativeInt
from glassfit.learners.linear.curves.curve_fit import fit_curve
from glassfit.learners.linear.least_squares.inference import Noise
from glassfit.learners.linear.summary import Summary
from glassfit.model.certificates import CurveCertificate
from glassfit.numerics.curve_shapes import FORMS, ParametricCurve
from glassfit.numerics.inputs import feature_names, query_rows, training_rows
from glassfit.optimize.convergence import ConvergenceWarning


@stored("curve-regression")
@dataclass(eq=False, repr=False)
class CurveRegression(RegressorMixin, BaseEstimator):
    """An exponential or logistic curve of one feature, which finds its own starting values.

    Parameters
    ----------
    form : "exponential", a·exp(b·x) + c, or "logistic", L/(1 + exp(−k·(x − x0))) + c
    feature : the position or name of the column that is x
    trace : whether `trace_` keeps the curve after each step

    Attributes
    ----------
    params_, stderr_ : dicts from the names a, b, c or L, k, x0, c to values and standard errors
    curve_, n_iter_ : the curve, which can be called on an array of x, and the steps to it
    certificate_ : CurveCertificate

    Examples
    --------
    >>> CurveRegression().fit([[0], [1], [2], [3], [4]], [4, 7, 13, 25, 49]).equation("x")
    'y = 3·exp(0.693147·x) + 1'
    """

    form: str = "exponential"
    feature: int | str = 0
    _: KW_ONLY
    trace: bool = False

    n_features_in_: FeatureCount = field(init=False)
    feature_names_in_: FeatureNames = field(init=False)
    curve_: ParametricCurve = field(init=False)
    params_: dict[str, float] = field(init=False)
    stderr_: dict[str, float] = field(init=False)
    n_iter_: NonNegativeInt = field(init=False)
    _noise: Noise = field(init=False)
    certificate_: CurveCertificate = field(init=False)
    trace_: Annotated[list[ParametricCurve], OPTIONAL] = field(init=False)

    def _column(self) -> int:
        names = feature_names(self)
        named = among(names)._replace(wanted="the name of a column")
        (count(0, len(names) - 1) | named).check("feature", self.feature)
        return names.index(self.feature) if isinstance(self.feature, str) else self.feature

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        among(FORMS).check("form", self.form)
        rows = training_rows(self, X, y, sample_weight, y_numeric=True)
        fit = fit_curve(rows, self.form, self._column(), ConvergenceWarning)
        self.curve_, self.n_iter_ = fit.path[-1], len(fit.path)
        self.certificate_, self._noise = fit.certificate, fit.noise
        self.params_ = dict(zip(self.curve_.names, fit.parameters.tolist(), strict=True))
        self.stderr_ = dict(zip(self.curve_.names, fit.stderr.tolist(), strict=True))
        self.__dict__.pop("trace_", None)
        if self.trace:
            self.trace_ = fit.path
        return self

    def _x(self, X: Any) -> Floats:
        x = query_rows(self, X)[:, [self._column()]]
        return np.asarray(x.toarray() if sparse.issparse(x) else x, dtype=np.float64)[:, 0]

    def predict(self, X: Any) -> Floats:
        x = self._x(X)
        return self.curve_(x)

    def predict_interval(self, X: Any, level: float = 0.95) -> tuple[Floats, Floats]:
        """Lower and upper limits that hold a new row's target with about probability `level`."""
        x = self._x(X)
        middle, half = self.curve_(x), self._noise.half_width(self.curve_.terms(x), level)[:, 0]
        return middle - half, middle + half

    def equation(self, x: str | None = None, y: str = "y") -> str:
        """The fitted curve as text; `x` defaults to the feature's name."""
        check_is_fitted(self)
        with np.errstate(all="ignore"):
            return f"{y} = {self.curve_.equation(x or feature_names(self)[self._column()])}"

    def summary(self, *, level: float = 0.95) -> Summary:
        """The table of parameters, with errors from the curve's linearisation."""
        return Summary(
            title=self.equation(),
            names=tuple(self.params_),
            estimates=np.array(list(self.params_.values())),
            stderr=np.array(list(self.stderr_.values())),
            df=self._noise.df,
            level=level,
            statistics=self._noise.statistics(0),
            notes=(self.certificate_.claim,),
        )

    def _is_consistent(self) -> bool:
        noise, names = self._noise, self.curve_.names
        shaped = noise.root.shape == (len(names) - 1, noise.parameters - 1) and len(noise.rss) == 1
        return shaped and tuple(self.params_) == tuple(self.stderr_) == names

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.regressor_tags.poor_score = True  # it reads one column only
        return tags
