"""Numbers with a mark, such as <0.3 or 350K. Without their marks, they are numbers like others."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.columns.numeric import suffixes
from glassfit.tables.columns.numeric.numbers import Numbers, with_span
from glassfit.tables.spellings.marks import MARKS
from glassfit.tables.spellings.numbers import Spellings
from glassfit.tables.table import Column

_ALWAYS = ("footnotes", "estimates", "limits")  # these mean the same in any column


class MarkedNumbers(Numbers):
    def accept(self, entries: Entries) -> Typed | Declined:
        if not entries.are_plain_numbers and entries.seldom(_may_be_numbers):
            return Declined("even without any marks, too few of its cells are numbers")
        if not (marks := _marks(entries)):
            return Declined("its cells have no marks such as < or K")
        if _is_a_scale(entries, marks):
            return Declined("it is a short scale, such as 1, 2, >2 or 1, 2a, 2b")
        typed = Numbers().offer(_unmarked(entries, marks))
        if isinstance(typed, Declined):
            return Declined("even without their marks, too few of its cells are numbers")
        return _afresh(entries, typed, marks)

    def owns(self, column: Column) -> bool:
        """A column without a span is from a release that read marked cells as missing."""
        return column.kind == self.kind and (column.span is not None or column.largest is None)

    def read(self, entries: Entries, settled: Column | None) -> Typed:
        if settled is None:
            marks = _marks(entries)
            return _afresh(entries, Numbers().read(_unmarked(entries, marks), None), marks)
        allowed = () if entries.are_plain_numbers else _allowed(settled)
        marks = [n for n in MARKS if n in allowed and entries.matching(_loose(n)).any()]
        if not marks:
            return Numbers().read(entries, settled)
        # 1.250K is not to be judged by a range that is in units.
        known = replace(settled, span=None) if "magnitudes" in marks else settled
        typed = _applied(entries, Numbers().read(_unmarked(entries, marks), known), marks)
        if "flags" in marks and "flags" not in settled.marks:
            typed = _with_new_flags(entries, typed, marks)
        return typed._replace(column=replace(typed.column, span=settled.span))


def _may_be_numbers(text: pl.Series) -> pl.Series:
    return Spellings(text).readable | Spellings(_without(text, [*MARKS])).readable


def _allowed(settled: Column) -> tuple[str, ...]:
    """Newer figures are often the first to be flagged. After 5 s, though, 5 d is another unit."""
    has_unit = any(unit.isalpha() for unit in settled.units)
    return (*_ALWAYS, *settled.marks, *(() if has_unit else ("flags",)))


def _with_new_flags(entries: Entries, typed: Typed, marks: Sequence[str]) -> Typed:
    """Training had no such letters, so nothing shows that they are not units."""
    text = _without(entries.text, marks[: marks.index("flags")])
    flagged = entries.spread(MARKS["flags"].found(text)).is_not_null() & typed.values.is_not_null()
    return typed.cautioning(entries.quoting(flagged) + " is read without its letter")


def _loose(name: str) -> str:
    """A mark's pattern, even where another mark follows it."""
    return MARKS[name].pattern if name == "footnotes" else MARKS[name].pattern[:-1]


def _marks(entries: Entries) -> list[str]:
    if entries.are_plain_numbers or not entries.mostly_match(r"\d", scales=False):
        return []
    text, marks = entries.text.filter(entries.given), list[str]()
    for name, mark in MARKS.items():
        if text.str.contains(mark.pattern).any() and _suits(name, text, mark.found(text)):
            text = mark.removed(text)
            marks.append(name)
    return marks


def _suits(name: str, text: pl.Series, found: pl.Series) -> bool:
    """Whether the column bears this reading out: <50K and >50K, for one, are two answers."""
    kinds, bare = set(found.drop_nulls()), found.null_count()
    if name == "debits":
        return "dr" in kinds
    if name == "credits":
        return bare > 0
    if name == "magnitudes":
        return suffixes.are_magnitudes(text)
    if name == "flags":
        return suffixes.are_flags(text)
    if name == "letters":
        return suffixes.are_footnote_letters(text)
    return bare >= 2 or len(text) > 12


def _is_a_scale(entries: Entries, marks: Sequence[str]) -> bool:
    if not {"limits", "flags", "letters"}.intersection(marks) or entries.given.sum() > 12:
        return False
    if entries.matching(r"\d[.,]\d").any():
        return False
    return (entries.counts.filter(entries.given) >= 3).sum() > entries.given.sum() / 2


def _unmarked(entries: Entries, marks: Sequence[str]) -> Entries:
    if not marks:
        return entries
    text = _without(entries.text, marks)
    return replace(entries, cells=entries.spread(text).rename(""), answers={})


def _without(text: pl.Series, marks: Sequence[str]) -> pl.Series:
    for name in marks:
        text = MARKS[name].removed(text)
    return text


def _afresh(entries: Entries, typed: Typed, marks: Sequence[str]) -> Typed:
    if not marks:
        return typed
    typed = with_span(_applied(entries, typed, marks))
    return typed._replace(column=replace(typed.column, marks=tuple(marks)))


def _applied(entries: Entries, typed: Typed, marks: Sequence[str]) -> Typed:
    text = entries.text
    for name in marks:
        mark = MARKS[name]
        marked = mark.found(text).is_not_null()
        rows = entries.spread(marked).fill_null(False) & typed.values.is_not_null()
        if mark.factors:
            values = (typed.values * entries.spread(mark.factor(text))).round_sig_figs(15)
            typed = typed._replace(values=values)
        if rows.any():
            message = f"Numbers of {entries.place} are read {mark.reading}: "
            code = "censored_cells" if name == "limits" else "marked_numbers"
            typed = typed.noting(code, f"{message}{entries.examples(marked, 3)}.")
        if name == "limits":
            typed = typed.cautioning(entries.quoting(rows) + " is read at its limit")
        text = mark.removed(text)
    return typed
