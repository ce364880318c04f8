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


def saved(suffix, rows=1_000_000):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "id": np.arange(rows),
            "day": pl.Series(random.integers(18_000, 20_000, rows)).cast(pl.Date),
            "city": pl.Series(["Rome", "Oslo", "New York"]).gather(random.integers(0, 3, rows)),
            **{f"x{index}": random.normal(1, 1, rows).round(4) for index in range(17)},
        }
    )
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = Path(folder) / f"table.{suffix}"
    getattr(frame, f"write_{suffix}")(path)
    return (path,)


def means(reader, path):
    return np.array(reader(path).select(pl.col(pl.Float64).mean()).row(0))


CASES = [
    Case(
        name=f"read_{suffix}",
        title=f"read a {title} file, 1,000,000 × 20",
        data=partial(saved, suffix),
        ours=partial(means, lambda path: read(path).frame),
        peers=(Peer("Polars", partial(means, theirs), tolerance=1e-12),),
    )
    for suffix, title, theirs in [
        ("csv", "CSV", partial(pl.read_csv, try_parse_dates=True)),
        ("parquet", "Parquet", pl.read_parquet),
    ]
]
