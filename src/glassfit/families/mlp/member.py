"""One network of a committee, and the settings that follow from the shape of its rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from glassfit.neural.mlp import MLPClassifier, MLPRegressor
from glassfit.neural.network import Network
from glassfit.neural.training.estimator import Data, NetworkEstimator
from glassfit.numerics.arrays import Singles
from glassfit.selection.dataset import Dataset

PRIOR_PRECISION = 30
MOST_DECAY = 0.03  # with much more, weights of zero beat any fit
CLASSIFIER_DROPOUT = 0.15  # in a regressor, its noise would blur an exact relation
RATE_TIMES_WIDTH = 1.28
SMALLEST_BATCH, LARGEST_BATCH = 32, 128


@dataclass(frozen=True)
class Design:
    width: int  # of both hidden layers
    epochs: int
    noise: float  # the share of a constant's loss that no model is thought able to remove

    def work(self, inputs: Singles) -> int:
        """The multiplications in all the forward passes of one training."""
        rows, columns = inputs.shape
        return int(self.epochs * rows * (columns + self.width) * self.width)

    def within(self, work: float, inputs: Singles) -> Self:
        """With no more epochs than `work` pays for, but at least two."""
        affordable = int(self.epochs * work / self.work(inputs))
        return replace(self, epochs=min(max(affordable, 2), self.epochs))

    def estimator(self, rows: Dataset, seed: int) -> NetworkEstimator:
        """As under a Gaussian prior, the decay is in proportion to noise ÷ rows."""
        batch = min(max(len(rows) // 16, SMALLEST_BATCH), LARGEST_BATCH, len(rows))
        return (_Classifier if rows.n_classes else _Regressor)(
            (self.width, self.width),
            dropout=CLASSIFIER_DROPOUT if rows.n_classes else 0,
            alpha=batch * min(PRIOR_PRECISION * self.noise / len(rows), MOST_DECAY),
            batch_size=batch,
            learning_rate="cosine",
            learning_rate_init=RATE_TIMES_WIDTH / self.width,
            max_iter=self.epochs,
            n_iter_no_change=self.epochs,
            validation_fraction=0,
            random_state=seed,
        )


class _Unscaled(NetworkEstimator):
    """Only centres its inputs, since their sizes say how much they matter."""

    def _untrained(self, data: Data, rng: np.random.Generator) -> Network:
        network = super()._untrained(data, rng)
        return replace(network, inputs=replace(network.inputs, spread=np.ones(data.X.shape[1])))


class _Regressor(_Unscaled, MLPRegressor): ...


class _Classifier(_Unscaled, MLPClassifier): ...
