"""An estimator's X as a frame of numbers, dates and labels. Types decide: no text is parsed."""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils.validation import check_array

from glassfit.core.arrays import Array, Floats
from glassfit.core.diagnostics import GlassfitError, quoted
from glassfit.tables.formats.frames import from_pandas_column

_TYPES: dict[str, pl.DataType] = {
    "number": pl.Float64(),
    "date": pl.Datetime("us"),
    "label": pl.String(),
}
_NUMBERS = (Real, Decimal, np.bool_)
_DAY = np.timedelta64(1, "D")


def tabular(X: Any) -> Any:
    """A Polars or pandas frame as it is, and anything else as an array of two dimensions."""
    if isinstance(X, pl.DataFrame) or (hasattr(X, "iloc") and X.ndim == 2):
        if 0 in X.shape:
            raise GlassfitError(f"X has the shape {X.shape}, but needs a row and a column.")
        return X
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, dtype=object)  # or the numbers among them would become text
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")


def typed(X: Any, names: Sequence[str], kinds: Sequence[str] | None = None) -> pl.DataFrame:
    """The columns of what `tabular` gave, as the `kinds` that a fit settled, if there was one."""
    given = X.T if isinstance(X, np.ndarray) else X
    given = (column for _, column in X.items()) if hasattr(X, "iloc") else given
    columns = [_column(name, values) for name, values in zip(names, given, strict=True)]
    return pl.DataFrame(list(map(_as_kind, columns, kinds)) if kinds else columns)


def amounts(y: Array) -> Floats:
    try:
        values = np.asarray(y, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise GlassfitError(
            f"y must hold numbers, but holds {quoted(y[:3])}. For classes, use AdditiveClassifier."
        ) from error
    if not (finite := np.isfinite(values)).all():
        raise GlassfitError(f"y has the value {values[finite.argmin()]}. Leave such rows out.")
    return values


def kind_of(column: pl.Series) -> str:
    return next(kind for kind, dtype in _TYPES.items() if column.dtype == dtype)


def _column(name: str, values: Any) -> pl.Series:
    convert = _from_polars if isinstance(values, pl.Series) else _from_array
    column = convert(name, values).alias(name)
    if column.dtype == pl.Float64 and (infinite := column.is_infinite()).any():
        raise GlassfitError(
            f'X has infinity in row {infinite.arg_max()} of "{name}". Use NaN for a blank.'
        )
    return column


def _from_polars(name: str, values: pl.Series) -> pl.Series:
    dtype = values.dtype
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
        return values.cast(pl.Float64)
    if dtype in (pl.Date, pl.Datetime):
        local = values.dt.replace_time_zone(None) if dtype == pl.Datetime else values
        return local.cast(_TYPES["date"])
    if dtype == pl.Duration:
        return _from_array(name, values.to_numpy())
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return values.cast(pl.String)
    return _from_objects(name, values.to_list())


def _from_array(name: str, values: Any) -> pl.Series:
    """Convert a column of NumPy or pandas. A duration becomes days, and a zone is dropped."""
    kind = values.dtype.kind
    if values.dtype.name == "category":  # saved models know the level True, not the reader's true
        labels = pl.Series([*map(label, values.cat.categories), None], dtype=pl.String)
        return labels.gather(values.cat.codes.to_numpy(np.int64))
    if kind in "biuf" and isinstance(values.dtype, np.dtype):
        return pl.Series(np.ascontiguousarray(values, np.float64))
    if not isinstance(values, np.ndarray):
        if kind not in "biufMm":
            return _from_objects(name, values.to_numpy(object, na_value=None).tolist())
        if getattr(getattr(values.dtype, "pyarrow_dtype", values.dtype), "tz", None):
            values = values.dt.tz_localize(None)
        return _from_polars(name, from_pandas_column(values))
    if kind == "M":
        return pl.Series(np.ascontiguousarray(values, "M8[us]"))
    return pl.Series(values / _DAY) if kind == "m" else _from_objects(name, values.tolist())


def _from_objects(name: str, cells: list[Any]) -> pl.Series:
    cells = [None if isinstance(cell, float) and cell != cell else cell for cell in cells]
    types = set(map(type, cells)) - {type(None)}
    if odd := [t.__name__ for t in types if not issubclass(t, (str, date, *_NUMBERS))]:
        raise TypeError(
            f'"{name}" holds a {odd[0]}, but each cell of the X argument must be a string, a '
            'number or a date. Join chosen options into one string, such as "pool;garage".'
        )
    if all(issubclass(t, _NUMBERS) for t in types):
        return pl.Series(np.array(cells, dtype=np.float64))
    if all(issubclass(t, date) for t in types):
        local = [
            cell.replace(tzinfo=None) if isinstance(cell, datetime) else cell for cell in cells
        ]
        return pl.Series(np.array(local, dtype="datetime64[us]"))
    return pl.Series([None if cell is None else label(cell) for cell in cells], dtype=pl.String)


def label(cell: Any) -> str:
    """3 and 3.0 are one label, since a blank turns a column of whole numbers into floats."""
    return str(cell).removesuffix(".0") if isinstance(cell, float | np.floating) else str(cell)


def _as_kind(column: pl.Series, kind: str) -> pl.Series:
    if (found := kind_of(column)) == kind:
        return column
    column = column.fill_nan(None) if found == "number" else column
    if not column.count():
        return pl.Series(column.name, [None] * len(column), _TYPES[kind])
    if (found, kind) == ("number", "label"):
        return pl.Series(column.name, [None if x is None else label(x) for x in column])
    raise GlassfitError(
        f'"{column.name}" held {kind}s in fit, but now holds {found}s, such as '
        f"{quoted(column.drop_nulls()[:1])}. Convert it."
    )


def weight_scale(mean: float) -> float:
    """Return what raises weights to a mean of 1. It is rounded, so no order of summing shows."""
    return float(f"{1 / min(mean, 1):.12g}")
