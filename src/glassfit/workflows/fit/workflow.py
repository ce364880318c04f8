"""The main job: read a table, choose a model, assess it once, and refit it on all rows.

Where there are very many rows, a sample of them serves to choose and to assess.
"""

from contextlib import nullcontext
from dataclasses import replace

from glassfit.core.diagnostics import Finding, GlassfitError, collect_warnings, quoted
from glassfit.core.progress import progress
from glassfit.model.familiar import Familiar
from glassfit.model.features.encoder import columns
from glassfit.model.fitted_model import FittedModel
from glassfit.model.schema import Schema
from glassfit.model.table_model import TableModel
from glassfit.numerics.executor import Executor, executor_at, with_workers
from glassfit.numerics.processes import dismiss
from glassfit.numerics.threads import one_blas_thread, one_thread
from glassfit.selection.dataset import Dataset
from glassfit.tables.databases.queries import options_for
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.parts import fetched, is_large, read_parts
from glassfit.tables.table import Table
from glassfit.workflows.checks.repeats import tally
from glassfit.workflows.fit.choosing import Choice, Chooser, Planner, Posed
from glassfit.workflows.fit.curves import learning_curve
from glassfit.workflows.fit.exposures import exposures_by_band
from glassfit.workflows.fit.held_out import offer
from glassfit.workflows.fit.intervals import learn_intervals, with_new_levels
from glassfit.workflows.fit.misses import misses_of
from glassfit.workflows.fit.options import FitOptions
from glassfit.workflows.fit.out_of_fold import write_out_of_fold
from glassfit.workflows.fit.planning import plan_for
from glassfit.workflows.fit.pooling import pooled_scores
from glassfit.workflows.fit.profiling import profile_of
from glassfit.workflows.fit.reading import opened
from glassfit.workflows.fit.refitting import LAST_STEP
from glassfit.workflows.fit.reporting import fit_report
from glassfit.workflows.fit.rescoring import second_scores
from glassfit.workflows.fit.roles import Roles
from glassfit.workflows.fit.sampling import Sample
from glassfit.workflows.fit.scan import scored_rows
from glassfit.workflows.fit.withholding import fit_to_share
from glassfit.workflows.fit.workers import FIT_WORKERS, WORKFLOW

THREADED_CELLS = 4000  # a smaller table is fitted faster by one thread
COPIED_CELLS = 2_000_000  # the most that a table has if each task takes a copy to another process


def fit_table(
    source: Source, options: FitOptions, reading: ReadOptions, planner: Planner = plan_for
) -> TableModel:
    roles, own = options.as_(Roles), options_for(source, reading, beside=options.test)
    if is_large(held := fetched(source, own)):
        dismiss()  # any workers, whose memory this fit needs
    with (
        executor_at(options.scheduler) as executor,
        opened(held, own, roles, options.seed, executor) as (table, parts, on_reading),
    ):
        schema, on_roles = roles.settled(table)
        whole = Sample.of(schema, parts, options.seed)
        whole = whole if options.wild == "keep" else whole.without_wild_cells()
        test, on_test = _test_rows(options.test, schema, options_for(options.test, reading, source))
        cells = len(whole.dataset) * whole.dataset.frame.width
        if cells <= COPIED_CELLS and len(whole.dataset) == whole.scan.rows:
            executor = with_workers(executor, WORKFLOW, FIT_WORKERS)
        chooser = Chooser(table, test, roles.shareable(table, schema), options, executor, planner)
        with one_blas_thread(), one_thread() if cells < THREADED_CELLS else nullcontext():
            choice = chooser.choose(whole)
            choice.findings.extend(on_reading)
            command = options.command(source, reading)
            with learning_curve(choice.study.search, executor) as curve, progress(LAST_STEP, None):
                fitted, rows = _described(table, choice, command, [*on_roles, *on_test])
                curves = (*fitted.report.curves, *filter(None, [curve()]))
            fitted = replace(fitted, report=replace(fitted.report, curves=curves))
    if not is_large(held):
        offer(table, choice)
    if options.out_of_fold is not None:
        typed = read_parts(held, fitted.schema.features, own) if is_large(held) else parts
        write_out_of_fold(
            options.out_of_fold, typed, table, choice.sample, choice.study.out_of_fold
        )
    return fit_to_share(fitted, rows.frame, [source, options.test], shareable=rows.shareable)


def posed(source: Source, options: FitOptions, reading: ReadOptions, planner: Planner) -> Posed:
    """Return the rows, the metric and the plan that `fit_table` would search with."""
    roles, executor = options.as_(Roles), Executor()
    own = options_for(source, reading, beside=options.test)
    with opened(fetched(source, own), own, roles, options.seed, executor) as (table, parts, _):
        schema, _ = roles.settled(table)
        whole = Sample.of(schema, parts, options.seed)
        test, _ = _test_rows(options.test, schema, options_for(options.test, reading, source))
        chooser = Chooser(table, test, roles.shareable(table, schema), options, executor, planner)
        return chooser.posed(whole if options.wild == "keep" else whole.without_wild_cells())


def _test_rows(
    source: Source | None, schema: Schema, reading: ReadOptions
) -> tuple[Dataset | None, list[Finding]]:
    if source is None:
        return None, []
    (dataset, _, noticed), name = scored_rows(schema, source, reading)
    if not len(dataset):
        raise GlassfitError(f'{name} has no rows with "{schema.task.target}" to test on.')
    return dataset, [one.reworded(f"In the test table: {one.marked}") for one in noticed]


def _described(
    table: Table, choice: Choice, command: str, found: list[Finding]
) -> tuple[TableModel, Dataset]:
    """Return the model with its report, intervals and cautions, and the rows that it reads."""
    sample, study, final, remarks, restudy = choice
    with collect_warnings():
        second, new_groups = second_scores(table, sample, study, final, restudy)
        schema, rows, unread = _less_unread_text(sample.scan.schema, sample.dataset, final)
        used = {column.name for column in schema.labelled_columns}
        report = fit_report(
            *(schema, rows, study, final),
            table=table.name,
            rows=sample.scan.rows,
            unused={name: c.kind for name, c in table.columns.items() if name not in used},
            command=command,
            findings=[
                *(*sample.scan.findings_with(table.findings), *found, *sample.findings),
                *(one.finding for one in second),
                *(*tally(table, sample.scan.schema), *unread, *remarks),
            ],
            second_scores=tuple(one.second for one in second if one.second),
        )
        profile = profile_of(schema, final, rows)
    held = study.out_of_fold
    misses, pooled = misses_of(sample, rows, held, profile), pooled_scores(sample.dataset, study)
    intervals = learn_intervals(rows.take(held.rows), held.predictions, final)
    intervals = intervals and with_new_levels(intervals, final, rows, new_groups)
    familiar = Familiar.learn(rows.frame, columns(rows.measured, final.columns))
    horizon = study.horizon(sample.with_extremes().known_times.max()) if schema.time else None
    fitted = TableModel(schema, final, intervals, report, profile, horizon, familiar)
    exposures = exposures_by_band(final, rows, sample.scan.rows)
    return replace(fitted, misses=misses, pooled=pooled, exposures=exposures), rows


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
