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
    from glassfit.api import Model

    output.refuse_overwrite([onnx], [model])
    fitted = open_model(model)
    Model(fitted).export(onnx)
    output.say(f"Wrote {onnx}. Each input has the shape (rows, 1):")
    types = {"number": "float64", "category": "string", "date": "float64 seconds since 1970"}
    output.table(["input", "type"], [(c.name, types[c.kind]) for c in fitted.schema.features], "<<")
