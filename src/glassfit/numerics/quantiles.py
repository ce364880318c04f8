"""Exact order statistics of each column, however the rows are partitioned and without keeping them.

Rows of weight zero count as absent.
"""

from functools import partial

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.numerics.blocks import Block, Rows

BINS = 256

Histogram = tuple[Floats, Floats, Floats]  # per bin: weight up to its end, least and greatest value


def _ends(values: Floats, count: int) -> Floats:
    distinct = np.unique(values)
    return np.concatenate([distinct[:count], distinct[count:][-count:]])


def _block_extremes(count: int, block: Block) -> list[Floats]:
    X = block.X if block.w is None else block.X[block.w > 0]
    return [_ends(column, count) for column in X.T]


def _merge_extremes(count: int, a: list[Floats], b: list[Floats]) -> list[Floats]:
    return [_ends(np.concatenate(pair), count) for pair in zip(a, b, strict=True)]


def extremes(rows: Rows, count: int) -> list[Floats]:
    """Each column's `count` least and `count` greatest distinct values, in order."""
    return rows.reduce(partial(_block_extremes, count), partial(_merge_extremes, count))


def _sorted(column: Floats, w: Floats | None) -> tuple[Floats, Floats]:
    """The values in order, and the share of weight before each and after the last."""
    if w is None:
        return np.sort(column), np.arange(len(column) + 1.0)
    order = np.argsort(column)
    order = order[w[order] > 0]
    return column[order], np.concatenate([[0], np.cumsum(w[order])])


def _histogram(columns: list[int], edges: Floats, block: Block) -> tuple[float, Histogram]:
    """Bin b holds the values above edges[…, b], up to and including edges[…, b + 1]."""
    weight, least, greatest = (np.empty_like(edges[..., 1:]) for _ in range(3))
    for j, column in enumerate(columns):
        values, before = _sorted(block.X[:, column], block.w)
        position = np.searchsorted(values, edges[j], side="right")
        first, end = position[:, :-1], position[:, 1:]
        padded = np.concatenate([values, [np.inf, -np.inf]])
        weight[j] = before[end]
        least[j] = padded[np.where(first < end, first, -2)]
        greatest[j] = padded[np.where(first < end, end - 1, -1)]
    return before[-1], (weight, least, greatest)


def _merge(a: tuple[float, Histogram], b: tuple[float, Histogram]) -> tuple[float, Histogram]:
    (weight, least, greatest), other = a[1], b[1]
    merged = weight + other[0], np.minimum(least, other[1]), np.maximum(greatest, other[2])
    return a[0] + b[0], merged


def quantiles(rows: Rows, levels: Floats, ranges: dict[int, Floats]) -> dict[int, Floats]:
    """For each column in `ranges`, the least values that have these shares of weight up to them.

    `ranges` gives values in order, from the column's least to its greatest. Each pass cuts every
    quantile's bracket into bins and keeps one, so millions of rows take about four passes.
    """
    if not ranges or not len(levels):
        return {column: np.empty(0) for column in ranges}
    low, high = (np.outer([v[end] for v in ranges.values()], levels**0) for end in (0, -1))
    while (low < high).any():
        edges = np.linspace(low, high, BINS + 1, axis=-1)
        edges[..., 0] = np.nextafter(low, -np.inf)
        total, (weight, *ends) = rows.reduce(partial(_histogram, list(ranges), edges), _merge)
        # The slack keeps the rounding of summed weights from deciding an exact tie.
        reached = weight >= (1 - 1e-11) * total * levels[:, None]
        chosen = reached.argmax(axis=-1)[..., None]
        low, high = (np.take_along_axis(end, chosen, axis=-1)[..., 0] for end in ends)
    return dict(zip(ranges, low, strict=True))
