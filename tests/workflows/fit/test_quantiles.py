"""Quantiles: against the true ones, and on awkward targets."""

import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import mean_pinball_loss

import glassfit
from glassfit import GlassfitError
from glassfit.core.diagnostics import collect_warnings
from glassfit.predict.account import Account
from glassfit.present.explain.drivers import sentence

LEVELS = np.array([0.1, 0.5, 0.9])
LAWS = {
    "spread that grows": lambda a, b: stats.norm(10 + 4 * a, np.exp(b)),
    "a skewed amount": lambda a, b: stats.lognorm(0.4 + 0.3 * b, scale=np.exp(2 * a)),
    "long tails below 0": lambda a, b: stats.t(3, -5 * a, 1 + b),
}


def drawn(law, rows, seed):
    random = np.random.default_rng(seed)
    a, b, noise = random.uniform(0, 2, (3, rows))
    table = pl.DataFrame({"a": a, "b": b, "noise": noise, "y": law(a, b).rvs(random_state=random)})
    return table, law(a[:, None], b[:, None]).ppf(LEVELS)


def fit(table, quantiles=LEVELS, **options):
    return glassfit.fit(table, "y", quantiles=quantiles, validation_size=0.3, **options)


def quantiles(model, table):
    with collect_warnings():
        return model.predict(table).select("^quantile_.*$").to_numpy()


def pinball(table, predicted):
    pairs = zip(LEVELS, predicted.T, strict=True)
    return np.mean([mean_pinball_loss(table["y"], own, alpha=level) for level, own in pairs])


@pytest.fixture(scope="module")
def table():
    return drawn(LAWS["spread that grows"], 1500, seed=0)[0]


@pytest.fixture(scope="module")
def model(table):
    return fit(table)


@pytest.mark.parametrize("name", LAWS)
def test_they_are_nearly_as_good_as_the_true_ones(name):
    model, (new, truth) = fit(drawn(LAWS[name], 3000, seed=1)[0]), drawn(LAWS[name], 20_000, seed=2)
    found = quantiles(model, new)
    under = new["y"].to_numpy()[:, None] <= found
    assert pinball(new, found) < 1.02 * pinball(new, truth)
    assert_allclose(under.mean(axis=0), LEVELS, atol=0.02)
    assert_allclose(under[new["b"] > 1.5].mean(axis=0), LEVELS, atol=0.04)


def test_they_never_cross_even_far_from_the_training_rows(table):
    model = fit(table, [0.99, 0.01, 0.5, 0.501, 0.3])
    far = pl.DataFrame(np.random.default_rng(0).normal(0, 50, (500, 3)), ["a", "b", "noise"])
    assert (np.diff(quantiles(model, far)) >= 0).all()


def test_a_row_that_is_extreme_in_every_column_gets_no_wider_a_spread_than_was_seen():
    random = np.random.default_rng(0)
    X = random.uniform(size=(2000, 6))
    table = pl.DataFrame(X).with_columns(y=random.normal(size=2000) * np.exp(X.sum(axis=1)))
    model = fit(table)
    corner = pl.DataFrame(np.ones((1, 6)))
    assert quantiles(model, corner)[0, -1] < 1.1 * quantiles(model, table)[:, -1].max()
    found = model.predict(table, contributions=True)
    assert_allclose(found.select("^contribution_.*$").sum_horizontal(), found["prediction"])


def test_a_floor_of_zeros_and_a_cap_are_kept_and_covered():
    def rows(count, seed):
        table = drawn(lambda a, b: stats.norm(3 * a - 2, 1 + b), count, seed)[0]
        return table.with_columns(pl.col("y").clip(0, 4))

    model, new = fit(rows(2000, 0)), rows(10_000, 1)
    found, y, scores = quantiles(model, new), new["y"].to_numpy()[:, None], model.evaluate(new)
    assert (found.min(), found.max()) == (0, 4)
    assert ((y < found).mean(axis=0) < LEVELS + 0.02).all()
    assert ((y <= found).mean(axis=0) > LEVELS - 0.02).all()
    assert_allclose([scores[f"coverage_{q}"]["value"] for q in LEVELS], LEVELS, atol=0.02)


def test_the_scores_are_the_pinball_loss_and_the_shares_covered(model, table):
    scores, found = model.evaluate(table), quantiles(model, table)
    assert scores["pinball"]["value"] == pytest.approx(pinball(table, found))
    assert scores["coverage_0.9"]["value"] == pytest.approx((table["y"] <= found[:, 2]).mean())


