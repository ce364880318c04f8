"""What a user asks `predict` to add to the rows."""

from dataclasses import dataclass, field

from glassfit.core.parameters import Numbers
from glassfit.model.decision import Decision
from glassfit.model.points import PointScale


@dataclass(frozen=True)
class PredictionRequest:
    interval: float | None = None
    decision: Decision = field(default_factory=Decision)
    prefix: str = ""
    reasons: int | None = None
    contributions: bool = False
    at: Numbers | None = None  # the times by which to give the risk of an event
    adverse: bool = False  # whether reasons are only those that count against a row
    worse: str | float | None = None  # the class, or the direction, that does
    points: PointScale | None = None  # if a scorecard's points are to be added

    @property
    def is_plain(self) -> bool:
        """Whether it asks for the predictions alone, which every kind of model can give."""
        return self == PredictionRequest(prefix=self.prefix)
