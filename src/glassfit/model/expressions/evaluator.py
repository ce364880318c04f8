"""An expression's value on a frame, by NumPy."""

from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache, reduce
from itertools import repeat

import numpy as np
import polars as pl

from glassfit.core.arrays import Array, Floats
from glassfit.model.expressions.text import KEPT_COLUMNS, enum_of, normalized, occurrences
from glassfit.model.expressions.tree import Expr

FEW_ROWS = 1000  # which Python looks up sooner than Polars plans a query
FEW_VALUES = 2000  # for which `searchsorted` has finished before other ways have begun
COMPARED_KNOTS = 40  # to compare a value with half as many costs as much as one step of bisection


class Evaluator:
    """It keeps the value of each step, for the expressions that it is given later."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._height, self._columns = frame.height, frame.to_dict()
        self._steps: dict[Hashable, tuple[Iterable[str], Array]] = {}
        self._uses_left: dict[bytes, int] = {}

    def __call__(self, expression: Expr) -> Floats:
        with np.errstate(all="ignore"):  # what overflows is infinite, as it should be
            value = np.atleast_2d(self._value(expression))
        return value if len(value) == self._height else np.repeat(value, self._height, axis=0)

    def last(self, expression: Expr) -> Floats:
        """As a call, but it lets go of each step once used, so the rest stay in the cache."""
        self._uses_left = dict(expression.step_uses)
        return self(expression)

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

    def _kept(self, key: Hashable, columns: Iterable[str], work: Callable[[], Array]) -> Array:
        if key not in self._steps:
            self._steps[key] = columns, work()
        return self._steps[key][1]

    def _number(self, data: tuple[tuple[str, ...]]) -> Floats:
        if len(data[0]) == 1:
            return _with_nans(self._columns[data[0][0]])[:, None]
        return pl.DataFrame([self._columns[name] for name in data[0]]).to_numpy()

    def _date(self, data: tuple[tuple[str]]) -> Floats:
        return self._kept(data, data[0], lambda: epoch_days(self._columns[data[0][0]])[:, None])

    def _category(self, data: tuple[tuple[str], tuple[str, ...]]) -> Array:
        return self._kept(data, data[0], lambda: _places(self._columns[data[0][0]], data[1]))

    def _phrases(self, data: tuple[tuple[str], str, tuple[str, ...], Floats]) -> Floats:
        (name,), separator, sought, weights = data
        rows, which = occurrences(normalized(self._columns[name], separator), sought)
        sums = [np.bincount(rows, w[which], self._height) for w in weights.T]
        return np.array(sums, dtype=np.float64).T

    def _case(self, _: None, condition: Expr, then: Expr, otherwise: Expr) -> Array:
        holds, rest = self._value(condition), self._value(otherwise)
        return np.where(holds, self._value(then), rest) if holds.any() or not rest.ndim else rest

    def _piece(self, knots: Floats, x: Expr) -> Array:
        return _knots_passed(knots[1:-1], self._value(x))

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
        kept = self._kept(value.key, value.columns, lambda: self._value(value))
        if left := self._uses_left.get(value.key):
            self._uses_left[value.key] = left - 1
            if left == 1:
                del self._steps[value.key]
        return kept

    def _opaque(self, function: Callable[[Floats], Floats], values: Expr) -> Floats:
        return np.asarray(function(self(values))).reshape(self._height, -1)


def _knots_passed(knots: Floats, x: Floats) -> Array:
    """As `searchsorted` from the right, but without its branches, which a processor cannot guess.

    Each value is compared with a few evenly spaced knots, and then the gap is halved.
    """
    if x.size <= FEW_VALUES:
        return np.searchsorted(knots, x, side="right")
    gap, values = 1 << (len(knots) // COMPARED_KNOTS).bit_length(), x.ravel()
    spaced = knots[gap - 1 :: gap, None]
    above = (values < spaced).view(np.uint8).sum(axis=0, dtype=np.uint8)
    passed = (len(spaced) - above).astype(np.intp)
    if gap > 1:
        padded, passed = np.append(knots, np.full(gap, np.inf)), passed * gap
        while gap := gap // 2:
            passed += ~(values < padded[gap - 1 :].take(passed)) * gap
        passed = np.minimum(passed, len(knots))  # NaN passes the padding too
    return np.reshape(passed, x.shape)


def _places(column: pl.Series, levels: tuple[str, ...]) -> Array:
    if len(column) <= FEW_ROWS:
        known = {level: place for place, level in enumerate([*levels, None])}
        places = map(known.get, column.to_list(), repeat(len(levels) + 1))
        return np.fromiter(places, np.int64, len(column))[:, None]
    if isinstance(column.dtype, pl.Categorical) and not column.dtype.categories.is_global():
        by_code = _places_by_code(column.dtype.categories, levels)
        return by_code.take(column.to_physical().fill_null(len(by_code) - 1).to_numpy(), axis=0)
    codes = column.cast(enum_of(levels), strict=False).to_physical().cast(pl.Int64)
    if codes.has_nulls():
        codes = codes.fill_null(len(levels) + 1).set(column.is_null(), len(levels))
    return codes.to_numpy()[:, None]


@lru_cache(maxsize=KEPT_COLUMNS)
def _places_by_code(categories: pl.Categories, levels: tuple[str, ...]) -> Array:
    """For a dictionary that is complete, as those of `Table.coded` are. A blank comes last."""
    return _places(categories.to_series().extend_constant(None, 1), levels)


def on_values(expression: Expr, rows: int) -> Floats:
    """Evaluate an expression that reads no column. Its constants may differ by row."""
    return Evaluator(pl.DataFrame(height=rows))(expression)


def as_numbers(values: pl.Series) -> Floats:
    """Return a column as numbers: NaN for a blank, and a date in days since 1970."""
    return epoch_days(values) if values.dtype.is_temporal() else _with_nans(values)


def _with_nans(values: pl.Series) -> Floats:
    """`to_numpy` gives the same, but takes six times as long over blanks."""
    blanks = values.has_nulls() and values.dtype == pl.Float64
    return (values.fill_null(np.nan) if blanks else values).to_numpy()


def epoch_days(column: pl.Series) -> Floats:
    seconds = column.dt.epoch("s")
    return np.asarray(_with_nans(seconds.cast(pl.Float64)) / 86400)
