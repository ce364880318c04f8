"""From objects to the records that the schema declares, and back, checking each value on the way.

A class marked `@stored("kind")` has an attribute for each of its kind's fields: the field's name,
followed by "_" in an estimator, unless the class's `_stored_as` gives another. So a file names no
class and no private attribute, and opening one runs no code that the file chose.

What the schema cannot say, such as that one layer fits the next, a class says in `_is_consistent`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, is_dataclass
from importlib import import_module
from inspect import signature
from typing import Any, TypeVar

import numpy as np

from glassfit.diagnostics import Certificate, Finding, GlassfitError
from glassfit.files import PathLike
from glassfit.numerics.arrays import Array
from glassfit.storage import container, schema
from glassfit.storage.container import Contents
from glassfit.storage.schema import Kinds, Mismatch, Newer, Sizes, Type

C = TypeVar("C", bound=type)

CLASSES: dict[str, type] = {"certificate": Certificate, "finding": Finding}
_KINDS: dict[type, str] = {cls: kind for kind, cls in CLASSES.items()}
_ABSENT: Any = object()
_SCALARS: dict[str, Callable[[Any], bool]] = {
    "absent": lambda value: value is _ABSENT,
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


def stored(kind: str) -> Callable[[C], C]:
    def register(cls: C) -> C:
        CLASSES[kind], _KINDS[cls] = cls, kind
        return cls

    return register


def kind_of(value: object) -> str | None:
    """Return the kind of record that the value is saved as, if it is one."""
    return _KINDS.get(type(value))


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
    Reader(arrays).untyped(contents.content)
    return contents


def read(path: PathLike) -> Any:
    """For a file in the current format. `glassfit.load` opens any."""
    with container.opened(path) as contents:
        return decoded(contents)


def decoded(contents: Contents) -> Any:
    if contents.sha256 != contents.checksum():
        raise Mismatch("its checksum is wrong")
    return Reader(contents.arrays).untyped(contents.content)


def _class_of(kind: str) -> type:
    """A class is known once its module is imported, and learners are imported only if need be."""
    if kind not in CLASSES:
        package = import_module("glassfit")
        for name in dir(package):
            getattr(package, name)
        import_module("glassfit.families.knn")  # whose term needs its learner
        import_module("glassfit.explore.clusters.model")
        import_module("glassfit.explore.density.model")
        import_module("glassfit.pictures.model")
    return CLASSES[kind]


def _attribute(cls: type, key: str, fields: dict[str, str]) -> str:
    usual = f"{key}_" if schema.is_estimator(fields) else key
    return str(getattr(cls, "_stored_as", {}).get(key, usual))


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
    if type(value) in _KINDS:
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
    record: dict[str, Any] = {"record": _KINDS[type(value)]}
    fields = schema.fields_of(record["record"], schema.declared())
    for key, declaration in fields.items():
        if key == "parameters" and schema.is_estimator(fields):
            given = value.get_params(deep=False).items()
            record[key] = {name: _encoded(item, arrays, tagged=True) for name, item in given}
        elif (item := getattr(value, _attribute(type(value), key, fields), _ABSENT)) is not _ABSENT:
            record[key] = _encoded(item, arrays, tagged=declaration.startswith("any"))
    return record


@dataclass
class Reader:
    arrays: dict[str, Array]
    kinds: Kinds = field(default_factory=schema.declared)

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
        if (kind := node["record"]) not in self.kinds:
            raise Newer(f'a record of the kind "{kind}"')
        fields = schema.fields_of(kind, self.kinds)
        if unknown := sorted(node.keys() - {"record", *fields}):
            raise Newer(f'the field "{unknown[0]}" in a "{kind}" record')
        values = {
            key: self._typed(node.get(key, _ABSENT), declaration, sizes, f'"{key}" of "{kind}"')
            for key, declaration in fields.items()
        }
        return self.built(kind, {key: item for key, item in values.items() if item is not _ABSENT})

    def built(self, kind: str, values: dict[str, Any]) -> Any:
        cls, fields = _class_of(kind), schema.fields_of(kind, self.kinds)
        parameters = values.pop("parameters") if schema.is_estimator(fields) else None
        if parameters and (unknown := sorted(parameters.keys() - signature(cls).parameters)):
            raise Newer(f'the parameter "{unknown[0]}" in a "{kind}" record')
        instance: Any = object.__new__(cls) if parameters is None else cls(**parameters)
        frozen = is_dataclass(cls) and parameters is None
        for key, item in values.items():
            listed = not frozen and isinstance(item, tuple) and fields[key].startswith("list")
            vars(instance)[_attribute(cls, key, fields)] = list(item) if listed else item
        if hasattr(instance, "_is_consistent") and not instance._is_consistent():
            raise Mismatch(f'the parts of a "{kind}" record do not fit together')
        return instance

    def _typed(self, node: Any, declaration: str, sizes: Sizes, where: str) -> Any:
        for option in schema.alternatives(declaration):
            tentative = dict(sizes)
            if found := self._as(option, node, tentative, where):
                sizes.update(tentative)
                return found[0]
        raise Mismatch(f"{where} is not {declaration}")

    def _as(self, option: Type, node: Any, sizes: Sizes, where: str) -> list[Any]:
        """The node's value, alone in a list, if it has this type."""
        if option.name == "any":
            return [] if node is _ABSENT else [self.untyped(node)]
        if option.name == "list":
            if not (isinstance(node, list) and schema.has_shape((len(node),), option.shape, sizes)):
                return []
            return [tuple(self._typed(item, option.item, sizes, where) for item in node)]
        if option.name == "map":
            if not isinstance(node, dict):
                return []
            return [{key: self._typed(node[key], option.item, sizes, where) for key in node}]
        if isinstance(node, dict) and "record" in node:
            return self._nested(option, node, sizes)
        return _plain(option, self.untyped(node) if _is_leaf(node) else node, sizes)

    def _nested(self, option: Type, node: dict[str, Any], sizes: Sizes) -> list[Any]:
        members = schema.stands_for(option.name, self.kinds) if option.name in self.kinds else []
        if node["record"] in self.kinds and node["record"] not in members:
            return []
        inner = {name: sizes[outer] for name, outer in option.shared.items() if outer in sizes}
        value = self.record(node, inner)
        sizes.update({outer: inner[name] for name, outer in option.shared.items() if name in inner})
        return [value]


def _is_leaf(node: Any) -> bool:
    return isinstance(node, dict) and list(node) in (["float"], ["array"], ["labels"])


def _plain(option: Type, value: Any, sizes: Sizes) -> list[Any]:
    if option.name in _ARRAYS:
        typed = isinstance(value, np.ndarray) and _ARRAYS[option.name](value)
        fits = typed and schema.has_shape(value.shape, option.shape, sizes)
    elif option.name in _SCALARS:
        fits = _SCALARS[option.name](value)
    else:
        fits = isinstance(value, str) and option.name == f"'{value}'"
    within = fits and all(schema.is_within(value, limit, sizes) for limit in option.limits)
    return [value] if within else []


def _random_state(state: Any) -> Any:
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator
