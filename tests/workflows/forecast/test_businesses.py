"""Paydays, closures, launches and shocks, on series whose future is known."""

import re
from datetime import date, datetime

import holidays
import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit import GlassfitError
from glassfit.workflows.forecast import workflow

DAYS = pl.date_range(date(2021, 1, 4), date(2024, 12, 31), eager=True)
WEEKS = pl.date_range(date(2019, 1, 7), date(2024, 12, 31), "1w", eager=True)
MONTHS = pl.date_range(date(2016, 1, 1), date(2029, 12, 1), "1mo", eager=True)
DAY, MONTH, WEEKDAY = (
    part.to_numpy() for part in (DAYS.dt.day(), DAYS.dt.month(), DAYS.dt.weekday())
)
SHOP = 200 * np.array([0.9, 0.8, 0.9, 1, 1.2, 1.5, 0.7])[WEEKDAY - 1]
YEARLY = 1000 + 200 * np.sin(np.pi * np.arange(len(MONTHS)) / 6)


@pytest.fixture(autouse=True)
def few_backtests(monkeypatch):
    monkeypatch.setattr(workflow, "MOST_ORIGINS", 8)


def noisy(truth, size=0.04, seed=0):
    return truth * np.exp(np.random.default_rng(seed).normal(0, size, np.shape(truth)))


def forecast(times, y, horizon, name="y", **options):
    return glassfit.forecast({"t": times[: len(y)], name: y}, name, "t", horizon, **options)


def values(found, column="forecast"):
    return found.table[column].to_numpy()


def said(found):
    return {finding.code: finding.message for finding in found.findings}


def on(days):
    return DAYS.is_in(list(days)).to_numpy()


@pytest.mark.parametrize(
    ("peak", "name"),
    [
        (DAY == 1, "the 1st of the month"),
        (np.roll(DAY == 1, -1), "the last day of the month"),
        ((DAY == 15) | (DAY == 1), "the 15th of the month"),
        ((WEEKDAY == 5) & np.roll(DAY <= 7, -7), "the last Friday of the month"),
        (np.arange(len(DAYS)) % 14 == 4, "every other Friday"),
        (
            on(MONTHS.dt.offset_by("24d").dt.add_business_days(0, roll="backward")),
            "the 25th of the month, or the Friday before if it is a weekend",
        ),
        ((MONTH == 2) & (DAY == 14), "14 February"),
        ((MONTH == 3) & (WEEKDAY == 7) & (DAY > 7) & (DAY < 15), "the second Sunday of March"),
    ],
)
def test_a_peak_that_recurs_is_forecast_and_named(peak, name):
    truth = SHOP * (1 + 1.5 * peak)
    found = forecast(DAYS, noisy(truth)[:1100], 90)
    assert values(found) == pytest.approx(truth[1100:1190], rel=0.08)
    assert found.result["calendar"][0]["change"] == pytest.approx(np.log(2.5), abs=0.08)
    assert name in found.summary()
    assert "outliers" not in said(found)


def test_a_peak_that_came_once_is_not_forecast():
    found = forecast(DAYS, noisy(SHOP * (1 + 4 * on([date(2023, 2, 14)])))[:1100], 60)
    assert values(found) == pytest.approx(SHOP[1100:1160], rel=0.04)
    assert "2023-02-14" in said(found)["outliers"]


def test_a_payment_on_each_first_and_nothing_between():
    found = forecast(DAYS, noisy(900.0 * (DAY == 1))[:700], 60)
    assert values(found) == pytest.approx(900.0 * (DAY == 1)[700:760], rel=0.05, abs=1)


def test_weeks_and_hours_have_paydays_too():
    truth = SHOP * (1 + 3 * (DAY == 1))
    weeks = truth[:1456].reshape(-1, 7).sum(axis=1)
    found = forecast(DAYS.gather_every(7), noisy(weeks, 0.02)[:150], 13)
    assert values(found) == pytest.approx(weeks[150:163], rel=0.15)
    hours = np.outer(truth[:215], 1.2 + np.sin(np.arange(24) / 4)).ravel()
    times = pl.datetime_range(datetime(2021, 1, 4), datetime(2022, 1, 1), "1h", eager=True)
    found = forecast(times, noisy(hours)[: 24 * 205], 24 * 10)
    assert values(found) == pytest.approx(hours[24 * 205 :], rel=0.15)


