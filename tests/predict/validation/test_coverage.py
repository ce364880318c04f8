"""On made-up rows whose truth is known, 95% intervals hold it and 5% tests keep their level."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from glassfit.model.report import Score
from glassfit.model.tasks.deviance import DevianceRegression
from glassfit.predict.validation import stability
from glassfit.predict.validation.paired import paired_test
from glassfit.predict.validation.sampling import Sampling
from glassfit.predict.validation.segments import Segmenter
from glassfit.predict.validation.tasks import VALIDATORS

TRIALS = 300
LEAST = 0.915  # 0.95, less 2.8 standard errors of so many trials
TIES = ["rows", "weights", "groups", "time"]


def tied(ties, n, random):
    """Return how rows are tied, and a standard normal shock that tied rows largely share."""
    own = random.normal(size=n)
    if ties == "groups":
        groups = np.arange(n) // 15
        return {"groups": groups}, 0.7 * random.normal(size=n)[groups] + 0.51**0.5 * own
    if ties == "time":  # three rows a day, and a shock that lasts for some days
        days, lasting = np.arange(n) // 3, np.convolve(random.normal(size=n), np.ones(4) / 2)[3:]
        return {"times": days.astype(float)}, 0.7 * lasting[days] + 0.51**0.5 * own
    return {"w": random.lognormal(0, 0.6, n) if ties == "weights" else None}, own


def loans(dataset_of, ties, n, random):
    (how, shock), p = tied(ties, n, random), special.expit(random.normal(-1.3, 1.2, n))
    rows = dataset_of((special.ndtr(shock) < p).astype(np.int64), **how)
    return replace(rows, task=replace(rows.task, positive=1)), np.c_[1 - p, p]


def claims(dataset_of, ties, n, random):
    """Most are 0, and the others are skewed."""
    (how, shock), years = tied(ties, n, random), random.uniform(0.2, 1, n)
    chance = years * 0.4 * special.expit(random.normal(0, 1, n))
    y = (special.ndtr(shock) < chance) * random.gamma(1.5, 1000, n)
    rows = dataset_of(y, years=years, **how)
    return replace(
        rows, task=DevianceRegression(rows.task.column, power=1.5), exposure="years"
    ), 1500 * chance


def prices(dataset_of, ties, n, random):
    (how, shock), mean = tied(ties, n, random), random.uniform(100, 300, n)
    return dataset_of(mean * np.exp(0.3 * shock - 0.045), **how), mean


def estimates(rows, predicted):
    validator, no_auc = rows.task.pick(VALIDATORS), {"auc": Score(np.nan, np.nan, np.nan)}
    found = validator.statistics(rows, predicted, None, no_auc)  # whose interval has its own test
    found |= validator.rates(rows, predicted, 0.3)
    return {name: score for name, score in found.items() if not np.isnan(score.value)}


@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize("make", [loans, claims, prices])
def test_intervals_hold_the_truth(dataset_of, make, ties):
    random, held = np.random.default_rng(0), defaultdict(list)
    truth = {k: v.value for k, v in estimates(*make(dataset_of, "rows", 200_000, random)).items()}
    truth |= {"actual_over_expected": 1, "calibration_slope": 1, "calibration_intercept": 0}
    for _ in range(TRIALS):
        rows, predicted = make(dataset_of, ties, 900, random)
        for name, score in estimates(rows, predicted).items():
            held[name].append(score.lower <= truth[name] <= score.upper)
        segmenter = Segmenter(rows, predicted, None)
        for size in (90, 450):
            held[f"segment of {size}"].append(not segmenter.of("", np.arange(size)).is_off)
    coverage = {name: np.mean(each) for name, each in held.items()}
    assert len(coverage) >= 6
    assert min(coverage.values()) >= LEAST, coverage


@pytest.mark.parametrize("ties", TIES)
def test_of_two_equal_models_neither_is_found_better_and_a_worse_one_is(dataset_of, ties):
    random, verdicts = np.random.default_rng(1), []
    for _ in range(TRIALS):
        how, shock = tied(ties, 900, random)
        sampling = Sampling.of(dataset_of(shock, **how))
        a, b, worse = ((shock - bias) ** 2 for bias in (0.3, -0.3, 0.8))
        verdicts.append([paired_test("mse", sampling, a, other).better for other in (b, worse)])
    equal, unequal = zip(*verdicts, strict=True)
    assert LEAST <= equal.count(None) / TRIALS < 0.99
    assert unequal.count(0) / TRIALS > 0.95


def test_psi_stays_under_its_figure_for_chance():
    random, shares = np.random.default_rng(2), np.full(10, 0.1)
    draws = ((random.multinomial(n, shares) / n for n in (1000, 300)) for _ in range(1000))
    found = [stability.psi(*both, 1000, 300) for both in draws]
    assert np.mean([one.value <= one.by_chance for one in found]) == pytest.approx(0.95, abs=0.02)
