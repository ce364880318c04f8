"""The words, tables and charts of a report that depend on what is predicted."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from glassfit.model.profile import Waterfall
from glassfit.model.report import Assessment, Score
from glassfit.model.table_model import TableModel
from glassfit.present.report.charts import ChartAxis
from glassfit.present.report.page import Block, Meters

Bars = list[tuple[str, float, str]]  # each with its label, its length and that in words


@dataclass(frozen=True)
class Presenter(ABC):
    fitted: TableModel

    measure: ClassVar[str]  # the task's first headline score, as the subject of a sentence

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

    def doubt(self) -> tuple[str, str] | None:
        """Return, in brief and in full, a fault that the test shows beside the score."""
        return None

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
