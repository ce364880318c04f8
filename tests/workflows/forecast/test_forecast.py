"""`forecast` from a table to its rows, findings and page."""

import json
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit import GlassfitError

MONTHS = pl.date_range(date(2010, 1, 1), date(2029, 12, 1), "1mo", eager=True)


def monthly(y, **columns):
    return pl.DataFrame({"month": MONTHS[: len(y)], "y": np.asarray(y, float), **columns})


def forecast(table, horizon=6, **options):
    return glassfit.forecast(table, target="y", time="month", horizon=horizon, **options)


def said(found):
    return {finding.code: finding.message for finding in found.findings}


@pytest.fixture(scope="module")
def shop():
    """Sales fall by 8 for each unit of price, and rise by 25 in a promotion."""
    random, t = np.random.default_rng(0), np.arange(90)
    price, promoted = random.uniform(8, 12, 90), random.random(90) < 0.2
    y = 200 + t / 2 + 15 * np.sin(np.pi * t / 6) - 8 * price + 25 * promoted
    offer = [("promotion" if on else None) for on in promoted]
    return monthly(y + random.normal(size=90), price=price, offer=offer)


def test_drivers_are_used_only_when_their_future_is_given(shop):
    past, later = shop.head(84), shop.tail(6)
    blind = forecast(past)
    assert '"price" and "offer"' in said(blind)["unused_columns"]
    assert blind.table.equals(forecast(past["month", "y"]).table)
    found = forecast(past, future=later.drop("y"))
    assert found.table["forecast"].to_numpy() == pytest.approx(later["y"].to_numpy(), abs=3)
    changes = [effect["change"] for effect in found.result["drivers"]]
    assert changes == pytest.approx([-8, 25], rel=0.05)
    assert found.findings == []


def test_the_target_in_the_future_table_is_not_read(shop):
    past, later = shop.head(84), shop.tail(6)
    found = forecast(past, future=later.with_columns(y=1e6))
    assert found.table.equals(forecast(past, future=later.drop("y")).table)
    assert '"y"' in said(found)["unused_future_columns"]


def test_one_table_may_hold_the_past_and_the_future(shop):
    table = shop.with_columns(y=pl.when(pl.int_range(90) < 84).then("y"))
    apart = forecast(shop.head(84), future=shop.tail(6))
    assert forecast(table, future=table).table.equals(apart.table)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda later: later.head(5), "no row for 2017-06-01"),
        (lambda later: pl.concat([later, later]), "more than one row for 2017-01-01"),
        (lambda later: later["month", "y"], 'has no driver.* "price" and "offer"'),
        (lambda later: later.with_columns(price=None), 'no number for "price"'),
    ],
)
def test_an_incomplete_future_is_refused(shop, change, message):
    with pytest.raises(GlassfitError, match=message):
        forecast(shop.head(84), future=change(shop.tail(6)))


def test_a_driver_beyond_its_history_is_pointed_out(shop):
    past = shop.head(84).with_columns(tax=0.1)
    usual = forecast(past, future=shop.tail(6).with_columns(tax=0.1))
    found = forecast(past, future=shop.tail(6).with_columns(tax=0.2))
    assert "was always 0.1" in said(found)["unseen_driver"]
    assert found.table["forecast"].to_numpy() == pytest.approx(usual.table["forecast"].to_numpy())


@pytest.mark.parametrize("logged", [False, True])
def test_a_driver_far_out_widens_the_interval_to_take_in_an_effect_that_levels_off(shop, logged):
    shop = shop.with_columns(y=(pl.col("y") / 40).exp()) if logged else shop
    low, high = shop["price"][:84].min(), shop["price"][:84].max()
    edge = high + (high - low) / 4
    near, far = (
        forecast(shop.head(84), future=shop.tail(6).with_columns(price=np.array(prices))).table
        for prices in ([edge] * 6, [edge, edge, edge, 20.0, edge, edge])
    )
    assert far[:3].equals(near[:3])
    assert far["upper"][3] > near["forecast"][3] > near["lower"][3] > far["forecast"][3]
    assert far["upper"][3] < 1.2 * near["upper"][3]


def test_hours_get_the_seasons_of_the_day_and_the_week_and_a_bent_driver():
    random, count = np.random.default_rng(0), 24 * 7 * 6
    times = pl.Series([datetime(2024, 1, 1) + timedelta(hours=hour) for hour in range(count)])
    warmth = random.uniform(0, 30, count)
    y = 100 + 20 * np.sin(np.pi * np.arange(count) / 12) - 30 * (times.dt.weekday() > 5).to_numpy()
    y += 2 * np.maximum(10 - warmth, 0) + 3 * np.maximum(warmth - 20, 0)
    table = pl.DataFrame({"month": times, "y": y + random.normal(size=count), "warmth": warmth})
    found = forecast(table.head(-72), 72, future=table.tail(72))
    assert [season["period"] for season in found.result["seasons"]] == [24, 168]
    assert np.abs(found.table["forecast"].to_numpy() - y[-72:]).mean() < 1


