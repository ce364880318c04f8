"""k nearest neighbours: average the targets of the k rows nearest the query, or let them vote.

The search is exact. Rows tied at the k-th distance share the remaining places equally, so the
order of the rows never matters. A tied vote goes to the class with the nearest member, and then to
the first class.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from glassfit.diagnostics import Certificate, GlassfitError, warn
from glassfit.neighbors.index import Index
from glassfit.neighbors.metrics import metric_named
from glassfit.neighbors.votes import Voters, by_distance
from glassfit.numerics.arrays import Array, Floats, Ints
from glassfit.numerics.inputs import query_rows
from glassfit.parameters import COUNT
from glassfit.storage import stored


@stored("neighbors-certificate")
@dataclass(frozen=True)
class NeighborsCertificate(Certificate):
    """`distinct_rows` counts equal training rows once."""

    distinct_rows: int


@dataclass(eq=False, repr=False)
class _KNeighbors(BaseEstimator):
    n_neighbors: int = 5
    _: KW_ONLY
    weights: str = "uniform"
    metric: str = "minkowski"
    p: float = 2
    algorithm: str = "auto"
    leaf_size: int = 30
    n_jobs: int | None = None

    _stored_as: ClassVar = {"voters": "_voters"}

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Floats, Ints] | Ints:
        """The distances and indices of the nearest training rows; of tied rows, the first.

        Without X, the neighbours of each training row other than itself.
        """
        check_is_fitted(self)
        index, n_rows = self._voters.index, self.n_samples_fit_
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        if X is None:
            distances, rows = _nearest_others(index, _checked(k, n_rows - 1))
        else:
            distances, rows = index.nearest_rows(query_rows(self, X), _checked(k, n_rows))
        return (distances, rows) if return_distance else rows

    def _remember(self, X: Any, y: Array, n_classes: int | None) -> Self:
        k, metric = _checked(self.n_neighbors), metric_named(self.metric, self.p)
        by_distance(self.weights)
        self._voters = Voters.of(X, y, n_classes=n_classes, metric=metric)
        self.n_samples_fit_ = len(y)
        self.certificate_ = _certify(self._voters.index, k)
        if not self.certificate_.proved:
            warn(self.certificate_.claim)
        return self

    def _votes(self, X: Any) -> Floats:
        X = query_rows(self, X)
        k = _checked(self.n_neighbors, self.n_samples_fit_)
        return self._voters.predict(X, k, self.weights)

    def _is_consistent(self) -> bool:
        return (self._voters.n_classes is not None) == hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@stored("knn-regressor")
class KNeighborsRegressor(MultiOutputMixin, RegressorMixin, _KNeighbors):
    """Predict the mean target of the nearest training rows.

    Parameters
    ----------
    n_neighbors : how many rows vote. Rows that tie for the last places share them.
    weights : "uniform", or "distance" for votes of 1 / distance
    metric, p : "euclidean", "manhattan", "cosine", or "minkowski" with `p` 1 or 2
    algorithm, leaf_size, n_jobs : accepted from scikit-learn. The data's shape chooses the search.

    Attributes
    ----------
    n_samples_fit_ : the number of training rows
    certificate_ : NeighborsCertificate

    Examples
    --------
    >>> KNeighborsRegressor(2).fit([[1], [9], [50]], [10, 20, 90]).predict([[2]])
    array([15.])
    """

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr", multi_output=True, y_numeric=True)
        return self._remember(X, y, None)

    def predict(self, X: Any) -> Floats:
        return self._votes(X).reshape(-1, *self._voters.y.shape[1:])


@stored("knn-classifier")
class KNeighborsClassifier(ClassifierMixin, _KNeighbors):
    """Predict the class that most of the nearest training rows have.

    Parameters
    ----------
    n_neighbors, weights, metric, p, algorithm, leaf_size, n_jobs : as in `KNeighborsRegressor`

    Attributes
    ----------
    classes_, n_samples_fit_ : the sorted labels, and the number of training rows
    certificate_ : NeighborsCertificate

    Examples
    --------
    >>> KNeighborsClassifier(2).fit([[1], [9], [50]], ["b", "a", "a"]).predict([[2]]).tolist()
    ['b']
    """

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return self._remember(X, codes, len(self.classes_))

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the vote. The winner of a tie is one ulp ahead."""
        return self._votes(X)

    def predict(self, X: Any) -> Array:
        winners = self._votes(X).argmax(axis=1)
        labels: Array = self.classes_[winners]
        return labels


def _checked(k: Any, available: float = np.inf) -> int:
    COUNT.check("n_neighbors", k)
    if int(k) > available:
        raise GlassfitError(_too_few(int(k), available))
    return int(k)


def _too_few(k: int, available: float) -> str:
    return (
        f"n_neighbors is {k:,}, more than the {available:,} to choose from. Lower it or add rows."
    )


def _certify(index: Index, k: int) -> NeighborsCertificate:
    n_rows, distinct = len(index.point_of_row), len(index.points)
    if k > n_rows:
        return NeighborsCertificate(False, _too_few(k, n_rows), distinct)
    claim = (
        f"Each prediction comes from the exact {k:,} nearest of {n_rows:,} rows "
        f"({distinct:,} distinct), and tied rows share their places equally."
    )
    return NeighborsCertificate(True, claim, distinct)


def _nearest_others(index: Index, k: int) -> tuple[Floats, Ints]:
    distances, rows = (part[index.point_of_row] for part in index.nearest_rows(index.points, k + 1))
    others = rows != np.arange(len(rows))[:, None]
    others[others.all(axis=1), -1] = False  # earlier copies of the row took every place
    return distances[others].reshape(-1, k), rows[others].reshape(-1, k)
