"""The arguments and flags that several commands share."""

import re
from collections.abc import Callable
from dataclasses import MISSING, Field, fields
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.files import bare_name
from glassfit.core.ownership import unasked

Command = Callable[..., None]
_NAMES = "A,B,..."


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def names(text: str) -> Any:
    """A flag that takes names with commas between them, and may be repeated."""
    return typer.Option(metavar=_NAMES, help=text, callback=_all_listed)


def _all_listed(texts: list[str] | None) -> list[str] | None:
    from glassfit.core.parameters import listed

    return [name for text in texts for name in listed(text) or ()] if texts else None


Source = Annotated[
    str, typer.Argument(metavar="TABLE", help="A file, a folder or glob, a database's URL, or -.")
]
Out = Annotated[Path | None, option("FILE", "For the rows: .csv, .tsv, .parquet or .xlsx.")]
Report = Annotated[Path | None, option("HTML", "The report; by default beside --out.")]
KeepCodes = Annotated[
    bool, typer.Option("--keep-codes", help="Take -999 and the like as numbers, not as missing.")
]
NoReport = Annotated[bool, typer.Option("--no-report", help="Write no report.")]
Features = Annotated[list[str] | None, names("Use only these columns.")]
Drop = Annotated[list[str] | None, names("Use all columns but these.")]
Prefix = Annotated[str, option("TEXT", "Put before each added column's name.")]
Seed = Annotated[
    int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="Fixes all that is random.")
]


def taking(options: type) -> Callable[[Command], Command]:
    """Give a command that ends in `**options` a flag for each field of a dataclass."""

    def flag(field: Field[Any]) -> Parameter:
        kinds, about = [field.type, *get_args(field.type)], field.metadata
        kind: Any = next((k for k in (Path, str, int, float) if k in kinds), str)
        annotation: Any = Annotated[kind | None, option(about["metavar"], about["help"])]
        if field.type is bool:
            switch = typer.Option(f"--{field.name.replace('_', '-')}", help=about["help"])
            annotation = Annotated[bool, switch]
        if about["metavar"] == _NAMES:
            annotation = Annotated[list[str] | None, names(about["help"])]
        default = None if field.default is MISSING else field.default
        return Parameter(field.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    def extend(command: Command) -> Command:
        first, *own, _ = signature(command).parameters.values()
        command.__signature__ = Signature([first, *map(flag, fields(options)), *own])  # type: ignore[attr-defined]
        return command

    return extend


def stem(source: str, otherwise: str) -> str:
    """The table's name without folder or suffix, if it has a name."""
    name = Path(bare_name(source).removesuffix(".gz")).stem
    return otherwise if re.fullmatch(r"[-.]*|.*[*?].*", name) else name


def report_path(report: Path | None, no_report: bool, out: Path) -> Path | None:
    if report and no_report:
        raise GlassfitError("Give --report or --no-report, not both.")
    return None if no_report else report or unasked(out.parent / f"{out.stem}.html", "--report")
