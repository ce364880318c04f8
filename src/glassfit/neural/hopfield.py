"""A Hopfield network: a memory that is addressed by its content.

N units, each +1 or −1, are joined by symmetric weights W with a zero diagonal. One at a time, a
unit takes the sign of its field hᵢ = Σⱼ Wᵢⱼ·sⱼ, and stays as it is if that is zero. A flip lowers
the energy E = −½·sᵀWs by 2·|hᵢ|, so recall ends, at a state that no single flip improves.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import Certificate, GlassfitError, warn
from glassfit.core.parameters import among, check_parameters
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, FiniteFloats, IsDim, NonNegativeInt, PositiveInt

ZERO_FIELD = 1e-10  # a smaller field is a tie that rounding has disturbed


def hebb(patterns: Floats) -> Floats:
    """W = Σ ξξᵀ / N: units that agree in the patterns pull each other into agreement."""
    return patterns.T @ patterns / float(patterns.shape[1])


def storkey(patterns: Floats) -> Floats:
    """Hebb's rule, less what the weights so far already say about each new pattern."""
    n = patterns.shape[1]
    weights = np.zeros((n, n))
    for pattern in patterns:
        said = np.outer(pattern, weights @ pattern)
        # Wᵢⱼ's own share of the two fields is left out, which adds 2·Wᵢⱼ back.
        weights += (np.outer(pattern, pattern) - said - said.T + 2 * weights) / n
        np.fill_diagonal(weights, 0)
    return weights


def pseudoinverse(patterns: Floats) -> Floats:
    """The projection onto the span of the patterns, which copes with patterns that are alike."""
    return np.linalg.pinv(patterns, rcond=1e-10) @ patterns


RULES = {rule.__name__: rule for rule in (hebb, storkey, pseudoinverse)}


def settle(weights: Floats, states: Floats) -> Iterator[Floats]:
    """Update the rows of `states` in place, unit by unit, yielding them after every change."""
    changed = True
    while changed:
        changed = False
        for unit, incoming in enumerate(weights):
            opposed = (states @ incoming) * states[:, unit] < -ZERO_FIELD
            if opposed.any():
                states[opposed, unit] *= -1
                changed = True
                yield states


@stored("hopfield-certificate")
@dataclass(frozen=True)
class HopfieldCertificate(Certificate):
    fixed_points: NonNegativeInt  # how many of the patterns recall leaves unchanged


def certify(weights: Floats, patterns: Floats) -> HopfieldCertificate:
    fixed = int((patterns @ weights * patterns >= -ZERO_FIELD).all(axis=1).sum())
    if np.abs(weights).max() < ZERO_FIELD:
        claim = "The patterns cancel out: every weight is zero, so recall corrects nothing."
        return HopfieldCertificate(False, claim, fixed)
    claim = f"{fixed:,} of the {len(patterns):,} patterns are fixed points of recall."
    return HopfieldCertificate(fixed == len(patterns), claim, fixed)


@stored("hopfield")
@dataclass(eq=False, repr=False)
class HopfieldNetwork(BaseEstimator):
    """Stores rows of ±1, and restores them from damaged copies.

    Parameters
    ----------
    rule : {"hebb", "storkey", "pseudoinverse"}
        In order of how many patterns they hold.

    Attributes
    ----------
    weights_, certificate_ : ndarray, HopfieldCertificate
        The matrix W, and how many of the patterns it holds.

    Examples
    --------
    >>> HopfieldNetwork().fit([[1, 1, -1, -1]]).recall([-1, 1, -1, -1])
    array([ 1,  1, -1, -1])
    """

    rule: str = "hebb"

    n_features_in_: Annotated[PositiveInt, IsDim("units")] = field(init=False)
    weights_: Annotated[FiniteFloats, Dims("units", "units")] = field(init=False)
    certificate_: HopfieldCertificate = field(init=False)

    def fit(self, patterns: ArrayLike, y: None = None) -> Self:
        check_parameters(self, rule=among(RULES))
        rows = _signs(patterns)
        weights = RULES[self.rule](rows)
        weights = (weights + weights.T) / 2  # exactly symmetric, whatever the rounding
        np.fill_diagonal(weights, 0)
        self.weights_, self.n_features_in_ = weights, len(weights)
        self.certificate_ = certify(weights, rows)
        if not self.certificate_.proved:
            other = "" if self.rule == "pseudoinverse" else ', or use rule="pseudoinverse"'
            warn(f"{self.certificate_.claim} Store fewer patterns{other}.")
        return self

    def recall(self, patterns: ArrayLike) -> Ints:
        """The fixed point that each pattern settles into, in the shape that was given."""
        states = self._states(patterns)
        for _ in settle(self.weights_, states):
            pass
        return states.astype(np.int64).reshape(np.shape(patterns))

    def recall_path(self, pattern: ArrayLike) -> Ints:
        """One pattern's way to its fixed point: the start, then a row for each flip."""
        state = self._states(pattern)
        if len(state) != 1:
            raise GlassfitError(f"recall_path follows one pattern, and was given {len(state):,}.")
        path = [state[0].copy(), *(now[0].copy() for now in settle(self.weights_, state))]
        return np.array(path, dtype=np.int64)

    def energy(self, patterns: ArrayLike) -> Any:
        """−½·sᵀWs: a number for one pattern, an array for rows of them."""
        states = self._states(patterns)
        energies = -0.5 * (states @ self.weights_ * states).sum(axis=1)
        return energies if np.ndim(patterns) == 2 else float(energies[0])

    def _is_consistent(self) -> bool:
        """With other weights, recall might never end."""
        return np.array_equal(self.weights_, self.weights_.T) and not self.weights_.diagonal().any()

    def _states(self, patterns: ArrayLike) -> Floats:
        check_is_fitted(self)
        states = _signs(patterns)
        if states.shape[1] != self.n_features_in_:
            raise GlassfitError(
                f"The network has {self.n_features_in_:,} units, "
                f"but these patterns have {states.shape[1]:,}."
            )
        return states


def _signs(patterns: ArrayLike) -> Floats:
    """A copy of the patterns, as rows."""
    rows: Floats = np.atleast_2d(
        check_array(patterns, dtype=np.float64, ensure_2d=False, allow_nd=True, copy=True)
    )
    if rows.ndim > 2:
        raise GlassfitError("Each pattern is one row. Flatten images with X.reshape(len(X), -1).")
    if (others := rows[np.abs(rows) != 1]).size:
        raise GlassfitError(
            f"Patterns hold only +1 and −1, not {others[0]:g}. For 0 and 1, pass 2 * X - 1."
        )
    return rows
