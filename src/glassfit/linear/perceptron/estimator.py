"""The perceptron: labels are ±1, ŷ = +1 where w·φ(x) ≥ 0, and φ(x) = (x, 1).

Start at w = 0. At each row where ŷ ≠ y, add y·φ(x) to w. If a hyperplane separates the classes this
ends. If none does it never ends, and the best weights seen are kept in the pocket.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from glassfit.certificates import PerceptronCertificate
from glassfit.diagnostics import GlassfitError, quoted, warn
from glassfit.linear.classifier import Classes, ClassWeight, LinearClassifier, class_factors
from glassfit.linear.design import Design
from glassfit.linear.perceptron.certificate import certify, widest_margin
from glassfit.linear.perceptron.run import NO_PENALTY, Pocket, Shrinkage, Stretch, choose, run
from glassfit.linear.perceptron.stopping import Watch, set_aside
from glassfit.numerics.arrays import Array, Floats, Ints
from glassfit.numerics.blocks import ArrayRows, Block
from glassfit.numerics.inputs import row_weights
from glassfit.numerics.separability import Margins
from glassfit.numerics.threads import one_blas_thread, parallel_map
from glassfit.optimize.convergence import ConvergenceWarning
from glassfit.parameters import (
    COUNT,
    FRACTION,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    SHARE,
    among,
    check_parameters,
)
from glassfit.storage import stored

SLACK = 1e-9  # a standardised row nearer the boundary than this could cross it in the user's units
MOST_CELLS = 1 << 28  # of a sparse X made dense, or of a trace: 2 GB


@stored("perceptron-trace")
@dataclass(frozen=True)
class PerceptronTrace:
    """Update u was made at row `rows[u]` of X, and gave `coef[u]` and `intercept[u]`."""

    rows: Ints
    coef: Floats
    intercept: Floats


@stored("perceptron-state")
@dataclass(frozen=True)
class _State:
    """What `partial_fit` goes on from. φ(x) = ((x − centre)·scale, 1)."""

    centre: Floats
    scale: Floats
    weights: Floats
    delayed: Floats  # the weights' average over all visits is weights − delayed / visits
    visits: int = 0

    def _is_consistent(self) -> bool:
        return self.weights.shape[1] - len(self.centre) in (0, 1)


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

    _stored_as: ClassVar = {"state": "_state"}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        data = self._checked(X, y, sample_weight, reset=True)
        classes = Classes.of(ArrayRows.of(*data[:3]), self.class_weight)
        data = classes.encode(data)
        with one_blas_thread():
            if not (warm := self._resumes(classes.labels)):
                self._start(data, classes.labels)
            data, watch = self._watched(data)
            margins, step, ended = self._learn(data, self.max_iter, self.pocket, watch)
            wrong = self._count_wrong(data)
            margin = widest_margin(margins, self._state.weights, self.textbook, self.fit_intercept)
        outcome, bounded = self._outcome(ended, wrong), not (warm or self.penalty)
        self.certificate_ = certify(margins, step, margin, outcome, not wrong, bounded)
        if wrong and not ended:
            remedy = "Raise max_iter." if margin else "Consider LogisticRegression."
            warn(f"{self.certificate_.claim} {remedy}", ConvergenceWarning)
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
        self._learn(data, passes=1, pocket=False)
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
        Z, stop = _features(self._design(), data.X, np.flatnonzero(held)), self.early_stopping
        return data, Watch(
            Z, data.y[held], weights[held], self.tol or 0, self.n_iter_no_change, stop
        )

    def _design(self) -> Design:
        return Design(self._state.centre, self._state.scale, bool(self.fit_intercept))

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
            _check_size(
                X.shape[0] * X.shape[1], "X made dense", "Give partial_fit a part at a time."
            )
            X = X.toarray()
        return Block(X, y, row_weights(sample_weight, len(X)))

    def _start(self, data: Block, labels: Array) -> None:
        width = data.X.shape[1]
        centre, scale = np.zeros(width), np.ones(width)
        if not self.textbook:
            design = Design.scaling(ArrayRows.of(data.X, None, data.w), 0, self.fit_intercept)
            centre, scale = design.centre, np.where(design.basis > 0, design.basis, 1)
        zero = np.zeros((1 if len(labels) == 2 else len(labels), width + self.fit_intercept))
        self._state = _State(centre, scale, zero, zero)
        self.classes_, self.n_updates_ = labels, 0

    def _learn(
        self, data: Block, passes: int, pocket: bool, watch: Watch | None = None
    ) -> tuple[Margins, Floats, bool]:
        """Go on from the present state. Also says whether the run ended before its passes did."""
        state, order, design = self._state, self._order(data), self._design()
        margins = Margins(_features(design, data.X, order), data.y[order], len(self.classes_))
        step = float(self.eta0) * (np.ones(len(order)) if data.w is None else data.w[order])
        slack = 0.0 if self.textbook else SLACK * float(step.min())

        W, delayed, last = state.weights, state.delayed, -1
        kept = Pocket(margins, step, not self.penalty) if pocket and not self.average else None
        traced: list[Stretch] = []
        levelled = False
        for stretch in run(margins, step, W, slack, passes, self._shrinkage(), watch is not None):
            W, last = stretch.after, int(stretch.visits[-1])
            self.n_updates_ += len(stretch.visits)
            if kept:
                kept.offer(stretch)
            if self.average:
                delayed = delayed + stretch.delayed(state.visits)
            if self.trace:
                traced.append(stretch)
                _check_size(self.n_updates_ * W.size, "The trace", "Lower max_iter.")
            if levelled := watch is not None and watch.levelled(W):
                passes = last // len(order) + 1
                break

        clean_pass = last // len(order) + 2
        ended, self.n_iter_ = clean_pass <= passes, min(clean_pass, passes)
        visits = state.visits + self.n_iter_ * len(order)
        self._state = replace(state, weights=W, delayed=delayed, visits=visits)
        W = kept.best() if kept and not ended else W - delayed / visits if self.average else W
        self.coef_, self.intercept_ = design.coefficients(W)
        self.__dict__.pop("trace_", None)
        if self.trace:
            rows = np.concatenate([order[:0], *(order[stretch.rows] for stretch in traced)])
            weights = np.concatenate([W[None][:0], *(stretch.weights() for stretch in traced)])
            self.trace_ = PerceptronTrace(rows, *design.coefficients(weights))
        return margins, step, ended or levelled

    def _order(self, data: Block) -> Ints:
        order = np.arange(len(data.X)) if data.w is None else np.flatnonzero(data.w)
        if self.shuffle and not self.textbook:
            check_random_state(self.random_state).shuffle(order)
        return order

    def _count_wrong(self, data: Block) -> int:
        wrong = choose(data.X @ self.coef_.T + self.intercept_, axis=1) != data.y
        return int(np.count_nonzero(wrong if data.w is None else wrong * data.w))

    def _outcome(self, ended: bool, wrong: int) -> str:
        updates = f"{self.n_updates_:,} update{'s' * (self.n_updates_ != 1)}"
        if not wrong:
            return f"Every training row is classified correctly after {updates}"
        how = "ended" if ended else f"reached max_iter={self.max_iter}"
        return f"The run {how} after {updates}, and the model gets {wrong:,} of its rows wrong"

    def _choose(self, scores: Floats) -> Ints:
        return choose(scores.reshape(len(scores), -1), axis=1)


def _features(design: Design, X: Array, order: Ints) -> Floats:
    """φ of the rows in the order of visiting, so that each pass reads memory straight through."""
    Z = np.empty((len(order), X.shape[1] + design.intercept))

    def fill(start: int) -> None:
        part = slice(start, start + 2048)
        Z[part] = design.convert(Block(X[order[part]])).X

    parallel_map(fill, range(0, len(order), 2048))
    return Z


def _check_size(cells: int, what: str, remedy: str) -> None:
    if cells > MOST_CELLS:
        raise GlassfitError(f"{what} would hold more than {MOST_CELLS:,} numbers. {remedy}")
