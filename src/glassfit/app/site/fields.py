"""One control of a form: what it offers, and how its text becomes an argument's value."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from glassfit.core.diagnostics import GlassfitError

Kinds = dict[str, str]  # each column's kind, by its name
TICKED = "on"  # what a browser sends for a box that is ticked
_WANTED = {
    "whole": "a whole number",
    "number": "a number",
    "numbers": "numbers such as 0.1, 0.5, 0.9",
    "pairs": "pairs such as town=Brig; sex=male",
}


@dataclass(frozen=True)
class Field:
    """It offers the columns of some `kinds`, or `choices` in words, or else what it `takes`."""

    name: str
    label: str
    kinds: Sequence[str] = ()
    choices: Mapping[str, str] = field(default_factory=dict)
    takes: Literal[
        "text", "texts", "whole", "number", "numbers", "pairs", "tick", "file", "model"
    ] = "text"
    default: Callable[[Kinds], str] | None = None  # only a required field has one
    blank: str = "none"  # what it means to leave an optional one out
    hint: str = ""
    fold: str = "More options"  # the heading that an optional one is under

    @property
    def is_file(self) -> bool:
        return self.takes in ("file", "model")

    def options(self, columns: Kinds, chosen: str = "") -> dict[str, str]:
        """Return the words for each value on offer. A column once chosen stays on offer."""
        names = (n for n, kind in columns.items() if kind in self.kinds or n == chosen)
        return {name: name for name in names} if self.kinds else dict(self.choices)

    def shown(self, given: str | None, columns: Kinds) -> str:
        """Return the text to show: the given one, unless it names a column that is not there."""
        joined = given and all(
            part.strip() in columns for part in given.split(",")
        )  # as Year,Month
        if given is not None and (not self.kinds or given in columns or joined):
            return given
        return self.default(columns) if self.default else ""

    def value(self, text: str) -> Any:
        """Return the argument that this text stands for, or None if it is left out."""
        if not text.strip():
            if self.default:
                raise GlassfitError(f'Fill in "{self.label}".')
            return None
        try:
            return _READERS.get(self.takes, str)(text)
        except ValueError as error:
            wanted = _WANTED[self.takes]
            raise GlassfitError(f'"{self.label}" takes {wanted}, not "{text}".') from error

    def text(self, value: Any) -> str:
        """Undo `value`."""
        if value is None or isinstance(value, bool):
            return TICKED if value else ""
        if isinstance(value, Mapping):
            return "; ".join(f"{name}={level}" for name, level in value.items())
        if isinstance(value, list | tuple):
            return {"texts": "; ", "numbers": ", "}.get(self.takes, ",").join(map(str, value))
        return str(value)


def _whole(text: str) -> int:
    if not re.fullmatch(r"\s*[0-9]{1,9}\s*", text):
        raise ValueError(text)
    return int(text)


def _number(text: str) -> float:
    """Take a decimal comma too, unless it may as well part thousands."""
    if not re.fullmatch(r"\s*[-+]?(\d+\.?\d*|\.\d+|0,\d+|\d+,(\d\d?|\d{4,}))\s*", text):
        raise ValueError(text)
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() else number


def _numbers(text: str) -> list[float]:
    return [_number(part) for part in re.split(";" if ";" in text else r",\s+|\s+|,", text.strip())]


def _texts(text: str) -> list[str]:
    return [part.strip() for part in text.split(";") if part.strip()]


def _pairs(text: str) -> dict[str, str]:
    pairs = (part.split("=", 1) for part in _texts(text))
    return {name.strip(): level.strip() for name, level in pairs}


_READERS: dict[str, Callable[[str], Any]] = {
    "texts": _texts,
    "whole": _whole,
    "number": _number,
    "numbers": _numbers,
    "pairs": _pairs,
    "tick": bool,
}