def test_the_spread_has_terms_of_its_own(model):
    sentences = [term["sentence"] for term in model.explanation["terms"]]
    assert len(sentences) == 2
    assert any("centre of y rises" in text and " a" in text for text in sentences)
    assert any("spread of y rises" in text and " b" in text for text in sentences)


def test_the_prediction_is_the_median_or_the_only_quantile(model, table):
    both = model.predict(table)
    assert both["prediction"].equals(both["quantile_0.5"])
    one = fit(table, 0.9).predict(table)
    assert one.columns[4:] == ["prediction", "quantile_0.9", "caution"]
    assert_allclose(one["prediction"], both["quantile_0.9"])


def test_a_direction_holds_for_every_quantile(table):
    grid = pl.DataFrame({"a": 1.0, "b": np.linspace(0, 2, 50), "noise": 1.0})
    assert (np.diff(quantiles(fit(table, increasing="b"), grid), axis=0) >= -1e-12).all()


@pytest.mark.parametrize("most", [1, 2, 3])
def test_the_centre_and_the_spread_share_the_terms_allowed(most):
    law = lambda a, b: stats.norm(8 * a + 3 * b**2, np.exp(a))  # noqa: E731
    model, new = fit(drawn(law, 2000, 0)[0], max_terms=most), drawn(law, 10_000, 1)[0]
    assert len(model.explanation["terms"]) == most
    under = new["y"].to_numpy()[:, None] <= quantiles(model, new)
    assert_allclose(under.mean(axis=0), LEVELS, atol=0.03)


def test_the_baseline_has_the_rows_own_quantiles(table):
    wanted = np.quantile(table["y"], LEVELS, method="weibull")
    assert_allclose(quantiles(fit(table, models="baseline"), table[:1])[0], wanted)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantiles": "10,90"}, "shares between 0 and 1"),
        ({"quantiles": "high"}, "one or more numbers"),
        ({"quantiles": []}, "one or more numbers"),
        ({"exposure": "a"}, "is for a model of the mean"),
        ({"event": "a"}, "not both"),
        ({"metric": "rmse"}, "Use pinball"),
    ],
)
def test_bad_options_are_refused(table, options, message):
    with pytest.raises(GlassfitError, match=message):
        fit(table, **options)


def test_the_commands_fit_and_predict(cli, table):
    table[:400].write_csv("rows.csv")
    done = cli("fit", "rows.csv", "--target", "y", "--quantiles", "0.9,0.1", "--json")
    assert json.loads(done.out)["quantiles"] == [0.1, 0.9]
    assert (
        ",prediction,quantile_0.1,quantile_0.9," in cli("predict", "rows.glassfit", "rows.csv").out
    )


def test_a_validation_draws_the_coverage_by_band_and_no_lone_dot(model, table, tmp_path):
    new = drawn(LAWS["spread that grows"], 800, seed=3)[0]
    model.evaluate(new, report=tmp_path / "new.html")
    page = (tmp_path / "new.html").read_text("utf-8")
    assert "True quantiles would follow" in page
    assert "Each dot is a band" not in page
    assert glassfit.compare(model, fit(table, max_terms=1), new).result["double_lift"] == []


def test_an_export_says_which_quantile_the_prediction_is(model, tmp_path):
    model.export(sql=tmp_path / "m.sql")
    text = (tmp_path / "m.sql").read_text("utf-8")
    assert "prediction: the median of y" in text
    assert "quantile_0.9: the 0.9 quantile of y" in text


def test_the_summary_says_what_moves_the_spread(model):
    assert "The spread of y rises" in " ".join(str(model).split())
    assert "plus the sum of 0" not in model.explain()


def test_a_column_that_only_widens_is_told_by_the_quantile_that_it_moves():
    model = fit(drawn(lambda a, b: stats.gamma(4, 30 * a - 4 * (1 + b), 1 + b), 3000, seed=0)[0])
    told = {one.name: sentence(model._fitted, one) for one in Account(model._fitted).drivers}
    assert "the median of y rises" in told["a"]
    assert "the 0.9 quantile of y rises" in told["b"]


def test_the_reasons_name_an_option_of_a_cell():
    random = np.random.default_rng(0)
    ways = [";".join(random.permutation(["bus", "car", "tram", "foot"])[:2]) for _ in range(400)]
    y = 5 * np.array(["car" in way for way in ways]) + random.normal(size=400)
    model = fit(pl.DataFrame({"ways": ways, "y": y}))
    with collect_warnings():
        (reason,) = model.predict({"ways": "bus;car"}, reasons=1)["reason_1"]
    assert reason.startswith('ways has "car"')
    assert "raises" in reason
