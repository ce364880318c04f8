import numpy as np
import pytest

from glassfit import GlassfitError, GlassfitWarning, MLPClassifier, MLPRegressor

rng = np.random.default_rng(0)
X, X_VAL = rng.normal(size=(2, 80, 5))
Y, Y_VAL = (rows[:, 0] + rng.normal(size=80) for rows in (X, X_VAL))
HELD = {"X_val": X_VAL, "y_val": Y_VAL}


def standard_loss(model, X, y, weights=None):
    return np.average((model.predict(X) - y) ** 2, weights=weights) / Y.var() / 2


def test_early_stopping_restores_the_best_weights():
    weights = np.linspace(0, 3, 80)
    model = MLPRegressor(n_iter_no_change=30, trace=True, random_state=0)
    model.fit(X, Y, **HELD, sample_weight_val=weights)
    best, curve = model.certificate_.best_epoch, model.validation_loss_curve_
    assert best == np.argmin(curve) + 1 == model.n_iter_ - 30
    assert standard_loss(model, X_VAL, Y_VAL, weights) == pytest.approx(min(curve), rel=1e-5)
    assert len(model.trace_) == model.n_iter_ + 1
    assert np.array_equal(model.trace_[best](X)[:, 0], model.predict(X))


def test_without_early_stopping_validation_rows_are_only_watched():
    watched = MLPRegressor(early_stopping=False, random_state=0).fit(X, Y, **HELD)
    alone = MLPRegressor(early_stopping=False, random_state=0).fit(X, Y)
    assert watched.loss_curve_ == alone.loss_curve_
    assert watched.validation_loss_curve_[-1] > 1.3 * min(watched.validation_loss_curve_)


def test_the_certificate_describes_the_returned_weights():
    model = MLPRegressor(random_state=0).fit(X, Y, **HELD)
    certificate = model.certificate_
    assert certificate.proved
    assert certificate.loss == pytest.approx(standard_loss(model, X, Y), rel=1e-5)
    assert certificate.validation_loss == pytest.approx(standard_loss(model, X_VAL, Y_VAL), 1e-5)
    assert certificate.constant_loss == pytest.approx(0.5)


def test_the_certificate_is_not_misled_by_labels_that_alternate():
    labels = np.arange(4000) % 2
    model = MLPClassifier((), tol=0.1, random_state=0, early_stopping=False)
    certificate = model.fit(labels[:, None], labels).certificate_
    assert certificate.constant_loss == pytest.approx(np.log(2), abs=0.01)


def test_stopping_short_warns():
    with pytest.warns(GlassfitWarning, match="max_iter"):
        model = MLPRegressor(max_iter=3, random_state=0).fit(X, Y)
    assert (model.certificate_.proved, model.n_iter_) == (False, 3)


def test_learning_nothing_warns():
    with pytest.warns(GlassfitWarning, match="no better than a constant"):
        model = MLPClassifier((), random_state=0).fit(
            [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
        )
    assert model.certificate_.constant_loss == pytest.approx(np.log(2))


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        ("constant", [1, 1, 1, 1, 1, 1]),
        ("invscaling", np.arange(1, 7) ** -0.5),
        ("cosine", np.cos(np.arange(6) * np.pi / 12) ** 2),
        ("adaptive", [1, 1, 0.2, 0.04, 0.008]),
    ],
)
@pytest.mark.filterwarnings("ignore::glassfit.GlassfitWarning")
def test_each_schedule_sets_the_length_of_the_steps(schedule, factors):
    """With one batch and no momentum, the loss falls by the rate times a steady amount."""
    plain = {"solver": "sgd", "momentum": 0, "batch_size": 80, "learning_rate_init": 1e-3}
    stalls = {"tol": 1, "n_iter_no_change": 1} if schedule == "adaptive" else {}
    model = MLPRegressor((), learning_rate=schedule, max_iter=6, random_state=0, **plain, **stalls)
    falls = np.diff(model.fit(X, Y).loss_curve_)
    assert falls / falls[0] == pytest.approx(factors[:-1], rel=0.02)


def test_a_class_of_one_row_is_never_set_aside():
    labels = np.r_[0, 1, np.where(X[2:, 0] > 0, 2, 3)]
    rows = np.column_stack([X, labels == 0, labels == 1])
    model = MLPClassifier(early_stopping=True, validation_fraction=0.9, random_state=0)
    assert list(model.fit(rows, labels).predict(rows[:2])) == [0, 1]


def test_half_a_validation_set_is_refused():
    with pytest.raises(GlassfitError, match="both X_val and y_val"):
        MLPRegressor().fit(X, Y, X_val=X_VAL)
