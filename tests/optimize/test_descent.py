import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit

from glassfit import GlassfitError, GlassfitWarning
from glassfit.optimize import DivergenceError, gradient_descent

CURVATURES = np.array([1.0, 10.0])  # so L = 10


def bowl(x):
    return x @ (CURVATURES * x) / 2


def slope(x):
    return CURVATURES * x


def squared_errors(rng, X):
    y = rng.normal(size=len(X))
    functions = lambda w: np.sum((X @ w - y) ** 2), lambda w: 2 * X.T @ (X @ w - y)
    return *functions, 2 * np.linalg.norm(X, 2) ** 2


def penalised_log_loss(rng, X):
    A = X * rng.choice([-1, 1], (len(X), 1))
    return (
        lambda w: np.logaddexp(0, -A @ w).sum() + w @ w / 2,
        lambda w: w - A.T @ expit(-A @ w),
        np.linalg.norm(X, 2) ** 2 / 4 + 1,
    )


@given(
    seed=st.integers(0, 10**6),
    problem=st.sampled_from([squared_errors, penalised_log_loss]),
    share=st.sampled_from([1.0, 0.3, None]),
)
def test_the_bound_holds_at_every_iterate(seed, problem, share):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.integers(1, 20), 4)) * 10.0 ** rng.uniform(-1, 1, 4)
    f, gradient, L = problem(rng, X)
    x0 = rng.normal(size=4) * 3
    best = minimize(f, x0, jac=gradient, tol=1e-12)
    steps = {"step": share / L, "lipschitz": L} if share else {}
    run = gradient_descent(f, gradient, x0, max_iter=100, tol=0, **steps)
    bounds = run.certificate.bound(np.arange(len(run.values)), np.linalg.norm(x0 - best.x))
    assert run.certificate.proved
    assert np.isfinite(bounds[1:]).all()
    assert (run.values - best.fun <= bounds).all()


def test_a_fixed_step_follows_the_formula():
    run = gradient_descent(bowl, slope, [1, 1], step=0.05, max_iter=3, tol=0, trace=True)
    np.testing.assert_allclose(run.trace, [[0.95**k, 0.5**k] for k in range(4)])
    np.testing.assert_allclose(run.values, [bowl(x) for x in run.trace])
    assert run.certificate.bound(4, distance=2.0) == pytest.approx(2**2 / (2 * 0.05 * 4))
    assert run.certificate.bound(0, distance=2.0) == np.inf


@pytest.mark.parametrize("units", [1e-12, 1, 1e12])
def test_backtracking_converges_whatever_the_units(units):
    run = gradient_descent(lambda x: units * (bowl(x) + 7), lambda x: units * slope(x), [3, -2])
    assert run.certificate.proved
    assert np.abs(run.x).max() < 1e-6
    assert run.trace is None


def test_backtracking_steps_back_into_the_domain():
    run = gradient_descent(lambda x: 50 * x - np.log(x), lambda x: 50 - 1 / x, 1.0)
    assert run.x == pytest.approx(0.02)


def test_a_step_above_one_over_L_warns_and_has_no_bound():
    with pytest.warns(GlassfitWarning, match=r"0\.15 exceeds 1/L = 0\.1"):
        run = gradient_descent(bowl, slope, [1, 1], step=0.15, lipschitz=10)
    assert not run.certificate.proved
    assert run.certificate.bound(5, 1.0) == np.inf


def test_a_wrong_lipschitz_constant_is_found_out():
    with pytest.warns(GlassfitWarning, match="too long"):
        run = gradient_descent(bowl, slope, [1, 1], lipschitz=6)
    assert not run.certificate.bounded


@pytest.mark.parametrize("max_iter", [3, 10_000])
def test_divergence_is_an_error_that_carries_the_run(max_iter):
    with pytest.raises(DivergenceError, match=r"diverged.*smaller than 0\.25") as caught:
        gradient_descent(bowl, slope, [1, 1], step=0.25, max_iter=max_iter, trace=True)
    run = pickle.loads(pickle.dumps(caught.value)).descent
    np.testing.assert_allclose(run.trace[:3, 1], [1, -1.5, 2.25])
    assert np.isfinite(run.values).all()
    assert not run.certificate.proved


def test_a_function_without_a_minimum_diverges():
    with pytest.raises(DivergenceError, match="has a minimum"):
        gradient_descent(lambda x: -x * x, lambda x: -2 * x, 1.0)


def test_stopping_short_warns():
    with pytest.warns(GlassfitWarning, match="short of the tolerance"):
        run = gradient_descent(bowl, slope, [1, 1], lipschitz=10, max_iter=5)
    assert len(run.values) == 6
    assert not run.certificate.proved


def test_starting_at_the_minimum_takes_no_step(reopened):
    run = reopened(gradient_descent(bowl, slope, [0, 0]))
    assert run.values.tolist() == [0]
    assert run.certificate.proved


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"step": 0}, "step is 0, but must be"),
        ({"lipschitz": np.nan}, "lipschitz is nan, but must be"),
        ({"max_iter": -1}, "max_iter is -1, .* 0 or more"),
        ({"x0": [np.nan, 1]}, "not finite at x0"),
        ({"gradient": np.sum}, "shape"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(GlassfitError, match=message):
        gradient_descent(**{"f": bowl, "gradient": slope, "x0": [1, 1], **arguments})
