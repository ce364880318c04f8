import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit.core.diagnostics import collect_warnings
from glassfit.predict.drift import FALSE_ALARMS, Drift
from glassfit.predict.shift import chance
from glassfit.predict.training_rows import _dealt, _hashes, fingerprint
from glassfit.workflows.fit.summaries import summaries

RELEASED = Path(__file__).parents[1] / "released" / "format-1"
KINDS = [
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.lognormal(size=n) * (rng.random(n) < 0.1),
    lambda rng, n: rng.poisson(2, n) * 1.0,
    lambda rng, n: np.where(rng.random(n) < 0.1, np.nan, rng.random(n)),
    lambda rng, n: pl.Series(rng.choice(4, n, p=[0.6, 0.3, 0.09, 0.01])).cast(str),
    lambda rng, n: pl.Series(rng.zipf(1.3, n)).cast(str),
]


def mixed(rng, rows, width):
    columns = {f"c{j}": KINDS[j % len(KINDS)](rng, rows) for j in range(width)}
    return pl.DataFrame(columns, nan_to_null=True)


def flagged(training, new, units=None):
    model = SimpleNamespace(columns=training.columns, parts=[], named_levels={})
    return [
        s.column
        for s in summaries(model, training, units)
        if chance(s, len(training), s.shares_in(new[s.column]), len(new)) * new.width < FALSE_ALARMS
    ]


def customers(rows, seed):
    rng = np.random.default_rng(seed)
    tenure, fee = rng.integers(1, 60, rows), rng.normal(50, 10, rows)
    plan = rng.choice(["monthly", "yearly"], rows, p=[0.7, 0.3])
    spend = 4 * tenure + 2 * fee + 30 * (plan == "yearly") + rng.normal(0, 5, rows)
    return pl.DataFrame({"tenure": tenure, "fee": fee, "plan": plan, "spend": spend})


@pytest.fixture(scope="module")
def model():
    return glassfit.fit(customers(1000, 0), "spend", models="linear", transform="none")


def drift(model, *parts):
    watch = Drift(model._fitted)
    for part in parts:
        frame = part.drop("spend").cast({"tenure": float})
        watch.add(frame, model._fitted.model.predict(frame))
    return watch.findings()


def found(result, code):
    return [finding for finding in result["findings"] if finding["code"] == code]


@pytest.mark.parametrize(("rows", "tries"), [(50, 200), (50_000, 40)])
def test_fresh_rows_seldom_raise_it(model, rows, tries):
    alarms = [bool(drift(model, customers(rows, seed + 1))) for seed in range(tries)]
    assert np.mean(alarms) < 0.05


@pytest.mark.parametrize(
    ("trained", "rows", "width"), [(10, 5000, 6), (30, 50, 6), (30, 5000, 48), (1000, 50, 48)]
)
def test_nor_with_a_small_training_table_or_many_columns(trained, rows, width):
    rng = np.random.default_rng(0)
    new = mixed(rng, 10_000, width)
    tries = ((mixed(rng, trained, width), new.sample(rows, seed=seed)) for seed in range(80))
    assert np.mean([bool(flagged(*pair)) for pair in tries]) < 0.05


def test_nor_when_rows_come_in_groups():
    rng, units = np.random.default_rng(0), np.arange(40).repeat(20)

    def patients():
        return pl.DataFrame({"age": rng.normal(size=40)[units], "dose": rng.normal(size=800)})

    assert np.mean([bool(flagged(patients(), patients(), units)) for _ in range(100)]) < 0.05
    assert flagged(patients(), patients().with_columns(pl.col("dose") + 0.4), units) == ["dose"]


def test_fifty_rows_show_a_move_of_one_deviation():
    rng = np.random.default_rng(0)
    tries = ((mixed(rng, 1000, 6), mixed(rng, 50, 6)) for _ in range(50))
    hits = ["c0" in flagged(old, new.with_columns(pl.col("c0") + 1)) for old, new in tries]
    assert np.mean(hits) > 0.9


