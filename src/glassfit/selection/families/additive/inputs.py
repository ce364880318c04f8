"""A frame's columns as the additive learner takes them, and its tables as terms."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from glassfit.core.arrays import Floats
from glassfit.core.disclosure import Shareable
from glassfit.learners.additive.axes import Axis, Feature
from glassfit.learners.additive.indexes import FoundIndex, Ingredient
from glassfit.learners.additive.parts import Bag
from glassfit.learners.additive.redundancy import Redundant
from glassfit.learners.additive.tables import NodeTable
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.expressions.text import normalized, occurrences
from glassfit.model.expressions.tree import beside
from glassfit.model.features.categories import Category, count_levels
from glassfit.model.features.dates import WEEKDAYS, DatePart, Weekday, cycles_of
from glassfit.model.features.index import WeightedSum
from glassfit.model.features.missing_codes import CodesByColumn, WhichCode
from glassfit.model.features.numbers import Amount, Number
from glassfit.model.features.phrases import ChosenOption, Vocabulary, vocabularies
from glassfit.model.features.variable import Variable
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.levels import Levels
from glassfit.model.terms.support import Support
from glassfit.model.terms.surface import KnotsAxis, LevelsAxis, Surface
from glassfit.model.terms.term import Term
from glassfit.model.terms.words import Words
from glassfit.selection.families.additive.maps import maps_in
from glassfit.tables.spellings.lists import MOST_OPTIONS, separator_of

Reading = Variable | LevelsAxis
FEWEST_POOLED = 5  # rare levels that share a value, which an unseen level then gets too
MATRIX_ROWS = 16_384  # that are encoded at once, so that no second whole matrix is held


@dataclass(frozen=True, eq=False)
class RareLevels(LevelsAxis):
    """A second reading of a category: its levels of very few rows, which the first one pools.

    The model names one of these only if the evidence supports a value for it.
    """


@dataclass(frozen=True)
class Inputs:
    readings: tuple[Reading, ...]  # one for each column of the learner's matrix
    vocabularies: tuple[Vocabulary, ...]
    offset: Variable | None
    maps: Sequence[tuple[str, str]] = ()  # each longitude, with its latitude

    @classmethod
    def learn(
        cls,
        frame: pl.DataFrame,
        texts: Collection[str],
        offset: Variable | None,
        directed: Collection[str],
        codes: CodesByColumn,
        shareable: Shareable,
    ) -> Self:
        """A `directed` date has a trend alone, since a season would turn back."""
        readings: list[Reading] = []
        found: list[Vocabulary] = []
        for column in (c for c in frame if offset is None or c.name != offset.column):
            separator = separator_of(column) if column.dtype == pl.String else ""
            allowed = shareable.get(column.name)
            options = vocabularies(column, separator, allowed) if separator else []
            if options and (column.name not in texts or len(options[0].phrases) <= MOST_OPTIONS):
                found += options
            elif column.name in texts:
                found += vocabularies(column, "", allowed)
            elif column.name in codes:
                readings += _coded_readings(column, codes[column.name])
            else:
                readings += _readings(column, allowed)[: 1 if column.name in directed else None]
        numbers = {one.column for one in readings if isinstance(one, Number)}.difference(directed)
        maps = [pair for pair in maps_in(frame) if numbers.issuperset(pair)]
        return cls(tuple(readings), tuple(found), offset, maps)

    @property
    def options(self) -> list[ChosenOption]:
        lists = (one for one in self.vocabularies if one.separator)
        return [ChosenOption(one.column, one.separator, p) for one in lists for p in one.phrases]

    def place(self, column: str) -> int | None:
        """Return the place of a column's first reading, if it has any."""
        return next((j for j, one in enumerate(self.readings) if one.column == column), None)

    def with_indexes(self, indexes: Sequence[FoundIndex]) -> Self:
        def variable(number: int, index: FoundIndex) -> WeightedSum:
            amounts = tuple(map(self._amount, index.ingredients))
            about = f"index {number}", amounts, index.weights, index.is_power_law
            return WeightedSum(amounts[0].column, *about)

        return replace(self, readings=(*self.readings, *starmap(variable, enumerate(indexes, 1))))

    def _amount(self, ingredient: Ingredient) -> Amount:
        number = self.readings[ingredient.column]
        assert isinstance(number, Number)
        return Amount(number.column, *ingredient[1:], number.codes)

    def features(
        self, directions: Mapping[str, int], time: str | None, baseline: str | None = None
    ) -> list[Feature]:
        partners = {a: self.place(b) for pair in self.maps for a, b in (pair, pair[::-1])}
        sources = {reading.column: j for j, reading in enumerate(self.readings)}
        rare = {r.column: len(r.levels) for r in self.readings if isinstance(r, RareLevels)}

        def feature(reading: Reading) -> Feature:
            name = reading.column
            if isinstance(reading, RareLevels):
                return Feature(sources[name], reading.size, rare=True)
            if isinstance(reading, LevelsAxis):
                return Feature(
                    sources[name], reading.size, pooled=rare.get(name, 0) >= FEWEST_POOLED
                )
            trend = reading.part == "time" if isinstance(reading, DatePart) else name == time
            return Feature(
                sources[name],
                direction=directions.get(name, 0),
                trend=trend,
                is_amount=isinstance(reading, Number) and name != baseline,  # and so in no index
                is_baseline=name == baseline,
                partner=partners.get(name),
            )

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

    def bags(self, frame: pl.DataFrame) -> list[Bag]:
        sources = {words.column: j for j, words in enumerate(self.vocabularies)}

        def bag(words: Vocabulary) -> Bag:
            places = occurrences(normalized(frame[words.column], words.separator), words.phrases)
            shape = frame.height, len(words.phrases)
            rows = sparse.csr_array((words.scales[places[1]], places), shape=shape)
            return Bag(rows, sources[words.column])

        return list(map(bag, self.vocabularies))

    def set_aside(
        self, aside: Sequence[Redundant], used: Collection[str]
    ) -> dict[str, tuple[str, ...]]:
        """Return each column that was set aside for one that is `used`, and those it repeats."""
        names = [reading.column for reading in self.readings]
        kept = {one.column: tuple(dict.fromkeys(names[j] for j in one.kept)) for one in aside}
        return {
            names[j]: others
            for j, others in kept.items()
            if names[j] not in used and set(others) & set(used)
        }

    def terms(self, tables: Sequence[NodeTable]) -> list[tuple[Term, float]]:
        """Return each term with its degrees of freedom. A category's two readings make one."""
        found: dict[str, tuple[Term, float]] = {}
        categories: dict[str, Levels] = {}
        for table in tables:
            axes, edf = tuple(map(self._axis, table.axes)), table.edf
            if len(axes) == 2:
                term: Term = self._surface(table)
            elif isinstance(axis := axes[0], KnotsAxis):
                term = _curve(axis, table)
            elif isinstance(axis, RareLevels):
                term = _with_rare_levels(categories[axis.label], _levels(axis, table))
                edf += found[axis.label][1]
            else:
                term = categories[axis.label] = _levels(axis, table)
            found[term.title] = term, edf
        return list(found.values())

    def _surface(self, table: NodeTable) -> Surface:
        labels = tuple(self._axis(axis).label for axis in table.axes)
        table = table.transposed() if labels[::-1] in self.maps else table
        axes, drawn = tuple(map(self._axis, table.axes)), table.drawn or table
        support = Support(
            tuple(axis.knots for axis in drawn.axes), np.asarray(drawn.shares).ravel()
        )
        is_map = labels in self.maps or labels[::-1] in self.maps
        return Surface(axes, table.values, table.shares, support, is_map)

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


