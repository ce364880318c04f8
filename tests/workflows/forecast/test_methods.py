"""The methods, against independent implementations and series whose future is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.tsa.arima_process import ArmaProcess
from statsmodels.tsa.holtwinters import ExponentialSmoothing
from statsmodels.tsa.seasonal import seasonal_decompose

from glassfit.workflows.forecast.backtests import backtested, origins
from glassfit.workflows.forecast.forecaster import Forecaster
from glassfit.workflows.forecast.methods import lags, smoothing
from glassfit.workflows.forecast.methods.candidates import _combined
from glassfit.workflows.forecast.methods.history import History, MethodForecast
from glassfit.workflows.forecast.methods.seasons import decomposed, moving_average
from glassfit.workflows.forecast.structure.level import LevelFit
from glassfit.workflows.forecast.structure.quantities import Quantity
from glassfit.workflows.forecast.times.calendars import Season

candidates = Forecaster(Quantity())


def history(y, horizon=12, period=12):
    steps = np.arange(len(y) + horizon)
    seasons = (Season("year", period, steps % period),) if period > 1 else ()
    return History(np.asarray(y, float), horizon, seasons, None, np.empty((len(steps), 0)))


def seasonal(count, seed=0, noise=1.0):
    t = np.arange(count)
    wave = 10 * np.sin(np.pi * t / 6)
    return 100 + t / 2 + wave + noise * np.random.default_rng(seed).normal(size=count)


@pytest.mark.parametrize("kind", ["add", "mul"])
def test_the_filter_is_holt_and_winters(kind):
    y, first = seasonal(48), np.linspace(0.9, 1.1, 12)
    theirs = ExponentialSmoothing(
        y, trend="add", damped_trend=True, seasonal=kind, seasonal_periods=12,
        initialization_method="known", initial_level=99, initial_trend=0.4, initial_seasonal=first,
    ).fit(0.3, 0.2, 0.1, 0.9, optimized=False)  # fmt: skip
    grid = np.array([[0.3], [0.3 * 0.2], [0.1], [0.9]])
    level, slope = np.array([99.0]), np.array([0.4])
    states = level, slope, first[:, None].copy()
    squares = smoothing._filter(y, np.ones(48), np.arange(48) % 12, grid, kind == "mul", *states)
    assert [*squares, *level, *slope] == pytest.approx(
        [theirs.sse, theirs.level[-1], theirs.trend[-1]]
    )


def test_the_decomposition_is_the_classical_one_but_shrunk():
    y = seasonal(72)
    theirs = seasonal_decompose(y, period=12)
    assert moving_average(y, 12)[6:-6] == pytest.approx(theirs.trend[6:-6])
    shrinkage = decomposed(y, history(y)).total[:72] / theirs.seasonal
    assert np.ptp(shrinkage) < 1e-9
    assert 0.99 < shrinkage[0] < 1


def test_two_cycles_are_enough_for_a_clear_season():
    path = candidates(history(seasonal(24)), models=True).paths["combination"]
    assert np.abs(path.mean - seasonal(36, noise=0)[24:]).mean() < 1.5


def test_noise_gets_no_season():
    noises = np.random.default_rng(0).normal(size=(100, 60))
    assert sum(bool(decomposed(y, history(y)).found) for y in noises) <= 6


@given(st.lists(st.floats(-1.5, 1.5), min_size=3, max_size=3))
def test_a_recursion_is_stable_when_its_roots_lie_within_the_circle(weights):
    largest = np.abs(np.roots([1, -weights[0], -weights[1], 0, -weights[2]])).max()
    if abs(largest - 1) > 1e-6:
        assert lags._is_stable(np.array([1, 2, 4]), np.array(weights)) == (largest < 1)


def test_the_lags_recover_an_autoregression():
    process = ArmaProcess([1, -0.5, 0.3])
    u = process.generate_sample(5000, distrvs=np.random.default_rng(0).standard_normal)
    echoes = lags.Recursion.of(u, []).echoes(6)
    assert echoes == pytest.approx(process.impulse_response(6), abs=0.04)


def test_the_baselines_are_the_textbook_ones():
    paths = candidates(history([1, 5, 2, np.nan, 3, 9, 7], 4, 3), models=False).paths
    assert paths["last value"].mean.tolist() == [7] * 4
    assert paths["drift"].mean.tolist() == [8, 9, 10, 11]
    assert paths["seasonal naive"].mean.tolist() == [3, 9, 7, 3]
    assert paths["average"].mean.tolist() == [4.5] * 4


@pytest.mark.parametrize("name", ["smoothing", "theta", "regression", "combination"])
def test_each_model_continues_a_trend_with_a_season(name):
    path = candidates(history(seasonal(96)), models=True).paths[name]
    assert path.mean == pytest.approx(seasonal(108, noise=0)[96:], abs=2.5)


def test_the_log_is_taken_only_where_swings_grow():
    t, noise = np.arange(120), np.random.default_rng(0).normal(size=120)
    growing = np.exp(t / 60 + 0.2 * np.sin(np.pi * t / 6) + 0.02 * noise)
    assert candidates(history(growing), models=True).regression.logged
    assert not candidates(history(seasonal(120) - 85), models=True).regression.logged


def test_a_lone_outlier_is_set_aside_but_a_lasting_jump_is_followed():
    y, expected = seasonal(96), seasonal(108, noise=0)[96:]
    slipped = candidates(history(y * np.where(np.arange(96) == 88, 10, 1)), models=True)
    assert 88 in slipped.spikes
    assert slipped.paths["combination"].mean == pytest.approx(expected, abs=2.5)
    jumped = candidates(history(y + 40 * (np.arange(96) >= 90)), models=True)
    assert np.mean(jumped.paths["combination"].mean - expected) == pytest.approx(40, abs=8)


def test_a_member_that_runs_away_does_not_take_the_combination_along():
    members = [MethodForecast(np.array([mean]), np.ones(1)) for mean in (10.0, 11.0, 1e6)]
    assert _combined(members).mean == pytest.approx((10.25 + 11 + 11.75) / 3)


def test_nothing_after_an_origin_reaches_its_forecast():
    drivers = np.random.default_rng(1).normal(size=(92, 1))
    whole = replace(history(seasonal(80) + 3 * drivers[:80, 0]), drivers=drivers)
    first = backtested(whole, candidates, candidates(whole))
    cut = first.origins[3]
    changed = replace(whole, y=np.where(np.arange(80) < cut, whole.y, -5 * whole.y))
    second = backtested(changed, candidates, candidates(whole))
    for name, means in first.means.items():
        assert np.array_equal(means[:4], second.means[name][:4])
        assert not np.array_equal(means[4], second.means[name][4])


@given(st.integers(6, 400), st.integers(1, 60), st.sampled_from([1, 4, 7, 12, 52]))
def test_origins_leave_values_to_fit_and_to_test(count, horizon, period):
    starts = origins(history(np.ones(count), horizon, period))
    assert starts == sorted(set(starts))
    assert max(count // 2, 5) <= starts[0] <= starts[-1] < count
    if count >= 2 * (horizon + period) + 12:
        assert starts[-1] == count - horizon


def test_the_level_s_filter_and_tests_are_generalised_least_squares():
    random, alpha = np.random.default_rng(0), 0.3
    A, extra = random.normal(size=(30, 3)), np.where(np.arange(30) == 20, 5.0, 0)
    A[[7, 8], -1] = np.nan
    t = np.flatnonzero(~np.isnan(A[:, -1]))
    inverse = np.linalg.inv(alpha**2 * np.minimum.outer(t, t) + np.diag(1 - alpha + extra[t]))

    def estimates(*more):
        X = np.column_stack([np.ones(28), A[t, :2], *more])
        covariance = np.linalg.inv(X.T @ inverse @ X)
        return covariance @ X.T @ inverse @ A[t, -1], np.sqrt(covariance.diagonal())

    fit = LevelFit(A, extra, alpha, np.zeros(2))
    surprises, steps, _ = fit.diagnosed()
    assert fit.beta == pytest.approx(estimates()[0][1:])
    for at in (3, 9, 25):
        assert surprises[at] == pytest.approx(np.divide(*estimates(t == at))[-1])
        assert steps[at] == pytest.approx(np.divide(*estimates(t >= at))[-1])
