"""`python -m benchmarks.scorecards FILE:TARGET ...`: test Gini of a scorecard, beside optbinning's.

Each card has at most ten characteristics of at most six bands, beside blanks. optbinning keeps the
ten with the highest information value, and fits a logistic regression to their weights of evidence.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit

import glassfit

BINS, TERMS, TEST_SHARE = 6, 10, 0.3
OURS = {
    "card": {"bins": BINS, "max_terms": TERMS},
    "smooth": {"pairs": 0, "indexes": 0},
}


def ours(train: pl.DataFrame, y: np.ndarray, test: pl.DataFrame, **shape: int) -> np.ndarray:
    return glassfit.AdditiveClassifier(**shape).fit(train, y).predict_proba(test)[:, 1]


def theirs(train: pl.DataFrame, y: np.ndarray, test: pl.DataFrame) -> np.ndarray:
    import pandas as pd
    from optbinning import BinningProcess, Scorecard

    labels = [column.name for column in train if column.dtype == pl.String]
    frames = [
        pd.DataFrame({c.name: pd.Series(c.to_numpy(), dtype=c.to_numpy().dtype) for c in frame})
        for frame in (train, test)
    ]
    binning = BinningProcess(
        train.columns,
        max_n_bins=BINS,
        categorical_variables=labels,
        selection_criteria={"iv": {"strategy": "highest", "top": TERMS}},
    )
    # Unless it is told to, it gives a blank no weight of evidence.
    card = Scorecard(binning, LogisticRegression()).fit(frames[0], y, metric_missing="empirical")
    return card.predict_proba(frames[1])[:, 1]


def ginis(path: Path, target: str, splits: int) -> dict[str, list[float]]:
    table = glassfit.read_table(path)
    X = table.drop(target, "rownames", strict=False)
    y = np.unique(table[target].to_numpy(), return_inverse=True)[1]
    found: dict[str, list[float]] = {name: [] for name in [*OURS, "optbinning"]}
    splitter = StratifiedShuffleSplit(splits, test_size=TEST_SHARE, random_state=0)
    for train, test in splitter.split(y, y):
        rows = X[train], y[train], X[test]
        predicted = {name: ours(*rows, **shape) for name, shape in OURS.items()}
        for name, chances in (predicted | {"optbinning": theirs(*rows)}).items():
            found[name].append(2 * roc_auc_score(y[test], chances) - 1)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", metavar="FILE:TARGET")
    parser.add_argument("--splits", type=int, default=10)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Table | Our card | optbinning | Lead | Splits won | Our smooth model |")
    for table in arguments.tables:
        path, _, target = table.rpartition(":")
        found = ginis(Path(path), target, arguments.splits)
        lead = np.subtract(found["card"], found["optbinning"])
        card, smooth, peer = (f"{np.mean(values):.3f}" for values in found.values())
        gap = f"{lead.mean():+.3f} ± {lead.std(ddof=1) / np.sqrt(len(lead)):.3f}"
        won = f"{(lead > 0).sum()} of {len(lead)}"
        print(f"| {Path(path).stem} | {card} | {peer} | {gap} | {won} | {smooth} |", flush=True)


if __name__ == "__main__":
    main()
