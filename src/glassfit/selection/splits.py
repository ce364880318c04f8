"""Which rows a model may learn from, and which it is judged on.

One rule serves the test rows, the folds and early stopping: a group is never divided, judged rows
come later in time than learned ones, and otherwise rows are shuffled, class by class.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, GroupShuffleSplit

from glassfit.diagnostics import GlassfitError
from glassfit.numerics.arrays import Ints, Mask
from glassfit.selection.problem import Problem

FIRST_ORIGIN = 0.5  # forward validation learns from at least this share of the past


class Split(NamedTuple):
    learn: Ints
    judge: Ints


def holdout(problem: Problem, share: float) -> Split:
    """Set about `share` of the rows aside."""
    if problem.times is not None:
        period = _periods(problem)
        first = round((1 - share) * (period.max() + 1))
        return _split(period >= np.clip(first, 1, period.max()))
    if problem.groups is not None:
        share = min(share, 1 - 1.5 / _count_groups(problem))
        splitter = GroupShuffleSplit(1, test_size=share, random_state=problem.seed)
        return Split(*next(splitter.split(problem.y, groups=problem.groups)))
    n = len(problem)
    wanted = np.clip(round(share * n), 1, n - 1)
    judged = np.zeros(n, dtype=bool)
    judged[_shuffled(problem)[((np.arange(wanted) + 0.5) * n / wanted).astype(int)]] = True
    if problem.n_classes:  # a class of one or two rows needs them to be learned at all
        spared = judged & (np.bincount(problem.y)[problem.y] > 2)
        judged = spared if spared.any() else judged
    return _split(judged)


def stopping_rows(problem: Problem, share: float) -> Split:
    """`holdout`, for early stopping, which must manage even within one period or one group."""
    ties = problem.groups if problem.times is None else problem.times
    if ties is not None and np.ptp(ties) == 0:
        problem = replace(problem, groups=None, times=None)
    return holdout(problem, share)


def folds(problem: Problem, count: int) -> list[Split]:
    """Up to `count` splits that judge no row twice. Only in time order are some never judged."""
    if problem.times is not None:
        period = _periods(problem)
        later = np.arange(max(1, round(FIRST_ORIGIN * period.max())), period.max() + 1)
        splits = [
            Split(np.flatnonzero(period < block[0]), np.flatnonzero(np.isin(period, block)))
            for block in np.array_split(later, min(count, len(later)))
        ]
    elif problem.groups is not None:
        count = min(count, _count_groups(problem))
        splitter = GroupKFold(count, shuffle=True, random_state=problem.seed)
        splits = [Split(*pair) for pair in splitter.split(problem.y, groups=problem.groups)]
    else:
        fold = np.argsort(_shuffled(problem)) % count
        splits = [_split(fold == k) for k in range(min(count, len(problem)))]
    # No classifier can be learned from one class, so such a fold would rule out every family.
    varied = [split for split in splits if np.ptp(problem.y[split.learn]) > 0]
    return varied if problem.n_classes and varied else splits


def _split(judged: Mask) -> Split:
    return Split(np.flatnonzero(~judged), np.flatnonzero(judged))


def _shuffled(problem: Problem) -> Ints:
    """A random order, class by class, so that dealing rows in turn gives each pile its share."""
    order = problem.random().permutation(len(problem))
    return order[np.argsort(problem.y[order], kind="stable")] if problem.n_classes else order


def _periods(problem: Problem) -> Ints:
    """Each row's rank in time. Rows of one moment stay together."""
    period = np.unique(problem.moments, return_inverse=True)[1]
    if period.max() == 0:
        raise GlassfitError(
            f'"{problem.time_column}" needs three different times: to learn from, to choose on '
            "and to test on. Leave out --time, or give the later rows as --test."
        )
    return period


def _count_groups(problem: Problem) -> int:
    if (count := len(np.unique(np.asarray(problem.groups)))) < 2:
        raise GlassfitError(
            "--group needs three groups: to learn from, to choose on and to test on."
        )
    return count
