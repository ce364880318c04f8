import shlex
from pathlib import Path

import pytest

from glassfit.tables import parts
from glassfit.tables.options import ReadOptions
from glassfit.workflows.explore import inspection

SALES = """Sales
id;day;city;price;note
1;31.01.2024;Rome;1.200,50 €;
2;01.02.2024;\x1b[31m[bold]Oslo;n/a;
3;02.02.2024;Rome;799,50 €;
"""


@pytest.fixture
def sales(cli):
    Path("sales.csv").write_text(SALES, encoding="utf-8")
    return "sales.csv"


def test_json(cli, sales):
    run = cli("inspect", sales, "--json")
    assert run.json["rows"] == 3
    assert run.json["columns"] == [
        {"name": "id", "kind": "id", "missing": 0},
        {"name": "day", "kind": "date", "missing": 0},
        {"name": "city", "kind": "category", "missing": 0},
        {"name": "price", "kind": "number", "missing": 1, "mean": 1000},
        {"name": "note", "kind": "empty", "missing": 3},
    ]
    (finding,) = run.json["findings"]
    assert (list(finding), finding["code"]) == (["code", "columns", "message"], "title_rows")
    assert run.err == ""


def test_text_shows_how_each_column_was_read_and_stays_text(cli, sales):
    run = cli("inspect", sales)
    assert run.out.startswith("sales.csv: 3 rows, 5 columns\n")
    assert "2024-01-31 to 2024-02-02; day first" in run.out
    assert 'decimal comma; "." between thousands; in "€"; "n/a" as missing' in run.out
    assert "\\x1b[31m[bold]Oslo" in run.out
    assert '--kind "COLUMN=number"' in run.out
    assert "[title_rows]" in run.err


def test_options_and_their_flags_say_the_same(cli):
    Path("t.txt").write_bytes("skip\nŁ:b:c\n1.000:24|01|31:5\n-9:24|02|01:x\n".encode("cp1250"))
    options = ReadOptions(
        sheet=1,
        separator=":",
        decimal=",",
        encoding="cp1250",
        header_row=2,
        missing=[-9, "x"],
        date_format="%y|%m|%d",
        kinds={"c": "category"},
    )
    assert cli("inspect", "t.txt", "--json", *options.flags()).json["columns"] == [
        {"name": "Ł", "kind": "number", "missing": 1, "mean": 1000},
        {"name": "b", "kind": "date", "missing": 0},
        {"name": "c", "kind": "category", "missing": 1},
    ]
    assert ReadOptions(separator="\t", no_header=True).flags() == [
        "--separator",
        "tab",
        "--no-header",
    ]


def test_several_codes_for_missing_in_one_flag(cli):
    Path("t.csv").write_text("x;y\n-9;1\n-9,5;1\ngone;1\n4;1\n")
    run = cli("inspect", "t.csv", "--json", "--missing", "-9,gone", "--missing", "-9,5")
    assert run.json["columns"][0]["missing"] == 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--separator ';;'", "--separator is one character"),
        ("--decimal x", '--decimal is "." or ","'),
        ("--encoding klingon", 'knows no "klingon"'),
        ("--encoding rot13", 'knows no "rot13"'),
        ("--header-row 0", "counts from 1"),
        ("--header-row 1 --no-header", "not both"),
        ("--date-format dmy", "strftime codes"),
        ("--kind price", "COL=KIND"),
        ("--kind price=numbr", 'Did you mean "number"'),
    ],
)
def test_bad_flags(cli, sales, flags, message):
    run = cli("inspect", sales, *shlex.split(flags))
    assert (run.code, run.out) == (2, "")
    assert message in run.err


def test_a_large_table_is_counted_whole_and_described_from_a_sample(cli, sales, monkeypatch):
    monkeypatch.setattr(parts, "LARGE_BYTES", 10)
    monkeypatch.setattr(inspection, "SAMPLED_ROWS", 2)
    result = cli("inspect", sales, "--json").json
    assert (result["rows"], result["findings"][0]["code"]) == (3, "sampled")
