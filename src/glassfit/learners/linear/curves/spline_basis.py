"""Additive cubic splines, with knots at each feature's quantiles.

A feature's terms are I-splines: running sums of its B-splines, each a smooth step from 0 to 1. A
coefficient is then the rise between neighbouring B-spline coefficients, so a ridge penalty is the
P-spline smoother of first order, which flattens the curve. Past its end knots a curve stays level.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.parameters import count
from glassfit.core.storage import stored
from glassfit.core.storage.marks import INCREASING, Dims, FiniteFloats
from glassfit.numerics.blocks import Rows
from glassfit.numerics.quantiles import extremes, quantiles

MOST_KNOTS = 1000


def _pieces(knots: Floats, degree: int) -> Floats:
    """Each step's multipliers of t, t² and t³ on each interval, where t runs from 0 to 1."""
    if degree == 0:
        return np.empty((0, 0))
    knots = (knots - knots[0]) / (knots[-1] - knots[0])
    padded, n = np.pad(knots, degree, mode="edge"), len(knots) - 1
    # The Cox–de Boor recurrence, on polynomials in t: powers × intervals × B-splines.
    splines = np.zeros((4, n, n + 2 * degree))
    splines[0] = np.eye(n, n + 2 * degree, degree)
    for order in range(1, degree + 1):
        spans = padded[order:] - padded[:-order]
        ramps = (knots[:-1, None] - padded[:-order]) * splines
        ramps[1:] += np.diff(knots)[:, None] * splines[:-1]
        ramps /= np.where(spans > 0, spans, 1)
        splines = ramps[..., :-1] + (splines - ramps)[..., 1:]
    steps = splines[1:, :, :0:-1].cumsum(axis=2)[..., ::-1]  # each sums the B-splines from it on
    return steps.reshape(3 * n, -1)


@stored("spline-basis")
@dataclass(frozen=True, eq=False)
class SplineBasis:
    """Feature j's terms are [t, t², t³] @ pieces[j], where t has a column for each interval
    between knots[j]: the share of that interval that lies below x, from 0 to 1.
    """

    knots: Annotated[tuple[Annotated[FiniteFloats, Dims("*"), INCREASING], ...], Dims("features")]
    # `pieces`: 3·intervals × terms.
    pieces: Annotated[tuple[Annotated[Floats, Dims("*", "*")], ...], Dims("features")]

    @classmethod
    def learn(cls, rows: Rows, n_knots: int) -> Self:
        """Up to `n_knots` knots per feature, the ends included, which give n_knots + 1 terms.

        A feature gets no more terms than its distinct values determine: a parabola for three, a
        line for two, none for one. For that, inner knots avoid the two outer values at each end.
        """
        count(2, MOST_KNOTS).check("n_knots", n_knots)
        values = extremes(rows, 3)
        levels = np.arange(1, n_knots - 1) / (n_knots - 1)
        inner = quantiles(rows, levels, {j: v for j, v in enumerate(values) if len(v) > 4})
        knots = [
            np.union1d(v[[0, -1]], inner[j].clip(v[2], v[-3]) if j in inner else [])
            for j, v in enumerate(values)
        ]
        pieces = [_pieces(k, min(3, len(v) - 1)) for k, v in zip(knots, values, strict=True)]
        return cls(tuple(knots), tuple(pieces))

    def _is_consistent(self) -> bool:
        """A cubic on n intervals has n + 2 terms. On one, it may be a parabola or a line."""
        intervals = [len(knots) - 1 for knots in self.knots]
        return all(
            len(pieces) == 3 * n and pieces.shape[1] in {0: [0], 1: [1, 2, 3]}.get(n, [n + 2])
            for n, pieces in zip(intervals, self.pieces, strict=True)
        )

    @property
    def widths(self) -> list[int]:
        """How many terms each feature has."""
        return [pieces.shape[1] for pieces in self.pieces]

    @property
    def width(self) -> int:
        return sum(self.widths)

    def transform(self, X: Floats) -> Floats:
        terms, end = np.empty((len(X), self.width)), 0
        for x, knots, pieces in zip(np.transpose(X), self.knots, self.pieces, strict=True):
            t = ((x - knots[:-1, None]) / np.diff(knots)[:, None]).clip(0, 1)
            start, end = end, end + pieces.shape[1]
            terms[:, start:end] = np.vstack([t, t * t, t * t * t]).T @ pieces
        return terms
