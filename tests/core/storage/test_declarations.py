"""The stored classes' annotations are the format, so the docs pin them."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest

import glassfit
from glassfit import GlassfitError
from glassfit.api import kinds
from glassfit.core import storage
from glassfit.core.storage import container, schema
from glassfit.core.storage.marks import (
    INCREASING,
    REQUIRED,
    UNSAVED,
    Before,
    Dims,
    FiniteFloats,
    Named,
    PositiveInt,
)

PAGE = Path(__file__).parents[3] / "docs" / "model-records.md"


def description(kind):
    fields = schema.fields_of(kinds.class_of(kind))
    return "\n".join([kind, *(f"    {key}: {field}" for key, field in fields.items())])


def test_the_docs_describe_every_record_as_its_class_declares_it():
    assert kinds.class_of("no such kind") is None  # and now every class is imported
    listings = "".join(re.findall(r"```text\n(.*?)```", PAGE.read_text("utf-8"), re.S))
    bare = re.sub(r"^ *#.*\n|  # .*", "", listings, flags=re.M)
    documented = set(re.findall(r"^\S+(?:\n    .+)*", bare, re.M))
    declared = set(map(description, schema.CLASSES))
    assert not declared - documented, "\n\n".join(["The format changed.", *declared - documented])
    assert not documented - declared, "Files that hold these records would no longer open."


def test_the_table_of_kinds_reaches_every_stored_class():
    code = "from glassfit.api import kinds; kinds.class_of('?'); print(*kinds.CLASSES)"
    reached = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    source = "".join(p.read_text("utf-8") for p in Path(glassfit.__file__).parent.rglob("*.py"))
    marked = re.findall(r'^@(?:storage\.)?stored\("(.+)"\)', source, re.M)
    assert sorted(reached) == sorted([*marked, "certificate", "finding"])


@dataclass(frozen=True)
class Steps:
    heights: Annotated[FiniteFloats, Dims("edges+1"), Named("values")]
    edges: Annotated[FiniteFloats, Dims("edges"), INCREASING, Before("values")]
    rows: Annotated[PositiveInt | None, REQUIRED] = None
    unit: str = "m"
    scratch: Annotated[int, UNSAVED] = 0


@pytest.fixture
def altered(tmp_path, monkeypatch):
    """Save a `Steps`, change or remove some of its fields in the file, and open it."""
    monkeypatch.setitem(schema.CLASSES, "steps", Steps)
    monkeypatch.setitem(schema.KINDS, Steps, "steps")
    storage.write(Steps(np.array([3.0, 2, 1]), np.array([0.0, 1]), 5, "km", 7), tmp_path / "file")

    def reopen(without=None, **fields):
        with container.opened(tmp_path / "file") as contents:
            assert list(contents.content) == ["record", "edges", "values", "rows", "unit"]
        content = {key: v for key, v in contents.content.items() if key != without} | fields
        container.write(contents._replace(content=content), tmp_path / "altered")
        return storage.read(tmp_path / "altered")

    return reopen


def test_a_renamed_attribute_comes_back_and_an_unsaved_one_does_not(altered):
    steps = altered()
    assert (list(steps.heights), steps.unit, steps.scratch) == ([3, 2, 1], "km", 0)


def test_a_field_with_a_default_may_be_absent(altered):
    assert altered(without="unit").unit == "m"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"without": "rows"}, '"rows" of "steps" is not integer >0 | null'),
        ({"rows": 0}, '"rows" of "steps" is not integer >0 | null'),
        ({"unit": None}, '"unit" of "steps" is not text'),
        ({"values": {"array": "0"}}, '"values" of "steps" is not numbers[edges+1]'),
        ({"edges": {"array": "1"}}, '"edges" of "steps" is not numbers[edges] increasing'),
        ({"scratch": 1}, 'newer release: it has the field "scratch"'),
    ],
)
def test_a_field_that_breaks_its_declaration_is_named(altered, change, message):
    with pytest.raises(GlassfitError, match=re.escape(message)):
        altered(**change)
