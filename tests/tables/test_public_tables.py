"""Files as their publishers saved them, against their known row counts and means."""

import json

import pytest

from glassfit.tables.options import ReadOptions
from glassfit.tables.reader import read


def entries(folder):
    for entry in json.loads((folder / "index.json").read_text(encoding="utf-8")):
        yield entry, read(folder / entry["file"])


def test_messy_files(shared_data):
    for entry, table in entries(shared_data / "messy"):
        target = table.frame[entry["target"] or "column_1"]
        assert (len(target), target.count()) == (entry["rows"], entry["target_non_missing"])
        assert target.mean() == pytest.approx(entry["target_mean"], rel=1e-12)
        if mean := entry.get("target_mean_without_minus_200"):
            coded = read(table.name, ReadOptions(missing=[-200]))
            assert coded.frame[entry["target"]].mean() == pytest.approx(mean, rel=1e-12)


def test_clean_files(shared_data):
    for entry, table in entries(shared_data / "tables"):
        target = table.frame[entry["target"]]
        assert table.frame.shape == (entry["rows"], entry["columns"])
        assert [c.name for c in table.columns.values() if c.kind == "id"] == entry["id_columns"]
        assert table.findings == ()
        if counts := entry.get("class_counts"):
            assert sorted(target.unique_counts()) == sorted(counts.values())
        else:
            assert target.mean() == pytest.approx(entry["target_mean"], rel=1e-12)
