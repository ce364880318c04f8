"""Write each row of the table with a prediction from a model that did not learn from it."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

from glassfit.core.arrays import Ints
from glassfit.tables.table import Table
from glassfit.tables.write import writer
from glassfit.workflows.fit.sampling import Sample
from glassfit.workflows.fit.study import OutOfFoldPredictions


def write_out_of_fold(
    path: Path | str,
    parts: Iterable[Table],
    table: Table,
    sample: Sample,
    held: OutOfFoldPredictions,
) -> None:
    added = sample.dataset.task.added_columns(held.predictions).with_columns(split=held.part)
    while set(added.columns) & set(table.cells.columns):
        added = added.rename(lambda name: f"model_{name}")
    writer.write(_beside(parts, added, sample.positions[held.rows]), path)


def _beside(parts: Iterable[Table], added: pl.DataFrame, positions: Ints) -> writer.Parts:
    """Every row as it was typed. One that no model was judged on has blanks."""
    start = 0
    for part in parts:
        here = np.flatnonzero((start <= positions) & (positions < start + part.cells.height))
        place = pl.repeat(None, part.cells.height, dtype=pl.Int64, eager=True)
        yield part, added.select(pl.all().gather(place.scatter(positions[here] - start, here)))
        start += part.cells.height
