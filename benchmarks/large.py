"""Time and peak memory of `glassfit fit` and `predict` on tables larger than memory should hold.

    python -m benchmarks.large [ROWS ...]

The files are made in a temporary folder, which needs about 10 GB for 20 million rows. Each command
runs with its defaults in a process of its own, on Linux or macOS.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

SIZES = (2_000_000, 20_000_000)
FEATURES = 20
FILE_ROWS = 500_000
MOST_BYTES = 1.5e9


def write_table(folder: Path, rows: int) -> None:
    """Parquet files in which y is linear in the features, with a bend in one and some noise."""
    folder.mkdir()
    names = [f"x{j}" for j in range(FEATURES)]
    for number, start in enumerate(range(0, rows, FILE_ROWS)):
        rng = np.random.default_rng(number)
        X = rng.normal(size=(min(FILE_ROWS, rows - start), FEATURES))
        y = X @ np.linspace(-1, 1, FEATURES) + X[:, 0] ** 2 + rng.normal(size=len(X))
        pl.DataFrame(X, names).with_columns(y=y).write_parquet(folder / f"part-{number}.parquet")


def run(*arguments: object) -> tuple[str, float, int]:
    """What the command printed, its seconds, and its peak resident bytes."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "glassfit", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"glassfit {arguments[0]} failed.")
    unit = 1 if sys.platform == "darwin" else 1024
    return printed, time.perf_counter() - began, usage.ru_maxrss * unit


def measure(rows: int) -> int:
    """Print a row of the table, and return the higher peak."""
    with tempfile.TemporaryDirectory() as scratch:
        table, model, out = (Path(scratch, name) for name in ("table", "m.glassfit", "p.parquet"))
        write_table(table, rows)
        printed, fit_time, fit_peak = run("fit", table, "--target", "y", "--out", model, "--json")
        _, predict_time, predict_peak = run("predict", model, table, "--out", out)
        result, predicted = json.loads(printed), pl.scan_parquet(out).select(pl.len()).collect()
    if not result["rows"] == predicted.item() == rows:
        sys.exit(f"Of {rows} rows, {result['rows']} were fitted and {predicted.item()} predicted.")
    print(
        f"| {rows:,} | {result['chosen']['name']} | {fit_time:.0f} s | {fit_peak / 1e9:.2f} GB "
        f"| {predict_time:.0f} s | {predict_peak / 1e9:.2f} GB |",
        flush=True,
    )
    return max(fit_peak, predict_peak)


def main() -> None:
    print("| Rows | Chosen | `fit` | Peak memory | `predict` | Peak memory |\n" + "|---" * 6 + "|")
    if max(map(measure, [int(word) for word in sys.argv[1:]] or SIZES)) > MOST_BYTES:
        sys.exit(f"Peak memory was above {MOST_BYTES / 1e9:g} GB.")


if __name__ == "__main__":
    main()
