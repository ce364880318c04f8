"""The model file: records of plain data in one safetensors file. docs/model-file.md defines it."""

from glassfit.core.storage.container import FORMAT_VERSION
from glassfit.core.storage.records import read, write
from glassfit.core.storage.schema import stored

__all__ = ["FORMAT_VERSION", "read", "stored", "write"]
