"""The clusters' scores, of which a clustered sandwich is made, and how they vary by chance.

Let U be the weighted and whitened design, so UᵀU = I, and U_g = P·L a cluster's rows, where P has
orthonormal columns and L orthogonal rows. The squared length of such a row l, or *direction*, is an
eigenvalue λ of the cluster's block H_g of the hat matrix. With a gain a for each direction, and
Pearson residuals e, the cluster's score is s_g = Σ a·(pᵀe)·l.

For estimates with whitened gradients C, let v = a·Cᵀl and B_g = Σ v·lᵀ. If rows are independent,
two clusters' scores have the covariance Γ_gh = [g = h]·Σ v·vᵀ − B_g·B_hᵀ. A shock that all rows of
cluster h share, with loadings m, moves the estimates by Cᵀt_h, where t_h = U_hᵀm, and moves s_g by
[g = h]·Σ v·(pᵀm) − B_g·t_h. None of this depends on the residuals.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Floats, Ints
from glassfit.numerics.threads import check_interrupt
from glassfit.stats.covariance import Meat
from glassfit.stats.influence import LEAST_SLACK

# Scores of different clusters are correlated only through the fit. That counts where few clusters
# decide, so it is worked out among the weightiest: so many, or fewer for a test of many estimates.
MOST_PAIRED, MOST_PAIRED_SCORES = 100, 1500
LEAST_SQUARE = 1e-18  # of a direction's length
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(32)


@dataclass(frozen=True, eq=False)
class ClusterDirections:
    """The directions of all clusters, with each cluster's together."""

    rows: Floats  # l
    residuals: Floats  # pᵀe
    shocks: Floats  # pᵀm
    starts: Ints  # of each cluster
    clusters: Ints  # of each direction

    @classmethod
    def of(cls, design: Floats, residuals: Floats, shocks: Floats, clusters: Ints) -> Self:
        """Take U, e and m. Clusters of one size are decomposed together."""
        sizes, order = np.bincount(clusters), np.argsort(clusters, kind="stable")
        firsts, both = np.cumsum(sizes) - sizes, np.column_stack([residuals, shocks])
        rows, projections, ranks = [], [], []
        for size in np.unique(sizes):
            check_interrupt()
            members = order[firsts[sizes == size, None] + np.arange(size)]
            own, projected = _decomposed(design[members], both[members])
            rows.append(own.reshape(-1, design.shape[1]))
            projections.append(projected.reshape(-1, 2))
            ranks += [own.shape[1]] * len(members)
        residuals, shocks = np.vstack(projections).T
        owners = np.argsort(sizes, kind="stable").astype(np.int64).repeat(ranks)
        return cls(np.vstack(rows), residuals, shocks, np.cumsum([0, *ranks[:-1]]), owners)

    @cached_property
    def slack(self) -> Floats:
        """1 − λ, which is exactly 0 in a direction that its cluster alone determines."""
        slack = 1 - np.vecdot(self.rows, self.rows)
        return np.where(slack > LEAST_SLACK, slack, 0)

    @cached_property
    def unbiased_gains(self) -> Floats:
        """Those of CR2, which enlarges each cluster's residuals by (I − H_g)^−½."""
        return np.asarray(np.where(self.slack > 0, self.slack, np.inf) ** -0.5)

    @cached_property
    def _pulls(self) -> Floats:
        """t, for each cluster."""
        return self._by_cluster(self.rows * self.shocks[:, None])

    @cached_property
    def _pull_root(self) -> Floats:
        """A root of Σ t·tᵀ, with no more rows than there are coefficients."""
        return np.asarray(np.linalg.qr(self._pulls, mode="r"))

    def meat(self, gains: Floats | float) -> Meat:
        scores = self._by_cluster(self.rows * (gains * self.residuals)[:, None])
        return Meat(scores.T @ scores, list(self.rows[self.slack == 0]))

    def most_shaken(self, whitened: Floats) -> Floats:
        """Return the combination of these estimates that shocks to whole clusters move most."""
        basis = np.linalg.qr(whitened.T)[0]
        return np.asarray(basis @ np.linalg.svd(self._pull_root @ basis, full_matrices=False)[2][0])

    def moments(self, whitened: Floats, gains: Floats | float) -> tuple[float, float]:
        """Return a sandwich's mean over the true covariance, and its degrees of freedom.

        Both are for independent rows. The degrees of freedom are those of the Wishart distribution
        whose entries' variances have the same sum, which here is Σ tr(Γ_gh²) + tr(Γ_gh)².
        """
        k = len(whitened)
        loadings = self.rows @ np.linalg.qr(whitened.T)[0] * np.reshape(gains, (-1, 1))
        own = loadings * np.sqrt(self.slack)[:, None]  # Γ_gg is the Gram matrix of its part
        traces = self._by_cluster(np.vecdot(own, own))
        grams = (one.mT @ one if k < one.shape[1] else one @ one.mT for one in self._stacks(own))
        squares = sum(np.vdot(gram, gram) for gram in grams)
        paired, B = self._weightiest(loadings, traces)
        cross, each = (B @ B.T).reshape(len(paired), k, len(paired), k), np.arange(len(paired))
        cross[each, :, each] = 0
        between = np.einsum("gsht,gths->", cross, cross) + np.sum(np.einsum("gshs->gh", cross) ** 2)
        mean, variance = traces.sum() / k, traces @ traces + squares + between
        return float(mean), float(k * (k + 1) * mean**2 / variance)

    def null_distribution(
        self, whitened: Floats, gains: Floats | float, shock: float, unseen: float = 0
    ) -> "NullT":
        """Return that of one estimate's t, if clusters have shocks of this variance.

        The estimate may also vary in other directions, by the `unseen` multiple of its variance.
        """
        unit = whitened / np.linalg.norm(whitened)
        loadings = self.rows @ unit * gains
        kept = self._by_cluster(loadings * self.shocks * self.slack)
        own = self._by_cluster(loadings**2 * self.slack) + shock * kept**2
        paired, B = self._weightiest(loadings[:, None], own)
        # The estimate comes first, as a score that no cluster has to itself, and has B = −C.
        direct = np.diag(np.append(0, self._by_cluster(loadings * self.shocks)[paired]))
        B, pulls = np.vstack([-unit, B]), np.vstack([0 * unit, self._pulls[paired]])
        mixed, spread = direct @ pulls @ B.T, B @ self._pull_root.T
        joint = shock * (direct**2 - mixed - mixed.T + spread @ spread.T)
        joint[0, 0] += 1 + unseen
        joint[1:, 1:] += np.diag(self._by_cluster(loadings**2)[paired]) - B[1:] @ B[1:].T
        values, vectors = np.linalg.eigh(joint)
        return NullT(vectors * np.sqrt(values.clip(0)), float(np.delete(own, paired).sum()))

    def _weightiest(self, loadings: Floats, weights: Floats) -> tuple[Ints, Floats]:
        """Return the clusters whose scores weigh most, and their B_g one above the other."""
        most = np.clip(MOST_PAIRED_SCORES // loadings.shape[1], 1, MOST_PAIRED)
        paired, ends = np.argsort(-weights)[:most], np.append(self.starts[1:], len(self.rows))
        spans = map(slice, self.starts[paired], ends[paired])
        return paired, np.vstack([loadings[span].T @ self.rows[span] for span in spans])

    def _by_cluster(self, values: Floats) -> Floats:
        return np.asarray(self._members @ values)

    @cached_property
    def _members(self) -> sparse.csr_array:
        count = len(self.rows)
        return sparse.csr_array((np.ones(count), np.arange(count), np.append(self.starts, count)))

    def _stacks(self, values: Floats) -> Iterator[Floats]:
        """Yield clusters × directions × columns, for each run of clusters of one rank."""
        ranks = np.diff(self.starts, append=len(values))
        firsts = np.flatnonzero(np.diff(ranks, prepend=0))
        for rank, run in zip(ranks[firsts], np.split(values, self.starts[firsts[1:]]), strict=True):
            yield run.reshape(-1, rank, values.shape[1])


def _decomposed(U: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Return L and Pᵀ·values for a stack of clusters, by the smaller of their two Gram matrices."""
    if U.shape[1] <= U.shape[2]:
        P = np.linalg.eigh(U @ U.mT)[1]
        return P.mT @ U, P.mT @ values
    squares, vectors = np.linalg.eigh(U.mT @ U)
    # A length of nearly 0 is mostly rounding, but it cancels wherever a projection is used.
    lengths = np.sqrt(squares.clip(LEAST_SQUARE))[:, :, None]
    return lengths * vectors.mT, vectors.mT @ (U.mT @ values) / lengths


@dataclass(frozen=True, eq=False)
class NullT:
    """The distribution of t = b / √(Σ s² + rest), where (b, s) = root·z for standard normal z."""

    root: Floats
    rest: float  # what the many slight clusters add, which hardly varies

    def beyond(self, critical: float) -> float:
        """Return the chance that |t| is larger.

        b² − c²·Σ s² is a sum of squared normals of which only one has a positive weight. Craig's
        form of the normal tail then makes the chance an integral over a quarter circle.
        """
        estimate, scores = self.root[0], self.root[1:]
        weights = np.linalg.eigvalsh(np.outer(estimate, estimate) - critical**2 * scores.T @ scores)
        if weights[-1] <= 0:
            return 0.0
        scale = weights[-1] * np.sin(np.pi / 4 * (_NODES + 1)) ** 2
        logs = np.log1p(np.outer(1 / scale, (-weights[:-1]).clip(0))).sum(axis=1)
        return float(_NODE_WEIGHTS @ np.exp(-(logs + critical**2 * self.rest / scale) / 2) / 2)
