"""Multilayer perceptrons: dense layers, trained by backpropagation on mini-batches.

Each hidden layer computes g(a·W + b). Inputs, and a regressor's target, are standardised inside.
In training/, dense.py has the passes and the update, and loop.py the objective and when to stop.
"""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from glassfit.core.arrays import Array, Floats
from glassfit.core.diagnostics import GlassfitError, quoted
from glassfit.core.parameters import among, check_parameters
from glassfit.core.storage import stored
from glassfit.core.storage.marks import PositiveInt
from glassfit.neural.activations import check_trainable
from glassfit.neural.classifier import NetworkClassifier
from glassfit.neural.training.estimator import NetworkEstimator
from glassfit.neural.training.settings import BELOW_ONE, HIDDEN_LAYERS
from glassfit.numerics.inputs import query_rows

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

    @property
    def n_layers_(self) -> int:
        """With the inputs and the outputs."""
        return len(self.network_.weights) + 1

    @property
    def out_activation_(self) -> str:
        return "logistic" if self.network_.output == "multilabel" else self.network_.output

    def _in_user_units(self) -> tuple[list[Floats], list[Floats]]:
        check_is_fitted(self)
        inputs, targets = self.network_.inputs, self.network_.targets
        weights = [array.astype(np.float64) for array in self.network_.weights]
        biases = [array.astype(np.float64) for array in self.network_.biases]
        weights[0] /= inputs.scale[:, None]
        biases[0] -= inputs.center @ weights[0]
        if targets is not None and self.network_.output == "exp":
            biases[-1] += np.log(targets.spread)
        elif targets is not None:
            weights[-1], biases[-1] = weights[-1] * targets.spread, targets.undo(biases[-1])
        return weights, biases

    def _check_settings(self) -> None:
        super()._check_settings()
        check_parameters(self, hidden_layer_sizes=HIDDEN_LAYERS, dropout=BELOW_ONE)
        check_trainable(self.activation)

    def _learns_in_parts(self) -> bool:
        """Tools that stream rows look for `partial_fit`, so it is absent where it cannot work."""
        if self.solver == "lbfgs":
            raise AttributeError('partial_fit needs solver="adam" or "sgd".')
        return True

    def _checked_inputs(self, X: Any) -> Any:
        return query_rows(self, X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@stored("mlp-regressor")
@dataclass(eq=False, repr=False)
class MLPRegressor(RegressorMixin, _MLP):
    """A multilayer perceptron for one or more numbers, fitted by least squares or as counts.

    Parameters
    ----------
    hidden_layer_sizes, activation : sequence of int, str
        The hidden layers' widths, and any of `glassfit.neural.ACTIVATIONS` but "step".
    dropout, alpha : float
        The share of hidden units silenced at each step, and the weight decay.
    solver, loss : {"adam", "sgd", "lbfgs"}, {"squared_error", "poisson"}
        "lbfgs" steps on all the rows at once. "poisson" is for counts, and predicts above 0.
    beta_1, beta_2, epsilon, momentum, nesterovs_momentum, max_fun
        Adam's constants; the momentum of "sgd"; and the most evaluations for "lbfgs".
    learning_rate, learning_rate_init, power_t : str, float or "auto", float
        The schedule ("constant", "adaptive", "invscaling" or "cosine"), the first rate, and the
        power of the epoch by which "invscaling" divides it.
    batch_size, max_iter, shuffle : int or "auto", int, bool
        The rows of a step, the most epochs, and whether each epoch reorders the rows.
    tol, n_iter_no_change : float, int or "auto"
        Training ends when the loss has fallen by at most `tol` in so many epochs.
    early_stopping, validation_fraction : bool or "auto", float
        Whether to watch rows set aside and keep the best epoch, and their share.
    random_state : int, RandomState or None
        Fixes the result, whatever the number of threads.
    verbose, warm_start, trace : bool
        Print each epoch's loss; start `fit` from the last weights; keep every epoch in `trace_`.

    Attributes
    ----------
    network_, certificate_ : Network, NetworkCertificate
        The weights with their scaling, and whether training ran its course and beat a constant.
    coefs_, intercepts_ : list of ndarray
        Each layer's weights and biases, in the user's units.
    loss_curve_, validation_loss_curve_ : list of float
        The losses by epoch; the second is None without validation rows.
    validation_scores_ : list of float
        R² by epoch, with `early_stopping=True`; otherwise None.

    Examples
    --------
    >>> X = np.linspace(-1, 1, 200)[:, None]
    >>> MLPRegressor((16,), random_state=0).fit(X, X[:, 0] ** 2).score(X, X[:, 0] ** 2) > 0.95
    True
    """

    _: KW_ONLY
    loss: str = "squared_error"

    n_outputs_: PositiveInt = field(init=False)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_parameters(self, loss=among(["squared_error", "poisson"]))

    def _output(self) -> str:
        return "exp" if self.loss == "poisson" else "identity"

    @available_if(_MLP._learns_in_parts)  # type: ignore[untyped-decorator]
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
        if not reset and self.__sklearn_is_fitted__() and self.network_.output != self._output():
            raise GlassfitError("loss has changed since training began. Start a new network.")
        if self.loss == "poisson" and targets.min() < 0:
            raise GlassfitError(f'loss="poisson" needs y of 0 or more, not {targets.min():g}.')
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
    """A multilayer perceptron for classes, or for several labels as columns of 0 and 1.

    Parameters
    ----------
    output_coding : {"one_hot", "ordinal"}
        A unit per class, or one unit whose range is cut into the sorted classes.
    hidden_layer_sizes, activation, dropout, alpha, solver, momentum, learning_rate, \
learning_rate_init, batch_size, max_iter, shuffle, tol, n_iter_no_change, early_stopping, \
validation_fraction, random_state, verbose, warm_start, trace, beta_1, beta_2, epsilon, \
nesterovs_momentum, power_t, max_fun
        As in `MLPRegressor`.

    Attributes
    ----------
    classes_, network_, certificate_, coefs_, intercepts_, loss_curve_, validation_loss_curve_
        The sorted labels, and the rest as in `MLPRegressor`.

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> MLPClassifier((16,), random_state=0).fit(X, [0, 1, 1, 0]).predict(X)
    array([0, 1, 1, 0])
    """

    output_coding: str = "one_hot"

    @available_if(_MLP._learns_in_parts)  # type: ignore[untyped-decorator]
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
        X, y = validate_data(self, X, y, reset=reset, multi_output=True, **_CHECKS)
        y = y.toarray() if sparse.issparse(y) else y
        if np.size(y) > len(y) or self.multilabel_:
            return X, self._indicators(y.reshape(len(y), -1), reset)
        return X, self._coded(column_or_1d(y, warn=True))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
