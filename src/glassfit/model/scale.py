"""The scale on which a prediction is a sum: the number, its log, or one class's log odds."""

import math
from dataclasses import dataclass

import numpy as np

from glassfit.expressions.evaluator import on_values
from glassfit.expressions.tree import constant
from glassfit.features.numbers import LOG_OF_NOTHING
from glassfit.model.fitted_model import FittedModel
from glassfit.model.tasks.task import Task
from glassfit.numerics.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class LinkScale:
    task: Task
    model: FittedModel

    @property
    def kind(self) -> str:
        """One of "identity", "log" and "logit"; or "score", for a model without probabilities."""
        if not self.task.classes:
            return self.model.link.name
        return "score" if self.model.link.compares == "score" else "logit"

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

    def explained(self, answers: Ints) -> Ints:
        """Of two classes it is always the positive one, and of more the answer."""
        if len(self.task.classes) == 2 and self.task.positive is not None:
            return np.full_like(answers, self.task.positive)
        return answers

    def linearised(self, start: Floats, moves: Floats, classes: Ints) -> tuple[Floats, Floats]:
        """For each row: its value at the scores `start`, and weights on the outputs under which
        the row's `moves` from there add up to exactly its change in value.
        """
        if not self.task.classes:
            smearing = 0 if self.kind == "score" else self.of(self._unlimited(np.zeros((1, 1))))
            return np.repeat(start + smearing, len(moves)), np.ones_like(moves)
        own = np.flatnonzero(self.model.class_rows) == classes[:, None]
        if len(start) > 1 and self.kind == "logit":
            return _against_the_rest(start, moves, own)
        weights = own * 1.0 if len(start) > 1 else np.where(own[:, 1:], 1.0, -1.0)
        return weights @ start, weights

    @property
    def limited(self) -> bool:
        """Whether a prediction can differ from what its scores say: by being held within bounds,
        or by leaving some probability to a class that had no training rows.
        """
        if self.task.classes:
            return self.kind == "logit" and not self.model.class_rows.all()
        extremes = np.array([[-np.inf], [np.inf]])
        return bool((self.model.predict_from(extremes) != self._unlimited(extremes)).any())

    def held_back(self, predicted: Floats, classes: Ints, totals: Floats) -> Floats:
        """What the limits add to the `totals` of all other contributions."""
        if self.task.classes:
            return self.of(predicted[np.arange(len(classes)), classes]) - totals
        bounds = [bound for bound in (self.model.low, self.model.high) if bound is not None]
        gap = self.of(predicted) - totals
        return np.where(np.isin(predicted, bounds) & np.isfinite(gap), gap, 0.0)

    def _unlimited(self, scores: Floats) -> Floats:
        return on_values(self.model.link.inverse(constant(scores)), len(scores))[:, 0]

    def subject(self, explained: int | None) -> str:
        name = self.task.classes[explained or 0] if self.task.classes else self.task.target
        return {"logit": f"odds of {name}", "score": f"score of {name}"}.get(self.kind, name)

    def change(self, step: float) -> str:
        """Such as "× 3.1" or "− 1,250"."""
        if self.kind not in ("log", "logit"):
            return f"{'−' if step < 0 else '+'} {rounded(abs(step), 3)}"
        if self.kind == "log" and step < LOG_OF_NOTHING / 2:
            return "× 0"
        if not abs(step) < math.log(1e6):
            return f"{'÷' if step < 0 else '×'} over a million"
        # A factor near 1 needs more digits to say anything.
        digits = 2 if abs(step) > 0.4 else 3 if abs(step) > 0.01 else 4
        return f"× {rounded(math.exp(step), digits)}"


def rounded(value: float, digits: int) -> str:
    """So many digits, but a large amount in full."""
    return f"{value:,.0f}" if 10**digits - 1 <= abs(value) < 1e15 else f"{value:,.{digits}g}"


def _against_the_rest(start: Floats, moves: Floats, own: Mask) -> tuple[Floats, Floats]:
    """A class's log odds are its score less log Σ exp of the others', which is no sum of terms.

    But let the others' shares among themselves go from a to b, and L = (b − a) / (log b − log a).
    Then Σ L·(log b − log a) = Σ (b − a) = 0, so log Σ exp changes by exactly the mean of their
    moves, weighted by L. That is the Sato–Vartia index.
    """
    before, after = (np.where(own, -np.inf, scores) for scores in (start, start + moves))
    totals = [np.logaddexp.reduce(scores, axis=1, keepdims=True) for scores in (before, after)]
    gap = np.maximum(np.abs(moves - (totals[1] - totals[0])), 1e-300)
    L = np.exp(np.maximum(before - totals[0], after - totals[1])) * (-np.expm1(-gap) / gap)
    return own @ start - totals[0][:, 0], own - L / L.sum(axis=1, keepdims=True)