def test_moving_feasts_and_the_days_around_them():
    feasts = holidays.country_holidays("DE", years=range(2021, 2025), language="en_US")
    friday, monday = (on(feasts.get_named(name)) for name in ("Good Friday", "Easter Monday"))
    truth = SHOP * ~friday * (1 + np.roll(friday, -1)) * (1 - 0.6 * monday)
    found = forecast(DAYS, noisy(truth)[:1170], 28, holidays="de")
    assert values(found) == pytest.approx(truth[1170:1198], rel=0.08)
    assert found.result["closed"] == ["Good Friday"]
    assert "the day before Good Friday" in found.summary()
    for code, message in (("Germany", "country's code"), ("DE-XX", "BY")):
        with pytest.raises(GlassfitError, match=message):
            forecast(DAYS, SHOP[:30], 1, holidays=code)


def test_the_rush_before_christmas_is_a_season_and_no_shock():
    day = DAYS.dt.ordinal_day().to_numpy()
    truth = SHOP * (1 + (day < 359) * np.exp((day - 358) / 15))
    found = forecast(DAYS, noisy(truth)[:1060], 45)
    assert values(found) == pytest.approx(truth[1060:1105], rel=0.12)
    assert not found.result["regimes"]


@pytest.mark.parametrize(
    ("closed", "named"),
    [
        (WEEKDAY == 7, ["Sundays"]),
        ((WEEKDAY == 1) & (np.arange(len(DAYS)) > 1000), ["Mondays"]),
        ((WEEKDAY == 7) & (np.arange(len(DAYS)) < 600), []),
        ((WEEKDAY == 7) | ((MONTH == 1) & (DAY == 3)), ["Sundays", "3 January"]),
        (MONTH < 3, ["the same part of every year"]),
    ],
)
def test_what_is_closed_is_zero(closed, named):
    truth = SHOP * ~closed
    found = forecast(DAYS, noisy(truth)[:1070], 120)
    sure = np.arange(120) != 81  # 29 February
    assert values(found)[sure] == pytest.approx(truth[1070:1190][sure], rel=0.05)
    assert not values(found, "upper")[closed[1070:1190] & sure].any()
    assert sorted(found.result["closed"]) == sorted(named)


@pytest.mark.parametrize("marks", [(1, 0), ("open", "shut"), (None, "closed"), (0, 1)])
def test_a_driver_may_say_closed(marks):
    closed = np.random.default_rng(1).random(428) < 0.06
    state = [marks[shut] for shut in closed.tolist()]
    table = pl.DataFrame({"t": DAYS[:428], "state": state, "y": noisy(SHOP[:428]) * ~closed})
    found = glassfit.forecast(table.head(400), "y", "t", 28, future=table.tail(28).drop("y"))
    assert closed[400:].any()
    assert values(found) == pytest.approx((SHOP[:428] * ~closed)[400:], rel=0.04)


def test_a_month_of_closing():
    truth = YEARLY * (MONTHS.dt.month() != 8).to_numpy()
    found = forecast(MONTHS, noisy(truth, 0.02)[:48], 12)
    assert values(found) == pytest.approx(truth[48:60], rel=0.05)
    assert found.result["closed"] == ["August"]


@pytest.mark.parametrize("rate", [0.1, 0.7, 3])
def test_a_slow_seller_is_never_taken_for_closed(rate):
    for seed in range(2):
        found = forecast(DAYS, np.random.default_rng(seed).poisson(rate, 800), 365)
        assert values(found).min() > rate / 4
        assert not (values(found, "upper") % 1).any()


