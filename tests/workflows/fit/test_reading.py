"""A large source gives the same sample and parts, into however many stretches it is cut."""

import gzip

import numpy as np
import polars as pl
import pytest

from glassfit.numerics.executor import Executor
from glassfit.tables import parts
from glassfit.tables.formats import chunks
from glassfit.tables.formats.parquet import ParquetFile
from glassfit.tables.options import DEFAULTS
from glassfit.workflows.fit import scan
from glassfit.workflows.fit.options import FitOptions
from glassfit.workflows.fit.reading import opened
from glassfit.workflows.fit.roles import Roles

ROWS = 600
TABLE = pl.DataFrame({"y": np.arange(ROWS) + 0.5, "place": ["Sion", 'a "b",\nc', None] * 200})


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(scan, "SAMPLE_ROWS", 40)
    monkeypatch.setattr(parts, "LARGE_BYTES", 0)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 2048)
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 200)


def read(source, slots):
    executor = type("Slots", (Executor,), {"slots": slots})()
    with opened(source, DEFAULTS, FitOptions(target="y").as_(Roles), 0, executor) as (
        table,
        held,
        _,
    ):
        return table, list(held), len(held.shards)


def assert_cutting_changes_nothing(source):
    (sample, whole, _), (again, pieces, stretches) = read(source, 1), read(source, 4)
    assert stretches > 1
    for one, other in zip([sample, *whole], [again, *pieces], strict=True):
        assert one.frame.equals(other.frame)
        assert one.lines.equals(other.lines)
        assert (one.name, one.columns, one.findings) == (other.name, other.columns, other.findings)
    return pl.concat(part.frame for part in pieces)


def test_one_parquet_file_is_shared_and_no_row_decoded_more_often(tmp_path, monkeypatch):
    TABLE.write_parquet(tmp_path / "t.parquet")
    starts, usual = [], ParquetFile.read
    monkeypatch.setattr(ParquetFile, "read", lambda *a: starts.append(a[1]) or usual(*a))
    assert assert_cutting_changes_nothing(tmp_path / "t.parquet")["y"].equals(TABLE["y"])
    assert starts == 4 * list(range(0, ROWS, 100))


def test_one_text_file_is_shared(tmp_path):
    text = f"Title\n\n{TABLE.write_csv()}Source: us\n"
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert assert_cutting_changes_nothing(tmp_path / "t.csv.gz")["y"].equals(TABLE["y"])


def test_files_may_be_empty_or_of_other_formats_and_name_a_column(tmp_path):
    for year, piece in enumerate([TABLE[:7], TABLE[:0], TABLE[7:400], TABLE[400:, ::-1]], 2020):
        (folder := tmp_path / f"year={year}").mkdir()
        piece.write_csv(folder / "t.csv") if year % 2 else piece.write_parquet(folder / "t.parquet")
    found = assert_cutting_changes_nothing(tmp_path)
    assert found["y"].equals(TABLE["y"])
    assert found["year"].unique_counts().to_list() == [7, 393, 200]


def test_a_stretch_goes_on_with_the_date_order_and_the_row_numbers_before_it(tmp_path):
    days = ["2024-01-31", "31/01/2024", "01/02/2024", "01/02/2024"]
    for number, day in enumerate(days):
        lines = [f"{day},{row}.5" for row in range(150)]
        (tmp_path / f"{number}.csv").write_text("\n".join(["day,y", lines[0], ",", *lines[1:]]))
    assert assert_cutting_changes_nothing(tmp_path)["day"][-1].month == 2
