"""What converters give besides numbers: the names of their terms, and cautions."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import polars as pl

FEW_MISSING = 5  # fewer blanks than this cannot show what a blank means


@dataclass(frozen=True)
class Term:
    """One column of the matrix.

    A "number" is standardised, and a basis may bend it. An "indicator" is taken as it is. The
    "reference" is the indicator that the others of its column imply: linear models leave it out.
    """

    name: str
    source: str
    role: Literal["number", "indicator", "reference"]


@dataclass(frozen=True)
class Caution:
    """Rows of one column that the model did not see the like of."""

    code: Literal["imputed", "out_of_range", "unseen_category"]
    column: str
    where: pl.Expr
    text: pl.Expr


def imputed(name: str) -> Caution:
    return Caution("imputed", name, pl.nth(0).is_null(), pl.lit(f"{name} is missing"))


def outside(name: str, low: float | datetime, high: float | datetime) -> Caution:
    form = ".10g" if isinstance(low, float) else "%Y-%m-%d"
    text = f"{name} is outside the training range ({low:{form}} to {high:{form}})"
    return Caution("out_of_range", name, ~pl.nth(0).is_between(low, high), pl.lit(text))


def indicators(source: str, labels: list[str], reference: int) -> list[Term]:
    return [
        Term(f"{source} = {label}", source, "reference" if i == reference else "indicator")
        for i, label in enumerate(labels)
    ]
