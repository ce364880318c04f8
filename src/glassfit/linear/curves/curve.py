"""Curve regression: y = a·exp(b·x) + c, or y = L/(1 + exp(−k·(x − x0))) + c, by least squares.

Standard errors and intervals are those of the curve's linearisation at the solution.
"""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from glassfit.certificates import CurveCertificate
from glassfit.diagnostics import warn
from glassfit.linear.curves.curve_search import Point, search
from glassfit.linear.least_squares.inference import Noise
from glassfit.linear.least_squares.inverse import Inverse, factor
from glassfit.linear.summary import Summary
from glassfit.numerics.arrays import Floats, row_norms
from glassfit.numerics.blocks import Block
from glassfit.numerics.curve_shapes import FORMS, Curve
from glassfit.numerics.inputs import feature_names, query_rows, training_rows
from glassfit.optimize.convergence import ConvergenceWarning
from glassfit.parameters import among, count
from glassfit.storage import stored

STATIONARY = 1e-6


def _certify(point: Point, inverse: Inverse, form: str) -> CurveCertificate:
    shape, scatter = point.curve.values[2:], point.scatter
    flat = scatter.norms[-1] <= 1e-15 * scatter.sizes[-1]
    settled = np.linalg.norm(point.step(0)) <= 1e-4 * (1 + np.linalg.norm(shape))
    if flat or inverse.undetermined[1:].any():
        fault = f"The data has too few distinct values to determine the {form} curve's parameters."
    elif abs(shape[0]) < 1e-6:
        fault = f"The best {form} curve is a straight line, which no finite parameters give."
    elif point.offset > STATIONARY or not settled:
        fault = (
            f"The {form} curve was still improving when the search ended, so its parameters "
            "may have no finite best values."
        )
    else:
        claim = (
            f"The sum of squares is stationary at this {form} curve, the best from a grid of "
            "starting values; a better one elsewhere is not ruled out."
        )
        return CurveCertificate(True, claim, point.offset)
    return CurveCertificate(False, fault, point.offset)


def _sensitivity(curve: Curve) -> Floats:
    """Derivatives of the named parameters in the weights of (1, φ, ∂φ), by the complex step."""
    nudges = 1e-30 * np.maximum(np.abs(curve.values), 1e-100)
    moved = [replace(curve, values=curve.values + 1j * nudge) for nudge in np.diag(nudges)]
    derivatives: Floats = np.transpose([other.parameters().imag for other in moved]) / nudges
    derivatives[:, 2:] /= curve.values[1]
    return derivatives


def _one_column(column: int, block: Block) -> Block:
    """Without rows of weight 0, at which the curve might overflow."""
    block = block._replace(X=block.X[:, [column]])
    return block if block.w is None else block.take(block.w > 0, block.start)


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

    _stored_as: ClassVar = {"noise": "_noise"}

    def _column(self) -> int:
        names = feature_names(self)
        named = among(names)._replace(wanted="the name of a column")
        (count(0, len(names) - 1) | named).check("feature", self.feature)
        return names.index(self.feature) if isinstance(self.feature, str) else self.feature

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        among(FORMS).check("form", self.form)
        rows = training_rows(self, X, y, sample_weight, y_numeric=True)
        path = search(rows.map(partial(_one_column, self._column()), 1), FORMS[self.form])
        point, inverse = path[-1], Inverse.of(path[-1].scatter, 0)
        self.curve_, self.n_iter_ = point.curve, len(path)
        self.certificate_ = _certify(point, inverse, self.form)
        self._noise = Noise.of(point.scatter, inverse.root, np.array([point.rss]))
        with np.errstate(all="ignore"):  # a parameter may have no finite value
            values = self.curve_.parameters()
            spread = row_norms(_sensitivity(self.curve_) @ factor(point.scatter, inverse.root))
        stderr = spread * (self._noise.sigma if self.certificate_.proved else np.nan)
        self.params_ = dict(zip(self.curve_.names, values.tolist(), strict=True))
        self.stderr_ = dict(zip(self.curve_.names, stderr.tolist(), strict=True))
        self.__dict__.pop("trace_", None)
        if self.trace:
            self.trace_ = [step.curve for step in path]
        if not self.certificate_.proved:
            warn(
                f"{self.certificate_.claim} It still predicts, but another form may suit better.",
                ConvergenceWarning,
            )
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
