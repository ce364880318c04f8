"""A person against a backgammon player, in the terminal."""

from typing import NamedTuple

import numpy as np

from glassfit.cli.output import heading, say, table
from glassfit.core.arrays import Ints, Singles
from glassfit.core.diagnostics import GlassfitError, counted
from glassfit.reinforcement.backgammon import OPENING, LookAhead, flipped, legal_plays, pretrained
from glassfit.reinforcement.backgammon.games import Player, best_plays, roll
from glassfit.reinforcement.backgammon.matches import player_for
from glassfit.reinforcement.backgammon.network import OUTCOMES
from glassfit.reinforcement.backgammon.notation import Dice, describe, draw, parse
from glassfit.reinforcement.backgammon.rules import Boards, points_won

HINTS = 5
HELP = """\
You are X. You move down the numbers, from 24 to 1, and bear off at the bottom right.
Type a whole play on one line: 13/8 24/23, 24/13, 8/5(2) 6/3(2), bar/22 6/off.
Or type hint (the best plays), moves (all), a number from those lists, board, help or quit."""
WINS = {1: "1 point", 2: "a gammon: 2 points", 3: "a backgammon: 3 points"}


class Ranking(NamedTuple):
    """One roll's plays, best first. Only the leaders repay the deepest look."""

    plays: Boards
    chances: Singles
    depths: Ints

    @staticmethod
    def of(plays: Boards, coach: LookAhead) -> "Ranking":
        chances = LookAhead(coach.net, 1).predict_proba(plays)
        order = np.argsort(-chances @ OUTCOMES, kind="stable")
        plays, chances = plays[order], chances[order]
        chances[:HINTS] = coach.predict_proba(plays[:HINTS])
        depths = np.where(np.arange(len(plays)) < HINTS, coach.depth, 1)
        order = np.lexsort((-chances @ OUTCOMES, -depths))
        return Ranking(plays[order], chances[order], depths)


class TerminalMatch:
    def __init__(self, opponent: Player | str, seed: int | None) -> None:
        self.random = np.random.default_rng(seed)
        self.opponent = player_for(opponent, self.random)
        self.coach = LookAhead(pretrained())
        self.costs: list[float] = []  # of the plays in this game for which the person had a choice

    def play(self, games: int) -> None:
        say(HELP)
        if isinstance(self.opponent, LookAhead):
            say(f"O plays at {self.opponent.depth}-ply.")
        yours = theirs = 0
        try:
            for _ in range(games):
                self.costs.clear()
                points = self._game()
                yours, theirs = yours + max(points, 0), theirs - min(points, 0)
                heading(f"{'You win' if points > 0 else 'O wins'} {WINS[abs(points)]}.")
                if self.costs:
                    choices = counted(len(self.costs), "choice")
                    say(f"Your {choices} cost {sum(self.costs):.3f} points in all.")
                if games > 1:
                    say(f"The score: you {yours}, O {theirs}.")
        except EOFError:
            say("\nYou left the game.")

    def _game(self) -> int:
        """The person's points. `board` is always as the person sees it."""
        board, dice = OPENING.copy(), self._roll(opening=True)
        yours = dice[0] > dice[1]
        say(f"\nYou roll {dice[0]} and O rolls {dice[1]}: {'you start' if yours else 'O starts'}.")
        while True:
            dice = max(dice), min(dice)
            board = self._your_turn(board, dice) if yours else self._their_turn(board, dice)
            ours, theirs = points_won(np.array([board, flipped(board)]))
            if ours or theirs:
                say(f"\n{draw(board)}\n")
                return int(ours - theirs)
            yours, dice = not yours, self._roll()

    def _roll(self, opening: bool = False) -> Dice:
        first, second = roll(self.random, 1, opening=opening)[0]
        return int(first), int(second)

    def _their_turn(self, board: Boards, dice: Dice) -> Boards:
        plays = legal_plays(flipped(board), dice)
        best = plays[best_plays(self.opponent, plays, np.array([0, len(plays)]))[0]]
        text = describe(flipped(board), best, dice, facing=True)
        say(f"O rolls {dice[0]}-{dice[1]} and {f'plays {text}' if text else 'cannot move'}.")
        return flipped(best)

    def _your_turn(self, board: Boards, dice: Dice) -> Boards:
        plays = legal_plays(board, dice)
        if (plays[0] == board).all():
            say(f"You roll {dice[0]}-{dice[1]} and cannot move.")
            return board
        say(f"\n{draw(board)}\n")
        ranked = Ranking.of(plays, self.coach)
        while (chosen := self._ask(board, dice, ranked)) is None:
            pass
        say(f"You play {describe(board, chosen, dice)}.")
        if len(plays) > 1:
            self._review(board, dice, ranked.plays[0], chosen)
        return chosen

    def _review(self, board: Boards, dice: Dice, best: Boards, chosen: Boards) -> None:
        """Compare the person's play with the best one, judging both at the same depth."""
        cost = float(self.coach.rate(best)[0] - self.coach.rate(chosen)[0])
        self.costs.append(max(cost, 0))
        if cost < 0.0005:
            say("The net finds no better play.")
        else:
            say(f"That costs {cost:.3f} points against {describe(board, best, dice)}.")

    def _ask(self, board: Boards, dice: Dice, ranked: Ranking) -> Boards | None:
        """Obey one typed line, and return the play that it made, if any."""
        plays = ranked.plays
        forced = f" Enter plays {describe(board, plays[0], dice)}." * (len(plays) == 1)
        line = input(f"You roll {dice[0]}-{dice[1]}.{forced} Your play: ").strip().lower()
        numbered: dict[str, Boards] = {str(number): play for number, play in enumerate(plays, 1)}
        match line:
            case "quit" | "q" | "exit":
                raise EOFError
            case "hint" | "h":
                self._list(board, dice, ranked, HINTS)
            case "moves" | "m":
                self._list(board, dice, ranked, len(plays))
            case "board":
                say(draw(board))
            case "" if forced:
                return numbered["1"]
            case "help" | "?" | "":
                say(HELP)
            case _:
                try:
                    return numbered[line] if line in numbered else parse(line, board, dice)
                except GlassfitError as error:
                    say(str(error))
        return None

    def _list(self, board: Boards, dice: Dice, ranked: Ranking, count: int) -> None:
        rows = [
            [str(number), describe(board, play, dice), f"{chances @ OUTCOMES:+.3f}"]
            + [f"{chances[part].sum():.1%}" for part in np.s_[:3, 1:3, 3:5]]
            + [str(depth)]
            for number, (play, chances, depth) in enumerate(zip(*ranked, strict=True), 1)
        ]
        table(
            ["", "play", "equity", "win", "win gammon", "lose gammon", "ply"],
            rows[:count],
            "><>>>>>",
        )
