import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import glassfit
from glassfit.selection.families import FAMILIES, family
from glassfit.selection.metrics import metrics_for
from glassfit.selection.pipeline import ModelSpec, Preparation, fit_spec
from glassfit.selection.splits import holdout
from glassfit.selection.validation import Validation


@pytest.fixture
def mixed(dataset_of):
    def build(n_classes):
        rng = np.random.default_rng(0)
        size, city = rng.normal(50, 9, 130), rng.choice(["Rome", "Oslo", "Lima"], 130)
        y = size / 9 + 3 * (city == "Oslo") + rng.normal(0, 0.4, 130)
        return dataset_of(
            y.argsort().argsort() * n_classes // 130 if n_classes else y,
            w=rng.uniform(0.5, 1.5, 130),
            size=size,
            city=city,
            noise=pl.Series(rng.normal(size=130)).scatter(range(8), None),
            coin=rng.choice(["heads", "tails"], 130),
        )

    return build


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_path_equals_refitting_each_penalty(mixed, n_classes):
    dataset = mixed(n_classes)
    train, test = split = holdout(dataset, 0.25)
    validation = Validation(dataset, [split], metrics_for(dataset)[0])
    candidates = list(validation.candidates(family("lasso"), Preparation()))
    assert len(candidates) == 13
    for candidate in candidates[::3]:
        refitted = fit_spec(candidate.spec, dataset.take(train))
        assert refitted.certificate.proved
        expected = refitted.predict(dataset.frame[test])
        assert_allclose(candidate.predictions, expected, atol=2e-3 if n_classes else 1e-6)


def test_a_zero_coefficient_makes_no_term(mixed):
    model = fit_spec(ModelSpec(family("lasso"), Preparation(), {"alpha": 0.1}), mixed(0))
    assert {column for term in model.terms for column in term.columns} == {"size", "city"}
    assert sum(len(term.coefficients()) for term in model.terms) == model.certificate.nonzero


def test_five_real_columns_are_found_among_a_thousand():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 1000))
    table = pl.DataFrame(X).with_columns(y=X[:, :5] @ [3, -2, 2, 1.5, -1] + rng.normal(size=120))
    result = glassfit.fit(table, "y", models="linear,lasso").result
    assert result["chosen"]["name"] == "lasso"
    assert result["test"]["r2"]["value"] > 0.7


def test_it_runs_by_default_and_ranks_after_linear(mixed):
    assert list(FAMILIES).index("lasso") == list(FAMILIES).index("linear") + 1
    assert all(family("lasso").by_default(mixed(n_classes)) for n_classes in (0, 2, 3))


def test_a_model_without_any_term_is_saved_and_explained(tmp_path):
    table = {"x": [0, 1] * 20, "y": np.repeat(np.arange(20) + 0.5, 2)}
    glassfit.fit(table, "y", models="lasso").save(tmp_path / "empty")
    model = glassfit.load(tmp_path / "empty")
    assert "0 of 1 are not 0" in model.explain()
    assert_allclose(model.predict({"x": [0, 1]})["prediction"], 10)


def test_a_saved_model_predicts_without_any_learner(tmp_path):
    table = {"x": np.arange(40.0), "y": np.arange(40) + np.sin(np.arange(40))}
    glassfit.fit(table, "y", models="lasso").save(tmp_path / "model")
    script = """if True:
        import sys, glassfit
        glassfit.load(sys.argv[1]).predict({"x": [3.0]})
        print({"sklearn", "numba", "scipy"} & {*sys.modules})"""
    command = [sys.executable, "-c", script, tmp_path / "model"]
    assert subprocess.check_output(command, text=True) == "set()\n"
