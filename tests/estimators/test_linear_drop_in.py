import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold

from glassfit import GlassfitError, LassoCV, LogisticRegression, Perceptron

rng = np.random.default_rng(0)
X = rng.normal(size=(90, 2))
y = np.digitize(X[:, 0] + rng.normal(size=90), [-0.5, 0.8])


class StopAtTwo:
    def setup(self, estimator, context):
        self.models = []

    def on_fit_task_begin(self, estimator, context):
        pass

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        self.models.append(fitted_estimator)
        return len(self.models) == 2

    def teardown(self, estimator, context):
        pass


def test_a_callback_sees_each_step_and_can_stop_the_fit():
    callback = StopAtTwo()
    with pytest.warns(ConvergenceWarning):
        model = LogisticRegression().set_callbacks(callback).fit(X, y)
    with pytest.warns(ConvergenceWarning):
        short = [LogisticRegression(max_iter=steps).fit(X, y) for steps in (1, 2, 2)]
    assert model.n_iter_ == 2
    for seen, expected in zip(callback.models, short, strict=True):
        assert_allclose(seen.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("options", [{}, {"solver": "gd"}, {"l1_ratio": 1}])
def test_no_steps_leave_zeros_or_the_last_coefficients(options):
    model = LogisticRegression(1, max_iter=0, warm_start=True, **options)
    with pytest.warns(ConvergenceWarning):
        assert_allclose(model.fit(X, y).predict_proba(X), 1 / 3)
    model.coef_ = given = np.array([[9.0, 0], [0, 0], [-9, 0]])
    with pytest.warns(ConvergenceWarning):
        assert_allclose(model.fit(X, y).coef_, given, atol=1e-9)
    assert model.n_iter_ == 0


@pytest.mark.parametrize("muted", [0, 1, 2])
def test_a_class_weight_of_zero_leaves_the_class_out(muted):
    model = LogisticRegression(class_weight={muted: 0}).fit(X, y)
    without = LogisticRegression().fit(X[y != muted], y[y != muted])
    assert_allclose(model.predict_proba(X), without.predict_proba(X))
    apart = Perceptron(class_weight={muted: 0}).fit(y[:, None], y)
    assert apart.score(y[y != muted, None], y[y != muted]) == 1
    with pytest.raises(GlassfitError, match="at least two classes"):
        model.fit(X, np.where(y == muted, muted, 7))


def test_the_lasso_hands_groups_to_its_splitter():
    groups = np.arange(90) % 7
    listed = LassoCV(alphas=5, cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y)
    model = LassoCV(alphas=5, cv=GroupKFold(3)).fit(X, y, groups=groups)
    assert_allclose(model.mse_path_, listed.mse_path_)
    with pytest.raises(GlassfitError, match="GroupKFold"):
        LassoCV().fit(X, y, groups=groups)
