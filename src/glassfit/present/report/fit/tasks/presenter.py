"""The words, tables and charts of a report that depend on what is predicted."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from glassfit.core.diagnostics import shortened
from glassfit.model.profile import Waterfall
from glassfit.model.report import Assessment, Score
from glassfit.model.table_model import TableModel
from glassfit.model.wording import in_units
from glassfit.present.report.charts import ChartAxis
from glassfit.present.report.page import Block, Meters

Bars = list[tuple[str, float, str]]  # each with its label, its length and that in words


@dataclass(frozen=True)
class Presenter(ABC):
    fitted: TableModel

    measure: ClassVar[str]  # the task's first headline score, as the subject of a sentence
    miss: ClassVar[str] = "its miss"  # of one row
    slight: ClassVar[float] = 0.05  # of the plain guess's loss: a lead that is hardly worth having

    @abstractmethod
    def figure(self, value: float) -> str:
        """Write a value of the headline score."""

    @abstractmethod
    def against_guess(self, ours: str, theirs: str) -> str:
        """Finish a sentence that opens with "it", given the model's figure and the baseline's."""

    @abstractmethod
    def meters(self, bars: Bars) -> Meters: ...

    def luck(self, score: Score) -> str:
        """Say what the headline score may be on other rows."""
        lower, upper = self.figure(score.lower), self.figure(score.upper)
        return f" On other such rows, expect {lower} to {upper}." if lower != upper else ""

    def outcome(self, value: float) -> str:
        """Write a segment's mean miss, or its actual or expected outcome."""
        return in_units(value, self.fitted.task.column)

    def outcome_headings(self) -> tuple[str, str]:
        return "mean actual", "mean predicted"

    def one_miss(self, value: float) -> str:
        return f"{self.outcome(abs(value))} too {'low' if value > 0 else 'high'}"

    def doubt(self) -> tuple[str, str] | None:
        """Return, in brief and in full, a fault that the test shows beside the score."""
        return None

    def answers(self) -> list[tuple[str, int]]:
        """Name the columns of a prediction that the what-if panel tells, if not classes."""
        return [(f"Predicted {shortened(self.fitted.task.target)}", 0)]

    def also_matters(self) -> list[tuple[str, str]]:
        """Return, each with its title, what the sentences on one column of a prediction miss."""
        return []

    def effects(self) -> list[Block]:
        """Return what its field reads beside the charts of the terms."""
        return []

    @abstractmethod
    def charts(self, found: Assessment) -> list[Block]: ...

    @abstractmethod
    def tables(self, found: Assessment) -> list[Block]: ...

    @abstractmethod
    def prediction(self, value: float) -> str:
        """Write one value of a prediction."""

    def answer(self, prediction: Any) -> str:
        """Write a cell of the column "prediction"."""
        return str(prediction)

    @property
    @abstractmethod
    def prediction_axis(self) -> ChartAxis: ...

    @abstractmethod
    def quantity(self, explained: int | None) -> str:
        """Name a column of the prediction on an axis."""

    @abstractmethod
    def row_title(self, shown: Waterfall, prediction: str) -> str: ...
