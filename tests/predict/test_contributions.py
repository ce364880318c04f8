from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit

import glassfit
from glassfit.core.diagnostics import collect_warnings
from glassfit.model import shapley
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.expressions.tree import numbers
from glassfit.model.profile import NumberSummary

RELEASED = Path(__file__).parents[1] / "released" / "format-1"
FEATURES = ["a", "b", "town"]


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    a, b, noise = rng.normal(size=(3, rows))
    town = rng.choice(["Brig", "Chur", "Sion"], rows, p=[0.6, 0.3, 0.1])
    y = 10 + 3 * a - b + 2 * (town == "Chur") + noise
    three = np.array(["low", "mid", "top"])[np.digitize(y, [9, 12])]
    targets = {"y": y, "price": np.exp(y / 5), "two": np.where(y > 12, "a", "b"), "three": three}
    return pl.DataFrame({"a": a, "b": b, "town": town} | targets)


def explained(model, rows, **options):
    with collect_warnings():
        return model.predict(rows, contributions=True, **options)


def parts(rows):
    return rows.select("^contribution_.*$")


def total(rows):
    return parts(rows).to_numpy().sum(axis=1)


def probability(model, rows):
    """Of the class that is explained."""
    result = model.result
    names = (
        [result["positive"]] * rows.height if len(result["classes"]) == 2 else rows["prediction"]
    )
    return np.array([rows[f"probability_{name}"][i] for i, name in enumerate(names)])


@pytest.fixture(scope="module")
def linear():
    return glassfit.fit(table(300), "y", features=FEATURES, models="linear", transform="none")


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.glassfit")), ids=lambda path: path.stem)
def test_every_family_s_contributions_add_up_even_from_format_1(path):
    model = glassfit.load(path)
    rows = explained(model, pl.read_parquet(RELEASED / "rows.parquet")[:12], reasons=1)
    link = model._fitted.model.link.name
    if link == "threshold" and len(model.result["classes"]) == 2:
        said = rows["prediction"].cast(str) == model.result["positive"]
        assert list(total(rows) > 0) == list(said)
    elif link == "threshold":
        frame = rows.select(model.result["features"])
        scores = Evaluator(frame)(model._fitted.model.scores)
        assert_allclose(total(rows), scores.max(axis=1), rtol=1e-6)
    elif "classes" in model.result:
        assert_allclose(expit(total(rows)), probability(model, rows), rtol=1e-9)
    else:
        predicted = rows["prediction"].to_numpy()
        assert_allclose(total(rows), np.log(predicted) if link == "log" else predicted, atol=1e-9)
    assert rows["reason_1"].null_count() == (0 if model._fitted.model.terms else 12)


def test_a_line_s_contribution_is_its_slope_times_the_distance_from_the_mean(linear):
    training, new = table(300), table(5, seed=1)
    rows = explained(linear, new)
    slope = next(t["coefficient"] for t in linear.explanation["terms"] if t["columns"] == ["a"])
    assert sorted(parts(rows).columns) == [f"contribution_{n}" for n in ("a", "b", "base", "town")]
    assert_allclose(rows["contribution_a"], slope * (new["a"] - training["a"].mean()))
    assert_allclose(rows["contribution_base"], explained(linear, training)["prediction"].mean())


def test_the_odds_are_the_positive_class_s_when_it_sorts_first():
    model = glassfit.fit(table(300), "two", features=FEATURES, models="linear")
    rows = explained(model, table(300))
    assert model.result["positive"] == "a"
    assert_allclose(expit(total(rows)), rows["probability_a"], rtol=1e-9)
    assert_allclose(parts(rows).drop("contribution_base").mean().row(0), 0, atol=1e-10)


def test_of_many_classes_the_answer_is_explained_wherever_the_threshold_puts_it():
    model = glassfit.fit(table(300), "three", features=FEATURES, models="linear", positive="mid")
    rows = explained(model, table(50, seed=1), threshold=0.05, reasons=1)
    assert (probability(model, rows) < 0.3).any()
    assert_allclose(total(rows), logit(probability(model, rows)), atol=1e-6)
    assert all(
        f'that three is "{k}", ' in why for k, why in rows.select("prediction", "reason_1").rows()
    )


def test_what_the_limits_hold_back_is_one_more_part(linear):
    held = replace(linear._fitted, model=replace(linear._fitted.model, low=0.0, high=15.0))
    new = {"a": [-9, 0, 9], "b": [0, 0, 0], "town": ["Brig"] * 3}
    rows = explained(glassfit.Model(held), new, reasons=2)
    assert rows["prediction"].gather([0, 2]).to_list() == [0, 15]
    assert_allclose(total(rows), rows["prediction"], atol=1e-12)
    assert list(np.sign(rows["contribution_(limits)"])) == [1, 0, -1]
    assert rows["reason_2"][2].startswith(
        "the prediction is held within its limits: lowers the predicted y"
    )