@pytest.mark.parametrize(("name", "whole"), [("y", 1), ("occupancy", 100), ("paid_pct", 100)])
def test_a_share_stays_within_its_whole(name, whole):
    y = whole * (np.linspace(0.55, 0.97, 48) + np.random.default_rng(0).normal(0, 0.008, 48))
    found = forecast(MONTHS, y, 18, name)
    assert 0.95 * whole < values(found).min() <= values(found, "upper").max() <= whole
    assert values(found, "lower").min() > 0.7 * whole


@pytest.mark.parametrize(("name", "scale"), [("y", 100), ("share_price", 100), ("price", 1)])
def test_an_amount_is_not_taken_for_a_share(name, scale):
    y = scale * noisy(np.linspace(0.55, 0.97, 48), 0.01)
    assert values(forecast(MONTHS, y, 18, name))[-1] > 1.05 * scale


def test_a_running_total_never_falls():
    y = 5000 + np.random.default_rng(0).poisson(np.linspace(60, 1, 200) * SHOP[:200] / 200).cumsum()
    found = forecast(DAYS, y, 60)
    for column in ("forecast", "lower", "upper"):
        assert (np.diff(values(found, column), prepend=y[-1]) >= 0).all()
    assert values(found)[-1] < y[-1] + 200


def test_a_total_to_date_begins_again():
    truth = YEARLY.reshape(-1, 12).cumsum(axis=1).ravel()
    y = noisy(YEARLY, 0.02).reshape(-1, 12).cumsum(axis=1).ravel()
    assert values(forecast(MONTHS, y[:54], 12)) == pytest.approx(truth[54:66], rel=0.04)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("start", "left"),
    [
        (26, [0.1] * 4),
        (50, [0.3, 0.05, 0.1, 0.4]),
        (38, [0] * 4),
        (27, [0.1, 0.15, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9]),
        (40, [2.5, 3, 2]),
    ],
)
def test_a_shock_that_passed_is_not_replayed(start, left, seed):
    y = noisy(YEARLY, 0.02, seed)[:60]
    y[start : start + len(left)] *= left
    found = forecast(MONTHS, y, 12)
    assert values(found) == pytest.approx(YEARLY[60:72], rel=0.07)
    assert f"from {MONTHS[start]}" in said(found)["shock"]


def test_a_lockdown_in_daily_values_leaves_the_year_s_season_alone():
    truth = SHOP * (1 + 0.2 * np.sin(np.arange(len(DAYS)) / 58.13))
    y = noisy(truth)[:1150]
    y[800:880] *= 0.2
    found = forecast(DAYS, y, 120)
    assert values(found) == pytest.approx(truth[1150:1270], rel=0.05)
    assert found.result["regimes"] == [
        {"kind": "shock", "from": str(DAYS[800]), "to": str(DAYS[879])}
    ]


def test_an_end_and_a_launch():
    ended = forecast(WEEKS, np.r_[noisy(np.full(120, 90.0)), np.zeros(30)], 8)
    assert not values(ended).any()
    assert f"30 weeks, since {WEEKS[120]}" in said(ended)["discontinued"]
    begun = forecast(MONTHS, np.r_[np.zeros(54), noisy(np.full(6, 100.0))], 12)
    assert values(begun) == pytest.approx(100, rel=0.06)
    assert {"launch", "mostly_zero"} & set(said(begun)) == {"launch"}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("at", [9, 30, 43])
def test_a_step_does_not_spoil_an_irregular_season(at, seed):
    random = np.random.default_rng(seed)
    truth = 100 + np.tile(random.normal(0, 20, 12), 5) + 60 * (np.arange(60) >= at)
    found = forecast(MONTHS, (truth + random.normal(size=60))[:48], 12)
    assert values(found) == pytest.approx(truth[48:], abs=4)
    assert found.result["backtest"]["relative"] < 1.5


def test_weekends_that_fell_are_followed_and_not_unfinished():
    truth = SHOP * np.where((WEEKDAY > 5) & (np.arange(len(DAYS)) >= 630), 0.4, 1)
    found = forecast(DAYS, noisy(truth)[:700], 14)
    assert values(found) == pytest.approx(truth[700:714], rel=0.05)
    assert not {"unfinished_period", "outliers"} & set(said(found))
    assert "Sundays have been about" in said(found)["level_shift"]


