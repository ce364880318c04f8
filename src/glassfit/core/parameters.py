"""The values that a parameter may take, and the one message for a value that is not among them."""

from collections.abc import Callable, Iterable
from math import inf
from numbers import Integral, Real
from typing import Any, NamedTuple

from glassfit.core.diagnostics import GlassfitError, suggestion
from glassfit.core.remedies import Option

Numbers = str | float | Iterable[float]


class Allowed(NamedTuple):
    holds: Callable[[Any], Any]
    wanted: str  # ends the sentence "alpha is -1, but must be …"
    words: tuple[str, ...] = ()  # among which a mistyped word is looked for

    def __or__(self, other: "Allowed") -> "Allowed":
        wanted, words = f"{self.wanted} or {other.wanted}", self.words + other.words
        return Allowed(lambda value: self.holds(value) or other.holds(value), wanted, words)

    def check(self, name: str | Option, value: Any) -> None:
        if not self.holds(value):
            hint = suggestion(value, self.words) if isinstance(value, str) and self.words else ""
            near = f" {hint}" if hint.startswith("Did you") else ""
            raise GlassfitError(f"{name} is {value!r}, but must be {self.wanted}.{near}")


def check_parameters(owner: object, **allowed: Allowed) -> None:
    for name, values in allowed.items():
        values.check(name, getattr(owner, name))


def among(choices: Iterable[object]) -> Allowed:
    *others, last = known = list(choices)
    wanted = " or ".join(filter(None, [", ".join(map(repr, others)), repr(last)]))
    words = tuple(choice for choice in known if isinstance(choice, str))
    return Allowed(lambda value: not getattr(value, "ndim", 0) and value in known, wanted, words)


def number(holds: Callable[[Any], Any], wanted: str) -> Allowed:
    return Allowed(lambda value: isinstance(value, Real) and holds(value), wanted)


def count(least: int = 1, most: float = inf) -> Allowed:
    span = f", {least} or more" if most == inf else f" from {least} to {most:,}"
    return Allowed(
        lambda value: isinstance(value, Integral) and least <= int(value) <= most,
        f"a whole number{span}",
    )


class AfterComma(str):
    """A name that followed a comma, and so may be the rest of a name such as "Income, net"."""


def listed_numbers(name: object, given: Numbers) -> tuple[float, ...]:
    """One number or several, which may come as one text with commas between them."""
    items = given.split(",") if isinstance(given, str) else given
    try:
        found = tuple(map(float, items if isinstance(items, Iterable) else [items]))
    except (TypeError, ValueError):
        found = ()
    if not found:
        raise GlassfitError(f"{name} takes one or more numbers, not {given!r}.")
    return found


def listed(given: str | Iterable[str] | None) -> tuple[str, ...] | None:
    """Names, which may come as one text with commas between them."""
    if isinstance(given, str):
        names = [name.strip() for name in given.split(",") if name.strip()]
        return (*names[:1], *map(AfterComma, names[1:]))
    if given is None:
        return None
    return tuple(name if isinstance(name, AfterComma) else str(name) for name in given)


NONE = among([None])
COUNT = count()
POSITIVE = number(lambda x: 0 < x < inf, "a finite number above 0")
NOT_NEGATIVE = number(lambda x: 0 <= x < inf, "a finite number, 0 or more")
FRACTION = number(lambda x: 0 <= x <= 1, "a number from 0 to 1")
SHARE = number(lambda x: 0 < x < 1, "a share between 0 and 1, such as 0.2")
