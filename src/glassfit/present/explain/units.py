"""A term's inputs and its values, as a person would say them."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import shortened
from glassfit.core.formatting import amount
from glassfit.model.features.dates import from_epoch_days
from glassfit.model.terms.view import NumericAxis

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
ROUNDING = 0.002  # of a term's swing: how far a knot's rounding may move its value


@dataclass(frozen=True)
class EffectScale:
    """What terms move: an amount, which they add to, or a mean or odds, which they multiply."""

    kind: Literal["amount", "mean", "odds"]
    subject: str

    def verb(self, plain: str) -> str:
        return plain if self.kind == "odds" else f"{plain}s"

    def size(self, change: float) -> str:
        """Write the size of a change in the score: "2.5", "23%" or "a factor of 3.1"."""
        if self.kind == "amount":
            return amount(abs(change))
        if abs(change) < math.log(2):
            return f"{amount(100 * abs(math.expm1(change)), 2)}%"
        return f"a factor of {amount(_exp(abs(change)), 2)}"

    def moves(self, change: float, hedge: str = "") -> str:
        return f"{self.verb('rise' if change > 0 else 'fall')} by {hedge}{self.size(change)}"

    def differs(self, change: float) -> str:
        verb = "are" if self.kind == "odds" else "is"
        return f"{verb} {'higher' if change > 0 else 'lower'} by {self.size(change)}"

    def signed(self, value: float) -> str:
        """A term's value: "+2.5" or "×1.23"."""
        if self.kind == "amount":
            return f"{'+' if value >= 0 else '-'}{amount(abs(value))}"
        if value < math.log(1e-3):
            return f"÷{amount(_exp(-value))}"
        return f"×{amount(_exp(value), 3 if abs(value) > 0.05 else 4)}"


def _exp(value: float) -> float:
    return math.exp(min(value, 700))


def quoted(text: str) -> str:
    return f'"{shortened(text)}"'


def knot_names(axis: NumericAxis, values: Floats) -> list[str]:
    """Name each knot, with the fewest digits that leave the term's value there all but the same."""
    knots = axis.knots
    if part := axis.date_part:
        return [_on_the_calendar(part, knot, knots) for knot in knots.tolist()]
    steps = np.abs(np.diff(values.reshape(len(knots), -1), axis=0)).max(axis=1)
    leeway = np.diff(knots) * np.minimum(0.49, ROUNDING * np.ptp(values) / (steps + 1e-300))
    allowed = np.minimum(np.r_[leeway[0], leeway], np.r_[leeway, leeway[-1]])
    return list(map(_within, knots.tolist(), allowed.tolist()))


def _within(value: float, error: float) -> str:
    enough = (d for d in range(3, 15) if abs(float(f"{value:.{d}g}") - value) <= error)
    return amount(value, next(enough, 15))


def _on_the_calendar(part: str, value: float, knots: Floats) -> str:
    if part == "month":
        month, day = divmod(min(max(round((value - 1) * 31), 0), 12 * 31 - 1), 31)
        return f"{day + 1} {MONTHS[month]}"
    if part == "hour":
        return "{:02d}:{:02d}".format(*divmod(round(value * 60), 60))
    if part == "day of month":
        return f"{value:.0f}"
    moment = from_epoch_days(value)
    if value % 1 == 0 and np.ptp(knots) > 3:
        return f"{moment:%Y-%m-%d}"
    return moment.isoformat(" ", "seconds" if np.ptp(knots) < 1 else "minutes")
