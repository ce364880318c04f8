"""A fit starts without the libraries that are slowest to import."""

import json
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from glassfit.selection.families import FAMILIES

SCRIPT = """
import runpy, sys
try:
    runpy.run_module("glassfit", run_name="__main__")
finally:
    slow = {"sklearn", "scipy.stats", "scipy.interpolate", "glassfit.estimators"}
    assert not slow & set(sys.modules), slow & set(sys.modules)
"""


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, 240))
    town, mood = rng.choice(["Ely", "Rye"], 240), rng.choice(["good", "poor"], 240)
    filler = ["the", "room", "was", "very", "rather", "and", "staff", "view", "food", "quite"]
    notes = [" ".join([*rng.choice(filler, 9), word]) for word in mood]
    amount = np.exp(x) + z + (town == "Ely") + (mood == "good") + noise
    day = np.datetime64("2020-01-01") + np.arange(240)
    label = np.where(amount > np.median(amount), "yes", "no")
    columns = {"x": x, "z": z, "town": town, "note": notes, "day": day}
    return pl.DataFrame(columns | {"amount": amount, "label": label})


def families_tried(folder, table, *flags):
    table.write_csv(folder / "rows.csv")
    files = ["--out", "model.glassfit", "--report", "report.html", "--json"]
    command = [sys.executable, "-c", SCRIPT, "fit", "rows.csv", *flags, *files]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert (folder / "model.glassfit").exists()
    assert (folder / "report.html").exists()
    return {entry["name"] for entry in json.loads(run.stdout)["leaderboard"]}


@pytest.mark.parametrize(("target", "other"), [("amount", "label"), ("label", "amount")])
def test_a_default_fit(tmp_path, table, target, other):
    tried = families_tried(tmp_path, table.drop(other), "--target", target)
    assert tried >= {"linear", "lasso", "polynomial", "spline", "additive", "knn"}
    assert ("mlp" in tried) == (target == "amount")  # which is far from linear


def test_a_small_table_without_networks_compiles_nothing(tmp_path, examples):
    script = SCRIPT.replace('"sklearn"', '"numba"')
    command = [sys.executable, "-c", script, "fit", examples / "penguins.csv", "--target=species"]
    alone = os.environ | {"OMP_NUM_THREADS": "1"}  # so that no worker does any of it
    subprocess.run(command, cwd=tmp_path, env=alone, check=True, capture_output=True)


def test_every_family(tmp_path_factory, table):
    every, folder = ["--models", ",".join(FAMILIES)], tmp_path_factory.mktemp
    tried = families_tried(folder("a"), table.drop("amount"), "--target", "label", *every)
    timed = ["--target", "amount", "--time", "day", *every]
    tried |= families_tried(folder("b"), table.drop("label"), *timed)
    tried |= families_tried(folder("c"), table["x", "amount"], "--target", "amount", *every)
    assert tried == set(FAMILIES)


@pytest.mark.parametrize("name", ["cluster", "density"])
def test_exploring_a_narrow_table(tmp_path, table, name):
    table["x", "z", "town"].write_csv(tmp_path / "rows.csv")
    command = [sys.executable, "-c", SCRIPT, name, "rows.csv", "--report", "report.html"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert (tmp_path / "report.html").exists()


KERNEL_SCRIPT = """
import sys, numpy as np
from glassfit.numerics.gram import gram
from glassfit.numerics.jit import kernel
X = np.arange(200_000.0).reshape(-1, 4) % 7
assert np.array_equal(gram(X, np.ones(len(X))), X.T @ X)
print("numba.np.linalg" in sys.modules)
assert kernel()(lambda x: np.sort(x)[0])(np.array([3.0, 2.0])) == 2
"""


def test_a_cached_kernel_loads_without_the_compiler_which_still_works():
    command = [sys.executable, "-c", KERNEL_SCRIPT]
    runs = [subprocess.run(command, check=True, capture_output=True, text=True) for _ in range(2)]
    assert runs[-1].stdout.strip() == "False"
