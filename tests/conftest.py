import gc
import getpass
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
from hypothesis import settings

from glassfit.cli import main
from glassfit.core import remedies, storage
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.regression import Regression
from glassfit.numerics import processes
from glassfit.selection.dataset import Dataset
from glassfit.tables.table import Column

ROOT = Path(__file__).parents[1]

gc.set_threshold(100_000)  # as the command line does: the libraries' objects are never garbage
processes.MOST_WORKERS = 0  # they would not see what a test patches; the `worker` fixture has one
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """A file's bytes make an unreadable id, and with a timestamp in them, one that varies."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A test that needs an outside program skips with the install command, but in CI it fails."""
    report = yield
    if os.environ.get("CI") and report.skipped and "apt-get install" in str(report.longrepr):
        report.outcome, report.longrepr = "failed", report.longrepr[-1]
    return report


@pytest.fixture
def worker(monkeypatch):
    """A worker process that is ready for tasks."""
    monkeypatch.setattr(processes, "MOST_WORKERS", 1)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    processes.recruit("os", 1)
    (process,) = processes._workers
    pid = os.getpid()
    while pid != process.pid:
        assert process.poll() is None
        with processes.offered(os.getpid) as result:
            time.sleep(0.05)
            pid = result()
    yield process
    processes.dismiss()


@pytest.fixture
def worker_answers(worker, monkeypatch):
    """Leave every offered task to the worker, and list whether it gave a result for each."""
    answers = []

    class Awaited(processes.Future):
        def cancel(self):
            return False

        def set_result(self, found):
            answers.append(bool(found))
            super().set_result(found)

    monkeypatch.setattr(processes, "Future", Awaited)
    return answers


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def shared_data():
    """Other people's data sets, which are not part of the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture
def dataset_of():
    """A `Dataset` from a target and named columns. Integer targets are class codes."""

    def build(y, *, w=None, groups=None, times=None, seed=0, **columns):
        y = np.asarray(y)
        frame = pl.DataFrame(columns or {"x": np.arange(len(y), dtype=float)})
        task = Regression(Column("y", "number"))
        if y.dtype.kind == "i":
            task = Classification(task.column, tuple(map(str, range(y.max() + 1))))
        return Dataset(frame, y, task, w, groups, times, seed=seed)

    return build


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Run `glassfit ARGUMENTS` in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main.run([str(argument) for argument in arguments])
        done = Run(stop.value.code, *capfd.readouterr())
        assert remedies._BOUNDARY not in done.out + done.err, "an option was left unspelled"
        return done

    return run


@pytest.fixture
def reopened(tmp_path):
    """Save a model and open it again."""

    def reopen(model):
        storage.write(model, tmp_path / "reopened.glassfit")
        return storage.read(tmp_path / "reopened.glassfit")

    return reopen


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("this needs a browser: apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def open_page(browser):
    """Open an HTML file in Chromium. A console error or a network request fails the test."""
    faults = []
    context = browser.new_context(offline=True)

    def open_file(path, width=1200):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        local = ("file:", "data:", "blob:")
        page.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
        page.goto(Path(path).resolve().as_uri())
        return page

    yield open_file
    context.close()
    assert faults == []


@pytest.fixture(scope="session")
def program():
    def located(found, package):
        if not found:
            pytest.skip(f"needs: apt-get install {package}")
        return Path(found)

    return located


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def mariadb(program):
    """A server of its own, on loopback, whose collation ignores case and accents."""
    import pymysql

    found = shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin")
    daemon, port = program(found, "mariadb-server-core"), free_port()
    with tempfile.TemporaryDirectory() as folder:
        options = {"datadir": folder, "socket": f"{folder}/socket", "log-error": f"{folder}/log"}
        options |= {"bind-address": "127.0.0.1", "port": port, "user": getpass.getuser()}
        options |= {"innodb": "off", "default-storage-engine": "MyISAM", "skip-grant-tables": 1}
        options |= {"character-set-server": "utf8mb4", "default-time-zone": "+09:00"}
        command = [daemon, "--no-defaults", *(f"--{k}={v}" for k, v in options.items())]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                while not Path(folder, "socket").exists():  # which it opens after the port
                    assert server.poll() is None, Path(folder, "log").read_text()
                    time.sleep(0.05)
                with pymysql.connect(host="127.0.0.1", port=port, user="tester") as connection:
                    yield connection
            finally:
                server.kill()


@pytest.fixture(scope="session")
def postgres(program):
    """A server of its own, on loopback."""
    import psycopg

    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = program(shutil.which("initdb") or (installed and installed[-1]), "postgresql")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(name, *arguments):
            command = [initdb.resolve().with_name(name), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        rules = Path(folder, "data", "pg_hba.conf")  # the role "reader" must give its password
        rules.write_text("host all reader 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
        port = free_port()
        options = f"-h 127.0.0.1 -p {port} -k '' -F -c jit=off -c timezone=Asia/Tokyo"
        run("pg_ctl", "start", "-w", "-l", f"{folder}/log", "-o", options)
        try:
            with psycopg.connect(
                host="127.0.0.1", port=port, user="tester", dbname="postgres", autocommit=True
            ) as server:
                yield server
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
