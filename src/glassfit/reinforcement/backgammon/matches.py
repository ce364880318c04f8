"""Measure one player against another."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import betaincinv, stdtrit
from sklearn.utils import check_random_state

from glassfit.core.arrays import Ints
from glassfit.core.diagnostics import GlassfitError, suggestion
from glassfit.core.parameters import count
from glassfit.core.progress import progress
from glassfit.numerics.threads import parallel_each
from glassfit.reinforcement.backgammon.games import Player, play_games
from glassfit.reinforcement.backgammon.heuristic import HeuristicPlayer, RandomPlayer

GAMES = count(most=10**9)
BATCH = 400  # games that one thread plays at a time
NAMED: dict[str, Callable[[np.random.Generator], Player]] = {
    "random": RandomPlayer,
    "heuristic": lambda _: HeuristicPlayer(),
}


@dataclass(frozen=True)
class MatchResult:
    """The first player's results, with 95% intervals: Clopper–Pearson's and Student's."""

    games: int
    win_rate: float
    win_rate_interval: tuple[float, float]
    points_per_game: float
    points_per_game_interval: tuple[float, float]

    @classmethod
    def of(cls, points: Ints) -> Self:
        games, wins, mean = len(points), int((points > 0).sum()), float(points.mean())
        lower = float(betaincinv(wins, games - wins + 1, 0.025)) if wins else 0.0
        upper = float(betaincinv(wins + 1, games - wins, 0.975)) if wins < games else 1.0
        reach = np.inf  # a few games that all ended alike say nothing of the spread
        if np.ptp(points):
            reach = float(stdtrit(games - 1, 0.975) * points.std(ddof=1) / np.sqrt(games))
        spread = max(mean - reach, -3.0), min(mean + reach, 3.0)
        return cls(games, wins / games, (lower, upper), mean, spread)

    def __str__(self) -> str:
        return (
            "won {:.1%} ({:.1%} to {:.1%})".format(self.win_rate, *self.win_rate_interval)
            + f" of {self.games:,} games, and {self.points_per_game:+.3f} points per game "
            + "({:+.3f} to {:+.3f})".format(*self.points_per_game_interval)
        )


def match(
    player: Player | str, opponent: Player | str, games: int = 1000, *, random_state: Any = None
) -> MatchResult:
    """Play `games` games, each side moving first in half of them.

    Parameters
    ----------
    player, opponent : "random", "heuristic" or TDNetwork
        Or anything else with `rate(boards)`.
    games, random_state : int, int, RandomState or None
        How many games, and the dice's seed.

    Returns
    -------
    MatchResult
        `player`'s `win_rate` and `points_per_game`, each with a 95% interval.

    Examples
    --------
    >>> match("heuristic", "random", 50, random_state=0).win_rate > 0.8
    True
    """
    GAMES.check("games", games)
    seed = check_random_state(random_state).randint(2**31)

    def play(start: int) -> Ints:
        random, size = np.random.default_rng([seed, start]), min(BATCH, games - start)
        ours, theirs = player_for(player, random), player_for(opponent, random)
        opened = (size + int(random.integers(2))) // 2  # a coin gives away the odd game
        as_first = play_games(ours, theirs, opened, random).points
        return np.append(as_first, -play_games(theirs, ours, size - opened, random).points)

    batches: list[Ints] = []
    with progress("Playing", games) as advance:

        def take(points: Ints) -> None:
            batches.append(points)
            advance(len(points))

        parallel_each(play, range(0, games, BATCH), take)
    return MatchResult.of(np.concatenate(batches))


def player_for(side: Player | str, random: np.random.Generator) -> Player:
    if isinstance(side, str) and side in NAMED:
        return NAMED[side](random)
    if isinstance(side, str) or not hasattr(side, "rate"):
        raise GlassfitError(f"{side!r} is not a backgammon player. {suggestion(str(side), NAMED)}")
    return side
