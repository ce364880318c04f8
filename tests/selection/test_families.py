import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from glassfit.diagnostics import collect_warnings
from glassfit.selection.families import FAMILIES
from glassfit.selection.metrics import metrics_for
from glassfit.selection.predictor import Preparation, Recipe, fit_recipe
from glassfit.selection.splits import holdout
from glassfit.selection.validation import Validation

EVERYTHING = Preparation(log_target=True, log_inputs=True, integer_categories=True)


@pytest.fixture
def mixed(problem_of):
    def build(n_classes):
        rng = np.random.default_rng(0)
        size, rooms = rng.lognormal(size=130), rng.integers(1, 5, 130).astype(float)
        y = np.exp(np.log(size) / 2 + rooms / 5 + rng.normal(0, 0.4, 130))
        return problem_of(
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
    problem = mixed(n_classes)
    learn, judge = split = holdout(problem, 0.25)
    validation = Validation(problem, [split], metrics_for(problem)[0])
    candidates = list(validation.candidates(FAMILIES[family], preparation))
    # A logistic path stops when the loss has settled, a little short of the certified optimum.
    tolerance = 2e-3 if n_classes and family != "knn" else 1e-5
    for candidate in [*candidates[:: 1 + len(candidates) // 12], candidates[-1]]:
        with collect_warnings():
            refitted = fit_recipe(candidate.recipe, problem.take(learn))
        expected = refitted.predict(problem.frame[judge])
        assert_allclose(candidate.predictions, expected, rtol=1e-5, atol=tolerance)


@pytest.mark.parametrize("family", ["linear", "polynomial", "spline", "knn"])
def test_nothing_is_learned_from_the_judged_rows(mixed, family):
    problem = mixed(0)
    split = holdout(problem, 0.25)
    changed, kept = split.judge[1:], split.judge[:1]
    other = problem.take(np.arange(len(problem)))
    other.y[split.judge] *= 50
    other.frame[changed, "size"] = 1e6
    other.frame[changed, "city"] = "Kyiv"
    first, second = (
        next(Validation(p, [split], metrics_for(p)[0]).candidates(FAMILIES[family], EVERYTHING))
        for p in (problem, other)
    )
    assert first.predictions[: len(kept)] == pytest.approx(second.predictions[: len(kept)])


@pytest.mark.parametrize(
    ("family", "params"), [("polynomial", {"degree": 9}), ("spline", {"n_knots": 12})]
)
def test_a_curve_continues_as_the_chord_over_its_last_quarter(problem_of, family, params):
    x = np.linspace(0, 100, 101)
    y = x**2 / 100 + np.random.default_rng(0).normal(0, 2, 101)
    model = fit_recipe(Recipe(FAMILIES[family], Preparation(), params), problem_of(y, x=x))
    at = model.predict(pl.DataFrame({"x": [75.0, 100, 125, 200, 25, 0, -50]}))
    assert_allclose(at[2:4], at[1] + (at[1] - at[0]) * np.array([1, 4]))
    assert_allclose(at[6], at[5] + (at[5] - at[4]) * 2)
    assert at[2] == pytest.approx(144, abs=10)


def test_a_model_of_the_log_predicts_the_mean_and_not_the_median(problem_of):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=900)
    problem = problem_of(np.exp(x + rng.normal(0, 0.8, 900)), x=x)
    model = fit_recipe(Recipe(FAMILIES["linear"], Preparation(log_target=True), {}), problem)
    assert model.predict(problem.frame).mean() == pytest.approx(problem.y.mean(), rel=0.03)


def test_a_class_absent_from_training_keeps_a_small_probability(problem_of):
    problem = problem_of([0, 2, 0, 0, 2, 0, 2, 2, 2, 1])
    recipe = Recipe(FAMILIES["linear"], Preparation(), {"C": 1.0})
    probabilities = fit_recipe(recipe, problem.take(np.arange(9))).predict(problem.frame)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_allclose(probabilities[:, 1], 1 / 19)
    assert list(probabilities[[0, 8]].argmax(axis=1)) == [0, 2]


def test_the_recent_baseline_averages_whole_periods(problem_of):
    problem = problem_of([9.0, 1, 4, 6, 2], times=np.array([1.0, 2, 4, 4, 3]))
    for periods, expected in [(1, 5), (3, 3.25)]:
        model = fit_recipe(Recipe(FAMILIES["recent"], Preparation(), {"periods": periods}), problem)
        assert_allclose(model.predict(problem.frame), expected)


def test_a_logistic_path_with_more_columns_than_rows_equals_refitting(problem_of):
    X = np.random.default_rng(0).normal(size=(60, 24))
    problem = problem_of(np.arange(24) % 3, **{f"x{j}": column for j, column in enumerate(X)})
    learn, judge = split = holdout(problem, 0.25)
    validation = Validation(problem, [split], metrics_for(problem)[0])
    for candidate in list(validation.candidates(FAMILIES["linear"], Preparation()))[::3]:
        expected = fit_recipe(candidate.recipe, problem.take(learn)).predict(problem.frame[judge])
        assert_allclose(candidate.predictions, expected, atol=2e-3)
