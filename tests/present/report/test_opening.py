"""What the first screen and the terminal say, and that the charts agree with the tables."""

import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest

import glassfit
from glassfit.core.diagnostics import Finding
from glassfit.model.report import Score
from glassfit.present.report.charts import Chart
from glassfit.present.report.fit import figures, opening
from glassfit.present.report.fit import view as fit
from glassfit.present.report.page import Row
from glassfit.selection.assessment import assess

RNG = np.random.default_rng(0)
A, B, C, NOISE = RNG.normal(size=(4, 300))
TOWN = RNG.choice(["Brig", "Sion"], 300)
Y = 3 * A - 2 * B + 2 * (TOWN == "Sion") + NOISE


@pytest.fixture(scope="module")
def sound():
    return glassfit.fit({"a": A, "b": B, "c": C, "town": TOWN, "y": Y}, "y", models="linear,knn")


def charts_of(model):
    blocks = fit.page(model._fitted).blocks
    every = [one for b in blocks for one in (b.blocks if isinstance(b, Row) else [b])]
    return {chart.title: chart for chart in every if isinstance(chart, Chart)}


def test_a_sound_model_is_trusted_and_its_three_drivers_have_direction_and_size(sound):
    assert opening.verdict(sound._fitted).tone == "good"
    told = dict(opening.matters(sound._fitted)[1].items)
    assert list(told) == ["a", "b", "town"]
    for name, verb, slope in ("a", "rises", 3), ("b", "falls", -2):
        pattern = rf"As it goes from (\S+) to (\S+), the predicted y {verb} from (\S+) to (\S+)\."
        x0, x1, y0, y1 = map(float, re.fullmatch(pattern, told[name]).groups())
        assert (y1 - y0) / (x1 - x0) == pytest.approx(slope, abs=0.15)
    high, low = re.search(
        r'\((\S+)\) for "Sion" and lowest \((\S+)\) for "Brig"', told["town"]
    ).groups()
    assert float(high) - float(low) == pytest.approx(2, abs=0.3)


def test_the_terminal_keeps_the_order_on_one_screen(sound):
    text = sound.summary()
    parts = [
        "clearly beat a plain guess",
        "against",
        "What matters most",
        "The chosen model",
        "Assessed on",
    ]
    places = [" ".join(text.split()).index(part) for part in parts]
    assert places == sorted(places)
    assert len(text.splitlines()) <= 20


@pytest.mark.parametrize(
    ("table", "headline"),
    [
        (
            {"a": A, "copy": 2 * Y, "y": Y},
            'Don\'t trust these scores yet: "copy" gives the answer away.',
        ),
        ({"a": A, "b": B, "y": NOISE}, "Don't rely on this model: it is not measurably better"),
    ],
)
def test_a_leak_or_a_lack_of_signal_comes_first(table, headline):
    model = glassfit.fit(table, "y", models="linear")
    page = fit.page(model._fitted)
    assert page.verdict.tone == "stop"
    assert page.verdict.headline.startswith(headline)
    assert model.summary().startswith(headline)
    assert headline in " ".join(model.explain().split())


def doubted(model, findings=(), **changes):
    report = model._fitted.report
    changes["scores"] = report.assessment.scores | changes.get("scores", {})
    assessment = replace(report.assessment, **changes)
    report = replace(report, findings=findings, assessment=assessment)
    return opening.verdict(replace(model._fitted, report=report, pooled=None))


def test_weak_evidence_is_not_called_trustworthy(sound):
    found, guess = sound._fitted.report.assessment, sound._fitted.report.baseline["rmse"].value
    missed = tuple(replace(band, covered=0.6) for band in found.coverage)
    verdicts = {
        "did not beat": doubted(sound, scores={"rmse": Score(1.1 * guess, 0, 2 * guess)}),
        "uncertain": doubted(sound, scores={"rmse": Score(0.8 * guess, 0, 1.01 * guess)}),
        "only slightly": doubted(sound, scores={"rmse": Score(0.97 * guess, 0, 0.99 * guess)}),
        "only 12 rows": doubted(sound, rows=12),
        "run high": doubted(sound, predicted=found.predicted + 1),
        "surer than": doubted(sound, coverage=missed),
        "copies": doubted(sound, findings=(Finding("duplicates", (), "Some repeat."),)),
    }
    for phrase, verdict in verdicts.items():
        assert verdict.tone != "good"
        assert phrase in verdict.headline


def test_one_large_miss_does_not_hide_a_lead_that_is_far_ahead(sound):
    rmse, mae = (sound._fitted.report.baseline[name].value for name in ("rmse", "mae"))
    wide = {"rmse": Score(0.35 * rmse, 0.2 * rmse, 1.1 * rmse)}
    assert doubted(sound, scores=wide).tone == "good"
    unsure = doubted(sound, scores=wide | {"mae": Score(0.3 * mae, 0, 1.1 * mae)})
    assert "uncertain" in unsure.headline
    assert f"to {1.1 * rmse:.4g}, and that of the guess was {rmse:.4g}." in unsure.text


