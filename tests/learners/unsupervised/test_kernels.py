import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import neighbors

from glassfit import GlassfitError, KernelDensity
from glassfit.learners.unsupervised.kernels import KERNELS

X = np.random.default_rng(0).normal(size=(20, 3))


@pytest.mark.parametrize("kernel", KERNELS)
def test_densities_agree_with_scikit_learn(kernel):
    both = (make(kernel=kernel, bandwidth=1.5) for make in (KernelDensity, neighbors.KernelDensity))
    weights = np.linspace(1, 2, 20)
    assert_allclose(*(model.fit(X, None, weights).score_samples(X + 0.1) for model in both))


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_kernel_has_volume_one_and_its_draws_have_its_spread(kernel):
    model = KernelDensity(kernel=kernel, bandwidth=[1, 2]).fit([[0, 0]])
    axis = np.linspace(-1, 1, 201) * (14 if kernel == "exponential" else 1.01)
    grid = np.dstack(np.meshgrid(axis, 2 * axis)).reshape(-1, 2)
    masses = np.exp(model.score_samples(grid)) * 2 * (axis[1] - axis[0]) ** 2
    spread = KERNELS[kernel].spread(2) * np.array([1, 2])
    assert_allclose([masses.sum(), *np.sqrt(masses @ grid**2)], [1, *spread], rtol=3e-3)
    assert_allclose(model.sample(20_000, random_state=0).std(axis=0), spread, rtol=0.02)


def test_a_rule_gives_any_kernel_the_gaussians_variance():
    tophat = KernelDensity(kernel="tophat", bandwidth="scott").fit(X[:, :1])
    assert_allclose(
        tophat.bandwidth_, 3**0.5 * KernelDensity(bandwidth="scott").fit(X[:, :1]).bandwidth_
    )
    with pytest.raises(GlassfitError, match="to denoise"):
        tophat.denoise(X[:, :1], 0.1)


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev"])
@pytest.mark.parametrize("kernel", ["gaussian", "linear"])
def test_another_metric_gives_a_density_that_its_draws_follow(kernel, metric):
    model = KernelDensity(kernel=kernel, metric=metric, bandwidth=1).fit([[0, 0]])
    axis = np.linspace(-5, 5, 301)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    mass = np.exp(model.score_samples(grid)) * (axis[1] - axis[0]) ** 2
    assert_allclose(mass.sum(), 1, rtol=2e-3)
    spread = np.sqrt(mass @ grid**2)
    assert_allclose(model._kernel().spread(2), spread, rtol=5e-3)
    assert_allclose(model.sample(20_000, random_state=0).std(axis=0), spread, rtol=0.02)
    with pytest.raises(GlassfitError, match="to denoise"):
        model.denoise([[0, 0]], 1)
