"""A mixture of Gaussians, p(x) = Σₖ wₖ·N(x | μₖ, Σₖ), fitted by the EM of em.py.

A start comes from a sample of the rows in standard units, and the floor under the covariances from
the data's own resolution. So a change of units changes the result only by those units.
"""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError, collect_warnings, counted, warn
from glassfit.core.parameters import COUNT, NOT_NEGATIVE, among, check_parameters, count
from glassfit.core.storage import stored
from glassfit.core.storage.marks import (
    Dims,
    FeatureCount,
    FeatureNames,
    FiniteFloats,
    Ge,
    NonNegativeInt,
)
from glassfit.estimators.kmeans import KMeans
from glassfit.learners.unsupervised.components import Components
from glassfit.learners.unsupervised.em import (
    EM,
    SHAPES,
    EMRun,
    MixtureCertificate,
    certify,
    least_variances,
)
from glassfit.learners.unsupervised.kmeans_seeding import seed_centers
from glassfit.numerics.blocks import ArrayRows, Block, Rows
from glassfit.numerics.distances import magnitude, require_resolution, squared_distances
from glassfit.numerics.inputs import over_partitions, query_rows, training_rows
from glassfit.numerics.threads import one_blas_thread
from glassfit.optimize.convergence import ConvergenceWarning
from glassfit.stats import likelihoods

STARTS = ("kmeans", "k-means++", "random", "random_from_data")
SAMPLED_ROWS, SAMPLED_PER_COMPONENT = 10_000, 200
GOLDEN = (np.sqrt(5) - 1) / 2


