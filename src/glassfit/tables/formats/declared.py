"""What Arrow's types and pandas' notes declare about a column, in the types that Polars has."""

import json
import os
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import polars as pl

from glassfit.core.diagnostics import quoted, shortened
from glassfit.tables.cells import Cells, as_text, row_list

_OFFSET = re.compile(r"([-+])(\d\d):(\d\d)")
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_SECONDS = {"D": 86_400, "h": 3600, "H": 3600, "min": 60, "T": 60, "s": 1, "S": 1}
_DAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_switching = threading.Lock()


@contextmanager
def any_zone() -> Iterator[None]:
    """Polars panics at a zone such as +05:30, unless the environment tells it not to look."""
    with _switching:
        was_set = _ANY_ZONE in os.environ
        os.environ.setdefault(_ANY_ZONE, "1")
        try:
            yield
        finally:
            if not was_set:
                del os.environ[_ANY_ZONE]


def pandas_types(notes: str | bytes | None) -> dict[str, str]:
    """Each column's type in pandas, from the notes that it leaves in a file or an Arrow table."""
    try:
        return {
            one["field_name"]: "category"
            if one["pandas_type"] == "categorical"
            else str(one["numpy_type"])
            for one in json.loads(notes or "")["columns"]
        }
    except (KeyError, TypeError, ValueError):
        return {}


def from_arrow(source: Any) -> pl.DataFrame:
    """Anything with Arrow's stream interface. PyArrow's own tables also show their schema."""
    schema: Any = getattr(source, "schema", None)
    types = {}
    if hasattr(schema, "pandas_metadata"):
        types = pandas_types((schema.metadata or {}).get(b"pandas"))
        types |= {field.name: "category" for field in schema if hasattr(field.type, "index_type")}
    with any_zone():
        return as_declared(pl.DataFrame(source), types)


def as_declared(frame: pl.DataFrame, types: Mapping[str, str]) -> pl.DataFrame:
    return pl.DataFrame({c.name: column(c, types.get(c.name, "")) for c in frame})


def column(values: pl.Series, declared: str = "") -> pl.Series:
    if isinstance(values.dtype, pl.BaseExtension):
        values = values.ext.storage()
    if isinstance(values.dtype, pl.Datetime) and _OFFSET.fullmatch(values.dtype.time_zone or ""):
        utc = values.to_physical().cast(pl.Datetime(values.dtype.time_unit))
        values = with_offset(utc, str(values.dtype.time_zone))
    if period := re.fullmatch(r"period\[(\w+)-?(\w*)\]", declared):
        return _period_starts(values, *period.groups())
    if declared == "category" or declared.startswith("interval"):
        is_interval = values.dtype == pl.Struct and values.struct.fields == ["left", "right"]
        return (_intervals(values) if is_interval else as_text(values)).cast(pl.Categorical)
    return values


def with_dates(cells: Cells, written: pl.Series, dates: pl.Series) -> Cells:
    """With a column that its file declares as dates. A cell that gave none is a bad cell."""
    cells = cells.having(dates.alias(written.name))
    if not (bad := written.is_not_null() & dates.is_null()).any():
        return cells
    shown = quoted(map(shortened, as_text(written.filter(bad).unique(maintain_order=True))), 3)
    message = (
        f'"{written.name}" in {cells.name} should hold dates, but has {shown} in '
        f"{row_list(cells.lines.filter(bad))}. That is read as missing."
    )
    return cells.noting("bad_cells", message, [written.name])


def with_offset(utc: pl.Series, offset: str) -> pl.Series:
    """Polars has no zone such as +05:30, so these times are given as a CSV file would give them."""
    local = utc.dt.offset_by(_OFFSET.sub(r"\1\2h\3m", offset).lstrip("+"))
    return local.dt.to_string("%Y-%m-%dT%H:%M:%S%.f") + offset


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
