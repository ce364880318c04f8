"""A person against a backgammon player, in the terminal."""

import numpy as np

from glassfit.cli.output import heading, say, table
from glassfit.diagnostics import GlassfitError
from glassfit.reinforcement.backgammon import OPENING, flipped, legal_plays, pretrained
from glassfit.reinforcement.backgammon.games import Player, roll
from glassfit.reinforcement.backgammon.matches import player_for
from glassfit.reinforcement.backgammon.notation import Dice, describe, draw, parse
from glassfit.reinforcement.backgammon.rules import Boards, points_won

HINTS = 5
HELP = """\
You are X. You move down the numbers, from 24 to 1, and bear off at the bottom right.
Type a whole play on one line: 13/8 24/23, 24/13, 8/5(2) 6/3(2), bar/22 6/off.
Or type hint (the best plays), moves (all), a number from those lists, board, help or quit."""
WINS = {1: "1 point", 2: "a gammon: 2 points", 3: "a backgammon: 3 points"}


class Table:
    def __init__(self, opponent: Player | str, seed: int | None) -> None:
        self.random = np.random.default_rng(seed)
        self.opponent = player_for(opponent, self.random)
        self.coach = pretrained()

    def play(self, games: int) -> None:
        say(HELP)
        yours = theirs = 0
        try:
            for _ in range(games):
                points = self._game()
                yours, theirs = yours + max(points, 0), theirs - min(points, 0)
                heading(f"{'You win' if points > 0 else 'O wins'} {WINS[abs(points)]}.")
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
        best = plays[self.opponent.rate(plays).argmax()]
        text = describe(flipped(board), best, dice, facing=True)
        say(f"O rolls {dice[0]}-{dice[1]} and {f'plays {text}' if text else 'cannot move'}.")
        return flipped(best)

    def _your_turn(self, board: Boards, dice: Dice) -> Boards:
        plays = legal_plays(board, dice)
        if (plays[0] == board).all():
            say(f"You roll {dice[0]}-{dice[1]} and cannot move.")
            return board
        say(f"\n{draw(board)}\n")
        ranked = plays[np.argsort(-self.coach.rate(plays), kind="stable")]
        while (chosen := self._ask(board, dice, ranked)) is None:
            pass
        say(f"You play {describe(board, chosen, dice)}.")
        return chosen

    def _ask(self, board: Boards, dice: Dice, plays: Boards) -> Boards | None:
        """Obey one line. None if it made no play."""
        forced = f" Enter plays {describe(board, plays[0], dice)}." * (len(plays) == 1)
        line = input(f"You roll {dice[0]}-{dice[1]}.{forced} Your play: ").strip().lower()
        numbered: dict[str, Boards] = {str(number): play for number, play in enumerate(plays, 1)}
        match line:
            case "quit" | "q" | "exit":
                raise EOFError
            case "hint" | "h":
                self._list(board, dice, plays[:HINTS])
            case "moves" | "m":
                self._list(board, dice, plays)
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

    def _list(self, board: Boards, dice: Dice, plays: Boards) -> None:
        judged = zip(plays, self.coach.rate(plays), self.coach.predict_proba(plays), strict=True)
        rows = [
            [str(number), describe(board, play, dice), f"{equity:+.3f}"]
            + [f"{chances[part].sum():.1%}" for part in np.s_[:3, 1:3, 3:5]]
            for number, (play, equity, chances) in enumerate(judged, 1)
        ]
        table(["", "play", "equity", "win", "win gammon", "lose gammon"], rows, "><>>>>")
