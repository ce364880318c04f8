import numpy as np
from numpy.testing import assert_array_equal

from glassfit.learners.neighbors.rings import Rings, settle_ties


def test_a_chain_of_near_ties_is_cut_where_its_first_place_stops_reaching():
    distances = np.array([[0.1, 1.0, 1.4, 1.8, 2.2, 2.6, 9.0], [1, 2, 3, 4, 5, 6, 7]])
    assert_array_equal(settle_ties(distances, 0, 0.5), [[0, 1, 1, 1.8, 1.8, 2.6, 9], distances[1]])


def test_rings_count_the_rows_before_and_through_them():
    rings = Rings.of(np.array([[1.0, 2, 2, 3]]), np.array([[2, 1, 4, 1]]))
    assert_array_equal(rings.before, [[0, 2, 2, 7]])
    assert_array_equal(rings.through, [[2, 7, 7, 8]])