def test_tenure_in_years_is_named_with_what_it_did_to_the_predictions(model):
    months = customers(400, 1)
    years = months.with_columns(pl.col("tenure") / 12)
    (finding,) = found(model.evaluate(years), "drift")
    assert finding["columns"] == ["tenure"]
    moved = re.search(r"is typically 2\.\d+ \(3\d in training\): spend − (\d+)", finding["message"])
    expected = 4 * (customers(1000, 0)["tenure"].mean() - years["tenure"].mean())
    assert float(moved[1]) == pytest.approx(expected, abs=1)
    with pytest.warns(glassfit.GlassfitWarning, match="unlike the training rows"):
        mean = model.predict(years)["prediction"].mean()
    assert f"the mean prediction is {mean:.4g}, against" in finding["message"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            pl.lit("yearly").alias("plan"),
            r'"plan" is "\w+" in (0|100)% of rows \(\d\d% in training',
        ),
        (pl.col("plan") + "ish", r'"plan" is rare or new in 100% of rows \(0% in training'),
        (pl.when(pl.col("tenure") > 20).then("fee"), r'"fee" is blank in 3\d% of rows \(0% in'),
        (pl.lit(None, float).alias("fee"), r'"fee" is blank in 100% of rows'),
        ((pl.col("fee") - 50) * 3 + 50, r'"fee" is over [\d.]+ in \d+% of rows \(\d+% in training'),
    ],
)
def test_each_kind_of_change_is_told_as_what_it_is(model, change, expected):
    (finding,) = drift(model, customers(500, 1).with_columns(change))
    assert len(finding.columns) == 1
    assert re.search(expected, finding.message), finding.message


def test_the_column_that_moved_the_predictions_most_comes_first(model):
    new = customers(500, 1).with_columns(pl.col("tenure") + 8, pl.col("fee") + 40)
    assert drift(model, new)[0].columns == ("fee", "tenure")


def test_a_stream_gives_what_its_rows_give_together(model):
    late = customers(6000, 2).with_columns(pl.col("fee") + 15)
    rows = pl.concat([customers(6000, 1), late])
    (whole,) = drift(model, rows)
    assert drift(model, *rows.iter_slices(700)) == [whole]
    assert float(re.search(r"spend \+ ([\d.]+)", whole.message)[1]) == pytest.approx(15, abs=1.5)


def test_the_command_reports_it_but_not_for_a_few_rows(model, cli):
    model.save("model.glassfit")
    for rows in (5, 60):
        customers(rows, 1).with_columns(pl.col("fee") * 100).write_csv("new.csv")
        assert ("[drift]" in cli("predict", "model.glassfit", "new.csv").err) == (rows == 60)


def test_later_times_are_no_drift():
    def weeks(start):
        return customers(200, start).with_columns(
            week=pl.int_range(start, start + 200), spend=pl.col("spend") + pl.int_range(200)
        )

    model = glassfit.fit(weeks(0), "spend", models="linear", time="week", transform="none")
    assert "week" in model.result["features"]
    assert not found(model.evaluate(weeks(200)), "drift")


def test_format_1_kept_nothing_to_compare_with():
    rows = pl.read_parquet(RELEASED / "rows.parquet").with_columns(pl.col("age") * 100)
    with collect_warnings():
        result = glassfit.load(RELEASED / "linear-amount.glassfit").evaluate(rows)
    assert found(result, "out_of_range")
    assert not found(result, "drift")


def test_the_training_rows_are_recognised_in_any_order_or_in_part(model):
    def message(rows):
        return "".join(f["message"] for f in found(model.evaluate(rows), "training_rows"))

    training = customers(1000, 0)
    assert message(training.reverse()).startswith("These are the rows that the model learned from")
    assert re.match("(Most or all|About [89]0%) of these rows", message(training[:100]))
    assert re.match("About 50% ", message(pl.concat([training, customers(1000, 1)])))
    assert message(customers(1000, 1)) == ""


def test_one_row_cannot_be_confirmed_as_a_training_row():
    def best_guess(seed):
        rows, others = customers(1000, seed), customers(1000, seed + 1)
        _, slots, tallies = fingerprint(rows, np.zeros(1000))
        places, signs = _dealt(_hashes(pl.concat([rows, others]), np.zeros(2000)), slots)
        agreement = signs * tallies[places]
        return max(np.mean((agreement > cut) == (np.arange(2000) < 1000)) for cut in range(-3, 4))

    assert max(map(best_guess, range(3))) < 0.7


def test_rows_that_repeat_by_chance_are_not_taken_for_the_training_rows():
    def dice(seed):
        a, b = np.random.default_rng(seed).integers(1, 7, (2, 200))
        return {"a": a, "b": b, "y": a + b / 2}

    model = glassfit.fit(dice(0), "y", models="linear", transform="none")
    assert not found(model.evaluate(dice(1)), "training_rows")
    assert found(model.evaluate(dice(0)), "training_rows")


def test_a_what_if_grid_is_no_drift(model):
    grid = customers(50, 1).with_columns(fee=np.linspace(0, 100, 50), tenure=3)
    assert drift(model, grid)
    assert not drift(model, grid.with_columns(plan=pl.lit("yearly")))