def test_a_column_without_a_term_is_named():
    noise = {f"n{i}": values for i, values in enumerate(np.random.default_rng(1).random((4, 300)))}
    model = glassfit.fit({"a": A, "y": 3 * A + NOISE} | noise, "y", models="lasso")
    unread = set(noise) - set(model._fitted.model.columns)
    named = re.search(r"has no term for (.*?)\. A later", " ".join(model.explain().split()))[1]
    assert set(re.findall(r'"(\w+)"', named)) == unread


def test_a_wide_log_loss_does_not_hide_a_clear_lead_in_accuracy(examples):
    model = glassfit.fit(examples / "penguins.csv", "species", models="linear")
    assert "uncertain" not in opening.verdict(model._fitted).headline


def test_a_ranking_is_not_taken_for_right_answers():
    a, noise = np.random.default_rng(0).normal(size=(2, 3000))
    model = glassfit.fit(
        {"a": a, "y": np.where(a + 1.5 * noise > 2.4, "yes", "no")},
        "y",
        models="linear",
        test_size=0.6,
    )
    assert "go by its probabilities" in opening.verdict(model._fitted).headline


def test_a_slight_but_sure_lead_is_called_slight():
    a, noise = np.random.default_rng(0).normal(size=(2, 4000))
    table = {"a": a, "y": np.where(a + 3.5 * noise > 2.7, "yes", "no")}
    model = glassfit.fit(table, "y", models="linear", test_size=0.3)
    scores = model._fitted.report.assessment.scores
    assert scores["log_loss"].upper > model._fitted.report.baseline["log_loss"].value
    assert "only slightly better" in opening.verdict(model._fitted).headline


def test_each_curve_shows_the_leaderboard_s_score(sound):
    scores = {entry["name"]: entry["value"] for entry in sound.result["leaderboard"]}
    curves = {title: chart for title, chart in charts_of(sound).items() if ": " in title}
    for title in "Learning curve: linear", "Complexity: knn":
        _, validation, ring = curves[title].marks
        assert ring.y == [scores[title.split()[-1]]]
        assert validation.y[validation.x == ring.x[0]] == pytest.approx(ring.y)
    assert set(curves["Complexity: linear"].marks[-1].y) == {scores["linear"]}


def test_the_caption_of_the_effects_names_the_rows_behind_them(sound):
    assert "up to 100 training rows" in figures.about_effects(sound._fitted)


def test_with_time_the_test_rows_are_drawn_in_order_five_to_a_point():
    days = np.datetime64("2024-01-01") + RNG.permutation(300)
    model = glassfit.fit({"day": days, "a": A, "y": Y}, "y", time="day", models="linear")
    actual, _ = charts_of(model)["Actual and predicted over time"].marks
    latest = np.argsort(days)[-60:].reshape(12, 5)
    assert_allclose(actual.x, days[latest].astype("M8[ms]").astype(float).mean(axis=1))
    assert_allclose(actual.y, Y[latest].mean(axis=1))


def test_with_time_a_class_s_share_is_drawn_by_period():
    happened = Y > 1
    table = {"step": np.arange(300), "a": A, "y": np.where(happened, "yes", "no")}
    model = glassfit.fit(table, "y", time="step", models="linear")
    actual, _ = charts_of(model)["Actual and predicted over time"].marks
    assert_allclose(actual.y, happened[-60:].reshape(2, 30).mean(axis=1))


def test_a_list_is_whole_rows_and_its_precision_has_an_interval(dataset_of):
    chance = np.linspace(0.99, 0.01, 141)
    rows = dataset_of((np.arange(141) < 14).astype(int))
    rows = replace(rows, task=replace(rows.task, positive=1))
    _, tenth, fifth, *_ = assess(rows, np.c_[1 - chance, chance], ()).lists
    assert (tenth.rows, tenth.precision, tenth.recall) == (14, 1, 1)
    assert_allclose(tenth.interval, binomtest(14, 14).proportion_ci())
    assert_allclose(fifth.interval, binomtest(14, 28).proportion_ci())


def test_a_blank_in_a_column_without_a_term_is_said_not_to_count():
    model = glassfit.fit({"a": A, "c": C, "y": 3 * A + NOISE}, "y", models="lasso")
    found = model.evaluate({"a": A[:3], "c": [None, 0.0, 0.1], "y": Y[:3]})["findings"]
    (message,) = (one["message"] for one in found if one["code"] == "imputed")
    assert message.endswith("in 1 row. The model has no term for it.")


@pytest.mark.parametrize("positive", [None, "rare"])
def test_the_advice_on_a_rare_class_can_be_followed(positive):
    y = np.where(A > 1.7, "rare", np.where(B > 0, "up", "down"))
    model = glassfit.fit({"a": A, "b": B, "y": y}, "y", models="linear", positive=positive)
    (message,) = (one.message for one in model.findings if one.code == "imbalance")
    assert ("set `threshold`" if positive else "fit with `positive`") in message
