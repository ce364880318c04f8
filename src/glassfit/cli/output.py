"""Printing. Results go to stdout and all else to stderr, and users' text stays text in both."""

import json
import math
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from glassfit.core.diagnostics import Finding
from glassfit.present.report.plain import aligned, printable

if TYPE_CHECKING:
    from glassfit.api import Model, PictureModel, Showable

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def say(text: str = "") -> None:
    _print(text, stderr=False)


def heading(text: str) -> None:
    _print(text, stderr=False, style="bold")


def note(text: str) -> None:
    _print(text, stderr=True)


def findings(found: Iterable[Finding]) -> None:
    for finding in found:
        _print(f"[{finding.code}] {finding.message}", stderr=True, style="yellow")


def show(found: "Showable", json: bool, files: dict[str, Any] | None = None) -> None:
    """Print a command's result and its findings."""
    if json:
        as_json(found.result | (files or {}))
    else:
        say(found.summary())
        findings(found.findings)


def save_and_show(
    model: "Model | PictureModel", out: Path, report: Path | None, json: bool
) -> None:
    model.save(out)
    if report:
        model.report(report)
    show(model, json, {"model": str(out), "report": report and str(report)})
    if not json:
        beside = f", and its report as {report}" if report else ""
        say(f"\nSaved the model as {out}{beside}.")


def table(header: Sequence[str], rows: Iterable[Sequence[str]], align: str) -> None:
    texts = aligned(header, rows, align)
    heading(texts[0])
    if texts[1:]:
        say("\n".join(texts[1:]))


def as_json(result: dict[str, Any]) -> None:
    """Strict JSON: a number that is not finite becomes null."""
    print(json.dumps(_finite(result), indent=2, allow_nan=False), flush=True)


def refuse_overwrite(outputs: Iterable[Path | None], inputs: Iterable[Path | str | None]) -> None:
    """Refuse to write over an input, which may be a folder or a glob."""
    from glassfit.core.files import refuse_overwrite as refuse
    from glassfit.tables.formats.sources import files_of

    refuse(outputs, files_of(*inputs))


def _print(text: str, *, stderr: bool, style: str | None = None) -> None:
    stream, shown = sys.stderr if stderr else sys.stdout, printable(text)
    if style and stream.isatty():
        from rich.console import Console

        Console(file=stream).out(shown, style=style, highlight=False)
    else:
        print(shown, file=stream, flush=True)


def _finite(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
