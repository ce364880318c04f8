"""The time column's cells as instants, and later instants as that column would write them."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError, shortened
from glassfit.core.remedies import option
from glassfit.tables.cells import as_text, trimmed
from glassfit.tables.spellings import dates, periods
from glassfit.tables.table import Table, match
from glassfit.workflows.forecast.times.calendars import DAY, Calendar, Clock, as_dates

_OFFSET = r"\d:\d\d[\d:.]* ?(Z|[-+]\d\d:?\d\d)$"


@dataclass(frozen=True)
class Spelling:
    column: str
    dated: bool
    form: str | None = None  # of a period, such as 2024 Q1; other dates are written as ISO's
    whole: bool = False  # bare numbers without decimals, or dates without times of day
    zone: str | None = None
    offset: str = ""  # as in +01:00, of the latest time

    @classmethod
    def of(cls, table: Table, column: str) -> "Spelling":
        values, cells = table.frame[column], table.cells[column]
        if table.columns[column].kind == "date":
            latest = as_text(cells[[values.arg_max() or 0]]).str.strip_chars()
            written = values[[values.arg_max() or 0]]
            form = next((f for f in periods.FORMS if written.dt.strftime(f)[0] == latest[0]), None)
            if form in ("%b %Y", "%B %Y"):  # May is both
                form = "%B %Y" if as_text(cells).str.len_chars().max() > 9 else "%b %Y"  # type: ignore[operator]
            zone = getattr(cells.dtype, "time_zone", None)
            offset = None if zone else re.search(_OFFSET, latest[0] or "")
            whole = bool((values.dt.truncate("1d") == values).all())
            return cls(column, True, form, whole, zone, offset[1] if offset else "")
        text = trimmed(as_text(cells)).drop_nulls()
        for form in periods.AMBIGUOUS_FORMS:
            if len(text) and dates.read_periods(text, form).count() == len(text):
                return cls(column, True, form, whole=True)
        if table.columns[column].kind != "number":
            example = f', such as "{shortened(text[0])}"' if len(text) else ""
            raise GlassfitError(
                f'{option.time} needs dates, periods or years, but "{column}" holds other '
                f"cells{example}. Write them as 2024-03-31, 2024-03, 2024 Q1 or 2024, or give "
                f"{option.date_format}."
            )
        return cls(column, False, whole=bool((values % 1 == 0).all()))

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def read(self, table: Table) -> Floats:
        """Return each row's instant, or NaN where it has no time."""
        if self.form in periods.AMBIGUOUS_FORMS:
            values = dates.read_periods(typed(table, self.column), self.form)
        else:
            values = table.frame[self.column]
        return (values.dt.epoch("ms") / 1000 if self.dated else values).to_numpy()

    def written(self, instants: Floats) -> pl.Series:
        if not self.dated:
            numbers = pl.Series(self.column, instants)
            return numbers.round().cast(pl.Int64) if self.whole else numbers.round(6)
        times = pl.Series(self.column, as_dates(instants).astype("M8[us]"))
        if self.form:
            return times.dt.strftime(self.form)
        if self.offset:
            return times.dt.strftime(f"%Y-%m-%dT%H:%M:%S{self.offset}")
        return times.dt.date() if self.whole and not self.zone else times

    def cells(self, instants: Floats, again: Ints) -> list[pl.Series]:
        """Return the time's columns, for the rows of a result."""
        return [self.zoned(self.written(instants), again)]

    def label(self, instant: float) -> str:
        return str(as_text(self.written(np.array([instant])))[0])

    def following(self, calendar: Calendar, last: int, count: int) -> tuple[Ints, Ints]:
        """The steps of the next rows, and for each whether it is its hour's second time round.

        Where the zone is known, the hour that a clock change skips has no row, and the hour that
        it repeats has two.
        """
        steps = np.arange(last + 1, last + count + 1)
        if not (self.zone and isinstance(calendar, Clock) and calendar.length < DAY):
            return steps, np.zeros(count, np.int64)
        steps = np.repeat(np.arange(last + 1, last + 2 * count + 62), 2)
        again = np.arange(len(steps)) % 2
        times = self.zoned(self.written(calendar.instants(steps)), again)
        rows = pl.DataFrame({"time": times, "step": steps, "again": again}).drop_nulls()
        rows = rows.unique("time", keep="first").sort("time").head(count)
        return rows["step"].to_numpy(), rows["again"].to_numpy()

    def zoned(self, times: pl.Series, again: Ints) -> pl.Series:
        if not self.zone:
            return times
        which = pl.Series(np.where(again, "latest", "earliest"))
        return times.dt.replace_time_zone(self.zone, ambiguous=which, non_existent="null")


def typed(table: Table, column: str) -> pl.Series:
    """Return a column's cells as text. A later table may spell its name a little otherwise."""
    return trimmed(as_text(table.cells[match(column, table.cells.columns) or column]))
