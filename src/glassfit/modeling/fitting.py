"""The main job: read a table, choose a model, assess it once, and refit it on all rows."""

import math
import time
from dataclasses import replace

import numpy as np
import polars as pl

from glassfit.diagnostics import Finding, GlassfitError, collect_warnings
from glassfit.modeling.fitted import Fitted, prediction_columns
from glassfit.modeling.intervals import Intervals
from glassfit.modeling.options import FitOptions
from glassfit.modeling.record import record
from glassfit.modeling.schema import Labelled, Schema
from glassfit.modeling.study import Honest, study
from glassfit.numerics.threads import one_blas_thread, parallel_map
from glassfit.progress import progress
from glassfit.selection.predictor import fit_recipe
from glassfit.selection.problem import Problem
from glassfit.selection.search import Plan
from glassfit.storage import PathLike
from glassfit.tables import writer
from glassfit.tables.options import ReadOptions
from glassfit.tables.reader import read
from glassfit.tables.sources import Source
from glassfit.tables.table import Table

FEWEST_ROWS = 4


def fit_table(source: Source, options: FitOptions, reading: ReadOptions) -> Fitted:
    table = read(source, reading, keep=options.named_columns)
    schema, found = Schema.of(table, options)
    labelled = schema.labelled(table, options.seed)
    problem = _learnable(table, schema, labelled, options)
    found = [*table.findings, *found, *labelled.findings]
    unseen = None if options.test is None else _test_rows(options.test, schema, reading, found)
    deadline = time.monotonic() + (options.budget or math.inf)
    plan = Plan(options.models, options.transform, options.prefer, deadline)
    with one_blas_thread():
        done = study(problem, unseen, options, plan, parallel_map)
        with progress("Refitting and explaining", None), collect_warnings() as shortfalls:
            final = fit_recipe(done.search.chosen.recipe, problem)
            found += [Finding("certificate", (), message) for message in dict.fromkeys(shortfalls)]
            used = {column.name for column in schema.labelled_columns}
            fit_record = record(
                *(schema, problem, done, final),
                table=table.name,
                rows=len(problem),
                unused={name: c.kind for name, c in table.columns.items() if name not in used},
                command=options.command(source, reading),
                findings=found,
            )
        judged, predictions = problem.take(done.honest.rows), done.honest.predictions
        intervals = (
            None if problem.n_classes else Intervals.learn(judged, predictions, final.encoder)
        )
    if options.out_of_fold is not None:
        _write_honest(table, schema, labelled, done.honest, options.out_of_fold)
    return Fitted(schema, final, intervals, fit_record)


def _learnable(table: Table, schema: Schema, labelled: Labelled, options: FitOptions) -> Problem:
    problem, name = labelled.problem, schema.target.name
    if len(problem) < FEWEST_ROWS:
        raise GlassfitError(
            f'{table.name} has {len(problem)} usable rows with "{name}". It takes at least '
            f"{FEWEST_ROWS} to fit a model and check it."
        )
    if np.ptp(problem.y) == 0:
        raise GlassfitError(f'"{name}" is the same in every usable row: there is nothing to learn.')
    if options.transform == "log" and (problem.n_classes or problem.y.min() <= 0):
        has = "classes" if problem.n_classes else f"the value {problem.y.min():g}"
        raise GlassfitError(f'--transform log needs a positive target, and "{name}" has {has}.')
    # Only the weights' ratios count, so that their unit doesn't set the strength of a penalty.
    return problem if problem.w is None else replace(problem, w=problem.w / problem.w.mean())


def _test_rows(
    source: Source, schema: Schema, reading: ReadOptions, found: list[Finding]
) -> Problem:
    table = schema.read_labelled(source, reading)
    problem, _, left_out = schema.labelled(table)
    if not len(problem):
        raise GlassfitError(f'{table.name} has no rows with "{schema.target.name}" to test on.')
    for finding in (*table.findings, *left_out):
        found.append(replace(finding, message=f"In the test table: {finding.message}"))
    return problem


def _write_honest(
    table: Table, schema: Schema, labelled: Labelled, honest: Honest, path: PathLike
) -> None:
    """Every row as it was typed. One that no model was judged on has blanks."""
    added = prediction_columns(schema.target, honest.predictions).with_columns(split=honest.part)
    place = pl.Series([None] * table.frame.height, dtype=pl.Int64)
    added = added.select(
        pl.all().gather(place.scatter(labelled.rows[honest.rows], np.arange(added.height)))
    )
    while set(added.columns) & set(table.cells.columns):
        added = added.rename(lambda name: f"model_{name}")
    writer.write([(table, added)], path)
