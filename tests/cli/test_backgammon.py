import io
import re
from pathlib import Path

import pytest

import glassfit
from glassfit.cli.commands import backgammon
from glassfit.reinforcement import GridWorld, QLearning
from glassfit.reinforcement.backgammon import TDNetwork

SMALL = ("backgammon", "train", "--hidden-units", 8)


def test_match_reports_rates_with_intervals(cli):
    command = ("backgammon", "match", "--opponent", "random", "--games", 200)
    result = cli(*command, "--json").json
    lower, upper = result["win_rate_interval"]
    assert result["games"] == 200
    assert 0.95 < lower < result["win_rate"] <= upper
    assert f"won {result['win_rate']:.1%} ({lower:.1%} to {upper:.1%}) of 200" in cli(*command).out
    lower, upper = result["points_per_game_interval"]
    assert 2 < lower < result["points_per_game"] < upper


def test_interrupted_training_resumes_to_the_same_file(cli, monkeypatch):
    assert cli(*SMALL, "--games", 250, "--out", "whole", "--json").json["games"] == 250
    partial_fit = TDNetwork.partial_fit

    def interrupted(net, games):
        if hasattr(net, "progress_"):
            raise KeyboardInterrupt
        return partial_fit(net, games)

    with monkeypatch.context() as patch:
        patch.setattr(backgammon, "CHECKPOINT", 100)
        patch.setattr(TDNetwork, "partial_fit", interrupted)
        assert cli(*SMALL, "--games", 250, "--out", "parts").code != 0
    assert glassfit.load("parts").n_games_ == 100
    assert cli(*SMALL, "--games", 250, "--out", "parts", "--resume").code == 0
    assert Path("parts").read_bytes() == Path("whole").read_bytes()

    assert "already played 250" in cli(*SMALL, "--games", 200, "--out", "parts", "--resume").err
    assert "cannot change" in cli(*SMALL, "--seed", 1, "--out", "parts", "--resume").err
    against = cli("backgammon", "match", "whole", "--games", 50, "--json").json
    facing = cli("backgammon", "match", "--opponent", "whole", "--games", 50, "--json").json
    assert against["win_rate"] < 0.2 < 0.8 < facing["win_rate"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "--out", "agent"], "--resume"),
        (["train", "--out", "agent", "--resume"], "not a backgammon net"),
        (["train", "--out", "nowhere/net"], "no folder"),
        (["match", "--opponent", "randum"], 'Did you mean "random"'),
        (["match", "--games", 0], "--games"),
        (["play", "--opponent", "agent"], "not a backgammon net"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(cli, arguments, message):
    glassfit.save(QLearning(20, random_state=0).fit(GridWorld(["SG"])), "agent")
    run = cli("backgammon", *arguments)
    assert (run.code, run.out) == (2, "")
    assert message in run.err
    assert isinstance(glassfit.load("agent"), QLearning)


@pytest.fixture
def play(cli, monkeypatch):
    def run(typed, *arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        result = cli("backgammon", "play", "--seed", 0, *arguments)
        assert result.code == 0
        return result.out

    return run


def test_following_the_hints_beats_a_random_player(play):
    shown = play("1\n" * 300, "--opponent", "random", "--games", 2)
    assert shown.count("You win") == shown.count("X: 0 pips, 15 off") == 2
    assert re.search(r"The score: you [2-6], O 0\.\n$", shown)


def test_a_mistake_is_explained_and_a_hint_can_be_typed_back(play):
    shown = play("nonsense\n23/22\nhint\nquit\n")
    assert "from/to" in shown
    assert "no checker on 23" in shown
    assert "You play" not in shown
    hinted = re.search(r"\n +2  (.+?) +[-+]\d", shown)[1]
    assert f"You play {hinted}." in play(hinted + "\n")


def test_a_play_costs_what_the_hints_say(play):
    shown = play("hint\n3\n1\nquit\n")
    hints = re.findall(r"\n +\d  (.+?) +([-+]\d\.\d+)", shown)
    cost, better = re.search(r"That costs (\S+) points against (.+)\.", shown).groups()
    assert better == hints[0][0]
    assert float(cost) == pytest.approx(float(hints[0][1]) - float(hints[2][1]), abs=0.0016)
    assert "O plays at 2-ply" in shown
    assert "The net finds no better play" in shown


def test_a_match_states_each_depth(cli):
    assert (
        cli(*SMALL, "--games", 100, "--polish", 100, "--out", "net", "--json").json["games"] == 200
    )
    shown = cli("backgammon", "match", "--opponent", "net", "--games", 2, "--depth", 1).out
    assert "Against net at 0-ply, the shipped net at 1-ply won" in shown
    assert "Only a net" in cli("backgammon", "match", "--opponent-depth", 1).err
