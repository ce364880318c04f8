"""Average marginal effects: how the fitted mean moves with one column, averaged over the rows.

A number's is the mean derivative, through every term that reads it. A level's, or that of a column
of 0s and 1s, is the mean difference from the reference. Errors follow by the delta method.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.model.features.numbers import Amount
from glassfit.model.specification import Estimate
from glassfit.workflows.regress.analysis import Analysis
from glassfit.workflows.regress.formula.atoms import Factor
from glassfit.workflows.regress.formula.design import matrix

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


@dataclass
class _Varied:
    """The rows with other values in one column. An effect comes with its gradient in θ."""

    analysis: Analysis
    name: str

    def __post_init__(self) -> None:
        design, self.column = self.analysis.design, self.analysis.sample.frame[self.name]
        self.blocks = design.readers[self.name]
        self.places = np.concatenate([design.places[block] for block in self.blocks])

    @cached_property
    def X(self) -> Floats:
        return matrix(self.blocks, self.analysis.sample.frame).hi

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
        if self._is_direct:
            places = dict(zip(self.blocks[0].choices, self.places.tolist(), strict=True))
            means = [self._coefficient(places.get((k,))) for k in range(len(factor.levels))]
        else:
            levels = pl.Series(factor.levels).cast(self.column.dtype)
            means = [self._mean(levels.new_from_index(k, len(self.X))) for k in range(len(levels))]
        for k, name in enumerate(factor.names):
            if k != factor.reference:
                yield name, means[k] - means[factor.reference]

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
            self._mean(pl.Series(high), distance) - self._mean(pl.Series(low), distance),
        )

    @np.errstate(all="ignore")  # a root has no slope at 0, and then nor has the mean
    def _mean(self, values: pl.Series, per: Floats | float = 1.0) -> Floats:
        analysis, data, fit = self.analysis, self.analysis.data, self.analysis.fit
        frame = analysis.sample.frame.with_columns(values.alias(self.name))
        change = matrix(self.blocks, frame).hi - self.X
        move = change @ analysis.theta[self.places] + analysis.design.offset(frame) - data.offset
        shares = data.w / data.w.sum() / per
        pull = shares * fit.family.slope(fit.eta + move)
        own = np.zeros(len(analysis.theta))
        own[self.places] = pull @ change
        # Each row's present mean and slope cancel in a difference, so they are left out here.
        pull -= shares * fit.family.slope(fit.eta)
        gradient = own[analysis.places]
        if not analysis.influence.is_linear:
            gradient += np.append(pull.sum(), pull @ data.predictors.X.hi)
        return np.append(shares @ fit.family.rise(fit.eta, move), gradient)
