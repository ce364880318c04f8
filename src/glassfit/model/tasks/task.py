"""What a model is asked to predict, and all that follows from that.

Code outside the tasks does not ask which task it has. It calls the methods below or, where the
answer needs a higher layer, has a table with an entry for each task and calls `Task.pick`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self, TypeVar

import numpy as np
import polars as pl

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.diagnostics import Finding, GlassfitError
from glassfit.core.remedies import option
from glassfit.core.storage.marks import REQUIRED, Dims, Lt, NonNegativeInt
from glassfit.model.expressions.evaluator import on_values
from glassfit.model.expressions.tree import Expr, constant
from glassfit.model.fitted_model import FittedModel
from glassfit.model.links import Link
from glassfit.model.scale import LinkScale
from glassfit.tables.table import Column, Table

T = TypeVar("T")


@dataclass(frozen=True)
class Task(ABC):
    column: Column  # the target
    # `classes`: in the order of their codes.
    classes: Annotated[tuple[str, ...], Dims("classes"), REQUIRED] = ()
    # `positive`: the class that precision, recall and lift refer to.
    positive: Annotated[NonNegativeInt | None, Lt("classes"), REQUIRED] = None

    name: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]]  # that suit it, the default first
    headline: ClassVar[tuple[str, ...]]  # the scores that a report opens with
    baseline: ClassVar[str]  # what `totals` add up to, in words
    has_intervals: ClassVar[bool] = False
    has_times: ClassVar[bool] = False  # whether it can be asked for results `at` some times
    predicts_mean: ClassVar[bool] = False  # of an amount
    gives_chances: ClassVar[bool] = False
    prior_rows: ClassVar[int] = 0  # how many rows' worth of the overall average joins a local one

    @property
    def target(self) -> str:
        return self.column.name

    def pick(self, table: Mapping[type["Task"], T]) -> T:
        """Return the entry for this task, or for the nearest task that it derives from."""
        for kind in type(self).__mro__:
            if kind in table:
                return table[kind]
        raise GlassfitError(f"This is not available for {self.description}.")

    @property
    @abstractmethod
    def description(self) -> str: ...

    @property
    @abstractmethod
    def width(self) -> int:
        """How many numbers a prediction has."""

    @property
    def shown(self) -> int | None:
        """The column of a prediction that sentences and charts tell of, if it is always one."""
        return self.positive

    @property
    def names(self) -> tuple[str, ...]:
        """The labels in its target, which a shared file may quote."""
        return self.classes

    @property
    def companions(self) -> tuple[Column, ...]:
        """The other columns that the target is made of."""
        return ()

    @property
    def link(self) -> Link:
        """From a learner's scores to its predictions."""
        return Link()

    @abstractmethod
    def scale(self, model: FittedModel) -> LinkScale: ...

    @abstractmethod
    def encode(self, values: pl.Series) -> pl.Series:
        """The target's column as y; null for a blank, or for a class that is new."""

    def completed(self, y: pl.Series, table: Table) -> pl.Series:
        """Return y with what its `companions` add to it; null where one of them is blank."""
        return y

    def totals(self, y: Array, weights: Floats) -> Floats:
        """Over the sum of the weights, these are the best constant prediction, if a mean is."""
        raise GlassfitError(f"A mean of the rows is no prediction for {self.description}.")

    @abstractmethod
    def strata(self, y: Array) -> Ints:
        """Groups of rows that each give their share to every fold."""

    @abstractmethod
    def amounts(self, y: Array) -> list[Floats]:
        """Return what the target measures, for checks of wild cells, tails and sums."""

    def measured(self, y: Array) -> list[Floats]:
        """Return the numbers in the target, which a column that leaks may repeat."""
        return self.amounts(y)

    @abstractmethod
    def indicators(self, y: Array) -> Floats:
        """Return the target as columns that a linear model can be fitted to."""

    @abstractmethod
    def as_series(self, y: Array) -> pl.Series:
        """Return the target as a typed column, of labels or of numbers."""

    @abstractmethod
    def chance_among(self, y: Array) -> Callable[[list[int]], float]:
        """Return the p-value that a few of these rows are all so far out, whatever y's law."""

    def among(self, y: Array) -> tuple[Self, Ints]:
        """The task as these rows pose it, and how many of them each class has."""
        return self, np.zeros(0, dtype=np.int64)

    @abstractmethod
    def check_request(self, interval: float | None, threshold: float | None) -> None:
        """Refuse, before a table is read, what this task cannot give."""

    def check_amounts(self, needing: str) -> None:
        """Refuse what is `needing` a target that is a plain amount, unless it is one."""
        raise GlassfitError(f"{needing} needs amounts, so it cannot serve {self.description}.")

    def check_positive(self, needing: str) -> None:
        """Refuse what is `needing` a positive class, if there is none."""
        raise GlassfitError(f'{needing} need classes, and "{self.target}" is a number.')

    def at(self, times: Sequence[float]) -> Self:
        """Return the task whose `results` are for these times."""
        raise GlassfitError(f"{option.at} needs a model that was fitted with {option.event}.")

    @property
    def caution(self) -> Finding | None:
        """What holds for the `results` of every row. Its message has no full stop."""
        return None

    def results(self, predicted: Expr) -> dict[str, Expr]:
        """Return the numbers that `predict` and the exports add to a row, by their names."""
        return {"prediction": predicted}

    @property
    def legend(self) -> dict[str, str]:
        """What each of the `results` is, where the target's name does not say."""
        return {}

    def census(self, y: Array) -> tuple[int, ...]:
        """Return any counts of these targets that a reader needs beside the count of rows."""
        return ()

    def told_census(self, counts: Sequence[int], rows: int) -> str:
        """Put a `census` in a sentence. It is of a sample if it counts fewer than the `rows`."""
        return ""

    def added_columns(self, predicted: Floats, threshold: float | None = None) -> pl.DataFrame:
        results = self.results(constant(predicted.reshape(-1, self.width))).items()
        return pl.DataFrame({name: on_values(x, len(predicted))[:, 0] for name, x in results})

    def is_value(self, y: float) -> bool:
        """Return whether an encoded target can have this value."""
        return True

    @abstractmethod
    def why_constant(self, y: Array) -> str:
        """Explain why the rows that were held out of these all have the same target."""

    @abstractmethod
    def subject(self, column: int) -> str:
        """Name one column of the prediction in a sentence."""

    @abstractmethod
    def spoken(self, predicted: Floats) -> list[str]:
        """Write these values of one column, with enough digits to tell them apart."""

    @abstractmethod
    def usual_miss(self, predicted: Floats, baseline: Mapping[str, float]) -> float:
        """Return the size beside which a swing in these predictions is slight or not."""

    @abstractmethod
    def shift(self, old: Floats, new: Floats) -> str:
        """Compare the mean prediction for some rows with that of the training rows."""

    @property
    def in_time(self) -> str:
        """When a column must be known, if a model is to use it."""
        return f'before "{self.target}" is'

    @property
    def definition(self) -> str:
        """A sentence on its own metric, if that needs one."""
        return ""

    def comparable(self, metric: str) -> str:
        """Return the score by which two tables are compared, for a model chosen by this one."""
        return metric

    def findings(self, y: Array) -> list[Finding]:
        """Return what keeps these targets from being scored in full."""
        return []

    def about(self) -> dict[str, Any]:
        """For JSON."""
        return {"task": self.name, "target": self.target}


def chances(values: Floats) -> list[str]:
    """Write probabilities with enough digits to tell them apart."""
    swing = np.ptp(values)
    return [f"{p:.{0 if swing > 0.05 else 1 if swing > 0.005 else 3}%}" for p in values]
