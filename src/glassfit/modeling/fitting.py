"""The main job: read a table, choose a model, assess it once, and refit it on all rows.

Where there are very many rows, a sample of them serves to choose and to assess.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from glassfit.diagnostics import Finding, GlassfitError, collect_warnings, require
from glassfit.modeling.census import Census, opened, scored_rows
from glassfit.modeling.fitted import Fitted, prediction_columns
from glassfit.modeling.intervals import Intervals
from glassfit.modeling.options import FitOptions
from glassfit.modeling.record import record
from glassfit.modeling.refitting import fit_everything, takes_all_rows
from glassfit.modeling.schema import Schema
from glassfit.modeling.study import Honest, study
from glassfit.numerics.arrays import Ints
from glassfit.numerics.blocks import Executor
from glassfit.numerics.memory import release_memory
from glassfit.numerics.threads import one_blas_thread, one_thread
from glassfit.progress import progress
from glassfit.selection.predictor import Predictor, Recipe, fit_recipe
from glassfit.selection.problem import Problem
from glassfit.selection.search import Plan
from glassfit.selection.validation import Mapper
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.parts import is_large, read_parts
from glassfit.tables.table import Table
from glassfit.tables.write import writer

FEWEST_ROWS = 4
THREADED_CELLS = 4000


def fit_table(source: Source, options: FitOptions, reading: ReadOptions) -> Fitted:
    with _workplace(options.scheduler) as place, opened(source, options, reading) as (table, parts):
        schema, found = Schema.of(table, options)
        census = Census.of(schema, parts)
        drawn, positions, _ = census.take(census.drawn(options.seed), options.seed)
        problem = _learnable(table, census, drawn, options)
        found = [*census.findings_with(table.findings), *found]
        unseen = None if options.test is None else _test_rows(options.test, schema, reading, found)
        deadline = time.monotonic() + (options.budget or math.inf)
        plan = Plan(options.models, options.transform, options.prefer, deadline, census.least > 0)
        small = len(problem) * problem.frame.width < THREADED_CELLS
        with one_blas_thread(), one_thread() if small else nullcontext():
            done = study(problem, unseen, options, plan, _mapper(place, census))
            with progress("Refitting and explaining", None), collect_warnings():
                final, remarks = _refit(done.search.chosen.recipe, problem, census, place)
                used = {column.name for column in schema.labelled_columns}
                fit_record = record(
                    *(schema, problem, done, final),
                    table=table.name,
                    rows=census.rows,
                    unused={name: c.kind for name, c in table.columns.items() if name not in used},
                    command=options.command(source, reading),
                    findings=found + remarks,
                )
            judged, predictions = problem.take(done.honest.rows), done.honest.predictions
            intervals = (
                None if problem.n_classes else Intervals.learn(judged, predictions, final.encoder)
            )
    if options.out_of_fold is not None:
        typed = read_parts(source, schema.features, reading) if is_large(source) else parts
        added = _honest_columns(table, schema, done.honest)
        writer.write(_beside(typed, added, positions[done.honest.rows]), options.out_of_fold)
    return Fitted(schema, final, intervals, fit_record)


@contextmanager
def _workplace(scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        yield Executor()
        return
    require("distributed", "dask")
    from glassfit.numerics.cluster import connect

    with connect(scheduler) as cluster:
        yield cluster


def _mapper(place: Executor, census: Census) -> Mapper:
    def frugal(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        release_memory()
        results = place.map(function, items)
        release_memory()
        return results

    return frugal if census.rows > census.most else place.map


def _learnable(table: Table, census: Census, problem: Problem, options: FitOptions) -> Problem:
    name = census.schema.target.name
    if len(problem) < FEWEST_ROWS:
        raise GlassfitError(
            f'{table.name} has {len(problem)} usable rows with "{name}". It takes at least '
            f"{FEWEST_ROWS} to fit a model and check it."
        )
    if np.ptp(problem.y) == 0:
        where = "every usable row" + " of a sample" * (len(problem) < census.rows)
        raise GlassfitError(f'"{name}" is the same in {where}: there is nothing to learn.')
    if options.transform == "log" and (problem.n_classes or census.least <= 0):
        has = "classes" if problem.n_classes else f"the value {census.least:g}"
        raise GlassfitError(f'--transform log needs a positive target, and "{name}" has {has}.')
    # Only the weights' ratios count, so that their unit doesn't set the strength of a penalty.
    return problem if problem.w is None else replace(problem, w=problem.w / problem.w.mean())


def _test_rows(
    source: Source, schema: Schema, reading: ReadOptions, found: list[Finding]
) -> Problem:
    (problem, _, noticed), name = scored_rows(schema, source, reading)
    if not len(problem):
        raise GlassfitError(f'{name} has no rows with "{schema.target.name}" to test on.')
    found += (replace(one, message=f"In the test table: {one.message}") for one in noticed)
    return problem


def _refit(
    recipe: Recipe, sample: Problem, census: Census, place: Executor
) -> tuple[Predictor, list[Finding]]:
    """The chosen model on as many rows as it can take, and what there is to say of that fit."""
    if len(sample) < census.rows and takes_all_rows(recipe.family):
        final, found = _with_shortfalls(partial(fit_everything, recipe, census, place), sample)
        outcome = "was then trained on all of them"
    else:
        ((final, found),) = place.map(
            partial(_with_shortfalls, partial(fit_recipe, recipe)), [sample]
        )
        outcome = "needs its rows in memory, so it was fitted to that sample too"
    message = (
        f"The models were compared and assessed on a random {len(sample):,} of the "
        f"{census.rows:,} usable rows. The chosen one, {recipe.family.name}, {outcome}."
    )
    return final, [Finding("sample", (), message)] * (len(sample) < census.rows) + found


def _with_shortfalls(
    fit: Callable[[Problem], Predictor], rows: Problem
) -> tuple[Predictor, list[Finding]]:
    with collect_warnings() as shortfalls:
        final = fit(rows)
    return final, [Finding("certificate", (), message) for message in dict.fromkeys(shortfalls)]


def _honest_columns(table: Table, schema: Schema, honest: Honest) -> pl.DataFrame:
    added = prediction_columns(schema.target, honest.predictions).with_columns(split=honest.part)
    while set(added.columns) & set(table.cells.columns):
        added = added.rename(lambda name: f"model_{name}")
    return added


def _beside(parts: Iterable[Table], added: pl.DataFrame, positions: Ints) -> writer.Parts:
    """Every row as it was typed. One that no model was judged on has blanks."""
    start = 0
    for part in parts:
        here = np.flatnonzero((start <= positions) & (positions < start + part.cells.height))
        place = pl.repeat(None, part.cells.height, dtype=pl.Int64, eager=True)
        yield part, added.select(pl.all().gather(place.scatter(positions[here] - start, here)))
        start += part.cells.height
