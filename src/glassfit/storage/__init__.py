"""The model file: one safetensors file, holding arrays and one JSON description. No pickle.

A class marked `@stored("kind")` is written as its kind and its attributes, so a file never names an
import path, and opening one runs no code that the file chose. The kind and the attribute names are
therefore part of the format: docs/model-file.md says how to change them.
"""

import hashlib
import json
import math
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from glassfit.diagnostics import Certificate, Finding, GlassfitError
from glassfit.files import PathLike, replacing
from glassfit.numerics.arrays import Array
from glassfit.storage import container, format1, records, schema

FORMAT_VERSION = 1

C = TypeVar("C", bound=type)

_CLASSES: dict[str, type] = {"certificate": Certificate, "finding": Finding}
_KINDS: dict[type, str] = {cls: kind for kind, cls in _CLASSES.items()}


def stored(kind: str) -> Callable[[C], C]:
    """Let instances be saved. What can be rebuilt belongs in a `cached_property`, which is not."""

    def register(cls: C) -> C:
        if kind in _CLASSES and _CLASSES[kind].__qualname__ != cls.__qualname__:
            raise RuntimeError(f"Two classes are stored as {kind!r}.")
        _CLASSES[kind], _KINDS[cls] = cls, kind
        return records.stored(kind)(cls)

    return register


def write(value: object, path: PathLike) -> None:
    if _KINDS.get(type(value)) in schema.declared():
        records.write(value, path)
        return
    arrays: dict[str, Array] = {}
    content = _encode(value, arrays)
    header = {"format": FORMAT_VERSION, "sha256": _checksum(content, arrays), "content": content}
    # One metadata key: safetensors orders several differently from run to run.
    metadata = {"glassfit": json.dumps(header, separators=(",", ":"))}
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays, metadata))


def read(path: PathLike) -> Any:
    """The value that `write` saved. The modules that define its kinds must be imported first."""
    with container.opened(path) as contents:
        if contents.version == container.FORMAT_VERSION:
            return records.decoded(contents)
        if format1.kind_of(contents.content) in schema.declared():
            return format1.decoded(contents)
    damaged = GlassfitError(f"{path} is damaged. Restore it from a copy, or fit the model again.")
    try:
        description, arrays = _open(path)
        header = json.loads(description)
        if header["format"] > FORMAT_VERSION:
            raise GlassfitError(
                f"{path} has format version {header['format']}, and this glassfit reads up to "
                f"{FORMAT_VERSION}. Upgrade glassfit to open it."
            )
        if header["sha256"] != _checksum(header["content"], arrays):
            raise damaged
        return _decode(header["content"], arrays)
    except GlassfitError:
        raise
    except (SafetensorError, ValueError, TypeError, LookupError, RecursionError) as error:
        raise damaged from error


def _open(path: PathLike) -> tuple[str, dict[str, Array]]:
    try:
        with Path(path).open("rb") as file:
            ours = b'{"__metadata__":{"glassfit"' in file.read(64)
    except OSError as error:
        raise GlassfitError(f"Cannot read {path}: {error.strerror}.") from error
    if not ours:
        raise GlassfitError(f"{path} is not a glassfit model file. `glassfit fit` writes one.")
    with safe_open(path, framework="numpy") as tensors:
        names = tensors.keys()
        return tensors.metadata()["glassfit"], {name: tensors.get_tensor(name) for name in names}


def _checksum(content: object, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps(content).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    """JSON for a value. Whatever JSON lacks becomes an object whose one key is its tag."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        return _encode_array(value, arrays)
    if type(value) in _KINDS:
        return {"object": [_KINDS[type(value)], _encode(_attributes(value), arrays)]}
    if type(value) in (list, tuple):
        items = [_encode(item, arrays) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, dict):
        return {"dict": [[_encode(k, arrays), _encode(v, arrays)] for k, v in value.items()]}
    if isinstance(value, np.random.RandomState):
        return {"random": _encode(value.get_state(), arrays)}
    raise GlassfitError(f"A {type(value).__name__} cannot be saved in a glassfit model file.")


def _encode_array(array: Array, arrays: dict[str, Array]) -> Any:
    if array.dtype.kind not in "biuf":  # safetensors has no strings, such as class labels
        return {"labels": [array.dtype.str, _encode(array.tolist(), arrays)]}
    name = str(len(arrays))
    arrays[name] = np.asarray(array, order="C")  # it saves any other order wrongly, in silence
    return {"array": name}


def _attributes(value: object) -> dict[str, Any]:
    return {
        name: item
        for name, item in vars(value).items()
        if not isinstance(getattr(type(value), name, None), cached_property)
    }


def _decode(node: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(node, list):
        return [_decode(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, body),) = node.items()
    builders: dict[str, Callable[[Any], Any]] = {
        "float": float,
        "tuple": tuple,
        "dict": dict,
        "array": arrays.__getitem__,
        "labels": lambda parts: np.array(parts[1], dtype=parts[0]),
        "object": lambda parts: _instance(*parts),
        "random": _random_state,
    }
    return builders[tag](_decode(body, arrays))


def _instance(kind: str, attributes: dict[str, Any]) -> object:
    if kind not in _CLASSES:
        raise GlassfitError(f'This glassfit has no "{kind}" models. Upgrade it to open the file.')
    instance: object = object.__new__(_CLASSES[kind])
    vars(instance).update(attributes)
    return instance


def _random_state(state: Any) -> np.random.RandomState:
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator
