from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from glassfit.numerics.separability import Margins, Undecided, separated_margins, widest_separator


def separating_hyperplane(X, signs):
    """`widest_separator` on standardised columns, as (w, b) in the units of X."""
    centre, scale = X.mean(axis=0), X.std(axis=0)
    Z = np.column_stack([(X - centre) / scale, np.ones(len(X))])
    W = widest_separator(Margins(Z, np.greater(signs, 0).astype(np.int64), 2))
    return None if W is None else (W[0, :-1] / scale, W[0, -1] - W[0, :-1] / scale @ centre)


@pytest.mark.parametrize(("n_inputs", "expected"), [(1, 4), (2, 14), (3, 104)])
def test_the_number_of_threshold_functions_is_the_published_one(n_inputs, expected):
    X, count = np.array(list(product([0, 1], repeat=n_inputs))), 0
    for signs in product([-1, 1], repeat=len(X)):
        if (plane := separating_hyperplane(X, signs)) is not None:
            count += 1
            assert (signs * (X @ plane[0] + plane[1]) > 0.999).all()
    assert count == expected


def test_a_narrow_gap_far_from_zero_is_found_and_one_stray_row_closes_it():
    x = 1e6 + np.r_[np.linspace(-1, 0, 5000), np.linspace(1e-5, 1, 5000)][:, None]
    signs = np.repeat([-1, 1], 5000)
    w, b = separating_hyperplane(x, signs)
    assert (signs * (x @ w + b) > 0).all()
    signs[7777] = -1
    assert separating_hyperplane(x, signs) is None


def test_the_widest_margin_is_half_the_gap():
    Z = np.array([[-1.0, 0, 1], [-1, 5, 1], [-4, 1, 1], [1, 2, 1], [3, -3, 1]])
    W = widest_separator(Margins(Z, np.array([0, 0, 0, 1, 1]), 2))
    np.testing.assert_allclose(W, [[1, 0, 0]], atol=1e-12)


@given(seed=st.integers(0, 10**6), n_classes=st.integers(2, 4))
def test_working_sets_agree_with_one_whole_program(seed, n_classes):
    rng = np.random.default_rng(seed)
    Z = np.column_stack([rng.integers(-1, 2, (90, 3)), np.ones(90)])
    noise = rng.choice([0, 0.1, 1]) * rng.normal(size=(90, n_classes))
    margins = Margins(Z, (Z @ rng.normal(size=(4, n_classes)) + noise).argmax(axis=1), n_classes)
    A = margins.rows(np.arange(len(margins)))
    m, n = A.shape
    bounds = [(None, None)] * n + [(0, 1)] * m  # maximise Σs subject to A·W ≥ s
    whole = linprog(np.repeat([0, -1], [n, m]), np.c_[-A, np.eye(m)], np.zeros(m), bounds=bounds)
    expected = whole.x[n:] > 0.5

    separated, W = separated_margins(margins)
    np.testing.assert_array_equal(separated, expected)
    np.testing.assert_array_equal(A @ W.ravel() > 1e-8, expected)
    assert (widest_separator(margins) is not None) == expected.all()


def test_the_work_is_bounded():
    with pytest.raises(Undecided):
        widest_separator(Margins(np.eye(40), np.arange(40) % 2, 2, work=1000))
