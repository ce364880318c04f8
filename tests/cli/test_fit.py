"""`fit`, `predict`, `evaluate`, `explain` and `export`, as a user runs them."""

import csv
import io
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import glassfit
from glassfit.selection.families import FAMILIES

LINE = ["--target", "price", "--features", "size", "--models", "linear", "--no-report"]


@pytest.fixture
def houses(cli, examples):
    """A model of price from size, in the current folder beside its table."""
    shutil.copy(examples / "houses.csv", ".")
    assert cli("fit", "houses.csv", *LINE).code == 0
    return "houses.glassfit"


def rows_of(run):
    assert run.code == 0, run.err
    return list(csv.DictReader(io.StringIO(run.out)))


def refusal(run):
    assert (run.code, run.out) == (2, "")
    assert "Traceback" not in run.err
    return run.err


def test_fit_and_predict_the_species(cli, examples):
    penguins = examples / "penguins.csv"
    fitted = cli("fit", penguins, "--target", "species")
    assert (fitted.code, fitted.err) == (0, "")
    assert "classification, 3 classes" in fitted.out
    assert {"linear", "spline", "knn", "baseline"} <= set(fitted.out.split())
    assert "Skipped: mlp." in " ".join(fitted.out.split())
    assert sorted(path.name for path in Path().iterdir()) == ["penguins.glassfit", "penguins.html"]
    rows = rows_of(cli("predict", "penguins.glassfit", penguins))
    classes = [f"probability_{name}" for name in ("Adelie", "Chinstrap", "Gentoo")]
    assert list(rows[0])[8:] == ["prediction", *classes, "caution"]
    assert sum(row["prediction"] == row["species"] for row in rows) >= 338
    assert cli("evaluate", "penguins.glassfit", penguins, "--json").json["accuracy"]["value"] > 0.98


def test_json_has_the_documented_shape(cli, examples):
    result = cli("fit", examples / "houses.csv", "--target", "price", "--json").json
    assert (result["task"], result["target"], result["rows"]) == ("regression", "price", 7)
    assert result["metric"] == "rmse"
    assert result["chosen"].keys() == {"name", "params"}
    assert all(e.keys() == {"name", "params", "value", "stderr"} for e in result["leaderboard"])
    assert result["test"].keys() == {"rows", "rmse", "mse", "mae", "r2", "mape"}
    assert (
        result["test"]["mae"]["lower"]
        < result["test"]["mae"]["value"]
        < result["test"]["mae"]["upper"]
    )
    assert {"name": "mlp", "reason": "it needs 100 rows, unless it is asked for by name"} in result[
        "skipped"
    ]


def test_what_if(cli, houses):
    (row,) = rows_of(cli("predict", houses, "--set", "size=75", "--interval", "0.9"))
    assert float(row["prediction"]) == pytest.approx(-489.764038 + 29.746559 * 75)
    assert float(row["lower"]) < float(row["prediction"]) < float(row["upper"])
    assert row["caution"] == ""


def test_predict_keeps_cells_as_typed_in_any_dialect(cli, houses):
    Path("new.csv").write_text("id;Size\n007;60,5\n008;\n")
    assert cli("predict", houses, "new.csv", "--out", "out.parquet").code == 0
    rows = pl.read_parquet("out.parquet")
    assert rows.select("id", "Size", "caution").rows()[0] == ("007", "60,5", None)
    assert rows["prediction"][0] == pytest.approx(-489.764038 + 29.746559 * 60.5)
    assert rows["caution"][1] == "size is missing"


def test_a_clash_of_names_is_refused_until_a_prefix_is_given(cli, houses):
    Path("new.csv").write_text("size,prediction\n60,1\n")
    assert "--prefix" in refusal(cli("predict", houses, "new.csv"))
    (row,) = rows_of(cli("predict", houses, "new.csv", "--prefix", "our_"))
    assert list(row) == ["size", "prediction", "our_prediction", "our_caution"]


def test_explain_gives_the_equation_its_uncertainty_and_the_certificate(cli, houses):
    text = " ".join(cli("explain", houses).out.split())
    assert text.index("Effects are not causes") < text.index("price = -489.764 + 29.7466 × size")
    assert "chosen on these same rows" in text
    explained = cli("explain", houses, "--json").json
    assert explained["coefficients"][1]["stderr"] == pytest.approx((97858.86 / 5 / 1307.714) ** 0.5)
    assert explained["certificate"]["proved"]


def test_export_lists_the_inputs(cli, houses):
    assert "size   float64" in cli("export", houses, "--onnx", "houses.onnx").out
    assert Path("houses.onnx").stat().st_size > 0


def test_the_recorded_command_gives_the_same_file(cli, houses):
    first = Path(houses).read_bytes()
    command = glassfit.load(houses)._fitted.report.command
    Path(houses).unlink()
    assert cli(*shlex.split(command)[1:]).code == 0
    assert Path(houses).read_bytes() == first


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            "fit houses.csv --target Prise",
            'houses.csv has no column "Prise". Did you mean "price"?',
        ),
        ("fit nowhere.csv --target price", "nowhere.csv"),
        ("fit houses.csv --target price --out houses.csv", "is an input"),
        ("fit houses.csv --target price --out-of-fold ./houses.csv", "is an input"),
        ("fit houses.csv --target price --out a.html", "already an output"),
        ("fit houses.csv --target price --out no/folder.glassfit", "there is no folder"),
        ("fit houses.csv --target price --models curve,perceptron", "No model could be fitted"),
        ("predict houses.glassfit", "either a TABLE"),
        ("predict houses.glassfit --set rooms=3", '"size"'),
        ("predict houses.glassfit --set size", "COL=VALUE"),
        ("predict houses.glassfit houses.csv --out houses.csv", "is an input"),
        ("predict houses.glassfit houses.csv --threshold 0.5", "not regression"),
        ("predict houses.csv houses.csv", "not a glassfit model file"),
        ("explain nothing.glassfit", "Cannot read"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(cli, houses, arguments, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in refusal(cli(*arguments.split()))
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_estimator_s_file_is_not_taken_for_a_table_model(cli):
    glassfit.save(glassfit.Ridge().fit([[0], [1]], [0, 1]), "ridge.glassfit")
    assert "holds a Ridge" in refusal(cli("explain", "ridge.glassfit"))


def test_users_text_stays_text_in_the_terminal(cli):
    name = "[red]x\x1b[2J"
    pl.DataFrame({name: [0.5, 1.5, 2.5, 3.5, 5.0], "y": [1, 3, 5, 7, 10]}).write_parquet(
        "t.parquet"
    )
    printed = cli("fit", "t.parquet", "--target", "y").out + cli("explain", "t.glassfit").out
    assert "\x1b" not in printed
    assert "[red]x\\x1b[2J" in printed


def test_help_lists_every_family_and_imports_nothing_heavy(cli):
    assert ", ".join(FAMILIES) in " ".join(cli("fit", "--help").out.split())
    script = "import sys, glassfit.cli.main; print({'numpy', 'polars', 'sklearn'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