def test_days_get_the_season_of_the_year():
    t = np.arange(1200)
    y = 100 + 30 * np.sin(2 * np.pi * t / 365.25) + 10 * (t % 7 == 0)
    days = [date(2020, 1, 1) + timedelta(int(day)) for day in t[:1100]]
    noisy = y[:1100] + np.random.default_rng(0).normal(0, 3, 1100)
    found = forecast({"month": days, "y": noisy}, 100)
    assert [season["period"] for season in found.result["seasons"]] == [7, 365]
    assert np.abs(found.table["forecast"].to_numpy() - y[1100:]).mean() < 1.5


@pytest.mark.parametrize(
    "y", [np.random.default_rng(0).poisson(0.2, 60), np.linspace(100, 1, 60), np.zeros(60)]
)
def test_what_was_never_negative_stays_so(y):
    rows = forecast(monthly(y), 24).table
    assert (rows["lower"] >= 0).all()
    assert ((rows["lower"] <= rows["forecast"]) & (rows["forecast"] <= rows["upper"])).all()


def test_rare_demand_is_forecast_as_its_rate():
    demands = np.random.default_rng(3).poisson(0.3, (10, 120))
    table = pl.concat(monthly(y).with_columns(part=part) for part, y in enumerate(demands))
    found = forecast(table, by="part")
    assert ((found.table["forecast"] - 0.3) ** 2).mean() < 0.12**2
    assert "mostly_zero" in said(found)


def test_lumpy_demand_is_neither_outliers_nor_a_level():
    random = np.random.default_rng(0)
    demands = (random.random((12, 130)) < 0.05) * random.integers(1, 9, (12, 130))
    table = pl.concat(monthly(y).with_columns(part=part) for part, y in enumerate(demands))
    found = forecast(table, 6, by="part")
    assert 0 < found.table["forecast"].min() < found.table["forecast"].max() < 1.2
    assert found.table["forecast"].mean() == pytest.approx(demands.mean(), rel=0.3)
    assert found.table["upper"].max() < 16
    assert not {"outliers", "unfinished_period"} & set(said(found))


@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_units_do_not_matter(shop, unit):
    plain, scaled = (forecast(monthly(shop["y"] * u)).table.drop("month") for u in (1, unit))
    assert scaled.to_numpy() / unit == pytest.approx(plain.to_numpy())


def test_intervals_widen_and_cover_what_they_claim():
    random, t = np.random.default_rng(0), np.arange(66)
    noise = random.normal(size=(120, 66))
    y = np.vstack([noise[:60].cumsum(axis=1), noise[60:] + 3 * np.sin(np.pi * t / 6)])
    table = pl.concat(monthly(row[:60]).with_columns(key=key) for key, row in enumerate(y))
    rows = forecast(table, by="key").table
    lower, upper = (rows[name].to_numpy().reshape(120, 6) for name in ("lower", "upper"))
    assert (np.diff(upper - lower) > 0).all()
    assert 0.85 <= np.mean((lower <= y[:, 60:]) & (y[:, 60:] <= upper)) <= 0.95
    half = forecast(monthly(y[0, :60]), interval=0.5).table
    assert 0.25 < (half["upper"] - half["lower"])[0] / (upper - lower)[0, 0] < 0.55


def test_a_few_values_near_zero_do_not_blow_the_interval_up():
    random = np.random.default_rng(0)
    y = np.exp(random.normal(0, 0.8, 100).cumsum() / 2 + random.normal(0, 1, 100))
    y[-3:] = y.max()
    found = forecast(monthly(y), 18)
    assert found.result["log"]
    assert found.table["upper"].max() < 3 * max(y.max(), found.table["forecast"].max())


@pytest.mark.parametrize("count", [2, 3, 6, 11, 15, 23])
def test_a_short_history_gets_a_baseline_and_a_finding(count):
    found = forecast(monthly(50 + np.random.default_rng(0).normal(size=count)))
    assert found.result["chosen"]["name"] in ("last value", "seasonal naive", "drift", "average")
    assert "short_history" in said(found)
    assert (found.table["upper"] > found.table["lower"]).all()
    assert found._repr_html_().startswith("<iframe")


def test_a_horizon_past_what_can_be_tested_is_pointed_out(shop):
    found = forecast(shop["month", "y"], 120)
    assert f"only {found.result['backtest']['horizon']} months" in said(found)["long_horizon"]
    assert found.table.height == 120


def test_the_verdict_s_baseline_is_last_year_repeated(shop):
    result = forecast(shop).result
    y, backtest = shop["y"].to_numpy(), result["backtest"]
    starts = [MONTHS.index_of(date.fromisoformat(day)) + 1 for day in backtest["origins"]]
    errors = [y[at : at + 6] - y[at - 12 : at - 6] for at in starts]
    assert backtest["baseline_rmse"] == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert f"against {backtest['baseline_rmse']:.3g}." in result["verdict"]
    saved = 1 - backtest["rmse"] / backtest["baseline_rmse"]
    assert f"about {saved:.0%} closer than repeating last year" in result["verdict"]


