"""A loss near its least, and what it costs to hold some of its parameters elsewhere."""

from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints


class Quadratic(NamedTuple):
    """Laplace's approximation. Parameters with several outputs share one covariance."""

    best: Floats
    covariance: Floats

    def cost(self, places: Ints) -> float:
        """Return the log probability that is lost by holding these parameters at 0."""
        own = self.covariance[np.ix_(places, places)]
        return float(np.vdot(self.best[places], np.linalg.solve(own, self.best[places])) / 2)

    def without(self, places: Ints) -> "Quadratic":
        """Return it with these parameters held at 0, and the others at their best beside that."""
        side = self.covariance[places]
        gain = np.linalg.solve(side[:, places], side).T
        best = self.best - gain @ self.best[places]
        best[places] = 0
        return Quadratic(best, self.covariance - gain @ side)

    def tied(self, contrast: Floats) -> tuple[float, "Quadratic"]:
        """Return what it costs to hold one weighted sum of them at 0, and what is then left."""
        side, gap = self.covariance @ contrast, float(contrast @ self.best)
        variance = max(float(contrast @ side), 1e-300)
        left = self.covariance - np.outer(side, side) / variance
        return gap**2 / variance / 2, Quadratic(self.best - side * gap / variance, left)


class Conditioned:
    """A large covariance, as more and more of its parameters are held at 0.

    It is Σ − CᵀC, with a row of C for each parameter that is held, so Σ is never rewritten.
    """

    def __init__(self, covariance: Floats) -> None:
        self._whole, self._taken, self._count = covariance, np.empty_like(covariance), 0

    def block(self, places: Ints) -> Floats:
        """Return the covariance among these parameters."""
        taken = self._taken[: self._count, places]
        return np.asarray(self._whole[places[:, None], places] - taken.T @ taken)

    def change(self, places: Ints) -> tuple[Floats, Floats]:
        """Return what whitens these parameters, and the rows of C that would hold them.

        The best values of all would then fall by the rows' transpose times those whitened.
        """
        taken = self._taken[: self._count]
        side = self._whole[places] - taken[:, places].T @ taken
        sizes, vectors = np.linalg.eigh(side[:, places])
        whitening = (vectors / np.sqrt(sizes.clip(1e-14 * sizes.max()))).T
        return whitening, whitening @ side

    def take(self, change: Floats) -> None:
        self._taken[self._count : self._count + len(change)] = change
        self._count += len(change)
