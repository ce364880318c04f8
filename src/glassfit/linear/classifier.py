"""What linear classifiers share: classes and their weights, and scores that are linear in X."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from glassfit.diagnostics import GlassfitError, quoted
from glassfit.numerics.arrays import Array, Floats, Ints
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.inputs import over_partitions, query_rows
from glassfit.parameters import Allowed, among

ClassWeight = Mapping[Any, float] | str | None
_DICT = Allowed(lambda value: isinstance(value, Mapping), "a dict")


@dataclass(frozen=True)
class Classes:
    """The sorted labels, the factor on each one's rows, and each one's resulting total weight."""

    labels: Array
    factors: Floats
    totals: Floats
    muted: tuple[Any, ...] = ()  # labels with a `class_weight` of 0, which are not classes

    @classmethod
    def of(cls, rows: Rows, class_weight: ClassWeight) -> "Classes":
        """Find the classes in one pass. A label whose rows all weigh nothing is not a class."""
        labels, totals = rows.reduce(_tally, _merge_tallies, block_rows=rows.long_block_rows)
        check_classification_targets(np.repeat(labels, 2))  # one row per class draws a warning
        labels, totals = labels[totals > 0], totals[totals > 0]
        if len(labels) < 2:
            raise GlassfitError(
                f"y has only one class, {quoted(labels)}. Give rows of at least two classes."
            )
        factors = class_factors(class_weight, labels, totals)
        if np.count_nonzero(kept := factors > 0) < 2:
            raise GlassfitError("class_weight must be positive for at least two classes.")
        return cls(labels[kept], factors[kept], (totals * factors)[kept], tuple(labels[~kept]))

    def encode(self, block: Block) -> Block:
        """Labels become codes 0, 1, …, and class weights join the row weights."""
        if self.muted:
            block = block._replace(w=block.weights * ~np.isin(block.y, self.muted))
        if len(self.labels) == 2:
            codes = (block.y == self.labels[1]).astype(np.int64)
        else:
            codes = np.searchsorted(self.labels[:-1], block.y)
        if (self.factors == 1).all():
            return block._replace(y=codes)
        return block._replace(y=codes, w=self.factors[codes] * (1 if block.w is None else block.w))


def _tally(block: Block) -> tuple[Array, Floats]:
    try:
        labels, counts = np.unique(block.y, return_counts=True)
    except TypeError as error:
        kinds = Counter(type(label).__name__ for label in block.y)
        raise GlassfitError(f"y mixes labels of type {quoted(kinds)}. Use one type.") from error
    totals = counts if block.w is None else np.bincount(np.searchsorted(labels, block.y), block.w)
    return labels, totals.astype(np.float64)


def _merge_tallies(a: tuple[Array, Floats], b: tuple[Array, Floats]) -> tuple[Array, Floats]:
    return _tally(Block(np.empty(0), np.concatenate([a[0], b[0]]), np.concatenate([a[1], b[1]])))


def class_factors(class_weight: ClassWeight, labels: Array, totals: Floats) -> Floats:
    """`class_weight` as one factor per label."""
    (among([None, "balanced"]) | _DICT).check("class_weight", class_weight)
    if isinstance(class_weight, str):
        return np.asarray(totals.mean() / totals)
    given, known = class_weight or {}, labels.tolist()
    # A fold may lack a class that the weights name. But then they name every class that it has.
    if (strangers := [key for key in given if key not in known]) and not set(known) <= set(given):
        raise GlassfitError(
            f"class_weight names {quoted(strangers)}, but the classes are {quoted(known)}."
        )
    factors = np.array([given.get(label, 1.0) for label in known], dtype=np.float64)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise GlassfitError("Each class_weight must be positive and finite, or 0 to leave it out.")
    return factors


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """One score per class, or for two classes the second's lead over the first."""

    classes_: Array
    coef_: Floats
    intercept_: Floats
    trace: bool

    def _is_consistent(self) -> bool:
        # Format 1 may hold the trace of an earlier fit, if `trace` was then turned off.
        trace = getattr(self, "trace_", None) if self.trace else None
        traced = trace is None or trace.coef.shape[1:] == self.coef_.shape
        return traced and len(self.coef_) == (1 if len(self.classes_) == 2 else len(self.classes_))

    @over_partitions
    def decision_function(self, X: Any) -> Floats:
        """Each class's score, or for two classes the second's lead over the first."""
        scores: Floats = query_rows(self, X) @ self._dense_coef().T + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

    @over_partitions
    def predict(self, X: Any) -> Array:
        codes = self._choose(self.decision_function(X))
        return self.classes_[codes]

    def sparsify(self) -> Self:
        """Hold `coef_` as a sparse matrix. Call `densify` before saving."""
        self.coef_ = sparse.csr_matrix(self._dense_coef())
        return self

    def densify(self) -> Self:
        self.coef_ = self._dense_coef()
        return self

    def _dense_coef(self) -> Floats:
        check_is_fitted(self)
        coef: Any = self.coef_
        return np.asarray(coef.toarray() if sparse.issparse(coef) else coef)

    def _choose(self, scores: Floats) -> Ints:
        return np.asarray(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1), np.int64)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
