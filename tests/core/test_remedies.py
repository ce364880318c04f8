"""A message names an option, which the terminal, Python and the app each spell in their own way."""

import ast
import inspect
import json
import pickle
import re
import shlex
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import typer

import glassfit
from glassfit import Finding, GlassfitError
from glassfit.app.site.settings import FormSettings
from glassfit.cli.main import app
from glassfit.core.remedies import Option, as_argument, as_flag, flags, option, spelling
from glassfit.tables.options import ReadOptions
from glassfit.workflows.pictures.workflow import PictureOptions

SOURCE = Path(glassfit.__file__).parent
LIBRARY = [path for path in SOURCE.rglob("*.py") if path.relative_to(SOURCE).parts[0] != "cli"]
COMMANDS = typer.main.get_command(app).commands
FLAGS = {
    name: {flag for one in command.params for flag in one.opts}
    for name, command in COMMANDS.items()
}
# Python has no function for `glassfit app` or `glassfit lesson`.
ONLY_IN_THE_TERMINAL = {"port", "folder", "columns"}


@pytest.mark.parametrize(
    ("named", "flag", "argument", "control"),
    [
        (option.header_row, "--header-row", "`header_row`", '"Header row"'),
        (option.header_row(3), "--header-row 3", "header_row=3", '"Header row" set to "3"'),
        (
            option.drop(["a", "b"]),
            '--drop "a,b"',
            'drop=["a", "b"]',
            '"Use" unticked for "a" and "b"',
        ),
        (
            option.kinds({"zip": "number"}),
            '--kind "zip=number"',
            'kinds={"zip": "number"}',
            'the "Kind" of "zip" set to number',
        ),
        (
            option.missing(["-9", "-8"]),
            "--missing=-9 --missing=-8",
            'missing=["-9", "-8"]',
            '"Codes for missing" set to "-9; -8"',
        ),
        (
            option.keep_codes(True),
            "--keep-codes",
            "keep_codes=True",
            '"Keep codes such as -999 as numbers" (under "Test a formula")',
        ),
        (
            Option("forecast", {"target": "net sales", "horizon": None}, is_command=True),
            'glassfit forecast TABLE --target "net sales" --horizon N',
            'glassfit.forecast(table, target="net sales", horizon=...)',
            'the question "Forecast"',
        ),
    ],
)
def test_each_place_spells_an_option_in_its_own_way(named, flag, argument, control):
    error, finding = GlassfitError(f"Try {named}."), Finding("leak", (), f"Try {named}.")
    assert str(error) == finding.message == f"Try {argument}."
    assert error.options == finding.options == [named]
    for way, spelled in [(as_flag, flag), (FormSettings().controls.spell, control)]:
        with spelling(way):
            assert str(error) == finding.message == f"Try {spelled}."


def test_the_app_names_the_control_of_the_question_that_was_asked():
    assert FormSettings(command="forecast").controls.spell(option.time) == '"Column of dates"'
    assert "(under " in FormSettings(command="forecast").controls.spell(option.drop)
    assert "not in the app" in FormSettings().controls.spell(option.scheduler)


@pytest.mark.parametrize("name", ["a b", "$HOME", 'say "no"', "it's", "`x`", "a\\b", "--drop", "é"])
def test_an_advised_value_can_be_pasted(name):
    line = f"printf '%s\\n' {as_flag(option.group(name))}"
    words = subprocess.run(["sh", "-c", line], capture_output=True, text=True).stdout.splitlines()
    assert words in (["--group", name], [f"--group={name}"])
    assert eval(f"dict({as_argument(option.group(name))})") == {"group": name}


def test_a_command_line_is_made_from_arguments():
    given = {"test_size": 0.3, "seed": 0, "drop": ("a", "b"), "no_header": True, "gallery": False}
    assert (
        shlex.join(flags(given | {"time": None}))
        == "--test-size 0.3 --seed 0 --drop a,b --no-header"
    )


def elsewhere(code, given=b""):
    """Run some code in another process, and return what it printed."""
    command = [sys.executable, "-c", f"import pickle, sys\n{code}"]
    return subprocess.run(command, input=given, capture_output=True, check=True).stdout


