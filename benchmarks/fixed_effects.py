"""`python -m benchmarks.fixed_effects`: `regress` with categories of many levels, beside its peers.

Each figure is processor time: the median of alternating rounds, after a first call on a few rows.
"""

import statistics
import time
import warnings
from functools import partial
from importlib.util import find_spec

import numpy as np
import polars as pl

import glassfit

ROUNDS = 3
RESPONSES = {"poisson": "count", "binomial": "event"}
CASES = [  # rows, the levels of each category, the errors or the family, the peer
    (10_000, {"firm": 1000}, "classic", "statsmodels"),
    (1_000_000, {"firm": 1000, "week": 100}, "classic", "pyfixest"),
    (1_000_000, {"firm": 1000, "week": 100}, "hc1", "pyfixest"),
    (1_000_000, {"firm": 1000, "week": 100}, "clustered", "pyfixest"),
    (1_000_000, {"firm": 10_000, "week": 20}, "classic", "pyfixest"),
    (1_000_000, {"firm": 10_000, "week": 20}, "clustered", "pyfixest"),
    (1_000_000, {"firm": 10_000, "week": 1000}, "classic", "pyfixest"),
    (1_000_000, {"firm": 10_000, "week": 1000}, "clustered", "pyfixest"),
    (1_000_000, {"firm": 1000, "week": 100}, "poisson", "pyfixest"),
    (1_000_000, {"firm": 1000, "week": 100}, "binomial", "pyfixest"),
]


def panel(rows, levels):
    random = np.random.default_rng(0)
    x, y, columns = random.normal(size=rows), random.normal(size=rows), {}
    for name, count in levels.items():
        codes, effects = random.permutation(np.arange(rows) % count), random.normal(size=count)
        x, y = x + effects[codes] / 2, y + effects[codes]
        columns[name] = name + pl.Series(codes).cast(pl.String)
    count = random.poisson(np.exp((x + y) / 4))
    return pl.DataFrame({"y": x + y, "count": count, "event": count.clip(0, 1), "x": x, **columns})


def ours(table, names, errors):
    option = "family" if errors in RESPONSES else "se"
    options = {"cluster": "firm"} if errors == "clustered" else {option: errors}
    response = RESPONSES.get(errors, "y")
    formula, used = f"{response} ~ x + {' + '.join(names)}", table[[response, "x", *names]]
    result = glassfit.regress(used, formula, **options).result
    return result["coefficients"][1]["estimate"], result["coefficients"][1]["stderr"]


def statsmodels(table, names, errors):
    from statsmodels.formula.api import ols

    fit = ols(f"y ~ x + {' + '.join(names)}", table).fit()
    return fit.params["x"], fit.bse["x"]


def pyfixest(table, names, errors):
    from pyfixest import feglm, feols, fepois

    run = {"poisson": fepois, "binomial": partial(feglm, family="logit")}.get(errors, feols)
    vcov = {"hc1": "HC1", "clustered": {"CRV1": "firm"}}.get(errors, "iid")
    response = RESPONSES.get(errors, "y")
    fit = run(f"{response} ~ x | {' + '.join(names)}", table[[response, "x", *names]], vcov=vcov)
    return fit.coef()["x"], fit.se()["x"]


def timed(run):
    start = time.process_time()
    answer = run()
    return time.process_time() - start, answer


def main():
    warnings.simplefilter("ignore")
    print("| Rows | Levels | Case | glassfit | Peer | Its time | Ratio | Slopes; errors differ |")
    print("|---|---|---|---|---|---|---|---|")
    for rows, levels, errors, name in CASES:
        if not find_spec(name):
            continue
        peer = {"statsmodels": statsmodels, "pyfixest": pyfixest}[name]
        for table in panel(2000, dict.fromkeys(levels, 60)), panel(rows, levels):
            runs = partial(ours, table), partial(peer, table.to_pandas())
            count = ROUNDS if table.height == rows else 1
            rounds = [[timed(partial(run, levels, errors)) for run in runs] for _ in range(count)]
        own, other = (statistics.median(one[k][0] for one in rounds) for k in (0, 1))
        slope, error = np.abs(np.divide(rounds[0][0][1], rounds[0][1][1]) - 1)
        sizes = " and ".join(f"{count:,}" for count in levels.values())
        print(
            f"| {rows:,} | {sizes} | {errors} | {own:.2f} s | {name} | {other:.2f} s | "
            f"{other / own:.2g}× | {slope:.0e}; {error:.0e} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
