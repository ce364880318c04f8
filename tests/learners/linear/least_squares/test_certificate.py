"""The count of correct digits, against exact fractions and NIST's certified values."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glassfit import LinearRegression, PolynomialRegression, Ridge
from glassfit.core.diagnostics import collect_warnings

exact = np.vectorize(Fraction, otypes=[object])
seeds = st.integers(0, 2**32)


def exact_fit(terms, y, w=None, alpha=0, intercept=True):
    """Gauss–Jordan on the normal equations, in fractions."""
    A = np.column_stack([exact(np.ones(len(y))), terms]) if intercept else terms
    weighted = A.T if w is None else A.T * exact(w)
    system = np.column_stack([weighted @ A, weighted @ exact(y)])
    for j in range(intercept, len(system)):
        system[j, j] += Fraction(alpha)
    for j in range(len(system)):
        pivot = system[j] / system[j, j]
        system -= np.outer(system[:, j], pivot)
        system[j] = pivot
    return system[:, -1]


def correct_digits(values, truths):
    errors = [abs(Fraction(v) - t) / (abs(t) or 1) for v, t in zip(values, truths, strict=True)]
    return max(0, -math.log10(max(errors) or 1e-17))


def ill_conditioned(rng, log_condition):
    rows, columns = rng.integers(8, 30), rng.integers(2, 6)
    U, V = (np.linalg.qr(rng.normal(size=(n, columns)))[0] for n in (rows, columns))
    X = U * np.logspace(0, -log_condition, columns) @ V + rng.choice([0, 1, 100])
    X *= 10 ** rng.uniform(-8, 8, columns)
    signal = X @ (rng.normal(size=columns) / np.abs(X).max(axis=0))
    return X, signal + rng.choice([0, 1e-9, 1, 1e4]) * rng.normal(size=rows)


@settings(max_examples=150)
@given(seeds, st.integers(0, 17), st.booleans(), st.sampled_from([0, 0, 1e-12, 1]))
def test_digits_are_never_overstated(seed, log_condition, intercept, alpha):
    rng = np.random.default_rng(seed)
    X, y = ill_conditioned(rng, log_condition)
    w = 10 ** rng.uniform(-3, 3, len(y)) if seed % 2 else None
    with collect_warnings() as warnings:
        model = Ridge(alpha, fit_intercept=intercept).fit(X, y, w)
    assert bool(warnings) != model.certificate_.proved
    if not len(model.dependent_):
        truth = exact_fit(exact(X), y, w, alpha, intercept)
        assert model.certificate_.digits <= correct_digits(model.summary().estimates, truth)
    if log_condition <= 6:
        assert model.certificate_.proved
        assert model.certificate_.digits >= 8


@given(seeds, st.integers(1, 7), st.sampled_from([0, 3, 2000]), st.booleans())
def test_polynomial_digits_are_never_overstated(seed, degree, offset, skewed):
    rng = np.random.default_rng(seed)
    x = offset + (rng.lognormal(0, 1.5, 20) if skewed else rng.normal(size=20))
    y = np.sin(x) + 0.01 * rng.normal(size=20)
    model = PolynomialRegression(degree).fit(x[:, None], y)
    truth = exact_fit(exact(x)[:, None] ** np.arange(1, degree + 1).astype(object), y)
    assert 13 <= model.certificate_.digits <= correct_digits(model.summary().estimates, truth)


@given(seeds, st.sampled_from([1e-6, 1, 1e6]))
def test_ridge_with_more_columns_than_rows(seed, alpha):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(5, 1, size=(4, 9)) * 10 ** rng.uniform(-2, 2, 9), rng.normal(size=4)
    model = Ridge(alpha).fit(X, y)
    truth = exact_fit(exact(X), y, alpha=alpha)
    assert 11 <= model.certificate_.digits <= correct_digits(model.summary().estimates, truth)


@given(seeds, st.sampled_from([3, 30, 3000]))
def test_gradient_descent_digits_are_never_overstated(seed, steps):
    X, y = ill_conditioned(np.random.default_rng(seed), 1)
    with collect_warnings():
        model = LinearRegression(solver="gd", max_iter=steps).fit(X, y)
    truth = exact_fit(exact(X), y)
    assert model.certificate_.digits <= correct_digits(model.summary().estimates, truth)


def test_rank_and_condition_are_those_of_the_standardised_columns():
    X, y = ill_conditioned(np.random.default_rng(1), 5)
    certificate = LinearRegression().fit(X, y).certificate_
    assert certificate.rank == X.shape[1]
    assert certificate.condition == pytest.approx(np.linalg.cond((X - X.mean(0)) / X.std(0)))


NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]


@pytest.mark.parametrize("name", NIST + [f"Wampler{k}" for k in range(1, 6)])
def test_nist(name, shared_data):
    certified = json.loads((shared_data / "nist" / "certified.json").read_text())[name]
    table = np.loadtxt(shared_data / "nist" / f"{name}.csv", delimiter=",", skiprows=1)
    y, X, options = table[:, 0], table[:, 1:], {"fit_intercept": certified["intercept"]}
    fits = []
    if name != "Longley":
        fits.append(PolynomialRegression(certified["degree"], **options).fit(X, y))
        X = X ** np.arange(1, certified["degree"] + 1)
    if name != "Filip":  # whose powers lose half their digits when rounded to floats
        fits.append(LinearRegression(**options).fit(X, y))
    for summary in (fit.summary() for fit in fits):
        assert correct_digits(summary.estimates, exact(certified["coef"])) >= 13
        figures = [*summary.stderr, summary.statistics["sigma"], summary.statistics["r2"]]
        truths = [*certified["stderr"], certified["residual_sd"], certified["r2"]]
        assert correct_digits(figures, exact(truths)) >= 10
