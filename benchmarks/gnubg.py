"""`python -m benchmarks.gnubg [NET]`: play a net against GNU Backgammon at 0-ply, without the cube.

The dice are ours, and each side starts half of the games. gnubg chooses its own plays, by its own
rules, and each must be legal by ours.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import glassfit
from glassfit.core.progress import progress
from glassfit.reinforcement.backgammon import OPENING, LookAhead, flipped, legal_plays, pretrained
from glassfit.reinforcement.backgammon.games import roll
from glassfit.reinforcement.backgammon.matches import MatchResult
from glassfit.reinforcement.backgammon.rules import points_won, step

PROGRAM = shutil.which("gnubg") or shutil.which("gnubg", path="/usr/games")

# Runs in gnubg's own Python. The evaluation is cubeless, 0-ply, deterministic and free of noise.
SERVER = """
import json, sys, gnubg
for setting in ["player 0 human", "player 1 human", "display off", "jacoby off", "cube use off"]:
    gnubg.command("set " + setting)
gnubg.command("new game")
cube, evaluation = gnubg.cubeinfo(), gnubg.evalcontext(0, 0, 1, 0, 0.0)
for line in sys.stdin:
    board, dice = json.loads(line)
    gnubg.command("set dice %d %d" % tuple(dice))
    print("\\nPLAY", list(gnubg.findbestmove(board, cube, evaluation)), flush=True)
"""


@contextmanager
def gnubg() -> Iterator[subprocess.Popen]:
    """gnubg in a home of its own, so that it neither reads nor changes the user's settings."""
    with tempfile.TemporaryDirectory() as home:
        script = Path(home, "server.py")
        script.write_text(SERVER)
        with subprocess.Popen(
            [PROGRAM, "--tty", "--quiet", "--no-rc", f"--python={script}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"HOME": home, "PATH": os.defpath},
            text=True,
        ) as process:
            yield process
            process.communicate()


def their_play(process, board, dice):
    sides = [np.maximum(side, 0)[1:].tolist() for side in (flipped(board), board)]
    print(json.dumps([sides, dice.tolist()]), file=process.stdin, flush=True)
    places = json.loads(next(line for line in process.stdout if line.startswith("PLAY"))[4:])
    after = board.copy()
    for source, target in zip(places[::2], places[1::2], strict=True):
        if source:
            step(after, source, source - target)
    if not (legal_plays(board, dice) == after).all(axis=1).any():
        raise RuntimeError(f"gnubg played {places} with {dice} on {board}, which we think illegal.")
    return after


def our_play(player, board, dice, times):
    plays, start = legal_plays(board, dice), time.process_time()
    chosen = player.choose(plays)
    times.append(time.process_time() - start)
    return plays[chosen]


def game(player, process, ours, random, times):
    """The net's points in one game. `ours` says whether it moves first."""
    board, dice = OPENING.copy(), roll(random, 1, opening=True)[0]
    while True:
        board = our_play(player, board, dice, times) if ours else their_play(process, board, dice)
        if points := points_won(board[None])[0]:
            return points if ours else -points
        board, dice, ours = flipped(board), roll(random, 1)[0], not ours


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gnubg", description=__doc__)
    parser.add_argument("net", nargs="?", help="a trained net's file; by default the shipped net")
    parser.add_argument("--games", type=int, default=2000)
    parser.add_argument("--depth", type=int, default=2, help="the net's look-ahead, in plies")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if not PROGRAM:
        parser.error("gnubg is not installed. On Debian: apt install gnubg")
    net = glassfit.load(options.net) if options.net else pretrained()
    player, random = LookAhead(net, options.depth), np.random.default_rng(options.seed)
    player.rate(OPENING)  # compiles, which is no part of a move's time
    points, times = [], []
    with gnubg() as process, progress("Playing", options.games) as advance:
        for number in range(options.games):
            points.append(game(player, process, number % 2 == 0, random, times))
            advance(1)
    result = MatchResult.of(np.array(points))
    print(f"Against GNU Backgammon at 0-ply, the net at {options.depth}-ply {result}.")
    print(f"A move took {1e3 * np.mean(times):.1f} ms of CPU, and at most {1e3 * max(times):.0f}.")


if __name__ == "__main__":
    main()
