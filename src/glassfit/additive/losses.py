"""Each family's loss: half its deviance, up to a constant, as a function of a row's scores η."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit

from glassfit.numerics.arrays import Array, Floats
from glassfit.numerics.scaling import Scaling


class Loss:
    """As it stands, the squared error. y and η are rows × outputs."""

    dispersed: ClassVar[bool] = True  # whether the noise's size is estimated
    varying_curvature: ClassVar[bool] = False
    wild_spans: ClassVar[float] = 2  # how many widths of the bulk past it a target is wild

    def outputs(self, y: Floats) -> int:
        return 1

    def origin(self, y: Floats) -> float:
        """What is taken from the target for the solver, whose prior puts the intercept near 0."""
        return 0.0 if self.varying_curvature else float(np.median(y))

    def unit(self, y: Floats) -> float:
        """What the target is divided by for the solver, so that its own unit doesn't matter."""
        return float(Scaling.of_block(y[:, None]).scale[0])

    def restored(self, intercept: Floats, unit: float) -> tuple[float, Floats]:
        """What multiplies the terms, and the intercept, in the target's own unit."""
        return unit, intercept * unit

    def shortfall(self, observed: float, predicted: float, weight: float) -> float:
        """What the intercept lacks for the predictions to add up to the targets."""
        return (observed - predicted) / weight

    def mean(self, eta: Floats) -> Floats:
        return eta

    def link(self, mean: Floats) -> Floats:
        return mean

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def values(self, y: Floats, eta: Floats) -> Floats:
        return (y - eta) ** 2 / 2

    def gradient(self, y: Floats, mean: Floats) -> Floats:
        return mean - y

    def curvature(self, mean: Floats) -> Floats:
        """The diagonal of the expected second derivative."""
        return self.variance(mean)

    def curving(self, mean: Floats, w: Floats) -> Callable[[Array], Array]:
        """Multiplies a move in η by the whole of that derivative, weighted, in float32."""
        return partial(np.multiply, (w * self.curvature(mean)).astype(np.float32))


@dataclass(frozen=True)
class Tweedie(Loss):
    """A log link, and the variance μ^power: Poisson's at 1, and the gamma's at 2."""

    power: float

    varying_curvature = True
    wild_spans = 20

    def unit(self, y: Floats) -> float:
        return float(y.mean()) or 1.0

    def restored(self, intercept: Floats, unit: float) -> tuple[float, Floats]:
        return 1, intercept + np.log(unit)

    def shortfall(self, observed: float, predicted: float, weight: float) -> float:
        return float(np.log(observed / predicted)) if observed > 0 else 0.0

    def mean(self, eta: Floats) -> Floats:
        return np.asarray(np.exp(eta.clip(-200, 200)))

    def link(self, mean: Floats) -> Floats:
        return np.log(np.maximum(mean, 1e-12))

    def variance(self, mean: Floats) -> Floats:
        return mean**self.power

    def values(self, y: Floats, eta: Floats) -> Floats:
        def integral(k: float) -> Floats:
            return np.exp(k * eta.clip(-200, 200)) / k if k else eta

        return integral(2 - self.power) - y * integral(1 - self.power)

    def gradient(self, y: Floats, mean: Floats) -> Floats:
        return (mean - y) * mean ** (1 - self.power)

    def curvature(self, mean: Floats) -> Floats:
        return mean ** (2 - self.power)


class Shares(Loss):
    """A logit link, for amounts from 0 to 1."""

    varying_curvature = True

    def unit(self, y: Floats) -> float:
        return 1.0

    def shortfall(self, observed: float, predicted: float, weight: float) -> float:
        return 0.0

    def mean(self, eta: Floats) -> Floats:
        return np.asarray(expit(eta))

    def link(self, mean: Floats) -> Floats:
        return np.asarray(logit(mean.clip(1e-12, 1 - 1e-12)))

    def variance(self, mean: Floats) -> Floats:
        return np.maximum(mean * (1 - mean), 1e-12)

    def values(self, y: Floats, eta: Floats) -> Floats:
        return np.asarray(np.logaddexp(0, eta) - y * eta)


class Binomial(Shares):
    dispersed = False


class Multinomial(Binomial):
    """y is one-hot, and every class has a score."""

    def outputs(self, y: Floats) -> int:
        return int(y.max()) + 1

    def mean(self, eta: Floats) -> Floats:
        odds = np.exp(eta - eta.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def link(self, mean: Floats) -> Floats:
        return np.asarray(np.log(mean) - np.log(mean).mean())

    def values(self, y: Floats, eta: Floats) -> Floats:
        below = eta - eta.max(axis=1, keepdims=True)
        return np.asarray(np.log(np.exp(below).sum(axis=1)) - np.vecdot(y, below))[:, None]

    def curving(self, mean: Floats, w: Floats) -> Callable[[Array], Array]:
        # Smaller chances would turn denormal, and arithmetic on those is far slower.
        p = np.where(mean < 1e-15, 0, mean).astype(np.float32)
        weighted = p * w.astype(np.float32)
        return lambda move: weighted * (move - np.vecdot(p, move)[:, None])
