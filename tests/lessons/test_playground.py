import numpy as np
import pytest

from glassfit import GlassfitError
from glassfit.lessons.playground import CELLS, LEARNERS, ClickedPoint, play

X, Y = np.random.default_rng(0).random((2, 80))
# Colour 2 is on top and colour 0 below, with a gap; nobody has painted colour 1.
BANDS = [
    ClickedPoint(x, 0.6 * (n % 2) + 0.4 * y, 2 * (n % 2), n % 5 == 0)
    for n, (x, y) in enumerate(zip(X, Y, strict=True))
]
RISE = [
    ClickedPoint(x, 0.2 + 0.6 * x + 0.02 * (y - 0.5), 0, n % 4 == 0)
    for n, (x, y) in enumerate(zip(X, Y, strict=True))
]


@pytest.mark.parametrize("learner", LEARNERS["classes"], ids=lambda learner: learner.name)
def test_each_learner_colours_the_top_and_the_bottom(learner):
    played = play("classes", learner.name, len(learner.values) * 2 // 3, BANDS)
    colours = np.argmax(played["fit"], axis=1).reshape(CELLS, CELLS)
    assert (colours[CELLS // 5, CELLS // 2], colours[-CELLS // 5, CELLS // 2]) == (2, 0)
    assert played["train"] == "0.0% wrong"


@pytest.mark.parametrize("learner", LEARNERS["curve"], ids=lambda learner: learner.name)
def test_each_learner_follows_a_rise(learner):
    heights = play("curve", learner.name, len(learner.values) - 1, RISE)["fit"]
    quarter = len(heights) // 4
    assert [heights[quarter], heights[-quarter]] == pytest.approx([0.35, 0.65], abs=0.04)


def test_test_points_are_scored_and_not_learned_from():
    swapped = [p._replace(colour=2 - p.colour) if p.held_out else p for p in BANDS]
    before, after = (play("classes", "knn", 6, points) for points in (BANDS, swapped))
    assert (before["test"], after["test"]) == ("0.0% wrong", "100.0% wrong")
    assert before["fit"] == after["fit"]


def test_the_setting_moves_the_fit():
    errors = [play("curve", "linear", step, RISE)["train"] for step in (0, 3, 6)]
    stiff, middling, free = (float(error.removeprefix("RMSE ")) for error in errors)
    assert stiff > middling > free


@pytest.mark.parametrize(
    ("name", "step", "points", "cause"),
    [
        ("linear", 0, [], "at least 4"),
        ("linear", 0, BANDS[::2], "second colour"),
        ("linear", 99, BANDS, "no setting"),
        ("linaer", 0, BANDS, 'mean "linear"'),
    ],
)
def test_what_cannot_be_fitted_says_why(name, step, points, cause):
    with pytest.raises(GlassfitError, match=cause):
        play("classes", name, step, points)
