import pytest

# The tests of `make quick`: the shared parts, the examples in docstrings, and one whole `fit`.
QUICK = (
    "src/",
    *(f"tests/{folder}/" for folder in ("model", "optimize", "predict", "stats")),
    *(f"tests/{folder}/" for folder in ("learners/linear", "learners/neighbors")),
    *(f"tests/{folder}" for folder in ("workflows/checks/", "selection/test_")),
    *(f"tests/estimators/test_{name}" for name in ("knn", "lasso", "least_squares", "logistic")),
    "tests/learners/additive/test_terms.py",
    "tests/cli/test_fit.py",
    "tests/tables/test_reader.py",
    "tests/test_api.py",
    "tests/test_saved_models.py",
)


def pytest_itemcollected(item):
    if item.nodeid.startswith(QUICK):
        item.add_marker("quick")


@pytest.fixture(autouse=True)
def _examples_write_to_a_scratch_folder(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
