"""A column as a row of nodes, on which every term is a table of values.

A number has a node for each knot and one for a blank, and a row shares itself between the two
knots around it. A category has a node for each code.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Array, Floats, Ints


class Feature(NamedTuple):
    """How the learner is to take a column of X."""

    source: int  # features that come from one of the user's columns share this, and form no pair
    codes: int = 0  # a category's values run from 0 to below this; a number's blanks are NaN
    direction: int = 0  # +1 or −1, where the effect may only rise or fall
    trend: bool = False  # whether its straight part goes on past the data
    rare: bool = False  # whether it has the rare levels of the category that comes just before it
    pooled: bool = False  # whether its last code, for anything else, has a value of its own
    is_amount: bool = False  # whether it is a number as the user gave it, and no part of a date
    index_price: float = 0.0  # if it is an index: the log evidence that its fitted weights cost
    ingredients: tuple[int, ...] = ()  # and the columns that it is made of
    is_baseline: bool = False  # whether its own curve is no term, to be counted or dropped
    partner: int | None = None  # the other coordinate, if the two make a map


class Limits(NamedTuple):
    """The most that a model may have."""

    pairs: int = 30
    indexes: int = 4
    terms: int | None = None
    named_pairs: tuple[tuple[int, int], ...] = ()  # which are then its only pairs, and always stay
    lenient: bool = False  # whether a column stays on slight evidence, while there is room for it
    favours_indexes: bool = False  # whether those that are found need not beat a model without


@dataclass(frozen=True, eq=False)
class Axis:
    column: int
    knots: Floats  # none for a category
    size: int

    def nearest(self, x: Floats) -> Ints:
        """Return each value's nearest node."""
        if not len(self.knots):
            return x.astype(np.int64)
        middles = self.knots[:-1] / 2 + self.knots[1:] / 2
        return np.where(np.isnan(x), self.size - 1, np.searchsorted(middles, x))

    def around(self, X: Floats) -> tuple[list[Array], list[Floats]]:
        """Each row's nodes, and its share of each: two for a number, and one for a category."""
        x = X[:, self.column]
        if not len(self.knots):
            return [x.astype(np.int32)], [np.ones(len(x))]
        place = np.interp(x, self.knots, np.arange(len(self.knots), dtype=np.float64))
        place[np.isnan(place)] = self.size - 1
        below = place.astype(np.int32)
        along = place - below
        return [below, np.minimum(below + 1, self.size - 1)], [1 - along, along]

    def resampled(self, values: Array, finer: "Axis", along: int = 0) -> Array:
        """A table on these nodes, as one on the nodes of an axis that has all these knots."""
        if not len(self.knots):
            return values
        places = np.arange(len(self.knots), dtype=np.float64)
        place = np.append(np.interp(finer.knots, self.knots, places), self.size - 1)
        below = place.astype(np.int64)
        mixed = np.diff(values, axis=along, append=0).take(below, along)
        mixed *= (place - below).reshape(-1, *[1] * (values.ndim - 1 - along))
        mixed += values.take(below, along)
        return mixed


def number_axis(column: int, knots: Floats) -> Axis:
    return Axis(column, knots, len(knots) + 1)


def centred(table: Floats, shares: Floats) -> Floats:
    """Columns of values at the knots, with a mean of 0, and then a blank's 0."""
    return np.concatenate([table - shares @ table / shares.sum(), np.zeros((1, table.shape[1]))])
