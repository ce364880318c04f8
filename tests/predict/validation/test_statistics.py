"""Each statistic equals that of an independent implementation."""

from dataclasses import astuple, replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import special, stats
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from glassfit.model.profile import Profile
from glassfit.model.tasks.deviance import DevianceRegression
from glassfit.predict.validation import stability
from glassfit.predict.validation.banding import banded
from glassfit.predict.validation.intervals import mean_of
from glassfit.predict.validation.paired import double_lift, paired_test
from glassfit.predict.validation.sampling import Sampling
from glassfit.predict.validation.tasks import VALIDATORS
from glassfit.predict.validation.tasks.validator import Outcomes
from glassfit.selection.assessment import scores

N = 600


@pytest.fixture
def loans(dataset_of):
    def make(weighted=False):
        random = np.random.default_rng(0)
        eta = random.normal(-1, 1.5, N).round(1)  # with ties
        y = (random.random(N) < special.expit(0.3 + 0.7 * eta)).astype(np.int64)
        rows = dataset_of(y, w=random.uniform(0.2, 3, N) if weighted else None)
        p = special.expit(eta)
        return replace(rows, task=replace(rows.task, positive=1)), np.c_[1 - p, p]

    return make


@pytest.fixture
def policies(dataset_of):
    random = np.random.default_rng(1)
    years, rate = random.uniform(0.1, 1, N), random.choice([0.2, 0.3, 0.7, 1.1, 2.3], N)
    rows = dataset_of(random.poisson(years * rate**0.8).astype(float), years=years)
    return replace(rows, task=DevianceRegression(rows.task.column), exposure="years"), rate


def statistics(rows, predicted, threshold=None):
    validator = rows.task.pick(VALIDATORS)
    return validator.statistics(rows, predicted, threshold, scores(rows, predicted, threshold))


@pytest.mark.parametrize("weighted", [False, True])
def test_gini_brier_specificity_and_ks(loans, weighted):
    rows, predicted = loans(weighted)
    found, y, p, w = statistics(rows, predicted, 0.3), rows.y, predicted[:, 1], rows.weights
    assert found["gini"].value == pytest.approx(
        2 * metrics.roc_auc_score(y, p, sample_weight=w) - 1
    )
    assert found["brier"].value == pytest.approx(metrics.brier_score_loss(y, p, sample_weight=w))
    specificity = metrics.recall_score(y, p >= 0.3, pos_label=0, sample_weight=w)
    assert found["specificity"].value == pytest.approx(specificity)
    false, true, _ = metrics.roc_curve(y, p, sample_weight=w)
    assert found["ks"].value == pytest.approx(np.abs(true - false).max())
    assert found["actual_over_expected"].value == pytest.approx(w @ y / (w @ p))
    if not weighted:
        assert found["ks"].value == pytest.approx(stats.ks_2samp(p[y == 1], p[y == 0]).statistic)


def assert_is_last_coefficient(score, model):
    fit = model.fit(cov_type="HC0", tol=1e-12)
    assert score.value == pytest.approx(fit.params[-1], rel=1e-6)
    assert (score.upper - score.lower) / 2 == pytest.approx(1.96 * fit.bse[-1], rel=0.01)


@pytest.mark.parametrize("weighted", [False, True])
def test_calibration_is_a_logistic_regression(loans, weighted):
    rows, predicted = loans(weighted)
    found, eta = statistics(rows, predicted), special.logit(predicted[:, 1])
    same = {"family": sm.families.Binomial(), "var_weights": rows.weights}
    slope, level = found["calibration_slope"], found["calibration_intercept"]
    assert_is_last_coefficient(slope, sm.GLM(rows.y, sm.add_constant(eta), **same))
    assert_is_last_coefficient(level, sm.GLM(rows.y, np.ones(N), offset=eta, **same))


