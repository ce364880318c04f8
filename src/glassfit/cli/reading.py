"""The flags shared by every command that reads a table."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from glassfit.core.diagnostics import GlassfitError
from glassfit.tables.options import ReadOptions


def _flag(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


def _read_options(
    *,
    sheet: Annotated[
        str | None, _flag("--sheet", "NAME", "A workbook's sheet, by name or number.")
    ] = None,
    separator: Annotated[
        str | None, _flag("--separator", "CHAR", 'What parts the cells: ";", tab, space...')
    ] = None,
    decimal: Annotated[
        str | None, _flag("--decimal", "CHAR", 'The decimal mark: "." or ",".')
    ] = None,
    encoding: Annotated[
        str | None, _flag("--encoding", "NAME", "The text encoding, such as cp1250.")
    ] = None,
    header_row: Annotated[
        int | None, _flag("--header-row", "N", "The row that names the columns, from 1.")
    ] = None,
    no_header: Annotated[
        bool, _flag("--no-header", None, "No row names the columns: call them column_1...")
    ] = False,
    missing: Annotated[
        list[str] | None, _flag("--missing", "VALUE", "A code for missing, as -999. Repeatable.")
    ] = None,
    date_format: Annotated[
        str | None, _flag("--date-format", "FORMAT", "How dates are written, as %d/%m/%Y.")
    ] = None,
    kinds: Annotated[
        list[str] | None,
        _flag("--kind", "COL=KIND", "Read COL as number, category, date, text or id. Repeatable."),
    ] = None,
    query: Annotated[
        str | None, _flag("--query", "SQL", "For a database: the SELECT that gives the table.")
    ] = None,
) -> ReadOptions:
    return ReadOptions(
        sheet=sheet,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        header_row=header_row,
        no_header=no_header,
        missing=[code for text in missing or () for code in _codes(text)],
        date_format=date_format,
        kinds=dict(map(_column_and_kind, kinds or ())),
        query=query,
    )


def _codes(text: str) -> list[str]:
    """`NA,-999` is a list, but `-99,9` is one number."""
    return [text] if re.fullmatch(r"-?\d+,\d+", text) else text.split(",")


def _column_and_kind(text: str) -> tuple[str, str]:
    column, equals, kind = text.rpartition("=")
    if not equals:
        raise GlassfitError(f'--kind takes COL=KIND, as in zip=category, not "{text}".')
    return column, kind.strip().lower()


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's parameter `reading: ReadOptions` by the flags that make it up."""
    flags = inspect.signature(_read_options).parameters
    own = inspect.signature(command, eval_str=True).parameters
    parameters = [*(own[name] for name in own if name != "reading"), *flags.values()]

    @wraps(command)
    def run(**given: Any) -> None:
        reading = _read_options(**{name: given.pop(name) for name in flags})
        command(**given, reading=reading)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
