"""The average of a few multilayer perceptrons."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from glassfit.diagnostics import Certificate, collect_warnings
from glassfit.neural.mlp import MLPClassifier, MLPRegressor
from glassfit.neural.network import Network
from glassfit.numerics.arrays import Floats
from glassfit.numerics.threads import parallel_map
from glassfit.selection.family import Family, Setting, Training, setting
from glassfit.selection.problem import Problem
from glassfit.selection.splits import holdout
from glassfit.storage import stored
from glassfit.tables.encoding import Encoder

FEWEST_ROWS = 100


@stored("networks-rule")
@dataclass(frozen=True)
class Committee:
    networks: tuple[Network, ...]
    certificate: Certificate

    def predict(self, encoder: Encoder, X: Floats) -> Floats:
        mean = np.mean([network(X) for network in self.networks], axis=0)
        if self.networks[0].output == "logistic":
            return np.hstack([1 - mean, mean])
        return np.asarray(mean[:, 0] if self.networks[0].output == "identity" else mean)


class Networks(Family):
    name = "mlp"
    inherits = ("log_target", "log_inputs")

    def obstacle(self, problem: Problem) -> str | None:
        few = len(problem) < FEWEST_ROWS
        return f"it needs {FEWEST_ROWS} rows, unless named in --models" if few else None

    def settings(self, training: Training) -> list[Setting]:
        return [setting(hidden_layer_sizes=(64, 64), networks=2)]

    def fit(self, training: Training, params: dict[str, Any]) -> Committee:
        with collect_warnings():
            members = parallel_map(partial(_member, training, params), range(params["networks"]))
        return Committee(tuple(m.network_ for m in members), members[0].certificate_)


def _member(training: Training, params: dict[str, Any], index: int) -> Any:
    problem, X = training.problem, training.X
    learn, judge = holdout(problem, 0.15)
    kind = MLPClassifier if problem.n_classes else MLPRegressor
    network = kind(params["hidden_layer_sizes"], random_state=problem.seed + index)
    return network.fit(X[learn], problem.y[learn], X_val=X[judge], y_val=problem.y[judge])