def _curve(axis: KnotsAxis, table: NodeTable) -> Curve:
    values, shares = table.values, np.asarray(table.shares)[:-1]
    stderr = None if table.stderr is None else table.stderr[:-1, None]
    drawn = table.drawn or table
    band = None if drawn.stderr is None else drawn.stderr[:-1]
    support = Support((drawn.axes[0].knots,), np.asarray(drawn.shares)[:-1], band)
    about = None, "flat", values[-1], stderr, shares, support
    return Curve(axis.variable, axis.knots, values[:-1], *about)


def _levels(axis: LevelsAxis, table: NodeTable) -> Levels:
    values, shares = table.values, np.asarray(table.shares)
    stderr = None if table.stderr is None else table.stderr[:-2, None]
    (blanks, others), none = shares[-2:].tolist(), np.zeros(0, np.int64)
    held = values[:-2], values[-2 if blanks else -1], values[-1]
    return Levels(axis.source, axis.levels, *held, none, None, stderr, shares[:-2], others)


def _with_rare_levels(common: Levels, rare: Levels) -> Levels:
    """Add two terms of one category, naming only the rare levels that have a value of their own."""
    own = np.flatnonzero((rare.values != rare.other).any(axis=1))
    levels = [*common.levels, *(rare.levels[i] for i in own)]
    order = np.argsort(levels, kind="stable")

    def joined(first: Floats | None, second: Floats | None) -> Floats | None:
        return (
            None if first is None or second is None else np.concatenate([first, second[own]])[order]
        )

    return replace(
        common,
        levels=tuple(levels[i] for i in order),
        values=np.concatenate([common.values + rare.other, rare.values[own] + common.other])[order],
        blank=common.blank + rare.blank,
        other=common.other + rare.other,
        stderr=joined(common.stderr, rare.stderr),
        shares=joined(common.shares, rare.shares),
        rare_share=max(round(common.rare_share - np.asarray(rare.shares)[own].sum(), 12), 0.0),
    )


def _coded_readings(column: pl.Series, codes: tuple[float, ...]) -> list[Reading]:
    """A curve has a value for a blank, which serves a code. Several such kinds need one each."""
    number, which = Number(column.name, codes), WhichCode(column.name, codes)
    several = len(codes) > 1 or column.has_nulls()
    return [number, LevelsAxis(which, which.levels)] if several else [number]


def _readings(column: pl.Series, allowed: Collection[str] | None) -> list[Reading]:
    name = column.name
    if column.dtype == pl.String:
        named = column if allowed is None else column.filter(column.is_in(list(allowed)))
        levels, _, enough = count_levels(named.drop_nulls()).sort("level")
        common, rare = tuple(levels.filter(enough)), tuple(levels.filter(~enough))
        first = LevelsAxis(Category(name), common)
        return [first, RareLevels(Category(name), rare)] if rare else [first]
    if not column.dtype.is_temporal():
        return [Number(name)]
    parts: dict[str, Reading] = {
        "year": DatePart(name, "month"),
        "month": DatePart(name, "day of month"),
        "week": LevelsAxis(Weekday(name, None), WEEKDAYS),
        "day": DatePart(name, "hour"),
    }
    return [DatePart(name, "time"), *(parts[cycle] for cycle in cycles_of(column))]
