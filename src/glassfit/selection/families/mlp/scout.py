"""A small network, trained first, that tells the real ones what to attend to.

Trees ignore a useless column for free, whereas a network fits noise with it. So the scout measures
how much each term moves its predictions, and how much of the target it leaves unexplained.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Singles
from glassfit.core.diagnostics import GlassfitError, warn
from glassfit.neural.network import Network
from glassfit.neural.training.loop import NetworkCertificate
from glassfit.selection.dataset import Dataset
from glassfit.selection.families.mlp.committee import Committee
from glassfit.selection.families.mlp.inputs import Ramps
from glassfit.selection.families.mlp.member import MemberDesign
from glassfit.selection.family import Training
from glassfit.selection.splits import stopping_rows

FEWEST_ROWS, MOST_ROWS = 20, 20_000
PROBED_ROWS = 500
HELD_SHARE = 0.15
DESIGN = MemberDesign(width=64, epochs=20, noise=0.25)
MOST_WORK = 5e9
DOUBT = 0.05  # the scout may have missed something, so this share of the attention is spread evenly


class Survey(NamedTuple):
    relevance: Floats  # of each term; 1 where all matter alike
    noise: float  # the loss on unseen rows, as a share of a constant's


def survey(training: Training) -> Survey:
    """Where the rows are too few to divide, or the scout fails, nothing is taken as known."""
    if len(training.dataset) >= FEWEST_ROWS:
        with suppress(GlassfitError):
            return _scouted(training)
    return Survey(np.ones(training.X.shape[1]), noise=1.0)


def alone(training: Training) -> Committee:
    """The scout as a model of its own."""
    _, ramps, _, network, certificate = _trained(training)
    if not certificate.proved:
        warn(certificate.claim)
    return Committee(ramps, (network,), certificate)


def _trained(training: Training) -> tuple[Dataset, Ramps, Singles, Network, NetworkCertificate]:
    rows = training.dataset.some_rows(MOST_ROWS)
    dataset, X = training.dataset.take(rows), training.X[rows]
    ramps = Ramps.learn(training.encoder, X, np.ones(X.shape[1]))
    inputs = ramps.singles(X)
    return dataset, ramps, inputs, *_stopped_early(dataset, inputs)


def _scouted(training: Training) -> Survey:
    dataset, ramps, inputs, network, certificate = _trained(training)
    probe = inputs[dataset.some_rows(PROBED_ROWS)]
    relevance = _relevance(ramps, probe, _gradients(network, probe, dataset.random()))
    loss, constant = certificate.validation_loss or 0.0, certificate.constant_loss
    return Survey(relevance, loss / constant if loss < constant else 1.0)


def _stopped_early(dataset: Dataset, inputs: Singles) -> tuple[Network, NetworkCertificate]:
    train, test = stopping_rows(dataset, HELD_SHARE)
    test = test[np.isin(dataset.strata[test], dataset.strata[train])]
    if not len(test):
        raise GlassfitError("The rows set aside share no class with the others.")
    learning, judged = dataset.take(train), dataset.take(test)
    design = DESIGN.within(MOST_WORK, inputs)
    return design.train(learning, inputs[train], dataset.seed, (judged, inputs[test]))


def _gradients(network: Network, inputs: Singles, rng: np.random.Generator) -> Floats:
    """Differentiate the output by each input. A row takes a random contrast of likely classes."""
    *hidden, sums = network.signals(inputs)
    delta = rng.choice([-1.0, 1.0], sums.shape)
    if network.output == "softmax":
        probabilities = network(inputs)
        delta *= np.sqrt(probabilities)
        delta -= probabilities * delta.sum(axis=1, keepdims=True)
    for weights, signal in zip(reversed(network.weights), reversed(hidden), strict=False):
        delta = (delta @ weights.T) * (signal > 0)
    return np.asarray(delta @ network.weights[0].T)


def _relevance(ramps: Ramps, inputs: Singles, gradients: Floats) -> Floats:
    """How far each term moves the output, for how far its own ramps move."""
    centred = inputs - inputs.mean(axis=0, dtype=np.float64)
    moves = np.array([np.bincount(ramps.terms, row) for row in gradients * centred])
    effect, variance = np.mean(moves**2, axis=0), np.bincount(ramps.terms, centred.var(axis=0))
    # A term that never varies in these rows, such as a rare level, counts as an average one.
    expected = variance * effect.sum() / (variance.sum() or 1)
    attention = np.divide(effect, expected, out=np.ones(len(effect)), where=expected > 0)
    return np.asarray(np.sqrt((1 - DOUBT) * attention + DOUBT))
