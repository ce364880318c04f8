"""Sure independence screening: of very many numbers, keep those that go best with the target.

Each fit screens on its own training rows, so no score is flattered by it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.model.features.encoder import columns
from glassfit.selection.dataset import Dataset


def screened(dataset: Dataset) -> Dataset:
    if dataset.screen is None:
        return dataset
    names = ever_kept(dataset, [np.arange(len(dataset))])
    return replace(dataset, frame=columns(dataset.frame, names), screen=None)


def ever_kept(dataset: Dataset, trainings: Sequence[Ints]) -> list[str]:
    """The columns that at least one of these sets of rows keeps, in the table's order."""
    screen, every = dataset.screen, dataset.frame.columns
    assert screen is not None
    names = [name for name in every if name in screen.among]
    X, kept = columns(dataset.frame, names).to_numpy(), set[str]()
    for rows in trainings:
        best = np.argsort(-_explained(X[rows], dataset, rows), kind="stable")[: screen.kept]
        kept.update(names[j] for j in best)
    return [name for name in every if name in kept or name not in screen.among]


def _explained(X: Floats, dataset: Dataset, rows: Ints) -> Floats:
    """In proportion to the share of each column's variance that goes with the target."""
    y, root = dataset.y[rows], np.sqrt(dataset.weights[rows])[:, None]
    Y = dataset.task.indicators(y)
    return np.asarray(((_unit(Y, root).T @ _unit(X, root)) ** 2).sum(axis=0))


def _unit(X: Floats, root: Floats) -> Floats:
    """Centred, weighted and of length 1, with a blank at the centre."""
    w = root**2 * ~np.isnan(X)
    X = np.nan_to_num(X)
    X = X / np.maximum(np.abs(X).max(axis=0), 1e-300)
    X = (X - (w * X).sum(axis=0) / np.maximum(w.sum(axis=0), 1e-300)) * np.sqrt(w)
    return np.asarray(X / np.maximum(np.linalg.norm(X, axis=0), 1e-12))
