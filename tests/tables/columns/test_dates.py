from datetime import datetime

import pytest

from glassfit import GlassfitError

DAYS = [datetime(2024, 1, 31), datetime(2023, 9, 2)]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2023-09-02"],
        ["2024/1/31", "2023/9/2"],
        ["31/01/2024", "02/09/2023"],
        ["1/31/2024", "9/2/2023"],
        ["1/31/24", "9/2/23"],
        ["31.01.24", "02.09.23"],
        ["31-Jan-24", "2-Sep-23"],
        ["31 January 2024", "2 Sept 2023"],
        ["Jan 31st, 2024", "September 2nd, 2023"],
        ["Wed, 31 Jan 2024", "Saturday, September 2, 2023"],
        ["31JAN2024", "02SEP2023"],
        ["2024年1月31日", "2023年9月2日"],
        ["31/01/2024", "2023-09-02 00:00:00"],
    ],
)
def test_spellings(parse_column, cells):
    table = parse_column(cells)
    assert table.frame["v"].to_list() == DAYS
    assert table.findings == ()


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("2024-01-31T18:30:05.25", datetime(2024, 1, 31, 18, 30, 5, 250_000)),
        ("2024-01-31 18:30", datetime(2024, 1, 31, 18, 30)),
        ("1/31/2024 6:30 PM", datetime(2024, 1, 31, 18, 30)),
        ("1/31/2024 12:05:00 am", datetime(2024, 1, 31, 0, 5)),
        ("2024-01-31T18:30:00Z", datetime(2024, 1, 31, 18, 30)),
        ("2024-01-31T23:30:00-05:30", datetime(2024, 1, 31, 23, 30)),
        ("2024-03", datetime(2024, 3, 1)),
        ("March 2024", datetime(2024, 3, 1)),
        ("2024-Q2", datetime(2024, 4, 1)),
        ("Q4 2024", datetime(2024, 10, 1)),
        ("02.03.2024", datetime(2024, 3, 2)),
    ],
)
def test_times_and_periods(parse_column, cell, value):
    assert parse_column([cell, "n/a"]).frame["v"].to_list() == [value, None]


@pytest.mark.parametrize(
    "cells", [["1.2.10", "1.3.11"], ["10-20", "20-30"], ["1/2", "3/4"], ["555-12-3456", "1-2-3"]]
)
def test_look_alikes_are_not_dates(parse_column, cells):
    assert parse_column(cells).columns["v"].kind == "category"


def test_true_ambiguity_asks_for_the_format(parse, parse_column):
    cells = ["01/02/2024", "03/04/2024"]
    with pytest.raises(GlassfitError, match=r'"01/02/2024" in row 2.*date_format='):
        parse_column(cells)
    assert parse_column(cells, date_format="%d/%m/%Y").frame["v"][0] == datetime(2024, 2, 1)
    assert parse_column(cells, date_format="%m.%d.%y").frame["v"][0] == datetime(2024, 1, 2)
    assert parse("a,b\n01/02/2024,30/01/2024\n").frame["a"][0] == datetime(2024, 2, 1)


def test_one_late_row_settles_the_order(parse_column):
    table = parse_column([*["01/02/2024"] * 3000, "13/02/2024"])
    assert table.frame["v"][0] == datetime(2024, 2, 1)


def test_a_given_format_reads_what_is_not_guessed(parse_column):
    assert parse_column([20240131, 20230902], date_format="%Y%m%d").frame["v"].to_list() == DAYS
    with pytest.raises(GlassfitError, match="`date_format` cannot be"):
        parse_column(["2024-01-31 18"], date_format="%Y-%m-%d %H")


@pytest.mark.parametrize("cells", [[20240131, 20230902], [45322, 45171]])
def test_numbers_are_dates_only_under_a_name_that_says_so(parse_column, cells):
    table = parse_column(cells, "OrderDate")
    assert table.frame["OrderDate"].to_list() == DAYS
    assert [finding.code for finding in table.findings] == ["numbers_as_dates"]
    assert parse_column(cells, "day").frame["day"].to_list() == DAYS
    assert parse_column(cells, "sales").frame["sales"].to_list() == cells


def test_an_impossible_date_is_missing_and_named(parse_column):
    table = parse_column(["2024-01-31", "2023-02-30", "2023-09-02"])
    assert table.frame["v"].to_list() == [DAYS[0], None, DAYS[1]]
    assert '"2023-02-30" in row 3' in table.findings[0].message


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("23-03-05", datetime(2023, 3, 5)),
        ("25-03-23", datetime(2023, 3, 25)),
        ("24-03-23", datetime(2023, 3, 24)),  # which is among the rest in either order
    ],
)
def test_a_short_year_comes_first_where_only_that_fits_the_other_dates(parse_column, cell, value):
    assert parse_column(["2024-01-31", "2023-09-02", cell]).frame["v"].to_list() == [*DAYS, value]
