"""Go on training a committee that learned from a sample, on all the rows.

Files are often sorted, and a network fed them in order forgets the first rows for the last. So the
rows are shuffled into small pieces on disk, and pieces from all along the table are mixed at a
time. The learning rate falls to zero on the way. Rows set aside decide whether the result is kept.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from math import ceil

import numpy as np

from glassfit.core.arrays import Ints
from glassfit.core.diagnostics import Certificate, GlassfitError, warn
from glassfit.neural.network import Network
from glassfit.neural.training.data import Data
from glassfit.neural.training.descent import Optimizer
from glassfit.neural.training.loop import Trainer
from glassfit.neural.training.passes import Examples, mean_loss
from glassfit.neural.training.settings import TrainingSettings
from glassfit.numerics.blocks import Block, StreamRows, cut
from glassfit.numerics.spool import Spool
from glassfit.numerics.threads import parallel_map
from glassfit.selection.families.mlp.committee import Committee
from glassfit.selection.families.mlp.inputs import Ramps

PIECE_CELLS = 1 << 14
MIXED_CELLS = 1 << 24
HELD_SHARE = 0.05
ENOUGH_ROWS, MOST_EPOCHS = 2_000_000, 5  # fewer rows are gone through several times
BATCH_ROWS = 200
FIRST_RATE = 0.003
PRIOR_PRECISION = 10  # less than for the sample: so few epochs leave little time to overfit


def continued(committee: Committee, rows: StreamRows, seen: Ints, seed: int) -> Committee:
    """`seen` is the positions of the sample's rows, which could not judge fairly."""
    rng, ramps = np.random.default_rng(seed), committee.ramps
    count = -(-rows.n_rows * len(ramps.terms) // MIXED_CELLS)
    epochs = min(-(-ENOUGH_ROWS // rows.n_rows), MOST_EPOCHS)
    learners = [(network, Optimizer.at(network, rng)) for network in committee.networks]
    with closing(Spool[Block]()) as pieces:
        held = _inputs(ramps, _dealt(rows, seen, pieces, min(HELD_SHARE, 1 / count), rng))
        before, count = _loss(committee.networks, held), min(count, len(pieces))
        # As under a Gaussian prior, the decay is noise ÷ rows. The loss is half a variance.
        decay = PRIOR_PRECISION * min(2 * before, 1) / rows.n_rows
        for done in range(epochs * count):
            mix = _inputs(ramps, (pieces[i] for i in range(done % count, len(pieces), count)))
            rate = FIRST_RATE * (1 - (done + 0.5) / (epochs * count))
            if not (trained := _after_epoch(learners, mix, rate, decay)):
                break
    after = _loss(trained, held) if trained else before
    judged = f"the loss on {len(held.X):,} rows set aside"
    if not after < before:
        warn(f"Training on all rows did not lower {judged}, so the sample's networks were kept.")
        return committee
    claim = (
        f"{committee.certificate.claim} Training then went on to all rows, which lowered {judged} "
        f"from {before:.4g} to {after:.4g}."
    )
    certificate = Certificate(committee.certificate.proved, claim)
    return replace(committee, networks=trained, certificate=certificate)


def _dealt(
    rows: StreamRows, seen: Ints, pieces: Spool[Block], share: float, rng: np.random.Generator
) -> Iterator[Block]:
    """Fill `pieces`, and yield the share of the rows that is set aside."""
    for chunk in rows.numbered():
        order = rng.permutation(len(chunk.y))
        places = np.flatnonzero(~np.isin(chunk.start + order, seen))[: ceil(share * len(order))]
        if len(places):
            yield chunk.take(order[places], 0)
        kept = np.delete(order, places)
        for piece in cut(chunk.take(kept, 0), max(PIECE_CELLS // rows.n_features, 64)):
            pieces.append(piece)


def _inputs(ramps: Ramps, blocks: Iterable[Block]) -> Block:
    X, y, w = zip(*((ramps.singles(np.asarray(b.X)), b.y, b.w) for b in blocks), strict=True)
    return Block(np.vstack(X), np.concatenate(y), None if w[0] is None else np.concatenate(w))


def _examples(network: Network, block: Block) -> Examples:
    targets = block.y[:, None]
    if network.output == "softmax":
        targets = targets == np.arange(network.n_outputs)
    return Data(block.X, targets, block.weights).standard(network)


def _after_epoch(
    learners: list[tuple[Network, Optimizer]], block: Block, rate: float, decay: float
) -> tuple[Network, ...]:
    """Return the networks after one epoch on the block, or none if one diverged."""
    batch = min(BATCH_ROWS, len(block.y))
    settings = TrainingSettings(alpha=decay * batch, batch_size=batch, learning_rate_init=rate)

    def trained(learner: tuple[Network, Optimizer]) -> Network:
        return Trainer(settings, *learner, _examples(learner[0], block)).run(epochs=1)[0]

    try:
        return tuple(parallel_map(trained, learners))
    except GlassfitError:
        return ()


def _loss(networks: Sequence[Network], block: Block) -> float:
    return float(np.mean([mean_loss(n, n.flat(), _examples(n, block)) for n in networks]))
