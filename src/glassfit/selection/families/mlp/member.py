"""One network of a committee, and the settings that follow from the shape of its rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from glassfit.core.arrays import Array, Singles
from glassfit.core.diagnostics import GlassfitError
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.regression import Regression
from glassfit.model.tasks.task import Task
from glassfit.neural.network import Network
from glassfit.neural.training.data import Data, untrained
from glassfit.neural.training.descent import Optimizer
from glassfit.neural.training.loop import NetworkCertificate, Trainer
from glassfit.neural.training.settings import TrainingSettings
from glassfit.selection.dataset import Dataset

PRIOR_PRECISION = 30
MOST_DECAY = 0.03  # with much more, weights of zero beat any fit
RATE_TIMES_WIDTH = 1.28
SMALLEST_BATCH, LARGEST_BATCH = 32, 128


class NetworkLoss(NamedTuple):
    metric: str  # that the networks minimise
    output: Callable[[Array], str]  # the last activation, given the target's distinct values
    dropout: float  # in a regressor, its noise would blur an exact relation
    most_patience: float  # the root of the most that the epochs are multiplied by


def _for_classes(classes: Array) -> str:
    if len(classes) < 2:
        raise GlassfitError("The rows to learn from are all of one class.")
    return "logistic" if len(classes) == 2 else "softmax"


LOSSES: dict[type[Task], NetworkLoss] = {
    Regression: NetworkLoss("rmse", lambda _: "identity", dropout=0, most_patience=3),
    Classification: NetworkLoss("log_loss", _for_classes, dropout=0.15, most_patience=1),
}


@dataclass(frozen=True)
class MemberDesign:
    width: int  # of both hidden layers
    epochs: int
    noise: float  # the share of a constant's loss that no model is thought able to remove

    def work(self, inputs: Singles) -> int:
        """The multiplications in all the forward passes of one training."""
        rows, columns = inputs.shape
        return int(self.epochs * rows * (columns + self.width) * self.width)

    def within(self, work: float, inputs: Singles) -> Self:
        """Return the design with no more epochs than `work` pays for, but at least two."""
        affordable = int(self.epochs * work / self.work(inputs))
        return replace(self, epochs=min(max(affordable, 2), self.epochs))

    def settings(self, rows: Dataset) -> TrainingSettings:
        """As under a Gaussian prior, the decay is in proportion to noise ÷ rows."""
        batch = min(max(len(rows) // 16, SMALLEST_BATCH), LARGEST_BATCH, len(rows))
        return _MemberSettings(
            dropout=rows.task.pick(LOSSES).dropout,
            alpha=batch * min(PRIOR_PRECISION * self.noise / len(rows), MOST_DECAY),
            batch_size=batch,
            learning_rate="cosine",
            learning_rate_init=RATE_TIMES_WIDTH / self.width,
            max_iter=self.epochs,
            n_iter_no_change=self.epochs,
        )

    def train(
        self, rows: Dataset, inputs: Singles, seed: int, held: tuple[Dataset, Singles] | None = None
    ) -> tuple[Network, NetworkCertificate]:
        """With rows `held` aside, the weights are those of the epoch that did best on them."""
        classes = np.unique(rows.y)
        output = rows.task.pick(LOSSES).output(classes)

        def as_data(some: Dataset, X: Singles) -> Data:
            y = some.y[:, None]
            units = classes if output == "softmax" else classes[1:]
            return Data.of(X, y if output == "identity" else y == units, some.w)

        data = as_data(rows, inputs)
        rng = np.random.default_rng(np.random.RandomState(seed).randint(2**31 - 1))
        network = untrained(data, [inputs.shape[1], self.width, self.width], "relu", output, rng)
        # The inputs are only centred, since their sizes say how much they matter.
        network = replace(network, inputs=replace(network.inputs, spread=np.ones(inputs.shape[1])))
        validation = None if held is None else as_data(*held).standard(network)
        start = network, Optimizer.at(network, rng), data.standard(network), validation
        return Trainer(self.settings(rows), *start).run(self.epochs)


@dataclass(kw_only=True)
class _MemberSettings(TrainingSettings):
    dropout: float
