"""`glassfit export`: a model as an ONNX graph."""

from pathlib import Path
from typing import Annotated

import typer

from glassfit.cli import output
from glassfit.cli.models import ModelFile, open_model


def export(
    model: ModelFile, onnx: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")]
) -> None:
    """Write a model as an ONNX graph."""
    output.refuse_overwrite([onnx], [model])
    opened = open_model(model)
    opened.export(onnx)
    output.say(f"Wrote {onnx}. Each input has the shape (rows, 1):")
    types = {"number": "float64", "category": "string", "date": "float64 seconds since 1970"}
    rows = [(column.name, types[column.kind]) for column in opened._fitted.schema.features]
    output.table(["input", "type"], rows, "<<")
