from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from glassfit.core.diagnostics import GlassfitError
from glassfit.model.features.choice import choose_features
from glassfit.model.features.encoder import MOST_LEVELS, Encoder
from glassfit.tables.reader import read


def names(encoder):
    return [label for variable in encoder.variables for label in variable.labels]


def days(count, step=1.0):
    return [datetime(2020, 1, 6) + timedelta(days=step * i) for i in range(count)]


def test_a_blank_becomes_the_training_median():
    encoder, X = Encoder.learn(pl.DataFrame({"x": [1.0, 2.0, 9.0, None]}))
    assert_array_equal(X, [[1], [2], [9], [2]])
    assert_array_equal(encoder.transform(pl.DataFrame({"x": [None, 100.0]})), [[2], [100]])


def test_columns_blank_in_the_same_rows_share_one_flag():
    column = [None] * 6 + [1.0, 2.0, 3.0]
    encoder, X = Encoder.learn(pl.DataFrame({"a": column, "b": column}))
    assert names(encoder) == ["a", "b", "a is missing"]
    assert_array_equal(X[:, 2], [1] * 6 + [0] * 3)


@pytest.mark.parametrize("unit", [1e-200, 1.0, 1e200])
def test_numbers_are_standardised_in_any_unit_with_the_row_weights(unit):
    encoder, X = Encoder.learn(pl.DataFrame({"x": [0.0, 4 * unit]}), np.array([3.0, 1.0]))
    assert_allclose(encoder.standardize(X)[:, 0], [-1 / 3**0.5, 3**0.5])


def test_an_unseen_category_is_the_average_row_and_not_another_level():
    encoder, _ = Encoder.learn(pl.DataFrame({"city": ["Rome"] * 3 + ["Oslo"]}))
    assert names(encoder) == ["city = Oslo", "city = Rome"]
    X = encoder.transform(pl.DataFrame({"city": ["Lima", None, "Rome"]}))
    assert_array_equal(X, [[0.25, 0.75], [0.25, 0.75], [0, 1]])


def test_a_common_blank_is_a_category_of_its_own():
    encoder, X = Encoder.learn(pl.DataFrame({"c": ["a"] * 7 + [None] * 5}))
    assert names(encoder) == ["c = a", "c = (missing)"]
    assert_array_equal(X.sum(axis=0), [7, 5])


def test_very_many_categories_give_a_bounded_matrix():
    encoder, X = Encoder.learn(pl.DataFrame({"zip": [f"z{i % 3000}" for i in range(9000)]}))
    assert X.shape == (9000, MOST_LEVELS + 1)
    assert_array_equal(X.sum(axis=1), 1)
    assert encoder.transform(pl.DataFrame({"zip": ["new"]}))[0, -1] == 1


def test_only_skewed_columns_are_logged_and_any_query_stays_finite():
    even = np.linspace(0, 6, 50)
    frame = pl.DataFrame({"skewed": np.exp(even), "even": even, "counts": np.expm1(even).round()})
    encoder, X = Encoder.learn(frame, log_skewed=True)
    assert names(encoder) == ["log(skewed)", "even", "log(counts + 1)"]
    assert_allclose(X[:, 0], even)
    assert np.isfinite(encoder.transform(frame * -1)).all()


def test_a_whole_number_between_two_levels_takes_a_part_of_each():
    encoder, _ = Encoder.learn(
        pl.DataFrame({"cylinders": [4.0, 6.0, 8.0]}), as_levels=["cylinders"]
    )
    X = encoder.transform(pl.DataFrame({"cylinders": [6.0, 7.0, 12.0]}))
    assert_array_equal(X, [[0, 1, 0], [0, 0.5, 0.5], [0, 0, 1]])


def test_daily_dates_give_a_trend_a_season_and_the_weekday():
    encoder, X = Encoder.learn(pl.DataFrame({"day": days(800)}))
    column = dict(zip(names(encoder), X.T, strict=True))
    assert_allclose(column["day: years since 2020-01-06"][731], 2, atol=0.01)
    assert_allclose(column["day: sin of year"][:60], column["day: sin of year"][365:425], atol=0.01)
    assert_array_equal(np.flatnonzero(column["day = Monday"]), range(0, 800, 7))


@pytest.mark.parametrize(
    ("dates", "cycles"),
    [(days(30, 365), set()), (days(40, 30), {"year"}), (days(100, 1 / 24), {"day"})],
)
def test_dates_give_only_the_cycles_that_they_go_round(dates, cycles):
    encoder, _ = Encoder.learn(pl.DataFrame({"t": dates}))
    assert {c for c in ("year", "day") if f"t: sin of {c}" in names(encoder)} == cycles
    assert "t = Monday" not in names(encoder)


def test_useless_columns_are_set_aside_with_a_finding():
    rows = range(60)
    table = read(
        {
            "id": [f"A{i:04d}" for i in rows],
            "same": [1] * 60,
            "ticked": ["x" if i % 3 else None for i in rows],
            "x": [i * 0.37 % 5 for i in rows],
        }
    )
    usable, findings = choose_features(table)
    assert usable == ["ticked", "x"]
    assert {f.code: f.columns for f in findings} == {
        "id_column": ("id",),
        "constant_column": ("same",),
    }
    with pytest.raises(GlassfitError, match="no column to learn from"):
        choose_features(table, drop=["X", "ticked"])
