"""A table's rows as series, each on its calendar, with NaN in its gaps."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.core.diagnostics import Finding, GlassfitError, counted, quoted, shortened
from glassfit.core.remedies import option
from glassfit.tables.cells import as_text, row_list
from glassfit.tables.table import Table
from glassfit.workflows.forecast.times.calendars import HOUR, WEEK, Calendar, Clock
from glassfit.workflows.forecast.times.codes import year_and_part
from glassfit.workflows.forecast.times.inference import at_clock_change, inferred
from glassfit.workflows.forecast.times.spelling import Spelling

MOST_STEPS = 5_000_000
OWN_CALENDAR = 12  # values, from which a series without many gaps may differ from the others
STRAY = 0.02  # of the rows that share a time
LARGEST = 1e100  # past it, or below its inverse, squares leave float64's range


@dataclass(eq=False)
class Series:
    key: str | None
    calendar: Calendar
    first: int  # the calendar's number for y[0]
    y: Floats
    rows: Ints  # the table's row for each step, or −1
    findings: list[Finding] = field(default_factory=list)

    def instants(self, positions: Ints) -> Floats:
        return self.calendar.instants(self.first + positions)

    @property
    def end(self) -> int:
        """The calendar's number for the first step to forecast."""
        return self.first + len(self.y)

    def at_clock_changes(self, odd: Ints) -> Mask:
        """Which of these positions make up an hour of their own, when clocks are changed."""
        if not (len(odd) and isinstance(self.calendar, Clock) and self.calendar.length <= HOUR):
            return np.zeros(len(odd), bool)
        runs, instants = np.cumsum(np.diff(odd, prepend=odd[0]) > 1), self.instants(odd)
        likely = (np.bincount(runs)[runs] * self.calendar.length == HOUR) & at_clock_change(
            instants
        )
        apart = np.diff(instants[likely])
        return np.asarray(likely & ~np.any((apart > HOUR) & (apart < 12 * WEEK)))


