"""A budget of terms, through `fit`."""

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit import GlassfitError

STRONG, FAINT = ["x0", "x1", "x2"], ["x3", "x4"]


@pytest.fixture(scope="module")
def table():
    """The faint effects are real, but together are worth under 0.5% of the loss."""
    rng = np.random.default_rng(5)
    X = rng.uniform(-2, 2, (12_000, 6))
    y = 3 * np.sin(2 * X[:, 0]) + 2 * np.abs(X[:, 1]) + X[:, 2] ** 2 / 2 + X[:, 3:5] @ [0.05, 0.05]
    return pl.DataFrame(X, [f"x{j}" for j in range(6)]).with_columns(y=rng.normal(y))


@pytest.fixture(scope="module")
def usual(table):
    return glassfit.fit(table, "y", models="additive")


def columns_of(model):
    return sorted("×".join(term["columns"]) for term in model.explanation["terms"])


def test_the_smallest_model_near_the_best_is_shipped(table, usual):
    assert columns_of(usual) == STRONG
    assert columns_of(glassfit.fit(table, "y", models="additive", prefer="best")) == STRONG + FAINT
    assert usual.explanation["size"]["terms"] == 3
    assert usual.explanation["size"]["numbers"] < 150


def test_the_frontier_has_the_true_loss_of_each_size(usual):
    frontier = {point["terms"]: point["value"] for point in usual.result["frontier"]}
    left_out = {1: 4 / 3 + 16 / 45, 2: 16 / 45, 3: 0}  # the variances of 2|x| and of x²/2
    for size, variance in left_out.items():
        assert frontier[size] == pytest.approx(np.sqrt(1 + variance), rel=0.03)
    assert "What fewer terms cost" in usual._repr_html_()


def test_a_budget_keeps_the_best_terms_and_says_what_it_costs(table):
    model = glassfit.fit(table, "y", max_terms=2)
    assert columns_of(model) == STRONG[:2]
    assert model.result["test"]["rmse"]["value"] == pytest.approx(np.sqrt(1 + 16 / 45), rel=0.04)
    frontier = model.result["frontier"]
    cost = frontier[1]["value"] / frontier[-1]["value"] - 1
    assert f"costs {cost:.1%} in RMSE" in " ".join(model.summary().split())


def test_named_pairs_are_the_only_ones_and_stay(table):
    crossed = table[:1500].with_columns(y=pl.col("y") + pl.col("x1") * pl.col("x2"))
    model = glassfit.fit(crossed, "y", pairs="x5:x0")
    assert [name for name in columns_of(model) if "×" in name] == ["x0×x5"]
    assert "--pairs x5:x0" in model._fitted.report.command
    small = glassfit.fit(crossed, "y", pairs=[("x1", "x2")], max_terms=2)
    assert columns_of(small) == ["x0", "x1×x2"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pairs": "x0:x0"}, "with itself"),
        ({"pairs": "x0:y"}, '"y", which cannot be in a pair'),
        ({"pairs": "x0:z9"}, 'no column "z9"'),
        ({"pairs": "x0"}, "such as A:B"),
        ({"pairs": "-1"}, "pairs"),
        ({"pairs": "x0:x1", "increasing": "x1"}, '"x1", which cannot be in a pair'),
        ({"pairs": "x0:x1,x1:x2", "max_terms": 1}, "names 2 pairs"),
        ({"max_terms": 0}, "max_terms"),
        ({"max_terms": 3, "models": "mlp"}, "needs an additive model"),
        ({"indexes": -1}, "indexes"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(table, options, cause):
    with pytest.raises(GlassfitError, match=cause):
        glassfit.fit(table[:200], "y", **options)
