"""Plays and boards as backgammon players write them: `24/18*/13`, `bar/22 6/off`, `8/5(2)`."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from glassfit.core.diagnostics import GlassfitError
from glassfit.reinforcement.backgammon import rules
from glassfit.reinforcement.backgammon.rules import BAR, Boards

Dice = tuple[int, int]
Stop = tuple[int, bool]  # a place on a checker's way (0 is off), and whether it hits there

STACK = 5  # checkers drawn on a point; a taller stack ends in its count
_PLACE = r"(?:bar|off|b|o|[0-9]{1,2})\*?"
_WAY = re.compile(rf"({_PLACE}(?:/{_PLACE}){{1,4}})(?:\(([1-4])\))?\*?")


def describe(before: Boards, after: Boards, dice: Dice, *, facing: bool = False) -> str:
    """The play from `before` to `after`. With `facing`, in the other player's point numbers."""

    def name(place: int, hits: bool) -> str:
        number = str(BAR - place if facing else place)
        return {BAR: "bar", 0: "off"}.get(place, number) + "*" * hits

    orders = [dice * 2] if dice[0] == dice[1] else [sorted(dice, reverse=True), sorted(dice)]
    ways = next(w for order in orders if (w := _ways(before, after, order)) is not None)
    texts = ["/".join(name(*stop) for stop in way) for way in ways]
    times = Counter(text.replace("*", "") for text in texts)
    firsts = {text.replace("*", ""): text for text in reversed(texts)}  # only the first one hits
    return " ".join(firsts[plain] + f"({n})" * (n > 1) for plain, n in times.items())


def _ways(before: Boards, after: Boards, dice: Sequence[int]) -> list[list[Stop]] | None:
    """Each moved checker's stops, if the dice in this order make `after`, back checkers first."""
    board = before.copy()
    ways: list[list[Stop]] = []
    for die in dice:
        surplus = np.flatnonzero(board > np.maximum(after, 0))
        if not len(surplus) or not rules.can_step(board, source := int(surplus[-1]), die):
            break
        target = max(source - die, 0)
        way = next((way for way in ways if way[-1][0] == source), None)
        if way is None:
            ways.append(way := [(source, False)])
        elif not way[-1][1]:
            way.pop()  # a stop on the way is worth naming only for a hit
        way.append((target, bool(target and board[target] == -1)))
        rules.step(board, source, die)
    return ways if np.array_equal(board, after) else None


def parse(text: str, board: Boards, dice: Dice) -> Boards:
    """The board after the play that `text` names, or an error that says why it isn't legal."""
    meant, plays = _made(text, board), rules.legal_plays(board, dice)
    if (plays == meant).all(axis=1).any():
        return meant
    # `24/13` also stands for a play that cannot help hitting on its way.
    alike = plays[np.where(meant < 0, plays <= 0, plays == meant)[:, 1:].all(axis=1)]
    if len(alike) == 1:
        return np.asarray(alike[0])
    if len(alike):
        options = " or ".join(describe(board, play, dice) for play in alike)
        raise GlassfitError(f"Say which way the checker goes: {options}.")
    if board[BAR] and meant[BAR] == board[BAR]:
        raise GlassfitError("You must enter from the bar first, as in bar/22.")
    if rules.borne_off(meant) > rules.borne_off(board) and meant[rules.HOME + 1 :].max() > 0:
        raise GlassfitError("You can bear off only when all your checkers are home.")
    raise GlassfitError(
        f"That is not a whole legal play of {dice[0]}-{dice[1]}. Give all of it on one line, as "
        f"in {describe(board, plays[0], dice)}."
    )


def _made(text: str, start: Boards) -> Boards:
    """What the steps in `text` would do, whatever the dice."""
    board = start.copy()
    for source, target in sorted(_steps(text), reverse=True):
        if not BAR >= source > target:
            raise GlassfitError("Your checkers go down the numbers, from bar or 24 to 1 or off.")
        if board[source] <= 0:
            raise GlassfitError(f"You have no checker on {'the bar' if source == BAR else source}.")
        if target and board[target] < -1:
            raise GlassfitError(f"Point {target} is blocked.")
        rules.step(board, source, source - target)
    return board


def _steps(text: str) -> list[tuple[int, int]]:
    tidy = re.sub(r"\s*[/-]\s*", "/", text.lower()).replace(" (", "(").replace(",", " ")
    steps: list[tuple[int, int]] = []
    for word in tidy.split():
        if not (way := _WAY.fullmatch(word)):
            raise GlassfitError("Write each move as from/to, as in 13/8 24/23. Or type help.")
        names = way[1].replace("*", "").split("/")
        places = [{"b": BAR, "o": 0}[name[0]] if name.isalpha() else int(name) for name in names]
        steps += list(pairwise(places)) * int(way[2] or 1)
    return steps


def draw(board: Boards) -> str:
    """The board with the mover as X, bearing off at the bottom right."""
    top, bottom = range(13, 25), range(12, 0, -1)

    def line(cells: list[str], edge: str = "|") -> str:
        left, right = ("".join(f"{cell:>2} " for cell in half) for half in (cells[:6], cells[6:12]))
        return f"{edge}{left}{edge}{cells[12]:^3}{edge}{right}{edge}"

    def checker(count: int, height: int) -> str:
        if height == STACK and abs(count) > STACK:
            return str(abs(count))
        return "" if abs(count) < height else "X" if count > 0 else "O"

    def half(points: range, bar: int) -> list[str]:
        heights = range(1, STACK + 1)
        return [line([checker(int(board[p]), h) for p in [*points, bar]]) for h in heights]

    def tally(side: str, seen: Boards) -> str:
        return f"  {side}: {rules.pips(seen)} pips, {rules.borne_off(seen)} off"

    border = "+" + "-" * 18 + "+---+" + "-" * 18 + "+"
    lines = [
        line([*map(str, top), ""], " "),
        border + tally("O", rules.flipped(board)),
        *half(top, BAR),
        line([""] * 12 + ["bar"]),
        *reversed(half(bottom, 0)),
        border + tally("X", board),
        line([*map(str, bottom), ""], " "),
    ]
    return "\n".join(text.rstrip() for text in lines)
