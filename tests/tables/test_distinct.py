"""Columns with very many distinct cells take shortcuts, which change no reading."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

from glassfit.tables.cells import Cells, numbered
from glassfit.tables.columns.entries import Entries
from glassfit.tables.distinct import MANY_CELLS, distinct
from glassfit.tables.reader import read

ROWS = MANY_CELLS + 5000
RANDOM = np.random.default_rng(0)
SERIAL = pl.Series(RANDOM.permutation(ROWS) + 1000).cast(pl.String)
TIMES = pl.Series(SERIAL.cast(int) * 7 * 10**9).cast(pl.Datetime("us"))
SPOILED = pl.Series(np.arange(ROWS) % 12 == 0)


@pytest.mark.parametrize("choices", [5, 100 * ROWS])
def test_distinct_cells_give_the_rows_back(choices):
    drawn = np.random.default_rng(1).integers(0, choices, ROWS)
    rows = pl.Series(drawn).cast(pl.String).scatter([3, 70], None)
    cells, counts, places = distinct(rows)
    assert cells.gather(places).to_list() == rows.to_list()
    assert len(cells) < ROWS - 2
    assert sorted(zip(cells, counts, strict=True)) == sorted(Counter(rows.drop_nulls()).items())


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ("ORD-" + SERIAL, "id"),
        ("the " + SERIAL, "text"),
        ("$" + SERIAL, "number"),
        ("<" + SERIAL + ".5", "number"),
        (SERIAL + "h 5m", "number"),
        (SERIAL + ":30:00", "number"),
        (("x" + SERIAL).zip_with(SPOILED, SERIAL), "number"),
        (SERIAL.zip_with(SPOILED, "x" + SERIAL), "id"),
        (TIMES.dt.strftime("%d %b %Y %H:%M"), "date"),
        (TIMES.dt.strftime("%FT%TZ"), "date"),
    ],
)
def test_a_glimpse_decides_as_all_the_cells_do(cells, kind, monkeypatch):
    glimpsed = read({"v": cells})
    monkeypatch.setattr(Entries, "seldom", lambda *_: False)
    whole = read({"v": cells})
    assert glimpsed.columns["v"].kind == kind
    assert (glimpsed.columns, glimpsed.findings) == (whole.columns, whole.findings)
    assert glimpsed.frame.equals(whole.frame)


def test_a_short_word_among_many_cells_is_missing():
    table = read({"v": ("$" + SERIAL).scatter([5, 9], ["Unknown", "N/A"])})
    assert (table.columns["v"].missing, table.findings) == (("N/A", "Unknown"), ())


@pytest.mark.parametrize("first", [SERIAL, "A" + SERIAL, SERIAL.str.head(1) + "a"])
def test_a_comment_far_down_is_left_out(first, parse):
    lines = [f"{cell},1.5\n" for cell in first]
    table = parse("".join(["a,b\n", *lines[:-500], "# restarted\n", *lines[-500:]]))
    assert (table.frame.height, [one.code for one in table.findings]) == (ROWS, ["comment_rows"])


def test_what_is_known_of_a_column_is_not_told_of_its_successor():
    cells = Cells("table", pl.DataFrame({"v": ["1", "2"]}), numbered(2))
    assert cells.text(cells.frame["v"]).numbers.to_list() == [1, 2]
    changed = cells.having(pl.Series("v", ["1", "3"]))
    assert changed.text(changed.frame["v"]).numbers.to_list() == [1, 3]
