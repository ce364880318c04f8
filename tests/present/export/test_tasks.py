"""A time to an event and quantiles, through everything that a model of a mean goes through."""

from functools import cache

import numpy as np
import onnxruntime
import polars as pl
import pytest
from numpy.testing import assert_allclose

import glassfit
from benchmarks.events import COHORTS
from glassfit.core.diagnostics import collect_warnings

ADDED = "^(prediction|risk_.*|quantile_.*)$"
CASES = ["proportional hazards", "a fading effect", "plain", "log", "root"]


two_cases = pytest.mark.parametrize("case", ["a fading effect", "root"], indirect=True)


def amounts(scale, rows, seed):
    table = COHORTS["proportional hazards"].draw(rows, seed)[0].drop("years", "died")
    noise = np.random.default_rng(seed).normal(size=rows) * table["age"].to_numpy() / 100
    x = 1 + table["marker"].to_numpy() + (table["stage"] == "III").to_numpy() + noise
    return table.with_columns(y={"plain": x, "log": np.exp(x), "root": x.clip(0) ** 2}[scale])


@cache
class Case:
    def __init__(self, name):
        self.name, self.asked = name, {"at": [0.01, 2.7, 5, 30]} if name in COHORTS else {}
        quantiles = {"target": "y", "quantiles": [0.1, 0.8] if name != "log" else 0.8}
        self.options = {"target": "years", "event": "died"} if self.asked else quantiles
        self.table, self.new = self.rows(2000, 0), self.rows(3000, 1)
        self.model = self.fit()

    def rows(self, count, seed):
        name = self.name
        return COHORTS[name].draw(count, seed)[0] if self.asked else amounts(name, count, seed)

    def fit(self, **more):
        return glassfit.fit(self.table, **self.options, validation_size=0.3, **more)

    def predicted(self, rows, model=None, **more):
        with collect_warnings():
            return (model or self.model).predict(rows, **self.asked, **more)


@pytest.fixture(scope="module", params=CASES)
def case(request):
    found = Case(request.param)
    assert found.model.result["chosen"]["params"].get("scale", found.name) == found.name
    assert (len(found.model._fitted.model.intercept) > 1) == (found.name != CASES[0])
    return found


@pytest.fixture
def rows(case):
    blank = pl.when(pl.int_range(pl.len()) != 3)
    return case.new[:12, :5].with_columns(blank.then("marker"), blank.then("treated"))


def assert_predicts(found, case, rows):
    for wanted in case.predicted(rows).select(ADDED):
        assert_allclose(np.ravel(found[wanted.name]).astype(float), wanted, rtol=1e-9, atol=1e-12)


def test_a_saved_model_predicts_the_same(case, rows, tmp_path):
    case.model.save(tmp_path / "model.glassfit")
    again = glassfit.load(tmp_path / "model.glassfit")
    assert case.predicted(rows, again, reasons=2).equals(case.predicted(rows, reasons=2))
    assert again.explain() == case.model.explain()


def test_sql_predicts_the_same(case, rows, sql_of, database):
    database.load(rows)
    found = database.run(sql_of(case.model, database.dialect, **case.asked))
    assert_predicts(found, case, rows)


def test_onnx_predicts_the_same(case, rows, tmp_path):
    case.model.export(tmp_path / "model.onnx", **case.asked)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    cells = rows.with_columns(pl.col(pl.String).fill_null(""))
    inputs = {one.name: cells[one.name].to_numpy()[:, None] for one in session.get_inputs()}
    names = [one.name for one in session.get_outputs()]
    assert_predicts(dict(zip(names, session.run(None, inputs), strict=True)), case, rows)


@two_cases
def test_onnx_takes_a_model_without_terms(case, rows, tmp_path):
    model = case.fit(models="baseline")
    model.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    found = session.run(None, {"age": rows["age"].to_numpy()[:, None]})[0]
    assert_allclose(found[:, 0], case.predicted(rows, model)["prediction"])


