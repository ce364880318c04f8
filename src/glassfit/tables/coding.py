"""A column as its distinct values, and each row's place among them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from glassfit.core.arrays import Ints
from glassfit.tables.distinct import distinct


class CodedColumn(NamedTuple):
    values: pl.Series  # distinct and sorted, without a blank
    codes: Ints  # −1 for a blank


def coded(column: pl.Series) -> CodedColumn:
    """Text is hashed once, and only its distinct values are sorted."""
    if column.dtype != pl.String:
        values = column.drop_nulls().unique().sort()
        places = values.search_sorted(column).cast(pl.Int64).set(column.is_null(), -1)
        return CodedColumn(values, places.to_numpy())
    values, _, places = distinct(column)
    order = values.arg_sort().to_numpy()
    ranks = np.append(np.argsort(order), -1)
    codes = ranks.take(places.fill_null(len(values)).to_numpy())
    return CodedColumn(values[order].alias(column.name), codes)
