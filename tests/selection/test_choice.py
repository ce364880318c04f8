"""A simpler model wins when it is shown to cost little, and what is shipped predicts a mean."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit.selection.choice import PairedChoice
from glassfit.selection.families import family
from glassfit.selection.families.additive.distributions import logged_distribution
from glassfit.selection.family import Size
from glassfit.selection.metrics import METRICS
from glassfit.selection.pipeline import ModelSpec, Preparation
from glassfit.selection.smearing import biased_by
from glassfit.selection.splits import folds
from glassfit.selection.validation import Candidate, Validation

READABLE = "baseline,linear,lasso,spline,additive"


def chosen(dataset_of, errors):
    """The comparison of a spline and an additive model that have these errors."""
    y = np.linspace(0, 100, len(errors[0]))
    dataset = dataset_of(y)
    validation = Validation(dataset, folds(dataset, 5), METRICS["rmse"])

    def candidate(name, predicted):
        spec, held = ModelSpec(family(name), Preparation(), {}), predicted[validation.rows]
        return Candidate(spec, held, validation.metric(validation.held_out, held), np.nan)

    found = [candidate("spline", y + errors[0]), candidate("additive", y + errors[1])]
    return PairedChoice(validation, found, candidate("baseline", 0 * y + 50), found[1])


@pytest.mark.parametrize("cost", [-0.02, 0.02])
def test_a_comparison_too_noisy_to_tell_is_no_win_for_the_simpler_model(dataset_of, cost):
    errors = np.random.default_rng(0).standard_t(3, (2, 2000))
    errors[0] *= (1 + cost) * errors[1].std() / errors[0].std()
    comparison = chosen(dataset_of, errors)
    assert comparison.chosen.spec.family.name == "additive"
    assert len(comparison.in_doubt()) == (2 if cost < 0 else 0)
    assert ("could as well be worse" in comparison.reason) == (cost < 0)


@pytest.mark.parametrize(("cost", "winner"), [(0.003, "spline"), (0.02, "additive")])
def test_a_cost_that_is_measured_must_be_little(dataset_of, cost, winner):
    noise = np.random.default_rng(0).normal(size=2000)
    comparison = chosen(dataset_of, [noise * (1 + cost), noise])
    assert comparison.chosen.spec.family.name == winner
    assert comparison.in_doubt() == []


def test_wild_predictions_do_not_get_the_benefit_of_the_doubt(dataset_of):
    noise = np.random.default_rng(0).normal(size=2000)
    wild = noise + 300 * (np.arange(2000) == 0)
    assert chosen(dataset_of, [1.1 * noise, wild]).chosen.spec.family.name == "spline"


def test_a_candidate_completed_on_the_spare_folds_is_as_if_run_on_all(dataset_of):
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    dataset = dataset_of(x + noise, x=x)
    every = Validation(dataset, folds(dataset, 5), METRICS["rmse"])
    first = replace(every, splits=every.splits[:2], spare=every.splits[2:])
    begun, whole = ([*v.candidates(family("linear"), Preparation())][5] for v in (first, every))
    assert first.completed(begun).value == pytest.approx(whole.value) != begun.value


@pytest.mark.parametrize(("slope", "more"), [(0.1, True), (1, False)])
def test_more_folds_are_run_only_where_the_answer_is_in_doubt(slope, more):
    x, noise = np.random.default_rng(0).normal(size=(2, 5200))
    result = glassfit.fit(
        pl.DataFrame({"x": x, "y": slope * x + noise}), "y", models=READABLE
    ).result
    assert ("compared on all 5" in result["choice"]) == more
    assert result["chosen"]["name"] == "linear"


@pytest.mark.parametrize("extra", ["twin", "noise"])
def test_a_simpler_family_does_not_win_with_columns_that_do_nothing(extra):
    x, noise, other = np.random.default_rng(0).normal(size=(3, 1200))
    column = {"twin": (32 + 1.8 * x).round(2), "noise": other}[extra]
    table = pl.DataFrame({"x": x, extra: column, "y": 10 * x + noise})
    model = glassfit.fit(table, "y", models=READABLE)
    assert len(model.explanation["terms"]) == 1
    assert model.result["test"]["r2"]["value"] > 0.98


def test_a_model_of_the_log_is_not_shipped_where_the_spread_differs_by_segment():
    rng = np.random.default_rng(0)
    wide, x = rng.random(6000) < 0.5, rng.normal(size=6000)
    spread = np.where(wide, 1.8, 0.6)
    table = pl.DataFrame({"wide": wide, "x": x, "y": rng.lognormal(x - spread**2 / 2, spread)})
    model = glassfit.fit(table, "y", models=READABLE)
    assert "log_target" not in model.result["chosen"]["params"]
    skipped = {one["name"]: one["reason"] for one in model.result["skipped"]}
    assert skipped["linear with log_target"].endswith('"wide"')


@pytest.mark.parametrize("spread", [0.1, 1.8])
def test_one_spread_throughout_is_no_bias(dataset_of, spread):
    rng = np.random.default_rng(0)
    for x in rng.normal(size=(20, 1000)):
        rows = dataset_of(rng.lognormal(x, spread), x=x, kind=rng.choice([*"abcdefgh"], 1000))
        assert biased_by(rows, np.exp(x + spread**2 / 2)) is None


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda rng, mean: rng.lognormal(np.log(3e5 * mean), 0.3).round(-3), "gamma"),
        (lambda rng, mean: rng.lognormal(np.log(300 * mean), 0.3).round(), "gamma"),
        (lambda rng, mean: rng.poisson(300 * mean), "poisson"),
        (lambda rng, mean: rng.negative_binomial(2, 1 / (1 + mean)), "poisson"),
        (lambda rng, mean: rng.gamma(rng.poisson(mean / 5), 900).round(), "tweedie"),
    ],
)
def test_whole_numbers_are_counts_only_if_they_vary_as_counts_do(dataset_of, draw, expected):
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    y = draw(rng, np.exp(x / 2)).astype(float)
    assert logged_distribution(dataset_of(y, x=x), y.min()) == expected


def test_a_skewed_price_in_whole_numbers_gets_the_gamma():
    rng = np.random.default_rng(0)
    size, north, east = rng.normal(size=(3, 4000))
    price = rng.lognormal(12 + size / 2 + np.sin(north) * np.sin(east) / 2, 0.25).round(-2)
    table = pl.DataFrame({"size": size, "north": north, "east": east, "y": price})
    result = glassfit.fit(table, "y", models=READABLE).result
    assert (result["chosen"]["name"], result["chosen"]["params"]["family"]) == ("additive", "gamma")


@pytest.mark.parametrize("seed", range(3))
def test_folds_that_cannot_judge_two_far_rows_do_not_hand_the_choice_to_the_baseline(seed):
    rng = np.random.default_rng(seed)
    wholesale = rng.permutation(600) < 2
    y = np.where(wholesale, rng.normal(51_000, 900, 600), rng.normal(300, 40, 600))
    table = pl.DataFrame({"kind": np.where(wholesale, "wholesale", "retail"), "y": y})
    model = glassfit.fit(table, "y", models="baseline,additive")
    assert (model.result["rows"], model.result["chosen"]["name"]) == (600, "additive")


def test_luck_with_one_large_target_does_not_displace_the_additive_model(dataset_of):
    errors = np.random.default_rng(0).normal(size=2000) * [[1.06], [1]]
    errors[1, 0] = 35
    assert chosen(dataset_of, errors).chosen.spec.family.name == "additive"


def test_the_default_does_not_shrink_a_segment_to_be_rid_of_noise_columns():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(3000, 3))).with_columns(high=rng.random(3000) < 0.5)
    table = table.with_columns(y=table["high"] + rng.normal(size=3000))
    model = glassfit.fit(table, "y", models=READABLE)
    means = model.predict(table).group_by("high").agg(pl.mean("y", "prediction"))
    assert means["prediction"].to_list() == pytest.approx(means["y"].to_list(), abs=0.01)


def test_the_baseline_does_not_displace_proved_terms_that_hardly_move_the_loss(dataset_of):
    noise = np.random.default_rng(0).normal(size=(2, 2000))
    close = chosen(dataset_of, [(noise[0] + noise[1] / 30) * 1.001, noise[0]])
    flat, additive = close.candidates
    flat = replace(flat, spec=replace(flat.spec, family=family("baseline")))
    for terms, winner in [(0, "baseline"), (1, "additive")]:
        sized = replace(additive, size=Size(terms, terms))
        comparison = PairedChoice(close.validation, [flat, sized], close.baseline, sized)
        assert comparison.chosen.spec.family.name == winner
