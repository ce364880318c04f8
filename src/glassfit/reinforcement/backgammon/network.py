"""A value network: from a board just made, the chances of each way that the game can end.

    chances = softmax(g(x·W) · V + b)

The inputs x are the raw board. Each side has four for each point (at least one checker, two,
three, and half the number beyond three), one for the bar and one for the checkers borne off.
x is a sum of one code per place, so x·W is a sum of 26 rows of a table, and two plays of the
same roll differ in only a few of them. A polished network has `patterns` as further inputs.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Self

import numpy as np
from scipy.linalg.blas import sgemm

from glassfit.core.arrays import Singles
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, OneOf
from glassfit.neural.activations import ACTIVATIONS
from glassfit.numerics.jit import kernel
from glassfit.numerics.threads import one_blas_thread
from glassfit.reinforcement.backgammon.patterns import PATTERNS, patterns
from glassfit.reinforcement.backgammon.rules import BAR, CHECKERS, PLACES, Boards, points_won

OUTCOMES = np.array([1, 2, 3, -3, -2, -1], dtype=np.float32)  # reversed, they are the opponent's
SIDE_INPUTS = 24 * 4 + 2
INPUTS = 2 * SIDE_INPUTS + 1  # the last is always 1, for the hidden units' biases
BLOCK = 512  # boards whose hidden units stay in the cache together


@cache
def _codes() -> Singles:
    """`codes[place, count]` is what that place adds to x. Negative counts index from the end."""
    side = np.zeros((PLACES, CHECKERS + 1, SIDE_INPUTS), dtype=np.float32)
    n = np.arange(CHECKERS + 1)
    for point in range(1, BAR):
        units = np.column_stack([n >= 1, n >= 2, n >= 3, np.maximum(n - 3, 0) / 2])
        side[point, :, 4 * point - 4 : 4 * point] = units
    side[BAR, :, -2] = n / 2
    side[:, :, -1] = -n / CHECKERS  # borne off: all of them, less those on the board
    codes = np.zeros((PLACES, 2 * CHECKERS + 1, INPUTS), dtype=np.float32)
    codes[:, n, :SIDE_INPUTS] = side
    codes[:, -n, SIDE_INPUTS:-1] = side[::-1]
    codes[0, :, SIDE_INPUTS - 1] = codes[0, :, -1] = 1
    codes[0, :, -2] += 1
    return codes


@kernel()
def _sum_rows(boards: Boards, table: Singles) -> Singles:
    """Σ `table[place, count]` for each board, by amending the sum of the last if they are alike."""
    width = table.shape[2]
    sums = np.empty((len(boards), width), dtype=np.float32)
    changed = np.empty(PLACES + 1, dtype=np.int64)
    for i in range(len(boards)):
        changes = 0
        for place in range(PLACES):
            changed[changes] = place
            changes += boards[i, place] != boards[i - 1, place]
        total, last = sums[i], sums[i - 1]
        if i % 256 and changes < PLACES // 2:  # start afresh at times, or rounding would build up
            for unit in range(width):
                total[unit] = last[unit]
            for place in changed[:changes]:
                new, old = table[place, boards[i, place]], table[place, boards[i - 1, place]]
                for unit in range(width):
                    total[unit] += new[unit] - old[unit]
        else:
            for unit in range(width):
                total[unit] = 0
            for place in range(PLACES):
                new = table[place, boards[i, place]]
                for unit in range(width):
                    total[unit] += new[unit]
    return sums


def inputs(boards: Boards) -> Singles:
    return _sum_rows(boards, _codes())


@stored("backgammon-value-network")
@dataclass(frozen=True)
class ValueNetwork:
    activation: Annotated[
        str, OneOf("identity", "logistic", "tanh", "arctan", "relu", "prelu", "elu", "softplus")
    ]
    hidden: Annotated[Singles, Dims("*", "units")]  # W: inputs × units
    output: Annotated[Singles, Dims(6, "units")]  # Vᵀ: outcomes × units
    bias: Annotated[Singles, Dims(6, 1)]  # b: outcomes × 1

    @classmethod
    def untrained(cls, units: int, activation: str, random: np.random.Generator) -> Self:
        hidden = 0.1 * random.standard_normal((INPUTS, units), dtype=np.float32)
        output = 0.01 * random.standard_normal((len(OUTCOMES), units), dtype=np.float32)
        return cls(activation, hidden, output, np.zeros((len(OUTCOMES), 1), dtype=np.float32))

    @property
    def weights(self) -> tuple[Singles, Singles, Singles]:
        return self.hidden, self.output, self.bias

    @property
    def sees_patterns(self) -> bool:
        return len(self.hidden) > INPUTS

    def _is_consistent(self) -> bool:
        return len(self.hidden) in (INPUTS, INPUTS + PATTERNS)

    def inputs(self, boards: Boards) -> Singles:
        """x, a row for each board."""
        raw = inputs(boards)
        return np.hstack([raw, patterns(boards)]) if self.sees_patterns else raw

    @cached_property
    def _table(self) -> Singles:
        with one_blas_thread():  # its rounding must not depend on who asks for it first
            table = _codes().reshape(-1, INPUTS) @ self.hidden[:INPUTS]
        return table.reshape(*_codes().shape[:2], -1)

    def chances(self, boards: Boards) -> Singles:
        """A column for each board and a row for each of `OUTCOMES`. A won game is certain."""
        g, logits = ACTIVATIONS[self.activation], np.empty((len(OUTCOMES), len(boards)), np.float32)
        for start in range(0, len(boards), BLOCK):
            block = boards[start : start + BLOCK]
            sums = _sum_rows(block, self._table)
            if self.sees_patterns:  # adds in place
                sgemm(1, self.hidden[INPUTS:].T, patterns(block).T, 1, sums.T, overwrite_c=True)
            logits[:, start : start + BLOCK] = (g(sums) @ self.output.T).T
        chances = self._softmax(logits)
        won = points_won(boards)
        over = np.flatnonzero(won)
        chances[:, over] = OUTCOMES[:, None] == won[over]
        return chances

    def rate(self, boards: Boards) -> Singles:
        """The equity: the points that the maker of each board can expect."""
        return OUTCOMES @ self.chances(boards)

    def gradients(self, x: Singles, targets: Singles) -> tuple[Singles, Singles, Singles]:
        """Return the gradients of the summed cross-entropy with `targets`, by W, Vᵀ and b."""
        g, sums = ACTIVATIONS[self.activation], x @ self.hidden
        units = g(sums)
        errors = self._softmax(self.output @ units.T) - targets
        blame = (errors.T @ self.output) * g.derivative(sums)
        return x.T @ blame, errors @ units, errors.sum(axis=1, keepdims=True)

    def _softmax(self, products: Singles) -> Singles:
        logits = products + self.bias
        odds: Singles = np.exp(logits - logits.max(axis=0))
        odds /= odds.sum(axis=0)
        return odds
