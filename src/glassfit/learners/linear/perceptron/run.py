"""The perceptron's run: visit the rows in turn, and at each mistake w ← w + y·φ(x).

With two classes there is one weight vector, and a score of exactly 0 means the second class. With
more there is one per class, and a mistake moves the row's own class toward it and the winning rival
away. That is the same rule on longer vectors (the rows of `Margins`), so the same bound holds.

The compiled loop only updates and logs. The pocket, the average and the trace follow from its log.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.numerics.blocks import ArrayRows, Block
from glassfit.numerics.jit import kernel
from glassfit.numerics.separability import Margins
from glassfit.numerics.threads import check_interrupt

LEAST_STRETCH = 20_000  # visits between returns to Python
POCKET_WORK = 2e9  # multiplications that may go into trying the weights after every update
POCKET_BATCH = 64  # weights tried in one pass over the rows


@kernel(fastmath={"reassoc"})
def _score(W: Floats, k: int, Z: Floats, i: int) -> float:
    total = 0.0
    for j in range(Z.shape[1]):
        total += W[k, j] * Z[i, j]
    return total


@kernel(fastmath={"reassoc"})
def _move(W: Floats, k: int, Z: Floats, i: int, amount: float) -> None:
    for j in range(Z.shape[1]):
        W[k, j] += amount * Z[i, j]


class Shrinkage(NamedTuple):
    """A penalty's step, at every visit: the first `width` weights are scaled, and cut toward 0."""

    width: int
    factor: float
    cut: float


NO_PENALTY = Shrinkage(0, 1.0, 0.0)


@kernel()
def _shrink(W: Floats, shrink: Shrinkage) -> None:
    for k in range(len(W)):
        for j in range(shrink.width):
            size = abs(W[k, j]) * shrink.factor - shrink.cut
            W[k, j] = 0.0 if size <= 0 else size if W[k, j] > 0 else -size


@kernel(fastmath={"reassoc"})
def _visit(
    W: Floats,
    Z: Floats,
    y: Ints,
    step: Floats,
    slack: float,
    start: int,
    last: int,
    log: Ints,
    shrink: Shrinkage,
) -> int:
    """Make as many visits as `log` has room for, or until every row is right. Visit t is to row
    t mod m, and `last` was the latest update's. Log and count the updates: visit, rival.
    """
    count, i = 0, start % len(Z) - 1
    for t in range(start, start + len(log)):
        if t > last + len(Z):
            break
        i = i + 1 if i + 1 < len(Z) else 0
        if shrink.width:
            _shrink(W, shrink)
        own, rival = y[i], 1 - y[i]
        if len(W) == 1:
            lead, wins_ties = (own - rival) * _score(W, 0, Z, i), own == 1
        else:
            lead, best = 0.0, -np.inf
            for k in range(len(W)):
                score = _score(W, k, Z, i)
                if k == own:
                    lead = score
                elif score > best:
                    rival, best = k, score
            lead, wins_ties = lead - best, own < rival
        needed = slack if last >= 0 else 0.0
        if lead > needed or (lead == needed and wins_ties):
            continue
        if len(W) == 1:
            _move(W, 0, Z, i, (own - rival) * step[i])
        else:
            _move(W, own, Z, i, step[i])
            _move(W, rival, Z, i, -step[i])
        log[count, 0], log[count, 1] = t, rival
        count, last = count + 1, t
    return count


class Updates(NamedTuple):
    """Consecutive updates, and the weights before and after them all."""

    margins: Margins
    step: Floats
    visits: Ints
    rivals: Ints
    before: Floats
    after: Floats

    @property
    def rows(self) -> Ints:
        return self.visits % len(self.step)

    def weights(self) -> Floats:
        """Return the weights after each update."""
        moves = self.margins.rows(self.margins.index(self.rows, self.rivals))
        moves *= self.step[self.rows, None]
        moves[0] += self.before.ravel()
        return moves.cumsum(axis=0).reshape(-1, *self.before.shape)

    def delayed(self, earlier_visits: int) -> Floats:
        """The sum of the updates, each times the number of visits that went before it."""
        amounts = self.step[self.rows] * (earlier_visits + self.visits)
        return self.margins.total(self.margins.index(self.rows, self.rivals), amounts)


def run(
    margins: Margins,
    step: Floats,
    W: Floats,
    slack: float,
    passes: int,
    shrink: Shrinkage = NO_PENALTY,
    by_pass: bool = False,
) -> Iterator[Updates]:
    """From weights W, until every row is right by `slack` or for `passes` passes."""
    n_rows, last = len(step), -1
    length = max(n_rows + n_rows // 7, LEAST_STRETCH)  # so that stretches end at different rows
    length = n_rows if by_pass else length
    for start in range(0, passes * n_rows, length):
        check_interrupt()
        before, W = W, W.copy()
        log = np.empty((min(length, passes * n_rows - start), 2), dtype=np.int64)
        count = _visit(W, margins.Z, margins.y, step, slack, start, last, log, shrink)
        if count == 0:
            return
        visits, rivals = log[:count].T
        yield Updates(margins, step, visits, rivals, before, W)
        last = int(visits[-1])


def choose(scores: Floats, axis: int) -> Ints:
    """Class codes from the scores along `axis`."""
    chosen = scores.argmax(axis) if scores.shape[axis] > 1 else scores.squeeze(axis) >= 0
    return np.asarray(chosen, dtype=np.int64)


class Pocket:
    """The weights with the least weight of mistakes, of those that were tried.

    Trying takes a pass over the rows. It is done after every update for as long as that is cheap,
    and otherwise after every stretch.
    """

    def __init__(self, margins: Margins, step: Floats, every_update: bool = True) -> None:
        self._rows = ArrayRows.of(margins.Z, margins.y, step)
        self._cost = len(step) * margins.shape[0] * (margins.shape[1] + 20)
        self._work = POCKET_WORK if every_update else 0.0
        self._waiting: list[Floats] = []

    def offer(self, stretch: Updates) -> None:
        self._work -= self._cost * len(stretch.visits)
        self._waiting.extend(stretch.weights() if self._work > 0 else [stretch.after])
        if len(self._waiting) >= POCKET_BATCH:
            self.best()

    def best(self) -> Floats:
        mistakes = self._rows.reduce(partial(_mistakes, np.array(self._waiting)))
        self._waiting = [self._waiting[mistakes.argmin()].copy()]
        return self._waiting[0]


def _mistakes(candidates: Floats, block: Block) -> Floats:
    totals = []
    for some in np.array_split(candidates, -(-len(candidates) * len(block.X) // (1 << 17))):
        scores = (some.reshape(-1, some.shape[2]) @ block.X.T).reshape(*some.shape[:2], -1)
        totals.append((choose(scores, axis=1) != block.y) @ block.w)
    return np.concatenate(totals)
