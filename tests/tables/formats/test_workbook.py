from datetime import date, datetime, time

import openpyxl
import pandas as pd
import pytest
import xlwt

from glassfit import GlassfitError
from glassfit.tables.options import ReadOptions
from glassfit.tables.reader import read, read_as

ROWS = [["city", "n"], ["Rome", 1e-12], ["Oslo", 1 / 3]]


@pytest.fixture
def book(tmp_path):
    def save(**sheets):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_each_format_keeps_every_digit(book, tmp_path):
    old = xlwt.Workbook()
    sheet = old.add_sheet("data")
    for row, cells in enumerate(ROWS):
        for place, cell in enumerate(cells):
            sheet.write(row, place, cell)
    old.save(tmp_path / "book.xls")
    pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_excel(tmp_path / "book.ods", index=False)
    for path in (book(data=ROWS), tmp_path / "book.xls", tmp_path / "book.ods"):
        assert read(path).frame.rows() == [("Rome", 1e-12), ("Oslo", 1 / 3)]


def test_types_of_cell(book):
    rows = [
        ["id", "day", "at", "paid", "price"],
        ["007", date(2024, 1, 31), time(8, 30), True, 1.234],
        [12, datetime(2024, 2, 1, 6), time(9), False, "2,5"],
        [13, "2 Feb 2024", time(9), False, "3.100"],
    ]
    assert read(book(data=rows)).frame.rows() == [
        ("007", datetime(2024, 1, 31), "08:30:00", "true", 1.234),
        ("12", datetime(2024, 2, 1, 6), "09:00:00", "false", 2.5),
        ("13", datetime(2024, 2, 2), "09:00:00", "false", 3100),
    ]


def test_late_text_in_a_number_column_is_named_by_its_row_in_the_sheet(book):
    rows = [[], [None, "Title"], [None, "x", "y"], *([None, n, 0.5] for n in range(1200))]
    table = read(book(data=[*rows, [None, 5, "oops"]]))
    assert table.frame.columns == ["x", "y"]
    assert '"oops" in row 1204' in table.findings[-1].message


def test_choosing_a_sheet(book):
    data, new = [["x", "y"], *([n, 0.5] for n in range(20))], [["z"], [7]]
    path = book(Empty=[], Cover=[["Report"]], Data=data, New=new)
    table = read(path)
    assert table.frame.height == 20
    assert '"Data"' in table.findings[0].message
    for sheet in ("new", 4, "4"):
        assert read(path, ReadOptions(sheet=sheet)).frame.rows() == [(7,)]
    assert read_as(path, list(read({"z": 1}).columns.values())).frame.rows() == [(7,)]
    with pytest.raises(GlassfitError, match=r'no sheet "Dta". Did you mean "Data"'):
        read(path, ReadOptions(sheet="Dta"))
    with pytest.raises(GlassfitError, match="is empty"):
        read(path, ReadOptions(sheet="Empty"))


def test_a_percentage_is_the_same_as_text_and_as_a_spreadsheets_fraction(book):
    text, sheet = {"share": ["25%", "60%"]}, book(data=[["share"], [0.25], [0.6]])
    for fitted, later in [(text, sheet), (sheet, text)]:
        table = read(fitted)
        again = read_as(later, list(table.columns.values()))
        assert again.frame["share"].to_list() == pytest.approx(table.frame["share"].to_list())
        assert [finding.code for finding in again.findings] == ["other_units"]


def test_a_cell_in_the_far_corner_is_refused_before_it_takes_memory(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    workbook.save(tmp_path / "far.xlsx")
    with pytest.raises(GlassfitError, match="nearly all blank"):
        read(tmp_path / "far.xlsx")
