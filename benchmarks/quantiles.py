"""`python -m benchmarks.quantiles FOLDER ...`: pinball loss and coverage, beside LightGBM.

The tables and their splits are those of `benchmarks.accuracy`. LightGBM has its default settings,
and one model for each quantile.
"""

import argparse
import time
import warnings
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from lightgbm import LGBMRegressor

import glassfit
from benchmarks.accuracy import Split, peer_frames, splits_in

LEVELS = np.array([0.1, 0.5, 0.9])


def pinball(y: np.ndarray, predicted: np.ndarray) -> float:
    misses = y[:, None] - predicted
    return float(np.maximum(LEVELS * misses, (LEVELS - 1) * misses).mean())


def coverage(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """With ties, a quantile covers any share from that below it to that at or below it."""
    return LEVELS.clip(
        (y[:, None] < predicted).mean(axis=0), (y[:, None] <= predicted).mean(axis=0)
    )


def lightgbm(split: Split) -> np.ndarray:
    train, test, y, _ = peer_frames(split)
    models = (LGBMRegressor(objective="quantile", alpha=q, verbose=-1, n_jobs=1) for q in LEVELS)
    return np.column_stack([model.fit(train, y).predict(test) for model in models])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    warnings.simplefilter("ignore")
    ratios, shares, rows = [], [], []
    print("| Table | Test rows | Loss ÷ LightGBM's | Coverage | LightGBM's | Terms | Seconds |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, split in splits_in(parser.parse_args().folders):
        if split.task != "regression":
            continue
        y, start = split.test[split.target].to_numpy(), time.process_time()
        model = glassfit.fit(split.train, split.target, quantiles=LEVELS)
        seconds, terms = time.process_time() - start, len(model.explanation["terms"])
        both = model.predict(split.test).select("^quantile_.*$").to_numpy(), lightgbm(split)
        ratios.append(pinball(y, both[0]) / pinball(y, both[1]))
        shares.append([coverage(y, predicted) for predicted in both])
        rows.append(len(y))
        covered = " | ".join(", ".join(f"{100 * x:.1f}" for x in own) for own in shares[-1])
        print(f"| {name} | {len(y):,} | {ratios[-1]:.3f} | {covered} | {terms} | {seconds:.0f} |")
    means = np.mean(shares, axis=0)
    covered = " | ".join(", ".join(f"{100 * x:.1f}" for x in own) for own in means)
    print(f"| Mean of the tables | {sum(rows):,} | {geometric_mean(ratios):.3f} | {covered} | | |")


if __name__ == "__main__":
    main()
