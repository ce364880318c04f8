import numpy as np
import pytest

from glassfit.numerics.cholesky import inverse_root


@pytest.mark.parametrize("size", [1, 7, 150])
def test_the_root_is_an_upper_triangle_whose_square_is_the_inverse(size):
    A = np.random.default_rng(size).normal(size=(2 * size + 3, size))
    root = inverse_root(np.asfortranarray(A.T @ A))
    assert not np.tril(root, -1).any()
    np.testing.assert_allclose(root @ root.T @ (A.T @ A), np.eye(size), atol=1e-11)


def test_an_indefinite_matrix_is_refused():
    with pytest.raises(np.linalg.LinAlgError, match="positive definite"):
        inverse_root(np.array([[1.0, 2.0], [2.0, 1.0]]))
