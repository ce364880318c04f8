"""The mean log loss, for logistic regression under an L1 penalty.

Two classes have one row of coefficients, and the first class scores 0. More have a row each, as the
penalty would otherwise depend on which came first. With probabilities p and one-hot labels y,

    −∇ₖ = Σ w·(yₖ − pₖ)·z      Hₖₗ = Σ w·pₖ·([k = l] − pₗ)·z·zᵀ      −F*(q − y) = Σ w·entropy(q)
"""

from typing import Any

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Floats, Ints
from glassfit.learners.linear.glm.logistic_loss import LEAST_SCORE
from glassfit.learners.linear.sparse.factored import HessianFactor
from glassfit.learners.linear.sparse.penalty import Dual, Penalty, State
from glassfit.learners.linear.sparse.squared_loss import ROUNDING
from glassfit.numerics.blocks import Block


class LogLoss:
    """`data.y` holds class codes. The rows of `A` are X's columns, and then the intercept's."""

    is_quadratic = False

    def __init__(self, data: Block, n_classes: int, intercept: bool) -> None:
        self.shares, self.intercept = data.weights / data.weights.sum(), intercept
        self.labels = (np.arange(n_classes)[:, None] == data.y).astype(np.float64)
        self.shape = (1 if n_classes == 2 else n_classes, data.X.shape[1] + 1)
        ones = np.full((1, len(self.shares)), float(intercept))
        self.A: Any
        self.is_sparse = sparse.issparse(data.X)
        if self.is_sparse:
            self.centre = np.zeros(data.X.shape[1])
            self.A = sparse.csr_array(sparse.vstack([data.X.T, sparse.csr_array(ones)]))
        else:
            self.centre = self.shares @ data.X * intercept
            self.A = np.ascontiguousarray(np.vstack([(data.X - self.centre).T, ones]))
        self.norms = np.tile(np.sqrt(self.A**2 @ self.shares), self.shape[0])

    def penalty(self, alpha: float, l1_ratio: float) -> Penalty:
        factors = np.ones(self.shape)
        factors[:, -1] = 0
        return Penalty.of(alpha, l1_ratio, factors.ravel())

    def null_model(self) -> Floats:
        theta, logs = np.zeros(self.shape), np.log(self.labels @ self.shares)
        theta[:, -1] = (logs - logs[0])[-len(theta) :] * self.intercept
        return theta.ravel()

    def coefficients(self, beta: Floats) -> tuple[Floats, Floats]:
        """Return them in the user's units. Past two classes the intercepts sum to 0."""
        theta = beta.reshape(self.shape)
        intercept = theta[:, -1] - theta[:, :-1] @ self.centre
        return theta[:, :-1].copy(), intercept - intercept.mean() * (len(theta) > 1)

    def coordinates(self, coef: Floats, intercept: Floats) -> Floats:
        return np.column_stack([coef, (intercept + coef @ self.centre) * self.intercept]).ravel()

    def at(self, beta: Floats) -> State:
        theta, scores = beta.reshape(self.shape), np.zeros(self.labels.shape)
        used = np.flatnonzero(theta.any(axis=0))
        scores[-len(theta) :] = theta[:, used] @ self.A[used]
        scores -= scores.max(axis=0)
        p = np.exp(np.maximum(scores, LEAST_SCORE))
        total = p.sum(axis=0)
        p /= total
        loss = self.shares @ (np.log(total) - (scores * self.labels).sum(axis=0))
        return State(beta, float(loss), self._correlations(p), self._dual(p, beta), p)

    def _correlations(self, p: Floats) -> Floats:
        residuals = ((self.labels - p) * self.shares)[-self.shape[0] :]
        return np.asarray(self.A.dot(residuals.T).T.ravel())

    def _dual(self, p: Floats, beta: Floats) -> Dual:
        """A free intercept needs residuals that sum to 0: move p as its Newton step would."""
        q = p
        if self.intercept:
            weighted = p * self.shares
            totals = weighted.sum(axis=1)
            H, wanted = np.diag(totals) - weighted @ p.T, self.labels @ self.shares - totals
            step = np.append(0, np.linalg.lstsq(H[1:, 1:], wanted[1:])[0])
            q = p * (1 + step[:, None] - step @ p) if np.ptp(step) < 1 else p

        def entropy(s: float) -> float:
            mixed = s * q + (1 - s) * self.labels
            return -float((mixed * np.log(np.maximum(mixed, 1e-300))).sum(axis=0) @ self.shares)

        return Dual(self._correlations(q), ROUNDING * self.norms, entropy)

    def hessian(self, state: State, rows: Ints, columns: Ints) -> Floats:
        """Return the Hessian of a whole working set, so `rows` are `columns`."""
        classes, features = np.divmod(rows, self.shape[1])
        p, Z = state.fitted[-self.shape[0] :], self.A[features]
        if len(p) == 1:
            return _products(Z * np.sqrt(self.shares * p[0] * state.fitted[0]))
        own = {k: np.flatnonzero(classes == k) for k in np.unique(classes)}
        parts = [Z[members] * (np.sqrt(self.shares) * p[k]) for k, members in own.items()]
        order, H = np.concatenate(list(own.values())), np.empty((len(rows), len(rows)))
        H[np.ix_(order, order)] = -_products((sparse if self.is_sparse else np).vstack(parts))
        for k, members in own.items():
            others = np.delete(p, k, axis=0).sum(axis=0)  # 1 − p would lose a sure row's digits
            H[np.ix_(members, members)] = _products(
                Z[members] * np.sqrt(self.shares * p[k] * others)
            )
        return H

    def factor(self, state: State, members: Ints) -> HessianFactor:
        classes, features = np.divmod(members, self.shape[1])
        p, Z, n = state.fitted[-self.shape[0] :], self.A[features], len(self.shares)
        if len(p) == 1:
            V = Z * np.sqrt(self.shares * p[0] * state.fitted[0])
            return HessianFactor(sparse.csr_array(V), np.ones(n))
        places = Z.indices + n * np.repeat(classes, np.diff(Z.indptr))  # in p, flattened
        values, own = Z.data * np.sqrt(self.shares)[Z.indices], p.ravel()[places]
        within = sparse.csr_array((values * np.sqrt(own), places, Z.indptr), (len(members), p.size))
        across = sparse.csr_array((values * own, Z.indices, Z.indptr), Z.shape)
        return HessianFactor.of_difference(within, across)


def _products(V: Any) -> Floats:
    return np.asarray((V @ V.T).toarray() if sparse.issparse(V) else np.dot(V, V.T))
