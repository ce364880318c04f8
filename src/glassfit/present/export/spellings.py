"""How `predict` reads a text cell, as replacements and dictionaries that any engine can apply.

Engines agree only on how to lower-case ASCII, so each other capital that matters is replaced by
name. What a spelling means is never worked out here: the reader itself is asked.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import polars as pl

from glassfit.model.expressions.text import PUNCTUATION, normalized
from glassfit.tables import cells, reader
from glassfit.tables.spellings import levels
from glassfit.tables.spellings.numbers import loosely
from glassfit.tables.table import Column

PADDING = cells._PADDING.replace("\0", "")  # which no database's text holds
GAPS = sorted(cells.NEVER_A_LEVEL | cells.SELDOM_A_LEVEL)
SPACES = " \t\n\r\xa0\u3000"  # which may stand within a level
WIDTH = 0xFEE0  # how far a full-width character lies from its like in ASCII
NARROWED = {chr(code + WIDTH): chr(code).lower() for code in range(ord("!"), ord("~") + 1)}
_MARKS = {"’": "'", "–": "-"}
_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,15})?")  # which a float holds exactly enough
_DOT = "\N{COMBINING DOT ABOVE}"  # which the reader leaves on a lowered İ, and some engines drop
Replacements = dict[str, str]
Meanings = dict[str, str | None]  # a level, or None for a blank


@cache
def _capitals() -> list[str]:
    every = pl.Series([chr(code) for code in range(128, 0x20000) if not 0xD800 <= code < 0xE000])
    return every.filter(every != every.str.to_lowercase()).to_list()


def phrase_replacements(separator: str, sought: Sequence[str]) -> Replacements:
    """What `normalized` does to each character, if that could make or break one of the phrases."""
    letters = set("".join(sought))
    changing = pl.Series([*PUNCTUATION, *_capitals(), "ς"])
    edge, found = len(separator or " ") + 1, {}
    for old, form in zip(changing, normalized("0" + changing + "0", separator), strict=True):
        new = form[edge:-edge]
        if new != old and (new == " " or letters & {old, *new}):
            found[old] = new
    return found


def folding(spellings: Iterable[str]) -> Replacements:
    """Return the replacements that, with ASCII's lower-casing, undo capitals and curly marks."""
    lowered = "".join(spellings).lower()
    letters = set(lowered + "σ" * ("ς" in lowered) + _DOT)
    others = (old for old in _capitals() if old not in NARROWED and old != "\N{KELVIN SIGN}")
    marks = {old: new for old, new in _MARKS.items() if letters & {old, new}}
    return marks | {old: old.lower() for old in others if letters >= set(old.lower())}


def spaced_key(spelling: str, folds: Replacements) -> str:
    """Trimmed, in lower case and letters of the usual width, and with one space for each run."""
    replaced = spelling.strip(PADDING).translate(str.maketrans(NARROWED | folds))
    return re.sub(f"[{SPACES}]+", " ", replaced.encode().lower().decode())


@dataclass(frozen=True)
class Dictionaries:
    """The tables in which a cell that is spelled like no level is looked up, in order."""

    folds: Replacements  # as `folding` gives it
    trimmed: Meanings  # the spellings that no key tells apart
    spaced: Meanings  # by `spaced_key`: the blanks, and the ways to say yes
    loose: Meanings  # by that key, without its spaces
    numbers: dict[float, str | None]  # in rising order


def dictionaries(column: Column) -> Dictionaries:
    meant = meanings(column)
    folds = folding([*column.levels, *column.missing])
    spaced = {s: spaced_key(s, folds) for s in meant}
    loose = {s: spaced[s].replace(" ", "") for s in meant}
    if column.meaning == "codes":  # which match digit for digit
        blanks: Meanings = dict.fromkeys(blank_keys(column, folds))
        return Dictionaries(folds, {s: s for s in column.levels}, blanks, {}, {})
    forms = (s for level in column.levels for s in _forms(level) if s in meant)
    by_loose = _unshared((loose[s], meant[s]) for s in forms if not _NUMBER.fullmatch(loose[s]))
    by_spaced = _unshared((spaced[s], level) for s, level in meant.items())
    numbers = _numbers(column)

    def found_later(key: str) -> str | bool | None:
        is_number = _NUMBER.fullmatch(key := key.replace(" ", ""))
        return numbers.get(float(key), False) if is_number else by_loose.get(key, False)

    return Dictionaries(
        folds,
        {s: level for s, level in meant.items() if spaced[s] not in by_spaced},
        {key: level for key, level in by_spaced.items() if found_later(key) != level},
        by_loose,
        numbers,
    )


def _numbers(column: Column) -> dict[float, str | None]:
    """The numbers that name a level however they are written, as 007 and 7.000 do for 7."""
    keys = levels._loose_keys(pl.Series(column.levels, dtype=pl.String))
    values = keys.cast(pl.Float64, strict=False)
    exact = values.filter(values.abs() < 2**53).unique().sort()
    if exact.is_empty():
        return {}
    codes = loosely(pl.Series(column.missing, dtype=pl.String)).drop_nulls()
    # With an exponent, a number is spelled like no level, and only its value can find one.
    written = {x: f"{x:.17e}" for x in exact} | {x: f"{x!r}".removesuffix(".0") for x in codes}
    meant = read(column, written.values())
    return {x: meant[written[x]] for x in sorted(written) if written[x] in meant}


def blank_keys(column: Column, folds: Replacements) -> list[str]:
    blanks = (spelling for spelling, level in meanings(column).items() if level is None)
    return list(dict.fromkeys(spaced_key(spelling, folds) for spelling in blanks))


def meanings(column: Column) -> Meanings:
    """The level, or None for a blank, of each spelling that a table is likely to hold."""
    named = [*column.levels, *column.missing, *levels._ANSWERS]
    return read(column, [*(form for name in named for form in _forms(name)), *GAPS]) | {"": None}


def read(column: Column, spellings: Iterable[str]) -> Meanings:
    """What `predict` takes each for, less those that are unseen levels."""
    given = list(dict.fromkeys(filter(None, spellings)))
    table = reader.read_as(pl.DataFrame({column.name: given, _other(column): 0}), [column])
    known = {None, *column.levels}
    pairs = zip(given, table.frame[column.name], strict=True)
    return {spelling: level for spelling, level in pairs if level in known}


def _other(column: Column) -> str:
    """A second column keeps the reader from leaving out a row as empty."""
    return f"beside {column.name}"


def _unshared(pairs: Iterable[tuple[str, str | None]]) -> Meanings:
    """Less the keys that several levels share."""
    found = defaultdict(set)
    for spelling, level in pairs:
        found[spelling].add(level)
    return {spelling: shared.pop() for spelling, shared in found.items() if len(shared) == 1}


def _forms(name: str) -> Iterator[str]:
    """Return it as typed, and as a typed column or a spreadsheet turns it into text."""
    yield from (name, name.removesuffix("."), f"{name}.")
    yield from (unicodedata.normalize(form, name) for form in ("NFKC", "NFD"))
    if "ς" in name.lower():
        yield from (name.lower(), name.upper())
    if whole := re.fullmatch(r"(-?\d+)(\.0+)?", name):
        yield from (f"{whole[1]}.{'0' * places}".removesuffix(".") for places in range(5))
    if clock := re.fullmatch(r"(\d\d?):(\d\d)", name):
        yield f"{clock[1]:0>2}:{clock[2]}:00"
