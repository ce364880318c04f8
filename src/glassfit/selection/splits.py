"""Which rows a model may learn from, and which it is judged on.

One rule serves the test rows, the folds and early stopping: a group is never divided, judged rows
come later in time than learned ones, and otherwise rows are shuffled, class by class.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Ints, Mask
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option
from glassfit.selection.dataset import Dataset

FIRST_ORIGIN = 0.5  # forward validation learns from at least this share of the past


class Split(NamedTuple):
    train: Ints
    test: Ints


def holdout(dataset: Dataset, share: float) -> Split:
    """Set about `share` of the rows aside."""
    if dataset.times is not None:
        period = _periods(dataset)
        first = round((1 - share) * (period.max() + 1))
        return _split(period >= np.clip(first, 1, period.max()))
    if dataset.groups is not None:
        share = min(share, 1 - 1.5 / _count_groups(dataset))
        groups = _shuffled_groups(dataset)
        return _split(np.isin(dataset.groups, groups[: math.ceil(share * len(groups))]))
    n = len(dataset)
    wanted = np.clip(round(share * n), 1, n - 1)
    held = np.zeros(n, dtype=bool)
    held[_shuffled(dataset)[((np.arange(wanted) + 0.5) * n / wanted).astype(int)]] = True
    strata = dataset.strata
    spared = held & (np.bincount(strata)[strata] > 2)  # one or two rows are needed to learn from
    return _split(spared if spared.any() else held)


def stopping_rows(dataset: Dataset, share: float) -> Split:
    """`holdout`, for early stopping, which must manage even within one period or one group."""
    return holdout(splittable(dataset), share)


def splittable(dataset: Dataset) -> Dataset:
    """Return the rows with nothing to tie them, if they are all of one period or one group."""
    ties = dataset.groups if dataset.times is None else dataset.times
    is_one = ties is not None and np.ptp(ties) == 0
    return replace(dataset, groups=None, times=None) if is_one else dataset


def folds(dataset: Dataset, count: int) -> list[Split]:
    """Up to `count` splits that judge no row twice. Only in time order are some never judged."""
    if dataset.times is not None:
        period = _periods(dataset)
        later = np.arange(max(1, round(FIRST_ORIGIN * period.max())), period.max() + 1)
        splits = [
            Split(np.flatnonzero(period < block[0]), np.flatnonzero(np.isin(period, block)))
            for block in np.array_split(later, min(count, len(later)))
        ]
    elif dataset.groups is not None:
        count = min(count, _count_groups(dataset))
        piles = np.array_split(_shuffled_groups(dataset), count)
        splits = [_split(np.isin(dataset.groups, pile)) for pile in piles]
    else:
        fold = np.argsort(_shuffled(dataset)) % count
        splits = [_split(fold == k) for k in range(min(count, len(dataset)))]
    # No classifier can be learned from one class, so such a fold would rule out every family.
    strata = dataset.strata
    return [split for split in splits if np.ptp(strata[split.train]) > 0] or splits


def _split(held: Mask) -> Split:
    return Split(np.flatnonzero(~held), np.flatnonzero(held))


def _shuffled(dataset: Dataset) -> Ints:
    """A random order, class by class, so that dealing rows in turn gives each pile its share."""
    order = dataset.random().permutation(len(dataset))
    return order[np.argsort(dataset.strata[order], kind="stable")]


def _shuffled_groups(dataset: Dataset) -> Ints:
    return np.random.RandomState(dataset.seed).permutation(np.unique(np.asarray(dataset.groups)))


def _periods(dataset: Dataset) -> Ints:
    """Each row's rank in time. Rows of one moment stay together."""
    period = np.unique(dataset.known_times, return_inverse=True)[1]
    if period.max() == 0:
        raise GlassfitError(
            f'"{dataset.time_column}" needs three different times: to learn from, to choose on and '
            f"to test on. Leave out {option.time}, or give the later rows as {option.test}."
        )
    return period


def _count_groups(dataset: Dataset) -> int:
    if (count := len(np.unique(np.asarray(dataset.groups)))) < 2:
        raise GlassfitError(
            f"{option.group} needs three groups: to learn from, to choose on and to test on."
        )
    return count
