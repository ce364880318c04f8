import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from glassfit.core.diagnostics import collect_warnings
from glassfit.selection.families import family as family_named
from glassfit.selection.metrics import metrics_for
from glassfit.selection.pipeline import ModelSpec, Preparation, fit_spec
from glassfit.selection.splits import holdout
from glassfit.selection.validation import Validation

EVERYTHING = Preparation(log_target=True, log_inputs=True, integer_categories=True)


@pytest.fixture
def mixed(dataset_of):
    def build(n_classes):
        rng = np.random.default_rng(0)
        size, rooms = rng.lognormal(size=130), rng.integers(1, 5, 130).astype(float)
        y = np.exp(np.log(size) / 2 + rooms / 5 + rng.normal(0, 0.4, 130))
        return dataset_of(
            y.argsort().argsort() * n_classes // 130 if n_classes else y,
            w=rng.uniform(0.5, 1.5, 130),
            size=pl.Series(size).scatter(range(8), None),
            rooms=rooms,
            city=rng.choice(["Rome", "Oslo", "Lima"], 130),
        )

    return build


@pytest.mark.parametrize("family", ["baseline", "linear", "polynomial", "spline", "knn", "mlp"])
@pytest.mark.parametrize(
    ("n_classes", "preparation"),
    [(0, Preparation()), (0, EVERYTHING), (2, Preparation()), (3, Preparation(log_inputs=True))],
)
def test_a_path_equals_refitting_each_setting(mixed, family, n_classes, preparation):
    dataset = mixed(n_classes)
    train, test = split = holdout(dataset, 0.25)
    validation = Validation(dataset, [split], metrics_for(dataset)[0])
    candidates = list(validation.candidates(family_named(family), preparation))
    # A logistic path stops when the loss has settled, a little short of the certified optimum.
    tolerance = 2e-3 if n_classes and family != "knn" else 1e-5
    for candidate in [*candidates[:: 1 + len(candidates) // 12], candidates[-1]]:
        with collect_warnings():
            refitted = fit_spec(candidate.spec, dataset.take(train))
        expected = refitted.predict(dataset.frame[test])
        assert_allclose(candidate.predictions, expected, rtol=1e-5, atol=tolerance)


@pytest.mark.parametrize("family", ["linear", "polynomial", "spline", "knn"])
def test_nothing_is_learned_from_the_judged_rows(mixed, family):
    dataset = mixed(0)
    split = holdout(dataset, 0.25)
    changed, kept = split.test[1:], split.test[:1]
    other = dataset.take(np.arange(len(dataset)))
    other.y[split.test] *= 50
    other.frame[changed, "size"] = 1e6
    other.frame[changed, "city"] = "Kyiv"
    first, second = (
        next(Validation(p, [split], metrics_for(p)[0]).candidates(family_named(family), EVERYTHING))
        for p in (dataset, other)
    )
    assert first.predictions[: len(kept)] == pytest.approx(second.predictions[: len(kept)])


@pytest.mark.parametrize(
    ("family", "params"), [("polynomial", {"degree": 9}), ("spline", {"n_knots": 12})]
)
def test_a_curve_continues_as_the_chord_over_its_last_quarter(dataset_of, family, params):
    x = np.linspace(0, 100, 101)
    y = x**2 / 100 + np.random.default_rng(0).normal(0, 2, 101)
    model = fit_spec(ModelSpec(family_named(family), Preparation(), params), dataset_of(y, x=x))
    at = model.predict(pl.DataFrame({"x": [75.0, 100, 125, 200, 25, 0, -50]}))
    assert_allclose(at[2:4], at[1] + (at[1] - at[0]) * np.array([1, 4]))
    assert_allclose(at[6], at[5] + (at[5] - at[4]) * 2)
    assert at[2] == pytest.approx(144, abs=10)


def test_a_model_of_the_log_predicts_the_mean_and_not_the_median(dataset_of):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=900)
    dataset = dataset_of(np.exp(x + rng.normal(0, 0.8, 900)), x=x)
    model = fit_spec(ModelSpec(family_named("linear"), Preparation(log_target=True), {}), dataset)
    assert model.predict(dataset.frame).mean() == pytest.approx(dataset.y.mean(), rel=0.03)


def test_a_class_absent_from_training_keeps_a_small_probability(dataset_of):
    dataset = dataset_of([0, 2, 0, 0, 2, 0, 2, 2, 2, 1])
    spec = ModelSpec(family_named("linear"), Preparation(), {"C": 1.0})
    probabilities = fit_spec(spec, dataset.take(np.arange(9))).predict(dataset.frame)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_allclose(probabilities[:, 1], 1 / 19)
    assert list(probabilities[[0, 8]].argmax(axis=1)) == [0, 2]


def test_the_recent_baseline_averages_whole_periods(dataset_of):
    dataset = dataset_of([9.0, 1, 4, 6, 2], times=np.array([1.0, 2, 4, 4, 3]))
    for periods, expected in [(1, 5), (3, 3.25)]:
        model = fit_spec(
            ModelSpec(family_named("recent"), Preparation(), {"periods": periods}), dataset
        )
        assert_allclose(model.predict(dataset.frame), expected)


def test_a_logistic_path_with_more_columns_than_rows_equals_refitting(dataset_of):
    X = np.random.default_rng(0).normal(size=(60, 24))
    dataset = dataset_of(np.arange(24) % 3, **{f"x{j}": column for j, column in enumerate(X)})
    train, test = split = holdout(dataset, 0.25)
    validation = Validation(dataset, [split], metrics_for(dataset)[0])
    for candidate in list(validation.candidates(family_named("linear"), Preparation()))[::3]:
        expected = fit_spec(candidate.spec, dataset.take(train)).predict(dataset.frame[test])
        assert_allclose(candidate.predictions, expected, atol=2e-3)
