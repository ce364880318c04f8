"""Learn a model's structure without indexes and, where numbers act together, with them too."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Mask
from glassfit.learners.additive.axes import Feature, Limits
from glassfit.learners.additive.columns import LearnerColumn
from glassfit.learners.additive.indexes import SEED, FoundIndex, find_indexes
from glassfit.learners.additive.learner import Learner
from glassfit.learners.additive.parts import Bag
from glassfit.learners.additive.posterior import Posterior
from glassfit.learners.additive.reduction import terms_of
from glassfit.learners.additive.sample import WorkingSample

FEWEST_ROWS = 150  # with fewer, those held back could tell nothing
MOST_COLUMNS = 40  # that may enter an index
MOST_OUTPUTS = 10
MOST_BLANK = 0.5  # of a column's rows
WILD_SPREAD = 1e3  # times a column's usual range: a few such cells would set its weight alone
HELD_BACK = 0.2
LEAST_PAIRED = 0.01  # of the loss, that pairs of numbers must explain for indexes to be looked for
INDEX_PRICE = 3.0  # in log probability, for each weight that was fitted
LEAST_GAIN = 0.005  # of the loss, that indexes must save unless they make the model smaller


class LearnedShape(NamedTuple):
    learner: Learner
    posterior: Posterior
    indexes: Sequence[FoundIndex] = ()


def with_indexes(X: Floats, indexes: Sequence[FoundIndex]) -> Floats:
    """Return X with a column for each index before its last, which is the offset."""
    if not indexes:
        return X
    return np.column_stack([X[:, :-1], *(index.at(X) for index in indexes), X[:, -1]])


def learn_structure(
    sample: WorkingSample,
    features: Sequence[Feature],
    bags: Sequence[Bag],
    limits: Limits,
) -> LearnedShape:
    learner = Learner(replace(sample), features, bags, limits)
    plain = LearnedShape(learner, learner.run())
    back = np.random.default_rng(SEED + 1).random(len(sample.y)) < HELD_BACK
    if not (indexes := _suggested(plain, back, limits)):
        return plain
    made_of = [tuple(one.column for one in index.ingredients) for index in indexes]
    more = [
        Feature(-1 - k, index_price=INDEX_PRICE * len(own), ingredients=own)
        for k, own in enumerate(made_of)
    ]
    wider = replace(sample, X=with_indexes(sample.X, indexes))
    learner = Learner(wider, [*features, *more], bags, limits)
    indexed = LearnedShape(learner, learner.run(), indexes)
    return indexed if _is_better(indexed, plain, back) else plain


def _suggested(plain: LearnedShape, back: Mask, limits: Limits) -> list[FoundIndex]:
    posterior, sample = plain.posterior, plain.posterior.sample
    if not limits.indexes or len(back) < FEWEST_ROWS or sample.y.shape[1] > MOST_OUTPUTS:
        return []
    columns = [c for c in plain.learner.strongest() if _may_enter(c)][:MOST_COLUMNS]
    taken = {column.index for column in columns}
    among = [bool(part.axes) and set(part.columns) <= taken for part in posterior.parts]
    energies = posterior.split(posterior.energies())
    own = zip(posterior.parts, energies, among, strict=True)
    paired = sum(energy.sum() / 2 for part, energy, ours in own if ours and len(part.axes) == 2)
    if len(columns) < 2 or (
        limits.pairs > 0 and paired < LEAST_PAIRED * sample.loss_scale(posterior.eta)
    ):
        return []
    others = (part for part, ours in zip(posterior.parts, among, strict=True) if not ours)
    offset = sample.offset + sum(part.rows(sample.X) @ part.values for part in others)
    columns.sort(key=lambda column: column.index)
    return find_indexes(sample.beside(offset), columns, back, limits.indexes)


def _may_enter(column: LearnerColumn) -> bool:
    """An index could undo a column's direction, so such a column enters none."""
    feature = column.feature
    plain = feature.is_amount and not (feature.direction or feature.trend)
    if not (plain and feature.partner is None and column.has_knots):
        return False
    (low, high), (least, greatest) = column.positions.caps, column.positions.extremes
    tame = greatest - least < WILD_SPREAD * (high - low) < np.inf or column.positions.log_caps
    return bool(tame and max(-least, greatest) < 1e100 and np.isnan(column.x).mean() <= MOST_BLANK)


def _is_better(indexed: LearnedShape, plain: LearnedShape, back: Mask) -> bool:
    """Compare their losses on all rows, and on those that had no part in choosing the weights.

    Both models were fitted to all rows, so each loss is first raised by its degrees of freedom.
    """
    sample, both = indexed.posterior.sample, (plain.posterior, indexed.posterior)
    losses = [
        (sample.precision * sample.distribution.loss(sample.y, one.eta)).sum(axis=1)
        + one.rough_edf().sum() / len(back)
        for one in both
    ]
    saved, weights = losses[0] - losses[1], sum(len(one.weights) - 1 for one in indexed.indexes)
    sizes = [len(terms_of(one.posterior.parts, one.learner.features)) for one in (plain, indexed)]
    gain, noise = saved.sum() - INDEX_PRICE * weights, saved[back].std() * np.sqrt(back.sum())
    if sizes[1] < sizes[0] and gain > -INDEX_PRICE * weights and saved[back].sum() > 0:
        return True
    least = LEAST_GAIN * sample.loss_scale(indexed.posterior.eta)
    return bool(gain > least and saved[back].sum() > noise)
