"""A real scheduler and two worker processes, on loopback."""

import importlib
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import CancelledError
from contextlib import closing
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from multiprocessing import forkserver
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone

import glassfit
from glassfit.core.diagnostics import GlassfitError
from glassfit.numerics import cluster
from glassfit.numerics.blocks import Block, StreamRows
from glassfit.numerics.inputs import training_rows
from glassfit.numerics.spool import Kept
from glassfit.numerics.threads import check_interrupt, stop_when
from glassfit.selection.families.additive import model as additive
from glassfit.tables import parts
from glassfit.tables.formats import chunks
from glassfit.workflows.fit import refitting
from glassfit.workflows.fit import scan as census
from glassfit.workflows.fit.shared_files import SharedFiles

distributed = pytest.importorskip("distributed")
dask, da, dd, pd = map(pytest.importorskip, ["dask", "dask.array", "dask.dataframe", "pandas"])

rng = np.random.default_rng(0)
X, w = rng.normal(size=(900, 3)), rng.uniform(0, 2, 900)
w[:10] = 0  # a whole partition
y = X @ [1, -2, 0.5] + X[:, 0] ** 2 + rng.normal(size=900)
labels = np.array(["low", "middle", "high"])[np.digitize(y, [0, 2])]
FRAME = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=y, w=w, label=labels)
FEATURES = ["a", "b", "c"]
AMOUNTS = np.exp(y / 4)
UNEVEN = (0, 1, 9, 0, 500, *[30] * 13, 0)
CASES = {
    "linear": (glassfit.LinearRegression, y),
    "ridge": (glassfit.Ridge, y),
    "ridge-cv": (glassfit.RidgeCV, y),
    "polynomial": (partial(glassfit.PolynomialRegression, 3), y),
    "spline": (glassfit.SplineRegression, y),
    "logistic": (glassfit.LogisticRegression, y > 1),
    "multinomial": (partial(glassfit.LogisticRegression, 1.0), labels),
    "kmeans": (partial(glassfit.KMeans, 2, n_init=1, tol=1e-2, random_state=0), None),
}


def loopback(workers):
    return distributed.LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )


@pytest.fixture(scope="module")
def running():
    """Workers are forked from a process that has the slow imports, so a killed one is soon back."""
    forkserver.set_forkserver_preload(["distributed", "dask.dataframe", "numba", "sklearn.metrics"])
    forkserver.ensure_running()
    settings = {
        "distributed.worker.multiprocessing-method": "forkserver",
        # Or a worker is given up if it is being started again 15 seconds after an earlier death.
        "distributed.deploy.lost-worker-timeout": "1h",
    }
    with (
        dask.config.set(settings),
        loopback(2) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(running):
    running.wait_for_workers(2, timeout=60)  # a killed worker is started again
    with running.as_current():
        yield running


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-10)


def assert_same_answers(model, local, spread, whole):
    for method in ("predict", "predict_proba", "decision_function", "transform"):
        if hasattr(local, method):
            lazy, expected = getattr(model, method)(spread), getattr(local, method)(whole)
            assert isinstance(lazy, da.Array)
            assert (lazy.dtype, lazy.shape[1:]) == (expected.dtype, expected.shape[1:])
            check = assert_close if expected.dtype == float else np.testing.assert_array_equal
            check(lazy.compute(), expected)


@pytest.mark.filterwarnings("ignore:k-means stopped")
@pytest.mark.parametrize("case", CASES)
def test_arrays_with_empty_uneven_and_unlike_chunks_give_the_local_result(client, case):
    make, target = CASES[case]
    spread = da.from_array(X, (UNEVEN, 2))
    spread_target = None if target is None else da.from_array(target, 250)
    model = make().fit(spread, spread_target, sample_weight=da.from_array(w, 401))
    local = make().fit(X, target, sample_weight=w)
    for name in ("coef_", "intercept_", "stderr_", "cluster_centers_", "inertia_"):
        assert_close(getattr(model, name, 0), getattr(local, name, 0))
    assert_same_answers(model, local, spread, X)


