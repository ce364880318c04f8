"""What is said first is true of the model as a whole, however its formula is coded."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

import glassfit


@pytest.fixture(scope="module")
def people():
    random, n = np.random.default_rng(8), 150
    columns = {"age": random.uniform(55, 65, n), "group": random.choice(["a", "b"], n)}
    columns |= {"code": random.integers(1, 4, n), "dose": random.integers(1, 7, n)}
    columns |= {"smoke": random.integers(2, size=n), "noise": random.normal(size=n)}
    return pl.DataFrame(columns).with_columns(b=1 * (pl.col("group") == "b"))


def fitted(people, effect, formula, **options):
    return glassfit.regress(people.with_columns(y=effect + pl.col("noise")), formula, **options)


def headlines(model):
    return {one["column"]: one["text"] for one in model.result["headlines"]}


def page(model, tmp_path):
    model.report(tmp_path / "report.html")
    return (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("group", ["group", "b"])
def test_a_group_is_clear_though_its_coefficient_at_age_0_is_not(group, people, tmp_path):
    model = fitted(people, 2 * pl.col("b"), f"y ~ age * {group}")
    assert all(one["p_value"] > 0.05 for one in model.result["coefficients"])
    assert list(headlines(model)) == [group]
    average = model.result["marginal_effects"][1]["estimate"]
    assert average == pytest.approx(2, abs=0.4)
    assert f"a mean y that is {average:.3g} higher" in headlines(model)[group]
    shown = page(model, tmp_path)
    assert "None is clear" not in shown
    assert "Where age is" not in shown


def test_headlines_do_not_depend_on_where_zero_lies(people):
    effect = pl.col("b") * (pl.col("age") - 60) / 2
    shifted = people.with_columns(pl.col("age") - 60)
    ours = headlines(fitted(people, effect, "y ~ age * group"))
    assert ours == headlines(fitted(shifted, pl.col("b") * pl.col("age") / 2, "y ~ age * group"))
    assert "varies with age" in ours["group"]


def test_a_curve_with_no_average_slope_is_clear(people):
    model = fitted(people, (pl.col("age") - 60) ** 2 / 5, "y ~ age + I(age^2) + smoke")
    assert "Tested together" in headlines(model)["age"]
    assert "smoke" not in headlines(model)


def test_one_lucky_level_of_many_is_no_headline():
    random = np.random.default_rng(2)
    y = random.normal(size=250) + 0.6 * (np.arange(250) % 25 == 7)
    table = {"shop": [f"s{k % 25}" for k in range(250)], "y": y}
    model = glassfit.regress(table, "y ~ shop")
    assert min(one["p_value"] for one in model.result["coefficients"][1:]) < 0.05
    assert headlines(model) == {}


def test_a_sentence_holds_only_where_there_are_rows(people):
    def sentence(table, formula):
        coefficients = fitted(table, pl.col("smoke"), formula).result["coefficients"]
        return next(one["sentence"] for one in coefficients if one["term"] == "smoke")

    assert sentence(people, "y ~ smoke * code") is None
    assert sentence(people.with_columns(b=2 * pl.col("b") - 1), "y ~ smoke * b") is None
    assert sentence(people, "y ~ smoke * b").startswith("Where b is 0")
    centred = people.with_columns(pl.col("age") - 60)
    assert sentence(centred, "y ~ smoke * age").startswith("Where age is 0")


@pytest.mark.parametrize(
    ("effect", "formula", "doubted"),
    [
        (1.0 * (pl.col("code") == 2), "y ~ code + age", ["code"]),
        (-0.5 * (pl.col("code") > 1), "y ~ smoke * code", ["code"]),
        (1.0 * (pl.col("code") == 2), "y ~ factor(code) + smoke", []),
        (0.5 * pl.col("dose"), "y ~ dose", []),
        (pl.col("dose") + 2.0 * (pl.col("dose") == 3), "y ~ dose", ["dose"]),
    ],
)
def test_a_slope_on_what_may_be_a_code_points_to_factor(effect, formula, doubted, people, tmp_path):
    model = fitted(people, effect, formula)
    found = [f for f in model.findings if f.code == "coded_slope"]
    assert [f.columns[0] for f in found] == doubted
    assert all(f"factor({f.columns[0]})" in f.message for f in found)
    assert ("No check put" in page(model, tmp_path)) != bool(doubted)


@pytest.mark.parametrize("spanning", ["0 + group + age", "0 + age + b + I(1 - b)"])
def test_levels_that_span_the_intercept_change_no_summary(spanning, people):
    effect = 100 + pl.col("age") / 5
    ours, plain = (fitted(people, effect, f"y ~ {terms}") for terms in (spanning, "group + age"))
    for name in ("r2", "adjusted_r2", "aic"):
        assert ours.result[name] == pytest.approx(plain.result[name])
    tests = [[test["p_value"] for test in m.result["joint_tests"]] for m in (ours, plain)]
    assert tests[0] == pytest.approx(tests[1])
    assert list(headlines(ours)) == ["age"]


def test_regress_and_summary_give_one_answer(people):
    X, y = people["age", "smoke"].to_numpy(), people["noise"].to_numpy()
    result = glassfit.regress(people, "noise ~ age + smoke", se="hc3").result
    summary = glassfit.LinearRegression().fit(X, y).summary(X, y, cov_type="HC3")
    theirs = sm.OLS(y, sm.add_constant(X)).fit(cov_type="HC3", use_t=True).pvalues
    assert [one["p_value"] for one in result["coefficients"]] == pytest.approx(theirs)
    assert summary.p_values == pytest.approx(theirs)
    assert summary.statistics == pytest.approx({name: result[name] for name in summary.statistics})
