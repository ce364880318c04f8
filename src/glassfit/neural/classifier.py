"""Classes as output units, and back.

Two classes take one logistic unit, cut at 0.5. With k classes, "one_hot" takes k units under a
softmax. "ordinal" takes one unit, fitted by least squares to the class's position 0 … k−1, whose
range is cut halfway between positions; its probabilities suppose Gaussian errors around them.
Several labels for each row take a logistic unit each.
"""

from typing import Annotated, Any

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from glassfit.core.arrays import Array, Floats
from glassfit.core.diagnostics import GlassfitError, counted, quoted
from glassfit.core.storage.marks import Dims
from glassfit.neural.network import Network
from glassfit.neural.training.data import Data
from glassfit.neural.training.estimator import NetworkEstimator


class NetworkClassifier(ClassifierMixin, NetworkEstimator):
    classes_: Annotated[Array, Dims("*")]
    multilabel_: bool = False

    @property
    def n_outputs_(self) -> int:
        return self.network_.n_outputs

    def predict(self, X: Any) -> Array:
        chances = self.predict_proba(X)
        if self.multilabel_:
            return (chances > 0.5).astype(np.int64)
        return np.asarray(self.classes_[chances.argmax(axis=1)])

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        outputs = self.network_.chances(self._checked_inputs(X))
        if self.network_.targets is None:
            return outputs
        loss = max(self.certificate_.loss, self.certificate_.validation_loss or 0, 1e-4)
        variance = 2 * loss * self.network_.targets.scale**2
        distances = np.square(outputs - np.arange(len(self.classes_)))
        return np.asarray(softmax(-distances / (2 * variance), axis=1))

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _output(self) -> str:
        if self.multilabel_:
            return "multilabel"
        if len(self.classes_) == 2:
            return "logistic"
        return "identity" if getattr(self, "output_coding", "") == "ordinal" else "softmax"

    def _suits(self, network: Network) -> bool:
        n = len(self.classes_)
        if self.multilabel_ or network.output in ("multilabel", "exp"):
            return self.multilabel_ and (network.output, network.n_outputs) == ("multilabel", n)
        if network.output == "logistic":
            return n == 2
        return n > 2 and network.n_outputs == (n if network.output == "softmax" else 1)

    def _learn_classes(self, labels: Any, multilabel: bool = False) -> None:
        self.classes_: Array = np.unique(labels)
        self.multilabel_ = multilabel
        if len(self.classes_) < 2:
            raise GlassfitError(
                f"There is only one class, {quoted(self.classes_)}. Give rows of two or more."
            )

    def _coded(self, y: Array) -> Array:
        if not hasattr(self, "classes_"):
            check_classification_targets(y)
            self._learn_classes(y)
        if not (known := np.isin(y, self.classes_)).all():
            raise GlassfitError(
                f"The network has no class {quoted(np.unique(y[~known]))}. "
                f"Its classes are {quoted(self.classes_)}."
            )
        positions = np.searchsorted(self.classes_, y)[:, None]
        return (
            positions == np.arange(len(self.classes_)) if self._output() == "softmax" else positions
        )

    def _indicators(self, y: Array, first: bool) -> Array:
        """Check a y that has a column for each label, and return it."""
        if not np.isin(y, [0, 1]).all():
            raise GlassfitError(f"y has {y.shape[1]} columns, so each must hold only 0 and 1.")
        if first:
            self._learn_classes(getattr(self, "classes_", np.arange(y.shape[1])), multilabel=True)
        if not self.multilabel_ or y.shape[1] != len(self.classes_):
            wanted = len(self.classes_) if self.multilabel_ else 1
            raise GlassfitError(f"y has {counted(y.shape[1], 'column')}, but needs {wanted}.")
        return y

    def _strata(self, data: Data) -> Array:
        if self.multilabel_:
            return super()._strata(data)
        return np.asarray(
            data.targets.argmax(axis=1) if self._output() == "softmax" else data.targets[:, 0]
        )
