"""The declared kinds of record, in kinds/*.toml, and the notation of their fields' types.

docs/model-file.md defines the notation: `numbers[knots, outputs] increasing | null`, for one.
"""

import operator
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Kinds = Mapping[str, dict[str, Any]]
Sizes = dict[str, int]  # what each name of a size has been found to be, in one record

_OPTION = re.compile(
    r"(?P<name>'[^']*'|[\w-]+)(?:\{(?P<item>.*)\})?(?:\((?P<shared>[^)]*)\))?"
    r"(?:\[(?P<shape>[^]]*)\])?(?P<limits>( \S+)*)"
)
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


class Mismatch(ValueError):
    """A file's content is not as the schema declares."""


class Newer(Exception):
    """A file has something that this release doesn't know."""


class Type(NamedTuple):
    """One of the alternatives in a field's declaration."""

    name: str
    item: str  # the declaration of a list's or a map's items
    shared: dict[str, str]  # a nested record's sizes, by the names they have outside it
    shape: list[str] | None
    limits: list[str]


@cache
def declared() -> Kinds:
    paths = sorted(Path(__file__).with_name("kinds").glob("*.toml"))
    return {kind: fields for path in paths for kind, fields in _parsed(path).items()}


def _parsed(path: Path) -> Kinds:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def fields_of(kind: str, kinds: Kinds) -> dict[str, str]:
    own = dict(kinds[kind])
    return (fields_of(own.pop("extends"), kinds) if "extends" in own else {}) | own


def is_estimator(fields: dict[str, str]) -> bool:
    return fields.get("parameters") == "map{any}"


def stands_for(name: str, kinds: Kinds) -> list[str]:
    """The kinds of record that a field may hold if it names this kind, or group of kinds."""
    members = kinds[name].get("one_of")
    return [kind for member in members for kind in stands_for(member, kinds)] if members else [name]


@cache
def alternatives(declaration: str) -> list[Type]:
    types = []
    for text in re.split(r" \| (?![^{]*\})", declaration):
        found = _OPTION.fullmatch(text)
        assert found, text
        pairs = [word.split("=") for word in _words(found["shared"])]
        shape = None if found["shape"] is None else _words(found["shape"])
        shared = {pair[0]: pair[-1] for pair in pairs}
        types.append(Type(found["name"], found["item"], shared, shape, found["limits"].split()))
    return types


def _words(text: str | None) -> list[str]:
    return (text or "").replace(",", " ").split()


def has_size(size: int, declaration: str, sizes: Sizes) -> bool:
    """A name that is new takes its value from here."""
    name, plus = re.findall(r"(\w+|\*)([-+]\d+)?", declaration)[0]
    if name == "*" or name.isdigit():
        return name in ("*", str(size))
    return sizes.setdefault(name, size - int(plus or 0)) == size - int(plus or 0)


def has_shape(shape: tuple[int, ...], declaration: list[str] | None, sizes: Sizes) -> bool:
    if declaration is None:
        return True
    pairs = zip(shape, declaration, strict=False)
    return len(shape) == len(declaration) and all(has_size(*pair, sizes) for pair in pairs)


def is_within(value: Any, limit: str, sizes: Sizes) -> bool:
    if limit == "increasing":
        return bool((np.diff(value) > 0).all())
    sign, bound = re.findall(r"([<>=]+)(.*)", limit)[0]
    if sign == "=":
        return has_size(value, bound, sizes)
    return bool(np.all(_COMPARISONS[sign](value, sizes[bound] if bound in sizes else float(bound))))
