import pickle
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import glassfit
from glassfit import AdditiveClassifier, AdditiveRegressor, GlassfitError

KNOTS = {
    "check_sample_weight_equivalence_on_dense_data": "knots are placed by rows, whatever they weigh"
}


@parametrize_with_checks(
    [AdditiveRegressor(), AdditiveClassifier()], expected_failed_checks=lambda _: KNOTS
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def flats():
    """A column of each sort, and a target to which each adds its own part."""
    rng, n = np.random.default_rng(0), 400
    size, lift, day = rng.uniform(30, 90, n), rng.random(n) < 0.5, rng.integers(400, size=n)
    town, zone = rng.choice(["Brig", "Chur", None], n), rng.choice([7, 8, 9], n)
    notes = [" ".join(rng.choice([f"w{i}" for i in range(30)], 5)) for _ in range(n)]
    extras = [";".join(rng.permutation(["pool", "shed", "yard", "gym"])[:2]) for _ in range(n)]
    y = size / 20 + lift + day / 200 + (town == "Brig") + (zone == 8) + rng.normal(0, 0.1, n)
    y += [("w7" in n.split()) + ("pool" in e) for n, e in zip(notes, extras, strict=True)]
    days = [date(2020, 1, 1) + timedelta(days=int(d)) for d in day]
    columns = {"size": size, "lift": lift, "day": days, "town": town.tolist(), "zone": zone}
    frame = pl.DataFrame(columns | {"notes": notes, "extras": extras})
    frame = frame.with_columns(pl.col("zone").cast(pl.String).cast(pl.Categorical))
    return frame, y, AdditiveRegressor(pairs=0).fit(frame, y)


def as_pandas(frame):
    return pd.DataFrame(frame.to_dict(as_series=False)).astype({"zone": int})


def test_each_sort_of_column_gets_its_sort_of_term(flats):
    frame, y, model = flats
    kinds = {term["columns"][0]: term["kind"] for term in reversed(model.terms_.values())}
    assert kinds == (
        dict.fromkeys(["size", "lift", "day"], "curve")
        | dict.fromkeys(["town", "zone"], "levels")
        | dict.fromkeys(["notes", "extras"], "words")
    )
    assert np.std(model.predict(frame) - y) < 0.11
    assert model.certificate_.proved
    assert model.certificate_.degrees_of_freedom.keys() == model.terms_.keys()
    assert model.intercept_ < y.mean()  # words add to it, and the other terms are centred


@pytest.mark.parametrize(
    "types", [{}, {"size": "Float64", "lift": "boolean", "day": "datetime64[s]", "town": "string"}]
)
def test_pandas_gives_what_polars_gives(flats, types):
    frame, y, model = flats
    other = as_pandas(frame).astype({"zone": "category"} | types)
    assert_allclose(clone(model).fit(other, y).predict(other), model.predict(frame), atol=1e-3)
    assert_array_equal(model.predict(other), model.predict(frame))


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_pandas_columns_held_in_arrow_give_what_polars_gives(flats, zone):
    frame, _, model = flats
    day = pl.col("day").cast(pl.Datetime).dt.replace_time_zone(zone) if zone else "day"
    frame = frame.with_columns(day).select(pl.when(pl.int_range(pl.len()) > 3).then(pl.all()))
    other = frame.to_pandas(use_pyarrow_extension_array=True)
    assert_array_equal(model.predict(other), model.predict(frame))


def test_a_query_is_read_as_the_training_rows_were(flats):
    frame, _, model = flats
    assert_array_equal(
        model.predict(as_pandas(frame).astype({"zone": float})), model.predict(frame)
    )
    zoned = pl.col("day").cast(pl.Datetime).dt.replace_time_zone("Asia/Tokyo")
    assert_array_equal(model.predict(frame.with_columns(zoned)), model.predict(frame))
    typed_blanks = frame.clear(1)
    blanks = pd.DataFrame(dict.fromkeys(frame.columns, (np.nan,)))
    assert_array_equal(model.predict(blanks), model.predict(typed_blanks))
    assert np.isfinite(model.predict(typed_blanks)).all()


def test_lists_may_mix_numbers_labels_dates_and_blanks():
    rows = [[i % 5 or None, "ab"[i % 2], datetime(2020, 1, 1 + i % 3)] for i in range(60)]
    y = [(x or 9) + 3 * (label == "a") + day.day for x, label, day in rows]
    assert_allclose(AdditiveRegressor().fit(rows, y).predict(rows), y, atol=0.01)


def test_it_survives_pickling_and_saving(flats, tmp_path):
    frame, y, regressor = flats
    rates = AdditiveRegressor(exposure="size", increasing=["lift"], pairs=0)
    classifier = AdditiveClassifier().fit(frame[:, :4], np.array(list("abc"))[y.astype(int) % 3])
    for model in (regressor, rates.fit(frame[:, :2], y), classifier):
        glassfit.save(model, tmp_path / "model")
        rows = frame[:, : model.n_features_in_]
        for copy in (glassfit.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
            assert_array_equal(copy.predict(rows), model.predict(rows))
            assert copy.get_params() == model.get_params()
            assert (copy.terms_, copy.certificate_) == (model.terms_, model.certificate_)


def test_a_model_whose_parts_disagree_is_not_saved(flats, tmp_path):
    model = pickle.loads(pickle.dumps(flats[2]))
    model._kinds[0] = "label"
    with pytest.raises(GlassfitError, match="do not fit together"):
        glassfit.save(model, tmp_path / "model")


def test_the_answer_is_proportional_to_the_exposure():
    rng = np.random.default_rng(0)
    X = rng.uniform(0.1, 2, (1000, 2))
    model = AdditiveRegressor(exposure=-1).fit(X, rng.poisson(X[:, 1] * np.exp(X[:, 0])))
    none, one, ten = model.predict([[1, 0], [1, 1], [1, 10]])
    assert (none, ten) == pytest.approx((0, 10 * one))
    assert one == pytest.approx(np.e, rel=0.05)
    with pytest.raises(GlassfitError, match="0 or more in every row, but has the value nan"):
        model.predict([[1, np.nan]])


FEW = pl.DataFrame({"size": [1.0, 2, 0], "age": [1, 2, 3], "town": ["a", "b", "a"]})


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (AdditiveRegressor(pairs=-1), [1, 2, 3], "pairs is -1"),
        (AdditiveRegressor(family="poison"), [1, 2, 3], 'Did you mean "poisson"'),
        (AdditiveRegressor(family="gamma"), [1, 0, 3], 'family="gamma" needs amounts above 0'),
        (AdditiveRegressor(increasing="sise"), [1, 2, 3], 'increasing names "sise".*mean "size"'),
        (AdditiveRegressor(decreasing=[3]), [1, 2, 3], "by position from 0 to 2"),
        (AdditiveRegressor(decreasing=[True]), [1, 2, 3], "by name, or by position"),
        (AdditiveRegressor(increasing="town"), [1, 2, 3], '"town" cannot be increasing'),
        (AdditiveRegressor(increasing=0, decreasing="size"), [1, 2, 3], "cannot be both"),
        (AdditiveRegressor(exposure="size"), [1, 2, 3], "above 0 in every row"),
        (AdditiveRegressor(exposure="town"), [1, 2, 3], "must hold numbers"),
        (AdditiveRegressor(exposure=[0, 1]), [1, 2, 3], "must be one column"),
        (AdditiveRegressor(exposure="age"), [1, -2, 3], "exposure needs amounts of 0 or more"),
        (AdditiveRegressor(exposure="age", family="gaussian"), [1, 2, 3], "takes a log link"),
        (AdditiveRegressor(), ["a", "b", "a"], "use AdditiveClassifier"),
        (AdditiveRegressor(), [1, None, 3], "y has the value nan"),
        (AdditiveClassifier(), ["a", None, "b"], "y has a blank"),
        (AdditiveClassifier(), ["a", "a", "a"], "only one class"),
        (AdditiveClassifier(increasing="age"), ["a", "b", "c"], "two classes, not 3"),
    ],
)
def test_a_bad_request_is_explained(model, y, message):
    with pytest.raises(GlassfitError, match=message):
        model.fit(FEW, y)


def test_a_bad_column_is_named():
    model = AdditiveRegressor().fit(FEW, [1, 2, 3])
    with pytest.raises(GlassfitError, match='"age" held numbers in fit, but now holds labels'):
        model.predict(FEW.with_columns(age=pl.lit("old")))
    with pytest.raises(GlassfitError, match='infinity in row 2 of "size"'):
        model.predict(FEW.with_columns(size=1 / pl.col("size")))
    with pytest.raises(ValueError, match="same order"):
        model.predict(FEW[:, ::-1])
    with pytest.raises(TypeError, match='"town" holds a list'):
        model.fit(FEW.with_columns(pl.col("town").str.split(";")), [1, 2, 3])
