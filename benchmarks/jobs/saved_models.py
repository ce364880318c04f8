"""What is done with a table or a saved model: by the commands, in Python and through `serve`."""

import io
import time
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
    training.write_csv(path.with_suffix(".csv"))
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


def in_python(model, table, folder):
    opened = glassfit.load(model)
    opened.save(folder / "again.glassfit")
    opened.predict(table)


def served(model, table, folder):
    """Twenty requests of a row, and one of a twentieth of the table."""
    from fastapi.testclient import TestClient

    from glassfit.app.service import service

    rows = pl.read_csv(table).drop("y").gather_every(20).to_dicts()
    with TestClient(service(glassfit.load(model))) as client:
        for some in (*([row] for row in rows[:20]), rows):
            client.post("/predict", json=some).raise_for_status()


def _app(folder):
    from fastapi.testclient import TestClient

    from glassfit.app.guard import Access
    from glassfit.app.site.routes import site
    from glassfit.app.site.store import Store

    return TestClient(site(Store.at(folder / "app"), Access(0, None, ())))


def with_a_run(dimension, size, folder):
    """The page of a finished run in the app, in place of the model."""
    model, table, _ = files(dimension, size, folder)
    with _app(folder) as app:
        page = app.post("/tables?name=t.csv", content=model.with_suffix(".csv").read_bytes())
        form = {"command": "fit", "fit.target": "y", "fit.models": "additive", "fit.pairs": "0"}
        page = app.post(f"{page.url.path}/run", data=form).raise_for_status()
        while "data-running" in app.get(page.url).text:
            time.sleep(0.2)
    return page.url.path, table, folder


def pages(run, table, folder):
    """Upload the table, open the run, try a case, predict the table and check the model on it."""
    with _app(folder) as app:
        for address in ("/tables", f"{run}/predictions", f"{run}/checks"):
            app.post(f"{address}?name=t.csv", content=table.read_bytes()).raise_for_status()
        app.get(run).raise_for_status()
        app.post(f"{run}/case", data={"cell:x0": "1"}).raise_for_status()


PREDICT = "predict {model} {table} --out {out}.csv"
COMMANDS = {
    "predict": (f"{PREDICT} --interval 0.9", "rows columns levels"),
    "reasons": (f"{PREDICT} --reasons 3 --contributions", "rows columns classes"),
    "evaluate": ("evaluate {model} {table} --by shop --report {out}.html", "rows columns classes"),
    "compare": ("compare {model} {model} {table} --report {out}.html", "rows columns"),
    "explain": ("explain {model}", "columns"),
    "export_sql": ("export {model} --sql {out}.sql", "levels"),
    "export_onnx": ("export {model} --onnx {out}.onnx", "columns"),
    "export_excel": ("export {model} --excel {out}.xlsx", "classes"),
    "inspect": ("inspect {table}", "rows columns"),
}
EDIT = "edit {model} {table} --drop x0 --why speed --out {out}.glassfit"
WORK = {name: (files, partial(command, line), on) for name, (line, on) in COMMANDS.items()} | {
    "load_save_predict": (files, in_python, "columns"),
    "serve": (files, served, "rows"),
    "app": (with_a_run, pages, "rows"),
}
JOBS = [
    Job(name, dimension, USUAL[dimension], partial(data, dimension), work)
    for name, (data, work, dimensions) in WORK.items()
    for dimension in dimensions.split()
]
JOBS.append(Job("edit", "rows", 500, partial(files, "rows"), partial(command, EDIT)))
