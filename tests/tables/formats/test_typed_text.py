"""A long file that is parsed once, with known types, gives just what reading it as text gives."""

import pytest

from glassfit import GlassfitError
from glassfit.tables.formats import typed_text
from glassfit.tables.reader import read

ROWS = [f"{n % 7}.50,town {n % 3},{n % 5},{n % 4},{n % 9},{n % 11}\n" for n in range(500)]
HEADER = "x,town,a,b,c,d\n"


@pytest.mark.parametrize(
    ("above", "late", "is_quick"),
    [
        ("", "", True),
        ("\ufeffSales\n\n", "\n,,,,,\n", True),
        ("", '1e3,"two\nlines",1,,2.5,1\n', True),
        ("", "1.5,Rome,007,1,1,1\n", True),
        ("", "oops,Rome,1,1,1,1\n", False),
        ("", "inf,Rome,1,1,1,1\n", False),
        ("", "NaN,Rome,1,1,1,1\n", False),
        ("", "<0.3,Rome,1,1,1,1\n", False),
        ("", "# restarted\n", False),
        ("", HEADER, False),
    ],
)
def test_a_late_surprise_is_caught(saved, monkeypatch, above, late, is_quick):
    path = saved(above + HEADER + "".join([*ROWS[:450], late, *ROWS[450:]]))
    slow = read(path)
    monkeypatch.setattr(typed_text, "LONG_BYTES", 100)
    quick = read(path)
    assert callable(quick.as_typed) == is_quick
    assert quick.frame.equals(slow.frame)
    assert quick.cells.equals(slow.cells)
    assert quick.lines.equals(slow.lines)
    assert quick.findings == slow.findings
    assert [c.kind for c in quick.columns.values()] == [c.kind for c in slow.columns.values()]
    assert quick.columns["x"] == slow.columns["x"]


def test_a_late_letter_of_another_encoding(saved, monkeypatch):
    monkeypatch.setattr(typed_text, "LONG_BYTES", 100)
    path = saved("".join([HEADER, *ROWS, "1.5,Zürich,1,1,1,1\n"]).encode("cp1252"))
    assert read(path).frame["town"][-1] == "Zürich"


def test_cells_are_not_taken_from_a_file_that_has_changed(saved, monkeypatch):
    monkeypatch.setattr(typed_text, "LONG_BYTES", 100)
    table = read(saved(HEADER + "".join(ROWS)))
    saved(HEADER + "".join(ROWS[1:]))
    with pytest.raises(GlassfitError, match="has changed"):
        _ = table.cells
