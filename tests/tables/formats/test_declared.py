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
