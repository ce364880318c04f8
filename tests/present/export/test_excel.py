"""With its inputs changed and recalculated by LibreOffice, the workbook matches `predict`."""

import re
import zipfile

import openpyxl
import polars as pl
import pytest
from numpy.testing import assert_allclose

import glassfit
from glassfit.core.diagnostics import collect_warnings
from glassfit.model.features.numbers import Number
from glassfit.model.links import Link, Log, Softmax
from glassfit.present.export.excel import workbook
from glassfit.tables.table import Column

RELEASED = "curve-exponential linear-lost-class perceptron-three polynomial-three spline-log"
CASES = {
    **{name: ("released", name) for name in RELEASED.split()},
    "awkward": ("awkward", Log(1.1)),
    "steep": ("steep", Softmax()),
    "wide": ("wide", 2),
    "large": ("large",),
    "additive": ("additive",),
}
EXCEL_2016 = (
    "AND COS COUNTA EXACT EXP FIND IF IFERROR INDEX INT ISBLANK ISNUMBER ISTEXT LEFT LEN LN LOWER "
    "MATCH MAX MID MIN MOD N NA OR RIGHT ROUND SIN SUBSTITUTE SUMPRODUCT TANH TRIM CHAR "
    "_xlfn.NUMBERVALUE _xlfn.UNICHAR"
)


def columns_of(sheet):
    header, *rows = sheet.values
    return dict(zip(header, zip(*rows, strict=True), strict=True))


def type_in(cell, value):
    cell.value = value
    if isinstance(value, str):
        cell.data_type = "s"


def names_of(model):
    return [column.name for column in model._fitted.needed]


def retyped(model, rows, path):
    """Written with the rows in reverse, and then given the cells as a person would type them."""
    model.export(excel=path, rows=rows.reverse())
    book, names = openpyxl.load_workbook(path), names_of(model)
    for sheet in book:
        sheet._charts.clear()  # which take LibreOffice longer than all the formulas
    for row, cells in enumerate(rows.select(names).rows(), 2):
        for column, value in enumerate(cells, 1):
            type_in(book["Predict"].cell(row, column), value)
    inputs = [cell for cell in book["Calculator"]["B"] if cell.fill.fgColor.rgb == "FFFFF8DC"]
    for cell, name in zip(inputs, names, strict=True):
        type_in(cell, rows[name][1])
    return book


@pytest.fixture(scope="module")
def changed(models, additive, recalculated, tmp_path_factory):
    """All at once, since LibreOffice takes seconds to start."""
    folder, made = tmp_path_factory.mktemp("books"), {}
    makers = vars(models) | {"additive": lambda: additive}
    for name, (maker, *arguments) in CASES.items():
        model, rows = makers[maker](*arguments)
        made[name] = (
            model,
            rows.head({"awkward": 40, "wide": 2, "large": 6}.get(name, 11)),
            folder / f"{name}.xlsx",
        )
        retyped(*made[name]).save(folder / f"changed-{name}.xlsx")
    books = recalculated([folder / f"changed-{name}.xlsx" for name in CASES])
    return {name: (*made[name], book) for name, book in zip(CASES, books, strict=True)}


@pytest.mark.parametrize("name", CASES)
def test_changed_inputs_give_the_model_s_answers(models, changed, name):
    model, rows, _, book = changed[name]
    models.assert_predicts(columns_of(book["Predict"]), model, rows)
    one = {row[0]: row[1:2] for row in reversed(list(book["Calculator"].values)) if row}
    models.assert_predicts(one, model, rows[1])


@pytest.mark.parametrize("name", ["awkward", "wide", "large", "polynomial-three"])
def test_formulas_stay_inside_what_excel_2016_takes(changed, name):
    with zipfile.ZipFile(changed[name][2]) as file:
        formulas = re.findall(r"<f>(.*?)</f>", file.read("xl/worksheets/sheet2.xml").decode())
    for formula in formulas:
        bare = re.sub(r"\"[^\"]*\"|'[^']*'", "", formula)
        assert set(re.findall(r"([\w.]+)\(", bare)) <= set(EXCEL_2016.split())
        assert max(pl.Series([(x == "(") - (x == ")") for x in bare]).cum_sum()) <= 64
        assert len(formula) <= 8192
    assert formulas


@pytest.fixture(scope="module")
def written(models, tmp_path_factory):
    model, rows = models.awkward(Softmax())
    rows = rows.head(8)
    path = tmp_path_factory.mktemp("written") / "model.xlsx"
    model.export(excel=path, rows=rows)
    return model, rows, path


def test_a_preview_shows_the_answers_and_the_parts(models, written):
    model, rows, path = written
    book = openpyxl.load_workbook(path, data_only=True, read_only=True)
    found, added = columns_of(book["Predict"]), models.predicted(model, rows).columns
    assert list(found)[: len(names_of(model)) + len(added)] == [*names_of(model), *added]
    models.assert_predicts(found, model, rows)
    lines = list(book["Calculator"].values)
    base, total = ([line[0] for line in lines].index(label) for label in ("Base", "Total"))
    assert total - base == 1 + len({frozenset(t.columns) for t in model._fitted.model.terms})
    assert_allclose(sum(line[3] for line in lines[base:total]), lines[total][3])
    assert any("On rows it had not seen" in str(line) for line in book["About"].values)


