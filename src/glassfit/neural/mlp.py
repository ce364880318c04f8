"""Multilayer perceptrons: dense layers, trained by backpropagation on mini-batches.

Each hidden layer computes g(a·W + b). Inputs, and a regressor's target, are standardised inside.
In training/, dense.py has the passes and the update, and loop.py the objective and when to stop.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from glassfit.diagnostics import GlassfitError, quoted
from glassfit.neural.activations import check_trainable
from glassfit.neural.classifier import NetworkClassifier
from glassfit.neural.training.estimator import NetworkEstimator
from glassfit.neural.training.settings import BELOW_ONE, HIDDEN_LAYERS
from glassfit.numerics.arrays import Array, Floats
from glassfit.numerics.inputs import query_rows
from glassfit.parameters import among, check_parameters
from glassfit.storage import stored

_CHECKS = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


@dataclass(eq=False, repr=False)
class _MLP(NetworkEstimator):
    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"
    _: KW_ONLY
    dropout: float = 0.0

    @property
    def coefs_(self) -> list[Floats]:
        """Each layer's weights, from inputs in the user's units to a target in the user's."""
        return self._in_user_units()[0]

    @property
    def intercepts_(self) -> list[Floats]:
        return self._in_user_units()[1]

    def _in_user_units(self) -> tuple[list[Floats], list[Floats]]:
        check_is_fitted(self)
        inputs, targets = self.network_.inputs, self.network_.targets
        weights = [array.astype(np.float64) for array in self.network_.weights]
        biases = [array.astype(np.float64) for array in self.network_.biases]
        weights[0] /= inputs.scale[:, None]
        biases[0] -= inputs.center @ weights[0]
        if targets is not None:
            weights[-1], biases[-1] = weights[-1] * targets.spread, targets.undo(biases[-1])
        return weights, biases

    def _check_settings(self) -> None:
        super()._check_settings()
        check_parameters(self, hidden_layer_sizes=HIDDEN_LAYERS, dropout=BELOW_ONE)
        check_trainable(self.activation)

    def _checked_inputs(self, X: Any) -> Any:
        return query_rows(self, X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@stored("mlp-regressor")
@dataclass(eq=False, repr=False)
class MLPRegressor(RegressorMixin, _MLP):
    """A multilayer perceptron for one or more numbers, fitted by least squares.

    The parameters are scikit-learn's, with `dropout` and `trace`; see docs/networks.md.
    """

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One more epoch, over these rows."""
        self._check_settings()
        return self._partial_fit(self._data(X, y, sample_weight, not self.__sklearn_is_fitted__()))

    def predict(self, X: Any) -> Floats:
        outputs = self._outputs(X)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def _checked(self, X: Any, y: Any, reset: bool) -> tuple[Any, Array]:
        X, y = validate_data(self, X, y, reset=reset, multi_output=True, y_numeric=True, **_CHECKS)
        targets = np.asarray(y, dtype=np.float64).reshape(len(y), -1)
        if reset:
            self.n_outputs_ = targets.shape[1]
        if targets.shape[1] != self.n_outputs_:
            raise GlassfitError(
                f"The target has {targets.shape[1]} columns, but the network has "
                f"{self.n_outputs_} outputs."
            )
        return X, targets

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@stored("mlp-classifier")
@dataclass(eq=False, repr=False, kw_only=True)
class MLPClassifier(NetworkClassifier, _MLP):
    """A multilayer perceptron for classes.

    The parameters are scikit-learn's, with `dropout`, `trace` and `output_coding`: "one_hot" for a
    unit per class, or "ordinal" for one unit whose range is cut into the sorted classes.
    """

    output_coding: str = "one_hot"

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """One more epoch, over these rows. The first call needs `classes`, all that will come."""
        self._check_settings()
        first = not self.__sklearn_is_fitted__()
        if first and classes is None:
            raise GlassfitError("classes must be passed on the first call to partial_fit.")
        if first:
            self._learn_classes(classes)
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise GlassfitError(f"classes must stay {quoted(self.classes_)}, as in the first call.")
        return self._partial_fit(self._data(X, y, sample_weight, first))

    def _check_settings(self) -> None:
        super()._check_settings()
        check_parameters(self, output_coding=among(["one_hot", "ordinal"]))

    def _checked(self, X: Any, y: Any, reset: bool) -> tuple[Any, Array]:
        X, y = validate_data(self, X, y, reset=reset, **_CHECKS)
        return X, self._coded(y)
