import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from glassfit import ConvNetClassifier, GlassfitError

DIGITS = load_digits()
FEW, LABELS = DIGITS.images[:150], DIGITS.target[:150]


def small(**settings):
    return ConvNetClassifier((8,), (), random_state=0, **settings)


def test_defaults_read_digits():
    X, X_test, y, y_test = train_test_split(DIGITS.images, DIGITS.target, random_state=0)
    model = ConvNetClassifier(random_state=0).fit(X, y)
    assert model.score(X_test, y_test) > 0.975
    assert model.certificate_.proved
    assert [filters.shape for filters in model.filters_] == [(3, 3, 1, 32), (3, 3, 32, 64)]


def test_every_form_of_the_same_images_gives_the_same_network():
    expected, flat = small().fit(FEW, LABELS).predict_proba(FEW), FEW.reshape(-1, 64)
    forms = [FEW[..., None], FEW.astype(np.uint8), np.asfortranarray(FEW), list(FEW), flat]
    for images in forms:
        assert np.array_equal(small().fit(images, LABELS).predict_proba(flat), expected)
    shaped = small(image_shape=(8, 8)).fit(flat, LABELS)
    assert np.array_equal(shaped.predict_proba(FEW), expected)


def test_colour_images_of_odd_sizes():
    rng = np.random.default_rng(0)
    colours = rng.integers(3, size=300)
    images = rng.normal(size=(300, 5, 9, 3)) + np.eye(3)[colours][:, None, None]
    model = small(image_shape=(5, 9, 3)).fit(images[:200].reshape(200, -1), colours[:200])
    assert model.score(images[200:], colours[200:]) > 0.95


def test_images_of_another_shape_are_refused():
    with pytest.raises(GlassfitError, match="holds 49 values"):
        small(image_shape=(7, 7)).fit(FEW, LABELS)
    with pytest.raises(GlassfitError, match=r"takes \(8, 8, 1\)"):
        small().fit(FEW, LABELS).predict(FEW.reshape(-1, 4, 16))
