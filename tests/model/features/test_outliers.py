"""A far target is left out only if it is lone and no column explains it."""

import dask.array as da
import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit import AdditiveRegressor
from glassfit.model.features.outliers import wild_targets


def wild_rows(y, **columns):
    fence = wild_targets("y", pl.DataFrame(columns), y)
    return np.flatnonzero(fence.excludes(y)).tolist() if fence else []


def shop(wholesale=2):
    rng = np.random.default_rng(0)
    large = np.arange(600) < wholesale
    y = np.where(large, rng.normal(51_000, 900, 600), rng.normal(300, 40, 600))
    return y, large, rng.normal(size=600)


@pytest.mark.parametrize("wholesale", [1, 2, 3, 30])
@pytest.mark.parametrize("marked", [("wholesale", "retail"), (1.0, 0.0), (np.nan, 5.0)])
@pytest.mark.parametrize("typo", [1, 100, 1000])
def test_what_a_column_explains_stays_and_a_typo_beside_it_goes(wholesale, marked, typo):
    y, large, noise = shop(wholesale)
    y[400] *= typo * 1.1
    assert wild_rows(y, kind=np.where(large, *marked), noise=noise) == [400] * (typo > 1)


def test_a_name_of_its_own_or_an_end_of_a_column_explains_no_lone_row():
    y, _, _ = shop(1)
    assert wild_rows(y, name=np.arange(600).astype(str), order=np.arange(600.0)) == [0]


@pytest.mark.parametrize("rows", [2, 15])
@pytest.mark.parametrize("end", [1, -1])
def test_far_targets_at_an_end_of_a_column_stay(rows, end):
    x, y = np.random.default_rng(0).normal(size=(2, 3000))
    y[np.argsort(end * x)[:rows]] = 50
    assert wild_rows(y, x=x) == []
    y[7] = 1500
    assert wild_rows(y, x=x) == [7]


@pytest.mark.parametrize(("value", "wild"), [(25_000, 0), (99_999, 8), (-9999, 8), (2**31 - 1, 8)])
def test_a_rare_fixed_payout_stays_but_a_code_goes(value, wild):
    x, y = np.random.default_rng(0).uniform(50, 150, (2, 4000))
    y[::500] = value
    assert len(wild_rows(y, x=x)) == wild


def test_a_typo_within_the_range_of_a_skewed_target_is_found():
    rng = np.random.default_rng(0)
    size, kind = rng.normal(size=2000), rng.integers(4, size=2000)
    y = np.exp(1.2 * size + kind) * rng.gamma(8, 1, 2000)
    columns = {"size": size, "kind": kind.astype(str), "noise": rng.normal(size=2000)}
    assert wild_rows(y, **columns) == []
    row = np.argsort(y)[200]
    y[row] *= 1000
    assert y[row] < y.max()
    assert wild_rows(y, **columns) == [row]


@pytest.mark.parametrize("rows", [100, 3000])
def test_a_long_tail_is_kept_whole(rows):
    rng = np.random.default_rng(rows)
    x = rng.normal(size=rows)
    draws = [
        lambda: rng.lognormal(x, 2),
        lambda: rng.lognormal(0, np.where(x > 0, 0.6, 1.8)),
        lambda: rng.pareto(1.2, rows),
        lambda: rng.gamma(0.3, np.exp(2 * x)),
        lambda: rng.lognormal(5, 1.5, rows) * (rng.random(rows) < 0.05),
    ]
    assert sum(bool(wild_rows(draw(), x=x)) for draw in draws * 30) <= 1


def test_fit_keeps_large_orders_whose_quantity_is_far_too():
    y, large, noise = shop()
    table = pl.DataFrame({"units": np.where(large, 900, 10) + noise, "y": y})
    assert glassfit.fit(table, "y", models="linear").result["rows"] == 600


@pytest.mark.parametrize("held", [np.asarray, lambda a: da.from_array(a, chunks=200)])
def test_the_estimator_leaves_a_typo_out_and_says_so(held):
    y, _, noise = shop(0)
    X, y = noise[:, None], y + 30 * noise
    clean = AdditiveRegressor().fit(X[1:], y[1:])
    y[0] = 300_000
    model = AdditiveRegressor().fit(held(X), held(y))
    assert "left out 1 row whose y, such as 300000," in model.certificate_.claim
    assert model.predict(X) == pytest.approx(clean.predict(X), rel=1e-4)
