"""From a table's rows to predictions in the target's own units: encode, apply a rule, decode."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from glassfit.features.encoder import Encoder
from glassfit.features.kinds import Levels
from glassfit.numerics.arrays import Array, Floats, Ints
from glassfit.selection.family import Family, Rule, Training
from glassfit.selection.problem import Problem
from glassfit.storage import stored

PROBE_ROWS = 1000  # training rows that are predicted too, for the training error and the smearing


@dataclass(frozen=True)
class Preparation:
    """What is done to the columns before a family sees them."""

    log_target: bool = False
    log_inputs: bool = False
    integer_categories: bool = False

    def switched_on(self) -> dict[str, bool]:
        return {name: True for name, on in vars(self).items() if on}


@dataclass(frozen=True)
class Recipe:
    """All that it takes to fit one model."""

    family: Family
    preparation: Preparation
    params: dict[str, Any]


@stored("target-coding")
@dataclass(frozen=True)
class TargetCoding:
    """How the target is shown to a family: as its log, or as the classes that occur, renumbered."""

    logged: bool
    class_counts: Ints  # empty for regression
    smearing: float = 1.0

    def encode(self, y: Array) -> Array:
        if len(self.class_counts):
            return np.asarray((np.cumsum(self.class_counts > 0) - 1)[y])
        return np.log(y) if self.logged else y

    def calibrated(self, probe: Problem, raw: Floats) -> Self:
        """exp(mean log) falls short of the mean by the mean of exp(residual): Duan's smearing.

        `probe` is training rows with an encoded target, and `raw` the rule's predictions for them.
        """
        if not self.logged:
            return self
        return replace(self, smearing=float(np.average(np.exp(probe.y - raw), weights=probe.w)))

    def decode(self, raw: Floats) -> Floats:
        if self.logged:
            with np.errstate(over="ignore"):
                return np.exp(raw) * self.smearing
        seen = self.class_counts > 0
        if seen.all():
            return raw
        # A class that the training rows lack gets half a row's share, whatever the family.
        probabilities = np.full((len(raw), len(seen)), 0.5 / self.class_counts.sum())
        probabilities[:, seen] = raw
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


@stored("predictor")
@dataclass(frozen=True)
class Predictor:
    encoder: Encoder
    rule: Rule
    target: TargetCoding

    def predict(self, frame: pl.DataFrame) -> Floats:
        return self.predict_encoded(self.encoder.transform(frame))

    def predict_encoded(self, X: Floats) -> Floats:
        return self.target.decode(self.rule.predict(self.encoder, X))


def integer_categories(problem: Problem) -> list[str]:
    """The columns worth trying as categories. Time is not: its next value is always new."""
    numbers = [column for column in problem.frame if column.dtype.is_numeric()]
    return [c.name for c in numbers if c.name != problem.time_column and Levels.suits(c)]


def prepare(problem: Problem, preparation: Preparation) -> tuple[Training, TargetCoding]:
    """Learn the encoding of the features and of the target from these rows alone."""
    encoder, X = Encoder.learn(
        problem.frame,
        problem.w,
        log_skewed=preparation.log_inputs,
        as_levels=integer_categories(problem) if preparation.integer_categories else (),
    )
    codes = problem.y if problem.n_classes else np.zeros(0, dtype=np.int64)
    coding = TargetCoding(preparation.log_target, np.bincount(codes, minlength=problem.n_classes))
    n_seen = int(np.count_nonzero(coding.class_counts))
    coded = replace(problem, y=coding.encode(problem.y), n_classes=n_seen)
    return Training(coded, encoder, X), coding


def fit_recipe(recipe: Recipe, problem: Problem) -> Predictor:
    training, coding = prepare(problem, recipe.preparation)
    return with_rule(training, coding, recipe.family.fit(training, recipe.params))


def with_rule(training: Training, coding: TargetCoding, rule: Rule) -> Predictor:
    if coding.logged:
        probe = training.problem.some_rows(PROBE_ROWS)
        raw = rule.predict(training.encoder, training.X[probe])
        coding = coding.calibrated(training.problem.take(probe), raw)
    return Predictor(training.encoder, rule, coding)
