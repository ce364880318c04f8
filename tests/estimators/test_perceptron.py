import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

from glassfit import GlassfitError, GlassfitWarning, Perceptron
from glassfit.learners.linear.perceptron import certificate as perceptron_certificate
from glassfit.learners.linear.perceptron import run as perceptron_run
from glassfit.learners.linear.perceptron import solver as perceptron

quiet = pytest.mark.filterwarnings("ignore::glassfit.GlassfitWarning")
SQUARE = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
ORDER = "A weight lengthens a row's step, which is not the same as visiting it twice."


def noisy(n_rows=60, n_classes=2):
    """Whole numbers, so that every order of summing gives the same score."""
    rng = np.random.default_rng(0)
    X = rng.integers(-5, 6, (n_rows, 3)).astype(float)
    scores = X @ rng.normal(size=(3, n_classes)) + rng.normal(0, 4, (n_rows, n_classes))
    return X, scores.argmax(axis=1)


def by_the_book(X, y, passes, steps=None):
    """The updated rows, and the weights after each visit with the bias last."""
    W = np.zeros((1 if y.max() == 1 else y.max() + 1, X.shape[1] + 1))
    rows, history = [], []
    for i in list(range(len(X))) * passes:
        phi = np.append(X[i], 1)
        move = phi * (1 if steps is None else steps[i])
        guess = int(W[0] @ phi >= 0) if len(W) == 1 else (W @ phi).argmax()
        if guess != y[i]:
            rows.append(i)
            W = W + np.outer(
                (np.eye(y.max() + 1)[y[i]] - np.eye(y.max() + 1)[guess])[-len(W) :], move
            )
        history.append(W)
    return rows, np.array(history)


def weights(model):
    return np.column_stack([model.coef_, model.intercept_])


