"""A term that only this file knows reaches every output through its expression and its view."""

import sqlite3
from dataclasses import dataclass

import numpy as np
import onnxruntime
import openpyxl
import polars as pl
import pytest
from numpy.testing import assert_allclose

from glassfit.model.expressions.tree import apply, interpolated, numbers
from glassfit.model.features.numbers import Number
from glassfit.model.features.variable import Variable
from glassfit.model.terms.surface import KnotsAxis
from glassfit.model.terms.term import Term
from glassfit.model.terms.view import CurveView, NoView, NumericAxis
from glassfit.tables.table import Column

LABEL = "a + 2 log(b)"
KNOTS, VALUES = np.array([0.0, 2.0, 4.0, 6.0]), np.array([[0.0], [6.0], [12.0], [18.0]])
ROWS = pl.DataFrame({"a": [0.5, 1.0, 2.0, 9.0], "b": [1.0, 2.0, 3.0, 4.0], "c": [0.0] * 4})
WANTED = 3 * np.clip(ROWS["a"] + 2 * np.log(ROWS["b"]), 0, 6)
SENTENCE = f"rises by about 3 with each step of 1 in {LABEL}, from 0 to 6."
INDEX = numbers("a") + apply("log", numbers("b")) * 2


@dataclass(frozen=True, eq=False)
class IndexCurve(Term):
    values: np.ndarray

    kind, per_output = "index", ("values",)
    columns, title = ("a", "b"), LABEL

    def at(self):
        return interpolated(INDEX, KNOTS, self.values)

    def view(self):
        axis = NumericAxis(LABEL, INDEX, KNOTS)
        return CurveView(axis=axis, values=self.values, support=np.full(4, 0.25))


def model_of(models, *terms):
    return models.Builder().model([Column(name, "number") for name in "abc"], terms)


def report_of(model, tmp_path):
    model.report(tmp_path / "report.html")
    return (tmp_path / "report.html").read_text()


@pytest.fixture
def model(models):
    return model_of(models, IndexCurve(VALUES))


@pytest.fixture
def wanted(model):
    return WANTED + model.explanation["intercept"]


def test_it_is_drawn_and_described(model, tmp_path):
    page = report_of(model, tmp_path)
    assert f'aria-label="{LABEL}"' in page
    assert SENTENCE in page
    assert SENTENCE in " ".join(model.explain().split())
    (term,) = model.explanation["terms"]
    assert (term["kind"], term["columns"], term["values"]) == ("index", ["a", "b"], [0, 6, 12, 18])
    assert term["sentence"].endswith(SENTENCE)


def test_sql_and_onnx_predict_with_it(model, wanted, tmp_path):
    model.export(tmp_path / "model.onnx")
    model.export(sql=tmp_path / "model.sql")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    inputs = {one.name: ROWS[one.name].to_numpy()[:, None] for one in session.get_inputs()}
    assert_allclose(session.run(None, inputs)[0][:, 0], wanted)
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE data (a, b, c)")
    database.executemany("INSERT INTO data VALUES (?, ?, ?)", ROWS.rows())
    found = database.execute((tmp_path / "model.sql").read_text()).fetchall()
    database.close()
    assert_allclose([row[-1] for row in found], wanted)


def test_the_workbook_shows_its_table_and_predicts_from_it(model, tmp_path):
    model.export(excel=tmp_path / "model.xlsx", rows=ROWS)
    book = openpyxl.load_workbook(tmp_path / "model.xlsx")
    table = [row[:2] for row in book[f"1 {LABEL}"].values][3:]
    assert table == [(LABEL, "adds"), (0, 0), (2, 6), (4, 12), (6, 18)]
    assert any(f"'1 {LABEL}'!$B$5:$B$8" in str(cell.value) for cell in book["Predict"][2])


def test_a_variable_of_several_columns_can_be_one_side_of_a_pair(models, tmp_path):
    class Index(Variable):
        labels = (LABEL,)

        def formula(self):
            return INDEX

    axes = KnotsAxis(Index("a"), KNOTS), KnotsAxis(Number("c"), KNOTS)
    model = model_of(models, IndexCurve(VALUES), models.Builder().surface(*axes))
    assert model.explanation["terms"][1]["columns"] == ["a", "b", "c"]
    assert f'aria-label="{LABEL} × c"' in report_of(model, tmp_path)


def test_a_term_with_nothing_to_draw_is_not_left_out_in_silence(models, tmp_path):
    class Undrawn(IndexCurve):
        title = "secret"

        def view(self):
            return NoView()

    model = model_of(models, IndexCurve(VALUES), Undrawn(VALUES))
    assert "No chart can show the term secret." in report_of(model, tmp_path)


def test_a_term_without_a_view_is_an_error():
    class Forgetful(Term):
        at = IndexCurve.at

    with pytest.raises(TypeError, match="view"):
        Forgetful()