@pytest.fixture(scope="module")
def panel(shop):
    good = shop["month", "y"]
    parts = {
        "good": good,
        "=new<b>": good.tail(1),
        "ended": good.head(40),
        "doubled": pl.concat([good, good]),
        "blank": good.with_columns(y=pl.lit(None, pl.Float64)),
        "flat": good.with_columns(y=7.0),
    }
    return pl.concat(part.with_columns(shop=pl.lit(key)) for key, part in parts.items())


def test_a_short_or_broken_series_does_not_stop_the_rest(panel, shop):
    found = forecast(panel, by="shop")
    assert found.table.columns == ["month", "shop", "forecast", "lower", "upper"]
    rows = found.table.partition_by("shop", as_dict=True, include_key=False)
    assert list(rows) == [("good",), ("=new<b>",), ("ended",), ("flat",)]
    assert rows["good",].equals(forecast(shop).table)
    assert rows["flat",].drop("month").to_numpy() == pytest.approx(7)
    assert [one["key"] for one in found.result["skipped"]] == ["doubled", "blank"]
    assert '"ended"' in said(found)["ended_early"]
    assert '"=new<b>"' in said(found)["short_history"]


def test_each_series_takes_its_own_future(shop):
    both = pl.concat([shop.with_columns(key=1), shop.with_columns(key=2)])
    past, later = (
        both.filter(pl.col("month") < MONTHS[84]),
        both.filter(pl.col("month") >= MONTHS[84]),
    )
    dearer = later.with_columns(pl.col("price") + pl.col("key") - 1)
    first, second = forecast(past, by="key", future=dearer).table.partition_by("key")
    assert (second["forecast"] - first["forecast"]).to_numpy() == pytest.approx(-8, abs=0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 0}, "`horizon` is 0"),
        ({"horizon": 10**9}, "from 1 to 10,000"),
        ({"interval": 90}, "such as 0.9"),
        ({"target": "offer"}, "Only numbers"),
        ({"target": "prise"}, 'Did you mean "price"'),
        ({"by": "month"}, "different columns"),
    ],
)
def test_bad_options_are_named(shop, options, message):
    with pytest.raises(GlassfitError, match=message):
        glassfit.forecast(shop, **{"target": "y", "time": "month", "horizon": 3} | options)


FLAGS = ("--target", "y", "--time", "month", "--horizon", 6)


def test_the_command_writes_rows_and_a_page(cli, shop, tmp_path, open_page):
    shop.head(84).write_csv(tmp_path / "shop.csv")
    shop.tail(6).drop("y").write_csv(tmp_path / "plan.csv")
    run = cli("forecast", "shop.csv", *FLAGS, "--future", "plan.csv")
    assert "* history   o forecast   : 90% interval" in run.out
    rows = pl.read_csv(tmp_path / "shop-forecast.csv", try_parse_dates=True)
    assert rows.equals(forecast("shop.csv", future="plan.csv").table)
    text = open_page(tmp_path / "shop-forecast.html").inner_text("body")
    titles = ["History and forecast", "Trend", "Season of the year", "Driver: price", "Past forec"]
    assert sorted(titles, key=text.index) == titles
    refused = cli("forecast", "shop.csv", *FLAGS, "--future", "plan.csv", "--out", "plan.csv")
    assert "plan.csv is an input" in refused.err


def test_the_command_s_json_for_many_series(cli, panel, tmp_path):
    panel.write_parquet(tmp_path / "all.parquet")
    result = cli("forecast", "all.parquet", *FLAGS, "--by", "shop", "--json").json
    assert {"chosen", "leaderboard", "backtest", "findings"} <= set(result)
    assert sum(result["chosen"]["counts"].values()) == len(result["series"]) == 4
    assert "'=new<b>" in (tmp_path / "all-forecast.csv").read_text()
    assert "new<b>" not in (tmp_path / "all-forecast.html").read_text()


def test_the_public_series_beat_the_seasonal_naive_forecast(shared_data):
    ratios = []
    for entry in json.loads((shared_data / "series/index.json").read_text()):
        table, period = pl.read_csv(shared_data / "series" / entry["file"]), entry["period"]
        found = glassfit.forecast(table.head(-period), entry["target"], entry["time"], period)
        before, actual = table[entry["target"]].tail(2 * period).to_numpy().reshape(2, -1)
        ours = found.table["forecast"].to_numpy()
        ratios.append(np.abs(ours - actual).mean() / np.abs(before - actual).mean())
    assert np.exp(np.log(ratios).mean()) < 0.85


def test_a_pandas_series_in_time_is_a_column(shop):
    series = shop.to_pandas().set_index("month")["y"]
    assert forecast(series).table["forecast"].equals(forecast(shop["month", "y"]).table["forecast"])


def test_a_driver_that_never_moved_is_given_no_effect(shop):
    later = shop.tail(6).select("month", "price", law=1)
    summary = forecast(shop.head(84).with_columns(law=0), future=later).summary()
    assert [line.split()[0] for line in summary.splitlines() if "1 more" in line] == ["price"]
