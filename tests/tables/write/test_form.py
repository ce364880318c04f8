import codecs
import gzip

import openpyxl
import polars as pl
import pytest

from glassfit.tables import reader
from glassfit.tables.options import ReadOptions
from glassfit.tables.write import writer
from glassfit.tables.write.form import FileForm, rounded


def returned(path, note="ok", **options):
    reading = ReadOptions(**options)
    added = pl.DataFrame({"p": [1 / 3, 1234567.891], "note": [note, None]})
    out = FileForm.of(path, reading).at(path.parent, "out")
    writer.write([(reader.read(path, reading), added)], out)
    return out.path


GERMAN = "Größe;Ort\r\n1,5;Köln\r\n2,25;Ulm\r\n"
GERMAN_BACK = "Größe;Ort;p;note\r\n1,5;Köln;0,333333;ok\r\n2,25;Ulm;1234568,0;\r\n"


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "cp1252"),
        (b"", "utf_8"),
        (codecs.BOM_UTF8, "utf_8"),
        (codecs.BOM_UTF16_LE, "utf_16_le"),
    ],
)
def test_a_german_file_comes_back_german(tmp_path, mark, encoding):
    (path := tmp_path / "t.csv").write_bytes(mark + GERMAN.encode(encoding))
    assert returned(path).read_bytes() == mark + GERMAN_BACK.encode(encoding)


@pytest.mark.parametrize(
    ("given", "back"),
    [
        ("a,b\n1.5,x\n2,y\n", "a,b,p,note\n1.5,x,0.333333,ok\n"),
        ("a;b\n1.5;x\n2;y\n", "a;b;p;note\n1.5;x;0.333333;ok\n"),
        ("a;b\n1;x\n2;y\n", "a;b;p;note\n1;x;0,333333;ok\n"),
        ("a\tb\n1,5\tx\n2\ty\n", "a\tb\tp\tnote\n1,5\tx\t0,333333\tok\n"),
        ('a,b\n"1,5",x\n2,y\n', 'a,b,p,note\n"1,5",x,"0,333333",ok\n'),
        ("sep=|\na|b\n1|x\n2|y\n", "sep=|\na|b|p|note\n1|x|0.333333|ok\n"),
        ('{"a": 1, "b": "x;"}\n{"a": 2, "b": "y;"}\n', "a,b,p,note\n1,x;,0.333333,ok\n"),
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_separator_and_the_decimal_mark_are_the_files_own(tmp_path, given, back, pack):
    (path := tmp_path / "t.csv").write_bytes(pack(given.encode()))
    assert returned(path).read_text().startswith(back)


@pytest.mark.parametrize("given", [b"a,b\n1,x\n2,y\n", "a,b\n1,ö\n2,y\n".encode("cp1252")])
def test_a_letter_that_the_encoding_lacks_makes_it_marked_utf8(tmp_path, given):
    (path := tmp_path / "t.csv").write_bytes(given)
    back = returned(path, "Łódź").read_bytes()
    assert back.startswith(codecs.BOM_UTF8 + b"a,b,p")
    assert "Łódź" in back.decode()


def test_a_named_encoding_is_kept(tmp_path):
    (path := tmp_path / "t.csv").write_bytes("a,b\n1,Łódź\n2,y\n".encode("cp1250"))
    assert "1,Łódź," in returned(path, encoding="cp1250").read_text("cp1250")


def test_a_workbook_comes_back_as_one_and_parquet_keeps_every_digit(tmp_path):
    frame = pl.DataFrame({"a": [1.5, 2.0], "b": ["x", "y"]})
    frame.write_excel(tmp_path / "t.xlsx")
    rows = list(openpyxl.load_workbook(returned(tmp_path / "t.xlsx")).active.values)
    assert rows[1:] == [(1.5, "x", 0.333333, "ok"), (2, "y", 1234568, None)]
    frame.write_parquet(tmp_path / "t.parquet")
    assert pl.read_parquet(returned(tmp_path / "t.parquet"))["p"][0] == 1 / 3


def test_rounding_keeps_what_tells_the_rows_apart():
    added = pl.DataFrame({"near": [1e6 + 0.1234567, 1e6 + 0.7], "tiny": [1.23456789e-9, None]})
    assert rounded(added).rows() == [(1000000.123, 1.23457e-9), (1000000.7, None)]
