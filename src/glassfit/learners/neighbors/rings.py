"""A query's points lie in rings of equal distance. Arrays are queries × places, nearest first."""

from typing import NamedTuple, Self

import numpy as np

from glassfit.core.arrays import Floats, Ints


class Rings(NamedTuple):
    """For each place, the rows in nearer rings, up to its own end, and up to its ring's end."""

    before: Ints
    own: Ints
    through: Ints

    @classmethod
    def of(cls, distances: Floats, counts: Ints) -> Self:
        own, tied = counts.cumsum(axis=1), distances[:, 1:] == distances[:, :-1]
        before, through = own - counts, own
        if tied.any():
            through = own.copy()
            before[:, 1:][tied], through[:, :-1][tied] = 0, own.max()
            before = np.maximum.accumulate(before, axis=1)
            through = np.minimum.accumulate(through[:, ::-1], axis=1)[:, ::-1]
        return cls(before, own, through)


def settle_ties(distances: Floats, relative: float, absolute: float) -> Floats:
    """Each distance becomes that of its ring's first place, which reaches as far as rounding."""
    previous = np.zeros_like(distances)
    previous[:, 1:] = distances[:, :-1]
    opens = distances > previous * (1 + relative) + absolute
    while not opens.all():
        levels = np.maximum.accumulate(np.where(opens, distances, 0), axis=1)
        beyond = distances > levels * (1 + relative) + absolute  # by a chain of near ties
        if not beyond.any():
            return levels
        opens[:, 1:] |= beyond[:, 1:] & ~beyond[:, :-1]
    return distances


def spans(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """The ranges of these starts and lengths, end to end: whose each item is, and the item."""
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (starts + lengths - lengths.cumsum())[owners]
