"""Around every family: encode the columns and the target, fit, and return to the target's units."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.diagnostics import collect_warnings
from glassfit.model.expressions.evaluator import on_values
from glassfit.model.expressions.tree import constant
from glassfit.model.features.encoder import Encoder
from glassfit.model.features.numbers import WholeNumbers
from glassfit.model.fitted_model import FittedModel, with_every_class
from glassfit.model.links import Log
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import Family, Training
from glassfit.selection.rare_levels import supported_levels
from glassfit.selection.screening import screened

PROBE_ROWS = 1000  # training rows that are predicted too, for the training error and the smearing


@dataclass(frozen=True)
class Preparation:
    """What is done to the columns before a family sees them."""

    log_target: bool = False
    log_inputs: bool = False
    integer_categories: bool = False

    words: ClassVar = {
        "log_target": "log of the target",
        "log_inputs": "logs of skewed columns",
        "integer_categories": "whole numbers as categories",
    }

    def switched_on(self) -> dict[str, bool]:
        return {name: True for name, on in vars(self).items() if on}


@dataclass(frozen=True)
class ModelSpec:
    """All that it takes to fit one model."""

    family: Family
    preparation: Preparation
    params: dict[str, Any]


@dataclass(frozen=True)
class TargetCoding:
    """How the target is shown to a family: as its log, or as the classes that occur, renumbered."""

    log: Log | None
    class_rows: Ints
    low: float | None
    high: float | None

    def encode(self, y: Array) -> Array:
        if len(self.class_rows):
            return np.asarray((np.cumsum(self.class_rows > 0) - 1)[y])
        return np.log(y) if self.log else y

    def calibrated(self, probe: Dataset, raw: Floats) -> Self:
        """`probe` is training rows with an encoded target, and `raw` the predictions of that."""
        if not self.log:
            return self
        return replace(self, log=Log(float(np.average(np.exp(probe.y - raw), weights=probe.w))))

    def decode(self, raw: Floats) -> Floats:
        values = constant(raw.reshape(len(raw), -1))
        decoded = (
            self.log.inverse(values) if self.log else with_every_class(values, self.class_rows)
        )
        values = decoded.clip(self.low, self.high)
        predicted = on_values(values, len(raw))
        return predicted if raw.ndim > 1 else predicted[:, 0]

    def decoded(self, model: FittedModel, training: Training) -> FittedModel:
        """The model of the coded target, as one of the target itself."""
        if self.log:
            # Under a long tail the factor needs every row, if they are quick to predict.
            rows = training.dataset
            probe = rows if model.readable else rows.take(rows.some_rows(PROBE_ROWS))
            model = replace(
                model, link=self.calibrated(probe, model.predict(probe.frame)).log or Log()
            )
        return replace(model, class_rows=self.class_rows, low=self.low, high=self.high)


def integer_categories(dataset: Dataset) -> list[str]:
    """The columns worth trying as categories. Time is not: its next value is always new."""
    numbers = [column for column in dataset.frame if column.dtype.is_numeric()]
    return [c.name for c in numbers if c.name != dataset.time_column and WholeNumbers.suits(c)]


def prepare(dataset: Dataset, preparation: Preparation) -> tuple[Training, TargetCoding]:
    """Learn the encoding of the features and of the target from these rows alone."""
    dataset = screened(dataset)
    encoder, X = Encoder.learn(
        dataset.frame,
        dataset.w,
        log_skewed=preparation.log_inputs,
        as_levels=integer_categories(dataset) if preparation.integer_categories else (),
        without=dataset.texts,
        codes=dataset.codes,
        supported=supported_levels(dataset),
        shareable=dataset.shareable,
    )
    task, class_rows = dataset.task.among(dataset.y)
    coding = TargetCoding(
        Log() if preparation.log_target else None, class_rows, dataset.low, dataset.high
    )
    return Training(replace(dataset, y=coding.encode(dataset.y), task=task), encoder, X), coding


def fit_spec(spec: ModelSpec, dataset: Dataset) -> FittedModel:
    training, coding = prepare(dataset, spec.preparation)
    return coding.decoded(spec.family.fit(training, spec.params), training)


def quietly_fitted(spec: ModelSpec, dataset: Dataset) -> FittedModel:
    """For a model that is not shipped, and so speaks through its score alone."""
    with collect_warnings():
        return fit_spec(spec, dataset)
