"""The rules of backgammon, without the cube.

A board is 26 signed counts, seen by the player who moves: their checkers are positive and travel
from point 24 down to point 1. Place 25 is their bar and place 0 the opponent's. A checker that is
nowhere has been borne off. Reversing and negating a board shows it to the other player.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glassfit.core.arrays import Ints
from glassfit.core.diagnostics import GlassfitError
from glassfit.numerics.jit import kernel

Boards = NDArray[np.int8]  # one board, or one to a row

PLACES, BAR, HOME, CHECKERS = 26, 25, 6, 15
MOST_PLAYS = 3060  # ways to choose four checkers among fifteen, with repeats

OPENING: Boards = np.zeros(PLACES, dtype=np.int8)
OPENING[[24, 13, 8, 6]] = 2, 5, 3, 5
OPENING[[1, 12, 17, 19]] = -2, -5, -3, -5
OPENING.flags.writeable = False


def checked_boards(given: ArrayLike) -> Boards:
    """A caller's board or boards as rows that the kernels, which check nothing, can trust."""
    boards = np.atleast_2d(given)
    if boards.ndim != 2 or boards.shape[1] != PLACES or boards.dtype.kind not in "iu":
        raise GlassfitError(
            f"A board is {PLACES} whole numbers. These have shape {boards.shape} and type "
            f"{boards.dtype}."
        )
    if not _possible(boards.astype(np.int64, order="C")):
        raise GlassfitError(
            f"A side has at most {CHECKERS} checkers. The mover's are positive, with their bar at "
            f"place {BAR}, and the opponent's are negative, with theirs at place 0."
        )
    return boards.astype(np.int8, order="C")


def legal_plays(board: ArrayLike, dice: ArrayLike) -> Boards:
    """The distinct boards that the mover can make with two dice.

    Parameters
    ----------
    board, dice : array-like
        26 signed counts, such as `OPENING`, and two numbers from 1 to 6.

    Returns
    -------
    ndarray of shape (plays, 26)
        `board` alone, if the mover is stuck.

    Examples
    --------
    >>> len(legal_plays(OPENING, (6, 5)))
    7
    """
    boards, roll = checked_boards(board), np.ravel(dice)
    if len(boards) != 1 or len(roll) != 2 or not np.isin(roll, range(1, 7)).all():
        raise GlassfitError("Give one board, and two dice from 1 to 6.")
    return all_plays(boards, roll[None].astype(np.int64))[0].copy()


def flipped(boards: Boards) -> Boards:
    """The same boards as the other player sees them.

    Parameters
    ----------
    boards : ndarray
        One board, or one to a row.

    Returns
    -------
    ndarray
        Each reversed and negated.

    Examples
    --------
    >>> np.array_equal(flipped(OPENING), OPENING)
    True
    """
    return np.negative(np.flip(boards, axis=-1))


def pips(boards: Boards) -> Ints:
    """How far the mover's checkers have to go, in all."""
    return np.asarray(np.maximum(boards, 0) @ np.arange(PLACES))


def borne_off(boards: Boards) -> Ints:
    return np.asarray(CHECKERS - np.maximum(boards, 0).sum(axis=-1))


@kernel()
def _possible(boards: Ints) -> bool:
    for board in boards:
        ours = theirs = 0
        for count in board:
            ours += min(max(count, 0), CHECKERS + 1)
            theirs -= max(min(count, 0), -CHECKERS - 1)
        if max(ours, theirs) > CHECKERS or board[0] > 0 or board[BAR] < 0:
            return False
    return True


@kernel()
def points_won(boards: Boards) -> Ints:
    """Per board: 0 until the mover has won; then 1, 2 for a gammon or 3 for a backgammon."""
    points = np.zeros(len(boards), dtype=np.int64)
    for i in range(len(boards)):
        if _hindmost(boards[i]) == 0:
            left = stranded = 0
            for place in range(PLACES):
                left -= boards[i, place]
                stranded -= boards[i, place] * (place <= HOME)
            points[i] = 1 if left < CHECKERS else 3 if stranded else 2
    return points


@kernel(inline="always")
def _hindmost(board: Boards) -> int:
    place = BAR
    while place > 0 and board[place] <= 0:
        place -= 1
    return place


@kernel(inline="always")
def can_step(board: Boards, source: int, die: int) -> bool:
    """Whether the mover may take a checker from `source` by one die."""
    if board[source] <= 0 or (board[BAR] > 0 and source != BAR):
        return False
    if source > die:
        return bool(board[source - die] >= -1)
    hindmost = _hindmost(board)
    return hindmost <= HOME and source in (die, hindmost)


@kernel(inline="always")
def step(board: Boards, source: int, die: int) -> None:
    """Move one checker, in place, sending a lone opponent to the bar."""
    board[source] -= 1
    if source > die:
        if board[source - die] == -1:
            board[source - die] = 0
            board[0] -= 1
        board[source - die] += 1


@kernel(inline="always")
def _copy(origin: Boards, row: int, target: Boards, to: int) -> None:
    for place in range(PLACES):
        target[to, place] = origin[row, place]


@kernel(inline="always")
def _occurs(boards: Boards, first: int, row: int) -> bool:
    for other in range(first, row):
        place = BAR
        while place >= 0 and boards[other, place] == boards[row, place]:
            place -= 1
        if place < 0:
            return True
    return False


@kernel()
def _plays(path: Boards, high: int, low: int, out: Boards, first: int) -> int:
    """Write the boards that a roll can make of `path[0]` from `out[first]` on; return their end.

    The search is depth first, with the board after d steps in `path[d]`. Any play can be made back
    to front, so no step starts behind the one before, and a double then never repeats a board.
    A play ranks by the pips of the dice that it uses, and only the top rank is legal: that is the
    rule of both dice if possible, and else the higher.
    """
    depth_limit = 4 if high == low else 2
    sources = np.empty(depth_limit, dtype=np.int64)
    _copy(path, 0, out, first)  # if nothing can move, the board stays
    end, top = first + 1, 0
    for order in range(1 if high == low else 2):
        opener = low if order else high
        depth, source = 0, BAR
        while depth > 0 or source > 0:
            die = high + low - opener if depth else opener
            if source == 0 or depth == depth_limit:
                depth -= 1
                source = sources[depth] - 1
            elif path[depth, source] > 0 and can_step(path[depth], source, die):
                _copy(path, depth, path, depth + 1)
                step(path[depth + 1], source, die)
                sources[depth] = source
                rank = opener + depth * die
                depth += 1
                if rank > top:
                    end, top = first, rank
                if rank == top:
                    _copy(path, depth, out, end)
                    end += not (order and _occurs(out, first, end))
            else:
                source -= 1
    return end


@kernel()
def all_plays(boards: Boards, dice: Ints) -> tuple[Boards, Ints]:
    """The distinct results of each board's roll: those of board i are `bounds[i]:bounds[i + 1]`."""
    out = np.empty((32 * len(boards) + MOST_PLAYS + 1, PLACES), dtype=np.int8)
    path = np.empty((5, PLACES), dtype=np.int8)
    bounds = np.zeros(len(boards) + 1, dtype=np.int64)
    for i in range(len(boards)):
        if bounds[i] + MOST_PLAYS >= len(out):
            full, out = out, np.empty((2 * len(out), PLACES), dtype=np.int8)
            for row in range(bounds[i]):
                _copy(full, row, out, row)
        _copy(boards, i, path, 0)
        high, low = max(dice[i, 0], dice[i, 1]), min(dice[i, 0], dice[i, 1])
        bounds[i + 1] = _plays(path, high, low, out, bounds[i])
    return out[: bounds[-1]], bounds
