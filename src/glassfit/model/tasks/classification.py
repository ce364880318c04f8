"""Predicting one of two classes, or of many."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np
import polars as pl

from glassfit.core.arrays import Array, Floats, Ints, Mask
from glassfit.core.diagnostics import GlassfitError, counted, shortened
from glassfit.core.remedies import option
from glassfit.core.storage import stored
from glassfit.model.fitted_model import FittedModel
from glassfit.model.links import Link, Logit, Softmax
from glassfit.model.scale import LinkScale, Moved, shares_of_change
from glassfit.model.tasks.task import Task, chances


@stored("classification")
class Classification(Task):
    name = "classification"
    metrics = ("log_loss", "accuracy", "auc")
    headline = ("accuracy", "log_loss", "auc")
    baseline = "class shares"
    gives_chances = True
    prior_rows = 1  # which keeps every class possible

    @property
    def description(self) -> str:
        return f"{self.name}, {len(self.classes)} classes"

    @property
    def width(self) -> int:
        return len(self.classes)

    @property
    def link(self) -> Link:
        return Logit() if len(self.classes) == 2 else Softmax()

    def scale(self, model: FittedModel) -> LinkScale:
        return ClassScale(model, self)

    def encode(self, values: pl.Series) -> pl.Series:
        known = pl.Series(self.classes).cast(values.dtype)
        return values.replace_strict(known, range(len(known)), default=None, return_dtype=pl.Int64)

    def totals(self, y: Array, weights: Floats) -> Floats:
        return np.bincount(y, weights, len(self.classes)).astype(np.float64)

    def strata(self, y: Array) -> Ints:
        return y

    def amounts(self, y: Array) -> list[Floats]:
        return []

    def indicators(self, y: Array) -> Floats:
        return np.asarray(y[:, None] == np.unique(y), dtype=np.float64)

    def as_series(self, y: Array) -> pl.Series:
        return pl.Series(y).cast(pl.String)

    def chance_among(self, y: Array) -> Callable[[list[int]], float]:
        """If a share p of the rows is of a class, then k rows all are with the chance pᵏ."""
        codes, shares = y.tolist(), (np.bincount(y) / len(y)).tolist()

        def chance(some: list[int]) -> float:
            alike = len({codes[row] for row in some}) == 1
            return self.width * float(shares[codes[some[0]]] ** len(some)) if alike else 1.0

        return chance

    def among(self, y: Array) -> tuple[Self, Ints]:
        rows = np.bincount(y, minlength=len(self.classes))
        return replace(self, classes=tuple(compress(self.classes, rows)), positive=None), rows

    def check_request(self, interval: float | None, threshold: float | None) -> None:
        if interval is not None:
            raise GlassfitError(
                f'{option.interval} is for numbers, and "{self.target}" is a class. The '
                "probability columns say how sure the model is."
            )
        if threshold is not None and self.positive is None:
            raise GlassfitError(f"{option.threshold} needs a fit with {option.positive}.")
        if threshold is not None and not 0 <= threshold <= 1:
            raise GlassfitError(
                f"{option.threshold} takes a probability from 0 to 1, not {threshold}."
            )

    def check_amounts(self, needing: str) -> None:
        raise GlassfitError(
            f'{needing} needs amounts, and "{self.target}" was taken as classes. '
            f"If they are counts, write them as numbers, and leave out {option.task(self.name)}."
        )

    def check_positive(self, needing: str) -> None:
        if self.positive is None:
            raise GlassfitError(f"{needing} need a fit with {option.positive}.")

    def decide(self, probabilities: Floats, threshold: float | None = None) -> Ints:
        """The likeliest class; or with a threshold, the positive one wherever it is that likely."""
        if threshold is None or self.positive is None:
            return np.asarray(probabilities.argmax(axis=1))
        others = np.where(np.arange(len(self.classes)) == self.positive, -1, probabilities)
        passes = probabilities[:, self.positive] >= threshold
        return np.where(passes, self.positive, others.argmax(axis=1))

    def labels(self) -> pl.Series:
        """Classes that the table wrote as numbers come back as numbers."""
        known = pl.Series(self.classes)
        if self.column.kind != "number":
            return known
        whole = known.cast(pl.Int64, strict=False)
        return known.cast(pl.Float64) if whole.has_nulls() else whole

    def added_columns(self, predicted: Floats, threshold: float | None = None) -> pl.DataFrame:
        names = (f"probability_{name}" for name in self.classes)
        answers = self.labels().gather(self.decide(predicted, threshold))
        return pl.DataFrame({"prediction": answers, **dict(zip(names, predicted.T, strict=True))})

    def is_value(self, y: float) -> bool:
        return y in range(self.width)

    def why_constant(self, y: Array) -> str:
        counts = self.among(y)[1]
        rarest, rows = self.classes[counts.argmin()], counted(int(counts.min()), "row")
        return f'the class "{rarest}" has {rows} to learn from, and none to judge by'

    def subject(self, column: int) -> str:
        return f'the chance that {shortened(self.target)} is "{shortened(self.classes[column])}"'

    def spoken(self, predicted: Floats) -> list[str]:
        return chances(predicted)

    def usual_miss(self, predicted: Floats, baseline: Mapping[str, float]) -> float:
        return float(predicted.max())

    def shift(self, old: Floats, new: Floats) -> str:
        k = int(np.abs(new - old).argmax()) if self.positive is None else self.positive
        return (
            f"In all, the mean probability of {self.classes[k]} is {new[k]:.1%}, "
            f"against {old[k]:.1%} in training."
        )

    def about(self) -> dict[str, Any]:
        positive = None if self.positive is None else self.classes[self.positive]
        return super().about() | {"classes": list(self.classes), "positive": positive}

    def _is_consistent(self) -> bool:
        return len(set(self.classes)) == len(self.classes) >= 2


@dataclass(frozen=True)
class ClassScale(LinkScale):
    """The log odds of one class against the rest. A class without training rows has no score."""

    task: Classification

    @property
    def kind(self) -> str:
        return "score" if self.model.link.compares == "score" else "logit"

    @property
    def _seen(self) -> list[str]:
        return list(compress(self.task.classes, self.model.class_rows))

    @property
    def outputs(self) -> list[str]:
        return self._seen[:1] if self.is_turned else self._seen[-len(self.model.intercept) :]

    @property
    def total(self) -> str:
        first, *others = self.outputs
        whose = "each class" if others else first
        return f"the {self.model.link.compares or 'probability'} of {whose}"

    @property
    def moved(self) -> Moved:
        task = self.task
        named = self._seen[-1] if task.positive is None else task.classes[task.positive]
        return "odds", f'the odds that {task.target} is "{shortened(named)}"'

    @property
    def outcomes(self) -> tuple[list[str], Floats]:
        """Each class is read against the first."""
        seen, outputs = self._seen, np.eye(len(self.model.intercept))
        contrasts = outputs[:, 1:] - outputs[:, :1] if len(outputs) > 1 else outputs
        if self.is_turned:
            seen, contrasts = seen[::-1], -contrasts
        compares = self.model.link.compares
        return [f"{compares}({other} vs {seen[0]})" for other in seen[1:]], contrasts

    @property
    def is_linear(self) -> bool:
        return self.model.link.compares != ""

    @property
    def is_turned(self) -> bool:
        """Of two classes a model scores the second, even if the first is the positive one."""
        one_score = len(self.model.intercept) == 1 and self.is_linear
        return self.task.width == 2 and self.task.positive == 0 and one_score

    @property
    def limited(self) -> bool:
        """Some probability is left to a class that had no training rows."""
        return self.kind == "logit" and not self.model.class_rows.all()

    def explained(self, predicted: Floats, threshold: float | None = None) -> Ints:
        return self._or_positive(self.task.decide(predicted, threshold))

    def gaining(self, start: Floats, moves: Floats) -> Ints:
        """Of many classes, it is the one that the move takes the most probability to."""
        odds = np.exp(start + moves - (start + moves).max(axis=1, keepdims=True))
        gains = odds / odds.sum(axis=1, keepdims=True) - np.exp(start - np.logaddexp.reduce(start))
        return self._or_positive(np.flatnonzero(self.model.class_rows)[gains.argmax(axis=1)])

    def _or_positive(self, answers: Ints) -> Ints:
        """Of two classes the positive one is always explained."""
        if self.task.width == 2 and self.task.positive is not None:
            return np.full_like(answers, self.task.positive)
        return answers

    def linearised(self, start: Floats, moves: Floats, explained: Ints) -> tuple[Floats, Floats]:
        own = np.flatnonzero(self.model.class_rows) == explained[:, None]
        if len(start) > 1 and self.kind == "logit":
            return _against_the_rest(start, moves, own)
        weights = own * 1.0 if len(start) > 1 else np.where(own[:, 1:], 1.0, -1.0)
        return weights @ start, weights

    def name(self, explained: int | None) -> str:
        return self.task.classes[explained or 0]


def _against_the_rest(start: Floats, moves: Floats, own: Mask) -> tuple[Floats, Floats]:
    """A class's log odds are its score less log Σ exp of the others', which is no sum of terms."""
    others, shares = shares_of_change(np.where(own, -np.inf, start), moves)
    return own @ start - others, own - shares
