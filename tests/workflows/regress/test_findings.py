"""Each finding fires on planted data, and seldom on sound data."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import kstest

import glassfit
from glassfit.workflows.regress.results.findings import findings


@pytest.fixture
def found(analysed):
    def by_code(table, formula, **options):
        return {f.code: f for f in findings(analysed(table, formula, **options))}

    return by_code


def test_blanks_are_dropped_and_counted(study):
    table = study.with_columns(times=study["times"].scatter([0, 1], 0))
    model = glassfit.regress(table, "y ~ patchy", count="times")
    assert (model.result["rows"], model.result["dropped_rows"]) == (224, 16)
    assert '16 of 240 rows: "patchy" is blank in 15; "times" is 0 in 2' in model.findings[0].message


def test_an_aliased_term_is_named_with_its_partners(study):
    table = study.with_columns(kelvin=study["z"] + 273.15, one=1.0)
    model = glassfit.regress(table, "y ~ x + z + kelvin + one")
    kelvin, one = (f for f in model.findings if f.code == "aliased")
    assert model.result["aliased"] == ["kelvin", "one"]
    assert 'no estimate for "kelvin": it follows exactly from "z",' in kelvin.message
    assert "same in every row" in one.message
    sentences = {c["term"]: c["sentence"] for c in model.result["coefficients"]}
    assert [term for term in sentences if sentences[term]] == ["x"]
    assert [effect["term"] for effect in model.result["marginal_effects"]] == ["x"]


def test_complete_separation_names_the_column(study):
    table = study.with_columns(won=study["z"] > 5)
    model = glassfit.regress(table, "won ~ x + z + town", family="binomial")
    assert [(f.code, f.columns) for f in model.findings] == [("separation", ("z",))]
    assert not model.certificate.proved
    assert np.isnan([c["p_value"] for c in model.result["coefficients"]]).all()


@pytest.mark.parametrize("town", ["Aarau", "Chur"])
@pytest.mark.parametrize(
    ("response", "family"),
    [("ticked", "binomial"), ("claims", "poisson"), ("visits", "negative-binomial")],
)
def test_a_level_with_no_events_leaves_the_rest_sound(response, family, town, study, analysed):
    table = study.with_columns(pl.col(response) * (pl.col("town") != town))
    analysis = analysed(table, f"{response} ~ x + town", family=family)
    (finding,) = (f for f in findings(analysis) if f.code == "separation")
    assert finding.columns == ("town",)
    assert f"{(study['town'] == town).sum()} rows" in finding.message
    assert f'by "town[{town}]". So' in finding.message
    assert ("is the reference" in finding.message) == (town == "Aarau")
    assert np.isnan(analysis.coefficients[3].stderr)
    rest = analysed(table.filter(pl.col("town") != town), f"{response} ~ x + town", family=family)
    ours, theirs = analysis.coefficients[1], rest.coefficients[1]
    assert_allclose([ours.estimate, ours.stderr], [theirs.estimate, theirs.stderr], 1e-7)


def test_a_far_row_on_the_right_side_is_no_separation(study, found):
    table = study.with_columns(x=study["x"].scatter(study["won"].index_of("yes"), 1e6))
    assert not found(table, "won ~ x", family="binomial")


def test_overdispersion_and_its_remedies(study, found):
    asked = {"formula": "visits ~ x + z + town", "exposure": "years"}
    assert "negative-binomial" in found(study, family="poisson", **asked)["overdispersion"].message
    assert not found(study, family="negative-binomial", **asked)
    assert not found(study, family="poisson", se="hc1", **asked)


def test_shares_of_too_many_trials_are_overdispersed(study, found):
    asked = {"formula": "share ~ x * sex + z + town", "family": "binomial", "weight": "gear"}
    assert not found(study, **asked)
    assert "overdispersion" in found(study.with_columns(gear=study["gear"] * 3), **asked)


def test_many_aliased_terms_make_few_findings(study, analysed):
    copies = " + ".join(f"I({k} * x)" for k in range(1, 12))
    aliased = [f for f in findings(analysed(study, f"y ~ {copies}")) if f.code == "aliased"]
    assert len(aliased) == 5
    assert '"I(11 * x)": each follows exactly from "I(1 * x)"' in aliased[-1].message


def test_a_negative_binomial_of_even_counts_is_poisson(study, found):
    assert list(found(study, "times ~ x", family="negative-binomial")) == ["no_overdispersion"]


def test_unequal_variance_and_its_remedy(study, found):
    table = study.with_columns(y=study["z"] * (1 + study["x"]))
    assert 'se="hc3"' in found(table, "y ~ z")["unequal_variance"].message
    assert not found(table, "y ~ z", se="hc3")
    assert not found(table.with_columns(w=study["z"] ** -2), "y ~ z", weight="w")


def test_an_influential_row_is_named_with_the_fit_without_it(study, found, analysed, tmp_path):
    table = study.with_columns(x=study["x"].scatter(9, 25))
    table.write_csv(tmp_path / "typo.csv")
    message = found(tmp_path / "typo.csv", "y ~ x + z")["influential_row"].message
    without = analysed(table.filter(pl.col("x") < 25), "y ~ x + z").coefficients[1].estimate
    assert message.startswith("Row 11 ")
    assert f'"x" would be {without:.4g} instead' in message


@pytest.mark.parametrize(
    ("code", "formula", "options"),
    [
        ("few_clusters", "y ~ x", {"cluster": "town"}),
        ("lone_level", "y ~ x + factor(school)", {"cluster": "school"}),
        ("lone_level", "y ~ factor(claims)", {"se": "hc1"}),
        ("not_counts", "share ~ x", {"family": "binomial"}),
        ("not_counts", "cost ~ x", {"family": "poisson"}),
        ("exact_fit", "I(2 * x + z) ~ x + z", {}),
    ],
)
def test_the_lesser_findings(code, formula, options, study):
    assert code in [f.code for f in glassfit.regress(study, formula, **options).findings]


@pytest.mark.parametrize("family", ["binomial", "poisson", "negative-binomial", "gamma"])
def test_quantile_residuals_are_normal_under_the_right_model(family, study):
    response = {"binomial": "share", "poisson": "claims", "gamma": "cost"}.get(family, "visits")
    job = {"share": {"weight": "gear"}, "cost": {}}.get(response, {"exposure": "years"})
    model = glassfit.regress(study, f"{response} ~ x * sex + z + town", family=family, **job)
    residuals = model._fitted.report.specification.diagnostics.residuals
    assert kstest(residuals, "norm").pvalue > 0.05


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "gamma"])
def test_sound_data_seldom_has_a_finding(family, found):
    random, alarms = np.random.default_rng(1), 0
    for _ in range(40):
        x, group = random.normal(size=120), random.integers(3, size=120)
        eta = 0.5 * x + 0.4 * (group == 1)
        y = {
            "gaussian": eta + random.normal(size=120),
            "binomial": random.binomial(1, expit(eta)),
            "poisson": random.poisson(np.exp(eta + 1)),
            "gamma": random.gamma(2, np.exp(eta)),
        }[family]
        alarms += bool(found({"x": x, "g": group, "y": y}, "y ~ x + C(g)", family=family))
    assert alarms <= 1
