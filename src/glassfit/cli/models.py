"""The MODEL argument of the commands that use a fitted model."""

from pathlib import Path
from typing import Annotated

import typer

ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A saved model, such as `fit` writes.")
]
BasePoints = Annotated[
    float | None, typer.Option(metavar="600", help="The points that stand for the base odds.")
]
BaseOdds = Annotated[
    float | None, typer.Option(metavar="50", help="The odds against the adverse class there.")
]
Pdo = Annotated[float | None, typer.Option(metavar="20", help="The points that double the odds.")]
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
At = Annotated[
    str | None, typer.Option(metavar="T,...", help="For an event: give its risk by these times.")
]
Worse = Annotated[
    str | None,
    typer.Option(
        metavar="CLASS", help="What counts against a row: a class, or else higher or lower."
    ),
]
