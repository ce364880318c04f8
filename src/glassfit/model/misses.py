"""Where a model was most wrong. A row is known by its number and the size of its miss, no more."""

from dataclasses import dataclass

from glassfit.core.storage import stored
from glassfit.core.storage.marks import FiniteFloat, NonNegativeInt, PositiveInt


@stored("miss")
@dataclass(frozen=True)
class Miss:
    row: NonNegativeInt
    # `size`: to two digits: the amount less its prediction, or the chance given to wrong classes.
    size: FiniteFloat


@stored("weak-segment")
@dataclass(frozen=True)
class WeakSegment:
    """Rows that share a level or a range, and are missed by more than chance explains."""

    column: str
    value: str  # in words
    rows: PositiveInt
    # These three are means. Of classes, the last two are for the positive or the answered one.
    miss: float
    actual: float
    expected: float
    leans: bool  # whether those two differ by more than chance


@stored("misses")
@dataclass(frozen=True)
class Misses:
    rows: PositiveInt  # that were predicted by a model which had not seen them
    mean: float  # of the sizes of their misses
    worst: tuple[Miss, ...]
    by_line: bool  # whether rows are numbered as in the file, or else from 1 below the header
    segments: tuple[WeakSegment, ...]
