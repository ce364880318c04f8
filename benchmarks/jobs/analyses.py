"""The commands `regress`, `cluster`, `density` and `forecast`, each with its report."""

from functools import partial

import numpy as np
import polars as pl

from benchmarks.job import Job
from benchmarks.jobs.saved_models import command

USUAL = {"rows": 5000, "columns": 6, "levels": 20, "days": 500, "series": 10}


def customers(rows, columns, levels):
    """Four kinds of customer, with correlated and skewed columns, and a few blanks."""
    random = np.random.default_rng(0)
    kind, town = random.integers(4, size=rows), random.integers(levels, size=rows)
    X = random.normal(size=(rows, columns)) + 2 * random.normal(size=(4, columns))[kind]
    X[:, 1:] += X[:, :-1] / 2
    eta = X[:, 1] / 8 + np.sin(town) / 2
    X[:, ::3] = np.exp(X[:, ::3] / 4)
    X[random.random(rows) < 0.03, 2] = np.nan
    table = pl.DataFrame(X.round(3)).fill_nan(None)
    return table.with_columns(
        town="Town " + pl.Series(town).cast(str), visits=random.poisson(np.exp(eta))
    )


def sales(days, series):
    random, day = np.random.default_rng(0), np.arange(days)
    season = np.sin(day * 2 * np.pi / 365.25) / 4 + (day % 7 > 4) / 3
    level = random.normal(size=(series, days)).cumsum(axis=1) / 100
    sold = random.poisson(np.exp(random.uniform(1, 5, (series, 1)) + level + season))
    dates = pl.Series(np.tile(day + 20_000 - days, series)).cast(pl.Date)
    shops = "Shop " + pl.Series(np.arange(series).repeat(days)).cast(str)
    return pl.DataFrame({"day": dates, "shop": shops, "sold": sold.ravel()})


def files(dimension, size, folder):
    shape, path = USUAL | {dimension: size}, folder / f"{size} {dimension} to analyse.csv"
    if dimension in ("days", "series"):
        sales(shape["days"], size if dimension == "series" else 1).write_csv(path)
    else:
        customers(shape["rows"], shape["columns"], shape["levels"]).write_csv(path)
    return None, path, folder


TABLES, REPORT = "rows columns levels", "--report {out}.html"
FORECAST = "forecast {table} --target sold --time day --horizon 28 --out {out}.csv"
COMMANDS = [
    ("regress", "regress {table} visits~. --out {out}.glassfit", TABLES),
    ("regress poisson", "regress {table} visits~. --family poisson --out {out}.glassfit", TABLES),
    ("cluster", "cluster {table} --out {out}.csv", TABLES),
    ("density", "density {table} --out {out}.csv", TABLES),
    ("forecast", FORECAST, "days"),
    ("forecast", f"{FORECAST} --by shop", "series"),
]
JOBS = [
    Job(name, one, USUAL[one], partial(files, one), partial(command, f"{line} {REPORT}"))
    for name, line, dimensions in COMMANDS
    for one in dimensions.split()
]
