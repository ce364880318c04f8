"""We replace only what we wrote or what the user named, and never a model's training table."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit import api

OLD = Path(__file__).parents[1] / "released" / "format-2" / "app"
STEP = np.arange(30)
SALES = pl.DataFrame({"year": 1990 + STEP, "x": np.sin(STEP), "y": STEP + np.cos(STEP**2)})
FIT = "fit sales.csv --target y --models linear"
FORECAST = "forecast sales.csv --target y --time year --horizon 2"
UNASKED = [
    (FIT, "sales.glassfit"),
    (FIT, "sales.html"),
    (f"{FIT} --out plan.glassfit", "plan.html"),
    ("regress sales.csv y~x", "sales-regress.glassfit"),
    ("regress sales.csv y~x", "sales-regress.html"),
    (FORECAST, "sales-forecast.csv"),
    (FORECAST, "sales-forecast.html"),
    ("cluster sales.csv", "sales-clusters.csv"),
    ("density sales.csv --out odd.csv", "odd.html"),
    ("density sales.csv", "sales-density.csv"),
    ("lesson perceptron", "perceptron.html"),
    ("lesson all --out .", "index.html"),
]


@pytest.fixture(autouse=True)
def _sales(cli, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("GLASSFIT_CACHE", str(tmp_path_factory.mktemp("cache")))
    SALES.write_csv("sales.csv")


@pytest.fixture
def no_work(monkeypatch):
    for name in ("fit", "regress", "forecast", "cluster", "density"):
        monkeypatch.setattr(api, name, lambda *_, **__: pytest.fail("the work started"))


@pytest.mark.parametrize(("command", "name"), UNASKED)
def test_a_name_that_was_not_given_never_replaces_the_users_file(cli, no_work, command, name):
    Path(name).write_text(own := "<!doctype html>year,forecast,lower,upper,cluster,glassfit\n")
    code, _, error = cli(*command.split())
    assert (code, Path(name).read_text()) == (2, own)
    assert f"{name} exists" in error
    assert {path.name for path in Path().iterdir()} == {"sales.csv", name}


@pytest.mark.parametrize("command", [FIT, FORECAST, "cluster sales.csv --no-report"])
def test_a_second_run_replaces_the_files_of_the_first(cli, command):
    assert cli(*command.split()).code == 0
    first = {path: path.read_bytes() for path in Path().iterdir()}
    SALES[::-1][3:].write_csv("sales.csv")
    assert cli(*command.split()).code == 0
    assert all(path.read_bytes() != first[path] for path in Path().iterdir())


def test_rows_that_the_user_has_edited_are_theirs_until_they_name_the_file(cli):
    cli(*FORECAST.split())
    path = Path("sales-forecast.csv")
    path.write_text(edited := path.read_text() + "2030,1,0,2\n")
    os.utime("sales-forecast.html")
    assert (cli(*FORECAST.split()).code, path.read_text()) == (2, edited)
    assert cli(*FORECAST.split(), "--out", path).code == 0
    assert path.read_text() != edited


def test_the_files_of_an_earlier_release_are_replaced(cli):
    (rows,) = (path for path in OLD.glob("runs/*/rows.csv") if "lower" in path.read_text())
    shutil.copyfile(rows, "sales-forecast.csv")
    shutil.copyfile(rows.with_name("report.html"), "sales-forecast.html")
    assert cli(*FORECAST.split()).code == 0
    assert pl.read_csv("sales-forecast.csv")["year"].to_list() == [2020, 2021]


@pytest.mark.parametrize("change", ["none", "renamed", "edited", "moved and edited"])
@pytest.mark.parametrize(
    "command",
    [
        "export m.glassfit --excel",
        "export m.glassfit --sql",
        "predict m.glassfit sales.csv --out",
        "predict clusters.glassfit sales.csv --out",
    ],
)
def test_a_models_training_table_is_refused_even_by_name(cli, command, change):
    path = Path("train.xlsx")
    SALES.write_excel(path)
    glassfit.fit(path, "y", models="linear").save("m.glassfit")
    glassfit.cluster(path).save("clusters.glassfit")
    if change == "renamed":
        path = path.rename("other.xlsx")
    if "moved" in change:
        path = path.rename(Path(os.environ["GLASSFIT_CACHE"], path))
    if "edited" in change:
        SALES[1:].write_excel(path)
    before = path.read_bytes()
    code, _, error = cli(*command.split(), path)
    assert (code, path.read_bytes()) == (2, before)
    assert "table that this model learned from" in error


def test_a_loaded_model_spares_its_tables_in_python_too():
    SALES[::2].write_csv("test.csv")
    glassfit.fit("sales.csv", "y", models="linear", test="test.csv").save("m.glassfit")
    model = glassfit.load("m.glassfit")
    for write in (model.save, model.report, model.export):
        for path in ("sales.csv", "test.csv"):
            with pytest.raises(glassfit.GlassfitError, match="learned from"):
                write(path)


def test_a_model_of_an_earlier_release_spares_its_table_by_name(cli):
    (table,) = OLD.glob("tables/*/file/flats.csv")
    shutil.copy(table, ".")
    model = min(OLD.glob("runs/*/model.glassfit"))
    assert cli("predict", model, table, "--out", "flats.csv").code == 2
    assert Path("flats.csv").read_bytes() == table.read_bytes()


def test_an_output_may_have_the_tables_name_in_another_folder(cli):
    cli(*FIT.split())
    Path("scored").mkdir()
    for _ in range(2):
        assert cli("predict", "sales.glassfit", "sales.csv", "--out", "scored/sales.csv").code == 0


@pytest.mark.parametrize("flag", ["--out", "--report", "--out-of-fold"])
def test_a_folder_in_a_files_place_is_found_before_the_work(cli, no_work, flag):
    Path("taken.csv").mkdir()
    assert "taken.csv is a folder" in cli(*FIT.split(), flag, "taken.csv").err


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files")
@pytest.mark.parametrize("rows", [30, 1500])
def test_a_full_disk_gives_one_message_and_leaves_the_earlier_workbook(cli, rows):
    cli(*FIT.split())
    SALES.sample(rows, with_replacement=True, seed=0).write_csv("rows.csv")
    Path("book.xlsx").write_text("earlier")
    program = (
        "import resource; from glassfit.cli.main import main; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)); main()"
    )
    arguments = ["export", "sales.glassfit", "--excel", "book.xlsx", "--rows", "rows.csv"]
    run = subprocess.run(
        [sys.executable, "-Bc", program, *arguments], capture_output=True, text=True, check=False
    )
    assert (run.returncode, run.stderr) == (2, "Error: Cannot write book.xlsx: File too large.\n")
    assert Path("book.xlsx").read_text() == "earlier"


def test_a_report_that_the_user_has_edited_is_theirs_until_they_name_the_file(cli):
    cli(*FIT.split())
    path = Path("sales.html")
    path.write_bytes(edited := path.read_bytes().replace(b"</body>", b"<p>Checked.</p></body>"))
    assert (cli(*FIT.split()).code, path.read_bytes()) == (2, edited)
    assert cli(*FIT.split(), "--report", path).code == 0
    assert path.read_bytes() != edited
    assert cli(*FIT.split()).code == 0
