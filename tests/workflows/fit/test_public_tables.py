"""Real jobs on which a plain cross-validated pipeline misleads."""

import polars as pl
import pytest

import glassfit

QUICK = "baseline,recent,linear,polynomial,spline"


def covered(bands):
    return sum(band["covered"] * band["rows"] for band in bands) / sum(b["rows"] for b in bands)


@pytest.mark.parametrize("family", ["polynomial", "spline"])
def test_the_climate_of_2050_is_tame_wide_and_marked(shared_data, family):
    table = shared_data / "messy" / "nasa_gistemp.csv"
    model = glassfit.fit(table, "J-D", features="Year", models=family)
    row = model.predict({"Year": 2050}, interval=0.9).row(0, named=True)
    assert 0.9 < row["prediction"] < 2
    assert row["upper"] - row["lower"] > 0.5
    assert "outside the training range" in row["caution"]
    assert "time_order" in [finding.code for finding in model.findings]


def test_bike_rentals_leak_and_are_harder_to_forecast_than_to_fill_in(shared_data):
    table = shared_data / "tables" / "bike_sharing_daily.csv"
    leaks = [f for f in glassfit.fit(table, "cnt", models="linear").findings if f.code == "leak"]
    assert [leak.columns for leak in leaks] == [("casual", "registered")]
    result, shuffled = (
        glassfit.fit(table, "cnt", drop="casual,registered", time=time, models=QUICK).result
        for time in ("dteday", None)
    )
    assert result["test"]["rmse"]["value"] > shuffled["test"]["rmse"]["upper"]
    assert covered(result["coverage"]) > 0.85


def test_house_price_intervals_hold_in_every_band(shared_data):
    table = shared_data / "tables" / "california_housing.csv"
    model = glassfit.fit(table, "median_house_value", models="knn", transform="none")
    bands = model.result["coverage"]
    assert [band["covered"] for band in bands] == pytest.approx([0.9] * 5, abs=0.04)
    assert bands[-1]["width"] > 1.5 * bands[0]["width"]
    assert model.predict(pl.read_csv(table)[::7], interval=0.9)["lower"].min() >= 0