@pytest.mark.parametrize(("case", "target"), [("linear", "y"), ("multinomial", "label")])
def test_frames_of_unknown_lengths_keep_their_names(client, case, target):
    frame = dd.from_pandas(FRAME, npartitions=5)
    frame, whole = frame[frame["w"] > 1].loc[200:], FRAME[w > 1].loc[200:]
    model, local = (CASES[case][0]().fit(f[FEATURES], f[target], f["w"]) for f in (frame, whole))
    assert list(model.feature_names_in_) == FEATURES
    assert_same_answers(model, local, frame[FEATURES], whole[FEATURES])
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["b", "a", "c"]])


def test_the_columns_of_a_shuffled_frame_stay_paired(client):
    frame = dd.from_pandas(FRAME, npartitions=6).shuffle("label")
    model = glassfit.LinearRegression().fit(frame[FEATURES], frame["y"])
    assert_close(model.coef_, glassfit.LinearRegression().fit(X, y).coef_)


def test_no_block_is_seen_by_the_client(client):
    rows = training_rows(glassfit.Ridge(), da.from_array(X, 100), y, None)
    processes = set(rows.reduce(lambda block: [os.getpid()]))
    assert processes <= set(client.run(os.getpid).values())


def test_arrays_of_known_length_can_be_scored():
    spread, targets = da.from_array(X, 200), da.from_array(y, 300)
    for model in (glassfit.Ridge().fit(X, y), glassfit.KMeans(2, init=X[:2]).fit(X)):
        assert_close(model.score(spread, targets), model.score(X, y))


def test_without_a_cluster_the_local_scheduler_serves():
    unknown = da.from_array(X, 200)[da.from_array(w > 0, 200)]
    model = glassfit.LinearRegression().fit(unknown, y[10:], sample_weight=2.0)
    local = glassfit.LinearRegression().fit(X[10:], y[10:], sample_weight=2.0)
    assert_close(model.predict_interval(unknown)[1].compute(), local.predict_interval(X[10:])[1])
    robust = model.summary(unknown, y[10:], 2.0, cov_type="HC3")
    assert_close(robust.stderr, local.summary(X[10:], y[10:], 2.0, cov_type="HC3").stderr)
    groups = glassfit.KMeans(2, init=X[:2]).fit_predict(unknown)
    assert np.array_equal(groups.compute(), glassfit.KMeans(2, init=X[:2]).fit_predict(X[10:]))


def test_fitting_again_leaves_a_lazy_prediction_as_it_was():
    model = glassfit.LinearRegression().fit(X, y)
    lazy, expected = model.predict(da.from_array(X)), model.predict(X)
    model.fit(X, -y)
    assert_close(lazy.compute(), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.where(X > 3, np.nan, X), y, None), "NaN"),
        ((X, np.where(y > 9, np.nan, y), None), "NaN"),
        ((X, y[1:], None), "y has 899 rows, but X has 900"),
        ((X, None, None), "requires y"),
        ((X[:, 0], y, None), "2 dimensions"),
        ((X[:0], y[:0], None), "no rows"),
        ((X, y, np.where(np.arange(900) == 700, -1, w)), "negative in row 700"),
        ((X, y, 0 * w), "zero in every row"),
    ],
)
def test_bad_input_is_refused(client, arguments, message):
    with pytest.raises(ValueError, match=message):
        glassfit.Ridge().fit(*(a if a is None else da.from_array(a, 300) for a in arguments))


