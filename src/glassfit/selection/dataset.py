"""Labelled rows, with whatever ties them together: weights, groups or time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.disclosure import Shareable
from glassfit.model.features.missing_codes import CodesByColumn, without_codes
from glassfit.model.tasks.task import Task


class Screen(NamedTuple):
    """A fit may take only so many of these number columns."""

    among: frozenset[str]
    kept: int


class CountedLevels(NamedTuple):
    """A category's levels by their rows in the whole table, of which a dataset may be a part."""

    common: frozenset[str]
    rare: tuple[str, ...]  # too few to be named without evidence, but more than one


@dataclass(frozen=True, eq=False)
class Dataset:
    frame: pl.DataFrame  # the features, typed
    y: Array  # numbers, or class codes from 0
    task: Task
    w: Floats | None = None  # positive, and about 1 on average
    groups: Ints | None = None
    times: Floats | None = None
    time_column: str | None = None
    seed: int = 0
    texts: tuple[str, ...] = ()  # the features that are free text
    low: float | None = None  # what the target can never go below, or above
    high: float | None = None
    screen: Screen | None = None
    levels: dict[str, CountedLevels] = field(default_factory=dict)
    shareable: Shareable = field(default_factory=dict)
    exposure: str | None = None  # the feature that the target is in proportion to
    codes: CodesByColumn = field(default_factory=dict)  # features' values that are no measurements

    @staticmethod
    def joined(parts: Sequence["Dataset"]) -> "Dataset":
        """Groups are numbered within a part, so they are dropped."""

        def each(name: str) -> Any:
            values = [getattr(part, name) for part in parts]
            return None if values[0] is None else np.concatenate(values)

        # A few strings would keep all of their part alive, so they are copied.
        frames = [part.frame.with_columns(pl.col(pl.String) + "") for part in parts]
        frame, w = pl.concat(frames, rechunk=True), each("weights")
        return replace(parts[0], frame=frame, y=each("y"), w=w, groups=None, times=each("times"))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def is_share(self) -> bool:
        return (self.low, self.high) == (0, 1)

    @property
    def n_classes(self) -> int:
        return len(self.task.classes)

    @property
    def amounts(self) -> list[Floats]:
        return self.task.amounts(self.y)

    @property
    def strata(self) -> Ints:
        return self.task.strata(self.y)

    @property
    def weights(self) -> Floats:
        return np.ones(len(self)) if self.w is None else self.w

    @property
    def known_times(self) -> Floats:
        """The times, for a caller that knows there are some."""
        assert self.times is not None
        return self.times

    @property
    def measured(self) -> pl.DataFrame:
        """The features, with a blank for each code."""
        return without_codes(self.frame, self.codes)

    def average(self) -> Floats:
        """The best constant prediction, for each output."""
        return np.asarray(self.task.totals(self.y, self.weights) / self.weights.sum())

    @property
    def exposures(self) -> Floats:
        return np.ones(len(self)) if self.exposure is None else self.frame[self.exposure].to_numpy()

    def flat(self) -> Floats:
        """Return each row's amount at one flat rate, at which they add up to the targets."""
        return self.exposures * float(self.weights @ self.y / (self.weights @ self.exposures))

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            frame=self.frame[rows],
            y=self.y[rows],
            w=None if self.w is None else self.w[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
        )

    @property
    def bare(self) -> Self:
        """The same rows with only what a score needs, which are quicker to take from."""
        own = self.frame[self.exposure] if self.exposure else pl.Series("y", self.y)
        return replace(self, frame=own.to_frame())

    def without(self, names: Sequence[str]) -> Self:
        """Return the same rows without these features."""
        texts = tuple(name for name in self.texts if name not in names)
        screen = self.screen and self.screen._replace(among=self.screen.among - set(names))
        return replace(self, frame=self.frame.drop(names), texts=texts, screen=screen)

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def some_rows(self, most: int) -> Ints:
        """All rows, or a random `most` of them, in order."""
        return np.sort(self.random().choice(len(self), min(most, len(self)), replace=False))

    def independent_units(self) -> Ints:
        """A number per row, shared by rows that err together: one group, or a stretch of time.

        Fewer than five such units say nothing about spread, so then each row stands alone.
        """
        unit = np.arange(len(self))
        if self.groups is not None:
            unit = np.unique(self.groups, return_inverse=True)[1]
        elif self.times is not None:
            period = np.unique(self.times, return_inverse=True)[1]
            unit = period // int(np.sqrt(period.max() + 1))
        return unit if unit.max() >= 4 else np.arange(len(self))
