"""The average of a few multilayer perceptrons.

A scout goes first (mlp_scout.py). What it finds shapes the inputs (mlp_inputs.py) and sets the
penalty (mlp_member.py), so the members need no early stopping, and each learns from every row.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from glassfit.diagnostics import Certificate, GlassfitError, collect_warnings, warn
from glassfit.features.encoder import Encoder
from glassfit.neural.network import Network
from glassfit.numerics.arrays import Floats, Singles
from glassfit.numerics.scaling import row_blocks
from glassfit.numerics.threads import parallel_map
from glassfit.selection.families.baseline import average
from glassfit.selection.families.mlp_inputs import Ramps
from glassfit.selection.families.mlp_member import Design
from glassfit.selection.families.mlp_scout import survey
from glassfit.selection.family import Family, Training, Unsuited
from glassfit.selection.metrics import metrics_for
from glassfit.selection.problem import Problem
from glassfit.storage import stored

FEWEST_ROWS = 100
THREE_FROM_ROWS, WIDE_FROM_ROWS = 500, 5000
EPOCHS = 30
MOST_WORK = 4e10  # for all the members: a few seconds
CHECKED_ROWS = 2000


@stored("networks-rule")
@dataclass(frozen=True)
class Committee:
    ramps: Ramps
    networks: tuple[Network, ...]  # each reads `ramps(X)`
    certificate: Certificate

    def predict(self, encoder: Encoder, X: Floats) -> Floats:
        return _mean(self.ramps, self.networks, X)


class Networks(Family):
    name = "mlp"
    costly = True

    def obstacle(self, problem: Problem) -> str | None:
        few = len(problem) < FEWEST_ROWS
        return f"it needs {FEWEST_ROWS} rows, unless named in --models" if few else None

    def fit(self, training: Training, params: dict[str, Any]) -> Committee:
        problem = training.problem
        with collect_warnings():  # the certificate speaks for the whole committee
            relevance, noise = survey(training)
            ramps = Ramps.learn(training.encoder, training.X, relevance)
            inputs = ramps.singles(training.X)
            count, design = _affordable(inputs, noise)
            train = partial(_trained, design, problem, inputs)
            seeds = problem.random().integers(2**32, size=count)
            networks = tuple(filter(None, parallel_map(train, seeds)))
        if not networks:
            raise Unsuited("training diverged")
        return Committee(ramps, networks, _certificate(training, ramps, networks, design))


def _affordable(inputs: Singles, noise: float) -> tuple[int, Design]:
    """How many members, and their design. None gives up over half its epochs for another."""
    design = Design(128 if len(inputs) >= WIDE_FROM_ROWS else 64, EPOCHS, noise)
    wanted = 3 if len(inputs) >= THREE_FROM_ROWS else 2
    count = int(np.clip(2 * MOST_WORK // design.work(inputs), 1, wanted))
    return count, design.within(MOST_WORK / count, inputs)


def _trained(design: Design, problem: Problem, inputs: Singles, seed: int) -> Network | None:
    try:
        return design.estimator(problem, seed).fit(inputs, problem.y, problem.w).network_
    except GlassfitError:  # it diverged, and the others may not have
        return None


def _mean(ramps: Ramps, networks: tuple[Network, ...], X: Floats) -> Floats:
    def of_block(rows: slice) -> Floats:
        inputs = ramps(X[rows])
        return np.asarray(np.mean([network(inputs) for network in networks], axis=0))

    mean = np.concatenate(parallel_map(of_block, row_blocks(X)))
    if networks[0].output == "logistic":
        return np.hstack([1 - mean, mean])
    return mean[:, 0] if networks[0].output == "identity" else mean


def _certificate(
    training: Training, ramps: Ramps, networks: tuple[Network, ...], design: Design
) -> Certificate:
    checked = training.problem.some_rows(CHECKED_ROWS)
    rows, metric = training.problem.take(checked), metrics_for(training.problem)[0]
    predicted = _mean(ramps, networks, training.X[checked])
    loss = metric(rows, predicted)
    constant = metric(rows, np.full_like(predicted, average(rows)))
    subject = f"The mean of {len(networks)} networks" if len(networks) > 1 else "One network"
    proved = loss < 0.99 * constant
    verdict = "fits better than" if proved else "fits hardly better, or worse, than"
    claim = (
        f"{subject} with two layers of {design.width} units, trained for {design.epochs} epochs, "
        f"{verdict} a constant: its {metric.label} on {len(rows):,} training rows is "
        f"{loss / constant if constant else 1:.1%} of the constant's. A better network may exist."
    )
    if not proved:
        warn(claim)
    return Certificate(proved, claim)
