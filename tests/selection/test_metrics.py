from functools import partial

import numpy as np
import pytest
from sklearn import metrics as oracle

from glassfit.selection.metrics import METRICS, resampled_weights, spread

rng = np.random.default_rng(0)
WEIGHTS = rng.uniform(0.2, 3, 200)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rmse", oracle.root_mean_squared_error),
        ("mse", oracle.mean_squared_error),
        ("mae", oracle.mean_absolute_error),
        ("r2", oracle.r2_score),
    ],
)
def test_regression_scores_agree_with_scikit_learn(dataset_of, name, expected):
    y, predicted = 1e9 + np.random.default_rng(1).normal(size=(2, 200))
    ours = METRICS[name](dataset_of(y, w=WEIGHTS), predicted)
    assert ours == pytest.approx(expected(y, predicted, sample_weight=WEIGHTS), rel=1e-6)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_scores_agree_with_scikit_learn_even_with_ties(dataset_of, n_classes):
    random = np.random.default_rng(2)
    y, votes = random.integers(n_classes, size=200), random.integers(1, 4, (200, n_classes))
    p, rows = votes / votes.sum(axis=1, keepdims=True), dataset_of(y, w=WEIGHTS)
    auc = partial(oracle.roc_auc_score, multi_class="ovr")
    for name, expected, given in [
        ("log_loss", oracle.log_loss, p),
        ("accuracy", oracle.accuracy_score, p.argmax(axis=1)),
        ("auc", auc, p[:, 1] if n_classes == 2 else p),
    ]:
        assert METRICS[name](rows, p) == pytest.approx(expected(y, given, sample_weight=WEIGHTS))


def standard_error(rows):
    return spread(METRICS["mae"].under(resampled_weights(rows)[1:], rows, np.zeros(len(rows))))


def test_the_bootstrap_gives_the_standard_error_of_a_mean(dataset_of):
    y = np.random.default_rng(3).uniform(size=400)
    assert standard_error(dataset_of(y)) == pytest.approx(y.std() / 20, rel=0.1)


def test_copies_within_a_group_add_no_certainty(dataset_of):
    y = np.random.default_rng(3).uniform(size=100)
    copied = dataset_of(y.repeat(9), groups=np.arange(100).repeat(9))
    assert standard_error(copied) == pytest.approx(y.std() / 10, rel=0.1)