@dataclass(frozen=True, eq=False)
class Panel:
    """The table, and the jobs of its columns."""

    table: Table
    target: str
    spelling: Spelling
    by: str | None

    @cached_property
    def instants(self) -> Floats:
        return self.spelling.read(self.table)

    @cached_property
    def values(self) -> Floats:
        return self.table.frame[self.target].to_numpy()

    @cached_property
    def extent(self) -> Floats:
        """The target's distinct values, over all series."""
        return np.unique(self.values[~np.isnan(self.values)])

    @cached_property
    def groups(self) -> dict[str | None, Ints]:
        """Each series' rows that have a time and a value, in order of time."""
        groups = grouped(self.table, self.by, self.instants)
        return {key: rows[~np.isnan(self.values[rows])] for key, rows in groups.items()}

    @cached_property
    def _shared_calendar(self) -> Calendar | None:
        times = [np.unique(self.instants[rows]) for rows in self.groups.values() if len(rows)]
        return inferred(times, dated=self.spelling.dated)

    def lines(self, rows: Ints) -> str:
        return row_list(self.table.lines[rows])

    def finding(self, code: str, message: str) -> Finding:
        return Finding(code, (*self.spelling.columns, self.target), message)

    def label(self, series: Series, position: int) -> str:
        return self.spelling.label(series.instants(np.array([position]))[0])

    def series(self, key: str | None) -> Series:
        rows = self.groups[key]
        if not len(rows):
            raise GlassfitError(f'No row has both a time and a number for "{self.target}".')
        if (size := np.abs(self.values[rows]).max()) and not 1 / LARGEST < size < LARGEST:
            raise GlassfitError(f'"{self.target}" has a size of {size:.1g}. Change its units.')
        calendar = self._calendar(rows)
        if not (held := calendar.holds(self.instants[rows])).any():
            raise GlassfitError(f"None of its times falls on the table's {calendar.unit}s.")
        rows, strays = rows[held], rows[~held]
        steps = calendar.steps(self.instants[rows])
        unfinished = len(rows) > 2 and calendar.cut_short(self.instants[rows])
        if unfinished and isinstance(calendar, Clock):  # its date may be nearer the step before
            steps[-1] = steps[-2] + 1
        if (span := int(steps[-1] - steps[0]) + 1) > MOST_STEPS:
            raise GlassfitError(
                f"The times in {self.lines(rows[[0, -1]])} are {counted(span, calendar.unit)} "
                f"apart, and the limit is {MOST_STEPS:,}. Correct them, or give a shorter history."
            )
        places = steps - steps[0]
        counts = np.bincount(places)
        with np.errstate(invalid="ignore"):
            y = np.bincount(places, self.values[rows]) / counts
        series = Series(key, calendar, int(steps[0]), y, np.full(span, -1))
        series.rows[places] = rows
        if len(strays):
            message = (
                f"Left out {self.lines(strays)}, whose time is not one of the {calendar.unit}s "
                "that the other rows keep to."
            )
            series.findings.append(self.finding("off_calendar", message))
        if unfinished:
            self._leave_unfinished(series, rows[-1], counts)
        self._check_counts(series, counts, rows[counts[places] > 1])
        return series

    def _calendar(self, rows: Ints) -> Calendar:
        times = np.unique(self.instants[rows])
        own = self.by is not None and len(times) >= OWN_CALENDAR
        if own and (calendar := inferred([times], dated=self.spelling.dated)):
            first, last = calendar.steps(times[[0, -1]])
            if len(times) >= 0.9 * (last - first + 1) or not self._shared_calendar:
                return calendar
        if self._shared_calendar:
            return self._shared_calendar
        if len(times) < len(rows) and len(times) == 1:
            raise self._repeated(rows)
        column = self.spelling.column
        if len(times) == 1:
            raise GlassfitError(f'"{column}" has one time, and a calendar takes two or more.')
        raise GlassfitError(
            f'The times in "{column}" follow no calendar: they begin '
            f"{quoted(map(self.spelling.label, times[:4]))}. If the rows are single events, "
            "sum them by hour, day, week or month first."
        )

    def _leave_unfinished(self, series: Series, row: int, counts: Ints) -> None:
        series.y[-1], counts[-1] = np.nan, 1
        message = (
            f"The last row is dated {self.spelling.label(self.instants[row])}, before the end of "
            f"its {series.calendar.unit}, so that looks unfinished. Its value is not used, and "
            f"the forecasts begin with the next {series.calendar.unit}."
        )
        series.findings.append(self.finding("unfinished_period", message))

    def _check_counts(self, series: Series, counts: Ints, repeated: Ints) -> None:
        """A step has one row, unless it is in a gap or the clocks changed."""
        if not len(odd := np.flatnonzero(counts != 1)):
            return
        changed = series.at_clock_changes(odd) & (counts[odd] <= 2)
        if (counts[odd[~changed]] > 1).any():
            raise self._repeated(repeated)
        if changed.any():
            message = (
                f"The clocks seem to have changed at {self.label(series, odd[changed][0])}. The "
                "seasons follow the clock: a skipped hour has no value, and a repeated one gets "
                "the mean of its two."
            )
            series.findings.append(self.finding("clock_change", message))
        if len(gaps := odd[~changed]):
            longest = max(np.split(gaps, np.flatnonzero(np.diff(gaps) > 1) + 1), key=len)
            unit = series.calendar.unit
            message = (
                f"There is no value for {len(gaps):,} of the {counted(len(counts), unit)}. The "
                f"longest gap is {counted(len(longest), unit)} from "
                f"{self.label(series, longest[0])}. Gaps count as unknown; where they mean 0, "
                "add rows that say so."
            )
            series.findings.append(self.finding("gaps", message))

    def _repeated(self, rows: Ints) -> GlassfitError:
        time = self.spelling.column
        said = (
            f'"{time}" repeats: {self.lines(rows[:2])} are both for '
            f"{self.spelling.label(self.instants[rows[0]])}."
        )
        if len(self.spelling.columns) == 1 and (both := year_and_part(self.table, time)):
            return GlassfitError(f"{said} To join the time's columns, give {option.time(both)}.")
        if self.by is not None:
            return GlassfitError(f"{said} Sum such rows first, or remove the copies.")
        if column := self._column_of_series():
            return GlassfitError(
                f'{said} The column "{column}" tells them apart. For a forecast of each of its '
                f"values, give {option.by(column)}."
            )
        return GlassfitError(
            f"{said} If they are of different series, name the column that tells them apart with "
            f"{option.by}. Otherwise sum them first, or remove the copies."
        )

    def _column_of_series(self) -> str | None:
        """Return the column whose values part the rows of each time, but for a stray copy or so."""
        frame, times = self.table.frame, pl.Series(self.instants)
        repeats = frame.height - times.n_unique()
        others = [c for c in frame if c.name not in (*self.spelling.columns, self.target)]
        for column in sorted(others, key=lambda c: (c.n_unique(), c.dtype.is_numeric())):
            left = frame.height - pl.DataFrame({"time": times, "key": column}).n_unique()
            if 2 * column.n_unique() <= len(column) and left <= STRAY * repeats:
                return column.name
        return None


def grouped(table: Table, by: str | None, instants: Floats) -> dict[str | None, Ints]:
    """The rows of each value of `by` in order of time, less those that lack either."""
    keys = pl.lit(None, pl.String) if by is None else as_text(table.frame[by])
    rows = pl.DataFrame({"time": instants}).with_columns(key=keys).with_row_index("row")
    rows = rows.filter(pl.col("time").is_not_nan(), pl.col("key").is_not_null() | (by is None))
    groups = rows.group_by("key", maintain_order=True).agg(pl.col("row").sort_by("time", "row"))
    return {
        key: own.to_numpy().astype(np.int64)
        for key, own in zip(groups["key"], groups["row"], strict=True)
    }


def name_of(key: str | None) -> str:
    return f'"{shortened(key)}"'
