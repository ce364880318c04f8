"""Each command's function gives what the command prints and writes."""

import json

import polars as pl
import pytest

import glassfit
from glassfit.core.remedies import as_flag, spelling


@pytest.mark.parametrize(
    ("command", "options"),
    [("inspect", {}), ("cluster", {"clusters": 3, "drop": "year"}), ("density", {"seed": 4})],
)
def test_a_function_has_the_command_s_result(cli, examples, command, options):
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    printed = cli(command, examples / "penguins.csv", *flags, "--json").json
    found = getattr(glassfit, command)(examples / "penguins.csv", **options)
    with spelling(as_flag):
        result, summary = found.result, found.summary()
    assert json.loads(json.dumps(result)) == {key: printed[key] for key in result}
    assert printed.keys() - found.result.keys() <= {"out", "report"}
    assert [finding.code for finding in found.findings] == [f["code"] for f in printed["findings"]]
    assert summary in cli(command, examples / "penguins.csv", *flags).out


def test_an_exploration_has_its_rows_and_its_report(tmp_path):
    table = pl.DataFrame({"cluster": [1.0, 1.5, 2, 8, 9, 9.5]})
    found = glassfit.cluster(table, clusters=2, prefix="new_")
    assert found.rows["new_cluster"].to_list() == [1, 1, 1, 2, 2, 2]
    found.write(tmp_path / "rows.parquet")
    assert pl.read_parquet(tmp_path / "rows.parquet").equals(found.rows)
    found.report(tmp_path / "report.html")
    assert "Clusters in The table" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_mistyped_keyword_is_named():
    with pytest.raises(TypeError, match=r'no option "modles". Did you mean "models"'):
        glassfit.fit({"x": [1]}, "x", modles="linear")
