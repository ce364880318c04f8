"""The examples under docs/ run, and its command lines are ones that glassfit takes."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from glassfit.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/*.md"))}
GLASSFIT = typer.main.get_command(app)

PYTHON = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
BLOCK = re.compile(r"^```.*?^```|^ {4}glassfit .*?$", re.DOTALL | re.MULTILINE)


def command_lines(text):
    """What follows `glassfit`, in blocks and in prose. A synopsis gives each of its options."""
    blocks = re.sub(r"\n +\[", " [", "\n".join(BLOCK.findall(text)))
    lines = re.findall(r"^(?:\$ | *)glassfit (.*?)(?: &)?$", blocks, re.MULTILINE)
    lines += re.findall(r"`glassfit\s([^`]+)`", BLOCK.sub("", text))
    return [re.sub(r"[][]", "", line) for line in lines]


def parse(line):
    """Raise if a command or a flag is unknown, or if a value is lacking or left over."""
    command, words = GLASSFIT, shlex.split(line, comments=True)
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        command = command.commands[words.pop(0)]
    context = typer.Context(command, **GLASSFIT.context_settings)
    _, left_over, _ = command.make_parser(context).parse_args(words)
    if left_over:
        raise ValueError(f"unexpected {left_over}")


def flags_of(command):
    own = {flag for option in command.params for flag in option.opts + option.secondary_opts}
    return own.union(*map(flags_of, getattr(command, "commands", {}).values()))


@pytest.mark.parametrize("page", [page for page in PAGES if PYTHON.search(PAGES[page])])
def test_the_python_examples_run(page, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(examples, "examples")
    names = {}
    for example in PYTHON.finditer(PAGES[page]):
        above = "\n" * PAGES[page].count("\n", 0, example.start(1))  # for a traceback's lines
        exec(compile(above + example[1], ROOT / "docs" / page, "exec"), names)


def session(text):
    """The commands of the blocks that use the example tables, but for those that never end."""
    blocks = "\n".join(block for block in BLOCK.findall(text) if "examples/" in block)
    lines = re.findall(r"^(?:\$ )?glassfit (.*[^&\n])$", blocks, re.MULTILINE)
    return [line for line in lines if "examples/" in line or ".glassfit" in line]


@pytest.mark.parametrize(  # test_readme.py runs all of the tour
    "page", [page for page in PAGES if session(PAGES[page]) and page != "tour.md"]
)
def test_the_commands_on_the_example_tables_run(page, examples, cli):
    shutil.copytree(examples, "examples")
    for line in session(PAGES[page]):
        run = cli(*shlex.split(line, comments=True))
        assert run.code == 0, run.err


@pytest.mark.parametrize(
    "line", sorted({line for text in PAGES.values() for line in command_lines(text)})
)
def test_a_command_line_parses(line):
    parse(line)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("Run `glassfit fit a.csv\n--goal y`.", "--goal"),
        ("```console\n$ glassfit train a.csv\n```", "train"),
        ("```\nglassfit backgammon match [--games 9]\n    [--cube]\n```", "--cube"),
        ("    glassfit app [--port]\n", "--port"),
        ("```sh\nglassfit explain a b  # two models\n```", "unexpected"),
    ],
)
def test_a_wrong_command_line_is_caught(text, complaint):
    (line,) = command_lines(text)
    with pytest.raises(Exception, match=complaint):
        parse(line)


@pytest.mark.parametrize("page", PAGES)
def test_a_flag_named_alone_exists(page):
    """In some command of glassfit or, on a page that runs one, in a benchmark."""
    known = flags_of(GLASSFIT)
    for name in re.findall(r"python -m benchmarks\.(\w+)", PAGES[page]):
        paths = (ROOT / "benchmarks" / file for file in (f"{name}.py", f"{name}/__main__.py"))
        source = next(path for path in paths if path.exists()).read_text(encoding="utf-8")
        known |= set(re.findall(r'"(--[\w-]+)"', source))
    assert set(re.findall(r"`(--\w[\w-]*)", PAGES[page])) - known == set()


def test_the_files_that_the_architecture_names_exist():
    files = [
        path.as_posix()
        for top in ("src", "tests", "benchmarks", "docs")
        for path in (ROOT / top).rglob("*.*")
    ]
    named = re.findall(r"`([\w/]+\.(?:py|toml|js|css))`", PAGES["architecture.md"])
    assert named
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []
