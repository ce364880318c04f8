"""What each kind of mistake costs, and the threshold that follows."""

from dataclasses import dataclass

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.parameters import NOT_NEGATIVE
from glassfit.core.remedies import option
from glassfit.model.tasks.task import Task

_COSTS = option.cost_false_positive, option.cost_false_negative


@dataclass(frozen=True)
class Decision:
    """When to answer the positive class: by a threshold, by two costs, or if it is likeliest."""

    threshold: float | None = None
    cost_false_positive: float | None = None
    cost_false_negative: float | None = None

    @property
    def costs(self) -> tuple[float, float] | None:
        if self.cost_false_positive is None or self.cost_false_negative is None:
            return None
        return self.cost_false_positive, self.cost_false_negative

    @property
    def cutoff(self) -> float | None:
        """Acting pays where p × the cost of a miss is at least (1 − p) × that of a false alarm."""
        if self.costs is None:
            return self.threshold
        alarm, miss = (cost / max(self.costs) for cost in self.costs)
        return alarm / (alarm + miss)

    def check(self, task: Task, interval: float | None = None) -> None:
        """Refuse, before a table is read, what this task cannot give."""
        if (self.cost_false_positive, self.cost_false_negative) != (None, None):
            self._check_costs(task)
        task.check_request(interval, self.cutoff)

    def _check_costs(self, task: Task) -> None:
        both = " and ".join(map(str, _COSTS))
        task.check_positive(both)
        if self.costs is None:
            raise GlassfitError(f"Give both {both}: their ratio sets the threshold.")
        if self.threshold is not None:
            raise GlassfitError(
                f"Give {option.threshold} or the two costs, which set it; not both."
            )
        for named, cost in zip(_COSTS, self.costs, strict=True):
            NOT_NEGATIVE.check(named, cost)
        if not any(self.costs):
            raise GlassfitError(f"{both} are both 0, so no threshold is better than another.")
