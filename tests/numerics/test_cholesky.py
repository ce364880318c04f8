import numpy as np
import pytest

from glassfit.numerics.cholesky import inverse_root, times_own_transpose


@pytest.mark.parametrize(("rough", "error"), [(False, 1e-11), (True, 1e-4)])
@pytest.mark.parametrize("size", [1, 7, 150])
def test_the_root_is_an_upper_triangle_whose_square_is_the_inverse(size, rough, error):
    A = np.random.default_rng(size).normal(size=(2 * size + 3, size))
    gram, H = np.asfortranarray(A.T @ A), 3 * A.T @ A + np.eye(size)
    root = inverse_root(gram, 3, H.diagonal(), rough)
    assert not np.tril(root, -1).any()
    np.testing.assert_allclose(times_own_transpose(root) @ H, np.eye(size), atol=error)
    np.testing.assert_array_equal(gram, A.T @ A)


@pytest.mark.parametrize(("scale", "gap"), [(1, 1e-10), (1e60, 0.5), (1e-60, 0.5)])
def test_what_float32_cannot_factor_is_done_in_float64(scale, gap):
    gram = np.array([[1, 1 - gap], [1 - gap, 1]])
    root = inverse_root(gram, scale, np.full(2, scale), rough=True)
    np.testing.assert_allclose(root.T @ (scale * gram) @ root, np.eye(2), atol=1e-5)


@pytest.mark.parametrize("rough", [False, True])
def test_an_indefinite_matrix_is_refused(rough):
    with pytest.raises(np.linalg.LinAlgError, match="positive definite"):
        inverse_root(np.array([[1.0, 2.0], [2.0, 1.0]]), 1, np.ones(2), rough)
