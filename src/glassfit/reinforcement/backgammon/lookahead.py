"""Look ahead: judge a play by what follows it, over all 21 rolls.

    V₀(board) = the network's chances
    Vₙ(board) = Σ P(roll) · Vₙ₋₁(the reply to that roll), seen from the other side

The reply is the one that V₀ likes best, and depths are counted as GNU Backgammon counts its plies.
Each ply costs twenty times the last, so a move filter hands on only the plays that might be best.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from glassfit.core.arrays import Ints, Singles
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.parameters import count
from glassfit.numerics.threads import check_interrupt
from glassfit.reinforcement.backgammon.games import Searcher, best_plays
from glassfit.reinforcement.backgammon.network import OUTCOMES
from glassfit.reinforcement.backgammon.rules import (
    Boards,
    all_plays,
    checked_boards,
    flipped,
    points_won,
)
from glassfit.reinforcement.backgammon.td import TDNetwork

ROLLS = np.array(list(combinations_with_replacement(range(1, 7), 2)))
ODDS = np.where(ROLLS[:, 0] == ROLLS[:, 1], 1, 2).astype(np.float32) / 36
# For each ply: the most plays that get it, and how much equity they may be behind the leader.
FILTERS = [(6, 0.12), (2, 0.04)]
AT_ONCE = 32  # boards whose replies are listed together


@dataclass(frozen=True)
class LookAhead(Searcher):
    """A trained net that looks ahead before it plays. `match` takes it as a player.

    Parameters
    ----------
    net : TDNetwork
    depth : 0, 1 or 2
        At 1 it averages over the opponent's next roll, and at 2 over its own next roll as well.

    Examples
    --------
    >>> from glassfit.reinforcement.backgammon import OPENING, legal_plays, pretrained
    >>> plays = legal_plays(OPENING, (3, 1))
    >>> int(plays[LookAhead(pretrained()).choose(plays)][5])  # it makes the 5-point
    2
    """

    net: TDNetwork
    depth: int = 2

    def __post_init__(self) -> None:
        if not isinstance(self.net, TDNetwork):
            raise GlassfitError(f"Only a TDNetwork can look ahead, not {self.net!r}.")
        check_is_fitted(self.net)
        count(0, len(FILTERS)).check("depth", self.depth)

    def predict_proba(self, boards: ArrayLike) -> Singles:
        """As the net's, but at this depth for every board."""
        return self._chances(checked_boards(boards), self.depth).T

    def rate(self, boards: ArrayLike) -> Singles:
        """The equity at this depth: the points that the maker of each board can expect."""
        return self.predict_proba(boards) @ OUTCOMES

    def choose(self, plays: ArrayLike) -> int:
        """Which of one roll's plays to make. It is quicker than `rate`, by the move filter."""
        if not len(boards := checked_boards(plays)):
            raise GlassfitError("There is no play to choose. `legal_plays` gives at least one.")
        equities, rows = self._equities(boards, 0), np.arange(len(boards))
        for depth, (most, margin) in enumerate(FILTERS[: self.depth], 1):
            leaders = np.argsort(-equities, kind="stable")[:most]
            rows = rows[leaders[equities[leaders] >= equities.max() - margin]]
            if len(rows) == 1:
                return int(rows[0])
            equities = self._equities(boards[rows], depth)
        return int(rows[equities.argmax()])

    def _equities(self, boards: Boards, depth: int) -> Singles:
        return OUTCOMES @ self._chances(boards, depth)

    def _chances(self, boards: Boards, depth: int) -> Singles:
        chances = self.net.progress_.network.chances(boards)
        live: Ints = np.flatnonzero(points_won(boards) == 0)
        for start in range(0, len(live) if depth else 0, AT_ONCE):
            some = live[start : start + AT_ONCE]
            theirs = self._chances(self._replies(boards[some]), depth - 1)
            chances[:, some] = theirs[::-1].reshape(len(OUTCOMES), -1, len(ROLLS)) @ ODDS
        return chances

    def _replies(self, boards: Boards) -> Boards:
        """The opponent's play for each board and roll."""
        check_interrupt()
        theirs = flipped(boards).repeat(len(ROLLS), axis=0)
        plays, bounds = all_plays(theirs, np.tile(ROLLS, (len(boards), 1)))
        return plays[best_plays(self.net.progress_.network, plays, bounds)]
