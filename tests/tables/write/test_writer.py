import csv
from datetime import date, datetime

import openpyxl
import polars as pl
import pytest

from glassfit import GlassfitError
from glassfit.tables.reader import read
from glassfit.tables.write import xlsx_writer
from glassfit.tables.write.writer import check_suffix, with_prefix, write

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "-cmd|x", "{=1}", "<r>x</r>"]
HARMLESS = ["-5", "+1.5", "-1,5", "-1e-3", "-3%", "-$4", "-", "+", "a=b"]


def part(table):
    return table, pl.DataFrame({"prediction": [0.5] * table.frame.height})


def csv_rows(path, separator=","):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=separator))


def sheet(path):
    return list(openpyxl.load_workbook(path).active.iter_rows())


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("OUT.TSV", "\t")])
def test_text_keeps_cells_as_typed_across_parts(parse, tmp_path, name, separator):
    table = parse('id;price;city\n007;1.200,50; São "P"\n008;n/a;\n')
    write([part(table)] * 2, tmp_path / name)
    rows = [["007", "1.200,50", ' São "P"', "0.5"], ["008", "n/a", "", "0.5"]]
    assert csv_rows(tmp_path / name, separator) == [
        ["id", "price", "city", "prediction"],
        *rows * 2,
    ]


def test_a_wide_table_goes_out_and_comes_back(tmp_path):
    table = read({f"x{place}": [0.5, place] for place in range(1500)})
    for name in ("out.csv", "out.xlsx"):
        write([part(table)], tmp_path / name)
        assert read(tmp_path / name).frame.drop("prediction").equals(table.frame)


def test_stdout(capfd):
    write([part(read({"day": datetime(2024, 1, 31, 8), "tags": [[1, 2]], "x": 0.1}))], None)
    assert capfd.readouterr().out == 'day,tags,x,prediction\n2024-01-31 08:00:00,"[1, 2]",0.1,0.5\n'


def test_a_formula_is_escaped_in_csv_and_a_number_is_not(tmp_path):
    cells = FORMULAS[:7] + HARMLESS
    write([(read({"=name": cells}), pl.DataFrame({"class": cells}))], tmp_path / "out.csv")
    escaped = [f"'{cell}" for cell in FORMULAS[:7]] + HARMLESS
    assert csv_rows(tmp_path / "out.csv") == [["'=name", "class"], *([c, c] for c in escaped)]


def test_text_stays_text_in_xlsx(tmp_path):
    cells = [*FORMULAS, "http://example.com"]
    write([part(read({"=name": cells}))], tmp_path / "out.xlsx")
    written = [row[0] for row in sheet(tmp_path / "out.xlsx")]
    assert [cell.value for cell in written] == ["=name", *cells]
    assert {(cell.data_type, cell.hyperlink) for cell in written} == {("s", None)}


def test_xlsx_has_numbers_only_where_nothing_is_lost(parse, tmp_path):
    table = parse("id,card,price\n007,12345678901234567,1.50\n12,12345678901234568,n/a\n")
    write([part(table)], tmp_path / "out.xlsx")
    _, first, second = sheet(tmp_path / "out.xlsx")
    assert [cell.value for cell in first] == ["007", "12345678901234567", 1.5, 0.5]
    assert [cell.value for cell in second] == ["12", "12345678901234568", "n/a", 0.5]
    assert first[2].number_format == "0.00"

    write([part(parse("a;b\n1.234;2,5\n"))], tmp_path / "out.xlsx")
    assert sheet(tmp_path / "out.xlsx")[1][0].value == "1.234"


def test_a_workbooks_own_types_come_back(tmp_path):
    row = {"day": date(2024, 1, 31), "paid": True, "n": 3, "x": 1e-12, "gap": float("nan")}
    write([part(read(row))], tmp_path / "in.xlsx")
    write([(read(tmp_path / "in.xlsx"), pl.DataFrame({"more": [1]}))], tmp_path / "out.xlsx")
    for name in ("in.xlsx", "out.xlsx"):
        values = [cell.value for cell in sheet(tmp_path / name)[1]]
        assert values[:6] == [datetime(2024, 1, 31), True, 3, 1e-12, None, 0.5]


def test_parquet_takes_parts_whose_types_agree_in_value(tmp_path):
    first = part(read({"id": "007", "n": 1}))
    write([first, part(read({"id": 8, "n": 2.0}))], tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").rows() == [("007", 1, 0.5), ("8", 2, 0.5)]
    with pytest.raises(GlassfitError, match='"n" is Int64 in one part'):
        write([first, part(read({"id": 8, "n": 2.5}))], tmp_path / "out.parquet")


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_failure_leaves_the_earlier_file_whole(saved, name):
    def parts():
        yield part(read({"x": 1}))
        raise KeyboardInterrupt

    path = saved("earlier", name)
    with pytest.raises(KeyboardInterrupt):
        write(parts(), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier"]


def test_what_a_sheet_cannot_hold_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx_writer, "_MAX_ROWS", 3)
    for columns in ({"x": [1, 2, 3]}, {"x": "a" * 40_000}):
        with pytest.raises(GlassfitError, match=r"as .csv or .parquet"):
            write([part(read(columns))], tmp_path / "out.xlsx")


def test_an_unknown_suffix_and_a_clash_are_refused():
    with pytest.raises(GlassfitError, match=r"end its name in .csv"):
        check_suffix("out.doc")
    table, added = part(read({"prediction": 1}))
    with pytest.raises(GlassfitError, match=r'already has "prediction".*prefix='):
        with_prefix(table, added)
    assert with_prefix(table, added, "new_").columns == ["new_prediction"]