def test_dask_is_not_imported_unless_it_is_used():
    code = (
        "import sys, glassfit.api;"
        "glassfit.Ridge().fit([[1], [2]], [1, 3]).predict([[1]]);"
        "assert not {'dask', 'distributed'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.fixture
def table(monkeypatch):
    monkeypatch.setattr(census, "SAMPLE_ROWS", 300)
    monkeypatch.setattr(refitting, "CHUNK_CELLS", 300)
    return pl.DataFrame(X, FEATURES).with_columns(y=y)


def assert_fit_equals_the_local_one(source, client, rows=None, **options):
    """Returns what the remote one says of who read the files."""
    address = client.scheduler.address
    local, remote = (glassfit.fit(source, "y", scheduler=a, **options) for a in (None, address))
    for key in ("rows", "chosen"):
        assert remote.result[key] == local.result[key]
    assert_close(*([row["value"] for row in m.result["leaderboard"]] for m in (remote, local)))
    rows = source if rows is None else rows
    assert_close(*(m.predict(rows).select(pl.col(pl.Float64)) for m in (remote, local)))
    assert [f for f in remote.findings if f.code != "workers"] == list(local.findings)
    return " ".join(f.message for f in remote.findings if f.code == "workers")


@pytest.mark.parametrize("models", ["linear,polynomial", "additive", "knn"])
def test_fit_runs_on_the_scheduler_it_is_given(table, running, models):
    with distributed.get_task_stream(running) as stream:
        assert_fit_equals_the_local_one(table, running, models=models)
    names = [str(task["key"]).split("-")[0].strip("_") for task in stream.data]
    assert names.count("call") >= 5
    assert ("reduce" in names) == (models != "knn")


def test_a_database_is_read_here_and_its_rows_are_sent(table, running, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "LARGE_BYTES", 1000)
    with closing(sqlite3.connect(path := tmp_path / "rows.db")) as connection, connection:
        connection.execute("CREATE TABLE t (a REAL, b REAL, c REAL, y REAL)")
        connection.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", table.rows())
    said = assert_fit_equals_the_local_one(path, running, table, models="linear")
    assert said == f"This machine read {path}, and sent the workers their rows."


def eventually(holds):
    for _ in range(3000):
        if holds():
            return True
        time.sleep(0.01)
    return False


def test_an_interruption_ends_the_wait_and_the_task(client, tmp_path):
    began, stopped = tmp_path / "began", tmp_path / "stopped"

    def endless(_):
        began.touch()
        try:
            for _ in range(6000):
                time.sleep(0.01)
                check_interrupt()
        finally:
            stopped.touch()

    def interrupted(remote):
        stop_when(SimpleNamespace(is_set=began.exists))
        with pytest.raises(CancelledError):
            remote.map(endless, [1])

    with cluster.connect(client.scheduler.address) as remote:
        copy_context().run(interrupted, remote)
        assert eventually(stopped.exists)


def test_the_budget_holds_on_a_cluster(table, running):
    model = glassfit.fit(table, "y", budget=1e-3, scheduler=running.scheduler.address)
    assert {row["name"] for row in model.result["leaderboard"]} == {"baseline", "linear"}


def test_an_address_where_nothing_answers_is_refused(cli, examples, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 0.5)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        run = cli("fit", examples / "houses.csv", "--target", "price", "--scheduler", address)
    assert run.code == 2
    assert f'No Dask scheduler answers at "{address}"' in run.err


def test_a_scheduler_without_workers_is_refused(table, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 1)
    with loopback(0) as idle, pytest.raises(GlassfitError, match="has no workers"):
        glassfit.fit(table, "y", scheduler=idle.scheduler_address)


def test_the_wait_for_a_new_worker_is_told_and_ends(monkeypatch, capsys):
    monkeypatch.setattr(cluster, "RECOVERY", 0)
    with pytest.raises(GlassfitError, match="none came back"):
        cluster.Cluster(SimpleNamespace(nthreads=dict)).threads()
    assert "lost its last worker. Waiting 0 s" in capsys.readouterr().err


def test_a_dask_frame_is_not_taken_for_a_table():
    with pytest.raises(GlassfitError, match="Give the path of its files"):
        glassfit.fit(dd.from_dict({"a": [1, 2], "y": [3, 4]}, npartitions=1), "y")


def test_a_missing_extra_gives_its_install_command(table, running, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(GlassfitError, match=r"pip install .*\[dask\]"):
        glassfit.fit(table, "y", scheduler=running.scheduler.address)


@pytest.fixture
def kill(client, tmp_path):
    """The worker that makes the cluster's `nth` call of a method dies, with all that it holds."""
    calls, armed = tmp_path / "calls", []

    def patch(module, owner, method, nth):
        kind = getattr(importlib.import_module(f"glassfit.{module}"), owner)
        usual = getattr(getattr(kind, method), "usual", getattr(kind, method))

        def fatal(*arguments):
            with calls.open("ab", buffering=0) as file:
                file.write(b".")
                if file.tell() == nth:
                    os._exit(1)
            return usual(*arguments)

        fatal.usual, fatal.__name__ = usual, method
        setattr(kind, method, fatal if nth else usual)

    def arm(nth, where=("numerics.blocks", "Reduction", "__call__")):
        armed.append((where, set(client.run(patch, *where, nth))))

    yield arm
    ((where, before),) = armed
    client.run(patch, *where, 0)
    assert len(before - set(client.nthreads())) == 1


KILLED = {
    "linear": (glassfit.LinearRegression, y),
    "logistic": (glassfit.LogisticRegression, y > 1),
    "poisson": (glassfit.PoissonRegressor, AMOUNTS.round()),
    "gamma": (glassfit.GammaRegressor, AMOUNTS),
    "tweedie": (partial(glassfit.TweedieRegressor, power=1.5), AMOUNTS * (y > -1)),
    "mixture": (partial(glassfit.GaussianMixture, 2, tol=1e-2, random_state=0), None),
}


@pytest.mark.parametrize("case", KILLED)
def test_a_worker_killed_in_a_fit_changes_nothing(client, kill, case):
    make, target = KILLED[case]
    spread = da.from_array(X, 300)
    kill(5)  # in the second pass
    model = make().fit(spread, None if target is None else da.from_array(target, 450))
    local = make().fit(X, target)
    for name in ("coef_", "intercept_", "means_", "covariances_"):
        assert_close(getattr(model, name, 0), getattr(local, name, 0))
    assert_same_answers(model, local, spread, X)


@pytest.fixture
def mixed(monkeypatch):
    """With blanks, dates, and a label too rare for the sample that settles an additive shape."""
    monkeypatch.setattr(additive, "SAMPLE_ROWS", 200)
    shop = np.where(np.arange(900) == 850, "rare", np.where(X[:, 2] > 0, "north", None))
    day = pd.date_range("2024-01-01", periods=900, freq="h", tz="UTC")
    return FRAME.assign(a=FRAME["a"].where(w < 1.9), shop=shop, day=day, y=AMOUNTS.round())


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (glassfit.AdditiveRegressor(pairs=0, exposure="w"), "y"),
        (glassfit.AdditiveClassifier(pairs=0), "label"),
    ],
)
def test_an_additive_estimator_equals_the_local_one(client, kill, mixed, model, target):
    columns, frame = ["a", "b", "w", "shop", "day"], dd.from_pandas(mixed, npartitions=2)
    kill(3)
    spread, local = (clone(model).fit(f[columns], f[target], f["w"] / 2) for f in (frame, mixed))
    assert "On 890 rows" in spread.certificate_.claim
    assert list(spread.terms_) == list(local.terms_)
    assert_same_answers(spread, local, frame[columns], mixed[columns])


