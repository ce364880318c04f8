"""Each column's own part, and what it offers to a pair.

A number's curve starts with two groups: a line, and a smooth bend. The bend is a hyperbola in the
value, and a parabola, a cubic and cosines in its position, with prior deviations like a spline's.
The line stops where a long tail begins, and the tail has a slope of its own, so a few huge rows
cannot bend the rest. A skewed, positive column has a line in its log too.

A blank has a group too. A category has a shrunken value for each level.
"""

from dataclasses import dataclass, replace

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.core.caching import unlocked_property
from glassfit.learners.additive.axes import Axis, Feature, centred, number_axis
from glassfit.learners.additive.parts import SMALL_PART, Part, incidence
from glassfit.learners.additive.positions import Positions
from glassfit.numerics.scaling import Scaling

PIECES, PAIR_PIECES = 64, 16
SMOOTH_MODES, ROUGH_MODES, PAIR_MODES = 8, 40, 16
# Prior deviations beside the first cosine's, and the powers of m by which the cosines' fall.
HYPERBOLA, PARABOLA, CUBIC = 0.8, 0.3, 1.0
SMOOTH_DECAY, ROUGH_DECAY = 2.3, 0.75
MANY_RARE_LEVELS, REPEATED_SHARE = 50, 0.15
RARE_PRICE = 2.0  # the log evidence that it takes to name rare levels, beside that of any search
COMPARED_ROWS = 4096
MOST_PAIR_LEVELS = 12
PAIR_LEVEL_ROWS = 20  # that a level needs to act in a pair; or a tenth of a small table's rows


