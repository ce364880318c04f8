"""Predicting one of two classes, or of many."""

from dataclasses import replace
from itertools import compress
from typing import Any, Self

import numpy as np
import polars as pl

from glassfit.diagnostics import GlassfitError
from glassfit.model.links import Link, Logit, Softmax
from glassfit.model.tasks.task import Task
from glassfit.numerics.arrays import Array, Floats, Ints
from glassfit.storage import stored


@stored("classification")
class Classification(Task):
    name = "classification"
    metrics = ("log_loss", "accuracy", "auc")
    headline = ("accuracy", "log_loss", "auc")
    baseline = "class shares"
    verdict = (
        'names the right "{target}" {ours} of the time, against {theirs} for always answering the '
        "commonest class"
    )

    @property
    def description(self) -> str:
        return f"{self.name}, {len(self.classes)} classes"

    @property
    def link(self) -> Link:
        return Logit() if len(self.classes) == 2 else Softmax()

    def encode(self, values: pl.Series) -> pl.Series:
        known = pl.Series(self.classes).cast(values.dtype)
        return values.replace_strict(known, range(len(known)), default=None, return_dtype=pl.Int64)

    def totals(self, y: Array, weights: Floats) -> Floats:
        return np.bincount(y, weights, len(self.classes)).astype(np.float64)

    def strata(self, y: Array) -> Ints:
        return y

    def among(self, y: Array) -> tuple[Self, Ints]:
        rows = np.bincount(y, minlength=len(self.classes))
        return replace(self, classes=tuple(compress(self.classes, rows)), positive=None), rows

    def check_request(self, interval: float | None, threshold: float | None) -> None:
        if interval is not None:
            raise GlassfitError(
                f'--interval is for numbers, and "{self.target}" is a class. '
                "The probability columns say how sure the model is."
            )
        if threshold is not None and self.positive is None:
            raise GlassfitError("--threshold needs a fit with --positive CLASS.")
        if threshold is not None and not 0 <= threshold <= 1:
            raise GlassfitError(f"--threshold takes a probability from 0 to 1, not {threshold}.")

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

    def about(self) -> dict[str, Any]:
        positive = None if self.positive is None else self.classes[self.positive]
        return super().about() | {"classes": list(self.classes), "positive": positive}

    def _is_consistent(self) -> bool:
        return len(set(self.classes)) == len(self.classes) >= 2
