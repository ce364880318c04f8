"""k-means: the centres c that minimise the inertia Σ w·min_j |x − c_j|².

Lloyd's algorithm runs from several k-means++ starts, each to a fixed point: every row is with its
nearest centre, and every centre is the mean of its rows. The lowest of these is kept. It need not
be the lowest of all, which no practical method can promise.
"""

from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.diagnostics import GlassfitError, warn
from glassfit.core.parameters import COUNT, among, check_parameters, number
from glassfit.core.storage import stored
from glassfit.core.storage.marks import (
    OPTIONAL,
    Dims,
    FeatureCount,
    FeatureNames,
    FiniteFloats,
    Ge,
    Lt,
    NonNegativeInt,
)
from glassfit.learners.unsupervised.kmeans import STARTS, best_run, in_memory, labels_of, largest
from glassfit.learners.unsupervised.kmeans_lloyd import KMeansCertificate, LloydRun, certify
from glassfit.learners.unsupervised.kmeans_seeding import seed_centers
from glassfit.learners.unsupervised.kmeans_tally import tally_rows
from glassfit.numerics.blocks import ArrayRows, Block, Rows
from glassfit.numerics.distances import (
    magnitude,
    squared_distances,
)
from glassfit.numerics.inputs import on_dask, over_partitions, training_rows
from glassfit.optimize.convergence import ConvergenceWarning

SEEDINGS = ("k-means++", "random")


