import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

from glassfit import GlassfitError, GlassfitWarning, LogisticRegression
from glassfit.learners.linear import design
from glassfit.learners.linear.glm import logistic_certificate
from glassfit.learners.linear.glm.logistic_loss import LogisticObjective
from glassfit.learners.linear.glm.logistic_path import logistic_steps, unpenalised
from glassfit.numerics.blocks import ArrayRows, Block, StreamRows

SOLVERS = ["newton-cholesky", "lbfgs", "gd"]


def overlapping(n_rows=300, n_classes=2, width=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, width))
    utility = X @ rng.normal(0, 0.6, (width, n_classes)) + rng.gumbel(size=(n_rows, n_classes))
    return X, utility.argmax(axis=1)


def oracle(X, y, w=None, **parameters):
    parameters = {"C": np.inf, "solver": "newton-cholesky", "tol": 1e-13, **parameters}
    return linear_model.LogisticRegression(**parameters).fit(X, y, w)


@dataclass(frozen=True, kw_only=True)
class ShippedRows(StreamRows):
    """As on a cluster, each kernel runs as a copy."""

    def _run(self, reduction):
        return super()._run(pickle.loads(pickle.dumps(reduction)))


def streamed(X, y, w=None):
    cuts = [0, 1, 1, 7, len(X) // 3, len(X)]
    chunks = [Block(X, y, w).take(slice(*ends), 0) for ends in pairwise(cuts)]
    return ShippedRows(chunks=lambda: chunks, n_rows=len(X), n_features=X.shape[1])


@pytest.mark.filterwarnings("ignore::glassfit.GlassfitWarning")
@parametrize_with_checks([LogisticRegression(), LogisticRegression(C=1)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_gradient_and_hessian_match_finite_differences(n_classes):
    Z, y = overlapping(40, n_classes)
    w, rng = np.linspace(0, 2, 40), np.random.default_rng(1)
    objective = LogisticObjective(ArrayRows.of(Z, y, w), np.bincount(y, w), np.array([0.1, 0.5, 0]))
    theta, step = rng.normal(size=objective.shape), 1e-5 * rng.normal(size=objective.shape)
    here, ahead, behind = objective(theta, True), objective(theta + step), objective(theta - step)
    assert_allclose((ahead.value - behind.value) / 2, np.vdot(here.gradient, step), rtol=1e-7)
    change = (ahead.gradient - behind.gradient).ravel() / 2
    assert_allclose(change, here.hessian @ step.ravel(), rtol=1e-7)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "parameters",
    [{}, {"C": 0.05}, {"fit_intercept": False}, {"C": 2, "class_weight": "balanced"}],
)
def test_every_solver_reaches_scikit_learns_optimum(solver, n_classes, parameters):
    X, y = overlapping(n_classes=n_classes)
    X, w = X * [1, 20, 0.1] + [1, 5, 0], np.arange(300) % 4 / 2
    model = LogisticRegression(solver=solver, **parameters).fit(X, y, w)
    expected = oracle(X, y, w, **parameters)
    assert_allclose(model.coef_, expected.coef_, atol=1e-6)
    assert_allclose(model.intercept_, expected.intercept_, atol=1e-6)
    assert model.certificate_.proved
    assert model.certificate_.gradient_norm <= 1e-10


def test_there_is_no_hidden_penalty():
    dose, y = np.repeat([[0], [0.01]], 10, axis=0), np.repeat([1, 0, 1, 0], [2, 8, 8, 2])
    model = LogisticRegression().fit(dose, y)
    assert model.coef_[0, 0] == pytest.approx(np.log(16) / 0.01, rel=1e-9)
    assert model.certificate_.separation == "none"


@given(seed=st.integers(0, 10**6), n_classes=st.integers(2, 3))
def test_units_offsets_and_row_order_do_not_matter(seed, n_classes):
    (X, y), rng = overlapping(n_classes=n_classes), np.random.default_rng(seed)
    moved = (X + rng.choice([0, 1e6], 3)) * 10.0 ** rng.integers(-30, 30, 3)
    order = rng.permutation(len(X))
    model = LogisticRegression().fit(moved[order], y[order])
    expected = LogisticRegression().fit(X, y).predict_proba(X)
    assert_allclose(model.predict_proba(moved), expected, atol=1e-8)


def test_raw_powers_of_a_year_fit_as_well_as_centred_ones():
    rng = np.random.default_rng(0)
    t = rng.integers(-12, 13, (400, 1)).astype(float)
    y = rng.logistic(size=400) < (t**3 - 90 * t)[:, 0] / 300
    raw, centred = (t + 2012) ** [1, 2, 3], t ** [1, 2, 3]
    expected = oracle(centred, y).predict_proba(centred)
    assert_allclose(LogisticRegression().fit(raw, y).predict_proba(raw), expected, atol=1e-7)


def test_a_penalty_applies_in_the_users_units_to_nearly_dependent_columns():
    X, y = load_breast_cancer(return_X_y=True)
    X = np.column_stack([X, 3 * X[:, 0]])
    assert_allclose(LogisticRegression(C=50).fit(X, y).coef_, oracle(X, y, C=50).coef_, atol=1e-7)


def test_dependent_columns_are_named_and_share_the_effect():
    X, y = overlapping()
    with pytest.warns(GlassfitWarning, match='"x0", "x3" and "x4" undetermined'):
        model = LogisticRegression().fit(np.column_stack([X, 10 * X[:, 0], np.full(300, 0.1)]), y)
    a, b, c = oracle(X, y).coef_[0]
    assert_allclose(model.coef_[0], [a / 2, b, c, a / 20, 0], atol=1e-8)
    assert np.isnan(model.summary().stderr).tolist() == [True, True, False, False, True, True]


@pytest.mark.parametrize(("intercept", "expected"), [(True, 0.25), (False, 0.5)])
def test_useless_features_leave_the_base_rate(intercept, expected):
    with pytest.warns(GlassfitWarning, match="undetermined"):
        model = LogisticRegression(fit_intercept=intercept).fit(np.zeros((4, 1)), [0, 0, 0, 1])
    assert model.predict_proba([[3]])[0, 1] == pytest.approx(expected)


@pytest.mark.parametrize("solver", SOLVERS)
def test_quasi_separation_has_no_finite_estimate(solver):
    X, y = pd.DataFrame({"treated": [0] * 8 + [1] * 4}), [0, 1] * 4 + [1] * 4
    with pytest.warns(GlassfitWarning, match='"treated".*no finite estimate'):
        model = LogisticRegression(solver=solver, max_iter=500).fit(X, y)
    assert (model.certificate_.separation, model.certificate_.proved) == ("quasi", False)
    assert_allclose(model.predict_proba(X)[[0, -1], 1], [0.5, 1], atol=0.01)
    assert model.summary().p_values is None


def test_only_the_columns_that_separate_are_named():
    X, y = overlapping(5000)
    rare = np.zeros((5000, 2))
    rare[np.flatnonzero(y)[:2], 0], rare[np.flatnonzero(y == 0)[-1], 1] = 1e-6, 1e6
    for features, target, separation, columns in [
        (np.hstack([X, rare]), y, "quasi", ("x3", "x4")),
        (X, X[:, 1] > 0.3, "complete", ("x1",)),
        (X, X[:, 0] > X[:, 2], "complete", ("x0", "x2")),
    ]:
        with pytest.warns(GlassfitWarning, match="no finite estimate"):
            model = LogisticRegression().fit(features, target)
        assert (model.certificate_.separation, model.certificate_.columns) == (separation, columns)
        assert model.score(features, target) == 1 or separation == "quasi"


def test_one_class_apart_from_the_others_is_quasi_separation():
    X, y = load_iris(return_X_y=True)
    with pytest.warns(GlassfitWarning, match="quasi"):
        assert LogisticRegression().fit(X, y).score(X, y) > 0.98
    assert LogisticRegression(C=1).fit(X, y).certificate_.proved


def test_a_row_of_no_weight_does_not_hide_separation():
    with pytest.warns(GlassfitWarning, match=r"\(complete"):
        LogisticRegression().fit([[0], [1], [2], [3]], [0, 1, 1, 0], [1, 1, 1, 0])


def test_the_slightest_overlap_has_an_optimum_and_needs_no_linear_program(monkeypatch):
    monkeypatch.delattr(logistic_certificate, "Margins")
    x = np.array([0, 1, 2, 3.00001, 3, 4, 5, 6])[:, None]
    assert LogisticRegression().fit(x, [0, 0, 0, 0, 1, 1, 1, 1]).certificate_.proved


def test_a_wild_value_either_does_no_harm_or_is_owned_up_to():
    X, y = overlapping(width=1)
    slope = LogisticRegression().fit(X, y).coef_[0, 0]
    y = np.append(y, slope > 0)
    assert LogisticRegression().fit(np.vstack([X, 1e6]), y).coef_[0, 0] == pytest.approx(slope)
    with pytest.warns(GlassfitWarning, match="too flat.*wild values"):
        assert not LogisticRegression().fit(np.vstack([X, 1e14]), y).certificate_.proved


def test_stopping_short_is_said():
    with pytest.warns(GlassfitWarning, match="stopped short.*max_iter"):
        model = LogisticRegression(max_iter=1).fit(*overlapping())
    assert (model.certificate_.proved, model.n_iter_[0]) == (False, 1)


@pytest.mark.parametrize("twist", ["none", "rare column", "periodic labels", "weights", "wild"])
def test_a_subsample_only_speeds_the_fit(twist, monkeypatch):
    monkeypatch.setattr(design, "MOST_KEPT_CELLS", 0)
    X, y = overlapping(50_000)  # so every fifth row is sampled
    if twist == "rare column":
        X[:, 2] = 0
        X[1:100:5, 2] = 1
    if twist == "periodic labels":
        y[::5] = X[::5, 0] > 0
    if twist == "wild":
        X[1, 0], y[1] = 1e5, 0
    w = np.arange(50_000) % 5 * 1.0 if twist == "weights" else None
    model = LogisticRegression().fit(X, y, w)
    assert_allclose(model.coef_, oracle(X, y, w).coef_, atol=1e-8)
    assert model.certificate_.proved


@pytest.mark.parametrize("row", [0, 1])
def test_a_gap_in_streamed_rows_is_refused_whether_sampled_or_not(row):
    X, y = overlapping(50_000)
    X[row, 1] = np.nan
    with pytest.raises(GlassfitError, match="NaN"):
        LogisticRegression().fit(streamed(X, y))


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "solver"), [(50_000, 2, "auto"), (400, 3, "auto"), (400, 3, "lbfgs")]
)
def test_streamed_rows_give_the_same_fit(n_rows, n_classes, solver):
    X, y = overlapping(n_rows, n_classes)
    order = np.argsort(y)  # so that some chunks lack a class
    data = X[order] + 100, np.array(["a", "bb", "ccc"])[y[order]], np.arange(n_rows) % 3 * 1.0
    local = LogisticRegression(solver=solver, class_weight="balanced").fit(*data)
    far = LogisticRegression(solver=solver, class_weight="balanced").fit(streamed(*data))
    assert far.classes_.tolist() == local.classes_.tolist()
    assert_allclose(far.coef_, local.coef_, rtol=1e-10)
    assert_allclose(far.summary().stderr, local.summary().stderr, rtol=1e-10)


