"""From objects to the records that their classes declare, and back, checking each value on the way.

A file names kinds and fields, and no class or private attribute, so opening one runs no code that
the file chose. What annotations cannot say, such as that one layer fits the next, a class says in
`_is_consistent`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np

from glassfit.core.arrays import Array
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.files import PathLike
from glassfit.core.storage import container, schema
from glassfit.core.storage.container import Contents
from glassfit.core.storage.marks import Sizes
from glassfit.core.storage.schema import CLASSES, KINDS, Mismatch, Newer, ValueType

ClassOf = Callable[[str], type | None]  # a kind's class, if this release knows the kind

_ABSENT: Any = object()
_SCALARS: dict[str, Callable[[Any], bool]] = {
    "nothing": lambda value: False,
    "null": lambda value: value is None,
    "bool": lambda value: type(value) is bool,
    "text": lambda value: type(value) is str,
    "integer": lambda value: type(value) is int,
    "float": lambda value: type(value) in (int, float),
    "number": lambda value: type(value) in (int, float) and math.isfinite(value),
}
_ARRAYS: dict[str, Callable[[Array], Any]] = {
    "bools": lambda array: array.dtype == np.bool_,
    "integers": lambda array: array.dtype.kind in "iu",
    "floats": lambda array: array.dtype == np.float64,
    "numbers": lambda array: array.dtype == np.float64 and np.isfinite(array).all(),
    "singles": lambda array: array.dtype == np.float32 and np.isfinite(array).all(),
    "labels": lambda array: True,
}


def kind_of(value: object) -> str | None:
    """Return the kind of record that the value is saved as, if it is one."""
    return KINDS.get(type(value))


def write(value: object, path: PathLike) -> None:
    try:
        contents = checked(value)
    except Mismatch as error:
        raise GlassfitError(f"This {type(value).__name__} cannot be saved: {error}.") from error
    container.write(contents, path)


def checked(value: object) -> Contents:
    """The value as a file's contents, which are known to open again."""
    arrays: dict[str, Array] = {}
    contents = Contents(_encoded(value, arrays, tagged=True), arrays)
    RecordDecoder(arrays, CLASSES.get).untyped(contents.content)
    return contents


def read(path: PathLike) -> Any:
    """Open a file of the current format whose classes are imported. `glassfit.load` opens any."""
    with container.opened(path) as contents:
        return decoded(contents, CLASSES.get)


def decoded(contents: Contents, class_of: ClassOf) -> Any:
    if contents.sha256 != contents.checksum():
        raise Mismatch("its checksum is wrong")
    return RecordDecoder(contents.arrays, class_of).untyped(contents.content)


