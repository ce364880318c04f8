"""Options that a message names, and how the terminal, Python and the app each spell them.

    raise GlassfitError(f"Give {option.header_row(3)}, or leave out {option.sheet}.")

In an f-string an `Option` leaves a mark, so messages are built and joined as any text is. A finding
or an error splits its message at the marks, and spells each option only when it is read: as a
Python argument, unless the command line or the app has chosen otherwise with `spelling`.
"""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

# Random, as the boundary of a MIME message is, so that no column's name or cell can hold it.
_BOUNDARY = os.urandom(16).hex()
_MARK = re.compile(f"<{_BOUNDARY}:([0-9a-f]+)>")

# A message in a form that any process can read: text and an option as JSON, by turns.
Parts = tuple[str, ...]


@dataclass(frozen=True)
class Option:
    """An argument of a Python function, and the value that a message advises, if any.

    If `is_command`, it is instead a whole other command, and the value maps its options to theirs.
    """

    name: str
    value: Any = None
    is_command: bool = False

    def __call__(self, value: Any) -> "Option":
        return replace(self, value=value)

    def __str__(self) -> str:
        return _mark(json.dumps([self.name, self.value, self.is_command], default=str))


class _Options:
    def __getattr__(self, name: str) -> Option:
        if name.startswith("_"):  # as Python's own protocols ask for
            raise AttributeError(name)
        return Option(name)


option = _Options()  # `option.drop` needs no quotation marks, which an f-string is short of
Spelling = Callable[[Option], str]


def as_argument(named: Option) -> str:
    """Spell an option as Python takes it: max_terms=5."""
    if named.is_command:
        arguments = (f"{name}={_python(value)}" for name, value in named.value.items())
        return f"glassfit.{named.name}(table, {', '.join(arguments)})"
    return f"`{named.name}`" if named.value is None else f"{named.name}={_python(named.value)}"


def _python(value: Any) -> str:
    if value is None:
        return "..."
    return repr(value) if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)


def as_flag(named: Option) -> str:
    """Spell an option as the command line takes it, ready to paste: --max-terms 5."""
    if named.is_command:
        own = (Option(name, "N" if value is None else value) for name, value in named.value.items())
        return " ".join(["glassfit", named.name, "TABLE", *map(as_flag, own)])
    flag = _flag(named.name)
    words = [f"{flag}{'=' if text[:1] == '-' else ' '}{_quoted(text)}" for text in _texts(named)]
    return " ".join(words) or flag


def _flag(name: str) -> str:
    return "--" + ("kind" if name == "kinds" else name.replace("_", "-"))


def _texts(named: Option) -> list[str]:
    """Return what follows the flag, each time that it is given. Nothing follows a switch."""
    if named.value is None or isinstance(named.value, bool):
        return []
    if isinstance(named.value, Mapping):
        return [f"{key}={value}" for key, value in named.value.items()]
    if isinstance(named.value, list | tuple):
        texts = [str(item) for item in named.value]
        return texts if named.name == "missing" else [",".join(texts)]  # a code may hold a comma
    return [str(named.value)]


def _quoted(text: str) -> str:
    """Double quotes suit every shell, unless the text has what some shell expands in them."""
    if re.fullmatch(r"-?\w[\w.-]*", text):
        return text
    return shlex.quote(text) if re.search(r'["$`\\!]', text) else f'"{text}"'


def flags(options: Mapping[str, Any]) -> list[str]:
    """Return the command line's words for these arguments, not yet quoted for a shell."""
    words = []
    for name, value in options.items():
        words += [_flag(name)] if value is True else []
        words += [word for text in _texts(Option(name, value)) for word in (_flag(name), text)]
    return words


_spelling: ContextVar[Spelling] = ContextVar("spelling", default=as_argument)


@contextmanager
def spelling(way: Spelling) -> Iterator[None]:
    """Have every message that is read meanwhile spell its options in this way."""
    token = _spelling.set(way)
    try:
        yield
    finally:
        _spelling.reset(token)


def spell(message: str) -> str:
    """Spell the options of a text that is shown at once, and is neither a finding nor an error."""
    return spell_parts(split(message))


def spell_parts(parts: Sequence[str], way: Spelling | None = None) -> str:
    way = way or _spelling.get()
    return "".join(way(_option(part)) if i % 2 else part for i, part in enumerate(parts))


def split(message: str) -> Parts:
    pieces = _MARK.split(message)
    return tuple(bytes.fromhex(one).decode() if i % 2 else one for i, one in enumerate(pieces))


def joined(parts: Sequence[str]) -> str:
    """Undo `split`."""
    return "".join(_mark(part) if i % 2 else part for i, part in enumerate(parts))


def options_in(parts: Sequence[str]) -> list[Option]:
    return [_option(part) for part in parts[1::2]]


def _option(part: str) -> Option:
    return Option(*json.loads(part))


def _mark(part: str) -> str:
    """In hexadecimal, the value is safe from whatever edits the text around it."""
    return f"<{_BOUNDARY}:{part.encode().hex()}>"
