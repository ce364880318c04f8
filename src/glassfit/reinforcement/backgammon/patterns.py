"""Inputs that a small network is slow to work out from the raw board: shots, primes and the race.

Each is a count under the rules, and none says what is good: self-play learns what they are worth.
A side's places are the bits of an integer, numbered as that side moves, so its bar is bit 25.
"""

import numpy as np

from glassfit.numerics.arrays import Singles
from glassfit.numerics.jit import kernel
from glassfit.reinforcement.backgammon.rules import BAR, PLACES, Boards

EACH = 9  # for the maker of the board, and then for the opponent
PATTERNS = 2 * EACH + 4


def _escapes() -> Singles:
    """For the twelve places before a checker, nearest in the top bit: the rolls that it can run."""
    free = 1 - (np.arange(1 << 12)[:, None] >> 12 - np.arange(13) & 1)
    rolls = [(a, b) for a in range(1, 7) for b in range(1, 7)]
    runs = [free[:, a + b] & (free[:, a] | free[:, b]) for a, b in rolls]
    return np.asarray(np.mean(runs, axis=0), dtype=np.float32)


ESCAPES = _escapes()


@kernel()
def _shots(held: int, on_bar: int, blocked: int, blots: int) -> tuple[int, int]:
    """The rolls, of 36, that can hit a blot; and those that can hit one far along its way."""
    hits = far = 0
    free, bar = ~blocked, 1 << BAR
    for a in range(1, 7):
        first = (bar if on_bar else held) >> a & free
        reach, movers = first, held | first
        for _ in range(min(4 - on_bar, 3) if first else 0):
            landed = movers >> a & free
            movers |= landed
            reach |= landed
        hits += reach & blots != 0
        far += (reach & blots) >> 13 != 0
        for b in range(1, a):
            other = (bar if on_bar else held) >> b & free
            reach = first | other
            if on_bar < 2:
                rest = held if on_bar else 0
                reach |= (first | rest if first else 0) >> b | (other | rest if other else 0) >> a
            hits += 2 * (reach & blots != 0)
            far += 2 * ((reach & blots) >> 13 != 0)
    return hits, far


@kernel()
def _side(board: Boards, sign: int, out: Singles, at: int) -> tuple[int, int, bool]:
    """Write one side's patterns from `out[at]` on. Give its pips, its checkers, and any contact."""
    held = blocked = blots = pips = left = rear = anchor = 0
    their_rear = BAR + 1
    for place in range(PLACES):
        count = sign * board[place if sign > 0 else BAR - place]
        own = max(count, 0)
        held |= (count > 0) << place
        blots |= (count == -1) << place
        blocked |= (count < -1) << place
        pips, left = pips + own * place, left + own
        rear, anchor = place if count > 0 else rear, place if count > 1 else anchor
        their_rear = min(their_rear, place if count < 0 else BAR + 1)
    out[at : at + EACH] = 0
    if rear < their_rear:
        return pips, left, False
    blots, blocked = blots & ~1, blocked & ~1  # place 0 is the other side's bar
    on_bar = sign * board[BAR if sign > 0 else 0]
    hits, far = _shots(held & ~(1 << BAR), on_bar, blocked, blots)
    closed, tightest = 0, np.float32(1)
    for place in range(19, BAR):
        closed += blocked >> place & 1
    for place in range(16, PLACES):
        tightest = min(tightest, ESCAPES[blocked >> place - 12 & 4095])
    shut, stuck = closed * closed / 36, 1 - ESCAPES[blocked << 12 >> rear & 4095]
    out[at], out[at + 1], out[at + 2], out[at + 3] = hits / 36, far / 36, stuck, stuck * stuck
    out[at + 4], out[at + 5], out[at + 6] = 1 - tightest, shut, shut * (on_bar > 0)
    out[at + 7], out[at + 8] = rear / BAR, anchor / BAR
    return pips, left, True


@kernel()
def patterns(boards: Boards) -> Singles:
    """A row of `PATTERNS` numbers for each board. storage/kinds/reinforcement.toml lists them."""
    rows = np.empty((len(boards), PATTERNS), dtype=np.float32)
    for i in range(len(boards)):
        board, out = boards[i], rows[i]
        ours, our_checkers, contact = _side(board, 1, out, 0)
        theirs, their_checkers, _ = _side(board, -1, out, EACH)
        lead = (theirs - ours - 4) / np.sqrt(ours + theirs + 16)  # rolling first is worth 4 pips
        lead /= 1 + abs(lead) / 2
        rolls_ahead = (their_checkers + 1) // 2 - (our_checkers + 1) // 2 - 0.5
        out[-4], out[-3], out[-2] = not contact, lead * contact, lead * (not contact)
        out[-1] = 0 if contact else rolls_ahead / (1 + abs(rolls_ahead))
    return rows
