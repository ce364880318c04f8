"""`python -m benchmarks.drop_in`: scikit-learn's installed tests, with our estimators swapped in.

A test counts if it makes or fits one of ours, and is not skipped. A class that glassfit lacks fails
all its tests. Arguments that this script doesn't know go to pytest, such as `-k ridge`.
"""

import argparse
import inspect
import re
import sys
import tempfile
from collections import Counter, defaultdict
from functools import wraps
from importlib import import_module
from pathlib import Path

import pytest
import sklearn

import glassfit

SWAPPED = {
    "linear_model": [
        *("LinearRegression", "Ridge", "RidgeCV", "LogisticRegression", "Perceptron"),
        *("Lasso", "LassoCV", "ElasticNet", "ElasticNetCV"),
        *("PoissonRegressor", "GammaRegressor", "TweedieRegressor"),
    ],
    "neighbors": ["KNeighborsClassifier", "KNeighborsRegressor", "KernelDensity"],
    "cluster": ["KMeans"],
    "mixture": ["GaussianMixture"],
    "neural_network": ["MLPClassifier", "MLPRegressor"],
}
FILES = [
    "linear_model/tests/test_base.py",
    "linear_model/tests/test_ridge.py",
    "linear_model/tests/test_logistic.py",
    "linear_model/tests/test_perceptron.py",
    "linear_model/tests/test_coordinate_descent.py",
    "linear_model/tests/test_sparse_coordinate_descent.py",
    "linear_model/_glm/tests/test_glm.py",
    "neighbors/tests/test_neighbors.py",
    "neighbors/tests/test_kde.py",
    "cluster/tests/test_k_means.py",
    "mixture/tests/test_gaussian_mixture.py",
    "mixture/tests/test_mixture.py",
    "neural_network/tests/test_mlp.py",
]
NAMED = re.compile(rf"\b({'|'.join(name for names in SWAPPED.values() for name in names)})\b")


class Swap:
    """A pytest plugin that puts our classes in place, and keeps the score."""

    def __init__(self, most: int | None) -> None:
        self.most, self.collecting, self.used = most, True, False
        self.passed, self.counted, self.failures = Counter(), Counter(), []
        self.originals = []

    def pytest_sessionstart(self):
        # All are imported first, so that scikit-learn's other classes keep their own parents.
        packages = {name: import_module(f"sklearn.{name}") for name in SWAPPED}
        for name, package in packages.items():
            for theirs in (getattr(package, member) for member in SWAPPED[name]):
                ours = self._watched(getattr(glassfit, theirs.__name__, None) or _lacking(theirs))
                setattr(package, theirs.__name__, ours)
                for home in {theirs.__module__, "sklearn.linear_model._glm"}:
                    if hasattr(sys.modules[home], theirs.__name__):
                        self.originals.append((sys.modules[home], theirs))
                        setattr(sys.modules[home], theirs.__name__, ours)

    def _watched(self, cls):
        construct, fit = cls.__init__, cls.fit

        @wraps(construct)
        def __init__(estimator, *args, **kwargs):
            self.used = True
            try:
                construct(estimator, *args, **kwargs)
            except TypeError as error:
                if not self.collecting:
                    raise
                construct(estimator)  # an unknown parameter must fail its test, not its whole file
                estimator.fit = estimator.__sklearn_clone__ = _raising(error)

        @wraps(fit)
        def watched_fit(estimator, *args, **kwargs):
            self.used = True
            return fit(estimator, *args, **kwargs)

        cls.__init__, cls.fit = __init__, watched_fit
        return cls

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        self.collecting = False
        for module, theirs in self.originals:  # their own estimators use these inside
            setattr(module, theirs.__name__, theirs)
        cases = defaultdict(list)
        for item in filter(_names_one_of_ours, items):
            cases[item.function].append(item)
        items[:] = [item for same in cases.values() for item in _spread(same, self.most)]

    def pytest_runtest_logstart(self):
        self.used = False

    def pytest_runtest_logreport(self, report):
        if self.used and not report.skipped and (report.when == "call" or report.failed):
            file = Path(report.location[0]).name
            self.counted[file] += 1
            self.passed[file] += report.passed
            if report.failed:
                crash = getattr(report.longrepr, "reprcrash", None)
                why = " ".join((crash.message if crash else report.longreprtext).split())
                self.failures.append(f"{report.location[2]}: {why[:160]}")


def _raising(error):
    def method(*args, **kwargs):
        raise error

    return method


def _lacking(theirs):
    error = ImportError(f"glassfit has no {theirs.__name__}")
    return type(theirs.__name__, (theirs,), {"fit": _raising(error)})


def _names_one_of_ours(item) -> bool:
    values = item.callspec.params.values() if hasattr(item, "callspec") else []
    kinds = [getattr(value, "__name__", type(value).__name__) for value in values]
    return bool(NAMED.search(" ".join([inspect.getsource(item.function), *kinds])))


def _spread(cases: list, most: int | None) -> list:
    if most is None or len(cases) <= most:
        return cases
    return [cases[i * (len(cases) - 1) // max(most - 1, 1)] for i in range(most)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--most", type=int, help="cases of each test function; all by default")
    parser.add_argument("--failures", action="store_true", help="list them, with their errors")
    options, rest = parser.parse_known_args()
    swap, root = Swap(options.most), Path(sklearn.__file__).parent
    with tempfile.NamedTemporaryFile(suffix=".ini") as no_settings:
        flags = ["-c", no_settings.name, f"--rootdir={root}", f"--confcutdir={root}", "-qq"]
        flags += ["--tb=no", "-rN", "--disable-warnings", "--assert=plain", "-pno:cacheprovider"]
        pytest.main([*flags, *rest, *(str(root / file) for file in FILES)], plugins=[swap])
    if options.failures:
        print(*swap.failures, sep="\n")
    print(
        f"\n| Tests of scikit-learn {sklearn.__version__} | Pass | Of | Share |\n|---|---|---|---|"
    )
    rows = [(f"`{file}`", swap.passed[file], count) for file, count in swap.counted.items()]
    for name, passed, count in [*rows, ("all", swap.passed.total(), swap.counted.total())]:
        print(f"| {name} | {passed:,} | {count:,} | {passed / max(count, 1):.0%} |")


if __name__ == "__main__":
    main()
