import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glassfit.diagnostics import GlassfitError
from glassfit.selection.problem import Problem
from glassfit.selection.splits import folds, holdout

labels = st.lists(st.integers(0, 9), min_size=6, max_size=60).filter(lambda x: len(set(x)) > 1)
shares = st.floats(0.05, 0.9)


def rows(count, **ties):
    return Problem(None, np.arange(count, dtype=float), **ties)


@given(labels, shares, st.integers(2, 8))
def test_a_group_is_never_divided(groups, share, count):
    groups = np.array(groups)
    problem = rows(len(groups), groups=groups)
    for learn, judge in [holdout(problem, share), *folds(problem, count)]:
        assert len(learn) + len(judge) == len(groups)
        assert min(len(learn), len(judge)) > 0
        assert not set(groups[learn]) & set(groups[judge])


@given(labels, shares, st.integers(2, 8))
def test_judged_rows_come_strictly_later(times, share, count):
    times = np.array(times, dtype=float)
    problem = rows(len(times), times=times)
    for learn, judge in [holdout(problem, share), *folds(problem, count)]:
        assert times[learn].max() < times[judge].min()


@given(st.integers(2, 40), st.integers(2, 8))
def test_folds_judge_each_row_once(n_rows, count):
    judged = np.concatenate([split.judge for split in folds(rows(n_rows), count)])
    assert sorted(judged) == list(range(n_rows))


def test_every_pile_gets_its_share_of_each_class(problem_of):
    problem = problem_of([0] * 80 + [1] * 15 + [2] * 5)
    for split in [holdout(problem, 0.2), *folds(problem, 5)]:
        assert list(np.bincount(problem.y[split.judge])) == [16, 3, 1]


def test_a_class_of_one_row_is_kept_for_learning(problem_of):
    for seed in range(10):
        problem = problem_of([0] * 7 + [1] + [2] * 7, seed=seed)
        assert 7 in holdout(problem, 0.2).learn


def test_sorted_rows_are_shuffled_by_the_seed():
    first, again, other = (holdout(rows(50, seed=seed), 0.2).judge for seed in (1, 1, 2))
    assert list(first) == list(again) != list(other)
    assert np.ptp(first) > 20


@pytest.mark.parametrize("tie", ["times", "groups"])
def test_rows_that_cannot_be_split_are_refused(tie):
    with pytest.raises(GlassfitError, match=f"--{tie[:-1]}"):
        folds(rows(9, **{tie: np.zeros(9)}), 5)
