"""How `predict` reads a text cell, as replacements and dictionaries that any engine can apply.

Engines agree only on how to lower-case ASCII, so each other capital that matters is replaced by
name. What a spelling means is never worked out here: the reader itself is asked.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import polars as pl

from glassfit.expressions.text import PUNCTUATION, normalized
from glassfit.tables import cells, reader
from glassfit.tables.spellings import levels
from glassfit.tables.table import Column

PADDING = cells._PADDING.replace("\0", "")  # which no database's text holds
GAPS = sorted(cells.NEVER_A_LEVEL | cells.SELDOM_A_LEVEL)
Replacements = dict[str, str]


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


def key_replacements(spellings: Iterable[str]) -> Replacements:
    """With ASCII's lower-casing, these leave of a cell what tells one level from another."""
    lowered = "".join(spellings).lower()
    letters = set(lowered + "σ" * ("ς" in lowered))
    marks = {old: new for old, new in {"’": "'", "–": "-"}.items() if letters & {old, new}}
    capitals = {old: old.lower() for old in _capitals() if letters >= set(old.lower())}
    capitals.pop("\N{KELVIN SIGN}", None)
    return dict.fromkeys(" \t\n\xa0", "") | marks | capitals


def key(spelling: str, replacements: Replacements) -> str:
    return spelling.strip(PADDING).translate(str.maketrans(replacements)).encode().lower().decode()


def meanings(column: Column) -> dict[str, str | None]:
    """The level, or None for a blank, of each spelling that a table is likely to hold."""
    named = [*column.levels, *column.missing]
    likely = [*(form for name in named for form in _forms(name)), *levels._ANSWERS, *GAPS]
    spellings = list(dict.fromkeys(filter(None, likely)))
    read = reader.read_as(pl.DataFrame({column.name: spellings, _other(column): 0}), [column])
    known = {None, *column.levels}
    pairs = zip(spellings, read.frame[column.name], strict=True)
    return {spelling: level for spelling, level in pairs if level in known} | {"": None}


def _other(column: Column) -> str:
    """A second column keeps the reader from leaving out a row as empty."""
    return f"beside {column.name}"


def by_key(meant: dict[str, str | None], replacements: Replacements) -> dict[str, str | None]:
    """Less the keys that several levels share."""
    found = defaultdict(set)
    for spelling, level in meant.items():
        found[key(spelling, replacements)].add(level)
    return {spelling: shared.pop() for spelling, shared in found.items() if len(shared) == 1}


def _forms(name: str) -> Iterator[str]:
    """As it is typed, and as a typed column or a spreadsheet turns it into text."""
    yield from (name, name.removesuffix("."), f"{name}.")
    yield from (unicodedata.normalize(form, name) for form in ("NFKC", "NFD"))
    if "ς" in name.lower():
        yield from (name.lower(), name.upper())
    if re.fullmatch(r"[-+]?\d{1,15}([.,]\d+)?", name):
        plain = repr(number := float(name.replace(",", "."))).removesuffix(".0")
        yield from (plain, plain.replace(".", ","), f"{number:.1f}", f"{number:.2f}")
    if clock := re.fullmatch(r"(\d\d?):(\d\d)", name):
        yield f"{clock[1]:0>2}:{clock[2]}:00"
