"""Columns that are known ahead, as numbers for every step of the history and of the horizon."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Array, Floats, Ints, Mask
from glassfit.core.diagnostics import Finding, GlassfitError, quoted
from glassfit.core.remedies import option
from glassfit.tables import reader
from glassfit.tables.cells import as_text
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.table import Table
from glassfit.workflows.forecast.series import Panel, Series, grouped

MOST_LEVELS = 40
BENDING = 150  # values, from which a number's line may bend, as demand does with temperature
FAR = 0.25  # of the history's range, past which a value is pointed out and the interval widens


class DriverColumn(NamedTuple):
    """A number has a slope and a further one after each knot; a category, a step for each level."""

    name: str
    columns: Floats  # steps × slopes
    knots: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()  # the first is the one that the others are compared with
    beyond: Floats | None = None  # horizon × slopes: the part of `columns` that is too far out

    @property
    def switches(self) -> dict[str, Mask]:
        """Where it has each of the values that might mean "closed": a level, a flag's, or 0."""
        if self.levels:
            marks = np.column_stack([~self.columns.any(axis=1), self.columns > 0]).T
            named = [f'"{level}"' if level else "blank" for level in self.levels]
            return {f'"{self.name}" is {level}': on for level, on in zip(named, marks, strict=True)}
        x = self.columns[:, 0]
        values = distinct if len(distinct := np.unique(x)) <= 3 else distinct[distinct == 0]
        return {f'"{self.name}" is {value:g}': x == value for value in values}


@dataclass(frozen=True, eq=False)
class Future:
    panel: Panel
    table: Table
    names: list[str]

    @classmethod
    def read(cls, source: Source, panel: Panel, reading: ReadOptions) -> "Future":
        time, columns = panel.spelling.columns, panel.table.columns
        usable = [
            name
            for name, column in columns.items()
            if column.kind in ("number", "category") and name not in (*time, panel.target, panel.by)
        ]
        others = [*usable, *([] if panel.by is None else [panel.by])]
        # The sheet and the header's row were given for the other file.
        reading = replace(reading, sheet=None, header_row=None)
        wanted = [columns[name] for name in (*time, *others)]
        table = reader.read_as(source, wanted, reading, optional=others)
        if not (names := [name for name in usable if name in table.columns]):
            offer = f"such as {quoted(usable)}" if usable else "and that has none"
            raise GlassfitError(
                f"{table.name}, given as {option.future}, has no driver. It needs a column of "
                f"numbers or categories that {panel.table.name} has too, {offer}."
            )
        return cls(panel, table, names)

    @cached_property
    def _instants(self) -> Floats:
        return self.panel.spelling.read(self.table)

    @cached_property
    def _groups(self) -> dict[str | None, Ints]:
        """Without the `by` column, the same rows serve every series."""
        by = self.panel.by if self.panel.by in self.table.columns else None
        return grouped(self.table, by, self._instants)

    @cached_property
    def _values(self) -> dict[str, tuple[Array, Array]]:
        """Each driver in the two tables. A lone mark among blanks, as for holidays, is a level."""
        values = {}
        for name in self.names:
            both = self.panel.table.frame[name], self.table.frame[name]
            marks = both[0].has_nulls() and both[0].n_unique() == 2
            if marks or self.panel.table.columns[name].kind == "category":
                both = (as_text(both[0]).fill_null(""), as_text(both[1]).fill_null(""))
            values[name] = (both[0].to_numpy(), both[1].to_numpy())
        return values

    def drivers(self, series: Series, steps: Ints) -> list[DriverColumn]:
        """Return the drivers for the history and then `steps`, of which the horizon is last."""
        later = self._rows(series, steps)
        drivers = []
        for name, (past, future) in self._values.items():
            if past.dtype == object:
                own = np.where(series.rows < 0, None, past[series.rows])  # type: ignore[call-overload]
                drivers.append(self._category(name, series, own, future[later]))
                continue
            if (blank := np.isnan(future[later])).any():
                line = self.table.lines[int(later[blank][0])]
                raise GlassfitError(f'{self.table.name} has no number for "{name}" in row {line}.')
            own = np.where(series.rows < 0, np.nan, past[series.rows])
            drivers.append(self._number(name, series, own, future[later]))
        return drivers

    def _rows(self, series: Series, steps: Ints) -> Ints:
        rows = self._groups.get(None if None in self._groups else series.key, np.empty(0, int))
        rows = rows[series.calendar.holds(self._instants[rows])] if len(rows) else rows
        given = series.calendar.steps(self._instants[rows])
        start, stop = (np.searchsorted(given, steps, side) for side in ("left", "right"))
        odd = np.flatnonzero(stop - start != 1)
        if len(odd := odd[~series.at_clock_changes(steps[odd] - series.first)]):
            time = self.panel.label(series, steps[odd[0]] - series.first)
            if stop[odd[0]] > start[odd[0]]:
                raise GlassfitError(f"{self.table.name} has more than one row for {time}.")
            raise GlassfitError(
                f"{self.table.name} has no row for {time}. {option.future} needs one for every "
                f"{series.calendar.unit} of the horizon."
            )
        # A skipped hour takes the row of the hour before.
        return rows[np.searchsorted(given, np.arange(series.end, steps[-1] + 1), "right") - 1]

    def _number(self, name: str, series: Series, past: Floats, future: Floats) -> DriverColumn:
        known = past[~np.isnan(past) & ~np.isnan(series.y)]
        if not len(known):
            _unseen(series, name, "has no number in the history, so it has no effect")
            return DriverColumn(name, np.zeros((len(past) + len(future), 1)))
        if blanks := int(np.sum(~np.isnan(series.y))) - len(known):
            message = f'"{name}" is blank in {blanks:,} of the rows, which take the number before.'
            series.findings.append(Finding("imputed", (name,), message))
        low, high = known.min(), known.max()
        margin = FAR * (high - low)
        if (far := future[(future < low - margin) | (future > high + margin)]).size:
            seen = f"was always {low:g}" if low == high else f"ran from {low:g} to {high:g}"
            so = "the forecast ignores it" if low == high else "its effect there is a guess"
            _unseen(series, name, f"will be {far[0]:g}, but {seen} in the history, so {so}")
        x = np.append(past, future)
        x = x[np.maximum.accumulate(np.where(np.isnan(x), 0, np.arange(len(x))))]
        x = np.where(np.isnan(x), known[0], x)
        bends = len(known) >= BENDING and len(np.unique(known)) >= 20
        thirds = np.unique(np.quantile(known, [1 / 3, 2 / 3])) if bends else known[:0]
        knots = tuple(float(knot) for knot in thirds if low < knot < high)
        columns, near = _bent(x, knots), future.clip(low - margin, high + margin)
        beyond = _bent(future, knots) - _bent(near, knots) if far.size and margin else None
        return DriverColumn(name, columns, knots, beyond=beyond)

    def _category(self, name: str, series: Series, past: Array, future: Array) -> DriverColumn:
        distinct, counts = np.unique(past[~np.isnan(series.y)], return_counts=True)
        levels = tuple(distinct[np.argsort(-counts, kind="stable")][:MOST_LEVELS])
        if new := sorted(set(future) - set(levels)):
            said = f'will be {quoted(new)}, too rare in the history, which counts as "{levels[0]}"'
            _unseen(series, name, said)
        columns = np.append(past, future)[:, None] == np.array(levels[1:], object)
        return DriverColumn(name, columns.astype(np.float64), levels=levels)


def _bent(x: Floats, knots: tuple[float, ...]) -> Floats:
    return np.column_stack([x, *(np.maximum(x - knot, 0) for knot in knots)])


def _unseen(series: Series, name: str, said: str) -> None:
    series.findings.append(Finding("unseen_driver", (name,), f'"{name}" {said}.'))
