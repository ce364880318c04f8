from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingRegressor

import glassfit
from glassfit.core.diagnostics import collect_warnings
from glassfit.selection.families import family as family_named
from glassfit.selection.families.mlp import family as mlp
from glassfit.selection.families.mlp.inputs import Ramps
from glassfit.selection.families.mlp.member import MemberDesign
from glassfit.selection.families.mlp.scout import survey
from glassfit.selection.family import Unsuited
from glassfit.selection.pipeline import ModelSpec, Preparation, fit_spec, prepare


def fitted(dataset):
    with collect_warnings():
        return fit_spec(ModelSpec(family_named("mlp"), Preparation(), {}), dataset)


def surveyed(dataset):
    with collect_warnings():
        return survey(prepare(dataset, Preparation())[0])


def named(X):
    return {f"x{j}": column for j, column in enumerate(X.T)}


def rmse(y, predicted):
    return np.sqrt(np.mean((y - predicted) ** 2))


@pytest.fixture
def wave(dataset_of):
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 300)
    return dataset_of(np.sin(x) + rng.normal(0, 0.1, 300), x=x, other=rng.normal(size=300))


@pytest.mark.parametrize(
    ("effect", "most"),
    [
        (lambda X: 2 * (X[:, 0] > 0.3) * (X[:, 1] > 0) + (X[:, 2] > -0.5), 1.15),
        (lambda X: np.sin(12 * X[:, 0]) + np.sin(4 * X[:, 1] * X[:, 2]), 0.9),
    ],
    ids=["steps", "waves"],
)
def test_it_keeps_up_with_boosting_among_useless_columns(dataset_of, effect, most):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (4000, 15))
    y = effect(X) + rng.normal(0, 0.4, 4000)
    X[:, 1] = np.exp(6 * X[:, 1])
    dataset = dataset_of(y, **named(X))
    ours = fitted(dataset.take(np.arange(2000))).predict(dataset.frame[2000:])
    trees = HistGradientBoostingRegressor(early_stopping=True, random_state=0)
    theirs = trees.fit(X[:2000], y[:2000]).predict(X[2000:])
    assert rmse(y[2000:], ours) < most * rmse(y[2000:], theirs)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_the_scout_finds_the_columns_that_matter(dataset_of, n_classes):
    X = np.random.default_rng(0).normal(size=(1000, 8))
    y = X[:, 2] + np.abs(X[:, 5])
    y = y.argsort().argsort() * n_classes // 1000 if n_classes else y
    relevance, noise = surveyed(dataset_of(y, **named(X)))
    assert relevance[[2, 5]].min() > 3 * np.delete(relevance, [2, 5]).max()
    assert noise < 0.3


@pytest.mark.parametrize("tie", ["groups", "times"])
def test_the_scout_is_judged_on_other_groups_or_later_rows(dataset_of, tie):
    rng = np.random.default_rng(0)
    unit = np.repeat(np.arange(150), 10)
    dataset = dataset_of(rng.normal(size=150)[unit], **named(rng.normal(size=(150, 9))[unit]))
    assert surveyed(dataset).noise < 0.2
    assert surveyed(replace(dataset, **{tie: unit})).noise > 0.5


def test_the_latest_rows_are_learned_too(dataset_of):
    t = np.arange(400.0)
    dataset = dataset_of(np.sin(t / 40) + 3 * (t >= 360), times=t, t=t)
    assert fitted(dataset).predict(pl.DataFrame({"t": [395.0, 420]})).min() > 2


def test_rows_count_by_their_weights(dataset_of):
    heavy = np.arange(400) % 2 == 0
    x = np.repeat(np.linspace(0, 1, 200), 2)
    dataset = dataset_of(np.where(heavy, x, -x), w=np.where(heavy, 1.8, 0.2), x=x)
    assert_allclose(fitted(dataset).predict(dataset.frame), 0.8 * x, atol=0.15)


def test_ramps_can_draw_any_line_and_are_level_past_their_ends(dataset_of):
    x = np.random.default_rng(0).lognormal(0, 3, 200)
    training, _ = prepare(dataset_of(x, x=x), Preparation())
    ramps = Ramps.learn(training.encoder, training.X, np.ones(1))
    heights = (ramps.end - ramps.start) * ramps.slope
    assert_allclose(ramps(training.X)[:, 1:] @ (1 / ramps.slope[1:]), x - x.min(), atol=1e-9)
    assert_allclose(ramps(np.array([[-1e300], [1e300]])), [0 * heights, heights])