def test_calibration_of_rates_and_of_plain_amounts(policies, dataset_of):
    rows, rate = policies
    found = statistics(rows, rate * rows.exposures)
    same = {"family": sm.families.Poisson(), "exposure": rows.exposures}
    slope, level = found["calibration_slope"], found["calibration_intercept"]
    assert_is_last_coefficient(slope, sm.GLM(rows.y, sm.add_constant(np.log(rate)), **same))
    assert_is_last_coefficient(level, sm.GLM(rows.y, np.ones(N), offset=np.log(rate), **same))
    plain = statistics(dataset_of(1e9 * (rows.y - 1)), 1e9 * rate)
    assert_is_last_coefficient(plain["calibration_slope"], sm.GLM(rows.y, sm.add_constant(rate)))
    assert plain["calibration_intercept"].value == pytest.approx(1e9 * np.mean(rows.y - 1 - rate))
    assert set(plain) == {"calibration_slope", "calibration_intercept"}  # some amounts are negative


def test_what_has_no_value_is_given_none(loans):
    rows, predicted = loans()
    separated = replace(rows, y=(predicted[:, 1] > 0.4).astype(np.int64))
    assert np.isnan(statistics(separated, predicted)["calibration_slope"].value)
    assert np.isnan(statistics(rows, np.full((N, 2), 0.5))["calibration_slope"].value)
    assert "ks" not in statistics(replace(rows, y=0 * rows.y), predicted)


def test_the_lorenz_curve_is_by_exposure_and_by_rate(policies):
    """It is a ROC curve in which each row is a case by its claims, and none by its exposure."""
    rows, rate = policies
    both = np.repeat([1, 0], N), np.tile(rate, 2)
    masses, predicted = np.r_[rows.y, rows.exposures], rate * rows.exposures
    area = metrics.roc_auc_score(*both, sample_weight=masses)
    assert statistics(rows, predicted)["gini"].value == pytest.approx(2 * area - 1)
    exposed, claimed, _ = metrics.roc_curve(*both, sample_weight=masses, drop_intermediate=False)
    curve = rows.task.pick(VALIDATORS).curves(rows, predicted)["lorenz"]
    assert curve == pytest.approx(1 - np.array([exposed, claimed])[:, ::-1])


def test_the_decision_curve(loans):
    rows, predicted = loans(weighted=True)
    for t, own, everyone in rows.task.pick(VALIDATORS).curves(rows, predicted)["decision"].T[::7]:
        table = metrics.confusion_matrix(
            rows.y, predicted[:, 1] >= t, sample_weight=rows.weights, normalize="all"
        )
        assert own == pytest.approx(table[1, 1] - table[0, 1] * t / (1 - t))
        assert everyone == pytest.approx(table[1].sum() - table[0].sum() * t / (1 - t))


def test_rates_have_wilson_s_intervals(loans):
    rows, predicted = loans()
    (tn, fp), (fn, tp) = metrics.confusion_matrix(rows.y, predicted[:, 1] >= 0.4)
    found = rows.task.pick(VALIDATORS).rates(rows, predicted, 0.4)
    for name, hits, trials in [
        ("approval_rate", tn + fn, N),
        ("error_rate", fp + fn, N),
        ("false_positive_rate", fp, fp + tn),
        ("false_negative_rate", fn, fn + tp),
    ]:
        wanted = hits / trials, *proportion_confint(hits, trials, method="wilson")
        assert astuple(found[name]) == pytest.approx(wanted)


@pytest.mark.parametrize("claims", [0, 3, 20])
def test_rare_counts_get_the_exact_poisson_interval(dataset_of, claims):
    y = (np.arange(5000) < claims).astype(float)
    found = mean_of(Sampling.of(dataset_of(y)), y, y, event=1.0)
    exact = stats.chi2.ppf([0.025, 0.975], [2 * claims, 2 * claims + 2]) / 2 / len(y)
    assert [found.lower, found.upper] == pytest.approx(np.nan_to_num(exact), rel=2e-3)


def test_psi_is_jeffreys_divergence_between_tenths(dataset_of):
    old, new = np.random.default_rng(2).normal([[0], [0.4]], 1, (2, 1000))
    bands = stability.prediction_bands(dataset_of(old), old)
    profile = Profile(1000, (), np.zeros((0, 1)), np.zeros(1), predictions=bands)
    edges = [-np.inf, *np.quantile(old, np.arange(1, 10) / 10, method="midpoint"), np.inf]
    p, q = (np.histogram(x, edges)[0] for x in (old, new))
    found = stability.of_predictions(profile, dataset_of(new), new)
    assert found.value == pytest.approx(stats.entropy(p, q) + stats.entropy(q, p))
    assert not np.isin(bands.edges, old).any()


