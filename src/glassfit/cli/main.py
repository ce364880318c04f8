"""The `glassfit` command. Commands import what they need when run, so `--help` is instant."""

import sys
import warnings
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

from glassfit import __version__
from glassfit.cli import output
from glassfit.diagnostics import GlassfitError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name in [
    "fit",
    "predict",
    "evaluate",
    "explain",
    "export",
    "inspect",
    "cluster",
    "density",
    "lesson",
]:
    if find_spec(f"glassfit.cli.{name}"):
        app.command(name)(getattr(import_module(f"glassfit.cli.{name}"), name))
if find_spec("glassfit.cli.backgammon"):
    app.add_typer(import_module("glassfit.cli.backgammon").app, name="backgammon")


def _show_version(asked: bool) -> None:
    if asked:
        output.say(f"glassfit {__version__}")
        raise typer.Exit


@app.callback()
def _glassfit(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Turn a table into a model that you can read and trust."""


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 on success, and with 2 and one message on bad input."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: output.note(f"Warning: {message}")
        try:
            app(arguments, prog_name="glassfit")
        except GlassfitError as error:
            output.note(f"Error: {error}")
            sys.exit(2)
