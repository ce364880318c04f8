import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from glassfit import GlassfitError, GlassfitWarning
from glassfit.core.diagnostics import collect_warnings
from glassfit.neural.hopfield import RULES, HopfieldNetwork


def random_patterns(count, units, seed=0):
    return np.random.default_rng(seed).choice([-1, 1], (count, units))


def fitted(rule, patterns):
    with collect_warnings():
        return HopfieldNetwork(rule).fit(patterns)


def damaged(patterns, flips):
    places = np.random.default_rng(1).random(patterns.shape).argsort(axis=1)
    return np.where(places < flips, -patterns, patterns)


N = 200


@pytest.mark.parametrize(
    ("rule", "load"),
    [("hebb", N / (2 * np.log(N))), ("storkey", N / np.sqrt(2 * np.log(N)))],
)
def test_most_patterns_are_fixed_at_the_published_load_and_few_at_twice_that(rule, load):
    def share(count, seed):
        patterns = random_patterns(count, N, seed)
        network = fitted(rule, patterns)
        unchanged = (network.recall(patterns) == patterns).all(axis=1)
        assert network.certificate_.fixed_points == unchanged.sum()
        return unchanged.mean()

    assert np.mean([share(int(load), seed) for seed in range(8)]) > 0.85
    assert share(int(2 * load), 0) < 0.3


def test_hebb_at_a_load_of_0_138_gets_only_a_few_bits_wrong():
    patterns = random_patterns(int(0.138 * 500), 500)
    wrong = (fitted("hebb", patterns).recall(patterns) != patterns).mean(axis=1)
    assert 0 < np.median(wrong) < 0.02


def test_the_pseudoinverse_fixes_fewer_than_n_and_corrects_errors_below_half_that():
    assert HopfieldNetwork("pseudoinverse").fit(random_patterns(N - 1, N)).certificate_.proved
    patterns = random_patterns(int(0.4 * N), N)
    network = HopfieldNetwork("pseudoinverse").fit(patterns)
    np.testing.assert_array_equal(network.recall(damaged(patterns, 8)), patterns)


def test_storkey_matches_its_definition():
    patterns, n = random_patterns(4, 7), 7
    weights = np.zeros((n, n))
    for s in patterns:
        old = weights.copy()
        for i, j in itertools.permutations(range(n), 2):
            h_ij, h_ji = (sum(old[a, k] * s[k] for k in set(range(n)) - {i, j}) for a in (i, j))
            weights[i, j] += (s[i] * s[j] - s[i] * h_ji - h_ij * s[j]) / n
    np.testing.assert_allclose(fitted("storkey", patterns).weights_, weights, atol=1e-14)


@given(st.sampled_from(list(RULES)), st.integers(1, 12), st.integers(2, 24), st.integers(0, 99))
def test_every_flip_lowers_the_energy_until_none_can(rule, count, units, seed):
    network = fitted(rule, random_patterns(count, units, seed))
    np.testing.assert_array_equal(network.weights_, network.weights_.T)
    assert not network.weights_.diagonal().any()
    start = random_patterns(1, units, seed + 100)[0]
    path = network.recall_path(start)
    assert ((path[1:] != path[:-1]).sum(axis=1) == 1).all()
    assert (np.diff(network.energy(path)) < 0).all()
    np.testing.assert_array_equal(path[[0, -1]], [start, network.recall(start)])
    neighbours = path[-1] * (1 - 2 * np.eye(units))
    assert network.energy(neighbours).min() >= network.energy(path[-1]) - 1e-9


def test_energy_by_hand():
    network = HopfieldNetwork().fit([1, -1, 1, -1])
    assert network.energy([1, -1, 1, -1]) == pytest.approx(-0.5 * 12 / 4)


def test_recall_leaves_its_argument_alone():
    patterns = random_patterns(3, 100)
    probes = damaged(patterns, 15).astype(float)
    np.testing.assert_array_equal(HopfieldNetwork().fit(patterns).recall(probes), patterns)
    np.testing.assert_array_equal(probes, damaged(patterns, 15))


@pytest.mark.parametrize(("rule", "why"), [("hebb", "of the 40"), ("pseudoinverse", "cancel out")])
def test_an_overloaded_network_says_so(rule, why):
    with pytest.warns(GlassfitWarning, match=why):
        assert not HopfieldNetwork(rule).fit(random_patterns(40, 20)).certificate_.proved


def test_bad_input_is_refused_with_the_remedy():
    with pytest.raises(GlassfitError, match=r"2 \* X - 1"):
        HopfieldNetwork().fit([[0, 1, 1]])
    with pytest.raises(GlassfitError, match='Did you mean "storkey"'):
        HopfieldNetwork("storky").fit([[1, -1]])
    with pytest.raises(GlassfitError, match="Flatten"):
        HopfieldNetwork().fit(np.ones((2, 3, 3)))
    with pytest.raises(GlassfitError, match="has 2 units"):
        HopfieldNetwork().fit([[1, -1]]).recall([1, 1, 1])
    with pytest.raises(GlassfitError, match="one pattern"):
        HopfieldNetwork().fit([[1, -1]]).recall_path([[1, 1], [1, -1]])


def test_it_survives_saving_pickling_and_cloning(reopened):
    patterns = random_patterns(5, 80)
    network = HopfieldNetwork("storkey").fit(patterns)
    for copy in (
        reopened(network),
        pickle.loads(pickle.dumps(network)),
        clone(network).fit(patterns),
    ):
        np.testing.assert_array_equal(copy.recall(damaged(patterns, 8)), patterns)
        assert copy.certificate_ == network.certificate_
