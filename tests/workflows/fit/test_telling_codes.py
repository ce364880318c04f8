"""What is said of a column with a code such as -999 is checked against `predict` and the rows."""

import re
from functools import cache

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit.core.diagnostics import collect_warnings
from glassfit.predict.validation.banding import banded
from glassfit.present.explain.drivers import drivers
from glassfit.present.explain.terms import drawn_terms
from glassfit.present.report.fit import terms, values, whatif


def loans(seed=0, at_a_blank=0.5, coded=0.35, shift=0, rows=1500):
    rng = np.random.default_rng(seed)
    months, other = rng.integers(0, 85, rows) * 1.0, rng.normal(size=rows)
    code, blank = rng.random(rows) < coded, rng.random(rows) < 0.1
    y = np.where(blank, at_a_blank, np.where(code, -2, 1 - months / 60)) + other / 3
    months = pl.Series(np.where(blank, np.nan, np.where(code, -999, months))).fill_nan(None)
    idle = rng.normal(shift, size=rows)
    y = 10 + y + idle / 10 + rng.normal(size=rows) / 5
    return pl.DataFrame({"months": months, "other": other, "idle": idle, "y": y})


@cache
def fitted(family="additive", bins=None, **made):
    return glassfit.fit(loans(**made), "y", models=family, bins=bins, validation_size=0.25)


def page(result, tmp_path):
    result.report(tmp_path / "page.html")
    return (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_code_plays_no_part_in_what_is_typical():
    median = loans().filter(pl.col("months") >= 0)["months"].quantile(0.5, "lower")
    assert fitted().scorer().typical["months"] == median
    told = fitted().predict({"months": -999, "other": 0, "idle": 0}, reasons=1)["reason_1"].item()
    assert f"(typically {median:.0f})" in told


def test_a_code_that_most_rows_have_is_typical():
    assert fitted("linear", coded=0.7).scorer().typical["months"] == -999


def test_drift_toward_a_code_is_told_as_that():
    later = loans(1, coded=0.8)
    with collect_warnings() as warnings:
        fitted().predict(later)
    share = later["months"].eq_missing(-999).mean()
    assert f'"months" is -999 in {share:.0%} of rows' in " ".join(map(str, warnings))


def test_each_code_is_a_segment():
    later = loans(1)
    with collect_warnings():
        segments = fitted().evaluate(later, by="months")["segments"]
    assert {one["value"]: one["rows"] for one in segments[-2:]} == {
        "-999": later["months"].eq_missing(-999).sum(),
        "(blank)": later["months"].null_count(),
    }


@pytest.mark.parametrize(
    "names",
    [
        ["I", "II", "III", "IV", "IX", "unknown"],
        ["Stage I", "Stage IIA", "Stage IIB", "Stage IV"],
        ["<5", "5-9", "10-19", "over 20"],
        ["A", "B", "C", "I"],
        ["A1", "A2", "A10", "B1"],
        ["Low", "Medium", "High"],
    ],
)
def test_levels_with_an_order_are_listed_in_it(names):
    cells = [name for count, name in enumerate(names, 1) for _ in range(count)]
    found = banded(pl.Series(cells), 20)
    assert found.names == names
    assert [names[place] for place in found.places] == cells


def test_the_verdict_names_a_column_that_shifted(tmp_path):
    with collect_warnings():
        fitted().evaluate(loans(1, shift=0.5), report=tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert re.search(r"he values of \W+\w*\W*idle\W+\w*\W* have shifted since training", text)


def test_a_comparison_counts_and_draws_a_change_at_a_blank(tmp_path):
    with collect_warnings():
        found = glassfit.compare(fitted(), fitted(at_a_blank=3), loans(1))
    assert 'differ most on "months".' in found.result["differences"][-1]
    text = page(found, tmp_path)
    assert ">(blank)<" in text
    assert ">-999<" in text


def effects(model, *cells):
    rows = pl.DataFrame({"months": pl.Series(cells, dtype=pl.Float64), "other": 0.0, "idle": 0.0})
    with collect_warnings():
        return model.predict(rows, contributions=True)["contribution_months"].to_numpy()


def drawn(model):
    (found,) = (one for one in drawn_terms(model._fitted) if one.term.columns == ("months",))
    return found


@pytest.mark.parametrize(
    ("family", "bins"), [("additive", None), ("additive", 4), ("linear", None)]
)
def test_one_chart_has_the_whole_effect_of_a_column_with_a_code(family, bins):
    model = fitted(family, bins)
    term = drawn(model)
    *_, line, dots = terms.chart(term).marks
    assert dots.x == ["-999", "blank"]
    assert dots.y == pytest.approx(effects(model, -999, None))
    assert line.y[0] == pytest.approx(effects(model, line.x[0])[0])
    told = re.findall(r"at (-999|a blank) it is (\w+) by ([\d.]+) than at (\d+)", term.sentence)
    for (_, way, size, start), cell in zip(told, [-999, None], strict=True):
        change = np.diff(effects(model, float(start), cell))[0]
        assert float(size) * (1 if way == "higher" else -1) == pytest.approx(change, rel=0.03)
    listed = re.search(r"-999: (\S+)\.", values.listing(term)[0].blocks[0].text)[1]
    assert float(listed) == pytest.approx(dots.y[0], rel=1e-4)


def test_a_driver_tells_of_a_code_that_stands_out():
    told = dict(drivers(fitted()._fitted, 3))["months"]
    assert float(re.search(r"At -999 it is (\d+\.?\d*)", told)[1]) == pytest.approx(8, abs=0.1)
    assert "from -999" not in told


def test_each_grey_bar_spans_its_band():
    term = drawn(fitted("additive", 4))
    bars, bands = terms.chart(term).marks[0], term.term
    left, right, height = bars.x[::4], bars.x[2::4], bars.y[1::4]
    assert left == pytest.approx(bands.knots)
    assert right == pytest.approx([*bands.cuts, bands.end])
    assert height * (right - left) == pytest.approx(bands.shares)


@pytest.mark.parametrize("unit", [1, 10_000])
def test_drivers_are_quoted_for_one_unit_of_exposure(unit):
    rng = np.random.default_rng(0)
    area, years = rng.choice(["city", "farm"], 2000), rng.uniform(0.1, 1.1, 2000)
    claims = rng.poisson(np.where(area == "city", 3, 1) * years)
    table = {"area": area, "years": years * unit, "claims": claims}
    model = glassfit.fit(table, "claims", exposure="years", validation_size=0.25)
    ((_, told),) = drivers(model._fitted, 3)
    quoted = re.search(r'claims per unit of years is highest \((\S+)\) for "city"', told)[1]
    with collect_warnings():
        truth = model.predict({"area": "city", "years": 1})["prediction"].item()
    assert float(quoted) == pytest.approx(truth, rel=0.01)
    (panel,) = whatif.panel(model._fitted)
    start = next(one["start"] for one in panel.model["inputs"] if one["name"] == "years")
    assert (start == 1) == (unit == 1) == ("with years at 1" in panel.text)