@pytest.mark.parametrize(
    ("cells", "message"),
    [({"y": -1}, "value -1"), ({"y": np.inf}, "infinity"), ({"w": np.nan}, "has the value nan")],
)
def test_an_additive_estimator_checks_the_rows_that_it_did_not_draw(mixed, cells, message):
    mixed.loc[700, list(cells)] = list(cells.values())
    frame = dd.from_pandas(mixed[10:], npartitions=2)
    with pytest.raises(ValueError, match=message):
        glassfit.AdditiveRegressor(exposure="w").fit(frame[["a", "w"]], frame["y"])


def test_rows_sent_to_a_killed_worker_are_sent_again(client, kill):
    def chunks():
        return map(Block, np.split(X, 9), np.split(y, 9))

    kill(12)
    with cluster.connect(client.scheduler.address) as remote:
        rows = remote.hold(StreamRows(n_rows=900, n_features=3, chunks=chunks))
        model = glassfit.LinearRegression().fit(rows, None)
    assert_close(model.coef_, np.linalg.lstsq(X - X.mean(axis=0), y)[0])


def test_folds_on_a_killed_worker_are_run_again(client, tmp_path):
    def square(number):
        if number == 3 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os._exit(1)
        return number**2

    with cluster.connect(client.scheduler.address) as remote:
        assert remote.map(square, range(6)) == [0, 1, 4, 9, 16, 25]
    assert (tmp_path / "killed").exists()


def test_series_are_forecast_on_the_workers_though_one_is_killed(client, kill, cli):
    years = pl.DataFrame({"year": np.tile(np.arange(2000, 2020), 4), "y": y[:80]})
    shops = years.with_columns(shop=np.repeat(["a", "b", "c", "twice"], 20))
    pl.concat([shops, shops[-1]]).write_csv("shops.csv")
    command = "forecast shops.csv --target y --time year --horizon 2 --by shop --json --no-report"
    local = cli(*command.split(), "--out", "local.csv").json
    kill(2, ("workflows.forecast.backtests", "Backtest", "choice"))
    remote = cli(*command.split(), "--out", "remote.csv", "--scheduler", client.scheduler.address)
    for key in ("series", "skipped", "findings"):
        assert local[key]
        assert remote.json[key] == local[key]
    assert pl.read_csv("remote.csv").equals(pl.read_csv("local.csv"))


