"""Format 1 saved an object as its attributes. Its fields are their names without underscores."""

from typing import Any

from glassfit.storage import schema
from glassfit.storage.container import Contents
from glassfit.storage.records import Reader
from glassfit.storage.schema import Kinds, Mismatch


def kind_of(node: Any) -> str | None:
    return node["object"][0] if isinstance(node, dict) and "object" in node else None


def decoded(contents: Contents) -> Any:
    if contents.sha256 != contents.checksum():
        raise Mismatch("its checksum is wrong")
    return Reader(contents.arrays).untyped(_as_records(contents.content, schema.declared(), True))


def _as_records(node: Any, kinds: Kinds, tagged: bool) -> Any:
    """Tuples and dicts keep their tags only where format 2 declares no type."""
    if isinstance(node, list):
        return [_as_records(item, kinds, tagged) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, body),) = node.items()
    if tag == "object":
        return _as_record(body[0], dict(body[1]["dict"]), kinds)
    if tagged or tag not in ("tuple", "dict"):
        return {tag: _as_records(body, kinds, tagged=True)}
    items = _as_records(body, kinds, tagged=False)
    return items if tag == "tuple" else dict(items)


def _as_record(kind: str, attributes: dict[str, Any], kinds: Kinds) -> dict[str, Any]:
    fields = schema.fields_of(kind, kinds) if kind in kinds else {}
    record: dict[str, Any] = {"record": kind}
    for name, value in attributes.items():
        if "parameters" in fields and name == name.strip("_"):
            record.setdefault("parameters", {})[name] = _as_records(value, kinds, tagged=True)
        else:
            tagged = fields.get(name.strip("_"), "").startswith("any")
            record[name.strip("_")] = _as_records(value, kinds, tagged)
    return record
