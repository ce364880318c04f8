"""The kinds of record, as the annotations of their classes declare them.

A class marked `@stored("kind")` has a field for each annotated attribute, its bases' first. In an
estimator those are the learned attributes, without their underscores, after its `parameters`. A
field that has a default may be absent from an older file. marks.py has what else a class may say.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    Never,
    Protocol,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    runtime_checkable,
)

from glassfit.core.arrays import Array, Floats, Ints, Mask, Singles
from glassfit.core.diagnostics import Certificate, Finding
from glassfit.core.storage.marks import (
    FINITE,
    OPTIONAL,
    REQUIRED,
    UNSAVED,
    Before,
    Dims,
    FieldRule,
    Named,
    OneOf,
    SharedDims,
    Sizes,
    StoredAs,
)

C = TypeVar("C", bound=type)
M = TypeVar("M")

# A class is here once its module has been imported, which api/kinds.py sees to.
CLASSES: dict[str, type] = {"certificate": Certificate, "finding": Finding}
KINDS: dict[type, str] = {cls: kind for kind, cls in CLASSES.items()}

_NAMES: dict[Any, str] = {
    Any: "any",
    Never: "nothing",
    NoneType: "null",
    bool: "bool",
    str: "text",
    int: "integer",
    float: "float",
    Mask: "bools",
    Ints: "integers",
    Floats: "floats",
    Singles: "singles",
    Array: "labels",
}
_FINITE_NAMES = {"float": "number", "floats": "numbers"}
_COLLECTIONS = {tuple: "list", list: "list", dict: "map"}


class Mismatch(ValueError):
    """A file's content is not as its classes declare."""


class Newer(Exception):
    """A file has something that this release doesn't know."""


@runtime_checkable
class HasParameters(Protocol):
    """An estimator, which is saved as its constructor's parameters and what it has learned."""

    def get_params(self, deep: bool) -> dict[str, Any]: ...


def stored(kind: str) -> Callable[[C], C]:
    def register(cls: C) -> C:
        CLASSES[kind], KINDS[cls] = cls, kind
        return cls

    return register


@dataclass(frozen=True)
class ValueType:
    """One of the types that a field may have. It prints as docs/model-records.md shows it."""

    name: str  # "record", or a value of one of the tables above
    cls: Any  # a record's base class, or what a list is built as
    constraints: Sequence[FieldRule]
    choices: Sequence[str]
    shared: dict[str, str]  # a nested record's sizes, with the names that they have outside it
    items: Sequence["ValueType"]  # of a list or a map

    def admits(self, kind: str, cls: type) -> bool:
        """Say whether it may be a record of this kind, whose class this is."""
        if self.name != "record":
            return False
        return kind in self.choices if self.choices else issubclass(cls, self.cls)

    def allows(self, value: Any, sizes: Sizes) -> bool:
        """Say whether a value of this type meets its constraints."""
        is_a_choice = not self.choices or value in self.choices
        return is_a_choice and all(one.holds(value, sizes) for one in self.constraints)

    def __str__(self) -> str:
        if self.name == "record":
            admitted = [kind for kind, cls in CLASSES.items() if self.admits(kind, cls)]
            kinds = sorted(self.choices or admitted or [KINDS.get(self.cls, "a record")])
            sizes = [a if a == b else f"{a}={b}" for a, b in self.shared.items()]
            text = " | ".join(kinds)
            text = f"({text})" if sizes and kinds[1:] else text
            return f"{text}({', '.join(sizes)})" if sizes else text
        if self.choices:
            return " | ".join(f"'{choice}'" for choice in self.choices)
        items = f"{{{described(self.items)}}}" if self.items else ""
        return self.name + items + "".join(map(str, self.constraints))


def described(types: Sequence[ValueType]) -> str:
    return " | ".join(map(str, types))


@dataclass(frozen=True)
class StoredField:
    attribute: str
    types: Sequence[ValueType]
    may_be_absent: bool

    @property
    def is_untyped(self) -> bool:
        return self.types[0].name == "any"

    def __str__(self) -> str:
        return described(self.types) + (" | absent" if self.may_be_absent else "")


@cache
def fields_of(cls: type) -> dict[str, StoredField]:
    """Return a class's fields by their names in the file, in the order that they are written."""
    fields: dict[str, StoredField] = {}
    if has_parameters := issubclass(cls, HasParameters):
        fields["parameters"] = StoredField("parameters", [*_types(dict[str, Any])], False)
    order = list(fields)
    for attribute, annotation in get_type_hints(cls, include_extras=True).items():
        marks = get_args(annotation)[1:] if get_origin(annotation) is Annotated else ()
        key = attribute.strip("_")
        is_parameter = has_parameters and key == attribute
        is_of_the_class = ClassVar in (annotation, get_origin(annotation))
        if not key or is_parameter or is_of_the_class or UNSAVED in marks:
            continue
        key = named.key if (named := _find(Named, marks)) else key
        may_be_absent = OPTIONAL in marks or (hasattr(cls, attribute) and REQUIRED not in marks)
        fields[key] = StoredField(attribute, [*_types(annotation)], may_be_absent)
        before = _find(Before, marks)
        order.insert(order.index(before.key) if before else len(order), key)
    return {key: fields[key] for key in order}


def is_estimator(fields: dict[str, StoredField]) -> bool:
    return "parameters" in fields and fields["parameters"].types[0].name == "map"


def _types(annotation: Any, marks: tuple[Any, ...] = ()) -> Iterator[ValueType]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        stored_as = _find(StoredAs, arguments)
        inner = stored_as.annotation if stored_as else arguments[0]
        yield from _types(inner, arguments[1:] + marks)
    elif origin in (Union, UnionType):
        for member in arguments:
            yield from _types(member, () if member is NoneType else marks)
    elif origin is Literal:
        yield _type("text", str, (*marks, OneOf(*arguments)))
    elif annotation in _NAMES:
        name = _NAMES[annotation]
        yield _type(_FINITE_NAMES[name] if FINITE in marks else name, annotation, marks)
    elif origin in _COLLECTIONS:
        if origin is tuple and arguments[-1] is not ...:
            marks = (Dims(len(arguments)), *marks)
        item = arguments[1] if origin is dict else arguments[0]
        yield _type(_COLLECTIONS[origin], origin, marks, [*_types(item)])
    elif isinstance(annotation, type):
        yield _type("record", annotation, marks)
    else:
        raise TypeError(f"A model file cannot hold a {annotation}.")


def _type(name: str, cls: Any, marks: Sequence[Any], items: Sequence[ValueType] = ()) -> ValueType:
    constraints = [mark for mark in marks if isinstance(mark, FieldRule)]
    one_of, shared = _find(OneOf, marks) or OneOf(), _find(SharedDims, marks) or SharedDims()
    return ValueType(name, cls, constraints, one_of.choices, shared.outer_of, items)


def _find(cls: type[M], marks: Sequence[Any]) -> M | None:
    return next((mark for mark in marks if isinstance(mark, cls)), None)
