"""Which of the table's own columns a model leans on, and which way each one moves it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from glassfit.modeling.results import Effect
from glassfit.numerics.arrays import Floats
from glassfit.numerics.threads import parallel_map
from glassfit.selection.metrics import Metric
from glassfit.selection.predictor import Predictor
from glassfit.selection.problem import Problem

SHUFFLES = 4
JUDGED_ROWS = 1000
BACKGROUND_ROWS = 100
GRID = 15
DRAWN_COLUMNS = 12


def effects(
    held_out: Sequence[tuple[Predictor, Problem]], final: Predictor, rows: Problem, metric: Metric
) -> tuple[Effect, ...]:
    """Columns by falling importance. Each model in `held_out` comes with rows it has not seen."""
    rises = [_rises(predictor, unseen, rows, metric) for predictor, unseen in held_out]
    by_shuffle = np.average(rises, axis=0, weights=[len(unseen) for _, unseen in held_out])
    ranked = [
        Effect(name, float(rise.mean()), float(rise.std(ddof=1) / np.sqrt(SHUFFLES)))
        for name, rise in zip(rows.frame.columns, by_shuffle, strict=True)
    ]
    ranked.sort(key=lambda effect: -effect.importance)
    background = final.encoder.transform(rows.frame[rows.some_rows(BACKGROUND_ROWS)])
    drawn = parallel_map(lambda e: _with_curve(e, final, rows, background), ranked[:DRAWN_COLUMNS])
    return (*drawn, *ranked[DRAWN_COLUMNS:])


def _rises(predictor: Predictor, unseen: Problem, donors: Problem, metric: Metric) -> Floats:
    """Columns × shuffles: the rise in the loss when a column's values come from random rows."""
    many = max(1, unseen.frame.width // 25)  # a wide table is judged on fewer rows
    unseen = unseen.take(unseen.some_rows(max(100, JUDGED_ROWS // many)))
    encoder, X = predictor.encoder, predictor.encoder.transform(unseen.frame)
    drawn = donors.random().integers(len(donors), size=SHUFFLES * len(X))
    random, intact = encoder.transform(donors.frame[drawn]), predictor.predict_encoded(X)
    repeated = np.tile(X, (SHUFFLES, 1))

    def rise(name: str) -> list[float]:
        shuffled = predictor.predict_encoded(np.where(encoder.terms_of(name), random, repeated))
        return [
            metric(unseen, part) - metric(unseen, intact) for part in np.split(shuffled, SHUFFLES)
        ]

    return np.multiply(metric.sign, parallel_map(rise, unseen.frame.columns), dtype=float)


def _with_curve(effect: Effect, final: Predictor, rows: Problem, background: Floats) -> Effect:
    """Partial dependence: give every background row each value in turn, and average."""
    grid = _grid(rows.frame[effect.column])
    if grid.is_empty():
        return effect
    carriers = rows.frame[np.zeros(len(grid), dtype=np.int64)].with_columns(grid)
    own = final.encoder.terms_of(effect.column)
    X = np.where(own, final.encoder.transform(carriers)[:, None], background)
    predictions = final.predict_encoded(X.reshape(-1, len(own)))
    means = predictions.reshape(len(grid), len(background), -1).mean(axis=1)
    values = grid.dt.strftime("%Y-%m-%d %H:%M") if grid.dtype.is_temporal() else grid
    return replace(effect, values=tuple(values), predictions=means)


def _grid(column: pl.Series) -> pl.Series:
    """The commonest categories, or values that occur, spread over the middle 96% of the rows."""
    column = column.drop_nulls().sort()
    if column.dtype == pl.String:
        counts = column.unique_counts().to_numpy().astype(np.int64)
        return column.unique(maintain_order=True)[np.argsort(-counts, kind="stable")[:GRID]]
    if column.n_unique() > GRID:
        column = column[np.round(np.linspace(0.02, 0.98, GRID) * (len(column) - 1)).astype(int)]
    return column.unique(maintain_order=True)
