import gzip
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from glassfit import GlassfitError
from glassfit.tables import parts
from glassfit.tables.formats import chunks
from glassfit.tables.options import DEFAULTS
from glassfit.tables.reader import read, read_as

ROWS = 3000


@pytest.fixture(autouse=True)
def small_memory(monkeypatch):
    monkeypatch.setattr(parts, "LARGE_BYTES", 10_000)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 16_384)
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 2000)


FRAME = pl.DataFrame(
    {"x": np.arange(ROWS) + 0.5, "place": ["São Paulo", 'a "b",\nc', None] * (ROWS // 3)}
)


@pytest.fixture(params=["csv", "messy", "utf-16", "gzip", "jsonl", "parquet", "folder"])
def source(request, saved, tmp_path):
    if request.param == "parquet":
        FRAME.write_parquet(tmp_path / "t.parquet")
        return tmp_path / "t.parquet"
    if request.param == "folder":
        for index, piece in enumerate([FRAME[:7], FRAME[:0], FRAME[7:2000]]):
            piece.write_parquet(tmp_path / f"{index}.parquet")
        return saved(FRAME[2000:].write_csv(), "3.csv").parent
    german = FRAME.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    contents = {
        "csv": FRAME.write_csv(),
        "messy": f"Title\r\n\r\n{german}Source: us\r\n".encode("cp1252"),
        "utf-16": german.encode("utf-16"),
        "gzip": gzip.compress(FRAME.write_csv().encode()),
        "jsonl": FRAME.write_ndjson(),
    }
    return saved(contents[request.param], f"t.csv.{request.param.replace('gzip', 'gz')}")


def test_parts_add_up_to_the_whole(source):
    columns = list(read(FRAME).columns.values())
    tables = list(parts.read_parts(source, columns))
    assert len(tables) > 2
    assert pl.concat(table.frame for table in tables).equals(FRAME)
    assert pl.concat(table.lines for table in tables).equals(read_as(source, columns).lines)


def test_a_sample_comes_from_all_over_and_keeps_the_order(source):
    table, total = parts.read_sample(source, DEFAULTS, 300, seed=0)
    drawn = table.frame["x"]
    assert (total, len(drawn), drawn.n_unique(), drawn.is_sorted()) == (ROWS, 300, 300, True)
    assert np.histogram(drawn, bins=3, range=(0, ROWS))[0] == pytest.approx(100, abs=25)
    assert table.frame.equals(FRAME[drawn.floor().cast(int)])


def test_the_seed_decides_the_sample(saved):
    path = saved(FRAME.write_csv())
    first, again, other = (
        parts.read_sample(path, DEFAULTS, 50, seed)[0].frame for seed in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)


def test_a_small_source_is_one_part_and_its_own_sample(saved):
    for small in (saved(FRAME[:5].write_csv()), FRAME[:5]):
        assert not parts.is_large(small)
        table, total = parts.read_sample(small, DEFAULTS, 300, seed=0)
        (part,) = parts.read_parts(small, list(table.columns.values()))
        assert total == 5
        assert part.frame.equals(table.frame)


def test_the_order_of_day_and_month_carries_over_to_later_parts(saved):
    columns = list(read({"day": "2024-01-31"}).columns.values())
    path = saved("day,n\n31/01/2024,1\n" + "01/02/2024,1\n" * ROWS)
    assert list(parts.read_parts(path, columns))[-1].frame["day"].dt.month().unique().to_list() == [
        2
    ]


def test_a_broken_row_in_a_later_part_is_named(saved):
    path = saved("x,y\n" + "1.25,22.5\n" * 5000 + "1,2,3\n1,2\n")
    with pytest.raises(GlassfitError, match="Row 5002"):
        parts.read_sample(path, DEFAULTS, 10, seed=0)


def test_an_ordinary_csv_file_imports_no_library_of_another_format(saved, tmp_path):
    path = saved('town,price\n"Brig, VS",1.5\nL\'Aquila,2\n')
    script = (
        "import sys; from glassfit.tables import parts, table; "
        "from glassfit.tables.write import writer; "
        "tables = parts.read_parts(sys.argv[1], [table.Column('price', 'number')]); "
        "writer.write(((t, t.frame.rename({'price': 'p'})) for t in tables), sys.argv[2]); "
        "print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, path, tmp_path / "out.csv"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {
        "python_calamine",
        "pyreadstat",
        "pyarrow",
        "statistics",
        "xlsxwriter",
    } & set(imported)
