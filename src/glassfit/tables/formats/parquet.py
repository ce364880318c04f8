"""Parquet files, whole or a slice at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from glassfit.core.diagnostics import GlassfitError
from glassfit.tables import limits
from glassfit.tables.formats import declared


class ParquetFile:
    def __init__(self, name: str, source: Path | bytes) -> None:
        self._name = name
        self._scan = partial(pl.scan_parquet, source, glob=False, hive_partitioning=False)
        with self._reading():
            self._types = declared.pandas_types(pl.read_parquet_metadata(source).get("pandas"))
            self._rows = self._scan()
            schema = self._rows.collect_schema()
            limits.check_shape(name, 0, len(schema))
            if wider := self._int96_types(schema):
                self._rows = self._scan(schema=schema | wider)
        self.width = len(schema)

    @property
    def height(self) -> int:
        with self._reading():
            return int(self._rows.select(pl.len()).collect().item())

    def read(self, start: int = 0, rows: int | None = None) -> pl.DataFrame:
        with self._reading():
            return declared.as_declared(self._rows.slice(start, rows).collect(), self._types)

    def starts(self, cells: int) -> range:
        """Of slices. One decodes its own rows alone, where a stream would hold whole row groups."""
        return range(0, self.height, max(1, cells // max(self.width, 1)))

    def _int96_types(self, schema: pl.Schema) -> dict[str, pl.DataType]:
        """Polars reads Spark's INT96 times in nanoseconds, which end long before the year 9999.

        It does not tell which columns are INT96, but lets only those be read in another unit.
        """
        wider = {}
        for name, dtype in schema.items():
            if (wanted := _in_microseconds(dtype)) != dtype:
                trial = self._scan(schema={name: wanted}, extra_columns="ignore")
                try:
                    trial.head(1).collect()
                except pl.exceptions.SchemaError:
                    continue
                wider[name] = wanted
        return wider

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with declared.any_zone():
                yield
        except pl.exceptions.PanicException as error:
            raise GlassfitError(
                f"{self._name} is damaged, or has a column of a type that cannot be read, such as "
                "INTERVAL. Save it again without that column."
            ) from error


def _in_microseconds(dtype: pl.DataType) -> pl.DataType:
    match dtype:
        case pl.Datetime(time_unit="ns"):
            return pl.Datetime("us", dtype.time_zone)
        case pl.List(inner=pl.DataType() as inner):
            return pl.List(_in_microseconds(inner))
        case pl.Struct():
            return pl.Struct(
                {n: _in_microseconds(t) for n, t in pl.Schema(dtype.to_schema()).items()}
            )
    return dtype
