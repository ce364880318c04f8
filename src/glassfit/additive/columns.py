"""Each column's own part, and what it offers to a pair.

A number's curve has three groups: a line; cosines 1 to 6 of its rank, with prior deviations that
fall as m^−1.5; and the further cosines, falling as m^−0.75. So the evidence chooses among straight,
smooth and stepped. A blank has a group too. A category has a shrunken value for each level.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glassfit.additive.axes import Axis, Feature, Ranks, centred, number_axis
from glassfit.additive.parts import Part
from glassfit.numerics.arrays import Floats, Ints

PIECES, PAIR_PIECES = 64, 16
SMOOTH_MODES, PAIR_MODES = 6, 16
MOST_PAIR_LEVELS = 12


@dataclass(eq=False)
class Column:
    index: int
    feature: Feature
    X: Floats

    def __post_init__(self) -> None:
        self._axes: dict[int, Axis] = {}
        self._bins: dict[Axis, Ints] = {}

    @cached_property
    def ranks(self) -> Ranks:
        return Ranks.of(self.X[:, self.index])

    @property
    def has_knots(self) -> bool:
        return not self.feature.codes and len(self.ranks.values) > 1

    def axis(self, pieces: int) -> Axis:
        """A category has one axis, however many pieces are asked for."""
        pieces = 0 if self.feature.codes else min(pieces, max(len(self.ranks.values) - 1, 1))
        if pieces not in self._axes:
            knots = self.ranks.knots(pieces) if self.has_knots else np.array([0.0, 1.0])
            own = number_axis(self.index, knots)
            self._axes[pieces] = (
                own if pieces else Axis(self.index, np.zeros(0), self.feature.codes)
            )
        return self._axes[pieces]

    def bins(self, axis: Axis) -> Ints:
        if axis not in self._bins:
            self._bins[axis] = axis.nearest(self.X)
        return self._bins[axis]

    def counts(self, axis: Axis) -> Floats:
        return np.bincount(self.bins(axis), minlength=axis.size).astype(np.float64)

    def part(self, modes: int, variance: float) -> Part | None:
        """None for a column that doesn't vary."""
        axis = self.axis(PIECES)
        counts = self.counts(axis)
        if np.count_nonzero(counts) < 2:
            return None
        if self.feature.codes:
            return Part.of_nodes([axis], "levels", variance)
        knots, span, known = axis.knots, np.ptp(axis.knots), counts[:-1]
        if self.feature.trend:  # for as long again, past each end
            knots, known = np.r_[knots[0] - span, knots, knots[-1] + span], np.pad(known, 1)
            axis = number_axis(self.index, knots)
        groups = {"blank": np.eye(axis.size)[:, axis.size - bool(counts[-1]) :]}
        if self.has_knots:
            line = centred((knots[:, None] - knots[0]) / span, known)
            line /= np.sqrt(np.average(line[:-1, 0] ** 2, weights=known))
            waves = self.ranks.cosines(knots, modes if len(self.ranks.values) > 2 else 0)
            m = np.arange(1, 1 + waves.shape[1])
            deviation = np.where(m <= SMOOTH_MODES, m**-1.5, 0.1 * (m / SMOOTH_MODES) ** -0.75)
            smooth, rough = np.split(centred(waves, known) * deviation, [SMOOTH_MODES], axis=1)
            groups |= {"line": line, "smooth": smooth, "rough": rough}
        part = Part.of([axis], groups, variance)
        part.direction = self.feature.direction
        return part

    @cached_property
    def pair_modes(self) -> tuple[Floats, Floats]:
        """Centred functions on the nodes of its pair axis, and how fast each one varies."""
        axis = self.axis(PAIR_PIECES)
        counts = self.counts(axis)
        if self.has_knots:
            # The line is scaled by its range: a product of two long tails would have no bound.
            line, pieces = (
                2 * (axis.knots - axis.knots[0]) / np.ptp(axis.knots),
                len(axis.knots) - 1,
            )
            waves = self.ranks.cosines(axis.knots, min(PAIR_MODES, pieces) if pieces > 1 else 0)
            m = np.arange(1.0, 1 + waves.shape[1])
            return centred(np.column_stack([line, waves]), counts[:-1]), np.append(1, m)
        commonest = np.argsort(-counts, kind="stable")[
            : min(np.count_nonzero(counts), MOST_PAIR_LEVELS)
        ]
        flags = np.zeros((axis.size, len(commonest)))
        flags[commonest, np.arange(len(commonest))] = 1
        flags = (flags - counts @ flags / counts.sum()) * (counts > 0)[:, None]
        return (
            (2 * flags[:, :1], np.ones(1))
            if len(commonest) == 2
            else (2 * flags, np.full(len(commonest), 2.0))
        )
