"""The rule of every model that is linear in a basis: ŷ = b + w·φ(x), or a softmax of such sums."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from glassfit.diagnostics import Certificate
from glassfit.features.encoder import Encoder
from glassfit.linear.curves.polynomial_basis import PolynomialBasis
from glassfit.linear.curves.spline_basis import SplineBasis
from glassfit.numerics.arrays import Floats
from glassfit.storage import stored

Basis = PolynomialBasis | SplineBasis
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def features(encoder: Encoder, basis: Basis | None, X: Floats) -> Floats:
    """φ(x): the indicators as they are, and then the numbers, through the basis if there is one."""
    numbers = X[:, encoder.numbers] if basis is None else _tamed(encoder, basis, X)
    return np.ascontiguousarray(np.hstack([X[:, encoder.indicators], numbers]))


def feature_names(encoder: Encoder, basis: Basis | None) -> list[str]:
    names = encoder.names(encoder.numbers)
    if isinstance(basis, PolynomialBasis):
        names = [_monomial(names, powers) for powers in basis.exponents]
    elif basis is not None:
        pieces = zip(names, basis.widths, strict=True)
        names = [f"{name}, piece {k + 1}" for name, width in pieces for k in range(width)]
    return encoder.names(encoder.indicators) + names


def _monomial(names: list[str], powers: list[int]) -> str:
    return " × ".join(
        name + (str(power).translate(_SUPERSCRIPTS) if power > 1 else "")
        for name, power in zip(names, powers, strict=True)
        if power
    )


def _tamed(encoder: Encoder, basis: Basis, X: Floats) -> Floats:
    """The basis inside the training range, and a straight line outside it.

    The line leaves the edge with the slope that the curve had over the last quarter of the range.
    The slope at the very edge would not do: that is where a polynomial is wildest.
    """
    j, reach = encoder.numbers, encoder.reach(X)
    values, edge = X[:, j], X[:, j].clip(encoder.low[j], encoder.high[j])
    terms = basis.transform(edge)
    if (outside := reach > 0).any():
        steps = reach[outside, None]
        inner = edge[outside] - (values - edge)[outside] / steps
        terms[outside] += steps * (terms[outside] - basis.transform(inner))
    return terms


def outputs(sums: Floats, classes: bool) -> Floats:
    """From rows × sums to numbers, or to probabilities. Two classes share one sum."""
    if not classes:
        return sums[:, 0]
    scores = np.hstack([np.zeros_like(sums), sums]) if sums.shape[1] == 1 else sums
    return np.asarray(softmax(scores, axis=1))


@stored("weighted-sum-rule")
@dataclass(frozen=True, kw_only=True)
class WeightedSum:
    basis: Basis | None
    coef: Floats  # sums × features; without a basis, in the table's own units
    intercept: Floats
    classes: bool
    certificate: Certificate
    # A linear model without a penalty keeps its `summary()`'s figures too.
    stderr: Floats | None = None
    df: float = math.inf
    statistics: dict[str, float] = field(default_factory=dict)

    def sums(self, encoder: Encoder, X: Floats) -> Floats:
        return features(encoder, self.basis, X) @ self.coef.T + self.intercept

    def predict(self, encoder: Encoder, X: Floats) -> Floats:
        return outputs(self.sums(encoder, X), self.classes)
