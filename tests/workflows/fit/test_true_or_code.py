"""A value that looks like a code is blanked only on strong evidence, and a doubt is passed on."""

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit.model.features.code_evidence import Evidence

ROWS = 1500
A, B, NOISE = np.random.default_rng(0).normal(size=(3, ROWS))
RANDOM, PREDICTED = np.arange(ROWS) % 20 == 0, A + NOISE / 2 > 1.3
TRUE, DOUBTED, BLANK, BLANK_IN_DOUBT = (False, True), (False, False), (True, True), (True, False)


CASES = {
    "a total loss": (PREDICTED, -100, 8 + 2 * B, TRUE),
    "a total loss as a share": (PREDICTED, -1, 0.08 + B / 50, TRUE),
    "a loss that two columns predict": (A + B > 2, -100, 8 + 2 * NOISE, TRUE),
    "a total loss at random": (RANDOM, -100, 8 + 2 * B, DOUBTED),
    "a lost stake at random": (RANDOM, -1, 0.08 + B / 100, DOUBTED),
    "three recoveries": (np.arange(ROWS) < 3, -200, (A > 1) * 900 * np.exp(B), TRUE),
    "a fee": (PREDICTED, 999, 100 + 20 * B, DOUBTED),
    "a limit that the tail runs up to": (
        np.exp(9 + 1.3 * B) > 99999,
        99999,
        np.exp(9 + 1.3 * B),
        TRUE,
    ),
    "a limit beyond the tail": (RANDOM, 9999, np.exp(5 + 0.6 * B), DOUBTED),
    "no pressure": (RANDOM, 0, 120 + 10 * B, DOUBTED),
    "no sales when shut": (A > 1, 0, 120 + 10 * B, TRUE),
    "mostly no claim": (~RANDOM, 0, 120 + 10 * B, TRUE),
    "-999": (RANDOM, -999, 25 + 2 * B, BLANK),
    "-999 among costs": (RANDOM, -999, np.exp(8 + B), BLANK),
    "-999 that is predicted": (PREDICTED, -999, 25 + 2 * B, BLANK_IN_DOUBT),
    "999.9": (RANDOM, 999.9, 120 + 10 * B, BLANK),
    "999 in one arm": (RANDOM & (A > 0), 999, 120 + 10 * B, BLANK_IN_DOUBT),
    "far beyond a tail": (RANDOM, 999999, np.exp(5 + 0.6 * B), BLANK),
    "99 on a scale": (RANDOM, 99, np.arange(ROWS) % 7 + 1, BLANK),
    "-1 for an age": (RANDOM, -1, (50 + 9 * B).round(), BLANK),
}


@pytest.mark.parametrize("case", CASES)
def test_each_kind_of_value_gets_its_ruling(case):
    where, value, rest, expected = CASES[case]
    frame = pl.DataFrame({"a": A, "b": B, "y": np.where(where, value, rest).astype(float)})
    rulings = [(one.blank, one.sure) for one in Evidence(frame).rulings("y")]
    assert (rulings or [TRUE]) == [expected]


def test_cells_that_are_missing_together_do_not_bear_each_other_out():
    columns = {
        name: np.where(RANDOM, -200, 25 + x) for name, x in {"a": A, "b": B, "y": NOISE}.items()
    }
    (ruling,) = Evidence(pl.DataFrame(columns)).rulings("y")
    assert (ruling.blank, ruling.sure) == BLANK


def test_a_total_loss_is_learned_and_scored():
    table = {"a": A, "y": np.where(PREDICTED, -100, 8 + B)}
    model = glassfit.fit(table, "y", models="additive")
    assert model.result["rows"] == ROWS
    assert model.predict({"a": 2.3})["prediction"].item() < -85


def test_a_rare_fee_is_not_left_out_as_wild():
    table = {"a": A, "y": np.where(np.sort(A)[-11] < A, 9999, 400 + 5 * B)}
    assert glassfit.fit(table, "y", models="linear").result["rows"] == ROWS


def test_a_doubt_travels_until_the_user_settles_it(reopened):
    table = {"a": A, "y": np.where(RANDOM, 0, 120 + 15 * A + B)}
    model = glassfit.Model(reopened(glassfit.fit(table, "y", models="linear")._fitted))
    assert "with care" in model.summary()
    with pytest.warns(glassfit.GlassfitWarning, match='0 in "y" is kept as a number'):
        model.predict({"a": 0})
    assert not glassfit.fit(table, "y", models="linear", wild="keep")._fitted.doubts


def test_rows_that_are_left_out_are_said_to_have_what_they_have():
    def said(findings):
        return next(one["message"] for one in findings if one["code"] == "blank_target")

    y = np.where(RANDOM, -999, 25 + A + B)
    model = glassfit.fit({"a": A, "y": y}, "y", models="linear")
    assert '"y" is -999, which counts as missing' in said(model.result["findings"])
    for cells, words in [
        ([-999], "is -999,"),
        ([None], "is blank."),
        ([-999, None], "blank or -999"),
    ]:
        later = {"a": A[: 50 + len(cells)], "y": [*(25 + A[:50]).tolist(), *cells]}
        assert words in said(model.evaluate(later)["findings"])
