"""Parquet files and Arrow tables, with what pandas and their own types declare about a column."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow
import pyarrow.parquet

from glassfit.tables import limits
from glassfit.tables.cells import as_text

_OFFSET = re.compile(r"([-+])(\d\d):(\d\d)")
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_SECONDS = {"D": 86_400, "h": 3600, "H": 3600, "min": 60, "T": 60, "s": 1, "S": 1}
_DAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]


def whole(name: str, source: Path | bytes) -> pl.DataFrame:
    """Polars is the quicker, but knows only plain columns."""
    with _opened(name, source) as file:
        schema, declared = file.schema_arrow, _declared(file.schema_arrow)
        if (
            any(column.physical_type == "INT96" for column in file.schema)
            or any(_OFFSET.fullmatch(getattr(field.type, "tz", None) or "") for field in schema)
            or any(re.match("category|period|interval", kind) for kind in declared.values())
        ):
            return from_arrow(file.read())
    return pl.read_parquet(source, glob=False, hive_partitioning=False)


def shape(path: Path) -> tuple[int, int]:
    with _opened(str(path), path) as file:
        return file.metadata.num_rows, len(file.schema_arrow)


def batches(path: Path, cells: int) -> Iterator[pl.DataFrame]:
    """PyArrow decodes a page at a time, where Polars holds whole row groups, and several."""
    with _opened(str(path), path) as file:
        yield from map(
            from_arrow, file.iter_batches(max(1, cells // max(len(file.schema_arrow), 1)))
        )


@contextmanager
def _opened(name: str, source: Path | bytes) -> Iterator[Any]:
    given = pyarrow.BufferReader(source) if isinstance(source, bytes) else source
    try:
        with pyarrow.parquet.ParquetFile(  # in nanoseconds, the year 9999 would overflow
            given, buffer_size=1 << 16, pre_buffer=False, coerce_int96_timestamp_unit="us"
        ) as file:
            limits.check_shape(name, 0, len(file.schema_arrow))
            yield file
    except pyarrow.ArrowException as error:
        raise limits.damaged(name) from error


def from_arrow(table: Any) -> pl.DataFrame:
    declared = _declared(table.schema)
    pairs = zip(table.schema.names, table.columns, strict=True)
    return pl.DataFrame([column(values, declared.get(n, "")).alias(n) for n, values in pairs])


def _declared(schema: Any) -> dict[str, str]:
    """Each column's type in pandas, if pandas wrote the file."""
    try:
        return {
            one["field_name"]: "category"
            if one["pandas_type"] == "categorical"
            else one["numpy_type"]
            for one in json.loads(schema.metadata[b"pandas"])["columns"]
        }
    except (KeyError, TypeError, ValueError):
        return {}


def column(values: Any, declared: str = "") -> pl.Series:
    if pyarrow.types.is_dictionary(values.type):
        values, declared = values.cast(values.type.value_type), "category"
    if isinstance(values.type, pyarrow.BaseExtensionType):
        values = values.cast(values.type.storage_type)
    if offset := _OFFSET.fullmatch(getattr(values.type, "tz", None) or ""):
        return _with_offset(pl.Series(values.cast(pyarrow.timestamp(values.type.unit))), offset)
    series = pl.Series(values)
    if period := re.fullmatch(r"period\[(\w+)-?(\w*)\]", declared):
        return _period_starts(series, *period.groups())
    if declared == "category" or declared.startswith("interval"):
        is_interval = series.dtype == pl.Struct and series.struct.fields == ["left", "right"]
        return (_intervals(series) if is_interval else as_text(series)).cast(pl.Categorical)
    return series


def _with_offset(utc: pl.Series, offset: re.Match[str]) -> pl.Series:
    """Polars has no zone such as +05:30, so these times are given as a CSV file would give them."""
    sign, hours, minutes = offset.groups()
    local = utc.dt.offset_by(f"{sign.strip('+')}{int(hours)}h{int(minutes)}m")
    return local.dt.to_string("%Y-%m-%dT%H:%M:%S%.f") + offset[0]


def _intervals(pairs: pl.Series) -> pl.Series:
    return "(" + as_text(pairs.struct["left"]) + ", " + as_text(pairs.struct["right"]) + "]"


def _period_starts(counts: pl.Series, unit: str, end: str) -> pl.Series:
    """pandas counts periods from 1970, and names a year or a week by its last month or day."""
    if months := {"M": 1, "Q": 3, "Y": 12, "A": 12}.get(unit):
        first = pl.lit(counts) * months + (_MONTHS.index(end) - 11 if end in _MONTHS else 0)
        return pl.select(pl.date(1970 + first // 12, first % 12 + 1, 1)).to_series()
    if unit == "W":
        return (7 * counts - 10 + _DAYS.index(end)).cast(pl.Date)
    return (counts * _SECONDS[unit] * 10**6).cast(pl.Datetime("us")) if unit in _SECONDS else counts
