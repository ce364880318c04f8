"""Time and peak memory of `glassfit fit` and `predict` on tables larger than memory should hold.

    python -m benchmarks.large [ROWS ...] [--runs default,additive,scheduler,predict]

The files are made in a temporary folder, which needs about 10 GB for 20 million rows. Each command
runs in a process of its own, on Linux or macOS. `scheduler` is the additive fit on two workers on
loopback, and its CPU time and memory are the client's. `predict` takes the last model fitted.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

SIZES = (2_000_000, 20_000_000)
FEATURES = 20
FILE_ROWS = 500_000
MOST_BYTES = 1.5e9
RUNS = "default", "additive", "scheduler", "predict"
ENVIRONMENT = dict(os.environ)  # a LocalCluster sets OMP_NUM_THREADS=1 here, and leaves it so


def write_table(folder: Path, rows: int) -> None:
    """Parquet files in which y is linear in the features, with a bend in one and some noise."""
    folder.mkdir()
    names = [f"x{j}" for j in range(FEATURES)]
    for number, start in enumerate(range(0, rows, FILE_ROWS)):
        rng = np.random.default_rng(number)
        X = rng.normal(size=(min(FILE_ROWS, rows - start), FEATURES))
        y = X @ np.linspace(-1, 1, FEATURES) + X[:, 0] ** 2 + rng.normal(size=len(X))
        pl.DataFrame(X, names).with_columns(y=y).write_parquet(folder / f"part-{number}.parquet")


def run(*arguments: object) -> tuple[str, float, float, int]:
    """What the command printed, its seconds on the clock and on a CPU, and its peak bytes."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "glassfit", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=ENVIRONMENT) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"glassfit {arguments[0]} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return printed, time.perf_counter() - began, usage.ru_utime + usage.ru_stime, peak


@contextmanager
def flags_of(name: str) -> Iterator[list[str]]:
    if name != "scheduler":
        yield ["--models", name] if name == "additive" else []
        return
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        yield ["--models", "additive", "--scheduler", cluster.scheduler_address]


def measure(rows: int, runs: list[str], scratch: Path) -> Iterator[int]:
    """Print a row for each run, and yield its peak."""
    table, model, out = (scratch / name for name in ("table", "m.glassfit", "p.parquet"))
    # A child's peak starts at its parent's, so this process stays small.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(write_table, (table, rows))
    for name in runs:
        if name == "predict":
            _, clock, cpu, peak = run("predict", model, table, "--out", out)
            done = pl.scan_parquet(out).select(pl.len()).collect().item()
        else:
            with flags_of(name) as flags:
                options = "--target", "y", "--out", model, "--json", *flags
                printed, clock, cpu, peak = run("fit", table, *options)
            result = json.loads(printed)
            done, chosen = result["rows"], result["chosen"]["name"]
        if done != rows:
            sys.exit(f"Of {rows:,} rows, {name} took {done:,}.")
        cells = f"{rows:,}", name, chosen, f"{clock:.0f} s", f"{cpu:.0f} s", f"{peak / 1e9:.2f} GB"
        print("|", " | ".join(cells), "|", flush=True)
        yield peak


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=SIZES)
    parser.add_argument("--runs", type=lambda names: names.split(","), default=RUNS)
    asked, peaks = parser.parse_args(), []
    if set(asked.runs) - set(RUNS) or asked.runs[0] == "predict":
        parser.error(f"--runs takes {', '.join(RUNS)}, and begins with a fit.")
    print("| Rows | Run | Chosen | Time | CPU time | Peak memory |\n" + "|---" * 6 + "|")
    for rows in asked.rows:
        with tempfile.TemporaryDirectory() as scratch:
            peaks += measure(rows, asked.runs, Path(scratch))
    if max(peaks) > MOST_BYTES:
        sys.exit(f"Peak memory was above {MOST_BYTES / 1e9:g} GB.")


if __name__ == "__main__":
    main()
