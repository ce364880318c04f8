"""A column keeps what an export needs to find and read it in the user's own table."""

from datetime import datetime

import polars as pl
import pytest

from glassfit.tables.reader import read


def test_a_tidied_name_keeps_its_header(saved, reopened):
    table = read(saved('net  pay,"two\nlines", age ,plain,twin,twin\n1,2,3,4,5,6\n3,4,5,6,7,9\n'))
    assert {name: reopened(column).header for name, column in table.columns.items()} == {
        **{"net pay": "net  pay", "two lines": "two\nlines", "age": " age "},
        **dict.fromkeys(["plain", "twin", "twin_2"]),
    }


@pytest.mark.parametrize(
    ("offsets", "zone"),
    [
        (["+05:30", "+0530"], "+05:30"),
        (["-04", "-04:00"], "-04:00"),
        (["+01:00", "+02:00"], None),
        (["+01:00", "Z"], None),
        (["", ""], None),
    ],
)
def test_local_times_keep_their_offset_if_they_share_one(reopened, offsets, zone):
    table = read({"t": [f"2024-01-31T18:30:00{offset}" for offset in offsets]})
    assert reopened(table.columns["t"]).zone == zone


def test_typed_times_keep_the_name_of_their_zone():
    times = pl.Series("t", [datetime(2024, 1, 31)]).dt.replace_time_zone("Europe/Rome")
    assert read(times.to_frame()).columns["t"].zone == "Europe/Rome"
