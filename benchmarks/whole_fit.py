"""`python -m benchmarks.whole_fit FOLDER ...`: the wait for `fit` and its report, and for CatBoost.

The folders are those of `benchmarks.accuracy`, and so are the training rows, but tables with text
are left out. Both contenders have their defaults and every core. Each is timed as a call on a frame
in this process, and as a new process that reads a CSV file and saves its model.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import glassfit
from benchmarks.accuracy import Split, catboost, splits_in

CATBOOST = """
import sys, catboost, pandas
path, target, task = sys.argv[1:]
X = pandas.read_csv(path)
y = X.pop(target)
labels = [name for name in X if not pandas.api.types.is_numeric_dtype(X[name])]
X[labels] = X[labels].astype(object).fillna("").astype(str)
kind = catboost.CatBoostRegressor if task == "regression" else catboost.CatBoostClassifier
kind(cat_features=labels, verbose=0, allow_writing_files=False).fit(X, y).save_model("model.cbm")
"""


def ours(split: Split) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = glassfit.fit(split.train, split.target, task=split.task)
        model.save(Path(folder, "model.glassfit"))
        model.report(Path(folder, "report.html"))


def python(*arguments: object) -> None:
    environment = dict(os.environ)
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, *map(str, arguments)]
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)


def contenders(split: Split, path: Path) -> list[Callable[[], object]]:
    """Return our call, CatBoost's, our command and its script."""
    split.train.write_csv(path)
    flags = "--target", split.target, "--task", split.task
    return [
        partial(ours, split),
        partial(catboost, split, threads=-1),
        partial(python, "-m", "glassfit", "fit", path, *flags),
        partial(python, "-c", CATBOOST, path, split.target, split.task),
    ]


def seconds(contender: Callable[[], object]) -> float:
    start = time.perf_counter()
    contender()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.whole_fit", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=[""], metavar="TABLE", help="or its start")
    arguments, ratios = parser.parse_args(), []
    warnings.simplefilter("ignore")
    tables = sorted(splits_in(arguments.folders), key=lambda one: len(one[1].train))
    print("| Table | Rows | Call | CatBoost | Ratio | Command | Script | Ratio |")
    print("|---" + "|--:" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for table, split in tables:
            if split.texts or not table.startswith(tuple(arguments.only)):
                continue
            each = contenders(split, Path(folder, "table.csv"))
            for contender in () if ratios else each[:2]:  # to import
                contender()
            rounds = [[*map(seconds, each)] for _ in range(arguments.rounds)]
            call, peer, command, script = map(median, zip(*rounds, strict=True))
            ratios.append((call / peer, command / script))
            pairs = (call, peer), (command, script)
            cells = " | ".join(f"{a:.1f} s | {b:.1f} s | {a / b:.2f}" for a, b in pairs)
            print(f"| {table} | {len(split.train):,} | {cells} |", flush=True)
    means = (f"**{geometric_mean(own):.2f}**" for own in zip(*ratios, strict=True))
    print(f"| **Geometric mean** | | | | {' | | | '.join(means)} |")


if __name__ == "__main__":
    main()
