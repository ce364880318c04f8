"""What a file or a frame declares about its columns is kept."""

import sys
from datetime import datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest

from glassfit import GlassfitError
from glassfit.tables import parts
from glassfit.tables.options import DEFAULTS
from glassfit.tables.reader import read

LABELS = {"sex": {1: "male", 2: "female"}, "age": {99: "Refused"}, "mood": {1: "bad", 5: "good"}}
SURVEY = {"sex": [1.0, 2, 2, None], "age": [30.0, 99, 41, 52], "mood": [1.0, 3, 4, 5]}
ARFF = """% weather
@RELATION 'the weather'
@attribute 'sky cover' {'part cloud', sunny}
@attribute degrees numeric
@attribute day date "yyyy-MM-dd"
@attribute class {1,2,3}
@data
'part cloud',20.5,2024-01-31,1
% a gap
sunny,?,2024-02-01,3
"""


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels(tmp_path, write):
    write(pd.DataFrame(SURVEY), tmp_path / "survey", variable_value_labels=LABELS)
    table = read(tmp_path / "survey")
    assert table.frame.to_dict(as_series=False) == {
        "sex": ["male", "female", "female", None],
        "age": [30, None, 41, 52],
        "mood": [1, 3, 4, 5],
    }
    assert [finding.code for finding in table.findings] == ["labelled_missing"]


@pytest.mark.parametrize("version", [114, 118])
def test_stata_from_pandas(tmp_path, version):
    frame = pd.DataFrame(
        {"town": pd.Categorical(["Brig", "Rome"]), "day": [datetime(2024, 1, 31)] * 2}
    )
    frame.to_stata(tmp_path / "a.dta", version=version, write_index=False)
    assert read(tmp_path / "a.dta").frame.row(1) == ("Rome", datetime(2024, 1, 31))


def test_sas_transport(tmp_path):
    pyreadstat.write_xport(pd.DataFrame(SURVEY), tmp_path / "a.xpt")
    assert read(tmp_path / "a.xpt").frame.to_dict(as_series=False) == SURVEY


def test_a_damaged_file_and_a_missing_extra_are_named(saved, monkeypatch):
    with pytest.raises(GlassfitError, match="Cannot read"):
        read(saved(b"<stata_dta><header>"))
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(GlassfitError, match=r'pip install "glassfit\[stats\]"'):
        read(saved(b"<stata_dta><header>"))


def test_arff(parse):
    assert parse(ARFF).frame.rows() == [
        ("part cloud", 20.5, datetime(2024, 1, 31), "1"),
        ("sunny", None, datetime(2024, 2, 1), "3"),
    ]
    with pytest.raises(GlassfitError, match="not valid ARFF"):
        parse(ARFF + "snow,1,2024-02-02,1\n")


@pytest.mark.parametrize("route", ["frame", "arrow", "parquet", "parts"])
def test_pandas_types(tmp_path, monkeypatch, route):
    frame = pd.DataFrame(
        {
            "month": pd.period_range("2024-01", periods=4, freq="M"),
            "band": pd.cut([1, 7, 3, 20], [0, 5, 10]),
            "grade": pd.Categorical([1, 2, 3, None]),
            "at": pd.to_datetime(["2024-01-06T22:00:00+05:30"] * 4),
            "west": pd.to_datetime(["2024-01-06T22:00:00-03:30"] * 4),
        }
    ).iloc[[0, 1, 3]]
    if route != "frame":  # pandas cannot write categories of intervals
        frame["band"] = frame["band"].astype("interval[float64, right]")
        frame.to_parquet(path := tmp_path / "a.parquet")
    if route == "parts":
        monkeypatch.setattr(parts, "LARGE_BYTES", 1)
    source = frame if route == "frame" else pa.table(frame) if route == "arrow" else path
    table, _ = parts.read_sample(source, DEFAULTS, 10, 0)
    evening = datetime(2024, 1, 6, 22)
    assert table.frame[list(frame)].rows()[1:] == [
        (datetime(2024, 2, 1), "(5, 10]", "2", evening, evening),
        (datetime(2024, 4, 1), None, None, evening, evening),
    ]
    assert {c.kind for name, c in table.columns.items() if name not in frame} <= {"id"}


@pytest.mark.parametrize("unit", ["Y", "Y-JUN", "Q", "Q-MAR", "W", "W-WED", "W-SAT", "D", "h"])
def test_periods_in_parquet_start_when_pandas_says(tmp_path, unit):
    periods = pd.period_range("2024-01-10", periods=3, freq=unit)
    pd.DataFrame({"p": periods}).to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet").frame["p"].to_list() == list(periods.to_timestamp())


