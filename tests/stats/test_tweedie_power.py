"""The estimated power is the true one, and the one that mgcv's density makes likeliest."""

import os
import shutil
import subprocess

import numpy as np
import pytest

from glassfit.stats.tweedie_power import estimated_power

LIKELIEST = """
for (file in commandArgs(TRUE)) {
  d <- read.table(file)
  loss <- function(t) -sum(d$V3 * mgcv::ldTweedie(d$V1, d$V2, p = t[1], phi = exp(t[2]))[, 1])
  best <- optim(c(1.5, 0), loss, method = "L-BFGS-B", lower = c(1.05, -4), upper = c(1.95, 4))
  cat(best$par[1], "")
}
"""
CASES = [(1.1, 2), (1.3, 10), (1.5, 1), (1.7, 0.1), (1.9, 3)]


def drawn(power, dispersion, rows):
    rng = np.random.default_rng(0)
    mean = np.exp(rng.normal(0, 0.7, rows))
    claims = rng.poisson(mean ** (2 - power) / dispersion / (2 - power))
    scale = dispersion * (power - 1) * mean ** (power - 1)
    return rng.gamma(claims * (2 - power) / (power - 1), scale), mean


@pytest.mark.parametrize(("power", "dispersion"), [(1.1, 2), (1.3, 40), (1.62, 1), (1.85, 3)])
@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_the_true_power_is_found_in_any_unit(power, dispersion, unit):
    y, mean = drawn(power, dispersion, 30_000)
    assert estimated_power(y * unit, mean * unit) == pytest.approx(power, abs=0.025)


def test_a_weight_counts_rows():
    y, mean = drawn(1.4, 3, 600)
    w = 1 + 2 * (y > 2)
    repeated = estimated_power(y.repeat(w), mean.repeat(w))
    assert estimated_power(y, mean, w) == pytest.approx(repeated, abs=1e-3)


def test_rows_that_cannot_tell_give_the_middle():
    assert estimated_power(np.array([0, 0, 5.0]), np.ones(3)) == 1.5


def test_it_is_the_likeliest_by_mgcv(tmp_path):
    if not (shutil.which("Rscript") or os.environ.get("CI")):
        pytest.skip("needs R with mgcv: apt-get install r-cran-mgcv")
    ours, w = [], 1.0 + np.arange(500) % 2
    for number, case in enumerate(CASES):
        y, mean = drawn(*case, 500)
        np.savetxt(tmp_path / str(number), np.column_stack([y, mean, w]))
        ours.append(estimated_power(y, mean, w))
    (tmp_path / "likeliest.R").write_text(LIKELIEST)
    command = ["Rscript", "likeliest.R", *map(str, range(len(CASES)))]
    theirs = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert ours == pytest.approx(list(map(float, theirs.split())), abs=0.005)
