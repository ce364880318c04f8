"""The perceptron as an estimator. linear/perceptron/solver.py has the method."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.diagnostics import GlassfitError, quoted
from glassfit.core.parameters import (
    COUNT,
    FRACTION,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    SHARE,
    among,
    check_parameters,
)
from glassfit.core.storage import stored
from glassfit.core.storage.marks import OPTIONAL, NonNegativeInt, SharedDims
from glassfit.estimators.classifier import LinearClassifier
from glassfit.learners.linear.classes import Classes, ClassWeight, class_factors
from glassfit.learners.linear.perceptron.run import NO_PENALTY, Shrinkage, choose
from glassfit.learners.linear.perceptron.solver import (
    PerceptronFit,
    PerceptronSolver,
    PerceptronState,
    PerceptronTrace,
    check_size,
    features,
)
from glassfit.learners.linear.perceptron.stopping import Watch, set_aside
from glassfit.model.certificates import PerceptronCertificate
from glassfit.numerics.blocks import ArrayRows, Block
from glassfit.numerics.inputs import row_weights
from glassfit.numerics.threads import one_blas_thread
from glassfit.optimize.convergence import ConvergenceWarning


@stored("perceptron")
@dataclass(eq=False, repr=False, kw_only=True)
class Perceptron(LinearClassifier):
    """Corrects one mistake at a time, until the rows are separated.

    Parameters
    ----------
    max_iter : the most passes over the rows
    average, pocket : the model is the weights' average, or else the best seen, or else the last
    textbook : whether to take features and rows as given, neither standardised nor shuffled
    fit_intercept, class_weight : as in `LogisticRegression`
    eta0 : the size of an update
    shuffle, random_state : whether the rows are shuffled, once, and the seed
    trace : whether `trace_` keeps the `rows`, `coef` and `intercept` of each update
    tol, n_iter_no_change : with a `tol`, the run ends once so many passes gain less than that
    early_stopping, validation_fraction : whether that gain is in accuracy on a share set aside
    penalty, alpha, l1_ratio : None, "l2", "l1" or "elasticnet"; its size; and the last's L1 share
    warm_start : whether `fit` starts from the last weights, with their scaling
    verbose, n_jobs : accepted from scikit-learn, and change nothing

    Attributes
    ----------
    classes_, coef_, intercept_ : as in `LogisticRegression`
    n_iter_, n_updates_ : the numbers of passes and of updates
    certificate_ : PerceptronCertificate

    Examples
    --------
    >>> model = Perceptron().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1])
    >>> model.predict([[0, 1], [1, 1]]), model.certificate_.separable
    (array([0, 1]), True)
    """

    max_iter: int = 1000
    pocket: bool = True
    average: bool = False
    textbook: bool = False
    fit_intercept: bool = True
    eta0: float = 1.0
    shuffle: bool = True
    class_weight: ClassWeight = None
    random_state: Any = 0
    trace: bool = False
    tol: float | None = None
    n_iter_no_change: int = 5
    early_stopping: bool = False
    validation_fraction: float = 0.1
    penalty: str | None = None
    alpha: float = 1e-4
    l1_ratio: float = 0.15
    warm_start: bool = False
    verbose: int = 0
    n_jobs: int | None = None

    n_iter_: NonNegativeInt = field(init=False)
    n_updates_: NonNegativeInt = field(init=False)
    _state: Annotated[PerceptronState, SharedDims("scores", "features")] = field(init=False)
    certificate_: PerceptronCertificate = field(init=False)
    trace_: Annotated[PerceptronTrace, OPTIONAL] = field(init=False)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        data = self._checked(X, y, sample_weight, reset=True)
        classes = self._classes(ArrayRows.of(*data[:3]))
        data, solver = classes.encode(data), self._solver()
        with one_blas_thread():
            if not (warm := self._resumes(classes.labels)):
                self._start(data, classes.labels)
            earlier = self.n_updates_ if warm else None
            data, watch = self._watched(data)
            fit = self._learn(solver, data, watch)
            self.certificate_ = solver.certify(fit, data, earlier, ConvergenceWarning)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One more pass, over these rows. The first call needs `classes`, and fixes the scaling."""
        first = not hasattr(self, "classes_")
        labels = self._labels(classes)
        data = self._checked(X, y, sample_weight, reset=first)
        if strangers := set(data.y.tolist()) - set(labels.tolist()):
            raise GlassfitError(
                f"y has {quoted(sorted(strangers))}, but the classes are {quoted(labels)}. "
                "Name every class in the first call."
            )
        ones = np.ones(len(labels))
        data = Classes(labels, class_factors(self.class_weight, labels, ones), ones).encode(data)
        if first:
            self._start(data, labels)
        if self._state.weights.shape[1] != data.X.shape[1] + self.fit_intercept:
            raise GlassfitError("fit_intercept has changed since training began. Call fit.")
        self._learn(replace(self._solver(), max_iter=1, pocket=False), data)
        claim = "partial_fit saw only part of the data, so separability was left open."
        self.certificate_ = PerceptronCertificate(False, claim)
        return self

    def _resumes(self, labels: Array) -> bool:
        if not (self.warm_start and np.array_equal(getattr(self, "classes_", []), labels)):
            return False
        widths = len(self._state.centre), self._state.weights.shape[1] - self.fit_intercept
        return widths == (self.n_features_in_, self.n_features_in_)

    def _watched(self, data: Block) -> tuple[Block, Watch | None]:
        """The rows to train on, and what tells when to stop short of `max_iter`."""
        if self.tol is None and not self.early_stopping:
            return data, None
        weights, held = data.weights, np.ones(len(data.y), dtype=bool)
        if self.early_stopping:
            random = check_random_state(self.random_state)
            held = set_aside(data.y, weights, self.validation_fraction, random)
            data = data._replace(w=weights * ~held)
        Z, stop = features(self._state.design, data.X, np.flatnonzero(held)), self.early_stopping
        return data, Watch(
            Z, data.y[held], weights[held], self.tol or 0, self.n_iter_no_change, stop
        )

    def _solver(self) -> PerceptronSolver:
        settings = self.max_iter, self.pocket, self.average, self.textbook, self.eta0, self.trace
        return PerceptronSolver(*settings, self._shrinkage())

    def _shrinkage(self) -> Shrinkage:
        if self.penalty is None:
            return NO_PENALTY
        ratio, size = {"l1": 1, "l2": 0}.get(self.penalty, self.l1_ratio), self.eta0 * self.alpha
        return Shrinkage(
            self.n_features_in_, max(1.0 - size * (1 - ratio), 0.0), float(size * ratio)
        )

    def _labels(self, classes: Any) -> Array:
        if self.early_stopping:
            raise GlassfitError("partial_fit makes one pass. Set early_stopping=False.")
        if self.class_weight == "balanced":
            raise GlassfitError("partial_fit cannot balance classes. Give class_weight as a dict.")
        known = getattr(self, "classes_", None)
        labels = known if classes is None else np.unique(classes)
        if labels is None or len(labels) < 2:
            raise GlassfitError("The first call to partial_fit needs classes: two or more labels.")
        if known is not None and not np.array_equal(labels, known):
            raise GlassfitError(f"classes is {quoted(labels)}, but was {quoted(known)} before.")
        return labels

    def _checked(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> Block:
        check_parameters(
            self,
            max_iter=COUNT,
            eta0=POSITIVE,
            tol=NONE | NOT_NEGATIVE,
            n_iter_no_change=COUNT,
            validation_fraction=SHARE,
            penalty=among([None, "l2", "l1", "elasticnet"]),
            alpha=NOT_NEGATIVE,
            l1_ratio=FRACTION,
        )
        if self.penalty and (self.average or self.trace):
            raise GlassfitError(
                "A penalty moves the weights between updates: drop average and trace."
            )
        dtypes = [np.float64, np.float32]
        X, y = validate_data(self, X, y, reset=reset, accept_sparse="csr", dtype=dtypes)
        if sparse.issparse(X):
            check_size(
                X.shape[0] * X.shape[1], "X made dense", "Give partial_fit a part at a time."
            )
            X = X.toarray()
        return Block(X, y, row_weights(sample_weight, len(X)))

    def _start(self, data: Block, labels: Array) -> None:
        intercept = bool(self.fit_intercept)
        self._state = PerceptronState.at_zero(data, len(labels), intercept, self.textbook)
        self.classes_, self.n_updates_ = labels, 0

    def _learn(
        self, solver: PerceptronSolver, data: Block, watch: Watch | None = None
    ) -> PerceptronFit:
        shuffled = self.shuffle and not self.textbook
        random = check_random_state(self.random_state) if shuffled else None
        fit = solver.solve(self._state, data, random, watch)
        self._state, self.coef_, self.intercept_ = fit.state, fit.coef, fit.intercept
        self.n_iter_, self.n_updates_ = fit.passes, self.n_updates_ + fit.updates
        self.__dict__.pop("trace_", None)
        if fit.trace:
            self.trace_ = fit.trace
        return fit

    def _choose(self, scores: Floats) -> Ints:
        return choose(scores.reshape(len(scores), -1), axis=1)
