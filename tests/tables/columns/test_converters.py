import logging
from typing import get_args

import polars as pl
import pytest

from glassfit.tables.columns import kinds
from glassfit.tables.columns.converter import Converter
from glassfit.tables.columns.entries import Declined
from glassfit.tables.options import Kind, ReadOptions
from glassfit.tables.reader import read, read_as


class Dozens(Converter):
    kind = "number"

    def accept(self, entries):
        if entries.mostly(entries.matching(r"^dozen \d+$")):
            return self.read(entries, None)
        if entries.matching("dozen").any():
            return Declined("only some of its cells are dozens", "mixed_column")
        return Declined("it has no dozens")

    def owns(self, column):
        return column.units == ("dozens",)

    def read(self, entries, settled):
        values = 12 * entries.text.str.strip_prefix("dozen ").cast(pl.Float64, strict=False)
        return entries.typed(self.kind, values, units=("dozens",))


def test_a_new_meaning_needs_only_its_place_in_the_list(monkeypatch):
    monkeypatch.setattr(kinds, "CONVERTERS", [Dozens(), *kinds.CONVERTERS])
    table = read({"eggs": ["dozen 1", "dozen 2"], "box": ["dozen 1", "tray"], "kg": ["1", "2"]})
    assert table.frame.rows() == [(12, "dozen 1", 1), (24, "tray", 2)]
    assert [(finding.code, finding.message) for finding in table.findings] == [
        ("mixed_column", '"box" is read as category: only some of its cells are dozens.')
    ]
    later = read_as({"eggs": "dozen 3", "box": "tray", "kg": "3"}, list(table.columns.values()))
    assert later.frame.rows() == [(36, "tray", 3)]


@pytest.mark.parametrize("kind", get_args(Kind))
def test_every_kind_can_be_asked_for_and_read_again(kind):
    cells = {"v": ["45322", "45323"]}
    table = read(cells, ReadOptions(kinds={"v": kind}))
    assert table.columns["v"].kind == kind
    assert read_as(cells, [table.columns["v"]]).columns == table.columns


def test_reasons_are_logged(caplog):
    with caplog.at_level(logging.DEBUG, "glassfit.tables"):
        read({"town": ["Brig", "Paris 9"], "land": ["CH", "FR"]})
    assert 'Dates declines "town" in The table: too few of its cells are dates.' in caplog.messages
    assert 'Dates declines "land" in The table: no cell has a digit.' in caplog.messages
