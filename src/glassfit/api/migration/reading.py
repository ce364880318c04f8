"""Read the records of format 1, which saved each object as its attributes.

An estimator's fields in format 2 are those names without their underscores, so it only needs its
records spelled anew. A table model is converted, and then checked like any that is saved.
"""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from glassfit.api.migration.declarations import FORMER_CLASSES
from glassfit.api.migration.table_model import converted
from glassfit.core.storage import records, schema
from glassfit.core.storage.container import Contents
from glassfit.core.storage.records import ClassOf
from glassfit.core.storage.schema import Mismatch
from glassfit.model.report import Assessment, Entry, ErrorCurve

# What format 1 left to the program, and format 2 keeps in the file.
_SETTINGS = {
    "log_target": "log of the target",
    "log_inputs": "logs of skewed columns",
    "integer_categories": "whole numbers as categories",
    "degree": "degree {}",
    "n_knots": "{} knots",
    "alpha": "ridge alpha = {:g}",
    "C": "C = {:g}",
    "n_neighbors": "k = {}",
    "weights": "{} weights",
    "smoothing": "smoothing {:g}",
    "form": "{}",
    "periods": "last {}",
}
_AXES = {
    "alpha": "ridge alpha (less is more complex)",
    "C": "C (more is more complex)",
    "degree": "degree",
    "n_knots": "knots",
    "n_neighbors": "neighbours (fewer is more complex)",
    "rows": "training rows",
}


def decoded(contents: Contents, class_of: ClassOf) -> Any:
    if all(contents.sha256 != variant.checksum() for variant in _byte_orders(contents)):
        raise Mismatch("its checksum is wrong")
    if contents.content["object"][0] != "table-model":
        content = _as_records(contents.content, class_of, tagged=True)
        return records.RecordDecoder(contents.arrays, class_of).untyped(content)

    def former_class_of(kind: str) -> type | None:
        return FORMER_CLASSES.get(kind) or class_of(kind)

    content = _as_records(contents.content, former_class_of, tagged=True)
    model = converted(_FormerDecoder(contents.arrays, former_class_of).untyped(content))
    records.checked(model)
    return model


def _byte_orders(contents: Contents) -> Iterator[Contents]:
    """The checksum was taken before big-endian arrays were turned round: all, or one of labels."""
    yield contents
    arrays = contents.arrays
    for names in [list(arrays), *([name] for name in list(arrays)[:50])]:
        yield contents._replace(arrays=arrays | {name: arrays[name].byteswap() for name in names})


def _as_records(node: Any, class_of: ClassOf, tagged: bool) -> Any:
    """Tuples and dicts keep their tags only where format 2 declares no type."""
    if isinstance(node, list):
        return [_as_records(item, class_of, tagged) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, body),) = node.items()
    if tag == "object":
        return _as_record(body[0], dict(body[1]["dict"]), class_of)
    if tagged or tag not in ("tuple", "dict"):
        return {tag: _as_records(body, class_of, tagged=True)}
    items = _as_records(body, class_of, tagged=False)
    return items if tag == "tuple" else dict(items)


def _as_record(kind: str, attributes: dict[str, Any], class_of: ClassOf) -> dict[str, Any]:
    fields = schema.fields_of(cls) if (cls := class_of(kind)) else {}
    record: dict[str, Any] = {"record": kind}
    for name, value in attributes.items():
        key = "report" if name == "record" else name.strip("_")
        if schema.is_estimator(fields) and name == name.strip("_"):
            record.setdefault("parameters", {})[name] = _as_records(value, class_of, tagged=True)
        else:
            record[key] = _as_records(value, class_of, key in fields and fields[key].is_untyped)
    return record


class _FormerDecoder(records.RecordDecoder):
    def built(self, kind: str, cls: type, values: dict[str, Any]) -> Any:
        if kind == "leaderboard-entry":
            words = (_SETTINGS[name].format(value) for name, value in values["params"].items())
            return Entry(settings=", ".join(words), **values)
        if kind == "error-curve":
            values["values"] = values["values"].astype(float)
            return ErrorCurve(label=_AXES[values["varied"]], **values)
        if kind == "assessment":
            if values["confusion"] is not None:
                values["actual"] = values["predicted"] = np.zeros(0)
            return super().built(kind, Assessment, values)
        if kind in FORMER_CLASSES:
            return SimpleNamespace(kind=kind, **values)
        return super().built(kind, cls, values)
