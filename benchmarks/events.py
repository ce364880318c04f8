"""`python -m benchmarks.events FOLDER`: times to an event, against the truth and R's `coxph`.

FOLDER holds rotterdam.csv and gbsg.csv, as R's package survival has them. The made-up cohorts need
no data.
"""

import argparse
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import glassfit

TIMES = (1, 3, 5)
GRID = np.linspace(0, 12, 1201)
COLUMNS = ["age", "meno", "size", "grade", "nodes", "pgr", "er", "hormon", "rfstime", "status"]
COX = """
library(survival)
plain <- Surv(rfstime, status) ~ age + meno + size + grade + hormon + nodes + pgr + er
logged <- update(plain, ~ . - nodes - pgr - er + log1p(nodes) + log1p(pgr) + log1p(er))
for (formula in c(plain, logged)) {
  fit <- coxph(formula, read.csv("train.csv"))
  cat(concordance(fit, newdata = read.csv("test.csv"))$concordance, "")
}
"""


@dataclass(frozen=True)
class Cohort:
    """Age bends the log hazard, a marker and a stage raise it, and a treatment lowers it."""

    rate: float = 0.1
    shape: float = 1.3  # of Weibull's baseline
    treatment: Callable[[np.ndarray], np.ndarray] = lambda t: np.full_like(t, -0.6)
    dropout: float = 0.05  # the hazard of censoring, beside the end of the study at 8
    tick: float = 0.0  # times are rounded up to this

    def draw(self, rows: int, seed: int) -> tuple[pl.DataFrame, np.ndarray]:
        """Return a table, and each row's true risk by each of TIMES."""
        random = np.random.default_rng(seed)
        age, marker = random.uniform(30, 80, rows), random.normal(size=rows)
        stage, treated = random.integers(3, size=rows), random.integers(2, size=rows)
        relative = np.exp(((age - 50) / 25) ** 2 - 0.8 + 0.5 * marker + 0.4 * stage)
        steps = self.rate * np.diff(GRID**self.shape)
        by_arm = [steps, steps * np.exp(self.treatment(GRID[1:]))]
        by_arm = np.column_stack([np.zeros(2), np.cumsum(by_arm, axis=1)])
        reached = random.exponential(size=rows) / relative
        event = np.choose(treated, [np.interp(reached, own, GRID) for own in by_arm])
        end = np.minimum(random.exponential(1 / self.dropout, rows), 8)
        if self.tick:
            event, end = (np.ceil(t / self.tick) * self.tick for t in (event, end))
        table = {
            "age": age.round(),
            "marker": marker.round(2),
            "stage": np.array(["I", "II", "III"])[stage],
            "treated": np.array(["no", "yes"])[treated],
            "noise": random.normal(size=rows).round(2),
            "years": np.minimum(event, end),
            "died": (event <= end).astype(int),
        }
        hazards = np.array([np.interp(TIMES, GRID, own) for own in by_arm])[treated]
        return pl.DataFrame(table), 1 - np.exp(-relative[:, None] * hazards)


COHORTS = {
    "proportional hazards": Cohort(),
    "a fading effect": Cohort(treatment=lambda t: -2 * np.exp(-t / 1.5)),
    "heavy censoring": Cohort(rate=0.03, dropout=0.3),
    "ties: whole years": Cohort(rate=0.2, tick=1),
    "a falling hazard": Cohort(rate=0.25, shape=0.5),
}


def misses(model: glassfit.Model, cohort: Cohort) -> np.ndarray:
    """Return new rows × TIMES: the predicted risk less the true one."""
    table, truth = cohort.draw(4000, seed=99)
    return model.predict(table, at=TIMES)[[f"risk_{t}" for t in TIMES]].to_numpy() - truth


def breast_cancer(folder: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return Rotterdam's recurrence-free survival, and the German trial with sizes in its bands."""
    train = pl.read_csv(folder / "rotterdam.csv").with_columns(
        status=pl.max_horizontal("recur", "death"),
        rfstime=pl.when(pl.col("recur") == 1).then("rtime").otherwise("dtime"),
    )
    test = pl.read_csv(folder / "gbsg.csv")
    bands = np.array(["<=20", "20-50", ">50"])[np.searchsorted([20, 50], test["size"])]
    return train[COLUMNS], test.with_columns(size=bands)[COLUMNS]


def cox_concordances(train: pl.DataFrame, test: pl.DataFrame) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        train.write_csv(Path(folder, "train.csv"))
        test.write_csv(Path(folder, "test.csv"))
        return [*map(float, subprocess.check_output(["Rscript", "-e", COX], cwd=folder).split())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--rows", type=int, default=5000)
    asked = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Cohort | Events | Mean miss | 95th percentile | Largest bias |\n|---|--:|--:|--:|--:|")
    for name, cohort in COHORTS.items():
        table = cohort.draw(asked.rows, seed=0)[0]
        missed = misses(glassfit.fit(table, "years", event="died"), cohort)
        figures = abs(missed).mean(), np.quantile(abs(missed), 0.95), abs(missed.mean(axis=0)).max()
        print(f"| {name} | {table['died'].sum():,} |", *(f"{x:.3f} |" for x in figures))
    if asked.folder:
        (train, test), start = breast_cancer(asked.folder), time.process_time()
        model = glassfit.fit(train, "rfstime", event="status")
        seconds, ours = time.process_time() - start, model.evaluate(test)["concordance"]["value"]
        print(f"\nConcordance {ours:.4f} in {seconds:.1f} s of processor time.")
        plain, logged = cox_concordances(train, test)
        print(f"R's coxph has {plain:.4f}, and {logged:.4f} with logs of the counts.")


if __name__ == "__main__":
    main()
