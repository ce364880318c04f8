"""Learn a model's structure without indexes and, where numbers act together, with them too."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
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
EVIDENCE_PER_INDEX = 25.0  # that those pairs must show for each further index to be sought
INDEX_PRICE = 3.0  # in log probability, for each weight that was fitted
LEAST_GAIN = 0.005  # of the loss, that indexes must save unless they make the model smaller
FAR_AHEAD = 0.2  # of the loss, that indexes save after one round: more pairs won't make that up


class LearnedShape(NamedTuple):
    learner: Learner
    posterior: Posterior
    indexes: Sequence[FoundIndex] = ()
    sought: bool = False  # whether indexes were looked for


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
    """The search for indexes starts at the first round whose pairs call for it."""
    plain = Learner(replace(sample), features, bags, limits)
    rounds, columns = plain.rounds(), list[LearnerColumn]()
    for grown in rounds:
        if columns := _acting_together(plain, grown):
            break
    back = np.random.default_rng(SEED + 1).random(len(sample.y)) < HELD_BACK
    indexes = _found(grown, columns, back, limits.indexes) if columns else []
    if not indexes:
        return LearnedShape(plain, _finished(plain, grown, rounds), sought=bool(columns))
    made_of = [tuple(one.column for one in index.ingredients) for index in indexes]
    more = [
        Feature(-1 - k, index_price=INDEX_PRICE * len(own), ingredients=own)
        for k, own in enumerate(made_of)
    ]
    wider = replace(sample, X=with_indexes(sample.X, indexes))
    learner = Learner(wider, [*features, *more], bags, limits, plain.columns)
    first = next(own_rounds := learner.rounds())
    lead = _saved(first, grown).sum() / wider.loss_scale(first.eta)
    indexed = LearnedShape(learner, _finished(learner, first, own_rounds), indexes, True)
    if limits.favours_indexes or lead > FAR_AHEAD:
        return indexed
    without = LearnedShape(plain, _finished(plain, grown, rounds), sought=True)
    return indexed if _is_better(indexed, without, back) else without


def _finished(learner: Learner, grown: Posterior, rounds: Iterator[Posterior]) -> Posterior:
    """Run the rounds that are left, and prune."""
    return learner.finished(deque(chain([grown], rounds), maxlen=1).pop())


def _acting_together(learner: Learner, posterior: Posterior) -> list[LearnerColumn]:
    """Return the columns that may enter an index, if pairs of them explain enough to look."""
    sample, limits = posterior.sample, learner.limits
    if not limits.indexes or len(sample.y) < FEWEST_ROWS or sample.y.shape[1] > MOST_OUTPUTS:
        return []
    if limits.pairs > 0 and not any(len(part.axes) == 2 for part in posterior.parts):
        return []
    columns = [c for c in learner.strongest() if _may_enter(c)][:MOST_COLUMNS]
    energies = posterior.split(posterior.energies())
    own = zip(posterior.parts, energies, _among(posterior, columns), strict=True)
    paired = sum(energy.sum() / 2 for part, energy, ours in own if ours and len(part.axes) == 2)
    if len(columns) < 2 or (
        limits.pairs > 0 and paired < LEAST_PAIRED * sample.loss_scale(posterior.eta)
    ):
        return []
    return sorted(columns, key=lambda column: column.index)


def _among(posterior: Posterior, columns: Sequence[LearnerColumn]) -> list[bool]:
    """Return whether each part reads these columns and no others."""
    taken = {column.index for column in columns}
    return [bool(part.axes) and set(part.columns) <= taken for part in posterior.parts]


def _found(
    posterior: Posterior, columns: Sequence[LearnerColumn], back: Mask, most: int
) -> list[FoundIndex]:
    sample, own = posterior.sample, [*zip(posterior.parts, _among(posterior, columns), strict=True)]
    if shown := sum(part.evidence for part, ours in own if ours and len(part.axes) == 2):
        most = min(most, 1 + int(shown / EVIDENCE_PER_INDEX))
    others = (part.rows(sample.X) @ part.values for part, ours in own if not ours)
    return find_indexes(sample.beside(sample.offset + sum(others)), columns, back, most)


def _may_enter(column: LearnerColumn) -> bool:
    """An index could undo a column's direction, so such a column enters none."""
    feature = column.feature
    plain = feature.is_amount and not (feature.direction or feature.trend)
    if not (plain and feature.partner is None and column.has_knots):
        return False
    (low, high), (least, greatest) = column.positions.caps, column.positions.extremes
    tame = greatest - least < WILD_SPREAD * (high - low) < np.inf or column.positions.log_caps
    return bool(tame and max(-least, greatest) < 1e100 and np.isnan(column.x).mean() <= MOST_BLANK)


def _saved(one: Posterior, other: Posterior) -> Floats:
    """Return how much less one's loss is in each row.

    Both models were fitted to all rows, so each loss is first raised by its degrees of freedom.
    """
    sample = one.sample
    own, others = (
        (sample.precision * sample.distribution.loss(sample.y, each.eta)).sum(axis=1)
        + each.rough_edf().sum() / len(sample.y)
        for each in (one, other)
    )
    return np.asarray(others - own)


def _is_better(indexed: LearnedShape, plain: LearnedShape, back: Mask) -> bool:
    """Compare their losses on all rows, and on those that had no part in choosing the weights."""
    sample, saved = indexed.posterior.sample, _saved(indexed.posterior, plain.posterior)
    weights = sum(len(one.weights) - 1 for one in indexed.indexes)
    sizes = [len(terms_of(one.posterior.parts, one.learner.features)) for one in (plain, indexed)]
    gain, noise = saved.sum() - INDEX_PRICE * weights, saved[back].std() * np.sqrt(back.sum())
    smaller = sizes[1] < sizes[0] and not _only_add_up(indexed)
    if smaller and gain > -INDEX_PRICE * weights and saved[back].sum() > 0:
        return True
    least = LEAST_GAIN * sample.loss_scale(indexed.posterior.eta)
    return bool(gain > least and saved[back].sum() > noise)


def _only_add_up(indexed: LearnedShape) -> bool:
    """Whether the indexes have only straight lines, which their columns could have themselves."""
    first = len(indexed.learner.features) - len(indexed.indexes)
    own = [part for part in indexed.posterior.parts if max(part.columns, default=0) >= first]
    straight = all(kind in ("line", "long line") for part in own for kind in part.kinds)
    return straight and not any(index.is_power_law for index in indexed.indexes)
