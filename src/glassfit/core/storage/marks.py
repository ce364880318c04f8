"""What a stored class says of a field beyond its Python type, inside `Annotated`.

    knots: Annotated[FiniteFloats, Dims("knots"), INCREASING]
    slopes: Annotated[FiniteFloats | None, Dims("knots", "outputs")]

A size that has a name must be the same throughout its record. A mark on a union holds for each of
its members but None.
"""

import operator
import re
from abc import ABC, abstractmethod
from enum import Enum, auto
from functools import cache
from typing import Annotated, Any

import numpy as np

from glassfit.core.arrays import Array, Floats

Sizes = dict[str, int]  # what each named size has been found to be, in one record
_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


class FieldRule(ABC):
    """A condition on a value. It prints as docs/model-records.md shows it."""

    @abstractmethod
    def holds(self, value: Any, sizes: Sizes) -> bool: ...


class Dims(FieldRule):
    """An array's shape or a list's length: numbers, names such as "edges+1", or "*" for any."""

    def __init__(self, *axes: int | str) -> None:
        self.axes = axes

    def holds(self, value: Any, sizes: Sizes) -> bool:
        shape = (len(value),) if isinstance(value, list) else value.shape
        pairs = zip(shape, self.axes, strict=False)
        return len(shape) == len(self.axes) and all(_is_size(*pair, sizes) for pair in pairs)

    def __str__(self) -> str:
        return f"[{', '.join(map(str, self.axes))}]"


class IsDim(FieldRule):
    """The integer is itself the size of this name."""

    def __init__(self, name: str) -> None:
        self.name = name

    def holds(self, value: Any, sizes: Sizes) -> bool:
        return _is_size(value, self.name, sizes)

    def __str__(self) -> str:
        return f" ={self.name}"


def _is_size(size: int, axis: int | str, sizes: Sizes) -> bool:
    """Say whether an axis may have this size. A name that is new takes its value from here."""
    if isinstance(axis, int) or axis == "*":
        return axis in ("*", size)
    name, offset = _name_and_offset(axis)
    return sizes.setdefault(name, size - offset) == size - offset


@cache
def _name_and_offset(axis: str) -> tuple[str, int]:
    name, offset = re.findall(r"(\w+)([-+]\d+)?", axis)[0]
    return name, int(offset or 0)


class Bound(FieldRule):
    """Every entry is compared with a number, or with a size that an earlier field has named."""

    sign: str

    def __init__(self, limit: float | str) -> None:
        self.limit = limit

    def holds(self, value: Any, sizes: Sizes) -> bool:
        limit = sizes[self.limit] if isinstance(self.limit, str) else float(self.limit)
        within = _COMPARISONS[self.sign](value, limit)
        return bool(within.all() if isinstance(within, np.ndarray) else within)

    def __str__(self) -> str:
        return f" {self.sign}{self.limit if isinstance(self.limit, str) else f'{self.limit:g}'}"


class Gt(Bound):
    sign = ">"


class Ge(Bound):
    sign = ">="


class Lt(Bound):
    sign = "<"


class Le(Bound):
    sign = "<="


class _Increasing(FieldRule):
    def holds(self, value: Any, sizes: Sizes) -> bool:
        return bool((np.diff(value) > 0).all())

    def __str__(self) -> str:
        return " increasing"


class OneOf:
    """The texts that a string may be, or the kinds that a record may have."""

    def __init__(self, *choices: str) -> None:
        self.choices = choices


class SharedDims:
    """The sizes that a nested record shares with this one: by name, or as `inner="outer"`."""

    def __init__(self, *names: str, **renamed: str) -> None:
        self.outer_of = {name: name for name in names} | renamed


class StoredAs:
    """The type that the file holds, where the Python type is wider or narrower."""

    def __init__(self, annotation: Any) -> None:
        self.annotation = annotation


class Named:
    """The field's name in the file, which never changes, where the attribute has another."""

    def __init__(self, key: str) -> None:
        self.key = key


class Before:
    """The field is written just before this one, which the class declares earlier."""

    def __init__(self, key: str) -> None:
        self.key = key


class Flag(Enum):
    FINITE = auto()  # neither NaN nor infinite
    REQUIRED = auto()  # every file has the field, although the class has a default for it
    OPTIONAL = auto()  # the object may lack the attribute, and then the file lacks the field
    UNSAVED = auto()  # the attribute is no part of the file


FINITE, REQUIRED, OPTIONAL, UNSAVED = Flag.FINITE, Flag.REQUIRED, Flag.OPTIONAL, Flag.UNSAVED
INCREASING = _Increasing()

FiniteFloat = Annotated[float, FINITE]
FiniteFloats = Annotated[Floats, FINITE]
PositiveFloat = Annotated[float, FINITE, Gt(0)]
NonNegativeFloat = Annotated[float, FINITE, Ge(0)]
PositiveInt = Annotated[int, Gt(0)]
NonNegativeInt = Annotated[int, Ge(0)]

# What scikit-learn's `validate_data` sets. Only an estimator that was given a frame has names.
FeatureCount = Annotated[PositiveInt, IsDim("features")]
FeatureNames = Annotated[Array, Dims("features"), OPTIONAL]
# A number if y had one dimension, and else an array with one for each target.
PerTarget = Annotated[Any, StoredAs(float | Annotated[Floats, Dims("targets")])]
