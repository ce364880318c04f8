"""The file itself: safetensors' arrays, and one JSON header with a version and a checksum."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from glassfit.core.arrays import Array
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.files import PathLike, replacing
from glassfit.core.ownership import starts_a_model
from glassfit.core.storage.schema import Mismatch, Newer

FORMAT_VERSION = 2


class Contents(NamedTuple):
    content: Any  # JSON, which refers to the arrays by name
    arrays: dict[str, Array]
    version: int = FORMAT_VERSION
    sha256: str = ""  # as the file states it

    def checksum(self) -> str:
        digest = hashlib.sha256(json.dumps(self.content).encode())
        for name, array in sorted(self.arrays.items()):
            digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
            digest.update(array.reshape(-1).view(np.uint8).data)
        return digest.hexdigest()


def write(contents: Contents, path: PathLike) -> None:
    header = {"format": contents.version, "sha256": contents.checksum()}
    # One metadata key: safetensors orders several differently from run to run.
    text = json.dumps(header | {"content": contents.content}, separators=(",", ":"))
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(contents.arrays, {"glassfit": text}))


@contextmanager
def opened(path: PathLike) -> Iterator[Contents]:
    """Yield what the file holds, and put what goes wrong in making sense of it into words."""
    try:
        with Path(path).open("rb") as file:
            ours = starts_a_model(file.read(64))
    except OSError as error:
        raise GlassfitError(f"Cannot read {path}: {error.strerror}.") from error
    if not ours:
        raise GlassfitError(f"{path} is not a glassfit model file. `glassfit fit` writes one.")
    try:
        with safe_open(path, framework="numpy") as tensors:
            header, names = json.loads(tensors.metadata()["glassfit"]), tensors.keys()
            arrays = {name: tensors.get_tensor(name) for name in names}
        if header["format"] > FORMAT_VERSION:
            raise Newer(f"format version {header['format']}")
        yield Contents(header["content"], arrays, header["format"], header["sha256"])
    except Newer as error:
        raise GlassfitError(
            f"{path} is from a newer release: it has {error}. Upgrade glassfit to open it."
        ) from error
    except (SafetensorError, ValueError, TypeError, LookupError, RecursionError) as error:
        cause = f": {error}" if isinstance(error, Mismatch) else ""
        raise GlassfitError(
            f"{path} is damaged{cause}. Restore it from a copy, or fit the model again."
        ) from error
