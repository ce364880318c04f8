"""The scale on which a prediction is a sum: the number, its log, or one class's log odds."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.core.formatting import amount, significant
from glassfit.model.features.numbers import LOG_OF_NOTHING
from glassfit.model.fitted_model import FittedModel
from glassfit.model.terms.term import Term

Moved = tuple[Literal["amount", "mean", "odds"], str]


@dataclass(frozen=True)
class LinkScale(ABC):
    """How a model's scores read for its task. `Task.scale` gives the one that suits."""

    model: FittedModel

    @property
    @abstractmethod
    def kind(self) -> str:
        """One of "identity", "log" and "logit"; or "score", where the scale has no usual name."""

    @property
    @abstractmethod
    def outputs(self) -> list[str]:
        """What each score speaks for: a class, or the target."""

    @property
    def viewed(self) -> list[str]:
        """What each output of a term's view speaks for."""
        return self.outputs

    @property
    def periods(self) -> list[str]:
        """The stretches of time, such as "up to 2 years", in which effects may differ."""
        return []

    def telling(self, columns: Sequence[str], predictions: Floats, usual: int) -> int:
        """Return the column of these `predictions` that best tells what some columns do."""
        return usual

    @property
    @abstractmethod
    def total(self) -> str:
        """What the terms add up to, such as "the log of price"."""

    @property
    @abstractmethod
    def moved(self) -> Moved:
        """What a term with one output moves, and its name in a sentence."""

    def moved_by(self, term: Term) -> Moved:
        return self.moved

    @property
    @abstractmethod
    def outcomes(self) -> tuple[list[str], Floats]:
        """The left sides of the model's equations, and the weights that each gives the outputs."""

    @property
    def proviso(self) -> str:
        """A sentence on how the scores give the prediction, if the equations do not show it."""
        return ""

    @property
    def gauge(self) -> str:
        """What the size of a `gauged` move is a change in."""
        return self.total

    def gauged(self, moves: Floats) -> Floats:
        """Return moves of the scores in proportion to how far they move what is explained."""
        return self.model.gauged(moves)

    def by_hand(self, start: Floats) -> str:
        """Say how to work a prediction from the scores `start`, where `kind` does not tell."""
        return ""

    @property
    def is_linear(self) -> bool:
        """Whether the scores are a linear predictor, so that coefficients mean something."""
        return True

    @property
    def is_turned(self) -> bool:
        """Whether the one score must change its sign to speak for `outputs`."""
        return False

    @property
    @abstractmethod
    def limited(self) -> bool:
        """Whether a prediction can differ from what its scores say."""

    @abstractmethod
    def explained(self, predicted: Floats, threshold: float | None = None) -> Ints:
        """Return for each row the column of its prediction that reasons are given for."""

    def gaining(self, start: Floats, moves: Floats) -> Ints:
        """Return the column to explain for each of these `moves` from the scores `start`."""
        return self.explained(moves)

    @abstractmethod
    def linearised(self, start: Floats, moves: Floats, explained: Ints) -> tuple[Floats, Floats]:
        """Return for each row its value at the scores `start`, and weights on the outputs under
        which the row's `moves` from there add up to exactly its change in value.
        """

    def held_back(self, predicted: Floats, explained: Ints, totals: Floats) -> Floats:
        """Return what the limits add to the `totals` of all other contributions."""
        return self.of(predicted[np.arange(len(explained)), explained]) - totals

    @abstractmethod
    def name(self, explained: int | None) -> str:
        """Return the name of that column of the prediction."""

    def subject(self, explained: int | None) -> str:
        name = self.name(explained)
        return {"logit": f"odds of {name}", "score": f"score of {name}"}.get(self.kind, name)

    def order(self, predicted: Floats) -> Ints:
        """Sort the rows by the column that is explained, and then by its value."""
        explained, columns = self.explained(predicted), predicted.reshape(len(predicted), -1)
        return np.lexsort([columns[np.arange(len(columns)), explained], explained])

    def of(self, predicted: Floats) -> Floats:
        with np.errstate(all="ignore"):
            if self.kind == "logit":
                return np.asarray(np.log(np.maximum(predicted, 1e-300)) - np.log1p(-predicted))
            return np.log(predicted) if self.kind == "log" else predicted

    def inverse(self, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            if self.kind == "logit":
                return np.asarray(1 / (1 + np.exp(-values)))
            return np.exp(values) if self.kind == "log" else values

    def change(self, step: float) -> str:
        """Such as "× 3.1" or "− 1,250"."""
        if self.kind not in ("log", "logit"):
            return f"{'−' if step < 0 else '+'} {significant(abs(step), 3)}"
        if self.kind == "log" and step < LOG_OF_NOTHING / 2:
            return "× 0"
        if not abs(step) < math.log(1e6):
            return f"{'÷' if step < 0 else '×'} over a million"
        if step < math.log(1e-3):  # which would be written with an exponent, or all but
            return f"÷ {amount(math.exp(-step), 2)}"
        # A factor near 1 needs more digits to say anything.
        digits = 2 if abs(step) > 0.4 else 3 if abs(step) > 0.01 else 4
        return f"× {significant(math.exp(step), digits)}"


def shares_of_change(before: Floats, moves: Floats) -> tuple[Floats, Floats]:
    """Return each row's log Σ exp of some scores, and the weights by which their `moves` move it.

    Let the scores' shares go from a to b, and L = (b − a) / (log b − log a). Then
    Σ L·(log b − log a) = Σ (b − a) = 0, so log Σ exp changes by exactly the mean of the moves,
    weighted by L. That is the Sato–Vartia index.
    """
    after = before + moves
    totals = [np.logaddexp.reduce(scores, axis=1, keepdims=True) for scores in (before, after)]
    gap = np.maximum(np.abs(moves - (totals[1] - totals[0])), 1e-300)
    L = np.exp(np.maximum(before - totals[0], after - totals[1])) * (-np.expm1(-gap) / gap)
    return totals[0][:, 0], L / L.sum(axis=1, keepdims=True)