def test_the_paired_test_is_student_s_and_with_groups_or_weights_a_sandwich(dataset_of):
    random = np.random.default_rng(3)
    (a, b), w, groups = random.normal(size=(2, N)), random.uniform(1, 3, N), np.arange(N) // 20

    def test(**ties):
        return paired_test("mse", Sampling.of(dataset_of(a, **ties)), a, b)

    wanted = stats.ttest_rel(a, b)
    assert test().p_value == pytest.approx(wanted.pvalue)
    assert astuple(test().difference)[1:] == pytest.approx(tuple(wanted.confidence_interval()))
    mean = sm.OLS(a - b, np.ones(N))
    clustered = mean.fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
    assert test(groups=groups).p_value == pytest.approx(clustered.pvalues[0])
    weighted = sm.WLS(a - b, np.ones(N), w).fit(cov_type="HC2")
    assert test(w=w).difference.value == pytest.approx(weighted.params[0])
    assert test(w=w).error.value == pytest.approx(weighted.bse[0])


def test_aucs_are_compared_as_delong_does(loans):
    rows, first = loans()
    p = special.expit(special.logit(first[:, 1]) + np.random.default_rng(4).normal(size=N))
    losses = (rows.task.pick(VALIDATORS).losses(rows, x, None) for x in (first, np.c_[1 - p, p]))
    found = paired_test("auc", Sampling.of(rows), *(one["auc"] for one in losses))
    wins = [np.sign(s[rows.y == 1, None] - s[rows.y == 0]) / 2 + 0.5 for s in (first[:, 1], p)]
    gap = wins[0] - wins[1]
    assert found.values == pytest.approx([one.mean() for one in wins])
    variance = sum(stats.sem(gap.mean(axis=side)) ** 2 for side in (0, 1))
    assert found.error.value == pytest.approx(variance**0.5, rel=0.005)


def test_a_double_lift_has_bands_of_equal_exposure(policies):
    rows, rate = policies
    ratio = np.random.default_rng(5).lognormal(0, 0.3, N)
    first, second = rate * ratio * rows.exposures, rate * rows.exposures
    bands = double_lift(rows, Outcomes(rows.y, first, ""), Outcomes(rows.y, second, ""))
    members = np.split(np.argsort(ratio), np.cumsum([band.rows for band in bands])[:-1])
    for band, own in zip(bands, members, strict=True):
        years = rows.exposures[own].sum()
        assert years == pytest.approx(rows.exposures.sum() / 10, abs=1)
        assert band[1:] == pytest.approx([x[own].sum() / years for x in (rows.y, first, second)])


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (
            np.linspace(18.3, 79.1, 400),
            ["under 30", "30 to under 50", "50 to under 60", "60 or more"],
        ),
        (np.r_[np.zeros(900), np.arange(100) % 20 + 1], ["under 1", "1 or more"]),
        ([1.0, 2.0, None, 2.0], ["1", "2", "(blank)"]),
        (["b", "a", "b", None, "c", "d"], ["b", "a", "c", "(other levels)", "(blank)"]),
        ([None, None], ["(blank)"]),
    ],
)
def test_a_column_is_cut_into_round_bands_or_levels(values, names):
    found = banded(pl.Series(values), most_levels=3)
    assert found.names == names
    assert set(found.places) == set(range(len(names)))


@pytest.mark.parametrize("scale", [1e-9, 1, 1e12])
def test_each_row_lies_in_the_band_that_names_it(scale):
    x = np.random.default_rng(6).normal(size=2000).round(2) * scale
    found = banded(pl.Series(x), 20)
    assert len(found.names) >= 6
    for place, name in enumerate(found.names[1:-1], 1):
        low, high = (float(end.replace(",", "")) for end in name.split(" to under "))
        assert ((found.places == place) == ((low <= x) & (x < high))).all()


@pytest.mark.parametrize(
    ("days", "first"),
    [
        (10, "2024-01-01"),
        (100, "week of 2024-01-01"),
        (700, "2024-01"),
        (2000, "2024 Q1"),
        (6000, "2024"),
    ],
)
def test_dates_are_cut_into_calendar_periods(days, first):
    dates = pl.Series([datetime(2024, 1, 1) + timedelta(i % days) for i in range(6000)])
    assert banded(dates, 20).names[0] == first
