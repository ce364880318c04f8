import time

import numpy as np
import pytest

from glassfit.diagnostics import GlassfitError
from glassfit.selection.families import FAMILIES
from glassfit.selection.metrics import METRICS
from glassfit.selection.search import Plan, Search
from glassfit.selection.splits import folds
from glassfit.selection.validation import Validation

QUICK = ("baseline", "linear", "polynomial", "spline", "knn")
X = np.linspace(-3, 3, 150)
NOISE = np.random.default_rng(0).normal(size=150)


def searched(problem, models=QUICK, metric="rmse", **plan):
    search = Search(Validation(problem, folds(problem, 5), METRICS[metric]), Plan(models, **plan))
    search.run()
    return search


def choice(search):
    recipe = search.chosen.recipe
    return recipe.family.name, recipe.params | recipe.preparation.switched_on()


@pytest.mark.parametrize("metric", ["rmse", "mae", "r2"])
@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (2 * X + NOISE, ("linear", {})),
        (2 * X + 1, ("linear", {})),
        (X**3 - 4 * X + NOISE, ("polynomial", {"degree": 3})),
        (np.exp(X + NOISE / 20), ("linear", {"log_target": True})),
    ],
)
def test_the_simplest_true_model_is_chosen(problem_of, y, expected, metric):
    assert choice(searched(problem_of(y, x=X), metric=metric)) == expected


def test_preferring_the_best_takes_the_lowest_loss(problem_of):
    search = searched(problem_of(2 * X + NOISE, x=X), prefer="best")
    assert search.chosen.value == min(tried.value for tried in search.tried)


def test_few_whole_numbers_are_tried_as_categories_unless_told_not_to(problem_of):
    code = np.arange(150) % 5
    problem = problem_of(np.array([3, 9, 1, 7, 2])[code] + NOISE / 5, code=code.astype(float))
    assert choice(searched(problem)) == ("linear", {"integer_categories": True})
    assert choice(searched(problem, ["linear"], transform="none"))[1].keys() <= {"alpha"}


def test_one_wild_prediction_does_not_buy_a_model_a_wide_allowance(problem_of, monkeypatch):
    path = FAMILIES["linear"].path

    def wild_at_the_end(fold):
        return {point: p + 1e4 * (fold.queries[:, 0] == 3) for point, p in path(fold).items()}

    monkeypatch.setattr(FAMILIES["linear"], "path", wild_at_the_end)
    assert choice(searched(problem_of(2 * X + NOISE, x=X)))[0] == "polynomial"


def test_a_family_that_fails_or_scores_nan_is_listed_and_never_wins(problem_of, monkeypatch):
    def fail(fold):
        raise np.linalg.LinAlgError("no convergence")

    monkeypatch.setattr(FAMILIES["linear"], "path", lambda fold: {(): fold.queries[:, 0] * np.nan})
    monkeypatch.setattr(FAMILIES["polynomial"], "path", fail)
    search = searched(problem_of(2 * X + NOISE, x=X))
    assert choice(search)[0] == "spline"
    assert search.skipped == {
        "linear": "no setting gave a finite score",
        "polynomial": "it failed: no convergence",
    }


def test_a_spent_budget_leaves_one_real_model_and_lists_the_rest(problem_of):
    search = searched(problem_of(X**2 + X + NOISE, x=X), deadline=time.monotonic())
    assert [family.name for family in search.ran()] == ["baseline", "linear"]
    assert search.skipped == dict.fromkeys(QUICK[2:], "the --budget ran out")


def test_with_no_usable_family_the_reasons_are_given(problem_of):
    with pytest.raises(GlassfitError, match="spline: there is no number column"):
        searched(problem_of(NOISE, city=["a", "b"] * 75), ["spline"])


@pytest.mark.parametrize("seed", range(12))
def test_no_model_is_both_simpler_and_better_than_the_chosen_one(problem_of, seed):
    search = searched(problem_of(np.tanh(X) + X / 2 + NOISE / 2, x=X, seed=seed), transform="none")
    simpler = search.ran()[: search.ran().index(search.chosen.recipe.family)]
    assert min(search.best(family).value for family in simpler) > search.chosen.value