def test_distant_rows_get_tame_predictions(wave):
    far = pl.DataFrame({"x": [1e3, 1e300, -1e300, 0], "other": [0.0, 0, 1e300, -1e300]})
    predicted = fitted(wave).predict(far)
    assert np.abs(predicted).max() < 2
    assert predicted[0] == pytest.approx(predicted[1])


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_units_do_not_matter(wave, unit):
    scaled = replace(wave, frame=wave.frame * unit, y=wave.y * unit)
    predicted = fitted(scaled).predict(scaled.frame) / unit
    assert_allclose(predicted, fitted(wave).predict(wave.frame), atol=0.05)


@pytest.mark.parametrize(
    ("y", "tie"),
    [
        ([1.0, 2.5, 2.9, 4.2], {}),
        ([1.0, 2.5, 2.9, 4.2], {"time": "x"}),
        (["a", "b", "a", "b"], {"group": "g"}),
        (["a", "a", "b", "c"], {}),
    ],
)
def test_four_rows_and_the_largest_seed_will_do(y, tie):
    table = {"x": [1.5, 2.5, 3.5, 5.0], "g": ["p", "q", "r", "s"], "y": y}
    with collect_warnings():
        model = glassfit.fit(table, "y", features=["x"], models=["mlp"], seed=2**32 - 1, **tie)
    assert model.result["chosen"]["name"] == "mlp"


@pytest.mark.parametrize("late", [1, 40])
def test_a_class_may_occur_only_in_the_latest_rows(dataset_of, late):
    t = np.arange(200.0)
    y = np.where(t >= 200 - late, 2, t % 50 < 25).astype(int)
    probabilities = fitted(dataset_of(y, times=t, t=t)).predict(pl.DataFrame({"t": t}))
    assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities[-1, 2] > 2 * probabilities[0, 2]


def test_constant_columns_give_the_mean(dataset_of):
    dataset = dataset_of(np.linspace(0, 10, 60), x=np.full(60, 1e17))
    assert fitted(dataset).predict(pl.DataFrame({"x": [0.0]})) == pytest.approx(5, abs=0.3)


def test_only_the_members_that_diverge_are_lost(wave, monkeypatch):
    settings, doomed = MemberDesign.settings, [False, True, False]

    def reckless(design, rows):
        usual = settings(design, rows)
        return replace(usual, learning_rate_init=1e6) if doomed.pop(0) else usual

    monkeypatch.setattr(MemberDesign, "settings", reckless)
    model = fitted(wave)
    assert model.certificate.claim.startswith("One network")
    assert rmse(wave.y, model.predict(wave.frame)) < 0.15
    doomed += [True] * 3
    with pytest.raises(Unsuited, match="diverged"):
        fitted(wave)


def test_the_certificate_is_computed_from_the_committee(wave):
    model = fitted(wave)
    share = rmse(wave.y, model.predict(wave.frame)) / wave.y.std()
    assert model.certificate.proved
    assert f"on 300 training rows is {share:.1%} of" in model.certificate.claim


def test_a_committee_that_learned_nothing_says_so(dataset_of):
    dataset = dataset_of(np.tile([0, 1], 100), x=np.repeat(np.arange(100.0), 2))
    with collect_warnings() as warned:
        model = fit_spec(ModelSpec(family_named("mlp"), Preparation(), {}), dataset)
    assert not model.certificate.proved
    assert warned == [model.certificate.claim]


@pytest.mark.parametrize("shape", [(20_000, 150), (100_000, 300), (10_000, 5000)])
def test_the_work_is_bounded(shape):
    inputs = np.broadcast_to(np.float32(0), shape)
    count, design = mlp._affordable(inputs, noise=0.1, patience=3)
    assert mlp.MOST_WORK / 2 < count * design.work(inputs) <= mlp.MOST_WORK


def test_a_seed_fixes_the_committee_and_a_file_keeps_it(wave, reopened):
    predicted = fitted(wave).predict(wave.frame)
    assert_array_equal(reopened(fitted(wave)).predict(wave.frame), predicted)
    assert not np.array_equal(fitted(replace(wave, seed=1)).predict(wave.frame), predicted)
