"""Write a model in the one form that was asked for."""

from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from glassfit.core.diagnostics import GlassfitError, warn
from glassfit.core.files import PathLike, replacing, writing
from glassfit.core.remedies import option
from glassfit.model.table_model import TableModel
from glassfit.tables import reader
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions


def export(
    fitted: TableModel,
    paths: tuple[PathLike | None, PathLike | None, PathLike | None],
    dialect: str,
    table: str,
    rows: Source | None,
    reading: ReadOptions,
    about: Callable[[TableModel], Sequence[Sequence[str]]],
    reasons: int | None = None,
    worse: str | float | None = None,
) -> None:
    """`paths` are those for ONNX, SQL and Excel. `about` words the workbook's page on the fit."""
    onnx, sql, excel = paths
    if len(given := [path for path in paths if path is not None]) != 1:
        raise GlassfitError("Give one file to write: onnx=, sql= or excel=.")
    if rows is not None and excel is None:
        raise GlassfitError("rows= fills a workbook, so it goes with excel=.")
    if reasons is not None and sql is None:
        raise GlassfitError(f"{option.reasons} goes with {option.sql}.")
    if worse is not None and not reasons:
        raise GlassfitError(f"{option.worse} goes with {option.reasons}.")
    if onnx is not None:
        from glassfit.present.export.onnx import to_onnx

        content = to_onnx(fitted)
    elif sql is not None:
        from glassfit.present.export.sql.statement import to_sql

        content = to_sql(fitted, dialect, table, reasons, worse).encode()
    else:
        from glassfit.present.export.excel.workbook import to_excel

        _check_workbook(Path(given[0]))
        inputs = None if rows is None else _read(rows, fitted, reading)
        with writing(given[0]):  # XlsxWriter needs room for temporary files
            content = to_excel(fitted, inputs, about(fitted))
    with replacing(given[0]) as scratch:
        scratch.write_bytes(content)


def _read(rows: Source, fitted: TableModel, reading: ReadOptions) -> pl.DataFrame:
    table = reader.read_as(rows, fitted.needed, reading)
    for finding in table.findings:
        warn(finding.message)
    return pl.DataFrame([table.frame[column.name] for column in fitted.needed])


def _check_workbook(path: Path) -> None:
    if path.suffix.lower() != ".xlsx":
        raise GlassfitError(f"Excel would not open {path}. Give a name that ends in .xlsx.")
