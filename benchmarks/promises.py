"""`python -m benchmarks.promises`: whether `fit` keeps its promises, where the truth is known.

Each clean table is drawn from one of `KINDS`, with 30 to 5,000 rows. The shipped model then meets
10,000 new rows from the same source, which give its true score and its intervals' true coverage.
Each planted table is a clean one with one fault put in.
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

import glassfit

KINDS = (
    "plain",
    "skewed",
    "fanned",
    "grouped",
    "trending",
    "blanks",
    "outliers",
    "classes",
    "rare",
)
NEW_ROWS, GROUP_ROWS = 10_000, 5
Random = np.random.Generator
Case = tuple[pl.DataFrame, dict[str, Any]]  # a table, and the options to fit it with


@dataclass(frozen=True)
class Source:
    kind: str
    rows: int
    rng: Random

    @property
    def options(self) -> dict[str, Any]:
        return {"grouped": {"group": "patient"}, "trending": {"time": "t"}}.get(self.kind, {})

    def draw(self, new: bool = False) -> pl.DataFrame:
        n, rng, more = NEW_ROWS if new else self.rows, self.rng, dict[str, Any]()
        a, b, c, noise = rng.normal(size=(4, n))
        town = rng.integers(3, size=n)
        mean = 2 * a - b + town / 2
        y = mean + noise
        if self.kind == "skewed":
            y = np.exp(0.3 * mean + 0.3 * noise)
        elif self.kind == "fanned":
            y = mean + noise * np.exp(np.tanh(c) * 0.8)
        elif self.kind == "grouped":
            more["patient"] = np.arange(n) // GROUP_ROWS
            y += rng.normal(size=n)[more["patient"]] * 0.7
        elif self.kind == "trending":  # new rows lie as far ahead as the test went
            more["t"] = self.rows + np.arange(n) % (self.rows // 6) if new else np.arange(n)
            y += 5 * more["t"] / self.rows
        elif self.kind == "blanks":
            a, c = (np.where(rng.random(n) < 0.15, np.nan, x) for x in (a, c))
        elif self.kind == "outliers":
            y, c = mean + 0.8 * rng.standard_t(4, n), rng.lognormal(0, 1.5, n)
        elif self.kind in ("classes", "rare"):
            shift = 0 if self.kind == "classes" else np.interp(self.rows, [30, 300], [3, 7])
            y = np.where(rng.random(n) < expit(1.5 * mean - shift), "yes", "no")
        columns = {"a": a, "b": b, "c": c, "town": np.array(["Ayr", "Brig", "Cork"])[town]}
        return pl.DataFrame(columns | more | {"y": y}, nan_to_null=True)


def source(kind: str, seed: int, fewest: int = 30) -> Source:
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    return Source(kind, round(np.exp(rng.uniform(np.log(fewest), np.log(5000)))), rng)


def _leak(table: pl.DataFrame, rng: Random) -> Case:
    cost = rng.normal(0, 5, len(table))
    return table.with_columns(cost=cost, revenue=table["y"] + cost), {}


def _no_signal(table: pl.DataFrame, rng: Random) -> Case:
    return table.with_columns(y=rng.permutation(table["y"].to_numpy())), {}


def _wild_cell(table: pl.DataFrame, rng: Random) -> Case:
    column, value = table[str(rng.choice(["a", "b", "y"]))], rng.choice([9999, -999, 1e9, -1.7e308])
    return table.with_columns(column.clone().scatter(int(rng.integers(len(table))), value)), {}


def _imputation(table: pl.DataFrame, rng: Random) -> Case:
    a, n = table["a"].to_numpy(), len(table)
    gappy = pl.Series(np.where(rng.random(n) < 0.25, np.nan, a), nan_to_null=True)
    return table.with_columns(a=gappy, dose=a + rng.normal(0, 0.5, n)), {}


def _ungrouped(table: pl.DataFrame, rng: Random) -> Case:
    who = np.arange(len(table)) // GROUP_ROWS
    own = rng.normal(0, table["y"].to_numpy().std(), len(table))[who]
    return table.with_columns(shop=who, y=table["y"] + own), {}


def _tally(table: pl.DataFrame, rng: Random) -> Case:
    cells = table.group_by(pl.col("a", "b", "y") > 0, "town", maintain_order=True).len("w")
    return cells, {"weight": "w"}


def _pooled_levels(table: pl.DataFrame, rng: Random) -> Case:
    towns = rng.integers(len(table) // 12, size=len(table))
    return table.with_columns(town=pl.Series([f"town {i}" for i in towns])), {}


def _series(table: pl.DataFrame, rng: Random) -> Case:
    return table.select(t=pl.int_range(pl.len()), y=pl.col("y").cum_sum()), {"time": "t"}


# Each finding's fault, and the fewest rows of a table that it is planted in.
FAULTS: dict[str, tuple[Callable[[pl.DataFrame, Random], Case], int]] = {
    "leak": (_leak, 30),
    "no_signal": (_no_signal, 30),
    "wild_cell": (_wild_cell, 30),
    "imputation": (_imputation, 200),
    "ungrouped": (_ungrouped, 60),
    "tally": (_tally, 60),
    "pooled_levels": (_pooled_levels, 2000),
    "series": (_series, 30),
}


def measured(model: glassfit.Model, new: pl.DataFrame) -> Iterator[tuple[str, float]]:
    if new["y"].dtype == pl.String:
        yes, chance = (new["y"] == "yes").to_numpy(), model.predict(new)["probability_yes"]
        truth = {
            "log_loss": log_loss(yes, chance),
            "accuracy": np.mean((chance.to_numpy() > 0.5) == yes),
            "auc": roc_auc_score(yes, chance),
        }
    else:
        rows = model.predict(new, interval=0.9)
        error, inside = rows["y"] - rows["prediction"], pl.col("y").is_between("lower", "upper")
        truth = {"rmse": np.mean(error.to_numpy() ** 2) ** 0.5, "mae": error.abs().mean()}
        yield "covered", rows.select(inside.mean()).item()
        for name, third in {"calm": pl.col("c") < -0.43, "noisy": pl.col("c") > 0.43}.items():
            yield name, rows.filter(third).select(inside.mean()).item()
    for name, value in truth.items():
        score = model.result["test"][name]
        yield name, score["lower"] <= value <= score["upper"]


def simulate(clean: int, planted: int, models: str | None) -> dict[tuple[str, str], list[float]]:
    """Outcomes, by what was measured and on which tables."""
    outcomes = defaultdict(list)
    for seed in range(clean):
        drawn = source(KINDS[seed % len(KINDS)], seed)
        model = glassfit.fit(drawn.draw(), "y", models=models, **drawn.options)
        codes = {finding.code for finding in model.findings}
        fired = [(code, code in codes) for code in (*FAULTS, "refit")]
        size = "under 300 rows" if drawn.rows < 300 else "from 300 rows"
        for name, value in [*measured(model, drawn.draw(new=True)), *fired]:
            for where in ("all", drawn.kind, size, f"{drawn.kind}, {size}"):
                outcomes[name, where].append(value)
    for code, (plant, fewest) in FAULTS.items():
        for seed in range(planted):
            drawn = source(("plain", "fanned", "outliers")[seed % 3], clean + seed, fewest)
            table, options = plant(drawn.draw(), drawn.rng)
            findings = glassfit.fit(table, "y", models=models, **options).findings
            outcomes[code, "planted"].append(code in {finding.code for finding in findings})
    return outcomes


def table_of(outcomes: dict[tuple[str, str], list[float]]) -> Iterator[str]:
    def row(promise: str, aim: str, *keys: tuple[str, str]) -> str:
        found = [outcomes[key] for key in keys if outcomes.get(key)]
        shares = ", ".join(f"{np.mean(values):.1%}" for values in found)
        return f"| {promise} | {aim} | {shares} | {', '.join(str(len(v)) for v in found)} |"

    yield from ("| Promise | Aim | Measured | Tables |", "|---|---|---|---|")
    sizes, band = ("under 300 rows", "from 300 rows"), "88 to 92%"
    yield row("90% intervals cover", band, ("covered", "all"))
    yield row("… under 300 rows; from 300", band, *(("covered", size) for size in sizes))
    for kind in KINDS[:-2]:
        yield row(f"… {kind}", band, ("covered", kind))
    for size in sizes:
        thirds = ((name, f"fanned, {size}") for name in ("calm", "noisy"))
        yield row(f"… fanned, {size}: the calmest third; the noisiest", band, *thirds)
    for name in ("rmse", "mae", "log_loss", "accuracy", "auc"):
        yield row(f"the interval of `{name}` holds the truth", "95%", (name, "all"))
    for code in (*FAULTS, "refit"):
        aim = "under 5%" + ("; over 90%" if code in FAULTS else "")
        where = "clean; planted" if code in FAULTS else "clean"
        yield row(f"`{code}` fires: {where}", aim, (code, "all"), (code, "planted"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clean", type=int, default=360, help="how many clean tables")
    parser.add_argument("--planted", type=int, default=20, help="how many for each finding")
    parser.add_argument("--models", default="all", help="or a list of families")
    given = parser.parse_args()
    warnings.simplefilter("ignore", glassfit.GlassfitWarning)
    models = None if given.models == "all" else given.models
    print("\n".join(table_of(simulate(given.clean, given.planted, models))))


if __name__ == "__main__":
    main()
