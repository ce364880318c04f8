"""Fit a model that was chosen on a sample to all the rows, block by block."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import polars as pl

from glassfit.features.encoder import Encoder
from glassfit.features.numbers import Amount
from glassfit.features.variable import FEW_MISSING
from glassfit.fitting.scan import TableScan
from glassfit.model.fitted_model import FittedModel
from glassfit.numerics.arrays import Floats, Ints
from glassfit.numerics.blocks import Block, Executor, StreamRows, cut
from glassfit.numerics.memory import release_memory
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import AllRows, Encode, Training
from glassfit.selection.pipeline import ModelSpec, TargetCoding, prepare

CHUNK_CELLS = 1 << 20  # for one thread or worker at a time
MOST_LEVELS = 1000  # of one column, that are looked for outside the sample


def fit_everything(
    spec: ModelSpec, scan: TableScan, executor: Executor, sample: Dataset
) -> FittedModel:
    training, coding = _prepare(spec, sample, scan)
    encoded_by = partial(_stream, scan, coding)
    stream = encoded_by(training.encoder.transform, training.X.shape[1])
    coded = replace(sample, y=coding.encode(sample.y), task=training.dataset.task)
    release_memory()
    rows = AllRows(stream, executor, coded, scan.drawn(sample.seed), encoded_by)
    model = spec.family.fit_all(training, spec.params, rows)
    release_memory()
    return coding.decoded(model, training)


def _prepare(spec: ModelSpec, sample: Dataset, scan: TableScan) -> tuple[Training, TargetCoding]:
    """The encoding is learned from the sample, and from the rows that show what a sample hides.

    Those stand for themselves alone, so they weigh less. They may not change the model that was
    assessed, as one negative number would in a column that it takes the log of.
    """
    telling = _telling(scan.datasets())
    light = replace(telling, w=telling.weights * len(sample) / scan.rows)
    plain, wider = (prepare(rows, spec.preparation) for rows in (sample, _joined(sample, light)))
    return wider if _logs(wider[0].encoder) == _logs(plain[0].encoder) else plain


def _logs(encoder: Encoder) -> list[tuple[str, bool]]:
    """The columns that are taken as numbers, and whether as logs."""
    return [(v.column, v.shift is not None) for v in encoder.variables if isinstance(v, Amount)]


def _telling(datasets: Iterable[Dataset]) -> Dataset:
    def among(rows: Dataset) -> Dataset:
        return rows.take(np.unique(np.concatenate([*map(_telling_rows, rows.frame)])))

    found = (among(dataset) for dataset in datasets if len(dataset))
    return reduce(lambda held, more: among(_joined(held, more)), found)


def _telling_rows(column: pl.Series) -> Ints:
    """A few blanks, and the least and the greatest value or a row of each category."""
    rows = column.is_null().arg_true().head(FEW_MISSING).to_list()
    if column.dtype == pl.String:
        rows += column.arg_unique().head(MOST_LEVELS).to_list()
    elif column.count():
        rows += [column.arg_min(), column.arg_max()]
    return np.array(rows, dtype=np.int64)


def _joined(a: Dataset, b: Dataset) -> Dataset:
    frame = pl.concat([a.frame, b.frame.with_columns(pl.col(pl.String) + "")], rechunk=True)
    y, w = np.append(a.y, b.y), np.append(a.weights, b.weights)
    return replace(a, frame=frame, y=y, w=w, groups=None, times=None)


@dataclass(frozen=True)
class _Encoded:
    """A matrix that is made only as its blocks are read: it may be far wider than its frame."""

    encode: Encode
    width: int
    frame: pl.DataFrame

    @property
    def shape(self) -> tuple[int, int]:
        return self.frame.height, self.width

    def __getitem__(self, rows: Any) -> "_Encoded":
        return replace(self, frame=self.frame[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return self.encode(self.frame)


def _stream(scan: TableScan, coding: TargetCoding, encode: Encode, width: int) -> StreamRows:
    chunks = partial(_chunks, scan, coding, encode, width)
    return StreamRows(n_rows=scan.rows, n_features=width, chunks=chunks)


def _chunks(scan: TableScan, coding: TargetCoding, encode: Encode, width: int) -> Iterator[Block]:
    for dataset in scan.datasets():
        X: Any = _Encoded(encode, width, dataset.frame)
        size = -(-CHUNK_CELLS // dataset.frame.width)
        yield from cut(Block(X, coding.encode(dataset.y), dataset.w), size)