@pytest.mark.parametrize("count", [13, 24, 26])
def test_a_history_that_cannot_test_the_delivered_forecast_says_so(count):
    found = forecast(MONTHS, noisy(YEARLY, 0.02)[:count], 12)
    assert "too short to tell" in found.result["verdict"]
    assert values(found) == pytest.approx(YEARLY[count : count + 12], rel=0.07)


def test_the_seasonal_naive_forecast_is_tested_only_where_it_has_a_year_to_repeat():
    y = noisy(YEARLY, 0.02)[:18]
    result = forecast(MONTHS, y, 6).result
    starts = [MONTHS.index_of(date.fromisoformat(day)) + 1 for day in result["backtest"]["origins"]]
    errors = np.concatenate([y[at:] - y[at - 12 : 6] for at in starts])
    assert result["chosen"]["name"] == "seasonal naive"
    assert result["backtest"]["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_the_rows_have_digits_that_mean_something():
    rows = forecast(MONTHS, noisy(11.7 * YEARLY)[:60], 6).table.drop("t").to_numpy()
    assert (rows == rows.round(1)).all()


def chain(times, truth, lengths, size=0.04):
    return pl.concat(
        pl.DataFrame({"t": times, "shop": shop, "y": noisy((shop + 1) * truth, size, shop)}).tail(n)
        for shop, n in enumerate(lengths)
    )


@pytest.mark.parametrize(
    ("times", "truth", "count", "short", "horizon"),
    [
        (MONTHS, YEARLY, 48, 4, 12),
        (MONTHS, YEARLY, 48, 14, 12),
        (WEEKS, 100 + 40 * np.sin(np.arange(len(WEEKS)) / 8.305), 200, 30, 26),
        (DAYS, SHOP * (1 + (DAY == 1)) * ((MONTH != 12) | (DAY != 25)), 1080, 10, 30),
    ],
)
def test_a_new_series_borrows_the_others_pattern(times, truth, count, short, horizon):
    table = chain(times[:count], truth[:count], [short, count, count, count])
    found = glassfit.forecast(table, "y", "t", horizon, by="shop")
    assert values(found)[:horizon] == pytest.approx(truth[count : count + horizon], rel=0.12)
    assert found.result["series"][0]["borrowed"]


def test_series_that_disagree_lend_nothing():
    shifted = [np.roll(YEARLY, 2 * shop)[:48] for shop in range(6)]
    parts = [
        pl.DataFrame({"t": MONTHS[:48], "shop": s, "y": noisy(y, 0.02, s)})
        for s, y in enumerate(shifted)
    ]
    table = pl.concat([parts[0].tail(5), *parts[1:]])
    assert not glassfit.forecast(table, "y", "t", 6, by="shop").result["series"][0]["borrowed"]


@pytest.mark.parametrize("common", [0, 1])
def test_the_total_s_interval_allows_for_series_that_move_together(common):
    random = np.random.default_rng(0)
    noise = random.normal(size=(12, 100)) + 3 * common * random.normal(size=100)
    table = pl.concat(
        pl.DataFrame({"t": MONTHS[:100], "shop": s, "y": 500 + y}) for s, y in enumerate(noise)
    )
    found = glassfit.forecast(table, "y", "t", 6, by="shop")
    sums = found.table.group_by("t", maintain_order=True).sum()
    assert found.total["forecast"].to_numpy() == pytest.approx(sums["forecast"].to_numpy())
    reach = (found.total["upper"] - found.total["lower"]).mean() / 2
    assert 0.8 < reach / (1.645 * np.sqrt(12 + (36 * common) ** 2)) < 1.6
    assert "total of all 12 series" in found.summary()


def test_processes_give_the_same_rows(request):
    table = chain(MONTHS[:12], YEARLY[:12], [12] * 17)
    here = glassfit.forecast(table, "y", "t", 2, by="shop")
    answers = request.getfixturevalue("worker_answers")
    assert glassfit.forecast(table, "y", "t", 2, by="shop").table.equals(here.table)
    assert answers == [True] * 16


def test_a_wild_value_long_after_a_step_does_not_make_it_a_shock():
    y = noisy(SHOP, 0.1)[:1000]
    y[300:] *= 2
    y[750] /= 5
    step = {"kind": "step", "from": str(DAYS[300]), "to": str(DAYS[999])}
    assert forecast(DAYS, y, 14).result["regimes"] == [step]


@pytest.mark.parametrize(
    ("times", "truth", "count", "short", "horizon", "most"),
    [
        (MONTHS, YEARLY, 48, 1, 6, 1.0),
        (MONTHS, YEARLY, 48, 2, 6, 0.6),
        (MONTHS, 1000 + 0 * YEARLY, 48, 1, 6, 1.0),
        (DAYS, SHOP, 200, 4, 30, 0.6),
    ],
)
def test_a_new_series_borrows_the_others_noise(times, truth, count, short, horizon, most):
    table = chain(times[:count], truth[:count], [short, count, count, count])
    found = glassfit.forecast(table, "y", "t", horizon, by="shop")
    future = truth[count : count + horizon]
    assert (values(found, "lower")[:horizon] < 0.93 * future).all()
    upper = values(found, "upper")[:horizon] / future
    assert ((upper > 1.07) & (upper < 1 + most)).all()
    assert (found.total["upper"].to_numpy() < 1.2 * 10 * future).all()
    chosen = found.result["series"][0]["chosen"]["name"]
    assert re.search(rf"\n +{chosen} +\d +\S+ +\S+ +1\n", found.summary())


def test_a_small_new_count_is_as_noisy_as_counts_are():
    table = chain(MONTHS[:48], YEARLY[:48], [1, 48, 48, 48], 0.01)
    table = table.with_columns(y=pl.when(pl.col("shop") == 0).then(3).otherwise("y").round())
    assert 7 <= values(glassfit.forecast(table, "y", "t", 1, by="shop"), "upper")[0] <= 12


def test_one_lucky_value_does_not_cost_a_new_series_its_season():
    table = chain(MONTHS[:48], YEARLY[:48], [6, 48, 48, 48], 0.01)
    repeated = (pl.col("shop") == 0) & (pl.col("t") == MONTHS[47])
    table = table.with_columns(y=pl.when(repeated).then(pl.col("y").shift()).otherwise("y"))
    found = glassfit.forecast(table, "y", "t", 6, by="shop")
    assert values(found)[:6] == pytest.approx(YEARLY[48:54], rel=0.05)


def test_a_short_history_says_that_it_counts_only_what_is_learned_from():
    table = chain(DAYS[:199], (SHOP * (WEEKDAY != 7))[:199], [5, 199, 199])
    found = glassfit.forecast(table, "y", "t", 7, by="shop")
    assert "has 4 days to learn from" in said(found)["short_history"]


@pytest.mark.parametrize("seed", range(6))
def test_the_verdict_says_on_which_side_the_plainest_guess_falls(seed):
    result = forecast(MONTHS, noisy(np.full(60, 100), seed=seed), 6).result
    errors = {entry["name"]: entry["rmse"] for entry in result["leaderboard"]}
    ours, plain = (float(f"{errors[name]:.3g}") for name in (result["chosen"]["name"], "average"))
    assert ("does better" in result["verdict"]) == (plain < ours)
    assert ("comes close" in result["verdict"]) == (ours < plain <= 1.05 * ours)


def test_a_running_total_is_printed_whole_and_its_models_are_of_its_increases(tmp_path):
    y = 123_456_789 + np.cumsum(noisy(YEARLY / 10)[:60].round())
    found = forecast(MONTHS, y, 6, "total")
    printed = re.findall(r"\n  2021-\S+ +(\S+) ", found.summary())
    assert [float(cell.replace(",", "")) for cell in printed] == values(found).tolist()
    assert len(set(map(len, printed))) == 1
    assert "settings, for its increases" in found.summary()
    found.report(tmp_path / "total.html")
    assert "increase in total" in (tmp_path / "total.html").read_text(encoding="utf-8")
