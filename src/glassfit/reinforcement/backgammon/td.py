"""TD(λ): a network learns backgammon by playing itself, told nothing but how each game ended.

Both sides choose the play that the network rates highest; the dice do the exploring. The chances
V(t) that it gave to the board of turn t are then moved towards the λ-return,

    G(t) = (1 − λ) · V(t + 1) + λ · G(t + 1)        G(last turn) = the result,

seen each turn from the other side. This is TD(λ) in its forward view: summed over a game, the
updates are those of eligibility traces, with no trace to decay at every move.

Games are played in rounds. A round's dice and step size depend only on the seed and on the number
of games before it, so training can stop after any round and go on as if it never had.
"""

from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from glassfit.core import storage
from glassfit.core.arrays import Mask, Singles
from glassfit.core.diagnostics import Certificate
from glassfit.core.parameters import FRACTION, check_parameters, count
from glassfit.core.progress import progress
from glassfit.core.storage.marks import (
    Dims,
    FiniteFloat,
    Ge,
    Le,
    NonNegativeFloat,
    NonNegativeInt,
    StoredAs,
)
from glassfit.neural.activations import check_trainable
from glassfit.numerics.jit import kernel
from glassfit.numerics.threads import one_blas_thread
from glassfit.reinforcement.backgammon.games import play_games
from glassfit.reinforcement.backgammon.matches import GAMES, match
from glassfit.reinforcement.backgammon.network import INPUTS, OUTCOMES, ValueNetwork
from glassfit.reinforcement.backgammon.patterns import PATTERNS
from glassfit.reinforcement.backgammon.rules import checked_boards, points_won

ROUND = 100  # games between changes of the player
BATCH = 256  # boards per gradient step
FIRST_STEP, HALF_STEP_AT = 3e-3, 30_000  # the step size falls as 1 / (1 + games / HALF_STEP_AT)
POLISH_STEP, PATTERN_HASTE = 1.2e-3, 3  # the patterns start from nothing, so they step further
FORGETTING = 0.01  # of the running mean of squared gradients
MOST_UNITS = 2048
TEST_GAMES = 400
SHIPPED = Path(__file__).with_name("net.glassfit")


@kernel()
def lambda_returns(chances: Singles, over: Mask, decay: float) -> Singles:
    """The target for each column of `chances`, which follow the turns of game after game."""
    outcomes, turns = chances.shape
    targets = np.empty((outcomes, turns), dtype=np.float32)
    for t in range(turns - 1, -1, -1):
        for ours in range(outcomes):
            theirs = outcomes - 1 - ours
            if over[t]:
                targets[ours, t] = chances[ours, t]
            else:
                later = decay * targets[theirs, t + 1]
                targets[ours, t] = (1 - decay) * chances[theirs, t + 1] + later
    return targets


@storage.stored("td-progress")
@dataclass(frozen=True)
class Progress:
    """All that training needs in order to go on."""

    seed: NonNegativeInt
    games: NonNegativeInt
    network: ValueNetwork
    # `mean_squares`: of the gradient, for each row of W, Vᵀ and b.
    mean_squares: Annotated[tuple[Annotated[Singles, Dims("*", 1), Ge(0)], ...], Dims(3)]

    def _is_consistent(self) -> bool:
        return list(map(len, self.mean_squares)) == list(map(len, self.network.weights))

    def with_patterns(self) -> Self:
        """The same player, with the further inputs at no weight."""
        rows = [(0, INPUTS + PATTERNS - len(self.network.hidden)), (0, 0)]
        network = replace(self.network, hidden=np.pad(self.network.hidden, rows))
        squares = np.pad(self.mean_squares[0], rows, "maximum"), *self.mean_squares[1:]
        return replace(self, network=network, mean_squares=squares)

    def after_round(self, games: int, decay: float, step: float | None = None) -> Self:
        random = np.random.default_rng([self.seed, self.games])
        boards = play_games(self.network, self.network, games, random).boards
        over = points_won(boards) > 0
        targets = lambda_returns(self.network.chances(boards), over, decay)
        turns = random.permutation(np.flatnonzero(~over))
        step = step or FIRST_STEP / (1 + self.games / HALF_STEP_AT)
        learner = self._descend(self.network.inputs(boards[turns]), targets[:, turns], step)
        return replace(learner, games=self.games + games)

    def _descend(self, x: Singles, targets: Singles, step: float) -> Self:
        """One pass of RMSprop. Each input has its own step size, since many are seldom on.

        Patterns are far from 0 on average, so a net that has them steps as if its inputs were
        centred, and its biases take up the difference.
        """
        weights = [array.copy() for array in self.network.weights]
        squares = [array.copy() for array in self.mean_squares]
        network = ValueNetwork(self.network.activation, *weights)
        hidden, biases = weights[0], weights[0][INPUTS - 1]
        centre = x.mean(axis=0) if network.sees_patterns else np.zeros(INPUTS, dtype=np.float32)
        centre[INPUTS - 1] = 0
        steps = [np.full((len(array), 1), step, dtype=np.float32) for array in weights]
        steps[0][INPUTS:] *= PATTERN_HASTE
        for start in range(0, len(x), BATCH):
            batch = slice(start, start + BATCH)
            gradients = network.gradients(x[batch], targets[:, batch])
            gradients[0][:] -= centre[:, None] * gradients[0][INPUTS - 1]
            before = centre @ hidden
            for weight, gradient, square, size in zip(
                weights, gradients, squares, steps, strict=True
            ):
                square += FORGETTING * (np.mean(gradient**2, axis=1, keepdims=True) - square)
                weight -= size / np.sqrt(square + 1e-4) * gradient
            biases += before - centre @ hidden
        return replace(self, network=network, mean_squares=tuple(squares))


