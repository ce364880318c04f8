"""From a typed frame to a matrix of numbers, with everything learned from training rows alone."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Mask
from glassfit.core.disclosure import Shareable
from glassfit.model.features.categories import Category, Indicators
from glassfit.model.features.dates import learn_dates
from glassfit.model.features.missing_codes import CodesByColumn
from glassfit.model.features.numbers import WholeNumbers, learn_numbers
from glassfit.model.features.phrases import learn_options
from glassfit.model.features.variable import Variable, design_matrix
from glassfit.numerics.scaling import Scaling

MOST_LEVELS = 100  # indicators for one column
MOST_INDICATORS = 1000  # for all together, though each column may have ten


@dataclass(frozen=True)
class Encoder:
    """The variables of a table's columns, and how each column of their matrix was spread."""

    variables: tuple[Variable, ...]
    centre: Floats  # 0 for an indicator
    scale: Floats  # 1 for an indicator, or for a constant
    low: Floats
    high: Floats

    @classmethod
    def learn(
        cls,
        frame: pl.DataFrame,
        weights: Floats | None = None,
        *,
        log_skewed: bool = False,
        as_levels: Collection[str] = (),
        without: Collection[str] = (),
        codes: CodesByColumn | None = None,
        supported: Mapping[str, Collection[str]] | None = None,
        shareable: Shareable | None = None,
    ) -> tuple[Self, Floats]:
        """The encoder for `frame`, whose types give its columns' kinds, and their matrix.

        A level with very few rows is named only if `supported` lists it; None names them all.
        """
        read = frame.drop(without) if without else frame
        variables = _variables(read, log_skewed, as_levels, codes or {}, supported, shareable or {})
        X = design_matrix(variables, frame)
        if not variables:
            return cls(variables, *np.zeros((4, 0))), X
        number, scaling = _continuous(variables), Scaling.of_block(X, weights)
        scale = np.where(number & (scaling.spread > 0), scaling.spread, 1.0)
        centre = np.where(number, scaling.center, 0.0)
        return cls(variables, centre, scale, X.min(axis=0), X.max(axis=0)), X

    @cached_property
    def numbers(self) -> Mask:
        """The columns that are continuous, and that vary."""
        return np.asarray(_continuous(self.variables) & (self.low < self.high))

    @cached_property
    def indicators(self) -> Mask:
        """The other columns that vary, less each block's reference."""
        free = [j != v.reference for v in self.variables for j in range(len(v.labels))]
        return np.asarray(np.array(free, bool) & ~self.numbers & (self.low < self.high))

    def names(self, mask: Mask) -> list[str]:
        labels = [label for variable in self.variables for label in variable.labels]
        return [labels[j] for j in np.flatnonzero(mask)]

    def transform(self, frame: pl.DataFrame) -> Floats:
        """Return the design matrix, in the table's own units."""
        return design_matrix(self.variables, frame)

    def standardize(self, X: Floats) -> Floats:
        return (X - self.centre) / self.scale


def columns(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """Like `select`, which is slow to plan for a thousand columns."""
    return pl.DataFrame([frame.get_column(name) for name in names])


def _continuous(variables: Iterable[Variable]) -> Mask:
    return np.array([variable.continuous for variable in variables for _ in variable.labels], bool)


def _variables(
    frame: pl.DataFrame,
    log_skewed: bool,
    as_levels: Collection[str],
    codes: CodesByColumn,
    supported: Mapping[str, Collection[str]] | None,
    shareable: Shareable,
) -> tuple[Variable, ...]:
    types = frame.schema
    numbers = [name for name in types if types[name].is_numeric() and name not in as_levels]
    dates = [name for name in types if types[name].is_temporal()]
    categories = [name for name in types if types[name] == pl.String]
    most_levels = min(max(MOST_INDICATORS // max(len(categories), 1), 10), MOST_LEVELS)
    return (
        *(learn_numbers(columns(frame, numbers), log_skewed, codes) if numbers else []),
        *(variable for name in dates for variable in learn_dates(frame[name])),
        *(WholeNumbers.learn(frame[name]) for name in as_levels),
        *(
            variable
            for name in categories
            for variable in _labelled(frame[name], most_levels, supported, shareable.get(name))
        ),
    )


def _labelled(
    cells: pl.Series,
    most: int,
    supported: Mapping[str, Collection[str]] | None,
    allowed: Collection[str] | None,
) -> Sequence[Variable]:
    own = None if supported is None else supported.get(cells.name, ())
    return learn_options(cells, most, allowed) or [
        Indicators.learn(Category(cells.name), cells, most, own, allowed)
    ]
