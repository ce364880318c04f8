"""Which columns a model that cannot be read leans on, and which way each one moves it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.expressions.tree import apply
from glassfit.model.fitted_model import FittedModel
from glassfit.model.report import Effect
from glassfit.numerics.threads import parallel_map
from glassfit.predict.groups import GRID, enough_share
from glassfit.selection.dataset import Dataset
from glassfit.selection.metrics import Metric

SHUFFLES = 4
JUDGED_ROWS = 1000
BACKGROUND_ROWS, RANKED_ROWS = 100, 2000
DRAWN_COLUMNS = 12


def effects(
    held_out: Sequence[tuple[FittedModel, Dataset]],
    final: FittedModel,
    rows: Dataset,
    metric: Metric,
) -> tuple[Effect, ...]:
    """Columns by falling importance. Each model in `held_out` comes with rows it has not seen.

    A readable model has none, since its account comes from its terms.
    """
    if final.readable:
        return ()
    rises = [_permutation_importance(model, unseen, rows, metric) for model, unseen in held_out]
    by_shuffle = np.average(rises, axis=0, weights=[len(unseen) for _, unseen in held_out])
    ranked = [
        Effect(name, float(rise.mean()), float(rise.std(ddof=1) / np.sqrt(SHUFFLES)))
        for name, rise in zip(rows.frame.columns, by_shuffle, strict=True)
        if name != rows.exposure  # its effect was given, and not found
    ]
    ranked.sort(key=lambda effect: -effect.importance)
    varied = VariedRows(final, pl.concat([_background(final, rows)] * GRID))
    draw = partial(_partial_dependence, varied, rows.measured)
    return (*parallel_map(draw, ranked[:DRAWN_COLUMNS]), *ranked[DRAWN_COLUMNS:])


def _background(model: FittedModel, rows: Dataset) -> pl.DataFrame:
    """Rows evenly spaced by their prediction, which average as the table does. A random few
    would lift or lower every effect.
    """
    frame = rows.frame[rows.some_rows(RANKED_ROWS)]
    predicted = model.predict(frame).reshape(len(frame), -1)
    order = np.lexsort([predicted.max(axis=1), predicted.argmax(axis=1)])
    count = min(BACKGROUND_ROWS, len(frame))
    return frame[order[(2 * np.arange(count) + 1) * len(frame) // (2 * count)]]


class VariedRows:
    """Predictions for some rows with one column changed, which changes only that column's terms."""

    def __init__(self, model: FittedModel, frame: pl.DataFrame) -> None:
        self.model, self.height, self._evaluate = model, frame.height, Evaluator(frame)
        self._parts = defaultdict(list)
        for term, part in zip(model.terms, model.parts, strict=True):
            for name in term.columns:
                self._parts[name].append(part)
        self._scores = self._evaluate(model.scores)

    def predict(self, column: pl.Series | None = None) -> Floats:
        if column is None or column.name not in self._parts:
            return self.model.predict_from(self._scores)
        parts, changed = apply("add", *self._parts[column.name]), self._evaluate.replacing(column)
        return self.model.predict_from(self._scores - self._evaluate(parts) + changed(parts))


def _permutation_importance(
    model: FittedModel, unseen: Dataset, donors: Dataset, metric: Metric
) -> Floats:
    """Columns × shuffles: the rise in the loss when a column's values come from random rows."""
    many = max(1, unseen.frame.width // 25)  # a wide table is judged on fewer rows
    unseen = unseen.take(unseen.some_rows(max(100, JUDGED_ROWS // many)))
    random = donors.frame[donors.random().integers(len(donors), size=SHUFFLES * len(unseen))]
    varied = VariedRows(model, pl.concat([unseen.frame] * SHUFFLES))

    def losses(column: pl.Series | None) -> list[float]:
        return [metric(unseen, part) for part in np.split(varied.predict(column), SHUFFLES)]

    return np.asarray(metric.sign * np.subtract(parallel_map(losses, random), losses(None)))


def _partial_dependence(varied: VariedRows, frame: pl.DataFrame, effect: Effect) -> Effect:
    """Give every background row each value in turn, and average."""
    if (grid := _grid(frame[effect.column])).is_empty():
        return effect
    background = varied.height // GRID
    predictions = varied.predict(grid[np.arange(GRID).repeat(background) % len(grid)])
    means = predictions.reshape(GRID, background, -1)[: len(grid)].mean(axis=1)
    values = grid.dt.strftime("%Y-%m-%d %H:%M") if grid.dtype.is_temporal() else grid
    return replace(effect, values=tuple(values), predictions=means)


def _grid(column: pl.Series) -> pl.Series:
    """The commonest categories, or values that occur, spread over the middle 96% of the rows.

    A headline is drawn from these, so a value that only a handful of rows have is left out.
    """
    column = column.drop_nulls().sort()
    values, counts = column.unique(maintain_order=True), column.unique_counts().to_numpy()
    if column.dtype != pl.String and len(values) > GRID:
        places = np.round(np.linspace(0.02, 0.98, GRID) * (len(column) - 1)).astype(int)
        return column[places].unique(maintain_order=True)
    supported = counts >= enough_share(len(column)) * len(column)
    values, counts = values.filter(supported), counts[supported]
    commonest = np.argsort(-counts.astype(np.int64), kind="stable")[:GRID]
    return values[commonest] if column.dtype == pl.String else values
