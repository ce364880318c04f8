"""`python -m benchmarks.truth`: how well the additive model recovers known effects.

It is set beside R's mgcv and EBM, on the tables of `tables.py`.
"""

import argparse
import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

from benchmarks.truth.contenders import CONTENDERS
from benchmarks.truth.measures import measured
from benchmarks.truth.tables import DIFFICULTIES, DISTRIBUTIONS, Table, made_up

MOST_EBM_ROWS, EBM_EVERY = 3000, 3  # it is slow, so it gets every third of the small tables
SIZES = ("under 1,000 rows", "1,000 to 10,000 rows", "over 10,000 rows")
Result = dict[str, Any]


def result(name: str, table: Table, keep: Path | None) -> Result | None:
    kept = keep and keep / f"{table.seed}.{len(table.y)}.{name}.json"
    if kept and kept.exists():
        return json.loads(kept.read_text())
    found = CONTENDERS[name](table)
    measures = found and measured(table, found)
    if kept:
        kept.write_text(json.dumps(measures))
    return measures


def line(label: str, name: str, tables: list[dict[str, Any]]) -> str:
    own = [table[name] for table in tables if table.get(name)]
    if not own:
        return ""
    bias = np.concatenate([one["bias"] for one in own])
    covered = [share for one in own for share in one["covered"].values()]
    ratios = [
        error / table["mgcv"]["errors"][column]
        for table in tables
        if table.get(name) and table.get("mgcv")
        for column, error in table[name]["errors"].items()
    ]
    cells = [
        *(label, name, str(len(own)), f"{bias.mean():+.2f}", f"{np.sqrt(np.mean(bias**2)):.2f}"),
        f"{geometric_mean(ratios):.2f}" if ratios else "",
        *(f"{np.mean([one[key] for one in own]):.2f}" for key in ("false", "missed")),
        f"{np.mean(covered):.1%}" if covered else "",
    ]
    return f"| {' | '.join(cells)} |"


def lines(tables: list[dict[str, Any]], names: list[str]) -> Iterator[str]:
    yield "| Tables | Learner | Count | Bias | Its RMS | Effects' error | False | Missed | Bands |"
    yield "|---" * 9 + "|"
    yield from (line("all", name, tables) for name in names)
    yield from (line("EBM's", name, [t for t in tables if "EBM" in t]) for name in names[:2])
    for label in (*DISTRIBUTIONS, *DIFFICULTIES, *SIZES):
        yield line(label, names[0], [table for table in tables if label in table["labels"]])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.truth", description=__doc__)
    parser.add_argument("--tables", type=int, default=240)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--most-rows", type=int, default=50_000)
    parser.add_argument("--ebm-among", type=int, default=135, metavar="N", help="the first tables")
    parser.add_argument("--only", nargs="+", default=list(CONTENDERS), choices=CONTENDERS)
    parser.add_argument("--keep", type=Path, help="a folder for the peers' results")
    given, tables = parser.parse_args(), []
    warnings.simplefilter("ignore")
    for seed in range(given.first_seed, given.first_seed + given.tables):
        table = made_up(seed, most=given.most_rows)
        size = SIZES[np.searchsorted([1000, 10_000], len(table.y))]
        tables.append({"labels": (table.distribution, table.difficulty, size)})
        few = len(tables) <= given.ebm_among and len(table.y) <= MOST_EBM_ROWS
        for name in given.only:
            if name != "EBM" or (few and seed % EBM_EVERY == 0):
                tables[-1][name] = result(name, table, None if name == "glassfit" else given.keep)
    print("\n".join(filter(None, lines(tables, given.only))))


if __name__ == "__main__":
    main()
