"""Go on training a committee that learned from a sample, on all the rows.

Files are often sorted, and a network fed them in order forgets the first rows for the last. So the
rows are shuffled into small pieces on disk, and hundreds of random pieces are mixed at a time. The
learning rate falls to zero on the way. Rows set aside decide whether the result is kept.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np

from glassfit.diagnostics import Certificate, warn
from glassfit.neural.dense import Step
from glassfit.neural.descent import Descent, Optimizer
from glassfit.neural.estimator import Data
from glassfit.neural.network import Network
from glassfit.neural.passes import Examples, mean_loss
from glassfit.numerics.blocks import Block, StreamRows, cut
from glassfit.numerics.spool import Spool, spooled
from glassfit.numerics.threads import parallel_map
from glassfit.selection.families.mlp import Committee

PIECE_CELLS = 1 << 14
MIXED_CELLS = 1 << 22
HELD_SHARE = 0.05
ENOUGH_ROWS = 3_000_000  # fewer than this are gone through several times
BATCH_ROWS = 200
FIRST_RATE = 0.003


def continued(committee: Committee, rows: StreamRows, seed: int) -> Committee:
    rng = np.random.default_rng(seed)
    with spooled(list[Block]()) as pieces:
        held = _deal(rows, pieces, rng)
        count = min(len(pieces), -(-rows.n_rows * rows.n_features // MIXED_CELLS))
        epochs = -(-ENOUGH_ROWS // rows.n_rows)
        mixes = [
            mix
            for _ in range(epochs)
            for mix in np.array_split(rng.permutation(len(pieces)), count)
        ]
        learners = [(network, Optimizer.at(network, rng)) for network in committee.networks]
        for done, mix in enumerate(mixes):
            rate = FIRST_RATE * (1 - (done + 0.5) / len(mixes))
            parallel_map(partial(_epoch, _joined(pieces[i] for i in mix), rate), learners)
    trained = tuple(network.on(optimizer.average.copy()) for network, optimizer in learners)
    before, after = (_loss(networks, held) for networks in (committee.networks, trained))
    judged = f"the loss on {len(held.X):,} rows set aside"
    if not after < before:
        warn(f"Training on all rows did not lower {judged}, so the sample's networks were kept.")
        return committee
    claim = (
        f"Training went on from a sample to the other rows, which lowered {judged} "
        f"from {before:.4g} to {after:.4g}."
    )
    certificate = Certificate(committee.certificate.proved, claim)
    return replace(committee, networks=trained, certificate=certificate)


def _deal(rows: StreamRows, pieces: Spool[Block], rng: np.random.Generator) -> Block:
    """Fill `pieces`, and return the rows that are set aside."""
    share, held = min(HELD_SHARE, MIXED_CELLS / (rows.n_rows * rows.n_features)), []
    for chunk in rows.chunks():
        order = rng.permutation(len(chunk.y))
        aside, kept = np.split(order, [int(np.ceil(share * len(order)))])
        held.append(_joined([chunk.take(aside, 0)]))
        for piece in cut(chunk.take(kept, 0), max(PIECE_CELLS // rows.n_features, 64)):
            pieces.append(piece)
    return _joined(held)


def _joined(blocks: Iterable[Block]) -> Block:
    X, y, w = zip(*((np.asarray(block.X), block.y, block.w) for block in blocks), strict=True)
    return Block(np.vstack(X), np.concatenate(y), None if w[0] is None else np.concatenate(w))


def _examples(network: Network, block: Block) -> Examples:
    targets = block.y[:, None]
    if network.output == "softmax":
        targets = targets == np.arange(len(network.biases[-1]))
    weights = np.ones(len(targets)) if block.w is None else block.w
    return Data(block.X, targets, weights).standard(network)


def _epoch(block: Block, rate: float, learner: tuple[Network, Optimizer]) -> None:
    network, optimizer = learner
    step = Step(adam=True, momentum=0.9, dropout=0.0, decay=0.0, n_weights=network.n_weights)
    descent = Descent(network, optimizer, _examples(network, block), step, BATCH_ROWS, True, inf)
    with np.errstate(over="ignore", invalid="ignore"):  # a run that diverges is not kept
        descent.epoch(rate, lambda steps: None)


def _loss(networks: Sequence[Network], block: Block) -> float:
    return float(np.mean([mean_loss(n, n.flat(), _examples(n, block)) for n in networks]))
