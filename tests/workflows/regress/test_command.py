"""The command, and its report."""

import shlex
from pathlib import Path

import polars as pl

import glassfit
from glassfit.present.report.regression.paper import latex


def test_json_and_the_files(cli, study):
    study.write_csv("study.csv")
    flags = ["--family", "poisson", "--exposure", "years", "--reference", "town=Chur"]
    flags += ["--cluster", "school", "--weight", "w", "--count", "times"]
    result = cli("regress", "study.csv", "claims ~ patchy + town", *flags, "--json").json
    assert (result["rows"], result["dropped_rows"], result["clusters"]) == (225, 15, 40)
    assert [c["term"] for c in result["coefficients"]][2:] == ["town[Aarau]", "town[Brig]"]
    assert {"estimate", "stderr", "p_value", "lower", "upper"} < result["coefficients"][0].keys()
    assert result["log_likelihood"] < 0
    assert [finding["code"] for finding in result["findings"]] == ["dropped_rows"]
    assert Path(result["report"]).exists()
    assert "prediction" in cli("predict", result["model"], "study.csv").out
    command = glassfit.load(result["model"])._fitted.report.command
    assert cli(*shlex.split(command)[1:], "--json").json == result


def test_the_summary_and_a_mistake(cli, study):
    study.write_csv("study.csv")
    run = cli("regress", "study.csv", "won ~ x + town", "--family", "binomial", "--no-report")
    for words in ("odds ratio", "In words", "Joint tests", "probability of won = yes"):
        assert words in run.out
    assert not list(Path().glob("*.html"))
    for wrong, cause in [("--reference=Brig", "takes COL=LEVEL"), ("--out=study.csv", "an input")]:
        run = cli("regress", "study.csv", "y ~ town", wrong)
        assert (run.code, run.out) == (2, "")
        assert cause in run.err


def test_users_text_stays_text(study, open_page, tmp_path):
    levels = {"Aarau": "<b>A</b>", "Brig": r"B_1 & \c{50%}", "Chur": "C\x1b[31m"}
    table = study.with_columns(pl.col("town").replace(levels)).rename({"x": "<i>$x</i>"})
    model = glassfit.regress(table, "claims ~ town + `<i>$x</i>`", family="poisson")
    assert "\x1b" not in repr(model)
    source = latex(model._fitted.report.specification)
    assert r"town{[}B\_1 \& \textbackslash{}c\{50\%\}{]} &" in source
    assert not set("<>\x1b") & set(source)

    model.report(tmp_path / "report.html")
    page = open_page(tmp_path / "report.html")
    for chart in page.locator(".chart").all():
        assert chart.locator(".points > *").count() > 0
    assert page.locator(".chart").count() == 5
    assert page.locator("main i").count() == 0
    assert "<i>$x</i>" in page.locator(".chart").first.text_content()
    assert "Rate ratio" in page.locator("table").last.inner_text()
