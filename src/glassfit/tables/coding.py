"""A column as its distinct values, and each row's place among them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from glassfit.core.arrays import Ints


class CodedColumn(NamedTuple):
    values: pl.Series  # distinct and sorted, without a blank
    codes: Ints  # −1 for a blank


def coded(column: pl.Series) -> CodedColumn:
    """Text is hashed once, and only its distinct values are sorted."""
    if column.dtype != pl.String:
        values = column.drop_nulls().unique().sort()
        places = values.search_sorted(column).cast(pl.Int64).set(column.is_null(), -1)
        return CodedColumn(values, places.to_numpy())
    hashed = column.cast(pl.Categorical(pl.Categories.random()))
    places = hashed.to_physical()
    count = int(np.max(places.drop_nulls().to_numpy() + 1, initial=0))
    values = pl.int_range(count, dtype=pl.UInt32, eager=True).cat.to(hashed.dtype).cast(pl.String)
    order = values.arg_sort().to_numpy()
    ranks = np.append(np.argsort(order), -1)
    return CodedColumn(values[order].alias(column.name), ranks[places.fill_null(count).to_numpy()])
