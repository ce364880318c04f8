"""Where a term's training rows lie, and how sure it is there, between its own few knots."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.storage import stored
from glassfit.core.storage.marks import INCREASING, Dims, FiniteFloats


@stored("support")
@dataclass(frozen=True, eq=False)
class Support:
    """It is only drawn, and plays no part in a prediction."""

    # For each axis, places that include the term's knots; none for a category.
    knots: tuple[Annotated[FiniteFloats, Dims("*"), INCREASING], ...]
    shares: Annotated[FiniteFloats, Dims("*")]  # of the rows, at each node in turn
    stderr: Annotated[Floats | None, Dims("*")] = None  # of a curve with one output


def between(values: Floats, knots: Floats, places: Floats, along: int = 0) -> Floats:
    """Return a table at other places along one axis. Nodes past the knots, for a blank, stay."""
    if not len(places):
        return values
    count = len(knots)
    at = np.interp(places, knots, np.arange(count))
    below = at.astype(np.intp)
    above, table = np.minimum(below + 1, count - 1), values.swapaxes(along, -1)
    lines = table[..., below] + (at - below) * (table[..., above] - table[..., below])
    return np.concatenate([lines, table[..., count:]], axis=-1).swapaxes(along, -1)
