"""Ending a run that no longer improves, for rows that no hyperplane separates."""

from dataclasses import dataclass

import numpy as np

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.core.diagnostics import GlassfitError
from glassfit.learners.linear.perceptron.run import choose


@dataclass
class Watch:
    """Tells when the loss on these rows has not fallen by `tol` for `patience` passes.

    The loss is how far the wrong rows are on the wrong side, or with `count` only their share.
    """

    Z: Floats
    y: Ints
    weights: Floats
    tol: float
    patience: int
    count: bool
    least: float = np.inf
    idle: int = 0

    def levelled(self, W: Floats) -> bool:
        loss = float(np.average(self._losses(self.Z @ W.T), weights=self.weights))
        self.idle = 0 if loss < self.least - self.tol else self.idle + 1
        self.least = min(loss, self.least)
        return self.idle >= self.patience

    def _losses(self, scores: Floats) -> Floats:
        if self.count:
            return np.asarray(choose(scores, axis=1) != self.y, dtype=np.float64)
        if scores.shape[1] == 1:
            return np.asarray(np.maximum((1 - 2 * self.y) * scores[:, 0], 0))
        return np.asarray(scores.max(axis=1) - scores[np.arange(len(self.y)), self.y])


def set_aside(y: Ints, weights: Floats, share: float, random: np.random.RandomState) -> Mask:
    """That share of each class's rows, but never its last."""
    held = np.zeros(len(y), dtype=bool)
    for code in np.unique(y):
        rows = random.permutation(np.flatnonzero((y == code) & (weights > 0)))
        held[rows[1:][: int(np.ceil(share * len(rows)))]] = True
    if not held.any():
        raise GlassfitError(
            "No rows can be set aside for early stopping. Set early_stopping=False."
        )
    return held
