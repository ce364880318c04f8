"""A phrase as a regular expression over a cell as typed, for an engine that can't edit text."""

import re
from collections.abc import Sequence
from functools import cache
from string import ascii_uppercase

from glassfit.export.spellings import phrase_replacements


def patterns(separator: str, sought: Sequence[str]) -> list[str]:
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
        return f"(?s).*{''.join(inner)}.*"

    return list(map(whole, sought))


def _escaped(text: str) -> str:
    return "".join(x if x.isalnum() else f"\\x{{{ord(x):x}}}" for x in text)