@stored("kmeans")
@dataclass(eq=False, repr=False)
class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Group rows around `n_clusters` centres.

    Parameters
    ----------
    n_clusters : int, default 8
    init : "k-means++", "random", a function of (X, n_clusters, random_state) that gives centres,
        or an array of centres, from which there is one start
    n_init, random_state : the number of starts ("auto" is 10), and their seed
    max_iter, tol : the most steps. With `tol` above 0 a run stops short, as scikit-learn's does.
    algorithm : accepted from scikit-learn and not used, as its choices take the same steps
    verbose, copy_x : accepted from scikit-learn. Nothing is printed, and X is never written to.
    trace : whether `trace_` keeps the winning run's centres, as steps × clusters × features

    Attributes
    ----------
    cluster_centers_, cluster_sizes_ : each cluster's centre, and its total weight
    labels_ : each row's cluster, if the rows are in memory
    inertia_, n_iter_ : the winning run's sum of squares, and its steps
    certificate_ : KMeansCertificate

    Examples
    --------
    >>> model = KMeans(2, random_state=0).fit([[0], [1], [2], [10], [11], [12]])
    >>> np.sort(model.cluster_centers_.ravel()).round(2), round(model.inertia_, 2)
    (array([ 1., 11.]), 4.0)
    """

    n_clusters: int = 8
    _: KW_ONLY
    init: Any = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 1000
    tol: float = 0.0
    random_state: Any = None
    algorithm: str = "lloyd"
    trace: bool = False
    verbose: int = 0
    copy_x: bool = True

    n_features_in_: FeatureCount = field(init=False)
    feature_names_in_: FeatureNames = field(init=False)
    cluster_centers_: Annotated[FiniteFloats, Dims("clusters", "features")] = field(init=False)
    cluster_sizes_: Annotated[Floats, Dims("clusters")] = field(init=False)
    labels_: Annotated[Ints, Dims("*"), Ge(0), Lt("clusters"), OPTIONAL] = field(init=False)
    inertia_: float = field(init=False)
    n_iter_: NonNegativeInt = field(init=False)
    certificate_: KMeansCertificate = field(init=False)
    trace_: Annotated[Floats, Dims("*", "clusters", "features"), OPTIONAL] = field(init=False)
    _sklearn_output_config: Annotated[dict[str, str], OPTIONAL] = field(init=False)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        rows = training_rows(self, X, None, sample_weight)
        self._check_settings(rows)
        run = self._best_run(rows)
        self.cluster_centers_, self.cluster_sizes_ = run.centers, run.tally.sizes
        self.inertia_, self.n_iter_ = run.tally.inertia, min(run.passes, self.max_iter)
        self.certificate_ = certify(run, self.max_iter)
        self._keep("trace_", np.array(run.trace) if self.trace else None)
        self._keep("labels_", self._labels(rows) if in_memory(rows) else None)
        if not self.certificate_.proved:
            warn(self.certificate_.claim, ConvergenceWarning)
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the first batch. After that, a centre is the mean of all rows it was ever given.

        `labels_`, `inertia_` and the certificate's figures describe the latest batch.
        """
        if not hasattr(self, "cluster_centers_"):
            return self.fit(X, y, sample_weight)
        rows = self._rows(X, sample_weight)
        batch = tally_rows(rows, self.cluster_centers_)
        seen = batch._replace(sizes=self.cluster_sizes_ + batch.sizes)
        self.cluster_centers_ = self.cluster_centers_ + seen.mean(batch.offsets)
        self.cluster_sizes_, self.labels_ = seen.sizes, self._labels(rows)
        batch = tally_rows(rows, self.cluster_centers_)
        self.inertia_, self.n_iter_ = batch.inertia, self.n_iter_ + 1
        claim = "The centres are running means over batches, and need not be a fixed point."
        self.certificate_ = KMeansCertificate(False, claim, batch.shift, seen.empty)
        if hasattr(self, "trace_"):
            self.trace_: Floats = np.concatenate([self.trace_, [self.cluster_centers_]])
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Ints:
        self.fit(X, y, sample_weight)
        return self.predict(X) if on_dask(X) else self.labels_

    @over_partitions
    def predict(self, X: Any) -> Ints:
        """Each row's nearest centre; of equally near ones, the first."""
        return self._labels(self._rows(X))

    @over_partitions
    def transform(self, X: Any) -> Floats:
        """The distance from each row to each centre."""
        rows = self._rows(X)
        return np.concatenate(rows.reduce(partial(_distances, self.cluster_centers_)))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of these rows, so that higher is better."""
        return -tally_rows(self._rows(X, sample_weight), self.cluster_centers_).inertia

    def _check_settings(self, rows: Rows) -> None:
        n_init, tol = among(["auto"]) | COUNT, number(lambda x: x >= 0, "a number, 0 or more")
        check_parameters(self, n_clusters=COUNT, max_iter=COUNT, n_init=n_init, tol=tol)
        if rows.n_rows < self.n_clusters:
            raise GlassfitError(
                f"n_clusters is {self.n_clusters:,}, but there are only n_samples={rows.n_rows} "
                "rows. Ask for fewer clusters."
            )

    def _best_run(self, rows: Rows) -> LloydRun:
        n_init = STARTS if self.n_init == "auto" else int(self.n_init)
        starts = n_init if isinstance(self.init, str) or callable(self.init) else 1
        start, random = partial(self._start, rows), check_random_state(self.random_state)
        return best_run(
            rows, start, starts, random, max_iter=self.max_iter, tol=self.tol, trace=self.trace
        )

    def _start(self, rows: Rows, seed: int) -> Floats:
        k, init = self.n_clusters, self.init
        if isinstance(init, str):
            among(SEEDINGS).check("init", init)
            plus_plus = init == "k-means++"
            return seed_centers(rows, k, seed, plus_plus=plus_plus, in_memory=in_memory(rows))
        if callable(init):
            if not isinstance(rows, ArrayRows):
                raise GlassfitError(
                    "A function as init needs the rows in memory. Give its centres."
                )
            init = init(rows.data.X, k, random_state=np.random.RandomState(seed % (1 << 32)))
        if np.shape(init) != (k, rows.n_features):
            raise GlassfitError(
                f"init must have one row for each cluster and one column for each feature: "
                f"{(k, rows.n_features)}, not {np.shape(init)}."
            )
        centers: Floats = check_array(init, dtype=np.float64, copy=True, input_name="init")
        magnitude(centers)
        return centers

    def _keep(self, name: str, value: Array | None) -> None:
        """Set an attribute that only some fits have, or drop what an earlier fit left there."""
        self.__dict__.pop(name, None)
        if value is not None:
            setattr(self, name, value)

    def _rows(self, X: Any, sample_weight: Any = None) -> Rows:
        check_is_fitted(self)
        rows = training_rows(self, X, None, sample_weight, reset=False)
        largest(rows)
        return rows

    def _labels(self, rows: Rows) -> Ints:
        return labels_of(rows, self.cluster_centers_)

    def _is_consistent(self) -> bool:
        return self.cluster_centers_.size > 0

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _distances(centers: Floats, block: Block) -> list[Floats]:
    return [np.sqrt(squared_distances(block.X, centers))]
