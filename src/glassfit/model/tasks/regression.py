"""Predicting an amount."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar, Never

import numpy as np
import polars as pl

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.diagnostics import GlassfitError, shortened
from glassfit.core.formatting import significant
from glassfit.core.remedies import option
from glassfit.core.storage import stored
from glassfit.core.storage.marks import REQUIRED, Dims
from glassfit.model.expressions.evaluator import on_values
from glassfit.model.expressions.tree import constant
from glassfit.model.fitted_model import FittedModel
from glassfit.model.links import Log, Share
from glassfit.model.scale import LinkScale, Moved
from glassfit.model.tasks.task import Task
from glassfit.model.wording import in_units_apart


@dataclass(frozen=True)
class AmountTask(Task):
    """What tasks share whose target is one number, whatever they predict of it."""

    classes: Annotated[tuple[Never, ...], Dims("classes"), REQUIRED] = ()
    positive: Annotated[None, REQUIRED] = None

    def encode(self, values: pl.Series) -> pl.Series:
        return values

    def strata(self, y: Array) -> Ints:
        return np.zeros(len(y), dtype=np.int64)

    def amounts(self, y: Array) -> list[Floats]:
        return [y]

    def indicators(self, y: Array) -> Floats:
        return y[:, None].astype(np.float64)

    def as_series(self, y: Array) -> pl.Series:
        return pl.Series(y).cast(pl.Float64)

    def chance_among(self, y: Array) -> Callable[[list[int]], float]:
        """If a share p of the rows is as extreme as the least extreme of k, the chance is pᵏ."""
        values, ordered = y.tolist(), np.sort(y).tolist()

        def chance(some: list[int]) -> float:
            own = [values[row] for row in some]
            extreme = min(bisect_right(ordered, max(own)), len(y) - bisect_left(ordered, min(own)))
            return 2 * (extreme / len(y)) ** len(some)

        return chance

    def why_constant(self, y: Array) -> str:
        return f'"{self.target}" is the same in all the rows that models are compared on'

    def spoken(self, predicted: Floats) -> list[str]:
        return in_units_apart(predicted, self.column)


@stored("regression")
class Regression(AmountTask):
    name = "regression"
    metrics: ClassVar[tuple[str, ...]] = ("rmse", "mse", "mae", "r2")
    headline: ClassVar[tuple[str, ...]] = ("mae", "rmse", "r2")
    baseline = "mean"
    has_intervals = True
    predicts_mean = True

    @property
    def description(self) -> str:
        return self.name

    @property
    def width(self) -> int:
        return 1

    def scale(self, model: FittedModel) -> LinkScale:
        return AmountScale(model, self.target)

    def totals(self, y: Array, weights: Floats) -> Floats:
        return np.atleast_1d((weights * y).sum())

    def check_request(self, interval: float | None, threshold: float | None) -> None:
        if interval is not None and not 0 < interval < 1:
            raise GlassfitError(
                f"{option.interval} takes a share between 0 and 1, such as 0.9, not {interval}."
            )
        if threshold is not None:
            raise GlassfitError(f"{option.threshold} needs classes, not regression.")

    def check_amounts(self, needing: str) -> None:
        return None

    def added_columns(self, predicted: Floats, threshold: float | None = None) -> pl.DataFrame:
        return pl.DataFrame({"prediction": predicted})

    def subject(self, column: int) -> str:
        return f"the predicted {shortened(self.target)}"

    def usual_miss(self, predicted: Floats, baseline: Mapping[str, float]) -> float:
        return baseline["mae"]

    def shift(self, old: Floats, new: Floats) -> str:
        now, then = (significant(mean[0], 4) for mean in (new, old))
        return f"In all, the mean prediction is {now}, against {then} in training."


@dataclass(frozen=True)
class AmountScale(LinkScale):
    """The one score is the amount, its log, or the log odds of a share."""

    target: str

    @property
    def kind(self) -> str:
        return self.model.link.name

    @property
    def outputs(self) -> list[str]:
        return [self.target]

    @property
    def total(self) -> str:
        return self.target if self.kind == "identity" else f"the {self.kind} of {self.target}"

    @property
    def moved(self) -> Moved:
        if isinstance(self.model.link, Share):
            return "odds", f"the odds of {self.target}"
        return "mean" if isinstance(self.model.link, Log) else "amount", self.target

    @property
    def outcomes(self) -> tuple[list[str], Floats]:
        name = self.target if self.kind == "identity" else f"{self.kind}({self.target})"
        return [name], np.eye(1)

    @property
    def limited(self) -> bool:
        """A prediction may be held within bounds."""
        extremes = np.array([[-np.inf], [np.inf]])
        return bool((self.model.predict_from(extremes) != self._unlimited(extremes)).any())

    def explained(self, predicted: Floats, threshold: float | None = None) -> Ints:
        return np.zeros(len(predicted), dtype=np.int64)

    def linearised(self, start: Floats, moves: Floats, explained: Ints) -> tuple[Floats, Floats]:
        smearing = 0 if self.kind == "score" else self.of(self._unlimited(np.zeros((1, 1))))
        return np.repeat(start + smearing, len(moves)), np.ones_like(moves)

    def held_back(self, predicted: Floats, explained: Ints, totals: Floats) -> Floats:
        bounds = [bound for bound in (self.model.low, self.model.high) if bound is not None]
        gap = self.of(predicted) - totals
        return np.where(np.isin(predicted, bounds) & np.isfinite(gap), gap, 0.0)

    def name(self, explained: int | None) -> str:
        return self.target

    def _unlimited(self, scores: Floats) -> Floats:
        return on_values(self.model.link.inverse(constant(scores)), len(scores))[:, 0]
