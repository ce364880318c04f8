"""A frame's columns as the additive learner takes them, and its tables as terms."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from glassfit.additive.axes import Axis, Feature
from glassfit.additive.tables import Table
from glassfit.expressions.evaluator import Evaluator
from glassfit.expressions.text import normalized, occurrences
from glassfit.expressions.tree import beside
from glassfit.features.categories import Category
from glassfit.features.dates import WEEKDAYS, Calendar, Weekday, cycles_of
from glassfit.features.missing_codes import CodesByColumn, WhichCode
from glassfit.features.numbers import Number
from glassfit.features.phrases import Option, Vocabulary, vocabularies
from glassfit.features.variable import Variable
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.levels import Levels
from glassfit.model.terms.surface import KnotsAxis, LevelsAxis, Surface
from glassfit.model.terms.term import Term
from glassfit.model.terms.words import Words
from glassfit.numerics.arrays import Floats
from glassfit.tables.spellings.lists import MOST_OPTIONS, separator_of

Reading = Variable | LevelsAxis
MATRIX_ROWS = 16_384  # that are encoded at once, so that no second whole matrix is held


@dataclass(frozen=True)
class Inputs:
    readings: tuple[Reading, ...]  # one for each column of the learner's matrix
    vocabularies: tuple[Vocabulary, ...]
    offset: Variable | None

    @classmethod
    def learn(
        cls,
        frame: pl.DataFrame,
        texts: Collection[str],
        offset: Variable | None,
        directed: Collection[str],
        codes: CodesByColumn,
    ) -> Self:
        """A `directed` date has a trend alone, since a season would turn back."""
        readings: list[Reading] = []
        found: list[Vocabulary] = []
        for column in (c for c in frame if offset is None or c.name != offset.column):
            separator = separator_of(column) if column.dtype == pl.String else ""
            options = vocabularies(column, separator) if separator else []
            if options and (column.name not in texts or len(options[0].phrases) <= MOST_OPTIONS):
                found += options
            elif column.name in texts:
                found += vocabularies(column, "")
            elif column.name in codes:
                readings += _coded_readings(column, codes[column.name])
            else:
                readings += _readings(column)[: 1 if column.name in directed else None]
        return cls(tuple(readings), tuple(found), offset)

    @property
    def options(self) -> list[Option]:
        lists = (one for one in self.vocabularies if one.separator)
        return [Option(one.column, one.separator, p) for one in lists for p in one.phrases]

    def features(self, directions: Mapping[str, int], time: str | None) -> list[Feature]:
        sources = {reading.column: j for j, reading in enumerate(self.readings)}

        def feature(reading: Reading) -> Feature:
            name = reading.column
            if isinstance(reading, LevelsAxis):
                return Feature(sources[name], codes=reading.size)
            trend = reading.part == "time" if isinstance(reading, Calendar) else name == time
            return Feature(sources[name], direction=directions.get(name, 0), trend=trend)

        return list(map(feature, self.readings))

    def matrix(self, frame: pl.DataFrame) -> Floats:
        """A column for each reading, and then the offset."""
        X = np.zeros((frame.height, len(self.readings) + 1))
        own = [
            r.source.place(r.levels) if isinstance(r, LevelsAxis) else r.formula()
            for r in self.readings
        ]
        if every := own + ([self.offset.formula()] if self.offset else []):
            for first in range(0, frame.height, MATRIX_ROWS):
                evaluate = Evaluator(frame.slice(first, MATRIX_ROWS))
                X[first : first + MATRIX_ROWS, : len(every)] = evaluate(beside(every))
        return X

    def bags(self, frame: pl.DataFrame) -> list[sparse.csr_array]:
        def bag(words: Vocabulary) -> sparse.csr_array:
            places = occurrences(normalized(frame[words.column], words.separator), words.phrases)
            shape = frame.height, len(words.phrases)
            return sparse.csr_array((words.scales[places[1]], places), shape=shape)

        return list(map(bag, self.vocabularies))

    def term(self, table: Table) -> Term:
        if len(table.axes) == 2:
            return Surface(tuple(map(self._axis, table.axes)), table.values, table.shares)
        axis, values = self._axis(table.axes[0]), table.values
        named = slice(-2 if isinstance(axis, LevelsAxis) else -1)
        stderr = None if table.stderr is None else table.stderr[named, None]
        drawn = stderr, np.asarray(table.shares)[named]
        if isinstance(axis, KnotsAxis):
            return Curve(axis.variable, axis.knots, values[named], None, "flat", values[-1], *drawn)
        held, none = (values[named], values[-2], values[-1]), np.zeros(0, dtype=np.int64)
        return Levels(axis.source, axis.levels, *held, none, None, *drawn)

    def _axis(self, axis: Axis) -> KnotsAxis | LevelsAxis:
        reading = self.readings[axis.column]
        return reading if isinstance(reading, LevelsAxis) else KnotsAxis(reading, axis.knots)

    def words(self, fitted: Mapping[int, tuple[Floats, float]]) -> Iterator[tuple[Words, float]]:
        """One term for each column, with its degrees of freedom."""
        for name in dict.fromkeys(self.vocabularies[j].column for j in fitted):
            own = [j for j in fitted if self.vocabularies[j].column == name]
            phrases = tuple(phrase for j in own for phrase in self.vocabularies[j].phrases)
            weights = np.vstack([fitted[j][0] * self.vocabularies[j].scales[:, None] for j in own])
            shares = np.concatenate([self.vocabularies[j].shares for j in own])
            term = Words(name, self.vocabularies[own[0]].separator, phrases, weights, shares)
            yield term, sum(fitted[j][1] for j in own)


def _coded_readings(column: pl.Series, codes: tuple[float, ...]) -> list[Reading]:
    """A curve has a value for a blank, which serves a code. Several such kinds need one each."""
    number, which = Number(column.name, codes), WhichCode(column.name, codes)
    several = len(codes) > 1 or column.has_nulls()
    return [number, LevelsAxis(which, which.levels)] if several else [number]


def _readings(column: pl.Series) -> list[Reading]:
    name = column.name
    if column.dtype == pl.String:
        return [LevelsAxis(Category(name), tuple(column.drop_nulls().unique().sort()))]
    if not column.dtype.is_temporal():
        return [Number(name)]
    parts: dict[str, Reading] = {
        "year": Calendar(name, "month"),
        "month": Calendar(name, "day of month"),
        "week": LevelsAxis(Weekday(name, None), WEEKDAYS),
        "day": Calendar(name, "hour"),
    }
    return [Calendar(name, "time"), *(parts[cycle] for cycle in cycles_of(column))]
