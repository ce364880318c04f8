"""The prediction for every k and weighting, from one search."""

from collections.abc import Sequence

from glassfit.neighbors.votes import WEIGHTINGS, Voters
from glassfit.numerics.arrays import Array, Floats, Ints


def neighbor_path(
    X: Array,
    y: Array,
    queries: Array,
    ks: Sequence[int] | Ints,
    *,
    n_classes: int | None = None,
    sample_weight: Floats | None = None,
    weights: Sequence[str] = WEIGHTINGS,
    metric: str = "euclidean",
) -> Floats:
    """Weightings × ks × queries × outputs, equal to refitting for each.

    With `n_classes`, y holds class codes, and the outputs are the classes' shares of the vote.
    `sample_weight` multiplies a row's vote. A k above the number of rows takes them all.
    """
    voters = Voters.of(X, y, n_classes=n_classes, sample_weight=sample_weight, metric=metric)
    return voters.path(queries, ks, weights)
