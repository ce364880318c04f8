"""Each distribution's formulas agree with one another, with SciPy and with a saved link."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.expressions.tree import constant
from glassfit.model.links import link_of
from glassfit.stats.distributions import IdentityLinked, Tweedie
from glassfit.stats.likelihoods import LIKELIHOODS, NegativeBinomialLikelihood

ETA, Y, STEP = np.linspace(0.2, 2, 7), np.linspace(0.9, 0.1, 7), 1e-5
EVERY = [
    *LIKELIHOODS.values(),
    NegativeBinomialLikelihood(2.5),
    *(Tweedie(power) for power in (0, 1.4, 3)),
    *(IdentityLinked(Tweedie(power)) for power in (1, 1.4, 2)),
]


def slope(function):
    return (function(ETA + STEP) - function(ETA - STEP)) / (2 * STEP)


@pytest.mark.parametrize("one", EVERY)
def test_the_derivatives_are_those_of_half_the_deviance(one):
    mean, found = one.mean(ETA), one.derivatives(Y, ETA)
    assert_allclose(one.link(mean), ETA)
    assert_allclose(one.slope(ETA), slope(one.mean), 1e-7)
    assert_allclose(one.rise(ETA, Y), one.mean(ETA + Y) - mean)
    assert_allclose(one.deviance_at(Y, ETA), one.deviance(Y, mean))
    assert_allclose(one.deviance(Y, mean), 2 * (found.loss - one.loss(Y, one.link(Y))))
    assert_allclose(found.gradient, slope(lambda eta: one.loss(Y, eta)), 1e-6)
    assert_allclose(found.gradient, one.gradient(Y, mean))
    assert_allclose(found.observed, slope(lambda eta: one.derivatives(Y, eta).gradient), 1e-6)
    assert_allclose(found.expected, one.curvature(mean))
    assert_allclose(found.expected, one.slope(ETA) ** 2 / one.variance(mean))


@pytest.mark.parametrize(
    ("one", "peer"),
    [
        (LIKELIHOODS["binomial"], stats.bernoulli),
        (LIKELIHOODS["poisson"], stats.poisson),
        (NegativeBinomialLikelihood(2.5), lambda mean: stats.nbinom(2.5, 2.5 / (2.5 + mean))),
    ],
)
def test_the_likelihoods_of_counts_are_scipys(one, peer):
    theirs, ones = peer(one.mean(ETA)), np.ones(7)
    y = theirs.rvs(random_state=0).astype(float)
    assert one.log_likelihood(y, ETA, ones, ones) == pytest.approx(theirs.logpmf(y).sum())
    assert_allclose(one.variance(one.mean(ETA)), theirs.var())
    assert_allclose(one.cdf(y, ETA, ones), [theirs.cdf(y - 1), theirs.cdf(y)])


@pytest.mark.parametrize("one", LIKELIHOODS.values())
def test_a_saved_link_gives_the_distributions_mean(one):
    mean = link_of(one, classes=False).inverse(constant(ETA))
    assert_allclose(Evaluator(pl.DataFrame({"x": [0.0]}))(mean)[0], one.mean(ETA))
