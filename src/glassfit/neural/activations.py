"""The nine activation functions g, each beside its derivative g′. None overflows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from glassfit.core.arrays import Array
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.parameters import among

PRELU_ALPHA = 0.25  # where a network starts to learn it from


@dataclass(frozen=True)
class Activation:
    """`g(x)` and `g.derivative(x)`, element by element. `prelu` and `elu` also take `alpha`."""

    name: str
    _function: Callable[..., Array] = field(repr=False)
    _derivative: Callable[..., Array] = field(repr=False)

    def __call__(self, x: ArrayLike, *alpha: float, **named: float) -> Array:
        return self._function(_floats(x), *alpha, **named)[()]

    def derivative(self, x: ArrayLike, *alpha: float, **named: float) -> Array:
        return self._derivative(_floats(x), *alpha, **named)[()]


def _floats(x: ArrayLike) -> Array:
    array = np.asarray(x)
    return array if array.dtype.kind == "f" else array.astype(np.float64)


def _ramp_slope(x: Array) -> Array:
    return (x >= 0).astype(x.dtype)


_NINE = (
    Activation("identity", np.copy, np.ones_like),
    # The step has no derivative at 0. It is given as 0 there, as everywhere else.
    Activation("step", lambda x: np.heaviside(x, 1), np.zeros_like),
    Activation("logistic", expit, lambda x: expit(x) * expit(-x)),
    Activation("tanh", np.tanh, lambda x: 1 - np.tanh(x) ** 2),
    Activation("arctan", np.arctan, lambda x: np.hypot(1, x) ** -2),
    Activation("relu", lambda x: np.maximum(x, 0), _ramp_slope),
    Activation(
        "prelu",
        lambda x, alpha=PRELU_ALPHA: np.where(x < 0, alpha * x, x),
        lambda x, alpha=PRELU_ALPHA: np.where(x < 0, alpha, _ramp_slope(x)),
    ),
    Activation(
        "elu",
        lambda x, alpha=1.0: np.where(x < 0, alpha * np.expm1(np.minimum(x, 0)), x),
        lambda x, alpha=1.0: np.where(x < 0, alpha * np.exp(np.minimum(x, 0)), _ramp_slope(x)),
    ),
    Activation("softplus", lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))), expit),
)
ACTIVATIONS: Mapping[str, Activation] = MappingProxyType({g.name: g for g in _NINE})


def activation_named(name: str) -> Activation:
    among(ACTIVATIONS).check("activation", name)
    return ACTIVATIONS[name]


def check_trainable(name: str) -> None:
    if activation_named(name).name == "step":
        raise GlassfitError(
            'The "step" activation cannot be trained by gradients: its derivative is 0 wherever '
            'it exists. Use "logistic", its smooth form, or set the weights by hand in a Circuit.'
        )
