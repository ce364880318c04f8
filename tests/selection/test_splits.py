import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glassfit.core.diagnostics import GlassfitError
from glassfit.model.tasks.regression import Regression
from glassfit.selection.dataset import Dataset
from glassfit.selection.splits import folds, holdout
from glassfit.tables.table import Column

labels = st.lists(st.integers(0, 9), min_size=6, max_size=60).filter(lambda x: len(set(x)) > 1)
shares = st.floats(0.05, 0.9)


def rows(count, **ties):
    return Dataset(None, np.arange(count, dtype=float), Regression(Column("y", "number")), **ties)


@given(labels, shares, st.integers(2, 8))
def test_a_group_is_never_divided(groups, share, count):
    groups = np.array(groups)
    dataset = rows(len(groups), groups=groups)
    for train, test in [holdout(dataset, share), *folds(dataset, count)]:
        assert len(train) + len(test) == len(groups)
        assert min(len(train), len(test)) > 0
        assert not set(groups[train]) & set(groups[test])


@given(labels, shares, st.integers(2, 8))
def test_judged_rows_come_strictly_later(times, share, count):
    times = np.array(times, dtype=float)
    dataset = rows(len(times), times=times)
    for train, test in [holdout(dataset, share), *folds(dataset, count)]:
        assert times[train].max() < times[test].min()


@given(st.integers(2, 40), st.integers(2, 8))
def test_folds_judge_each_row_once(n_rows, count):
    judged = np.concatenate([split.test for split in folds(rows(n_rows), count)])
    assert sorted(judged) == list(range(n_rows))


def test_every_pile_gets_its_share_of_each_class(dataset_of):
    dataset = dataset_of([0] * 80 + [1] * 15 + [2] * 5)
    for split in [holdout(dataset, 0.2), *folds(dataset, 5)]:
        assert list(np.bincount(dataset.y[split.test])) == [16, 3, 1]


def test_a_class_of_one_row_is_kept_for_learning(dataset_of):
    for seed in range(10):
        dataset = dataset_of([0] * 7 + [1] + [2] * 7, seed=seed)
        assert 7 in holdout(dataset, 0.2).train


def test_sorted_rows_are_shuffled_by_the_seed():
    first, again, other = (holdout(rows(50, seed=seed), 0.2).test for seed in (1, 1, 2))
    assert list(first) == list(again) != list(other)
    assert np.ptp(first) > 20


@pytest.mark.parametrize("tie", ["times", "groups"])
def test_rows_that_cannot_be_split_are_refused(tie):
    with pytest.raises(GlassfitError, match=f"`{tie[:-1]}`"):
        folds(rows(9, **{tie: np.zeros(9)}), 5)
