"""A prediction is a mean, every term is real, and every term makes sense alone."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import glassfit
from benchmarks.truth.contenders import ours
from benchmarks.truth.measures import measured
from benchmarks.truth.tables import made_up
from glassfit import AdditiveClassifier, AdditiveRegressor


@pytest.fixture(params=[0, 1])
def rng(request):
    return np.random.default_rng(request.param)


def means(values, segment):
    return [np.mean(values[segment == name]) for name in np.unique(segment)]


def slope(model, name):
    term = model.terms_[name]
    return np.polyfit(term["knots"], term["values"], 1)[0]


def test_a_slice_of_the_benchmark_keeps_its_targets():
    tables = [made_up(seed, fewest=400, most=3000) for seed in range(500, 540)]
    found = [measured(table, ours(table)) for table in tables]
    bias = np.concatenate([one["bias"] for one in found])
    assert abs(bias.mean()) < 0.25
    assert np.sqrt(np.mean(bias**2)) < 1.15
    assert np.mean([one["false"] for one in found]) < 0.5
    assert np.mean([one["missed"] for one in found]) < 0.6
    assert 0.92 < np.mean([share for one in found for share in one["covered"].values()]) < 0.98


def test_rare_counts_keep_their_segments_rates(rng):
    segment, years = rng.choice(["a", "b"], 30_000), rng.uniform(0.05, 1, 30_000)
    y = rng.poisson(years * np.where(segment == "a", 0.05, 0.1))
    X = pl.DataFrame({"segment": segment, "years": years, "noise": rng.random(30_000).round(2)})
    predicted = AdditiveRegressor(exposure="years").fit(X, y).predict(X)
    assert_allclose(means(predicted, segment), means(y, segment), rtol=0.02)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma", "tweedie"])
def test_a_heavy_tail_does_not_move_its_segments_mean(rng, family):
    sigma = np.repeat([0.6, 1.8], 8000)
    y = rng.lognormal(np.log(1000) - sigma**2 / 2, sigma)
    X = pl.DataFrame({"segment": sigma.astype(str), "noise": rng.random(len(y))})
    predicted = AdditiveRegressor(family=family).fit(X, y).predict(X)
    assert_allclose(means(predicted, sigma), 1000, rtol=0.1)


def test_rare_large_losses_stay_with_the_group_that_has_them(rng):
    group = rng.choice(["a", "b"], 20_000)
    y = rng.normal(40, 10, 20_000) + 2000 * ((group == "a") & (rng.random(20_000) < 0.03))
    X = pl.DataFrame({"group": group, "noise": rng.random(20_000)})
    model = AdditiveRegressor().fit(X, y)
    assert_allclose(means(model.predict(X), group), means(y, group), rtol=0.02)


def test_a_few_skewed_claims_and_only_noise_give_one_flat_rate():
    terms = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = pl.DataFrame({"years": rng.uniform(0.1, 1, 600), "noise": rng.normal(size=600)})
        y = (rng.random(600) < 0.1 * X["years"].to_numpy()) * rng.lognormal(7, 1.2, 600)
        terms += "noise" in AdditiveRegressor(exposure="years").fit(X, y).terms_
    assert terms <= 3


def test_rare_counts_give_a_gentle_curve_few_degrees_of_freedom(rng):
    x = rng.uniform(0, 10, 30_000).round(2)
    y = rng.poisson(0.05 * np.exp(0.6 * np.sin(x / 2)))
    model = AdditiveRegressor(family="poisson").fit(x[:, None], y)
    assert model.certificate_.degrees_of_freedom["x0"] < 5.5
    curve = model.terms_["x0"]
    assert np.abs(np.diff(curve["values"]) / np.diff(curve["knots"])).max() < 0.5  # truly 0.3


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_unequal_weights_bring_in_no_idle_columns(classes):
    false = 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X, w = rng.normal(size=(2000, 5)), np.where(rng.random(2000) < 0.1, 10, 1)
        y = np.sin(2 * X[:, 0]) + rng.normal(0, 0.5, 2000)
        y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y
        terms = (AdditiveClassifier if classes else AdditiveRegressor)().fit(X, y, w).terms_
        assert "x0" in terms
        false += len(terms) - 1
    assert false <= 2


def test_the_weights_of_a_tally_count_as_cases():
    x, yes = np.tile(np.arange(6.0), 2), np.repeat([0, 1], 6)
    chance = expit(0.1 * x)
    cases = np.round(2000 * np.where(yes, chance, 1 - chance))
    model = AdditiveClassifier().fit(x[:, None], yes, cases)
    assert_allclose(model.predict_proba(x[:, None])[:, 1], chance, atol=0.005)


def test_hundreds_of_idle_columns_stay_out(rng):
    X = rng.normal(size=(2000, 500))
    y = rng.normal(X[:, 7] + np.sin(2 * X[:, 200]) + np.abs(X[:, 450]))
    terms = set(AdditiveRegressor().fit(X, y).terms_)
    assert terms >= {"x7", "x200", "x450"}
    assert len(terms) <= 4


@pytest.mark.parametrize("draw", ["random", "standard_normal", "lognormal"])
def test_a_jump_in_the_last_few_rows_of_a_column_is_followed(rng, draw):
    x = getattr(rng, draw)(size=3000)
    truth = 50.0 * (x > np.quantile(x, 0.995))
    predicted = AdditiveRegressor().fit(x[:, None], rng.normal(truth)).predict(x[:, None])
    assert_allclose(predicted, truth, atol=1.5)


def test_a_step_comes_out_as_one_step(rng):
    X = rng.random((2000, 2))
    model = AdditiveRegressor().fit(X, rng.normal(X[:, 0] > 0.37, 0.5))
    assert model.certificate_.degrees_of_freedom["x0"] < 2.5
    assert_allclose(model.predict([[0.36, 0], [0.38, 0]]), [0, 1], atol=0.1)


@pytest.mark.parametrize("family", ["gaussian", "gamma"])
@pytest.mark.parametrize("others", [["retail"], ["retail", "web", "phone"]])
def test_two_rows_that_agree_give_their_level_its_mean(rng, family, others):
    kind = np.array(["wholesale"] * 2 + ["a one-off"] + [*rng.choice(others, 597)])
    y = np.where(kind == "wholesale", 51_000, 300) * rng.normal(1, 0.05, 600)
    X = pl.DataFrame({"kind": kind, "noise": rng.random(600)})
    model = AdditiveRegressor(family=family).fit(X, y)
    asked = pl.DataFrame({"kind": ["wholesale", "retail", "unseen"], "noise": 0.5})
    assert_allclose(model.predict(asked), [y[:2].mean(), 300, 300], rtol=0.05)
    assert "a one-off" not in model.terms_["kind"]["levels"]


def test_rare_levels_that_are_alike_share_a_value_and_are_not_named(rng):
    kind = np.array([f"note {i}" for i in range(80)] + [*rng.choice(["a", "b"], 920)])
    y = rng.normal(np.select([kind == "a", kind == "b"], [0, 1], 5))
    term = AdditiveRegressor().fit(pl.DataFrame({"kind": kind}), y).terms_["kind"]
    assert term["levels"] == ["a", "b"]
    assert term["other"] - term["values"][0] == pytest.approx(5, abs=0.4)


def test_no_pair_rests_on_a_handful_of_rows(rng):
    area, pool = rng.lognormal(7, 0.3, 2000), np.where(np.arange(2000) < 8, 1.0, 0)
    y = rng.normal(area, 100) + pool * 10 * (area - 1100)
    model = AdditiveRegressor().fit(pl.DataFrame({"area": area, "pool": pool}), y)
    assert {term["kind"] for term in model.terms_.values()} == {"curve"}


@pytest.mark.parametrize(
    "copy",
    [
        lambda x, rng: 1.8 * x + 32,
        lambda x, rng: (1.8 * x + 32).round(),
        lambda x, rng: 2025 - x,
        lambda x, rng: np.exp(x / 10),
        lambda x, rng: rng.normal(x, 0.3),
    ],
    ids=["converted", "rounded", "reversed", "bent", "near"],
)
def test_of_twins_one_is_kept_and_the_other_named(rng, copy):
    x = rng.normal(15, 8, 1000)
    X = pl.DataFrame({"first": x, "other": rng.random(1000), "twin": copy(x, rng)})
    model = AdditiveRegressor().fit(X, rng.normal(10 * x + 20 * X["other"], 10))
    assert list(model.terms_) == ["first", "other"]
    assert slope(model, "first") == pytest.approx(10, rel=0.03)
    assert model.certificate_.set_aside == {"twin": ("first",)}


def test_an_age_is_kept_rather_than_the_year_of_birth(rng):
    age = rng.integers(18, 80, 500)
    X = pl.DataFrame({"born": 2025 - age, "age": age})
    assert list(AdditiveRegressor().fit(X, rng.normal(age, 10)).terms_) == ["age"]


def test_the_twin_that_the_target_follows_is_the_one_kept(rng):
    x = rng.normal(size=3000)
    X = pl.DataFrame({"rough": rng.normal(x, 0.1), "exact": x})
    assert list(AdditiveRegressor().fit(X, rng.normal(x, 0.1)).terms_) == ["exact"]


def test_twins_both_stay_where_their_difference_is_what_matters(rng):
    start = rng.uniform(0, 100, 1000)
    X = pl.DataFrame({"start": start, "end": start + rng.uniform(0, 3, 1000)})
    model = AdditiveRegressor().fit(X, rng.normal(X["end"] - X["start"], 0.2))
    assert_allclose([slope(model, "start"), slope(model, "end")], [-1, 1], atol=0.05)
    assert not model.certificate_.set_aside
    assert list(model.terms_) == ["start", "end"]


def test_a_name_and_its_code_make_one_term(rng):
    code = rng.integers(5, size=800)
    X = pl.DataFrame({"code": code, "name": np.array(list("vwxyz"))[code]})
    model = AdditiveRegressor().fit(X, rng.normal(code % 2))
    assert (list(model.terms_), model.certificate_.set_aside) == (["name"], {"code": ("name",)})


@pytest.mark.parametrize(
    ("rates", "expected"),
    [([2, 2], {"total": 2}), ([3, 2], {"up": 1, "total": 2}), ([3, -2], {"up": 3, "down": -2})],
)
def test_of_a_total_and_its_parts_no_two_terms_cancel(rng, rates, expected):
    parts = rng.uniform(0, 10, (2000, 2))
    X = pl.DataFrame({"up": parts[:, 0], "down": parts[:, 1], "total": parts.sum(axis=1)})
    model = AdditiveRegressor().fit(X, rng.normal(parts @ rates, 2))
    assert {name: slope(model, name) for name in model.terms_} == pytest.approx(expected, abs=0.1)


def test_a_curve_of_a_total_keeps_the_total(rng):
    parts = rng.uniform(-1, 1, (2000, 3))
    X = np.column_stack([parts, parts.sum(axis=1)])
    assert list(AdditiveRegressor().fit(X, rng.normal(X[:, 3] ** 2, 0.5)).terms_) == ["x3"]


def test_fit_says_which_column_it_set_aside():
    rng = np.random.default_rng(0)
    celsius = rng.normal(15, 8, 300)
    table = {"celsius": celsius, "fahrenheit": 1.8 * celsius + 32, "y": rng.normal(celsius, 3)}
    model = glassfit.fit(table, "y", models=["additive"])
    (finding,) = model.findings
    assert (finding.code, finding.columns) == ("redundant", ("fahrenheit", "celsius"))
    assert '"fahrenheit" says the same as "celsius"' in finding.message


@pytest.mark.parametrize("family", ["gaussian", "gamma"])
def test_a_few_huge_rows_neither_bend_a_line_nor_get_a_wild_prediction(rng, family):
    area = np.append(rng.uniform(500, 3000, 1500), [9000, 12_000, 20_000])
    held = np.minimum(area, np.append(np.full(1500, np.inf), [1500] * 3))
    truth = np.exp(10 + held / 2000) if family == "gamma" else 30 * held
    y = truth * rng.normal(1, 0.1, len(area))
    predicted = AdditiveRegressor(family=family).fit(area[:, None], y).predict(area[:, None])
    assert_allclose(predicted[:1500], truth[:1500], rtol=0.06)
    assert predicted[1500:].max() < 1.2 * truth.max()


def test_huge_rows_that_are_on_the_line_leave_it_straight(rng):
    x = rng.lognormal(0, 2, 2000)
    model = AdditiveRegressor().fit(x[:, None], rng.normal(3 * x))
    assert_allclose(model.predict(x[:, None]), 3 * x, rtol=0.01, atol=0.3)


@pytest.mark.parametrize("power", [1.2, 1.8])
def test_tweedies_power_is_estimated(rng, power):
    x = rng.random(5000)
    claims = rng.poisson((mean := np.exp(2 * x)) ** (2 - power) / (3 * (2 - power)))
    y = rng.gamma(claims * (2 - power) / (power - 1), 3 * (power - 1) * mean ** (power - 1))
    model = AdditiveRegressor(family="tweedie").fit(x[:, None], y)
    assert model.certificate_.power == pytest.approx(power, abs=0.03)


@pytest.mark.parametrize("family", ["gamma", "tweedie"])
def test_totals_with_an_exposure_give_each_segment_its_total_over_its_exposure(rng, family):
    segment, claims = rng.choice(["a", "b"], 2000), np.ceil(rng.lognormal(0, 1.5, 2000))
    y = rng.gamma(claims, np.where(segment == "a", 100, 300))
    X = pl.DataFrame({"segment": segment, "claims": claims})
    predicted = AdditiveRegressor(family=family, exposure="claims").fit(X, y).predict(X)
    assert_allclose(means(predicted, segment), means(y, segment), rtol=1e-3)


def test_a_power_law_takes_about_one_degree_of_freedom(rng):
    size = rng.lognormal(12, 2, 2000)
    y = rng.gamma(2, size**0.8 / 2)
    model = AdditiveRegressor(family="gamma").fit(size[:, None], y)
    assert model.certificate_.degrees_of_freedom["x0"] < 4
    assert_allclose(model.predict(size[:, None]), size**0.8, rtol=0.25)


def book(rng):
    X = pl.DataFrame({"x": rng.random(3000), "years": rng.uniform(0.5, 5, 3000)})
    return X.with_columns(scheme=rng.choice(["a", "b"], 3000)), 0.1 * np.exp(X["x"].to_numpy())


@pytest.mark.parametrize("whole_fit", [False, True])
def test_one_fleet_gets_its_own_rate_and_leaves_the_others_theirs(rng, whole_fit):
    X, rate = book(rng)
    X[0, "years"], X[0, "scheme"], rate[0] = 5000, "fleet", 3 * rate[0]
    y = rng.poisson(mean := rate * X["years"].to_numpy())
    if whole_fit:
        predicted = glassfit.fit(X.with_columns(y=y), "y", exposure="years").predict(X)[
            "prediction"
        ]
    else:
        predicted = AdditiveRegressor(exposure="years").fit(X, y).predict(X)
    assert_allclose(predicted, mean, rtol=0.2)


def test_a_slip_in_one_exposure_does_no_harm(rng):
    X, rate = book(rng)
    y, slipped = rng.poisson(mean := rate * X["years"].to_numpy()), X.clone()
    slipped[0, "years"] = 9999
    model = AdditiveRegressor(exposure="years").fit(slipped, y)
    assert_allclose(model.predict(X), mean, rtol=0.2)
    assert "1 row whose years, such as 9999" in model.certificate_.claim


def test_a_sum_is_found_despite_a_slip_and_a_total_with_blanks_gives_way(rng):
    parts = rng.uniform(0, 10, (2000, 2))
    X, y = np.column_stack([parts, parts.sum(axis=1)]), rng.normal(parts.sum(axis=1), 2)
    X[0, 2] *= 10
    assert list(AdditiveRegressor().fit(X, y).terms_) == ["x2"]
    X[:200, 2] = np.nan
    assert list(AdditiveRegressor().fit(X, y).terms_) == ["x0", "x1"]


def test_a_long_tailed_amount_is_judged_by_deviance_and_keeps_its_effects(rng):
    x = rng.random(3000)
    mean = 1000 * np.exp(1.2 * x)
    table = pl.DataFrame({"x": x, "y": mean * rng.lognormal(-1.125, 1.5, 3000)})
    model = glassfit.fit(table, "y", models="baseline,linear,additive")
    assert (model.result["metric"], model.findings) == ("deviance", [])
    assert_allclose(model.predict(table)["prediction"], mean, rtol=0.3)


def test_labels_that_never_recur_are_not_learned_by_heart(rng):
    X = pl.DataFrame({"label": np.r_[np.arange(300).astype(str), ["usual"] * 700]})
    y = rng.normal(0, np.where(np.arange(1000) < 300, 5, 1))
    terms = AdditiveRegressor().fit(X, y).terms_
    assert all(term["levels"] == ["usual"] for term in terms.values())


def test_a_huge_count_at_the_end_of_a_steep_rise_is_kept_and_hides_no_term(rng):
    X = np.column_stack([np.r_[rng.uniform(0, 3, 2996), 4, 4.5, 5, 9], rng.random(3000)])
    mean = np.exp(X[:, 0] + X[:, 1] - 2)
    predicted = AdditiveRegressor(family="poisson").fit(X, rng.poisson(mean)).predict(X)
    assert_allclose(predicted, mean, rtol=0.2)


def test_columns_that_matter_only_together_get_no_empty_terms(rng):
    X = rng.uniform(-1, 1, (2000, 2))
    y = rng.normal(X[:, 0] * X[:, 1], 0.5)
    assert list(AdditiveRegressor().fit(X, y).terms_) == ["x0 × x1"]
