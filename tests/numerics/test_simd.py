"""The compiled kernels, against NumPy or exact fractions, at sizes with every kind of tail."""

import os
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import expit, log_expit

from glassfit import LinearRegression, LogisticRegression
from glassfit.numerics import jit
from glassfit.numerics.distances import DistanceScreen, _project
from glassfit.numerics.doubles import Doubles, polynomial_terms, residual_sums
from glassfit.numerics.gram import gram
from glassfit.numerics.simd import patches, scan
from glassfit.numerics.simd.logistic import logistic_sums

fractions = np.vectorize(Fraction, otypes=[object])
SHAPES = [(1, 1), (3, 4), (49, 7), (67, 13), (130, 18), (33, 41)]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["compiled", "numpy"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(jit, "FEW_CELLS", 0 if request.param == "compiled" else np.inf)


def exact(value):
    return fractions(value.hi) + fractions(value.lo)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(("n", "p"), SHAPES)
@pytest.mark.parametrize(("rough", "error"), [(False, 1e-14), (True, 1e-5)])
def test_gram(rng, n, p, rough, error):
    X, extra, w = rng.normal(size=(n, p)) + 1e6, rng.normal(size=(n, p % 3)), rng.random(n) * 1e-60
    centre, scale = np.full(p, 1e6), rng.random(p)
    Z = np.hstack([(X - centre) * scale, extra])
    expected = Z.T * w @ Z
    found = gram(X, w, centre, scale, extra, rough=rough)
    assert_allclose(found, expected, rtol=0, atol=error * expected.max())
    assert_array_equal(found, found.T)


@pytest.mark.usefixtures("either_way")
def test_a_rough_gram_matrix_survives_what_float32_cannot_hold():
    assert gram(np.full((2, 1), 1e30), np.ones(2), rough=True) == pytest.approx(2e60)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(("n", "p"), SHAPES)
def test_residual_sums_keep_thirty_digits(rng, n, p):
    X, w = rng.normal(size=(n, p)), rng.random(n)
    theta = Doubles.of(rng.normal(size=p + 1)) * rng.normal(size=p + 1)
    y = theta.hi[0] + X @ theta.hi[1:]
    terms = fractions(np.c_[np.ones(n), X])
    r = fractions(y) - terms @ exact(theta)
    errors = exact(residual_sums(X, y, w, theta)) - (fractions(w) * r) @ np.c_[terms, r]
    assert np.abs(errors).max() < 1e-31 * n * p


@pytest.mark.usefixtures("either_way")
def test_polynomial_terms_keep_thirty_digits(rng):
    X, recurrence = rng.normal(size=(9, 2)), rng.normal(size=(3, 3, 2))
    values = [0 * fractions(X), 0 * fractions(X) + 1]
    for a, b, c in fractions(recurrence):
        values.append(((fractions(X) - a) * values[-1] - b * values[-2]) * c)
    factors = np.array([[2, 6, 4], [0, 3, 7]])
    expected = np.hstack(values[1:])[:, factors].prod(axis=1)
    errors = exact(polynomial_terms(X, recurrence, factors)) - expected
    assert np.abs(errors).max() < 1e-30 * np.abs(expected).max()


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("weighted", [False, True])
def test_a_misleading_guess_at_the_mean_costs_no_digits(rng, weighted):
    X, w = rng.normal(size=(400, 2)) + 1e7, np.ones(400)
    w[::3] = 0 if weighted else 1e-12  # the rows that the guess is made from
    X[::3] += 1e5
    y = X @ [1.0, 2.0] + rng.normal(size=400)
    model = LinearRegression().fit(X, y, w)
    centred = X - np.average(X, axis=0, weights=w)
    spread = np.sqrt(np.linalg.inv(centred.T * w @ centred).diagonal())
    assert model.stderr_[0] / model.stderr_[1] == pytest.approx(spread[0] / spread[1], rel=1e-12)
    assert model.certificate_.digits >= 15


@pytest.mark.parametrize(("n", "p"), SHAPES)
def test_logistic_sums(rng, n, p):
    X, y, w = rng.normal(size=(n, p)), rng.integers(2, size=n), rng.random(n)
    centre, slopes = rng.normal(size=(2, p))
    loss, gradient, curvatures = logistic_sums(X, y, w, centre, slopes, 0.3, -100.0)
    scores = 0.3 + (X - centre) @ slopes
    assert loss == pytest.approx(-w @ log_expit((2 * y - 1) * scores), rel=1e-14)
    expected = (w * (expit(scores) - y)) @ np.c_[X - centre, np.ones(n)]
    assert_allclose(gradient, expected, rtol=0, atol=1e-14 * n)
    assert_allclose(curvatures, w * expit(scores) * expit(-scores), rtol=1e-13)


def test_rows_that_are_nearly_certain_keep_their_digits(rng):
    one = np.ones(1)
    for score in [0.0, 1e-9, -700.0, *rng.uniform(-99, 99, 100), *rng.normal(size=100)]:
        loss, gradient, _ = logistic_sums(score * one[None], one, one, 0 * one, one, 0, -100.0)
        assert (loss, gradient[1]) == pytest.approx((-log_expit(score), -expit(-score)), 1e-15, 0)
    assert np.isnan(logistic_sums(np.nan * one[None], one, one, one, one, 0, -100.0)[0])


def test_standard_errors_on_many_rows_come_from_an_exact_hessian(rng):
    X = rng.normal(size=(45_000, 3)) * [1, 1e3, 1e-3] + 5
    y = rng.random(len(X)) < expit((X - 5) @ [1, 1e-3, -1e3])
    model = LogisticRegression().fit(X, y)
    p, Z = model.predict_proba(X)[:, 1], np.c_[(X - 5) / [1, 1e3, 1e-3], np.ones(len(X))]
    expected = np.sqrt(np.linalg.inv(Z.T * (p * (1 - p)) @ Z).diagonal())[:3] / [1, 1e3, 1e-3]
    assert model.certificate_.proved
    assert_allclose(model.summary().stderr[1:], expected, rtol=1e-11)


@pytest.mark.parametrize("p", [1, 9, 64])
def test_rounding_to_int16_never_overstates_a_distance(rng, p):
    points = rng.normal(size=(40, p)) * 10.0 ** rng.choice([0, 0, 0, -22, 5, 40], size=(40, 1))
    screen, queries = DistanceScreen(points), jit.readonly(points[:20] * (1 + 1e-7))
    own = scan._rounded(*_project(queries, np.arange(20), *screen.frame), 1)
    other = scan._rounded(screen.factors, screen.factors[:, -1], 2)
    a, b = (side.cells.view(np.int16).astype(np.int64) for side in (own, other))
    assert np.abs(a @ b.T).max() < 2**31
    scores = (a @ b.T).astype(np.float32) * own.scales[:, None] * other.scales + other.norms
    squares = cdist(queries, points, "sqeuclidean") * screen.frame[1] ** 2
    assert (scores + own.norms[:, None] <= squares).all()


def test_tight_clusters_far_apart_are_scanned_again_in_float32(rng):
    X = rng.normal(size=(3001, 9)) + 300 * rng.choice([-1, 0, 1], size=(3001, 1))
    screen = DistanceScreen(X[3:])
    distances, _ = screen.nearest(X[:3], 4, np.full(3, np.inf), manhattan=False)
    assert_allclose(distances, np.sort(cdist(X[:3], X[3:]))[:, :4], rtol=1e-14)
    assert "_plain" in vars(screen._scan)


@pytest.mark.parametrize(
    ("height", "width", "channels", "filters", "size"),
    [(1, 1, 1, 1, 3), (5, 4, 3, 5, 5), (3, 5, 33, 70, 3), (2, 7, 32, 32, 1)],
)
def test_convolution_and_both_of_its_gradients(rng, height, width, channels, filters, size):
    x, weights, bias, delta = (
        rng.normal(size=shape).astype(np.float32)
        for shape in [
            (2, height, width, channels),
            (size, size, channels, filters),
            filters,
            (2, height, width, filters),
        ]
    )
    delta *= rng.random(delta.shape) < 0.6

    def windows(images):
        padded = np.pad(images, [(0, 0), *[(size // 2, size // 2)] * 2, (0, 0)])
        return np.lib.stride_tricks.sliding_window_view(padded, (size, size), (1, 2))

    y = np.einsum("nijcab,abcf->nijf", windows(x), weights) + bias
    by_weights = np.einsum("nijcab,nijf->abcf", windows(x), delta)
    by_x = np.einsum("nijfab,abcf->nijc", windows(delta), weights[::-1, ::-1])
    assert_allclose(patches.convolve(x, weights, bias), y, atol=1e-4)
    assert_allclose(patches.weights_gradient(x, delta, size), by_weights, atol=1e-4)
    sparse_by_weights, sparse_by_x = patches.sparse_gradients(x, weights, delta)
    assert_allclose(sparse_by_weights, by_weights, atol=1e-4)
    assert_allclose(sparse_by_x, by_x, atol=1e-4)


def test_small_tables_never_import_numba():
    script = """
import sys, numpy as np, glassfit as g
X = np.random.default_rng(0).normal(size=(400, 8))
y = X[:, 0] + np.sin(99 * X[:, 1])
for model in g.LinearRegression, g.RidgeCV, g.PolynomialRegression, g.KNeighborsRegressor:
    model().fit(X[:, :3], y).predict(X[:, :3])
for model in g.LogisticRegression, g.KNeighborsClassifier:
    model().fit(X, y > 0).predict(X)
sys.exit("numba" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("rows", [1, 37])
@pytest.mark.parametrize(("p", "manhattan"), [(5, False), (9, False), (9, True)])
def test_the_scan_finds_the_nearest_points(rng, rows, p, manhattan):
    queries, points = rng.normal(size=(rows, p)), rng.normal(size=(50, p))
    distances, found = DistanceScreen(points).nearest(queries, 3, np.full(rows, np.inf), manhattan)
    every = cdist(queries, points, "cityblock" if manhattan else "euclidean")
    assert_array_equal(found, every.argsort(axis=1)[:, :3])
    assert_allclose(distances, np.sort(every)[:, :3], rtol=1e-14)


@pytest.mark.parametrize("nearest_first", [False, True])
def test_the_scan_goes_past_a_guess_that_falls_short(rng, monkeypatch, nearest_first):
    monkeypatch.setattr(scan, "SAMPLED_CELLS", 20)
    queries, points = rng.normal(size=(3, 10)) / 50, rng.normal(size=(900, 10))
    if nearest_first:  # so the sample promises more near points than there are
        points = points[np.linalg.norm(points, axis=1).argsort()]
    scans, within = [], scan.Scan._within
    monkeypatch.setattr(scan.Scan, "_within", lambda *given: scans.append(1) or within(*given))
    _, found = DistanceScreen(points).nearest(queries, 30, np.full(3, np.inf), manhattan=False)
    assert_array_equal(found, cdist(queries, points).argsort(axis=1)[:, :30])
    assert len(scans) == 1 + nearest_first


def test_the_numpy_bodies_of_the_tiles_pass_the_same_tests():
    """Without the compiler each tile operation runs its NumPy body, which also checks bounds."""
    kernels = "(gram or sums or terms or the_scan or convolution) and not numpy"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    run = subprocess.run(
        [*command, "-k", kernels],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout
