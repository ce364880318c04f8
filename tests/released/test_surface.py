"""What the docs of a release show stays: names, arguments, attributes, flags and keys of `--json`.

`surface.txt` lists them, one a line. At a release, run this file with the release's checkout as its
argument to add that release's lines. The routes of `serve` are tested in tests/app.
"""

import inspect
import json
import re
import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import pytest
import typer

import glassfit
from glassfit.cli.main import app

HERE = Path(__file__).parent
RELEASED = HERE / "surface.txt"
MODULES = ["", ".neural", ".optimize", ".reinforcement", ".reinforcement.backgammon"]
RESULTS = ["Result", "Exploration", "Forecast", "PictureModel"]  # which the functions return
FIT = "fit penguins.csv --no-report --models baseline,linear,mlp --target"
RUNS = {
    "fit amounts": f"{FIT} body_mass_g --out amounts.glassfit --yardstick",
    "fit classes": f"{FIT} sex --out classes.glassfit --budget 1e-9",
    "fit additive": "fit penguins.csv --no-report --models additive --target body_mass_g"
    " --yardstick",
    "explain additive": "explain penguins.glassfit",
    "regress": "regress penguins.csv body_mass_g~species+sex --no-report",
    "forecast": "forecast series.csv --time month --target sales --horizon 3 --no-report",
    "explain amounts": "explain amounts.glassfit",
    "explain classes": "explain classes.glassfit",
    "evaluate amounts": "evaluate amounts.glassfit penguins.csv",
    "evaluate classes": "evaluate classes.glassfit penguins.csv",
    "inspect": "inspect penguins.csv",
    "cluster": "cluster penguins.csv --no-report --method kmeans",
    "density": "density penguins.csv --no-report",
    "backgammon train": "backgammon train --games 1 --hidden-units 2",
    "backgammon match": "backgammon match --games 2",
}


def arguments(name, function):
    """A positional argument has its place, and an optional one its default."""
    yield name
    for place, argument in enumerate(inspect.signature(function).parameters.values()):
        where = {argument.POSITIONAL_OR_KEYWORD: f" at {place}", argument.VAR_KEYWORD: " **"}
        yield f"{name}({argument.name}{where.get(argument.kind, '')})"
        if argument.default is not argument.empty and "object at" not in repr(argument.default):
            yield f"{name}({argument.name}={argument.default!r})"


def members(name, value):
    if not (inspect.isclass(value) or inspect.isfunction(value)):
        yield name
    elif inspect.isfunction(value):
        yield from arguments(name, value)
    else:
        yield from arguments(name, value) if inspect.isfunction(value.__init__) else [name]
        ours = [base for base in value.__mro__ if base.__module__.startswith("glassfit")]
        for member in {key for base in ours for key in vars(base) if key[0] != "_"}:
            if not member.startswith("set_"):  # scikit-learn makes these
                yield from members(f"{name}.{member}", getattr(value, member))


def python_lines():
    for module in (import_module(f"glassfit{suffix}") for suffix in MODULES):
        for name in module.__all__:
            yield from members(f"python {module.__name__}.{name}", getattr(module, name))
    for name in RESULTS:
        lines = members(f"python {name}", getattr(import_module("glassfit.api"), name))
        yield from (line for line in lines if line.startswith(f"python {name}."))


def attribute_lines():
    for path in (HERE / "format-2").rglob("*.glassfit"):
        model = glassfit.load(path)
        yield from (f"attribute {type(model).__name__}.{n}" for n in vars(model) if n[0] != "_")


def flag_lines(command=None, name="flag glassfit"):
    command = command or typer.main.get_command(app)
    positional = [p for p in command.params if not p.opts[0].startswith("-")]
    yield from (f"{name} argument {place}" for place in range(len(positional)))
    yield from (f"{name} {flag}" for p in command.params if p not in positional for flag in p.opts)
    for word, inner in getattr(command, "commands", {}).items():
        yield from flag_lines(inner, f"{name} {word}")


def keys(value, path):
    if isinstance(value, list):
        for item in value:
            yield from keys(item, f"{path}[]")
    elif isinstance(value, dict) and not path.endswith(".params"):  # those go with the winner
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from keys(item, f"{path}.{key}")


def json_lines(run, folder):
    shutil.copy(HERE.parents[1] / "examples" / "penguins.csv", folder)
    months = (f"{2020 + i // 12}-{i % 12 + 1:02d},{100 + i + i * i % 7}\n" for i in range(48))
    Path(folder, "series.csv").write_text("month,sales\n" + "".join(months), "utf-8")
    for name, command in RUNS.items():
        yield from keys(run(*command.split(), "--json"), f"json {name} ")


def lost(kind, lines):
    released = {line for line in RELEASED.read_text("utf-8").splitlines() if line.startswith(kind)}
    assert released
    return sorted(released - set(lines))


@pytest.mark.parametrize(
    ("kind", "lines"),
    [("python", python_lines), ("attribute", attribute_lines), ("flag", flag_lines)],
)
def test_nothing_released_is_gone_or_changed(kind, lines):
    assert lost(kind, lines()) == []


def test_every_released_json_key_is_still_printed(cli):
    assert lost("json", json_lines(lambda *words: cli(*words).json, ".")) == []


def shown(line, manual):
    """The API reference shows every public signature, and `--help` every flag."""
    kind, *_, name = re.split(r"[ .]", line)
    if kind == "attribute":
        owner = line.split()[1].split(".")[0]
        modules = (import_module(f"glassfit{suffix}") for suffix in MODULES)
        own = next((getattr(m, owner).__doc__ for m in modules if owner in m.__all__), "")
        return bool(re.search(rf"\b{name}\b", own) or f".{name}" in manual)
    return kind != "json" or f"`{name}`" in manual


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:

        def run(*words):
            command = [sys.executable, "-m", "glassfit", *words]
            return json.loads(subprocess.check_output(command, cwd=folder))

        found = {*python_lines(), *attribute_lines(), *flag_lines(), *json_lines(run, folder)}
    manual = "".join(page.read_text("utf-8") for page in Path(sys.argv[1]).glob("docs/*.md"))
    found = {line for line in found if shown(line, manual)}
    known = RELEASED.read_text("utf-8").splitlines() if RELEASED.exists() else []
    RELEASED.write_text("\n".join(sorted({*known, *found})) + "\n", "utf-8")
