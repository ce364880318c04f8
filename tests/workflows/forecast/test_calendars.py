"""The calendar comes from the file, and the forecasts' times continue it."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit import GlassfitError


def forecast(times, horizon=3, y=None, **options):
    y = 50 + np.random.default_rng(0).normal(size=len(times)) if y is None else y
    return glassfit.forecast({"t": times, "y": y}, "y", "t", horizon, **options)


def codes(found):
    return {finding.code for finding in found.findings}


def dates(start, count, every="1d"):
    return pl.date_range(start, date(2300, 1, 1), every, eager=True).head(count)


def hours(start, count, zone=None, every="1h"):
    end = start + timedelta(days=400)
    return pl.datetime_range(start, end, every, time_zone=zone, eager=True).head(count)


MONTHS, DAYS = dates(date(2021, 1, 1), 36, "1mo"), dates(date(2024, 1, 1), 68)
QUARTERS, WEEKS = dates(date(2018, 1, 1), 24, "1q"), dates(date(2024, 1, 1), 51, "1w")
WORKING = DAYS.filter(DAYS.dt.weekday() < 6)
MONTH_ENDS = [date(2024, 1, 31), date(2024, 2, 29), date(2024, 3, 31)]
FIRSTS = [date(2024, month, 1) for month in (1, 2, 3)]


@pytest.mark.parametrize(
    ("times", "step", "following"),
    [
        (MONTHS, "month", FIRSTS),
        (MONTHS.dt.strftime("%d/%m/%Y"), "month", FIRSTS),
        (MONTHS.dt.strftime("%m/%d/%Y"), "month", FIRSTS),
        (MONTHS.dt.month_end(), "month", MONTH_ENDS),
        (MONTHS.dt.offset_by("14d"), "month", [day.replace(day=15) for day in FIRSTS]),
        (
            MONTHS.dt.month_end().dt.add_business_days(0, roll="backward"),
            "month",
            [*MONTH_ENDS[:2], date(2024, 3, 29)],
        ),
        (MONTHS.dt.strftime("%Y-%m"), "month", ["2024-01", "2024-02", "2024-03"]),
        (MONTHS.dt.strftime("%b-%y"), "month", ["Jan-24", "Feb-24", "Mar-24"]),
        (MONTHS[:29].dt.strftime("%B %Y"), "month", ["June 2023", "July 2023", "August 2023"]),
        (MONTHS.dt.strftime("%Y%m").cast(int), "month", ["202401", "202402", "202403"]),
        (MONTHS.dt.strftime("%Y.%m").cast(float), "month", ["2024.01", "2024.02", "2024.03"]),
        (np.round(2021 + np.arange(36) / 12, 2), "month", [2024, 2024.083333, 2024.166667]),
        (QUARTERS.dt.strftime("%Y Q%q"), "quarter", ["2024 Q1", "2024 Q2", "2024 Q3"]),
        (QUARTERS.dt.strftime("%YQ%q"), "quarter", ["2024Q1", "2024Q2", "2024Q3"]),
        (2018 + np.arange(24) / 4, "quarter", [2024, 2024.25, 2024.5]),
        (np.arange(2004, 2024), "year", [2024, 2025, 2026]),
        (np.arange(1950, 2021, 5), "step", [2025, 2030, 2035]),
        (dates(date(2004, 7, 1), 20, "1y"), "year", [date(y, 7, 1) for y in (2024, 2025, 2026)]),
        (WEEKS, "week", [date(2024, 12, 23), date(2024, 12, 30), date(2025, 1, 6)]),
        (WEEKS.dt.strftime("%G-W%V"), "week", ["2024-W52", "2025-W01", "2025-W02"]),
        (
            dates(date(2023, 1, 2), 13, "4w"),
            "4-week step",
            [date(2024, 1, 1), date(2024, 1, 29), date(2024, 2, 26)],
        ),
        (
            MONTHS.dt.offset_by("14d").dt.add_business_days(
                0, week_mask=[day == 4 for day in range(7)], roll="forward"
            ),
            "month",
            [date(2024, 1, 19), date(2024, 2, 16), date(2024, 3, 15)],
        ),
        (
            MONTHS.dt.offset_by("24d").dt.add_business_days(0, roll="backward"),
            "month",
            [date(2024, 1, 25), date(2024, 2, 23), date(2024, 3, 25)],
        ),
        (
            [f"{y}/{y - 1999:02}" for y in range(2000, 2012)],
            "year",
            ["2012/13", "2013/14", "2014/15"],
        ),
        (
            [f"{y}-{(y + 1) % 100:02}" for y in range(1990, 2011)],
            "year",
            ["2011-12", "2012-13", "2013-14"],
        ),
        (
            [f"FY {y}/{y + 1}" for y in range(2005, 2020)],
            "year",
            [f"FY {y}/{y + 1}" for y in (2020, 2021, 2022)],
        ),
        ([f"FY{y}" for y in range(10, 24)], "year", ["FY24", "FY25", "FY26"]),
        (WEEKS.dt.strftime("%G%V").cast(int), "week", ["202452", "202501", "202502"]),
        (
            dates(date(2019, 1, 7), 103, "1w").dt.strftime("%G-%V"),
            "week",
            ["2020-53", "2021-01", "2021-02"],
        ),
        (QUARTERS.dt.strftime("%Y%q").cast(int), "quarter", ["20241", "20242", "20243"]),
        (QUARTERS.dt.strftime("%Y.%q").cast(float), "quarter", ["2024.1", "2024.2", "2024.3"]),
        (
            dates(date(2022, 6, 1), 578).dt.strftime("%Y%j"),
            "day",
            ["2023365", "2024001", "2024002"],
        ),
        (np.arange(19990, 20030), "step", [20030, 20031, 20032]),
        (DAYS, "day", [date(2024, 3, day) for day in (9, 10, 11)]),
        (WORKING, "working day", [date(2024, 3, day) for day in (11, 12, 13)]),
        (WORKING[:10], "working day", [date(2024, 1, day) for day in (15, 16, 17)]),
        (
            DAYS.filter(DAYS.dt.weekday().is_in([1, 3, 5])),
            "working day",
            [date(2024, 3, day) for day in (11, 13, 15)],
        ),
        (hours(datetime(2024, 1, 1), 71), "hour", hours(datetime(2024, 1, 3, 23), 3).to_list()),
    ],
)
def test_the_forecasts_continue_the_calendar_in_any_order_of_rows(times, step, following):
    found = forecast(pl.Series(times).shuffle(seed=0))
    assert found.table["t"].to_list() == following
    assert found.result["step"] == step
    assert not codes(found) & {"gaps", "off_calendar", "unfinished_period"}


def test_closed_hours_get_no_forecast():
    times = hours(datetime(2024, 1, 1), 24 * 26)
    times = times.filter(times.dt.hour().is_between(9, 16) & (times.dt.weekday() < 6))
    found = forecast(times, 9, y=times.dt.hour() * 2.0)
    assert found.table["t"][[0, 8]].to_list() == [datetime(2024, 1, day, 9) for day in (29, 30)]
    assert found.table["forecast"].to_numpy() == pytest.approx([*range(18, 34, 2), 18], abs=0.01)


def test_readings_that_wobble_about_their_hour_are_hourly():
    wobble = np.random.default_rng(0).integers(-200, 200, 100).astype("m8[s]")
    found = forecast(hours(datetime(2024, 1, 1), 100).to_numpy() + wobble, 1)
    assert abs(found.table["t"][0] - datetime(2024, 1, 5, 4)) <= timedelta(minutes=1)


def test_the_season_follows_the_date_across_gaps():
    random, times = np.random.default_rng(0), dates(date(2016, 1, 1), 96, "1mo")
    y = 100 + 40 * (times.dt.month() == 12).to_numpy() + random.normal(size=96)
    kept = np.delete(np.arange(96), [5, 30, 31, 32, 33, 34, 70, 90])
    found = forecast(times[kept], 12, y[kept])
    assert found.table["forecast"].to_numpy() == pytest.approx([100] * 11 + [140], abs=2)
    (gaps,) = (finding.message for finding in found.findings if finding.code == "gaps")
    assert "8 of the 96 months. The longest gap is 5 months from 2018-07-01" in gaps


def test_a_holiday_among_working_days_is_a_gap_and_shifts_no_weekday():
    times = WORKING.filter(WORKING.ne(date(2024, 2, 19)))
    found = forecast(times, 5, y=times.dt.weekday() * 10.0)
    assert found.table["forecast"].to_numpy() == pytest.approx([10, 20, 30, 40, 50], abs=0.1)
    assert "gaps" in codes(found)


def test_weeks_keep_to_the_year_though_it_has_no_whole_number_of_them():
    times = dates(date(2000, 1, 3), 1043, "1w")
    found = forecast(times, 52, y=100 + 30 * np.cos(2 * np.pi * times.dt.ordinal_day() / 365.25))
    expected = 100 + 30 * np.cos(2 * np.pi * found.table["t"].dt.ordinal_day() / 365.25)
    assert found.table["forecast"].to_numpy() == pytest.approx(np.asarray(expected), abs=0.7)


@pytest.mark.parametrize("start", [datetime(2024, 3, 20), datetime(2024, 10, 16)])
@pytest.mark.parametrize("form", [None, "%Y-%m-%dT%H:%M:%S%:z", "%Y-%m-%d %H:%M"])
def test_a_clock_change_in_the_history_is_neither_gap_nor_repeat(start, form):
    times = hours(start, 24 * 16, "Europe/Berlin")
    found = forecast(times.dt.strftime(form) if form else times, 24, y=times.dt.hour() + 5.0)
    assert codes(found) & {"clock_change", "gaps"} == {"clock_change"}
    expected = hours(start, 24 * 17, "Europe/Berlin").tail(24)
    assert found.table["forecast"].to_numpy() == pytest.approx(expected.dt.hour() + 5, abs=0.1)
    assert str(found.table["t"][0]).replace("T", " ")[:16] == str(expected[0])[:16]


@pytest.mark.parametrize("start", [datetime(2024, 3, 26), datetime(2024, 10, 22)])
def test_a_clock_change_in_the_horizon_skips_or_repeats_its_hour(start):
    times = hours(start, 24 * 6, "Europe/Berlin")
    past, later = times.head(-30), times.tail(30)
    table = pl.DataFrame({"t": past, "y": past.dt.hour() + 5.0, "x": np.arange(114) % 5})
    future = pl.DataFrame({"t": later, "x": np.arange(30) % 5})
    found = glassfit.forecast(table, "y", "t", 30, future=future)
    assert found.table["t"].to_list() == later.to_list()
    assert found.table["forecast"].to_numpy() == pytest.approx(later.dt.hour() + 5, abs=0.1)


def test_local_midnights_in_utc_are_days():
    times = hours(datetime(2024, 2, 1), 120, "Europe/London", "1d").dt.convert_time_zone("UTC")
    found = forecast(times, 1)
    assert str(found.table["t"][0]) == "2024-05-30 23:00:00+00:00"
    assert "gaps" not in codes(found)


def test_a_last_month_that_is_dated_before_its_end_is_not_used():
    times = MONTHS.dt.month_end().scatter(35, date(2023, 12, 9))
    found = forecast(times, y=[100.0] * 35 + [28.0])
    assert found.table["t", "forecast"].rows() == [(day, 100) for day in MONTH_ENDS]
    assert codes(found) & {"unfinished_period", "gaps"} == {"unfinished_period"}


@pytest.mark.parametrize("days", [2, 5])
def test_so_is_a_last_week(days):
    found = forecast([*WEEKS, WEEKS[-1] + timedelta(days)], 1, y=[70.0] * 51 + [10.0 * days])
    assert found.table["t", "forecast"].row(0) == (WEEKS[-1] + timedelta(14), 70)
    assert found.result["values"] == 51


def test_sparse_days_close_no_weekday():
    for seed in range(5):
        times = DAYS.filter(np.random.default_rng(seed).random(68) < 0.35)
        assert forecast(times).result["step"] == "day"


def test_a_last_value_far_below_its_forecast_is_pointed_out():
    y = 100 + np.random.default_rng(0).normal(size=36)
    assert "unfinished_period" not in codes(forecast(MONTHS, y=y))
    found = forecast(MONTHS, y=np.append(y[:-1], 30))
    assert "unfinished_period" in codes(found)
    assert found.table["forecast"].min() > 95


def test_repeated_times_ask_for_by_and_name_the_column():
    table = {"t": [*MONTHS, *MONTHS], "shop": ["a"] * 36 + ["b"] * 36, "y": np.arange(72.0)}
    with pytest.raises(GlassfitError, match=r'both for 2021-01-01.* give by="shop"'):
        glassfit.forecast(table, "y", "t", 3)


@pytest.mark.parametrize(
    ("times", "said"),
    [
        (
            np.random.default_rng(0).integers(0, 10**7, 50).astype("M8[s]").astype("M8[us]"),
            "no cal",
        ),
        (["red", "green", "blue"], "needs dates, periods or years"),
        ([100 * y + p for y in (2021, 2022) for p in range(1, 14)], "13 parts of each year"),
        ([202100 + week for week in range(30, 54)], "ISO 8601"),
        (["2024-01-01"], "one time"),
        (["2024-01-01"] * 3, "`by`"),
        ([*hours(datetime(2024, 1, 1), 50, every="1s"), datetime(2042, 1, 1)], "the limit is"),
    ],
)
def test_times_without_a_usable_calendar_are_refused(times, said):
    with pytest.raises(GlassfitError, match=said):
        forecast(times)


@pytest.mark.parametrize(
    ("times", "forms", "first"),
    [
        (MONTHS, {"Year": "%Y", "Month": "%-m"}, (2024, 1)),
        (MONTHS, {"Month": "%B", "Year": "%Y"}, ("January", 2024)),
        (MONTHS, {"yr": "%Y", "period": "%b"}, (2024, "Jan")),
        (QUARTERS, {"Year": "%Y", "Quarter": "Q%q"}, (2024, "Q1")),
        (dates(date(2023, 1, 2), 104, "1w"), {"Year": "%G", "Week": "%V"}, (2025, 1)),
        (DAYS, {"Year": "%Y", "Month": "%m", "Day": "%d"}, (2024, 3, 9)),
    ],
)
def test_a_time_in_several_columns_is_advised_joined_and_written_back(times, forms, first):
    table = pl.DataFrame({name: times.dt.strftime(form) for name, form in forms.items()})
    table = table.with_columns(y=50 + np.random.default_rng(0).normal(size=len(times)))
    for name in forms:
        with pytest.raises(GlassfitError, match=r'[Gg]ive time="(Year|yr),'):
            glassfit.forecast(table, "y", name, 3)
    found = glassfit.forecast(table, "y", ",".join(forms), 3)
    assert found.table.columns == [*forms, "forecast", "lower", "upper"]
    assert found.table.row(0)[:-3] == first
    assert found.table["forecast"].equals(forecast(times).table["forecast"])


def test_a_date_and_an_hour_are_joined_in_the_future_table_too():
    times, x = hours(datetime(2024, 1, 1), 100), np.random.default_rng(0).normal(size=100)
    table = pl.DataFrame({"date": times.dt.date(), "hour": times.dt.hour(), "x": x, "y": 5 * x})
    found = glassfit.forecast(table.head(96), "y", ["date", "hour"], 4, future=table.tail(4))
    assert found.table["date", "hour"].rows() == table.tail(4)["date", "hour"].rows()
    assert found.table["forecast"].to_numpy() == pytest.approx(5 * x[96:], abs=0.01)
    with pytest.raises(GlassfitError, match="do not make up a time"):
        glassfit.forecast(table, "y", "hour,x", 4)