@dataclass(eq=False)
class LearnerColumn:
    index: int
    feature: Feature
    X: Floats

    def __post_init__(self) -> None:
        self._axes: dict[int, Axis] = {}
        self._bins: dict[Axis, Ints] = {}

    @property
    def x(self) -> Floats:
        return self.X[:, self.index]

    @unlocked_property
    def positions(self) -> Positions:
        return Positions.of(self.x)

    @unlocked_property
    def has_knots(self) -> bool:
        return not self.feature.codes and len(self.positions.values) > 1

    @property
    def is_on_map(self) -> bool:
        return self.feature.partner is not None

    def axis(self, pieces: int) -> Axis:
        """A category has one axis, however many pieces are asked for."""
        pieces = 0 if self.feature.codes else min(pieces, max(len(self.positions.values) - 1, 1))
        if pieces not in self._axes:
            knots = self.positions.quantiles(pieces) if self.has_knots else np.array([0.0, 1.0])
            own = number_axis(self.index, knots)
            self._axes[pieces] = (
                own if pieces else Axis(self.index, np.zeros(0), self.feature.codes)
            )
        return self._axes[pieces]

    @unlocked_property
    def own_axis(self) -> Axis:
        """That of its own term. A trend goes on for as long again past each end."""
        if not self.has_knots:
            return self.axis(PIECES)
        knots, positions = self.positions.knots(PIECES), self.positions
        ends = [*positions.caps, *positions.extremes]
        if self.feature.trend:
            ends = [knots[0] - np.ptp(knots), knots[-1] + np.ptp(knots)]
        return number_axis(self.index, np.union1d(knots, ends))

    @unlocked_property
    def every_value(self) -> tuple[Floats, Ints]:
        """A number's distinct values, and each row's place among them. A blank comes last."""
        values, places = np.unique(self.x, return_inverse=True)
        return values[~np.isnan(values)], places

    @unlocked_property
    def standardised(self) -> Floats:
        """The positions of some rows, scaled so that a dot product is a correlation."""
        t = self.positions.at(self.x[:: -(-len(self.X) // COMPARED_ROWS)])
        t = np.nan_to_num(t - np.nansum(t) / max(np.isfinite(t).sum(), 1))
        return np.asarray(t / max(float(np.linalg.norm(t)), 1e-300))

    @unlocked_property
    def shapes(self) -> Floats:
        """Each row's values of a number's line, its smooth bend and its blank."""
        blank = np.isnan(self.x)
        x = (np.where(blank, np.nanmedian(self.x), self.x) if blank.any() else self.x)[:, None]
        shapes = [Scaling.of_block(x).apply(x), blank]
        if len(self.positions.values) > 2:
            shapes.insert(1, incidence([self.own_axis], self.X) @ self.smooth(SMOOTH_MODES))
        return np.column_stack(shapes)

    def bins(self, axis: Axis) -> Ints:
        if axis not in self._bins:
            values, places = self.every_value  # which are in order, and so quick to look up
            self._bins[axis] = axis.nearest(
                np.append(values, np.nan) if len(axis.knots) else values
            )[places]
        return self._bins[axis]

    def counts(self, axis: Axis) -> Floats:
        return np.bincount(self.bins(axis), minlength=axis.size).astype(np.float64)

    @unlocked_property
    def has_rare_repeats(self) -> bool:
        """Whether it has rare levels, and enough of them recur to tell their effects from noise."""
        rows = self.counts(self.own_axis)[:-2] if self.feature.rare else np.zeros(0)
        return bool(rows[rows > 1].sum() > REPEATED_SHARE * rows.sum())

    def part(self, modes: int, variance: float) -> Part | None:
        """None for a column that doesn't vary, and for a few rare levels, until asked for."""
        axis, feature = self.own_axis, self.feature
        if self.has_rare_repeats and feature.codes > MANY_RARE_LEVELS:
            part = Part.of_cells([axis], np.arange(axis.size - 2), "rare levels", variance)
            return replace(part, price=RARE_PRICE)
        counts = self.counts(axis)
        if feature.codes and not feature.pooled:
            counts = counts[:-1]
        if feature.rare or np.count_nonzero(counts) < 2:
            return None
        if feature.codes and (feature.pooled or axis.size > SMALL_PART):
            return Part.of_cells([axis], np.arange(len(counts)), "levels", variance)
        if feature.codes:  # Anything else gets their mean, or they would all shift to suit it.
            mean = (counts > 0) / np.count_nonzero(counts)
            return Part.of([axis], {"levels": np.vstack([np.eye(len(counts)), mean])}, variance)
        groups = {"blank": np.eye(axis.size)[:, axis.size - bool(counts[-1]) :]}
        if self.has_knots:
            groups |= {"line": self._line, **self._log_line(), **self._tails()}
            groups |= {"smooth": self.smooth(modes)}
            groups |= {"rough": self.rough(modes)} if feature.direction else {}
        part = Part.of([axis], groups, variance)
        part.direction = feature.direction
        return part

    @property
    def line_ends(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """Where its line stops, and where its tails do."""
        ends = float(self.own_axis.knots[0]), float(self.own_axis.knots[-1])
        return ends if self.feature.trend else self.positions.caps, ends

    @unlocked_property
    def _line(self) -> Floats:
        return self._standard(self.own_axis.knots.clip(*self.line_ends[0]))

    def _log_line(self) -> dict[str, Floats]:
        """Return the part that is linear in log x, which under a log link is a power law."""
        if (caps := self.positions.log_caps) is None or self.feature.trend:
            return {}
        return {"log line": self._standard(np.log(self.own_axis.knots.clip(*caps)))}

    def _standard(self, rising: Floats) -> Floats:
        """Return values at the knots as a basis with a mean of 0 and a deviation of 1."""
        known = self.counts(self.own_axis)[:-1]
        line = centred(((rising - rising[0]) / np.ptp(rising))[:, None], known)
        return np.asarray(line / np.sqrt(np.average(line[:-1, 0] ** 2, weights=known)))

    def _tails(self) -> dict[str, Floats]:
        knots, (low, high) = self.own_axis.knots, self.line_ends[0]
        excesses = {"low tail": low - knots, "high tail": knots - high}
        return {
            kind: np.append(excess.clip(0) / excess.max(), 0)[:, None]
            for kind, excess in excesses.items()
            if excess.max() > 0
        }

    def smooth(self, modes: int) -> Floats:
        axis = self.own_axis
        if len(self.positions.values) < 3:
            return np.zeros((axis.size, 0))
        position = self.positions.at(axis.knots)
        (waves, m), t = self.positions.cosines(position, 1, modes), 2 * position - 1
        broad = [
            HYPERBOLA * np.hypot(1, self._line[:-1]),
            PARABOLA * t**2,
            CUBIC * (t**3 - 0.6 * t),
        ]
        broad = broad[:modes]  # a table with very many columns can afford only a few each
        return centred(np.column_stack([*broad, waves / m**SMOOTH_DECAY]), self.counts(axis)[:-1])

    def rough(self, smooth_modes: int) -> Floats:
        """Return the cosines past the smooth ones, with prior deviations that fall slowly."""
        axis, last = self.own_axis, min(ROUGH_MODES, 2 * int(len(self.X) ** 0.5))
        waves, m = self.positions.cosines(self.positions.at(axis.knots), smooth_modes + 1, last)
        return centred(waves * (m / smooth_modes) ** -ROUGH_DECAY, self.counts(axis)[:-1])

    @unlocked_property
    def pair_modes(self) -> tuple[Floats, Floats]:
        """Centred functions on the nodes of its pair axis, and how fast each one varies."""
        axis = self.axis(PAIR_PIECES)
        counts = self.counts(axis)
        if self.has_knots:
            # The line is scaled by its range: a product of two long tails would have no bound.
            capped, pieces = axis.knots.clip(*self.positions.caps), len(axis.knots) - 1
            line = 2 * (capped - capped[0]) / np.ptp(capped)
            ranks = np.interp(axis.knots, self.positions.values, self.positions.ranks)
            waves, m = self.positions.cosines(ranks, 1, min(PAIR_MODES, pieces) * (pieces > 1))
            return centred(np.column_stack([line, waves]), counts[:-1]), np.append(1, m)
        enough = np.count_nonzero(counts >= max(min(PAIR_LEVEL_ROWS, len(self.X) // 10), 1))
        commonest = np.argsort(-counts, kind="stable")[: min(enough, MOST_PAIR_LEVELS)]
        flags = np.zeros((axis.size, len(commonest)))
        flags[commonest, np.arange(len(commonest))] = 1
        flags = (flags - counts @ flags / counts.sum()) * (counts > 0)[:, None]
        if len(commonest) == 2:
            return flags[:, :1] - flags[:, 1:], np.ones(1)
        return 2 * flags, np.full(len(commonest), 2.0)