def _encoded(value: Any, arrays: dict[str, Array], tagged: bool = False) -> Any:
    """Where no type is declared, what JSON lacks is `tagged`: an object whose one key names it."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        return _encoded_array(value, arrays)
    if type(value) in KINDS:
        return _encoded_record(value, arrays)
    if type(value) in (list, tuple):
        items = [_encoded(item, arrays, tagged) for item in value]
        return {"tuple": items} if tagged and isinstance(value, tuple) else items
    if isinstance(value, dict):
        pairs = [_encoded(list(pair), arrays, tagged) for pair in value.items()]
        return {"dict": pairs} if tagged else dict(pairs)
    if isinstance(value, np.random.RandomState):
        return {"random": _encoded(value.get_state(), arrays, tagged=True)}
    raise GlassfitError(f"A {type(value).__name__} cannot be saved in a glassfit model file.")


def _encoded_array(array: Array, arrays: dict[str, Array]) -> Any:
    array = array.astype(array.dtype.newbyteorder("<"), copy=False)
    if array.dtype.kind not in "biuf":  # safetensors has no strings, such as class labels
        return {"labels": [array.dtype.str, _encoded(array.tolist(), arrays, tagged=True)]}
    name = str(len(arrays))
    arrays[name] = np.asarray(array, order="C")  # it saves any other order wrongly, in silence
    return {"array": name}


def _encoded_record(value: Any, arrays: dict[str, Array]) -> dict[str, Any]:
    record: dict[str, Any] = {"record": KINDS[type(value)]}
    cls: type = type(value)
    fields = schema.fields_of(cls)
    for key, field in fields.items():
        if key == "parameters" and schema.is_estimator(fields):
            given = value.get_params(deep=False).items()
            record[key] = {name: _encoded(item, arrays, tagged=True) for name, item in given}
        elif (item := getattr(value, field.attribute, _ABSENT)) is not _ABSENT:
            record[key] = _encoded(item, arrays, tagged=field.is_untyped)
    return record


@dataclass
class RecordDecoder:
    arrays: dict[str, Array]
    class_of: ClassOf

    def untyped(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.untyped(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "record" in node:
            return self.record(node, {})
        ((tag, body),) = node.items()
        builders: dict[str, Callable[[Any], Any]] = {
            "float": float,
            "tuple": tuple,
            "dict": dict,
            "array": self.arrays.__getitem__,
            "labels": lambda parts: np.array(parts[1], np.dtype(parts[0]).newbyteorder("=")),
            "random": _random_state,
        }
        return builders[tag](self.untyped(body))

    def record(self, node: dict[str, Any], sizes: Sizes) -> Any:
        kind = node["record"]
        cls = self._class(kind)
        fields = schema.fields_of(cls)
        if unknown := sorted(node.keys() - {"record", *fields}):
            raise Newer(f'the field "{unknown[0]}" in a "{kind}" record')
        values = {
            key: self._typed(node.get(key, _ABSENT), field.types, sizes, f'"{key}" of "{kind}"')
            for key, field in fields.items()
            if key in node or not field.may_be_absent
        }
        return self.built(kind, cls, values)

    def built(self, kind: str, cls: type, values: dict[str, Any]) -> Any:
        fields = schema.fields_of(cls)
        parameters = values.pop("parameters") if schema.is_estimator(fields) else None
        if parameters and (unknown := sorted(parameters.keys() - signature(cls).parameters)):
            raise Newer(f'the parameter "{unknown[0]}" in a "{kind}" record')
        instance: Any = object.__new__(cls) if parameters is None else cls(**parameters)
        vars(instance).update({fields[key].attribute: item for key, item in values.items()})
        if hasattr(instance, "_is_consistent") and not instance._is_consistent():
            raise Mismatch(f'the parts of a "{kind}" record do not fit together')
        return instance

    def _class(self, kind: str) -> type:
        if (cls := self.class_of(kind)) is None:
            raise Newer(f'a record of the kind "{kind}"')
        return cls

    def _typed(self, node: Any, types: Sequence[ValueType], sizes: Sizes, where: str) -> Any:
        for option in types:
            tentative = dict(sizes)
            if found := self._as(option, node, tentative, where):
                sizes.update(tentative)
                return found[0]
        raise Mismatch(f"{where} is not {schema.described(types)}")

    def _as(self, option: ValueType, node: Any, sizes: Sizes, where: str) -> list[Any]:
        """Return the node's value, alone in a list, if it has this type."""
        if option.name == "any":
            return [] if node is _ABSENT else [self.untyped(node)]
        if option.name == "list":
            if not (isinstance(node, list) and option.allows(node, sizes)):
                return []
            return [option.cls(self._typed(item, option.items, sizes, where) for item in node)]
        if option.name == "map":
            if not isinstance(node, dict):
                return []
            return [{key: self._typed(node[key], option.items, sizes, where) for key in node}]
        if isinstance(node, dict) and "record" in node:
            return self._nested(option, node, sizes)
        value = self.untyped(node) if _is_leaf(node) else node
        return [value] if _is_a(option.name, value) and option.allows(value, sizes) else []

    def _nested(self, option: ValueType, node: dict[str, Any], sizes: Sizes) -> list[Any]:
        if not option.admits(node["record"], self._class(node["record"])):
            return []
        inner = {name: sizes[outer] for name, outer in option.shared.items() if outer in sizes}
        value = self.record(node, inner)
        sizes.update({outer: inner[name] for name, outer in option.shared.items() if name in inner})
        return [value]


def _is_leaf(node: Any) -> bool:
    return isinstance(node, dict) and list(node) in (["float"], ["array"], ["labels"])


def _is_a(name: str, value: Any) -> bool:
    if name in _ARRAYS:
        return isinstance(value, np.ndarray) and _ARRAYS[name](value)
    return name in _SCALARS and _SCALARS[name](value)


def _random_state(state: Any) -> Any:
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator
