"""Formulas in the functions of Excel 2016.

Text is only ever compared by EXACT and FIND. The other lookups ignore case and know wildcards.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, ClassVar

import numpy as np
from xlsxwriter.utility import xl_range_abs

from glassfit.core.arrays import Array, Floats
from glassfit.present.export.excel.units import unit_of
from glassfit.present.export.inputs import TablePrinter
from glassfit.present.export.printer import Row, Snippet
from glassfit.present.export.spellings import PADDING
from glassfit.tables.table import Column

EPOCH = 25_569  # 1970-01-01, as a spreadsheet counts days
LOOKUPS = "Lookups"
MARK = "\0"  # stands on each side of a step's name, until the step has a cell


def area(sheet: str, row: int, column: int, rows: int = 1, columns: int = 1) -> str:
    return f"'{sheet}'!{xl_range_abs(row, column, row + rows - 1, column + columns - 1)}"


class Formulas(TablePrinter):
    deepest = 30  # Excel allows 64 levels and 8,192 characters
    longest = 4000
    templates: ClassVar[dict[str, str]] = {
        **{name: f"{name.upper()}({{}})" for name in ("exp", "sin", "cos", "tanh", "lower")},
        **{"log": "LN({})", "floor": "INT({})", "maximum": "MAX({})", "minimum": "MIN({})"},
        **{"logical_or": "OR({})", "case": "IF({}, {}, {})", "nothing": "NA()"},
        **{
            "text": '({} & "")',
            "replace": "SUBSTITUTE({}, {}, {})",
            "between": "({0} & {1} & {0})",
        },
    }

    def __init__(self, columns: Sequence[Column]) -> None:
        self.labels: dict[str, str] = {}  # of the steps, by name
        self.lookups: list[tuple[str, list[Any]]] = []  # the columns of that sheet, with headings
        self._areas: dict[tuple[Any, ...], str] = {}
        self._readings: dict[tuple[Any, ...], str] = {}
        super().__init__(columns)

    def shown(self, values: Sequence[Any], sheet: str, row: int, column: int) -> None:
        """Formulas that need these values, or the steps between them, are to read them there."""
        whole = self._areas[tuple(values)] = area(sheet, row, column, len(values))
        if len(values) > 1 and not isinstance(values[0], str):
            self._areas[tuple(values[:-1])] = area(sheet, row, column, len(values) - 1)
            rise = f"(INDEX({whole}, {{0}} + 2) - INDEX({whole}, {{0}} + 1))"
            self._readings[tuple(np.diff(values).tolist())] = rise

    def shown_grid(self, grid: Floats, sheet: str, row: int, column: int) -> None:
        whole, width = area(sheet, row, column, *grid.shape), grid.shape[1]
        reading = f"INDEX({whole}, INT({{0}} / {width}) + 1, MOD({{0}}, {width}) + 1)"
        self._readings[tuple(grid.ravel().tolist())] = reading

    def listing(self, values: Sequence[Any], label: str) -> Snippet:
        if tuple(values) not in self._areas:
            self._areas[tuple(values)] = area(LOOKUPS, 1, len(self.lookups), len(values))
            self.lookups.append((f"{self.topic}: {label}", list(values)))
        return Snippet(self._areas[tuple(values)])

    def reference(self, label: str) -> tuple[str, str]:
        name = f"{len(self.labels):08}"  # as long as any cell's address
        self.labels[name] = label
        return name, f"{MARK}{name}{MARK}"

    def literal(self, value: float | str) -> str:
        if not isinstance(value, str):
            return "NA()" if np.isinf(value) else repr(float(value)).removesuffix(".0").upper()
        codes = []
        for printable, run in groupby(value, str.isprintable):
            if printable:  # a formula's text is 255 characters at most
                parts = re.findall(".{1,100}", "".join(run))
                codes += ['"' + part.replace('"', '""') + '"' for part in parts]
            else:
                codes += [f"_xlfn.UNICHAR({ord(character)})" for character in run]
        return " & ".join(codes) or '""'

    def piece(self, x: Snippet, knots: Floats) -> Snippet:
        # x is at least the first knot, but Excel may have read the two to different digits.
        starts = self.listing(knots[:-1].tolist(), "knots")
        return self.write("IFERROR(MATCH({}, {}, 1) - 1, 0)", x, starts, depth=2)

    def lookup(self, place: Snippet, values: Array) -> Snippet:
        if (key := tuple(values.tolist())) in self._readings and key not in self._areas:
            return self.write(self._readings[key], place, depth=2)
        return self.write("INDEX({}, {} + 1)", self.listing(key, "values"), place)

    def number(self, column: Column, codes: Sequence[float]) -> Snippet:
        """N gives 0 for text and 1 for TRUE."""
        cell = self.cells[column.name]
        value, unit = replace(self.write("N({})", cell), depth=0), unit_of(column)
        coded = [self.apply("equal", cell, code) for code in codes]
        if unit.scale != 1:  # 0.07 * 100 is not quite 7
            scaled = self.write(f"ROUND({{}} * {unit.scale}, 12)", value, depth=2)
            value = self.kept(scaled, f"{column.name} in {unit.counted}")
            coded += [self.apply("equal", value, code) for code in codes]
        return self._typed(column, value, coded)

    def days(self, column: Column, codes: Sequence[float]) -> Snippet:
        # A whole second is seldom a whole fraction of a day, so it may lie just under.
        whole = f"INT((N({{}}) - {EPOCH}) * 86400 + 0.0001)"
        seconds = self.write(whole, self.cells[column.name], depth=2)
        days = self.kept(self.apply("divide", seconds, 86400), f"{column.name} in days")
        return self._typed(column, days, [self.apply("equal", seconds, code) for code in codes])

    def parsed(self, text: Snippet, label: str) -> Snippet:
        """Parse digits alone, as Excel would also take a percentage or a date for a number."""
        text = self.kept(text, f"{self.topic} digits")
        others = self.replaced(text, dict.fromkeys("0123456789.+-e", ""))
        number = 'IF(AND({1} = "", {0} <> ""), IFERROR(_xlfn.NUMBERVALUE({0}, "."), ""), "")'
        value = self.kept(self.write(number, text, others, depth=3), label)
        return replace(value, blanks=(self.write("ISTEXT({})", value),))

    def _typed(self, column: Column, value: Snippet, coded: Row) -> Snippet:
        cell, gaps = self.cells[column.name], self.listing(self.gaps(column), "blanks")
        gap = self.write("SUMPRODUCT(--EXACT({}, LOWER(TRIM({}))))", gaps, cell, depth=4)
        self.unreadable[column.name] = self.write("IF(ISTEXT({}), {} = 0, FALSE)", cell, gap)
        blank = self.write("OR(ISBLANK({0}), ISTEXT({0}))", cell, depth=2)
        blank = self.kept(self.apply("logical_or", blank, *coded), f"{column.name} is blank")
        return replace(value, blanks=(blank,))

    def trimmed(self, text: Snippet) -> Snippet:
        """TRIM also squeezes the spaces within, so it only serves to find the two ends."""
        text = self.kept(text, f"{self.topic} text")
        spaced = self.replaced(text, dict.fromkeys(PADDING.replace(" ", ""), " "))
        first = "FIND(LEFT(TRIM({1})), {1})"
        times = 'LEN({1}) - LEN(SUBSTITUTE({1}, RIGHT(TRIM({1})), ""))'
        last = f"FIND(CHAR(9), SUBSTITUTE({{1}}, RIGHT(TRIM({{1}})), CHAR(9), {times}))"
        inner = f'IF(TRIM({{1}}) = "", "", MID(LEFT({{0}}, {last}), {first}, 32767))'
        spaced = self.kept(spaced, f"{self.topic} spaced")
        return self.kept(self.write(inner, text, spaced, depth=9), f"{self.topic} trimmed")

    def find(self, text: Snippet, places: dict[str, int], otherwise: Snippet) -> Snippet:
        spellings = self.listing(list(places), "spellings")
        after = self.listing([place + 1 for place in places.values()], "places")
        text = self.kept(text, f"{self.topic} key")
        found = self.write("SUMPRODUCT(EXACT({}, {}) * {})", spellings, text, after, depth=2)
        found = self.kept(found, f"{self.topic} match")
        return self.write("IF({0} > 0, {0} - 1, {1})", found, otherwise)

    def phrases(self, text: Snippet, edge: str, sought: Sequence[str], weights: Floats) -> Row:
        total, listed = "SUMPRODUCT(ISNUMBER(FIND({}, {})) * {})", self.listing(sought, "phrases")
        columns = (self.listing(column, "weights") for column in weights.T.tolist())
        return [self.write(total, listed, text, column, depth=3) for column in columns]