@storage.stored("td-certificate")
@dataclass(frozen=True)
class StrengthCertificate(Certificate):
    """Self-play proves nothing about best play, so this is a measurement on fresh games."""

    win_rate: Annotated[NonNegativeFloat, Le(1)]
    win_rate_interval: tuple[Annotated[NonNegativeFloat, Le(1)], Annotated[NonNegativeFloat, Le(1)]]


@storage.stored("td-network")
@dataclass(eq=False, repr=False)
class TDNetwork(BaseEstimator):
    """A backgammon player that learns by self-play.

    Parameters
    ----------
    games, trace_decay : int, float
        How many games `fit` plays, and λ.
    hidden_units, activation : int, str
        The hidden layer's width, and any of `glassfit.neural.ACTIVATIONS` but "step".
    random_state, trace : int, RandomState or None, bool
        The seed, and whether `trace_` gets (games, win rate) each time that the games double.

    Attributes
    ----------
    n_games_, certificate_ : int, StrengthCertificate
        The games played so far, and the win rate against the heuristic.

    Examples
    --------
    >>> TDNetwork(10, hidden_units=4, random_state=0).fit().partial_fit(5).n_games_
    15
    """

    games: int = 200_000
    _: KW_ONLY
    hidden_units: int = 80
    activation: str = "relu"
    trace_decay: float = 0.5
    random_state: Any = None
    trace: bool = False

    progress_: Progress = field(init=False)
    trace_: Annotated[
        list[tuple[int, float]] | None, StoredAs(list[tuple[FiniteFloat, FiniteFloat]] | None)
    ] = field(init=False)
    certificate_: StrengthCertificate = field(init=False)

    def fit(self) -> Self:
        """Start from random weights, and play `games` games."""
        return self._train(self._untrained(), self.games, [])

    def partial_fit(self, games: int) -> Self:
        """Play that many more games."""
        if hasattr(self, "progress_"):
            return self._train(self.progress_, games, list(self.trace_ or []))
        return self._train(self._untrained(), games, [])

    def polish(self, games: int) -> Self:
        """Give a trained net shots, primes and the race as inputs, and play that many more games.

        λ is 0, and the step size starts afresh and falls evenly to nothing.
        """
        check_is_fitted(self)
        return self._train(self.progress_.with_patterns(), games, list(self.trace_ or []), True)

    def _untrained(self) -> Progress:
        check_parameters(self, hidden_units=count(most=MOST_UNITS))
        check_trainable(self.activation)
        seed = int(check_random_state(self.random_state).randint(2**31))
        random = np.random.default_rng([seed, 0, 1])
        network = ValueNetwork.untrained(self.hidden_units, self.activation, random)
        return Progress(seed, 0, network, tuple(np.ones_like(w[:, :1]) for w in network.weights))

    def _train(
        self, state: Progress, games: int, trace: list[tuple[int, float]], polish: bool = False
    ) -> Self:
        GAMES.check("games", games)
        check_parameters(self, trace_decay=FRACTION)
        with one_blas_thread(), progress("Self-play", games) as advance:
            for done in range(0, games, ROUND):
                size = min(ROUND, games - done)
                if polish:
                    state = state.after_round(size, 0.0, POLISH_STEP * (1 - done / games))
                else:
                    state = state.after_round(size, float(self.trace_decay))
                if self.trace and (not trace or state.games >= 2 * trace[-1][0]):
                    trace.append((state.games, _certificate(state).win_rate))
                advance(size)
            self.certificate_ = _certificate(state)
        self.progress_, self.trace_ = state, trace if self.trace else None
        return self

    @property
    def n_games_(self) -> int:
        return self.progress_.games

    def predict_proba(self, boards: ArrayLike) -> Singles:
        """For the maker of each board, the chances of scoring +1, +2, +3, −3, −2 and −1."""
        check_is_fitted(self)
        return self.progress_.network.chances(checked_boards(boards)).T

    def rate(self, boards: ArrayLike) -> Singles:
        """The equity: the points that the maker of each board can expect."""
        return self.predict_proba(boards) @ OUTCOMES


def _certificate(state: Progress) -> StrengthCertificate:
    result = match(state.network, "heuristic", TEST_GAMES, random_state=state.seed)
    claim = f"After {state.games:,} games of self-play, against the heuristic it {result}."
    return StrengthCertificate(False, claim, result.win_rate, result.win_rate_interval)


def pretrained() -> TDNetwork:
    """The net that comes with glassfit.

    Returns
    -------
    TDNetwork
        A fresh copy, which `partial_fit` can train further.

    Examples
    --------
    >>> pretrained().certificate_.win_rate > 0.6
    True
    """
    network: TDNetwork = storage.read(SHIPPED)
    return network