@stored("gaussian-mixture")
@dataclass(eq=False, repr=False)
class GaussianMixture(DensityMixin, BaseEstimator):
    """Describe the rows as draws from `n_components` Gaussians.

    Parameters
    ----------
    n_components : int, default 1
    covariance_type : "full", "tied" (one matrix for all), "diag" or "spherical"
    tol, max_iter : stop once the mean log-likelihood changes by less, or after so many steps
    reg_covar : "auto" or float
        A number is added to every variance, in the columns' own units. "auto" adds nothing, and
        keeps each component at least as wide as the spacing of the data's values.
    n_init, init_params, random_state : the number of starts, their kind ("kmeans", "k-means++",
        "random" or "random_from_data") and their seed
    weights_init, means_init, precisions_init : arrays that replace those of the start
    warm_start : whether a second `fit` goes on from the first
    verbose, verbose_interval : accepted from scikit-learn. Nothing is printed.

    Attributes
    ----------
    weights_, means_, covariances_, precisions_, precisions_cholesky_ : shaped as scikit-learn's
    lower_bounds_, lower_bound_ : the mean log-likelihood before each step, and the last of those
    converged_, n_iter_ : of the best start
    certificate_ : MixtureCertificate

    Examples
    --------
    >>> model = GaussianMixture(2, random_state=0).fit([[0], [1], [2], [10], [12], [14]])
    >>> np.sort(model.means_.ravel()).round(2), np.sort(model.covariances_.ravel()).round(2)
    (array([ 1., 12.]), array([0.67, 2.67]))
    """

    n_components: int = 1
    _: KW_ONLY
    covariance_type: str = "full"
    tol: float = 1e-3
    reg_covar: float | str = "auto"
    max_iter: int = 100
    n_init: int = 1
    init_params: str = "kmeans"
    weights_init: Any = None
    means_init: Any = None
    precisions_init: Any = None
    random_state: Any = None
    warm_start: bool = False
    verbose: int = 0
    verbose_interval: int = 10

    n_features_in_: FeatureCount = field(init=False)
    feature_names_in_: FeatureNames = field(init=False)
    weights_: Annotated[FiniteFloats, Dims("components"), Ge(0)] = field(init=False)
    means_: Annotated[FiniteFloats, Dims("components", "features")] = field(init=False)
    covariances_: FiniteFloats = field(init=False)
    precisions_: Floats = field(init=False)
    precisions_cholesky_: Floats = field(init=False)
    converged_: bool = field(init=False)
    n_iter_: NonNegativeInt = field(init=False)
    lower_bound_: float = field(init=False)
    lower_bounds_: list[float] = field(init=False)
    certificate_: MixtureCertificate = field(init=False)

    def fit(self, X: Any, y: Any = None) -> Self:
        going_on = self.warm_start and hasattr(self, "converged_")
        rows = training_rows(self, X, None, None, reset=not going_on, accept_sparse=False)
        self._check_settings(rows, going_on)
        try:
            with one_blas_thread():
                run = self._best_run(rows, going_on)
                self._publish(run.components)
        except np.linalg.LinAlgError as error:
            raise GlassfitError(
                "A component has collapsed onto too few distinct rows, so its covariance is "
                'singular. Leave reg_covar at "auto", raise it, or ask for fewer components.'
            ) from error
        self.converged_, self.n_iter_ = bool(run.converged), len(run.log_likelihoods)
        self.lower_bounds_, self.lower_bound_ = run.log_likelihoods, _reached(run)
        self.certificate_ = certify(run, "Raise max_iter or tol.")
        if self.max_iter and not run.converged:
            warn(self.certificate_.claim, ConvergenceWarning)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        return self.fit(X).predict(X)

    @over_partitions
    def predict(self, X: Any) -> Ints:
        """Each row's likeliest component."""
        return np.asarray(self._posterior(X)[1].argmax(axis=1))

    @over_partitions
    def predict_proba(self, X: Any) -> Floats:
        return self._posterior(X)[1]

    @over_partitions
    def score_samples(self, X: Any) -> Floats:
        """The logarithm of the density at each row."""
        return self._posterior(X)[0]

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood."""
        return float(self.score_samples(X).mean())

    def bic(self, X: Any) -> float:
        """The Bayesian information criterion: lower is better."""
        scores = np.asarray(self.score_samples(X))
        return likelihoods.bic(scores.sum(), self._n_parameters(), len(scores))

    def aic(self, X: Any) -> float:
        """Akaike's information criterion: lower is better."""
        return likelihoods.aic(self.score_samples(X).sum(), self._n_parameters())

    def sample(self, n_samples: int = 1) -> tuple[Floats, Ints]:
        """Random rows, in order of component, and the component of each."""
        check_is_fitted(self)
        COUNT.check("n_samples", n_samples)
        random, fitted = check_random_state(self.random_state), self._components()
        counts, drawn = random.multinomial(n_samples, self.weights_), []
        for mean, covariance, rows in zip(fitted.means, fitted.covariances, counts, strict=True):
            root = np.linalg.cholesky(np.diag(covariance) if fitted.is_diagonal else covariance)
            drawn.append(mean + random.standard_normal((rows, len(mean))) @ root.T)
        return np.vstack(drawn), np.repeat(np.arange(len(counts)), counts)

    def _check_settings(self, rows: Rows, going_on: bool) -> None:
        check_parameters(self, n_components=COUNT, n_init=COUNT, max_iter=count(0))
        check_parameters(self, covariance_type=among(SHAPES), init_params=among(STARTS))
        check_parameters(self, tol=NOT_NEGATIVE, reg_covar=among(["auto"]) | NOT_NEGATIVE)
        if rows.n_rows < (least := max(self.n_components, 2)):
            raise GlassfitError(
                f"A mixture of {counted(self.n_components, 'component')} needs {least:,} rows or "
                f"more, but there are only n_samples={rows.n_rows}."
            )
        now = (self.n_components, self._shape(rows.n_features))
        if going_on and (len(self.weights_), self.covariances_.shape) != now:
            raise GlassfitError("warm_start needs the same n_components and covariance_type.")

    def _best_run(self, rows: Rows, going_on: bool) -> EMRun:
        share = max(SAMPLED_ROWS, SAMPLED_PER_COMPONENT * self.n_components) / rows.n_rows
        parts, sizes = rows.reduce(partial(_sampled, share))
        require_resolution(max(sizes))
        sample, shape = np.concatenate(parts), self.covariance_type
        auto = self.reg_covar == "auto"
        em = EM(shape, least_variances(sample)) if auto else EM(shape, ridge=float(self.reg_covar))
        if going_on:
            return em.run(rows, self._components(), self.tol, self.max_iter, self.lower_bound_)
        random = check_random_state(self.random_state)
        starts = (self._start(em, sample, random) for _ in range(self.n_init))
        return max((em.run(rows, start, self.tol, self.max_iter) for start in starts), key=_reached)

    def _start(self, em: EM, X: Floats, random: np.random.RandomState) -> Components:
        given, k = self._given(X.shape[1]), self.n_components
        if len(given) == 3:
            return Components(**given)
        if self.init_params == "random":
            return replace(em.start(X, random.dirichlet(np.ones(k), len(X))), **given)
        centre, spread = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0)
        points = (X - centre) / spread
        seeds = (
            (given["means"] - centre) / spread if "means" in given else self._seeds(points, random)
        )
        nearest = np.eye(k)[squared_distances(points, seeds).argmin(axis=1)]
        em = replace(em, pooled_rows=1.0) if "means" in given else em  # one may be near few rows
        return replace(em.start(X, nearest), **{"means": centre + seeds * spread} | given)

    def _seeds(self, points: Floats, random: np.random.RandomState) -> Floats:
        k, seed = self.n_components, int(random.randint(1 << 31))
        if self.init_params != "kmeans":
            plus_plus = self.init_params == "k-means++"
            return seed_centers(ArrayRows.of(points), k, seed, plus_plus=plus_plus, in_memory=True)
        with collect_warnings():  # a start need not be a fixed point
            return KMeans(k, n_init=3, max_iter=30, random_state=seed).fit(points).cluster_centers_

    def _given(self, p: int) -> dict[str, Any]:
        """The parts of a start that the parameters fix."""
        k, given = self.n_components, {}
        if self.weights_init is not None:
            given["weights"] = weights = _array("weights_init", self.weights_init, (k,))
            if weights.min() < 0 or abs(weights.sum() - 1) > 1e-6:
                raise GlassfitError("weights_init must be 0 or more, and add up to 1.")
        if self.means_init is not None:
            given["means"] = _array("means_init", self.means_init, (k, p))
        if self.precisions_init is not None:
            own = self._expanded(_array("precisions_init", self.precisions_init, self._shape(p)), p)
            inverse = Components(np.full(k, 1 / k), np.zeros((k, p)), own)
            if not (inverse._is_consistent() and (own.ndim == 2 or np.allclose(own, own.mT))):
                raise GlassfitError("precisions_init must be symmetric and positive definite.")
            given["covariances"] = inverse.precisions
        return given

    def _shape(self, p: int) -> tuple[int, ...]:
        k = self.n_components
        shapes = {"full": (k, p, p), "tied": (p, p), "diag": (k, p), "spherical": (k,)}
        return shapes[self.covariance_type]

    def _expanded(self, own: Floats, p: int) -> Floats:
        """From scikit-learn's shape to a matrix or a diagonal for each component."""
        if self.covariance_type == "tied":
            return np.broadcast_to(own, (self.n_components, p, p))
        return np.repeat(own[:, None], p, axis=1) if own.ndim == 1 else own

    def _publish(self, fitted: Components) -> None:
        part: Any = {"tied": 0, "spherical": np.s_[:, 0]}.get(self.covariance_type, ...)
        roots = fitted.whitening if fitted.is_diagonal else fitted.whitening.mT
        self.weights_, self.means_ = fitted.weights, fitted.means
        self.covariances_, self.precisions_, self.precisions_cholesky_ = (
            np.array(array[part]) for array in (fitted.covariances, fitted.precisions, roots)
        )

    def _components(self) -> Components:
        covariances = self._expanded(self.covariances_, self.means_.shape[1])
        return Components(self.weights_, self.means_, covariances)

    def _posterior(self, X: Any) -> tuple[Floats, Floats]:
        X = query_rows(self, X, accept_sparse=False)
        ArrayRows.of(X).reduce(lambda block: magnitude(block.X), max)
        return self._components().posterior(X)

    def _n_parameters(self) -> int:
        return EM(self.covariance_type).parameters(self._components())

    def _is_consistent(self) -> bool:
        known = self.covariance_type in SHAPES and self.n_components == len(self.weights_)
        shapes = {a.shape for a in (self.covariances_, self.precisions_, self.precisions_cholesky_)}
        shaped = known and shapes == {self._shape(self.n_features_in_)}
        return shaped and self._components()._is_consistent()


def _reached(run: EMRun) -> float:
    return run.log_likelihoods[-1] if run.log_likelihoods else -np.inf


def _sampled(share: float, block: Block) -> tuple[list[Floats], list[float]]:
    """Multiples of the golden ratio pick rows evenly, and fall in step with no period of theirs."""
    places = (block.start + np.arange(len(block.X))) * GOLDEN % 1
    return [block.X[places < share]], [magnitude(block.X)]


def _array(name: str, given: Any, shape: tuple[int, ...]) -> Floats:
    if np.shape(given) != shape:
        raise GlassfitError(f"{name} must have the shape {shape}, not {np.shape(given)}.")
    checks = {"ensure_2d": False, "allow_nd": True, "copy": True, "input_name": name}
    return np.asarray(check_array(given, dtype=np.float64, **checks))
