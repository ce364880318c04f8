"""What linear classifiers share: classes and their weights, and scores that are linear in X."""

from typing import Annotated, Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.storage.marks import Dims, FeatureCount, FeatureNames
from glassfit.learners.linear.classes import Classes, ClassWeight, tally
from glassfit.numerics.blocks import Rows
from glassfit.numerics.inputs import over_partitions, query_rows


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """One score per class, or for two classes the second's lead over the first."""

    class_weight: ClassWeight
    trace: bool

    n_features_in_: FeatureCount
    feature_names_in_: FeatureNames
    classes_: Annotated[Array, Dims("classes")]
    coef_: Annotated[Floats, Dims("scores", "features")]
    intercept_: Annotated[Floats, Dims("scores")]

    def _classes(self, rows: Rows) -> Classes:
        labels, totals = tally(rows)
        check_classification_targets(np.repeat(labels, 2))  # one row per class draws a warning
        return Classes.of(labels, totals, self.class_weight)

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
