"""The main job: read a table, choose a model, assess it once, and refit it on all rows.

Where there are very many rows, a sample of them serves to choose and to assess.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from glassfit.checks.leaks import find_leaks
from glassfit.checks.people import people
from glassfit.checks.repeats import grouping, tally
from glassfit.checks.shipped import Tested, suspects
from glassfit.checks.table import time_order, with_copies_together
from glassfit.diagnostics import Finding, GlassfitError, collect_warnings, quoted
from glassfit.disclosure import Shareable
from glassfit.features.encoder import columns
from glassfit.fitting.intervals import NewGroups, learn_intervals, with_new_levels
from glassfit.fitting.judging import judged, metric_for
from glassfit.fitting.options import FitOptions
from glassfit.fitting.planning import plan_for
from glassfit.fitting.profiling import profile_of
from glassfit.fitting.reading import opened
from glassfit.fitting.refitting import fit_everything
from glassfit.fitting.reporting import fit_report
from glassfit.fitting.rescoring import (
    Rescored,
    Restudy,
    as_new_groups,
    on_later_rows,
    on_new_groups,
    without_leak,
)
from glassfit.fitting.roles import Roles
from glassfit.fitting.sampling import Sample
from glassfit.fitting.scan import TableScan, scored_rows
from glassfit.fitting.study import OutOfFoldPredictions, Splitting, Study, study
from glassfit.fitting.withholding import fit_to_share, listed_levels
from glassfit.model.familiar import Familiar
from glassfit.model.fitted_model import FittedModel
from glassfit.model.schema import Schema
from glassfit.model.table_model import TableModel
from glassfit.numerics.arrays import Ints
from glassfit.numerics.executor import Executor, executor_at
from glassfit.numerics.memory import release_memory
from glassfit.numerics.threads import one_blas_thread, one_thread
from glassfit.progress import progress
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import Unsuited
from glassfit.selection.pipeline import ModelSpec, fit_spec
from glassfit.selection.validation import Mapper
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.parts import is_large, read_parts
from glassfit.tables.table import Table
from glassfit.tables.write import writer

THREADED_CELLS = 4000
LAST_STEP = "Refitting and explaining"


class Fit(NamedTuple):
    sample: Sample
    study: Study
    final: FittedModel
    findings: list[Finding]
    restudy: Restudy  # the same study without some columns


def fit_table(source: Source, options: FitOptions, reading: ReadOptions) -> TableModel:
    roles, seed = options.as_(Roles), options.seed
    with (
        executor_at(options.scheduler) as executor,
        opened(source, reading, roles, seed, executor) as (table, parts, readers),
    ):
        schema, found = roles.settled(table)
        whole = Sample.of(schema, parts, seed)
        whole = whole if options.wild == "keep" else whole.without_wild_cells()
        test = None if options.test is None else _test_rows(options.test, schema, reading, found)
        fit = partial(_fit, table, test, roles.shareable(table, schema), options, executor)
        small = len(whole.dataset) * whole.dataset.frame.width < THREADED_CELLS
        with one_blas_thread(), one_thread() if small else nullcontext():
            sample, done, final, remarks, restudy = _checked(fit, whole, options, executor)
            with progress(LAST_STEP, None), collect_warnings():
                scan = sample.scan
                found = [*scan.findings_with(table.findings), *found, *sample.findings]
                second, new_groups = _second_scores(table, sample, done, final, restudy)
                found += [*(one.finding for one in second), *tally(table, schema)]
                schema, dataset, unread = _less_unread_text(scan.schema, sample.dataset, final)
                used = {column.name for column in schema.labelled_columns}
                report = fit_report(
                    *(schema, dataset, done, final),
                    table=table.name,
                    rows=scan.rows,
                    unused={name: c.kind for name, c in table.columns.items() if name not in used},
                    command=options.command(source, reading),
                    findings=found + unread + remarks + readers,
                    second_scores=tuple(one.second for one in second if one.second),
                )
                profile = profile_of(schema, final, dataset)
            rows, predictions, _ = done.out_of_fold
            intervals = learn_intervals(dataset.take(rows), predictions, final)
            intervals = intervals and with_new_levels(intervals, final, dataset, new_groups)
            familiar = Familiar.learn(dataset.frame, columns(dataset.measured, final.columns))
            horizon = done.horizon(sample.with_extremes().moments.max()) if schema.time else None
    if options.out_of_fold is not None:
        typed = read_parts(source, schema.features, reading) if is_large(source) else parts
        added = _out_of_fold_columns(table, schema, done.out_of_fold)
        writer.write(_beside(typed, added, sample.positions[rows]), options.out_of_fold)
    fitted = TableModel(schema, final, intervals, report, profile, horizon, familiar)
    return fit_to_share(fitted, dataset.frame, [source, options.test], shareable=dataset.shareable)


def _fit(
    table: Table,
    test: Dataset | None,
    shareable: Shareable,
    options: FitOptions,
    executor: Executor,
    sample: Sample,
) -> Fit:
    sample, splitting = sample.learnable(table.name, options), options.as_(Splitting)
    together, copies = with_copies_together(sample.dataset)
    sample = replace(sample, dataset=replace(together, shareable=shareable))
    shaped = [*(options.increasing or ()), *(options.decreasing or ()), options.exposure]
    if screen := sample.screen([table.resolve(n) for n in shaped if n], bool(options.budget)):
        sample = sample.narrowed(screen, splitting.trainings(sample.dataset, test is not None))
        test = test and replace(test, frame=columns(test.frame, sample.dataset.frame.columns))
    sample = judged(sample, test, options)
    dataset, scan = sample.dataset, sample.scan
    test, metric = test and replace(test, task=dataset.task), metric_for(dataset, options)
    plan = plan_for(options, table, scan, dataset)
    refit = partial(_refit, sample=dataset, scan=scan, executor=executor)
    mapper = _mapper(executor, scan)
    done, (final, remarks) = study(dataset, test, splitting, metric, plan, mapper, refit)

    def restudy(names: Sequence[str]) -> Study:
        if scan.schema.exposure and scan.schema.exposure.name in names:
            raise Unsuited("no model can do without the exposure")
        rows, tested = dataset.without(names), test and test.without(names)
        unmeasured = replace(plan, yardstick=None)
        return study(rows, tested, splitting, metric, unmeasured, mapper, lambda spec: None)[0]

    # The cases that a count stands for are copies by design, which is no news.
    return Fit(sample, done, final, remarks if options.count else [*copies, *remarks], restudy)


def _second_scores(
    table: Table, sample: Sample, done: Study, final: FittedModel, restudy: Restudy
) -> tuple[list[Rescored], NewGroups | None]:
    """Run the checks that doubt the test itself, and for each that fires a harder test."""
    dataset, schema, found = sample.dataset, sample.scan.schema, []
    if leaking := find_leaks(dataset):
        found.append(without_leak(done, leaking, restudy))
    if not (schema.time or schema.group) and (time := time_order(dataset.frame)):
        found.append(on_later_rows(done, dataset, time))
    taken = {*dataset.texts, *(job.name for job in (schema.group, schema.time) if job)}
    free = [column for column in dataset.frame if column.name not in taken]
    target = pl.Series(dataset.y).cast(pl.String if dataset.n_classes else pl.Float64)
    who = people(table, (column.name for column in free))
    listed = listed_levels(final, dataset.frame, dataset.shareable)
    found += map(Rescored, listed)
    small = (name for one in listed for name in one.columns if name not in taken)
    name = grouping(free, dataset.frame, target, who) or next(small, None)
    if schema.count or name is None or (as_new := as_new_groups(done, name)) is None:
        return found, None
    found.append(on_new_groups(done, name, as_new, read=name in final.columns))
    return found, NewGroups(name, done.predicted, as_new)


def _checked(
    fit: Callable[[Sample], Fit], whole: Sample, options: FitOptions, executor: Executor
) -> Fit:
    """If the refit is worse than the model that was tested, and is mended by leaving out a few
    rows, then all is done again without them: they have spoiled the test score too.
    """
    first = fit(whole)
    sample, search, model = first.sample, first.study.search, first.study.trials[0].model
    if len(search.validation.dataset) == sample.scan.rows:  # the refit saw nothing new
        return first
    if (tested := Tested.of(search, model)).agrees_with(first.final):
        return first
    tries = suspects(search.validation.dataset, sample.with_extremes(), model)
    tries = [fences for fences in tries if all(map(sample.confirms, fences))]
    for fences in tries if options.wild == "drop" else ():
        rest = sample.fenced(fences).learnable("The table", options)
        rows = replace(
            rest.dataset, screen=sample.dataset.screen, shareable=sample.dataset.shareable
        )
        if tested.agrees_with(_refit(search.chosen.spec, rows, rest.scan, executor)[0]):
            return fit(whole.fenced(fences))
    if sample.dataset.times is not None and not tries:  # later rows may rightly change a model
        return first
    named = [fence.column for fences in tries for fence in fences]
    return first._replace(findings=[*first.findings, tested.finding(first.final, named)])


def _mapper(executor: Executor, scan: TableScan) -> Mapper:
    def frugal(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        release_memory()
        results = executor.map(function, items)
        release_memory()
        return results

    return frugal if scan.rows > scan.most else executor.map


def _test_rows(
    source: Source, schema: Schema, reading: ReadOptions, found: list[Finding]
) -> Dataset:
    (dataset, _, noticed), name = scored_rows(schema, source, reading)
    if not len(dataset):
        raise GlassfitError(f'{name} has no rows with "{schema.task.target}" to test on.')
    found += (replace(one, message=f"In the test table: {one.message}") for one in noticed)
    return dataset


@progress(LAST_STEP, None)
@collect_warnings()
def _refit(
    spec: ModelSpec, sample: Dataset, scan: TableScan, executor: Executor
) -> tuple[FittedModel, list[Finding]]:
    """The chosen model on as many rows as it can take, and what there is to say of that fit."""
    if len(sample) < scan.rows and spec.family.streams_on(sample):
        final, found = _with_shortfalls(partial(fit_everything, spec, scan, executor), sample)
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


def _less_unread_text(
    schema: Schema, dataset: Dataset, final: FittedModel
) -> tuple[Schema, Dataset, list[Finding]]:
    """So that a table to be predicted need not have it."""
    unread = [name for name in dataset.texts if name not in final.columns]
    if len(unread) in (0, dataset.frame.width):
        return schema, dataset, []
    features = tuple(column for column in schema.features if column.name not in unread)
    message = (
        f"Set aside {quoted(unread)}: the chosen model has no term for this free text. "
        "Only the additive model can have one."
    )
    finding = Finding("text_column", tuple(unread), message)
    return (
        replace(schema, features=features),
        replace(dataset, frame=dataset.frame.drop(unread)),
        [finding],
    )


def _with_shortfalls(
    fit: Callable[[Dataset], FittedModel], rows: Dataset
) -> tuple[FittedModel, list[Finding]]:
    with collect_warnings() as shortfalls:
        final = fit(rows)
    return final, [Finding("certificate", (), message) for message in dict.fromkeys(shortfalls)]


def _out_of_fold_columns(table: Table, schema: Schema, held: OutOfFoldPredictions) -> pl.DataFrame:
    added = schema.task.added_columns(held.predictions).with_columns(split=held.part)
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
