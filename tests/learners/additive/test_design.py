import numpy as np
import pytest

from glassfit.learners.additive import design
from glassfit.learners.additive.axes import Axis, number_axis
from glassfit.learners.additive.parts import Incidence, Part

RANDOM = np.random.default_rng(0)
X = np.column_stack([RANDOM.normal(size=(200, 2)), RANDOM.integers(3, size=200)])
X[::17, 0], X[:3, 1] = np.nan, [-1.0, 0.5, 9.0]  # blanks, knots, and past the last
FIRST, SECOND = number_axis(0, np.array([-1.0, 0, 2])), number_axis(1, np.array([-1.0, 0.5]))
LEVELS = Axis(2, np.zeros(0), 3)


def cells(axes):
    """All but the first."""
    return np.arange(1, np.prod([axis.size for axis in axes]))


@pytest.fixture
def parts():
    grids = [[FIRST], [LEVELS], [FIRST, LEVELS], [LEVELS, SECOND]]
    pair = Part.of([FIRST, SECOND], {"pair": RANDOM.normal(size=(12, 5))}, 1)
    return [
        Part.of([], {"": np.ones((1, 1))}, 1),
        pair,
        *(Part.of_cells(g, cells(g), "", 1) for g in grids),
    ]


def test_the_compiled_passes_tie_rows_to_the_same_nodes_as_the_sample(parts):
    plain = np.hstack([part.rows(X).toarray() for part in parts])
    np.testing.assert_allclose(Incidence(parts)(X).toarray(), plain, atol=1e-15)


@pytest.mark.parametrize("known", [0, 4, 13])
def test_a_gram_matrix_is_completed_from_a_known_corner(parts, known, monkeypatch):
    monkeypatch.setattr(design, "GRAM_ROWS", 64)
    w, among = RANDOM.random(len(X)), np.arange(len(parts)) < 4
    whole = design.PartsDesign(parts, X)
    A = whole.exact.times(np.eye(whole.starts[-1]))[:, : whole.starts[4]]
    exact = A.T @ (w[:, None] * A)
    np.testing.assert_allclose(whole.gram(w, among, exact[:known, :known]), exact, atol=1e-3)
