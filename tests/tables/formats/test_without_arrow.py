"""PyArrow is no dependency: pandas frames and Parquet files are read and written without it."""

import os
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from glassfit.tables import parts
from glassfit.tables.formats import chunks
from glassfit.tables.reader import read

SCRIPT = """
import sys
sys.modules["pyarrow"] = None  # so that importing it fails
import pandas as pd
from glassfit.tables import parts, reader
from glassfit.tables.formats import chunks
from glassfit.tables.write.writer import write

evening = pd.Series(pd.to_datetime(["2024-01-06 22:00", None])).dt.as_unit("s")
frame = pd.DataFrame({
    "text": ["a", None], "objects": pd.Series([1, None], dtype=object),
    "whole": pd.array([1, None]), "yes": pd.array([True, None]), "level": pd.Categorical([1, None]),
    "at": evening, "rome": evening.dt.tz_localize("Europe/Rome"),
    "delhi": evening.dt.tz_localize("+05:30"), "month": evening.dt.to_period("M"),
})
for source in (frame.set_index("text"), dict(frame.items())):
    print(reader.read(source).frame.write_csv(datetime_format="%d %H", include_header=False))
columns = list(reader.read(sys.argv[1]).columns.values())
parts.LARGE_BYTES, chunks.CHUNK_CELLS = 1, 4
tables = parts.read_parts(sys.argv[1], columns)
write(((table, table.frame.select(hour="at")) for table in tables), sys.argv[2])
"""
EVENING = datetime(2024, 1, 6, 22)
DELHI = timezone(timedelta(hours=5, minutes=30))


def test_frames_and_parquet_need_no_pyarrow(tmp_path):
    source, out = tmp_path / "in.parquet", tmp_path / "out.parquet"
    pd.DataFrame({"x": np.arange(5) / 2, "at": EVENING.replace(tzinfo=DELHI)}).to_parquet(source)
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT, source, out], text=True)
    rows = ["a,1.0,1.0,true,1,06 22,06 22,06 22,01 00", ",,,,,,,,", ""]
    assert printed.splitlines() == rows * 2
    assert pl.read_parquet(out).rows() == [
        (x / 2, "2024-01-06T22:00:00+05:30", EVENING) for x in range(5)
    ]
    assert sorted(tmp_path.iterdir()) == [source, out]


@pytest.mark.parametrize(
    ("items", "first"),
    [
        ([1, 2.5], 1),
        ([Decimal("1.5"), Decimal(2)], 1.5),
        (["a", 1], "a"),
        ([np.array([1, 2]), np.array([3])], "[1, 2]"),
        ([np.datetime64(EVENING, "ns")], EVENING),
        ([pd.Timestamp(EVENING), datetime(9999, 1, 1)], EVENING),
        ([EVENING.replace(tzinfo=DELHI)], EVENING),
        ([EVENING.replace(tzinfo=dateutil.tz.gettz("Europe/Rome"))], EVENING),
        ([datetime(2024, 7, 1, tzinfo=timezone(timedelta(hours=1), "CET"))], datetime(2024, 7, 1)),
    ],
)
def test_a_pandas_column_of_objects(items, first):
    frame = pd.DataFrame({"v": pd.Series([*items, None, np.nan, pd.NA], dtype=object)})
    values = read(frame).frame["v"]
    assert (values[0], values.null_count()) == (first, 3)


def test_int96_reaches_the_year_9999_and_other_times_keep_their_nanoseconds(tmp_path):
    path, last = tmp_path / "a.parquet", datetime(9999, 12, 31)
    spark = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(pa.table({"t": [last], "list": [[last]]}), path, **spark)
    assert read(path).cells.row(0) == (last, [last])
    pq.write_table(pa.table({"t": pa.array([1001], pa.timestamp("ns"))}), path, store_schema=False)
    assert read(path).cells["t"].to_physical().item() == 1001


def test_a_row_group_is_read_in_slices_and_leaves_the_environment_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "LARGE_BYTES", 1)
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 4)
    pl.DataFrame({"x": np.arange(10) / 2}).write_parquet(path := tmp_path / "a.parquet")
    before = dict(os.environ)
    tables = list(parts.read_parts(path, list(read(path).columns.values())))
    assert [table.frame.height for table in tables] == [4, 4, 2]
    assert dict(os.environ) == before
