"""Elman's recurrent network: hidden units that also see their own outputs of the step before.

    forward     hₜ = tanh(xₜ·U + hₜ₋₁·V + b), from h = 0,  and  ŷₜ = hₜ·W + c
    backward    ζₜ = (δₜ + ζₜ₊₁·Vᵀ) ∘ (1 − hₜ²),  ∂U = Σ xₜᵀ·ζₜ,  ∂V = Σ hₜ₋₁ᵀ·ζₜ,  ∂b = Σ ζₜ

The backward pass multiplies by Vᵀ once per step, so a gradient can grow without bound. One longer
than `max_gradient_norm` is shortened to that.
"""

from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_array

from glassfit.core.arrays import Array, Floats, Singles
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.parameters import COUNT, check_parameters, number
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, Ge, Le, PositiveInt
from glassfit.neural.network import Layer, Network, Shape, Weighted, random_weights
from glassfit.neural.training.data import Data
from glassfit.neural.training.estimator import NetworkEstimator


@stored("recurrent-layer")
@dataclass(frozen=True, eq=False)
class Recurrence(Weighted):
    """`weights` is U above V. Signals are (sequences, steps, units)."""

    weights: Annotated[Singles, Dims("*", "units")]
    bias: Annotated[Singles, Dims("units")]

    def after(self, shape: Shape) -> Shape:
        rows, units = self.weights.shape
        return (shape[0], units) if shape[1:] == (rows - units,) else ()

    def forward(self, x: Array) -> Array:
        U, V = np.split(self.weights.astype(x.dtype, copy=False), [x.shape[2]])
        h: Array = x @ U + self.bias
        for t in range(x.shape[1]):
            h[:, t] = np.tanh(h[:, t] + h[:, t - 1] @ V if t else h[:, t])
        return h

    def backward(
        self, x: Array, y: Array, delta: Array, gradient: Weighted, to_input: bool
    ) -> Array:
        U, V = np.split(self.weights, [x.shape[2]])
        zeta: Array = 1 - y * y
        for t in reversed(range(x.shape[1])):
            zeta[:, t] *= delta[:, t] + zeta[:, t + 1] @ V.T if t + 1 < x.shape[1] else delta[:, t]
        over_time = (0, 1), (0, 1)
        gradient.weights[: len(U)] = np.tensordot(x, zeta, over_time)
        gradient.weights[len(U) :] = np.tensordot(y[:, :-1], zeta[:, 1:], over_time)
        gradient.bias[:] = zeta.sum(axis=(0, 1))
        return zeta @ U.T if to_input else zeta


@stored("last-step-layer")
@dataclass(frozen=True)
class LastStep:
    def after(self, shape: Shape) -> Shape:
        return shape[1:] if len(shape) == 2 else ()

    def forward(self, x: Array) -> Array:
        return x[:, -1]

    def backward(self, x: Array, y: Array, delta: Array, gradient: None, to_input: bool) -> Array:
        below = np.zeros_like(x)
        below[:, -1] = delta
        return below


@stored("elman-network")
@dataclass(eq=False, repr=False)
class ElmanNetwork(RegressorMixin, NetworkEstimator):
    """A recurrent regressor, trained by backpropagation through time.

    `X` is (sequences, steps, features), or (sequences, steps) for one feature. `y` has a target for
    every step, as (sequences, steps) or (sequences, steps, outputs), or one for the end of each
    sequence, as (sequences,). `predict` answers in the same form, for sequences of any length.

    Parameters
    ----------
    hidden_size, max_gradient_norm : int, float
        The number of recurrent units, and the length to which a longer gradient is shortened.
    alpha, solver, momentum, learning_rate, learning_rate_init, batch_size, max_iter, shuffle, \
tol, n_iter_no_change, early_stopping, validation_fraction, random_state, verbose, warm_start, trace
        As in `MLPRegressor`.

    Attributes
    ----------
    network_, certificate_, loss_curve_, validation_loss_curve_
        As in `MLPRegressor`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> ElmanNetwork(8, random_state=0).fit(X, X[:, -2]).score(X, X[:, -2]) > 0.9
    True
    """

    hidden_size: int = 32
    _: KW_ONLY
    max_gradient_norm: float = 1.0
    learning_rate_init: float | str = 0.01

    n_outputs_: PositiveInt = field(init=False)
    _target_axes: Annotated[int, Ge(1), Le(3)] = field(init=False)

    def predict(self, X: Any) -> Floats:
        outputs = self._outputs(X)
        return outputs.reshape((len(X), -1, outputs.shape[1])[: self._target_axes])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² over all steps, averaged over the outputs."""
        predicted, (_, targets) = self._outputs(X), self._checked(X, y, reset=False)
        steps = len(predicted) // len(targets)
        weights = None if sample_weight is None else np.repeat(sample_weight, steps)
        return float(r2_score(targets.reshape(predicted.shape), predicted, sample_weight=weights))

    def _check_settings(self) -> None:
        super()._check_settings()
        above_zero = number(lambda x: x > 0, "a number above 0")
        check_parameters(self, hidden_size=COUNT, max_gradient_norm=above_zero)

    def _suits(self, network: Network) -> bool:
        layers = [Recurrence, LastStep] if self._target_axes == 1 else [Recurrence]
        return super()._suits(network) and list(map(type, network.front)) == layers

    def _row_shape(self) -> Shape:
        return 1, self.n_features_in_

    def _checked(self, X: Any, y: Any, reset: bool) -> tuple[Any, Array]:
        X = _sequences(X) if reset else self._checked_inputs(X)
        y = check_array(y, ensure_2d=False, allow_nd=True, dtype=np.float64, input_name="y")
        if reset:
            self.n_features_in_, self._target_axes = X.shape[2], y.ndim
            self.n_outputs_ = y.shape[2] if y.ndim > 2 else 1
        wanted = (*X.shape[:2], self.n_outputs_)[: self._target_axes]
        if y.shape != wanted:
            raise GlassfitError(
                f"y has shape {y.shape}, but sequences of shape {X.shape} need {wanted}."
            )
        return X, y if y.ndim == 3 else y[..., None]

    def _checked_inputs(self, X: Any) -> Array:
        sequences = _sequences(X)
        if sequences.shape[2] != self.n_features_in_:
            raise GlassfitError(
                f"X has {sequences.shape[2]} features per step, but the network takes "
                f"{self.n_features_in_}. Give X as (sequences, steps, features)."
            )
        return sequences

    def _front(self, data: Data, rng: np.random.Generator) -> tuple[tuple[Layer, ...], int]:
        units = int(self.hidden_size)
        U = random_weights((self.n_features_in_, units), 0.25, rng)
        V = np.linalg.qr(rng.normal(size=(units, units))).Q  # neither fades nor swells a memory
        layer = Recurrence(np.vstack([U, V]).astype(np.float32), np.zeros(units, dtype=np.float32))
        return ((layer, LastStep()) if self._target_axes == 1 else (layer,)), units


def _sequences(X: Any) -> Array:
    array: Array = check_array(X, ensure_2d=False, allow_nd=True, dtype=np.float64, input_name="X")
    if array.ndim not in (2, 3) or not array.size:
        raise GlassfitError(
            f"X has shape {array.shape}. Give it as (sequences, steps) or (sequences, steps, "
            "features); cut one long series into many short ones."
        )
    return np.atleast_3d(array)
