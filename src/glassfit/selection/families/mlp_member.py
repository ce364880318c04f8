"""One network of a committee, and the settings that follow from its rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from glassfit.neural.estimator import Data, NetworkEstimator
from glassfit.neural.mlp import MLPClassifier, MLPRegressor
from glassfit.neural.network import Network
from glassfit.selection.problem import Problem

PRIOR = 30
MOST_DECAY = 0.03  # much more, and weights of zero beat any fit
DROPOUT = 0.1
RATE_BY_WIDTH = 1.28
LARGEST_BATCH = 128
SMALLEST_BATCH = 32


class Design(NamedTuple):
    width: int  # of both hidden layers
    epochs: int
    noise: float  # the share of the target that is thought to be beyond any model


class _Unscaled(NetworkEstimator):
    """Only centres its inputs, since their sizes say how much they matter."""

    def _untrained(self, data: Data, rng: np.random.Generator) -> Network:
        network = super()._untrained(data, rng)
        return replace(network, inputs=replace(network.inputs, spread=np.ones(data.X.shape[1])))


class _Regressor(_Unscaled, MLPRegressor): ...


class _Classifier(_Unscaled, MLPClassifier): ...


def member(design: Design, rows: Problem, seed: int) -> Any:
    """An unfitted estimator. As under a Gaussian prior, its decay is noise ÷ rows."""
    batch = min(int(np.clip(len(rows) // 16, SMALLEST_BATCH, LARGEST_BATCH)), len(rows))
    return (_Classifier if rows.n_classes else _Regressor)(
        (design.width, design.width),
        dropout=DROPOUT if rows.n_classes else 0,
        alpha=batch * min(PRIOR * design.noise / len(rows), MOST_DECAY),
        batch_size=batch,
        learning_rate="cosine",
        learning_rate_init=RATE_BY_WIDTH / design.width,
        max_iter=design.epochs,
        n_iter_no_change=design.epochs,
        validation_fraction=0,
        random_state=seed,
    )
