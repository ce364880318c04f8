"""A small network, trained first, that tells the real ones what to attend to.

Trees ignore a useless column for free, whereas a network fits noise with it. So the scout measures
how much each term moves its predictions, and how much of the target it leaves unexplained.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from glassfit.diagnostics import GlassfitError
from glassfit.neural.network import Network
from glassfit.numerics.arrays import Floats
from glassfit.selection.families.mlp_inputs import Ramps
from glassfit.selection.families.mlp_member import Design, member
from glassfit.selection.family import Training
from glassfit.selection.splits import holdout

FEWEST_ROWS = 20
MOST_ROWS = 20_000
PROBED_ROWS = 500
HELD_SHARE = 0.15
RAMPS_PER_NUMBER = 4
DESIGN = Design(width=64, epochs=15, noise=0.25)
MEAN_RELEVANCE = 0.7


class Survey(NamedTuple):
    relevance: Floats  # of each term; about 1 where all matter alike
    noise: float  # the loss on unseen rows, as a share of a constant's


def survey(training: Training) -> Survey:
    """Where the rows are too few to divide, or the scout fails, nothing is taken as known."""
    if len(training.problem) >= FEWEST_ROWS:
        with suppress(GlassfitError):
            return _scouted(training)
    return Survey(np.ones(training.X.shape[1]), noise=1.0)


def _scouted(training: Training) -> Survey:
    rows = training.problem.some_rows(MOST_ROWS)
    problem, X = training.problem.take(rows), training.X[rows]
    ramps = Ramps.learn(training.encoder, X, np.ones(X.shape[1]), RAMPS_PER_NUMBER)
    inputs, (learn, judge) = ramps.singles(X), holdout(problem, HELD_SHARE)
    if problem.n_classes:
        judge = judge[np.isin(problem.y[judge], problem.y[learn])]
    if not len(judge):
        raise GlassfitError("The rows set aside have no class that the others have.")
    learning, judged = problem.take(learn), problem.take(judge)
    scout = member(DESIGN, learning, problem.seed).fit(
        *(inputs[learn], learning.y, learning.w),
        X_val=inputs[judge],
        y_val=judged.y,
        sample_weight_val=judged.w,
    )
    probe = inputs[problem.some_rows(PROBED_ROWS)]
    relevance = _relevance(ramps, probe, _gradients(scout.network_, probe, problem.random()))
    loss, constant = scout.certificate_.validation_loss, scout.certificate_.constant_loss
    return Survey(relevance, loss / constant if loss < constant else 1.0)


def _gradients(network: Network, inputs: Floats, rng: np.random.Generator) -> Floats:
    """Of the output by each input. Of several classes, each row takes a random contrast."""
    signals = network.signals(inputs)
    delta = rng.choice([-1.0, 1.0], signals[-1].shape)
    if network.output == "softmax":  # among the classes that are likely for the row
        probabilities = network(inputs)
        delta *= np.sqrt(probabilities)
        delta -= probabilities * delta.sum(axis=1, keepdims=True)
    for weights, hidden in zip(network.weights[:0:-1], signals[-2::-1], strict=True):
        delta = (delta @ weights.T) * (hidden > 0)
    return np.asarray(delta @ network.weights[0].T)


def _relevance(ramps: Ramps, inputs: Floats, gradients: Floats) -> Floats:
    """How far each term moves the output, for how far its own ramps move."""
    centred = inputs - inputs.mean(axis=0)
    belongs = ramps.terms[:, None] == np.arange(ramps.terms.max() + 1)
    effect = np.square((gradients * centred) @ belongs).mean(axis=0)
    variance = np.square(centred).mean(axis=0) @ belongs
    if not effect.any():
        raise GlassfitError("The scout ignores its inputs.")
    overall = effect.sum() / variance.sum()
    # A term that never varied in the probe, such as a rare level, counts as an average one.
    ratio = np.divide(effect / overall, variance, out=np.ones(len(effect)), where=variance > 0)
    return np.asarray(MEAN_RELEVANCE * np.sqrt(ratio))
