"""What is done with a table or a saved model: by the commands, in Python and through `serve`."""

import io
from contextlib import redirect_stderr, redirect_stdout
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

import glassfit
from benchmarks.job import Job
from glassfit.cli.main import run

USUAL = {"rows": 20_000, "columns": 10, "levels": 100, "classes": 3}
TRAINING_ROWS = 4000


def made_up(rows, columns, levels, classes=None, seed=0):
    random = np.random.default_rng(seed)
    x, shop = random.normal(size=(columns, rows)).round(3), random.integers(0, levels, rows)
    y = np.sin(2 * x).sum(axis=0) + 2 * np.sin(shop) + random.normal(size=rows) / 4
    if classes:
        y = "class " + pl.Series(y.argsort().argsort() * classes // rows).cast(pl.String)
    named = {f"x{i}": values for i, values in enumerate(x)}
    day = pl.Series(random.integers(18_000, 20_000, rows)).cast(pl.Date)
    return pl.DataFrame(named | {"shop": "Shop " + pl.Series(shop).cast(str), "day": day, "y": y})


@cache
def _model(folder, **shape):
    path = folder / f"model {tuple(shape.values())}.glassfit"
    training = made_up(TRAINING_ROWS, **shape, seed=1)
    glassfit.fit(training, "y", models=["additive"], prefer="best", pairs=0, indexes=0).save(path)
    return path


@cache
def files(dimension, size, folder):
    """A model and a table of new rows. The target is an amount, unless it is classes that grow."""
    shape = USUAL | {"classes": None, dimension: size}
    table = folder / f"table {tuple(shape.values())}.csv"
    made_up(**shape).write_csv(table)
    del shape["rows"]
    return _model(folder, **shape), table, folder


def command(line, model, table, folder):
    words = [
        word.format(model=model, table=table, out=Path(folder, "out")) for word in line.split()
    ]
    said = io.TextIOWrapper(io.BytesIO(), "utf-8")
    with redirect_stdout(said), redirect_stderr(said):
        try:
            run(words)
        except SystemExit as end:
            if end.code:
                said.seek(0)
                raise RuntimeError(said.read()) from end


COMMANDS = {
    "predict": ("predict {model} {table} --out {out}.csv", "rows columns levels classes"),
    "inspect": ("inspect {table}", "rows columns"),
}
JOBS = [
    Job(name, dimension, USUAL[dimension], partial(files, dimension), partial(command, line))
    for name, (line, dimensions) in COMMANDS.items()
    for dimension in dimensions.split()
]
