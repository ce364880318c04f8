"""Fit the chosen model to all the rows: block by block, if it was chosen on a sample."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Finding, collect_warnings
from glassfit.core.progress import progress
from glassfit.model.features.encoder import Encoder
from glassfit.model.features.numbers import Amount
from glassfit.model.fitted_model import FittedModel
from glassfit.numerics.blocks import Block, StreamRows, cut
from glassfit.numerics.executor import Executor
from glassfit.numerics.memory import release_memory
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import AllRows, Encode, Training
from glassfit.selection.pipeline import ModelSpec, TargetCoding, fit_spec, prepare
from glassfit.workflows.fit.scan import TableScan

LAST_STEP = "Refitting and explaining"
CHUNK_CELLS = 1 << 20  # for one thread or worker at a time


def _fit_everything(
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
    telling = scan.telling
    light = replace(telling, w=telling.weights * len(sample) / scan.rows)
    both = replace(Dataset.joined([sample, light]), times=None)
    plain, wider = (prepare(rows, spec.preparation) for rows in (sample, both))
    return wider if _logs(wider[0].encoder) == _logs(plain[0].encoder) else plain


def _logs(encoder: Encoder) -> list[tuple[str, bool]]:
    """The columns that are taken as numbers, and whether as logs."""
    return [(v.column, v.shift is not None) for v in encoder.variables if isinstance(v, Amount)]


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
    return scan.stream(partial(_chunks, coding, encode, width, CHUNK_CELLS), width)


def _chunks(
    coding: TargetCoding, encode: Encode, width: int, cells: int, rows: Dataset, start: int
) -> Iterator[Block]:
    X: Any = _Encoded(encode, width, rows.frame)
    return cut(Block(X, coding.encode(rows.y), rows.w, start), -(-cells // rows.frame.width))


@progress(LAST_STEP, None)
@collect_warnings()
def refit(
    spec: ModelSpec, sample: Dataset, scan: TableScan, executor: Executor
) -> tuple[FittedModel, list[Finding]]:
    """The chosen model on as many rows as it can take, and what there is to say of that fit."""
    if len(sample) < scan.rows and spec.family.streams_on(sample):
        final, found = _with_shortfalls(partial(_fit_everything, spec, scan, executor), sample)
        outcome = "was then trained on all of them"
    else:
        ((final, found),) = executor.map(
            partial(_with_shortfalls, partial(fit_spec, spec)), [sample]
        )
        outcome = "needs its rows in memory, so it was fitted to that sample too"
    message = (
        f"The models were compared and assessed on a random {len(sample):,} of the "
        f"{scan.rows:,} usable rows. The chosen one, {spec.family.name}, {outcome}."
    )
    return final, [Finding("sample", (), message), *found] if len(sample) < scan.rows else found


def _with_shortfalls(
    fit: Callable[[Dataset], FittedModel], rows: Dataset
) -> tuple[FittedModel, list[Finding]]:
    with collect_warnings() as shortfalls:
        final = fit(rows)
    return final, [Finding("certificate", (), message) for message in dict.fromkeys(shortfalls)]
