"""All that differs between predicting an amount and predicting a class."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import polars as pl

from glassfit.model.links import Link
from glassfit.numerics.arrays import Array, Floats, Ints
from glassfit.tables.table import Column


@dataclass(frozen=True)
class Task(ABC):
    column: Column  # the target
    classes: tuple[str, ...] = ()  # in the order of their codes
    positive: int | None = None  # the class that precision, recall and lift refer to

    name: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]]  # that suit it, the default first
    headline: ClassVar[tuple[str, ...]]  # the scores that a report opens with
    baseline: ClassVar[str]  # what `totals` add up to, in words
    verdict: ClassVar[str]  # how the first headline score reads, against the baseline's
    has_intervals: ClassVar[bool] = False

    @property
    def target(self) -> str:
        return self.column.name

    @property
    @abstractmethod
    def description(self) -> str: ...

    @property
    @abstractmethod
    def link(self) -> Link:
        """From a learner's scores to its predictions."""

    @abstractmethod
    def encode(self, values: pl.Series) -> pl.Series:
        """The target's column as y; null for a blank, or for a class that is new."""

    @abstractmethod
    def totals(self, y: Array, weights: Floats) -> Floats:
        """Over the sum of the weights, these are the best constant prediction."""

    @abstractmethod
    def strata(self, y: Array) -> Ints:
        """Groups of rows that each give their share to every fold."""

    @abstractmethod
    def among(self, y: Array) -> tuple[Self, Ints]:
        """The task as these rows pose it, and how many of them each class has."""

    @abstractmethod
    def check_request(self, interval: float | None, threshold: float | None) -> None:
        """Refuse, before a table is read, what this task cannot give."""

    @abstractmethod
    def added_columns(self, predicted: Floats, threshold: float | None = None) -> pl.DataFrame: ...

    def about(self) -> dict[str, Any]:
        """For JSON."""
        return {"task": self.name, "target": self.target}
