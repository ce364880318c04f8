"""The default `fit` with its report, for each task."""

from functools import partial

import numpy as np
import polars as pl

from benchmarks.job import Job
from benchmarks.jobs.saved_models import command

USUAL = {"rows": 3000, "columns": 10, "levels": 30, "classes": 3}


def made_up(task, rows, columns, levels, classes):
    """Correlated numbers with curves, a pair and idle ones among them, and a category."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1)) / 2
    branch = random.integers(levels, size=rows)
    score = np.sin(X[:, ::2]) @ random.normal(size=columns // 2) / np.sqrt(columns / 10)
    score += X[:, 0] * X[:, 1] / 3 + np.sin(branch) / 2
    y, ended = score + random.normal(size=rows), {}
    if task == "classes":
        y = "class " + pl.Series(y.argsort().argsort() * classes // rows).cast(str)
    if task == "event":
        times, lost = random.exponential(np.exp(-score / 2)), random.exponential(2, rows)
        y, ended = np.minimum(times, lost), {"ended": (times < lost) * 1}
    return pl.DataFrame(X.round(3)).with_columns(
        branch="Branch " + pl.Series(branch).cast(str), y=y, **ended
    )


def files(task, dimension, size, folder):
    path = folder / f"{size} {dimension} to fit {task}.csv"
    made_up(task, **USUAL | {dimension: size}).write_csv(path)
    return None, path, folder


FIT = "fit {table} --target y --out {out}.glassfit --report {out}.html"
TASKS = {  # with their flags, and the dimensions that grow
    "amounts": ("", "rows columns levels"),
    "classes": ("", "rows columns classes"),
    "quantiles": ("--quantiles 0.1,0.5,0.9", "rows"),
    "event": ("--event ended", "rows"),
}
JOBS = [
    Job(
        f"fit {task}",
        one,
        USUAL[one],
        partial(files, task, one),
        partial(command, f"{FIT} {flags}"),
    )
    for task, (flags, dimensions) in TASKS.items()
    for one in dimensions.split()
]