def test_text_stays_text_and_levels_are_offered(written):
    model, _, path = written
    book = openpyxl.load_workbook(path)
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value in ("=1+1", "=2+2")} == {"s"}
    offered = []
    for choice in book["Calculator"].data_validations.dataValidation:
        sheet, area = choice.formula1.split("!")
        offered.append({cell.value for (cell,) in book[sheet.strip("'")][area]})
    assert offered[2:] == [{"Yes", "No"}, {"007", "12", "3"}]
    assert {"=1+1", "a*", "AA", "Aa"} <= offered[0]
    charts = [len(sheet._charts) for sheet in book if sheet.title[0].isdigit()]
    assert len(charts) == len(model._fitted.model.terms)
    assert min(charts) >= 1


def test_the_table_shown_is_the_one_used_and_a_fault_shows(models, recalculated, tmp_path):
    make = models.Builder()
    curve = make.curve(Number("x"), [0, 1, 2])
    model = make.model([Column("x", "number")], [curve])
    rows = pl.DataFrame({"x": [0.5, 2.0, 1.0, 1.0, None]})
    book = retyped(model, rows, tmp_path / "model.xlsx")
    book["1 x"]["B7"] = curve.values[2, 0] + 10
    book["Predict"]["A4"] = "one"
    book["Predict"].cell(5, book["Predict"].max_column).value = None
    book["Predict"]["A6"] = " N/A"
    book.save(tmp_path / "changed.xlsx")
    edited, untouched = recalculated([tmp_path / "changed.xlsx", tmp_path / "model.xlsx"])
    found, wanted = columns_of(edited["Predict"])["prediction"], models.predicted(model, rows)
    assert found[2:4] == ("#N/A", "#N/A")
    assert_allclose([*found[:2], found[4]], wanted["prediction"][[0, 1, 4]] + pl.Series([0, 10, 0]))
    # The steps have no stored values, and must not be taken for zeros.
    assert columns_of(untouched["Predict"])["[x piece]"] == (0, 1, 1, 1, 0)


def test_without_rows_it_starts_from_a_typical_one(models, tmp_path):
    model, _ = models.released("linear-amount")
    model.export(excel=tmp_path / "model.xlsx")
    found = columns_of(openpyxl.load_workbook(tmp_path / "model.xlsx", data_only=True)["Predict"])
    row = pl.DataFrame({name: found[name] for name in names_of(model)})
    assert (row.height, row["city"][0], sum(row.null_count().row(0))) == (1, "Rome", 0)
    models.assert_predicts(found, model, row)


def test_a_long_table_is_streamed(models, tmp_path):
    model, rows = models.released("curve-logistic")
    rows = pl.concat([rows] * 26)
    model.export(excel=tmp_path / "model.xlsx", rows=rows)
    book = openpyxl.load_workbook(tmp_path / "model.xlsx", data_only=True, read_only=True)
    models.assert_predicts(columns_of(book["Predict"]), model, rows)
    assert any("On rows it had not seen" in str(line) for line in book["About"].values)


def test_what_a_sheet_cannot_hold_is_refused(models, tmp_path, monkeypatch):
    model, rows = models.awkward(Link())
    with pytest.raises(glassfit.GlassfitError, match=r"32,767 characters.* `sql`"):
        model.export(
            excel=tmp_path / "model.xlsx", rows=rows.with_columns(note=pl.lit("a " * 17_000))
        )
    with pytest.raises(glassfit.GlassfitError, match="Give fewer `rows`"):
        model.export(excel=tmp_path / "model.xlsx", rows=pl.concat([rows] * 3000))
    monkeypatch.setattr(workbook, "MOST_COLUMNS", 50)
    with pytest.raises(glassfit.GlassfitError, match=r"a sheet has 50\. Export it with `sql`"):
        model.export(excel=tmp_path / "model.xlsx")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["linear-two", "spline-log", "polynomial-amount"])
def test_the_calculator_s_parts_are_predict_s_contributions(models, tmp_path, name):
    model, rows = models.released(name)
    model.export(excel=tmp_path / "model.xlsx", rows=rows[:1])
    book = openpyxl.load_workbook(tmp_path / "model.xlsx", data_only=True)
    lines = [line[:2] for line in book["Calculator"].values]
    labels = [label for label, _ in lines]
    shown = dict(lines[labels.index("Base") : labels.index("Total")])
    with collect_warnings():
        row = model.predict(rows[:1], contributions=True).row(0, named=True)
    shown["base"] = shown.pop("Base")
    assert shown == pytest.approx({part: row[f"contribution_{part}"] for part in shown})
    assert len(shown) > 2
