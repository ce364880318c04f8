"""`glassfit export` and `Model.export`: what they write, and what they refuse."""

import shutil
from pathlib import Path

import openpyxl
import pytest

import glassfit

RELEASED = Path(__file__).parents[2] / "released" / "format-1"
MODEL = RELEASED / "linear-log.glassfit"


def test_it_writes_sql_for_sqlite_unless_told_otherwise(cli):
    assert "Wrote a.sql" in cli("export", MODEL, "--sql", "a.sql").out
    assert (
        cli("export", MODEL, "--sql", "b.sql", "--dialect", "PostgreSQL", "--table", "s.t").code
        == 0
    )
    first, second = (Path(name).read_text("utf-8") for name in ("a.sql", "b.sql"))
    assert "for SQLite" in first
    assert 'FROM "data"' in first
    assert "for PostgreSQL" in second
    assert 'FROM "s"."t"' in second


def test_rows_are_read_as_predict_reads_them(cli):
    Path("rows.csv").write_text("City|Size|age|rooms|day\nROME|1,5|x|2|2021-01-01\n")
    flags = ["--separator", "|", "--decimal", ",", "--missing", "x"]
    assert cli("export", MODEL, "--excel", "a.xlsx", "--rows", "rows.csv", *flags).code == 0
    row = dict(zip(*openpyxl.load_workbook("a.xlsx")["Predict"].values, strict=True))
    assert (row["size"], row["city"]) == (1.5, "Rome")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Give one of --sql FILE"),
        ("--sql a.sql --excel a.xlsx", "Give one of --sql FILE"),
        ("--excel a.xlsx --dialect duckdb", "--dialect goes with --sql"),
        ("--sql a.sql --rows rows.xlsx", "--rows goes with --excel"),
        ("--sql a.sql --dialect postgress", 'Did you mean "postgres"?'),
        ("--sql a.sql --dialect tsql", "`predict` gives. The dialects are sqlite"),
        ("--sql a.sql --table a..b", 'named like "data"'),
        ("--sql model.glassfit", "is an input of this command"),
        ("--excel rows.xlsx --rows rows.xlsx", "is an input of this command"),
        ("--excel a.csv", "ends in .xlsx"),
        ("--excel nowhere/a.xlsx", "there is no folder"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(cli, tmp_path, arguments, message):
    shutil.copy(MODEL, "model.glassfit")
    Path("rows.xlsx").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    run = cli("export", "model.glassfit", *arguments.split())
    assert run.code != 0
    assert message in run.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_python_names_its_own_arguments_and_keeps_its_input(tmp_path):
    model, path = glassfit.load(MODEL), tmp_path / "rows.xlsx"
    path.write_text("mine")
    with pytest.raises(glassfit.GlassfitError, match="onnx=, sql= or excel="):
        model.export()
    with pytest.raises(glassfit.GlassfitError, match="goes with excel="):
        model.export(sql=tmp_path / "a.sql", rows=path)
    with pytest.raises(glassfit.GlassfitError, match="is an input"):
        model.export(excel=path, rows=path)
    assert path.read_text() == "mine"


@pytest.mark.parametrize("form", ["sql", "excel"])
def test_an_opaque_model_is_refused_with_a_remedy(cli, tmp_path, form):
    run = cli("export", RELEASED / "mlp-two.glassfit", f"--{form}", "a.xlsx")
    assert 'A "mlp" model' in run.err
    assert "--models additive" in run.err
    assert list(tmp_path.iterdir()) == []
