import numpy as np
import pytest

from glassfit.reinforcement.backgammon.games import play_games
from glassfit.reinforcement.backgammon.heuristic import HeuristicPlayer, RandomPlayer
from glassfit.reinforcement.backgammon.rules import flipped, points_won


@pytest.fixture
def board():
    """Make a board from {place: count}."""

    def make(counts):
        made = np.zeros(26, dtype=np.int8)
        made[list(counts)] = list(counts.values())
        return made

    return make


@pytest.fixture(scope="session")
def positions():
    """Boards to move from, out of all stages of some games."""
    random = np.random.default_rng(0)
    boards = play_games(RandomPlayer(random), HeuristicPlayer(), 12, random).boards
    return flipped(boards[points_won(boards) == 0])
