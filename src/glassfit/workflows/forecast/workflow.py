"""The outline of `glassfit forecast`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from glassfit.core.diagnostics import Finding, GlassfitError, quoted
from glassfit.core.files import PathLike
from glassfit.core.progress import progress
from glassfit.core.remedies import option, spell
from glassfit.numerics.executor import Executor, executor_at
from glassfit.numerics.threads import one_blas_thread, one_thread
from glassfit.tables import reader
from glassfit.tables.databases.queries import options_for
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.write import writer
from glassfit.workflows.forecast import cautions
from glassfit.workflows.forecast.drivers import Future
from glassfit.workflows.forecast.options import ForecastOptions
from glassfit.workflows.forecast.outlook import Outlook, outlook
from glassfit.workflows.forecast.series import Panel, name_of
from glassfit.workflows.forecast.times.spelling import Spelling

T = TypeVar("T")

ADDED = ("forecast", "lower", "upper")
MOST_ROWS = 10_000_000
SERIES_PER_SLOT = 16  # in a batch, which is done again if a worker is lost


@dataclass(frozen=True, eq=False)
class Forecasts:
    panel: Panel
    options: ForecastOptions
    command: str
    outlooks: list[Outlook]
    skipped: dict[str | None, str]  # the series that got no forecast, and why
    table: pl.DataFrame
    findings: list[Finding]

    def write(self, path: PathLike) -> None:
        keys = self.table.drop(ADDED)
        if str(path).lower().endswith((".csv", ".tsv")):  # or midnight would lose its hour
            keys = keys.with_columns(pl.col(pl.Datetime("us")).dt.strftime("%Y-%m-%d %H:%M:%S"))
        writer.write([(replace(self.panel.table, as_typed=keys), self.table.select(ADDED))], path)


def forecast_table(source: Source, options: ForecastOptions, reading: ReadOptions) -> Forecasts:
    with executor_at(options.scheduler) as executor:
        panel = _panel(source, options, options_for(source, reading, beside=options.future))
        reading = options_for(options.future, reading, beside=source)
        future = None if options.future is None else Future.read(options.future, panel, reading)
        outcomes = _outcomes(panel, future, options, executor)
    outlooks = [found for found in outcomes.values() if isinstance(found, Outlook)]
    skipped = {key: why.marked for key, why in outcomes.items() if isinstance(why, GlassfitError)}
    if isinstance(error := outcomes.get(None), GlassfitError):  # there is only this series
        raise error
    if not outlooks:
        key, why = next(iter(skipped.items()))
        raise GlassfitError(f"No series could be forecast. {name_of(key)}: {why}")
    findings = [*cautions.of_table(panel, future), *_of_series(panel, outlooks, skipped)]
    table = _rows(panel, outlooks, options.horizon)
    command = options.command(source, reading)
    reasons = {key: spell(why) for key, why in skipped.items()}
    return Forecasts(panel, options, command, outlooks, reasons, table, findings)


def _panel(source: Source, options: ForecastOptions, reading: ReadOptions) -> Panel:
    given = [options.target, options.time, *([] if options.by is None else [options.by])]
    table = reader.read(source, reading, keep=given)
    target, time, *by = names = [table.resolve(name) for name in given]
    if len(set(names)) < len(names):
        raise GlassfitError(
            f"{option.target}, {option.time} and {option.by} must name different columns."
        )
    if clashes := [name for name in (time, *by) if name in ADDED]:
        raise GlassfitError(f"The result has a column {quoted(clashes)} of its own. Rename yours.")
    if (kind := table.columns[target].kind) != "number":
        raise GlassfitError(f'Only numbers can be forecast, and "{target}" is read as {kind}.')
    panel = Panel(table, target, Spelling.of(table, time), by[0] if by else None)
    if not any(map(len, panel.groups.values())):
        raise GlassfitError(f"No row of {table.name} has all of {quoted(names)}.")
    if len(panel.groups) * options.horizon > MOST_ROWS:
        raise GlassfitError(
            f"{len(panel.groups):,} series of {options.horizon:,} forecasts pass the limit of "
            f"{MOST_ROWS:,} rows. Shorten the horizon, or split the table."
        )
    return panel


def _outcomes(
    panel: Panel, future: Future | None, options: ForecastOptions, executor: Executor
) -> dict[str | None, Outlook | GlassfitError]:
    """Each series' outlook, or why it has none. The table stays here, and the series are sent.

    Their arrays are so small that threads would only queue for the GIL.
    """
    keys, outcomes = list(panel.groups), list[Outlook | GlassfitError]()
    with one_blas_thread(), one_thread(), progress("Forecasting", len(keys)) as advance:
        while batch := keys[len(outcomes) :][: SERIES_PER_SLOT * executor.slots]:
            jobs = [_tried(partial(_job, panel, key, future, options)) for key in batch]
            outcomes += executor.map(_tried, jobs)
            advance(len(batch))
        for found in outcomes:
            if isinstance(found, Outlook):
                found.series.findings.extend(cautions.of_outlook(panel, found))
    return dict(zip(keys, outcomes, strict=True))


def _job(
    panel: Panel, key: str | None, future: Future | None, options: ForecastOptions
) -> Callable[[], Outlook]:
    series = panel.series(key)
    steps, _ = panel.spelling.following(series.calendar, series.end - 1, options.horizon)
    drivers = future.drivers(series, np.unique(steps)) if future else []
    return partial(outlook, series, int(steps.max()) - series.end + 1, drivers, options.interval)


def _tried(work: Callable[[], T] | GlassfitError) -> T | GlassfitError:
    """An error is passed along as a result, so that one series does not stop the others."""
    try:
        return work if isinstance(work, GlassfitError) else work()
    except GlassfitError as error:
        return error


def _of_series(
    panel: Panel, outlooks: list[Outlook], skipped: dict[str | None, str]
) -> list[Finding]:
    if panel.by is None:
        return outlooks[0].series.findings
    found = [
        (key, panel.finding("skipped_series", f"It has no forecast. {why}"))
        for key, why in skipped.items()
    ]
    found += [(o.series.key, finding) for o in outlooks for finding in o.series.findings]
    return [*cautions.gathered(found), *cautions.of_ends(panel, outlooks)]


def _rows(panel: Panel, outlooks: list[Outlook], horizon: int) -> pl.DataFrame:
    parts = []
    for found in outlooks:
        series = found.series
        steps, again = panel.spelling.following(series.calendar, series.end - 1, horizon)
        values = (part[steps - series.end] for part in (found.mean, found.lower, found.upper))
        parts.append((series.calendar.instants(steps), again, *values))
    instants, again, *added = map(np.concatenate, zip(*parts, strict=True))
    columns = [panel.spelling.zoned(panel.spelling.written(instants), again)]
    if panel.by is not None:
        latest = np.repeat([found.series.rows[-1] for found in outlooks], horizon)
        columns.append(panel.table.cells[panel.by].gather(latest))
    return pl.DataFrame([*columns, *map(pl.Series, ADDED, added)])
