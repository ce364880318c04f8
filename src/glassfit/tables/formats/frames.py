"""Cells from Python objects and JSON: frames, arrays, dicts of columns and lists of rows."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from glassfit.diagnostics import GlassfitError, quoted
from glassfit.tables import limits
from glassfit.tables.cells import Cells, as_text, nulled, numbered, with_names

Named = list[tuple[object, pl.Series]]


def from_object(source: Any, name: str = "The table", first_line: int = 1) -> Cells:
    named = _columns(name, source)
    if len({len(values) for _, values in named}) > 1:
        lengths = quoted(f"{label}: {len(values):,}" for label, values in named)
        raise GlassfitError(f"The columns must be equally long, but their lengths are {lengths}.")
    frame = pl.DataFrame([values.alias(f"{place}") for place, (_, values) in enumerate(named)])
    limits.check_shape(name, *frame.shape)
    cells = Cells(name, frame, numbered(frame.height, first_line))
    return with_names(cells, [label for label, _ in named])


def from_json(name: str, data: bytes, first_line: int = 1) -> Cells:
    """JSON Lines, or one JSON array of objects."""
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
            source = source.to_frame().T.infer_objects()
        if isinstance(source, pandas.DataFrame):
            return _from_pandas(source)
    if isinstance(source, Mapping):
        return _from_mapping(source)
    if getattr(source, "ndim", None) == 2:
        return [(None, _series(values)) for values in source.T]
    if hasattr(source, "__arrow_c_stream__"):
        return _columns(name, _from_arrow(source))
    if isinstance(source, Sequence) and all(isinstance(row, Mapping) for row in source):
        labels = dict.fromkeys(label for row in source for label in row)
        limits.check_shape(name, len(source), len(labels), sum(map(len, source)))
        return [(label, _series([row.get(label) for row in source])) for label in labels]
    raise GlassfitError(
        f"{name} is a {type(source).__name__} without named columns. Give a path, a Polars or "
        "pandas frame, a dict of columns, or a list with a dict for each row."
    )


def _from_arrow(source: Any) -> pl.DataFrame:
    import pyarrow

    from glassfit.tables.formats import parquet

    return parquet.from_arrow(pyarrow.table(source))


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
    return [(label, _from_pandas_column(values)) for label, values in frame.items()]


def _from_pandas_column(values: Any) -> pl.Series:
    kind = values.dtype.name
    if kind.startswith("period"):
        return _series(values.dt.to_timestamp())
    if kind.startswith("interval"):
        values, kind = values.astype("category"), "category"
    if kind == "category":
        labels = as_text(_series(values.cat.categories.tolist()))
        codes = pl.Series(values.cat.codes.to_numpy())
        return labels.gather(nulled(codes, codes < 0)).cast(pl.Categorical)
    if getattr(values.dtype, "tz", None):
        import pyarrow

        from glassfit.tables.formats import parquet

        return parquet.column(pyarrow.array(values))
    return _series(values)


def _series(values: Any) -> pl.Series:
    """Polars' own conversion where the values have one type; else each value as text."""
    if isinstance(values, Mapping):
        values = values.values()
    if not hasattr(values, "dtype"):
        values = [item.item() if hasattr(item, "dtype") else item for item in values]
    types = set(map(type, values)) - {type(None)} if isinstance(values, list) else set()
    if types == {int, float}:
        return _series([None if item is None else float(item) for item in values])
    if len(types) <= 1 and not types & {list, dict}:
        with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            if (series := pl.Series(values)).dtype != pl.Object:
                return series
    texts = [None if item is None else str(item) for item in values]
    return pl.Series(texts, dtype=pl.String).replace(["nan", "NaT", "<NA>"], [None] * 3)