@quiet
@parametrize_with_checks(
    [Perceptron(), Perceptron(average=True)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": ORDER,
        "check_sample_weight_equivalence_on_sparse_data": ORDER,
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


@quiet
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("steps", [None, 1 + np.arange(60) % 3])
def test_the_textbook_run_update_for_update(n_classes, steps, monkeypatch):
    monkeypatch.setattr(perceptron_run, "LEAST_STRETCH", 100)
    X, y = noisy(n_classes=n_classes)
    rows, history = by_the_book(X, y, 7, steps)
    last = Perceptron(textbook=True, pocket=False, max_iter=7, trace=True).fit(X, y, steps)
    assert (last.trace_.rows.tolist(), last.n_updates_, last.n_iter_) == (rows, len(rows), 7)
    changed = np.diff(history, axis=0, prepend=0).any(axis=(1, 2))
    assert_array_equal(np.dstack([last.trace_.coef, last.trace_.intercept]), history[changed])
    assert_array_equal(weights(last), history[-1])
    averaged = Perceptron(textbook=True, average=True, max_iter=7).fit(X, y, steps)
    assert_allclose(weights(averaged), history.mean(axis=0))


def test_a_score_of_zero_means_the_second_class():
    model = Perceptron(textbook=True).fit([[1], [-1]], ["yes", "no"])
    assert (model.n_updates_, model.n_iter_) == (1, 2)
    assert model.decision_function([[1]]).tolist() == [0]
    assert model.predict([[1]]).tolist() == ["yes"]


@pytest.mark.parametrize("offset", [0, 1e9])
def test_it_does_not_give_up_on_rows_far_from_zero(offset):
    x, y = offset + np.r_[11:15, 17:21][:, None], np.repeat([0, 1], 4)
    model = Perceptron().fit(x, y)
    assert model.score(x, y) == 1
    assert model.certificate_.proved


def test_raw_units_do_not_hide_a_separator():
    x, y = 1e9 + np.r_[11:15, 17:21][:, None], np.repeat([0, 1], 4)
    with pytest.warns(GlassfitWarning, match="Raise max_iter"):
        assert Perceptron(textbook=True).fit(x, y).certificate_.separable


@pytest.mark.parametrize("textbook", [False, True])
def test_iris_sepals_are_separated(textbook):
    X, y = load_iris(return_X_y=True)
    model = Perceptron(textbook=textbook).fit(X[:100, :2], y[:100])
    assert model.score(X[:100, :2], y[:100]) == 1
    assert model.n_updates_ <= model.certificate_.mistake_bound


@given(seed=st.integers(0, 10**6), n_classes=st.integers(2, 4), weighted=st.booleans())
def test_separable_rows_are_separated_within_the_bound(seed, n_classes, weighted):
    rng = np.random.default_rng(seed)
    X = rng.integers(-2, 3, (30, 2))  # on a grid, rows often land right on a boundary
    y = (X @ rng.normal(size=(2, n_classes))).argmax(axis=1)
    X = (X + rng.normal(size=2) * 100) * 10.0 ** rng.integers(-8, 8, 2)
    model = Perceptron(random_state=seed).fit(X, y, rng.uniform(1, 3, 30) if weighted else None)
    assert model.score(X, y) == 1
    assert model.certificate_.separable
    assert model.n_updates_ <= model.certificate_.mistake_bound


def test_margin_and_bound_are_those_of_the_widest_separator():
    certificate = Perceptron(textbook=True).fit([[-3], [-2], [2], [4]], [0, 0, 1, 1]).certificate_
    assert certificate.margin == pytest.approx(2)
    assert certificate.mistake_bound == pytest.approx((4**2 + 1) / 2**2)


def test_xor_is_not_separable():
    with pytest.warns(GlassfitWarning, match="max_iter=1000.*not linearly separable"):
        model = Perceptron().fit(SQUARE, [0, 1, 1, 0])
    assert (model.certificate_.separable, model.certificate_.proved) == (False, False)
    assert model.score(SQUARE, [0, 1, 1, 0]) == 0.75


def test_separable_but_slow_is_told_from_inseparable():
    with pytest.warns(GlassfitWarning, match="Raise max_iter"):
        certificate = Perceptron(max_iter=5).fit(*load_breast_cancer(return_X_y=True)).certificate_
    assert (certificate.separable, certificate.proved) == (True, False)


def test_without_the_linear_program_only_the_run_can_settle_the_question(monkeypatch):
    monkeypatch.setattr(perceptron_certificate, "WORK", 0)
    with pytest.warns(GlassfitWarning, match="left open"):
        assert Perceptron().fit(SQUARE, [0, 1, 1, 0]).certificate_.separable is None
    assert Perceptron().fit(SQUARE, [0, 0, 0, 1]).certificate_.separable


@quiet
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_pocket_holds_the_best_weights_seen(n_classes):
    X, y = noisy(n_classes=n_classes)
    X += np.random.default_rng(1).normal(size=X.shape)
    model = Perceptron(max_iter=30, trace=True).fit(X, y)
    kept, seen = model.score(X, y), []
    for coef, intercept in zip(model.trace_.coef, model.trace_.intercept, strict=True):
        scores = X @ coef.T + intercept
        seen.append(np.mean((scores[:, 0] >= 0 if n_classes == 2 else scores.argmax(axis=1)) == y))
    assert kept == max(seen) > seen[-1]


@quiet
def test_on_many_rows_the_pocket_still_beats_the_last_weights():
    X, y = noisy(30_000)
    last, best = (Perceptron(max_iter=20, pocket=p).fit(X, y).score(X, y) for p in (False, True))
    assert best > last


@quiet
def test_each_traced_row_was_wrong_in_the_users_units():
    X, y = noisy()
    X = X * [1, 100, 0.01] + 50 + np.random.default_rng(1).normal(size=X.shape)
    trace = Perceptron(max_iter=3, trace=True).fit(X, y, np.arange(60) % 4 > 0).trace_
    before = np.vecdot(X[trace.rows[1:]], trace.coef[:-1, 0]) + trace.intercept[:-1, 0]
    assert_array_equal(before < 0, y[trace.rows[1:]])
    assert (trace.rows % 4 > 0).all()


@quiet
@pytest.mark.parametrize("average", [False, True])
def test_partial_fits_add_up_to_a_pass_even_through_a_file(average, reopened):
    X, y = noisy(n_classes=3)
    model = Perceptron(textbook=True, average=average)
    for part in np.split(np.arange(60), [1, 25]):
        model = reopened(model.partial_fit(sparse.csr_array(X[part]), y[part], classes=[0, 1, 2]))
    whole = Perceptron(textbook=True, average=average, pocket=False, max_iter=1).fit(X, y)
    assert_allclose(weights(model), weights(whole))
    assert (model.n_updates_, model.certificate_.separable) == (whole.n_updates_, None)


def test_partial_fit_keeps_its_first_scaling():
    x, y = 1000.0 + np.r_[11:15, 17:21][:, None], np.repeat([0, 1], 4)
    model = Perceptron().partial_fit(x[2:6], y[2:6], classes=[0, 1])
    for row in list(range(8)) * 3:
        model.partial_fit(x[[row]], y[[row]])
    assert model.score(x, y) == 1


def test_a_fit_is_saved(reopened):
    model = Perceptron(trace=True).fit(SQUARE, ["no", "no", "no", "yes"])
    copy = reopened(model)
    assert copy.predict(SQUARE).tolist() == ["no", "no", "no", "yes"]
    assert copy.certificate_ == model.certificate_
    assert_array_equal(copy.trace_.coef, model.trace_.coef)


def test_bad_input_is_named(monkeypatch):
    y = [0, 1, 1, 0]
    monkeypatch.setattr(perceptron, "MOST_CELLS", 7)
    for attempt, message in [
        (lambda: Perceptron(eta0=0).fit(SQUARE, y), "eta0"),
        (lambda: Perceptron(max_iter=0).fit(SQUARE, y), "max_iter"),
        (lambda: Perceptron().fit(SQUARE * 1e200, y), "too large"),
        (lambda: Perceptron().partial_fit(SQUARE, y), "needs classes"),
        (lambda: Perceptron().partial_fit(SQUARE, y, classes=[0, 2]), 'y has "1"'),
        (lambda: Perceptron(trace=True).fit(SQUARE, y), "The trace"),
        (lambda: Perceptron().fit(sparse.csr_array(SQUARE), y), "made dense"),
    ]:
        with pytest.raises(GlassfitError, match=message):
            attempt()


@pytest.mark.parametrize("textbook", [False, True])
def test_many_overlapping_classes_are_found_inseparable(textbook):
    X = np.random.default_rng(0).normal(size=(3000, 30))
    with pytest.warns(GlassfitWarning, match="not linearly separable"):
        Perceptron(max_iter=2, textbook=textbook).fit(X, np.arange(3000) % 30)
