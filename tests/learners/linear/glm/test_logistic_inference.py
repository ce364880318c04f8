import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from glassfit import GlassfitError, LogisticRegression


@pytest.fixture(scope="module")
def grades():
    """Spector and Mazzeo's 32 students."""
    data = sm.datasets.spector.load()
    return data.exog, data.endog


@pytest.fixture(scope="module")
def three_classes():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 2))
    return X * [1, 50] + 3, (X @ rng.normal(size=(2, 3)) + rng.gumbel(size=(150, 3))).argmax(axis=1)


def test_published_estimates(grades):
    summary = LogisticRegression().fit(*grades).summary()
    assert summary.names == ("intercept", "GPA", "TUCE", "PSI")
    assert_allclose(summary.estimates, [-13.021, 2.826, 0.095, 2.379], atol=5e-4)
    assert_allclose(summary.stderr, [4.931, 1.263, 0.142, 1.065], atol=5e-4)


@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_summary_agrees_with_statsmodels(grades, solver, intercept):
    X, y = grades
    summary = (
        LogisticRegression(solver=solver, fit_intercept=intercept).fit(X, y).summary(level=0.9)
    )
    theirs = sm.Logit(y, sm.add_constant(X) if intercept else X).fit(disp=0, tol=1e-13)
    assert_allclose(summary.t_values, theirs.tvalues, rtol=1e-7)
    assert_allclose(summary.p_values, theirs.pvalues, rtol=1e-7)
    assert_allclose(summary.odds_ratios, np.exp(theirs.params), rtol=1e-7)
    assert_allclose(np.c_[summary.lower, summary.upper], theirs.conf_int(0.1), rtol=1e-7)
    expected = [32, theirs.llf, theirs.prsquared, theirs.aic, theirs.bic]
    assert_allclose(list(summary.statistics.values()), expected, rtol=1e-7)


def test_several_classes_agree_with_statsmodels(three_classes):
    X, y = three_classes
    model = LogisticRegression().fit(X, y)
    for cov_type in ["nonrobust", "HC0"]:
        summary = model.summary(X, y, cov_type=cov_type)
        theirs = sm.MNLogit(y, sm.add_constant(X)).fit(disp=0, tol=1e-13, cov_type=cov_type)
        assert_allclose(summary.estimates, theirs.params.T.ravel(), rtol=1e-7)
        assert_allclose(summary.stderr, theirs.bse.T.ravel(), rtol=1e-7)
    assert summary.names[3:] == ("2: intercept", "2: x0", "2: x1")
    assert summary.statistics["aic"] == pytest.approx(theirs.aic)


def test_robust_errors_agree_with_statsmodels(grades):
    X, y = grades
    model, design = LogisticRegression().fit(X, y), sm.add_constant(X)
    logit = sm.Logit(y, design).fit(disp=0, cov_type="HC0")
    assert_allclose(model.summary(X, y, cov_type="HC0").stderr, logit.bse, rtol=1e-7)
    # Their Logit answers HC3 with HC0. Their WLS has the real one, on the last Newton step.
    p = logit.predict()
    step = sm.WLS((y - p) / (p * (1 - p)), design, p * (1 - p)).fit(cov_type="HC3")
    assert_allclose(model.summary(X, y, cov_type="HC3").stderr, step.bse, rtol=1e-7)


def test_influence_agrees_with_statsmodels(grades):
    X, y = grades
    ours = LogisticRegression().fit(X, y).influence(X, y)
    theirs = sm.GLM(y, sm.add_constant(X), sm.families.Binomial()).fit(tol=1e-13).get_influence()
    assert_allclose(ours.leverage, theirs.hat_matrix_diag, rtol=1e-6)
    assert_allclose(ours.cooks_distance, theirs.cooks_distance[0], rtol=1e-6)


def test_influence_with_several_classes_foretells_refitting(three_classes):
    X, y = three_classes
    influence = LogisticRegression().fit(X, y).influence(X, y)
    assert influence.leverage.sum() == pytest.approx(6)
    whole = sm.MNLogit(y, sm.add_constant(X)).fit(disp=0)
    for row in range(5):
        without = LogisticRegression().fit(np.delete(X, row, axis=0), np.delete(y, row))
        moved = without.summary().estimates - whole.params.T.ravel()
        distance = moved @ np.linalg.solve(whole.cov_params(), moved) / 6
        assert influence.cooks_distance[row] == pytest.approx(distance, rel=0.1)


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC3"])
def test_a_weight_counts_as_that_many_rows(three_classes, cov_type):
    (X, y), w = three_classes, np.arange(150) % 3
    copies = np.repeat(X, w, axis=0), np.repeat(y, w)
    weighted = LogisticRegression().fit(X, y, w).summary(X, y, w, cov_type=cov_type)
    repeated = LogisticRegression().fit(*copies).summary(*copies, cov_type=cov_type)
    assert_allclose(weighted.stderr, repeated.stderr, rtol=1e-8)
    assert weighted.statistics == pytest.approx(repeated.statistics)


def test_robust_errors_survive_nearly_dependent_columns(grades):
    X, y = grades[0].to_numpy(), grades[1]
    mixed = np.column_stack([X[:, 0] * 1e8, X[:, 0] + 1e-5 * X[:, 1], X[:, 2]])
    plain, hard = (LogisticRegression().fit(A, y).summary(A, y, cov_type="HC3") for A in (X, mixed))
    assert_allclose(hard.t_values[2:], plain.t_values[2:], rtol=1e-7)


def test_a_penalised_fit_has_no_p_values(grades):
    X, y = grades
    model = LogisticRegression(C=1).fit(X, y)
    assert model.summary().p_values is None
    assert "penalty" in str(model.summary())
    expected = model.predict_log_proba(X)[np.arange(32), y.astype(int)].sum()
    assert model.summary().statistics["log_likelihood"] == pytest.approx(expected)
    with pytest.raises(GlassfitError, match="unpenalised"):
        model.influence(X, y)


def test_other_rows_than_the_training_rows_are_refused(grades):
    X, y = grades
    model = LogisticRegression().fit(X, y)
    for rows in [(), (X[1:], y[1:]), (X, 1 - y), (X, y + 1)]:
        with pytest.raises(GlassfitError, match="that `fit` was given"):
            model.summary(*rows, cov_type="HC3")
