import gzip
import io
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from glassfit import GlassfitError
from glassfit.tables.formats.sources import files
from glassfit.tables.reader import read

COLUMNS = {"city": ["Rome", None, "Oslo"], "n": [1, 2.5, None]}
ROWS = [{"city": "Rome", "n": 1}, {"n": 2.5}, {"city": "Oslo", "n": None}]
CSV = b"city,n\nRome,1\n,2.5\nOslo,\n"
JSONL = '{"city": "Rome", "n": 1}\n{"n": "2.5"}\n\n{"n": NaN, "city": "Oslo"}\n'


def parquet(columns):
    file = io.BytesIO()
    pl.DataFrame(columns, strict=False).write_parquet(file)
    return file.getvalue()


def values(source):
    return read(source).frame.to_dict(as_series=False)


@pytest.mark.parametrize(
    "source",
    [
        COLUMNS,
        ROWS,
        pl.DataFrame(COLUMNS, strict=False),
        pl.LazyFrame(COLUMNS, strict=False),
        pa.table(COLUMNS),
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS).astype({"city": "category", "n": object}),
        pd.DataFrame(COLUMNS).set_index("city"),
        pd.DataFrame({"city": ["Rome", np.nan, "Oslo"], "n": [1, "2.5", pd.NA]}, dtype=object),
        {"city": ["Rome", float("nan"), "Oslo"], "n": np.array([1, 2.5, np.nan], np.float32)},
    ],
)
def test_python_objects(source):
    assert values(source) == COLUMNS


def test_one_row_and_bare_arrays():
    one = {"city": ["Rome"], "n": [1]}
    assert values({"city": "Rome", "n": np.int64(1)}) == one
    assert values(pd.DataFrame(COLUMNS).iloc[0]) == one
    assert values({"city": "Rome", "n": [1, 2]})["city"] == ["Rome", "Rome"]
    assert values(np.array([[1.5, 2.0]])) == {"column_1": [1.5], "column_2": [2]}
    assert values(pd.DataFrame([[1.5, 2.0]])) == {"0": [1.5], "1": [2]}


def test_every_type_of_column_has_a_kind():
    noon = datetime(2024, 1, 31, 12)
    frame = pl.DataFrame(
        {
            "day": [date(2024, 1, 31)],
            "zoned": pl.Series([noon]).dt.replace_time_zone("Europe/Rome"),
            "wait": [timedelta(minutes=2)],
            "money": [Decimal("1.25")],
            "flag": [True],
            "tags": [["a"]],
            "^odd.*$": [1],
            "*": ["x"],
        }
    )
    assert read(frame).frame.row(0) == (
        *(datetime(2024, 1, 31), datetime(2024, 1, 31, 12)),
        *(120, 1.25, "true", "['a']", 1, "x"),
    )


def test_infinity_in_a_frame_is_a_bad_cell():
    table = read({"x": [1.0, 2.0, float("inf"), float("nan")]})
    assert table.frame["x"].to_list() == [1, 2, None, None]
    assert '"inf" in row 3' in table.findings[0].message


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        gzip.compress(CSV),
        parquet(COLUMNS),
        JSONL,
        gzip.compress(JSONL.encode()),
        '[\n{"city": "Rome", "n": 1}, {"n": 2.5}, {"city": "Oslo"}]',
    ],
)
def test_a_format_is_told_by_content_in_a_file_or_a_pipe(saved, monkeypatch, content):
    path = saved(content, "d[1].dat")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert values(path) == values("-") == COLUMNS


def test_a_folder_or_glob_is_one_table(saved, tmp_path):
    saved("x,y\n1,a\n", "parts/year=2023/part2.csv")
    saved("Y;X\nb;2\n", "parts/year=2023/part10.csv")
    saved(parquet({"x": [3], "y": ["c"]}), "parts/year=2024/0.parquet")
    saved("x,y\n", "parts/year=2024/none.csv")
    for ignored in ["_SUCCESS", ".hidden.csv", "_tmp/a.csv", "README.md"]:
        saved("?", f"parts/{ignored}")
    assert read(tmp_path / "parts").frame.rows() == [(1, "a", 2023), (2, "b", 2023), (3, "c", 2024)]
    assert values(f"{tmp_path}/parts/year=2023/*.csv") == {"x": [1, 2], "y": ["a", "b"]}
    assert len(files(tmp_path / "parts")) == 4


def test_files_with_other_columns_are_not_one_table(saved, tmp_path):
    saved("x,y\n1,2\n", "a.csv")
    saved("x,z\n1,2\n", "b.csv")
    with pytest.raises(GlassfitError, match=r'b.csv and .*a.csv .* "y" and "z"'):
        read(tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(CSV)[:-9], "damaged"),
        (parquet(COLUMNS)[:-20], "damaged"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (b"%PDF-1.7\n1,2\n", "not a table"),
        (b"<!DOCTYPE html>\n<p>1,2", "not a table"),
        (np.random.default_rng(0).bytes(5000), "not a table"),
        (bytes(range(128)) * 9, "not a table"),
        ('{"a": 1}\n{"a": 2,}\n', "Line 2 .* not valid JSON"),
        ('```json\n{"a": 1}\n```\n', "Line 1 .* not valid JSON"),
        ('{"a": 1}\n[2]\n', "without named columns"),
    ],
)
def test_a_file_that_is_no_table(parse, content, message):
    with pytest.raises(GlassfitError, match=message):
        parse(content)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("absent.csv", "Cannot read absent.csv: No such file"),
        ("absent*.csv", "no CSV or Parquet files"),
        ("", "name of a table is empty"),
        ({"a": [1], "b": [1, 2]}, "equally long"),
        ([[1, 2]], "without named columns"),
        (None, "without named columns"),
        ({}, "no rows"),
    ],
)
def test_a_source_that_is_no_table(source, message):
    with pytest.raises(GlassfitError, match=message):
        read(source)
