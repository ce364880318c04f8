"""A code for missing is missing, and one person's rows are not taken to be independent."""

import re

import numpy as np
import polars as pl
import pytest

import glassfit

ROW = np.arange(300)
X, NOISE, OWN = np.random.default_rng(0).normal(size=(3, 300))
PERSON = ROW // 10
VISITS = pl.DataFrame(
    {
        "patient_id": [f"P{i}" for i in PERSON],
        "x": OWN[PERSON],
        "y": OWN[PERSON] + X[PERSON] + NOISE,
    }
)


def codes(model):
    return [finding.code for finding in model.findings]


@pytest.mark.parametrize("name", ["x", "y"])
@pytest.mark.parametrize("code", [-999, 9999])
def test_a_code_gives_the_fit_of_the_other_rows(name, code):
    table, coded = pl.DataFrame({"x": 50 + X, "y": 120 + 5 * X + NOISE}), ROW % 20 == 0
    dirty = table.with_columns(table[name].clone().scatter(ROW[coded], code))
    model, clean = (glassfit.regress(rows, "y ~ x") for rows in (dirty, table.filter(~coded)))
    assert model.result["coefficients"] == clean.result["coefficients"]
    assert codes(model) == ["missing_code", "dropped_rows"]
    assert f'"{name}" is {code} in 15' in model.findings[1].message
    kept = glassfit.regress(dirty, "y ~ x", keep_codes=True)
    assert kept.result["rows"] == 300
    assert "--keep-codes" in kept._fitted.report.command


def test_a_later_code_is_a_blank():
    model = glassfit.regress({"x": np.where(ROW % 20, X, -999), "y": X + NOISE}, "y ~ x")
    assert abs(model.predict({"x": -999})["prediction"].item()) < 0.5


def test_a_dose_of_zero_and_a_level_keep_their_rows():
    table = {"dose": (ROW % 5 > 0) * (70 + 5 * X), "g": np.where(ROW % 9, ROW % 4, 99), "y": NOISE}
    assert glassfit.regress(table, "y ~ dose + factor(g)").result["rows"] == 300


def test_errors_are_clustered_by_people_who_repeat():
    model, asked = (glassfit.regress(VISITS, "y ~ x", cluster=c) for c in (None, "patient_id"))
    assert model.result["coefficients"] == asked.result["coefficients"]
    assert 'cluster="patient_id"' in model.findings[0].message
    assert "repeated_people" not in codes(asked)


def test_a_row_that_names_nobody_is_a_cluster_of_its_own():
    table = VISITS.with_columns(VISITS["patient_id"].clone().scatter([0, 1, 2], None))
    result = glassfit.regress(table, "y ~ x").result
    assert (result["rows"], result["clusters"]) == (300, 33)


@pytest.mark.parametrize("options", [{"se": "classic"}, {"se": "hc3"}, {"cluster": "visit"}])
def test_errors_that_ignore_people_give_no_headline(options, tmp_path):
    model = glassfit.regress(VISITS.with_columns(visit=ROW % 10), "y ~ x", **options)
    assert model.result["coefficients"][1]["p_value"] < 0.001
    assert model.result["headlines"] == []
    assert "with care" in model.summary()
    model.report(tmp_path / "page.html")
    assert "None is named" in (tmp_path / "page.html").read_text()


def test_an_effect_for_each_person_or_a_row_for_each_needs_no_clusters():
    paired = glassfit.regress(VISITS.with_columns(x=X), "y ~ x + patient_id")
    single = glassfit.regress(VISITS.gather_every(10), "y ~ x")
    assert "repeated_people" not in codes(paired) + codes(single)


def test_a_headline_quotes_only_an_interval_that_leaves_out_no_effect():
    quoted, formulas = 0, ["y ~ t", "y ~ t + x", "y ~ t * x", "y ~ g", "y ~ I(x^3)"]
    for seed, formula in enumerate(formulas * 20):
        random = np.random.default_rng(seed)
        c = np.repeat(np.arange(10), random.integers(5, 30, 10))
        own = random.normal(size=10)
        table = {
            "c": c,
            "t": np.where(c < 3, "a", "b"),
            "g": np.array([*"abc"])[c % 3],
            "x": own[c],
        }
        mean = 0.8 * random.normal(size=10)[c] + own[c] / 2 + (c < 3) + (c % 3 == 1)
        table["y"] = random.poisson(np.exp(mean))
        for one in glassfit.regress(table, formula, family="poisson", cluster="c").result[
            "headlines"
        ]:
            assert one["text"]
            if found := re.search(r"interval (\S+?)%? to (\S+?)%?\)", one["text"]):
                lower, upper = (float(end.replace(",", "")) for end in found.groups())
                assert not lower < ("times as high" in one["text"]) < upper, one
                quoted += 1
    assert quoted
