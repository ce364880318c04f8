"""Reading a clean file, against Polars, which decides no kinds and checks nothing."""

import atexit
import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.case import Case, Peer
from glassfit.tables.reader import read

ROWS = 1_000_000


def measurements(random):
    return {
        "id": np.arange(ROWS),
        "day": pl.Series(random.integers(18_000, 20_000, ROWS)).cast(pl.Date),
        "city": pl.Series(["Rome", "Oslo", "New York"]).gather(random.integers(0, 3, ROWS)),
        **{f"x{index}": random.normal(1, 1, ROWS).round(4) for index in range(17)},
    }


def sales(random):
    """Five categories, a date, five counts and nine amounts. Every other column has blanks."""
    columns = [
        *("Item " + pl.Series(random.integers(0, 5**k, ROWS)).cast(str) for k in range(1, 6)),
        pl.Series(random.integers(18_000, 20_000, ROWS)).cast(pl.Date),
        *(pl.Series(random.integers(0, 10**k, ROWS)) for k in range(1, 6)),
        *(pl.Series(random.lognormal(3, 1, ROWS).round(2)) for _ in range(9)),
    ]
    return {
        f"c{k}": values.set(pl.Series(random.random(ROWS) < k % 2 / 20), None)
        for k, values in enumerate(columns)
    }


def orders(random):
    """The sales, with three columns in which hardly a cell repeats."""
    words = pl.Series([f"{a}{b}{c}" for a in "bdfgklpr" for b in "aeiou" for c in ("lk", "nd,")])
    said = [words.gather(places) for places in random.integers(0, len(words), (8, ROWS))]
    return sales(random) | {
        "c0": "ORD-" + pl.Series(random.permutation(ROWS)).cast(str),
        "c2": pl.Series(random.integers(1.6e9, 1.7e9, ROWS) * 1000).cast(pl.Datetime("ms")),
        "c4": pl.select(pl.concat_str(said, separator=" ")).to_series(),
    }


def saved(columns, suffix, style):
    frame = pl.DataFrame(columns(np.random.default_rng(0)))
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = Path(folder) / f"table.{suffix}"
    getattr(frame, f"write_{suffix}")(path, **style)
    return (path,)


def means(reader, path):
    """Of the last columns, which are amounts."""
    return np.array(reader(path)[:, -9:].mean().row(0))


PEERS = {"csv": partial(pl.read_csv, try_parse_dates=True), "parquet": pl.read_parquet}
QUOTED = {"quote_style": "non_numeric", "line_terminator": "\r\n"}
CASES = [
    Case(
        name=f"read_{name}",
        title=f"read {title}, 1,000,000 × 20",
        data=partial(saved, columns, suffix, style),
        ours=partial(means, lambda path: read(path).frame),
        peers=(Peer("Polars", partial(means, PEERS[suffix]), tolerance=1e-12, target=target),),
    )
    for name, title, columns, suffix, style, target in [
        ("csv", "a CSV file of numbers", measurements, "csv", {}, 0.77),
        ("sales", "a quoted CSV file with categories and blanks", sales, "csv", QUOTED, 0.77),
        (
            "orders",
            "a CSV file with ids, times and text",
            orders,
            "csv",
            {"datetime_format": "%F %T"},
            0.77,
        ),
        ("parquet", "a Parquet file", measurements, "parquet", {}, None),
    ]
]
