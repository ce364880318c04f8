"""The outline of `glassfit forecast`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Finding, GlassfitError, quoted
from glassfit.core.files import PathLike
from glassfit.core.parameters import listed
from glassfit.core.progress import progress
from glassfit.core.remedies import option, spell
from glassfit.numerics.executor import Executor, executor_at, with_workers
from glassfit.numerics.threads import one_blas_thread, one_thread
from glassfit.tables import reader
from glassfit.tables.databases.queries import options_for
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.write import writer
from glassfit.workflows.forecast import cautions
from glassfit.workflows.forecast.backtests import FEWEST_ORIGINS, MOST_ORIGINS
from glassfit.workflows.forecast.drivers import DriverColumn, Future
from glassfit.workflows.forecast.forecaster import Forecaster
from glassfit.workflows.forecast.methods.candidates import recent
from glassfit.workflows.forecast.methods.history import History
from glassfit.workflows.forecast.options import ForecastOptions
from glassfit.workflows.forecast.outlook import Outlook, history_of, outlook
from glassfit.workflows.forecast.series import Panel, Series, name_of
from glassfit.workflows.forecast.structure.pooling import Pool, lenders_among
from glassfit.workflows.forecast.structure.quantities import Quantity
from glassfit.workflows.forecast.times.almanac import holidays_of
from glassfit.workflows.forecast.times.calendars import Calendar, months_of
from glassfit.workflows.forecast.times.codes import spelling_of
from glassfit.workflows.forecast.totals import SeriesTotal, total_of

T = TypeVar("T")

ADDED = ("forecast", "lower", "upper")
MOST_ROWS = 10_000_000
MANY_VALUES = 100_000  # in a table, from which each series gets the fewest backtests
LONGEST_POOL = 40_000  # steps, of which series may share patterns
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
    total: SeriesTotal | None
    total_table: pl.DataFrame | None

    def write(self, path: PathLike) -> None:
        keys = self.table.drop(ADDED)
        if str(path).lower().endswith((".csv", ".tsv")):  # or midnight would lose its hour
            keys = keys.with_columns(pl.col(pl.Datetime("us")).dt.strftime("%Y-%m-%d %H:%M:%S"))
        writer.write([(replace(self.panel.table, as_typed=keys), self.table.select(ADDED))], path)


def forecast_table(source: Source, options: ForecastOptions, reading: ReadOptions) -> Forecasts:
    if options.holidays is not None:
        holidays_of(options.holidays, range(2000, 2001))  # a wrong code is refused at once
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
    table = _rows(panel, [(o.series, o.mean, o.lower, o.upper) for o in outlooks], options.horizon)
    total = total_table = None
    if panel.by is not None:
        latest = np.repeat([found.series.rows[-1] for found in outlooks], options.horizon)
        table.insert_column(table.width - len(ADDED), panel.table.cells[panel.by].gather(latest))
        if total := total_of(outlooks):
            rows = (total.members[0].series, total.mean, total.lower, total.upper)
            total_table = _rows(panel, [rows], options.horizon)
    command = options.command(source, reading)
    reasons = {key: spell(why) for key, why in skipped.items()}
    return Forecasts(
        panel, options, command, outlooks, reasons, table, findings, total, total_table
    )


def check_one_series(source: Source, options: ForecastOptions, reading: ReadOptions) -> None:
    """Raise what would stop a forecast of all the rows as one series, and fit nothing."""
    _panel(source, options, reading).series(None)


def _panel(source: Source, options: ForecastOptions, reading: ReadOptions) -> Panel:
    by, parts = [] if options.by is None else [options.by], listed(options.time) or (options.time,)
    table = reader.read(source, reading, keep=[options.target, *parts, *by])
    time = table.resolve_all(parts)
    target, *by = [table.resolve(name) for name in (options.target, *by)]
    names = [target, *time, *by]
    if len(set(names)) < len(names):
        raise GlassfitError(
            f"{option.target}, {option.time} and {option.by} must name different columns."
        )
    if clashes := [name for name in (*time, *by) if name in ADDED]:
        raise GlassfitError(f"The result has a column {quoted(clashes)} of its own. Rename yours.")
    if (kind := table.columns[target].kind) != "number":
        raise GlassfitError(f'Only numbers can be forecast, and "{target}" is read as {kind}.')
    panel = Panel(table, target, spelling_of(table, time), by[0] if by else None)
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
    """Each series' outlook, or why it has none. The table stays here, and the series are sent."""
    executor = with_workers(executor, __name__, len(panel.groups) // SERIES_PER_SLOT)
    with one_blas_thread(), one_thread(), progress("Forecasting", len(panel.groups)) as advance:
        read = {key: _tried(partial(_case, panel, key, future, options)) for key in panel.groups}
        jobs = _jobs(panel, [case for case in read.values() if isinstance(case, Case)], options)
        done = []
        for found in _results(jobs, executor):
            done.append(found)
            advance(1)
    for found in done:
        if isinstance(found, Outlook):
            found.series.findings.extend(cautions.of_outlook(panel, found, options.holidays))
    results = iter(done)
    return {key: next(results) if isinstance(case, Case) else case for key, case in read.items()}


def _results(
    jobs: list[Callable[[], Outlook]], executor: Executor
) -> Iterator[Outlook | GlassfitError]:
    size = SERIES_PER_SLOT * executor.slots
    for start in range(0, len(jobs), size):
        yield from executor.map(_tried, jobs[start : start + size])


class Case(NamedTuple):
    series: Series
    history: History
    drivers: list[DriverColumn]


def _case(panel: Panel, key: str | None, future: Future | None, options: ForecastOptions) -> Case:
    series = panel.series(key)
    steps, _ = panel.spelling.following(series.calendar, series.end - 1, options.horizon)
    drivers = future.drivers(series, np.unique(steps)) if future else []
    horizon = int(steps.max()) - series.end + 1
    history = history_of(
        series.calendar, series.first, series.y, horizon, drivers, options.holidays
    )
    return Case(series, history, drivers)


def _jobs(panel: Panel, cases: list[Case], options: ForecastOptions) -> list[Callable[[], Outlook]]:
    quantities = [_quantity(panel, case) for case in cases]
    alike = defaultdict[Calendar, list[History]](list)
    for case, quantity in zip(cases, quantities, strict=True):
        if not quantity.by_odds:
            alike[case.series.calendar].append(quantity.flows(case.history))
    pools = {calendar: _pool(calendar, own, options) for calendar, own in alike.items()}
    most = FEWEST_ORIGINS if panel.by and len(panel.values) >= MANY_VALUES else MOST_ORIGINS
    return [
        partial(
            outlook,
            *case,
            Forecaster(kind, pools.get(case.series.calendar)),
            options.interval,
            most,
        )
        for case, kind in zip(cases, quantities, strict=True)
    ]


def _quantity(panel: Panel, case: Case) -> Quantity:
    series, history = case.series, case.history
    instants = series.instants(np.arange(len(history.y) + history.horizon))
    months = months_of(instants) if panel.spelling.dated else None
    column = panel.table.columns[panel.target]
    return Quantity.of(series.y, column, months, panel.extent, series.calendar.unit)


def _pool(calendar: Calendar, histories: list[History], options: ForecastOptions) -> Pool | None:
    if len(histories) < 2 or not (lenders := lenders_among(histories)):
        return None
    end = max(one.first + len(one.y) for one in histories)
    first = min(recent(one).first for one in histories)
    if end - first > LONGEST_POOL:
        return None
    horizon = max(one.horizon for one in histories)
    frame = history_of(calendar, first, np.zeros(end - first), horizon, [], options.holidays)
    return Pool.of(frame, lenders)


def _tried(work: Callable[[], T]) -> T | GlassfitError:
    """An error is passed along as a result, so that one series does not stop the others."""
    try:
        return work()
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


def _rows(
    panel: Panel, forecasts: Sequence[tuple[Series, Floats, Floats, Floats]], horizon: int
) -> pl.DataFrame:
    parts = []
    for series, *values in forecasts:
        steps, again = panel.spelling.following(series.calendar, series.end - 1, horizon)
        own = (part[steps - series.end] for part in values)
        parts.append((series.calendar.instants(steps), again, *own))
    instants, again, *added = map(np.concatenate, zip(*parts, strict=True))
    return pl.DataFrame([*panel.spelling.cells(instants, again), *map(pl.Series, ADDED, added)])
