"""What a user may tell the reader. Whatever is left out is worked out from the file."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from glassfit.core.diagnostics import GlassfitError, suggestion
from glassfit.core.remedies import flags, option
from glassfit.numerics.forking import refuse_forked

Kind = Literal["number", "category", "date", "text", "id", "empty"]

MINUTES_FIRST, HOURS_FIRST = "%M:%S", "%H:%M"
_TEXT_IN_SQL = re.compile(r"""['$]|--|/\*|([=>]|\bin\s*\(|\blike)\s*["]""", re.IGNORECASE)
_SEPARATORS = {
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "whitespace": " ",
}


@dataclass(frozen=True)
class ReadOptions:
    """The options of every command that reads a table. Sheets and rows count from 1."""

    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    no_header: bool = False
    missing: Iterable[str | float] = ()
    date_format: str | None = None
    kinds: Mapping[str, str] = field(default_factory=dict)
    query: str | None = None

    @property
    def calendar_format(self) -> str | None:
        """`date_format`, unless it only tells what 18:10 means."""
        return None if self.date_format in (MINUTES_FIRST, HOURS_FIRST) else self.date_format

    def __post_init__(self) -> None:
        codes = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        object.__setattr__(self, "missing", tuple(str(code).strip() for code in codes or ()))
        object.__setattr__(self, "separator", _separator(self.separator))
        object.__setattr__(self, "kinds", _kinds(self.kinds or {}))
        _check_encoding(self.encoding)
        if self.query is not None and not (isinstance(self.query, str) and self.query.strip()):
            raise GlassfitError(f'{option.query} takes SQL, such as "SELECT * FROM sales".')
        if self.decimal not in (None, ".", ","):
            raise GlassfitError(f'{option.decimal} is "." or ",", not "{self.decimal}".')
        if self.date_format is not None and "%" not in str(self.date_format):
            raise GlassfitError(
                f'{option.date_format} takes strftime codes, such as "%d/%m/%Y", not '
                f'"{self.date_format}".'
            )
        if self.header_row is not None:
            if not isinstance(self.header_row, int) or self.header_row < 1:
                raise GlassfitError(
                    f"{option.header_row} counts from 1, so it cannot be {self.header_row}."
                )
            if self.no_header:
                raise GlassfitError(f"Give {option.header_row} or {option.no_header}, not both.")

    def flags(self) -> list[str]:
        """The command-line arguments that give these options, not yet quoted for a shell.

        They go into shared files, so a query is left out if it quotes text or has a comment: that
        may be a person's name, or a password.
        """
        query = "QUERY" if _TEXT_IN_SQL.search(self.query or "") else self.query
        separator = {"\t": "tab", " ": "space"}.get(self.separator or "", self.separator)
        return flags(vars(self) | {"separator": separator, "query": query})


def _separator(given: str | None) -> str | None:
    if given is None:
        return None
    separator = _SEPARATORS.get(str(given).lower(), str(given))
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise GlassfitError(
            f'{option.separator} is one character such as ";", or "tab" or "space", not "{given}".'
        )
    return separator


def _kinds(given: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(given, Mapping):
        raise GlassfitError('kinds maps columns to kinds, as in {"zip": "category"}.')
    for kind in given.values():
        if kind not in get_args(Kind):
            raise GlassfitError(
                f'{option.kinds} knows no "{kind}". {suggestion(str(kind), get_args(Kind))}'
            )
    return {str(name): kind for name, kind in given.items()}


def _check_encoding(name: str | None) -> None:
    try:
        "a".encode(name or "utf-8")
    except (LookupError, TypeError, UnicodeError) as error:
        raise GlassfitError(
            f'{option.encoding} knows no "{name}". Give a name such as utf-8, cp1250 or shift_jis.'
        ) from error


DEFAULTS = ReadOptions()


def read_options(given: dict[str, Any], others: Sequence[str] = ()) -> ReadOptions:
    """From a function's keywords. `others` are its own, which a mistyped one may have meant."""
    refuse_forked()  # every function that reads a table comes by here
    known = [one.name for one in fields(ReadOptions)]
    for name in given.keys() - set(known):
        hint = suggestion(name, [*known, *others])
        raise TypeError(f'There is no option "{name}". {hint}')
    return ReadOptions(**given)
