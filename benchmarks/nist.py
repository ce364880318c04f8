"""`python -m benchmarks.nist FOLDER`: correct digits on NIST's reference data for least squares.

FOLDER holds one CSV per data set, with y first, and `certified.json`. Each figure is the fewest
correct digits in any coefficient, capped at the 15 that NIST certifies.
"""

import argparse
import json
import math
import warnings
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import statsmodels.api as sm
from sklearn import linear_model

from glassfit import LinearRegression, PolynomialRegression

HEADINGS = [
    "Data set",
    "glassfit",
    "its own estimate",
    "its standard errors",
    "scikit-learn",
    "scikit-learn, `tol=0`",
    "statsmodels",
]


def digits(values: Iterable[float], certified: Iterable[str]) -> float:
    """The log relative error; where the certified value is 0, the log absolute error."""
    pairs = zip(map(Decimal, values), map(Decimal, certified), strict=True)
    worst = max(abs(value - truth) / (abs(truth) or 1) for value, truth in pairs)
    return min(15.0, max(0.0, -math.log10(worst or 1e-15)))


def figures(path: Path, certified: dict[str, Any]) -> list[float]:
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    y, X, intercept = table[:, 0], table[:, 1:], certified["intercept"]
    shown = slice(0 if intercept else 1, None)
    model = LinearRegression(fit_intercept=intercept)
    terms = X
    if X.shape[1] == 1:
        model = PolynomialRegression(certified["degree"], fit_intercept=intercept)
        terms = X ** np.arange(1, certified["degree"] + 1)
    summary = model.fit(X, y).summary()
    theirs = [
        linear_model.LinearRegression(fit_intercept=intercept, **options).fit(terms, y)
        for options in ({}, {"tol": 0})
    ]
    peers = [np.append(peer.intercept_, peer.coef_)[shown] for peer in theirs]
    with warnings.catch_warnings(action="ignore"):
        peers.append(sm.OLS(y, sm.add_constant(terms)[:, shown]).fit().params)
    return [
        digits(summary.estimates, certified["coef"]),
        model.certificate_.digits,
        digits(summary.stderr, certified["stderr"]),
        *(digits(peer, certified["coef"]) for peer in peers),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.nist", description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
    for name, certified in json.loads((folder / "certified.json").read_text()).items():
        cells = [f"{figure:.1f}" for figure in figures(folder / f"{name}.csv", certified)]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
