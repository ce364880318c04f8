"""The registry of findings."""

import re
from pathlib import Path

import pytest

import glassfit
from glassfit import Finding
from glassfit.core.findings import KINDS
from glassfit.present.report.page import callouts

ROOT = Path(__file__).parents[2]


def test_the_docs_list_exactly_the_codes_of_the_registry():
    page = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
    first_cells = re.findall(r"^\| (`.*?) \|", page, re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", " ".join(first_cells))) == set(KINDS)


def test_every_code_that_the_source_gives_a_finding_is_in_the_registry():
    """Otherwise a check that seldom fires would fail only when it did."""
    source = "".join(
        path.read_text("utf-8") for path in Path(glassfit.__file__).parent.rglob("*.py")
    )
    made = set(re.findall(r'\b(?:Finding|Settled|Caution|finding|noting)\)?\(\s*"(\w+)"', source))
    assert "leak" in made
    assert made <= set(KINDS)


def test_a_kind_has_a_doubt_just_if_it_calls_for_care():
    assert all(bool(kind.doubt) == (kind.severity == "care") for kind in KINDS.values())


def test_an_unknown_code_is_an_error():
    with pytest.raises(LookupError, match='Did you mean "leak"'):
        Finding("leek", (), "It leaks.")


def test_a_saved_finding_opens_though_its_code_is_no_longer_known(reopened, monkeypatch):
    monkeypatch.setitem(KINDS, "old_code", KINDS["leak"])
    finding = Finding("old_code", ("x",), "Give --drop.")
    monkeypatch.undo()
    opened = reopened(finding)
    assert (opened.code, opened.columns, opened.message) == ("old_code", ("x",), "Give --drop.")
    assert opened.kind.severity == "note"
    assert callouts([opened])[0].label == "Old code"