def test_a_pair_has_its_own_part_and_a_column_named_base_loses_nothing():
    data = table(200).select(base="a", b="b", y=pl.col("a") * pl.col("b") + pl.col("y") / 100)
    rows = explained(glassfit.fit(data, "y", models="polynomial"), data, prefix="our_")
    names = [name.removeprefix("our_contribution_") for name in rows.columns[4:-1]]
    assert sorted(names) == ["b", "base", "base × b", "base_"]
    assert_allclose(rows[:, 4:-1].sum_horizontal(), rows["our_prediction"], atol=1e-12)


def test_an_opaque_model_s_parts_are_centred_repeatable_and_called_estimates():
    training = table(150)
    model = glassfit.fit(training, "y", features=["a", "b"], models="knn")
    with pytest.warns(glassfit.GlassfitWarning, match="are estimates"):
        rows = model.predict(training, contributions=True, reasons=1)
    assert_allclose(total(rows), rows["prediction"])
    assert_allclose(parts(rows).drop("contribution_base").mean().row(0), 0, atol=1e-9)
    assert np.corrcoef(rows["contribution_a"], training["a"])[0, 1] > 0.95
    assert_allclose(parts(explained(model, training[[140, 7]])), parts(rows[[140, 7]]), atol=1e-12)
    assert rows["reason_1"].str.ends_with("(estimated)").all()


@pytest.mark.parametrize("cells", [1 << 21, 500])
def test_sampled_shapley_values_are_exact_up_to_pairs(cells, monkeypatch):
    monkeypatch.setattr(shapley, "CELLS_AT_ONCE", cells)
    start, row = np.array([1.0, -2, 0.5, 4]), np.array([3.0, 1, -1, 7])
    columns = [
        NumberSummary(name, np.array([1.0, 0]), 1, np.zeros(0), np.array([x]), x, False)
        for name, x in zip("abcd", start, strict=True)
    ]

    def f(a, b, c, _):
        return a * b + c * c * a + b

    exact = np.zeros(4)
    for order in permutations(range(4)):
        x = start.copy()
        for j in order:
            before, x[j] = f(*x), row[j]
            exact[j] += (f(*x) - before) / 24
    sampled = shapley.Shapley(f(*map(numbers, "abcd")), columns)
    assert_allclose(sampled(pl.DataFrame([row], list("abcd"), orient="row"))[0, :, 0], exact)


def test_a_model_without_a_profile_predicts_and_says_why_it_gives_no_reasons(linear, reopened):
    bare = glassfit.Model(reopened(replace(linear._fitted, profile=None)))
    assert bare.predict(table(30))["prediction"].equals(linear.predict(table(30))["prediction"])
    with pytest.raises(glassfit.GlassfitError, match="no summary of its training rows"):
        bare.predict(table(30), reasons=1)


def test_a_profile_of_other_columns_is_refused(linear, reopened):
    profile = linear._fitted.profile
    with pytest.raises(glassfit.GlassfitError, match="do not fit together"):
        reopened(replace(linear._fitted, profile=replace(profile, columns=profile.columns[1:])))


@pytest.mark.parametrize("link", ["log", "logit"])
def test_an_additive_model_of_counts_or_shares_adds_up_on_its_link_s_scale(link, reopened):
    rng = np.random.default_rng(0)
    x, day = rng.normal(size=300), np.datetime64("2022-01-01") + rng.integers(0, 900, 300)
    options = ["bus", "car", "tram", "boat"]
    rides = ["; ".join(rng.choice(options, rng.integers(1, 4), False)) for _ in range(300)]
    score = 2 * np.sin(x) + 2 * np.char.count(rides, "tram") + day.astype(int) / 500 - 40
    y = rng.poisson(np.exp(score)) if link == "log" else expit(score + rng.normal(0, 0.2, 300))
    data = pl.DataFrame({"x": pl.Series(x).scatter(range(9), None), "day": day, "rides": rides})
    model = glassfit.fit(data.with_columns(y=y), "y", models="additive", task="regression", folds=2)
    rows = explained(glassfit.Model(reopened(model._fitted)), data, reasons=3)
    assert model.explanation["link"] == link
    assert_allclose({"log": np.exp, "logit": expit}[link](total(rows)), rows["prediction"])
    assert_allclose(parts(rows).drop("contribution_base").mean().row(0), 0, atol=1e-9)
    told = pl.concat_str("^reason_.*$", ignore_nulls=True).str.contains('rides has "tram"')
    assert rows.select(told).to_series().to_list() == ["tram" in cell for cell in rides]
