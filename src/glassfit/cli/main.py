"""The `glassfit` command. Commands import what they need when run, so `--help` is instant."""

import gc
import os
import sys
import warnings
from typing import Annotated

import typer

from glassfit import __version__
from glassfit.cli import output
from glassfit.cli.commands import backgammon
from glassfit.cli.commands.cluster import cluster
from glassfit.cli.commands.compare import compare
from glassfit.cli.commands.density import density
from glassfit.cli.commands.edit import edit
from glassfit.cli.commands.evaluate import evaluate
from glassfit.cli.commands.explain import explain
from glassfit.cli.commands.export import export
from glassfit.cli.commands.fit import fit
from glassfit.cli.commands.forecast import forecast
from glassfit.cli.commands.inspect import inspect
from glassfit.cli.commands.lesson import lesson
from glassfit.cli.commands.predict import predict
from glassfit.cli.commands.regress import regress
from glassfit.cli.commands.servers import open_app, serve
from glassfit.cli.passwords import hiding_passwords
from glassfit.core import progress
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import as_flag, spelling

app = typer.Typer(
    epilog="Start with: glassfit fit TABLE --target COLUMN",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (fit, predict, evaluate, explain, export, inspect, cluster, density, lesson):
    app.command()(command)
app.command()(compare)
app.command()(regress)
app.command()(forecast)
app.command()(edit)
app.command("app")(open_app)
app.command()(serve)
app.add_typer(backgammon.app, name="backgammon")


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


def run(arguments: list[str]) -> None:
    """Exit with 0 on success, and with 2 and one message on bad input."""
    with warnings.catch_warnings(), spelling(as_flag), hiding_passwords(arguments):
        warnings.showwarning = lambda message, *_, **__: output.note(f"Warning: {message}")
        try:
            app(arguments, prog_name="glassfit")
        except GlassfitError as error:
            output.note(f"Error: {error}")
            sys.exit(2)


def main() -> None:
    progress.announce_compiling_with(output.note)
    for stream in filter(None, (sys.stdout, sys.stderr)):  # no other encoding holds every name
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    # The libraries' objects live to the end. Searching them for garbage, while they are imported
    # and again at exit, only keeps the user waiting.
    gc.set_threshold(100_000)
    try:
        run(sys.argv[1:])
    except OSError as error:  # such as a full disk under standard output
        where = f" {error.filename}:" if error.filename else ""
        output.note(f"Error: Cannot finish:{where} {error.strerror or error}.")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try again as it exits
        sys.exit(2)
    finally:
        gc.freeze()
