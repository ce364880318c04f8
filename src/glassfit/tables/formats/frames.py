"""Cells from Python objects and JSON: frames, arrays, dicts of columns and lists of rows."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, time, timezone, tzinfo
from typing import Any

import numpy as np
import polars as pl

from glassfit.core.diagnostics import GlassfitError, quoted
from glassfit.tables import limits
from glassfit.tables.cells import Cells, as_text, nulled, numbered, with_names
from glassfit.tables.formats import declared

Named = list[tuple[object, pl.Series]]


def from_object(source: Any, name: str = "The table", first_line: int = 1) -> Cells:
    if hasattr(source, "__dask_graph__"):
        raise GlassfitError(
            f"{name} is a Dask collection. Give the path of its files, which may be larger than "
            "memory, or call its .compute() first."
        )
    named = _columns(name, source)
    if len({len(values) for _, values in named}) > 1:
        lengths = quoted(f"{label}: {len(values):,}" for label, values in named)
        raise GlassfitError(f"The columns must be equally long, but their lengths are {lengths}.")
    frame = pl.DataFrame([values.alias(f"{place}") for place, (_, values) in enumerate(named)])
    limits.check_shape(name, *frame.shape)
    is_unnamed = all(label is None for label, _ in named)  # an array
    cells = Cells(name, frame, numbered(frame.height, first_line), headerless=is_unnamed)
    return with_names(cells, [label for label, _ in named])


def from_json(name: str, data: bytes, first_line: int = 1) -> Cells:
    """Read JSON Lines, or one JSON array of objects."""
    if data.lstrip().startswith(b"["):
        return from_object(_parsed(name, data, first_line), name)
    lines = enumerate(data.split(b"\n"), first_line)
    rows = [_parsed(name, text, line) for line, text in lines if text.strip()]
    return from_object(rows, name, first_line)


def _parsed(name: str, text: bytes, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise GlassfitError(
            f"Line {line} of {name} is not valid JSON. Write one object, a row, on each line."
        ) from error


def _columns(name: str, source: Any) -> Named:
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        return [(values.name, values) for values in source]
    if pandas := sys.modules.get("pandas"):  # nobody has a pandas frame without importing it
        if isinstance(source, pandas.Series):
            in_time = isinstance(source.index, pandas.DatetimeIndex | pandas.PeriodIndex)
            source = source.to_frame() if in_time else source.to_frame().T.infer_objects()  # a row
        if isinstance(source, pandas.DataFrame):
            return _from_pandas(source)
    if isinstance(source, Mapping):
        return _from_mapping(source)
    if getattr(source, "ndim", None) == 2:
        return [(None, _series(values)) for values in source.T]
    if hasattr(source, "__arrow_c_stream__"):
        return _columns(name, declared.from_arrow(source))
    if isinstance(source, Sequence) and all(isinstance(row, Mapping) for row in source):
        labels = dict.fromkeys(label for row in source for label in row)
        limits.check_shape(name, len(source), len(labels), sum(map(len, source)))
        return [(label, _series([row.get(label) for row in source])) for label in labels]
    raise GlassfitError(
        f"{name} is a {type(source).__name__} without named columns. Give a path, a Polars or "
        "pandas frame, a dict of columns, or a list with a dict for each row."
    )


def _from_mapping(source: Mapping[object, Any]) -> Named:
    """A lone value fills its column, so a dict of them is one row."""
    lists = {
        label: _series(values)
        for label, values in source.items()
        if isinstance(values, Iterable) and not isinstance(values, str | bytes)
    }
    height = max(map(len, lists.values()), default=1)
    return [
        (label, lists[label] if label in lists else _series([value] * height))
        for label, value in source.items()
    ]


def _from_pandas(frame: Any) -> Named:
    named = [level for level in frame.index.names if level is not None and level not in frame]
    frame = frame.reset_index(named) if named else frame
    return [(label, from_pandas_column(values)) for label, values in frame.items()]


def from_pandas_column(values: Any) -> pl.Series:
    """Convert through NumPy, since Polars would need PyArrow for all but the plainest columns."""
    dtype = values.dtype
    if dtype.name.startswith("period"):
        return from_pandas_column(values.dt.to_timestamp())
    if dtype.name.startswith(("category", "interval")):
        categories = values.astype("category").cat
        labels = as_text(_series(categories.categories.tolist()))
        codes = pl.Series(categories.codes.to_numpy())
        return labels.gather(nulled(codes, codes < 0)).cast(pl.Categorical)
    if getattr(dtype, "storage", None) == "pyarrow":  # it is in Arrow already
        with declared.any_zone():
            return declared.column(pl.Series(values))
    if getattr(dtype, "tz", None):
        return _in_zone(values, dtype.tz)
    if isinstance(dtype, np.dtype) and dtype.kind in "mM":
        return pl.Series((values.dt.as_unit("ms") if values.dt.unit == "s" else values).to_numpy())
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return pl.Series(values.to_numpy(), nan_to_null=True)
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):  # Int64 and the like, with a mask
        filled = pl.Series(values.to_numpy(dtype.numpy_dtype, na_value=0))
        return nulled(filled, pl.Series(values.isna().to_numpy()))
    if dtype.name in ("str", "string"):
        return pl.Series(values.to_numpy(object, na_value=None).tolist(), dtype=pl.String)
    return _from_objects(values.astype(object))


def _in_zone(times: Any, zone: tzinfo) -> pl.Series:
    """A zone of zoneinfo, pytz or dateutil, or a fixed offset. In any other, times stay local."""
    utc = from_pandas_column(times.dt.tz_convert(None))
    if offset := zone.utcoffset(None):
        return declared.with_offset(utc, time(tzinfo=timezone(offset)).isoformat()[8:14])
    name = re.sub(r"tzfile\('(?:.*zoneinfo/)?(.*)'\)", r"\1", str(zone))
    with suppress(pl.exceptions.ComputeError):
        return utc.dt.replace_time_zone("UTC").dt.convert_time_zone(
            name if offset is None else "UTC"
        )
    return from_pandas_column(times.dt.tz_localize(None))


def _from_objects(values: Any) -> pl.Series:
    """Times in several zones are given in the first one's."""
    present = values.dropna()
    if len(present) and all(isinstance(item, datetime) and item.tzinfo for item in present):
        utc = sys.modules["pandas"].to_datetime(values, utc=True)
        return _in_zone(utc.dt.tz_convert(present.iloc[0].tzinfo), present.iloc[0].tzinfo)
    if (inferred := values.infer_objects()).dtype.kind in "mM":
        return from_pandas_column(inferred)
    return _series(values.where(values.notna(), None).tolist())


def _series(values: Any) -> pl.Series:
    """Polars' own conversion where the values have one type; else each value as text."""
    if (pandas := sys.modules.get("pandas")) and isinstance(
        values, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray
    ):
        return from_pandas_column(pandas.Series(values))
    if isinstance(values, Mapping):
        values = values.values()
    if not hasattr(values, "dtype"):
        values = [item.tolist() if hasattr(item, "dtype") else item for item in values]
    types = set(map(type, values)) - {type(None)} if isinstance(values, list) else set()
    if types == {int, float}:
        return _series([None if item is None else float(item) for item in values])
    if len(types) <= 1 and not types & {list, dict}:
        with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            if (series := pl.Series(values)).dtype != pl.Object:
                return series
    texts = [None if item is None else str(item) for item in values]
    return pl.Series(texts, dtype=pl.String).replace(["nan", "NaT", "<NA>"], [None] * 3)
