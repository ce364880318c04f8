"""An estimator's rows on Dask: a few that stand in for all of them, and passes over the rest.

The stand-ins are the rows that a fit in memory would draw, and those that its checks look for: each
class, the first few of each label, and the extremes. So the two fits settle the same shape, and
refuse the same input.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import dask
import numpy as np
import polars as pl
from sklearn.utils.validation import check_array, column_or_1d

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.disclosure import FEWEST_ROWS
from glassfit.estimators.additive_frames import amounts, tabular, typed, weight_scale
from glassfit.model.features.outliers import Fences, within
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.inputs import dask_rows
from glassfit.numerics.partitions import DaskRows, tree
from glassfit.selection.families.additive.model import drawn_from

MOST_LABELS = 100_000  # in a column, or among the classes

Some = tuple[Block, Ints]  # rows whose X is a frame, and their places among all that have weight


@dataclass(frozen=True)
class Partitioned:
    parts: Sequence[Any]  # delayed blocks of the rows that have some weight
    starts: Ints  # of each, and then the number of rows
    scale: float  # of the weights
    class_rows: Counter[Any]
    some: Block  # the stand-ins
    drawn: Ints | None  # which of those were drawn at random, unless they are all the rows

    @classmethod
    def of(
        cls,
        given: tuple[Any, Any, Any],
        names: Sequence[str],
        kinds: Sequence[str],
        classes: bool,
        seed: int,
        fences: Fences | None = None,
    ) -> Self:
        """`given` is X, y and the weights. Rows outside the `fences` are left out."""
        parts = dask_rows(*given, partial(_typed, names, kinds)).parts
        parts = [dask.delayed(_weighty)(part) for part in parts]
        if fences:
            parts = [dask.delayed(partial(_within, fences))(part) for part in parts]
        tallies = dask.compute(*(dask.delayed(_tally)(part, classes) for part in parts))
        counts, weights, class_rows = zip(*tallies, strict=True)
        starts = np.cumsum([0, *counts])
        drawn = drawn_from(int(starts[-1]), len(names), seed)
        cut = partial(_standing_in, np.sort(drawn), classes)
        shared = dask.delayed(cut, traverse=False)
        leaves = [
            dask.delayed(_among)(shared, part, int(start))
            for part, start in zip(parts, starts, strict=False)
        ]
        some, places = tree(partial(_joined, cut), leaves).compute()
        scale = weight_scale(sum(weights) / starts[-1])
        at = np.flatnonzero(np.isin(places, drawn)) if len(drawn) < starts[-1] else None
        return cls(parts, starts, scale, sum(class_rows, Counter()), _scaled(some, scale), at)

    def rows(
        self, target: Callable[[Array], Array], encode: Callable[[pl.DataFrame], Floats], width: int
    ) -> Rows:
        coded = dask.delayed(partial(_coded, target, encode, self.scale), traverse=False)
        parts = [
            coded(part, int(start)) for part, start in zip(self.parts, self.starts, strict=False)
        ]
        return DaskRows(parts=parts, n_rows=int(self.starts[-1]), n_features=width)


def _typed(names: Sequence[str], kinds: Sequence[str], X: Any, y: Any) -> tuple[Any, Array]:
    return typed(tabular(X), names, kinds), check_array(
        column_or_1d(y), ensure_2d=False, dtype=None, input_name="y"
    )


def _weighty(block: Block) -> Block:
    return block if block.w is None or block.w.all() else block.take(np.flatnonzero(block.w), 0)


def _within(fences: Fences, block: Block) -> Block:
    frame: Any = block.X
    return block.take(np.flatnonzero(within(fences, frame, amounts(block.y))), 0)


def _scaled(block: Block, scale: float) -> Block:
    return block if block.w is None else block._replace(w=block.w * scale)


def _coded(
    target: Callable[[Array], Array], encode: Any, scale: float, block: Block, start: int
) -> Block:
    return _scaled(Block(encode(block.X), target(block.y), block.w, start), scale)


def _tally(block: Block, classes: bool) -> tuple[int, float, Counter[Any]]:
    class_rows = Counter(block.y.tolist() if classes else ())
    _check_count("y", len(class_rows))
    return len(block.y), float(block.weights.sum()), class_rows


def _among(cut: Callable[[Some], Some], block: Block, start: int) -> Some | None:
    return cut((block, start + np.arange(len(block.y)))) if len(block.y) else None


def _joined(cut: Callable[[Some], Some], first: Some, second: Some) -> Some:
    both: list[Any] = [first[0], second[0]]
    X, y = pl.concat(one.X for one in both), np.concatenate([one.y for one in both])
    w = None if both[0].w is None else np.concatenate([one.w for one in both])
    return cut((Block(X, y, w), np.concatenate([first[1], second[1]])))


def _standing_in(drawn: Ints, classes: bool, some: Some) -> Some:
    block, places = some
    frame: Any = block.X
    rows = [np.flatnonzero(np.isin(places, drawn)), _telling_targets(block.y, classes)]
    for column in frame:
        if column.dtype == pl.String:
            _check_count(f'"{column.name}"', column.n_unique())
            turn = pl.int_range(pl.len()).over(column.name)
            rows.append(frame.select(pl.arg_where(turn < FEWEST_ROWS)).to_series().to_numpy())
        else:  # NumPy finds a blank, and Polars the extremes
            ends = column.to_numpy().argmin(), column.arg_min() or 0, column.arg_max() or 0
            rows.append(np.array(ends))
    kept = np.unique(np.concatenate(rows).astype(np.int64))
    return block.take(kept, 0), places[kept]


def _telling_targets(y: Array, classes: bool) -> Array:
    """The first of each class; or the extremes and a fraction."""
    if classes:
        firsts = dict(zip(y[::-1].tolist(), range(len(y))[::-1], strict=True))
        return np.array([*firsts.values()])
    y = amounts(y)
    return np.array([y.argmin(), y.argmax(), (y != y.round()).argmax()])


def _check_count(name: str, labels: int) -> None:
    if labels > MOST_LABELS:
        raise GlassfitError(
            f"{name} has more than {MOST_LABELS:,} different labels, which is the limit on Dask."
        )
