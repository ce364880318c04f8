import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import glassfit

RELEASED = Path(__file__).parents[1] / "released" / "format-1"
SCRIPT = """
import sys, glassfit
from glassfit.cli.main import run
for path in sys.argv[2:]:
    glassfit.load(path).predict(sys.argv[1], reasons=2, contributions=True)
try:
    run(["predict", path, sys.argv[1], "--interval", "0.9", "--out", sys.argv[1] + ".tsv"])
finally:
    print({"sklearn", "numba", "scipy", "jinja2", "pandas"} & {*sys.modules})
"""


@pytest.mark.parametrize("version", [1, 2])
def test_a_readable_model_opens_and_predicts_without_any_learner(version, tmp_path):
    names = ["baseline-two", "perceptron-two", "spline-three", "curve-exponential"]
    paths = [RELEASED / f"{name}.glassfit" for name in [*names, "polynomial-amount", "linear-log"]]
    if version == 2:
        for path in paths:
            glassfit.load(path).save(tmp_path / path.name)
        paths = [tmp_path / path.name for path in paths]
    pl.read_parquet(RELEASED / "rows.parquet").write_csv(tmp_path / "rows.csv")
    command = [sys.executable, "-c", SCRIPT, tmp_path / "rows.csv", *paths]
    assert subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL) == "set()\n"
