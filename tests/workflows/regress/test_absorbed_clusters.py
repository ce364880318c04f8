"""Clustered errors beside fixed effects: the quick ways agree with the one that writes all out."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import glassfit
from glassfit.stats.clusters import BiasReduced, EvenlySpread
from glassfit.workflows.regress import clustering
from glassfit.workflows.regress.estimation import absorbed_clusters
from glassfit.workflows.regress.results.findings import findings

pytestmark = pytest.mark.filterwarnings("ignore::glassfit.GlassfitWarning")


def weekly_panel(firms=400, weeks=45):
    """It is unbalanced, and no week has an effect."""
    random = np.random.default_rng(5)
    firm, week = np.divmod(np.flatnonzero(random.random(firms * weeks) < 0.8), weeks)
    x, w = random.normal(size=len(firm)), random.uniform(0.7, 1.3, len(firm))
    y = x + random.normal(size=firms)[firm] + random.normal(size=len(firm))
    table = pl.DataFrame({"y": y, "x": x, "w": w, "visits": random.poisson(np.exp(1 + x / 5))})
    return table.with_columns(
        firm="f" + pl.Series(firm).cast(str),
        owner="o" + pl.Series(firm // 2).cast(str),
        week="w" + pl.Series(week).cast(str),
        state="s" + pl.Series((firm**2 * 12) // firms**2).cast(str),
        treated=pl.Series(1.0 * ((firm < 3) & (week > 15))),
        alone=pl.Series(1.0 * ((firm == 3) & (week > 15))),
    )


@pytest.mark.parametrize(
    ("response", "options"),
    [
        ("y", {"cluster": "firm"}),
        ("y", {"cluster": "owner", "weight": "w"}),
        ("visits", {"cluster": "firm", "family": "poisson"}),
    ],
)
def test_evenly_spread_clusters_need_no_decomposition(analysed, monkeypatch, response, options):
    table, formula = weekly_panel(), f"{response} ~ x + firm + week"
    exact = analysed(table, formula, **options)
    monkeypatch.setattr(absorbed_clusters, "FEW_CELLS", 0)
    quick = analysed(table, formula, **options)
    assert isinstance(quick.covariance, EvenlySpread)
    assert_allclose(quick.covariance.measured_stderr(), exact.covariance.measured_stderr(), 1e-8)
    (ours,), (theirs,) = (
        [t for t in one.joint_tests() if t.term == "week"] for one in (quick, exact)
    )
    assert theirs.df_denominator < 0.95 * table[options["cluster"]].n_unique()  # Hotelling's
    assert ours.df_denominator == pytest.approx(theirs.df_denominator, rel=0.03)
    assert ours.statistic == pytest.approx(theirs.statistic, rel=0.01)


def test_a_few_treated_clusters_are_found_in_a_large_panel(analysed, monkeypatch):
    table, formula = weekly_panel(), "y ~ treated + x + firm + week"
    monkeypatch.setattr(absorbed_clusters, "FEW_CELLS", 0)
    assert isinstance(analysed(table, formula, cluster="firm").covariance, BiasReduced)
    monkeypatch.setattr(absorbed_clusters, "MOST_CELLS", 1000)
    with pytest.raises(glassfit.GlassfitError, match="cells written out"):
        analysed(table, formula, cluster="firm")
    assert isinstance(
        analysed(table, "y ~ x + firm + week", cluster="firm").covariance, EvenlySpread
    )


def estimate(analysis, term):
    return next(one for one in analysis.coefficients.values() if one.term == term)


@pytest.mark.parametrize(
    ("formula", "options", "untested"),
    [
        ("y ~ x + treated + firm + week", {"cluster": "firm"}, ["week"]),
        ("y ~ x + firm + week", {"cluster": "state", "weight": "w"}, ["week"]),
        ("y ~ x + treated + firm + week", {"cluster": "week"}, ["firm"]),
        ("y ~ 0 + week + x + firm", {"cluster": "firm"}, ["week"]),
        ("visits ~ x + firm + week", {"cluster": "week", "family": "poisson"}, ["firm"]),
    ],
)
def test_partialling_leaves_the_other_tests(analysed, monkeypatch, formula, options, untested):
    table = weekly_panel(firms=60, weeks=55)
    exact = analysed(table, formula, **options)
    monkeypatch.setattr(clustering, "MOST_WORK", 0)
    quick = analysed(table, formula, **options)
    assert [block.label for block in quick.errors.untested] == untested
    tested = [one.term for one in quick.coefficients.values() if np.isfinite(one.stderr)]
    assert tested == [term for term in ("x", "treated") if term in formula]
    for ours, theirs in ((estimate(quick, term), estimate(exact, term)) for term in tested):
        assert ours.estimate == pytest.approx(theirs.estimate, rel=1e-7)
        assert ours.stderr == pytest.approx(theirs.stderr, rel=0.03)
        assert ours.upper - ours.lower == pytest.approx(theirs.upper - theirs.lower, rel=0.1)
    lone = " ".join(one.message for one in findings(quick) if one.code == "lone_level")
    assert untested[0] not in lone


def test_one_treated_cluster_has_no_error_beside_partialled_effects(analysed, monkeypatch):
    monkeypatch.setattr(clustering, "MOST_WORK", 0)
    table, formula = weekly_panel(firms=60, weeks=55), "y ~ x + alone + firm + week"
    found = analysed(table, formula, cluster="firm")
    assert np.isnan(estimate(found, "alone").stderr)
    assert estimate(found, "x").stderr == pytest.approx(len(table) ** -0.5, rel=0.25)
    assert any('no error or p-value for "alone"' in one.message for one in findings(found))
    notes = glassfit.regress(table, formula, cluster="firm").result["notes"]
    assert any('The levels of "week" have no errors' in note for note in notes)


@pytest.mark.parametrize("firms", [45, 600])  # written out, and absorbed
def test_two_periods_give_the_errors_of_first_differences(firms):
    random, firm = np.random.default_rng(1), np.arange(2 * firms) // 2
    x = random.choice([0.0, 1.0], firms).repeat(2) + np.arange(2 * firms) % 2 * random.choice(
        [-1.0, 1.0], firms
    ).repeat(2)
    y = x + random.normal(size=firms)[firm] + random.normal(size=2 * firms)
    table = pl.DataFrame({"y": y, "x": x, "firm": [f"f{k}" for k in firm]})
    dx, dy = x[1::2] - x[::2], y[1::2] - y[::2]
    residuals = dy - dx * (dx @ dy) / (dx @ dx)
    of_differences = np.linalg.norm(dx * residuals) / (dx @ dx)
    usual, asked = (
        glassfit.regress(table, "y ~ x + firm", cluster="firm", **se).result
        for se in ({}, {"se": "hc1"})
    )
    assert usual["coefficients"][1]["stderr"] == pytest.approx(of_differences, rel=0.02)
    assert asked["coefficients"][1]["stderr"] == pytest.approx(2**0.5 * of_differences, rel=0.03)
    assert any("do not count them" in note for note in usual["notes"])
    assert not any("do not count them" in note for note in asked["notes"])
