import time

import numpy as np
import pytest

from glassfit.core.diagnostics import GlassfitError
from glassfit.selection.families import family as family_named
from glassfit.selection.metrics import METRICS
from glassfit.selection.search import Search, SearchPlan
from glassfit.selection.splits import folds
from glassfit.selection.validation import Validation

QUICK = ("baseline", "linear", "polynomial", "spline", "knn")
X = np.linspace(-3, 3, 150)
NOISE = np.random.default_rng(0).normal(size=150)


def searched(dataset, models=QUICK, metric="rmse", **plan):
    plan = SearchPlan([*map(family_named, models)], family_named("baseline"), **plan)
    search = Search(Validation(dataset, folds(dataset, 5), METRICS[metric]), plan)
    search.run()
    return search


def choice(search):
    spec = search.chosen.spec
    return spec.family.name, spec.params | spec.preparation.switched_on()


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
def test_the_simplest_true_model_is_chosen(dataset_of, y, expected, metric):
    assert choice(searched(dataset_of(y, x=X), metric=metric)) == expected


def test_preferring_the_best_takes_the_lowest_loss(dataset_of):
    search = searched(dataset_of(2 * X + NOISE, x=X), prefer="best")
    assert search.chosen.value == min(tried.value for tried in search.tried)


def test_few_whole_numbers_are_tried_as_categories_unless_told_not_to(dataset_of):
    code = np.arange(150) % 5
    dataset = dataset_of(np.array([3, 9, 1, 7, 2])[code] + NOISE / 5, code=code.astype(float))
    assert choice(searched(dataset)) == ("linear", {"integer_categories": True})
    assert choice(searched(dataset, ["linear"], transform="none"))[1].keys() <= {"alpha"}


def test_one_wild_prediction_does_not_buy_a_model_a_wide_allowance(dataset_of, monkeypatch):
    path = family_named("linear").path

    def wild_at_the_end(fold):
        return {point: p + 1e4 * (fold.queries[:, 0] == 3) for point, p in path(fold).items()}

    monkeypatch.setattr(family_named("linear"), "path", wild_at_the_end)
    assert choice(searched(dataset_of(2 * X + NOISE, x=X)))[0] == "polynomial"


def test_a_family_that_fails_or_scores_nan_is_listed_and_never_wins(dataset_of, monkeypatch):
    def fail(fold):
        raise np.linalg.LinAlgError("no convergence")

    monkeypatch.setattr(
        family_named("linear"), "path", lambda fold: {(): fold.queries[:, 0] * np.nan}
    )
    monkeypatch.setattr(family_named("polynomial"), "path", fail)
    search = searched(dataset_of(2 * X + NOISE, x=X))
    assert choice(search)[0] == "spline"
    assert search.skipped == {
        "linear": "no setting gave a finite score",
        "polynomial": "it failed: no convergence",
    }


def test_a_spent_budget_leaves_one_real_model_and_lists_the_rest(dataset_of):
    search = searched(dataset_of(X**2 + X + NOISE, x=X), deadline=time.monotonic())
    assert [family.name for family in search.ran()] == ["baseline", "linear"]
    assert search.skipped == dict.fromkeys(QUICK[2:], "the time budget ran out")


def test_with_no_usable_family_the_reasons_are_given(dataset_of):
    with pytest.raises(GlassfitError, match="spline: there is no number column"):
        searched(dataset_of(NOISE, city=["a", "b"] * 75), ["spline"])


@pytest.mark.parametrize("seed", range(12))
def test_no_model_is_both_simpler_and_better_than_the_chosen_one(dataset_of, seed):
    search = searched(dataset_of(np.tanh(X) + X / 2 + NOISE / 2, x=X, seed=seed), transform="none")
    simpler = search.ran()[: search.ran().index(search.chosen.spec.family)]
    assert min(search.best(family).value for family in simpler) > search.chosen.value


@pytest.mark.parametrize(("noise", "expected"), [(0.97, "linear"), (0.8, "knn")])
def test_an_opaque_model_must_be_clearly_better(dataset_of, monkeypatch, noise, expected):
    def oracle(fold):
        row = np.searchsorted(X, fold.queries[:, 0])
        return {(): (2 * X + (1 - noise) * NOISE)[row]}

    monkeypatch.setattr(family_named("knn"), "path", oracle)
    search = searched(dataset_of(2 * X + NOISE, x=X), ["linear", "knn"])
    assert search.best().spec.family.name == "knn"
    assert choice(search)[0] == expected


@pytest.mark.parametrize("prefer", ["simple", "best"])
def test_a_copy_of_the_rows_is_compared_but_shipped_only_when_named(dataset_of, prefer):
    rows, models = dataset_of(np.sin(4 * X) + X + NOISE / 9, x=X), ["linear", "knn", "blend"]
    unnamed = searched(rows, models, named=False, prefer=prefer)
    assert unnamed.best().spec.family.name == "knn"
    assert choice(unnamed)[0] == "linear"
    assert choice(searched(rows, models[:2], prefer=prefer))[0] == "knn"


def test_a_blend_that_is_named_alone_has_no_copy_of_the_rows(dataset_of):
    z = np.cos(7 * X)
    search = searched(dataset_of(np.sin(3 * X * z) + NOISE / 9, x=X, z=z), ["blend"])
    assert len(search.chosen.spec.params) > 1
    assert "knn" not in search.chosen.spec.params
