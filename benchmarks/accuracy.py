"""`python -m benchmarks.accuracy FOLDER`: the chosen model's test loss over gradient boosting's.

FOLDER holds the tables and an `index.json` that gives each one's target, task, and id and leaking
columns. Both sides get the same random splits and the same columns. The loss is RMSE or log loss,
and a table's ratio is the geometric mean over its splits.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import polars as pl
import polars.selectors as cs
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

import glassfit

TEST_SHARE = 0.2
LEFT_OUT = {"penguins.csv"}  # every loss there is near zero, so a ratio means nothing
HEADINGS = ["Table", "Rows", "glassfit", "Boosting", "Ratio", "Chosen"]


def boosting_loss(
    X: pl.DataFrame, y: pl.Series, rows: list[Any], classes: bool, seed: int
) -> float:
    """Categories are native, and a date is a number."""
    X = X.with_columns(cs.string().cast(pl.Categorical), cs.temporal().dt.epoch("s"))
    kind = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
    train, test = rows
    trees = kind(early_stopping=True, random_state=seed).fit(X[train], y[train])
    if classes:
        return log_loss(y[test], trees.predict_proba(X[test]), labels=trees.classes_)
    return root_mean_squared_error(y[test], trees.predict(X[test]))


def compare(table: pl.DataFrame, target: str, task: str, seed: int) -> tuple[float, float, str]:
    """Our loss, boosting's, and the family that was chosen."""
    y, classes = table[target], task == "classification"
    train, test = rows = train_test_split(
        range(len(y)), test_size=TEST_SHARE, random_state=seed, stratify=y if classes else None
    )
    result = glassfit.fit(table[train], target, task=task, test=table[test], seed=seed).result
    theirs = boosting_loss(table.select(result["features"]), y, rows, classes, seed)
    return result["test"][result["metric"]]["value"], theirs, result["chosen"]["name"]


def report(folder: Path, entry: dict[str, Any], splits: int) -> float:
    """Print one table's line, and return its ratio."""
    path = folder / entry["file"]
    table = glassfit.read_table(path).drop(*entry["id_columns"], *entry["leaking_columns"])
    runs = [compare(table, entry["target"], entry["task"], seed) for seed in range(splits)]
    ours, theirs, chosen = zip(*runs, strict=True)
    ours, theirs = geometric_mean(ours), geometric_mean(theirs)
    families = ", ".join(f"{name} ×{count}" for name, count in Counter(chosen).most_common())
    cells = [path.stem, f"{len(table):,}", f"{ours:.5g}", f"{theirs:.5g}", f"{ours / theirs:.3f}"]
    print(f"| {' | '.join(cells)} | {families} |", flush=True)
    return ours / theirs


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=3, help="how many per table (default: 3)")
    arguments = parser.parse_args()
    index = json.loads((arguments.folder / "index.json").read_text())
    print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
    entries = [entry for entry in index if entry["file"] not in LEFT_OUT]
    ratios = [report(arguments.folder, entry, arguments.splits) for entry in entries]
    print(f"\nGeometric mean {geometric_mean(ratios):.3f}, worst {max(ratios):.3f}.")


if __name__ == "__main__":
    main()
