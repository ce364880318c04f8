from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit.model.features.phrases import learn_options
from glassfit.tables.options import ReadOptions
from glassfit.tables.reader import read, read_as
from glassfit.workflows.fit.target import task_of

MEASURED = ["0.5", "1.25", "2.5", "3.75"]


def codes(table):
    return [finding.code for finding in table.findings]


@pytest.mark.parametrize(
    ("cells", "values", "code"),
    [
        (["<0.3", "> 4", "≤0.2", *MEASURED], [0.3, 4, 0.2, 0.5], "censored_cells"),
        (["<0,3", "1,5", "2,25"], [0.3, 1.5, 2.25], "censored_cells"),
        (["<0.3"] * 30 + MEASURED, [0.3], "censored_cells"),
        (["143.9#", "2.5*", "12.5¹", "7 [a]", *MEASURED], [143.9, 2.5, 12.5, 7], "marked_numbers"),
        (["~5", *MEASURED], [5], "marked_numbers"),
        (["350K", "1.2M", "900", "2bn"], [350e3, 1.2e6, 900, 2e9], "marked_numbers"),
        (["$350K", "$1.5K", "($2K)"], [350e3, 1500, -2000], "marked_numbers"),
        (["1,2 Mio €", "350k €"], [1.2e6, 350e3], "marked_numbers"),
        (["12.50 CR", "1,012.50 DR", "0.00"], [12.5, -1012.5, 0], "marked_numbers"),
        (["12.50 CR", "30.00", "4.20"], [-12.5, 30, 4.2], "marked_numbers"),
    ],
)
def test_marked_numbers(parse_column, cells, values, code):
    table = parse_column(cells)
    assert table.frame["v"].to_list()[: len(values)] == values
    assert codes(table) == [code]


def test_a_number_at_its_limit_is_flagged_in_its_row(parse_column):
    (cautions,) = parse_column(["<0.3", *MEASURED]).cautions
    assert cautions.to_list() == ['v "<0.3" is read at its limit', *[None] * 4]


@pytest.mark.parametrize("cells", [["<=50K", ">50K"] * 9, ["0", "1", "2", ">2"] * 9])
def test_bands_are_categories(parse_column, cells):
    assert parse_column(cells).frame["v"].to_list() == cells


def test_kelvin_is_a_unit(parse_column):
    assert parse_column(["273 K", "300.5 K"]).frame["v"].to_list() == [273, 300.5]


@pytest.mark.parametrize(
    ("name", "cells", "seconds"),
    [
        ("v", ["45:00", "1:02:30", "9:05"], [2700, 3750, 545]),
        ("v", ["19:00", "1:02:30"], [1140, 3750]),
        ("v", ["30:00:00", "0:45:00"], [108_000, 2700]),
        ("v", ["1 day, 2:00:00", "0 days 00:00:30", "-1 day, 23:00:00"], [93_600, 30, -3600]),
        ("v", ["1h 30m", "45 min", "PT2M3S"], [5400, 2700, 123]),
        ("lap", ["1:23.5", "1:30.0"], [83.5, 90]),
        ("hours", ["37:30", "8:00"], [135_000, 28_800]),
    ],
)
def test_durations_are_hours(parse_column, name, cells, seconds):
    assert (parse_column(cells, name).frame[name] * 3600).to_list() == pytest.approx(seconds)


RACES = [f"{18 + second // 60}:{second % 60:02}" for second in range(10, 70)]


@pytest.mark.parametrize(
    ("name", "more", "form", "seconds", "remedy"),
    [
        ("time", [], None, 65_400, "%M:%S"),
        ("duration", [], None, 65_400, "%M:%S"),
        ("time", ["26:00"], None, 1090, "%H:%M"),
        ("pace", [], None, 1090, "%H:%M"),
        ("time", [], "%M:%S", 1090, None),
        ("time", ["26:00"], "%H:%M", 65_400, None),
        ("time (mm:ss)", [], None, 1090, None),
        ("departure", [], None, 65_400, None),
        ("time", ["6:30 PM"], None, 65_400, None),
        ("time", ["1:02:30"], None, 1090, None),
    ],
)
def test_a_guess_between_hours_and_minutes_is_told(name, more, form, seconds, remedy):
    cells = RACES + more
    table = read({name: cells, "day": ["2024-01-31"] * len(cells)}, ReadOptions(date_format=form))
    assert table.frame[name][0] * 3600 == pytest.approx(seconds)
    assert table.columns["day"].kind == "date"
    told = [(one.code, one.options[0].value) for one in table.findings]
    assert told == ([("ambiguous_times", remedy)] if remedy else [])
    later = read_as({name: "18:10"}, [table.columns[name]])
    assert later.frame.item() * 3600 == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("name", "cells", "years"),
    [
        ("birth_date", ["03/04/55", "12/25/01", "01/02/30"], [1955, 2001, 1930]),
        ("DOB", ["4-Mar-55", "25-Dec-62"], [1955, 1962]),
        (
            "v",
            [f"01/13/{year % 100:02}" for year in range(1950, 2011, 20)],
            [1950, 1970, 1990, 2010],
        ),
        ("v", ["01/13/19", "01/13/29", "01/13/39"], [2019, 2029, 2039]),
        ("maturity", ["01/13/55", "01/13/75"], [2055, 2075]),
        ("born", ["01/13/1920", "01/13/55", "2021-01-13"], [1920, 1955, 2021]),
    ],
)
def test_years_of_two_digits(parse_column, name, cells, years):
    assert parse_column(cells, name).frame[name].dt.year().to_list() == years


