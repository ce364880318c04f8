"""The MODEL argument of the commands that use a fitted model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from glassfit.diagnostics import GlassfitError

if TYPE_CHECKING:
    from glassfit.results import Model

ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A saved model, such as `fit` writes.")
]
Threshold = Annotated[
    float | None,
    typer.Option(
        metavar="P", help="Answer the positive class wherever it is at least this likely."
    ),
]
CostFalsePositive = Annotated[
    float | None,
    typer.Option(metavar="C", help="What a false alarm costs. Two costs set the threshold."),
]
CostFalseNegative = Annotated[
    float | None, typer.Option(metavar="C", help="What a missed positive row costs.")
]


def open_model(path: Path, predicting: bool = False) -> "Model":
    from glassfit.api import load
    from glassfit.results import Model, PictureModel

    if not isinstance(model := load(path), Model):
        if isinstance(model, PictureModel):
            raise GlassfitError(
                f"{path} is a model of pictures, which only predict and evaluate take. Its report "
                "shows where the evidence lay."
            )
        if hasattr(model, "command"):  # from `cluster` or `density`
            if predicting:
                return cast("Model", model)
            raise GlassfitError(
                f"{path} is from `glassfit {model.command}`: only predict takes it."
            )
        raise GlassfitError(
            f"{path} holds a {type(model).__name__}, which knows nothing of a table's columns. "
            "Open it in Python with glassfit.load, or make a model with `glassfit fit`."
        )
    return model
