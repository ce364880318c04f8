"""Nearest neighbours among the standardised rows.

A class with no vote would get probability 0, and one such row makes the log loss infinite. So the k
votes are joined by `smoothing` more, cast in proportion to the classes' overall shares.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, ClassVar

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Certificate
from glassfit.core.storage import stored
from glassfit.core.storage.marks import (
    REQUIRED,
    Dims,
    FiniteFloats,
    Gt,
    NonNegativeFloat,
    OneOf,
    PositiveInt,
)
from glassfit.learners.neighbors.index import merge_equal
from glassfit.learners.neighbors.votes import WEIGHTINGS, Voters
from glassfit.model.expressions.tree import Expr, opaque
from glassfit.model.fitted_model import FittedModel
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.regression import Regression
from glassfit.model.tasks.task import Task
from glassfit.model.terms.term import Opaque
from glassfit.numerics.jit import readonly
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import Family, Fold, ModelForm, Setting, Training, setting

KS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 75, 100)
SMOOTHINGS: dict[type[Task], list[Setting]] = {
    Regression: [setting()],
    Classification: [setting(smoothing=votes) for votes in (0.01, 0.1, 1.0, 5.0)],
}
MOST_WORK = 2e12  # rows² × columns


def _smoothed(votes: Floats, prior: Floats, k: int, smoothing: float | None) -> Floats:
    return votes[:, 0] if smoothing is None else (k * votes + smoothing * prior) / (k + smoothing)


@stored("neighbors")
@dataclass(frozen=True, eq=False)
class Neighbors(Opaque):
    centre: Annotated[FiniteFloats, Dims("width")]
    scale: Annotated[FiniteFloats, Dims("width"), Gt(0)]
    voters: Voters
    prior: Annotated[FiniteFloats, Dims("outputs")]
    n_neighbors: PositiveInt
    weights: Annotated[str, OneOf("uniform", "distance")]
    smoothing: Annotated[NonNegativeFloat | None, REQUIRED] = None

    holds_rows = True

    def of_matrix(self, X: Expr) -> Expr:
        return opaque(self._votes, (X - self.centre) / self.scale)

    def _votes(self, queries: Floats) -> Floats:
        # Effects and contributions vary one column at a time, so many of their rows are equal.
        firsts, copied = merge_equal(readonly(queries))
        votes = self.voters.predict(queries[firsts], self.n_neighbors, self.weights)[copied]
        return _smoothed(votes, self.prior, self.n_neighbors, self.smoothing)

    def _is_consistent(self) -> bool:
        widths = {self.width, len(self.centre), self.voters.index.points.shape[1]}
        classes = None if self.smoothing is None else len(self.prior)
        return len(widths) == 1 and self.voters.n_classes == classes and self.voters.y.ndim == 1


@dataclass(frozen=True)
class _Path(Mapping[Setting, Floats]):
    """Smooths on demand, since every smoothing of every vote would be a lot to hold."""

    votes: dict[Setting, Floats]
    prior: Floats
    smoothings: list[Setting]

    def __getitem__(self, point: Setting) -> Floats:
        params = dict(point)
        votes = self.votes[point[:2]]
        return _smoothed(votes, self.prior, params["n_neighbors"], params.get("smoothing"))

    def __contains__(self, point: Any) -> bool:
        return point[:2] in self.votes

    def __iter__(self) -> Iterator[Setting]:
        return (point + more for point, more in product(self.votes, self.smoothings))

    def __len__(self) -> int:
        return len(self.votes) * len(self.smoothings)


class NearestNeighbors(Family):
    name = "knn"
    form = ModelForm.ROWS
    titles: ClassVar = {
        "regression": "an average of the nearest rows",
        "classification": "a vote of the nearest rows",
    }
    words: ClassVar = {
        "n_neighbors": "k = {}",
        "weights": "{} weights",
        "smoothing": "smoothing {:g}",
    }
    knobs: ClassVar = {"n_neighbors": "neighbours (fewer is more complex)"}
    tries = ("log_inputs",)

    def obstacle(self, dataset: Dataset) -> str | None:
        costly = len(dataset) ** 2 * dataset.frame.width > MOST_WORK
        return (
            "too slow for so many rows and columns, unless it is asked for by name"
            if costly
            else None
        )

    def outrun(self, dataset: Dataset) -> str | None:
        return "its file would hold the rows, so on this many it runs only by name"

    def path(self, fold: Fold) -> Mapping[Setting, Floats]:
        ks = [k for k in KS if k == 1 or k <= len(fold.dataset) / 2]
        by_weighting = _voters(fold).path(fold.encoder.standardize(fold.queries), ks, WEIGHTINGS)
        votes = {
            setting(n_neighbors=k, weights=weights): vote
            for weights, by_k in zip(WEIGHTINGS, by_weighting, strict=True)
            for k, vote in zip(ks, by_k, strict=True)
        }
        smoothings = fold.dataset.task.pick(SMOOTHINGS)
        return _Path(votes, fold.dataset.average(), smoothings)

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        voters, encoder = _voters(training), training.encoder
        claim = f"The search among the {len(voters.y):,} stored rows is exact, and ties are shared."
        units = encoder.variables, encoder.centre, encoder.scale
        term = Neighbors(*units, voters, training.dataset.average(), **params)
        return training.model([term], Certificate(True, claim))


def _voters(training: Training) -> Voters:
    dataset, X = training.dataset, np.ascontiguousarray(training.encoder.standardize(training.X))
    return Voters.of(X, dataset.y, n_classes=dataset.n_classes or None, sample_weight=dataset.w)
