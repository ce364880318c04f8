"""A code for missing is blank in the target, and has an effect of its own in a feature."""

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit.model.features.missing_codes import codes_in

A, B, NOISE = np.random.default_rng(0).normal(size=(3, 400))
ROW = np.arange(400)


def coded(values, *codes):
    """Each code takes a twentieth of the rows."""
    values = np.array(values, dtype=float)
    for place, code in enumerate(codes):
        values[place == ROW % 20] = code
    return pl.Series("x", values, nan_to_null=True)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (np.abs(A) * 900, (-200,)),
        (10 * A, (-200,)),
        (A, (-999,)),
        (A + 50, (9999,)),
        (np.abs(A) * 99, (-1,)),
        (A, (-3.4028235e38,)),
        (A, (-999, -99, 9999)),
        (ROW % 7 + 1, (97, 98, 99)),
        (ROW % 3 + 1, (-9,)),
        (ROW % 83, (-9, -8, -7)),
        (A > 0, (-999,)),
        ((72 + 12 * A).round(), (0,)),
        ((32 + 5 * A).round(1), (-1, 0)),
    ],
)
def test_codes_are_recognised(values, codes):
    assert codes_in(coded(values, *codes)) == codes


@pytest.mark.parametrize(
    "values",
    [
        *(ROW % 100, ROW % 3 - 1, ROW % 21 - 1, ROW % 19 - 9, (A * 90).clip(-200), ROW % 2 * 99),
        *((A * 900).clip(0), np.exp(A) * (B > 0), np.exp(2 * A).round(), ROW % 12 * 50),
        np.log(np.random.default_rng(0).poisson(3, 4000) + 1),
    ],
)
def test_an_ordinary_extreme_is_no_code(values):
    assert codes_in(pl.Series(values, dtype=pl.Float64)) == ()


def test_a_code_in_the_target_is_blank_in_the_fit_and_in_later_scores(reopened):
    table = {"a": A, "y": coded(25 + 2 * A + NOISE, -999)}
    model = glassfit.Model(reopened(glassfit.fit(table, "y", models="linear")._fitted))
    assert model.predict({"a": 0})["prediction"].item() == pytest.approx(25, abs=0.2)
    assert model.result["rows"] == 380
    assert "with care" not in model.summary()
    assert model.evaluate(table)["rmse"]["value"] == pytest.approx(1, abs=0.1)


def test_a_code_among_classes_is_no_class():
    model = glassfit.fit({"a": A, "y": coded(A + NOISE > 0, -999)}, "y", models="linear")
    assert model.result["classes"] == ["0", "1"]


@pytest.mark.parametrize(
    ("y", "options", "doubted"),
    [
        (coded(25 + 2 * A, -999), {"wild": "keep"}, True),
        (np.where(A + NOISE > 0, np.exp(B) * 20, -100), {}, True),
        (coded(ROW % 7 * 10 + 9, 999), {"task": "regression"}, False),
    ],
    ids=["asked", "stakes", "prices"],
)
def test_a_target_that_may_be_true_is_kept(y, options, doubted):
    model = glassfit.fit({"a": A, "y": y}, "y", models="linear", **options)
    assert model.result["rows"] == 400
    assert any("missing=[" in finding.message for finding in model.findings) == doubted


@pytest.mark.parametrize("codes", [(0,), (-999, 9999, np.nan)], ids=["zeros", "several"])
@pytest.mark.parametrize("family", ["linear", "lasso", "polynomial", "spline", "additive", "knn"])
def test_a_code_in_a_feature_has_its_own_effect_and_bends_no_curve(family, codes, reopened):
    x = coded(70 + 10 * A, *codes)
    effects = dict(zip(codes, [6, -4, 1], strict=False))
    y = np.select([i == ROW % 20 for i in range(len(codes))], list(effects.values()), A)
    model = glassfit.fit({"x": x, "y": y + NOISE / 10}, "y", models=family)
    model = glassfit.Model(reopened(model._fitted))
    rows = model.predict({"x": [55, 70, 85, *codes[:2]]})
    expected = [-1.5, 0, 1.5, *list(effects.values())[:2]]
    assert rows["prediction"].to_list() == pytest.approx(expected, abs=0.2)
    assert set(rows["caution"]) == {""}
    assert min(model.explanation["effects"][0]["values"]) > 40
    assert "outside the training range" in model.predict({"x": 20})["caution"].item()


def test_a_growth_curve_is_fitted_to_the_measured_rows():
    y = np.where(ROW % 20 == 0, 9, np.exp(A / 2)) + NOISE / 100
    model = glassfit.fit({"x": coded(A, -999), "y": y}, "y", models="curve")
    predicted = model.predict({"x": [0, 2, -999]})["prediction"]
    assert predicted.to_list() == pytest.approx([1, np.e, 9], abs=0.02)
    assert "Where x is -999" in model.explain()


def test_a_rare_code_costs_no_rows():
    x = pl.Series(A).scatter([3, 50, 200], -999)
    model = glassfit.fit({"x": x, "y": A + NOISE / 10}, "y", models="linear")
    assert model.result["rows"] == 400
    assert abs(model.predict({"x": -999})["prediction"].item()) < 2
