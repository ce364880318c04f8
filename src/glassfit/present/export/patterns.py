"""Phrases and levels as regular expressions over a cell, for an engine that can't edit text."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from string import ascii_uppercase

import numpy as np

from glassfit.present.export import spellings
from glassfit.present.export.spellings import PADDING, SPACES, Meanings, phrase_replacements
from glassfit.tables.table import Column

_SPACE = f"[{SPACES}]"


def of_phrases(separator: str, sought: Sequence[str]) -> list[str]:
    """Each matches the whole of a cell that holds its phrase, with the separator at each end."""
    becomes = {capital: capital.lower() for capital in ascii_uppercase}
    becomes |= phrase_replacements(separator, sought)
    units = sorted({new for new in becomes.values() if len(new) > 1})
    split = re.compile("|".join([*map(re.escape, filter(None, [separator, *units])), "(?s:.)"]))

    @cache
    def spelled(unit: str, first: bool, last: bool) -> str:
        if unit == separator:
            return f" *{_escaped(unit)} *"
        # A capital that becomes two characters may reach past either end of the phrase.
        forms = [
            old
            for old, new in becomes.items()
            if new == unit or (last and new.startswith(unit)) or (first and new.endswith(unit))
        ]
        apart = "".join(spelled(x, False, False) for x in unit) if unit[1:] else _escaped(unit)
        return f"(?:{'|'.join([apart, *map(_escaped, forms)])})" + "+" * (unit == " ")

    def whole(phrase: str) -> str:
        parts = split.findall(phrase)
        inner = (spelled(unit, i == 0, i == len(parts) - 1) for i, unit in enumerate(parts))
        # The padding at a cell's ends counts for nothing, though within it, it may.
        edge, padding = _escaped(separator or " "), f"[{_escaped(PADDING)}]*"
        first, *middle = inner
        if parts[0] == (separator or " "):
            first = f"(?:^{edge}{padding}|{first})"
        if middle and parts[-1] == (separator or " "):
            middle[-1] = f"(?:{padding}{edge}$|{middle[-1]})"
        return f"(?s).*{first}{''.join(middle)}.*"

    return list(map(whole, sought))


def of_levels(column: Column) -> list[Meanings]:
    """`spellings.Dictionaries` by pattern, in their order. A cell matches at most one of each."""
    known = spellings.dictionaries(column)
    spaced, loose = _speller(known.folds), _speller(known.folds, between=f"{_SPACE}*")
    found = [
        {_escaped(spelling): level for spelling, level in known.trimmed.items()},
        {spaced(key): level for key, level in known.spaced.items()},
        {loose(key): level for key, level in known.loose.items()},
        {_number(number, loose): level for number, level in known.numbers.items()},
    ]
    return list(filter(None, found))


def of_blanks(column: Column) -> str:
    folds = spellings.folding(column.missing)
    return any_of(map(_speller(folds), spellings.blank_keys(column, folds)))


def any_of(patterns: Iterable[str]) -> str:
    """Return a pattern for any of these, with any padding around it."""
    return f"[{_escaped(PADDING)}]*(?:{'|'.join(patterns)})[{_escaped(PADDING)}]*"


def _speller(replacements: spellings.Replacements, between: str = "") -> Callable[[str], str]:
    """Gives the pattern of the texts that have a key."""
    becomes = {x: x.lower() for x in ascii_uppercase} | spellings.NARROWED | replacements
    units = re.compile("|".join([*(new for new in becomes.values() if new[1:]), "(?s:.)"]))

    @cache
    def spelled(unit: str) -> str:
        forms = [unit, *(old for old, new in becomes.items() if new == unit)]
        return f"{_SPACE}+" if unit == " " else f"(?:{'|'.join(map(_escaped, forms))})"

    return lambda key: between.join(map(spelled, units.findall(key)))


def _number(number: float, spelled: Callable[[str], str]) -> str:
    """Return a pattern for a number, with any zeros before and after its digits."""
    whole, _, fraction = np.format_float_positional(abs(number)).partition(".")
    sign = spelled("-") if number < 0 else "[-+]?" if number == 0 else "[+]?"
    zeros, mark = f"(?:{spelled('0')}{_SPACE}*)*", f"{_SPACE}*[.,．]{_SPACE}*"
    digits = zeros + ("" if whole == "0" and fraction else spelled(whole))
    decimals = f"{mark}{spelled(fraction)}{zeros}" if fraction else f"(?:{mark}{zeros})?"
    return f"{sign}{_SPACE}*{digits}{decimals}"


def _escaped(text: str) -> str:
    return "".join(x if x.isalnum() else f"\\x{{{ord(x):x}}}" for x in text)