@pytest.fixture
def files(table, client, tmp_path, monkeypatch):
    """Writes a folder that counts as large, in the client's directory and not the workers'."""
    monkeypatch.setattr(parts, "LARGE_BYTES", 0)
    monkeypatch.chdir(tmp_path)

    def write(rows=table):
        (tmp_path / "rows").mkdir()
        for number, part in enumerate(rows.iter_slices(225)):
            part.write_csv(f"rows/{number}.csv")
        return "rows"

    return write


@pytest.mark.parametrize(
    ("nth", "where"),
    [(3, ("tables.stretches", "Draw", "then")), (6, ("numerics.blocks", "Reduction", "__call__"))],
    ids=["reading", "fitting"],
)
def test_the_files_of_a_killed_worker_are_read_by_another(files, table, client, kill, nth, where):
    rows = table.with_columns(y=AMOUNTS.round())
    options = {"models": "linear"} if "then" in where else {"family": "poisson", "pairs": 0}
    kill(nth, where)
    said = assert_fit_equals_the_local_one(files(rows), client, rows, task="regression", **options)
    assert said == "The workers read rows themselves."


def test_the_client_reads_no_rows_and_the_workers_share_one_file(
    files, table, client, tmp_path, monkeypatch
):
    def small_chunks(cells):
        importlib.import_module("glassfit.tables.formats.chunks").CHUNK_CELLS = cells

    usual = chunks.CHUNK_CELLS
    rows = table.with_columns(y=pl.when(pl.col("a") < 2).then(pl.Series(labels)), w=w)
    rows[800, "y"] = "rare"
    rows.write_parquet(tmp_path / "rows.parquet")
    options = {"models": "baseline", "weight": "w"}
    local = glassfit.fit(rows, "y", **options)
    monkeypatch.delattr(chunks, "chunks")
    client.run(small_chunks, 500)
    try:
        with distributed.get_task_stream(client) as stream:
            remote = glassfit.fit(
                "rows.parquet", "y", scheduler=client.scheduler.address, **options
            )
    finally:
        client.run(small_chunks, usual)
    assert len({task["worker"] for task in stream.data if "reduce-" in str(task["key"])}) == 2
    assert remote.result["test"] == local.result["test"]
    assert_close(*(m.predict(rows)[0].select(pl.col(pl.Float64)) for m in (remote, local)))


@pytest.mark.parametrize(("there", "why"), [(None, "cannot open"), ("copy", "is another file")])
def test_workers_that_see_other_files_are_sent_the_rows(
    files, table, client, tmp_path, monkeypatch, there, why
):
    """The workers are told that the client's directory is one where a copy has another cell."""
    source, elsewhere = files(), tmp_path / "elsewhere"
    if there:
        shutil.copytree(source, elsewhere / source)
        text = (path := elsewhere / source / "0.csv").read_bytes()
        middle = text.index(b"1", len(text) // 2)
        path.write_bytes(text[:middle] + b"2" + text[middle + 1 :])
        original = tmp_path / source / "0.csv"
        shutil.copystat(original, path)
        while path.stat().st_ctime_ns == original.stat().st_ctime_ns:  # the clock's ticks are long
            shutil.copystat(original, path)
    usual = SharedFiles.of
    monkeypatch.setattr(SharedFiles, "of", lambda whole: replace(usual(whole), folder=elsewhere))
    said = assert_fit_equals_the_local_one(source, client, table, models="baseline")
    assert why in said
    assert said.endswith("this machine read the table, and sent the workers their rows.")


def test_a_bad_row_that_a_worker_reads_is_named(files, table, client):
    source = files(table.with_columns(w=np.where(np.arange(900) == 700, -1, w)))
    with pytest.raises(GlassfitError, match="negative in row 701"):
        glassfit.fit(source, "y", weight="w", scheduler=client.scheduler.address)


def test_held_parts_can_be_fetched_in_order(client):
    shards = [Kept(partial(range, 3)), Kept(partial(range, 3, 5)), partial(range, 5, 6)]
    with cluster.connect(client.scheduler.address) as remote:
        assert list(remote.keep(shards)) == list(range(6))
