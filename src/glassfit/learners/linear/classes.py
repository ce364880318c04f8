"""The classes of a linear classifier's rows, and their weights."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassfit.core.arrays import Array, Floats
from glassfit.core.diagnostics import GlassfitError, quoted
from glassfit.core.parameters import Allowed, among
from glassfit.numerics.blocks import Block, Rows

ClassWeight = Mapping[Any, float] | str | None
_DICT = Allowed(lambda value: isinstance(value, Mapping), "a dict")


@dataclass(frozen=True)
class Classes:
    """The sorted labels, the factor on each one's rows, and each one's resulting total weight."""

    labels: Array
    factors: Floats
    totals: Floats
    muted: tuple[Any, ...] = ()  # labels with a `class_weight` of 0, which are not classes

    @classmethod
    def of(cls, labels: Array, totals: Floats, class_weight: ClassWeight = None) -> "Classes":
        """Take what `tally` gives. A label whose rows all weigh nothing is not a class."""
        labels, totals = labels[totals > 0], totals[totals > 0]
        if len(labels) < 2:
            raise GlassfitError(
                f"y has only one class, {quoted(labels)}. Give rows of at least two classes."
            )
        factors = class_factors(class_weight, labels, totals)
        if np.count_nonzero(kept := factors > 0) < 2:
            raise GlassfitError("class_weight must be positive for at least two classes.")
        return cls(labels[kept], factors[kept], (totals * factors)[kept], tuple(labels[~kept]))

    def encode(self, block: Block) -> Block:
        """Labels become codes 0, 1, …, and class weights join the row weights."""
        if self.muted:
            block = block._replace(w=block.weights * ~np.isin(block.y, self.muted))
        if len(self.labels) == 2:
            codes = (block.y == self.labels[1]).astype(np.int64)
        else:
            codes = np.searchsorted(self.labels[:-1], block.y)
        if (self.factors == 1).all():
            return block._replace(y=codes)
        return block._replace(y=codes, w=self.factors[codes] * (1 if block.w is None else block.w))


def tally(rows: Rows) -> tuple[Array, Floats]:
    """Return the sorted labels and the total weight of each, from one pass."""
    return rows.reduce(
        _tally, _merge_tallies, block_rows=rows.long_block_rows, takes_sparse=not rows.steps
    )


def _tally(block: Block) -> tuple[Array, Floats]:
    try:
        labels, counts = np.unique(block.y, return_counts=True)
    except TypeError as error:
        kinds = Counter(type(label).__name__ for label in block.y)
        raise GlassfitError(f"y mixes labels of type {quoted(kinds)}. Use one type.") from error
    totals = counts if block.w is None else np.bincount(np.searchsorted(labels, block.y), block.w)
    return labels, totals.astype(np.float64)


def _merge_tallies(a: tuple[Array, Floats], b: tuple[Array, Floats]) -> tuple[Array, Floats]:
    return _tally(Block(np.empty(0), np.concatenate([a[0], b[0]]), np.concatenate([a[1], b[1]])))


def class_factors(class_weight: ClassWeight, labels: Array, totals: Floats) -> Floats:
    """`class_weight` as one factor per label."""
    (among([None, "balanced"]) | _DICT).check("class_weight", class_weight)
    if isinstance(class_weight, str):
        return np.asarray(totals.mean() / totals)
    given, known = class_weight or {}, labels.tolist()
    # A fold may lack a class that the weights name. But then they name every class that it has.
    if (strangers := [key for key in given if key not in known]) and not set(known) <= set(given):
        raise GlassfitError(
            f"class_weight names {quoted(strangers)}, but the classes are {quoted(known)}."
        )
    factors = np.array([given.get(label, 1.0) for label in known], dtype=np.float64)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise GlassfitError("Each class_weight must be positive and finite, or 0 to leave it out.")
    return factors
