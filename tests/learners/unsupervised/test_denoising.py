import numpy as np
import pytest

from glassfit import GlassfitError, GlassfitWarning, KernelDensity
from glassfit.learners.unsupervised import denoising


def ring(rows, noise, seed):
    random = np.random.default_rng(seed)
    angle = random.uniform(0, 2 * np.pi, rows)
    return np.c_[np.cos(angle), np.sin(angle)] + random.normal(0, noise, (rows, 2))


def off_ring(points):
    return np.abs(np.hypot(*points.T) - 1).mean()


def height(model, points, noisy, noise):
    return model.score_samples(points) - 0.5 * (((points - noisy) / noise) ** 2).sum(axis=1)


@pytest.fixture(scope="module")
def model():
    return KernelDensity().fit(ring(1000, 0.02, seed=0))


def test_at_least_halves_the_distance_to_the_ring(model):
    noisy = ring(300, 0.1, seed=1)
    assert off_ring(model.denoise(noisy, 0.1)) < 0.25 * off_ring(noisy)


@pytest.mark.parametrize("noise", [0.001, 0.1, 5.0, np.array([0.02, 0.3])])
def test_every_step_climbs_and_the_last_is_a_local_maximum(model, noise):
    noisy = ring(50, 0.1, seed=2)
    steps = model.denoise_steps(noisy, noise)
    assert np.array_equal(steps[0], noisy)
    assert np.array_equal(steps[-1], model.denoise(noisy, noise))
    heights = np.array([height(model, step, noisy, noise) for step in steps])
    assert np.diff(heights, axis=0).min() > -1e-9
    for angle in np.arange(8) * np.pi / 4:
        beside = steps[-1] + 1e-5 * np.array([np.cos(angle), np.sin(angle)])
        assert np.all(height(model, beside, noisy, noise) < heights[-1])


@pytest.mark.parametrize("offset", [0, 1.75e9])
def test_one_gaussian_has_a_closed_form(offset):
    model = KernelDensity(bandwidth=[1, 2]).fit([[offset, 0.0]])
    restored = model.denoise([[offset + 10, 10]], 2)
    assert restored[0] - [offset, 0] == pytest.approx([2, 5], abs=1e-6)


def test_a_row_midway_between_two_peaks_does_not_stay_in_the_valley():
    model = KernelDensity(bandwidth=0.2).fit([[-1.0], [1.0]])
    assert abs(model.denoise([[0.0]], 1)[0, 0]) == pytest.approx(1 / 1.04)


def test_a_column_without_noise_is_kept(model):
    noisy = ring(20, 0.1, seed=3)
    restored = model.denoise(noisy, [0, 0.1])
    assert np.array_equal(restored[:, 0], noisy[:, 0])
    assert off_ring(restored) < off_ring(noisy)
    assert np.array_equal(model.denoise(noisy, 0), noisy)


def test_stopping_short_warns(model, monkeypatch):
    monkeypatch.setattr(denoising, "MOST_STEPS", 2)
    with pytest.warns(GlassfitWarning, match="still climbing"):
        model.denoise(ring(20, 0.1, seed=3), 0.1)


@pytest.mark.parametrize("noise", [-1, np.nan, "much", [1, 2, 3]])
def test_bad_noise_is_refused(model, noise):
    with pytest.raises(GlassfitError, match="noise is"):
        model.denoise([[0, 0]], noise)
