"""How glassfit speaks up: errors, warnings, findings about data, and certificates of fits."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass
from difflib import get_close_matches
from importlib import import_module
from inspect import currentframe
from types import ModuleType
from typing import Self

from glassfit.core import remedies
from glassfit.core.findings import KINDS, FindingKind, kind_of


class GlassfitError(ValueError):
    """Input that glassfit cannot use. The message says what is wrong, where, and what to do.

    Examples
    --------
    >>> import glassfit
    >>> glassfit.fit({"size": [45, 60], "price": [800, 1200]}, "Prise")
    Traceback (most recent call last):
    glassfit.core.diagnostics.GlassfitError: The table has no column "Prise". Did you mean "price"?
    """

    def __init__(self, message: str = "") -> None:
        self._parts = remedies.split(message)
        super().__init__(remedies.spell_parts(self._parts, remedies.as_argument))

    def __str__(self) -> str:
        return remedies.spell_parts(self._parts)

    @property
    def options(self) -> list[remedies.Option]:
        """The options that the message names, each with its `name` and any advised `value`."""
        return remedies.options_in(self._parts)

    @property
    def marked(self) -> str:
        """The message with its options not yet spelled, to build another message from."""
        return remedies.joined(self._parts)


class GlassfitWarning(UserWarning):
    """A result that is usable, but less than was asked for.

    Examples
    --------
    >>> import warnings, glassfit
    >>> with warnings.catch_warnings(action="ignore", category=glassfit.GlassfitWarning):
    ...     model = glassfit.LogisticRegression().fit([[0], [1]], [0, 1])
    """


@dataclass(frozen=True, init=False, repr=False)
class Finding:
    """Something about the data or the model that its user should know.

    Attributes
    ----------
    code : str
        Its kind, such as "leak". The docs list them.
    columns : tuple of str
    message : str
        What was found, and the remedy.

    Examples
    --------
    >>> import glassfit
    >>> glassfit.inspect({"x": ["1", "2", "4", "8", "oops"]}).findings[0].code
    'bad_cells'
    """

    code: str
    columns: tuple[str, ...]
    _message: str  # the message as the terminal shows it
    _parts: remedies.Parts = ()  # empty unless it names an option

    def __init__(self, code: str, columns: tuple[str, ...], message: str) -> None:
        if code not in KINDS:
            raise LookupError(f'No finding has the code "{code}". {suggestion(code, KINDS)}')
        vars(self).update(code=code, columns=columns)
        self._say(message)

    def _say(self, message: str) -> None:
        parts = remedies.split(message)
        text = remedies.spell_parts(parts, remedies.as_flag)
        vars(self).update(_message=text, _parts=parts if parts[1:] else ())

    def _is_consistent(self) -> bool:
        try:
            remedies.spell_parts(self._parts, remedies.as_flag)
        except (ValueError, TypeError, AttributeError):
            return False
        return True

    def __repr__(self) -> str:
        return f"Finding(code={self.code!r}, columns={self.columns!r}, message={self.message!r})"

    @property
    def message(self) -> str:
        return remedies.spell_parts(self._parts) or self._message

    @property
    def kind(self) -> FindingKind:
        """Its title, its severity, and any doubt that it casts on a model's scores."""
        return kind_of(self.code)

    @property
    def options(self) -> list[remedies.Option]:
        """The options that the message names, each with its `name` and any advised `value`."""
        return remedies.options_in(self._parts)

    @property
    def marked(self) -> str:
        """The message with its options not yet spelled, to build another message from."""
        return remedies.joined(self._parts) or self._message

    def record(self) -> dict[str, object]:
        """Return it as a result's JSON has it."""
        return {"code": self.code, "columns": list(self.columns), "message": self.message}

    def reworded(self, message: str) -> Self:
        """Return the same finding with another message."""
        other = copy(self)  # an older file's code may be one that can no longer be made
        other._say(message)
        return other


@dataclass(frozen=True)
class Certificate:
    """What a fit proved, computed from its result. Each learner adds its own figures.

    Attributes
    ----------
    proved : bool
    claim : str
        What holds or, if nothing was proved, what fell short.

    Examples
    --------
    >>> import glassfit
    >>> glassfit.LinearRegression().fit([[0], [1], [3]], [1, 2, 5]).certificate_.proved
    True
    """

    proved: bool
    claim: str


_collected: ContextVar[list[str] | None] = ContextVar("collected warnings", default=None)


def warn(message: str, category: type[GlassfitWarning] = GlassfitWarning) -> None:
    """Issue a `GlassfitWarning`, blamed on the first caller outside this package."""
    message = remedies.spell(message)
    if (collected := _collected.get()) is not None:
        collected.append(message)
        return
    level, frame = 1, currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("glassfit."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """Gather `warn`'s messages in a list. Unlike `warnings.catch_warnings`, safe in threads."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def quoted(names: Iterable[object], most: int = 8) -> str:
    """`"a", "b" and "c"`, for a message; a long list ends with how many were left off."""
    words = [f'"{name}"' for name in names]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def shortened(text: object, most: int = 60) -> str:
    """On one line. Long names often differ only at the end, so the middle is cut."""
    line, tail = " ".join(str(text).split()), (most - 1) // 2
    return line if len(line) <= most else f"{line[: most - 1 - tail]}…{line[-tail:]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def suggestion(given: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to a mistyped name, or else lists the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if near := get_close_matches(given.casefold(), by_folded, n=1):
        return f'Did you mean "{by_folded[near[0]]}"?'
    return f"The choices are {quoted(by_folded.values(), most=16)}."


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise GlassfitError(
            f'This needs the extra "{extra}": {module} could not be imported. '
            f'Run: pip install "glassfit[{extra}]"'
        ) from error
