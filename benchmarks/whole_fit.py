"""`python -m benchmarks.whole_fit FOLDER ...`: the wait for `fit` and its report, and for CatBoost.

The folders are those of `benchmarks.accuracy`, and so are the training rows. Both contenders have
their defaults and every core. CatBoost is given no table whose only feature is free text.
"""

import argparse
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import glassfit
from benchmarks.accuracy import Split, catboost, splits_in

FEWEST_ROWS = 5000


def ours(split: Split) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = glassfit.fit(split.train, split.target, task=split.task)
        model.save(Path(folder, "model.glassfit"))
        model.report(Path(folder, "report.html"))


def seconds(contender, split: Split) -> float:
    start = time.perf_counter()
    contender(split)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.whole_fit", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    arguments, ratios = parser.parse_args(), []
    warnings.simplefilter("ignore")
    print("| Table | Training rows | `fit` | CatBoost | Times as long |\n|---|---|---|---|---|")
    for table, split in splits_in(arguments.folders):
        if len(split.train) + len(split.test) < FEWEST_ROWS or split.is_all_text:
            continue
        contenders = ours, partial(catboost, threads=-1)
        rounds = [[seconds(one, split) for one in contenders] for _ in range(arguments.rounds)]
        own, peer = map(median, zip(*rounds, strict=True))
        ratios.append(own / peer)
        cells = f"{len(split.train):,} | {own:.1f} s | {peer:.1f} s | {own / peer:.2f}"
        print(f"| {table} | {cells} |", flush=True)
    print(f"| **Geometric mean** | | | | {geometric_mean(ratios):.2f} |")


if __name__ == "__main__":
    main()
