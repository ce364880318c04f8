"""How SQL reads a cell as a number or a date. What it can't read as `predict` would, it refuses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Literal

from glassfit.present.export.columns import is_clocked
from glassfit.present.export.printer import COMPARISON, Snippet
from glassfit.present.export.sql.standard import Standard
from glassfit.tables import percents
from glassfit.tables.options import MINUTES_FIRST
from glassfit.tables.table import Column

# A text that it matches is a number that no engine finds too large.
NUMBER = r"^[-+]?([0-9]{1,40}([.][0-9]{0,40})?|[.][0-9]{1,40})([eE][-+]?[0-2]?[0-9]{1,2})?$"
_ENDLESS = ("inf", "-inf", "infinity", "-infinity")


class SqlDialect(Standard):
    """Beside those of `Standard`, a dialect has these templates.

    `number` is a cell as a finite float, and `parsed` the same for a text {0}, given `NUMBER` as
    {1}; `is text` tells which suits. `stamp` counts the seconds from 1970 to a text such as
    2024-01-31 18:30:00, and `past clock` is a text less the digits and marks at its start.

    An engine may have a type for an instant, which keeps no offset. Then `is instant` tells it,
    `instant` counts its seconds, `shown` counts those that the clocks of the zone {1} show for it,
    and `fail` stops the query with the message {1}. `clock` counts them for a cell that is no text.
    """

    shape: ClassVar[Literal["packed", "correlated", "joined"]]  # as in statement.py
    barrier = ""  # keeps a planner from pasting a step's formula into each one that uses it
    copies_rows = False  # from layer to layer, so that each should keep only what is still needed
    advice: ClassVar[tuple[str, ...]] = ()
    minds_case = False  # in the names of columns
    templates: ClassVar = Standard.templates | {
        "past clock": "LTRIM({}, '0123456789:. ')",
        "packed": "{}",  # a table's row as one value
        "unpacked": "{}.*",
    }

    def cell(self, column: Column) -> str:
        return f"{self.source}.{self.identifier(self.header(column))}"

    def header(self, column: Column) -> str:
        return column.header or column.name

    def check_result(self, name: str) -> None:
        """Refuse a name for an added column that the engine would not give it."""

    def check_size(self, layers: int, characters: int) -> None:
        """Refuse a WITH clause that is more than the engine takes."""

    def parsed(self, text: Snippet, label: str) -> Snippet:
        return self._nullable(self._parsed(self.kept(text, f"{self.topic} digits")), label)

    def _parsed(self, text: Snippet) -> Snippet:
        return self.write(self.templates["parsed"], text, Snippet(self.quoted(NUMBER)), depth=3)

    def _nullable(self, value: Snippet, label: str) -> Snippet:
        value = self.kept(value, label)
        blank = replace(self.write("{} IS NULL", value), binding=COMPARISON)
        return replace(value, blanks=(blank,))

    def _checked(self, column: Column, value: Snippet, codes: Sequence[float]) -> Snippet:
        """NULL for the codes. If a cell has no value and means no blank, its row has no answer."""
        value = self.kept(value, f"{column.name} as {column.kind}")
        text = self.write(self.templates["lower"], self._bare(column))
        unread = self.write("{} IS NULL", value)
        # Such an engine raises an error for a cell of a wrong type, unless it is read as text.
        if "clock" in self.templates and not (is_clocked(column) or column.largest == 1):
            unread = self.write("{} AND {}", self._is_text(column), unread)
        gaps = Snippet(", ".join(map(self.literal, [*self.gaps(column), *_ENDLESS])))
        self.unreadable[column.name] = self.write("({} AND {} NOT IN ({}))", unread, text, gaps)
        for code in codes:
            value = self.write("NULLIF({}, {})", value, self.constant(code))
        return value

    def _is_text(self, column: Column) -> Snippet:
        return self.write(self.templates["is text"], self.cells[column.name])

    def _bare(self, column: Column) -> Snippet:
        return self.write("TRIM({})", self.text(column))

    def number(self, column: Column, codes: Sequence[float]) -> Snippet:
        value = self._hours(column) if is_clocked(column) else self.as_number(column)
        value = self._in_percent(column, self._checked(column, value, codes))
        return self._nullable(value, column.name)

    def _in_percent(self, column: Column, value: Snippet) -> Snippet:
        """A small number without a % sign is a fraction where `predict` takes it for one."""
        if not (bound := percents.fractions_below(column)):
            return value
        value = self.kept(value, f"{column.name} as given")
        signed = self.write(self.templates["holds"], self.text(column), self.constant("%"))
        is_fraction = self.write("ABS({}) < {} AND NOT ({})", value, self.constant(bound), signed)
        steps = self.apply("add", self.apply("multiply", value, percents.STEPS), 0.5)
        scaled = self.apply("divide", self.apply("floor", steps), percents.STEPS / 100)
        return self.case(is_fraction, scaled, value)

    def _hours(self, column: Column) -> Snippet:
        """Read hours from a number, a time, or a text such as 18:30 or 1:02:30."""
        text = self.kept(self._bare(column), f"{column.name} text")
        digits = self.kept(self.replaced(text, {":": ""}), f"{column.name} digits")
        whole = self.kept(self._parsed(digits), f"{column.name} as digits")
        plain = "LENGTH({0}) > 2 AND " + self.templates["past clock"].format("{0}") + " = ''"
        shape = f"{{1}} NOT LIKE '%.%' AND {plain} AND LENGTH({{1}}) - LENGTH({{0}})"
        # With its seconds, each is a number such as 10230, two digits to a place.
        short = 1 if column.date_format == MINUTES_FIRST else 100
        full = self.write(
            f"CASE WHEN {shape} = 1 AND {{1}} LIKE '%:__' THEN {{2}} * {short} "
            f"WHEN {shape} = 2 AND {{1}} LIKE '%:__:__' THEN {{2}} END",
            *(digits, text, whole),
            depth=4,
        )
        full = self.kept(full, f"{column.name} with seconds")
        hundreds, hours = (self.apply("floor", self.apply("divide", full, n)) for n in (100, 1e4))
        if short == 1:  # in which the minutes may pass 99
            hours = self.case(self.write("{} LIKE '%:%:%'", text), hours, self.constant(0))
        extra = (self.apply("multiply", x, by) for x, by in ((hundreds, -40), (hours, -2400)))
        clocked = self.apply("divide", self.apply("add", full, *extra), 3600)
        return self.case(self.write("{} LIKE '%:%'", text), clocked, whole)

    def as_number(self, column: Column) -> Snippet:
        """A text is read as the training table wrote its numbers, unless it groups thousands."""
        cell, comma = self.cells[column.name], column.decimal == "," or column.thousands == "."
        typed = self.write(self.templates["number"], cell, Snippet(self.quoted(NUMBER)), depth=3)
        # It may be a boolean, which few engines cast to a float.
        answers = {"true": "1", "false": "0"} if column.largest == 1 else {}
        if not (answers or comma or column.units):
            return typed
        marks = dict.fromkeys(column.units, "") | answers | ({",": "."} if comma else {})
        text = self.write("TRIM({})", self.replaced(self.text(column), marks))
        if comma:
            grouped = self.write("{} LIKE '%.___'", text)
            grouped = self.write("({} AND {} LIKE '%.%')", grouped, self.text(column))
            text = self.case(grouped, self.constant("?"), text)
        if not answers:
            text = self.case(self._is_text(column), text, Snippet("NULL"))
        spelled = self._parsed(self.kept(text, f"{column.name} digits"))
        return spelled if answers else self.case(self._is_text(column), spelled, typed)

    def days(self, column: Column, codes: Sequence[float]) -> Snippet:
        seconds = self._checked(column, self._seconds(column), codes)
        return self._nullable(self.apply("divide", seconds, 86400), f"{column.name} in days")

    def _seconds(self, column: Column) -> Snippet:
        """Read a time in UTC if the training times were, and otherwise as it is written."""
        cell, seconds = self.cells[column.name], self._written(column)
        if "clock" in self.templates:
            typed = self.write(self.templates["clock"], cell)
            seconds = self.case(self._is_text(column), seconds, typed)
        if "is instant" not in self.templates or column.clock == "plain":
            return seconds
        return self.case(
            self.write(self.templates["is instant"], cell), self._instant(column), seconds
        )

    def _instant(self, column: Column) -> Snippet:
        cell, zone = self.cells[column.name], column.zone if column.clock == "local" else "+00:00"
        if zone is None:
            message = (
                f"The model reads {column.name} by the local clock, which a timestamp with a time "
                "zone has lost. Give it as text, or as a timestamp without a zone."
            )
            return self.write(self.templates["fail"], cell, self.constant(message))
        if zone[0] not in "+-":
            return self.write(self.templates["shown"], cell, self.constant(zone))
        ahead = 3600 * int(zone[:3]) + 60 * int(zone[0] + zone[4:])
        return self.apply("add", self.write(self.templates["instant"], cell), ahead)

    def _written(self, column: Column) -> Snippet:
        """Read ISO 8601 text, which is the only kind that can't be misread."""
        text, joined = self._bare(column), self.templates["joined"]
        if "clock" in self.templates:  # which reads the other cells
            text = self.case(self._is_text(column), text, Snippet("NULL"))
        text = self.kept(text, f"{column.name} text")
        minutes = joined.format("SUBSTR({0}, 11, 6)", "':00'")
        clock = self.write(
            "CASE WHEN SUBSTR({0}, 11) = '' THEN ' 00:00:00' WHEN SUBSTR({0}, 17, 1) = ':' "
            f"THEN SUBSTR({{0}}, 11, 9) ELSE {minutes} END",
            text,
            depth=3,
        )
        day = self.write("SUBSTR({}, 1, 10)", text)
        stamp = self.write(joined, day, self.replaced(clock, {"T": " "}))
        zone = self.write(self.templates["past clock"], self.write("SUBSTR({}, 17)", text))
        stamp = self.kept(stamp, f"{column.name} as written")
        zone = self.kept(zone, f"{column.name} zone")
        seconds = self.write(self.templates["stamp"], stamp, depth=3)
        offset = self.write(
            "SUBSTR({0}, 1, 1) IN ('+', '-') AND LENGTH(REPLACE({0}, ':', '')) IN (3, 5)",
            zone,
            depth=3,
        )
        moved = (
            self.apply("subtract", seconds, self._ahead(zone)) if column.clock == "utc" else seconds
        )
        return self.write(
            "CASE WHEN {0} NOT LIKE '____-__-__ __:__:__' THEN NULL "
            "WHEN {1} IN ('', 'Z', 'UTC', 'GMT') THEN {2} WHEN {3} THEN {4} END",
            *(stamp, zone, seconds, offset, moved),
        )

    def _ahead(self, zone: Snippet) -> Snippet:
        """The seconds in an offset such as -03:30, -0330 or -03."""
        padded = self.write(
            self.templates["joined"], self.replaced(zone, {":": ""}), self.constant("00")
        )
        hours, both = (
            self.write(self.templates["double"], self.write(f"SUBSTR({{}}, 1, {length})", text))
            for text, length in ((zone, 3), (padded, 5))
        )
        return self.apply(
            "subtract", self.apply("multiply", both, 60), self.apply("multiply", hours, 2400)
        )
