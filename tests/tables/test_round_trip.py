"""Random tables, written in random dialects, come back as they were."""

import csv
import gzip
import io
from dataclasses import dataclass
from datetime import datetime

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from glassfit.tables.reader import read, read_as

WORDS = ["Rome", "São Paulo", "a, b", "c;d", 'the "Inn"', "O'Neil", "NA", "None", "x|y", "up\ndown"]
VALUES = {
    "number": st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
    "category": st.sampled_from(WORDS),
    "date": st.dates(datetime(1970, 1, 1).date(), datetime(2060, 1, 1).date()),
}
SETTLING_ROW = {"number": 0.25, "category": "Oslo", "date": datetime(2024, 1, 31).date()}


@dataclass
class Dialect:
    separator: str
    marks: str  # for thousands and decimals
    money: str
    date_format: str
    gap: str
    quoting: int
    newline: str
    encoding: str
    above: str
    below: str
    packed: bool

    def spelled(self, kind, value):
        if value is None:
            return "" if kind == "category" else self.gap
        if kind == "number":
            marks = {ord(","): self.marks[:-1], ord("."): self.marks[-1]}
            return self.money.format(f"{value:,.2f}".translate(marks))
        return value.strftime(self.date_format) if kind == "date" else value

    def encoded(self, kinds, rows):
        text = io.StringIO()
        writer = csv.writer(
            text, delimiter=self.separator, quoting=self.quoting, lineterminator="\n"
        )
        writer.writerow(kinds)
        writer.writerows(map(self.spelled, kinds.values(), row) for row in rows)
        whole = (self.above + text.getvalue() + self.below).replace("\n", self.newline)
        return (
            gzip.compress(whole.encode(self.encoding))
            if self.packed
            else whole.encode(self.encoding)
        )


dialects = st.builds(
    Dialect,
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([".", ",", ",.", ".,", " ,", "'."]),
    money=st.sampled_from(["{}", "${}", "{} €", " {} ", "{}%"]),
    date_format=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y"]),
    gap=st.sampled_from(["", "?", "n/a", "-"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    above=st.sampled_from(["", "\n", "Sales report\n", "Sales, all shops\n\n"]),
    below=st.sampled_from(["", "\n\n", "\nSource: our books\n"]),
    packed=st.booleans(),
)


@st.composite
def tables(draw):
    kinds = ["number", *draw(st.lists(st.sampled_from(list(VALUES)), min_size=1, max_size=4))]
    row = st.tuples(VALUES["number"], *(st.none() | VALUES[kind] for kind in kinds[1:]))
    rows = [*draw(st.lists(row, max_size=12)), tuple(SETTLING_ROW[kind] for kind in kinds)]
    return {f"{kind} {'abcde'[place]}": kind for place, kind in enumerate(kinds)}, rows


def plain(cell):
    if isinstance(cell, str):
        return cell.replace("\r\n", "\n")
    return cell.date() if isinstance(cell, datetime) else cell


@settings(max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(tables(), dialects, dialects)
def test_round_trip(saved, table, first, second):
    kinds, rows = table
    fitted = read(saved(first.encoded(kinds, rows)), keep=kinds)
    assert {name: column.kind for name, column in fitted.columns.items()} == kinds
    assert [tuple(map(plain, row)) for row in fitted.frame.rows()] == rows

    second.money = first.money
    later = read_as(saved(second.encoded(kinds, rows)), list(fitted.columns.values()))
    assert later.frame.equals(fitted.frame)
