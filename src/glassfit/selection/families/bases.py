"""The columns that a linear learner sees, and its weights on them as terms.

The columns are the encoder's indicators as they are, and then its numbers, through the basis if
there is one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.model.features.categories import Indicators
from glassfit.model.features.encoder import Encoder
from glassfit.model.features.numbers import WholeNumbers
from glassfit.model.features.variable import Variable, varying
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.levels import Levels, NumberLevels
from glassfit.model.terms.line import Line
from glassfit.model.terms.polynomial import Polynomial
from glassfit.model.terms.term import Term


def features(encoder: Encoder, basis: Any, X: Floats) -> Floats:
    numbers = X[:, encoder.numbers] if basis is None else _continued(encoder, basis, X)
    return np.ascontiguousarray(np.hstack([X[:, encoder.indicators], numbers]))


def _continued(encoder: Encoder, basis: Any, X: Floats) -> Floats:
    """The basis, continued past the training range as the model's terms will be."""
    values, low, high = (part[..., encoder.numbers] for part in (X, encoder.low, encoder.high))
    edge = values.clip(low, high)
    reach = 4 * (np.abs(values - edge) / (high - low)).max(axis=1)
    columns: Floats = basis.transform(edge)
    if (outside := reach > 0).any():
        steps = reach[outside, None]
        inner = edge[outside] - (values - edge)[outside] / steps
        columns[outside] += steps * (columns[outside] - basis.transform(inner))
    return columns


def in_user_units(encoder: Encoder, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
    """Convert a fit to the standardised columns into one to the columns as they are."""
    centre, scale = features(encoder, None, np.array([encoder.centre, encoder.scale]))
    return coef / scale, intercept - (coef / scale) @ centre


def lines(numbers: Sequence[Variable], basis: None, weights: Floats) -> list[Term]:
    return [Line(*pair) for pair in zip(numbers, weights, strict=True)]


def polynomials(numbers: Sequence[Variable], basis: Any, weights: Floats) -> list[Term]:
    """One term for each set of numbers that are multiplied together."""
    products = defaultdict(list)
    for row, (exponents, _) in enumerate(zip(basis.exponents, weights, strict=True)):
        products[tuple(np.flatnonzero(exponents).tolist())].append(row)

    def term(used: list[int], rows: list[int]) -> Term:
        degrees = basis.exponents[np.ix_(rows, used)]
        recurrence = basis.recurrence[: degrees.max(), :, used]
        return Polynomial(tuple(numbers[j] for j in used), recurrence, degrees, weights[rows])

    return [term(list(used), rows) for used, rows in products.items()]


def splines(numbers: Sequence[Variable], basis: Any, weights: Floats) -> list[Term]:
    def curve(variable: Variable, knots: Floats, pieces: Floats, own: Floats) -> Term:
        line, square, cube = np.split(pieces @ own, 3)  # by interval, as x runs from 0 to 1 in it
        values = np.vstack([0 * line[0], np.cumsum(line + square + cube, axis=0)])
        slopes = np.vstack([line, (line + 2 * square + 3 * cube)[-1]])
        lengths = np.diff(knots)[[*range(len(line)), -1], None]
        return Curve(variable, knots, values, slopes / lengths, "straight")

    each = np.split(weights, np.cumsum([pieces.shape[1] for pieces in basis.pieces])[:-1])
    return [curve(*parts) for parts in zip(numbers, basis.knots, basis.pieces, each, strict=True)]


def as_terms(encoder: Encoder, coef: Floats, basis: Any = None, bend: Any = lines) -> list[Term]:
    """`coef` is outputs × features, and `bend` is the function above that suits the basis."""
    flags, bent = np.split(coef.T, [encoder.indicators.sum()])
    return [*_indicator_terms(encoder, flags), *bend(varying(encoder.variables), basis, bent)]


def _indicator_terms(encoder: Encoder, weights: Floats) -> Iterator[Term]:
    every = np.zeros((len(encoder.indicators), weights.shape[1]))
    every[encoder.indicators] = weights
    ends = np.cumsum([len(variable.labels) for variable in encoder.variables])[:-1]
    blocks = np.split(every, ends), np.split(encoder.indicators, ends)
    for variable, own, free in zip(encoder.variables, *blocks, strict=True):
        if isinstance(variable, Indicators):
            yield _levels(variable, own)
        elif isinstance(variable, WholeNumbers):
            yield NumberLevels(variable, own)
        elif free.any():
            yield Line(variable, own[0])


def _levels(block: Indicators, weights: Floats) -> Levels:
    named, table = len(block.levels), block.codes @ weights
    places = [*range(named + block.own_blank), named + 1][: len(weights)]
    reference = places.pop(block.reference)
    estimated = np.array(places, dtype=np.int64)
    values, blank, other = table[:named], table[named], table[-1]
    return Levels(block.source, block.levels, values, blank, other, estimated, reference)
