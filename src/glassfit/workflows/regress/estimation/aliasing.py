"""Columns that the ones before them determine. As in R, the later of them is left out."""

from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.learners.linear.least_squares.inverse import EPSILON
from glassfit.learners.linear.least_squares.scatter import Scatter
from glassfit.workflows.regress.estimation.predictors import Predictors

NEW_SHARE = 1e-11  # a column with less than this share outside the earlier ones adds nothing
USED_SHARE = 1e-7


class Aliasing(NamedTuple):
    kept: Ints  # of X's columns
    partners: dict[int, list[int]]  # for each of the others, the kept ones that make it up


def find_aliases(predictors: Predictors, w: Floats) -> Aliasing:
    zeros, width = np.zeros(len(w)), predictors.X.hi.shape[1]
    whole = predictors.problem(zeros, w)
    if whole.inverse.rank == width:
        return Aliasing(np.arange(width), {})
    kept = _independent(whole.scatter)
    # The solver has the last word, as it also knows what only rounding tells apart.
    while (inverse := predictors.columns(kept).problem(zeros, w).inverse).rank < len(kept):
        slack = np.flatnonzero(inverse.undetermined[1:])
        kept = np.delete(kept, slack[-1] if len(slack) else -1)
    return Aliasing(kept, _partners(whole.scatter, kept, np.setdiff1d(np.arange(width), kept)))


def _independent(scatter: Scatter) -> Ints:
    """Gram–Schmidt on the triangle's columns, twice over so that the basis stays orthogonal."""
    R, kept = scatter.matrix, list[int]()
    basis = np.empty((scatter.n_features, len(R)))
    floors = NEW_SHARE * scatter.norms + 4 * EPSILON * scatter.sizes
    for j in range(scatter.n_features):
        rest, earlier = R[:, j], basis[: len(kept)]
        for _ in range(2):
            rest = rest - (earlier @ rest) @ earlier
        if (norm := np.linalg.norm(rest)) > floors[j]:
            basis[len(kept)] = rest / norm
            kept.append(j)
    return np.array(kept, dtype=np.int64)


def _partners(scatter: Scatter, kept: Ints, others: Ints) -> dict[int, list[int]]:
    varies = scatter.norms > 4 * EPSILON * scatter.sizes
    units = scatter.matrix / np.where(varies, scatter.norms, np.inf)
    shares = np.linalg.lstsq(units[:, kept], units[:, others])[0]
    used = np.abs(shares.T) > USED_SHARE
    return {int(j): kept[row].tolist() for j, row in zip(others, used, strict=True)}
