"""A finished model, applied to new tables."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from glassfit.diagnostics import Finding, GlassfitError, quoted
from glassfit.modeling.assessment import COVERAGE_LEVEL, assess, decide
from glassfit.modeling.census import scored_rows
from glassfit.modeling.intervals import Intervals, check_level
from glassfit.modeling.results import Assessment, Record
from glassfit.modeling.schema import Schema
from glassfit.modeling.target import Target
from glassfit.numerics.arrays import Floats
from glassfit.numerics.threads import parallel_map
from glassfit.selection.predictor import Predictor
from glassfit.storage import stored
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.table import Table

PREDICTED_AT_ONCE = 20_000  # rows; a basis makes hundreds of columns of each

_ADVICE = {
    "unseen_category": "has {values}, not seen in training, in {rows}. They get the prediction "
    "of an average or a rare category; check the spelling, or fit again with them.",
    "out_of_range": "is outside the training range in {rows}, where the model is untested.",
    "imputed": "is missing in {rows}, where a typical value stands in for it.",
}


class Cautions:
    """Marks the rows that are unlike the training rows, and keeps count across a stream."""

    def __init__(self, predictor: Predictor) -> None:
        converters = predictor.encoder.converters
        self._cautions = [caution for converter in converters for caution in converter.cautions()]
        self._counts: Counter[tuple[str, str]] = Counter()
        self._unseen: dict[str, list[str]] = {}

    def of(self, frame: pl.DataFrame) -> pl.Series:
        texts = [pl.Series([None], dtype=pl.String).new_from_index(0, frame.height)]
        for caution in self._cautions:
            column = frame[caution.column].to_frame()
            if (values := column.filter(caution.where).to_series()).is_empty():
                continue
            texts.append(column.select(pl.when(caution.where).then(caution.text)).to_series())
            self._counts[caution.code, caution.column] += len(values)
            if caution.code == "unseen_category":
                known = self._unseen.get(caution.column, [])
                self._unseen[caution.column] = sorted({*known, *values.unique()})[:1000]
        joined = pl.concat_str(map(pl.lit, texts), separator="; ", ignore_nulls=True)
        return pl.select(caution=joined.replace("", None)).to_series()

    def findings(self) -> list[Finding]:
        def finding(code: str, name: str, count: int) -> Finding:
            rows, values = f"{count:,} row{'s' * (count > 1)}", quoted(self._unseen.get(name, ()))
            return Finding(
                code, (name,), f'"{name}" ' + _ADVICE[code].format(rows=rows, values=values)
            )

        return [finding(*key, count) for key, count in self._counts.items()]


@stored("table-model")
@dataclass(frozen=True)
class Fitted:
    schema: Schema
    predictor: Predictor
    intervals: Intervals | None  # for regression
    record: Record

    def check_request(self, interval: float | None, threshold: float | None) -> None:
        """Refuse, before a table is read, what this model cannot give."""
        target = self.schema.target
        if interval is not None:
            if target.classes:
                raise GlassfitError(
                    f'--interval is for numbers, and "{target.name}" is a class. '
                    "The probability columns say how sure the model is."
                )
            check_level(interval)
        decide(target, np.zeros((0, len(target.classes) or 1)), threshold)

    def predict(
        self, table: Table, cautions: Cautions, interval: float | None, threshold: float | None
    ) -> pl.DataFrame:
        """The columns to add to the table."""
        frame, target = self.schema.inputs(table), self.schema.target
        predicted, *bounds = self._apply(frame, interval)
        added = prediction_columns(target, predicted, threshold)
        limits = map(pl.Series, ("lower", "upper"), bounds)
        return added.hstack([*limits, cautions.of(frame)])

    def evaluate(
        self, source: Source, reading: ReadOptions, threshold: float | None
    ) -> tuple[Assessment, list[Finding]]:
        (rows, _, findings), name = scored_rows(self.schema, source, reading)
        if not len(rows):
            reasons = "".join(f" {finding.message}" for finding in findings)
            raise GlassfitError(f"{name} has no rows to score.{reasons}")
        cautions = Cautions(self.predictor)
        cautions.of(rows.frame)
        predicted, *bounds = self._apply(rows.frame, COVERAGE_LEVEL)
        assessment = assess(self.schema.target, rows, predicted, bounds, threshold)
        return assessment, [*findings, *cautions.findings()]

    def _apply(self, frame: pl.DataFrame, level: float | None) -> list[Floats]:
        """Predictions and, for regression at a level, their lower and upper bounds."""
        intervals, encoder = self.intervals, self.predictor.encoder

        def apply(part: pl.DataFrame) -> list[Floats]:
            X = encoder.transform(part)
            predicted = self.predictor.predict_encoded(X)
            if not (intervals and level):
                return [predicted]
            return [predicted, *intervals.bounds(encoder, X, predicted, level)]

        # An empty table borrows a blank row, from which its columns get their shapes.
        parts = list(frame.iter_slices(PREDICTED_AT_ONCE)) or [frame.clear(1)]
        results = zip(*parallel_map(apply, parts), strict=True)
        return [np.concatenate(result)[: frame.height] for result in results]


def prediction_columns(
    target: Target, predicted: Floats, threshold: float | None = None
) -> pl.DataFrame:
    if not target.classes:
        return pl.DataFrame({"prediction": predicted})
    names = (f"probability_{name}" for name in target.classes)
    labels = target.labels(decide(target, predicted, threshold))
    return pl.DataFrame({"prediction": labels, **dict(zip(names, predicted.T, strict=True))})
