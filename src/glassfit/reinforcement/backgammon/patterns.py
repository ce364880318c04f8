"""Inputs that a small network is slow to work out from the raw board: shots, primes and the race.

Each is a count under the rules, and none says what is good: self-play learns what they are worth.
A side's places are the bits of an integer, numbered as that side moves, so its bar is bit 25.
"""

import numpy as np

from glassfit.core.arrays import Ints, Singles
from glassfit.numerics.jit import kernel
from glassfit.reinforcement.backgammon.rules import BAR, CHECKERS, PLACES, Boards

EACH = 9  # for the maker of the board, and then for the opponent
PATTERNS = 2 * EACH + 4
UNEQUAL = np.array([(a, b) for a in range(1, 7) for b in range(1, a)])


def _escapes() -> Singles:
    """For the twelve places before a checker, nearest in the top bit: the rolls that it can run."""
    free = 1 - (np.arange(1 << 12)[:, None] >> 12 - np.arange(13) & 1)
    rolls = [(a, b) for a in range(1, 7) for b in range(1, 7)]
    runs = [free[:, a + b] & (free[:, a] | free[:, b]) for a, b in rolls]
    return np.asarray(np.mean(runs, axis=0), dtype=np.float32)


def _tallies() -> Ints:
    """`tallies[place, count]` is what that place adds to four words, which sum up a board.

    Each side has two: its own checkers and the other side's, in its own numbers. The low 26 bits
    are the places held, the next 26 those held twice, and the rest the pips, or else the checkers.
    """
    place, n = np.arange(PLACES)[:, None], np.arange(CHECKERS + 1)
    held = ((n > 0) << place) + ((n > 1) << place + PLACES)
    own, other = held + (n * place << 2 * PLACES), held + (n << 2 * PLACES)
    tallies = np.zeros((PLACES, 2 * CHECKERS + 1, 4), dtype=np.int64)
    tallies[:, n, 0], tallies[:, -n, 1] = own, other
    tallies[:, -n, 2], tallies[:, n, 3] = own[::-1], other[::-1]
    return tallies


ESCAPES, TALLIES = _escapes(), _tallies()
BOARD = (1 << PLACES) - 1


@kernel()
def _highest(bits: int) -> int:
    """The top bit that is set, or 0: the exponent of the same number as a float."""
    return int((np.float64(bits | 1).view(np.int64) >> 52) - 1023)


@kernel()
def _shots(held: int, on_bar: int, free: int, blots: int) -> tuple[int, int]:
    """The rolls, of 36, that can hit a blot; and those that can hit one still far from home."""
    starts, far_blots = 1 << BAR if on_bar else held, blots >> 13 << 13
    hits = far = 0
    for a in range(1, 7):
        first = reach = starts >> a & free
        for more in range(1, 4):  # a double, whose first steps go to entering
            reach |= (held | reach) >> a & free if first and more <= 4 - on_bar else 0
        hits += reach & blots != 0
        far += reach & far_blots != 0
    for k in range(len(UNEQUAL)):
        a, b = UNEQUAL[k, 0], UNEQUAL[k, 1]
        first, other = starts >> a & free, starts >> b & free
        then = (first | held if first else 0) >> b | (other | held if other else 0) >> a
        reach = first | other | (then if on_bar < 2 else 0)
        hits += 2 * (reach & blots != 0)
        far += 2 * (reach & far_blots != 0)
    return hits, far


@kernel(fastmath={"arcp"})
def _contact(own: int, other: int, on_bar: int) -> tuple[float, ...]:
    """One side's patterns, from its two words."""
    held, blocked = own & BOARD, other >> PLACES & BOARD & ~1  # place 0 is the other side's bar
    blots, rear = other & BOARD & ~blocked & ~1, _highest(held)
    hits, far = _shots(held & ~(1 << BAR), on_bar, ~blocked, blots)
    closed, fewest = 0, 1.0
    for place in range(19, BAR):
        closed += blocked >> place & 1
    for place in range(16, PLACES):
        fewest = min(fewest, ESCAPES[blocked >> place - 12 & 4095])
    shut, stuck = closed * closed / 36, 1.0 - ESCAPES[blocked << 12 >> rear & 4095]
    blockade = stuck, stuck * stuck, 1.0 - fewest, shut, shut * (on_bar > 0)
    return (hits / 36, far / 36, *blockade, rear / BAR, _highest(own >> PLACES & BOARD) / BAR)


@kernel(fastmath={"arcp"})
def patterns(boards: Boards) -> Singles:
    """A row of `PATTERNS` numbers for each board. docs/model-records.md lists them."""
    rows = np.zeros((len(boards), PATTERNS), dtype=np.float32)
    for i in range(len(boards)):
        ours = facing_us = theirs = facing_them = 0
        for place in range(PLACES):
            count = boards[i, place]
            ours += TALLIES[place, count, 0]
            facing_us += TALLIES[place, count, 1]
            theirs += TALLIES[place, count, 2]
            facing_them += TALLIES[place, count, 3]
        our_pips, their_pips = ours >> 2 * PLACES, theirs >> 2 * PLACES
        lead = (their_pips - our_pips - 4) / np.sqrt(our_pips + their_pips + 16)  # they roll first
        lead /= 1 + abs(lead) / 2
        if _highest(ours & BOARD) + _highest(theirs & BOARD) > BAR:
            our_side = _contact(ours, facing_us, int(boards[i, BAR]))
            their_side = _contact(theirs, facing_them, -int(boards[i, 0]))
            for k in range(EACH):
                rows[i, k], rows[i, EACH + k] = our_side[k], their_side[k]
            rows[i, -3] = lead
        else:
            their_checkers, our_checkers = facing_us >> 2 * PLACES, facing_them >> 2 * PLACES
            rolls_ahead = (their_checkers + 1) // 2 - (our_checkers + 1) // 2 - 0.5
            rows[i, -4], rows[i, -2], rows[i, -1] = 1, lead, rolls_ahead / (1 + abs(rolls_ahead))
    return rows
