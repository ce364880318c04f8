"""Predicting an amount."""

from typing import ClassVar, Self

import numpy as np
import polars as pl

from glassfit.diagnostics import GlassfitError
from glassfit.model.links import Link
from glassfit.model.tasks.task import Task
from glassfit.numerics.arrays import Array, Floats, Ints
from glassfit.storage import stored


@stored("regression")
class Regression(Task):
    name = "regression"
    metrics: ClassVar[tuple[str, ...]] = ("rmse", "mse", "mae", "r2")
    headline: ClassVar[tuple[str, ...]] = ("mae", "rmse", "r2")
    baseline = "mean"
    verdict = (
        'misses "{target}" by {ours} on average, against {theirs} for always answering the mean'
    )
    has_intervals = True

    @property
    def description(self) -> str:
        return self.name

    @property
    def link(self) -> Link:
        return Link()

    def encode(self, values: pl.Series) -> pl.Series:
        return values

    def totals(self, y: Array, weights: Floats) -> Floats:
        return np.atleast_1d((weights * y).sum())

    def strata(self, y: Array) -> Ints:
        return np.zeros(len(y), dtype=np.int64)

    def among(self, y: Array) -> tuple[Self, Ints]:
        return self, np.zeros(0, dtype=np.int64)

    def check_request(self, interval: float | None, threshold: float | None) -> None:
        if interval is not None and not 0 < interval < 1:
            raise GlassfitError(
                f"--interval takes a share between 0 and 1, such as 0.9, not {interval}."
            )
        if threshold is not None:
            raise GlassfitError("--threshold needs classes, not regression.")

    def added_columns(self, predicted: Floats, threshold: float | None = None) -> pl.DataFrame:
        return pl.DataFrame({"prediction": predicted})
