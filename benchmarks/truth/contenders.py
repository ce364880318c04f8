"""Each learner's fit to a made-up table, in one form. All are told the distribution."""

import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import glassfit
from benchmarks.truth.tables import Table

MOST_GAM_ROWS, MOST_GAM_COLUMNS = 2000, 12  # past these, mgcv's `bam` stands in for its `gam`
LEAST_EDF = 0.5  # mgcv shrinks a term and never drops it, so with fewer it counts as dropped
EBM_BAGS = 4  # of its default 14, which would take hours


class Recovered(NamedTuple):
    mean: np.ndarray
    terms: list[tuple[str, ...]]  # the columns of each
    effects: dict[str, np.ndarray]  # of each column's own term, by row
    stderrs: dict[str, np.ndarray]


def ours(table: Table) -> Recovered:
    X, weights = table.X, table.weights
    if table.distribution == "binomial":
        model = glassfit.AdditiveClassifier().fit(X, table.y, weights)
        mean = model.predict_proba(X)[:, 1]
    else:
        model = glassfit.AdditiveRegressor(family=table.distribution, exposure=table.exposure)
        mean = model.fit(X, table.y, weights).predict(X)
    terms = [term for term in model.terms_.values() if term["columns"] != [table.exposure]]
    own = {term["columns"][0]: term for term in terms if len(term["columns"]) == 1}
    effects = {name: _by_row(t, X[name], "values", t["blank"]) for name, t in own.items()}
    stderrs = {n: _by_row(t, X[n], "stderr", np.nan) for n, t in own.items() if "stderr" in t}
    return Recovered(mean, [tuple(term["columns"]) for term in terms], effects, stderrs)


def _by_row(term: dict, column: pl.Series, key: str, blank: float) -> np.ndarray:
    if term["kind"] == "levels":
        other = term["other"] if key == "values" else np.nan
        return column.replace_strict(term["levels"], term[key], default=other).to_numpy()
    places, own = (term["band"]["at"], term["band"]) if key == "stderr" else (term["knots"], term)
    return np.nan_to_num(np.interp(column.to_numpy(), places, own[key]), nan=blank)


_MGCV = """
suppressMessages(library(mgcv))
d <- read.csv("rows.csv", stringsAsFactors=TRUE)
fit <- {fitter}(y ~ {terms} + offset(shift), family={family}, data=d, weights=w, select=TRUE, {how})
found <- predict(fit, type="terms", se.fit=TRUE)
write.csv(cbind(found$fit, mean=fitted(fit)), "effects.csv", row.names=FALSE)
write.csv(found$se.fit, "stderrs.csv", row.names=FALSE)
writeLines(sapply(fit$smooth, function(s) paste(s$term, sum(fit$edf[s$first.para:s$last.para]))),
           "edf.txt")
"""
_R_FAMILIES = {"gamma": 'Gamma("log")', "tweedie": "tw()"}


def mgcv(table: Table) -> Recovered | None:
    """Thin plate splines and random effects, by REML. A blank is the median and a flag."""
    X = table.X.drop(table.exposure or [])
    gappy = [column.name for column in X if column.has_nulls()]
    flags = [pl.col(name).is_null().cast(pl.Float64).alias(f"{name}.blank") for name in gappy]
    X = X.with_columns(*flags, *(pl.col(n).fill_null(pl.col(n).median()) for n in gappy))
    terms = [
        f's({c.name}, bs="re")'
        if c.dtype == pl.String or c.n_unique() < 3
        else f"s({c.name}, k={min(10, c.n_unique())})"
        for c in X
    ]
    large = X.height > MOST_GAM_ROWS or X.width - len(flags) > MOST_GAM_COLUMNS
    dispersed = table.difficulty in ("heavy", "weights") and table.distribution == "poisson"
    dispersed |= table.difficulty == "weights" and table.distribution == "binomial"
    family = f"{'quasi' if dispersed else ''}{table.distribution}()"
    script = _MGCV.format(
        fitter="bam" if large else "gam",
        how='method="fREML", discrete=TRUE' if large else 'method="REML"',
        terms=" + ".join(terms),
        family=_R_FAMILIES.get(table.distribution, family),
    )
    shift = np.log(table.X[table.exposure].to_numpy()) if table.exposure else 0.0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        X.with_columns(y=table.y, w=table.weights, shift=shift).write_csv(folder / "rows.csv")
        (folder / "fit.R").write_text(script)
        if subprocess.run(["Rscript", "fit.R"], cwd=folder, capture_output=True).returncode:
            return None
        values, stderrs = (
            pl.read_csv(folder / file, infer_schema=False).cast(pl.Float64)
            for file in ("effects.csv", "stderrs.csv")
        )
        edf = dict(line.split() for line in (folder / "edf.txt").read_text().splitlines())
    effects = {name: values[f"s({name})"].to_numpy() for name in X.columns}
    for name in gappy:
        effects[name] = effects[name] + effects.pop(f"{name}.blank")
    kept = {name.removesuffix(".blank") for name in edf if float(edf[name]) >= LEAST_EDF}
    # It gives no band for the sum of two terms, nor for a random effect less its mean.
    banded = [name for name in kept if name not in gappy and X[name].dtype != pl.String]
    bands = {name: stderrs[f"s({name})"].to_numpy() for name in banded}
    return Recovered(values["mean"].to_numpy(), [(name,) for name in kept], effects, bands)


def ebm(table: Table) -> Recovered:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    X, options = table.X.drop(table.exposure or []).to_pandas(), {"n_jobs": 1}
    options["outer_bags"] = EBM_BAGS
    shift = np.log(table.X[table.exposure].to_numpy()) if table.exposure else None
    if table.distribution == "binomial":
        model = ExplainableBoostingClassifier(**options).fit(X, table.y, table.weights)
        mean = model.predict_proba(X)[:, 1]
    else:
        loss = "rmse" if table.distribution == "gaussian" else f"{table.distribution}_deviance"
        model = ExplainableBoostingRegressor(objective=loss, **options)
        mean = model.fit(X, table.y, table.weights, init_score=shift).predict(X, init_score=shift)
    terms = [tuple(X.columns[j] for j in columns) for columns in model.term_features_]
    values, cells = model.eval_terms(X).T, model.term_scores_
    model.term_scores_ = model.standard_deviations_  # so that it looks those up by row too
    deviations, model.term_scores_ = model.eval_terms(X).T, cells
    own = {columns[0]: j for j, columns in enumerate(terms) if len(columns) == 1}
    effects, stderrs = ({n: each[j] for n, j in own.items()} for each in (values, deviations))
    return Recovered(mean, terms, effects, stderrs)


CONTENDERS = {"glassfit": ours, "mgcv": mgcv, "EBM": ebm}
