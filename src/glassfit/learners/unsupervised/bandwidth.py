"""Bandwidths that follow the data: hⱼ = factor × the standard deviation of column j.

For n rows and p columns, Scott's factor is n^(−1/(p+4)) and Silverman's (n(p+2)/4)^(−1/(p+4)).
Both suit one Gaussian cloud and blur anything finer. The leave-one-out factor assumes no shape: it
maximises Σᵢ wᵢ log p₋ᵢ(xᵢ), where p₋ᵢ is the density without row i.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from glassfit.core.arrays import Floats
from glassfit.learners.unsupervised.mixture import KeptDistances, Mixture
from glassfit.numerics.scaling import Scaling

# The search scores as many rows as this many terms allow, each against all the others.
SEARCH_TERMS = 25_000_000
FEWEST_SCORED = 500
MANY_COLUMNS = 16  # from which distances cost more than all else, and are kept between trials
FACTOR_RANGE = (1e-9, 10.0)
MARGIN = 1.1


@dataclass(frozen=True)
class BandwidthSearch:
    factor: float
    log_likelihood: float  # the mean over the scored rows
    rows_scored: int
    is_peak: bool  # whether a factor larger or smaller by MARGIN does worse


def effective_rows(weights: Floats) -> float:
    """Weights count rows. If they are too small for counts, Kish's effective size is larger."""
    shares = weights / weights.sum()
    return float(max(weights.sum(), 1 / (shares @ shares)))


def spreads(rows: Floats, shares: Floats, n: float) -> Floats:
    """Each column's standard deviation, exactly 0 for a constant column."""
    spread = Scaling.of_block(rows - rows[0], shares).spread  # so that an offset costs no digits
    return spread * math.sqrt(n / (n - 1) if n > 1 else 1)


def rule_factor(rule: str, n: float, p: int) -> float:
    return float((n * (p + 2) / 4 if rule == "silverman" else n) ** (-1 / (p + 4)))


def search_factor(rows: Floats, shares: Floats, spread: Floats) -> BandwidthSearch:
    """Copies of a row are left out with it. Otherwise rounded data would drive the factor to 0."""
    distinct, copy_of = np.unique(rows, axis=0, return_inverse=True)
    shares = np.bincount(copy_of, shares).astype(np.float64)
    count = min(len(distinct), max(SEARCH_TERMS // len(distinct), FEWEST_SCORED))
    scored, importance = np.arange(count), shares
    if count < len(distinct):  # evenly by weight through the sorted rows, so order doesn't matter
        picks = np.searchsorted(np.cumsum(shares), (scored + 0.5) / count)
        scored, importance = picks, np.ones(count)

    unit = Mixture(distinct, shares, spread)
    # They take no more memory than those terms, or than a few copies of the rows.
    if distinct.shape[1] >= MANY_COLUMNS and count * len(distinct) <= max(
        SEARCH_TERMS, 4 * rows.size
    ):
        unit = KeptDistances.of(unit, scored)

    def loss(log_factor: float) -> float:
        mixture = unit.widened(np.exp(log_factor))
        return -float(np.average(mixture.log_density(distinct[scored], scored), weights=importance))

    best = minimize_scalar(loss, bounds=np.log(FACTOR_RANGE), options={"xatol": 0.01})
    is_peak = all(loss(best.x + side * np.log(MARGIN)) >= best.fun for side in (-1, 1))
    return BandwidthSearch(float(np.exp(best.x)), -float(best.fun), len(set(scored)), is_peak)
