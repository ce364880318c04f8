"""What a person has overruled in a model, and what it takes to fit that model's terms again."""

from dataclasses import dataclass
from typing import Literal, get_args

from glassfit.core.formatting import significant
from glassfit.core.storage import stored
from glassfit.core.storage.marks import FiniteFloat
from glassfit.model.report import Entry, Score

# In the order in which they are applied.
Action = Literal[
    "drop", "cuts", "flat_above", "flat_below", "increasing", "decreasing", "merge", "effect"
]
ACTIONS: tuple[Action, ...] = get_args(Action)


def listed_cell(value: object) -> str:
    """Write a level for a list that commas part: in double quotes, if it has a comma or a quote."""
    text = str(value)
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text


@stored("constraint")
@dataclass(frozen=True)
class Constraint:
    """One thing that the model must obey, however it is refitted."""

    action: Action
    subject: str  # a column or, for "drop", a column or a term's title
    numbers: tuple[FiniteFloat, ...] = ()  # the cuts, the bound, or the effect; a date is in days
    levels: tuple[str, ...] = ()  # those that are merged, or the one that is pinned


@stored("edit")
@dataclass(frozen=True)
class Edit:
    constraint: Constraint
    what: str  # the same in words
    why: str
    metric: str
    # `cost`: how much worse it made that metric, on the same test rows, when it was made.
    cost: Score

    def cost_in_words(self, metric: str) -> str:
        value, lower, upper = self.cost.value, self.cost.lower, self.cost.upper
        if value == lower == upper == 0:
            return f"no change in {metric}"
        change = f"{metric} {significant(abs(value), 2)} {'worse' if value > 0 else 'better'}"
        return f"{change}, {'more than' if lower > 0 or upper < 0 else 'within'} chance"

    @property
    def logged(self) -> str:
        """Its line in an export."""
        cost = self.cost_in_words(self.metric.replace("_", " "))
        return f"{self.what}. Why: {self.why} (cost: {cost})."


@stored("revision")
@dataclass(frozen=True)
class Revision:
    """How a model came from another, by `edit` or by `fit --like`."""

    command: str  # the `fit` whose options it has
    source: Entry  # the family that first chose its terms
    borrowed: bool  # whether those terms were chosen on another table
    edits: tuple[Edit, ...] = ()
