import numpy as np
from scipy.stats import chisquare

from glassfit.learners.unsupervised.kmeans_seeding import _race, seed_centers
from glassfit.numerics.blocks import ArrayRows


def test_each_race_is_won_in_proportion_to_speed():
    speeds = np.array([[1.0, 5], [0, 2], [6, 0], [3, 3]])
    winners = np.hstack([_race(speeds, 0, seed, 3)[2] for seed in range(3000)])
    for column, won in zip(speeds.T, winners, strict=True):
        wins = np.bincount(won, minlength=4)
        assert wins[column == 0] == 0
        assert chisquare(wins[column > 0], 900 * column[column > 0]).pvalue > 0.001


def test_small_distant_groups_get_a_centre_and_weightless_rows_none():
    groups = np.repeat([0, 1, 2, 3, 50], [3000, 5, 5, 5, 5])
    X = 1e3 * groups[:, None] + np.random.default_rng(0).normal(size=(len(groups), 2))
    rows = ArrayRows.of(X, None, 1.0 * (groups < 50))
    for seed in range(0, 100, 10):
        centers = seed_centers(rows, 4, seed, plus_plus=True, in_memory=True)
        assert sorted(np.round(centers[:, 0] / 1e3)) == [0, 1, 2, 3]
