"""`glassfit export`: a model as SQL, as a workbook or as an ONNX graph."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from glassfit.cli import output
from glassfit.cli.models import At, BaseOdds, BasePoints, ModelFile, Pdo, Worse
from glassfit.cli.reading import with_read_options
from glassfit.core.diagnostics import GlassfitError
from glassfit.tables.options import ReadOptions

if TYPE_CHECKING:
    from glassfit.tables.table import Column


@with_read_options
def export(
    model: ModelFile,
    sql: Annotated[Path | None, typer.Option(metavar="FILE", help="Write one SELECT.")] = None,
    dialect: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="sqlite (the default), duckdb, postgres, mysql, spark or bigquery."
        ),
    ] = None,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help='What the SELECT reads; "data" by default.')
    ] = None,
    reasons: Annotated[
        int | None, typer.Option(metavar="N", help="Also select each row's N adverse reasons.")
    ] = None,
    worse: Worse = None,
    excel: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an .xlsx of live formulas.")
    ] = None,
    rows: Annotated[
        str | None, typer.Option(metavar="TABLE", help="Rows to fill the workbook with.")
    ] = None,
    onnx: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an ONNX graph.")] = None,
    at: At = None,
    scorecard: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a card of bands: .xlsx or .csv.")
    ] = None,
    base_points: BasePoints = None,
    base_odds: BaseOdds = None,
    pdo: Pdo = None,
    *,
    reading: ReadOptions,
) -> None:
    """Write a model as SQL, as a workbook, as an ONNX graph or as a scorecard."""
    from glassfit import api

    if len(paths := [path for path in (sql, excel, onnx, scorecard) if path]) != 1:
        raise GlassfitError(
            "Give one of --sql FILE, --excel FILE, --onnx FILE and --scorecard FILE."
        )
    query = {k: v for k, v in {"dialect": dialect, "table": table}.items() if v is not None}
    if query and not sql:
        raise GlassfitError(f"--{next(iter(query))} goes with --sql.")
    if rows and not excel:
        raise GlassfitError("--rows goes with --excel.")
    output.refuse_overwrite(paths, [model, rows])
    opened = api.load_model(model)
    opened.export(
        onnx,
        sql=sql,
        excel=excel,
        rows=rows,
        at=at,
        reasons=reasons,
        worse=worse,
        scorecard=scorecard,
        base_points=base_points,
        base_odds=base_odds,
        pdo=pdo,
        **query,
        **vars(reading),
    )
    output.findings(opened.doubts)
    if sql:
        output.say(f"Wrote {sql}. The comment at its top lists the columns that it reads.")
        if reasons:
            output.say("Its reasons are those of predict --adverse; the comment says which way.")
    elif scorecard:
        output.say(f"Wrote {scorecard}, with a row for each band.")
    elif excel:
        output.say(f"Wrote {excel}. Fill down its sheet Predict, or try one case in Calculator.")
    else:
        output.say(f"Wrote {onnx}. Each input has the shape (rows, 1):")
        output.table(["input", "type", "holds"], _onnx_inputs(opened.features), "<<<")


def _onnx_inputs(columns: Sequence["Column"]) -> list[tuple[str, str, str]]:
    from glassfit.present.export.onnx import described

    inputs = ((column.name, *described(column)) for column in columns)
    return [(name, "float64" if kind is float else "string", holds) for name, kind, holds in inputs]