@two_cases
def test_the_workbook_predicts_the_same(case, rows, tmp_path, recalculated):
    case.model.export(excel=tmp_path / "model.xlsx", rows=rows, **case.asked)
    (book,) = recalculated([tmp_path / "model.xlsx"])
    assert_predicts(
        {name: cells for name, *cells in zip(*book["Predict"].values, strict=True)}, case, rows
    )


def test_contributions_add_up_to_the_prediction(case):
    found = case.predicted(case.new[:300], contributions=True)
    total, predicted = found.select("^contribution_.*$").sum_horizontal(), found["prediction"]
    if case.asked:
        total = 1 - np.exp(-np.exp(total))
    assert_allclose(np.exp(total) if case.name == "log" else total, predicted, atol=1e-9)


def test_segments_are_as_expected_until_one_is_changed(case, tmp_path):
    def gaps(table):
        found = case.model.evaluate(table, by="stage", report=tmp_path / "report.html")["segments"]
        return {one["value"]: one["actual"] - one["expected"] for one in found}

    target = pl.col(case.options["target"])
    changed = pl.when(pl.col("stage") == "II").then(target / 2 if case.asked else target - 3)
    # Both the training rows and these move a segment's share by about 0.025.
    assert np.abs([*gaps(case.new).values()]).max() < 0.09
    assert gaps(case.new.with_columns(changed.otherwise(target)))["II"] > 0.12


@two_cases
def test_compare_prefers_the_model_that_knows_more(case, tmp_path):
    worse = glassfit.fit(case.rows(500, 2), **case.options, drop="marker", validation_size=0.3)
    paths = [str(tmp_path / f"{name}.glassfit") for name in ("worse", "better")]
    worse.save(paths[0]), case.model.save(paths[1])
    found = glassfit.compare(*paths, case.new)
    found.report(tmp_path / "report.html")
    assert found.result["better"] == paths[1]


@two_cases
def test_an_edit_holds_for_every_risk_or_quantile(case):
    with collect_warnings():
        edited = case.model.edit(case.table, why="A test.", flat_above={"age": 60}, drop="stage")
    old = pl.DataFrame({"age": [60, 70, 80], "stage": ["I", "II", "III"]})
    old = old.with_columns(marker=0.5, treated=pl.lit("yes"))
    before, after = (case.predicted(old, m).select(ADDED).to_numpy() for m in (case.model, edited))
    assert np.ptp(before, axis=0).max() > 0.1
    assert_allclose(np.ptp(after, axis=0), 0, atol=1e-12)
    assert edited.explanation["edits"][0]["cost"]


@two_cases
def test_the_same_terms_can_be_fitted_to_new_rows(case):
    again = glassfit.fit(case.new, like=case.model)
    ours, theirs = (m._fitted.model.terms for m in (case.model, again))
    assert sorted(term.title for term in ours) == sorted(term.title for term in theirs)
    first, second = (case.predicted(case.new, m)["prediction"] for m in (case.model, again))
    assert 0 < (first - second).abs().mean() < 0.1 * first.mean()


@two_cases
def test_bins_leave_a_column_few_values(case):
    model, ages = case.fit(bins=3), pl.DataFrame({"age": np.arange(30, 81)})
    rows = case.new[:1].drop("age").join(ages, how="cross")
    assert 1 < case.predicted(rows, model).select(ADDED).n_unique() <= (3 if case.asked else 5)


@two_cases
def test_the_what_if_panel_predicts_the_same(case, open_page, tmp_path):
    case.model.report(tmp_path / "report.html")
    page = open_page(tmp_path / "report.html")
    row = {
        label.inner_text(): page.locator(f"#{label.get_attribute('for')}").input_value()
        for label in page.locator(".what-if label").all()
    }
    wanted = case.predicted(row)["prediction"].item()
    assert (f"{wanted:.1%}" if case.asked else f"{wanted:.4g}") in page.inner_text(".answer")