def test_a_named_zone_keeps_its_hour():
    times = pl.Series([datetime(2024, 1, 6, 22)]).dt.replace_time_zone("Asia/Kolkata")
    assert read(pl.DataFrame({"t": times})).frame.item() == datetime(2024, 1, 6, 22)


def arff(kind, *rows):
    return f"@RELATION\tr\n@ATTRIBUTE\tv\t{kind}\n@attribute n real\n@DATA\n" + "\n".join(rows)


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (arff("INTEGER", "2.9,1", "3,2"), [(2.9, 1), (3, 2)]),
        (arff("integer [0, 9]", "2\t1", "3 2 % why not"), [(2, 1), (3, 2)]),
        (
            arff("{b, a}", "{1 5}", "{0 a}", "{}", "{0 ?}"),
            [("b", 5), ("a", 0), ("b", 0), (None, 0)],
        ),
        (arff("{a,b}", "a,1,{3}", "{0 b}, {2}"), [("a", 1), ("b", 0)]),
        (arff("string", r"'it\'s 5%, {ok}',1", '"b",?'), [("it's 5%, {ok}", 1), ("b", None)]),
        (arff('date "MM.dd.yyyy"', "03.04.2021,1"), [(datetime(2021, 3, 4), 1)]),
        (arff("date dd/MM/yy", "03/04/68,1"), [(datetime(1968, 4, 3), 1)]),
        (arff("date yyyyMM", "202104,1", "2021xx,2"), [(datetime(2021, 4, 1), 1), (None, 2)]),
        (arff("date 'dd.MM.yyyy z'", "'03.04.2021 CET',1"), [(datetime(2021, 4, 3), 1)]),
        (arff("date", "2021-03-04T05:06:07,1"), [(datetime(2021, 3, 4, 5, 6, 7), 1)]),
        (
            arff("date 'd MMM yyyy h a Z'", "'4 Mar 2021 5 PM -0800',1"),
            [(datetime(2021, 3, 4, 17), 1)],
        ),
    ],
)
def test_arff_is_read_as_weka_reads_it(parse, content, rows):
    assert parse(content).frame.rows() == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (arff("real", "1,2", "3"), "line 6 has 1 values for 2"),
        (arff("real", "{2 1}"), "line 5 should pair"),
        (arff("string", "'a,1"), "line 5 opens a quote"),
        (arff("colour", "1,2"), "line 2 has the unknown type"),
        (arff("relational"), "a table in each cell"),
        (arff("real"), "no rows"),
        ("@relation r\n@data\n", "no rows"),
    ],
)
def test_a_fault_in_arff_is_named(parse, content, message):
    with pytest.raises(GlassfitError, match=message):
        parse(content)


@pytest.mark.parametrize(
    ("write", "display", "count"),
    [
        (pyreadstat.write_dta, "%td", 23_406),
        (pyreadstat.write_dta, "%tdDD/NN/CCYY", 23_406),
        (pyreadstat.write_dta, "%tc", 23_406 * 86_400_000),
        (pyreadstat.write_sav, "ADATE10", 13_926_038_400),
        (pyreadstat.write_xport, "DATE9.", 23_406),
    ],
)
def test_a_count_that_is_no_date_is_a_bad_cell(tmp_path, write, display, count):
    frame = pd.DataFrame({"day": [count, 99_999 * count, None], "n": [1.0, 2, 3]})
    write(frame, tmp_path / "a", variable_format={"day": display})
    table = read(tmp_path / "a")
    assert table.frame["day"].to_list() == [datetime(2024, 1, 31), None, None]
    assert [(one.code, "row 2" in one.message) for one in table.findings] == [("bad_cells", True)]


def test_times_of_day_and_durations_in_spss(tmp_path):
    frame = pd.DataFrame({"at": [30_600.0, 45_000], "long": [108_000.0, 1800]})
    pyreadstat.write_sav(frame, tmp_path / "a", variable_format=dict.fromkeys(frame, "TIME8"))
    assert read(tmp_path / "a").frame.rows() == [("08:30:00", 30), ("12:30:00", 0.5)]


@pytest.mark.parametrize(
    ("code", "label", "is_missing"),
    [
        (0, "No missing teeth", False),
        (32, "All teeth missing", False),
        (0, "Never refused credit", False),
        (3, "Refused care", False),
        (0, "Missing", True),
        (8, "Don't know / refused to answer", True),
        (-2, "Not asked: under 16", True),
        (997, "Unknown number of teeth", True),
    ],
)
def test_a_label_means_missing_only_as_a_whole_or_on_a_code(tmp_path, code, label, is_missing):
    frame = pd.DataFrame({"n": [code, 1.0, 2, 5, 9, 20]})
    pyreadstat.write_sav(frame, tmp_path / "a", variable_value_labels={"n": {code: label}})
    assert read(tmp_path / "a").frame["n"][0] == (None if is_missing else code)
