"""Average marginal effects: how the fitted mean moves with one column, averaged over the rows.

A number's is the mean derivative, through every term that reads it. A level's, or that of a column
of 0s and 1s, is the mean difference from the reference. Errors follow by the delta method.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.model.features.numbers import Amount
from glassfit.model.specification import Estimate
from glassfit.workflows.regress.analysis import Analysis
from glassfit.workflows.regress.formula.atoms import Factor

STEP = 1e-5  # of a central difference, as a share of the value or of the column's spread
MOST_LEVELS = 30


def marginal_effects(analysis: Analysis) -> dict[str, list[Estimate]]:
    """Return them by column, for the columns that have any."""
    design, frame = analysis.design, analysis.sample.frame
    factors = {factor.indicators.column: factor for factor in design.factors}
    found = {}
    for name in design.readers:
        varied = _Varied(analysis, name)
        if varied.is_determined and not frame[name].dtype.is_temporal():
            effects = varied.contrasts(factors[name]) if name in factors else varied.slope()
            found[name] = [varied.estimate(*effect) for effect in effects]
    return found


class _State(NamedTuple):
    """The rows with other values in one column, and what the fit makes of them."""

    frame: pl.DataFrame
    offset: Floats
    eta: Floats
    slope: Floats  # of the mean by η


@dataclass
class _Varied:
    """The rows with other values in one column. An effect comes with its gradient in θ."""

    analysis: Analysis
    name: str

    def __post_init__(self) -> None:
        design, self.column = self.analysis.design, self.analysis.sample.frame[self.name]
        self.blocks = design.readers[self.name]
        self.places = np.concatenate([design.places[block] for block in self.blocks])

    @property
    def is_determined(self) -> bool:
        """Changing the column alone must not lead where the data says nothing."""
        return self.analysis.entangled.isdisjoint(self.places.tolist())

    @property
    def _is_direct(self) -> bool:
        """Whether the coefficients are the effects: a linear model reads the column as it is."""
        atom, *others = (atom for block in self.blocks for atom in block.atoms)
        plain = isinstance(atom, Factor) or isinstance(atom.variables[0], Amount)
        offset = any(self.name in v.expression.columns for v in self.analysis.design.offsets)
        return self.analysis.influence.is_linear and plain and not (others or offset)

    def _coefficient(self, place: int | None) -> Floats:
        gradient = 1.0 * (self.analysis.places == place)
        return np.append(gradient @ self.analysis.fit.theta, gradient)

    def estimate(self, name: str, effect: Floats) -> Estimate:
        """Return it with an error, if the residuals can tell that of the column's own part."""
        analysis, value, gradient = self.analysis, float(effect[0]), effect[1:]
        own = gradient * np.isin(analysis.places, self.places)
        measured = analysis.covariance.measures(own[None])[0]
        stderr = float(analysis.covariance.stderr(gradient[None])[0]) if measured else np.nan
        return analysis.estimate(name, value, stderr, gradient)

    def contrasts(self, factor: Factor) -> Iterator[tuple[str, Floats]]:
        if len(factor.levels) > MOST_LEVELS:
            return
        others = [k for k in range(len(factor.levels)) if k != factor.reference]
        if self._is_direct:
            places = dict(zip(self.blocks[0].choices, self.places.tolist(), strict=True))
            base = self._coefficient(places.get((factor.reference,)))
            yield from ((factor.names[k], self._coefficient(places[k,]) - base) for k in others)
            return
        levels, rows = pl.Series(factor.levels).cast(self.column.dtype), len(self.column)
        low = self._state(levels.new_from_index(factor.reference, rows))
        for k in others:
            # At these two levels, the columns of all the others are 0.
            live = [
                factor not in block.atoms
                or choice[block.atoms.index(factor)] in (k, factor.reference)
                for block in self.blocks
                for choice in block.choices
            ]
            yield (
                factor.names[k],
                self._rise(low, levels.new_from_index(k, rows), self.places[live]),
            )

    def slope(self) -> Iterator[tuple[str, Floats]]:
        if self._is_direct:
            yield self.name, self._coefficient(self.places[0])
            return
        x = self.column.to_numpy()
        if np.isin(x, (0, 1)).all():
            high, low, distance = np.ones(len(x)), np.zeros(len(x)), 1.0
        else:
            # A tiny value beside a wide spread would leave the difference no digits.
            spread = x.std() or abs(x[0])
            least = 0 if x.min() > 0 else spread / 100
            half = STEP * np.clip(np.abs(x), least, spread)
            high, low = x + half, x - half
            distance = high - low
        yield (
            self.name,
            self._rise(self._state(pl.Series(low)), pl.Series(high), self.places, distance),
        )

    def _frame(self, values: pl.Series) -> pl.DataFrame:
        return self.analysis.sample.frame.with_columns(values.alias(self.name))

    @np.errstate(all="ignore")
    def _state(self, values: pl.Series) -> _State:
        analysis, frame = self.analysis, self._frame(values)
        design, offset = analysis.design, analysis.design.offset(frame)
        eta = analysis.fit.eta + (offset - analysis.data.offset)
        after, before = (design.values_at(self.places, f) for f in (frame, analysis.sample.frame))
        for slope, new, old in zip(analysis.theta[self.places], after, before, strict=True):
            eta += slope * (new - old)
        return _State(frame, offset, eta, analysis.fit.family.slope(eta))

    @np.errstate(all="ignore")  # a root has no slope at 0, and then nor has the mean
    def _rise(
        self, low: _State, values: pl.Series, live: Ints, per: Floats | float = 1.0
    ) -> Floats:
        """Return the rise of the mean from `low` to these values, and then its gradient."""
        analysis, family, frame = self.analysis, self.analysis.fit.family, self._frame(values)
        design, w = analysis.design, analysis.data.w
        after, before = (np.array([*design.values_at(live, f)]) for f in (frame, low.frame))
        change = after - before
        move = analysis.theta[live] @ change + (design.offset(frame) - low.offset)
        shares = w / w.sum() / per
        pull = shares * family.slope(low.eta + move)
        gained = pull - shares * low.slope
        gradient = np.zeros(len(analysis.theta))
        if not analysis.influence.is_linear:
            gradient[analysis.places] = analysis.influence.column_sums(gained)
        gradient[self.places] = 0
        gradient[live] = change @ pull + before @ gained
        return np.append(shares @ family.rise(low.eta, move), gradient[analysis.places])
