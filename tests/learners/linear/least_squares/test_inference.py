import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.base import clone

from glassfit import GlassfitError, LinearRegression, PolynomialRegression, Ridge

rng = np.random.default_rng(0)
X, NEW = rng.normal(2, 1, size=(30, 2)), rng.normal(2, 3, size=(5, 2))
Y, W = X @ [1, 0.1] + X[:, 0] * rng.normal(size=30), rng.uniform(0.2, 3, 30)
DESIGNS = [
    (LinearRegression(), sm.add_constant),
    (LinearRegression(fit_intercept=False), np.asarray),
    (PolynomialRegression(), lambda X: np.c_[X[:, 0] ** 0, X, X[:, :1] * X, X[:, 1] ** 2]),
]


def close(expected):
    return pytest.approx(np.asarray(expected), rel=1e-9)


@pytest.mark.parametrize(("model", "design"), DESIGNS)
@pytest.mark.parametrize("w", [None, W])
@pytest.mark.parametrize("cov_type", ["nonrobust", "HC3"])
def test_summary_agrees_with_statsmodels(model, design, w, cov_type):
    ours = clone(model).fit(X, Y, w).summary(X, Y, w, level=0.9, cov_type=cov_type)
    theirs = sm.WLS(Y, design(X), 1.0 if w is None else w).fit(cov_type=cov_type, use_t=True)
    assert ours.estimates == close(theirs.params)
    assert ours.stderr == close(theirs.bse)
    assert ours.t_values == close(theirs.tvalues)
    assert ours.p_values == close(theirs.pvalues)
    assert np.column_stack([ours.lower, ours.upper]) == close(theirs.conf_int(0.1))
    assert ours.statistics == pytest.approx(
        {
            "rows": 30,
            "df_residual": theirs.df_resid,
            "sigma": theirs.scale**0.5,
            "r2": theirs.rsquared,
            "adjusted_r2": theirs.rsquared_adj,
            "log_likelihood": theirs.llf,
            "aic": theirs.aic + 2,  # as in R, the noise's variance is a parameter too
            "bic": theirs.bic + np.log(theirs.nobs),
        }
    )


@pytest.mark.parametrize(("model", "design"), DESIGNS)
def test_intervals_and_influence_agree_with_statsmodels(model, design):
    model, theirs = clone(model).fit(X, Y), sm.OLS(Y, design(X)).fit()
    interval = theirs.get_prediction(design(NEW)).conf_int(obs=True, alpha=0.2)
    assert np.transpose(model.predict_interval(NEW, 0.8)) == close(interval)
    ours, expected = model.influence(X, Y), theirs.get_influence()
    assert ours.leverage == close(expected.hat_matrix_diag)
    assert ours.cooks_distance == close(expected.cooks_distance[0])
    assert ours.loo_residuals == close(expected.resid_press)


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(20)])
def test_leave_one_out_residuals_equal_refitting(model):
    refits = [clone(model).fit(X, Y, W * (np.arange(30) != i)).predict(X)[i] for i in range(30)]
    assert clone(model).fit(X, Y, W).influence(X, Y, W).loo_residuals == close(Y - refits)


def test_rows_of_weight_zero_do_not_count():
    kept = np.arange(30) % 3 > 0
    weighted = LinearRegression().fit(X, Y, W * kept).summary()
    dropped = LinearRegression().fit(X[kept], Y[kept], W[kept]).summary()
    assert weighted.statistics == pytest.approx(dropped.statistics)


def test_a_row_that_alone_determines_a_coefficient_cannot_be_left_out():
    lonely = np.column_stack([X, np.arange(30) == 4])
    influence = LinearRegression().fit(lonely, Y).influence(lonely, Y)
    assert influence.leverage[4] == pytest.approx(1)
    assert list(np.flatnonzero(np.isnan(influence.loo_residuals))) == [4]


def test_hc3_gives_no_error_only_for_what_one_row_determines():
    lonely = np.column_stack([X, np.arange(30) == 4])
    ours = LinearRegression().fit(lonely, Y).summary(lonely, Y, cov_type="HC3")
    rest = sm.OLS(np.delete(Y, 4), sm.add_constant(np.delete(X, 4, 0))).fit(cov_type="HC3")
    assert ours.stderr[:3] == close(rest.bse)
    assert np.isnan(ours.stderr[3])


@pytest.mark.parametrize("w", [None, W])
@pytest.mark.parametrize("far", [0, 1e4])  # the Gram matrix, and the triangle
@pytest.mark.parametrize("levels", [1, 3])
def test_r2_is_centred_where_the_columns_span_an_intercept(levels, far, w):
    design = np.column_stack([np.eye(levels)[np.arange(30) % levels], X + far])
    spanning = LinearRegression(fit_intercept=False).fit(design, Y + 100, w).summary()
    plain = LinearRegression().fit(design[:, 1:], Y + 100, w).summary()
    assert spanning.statistics == pytest.approx(plain.statistics)


def test_ridge_has_sampling_errors_but_no_p_values():
    model, centred = Ridge(20).fit(X, Y), X - X.mean(axis=0)
    smoother = np.linalg.solve(centred.T @ centred + 20 * np.eye(2), centred.T)
    variance = np.sum((Y - model.predict(X)) ** 2) / (29 - np.trace(smoother @ centred))
    assert model.stderr_ == close(np.sqrt(variance * np.diag(smoother @ smoother.T)))
    assert model.summary().p_values is None
    assert "The penalty biases" in str(model.summary())


def test_a_fit_with_no_rows_to_spare_has_no_standard_errors():
    model = LinearRegression().fit(X[:3], Y[:3])
    assert np.isnan([*model.stderr_, *model.predict_interval(NEW)[0]]).all()


@pytest.mark.parametrize("rows", [(), (X[1:], Y[1:]), (X, 2 * Y), (X + 1, Y), (X, Y, W)])
def test_other_rows_than_the_training_rows_are_refused(rows):
    with pytest.raises(GlassfitError, match="that `fit` was given"):
        LinearRegression().fit(X, Y).summary(*rows, cov_type="HC3")


def test_a_level_in_per_cent_is_refused():
    with pytest.raises(GlassfitError, match="between 0 and 1"):
        LinearRegression().fit(X, Y).predict_interval(NEW, 95)
