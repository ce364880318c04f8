"""Fit a model that was chosen on a sample to all the rows, block by block."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import polars as pl

from glassfit.features.encoder import Encoder
from glassfit.features.kinds import Numbers
from glassfit.features.terms import FEW_MISSING
from glassfit.modeling.census import Census
from glassfit.numerics.arrays import Floats, Ints
from glassfit.numerics.blocks import Block, Executor, StreamRows, cut
from glassfit.numerics.memory import release_memory
from glassfit.selection.families.mlp import Networks
from glassfit.selection.families.mlp_stream import continued
from glassfit.selection.family import Family, Training
from glassfit.selection.predictor import Predictor, Recipe, TargetCoding, prepare, with_rule
from glassfit.selection.problem import Problem

CHUNK_CELLS = 1 << 20  # for one thread or worker at a time
MOST_LEVELS = 1000  # of one column, that are looked for outside the sample


def takes_all_rows(family: Family) -> bool:
    return family.streams or isinstance(family, Networks)


def fit_everything(recipe: Recipe, census: Census, place: Executor, sample: Problem) -> Predictor:
    training, coding = _prepare(recipe, sample, census)
    chunks = partial(_chunks, census, training.encoder, coding)
    rows = StreamRows(n_rows=census.rows, n_features=training.X.shape[1], chunks=chunks)
    release_memory()
    if recipe.family.streams:
        rule = recipe.family.fit(replace(training, everything=place.hold(rows)), recipe.params)
    else:
        drawn = replace(sample, y=coding.encode(sample.y), n_classes=training.problem.n_classes)
        training = Training(drawn, training.encoder, training.X[: len(sample)])
        committee = Networks().fit(training, recipe.params)
        rule = continued(committee, rows, census.drawn(sample.seed), sample.seed)
    release_memory()
    return with_rule(training, coding, rule)


def _prepare(recipe: Recipe, sample: Problem, census: Census) -> tuple[Training, TargetCoding]:
    """The encoding is learned from the sample, and from the rows that show what a sample hides.

    Those stand for themselves alone, so they weigh less. They may not change the model that was
    assessed, as one negative number would in a column that it takes the log of.
    """
    telling = _telling(census.problems())
    light = replace(telling, w=telling.weights * len(sample) / census.rows)
    plain, wider = (prepare(rows, recipe.preparation) for rows in (sample, _joined(sample, light)))
    return wider if _logs(wider[0].encoder) == _logs(plain[0].encoder) else plain


def _logs(encoder: Encoder) -> list[tuple[str, bool]]:
    """The columns that are taken as numbers, and whether as logs."""
    numbers = [converter for converter in encoder.converters if isinstance(converter, Numbers)]
    return [pair for each in numbers for pair in zip(each.names, each.logged, strict=True)]


def _telling(problems: Iterable[Problem]) -> Problem:
    def among(rows: Problem) -> Problem:
        return rows.take(np.unique(np.concatenate([*map(_telling_rows, rows.frame)])))

    found = (among(problem) for problem in problems if len(problem))
    return reduce(lambda held, more: among(_joined(held, more)), found)


def _telling_rows(column: pl.Series) -> Ints:
    """A few blanks, and the least and the greatest value or a row of each category."""
    rows = column.is_null().arg_true().head(FEW_MISSING).to_list()
    if column.dtype == pl.String:
        rows += column.arg_unique().head(MOST_LEVELS).to_list()
    elif column.count():
        rows += [column.arg_min(), column.arg_max()]
    return np.array(rows, dtype=np.int64)


def _joined(a: Problem, b: Problem) -> Problem:
    frame = pl.concat([a.frame, b.frame.with_columns(pl.col(pl.String) + "")], rechunk=True)
    y, w = np.append(a.y, b.y), np.append(a.weights, b.weights)
    return replace(a, frame=frame, y=y, w=w, groups=None, times=None)


@dataclass(frozen=True)
class _Encoded:
    """A matrix that is made only as its blocks are read: it may be far wider than its frame."""

    encoder: Encoder
    frame: pl.DataFrame

    @property
    def shape(self) -> tuple[int, int]:
        return self.frame.height, len(self.encoder.centre)

    def __getitem__(self, rows: Any) -> "_Encoded":
        return _Encoded(self.encoder, self.frame[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return self.encoder.transform(self.frame)


def _chunks(census: Census, encoder: Encoder, coding: TargetCoding) -> Iterator[Block]:
    for problem in census.problems():
        X: Any = _Encoded(encoder, problem.frame)
        size = -(-CHUNK_CELLS // problem.frame.width)
        yield from cut(Block(X, coding.encode(problem.y), problem.w), size)
