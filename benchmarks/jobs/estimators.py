"""One estimator for each learner, with its defaults: a fit, and predictions for 1,000 rows."""

import warnings
from functools import partial

import numpy as np

import glassfit
from benchmarks.job import Job

USUAL = {"rows": 5000, "columns": 10, "classes": 3}
ESTIMATORS = {  # what each is fitted to
    "RidgeCV": "amount",
    "LassoCV": "amount",
    "SplineRegression": "amount",
    "PoissonRegressor": "count",
    "LogisticRegression": "class",
    "Perceptron": "class",
    "KNeighborsClassifier": "class",
    "KMeans": None,
    "GaussianMixture": None,
    "KernelDensity": None,
}


def arrays(target, dimension, size, _):
    rows, columns, classes = (USUAL | {dimension: size}).values()
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    scores = X @ random.normal(size=(columns, classes)) / np.sqrt(columns)
    targets = {
        "amount": scores[:, 0] + random.normal(size=rows),
        "count": random.poisson(np.exp(scores[:, 0] / 2)),
        "class": (scores + random.gumbel(size=scores.shape)).argmax(axis=1),
    }
    return X, targets.get(target)


def fit_and_predict(name, X, y):
    warnings.simplefilter("ignore")  # a perceptron does not converge on these rows
    model = getattr(glassfit, name)(3) if name == "GaussianMixture" else getattr(glassfit, name)()
    model.set_params(**{"random_state": 0} if "random_state" in model.get_params() else {})
    model.fit(X, y)
    (model.score_samples if name == "KernelDensity" else model.predict)(X[:1000])


JOBS = [
    Job(name, one, usual, partial(arrays, target, one), partial(fit_and_predict, name))
    for name, target in ESTIMATORS.items()
    for one, usual in USUAL.items()
    if one != "classes" or target == "class"
]
