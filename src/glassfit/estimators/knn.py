"""k nearest neighbours: average the targets of the k rows nearest the query, or let them vote.

The search is exact. Rows tied at the k-th distance share the remaining places equally, so the
order of the rows never matters. A tied vote goes to the class with the nearest member, and then to
the first class.
"""

from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.diagnostics import Certificate, GlassfitError, warn
from glassfit.core.parameters import COUNT, among
from glassfit.core.storage import stored
from glassfit.core.storage.marks import (
    Dims,
    FeatureCount,
    FeatureNames,
    IsDim,
    PositiveInt,
    SharedDims,
    StoredAs,
)
from glassfit.estimators.pairwise import PairwiseIndex
from glassfit.learners.neighbors.index import Index
from glassfit.learners.neighbors.metrics import METRICS, resolved
from glassfit.learners.neighbors.votes import Voters, by_distance
from glassfit.numerics.inputs import query_rows


@stored("neighbors-certificate")
@dataclass(frozen=True)
class NeighborsCertificate(Certificate):
    """`distinct_rows` counts equal training rows once."""

    distinct_rows: PositiveInt


@dataclass(eq=False, repr=False)
class _KNeighbors(BaseEstimator):
    n_neighbors: int = 5
    _: KW_ONLY
    weights: Any = "uniform"
    metric: Any = "minkowski"
    p: float = 2
    algorithm: str = "auto"
    leaf_size: int = 30
    n_jobs: int | None = None
    metric_params: dict[str, Any] | None = None

    n_features_in_: FeatureCount = field(init=False)
    feature_names_in_: FeatureNames = field(init=False)
    n_samples_fit_: Annotated[PositiveInt, IsDim("rows")] = field(init=False)
    _voters: Annotated[Voters, SharedDims("rows", "features", "classes")] = field(init=False)
    certificate_: NeighborsCertificate = field(init=False)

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
            distances, rows = index.nearest_rows(self._queries(X), _checked(k, n_rows))
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a sparse matrix of queries × training rows: of ones, or of distances."""
        among(["connectivity", "distance"]).check("mode", mode)
        distances, rows = self.kneighbors(X, n_neighbors)
        values = distances.ravel() if mode == "distance" else np.ones(rows.size)
        starts = np.arange(0, rows.size + 1, rows.shape[1])
        return sparse.csr_matrix((values, rows.ravel(), starts), (len(rows), self.n_samples_fit_))

    @property
    def effective_metric_(self) -> Any:
        check_is_fitted(self)
        return self._voters.index.metric

    @property
    def effective_metric_params_(self) -> dict[str, Any]:
        check_is_fitted(self)
        return getattr(self._voters.index, "options", {})

    def _checks(self) -> dict[str, Any]:
        finite = "allow-nan" if self.metric == "nan_euclidean" else True
        return {"accept_sparse": "csr", "ensure_all_finite": finite}

    def _queries(self, X: Any) -> Any:
        return query_rows(self, X, **self._checks())

    def _remember(self, X: Any, y: Array, n_classes: int | None) -> Self:
        k, (metric, options) = (
            _checked(self.n_neighbors),
            resolved(self.metric, self.p, self.metric_params),
        )
        if not callable(self.weights):
            by_distance(self.weights)
        fast = isinstance(metric, str) and not options and metric in METRICS
        index = Index.of(X, metric) if fast else PairwiseIndex.under(X, metric, options)
        y = np.array(y, dtype=np.float64 if n_classes is None else np.int64)
        self._voters = Voters(index, y, n_classes, None)
        self.n_samples_fit_ = len(y)
        self.certificate_ = _certify(self._voters.index, k)
        if not self.certificate_.proved:
            warn(self.certificate_.claim)
        return self

    def _votes(self, X: Any, voters: Voters | None = None) -> Floats:
        check_is_fitted(self)
        voters = voters or self._voters
        if X is None or callable(self.weights):
            distances, rows = self.kneighbors(X)
            return voters.among(distances, rows, self.weights)
        X = self._queries(X)
        k = _checked(self.n_neighbors, self.n_samples_fit_)
        return voters.predict(X, k, self.weights)

    def _is_consistent(self) -> bool:
        classes, voters = getattr(self, "classes_", None), self._voters
        if isinstance(classes, list | tuple):
            if voters.n_classes is not None or voters.y.shape[1:] != (len(classes),):
                return False
            return bool(((voters.y >= 0) & (voters.y < list(map(len, classes)))).all())
        return (voters.n_classes is None) == (classes is None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        given = self.metric == "precomputed"
        tags.input_tags.sparse, tags.input_tags.pairwise = not given, given
        tags.input_tags.positive_only = given
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags


@stored("knn-regressor")
class KNeighborsRegressor(MultiOutputMixin, RegressorMixin, _KNeighbors):
    """Predict the mean target of the nearest training rows.

    Parameters
    ----------
    n_neighbors : how many rows vote. Rows that tie for the last places share them.
    weights : "uniform", "distance" for votes of 1 / distance, or a function of the distances
    metric, p, metric_params : as in scikit-learn. Euclidean, Manhattan and cosine are fastest.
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
        X, y = validate_data(self, X, y, multi_output=True, y_numeric=True, **self._checks())
        return self._remember(X, y, None)

    def predict(self, X: Any) -> Floats:
        """With X None, each training row's prediction from the others."""
        return self._votes(X).reshape(-1, *self._voters.y.shape[1:])


@stored("knn-classifier")
class KNeighborsClassifier(MultiOutputMixin, ClassifierMixin, _KNeighbors):
    """Predict the class that most of the nearest training rows have.

    Parameters
    ----------
    n_neighbors, weights, metric, p, metric_params, algorithm, leaf_size, n_jobs
        As in `KNeighborsRegressor`.

    Attributes
    ----------
    classes_, n_samples_fit_ : the sorted labels (a list, for several targets), and the rows' number
    certificate_ : NeighborsCertificate

    Examples
    --------
    >>> KNeighborsClassifier(2).fit([[1], [9], [50]], ["b", "a", "a"]).predict([[2]]).tolist()
    ['b']
    """

    classes_: Annotated[
        Any, StoredAs(Annotated[Array, Dims("classes")] | list[Annotated[Array, Dims("*")]])
    ]

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, multi_output=True, **self._checks())
        y = y.toarray() if sparse.issparse(y) else y
        check_classification_targets(y)
        if y.ndim == 1 or y.shape[1] == 1:
            labels, codes = np.unique(column_or_1d(y, warn=True), return_inverse=True)
            self.classes_: Any = labels
            return self._remember(X, codes, len(labels))
        self.classes_ = [np.unique(target) for target in y.T]
        return self._remember(
            X, np.column_stack(list(map(np.searchsorted, self.classes_, y.T))), None
        )

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote, for each target. The winner of a tie is one ulp ahead."""
        check_is_fitted(self)
        if self._voters.y.ndim == 1:  # one target
            return self._votes(X)
        each = zip(self._voters.y.T.astype(np.int64), map(len, self.classes_), strict=True)
        return [self._votes(X, Voters(self._voters.index, y, n, None)) for y, n in each]

    def predict(self, X: Any) -> Array:
        """With X None, each training row's prediction from the others."""
        shares = self.predict_proba(X)
        if self._voters.y.ndim == 1:  # one target
            return np.asarray(self.classes_[shares.argmax(axis=1)])
        pairs = zip(self.classes_, shares, strict=True)
        return np.column_stack([own[votes.argmax(axis=1)] for own, votes in pairs])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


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
