"""R's mgcv sets smoothness by REML on another basis, so the curves agree within their bands."""

import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from glassfit import AdditiveClassifier, AdditiveRegressor

ROWS = 2000
SCRIPT = """
library(mgcv)
d <- read.csv("rows.csv")
families <- list(gaussian=gaussian(), binomial=binomial(), poisson=poisson(), gamma=Gamma("log"))
for (name in names(families)) {
  d$y <- d[[name]]
  d$shift <- log(d$years) * (name == "poisson")
  fit <- gam(y ~ s(wave) + s(bend) + s(line) + offset(shift), families[[name]], d, method="REML")
  terms <- predict(fit, type="terms", se.fit=TRUE)
  found <- data.frame(terms$fit, terms$se.fit, fitted(fit))
  names(found) <- c(outer(c("wave", "bend", "line"), c("", " stderr"), paste0), "mean")
  write.csv(found, paste0(name, ".csv"), row.names=FALSE)
}
"""
EFFECTS = {
    "wave": lambda x: 0.8 * np.sin(2 * np.pi * x),
    "bend": lambda x: np.exp(2 * x) / 4,
    "line": lambda x: -x,
}


def rms(values):
    return np.sqrt(np.mean(np.square(np.asarray(values))))


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    X = {name: rng.random(ROWS) for name in EFFECTS}
    score, years = sum(f(X[name]) for name, f in EFFECTS.items()), rng.uniform(0.5, 3, ROWS)
    targets = {
        "gaussian": rng.normal(score, 0.5),
        "binomial": rng.binomial(1, expit(score)),
        "poisson": rng.poisson(years * np.exp(score)),
        "gamma": rng.gamma(4, np.exp(score) / 4),
    }
    return pl.DataFrame(X | {"years": years} | targets)


@pytest.fixture(scope="module")
def mgcv(rows, tmp_path_factory):
    """For each family, each row's terms, their standard errors, and its mean."""
    probe = ["Rscript", "-e", 'stopifnot(nzchar(system.file(package="mgcv")))']
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("this needs R's mgcv: apt-get install r-base-core r-cran-mgcv")
    folder = tmp_path_factory.mktemp("mgcv")
    rows.write_csv(folder / "rows.csv")
    (folder / "fit.R").write_text(SCRIPT)
    subprocess.run(["Rscript", "fit.R"], cwd=folder, check=True)
    return lambda family: pl.read_csv(folder / f"{family}.csv")


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "gamma"])
def test_curves_bands_and_means_agree(rows, mgcv, family):
    theirs, exposure = mgcv(family), "years" if family == "poisson" else None
    X = rows.select(*EFFECTS, *filter(None, [exposure]))
    if family == "binomial":
        model = AdditiveClassifier(pairs=0).fit(X, rows[family])
        mean = model.predict_proba(X)[:, 1]
    else:
        model = AdditiveRegressor(pairs=0, family=family, exposure=exposure).fit(X, rows[family])
        mean = model.predict(X)
    assert rms(mean - theirs["mean"].to_numpy()) < 0.08 * theirs["mean"].std()
    for name, effect in EFFECTS.items():
        x, term, band = X[name].to_numpy(), model.terms_[name], rms(theirs[f"{name} stderr"])
        ours = np.interp(x, term["knots"], term["values"])
        stderr = np.interp(x, term["band"]["at"], term["band"]["stderr"])
        truth, curve = effect(x) - effect(x).mean(), theirs[name].to_numpy()
        assert rms(ours - curve) < 1.25 * band
        assert rms(ours - truth) < rms(curve - truth) + band
        # Where mgcv finds a line, its band leaves out the doubt that the effect is straight.
        assert 0.6 < rms(stderr) / band < (2.5 if name == "line" else 1.7)