def test_a_column_that_looks_like_a_flag_or_a_mark_stays_as_it_is():
    mark = elsewhere(
        "from glassfit.core.remedies import option; print(option.drop, end='')"
    ).decode()
    for name in ("--drop", "{option.drop}", mark):
        table = {name: ["1", "2", "3", "4", "5", "6", "seven", "eight", "nine"]}
        (finding,) = glassfit.inspect(table).findings
        assert finding.options == [option.kinds({name: "number"})]
        for way in (as_argument, as_flag, FormSettings().controls.spell):
            with spelling(way):
                assert finding.message.startswith(f'"{name}" is read as')
                assert finding.message.count(name) == 2


def test_another_process_can_spell_a_pickled_message():
    sent = GlassfitError(f"Add {option.se('hc1')}."), Finding("leak", (), f"Add {option.drop}.")
    code = """
from glassfit import Finding
from glassfit.core.remedies import as_flag, spelling
error, finding = pickle.load(sys.stdin.buffer)
with spelling(as_flag):
    print(error, Finding("leak", (), finding.marked).message, end="")
"""
    assert elsewhere(code, pickle.dumps(sent)) == b"Add --se hc1. Add --drop."


def test_an_error_names_the_argument_in_python_and_the_flag_in_the_terminal(cli):
    Path("t.csv").write_text("x,y\n1,2\n")
    with pytest.raises(GlassfitError, match=r"^`header_row` is 9, but t\.csv has 2 rows"):
        glassfit.inspect("t.csv", header_row=9)
    assert cli("inspect", "t.csv", "--header-row", 9).err.startswith("Error: --header-row is 9")


def test_a_saved_models_findings_read_rightly_wherever_it_was_made(cli):
    x, z = np.random.default_rng(0).normal(size=(2, 200))
    pl.DataFrame({"x": x, "paid": 3 * z, "y": z}).write_csv("t.csv")
    glassfit.fit("t.csv", "y", models="linear").save("python.glassfit")
    cli("fit", "t.csv", "--target", "y", "--models", "linear", "--out", "terminal.glassfit")
    for path in ("python.glassfit", "terminal.glassfit"):
        (leak,) = (one for one in glassfit.load(path).findings if one.code == "leak")
        assert leak.message.endswith('fit again with drop=["paid"].')
        assert "fit again with --drop paid." in json.dumps(cli("explain", path, "--json").json)


def texts_of(path):
    """Yield each string in a file that is no docstring, with {} for an f-string's values."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    skipped = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            skipped.update(node.values)
            yield "".join(
                one.value if isinstance(one, ast.Constant) else "{}" for one in node.values
            )
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.value


def flags_in(text):
    """A whole command, which can be typed as it stands, may have the flags that it takes."""
    for command, rest in re.findall(r"glassfit (\w+) ([^`\n]*)", text):
        if set(re.findall(r"--[a-z-]+", rest)) <= FLAGS.get(command, set()):
            text = text.replace(f"{command} {rest}", "")
    # A variable of CSS is followed by a colon, or is inside var().
    return re.findall(r"(?<![-\w])(?<!var\()--(?:[a-z][a-z-]*+|\{\})(?!:)", text)


def test_a_flag_is_told_from_a_command_and_from_css():
    assert flags_in("Give --drop, or --{}.") == ["--drop", "--{}"]
    assert flags_in("`glassfit explain --json` has all, as --json does.")
    assert flags_in("`glassfit explain --drop x`") == ["--drop"]
    assert not flags_in("`glassfit explain --json`, var(--ink) and --tall:3em")


def test_no_string_of_the_library_names_a_flag():
    named = {path: flags_in(text) for path in LIBRARY for text in texts_of(path) if flags_in(text)}
    assert named == {}


def test_every_option_that_the_library_names_is_a_flag_and_an_argument():
    sources = [path.read_text(encoding="utf-8") for path in LIBRARY]
    names = {
        node.attr
        for source in sources
        if re.search(r"from glassfit.core.remedies import .*\boption\b", source)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "option"
    }
    assert {"drop", "kinds", "header_row"} <= names
    known = set().union(*FLAGS.values())
    assert {name for name in names if as_flag(Option(name)) not in known} == set()
    functions = [getattr(glassfit, name) for name in COMMANDS if name in glassfit.__all__]
    functions += [glassfit.Model.predict, glassfit.Model.export, glassfit.Model.edit]
    arguments = {name for function in functions for name in inspect.signature(function).parameters}
    arguments |= {one.name for options in (ReadOptions, PictureOptions) for one in fields(options)}
    assert names - arguments <= ONLY_IN_THE_TERMINAL
