import csv
import io

import numpy as np
import polars as pl
import pytest

import glassfit

COSTS = {"cost_false_positive": 5, "cost_false_negative": 20}
FLAGS = ["--cost-false-positive", 5, "--cost-false-negative", 20]


def table(rows, seed, noise=1.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    z = 2 * x + noise * rng.logistic(size=rows)
    return pl.DataFrame({"x": x, "left": np.where(z > 1, "Yes", "No"), "z": z, "price": 100 + z})


def fitted(target, **options):
    return glassfit.fit(table(300, 0), target, features="x", models="linear", **options)


@pytest.fixture(scope="module")
def churn():
    return fitted("left")


@pytest.fixture(scope="module")
def price():
    return fitted("price")


def test_costs_set_the_threshold_and_each_rule_s_cost_is_counted(churn):
    new = table(500, 1)
    rows, result = churn.predict(new, **COSTS), churn.evaluate(new, **COSTS)
    assert rows.equals(churn.predict(new, threshold=0.2))
    assert result["threshold"] == 0.2
    assert result["recall"] == churn.evaluate(new, threshold=0.2)["recall"]
    p, left = rows["probability_Yes"], rows["left"] == "Yes"
    rules = result["costs"]["rules"]
    for rule, cutoff in {"threshold": 0.2, "half": 0.5, "everyone": 0, "no_one": 2}.items():
        cost = 5 * ((p >= cutoff) & ~left).sum() + 20 * ((p < cutoff) & left).sum()
        assert rules[rule]["cost"] == cost
        assert rules[rule]["saving"] == cost - rules["threshold"]["cost"]


def test_the_commands_say_the_threshold_and_what_it_saves(churn, cli):
    churn.save("model")
    table(500, 1).write_csv("new.csv")
    text = " ".join(cli("evaluate", "model", "new.csv", *FLAGS).out.split())
    rules = churn.evaluate("new.csv", **COSTS)["costs"]["rules"]
    for rule, words in {
        "half": "from 0.5",
        "everyone": "on everyone",
        "no_one": "on no one",
    }.items():
        assert f"saves {rules[rule]['saving']:,.0f} against acting {words}" in text
    run = cli("predict", "model", "new.csv", *FLAGS)
    assert run.err.splitlines()[-1] == "These costs set the threshold to 0.2."
    rows = list(csv.DictReader(io.StringIO(run.out)))
    assert all((r["prediction"] == "Yes") == (float(r["probability_Yes"]) >= 0.2) for r in rows)


def test_a_threshold_that_does_worse_is_not_said_to_save(churn, cli):
    churn.save("model")
    table(200, 1).with_columns(left=pl.lit("No")).write_csv("new.csv")
    text = " ".join(cli("evaluate", "model", "new.csv", *FLAGS).out.split())
    assert text.count("loses") == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cost_false_positive": 1}, "Give both"),
        (COSTS | {"threshold": 0.3}, "not both"),
        (COSTS | {"cost_false_negative": -1}, "`cost_false_negative` is -1"),
        (COSTS | {"cost_false_positive": np.nan}, "`cost_false_positive` is nan"),
        (dict.fromkeys(COSTS, 0), "both 0"),
    ],
)
def test_costs_that_set_no_threshold_are_refused(churn, options, cause):
    for run in (churn.predict, churn.evaluate):
        with pytest.raises(glassfit.GlassfitError, match=cause):
            run("never read.csv", **options)


def test_costs_need_a_positive_class(price, examples):
    with pytest.raises(glassfit.GlassfitError, match='need classes, and "price" is a number'):
        price.predict({"x": 0}, **COSTS)
    three = glassfit.fit(examples / "penguins.csv", "species", models="baseline")
    with pytest.raises(glassfit.GlassfitError, match="need a fit with `positive`"):
        three.evaluate(examples / "penguins.csv", **COSTS)


def test_only_positive_amounts_get_a_percentage_error(price):
    new = table(100, 1)
    expected = (price.predict(new)["prediction"] / new["price"] - 1).abs().mean()
    assert price.evaluate(new)["mape"]["value"] == pytest.approx(expected)
    assert "mape" not in price.evaluate(new.with_columns(price=pl.col("z").clip(0)))
    assert f"{price.result['test']['mape']['value']:.1%}" in price.summary()


@pytest.mark.parametrize(
    ("noise", "verdict"), [(1, "within chance of"), (3, "worse than"), (0.1, "better than")]
)
def test_the_new_score_stands_beside_the_one_from_fit(price, cli, noise, verdict):
    price.save("model")
    table(200, 1, noise).write_csv("new.csv")
    result, text = price.evaluate("new.csv"), cli("evaluate", "model", "new.csv").out
    assert result["at_fit"] == price.result["test"]
    line = next(line for line in text.splitlines() if line.startswith("  RMSE")).split()
    assert [line[1], line[5]] == [f"{r['rmse']['value']:.4g}" for r in (result, result["at_fit"])]
    assert f"The RMSE is {verdict} what fit measured" in text
