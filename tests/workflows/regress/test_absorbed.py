"""Absorbing a category of many levels gives all that its dummies give."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import glassfit
from glassfit.stats.covariance import Covariance
from glassfit.workflows.regress import absorbing
from glassfit.workflows.regress.estimation import level_covariance
from glassfit.workflows.regress.results.findings import findings

pytestmark = pytest.mark.filterwarnings("ignore::glassfit.GlassfitWarning")


@pytest.fixture(scope="module")
def panel():
    random, n = np.random.default_rng(32), 330
    shop = random.permutation(np.append(np.repeat(np.arange(55), 3), random.integers(55, size=165)))
    year, x = random.integers(6, size=n), random.normal(size=n) + shop % 3
    grade = random.integers(1, 5, n)
    y = x + random.normal(size=55)[shop] + year / 3 + (grade == 2)
    y += random.normal(size=n) * np.exp(x / 2)
    lonely, rare = shop.copy(), year.copy()
    lonely[:4], rare[5:7] = [55, 56, 57, 58], [6, 7]
    return pl.DataFrame(
        {
            **{"y": y, "x": x, "z": random.uniform(1, 9, n), "grade": grade},
            "shop": [f"s{k}" for k in shop],
            "lonely": [f"s{k}" for k in lonely],  # with levels of one row
            "year": [f"y{k}" for k in year],
            "rare": [f"y{k}" for k in rare],
            "island": [f"i{k}" for k in year % 2 + 2 * (shop % 3)],  # three disconnected sets
            "region": [f"r{k}" for k in shop // 5],
            "few": [f"f{k}" for k in shop // 14],
            "sex": random.choice(["f", "m"], n),
            "area": random.uniform(1, 9, 55)[shop],  # the same for all of a shop's rows
            "twice": 2 * x + 1,
            "flat": np.full(n, 0.1),
            "far": 1e7 + x,
            "wild": np.where(np.arange(n) == 9, 60, x),
            "calm": np.where(shop == 7, 1.0, y),
            "w": random.uniform(0.3, 3, n),
            "times": random.integers(1, 4, n),
            "sales": 1 + random.poisson(random.gamma(3, np.exp(y.clip(-2, 3) / 2))),
            "claims": random.poisson(np.exp(x / 3 - 0.5)) * (shop != 0),  # none in the reference
            "calls": random.poisson(np.exp(x / 3)) * (year != 4) + (shop == 0) * (year != 4),
            "won": (random.logistic(size=n) < x / 2 - 0.5) * 1,
        }
    )


def both(monkeypatch, run):
    absorbed = run()
    monkeypatch.setattr(absorbing, "FEWEST_LEVELS", 10**9)
    return absorbed, run()


def assert_same(ours, theirs, where=""):
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs), where
        for key in theirs.keys() - {"certificate"}:
            assert_same(ours[key], theirs[key], f"{where}/{theirs.get('term', '')}/{key}")
    elif isinstance(theirs, list):
        assert len(ours) == len(theirs), where
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other, where)
    elif isinstance(theirs, float):
        assert ours == pytest.approx(theirs, rel=1e-7, abs=1e-10, nan_ok=True), where
    else:
        assert ours == theirs, where


CASES = [
    ("y ~ shop", {}),
    ("y ~ x + grade + shop", {"reference": {"shop": "s20"}}),
    ("y ~ wild + shop + year + offset(z)", {"weight": "w"}),
    ("y ~ x * sex + poly(z, 2) + shop + year * sex", {"count": "times", "se": "hc3"}),
    ("y ~ far + shop + year", {"weight": "w", "se": "hc1"}),
    ("calm ~ shop", {"se": "hc1"}),
    ("y ~ x + lonely + rare", {}),
    ("y ~ x + lonely + rare", {"se": "hc3", "weight": "w"}),
    ("y ~ x + shop + rare", {"se": "hc1"}),
    ("y ~ x + lonely", {"se": "hc1", "reference": {"lonely": "s56"}}),
    ("y ~ x + shop + island", {"se": "hc3"}),
    ("y ~ island + x + shop", {"se": "hc1", "weight": "w"}),
    ("y ~ area + region + x + flat + shop + twice", {}),
    ("y ~ shop + region", {}),
    ("y ~ x + shop + year", {"cluster": "shop"}),
    ("y ~ x + lonely", {"cluster": "lonely", "weight": "w"}),
    ("y ~ area + x + shop", {"cluster": "region", "se": "hc1"}),
    ("y ~ x + z + shop", {"cluster": "few", "count": "times"}),
    ("y ~ 0 + shop + x", {}),
    ("y ~ 0 + year + x + lonely", {"se": "hc3", "weight": "w"}),
    ("y ~ 0 + area + shop + flat + island", {"se": "hc1"}),
    ("sales ~ x + grade + shop + year", {"family": "poisson", "exposure": "z"}),
    ("sales ~ x + lonely + rare", {"family": "poisson", "se": "hc3", "count": "times"}),
    ("sales ~ area + x + shop + sex", {"family": "negative-binomial", "cluster": "region"}),
    ("sales ~ 0 + sex + wild + shop", {"family": "gamma", "weight": "w"}),
    ("claims ~ x + shop + sex", {"family": "poisson"}),
    ("calls ~ x + shop + year", {"family": "poisson", "se": "hc1"}),
    ("won ~ x + shop", {"family": "binomial"}),
    ("won ~ x + shop", {"family": "binomial", "cluster": "shop"}),
]


@pytest.mark.parametrize(("formula", "options"), CASES)
def test_every_result_equals_that_of_the_dummies(panel, analysed, monkeypatch, formula, options):
    assert analysed(panel, formula, **options).data.absorbed
    ours, theirs = both(monkeypatch, lambda: glassfit.regress(panel, formula, **options))
    assert not analysed(panel, formula, **options).data.absorbed
    assert_same(ours.result, theirs.result)
    rows = panel[:40].with_columns(pl.col("shop", "lonely").shift().replace("s3", "new"))
    predicted = [model.predict(rows)[formula.split()[0]] for model in (ours, theirs)]
    assert_allclose(*predicted, atol=1e-7)


@pytest.mark.parametrize(("formula", "options"), [CASES[2], CASES[4], CASES[7], CASES[11]])
def test_influence_and_certified_digits(panel, analysed, monkeypatch, formula, options):
    ours, exact = both(monkeypatch, lambda: analysed(panel, formula, **options))
    for name in ("leverage", "cooks_distance", "left_out"):
        assert_allclose(getattr(ours.influence, name), getattr(exact.influence, name), 1e-7, 1e-9)
    assert_allclose(ours.influence.theta_without(20), exact.influence.theta_without(20), 1e-7)
    target = panel["z"].to_numpy() - panel["z"].mean()
    assert_allclose(ours.influence.explained(target), exact.influence.explained(target), 1e-7)
    assert ours.fit.certificate.proved
    assert ours.fit.certificate.digits > 6
    assert_allclose(ours.fit.theta, exact.fit.theta, 10**-ours.fit.certificate.digits)


def test_many_slight_clusters_give_the_errors_of_the_dummies(analysed, monkeypatch):
    random, pair = np.random.default_rng(1), np.repeat(np.arange(260), 2)
    x, late = random.choice([-1, 1], 260)[pair] * np.tile([0.5, 1.5], 260), np.arange(520) % 2
    table = {"y": random.normal(size=520), "x": x, "late": late, "pair": pair, "w": 9 + pair % 2}
    table["site"] = pair.clip(1, 258)
    formula, options = "y ~ x + factor(late) + factor(pair)", {"cluster": "site", "weight": "w"}
    assert type(analysed(table, formula, **options).covariance) is Covariance
    ours, theirs = both(monkeypatch, lambda: glassfit.regress(table, formula, **options).result)
    assert_same(ours, theirs)


@pytest.mark.parametrize("rows", [2, 5])
def test_small_levels_are_not_taken_for_unequal_variance(analysed, rows):
    random, firm = np.random.default_rng(rows), np.repeat(np.arange(600), rows)
    x, noise = random.normal(size=(2, len(firm)))
    for spread, expected in (1, False), (np.exp(x / 2), True):
        table = {"y": 2 * x + spread * noise, "x": x, "firm": firm}
        codes = [finding.code for finding in findings(analysed(table, "y ~ x + factor(firm)"))]
        assert ("unequal_variance" in codes) == expected


def test_an_exact_fit_is_found(panel):
    table = panel.with_columns(y=pl.col("x") / 3 + pl.col("area"))
    found = glassfit.regress(table, "y ~ x + shop").result["findings"]
    assert "exact_fit" in [finding["code"] for finding in found]


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + I(x + z / 1e8) + shop", {}),
        ("y ~ x + I(x + z / 1e5) + shop", {}),
        ("y ~ 0 + shop + x", {"cluster": "shop"}),
        ("z ~ x + I(x + z / 1e5) + shop", {"family": "gamma"}),
        ("y ~ x + shop", {"cluster": "year"}),
    ],
)
def test_what_cannot_be_absorbed_keeps_its_dummies(panel, analysed, formula, options):
    analysis = analysed(panel, formula, **options)
    assert not analysis.data.absorbed
    assert not analysis.aliases


def test_a_term_of_many_levels_is_set_apart_from_the_others(panel):
    model = glassfit.regress(panel, "y ~ shop + x + year")
    text, page = str(model), model._repr_html_()
    assert "shop[" not in text
    assert "more coefficients than are listed: 54 of shop." in " ".join(text.split())
    assert "Each 1 more in x goes with" in text
    assert "Show the 54 coefficients of shop" in page
    assert page.count("shop[s54]") == 1
    assert len(model.result["coefficients"]) == 1 + 54 + 1 + 5


def test_more_levels_than_a_design_may_have_columns(tmp_path):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(2, 5100, 2))
    table = {"y": y.ravel(), "x": x.ravel(), "pair": np.repeat(np.arange(5100), 2)}
    tracemalloc.start()
    glassfit.regress(table, "y ~ x + factor(pair)").save(tmp_path / "model")
    model = glassfit.load(tmp_path / "model")
    model.predict(table, interval=0.9)
    result, (_, peak) = model.result, tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * 5100**2  # so there was no matrix of levels by levels
    dx, dy = np.diff(x).ravel(), np.diff(y).ravel()
    assert result["coefficients"][1]["estimate"] == pytest.approx(dx @ dy / (dx @ dx))
    assert (len(result["coefficients"]), result["df_residual"]) == (5101, 5099)


@pytest.mark.parametrize("se", ["classic", "hc1", "hc3"])
@pytest.mark.parametrize("levels", ["shop", "lonely"])
def test_iterated_joint_tests_equal_the_direct_ones(panel, analysed, monkeypatch, se, levels):
    direct = analysed(panel, f"y ~ x + {levels} + year", se=se).joint_tests()
    monkeypatch.setattr(level_covariance, "MOST_DIRECT_WORK", -1)
    if levels == "shop":  # so that only the iteration can answer
        monkeypatch.setattr(level_covariance, "_inverse_form", None)
        monkeypatch.setattr(level_covariance, "solve", None)
    iterated = analysed(panel, f"y ~ x + {levels} + year", se=se).joint_tests()
    assert_same([*map(vars, iterated)], [*map(vars, direct)])