def test_each_column_has_its_own_century(parse):
    table = parse("birth_date,visit_date\n03/04/55,01/14/19\n")
    assert table.frame.row(0) == (datetime(1955, 3, 4), datetime(2019, 1, 14))
    assert codes(table) == ["short_years"]


@pytest.mark.parametrize("form", ["%b-%y", "%y-%b", "%B '%y"])
@pytest.mark.parametrize("first", [2015, 1998])
def test_months(parse_column, form, first):
    months = [datetime(first + n // 12, n % 12 + 1, 1) for n in range(48)]
    assert parse_column([f"{month:{form}}" for month in months]).frame["v"].to_list() == months


@pytest.mark.parametrize("step", [1, 7])
def test_days_without_a_year_are_not_months(parse_column, step):
    days = [f"{datetime(2023, 1, 1) + timedelta(n):%b-%d}" for n in range(0, 360, step)]
    assert parse_column(days).columns["v"].kind != "date"


def test_a_few_dates_and_a_remark(parse_column):
    cells = ["Pending" if n % 5 == 0 else f"2024-01-0{n % 6 + 1}" for n in range(60)]
    table = parse_column(cells)
    assert (table.columns["v"].kind, table.frame["v"].null_count()) == ("date", 12)


@pytest.mark.parametrize("options", [{}, {"date_format": "%Y-%m-%dT%H:%M:%S%z"}])
def test_a_time_with_a_zone_is_read_as_written(parse_column, options):
    table = parse_column(["2024-01-06T22:00:00-08:00"], **options)
    assert table.frame["v"].item() == datetime(2024, 1, 6, 22)


@pytest.mark.parametrize(("name", "parts"), [("timestamp", 1), ("createdAt", 1000), ("t", 1)])
def test_unix_time(parse_column, name, parts):
    cells = [(1704067200 + 18_000 * n) * parts for n in range(20)]
    table = parse_column(cells, name)
    assert table.frame[name][1] == datetime(2024, 1, 1, 5)
    assert codes(table) == ["numbers_as_dates"]


def test_large_amounts_are_not_times(parse_column):
    cells = [1704067200 + 7**n for n in range(11)]
    assert parse_column(cells, "revenue").frame["revenue"].to_list() == cells


@pytest.mark.parametrize("more", [[], ["V45.81"] * 9])
def test_codes_keep_their_digits(parse_column, more):
    cells = ["250.0", "250.00", "401.9"] * 4 + more
    assert parse_column(cells, "diagnosis_code").frame["diagnosis_code"].to_list() == cells
    assert parse_column(cells[:12], "price").frame["price"][1] == 250


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["bus; car; tram", "car", "tram; bus", "bike; car", "car; tram", "bus"], ";"),
        ([f"{a}|{b}" for a in "abcdef" for b in "abcdef" if a < b], "|"),
        (["2,5", "1", "1,2", "3,5", "2,3", "4"], ","),
        (["2,5", "1", "1,3"], ","),
        (["Bus; car", "car; bus; car", "Tram; bus", "tram"], ";"),
        (["1,2,5", "2", "2,5", "1,5"], ","),
    ],
)
def test_several_options_in_a_cell(cells, separator):
    table = read({"v": cells, "x": ["1.5"] * len(cells)})
    assert table.frame["v"].to_list() == cells
    assert (table.columns["v"].kind, table.columns["v"].separator) == ("category", separator)
    assert "several options" in table.columns["v"].description
    shared = pl.concat([table.frame["v"]] * 5)  # a model keeps no option of fewer than five rows
    assert {option.separator for option in learn_options(shared, 9)} == {separator}


def test_look_alikes_are_not_options():
    table = read(
        {"v": ["2,5", "1", "1,2", "3,5", "2,3"], "town": ["Waco, TX", "Reno, NV"] * 2 + [""]}
    )
    assert table.frame["v"][0] == 2.5
    assert table.columns["town"].meaning is None
    assert learn_options(pl.concat([table.frame["town"]] * 5), 9) == []


@pytest.mark.parametrize(("yes", "no"), [("Yes", "no"), ("TRUE", "false"), ("yes", "No")])
def test_the_positive_class_says_yes(yes, no):
    task = task_of(read({"y": [yes] * 7 + [no] * 3}), "y", None, None)
    assert task.classes[task.positive] == yes


@pytest.mark.parametrize(("gap", "levels"), [(3, {"A", "a", "B"}), (0, {"A", "B"})])
def test_case_matters_where_other_columns_tell_the_spellings_apart(gap, levels):
    y = np.tile(["A", "a", "B"], 30)
    x = np.random.default_rng(0).normal(size=90) + gap * (y == "a")
    assert set(read({"x": x, "y": y}, keep=["y"]).frame["y"]) == levels


@pytest.mark.parametrize(
    ("flags", "used"),
    [
        (["--drop", "Income, net"], ["Income", "net", "a"]),
        (["--drop", "Income, net,a"], ["Income", "net"]),
        (["--features", "Income", "--features", "net"], ["Income", "net"]),
        (["--features", "a,Income, net"], ["a", "Income, net"]),
    ],
)
def test_names_with_commas_and_repeated_flags(cli, flags, used):
    rows = np.random.default_rng(0).normal(size=(40, 5))
    pl.DataFrame(rows, ["Income, net", "Income", "net", "a", "y"]).write_csv("t.csv")
    cli("fit", "t.csv", "--target", "y", "--models", "baseline", "--no-report", *flags)
    assert [c.name for c in glassfit.load("t.glassfit")._fitted.schema.features] == used


def test_a_word_processors_apostrophe_makes_no_new_level():
    assert read({"v": ["O'Neil", "O'Neil", "O’Neil", "Li"]}).columns["v"].levels == ("O'Neil", "Li")
