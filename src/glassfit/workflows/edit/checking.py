"""Put a constraint into words, and refuse one that contradicts another or that no row bears on."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from glassfit.core.diagnostics import GlassfitError, quoted
from glassfit.core.remedies import option
from glassfit.model.edits import Constraint
from glassfit.model.expressions.evaluator import as_numbers
from glassfit.model.features.dates import from_epoch_days
from glassfit.model.terms.steps import Steps
from glassfit.model.terms.term import Term
from glassfit.selection.families.additive.constraints import (
    BLANK,
    codes_of,
    merged_with,
    subject_of,
)

DIRECTED = {"increasing", "decreasing"}


def worded(constraint: Constraint, dated: bool) -> str:
    """Such as 'make "age" flat above 70'."""

    def shown(value: float) -> str:
        return f"{from_epoch_days(value):%Y-%m-%d}" if dated else f"{value:.12g}"

    name, action, numbers = f'"{constraint.subject}"', constraint.action, constraint.numbers
    if action == "drop":
        return f"drop {name}"
    if action == "cuts":
        return f"cut {name} at {', '.join(map(shown, numbers))}"
    if action == "merge":
        return f"merge {quoted(constraint.levels, most=1000)} of {name}"
    if action == "effect":
        band = f"the band with {shown(numbers[1])}" if numbers[1:] else "a blank"
        return (
            f"pin the effect of {quoted(constraint.levels) or band} in {name} at {numbers[0]:.12g}"
        )
    return " ".join(["make", name, action.replace("_", " "), *map(shown, numbers)])


def check_against(
    new: Constraint, others: Sequence[Constraint], terms: Sequence[Term], dated: bool
) -> None:
    """`terms` are those that the others leave."""
    for old in (old for old in others if _on_one_subject(old, new)):
        if old == new:
            raise GlassfitError(f"The model is already held to this: {worded(new, dated)}.")
        if {old.action, new.action} & DIRECTED and (_pins_a_band(old) or _pins_a_band(new)):
            raise GlassfitError(
                f'"{new.subject}" cannot have both a direction and a pinned band. Keep one of them.'
            )
        every = [*others, new]
        pins = [one for one in every if one.action == "effect" and _on_one_subject(one, new)]
        if _contradict(old, new) or (old in pins and _pins_differ(old, pins, every, terms)):
            raise GlassfitError(
                f"To {worded(new, dated)} contradicts another demand, to {worded(old, dated)}. To "
                "undo an edit, start from the model as it was before it."
            )


def _on_one_subject(old: Constraint, new: Constraint) -> bool:
    return old.subject == new.subject or subject_of(old) == subject_of(new)


def moved_too(new: Constraint, others: Sequence[Constraint], terms: Sequence[Term]) -> list[str]:
    """Return the levels that move with those named. `terms` are those that the edit leaves."""
    if not new.levels:
        return []
    group, column = merged_with(new, [*others, new]), subject_of(new)
    if codes_of(column, terms) and sum(column in term.columns for term in terms) == 1:
        group.add(BLANK)  # which has no rows, and shares the code's band
    return sorted(group - set(new.levels))


def _pins_a_band(constraint: Constraint) -> bool:
    return constraint.action == "effect" and len(constraint.numbers) > 1


def _contradict(old: Constraint, new: Constraint) -> bool:
    both, actions = {one.action: one.numbers for one in (old, new)}, {old.action, new.action}
    if old.action == "drop" or actions == DIRECTED or actions == {"cuts"}:
        return True
    if _pins_a_band(old) and new.action in ("cuts", "flat_above", "flat_below"):
        return True  # the pinned band would become another
    if actions in ({"flat_above"}, {"flat_below"}):  # only a stricter bound says anything
        return (new.numbers > old.numbers) == (new.action == "flat_above")
    low, high = both.get("flat_below", [-np.inf])[0], both.get("flat_above", [np.inf])[0]
    return low >= high or any(not low < cut <= high for cut in both.get("cuts", ()))


def _pins_differ(
    pin: Constraint, pins: list[Constraint], every: list[Constraint], terms: Sequence[Term]
) -> bool:
    """Return whether the level or the band of this pin is pinned at another value too."""
    cuts = next(
        (t.cuts for t in terms if isinstance(t, Steps) and t.title == pin.subject), np.zeros(0)
    )

    def place(one: Constraint) -> object:
        return merged_with(one, every) or np.searchsorted(cuts, one.numbers[1:], "right").tolist()

    return any(place(one) == place(pin) and one.numbers[0] != pin.numbers[0] for one in pins)


def check_rows(constraint: Constraint, frame: pl.DataFrame, classes: int, dated: bool) -> None:
    """`frame` has blanks in place of codes."""
    action, what = constraint.action, worded(constraint, dated)
    if action in ("effect", *DIRECTED) and classes > 2:
        raise GlassfitError(f"Cannot {what}: that needs amounts or two classes, not {classes}.")
    if action not in ("cuts", "flat_above", "flat_below"):
        return
    x = as_numbers(frame[constraint.subject].drop_nulls())
    if action == "cuts":
        bands = np.searchsorted(constraint.numbers, x, side="right")
        if len(np.unique(bands)) <= len(constraint.numbers):
            raise GlassfitError(f"Cannot {what}: one of those bands would have no rows.")
    elif not (
        x < constraint.numbers[0] if action == "flat_above" else x > constraint.numbers[0]
    ).any():
        raise GlassfitError(
            f"Cannot {what}: it would be flat for every row. To remove it, use {option.drop}."
        )
