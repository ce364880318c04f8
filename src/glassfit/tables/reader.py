"""Read a table: decide each column's kind, or apply the kinds that a fit settled."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from glassfit.tables.options import DEFAULTS, ReadOptions
from glassfit.tables.table import Column, Table, resolve

Source = Any


def read(source: Source, options: ReadOptions = DEFAULTS, *, keep: Iterable[str] = ()) -> Table:
    name, cells = _load(source)
    columns = [
        Column(c.name, "number")
        if c.dtype.is_numeric()
        else Column(c.name, "category", tuple(c.cast(pl.String).drop_nulls().unique().sort()))
        for c in cells
    ]
    return _typed(name, cells, columns)


def read_as(
    source: Source,
    columns: Sequence[Column],
    options: ReadOptions = DEFAULTS,
    *,
    optional: Iterable[str] = (),
) -> Table:
    name, cells = _load(source)
    return _typed(name, cells, [c for c in columns if c.name in cells or c.name not in optional])


def _typed(name: str, cells: pl.DataFrame, columns: Sequence[Column]) -> Table:
    frame = pl.DataFrame(
        cells[resolve(c.name, cells.columns, name)]
        .cast(pl.Float64 if c.kind == "number" else pl.String, strict=False)
        .alias(c.name)
        for c in columns
    ).fill_nan(None)
    lines = pl.int_range(2, cells.height + 2, eager=True)
    return Table(name, frame, cells, {c.name: c for c in columns}, (), lines)


def _load(source: Source) -> tuple[str, pl.DataFrame]:
    if isinstance(source, str | Path):
        if str(source).endswith(".parquet"):
            return str(source), pl.read_parquet(source)
        return str(source), pl.read_csv(source, null_values=["NA", "?"], infer_schema_length=None)
    if isinstance(source, Mapping) and all(
        isinstance(v, str | int | float) for v in source.values()
    ):
        source = [source]
    return "The table", pl.DataFrame(source)
