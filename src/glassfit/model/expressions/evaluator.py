"""An expression's value on a frame, by NumPy."""

from collections.abc import Callable
from functools import reduce

import numpy as np
import polars as pl

from glassfit.core.arrays import Array, Floats
from glassfit.model.expressions.text import normalized, occurrences
from glassfit.model.expressions.tree import Expr

FEW_ROWS = 100  # which Python looks up sooner than Polars plans a query


class Evaluator:
    """It keeps the value of each step, for the expressions that it is given later."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._height, self._columns = frame.height, frame.to_dict()
        self._steps: dict[bytes, tuple[dict[str, str], Array]] = {}

    def __call__(self, expression: Expr) -> Floats:
        with np.errstate(all="ignore"):  # what overflows is infinite, as it should be
            value = np.atleast_2d(self._value(expression))
        return value if len(value) == self._height else np.repeat(value, self._height, axis=0)

    def replacing(self, column: pl.Series) -> "Evaluator":
        """Return an evaluator for the same rows, with other values in one column."""
        other = Evaluator(pl.DataFrame(column))
        other._columns = self._columns | other._columns
        other._steps = {k: kept for k, kept in self._steps.items() if column.name not in kept[0]}
        return other

    def _value(self, node: Expr) -> Array:
        if own := getattr(self, f"_{node.op}", None):
            return np.asarray(own(node.data, *node.args))
        function, operands = getattr(np, node.op), map(self._value, node.args)
        return np.asarray(function(*operands) if function.nin == 1 else reduce(function, operands))

    def _constant(self, value: Floats) -> Floats:
        return value

    def _number(self, data: tuple[tuple[str, ...]]) -> Floats:
        if len(data[0]) == 1:
            return self._columns[data[0][0]].to_numpy()[:, None]
        return pl.DataFrame([self._columns[name] for name in data[0]]).to_numpy()

    def _date(self, data: tuple[tuple[str]]) -> Floats:
        return epoch_days(self._columns[data[0][0]])[:, None]

    def _category(self, data: tuple[tuple[str], tuple[str, ...]]) -> Array:
        column, levels = self._columns[data[0][0]], data[1]
        if len(column) <= FEW_ROWS:
            known = {level: place for place, level in enumerate([*levels, None])}
            return np.array([known.get(cell, len(levels) + 1) for cell in column], int)[:, None]
        places = column.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int64)
        places = places.fill_null(len(levels) + 1).set(column.is_null(), len(levels))
        return places.to_numpy()[:, None]

    def _phrases(self, data: tuple[tuple[str], str, tuple[str, ...], Floats]) -> Floats:
        (name,), separator, sought, weights = data
        rows, which = occurrences(normalized(self._columns[name], separator), sought)
        sums = [np.bincount(rows, w[which], self._height) for w in weights.T]
        return np.array(sums, dtype=np.float64).T

    def _case(self, _: None, condition: Expr, then: Expr, otherwise: Expr) -> Array:
        holds, rest = self._value(condition), self._value(otherwise)
        return np.where(holds, self._value(then), rest) if holds.any() or not rest.ndim else rest

    def _piece(self, knots: Floats, x: Expr) -> Array:
        return np.searchsorted(knots[1:-1], self._value(x), side="right")

    def _lookup(self, table: Floats, place: Expr) -> Floats:
        return table.take(self._value(place)[:, 0].astype(np.intp, copy=False), axis=0)

    def _beside(self, _: None, *parts: Expr) -> Floats:
        return np.hstack([self._value(part) for part in parts])

    def _pick(self, places: Array, values: Expr) -> Array:
        return self._value(values)[:, places]

    def _dot(self, matrix: Floats, values: Expr) -> Floats:
        return self(values) @ matrix

    def _softmax(self, _: None, scores: Expr) -> Floats:
        values = self(scores)
        odds = np.exp(values - values.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def _argmax(self, _: None, scores: Expr) -> Array:
        return np.asarray(self(scores).argmax(axis=1, keepdims=True))

    def _step(self, _: str, value: Expr) -> Array:
        if value.key not in self._steps:
            self._steps[value.key] = value.columns, self._value(value)
        return self._steps[value.key][1]

    def _opaque(self, function: Callable[[Floats], Floats], values: Expr) -> Floats:
        return np.asarray(function(self(values))).reshape(self._height, -1)


def on_values(expression: Expr, rows: int) -> Floats:
    """Evaluate an expression that reads no column. Its constants may differ by row."""
    return Evaluator(pl.DataFrame(height=rows))(expression)


def as_numbers(values: pl.Series) -> Floats:
    """Return a column as numbers: NaN for a blank, and a date in days since 1970."""
    return epoch_days(values) if values.dtype.is_temporal() else values.to_numpy()


def epoch_days(column: pl.Series) -> Floats:
    return np.asarray(column.dt.epoch("s").to_numpy() / 86400)
