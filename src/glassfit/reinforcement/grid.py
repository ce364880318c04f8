"""A small maze with Gymnasium's interface, so that lessons need no extra package."""

import random
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.parameters import FRACTION

MAZE = (
    "...#...G",
    ".#.#.#.H",
    ".#...#..",
    ".#.#H...",
    "S..#....",
)
MOVES = ((0, -1), (1, 0), (0, 1), (-1, 0))  # left, down, right, up: (rows down, columns right)
REWARDS = {"G": 1.0, "H": -1.0}


class GridWorld:
    """Walk from S to the goal G, round walls (#) and holes (H). G and H end the episode.

    Parameters
    ----------
    layout : sequence of str
        The maze's rows. A state is `row * width + column`.
    slip : float
        The probability that a step goes sideways.

    Attributes
    ----------
    P : list
        `P[state][action]` lists (probability, next state, reward, terminated).

    Examples
    --------
    >>> GridWorld(["SG"]).step(2)  # the actions are left, down, right and up
    (1, 1.0, True, False, {})
    """

    def __init__(self, layout: Sequence[str] = MAZE, slip: float = 0.0) -> None:
        FRACTION.check("slip", slip)
        self.layout, self._cells = layout, "".join(layout)
        even = not isinstance(layout, str) and len(set(map(len, layout))) == 1
        if not (even and self._cells.count("S") == 1 and set(self._cells) <= set("SGH#.")):
            raise GlassfitError(
                'A layout is a list of equally long rows of "S", "G", "H", "#" and ".", with one '
                '"S", such as ["S.#", "..G"].'
            )
        self.shape = len(layout), len(layout[0])
        self._state = self._cells.index("S")
        self._random = random.Random()
        self.observation_space = SimpleNamespace(n=len(self._cells))
        self.action_space = SimpleNamespace(n=len(MOVES))
        turns = {0: 1 - slip, 1: slip / 2, -1: slip / 2}
        self.P = [
            [
                [(p, *self._move(state, action + turn)) for turn, p in turns.items() if p]
                for action in range(len(MOVES))
            ]
            for state in range(len(self._cells))
        ]

    def _move(self, state: int, action: int) -> tuple[int, float, bool]:
        if self._cells[state] in "#GH":
            return state, 0.0, True
        (height, width), (down, right) = self.shape, MOVES[action % len(MOVES)]
        row, column = state // width + down, state % width + right
        if 0 <= row < height and 0 <= column < width and self.layout[row][column] != "#":
            state = row * width + column
        return state, REWARDS.get(self._cells[state], 0.0), self._cells[state] in REWARDS

    def reset(self, *, seed: int | None = None) -> tuple[int, dict[str, Any]]:
        if seed is not None:
            self._random.seed(seed)
        self._state = self._cells.index("S")
        return self._state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        outcomes = self.P[self._state][action]
        chances = [outcome[0] for outcome in outcomes]
        _, self._state, reward, terminated = self._random.choices(outcomes, chances)[0]
        return self._state, reward, terminated, False, {}
