from datetime import date, datetime, time, timedelta

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
import xlwt
from odf import opendocument
from odf.table import TableCell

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
    pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_excel(
        tmp_path / "book.ods", index=False, engine="odf"
    )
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
        assert again.findings[0].code == "other_units"
        assert len(again.cautions) == (later is sheet)  # whose cells show no % sign


@pytest.fixture
def edited(book):
    """A workbook of these rows, after `change` has been at its sheet."""

    def save(rows, change):
        workbook = openpyxl.load_workbook(path := book(data=rows))
        change(workbook.active)
        workbook.save(path)
        return path

    return save


@pytest.mark.parametrize("place", ["XFD100000", "XFD1048576", "A900000", "XFD3", "H40", "F4"])
def test_a_stray_cell_is_left_out_before_it_takes_memory(edited, place):
    rows = [["x", "y"], *([n, 0.5] for n in range(20))]
    table = read(edited(rows, lambda sheet: sheet.__setitem__(place, "stray")))
    assert table.frame.rows() == [(n, 0.5) for n in range(20)]
    assert [finding.code for finding in table.findings] == ["stray_cells"]


def test_cells_strewn_over_a_whole_sheet_are_refused_before_they_take_memory(edited):
    def strew(sheet):
        for step in range(1, 100):
            sheet.cell(10_000 * step, 160 * step, 1)

    with pytest.raises(GlassfitError, match="nearly all blank"):
        read(edited([], strew))


@pytest.mark.parametrize("width", [1, 2])
def test_the_data_is_found_behind_a_sheet_of_notes(book, width):
    notes = [[f"Note {n} on how we measured"] * width for n in range(25)]
    table = read(book(Notes=notes, Data=[["x", "y"], *([n, 0.5] for n in range(8))]))
    assert table.frame.columns == ["x", "y"]
    assert 'Read the sheet "Data"' in table.findings[0].message


def test_of_sheets_with_one_header_the_first_is_read(book):
    rows = [["x", "y"], *([n, 0.5] for n in range(8))]
    assert read(book(May=rows[:5], June=rows)).frame.height == 4


def test_merged_cells(edited):
    rows = [
        ["Growth"],
        ["region", "Before", None, "After", None],
        [None, "height", "weight", "height", "weight"],
        *([region, 1, 2, 3, 4.5] for region in ["N", None, None, "S", None, None]),
    ]
    ranges = ["A1:E1", "A2:A3", "B2:C2", "D2:E2", "A4:A6", "A7:A8"]
    path = edited(rows, lambda sheet: [sheet.merge_cells(cells) for cells in ranges])
    table = read(path)
    names = ["region", "Before height", "Before weight", "After height", "After weight"]
    assert table.frame.columns == names
    assert table.frame["region"].to_list() == ["N", "N", "N", "S", "S", None]
    assert read_as(path, list(table.columns.values())).frame.equals(table.frame)


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_merged_cells_as_pandas_writes_them(tmp_path, suffix):
    frame = pd.DataFrame({"region": list("NNSS"), "shop": list("abcd"), "n": [5, 6, 8, 7]})
    frame.set_index(["region", "shop"]).to_excel(tmp_path / f"a.{suffix}")
    assert read(tmp_path / f"a.{suffix}").frame["region"].to_list() == list("NNSS")


def test_hidden_rows_and_columns_are_read_and_named(edited):
    def hide(sheet):
        sheet.row_dimensions.group(5, 14, hidden=True)
        sheet.column_dimensions["B"].hidden = True

    table = read(edited([["x", "y"], *([n, 0.5] for n in range(20))], hide))
    rows, columns = table.findings
    assert table.frame.shape == (20, 2)
    assert "hides rows 5, 6, 7, 8, 9 and 5 more" in rows.message
    assert 'columns at "B"' in columns.message


@pytest.mark.parametrize("epoch", [datetime(1899, 12, 30), datetime(1904, 1, 1)])
def test_durations_and_times_of_day(tmp_path, epoch):
    workbook = openpyxl.Workbook()
    workbook.epoch = epoch
    workbook.active.append(["long", "short", "at"])
    for hours in (30, 2):
        workbook.active.append([timedelta(hours=hours), timedelta(minutes=hours), time(8, 30)])
    workbook.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx").frame.row(0) == (30, 0.5, "08:30:00")


def with_formulas(path, engine, formula, rows=range(20)):
    sums = [formula.format(n + 2) if n in rows else 1.5 for n in range(20)]
    pd.DataFrame({"x": range(20), "y": sums}).to_excel(path, index=False, engine=engine)
    return path


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_formulas_that_were_never_calculated(tmp_path, engine):
    with pytest.raises(GlassfitError, match=r'never calculated, in "B2".*recalculate'):
        read(with_formulas(tmp_path / "a.xlsx", engine, "=2*A{}"))
    table = read(with_formulas(tmp_path / "a.xlsx", engine, "=2*A{}", [3]))
    assert table.frame["y"].to_list()[2:5] == [1.5, None, 1.5]
    assert [finding.code for finding in table.findings] == ["uncalculated_formulas"]


def test_formulas_with_saved_results_are_read(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        for n in range(5):
            sheet.write(n + 1, 0, n)
            sheet.write_formula(n + 1, 1, f"=2*A{n + 2}", value=2 * n)
    table = read(tmp_path / "a.xlsx")
    assert (table.frame["y"].to_list(), table.findings) == ([0, 2, 4, 6, 8], ())


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_a_cell_shown_as_a_percentage_is_one_whatever_the_training_range(tmp_path, suffix):
    path = tmp_path / f"book.{suffix}"
    cells = [(0.25, "0%"), (0.004, "0.0%"), (3, "0.00%"), (0.25, "General"), (30, '0"%"')]
    if suffix == "xlsx":
        with xlsxwriter.Workbook(path) as workbook:
            sheet = workbook.add_worksheet()
            sheet.write_row(1, 1, ["id", "Share"])
            for row, (value, form) in enumerate(cells, start=2):
                sheet.write(row, 1, f"r{row}")
                sheet.write(row, 2, value, workbook.add_format({"num_format": form}))
    else:
        pd.DataFrame({"id": list("abcde"), "Share": [v for v, _ in cells]}).to_excel(
            path, index=False, engine="odf"
        )
        document = opendocument.load(str(path))
        for cell in document.getElementsByType(TableCell)[3:8:2]:
            cell.setAttribute("valuetype", "percentage")
        document.save(str(path))
    table = read_as(path, list(read({"share": ["0.1%", "70%"]}).columns.values()))
    assert table.frame["share"].to_list() == [25, 0.4, 300, 0.25, 30]
    assert table.cautions[0].is_not_null().to_list() == [False, False, False, True, False]
    (tmp_path / f"book2.{suffix}").write_bytes(path.read_bytes())
    both = read_as(tmp_path / "book*", list(table.columns.values()))
    assert both.frame["share"].to_list() == 2 * [25, 0.4, 300, 0.25, 30]


def test_an_xls_file_hides_its_formats_so_its_fractions_are_cautioned(tmp_path):
    old = xlwt.Workbook()
    sheet = old.add_sheet("data")
    for row, cell in enumerate(["share", 0.25, 0.004]):
        sheet.write(row, 0, cell, xlwt.easyxf(num_format_str="0.0%"))
    old.save(tmp_path / "book.xls")
    table = read_as(tmp_path / "book.xls", list(read({"share": ["0.1%", "70%"]}).columns.values()))
    assert (table.frame["share"].to_list(), table.cautions[0].count()) == ([25, 0.4], 2)