def test_streamed_rows_prove_complete_separation_and_leave_quasi_open():
    x = np.arange(30.0)[:, None]
    with pytest.warns(GlassfitWarning, match=r"\(complete"):
        LogisticRegression().fit(streamed(x, x[:, 0] > 9))
    with pytest.warns(GlassfitWarning, match="left open"):
        model = LogisticRegression().fit(streamed(x // 20, np.arange(30) % 2 | (x[:, 0] >= 20)))
    assert (model.certificate_.separation, model.certificate_.proved) == ("unknown", False)


def test_wide_sparse_input():
    X = sparse.random_array((60, 3000), density=0.02, rng=0, format="csr")
    y = np.arange(60) % 3
    expected = oracle(X, y, C=1, solver="newton-cg")
    assert_allclose(LogisticRegression(C=1).fit(X, y).coef_, expected.coef_, atol=1e-7)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_trace_descends_to_the_fit_and_is_saved(solver, reopened):
    X, y = overlapping(n_classes=3)
    model = LogisticRegression(solver=solver, trace=True).fit(X, np.array(["a", "b", "c"])[y])
    copy = reopened(model)
    assert len(copy.trace_.loss) == model.n_iter_[0] + 1
    assert (np.diff(copy.trace_.loss) < 1e-13).all()
    assert_allclose(copy.trace_.coef[-1], model.coef_)
    assert (copy.predict(X) == model.predict(X)).all()
    assert (copy.certificate_, str(copy.summary())) == (model.certificate_, str(model.summary()))


def test_threads_do_not_change_the_result(monkeypatch):
    X, y = overlapping(40_000)

    def fit(_):
        return LogisticRegression().fit(X, y).coef_.tobytes()

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    alone = fit(0)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(fit, range(2))) == {alone}


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({"C": 0}, [0, 1, 0], "C is 0"),
        ({"solver": "lbgfs"}, [0, 1, 0], 'Did you mean "lbfgs"'),
        ({"class_weight": {"yes": 2}}, [0, 1, 0], 'names "yes"'),
        ({"class_weight": {0: -1}}, [0, 1, 0], "positive"),
        ({"class_weight": "even"}, [0, 1, 0], "balanced"),
        ({}, ["a", "a", "a"], 'one class, "a"'),
        ({}, np.array(["a", None, "b"]), "mixes labels"),
    ],
)
def test_bad_input_is_named(parameters, y, message):
    with pytest.raises(GlassfitError, match=message):
        LogisticRegression(**parameters).fit([[0], [1], [2]], y)


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "width"), [(6, 2, 9), (200, 2, 5), (200, 2, 120), (600, 8, 30)]
)
def test_the_path_equals_refitting(n_rows, n_classes, width):
    """To 0.01% of the objective, and 0.01 in any probability."""
    X, y = overlapping(n_rows, n_classes, width)
    X = np.hstack([X, np.eye(3)[np.arange(n_rows) % 3], np.ones((n_rows, 1))])
    w, Cs = 1 + np.arange(n_rows) % 2 / 2, [0.001, 0.01, 0.1, 0.3, 1, 10, 100, 1000]
    for C, step in zip(Cs, logistic_steps(ArrayRows.of(X, y, w), n_classes, Cs), strict=True):
        model, values, probabilities = LogisticRegression(C).fit(X, y, w), [], []
        for coef, intercept in [(model.coef_, model.intercept_), step]:
            model.coef_, model.intercept_ = coef, intercept
            probabilities.append(model.predict_proba(X))
            loss = -w @ model.predict_log_proba(X)[np.arange(n_rows), y]
            values.append(loss + np.sum(model.coef_**2) / (2 * C))
        assert values[1] == pytest.approx(values[0], rel=1e-4)
        assert_allclose(*probabilities, atol=0.01)


def test_the_path_fits_only_what_is_asked_for():
    X, y = overlapping()
    passes = []
    rows = streamed(X, y)
    rows = StreamRows(
        chunks=lambda r=rows: passes.append(1) or r.chunks(), n_rows=300, n_features=3
    )
    steps = logistic_steps(rows, 2, [0.1, 1])
    next(steps)
    so_far = len(passes)
    next(steps)
    assert len(passes) > so_far


def test_the_path_ends_at_the_unpenalised_fit_only_where_there_is_one():
    X, y = np.repeat([[0.0], [0.01]], 10, axis=0), np.repeat([1, 0, 1, 0], [2, 8, 8, 2])
    coef, _ = unpenalised(ArrayRows.of(X, y), 2)
    assert coef[0, 0] == pytest.approx(np.log(16) / 0.01)
    assert unpenalised(ArrayRows.of(X[:18], y[:18]), 2) is None
