"""`predict` against the same model's exported SQL in DuckDB."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import glassfit
from benchmarks.case import Case, Peer

WORDS = [
    f"{a}{b}{c}" for a in "bdfgklmnpr" for b in "aeiou" for c in ("lk", "nd", "st", "mp", "rt")
]


def table(rows, text):
    random = np.random.default_rng(0)
    x, shop = random.normal(size=(10, rows)), random.integers(0, 300, rows)
    city, day = random.integers(0, 3, rows), random.integers(18_000, 20_000, rows)
    y = (
        np.sin(2 * x[:8]).sum(axis=0)
        + x[0] * x[1]
        + x[2] * x[3]
        + np.sin(shop)
        + city
        + np.sin(day / 58)
    )
    columns = {
        f"x{i}": pl.Series(values).scatter(range(i, rows, 50), None) for i, values in enumerate(x)
    }
    columns["shop"] = pl.Series([f"Shop {i}" for i in range(300)]).gather(shop)
    columns["city"] = pl.Series(["Rome", "Oslo", "New York"]).gather(city)
    columns["day"] = pl.Series(day).cast(pl.Date)
    if text:
        said = random.integers(0, len(WORDS), (12, rows))
        words = pl.DataFrame(
            [pl.Series(str(i), WORDS).gather(places) for i, places in enumerate(said)]
        )
        columns["note"] = words.select(pl.concat_str(pl.all(), separator=" ")).to_series()
        y += np.sin(said).sum(axis=0) / 2
    return pl.DataFrame(columns | {"y": y + random.normal(size=rows)})


def prepared(text):
    import duckdb

    rows = table(1_000_000, text)
    model = glassfit.fit(rows.head(5000), "y", models=["additive"])
    with tempfile.TemporaryDirectory() as folder:
        model.export(sql=Path(folder) / "model.sql", dialect="duckdb")
        sql = (Path(folder) / "model.sql").read_text("utf-8")
    database = duckdb.connect()
    database.execute("SET enable_progress_bar = false")
    database.register("arrow", rows.to_arrow())
    database.execute("CREATE TABLE data AS SELECT * FROM arrow")
    return model, rows, database, sql


def by_predict(model, rows, database, sql):
    return model.predict(rows)["prediction"].to_numpy()


def by_duckdb(model, rows, database, sql):
    return database.execute(f"SELECT prediction FROM ({sql})").fetchnumpy()["prediction"]


CASES = [
    Case(
        name=name,
        title=f"predict 1,000,000 rows by an additive model of {columns}",
        data=partial(prepared, text),
        ours=by_predict,
        peers=(Peer("its SQL in DuckDB", by_duckdb, tolerance=1e-9, target=2),),
    )
    for name, columns, text in [
        ("sql", "13 columns", False),
        ("sql_words", "those and a text", True),
    ]
]
