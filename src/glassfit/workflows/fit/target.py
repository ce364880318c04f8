"""The column to predict: which task it sets, and its classes."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import Finding, GlassfitError, quoted, suggestion
from glassfit.core.disclosure import FEWEST_ROWS
from glassfit.core.formatting import exactly
from glassfit.core.remedies import option
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.quantiles import Quantiles
from glassfit.model.tasks.regression import Regression
from glassfit.model.tasks.task import Task
from glassfit.tables.spellings.levels import YES
from glassfit.tables.table import Column, Table, match

MOST_CLASSES = 1000
FEWEST_SHARES = 30
FEWEST_CAPPED, BESIDE_CAP = 20, 5  # rows at a cap; and the values below that it is compared with
HEAPED = 0.01  # of the rows: so many at the least or the greatest value make that a limit
# What a few whole numbers were taken as, the other task, and how many of them leave a doubt.
_GUESSES: dict[type[Task], tuple[str, str, int]] = {
    Regression: ("amounts", "classification", 10),
    Classification: ("classes", "regression", 20),
}
_CLASS_WORDS = re.compile(r"\b(class|label|category|species|type|digit|cluster|origin|code)\b")


def task_of(table: Table, name: str, asked: str | None, positive: object) -> Task:
    column, values = table.columns[name], table.frame[name].drop_nulls()
    _check_usable(table.name, column, values)
    if asked == Classification.name or (asked is None and _names_classes(values)):
        task = Classification(column, _classes(values))
        return replace(task, positive=_positive(task, values, positive))
    if column.kind != "number":
        raise GlassfitError(
            f'Regression needs numbers, but "{name}" holds {quoted(values.unique().sort(), 3)}.'
        )
    if positive is not None:
        raise GlassfitError(
            f'{option.positive} names a class, but "{name}" is taken as a number to predict. Add '
            f"{option.task('classification')}."
        )
    return Regression(column)


def quantile_task(table: Table, name: str, levels: tuple[float, ...]) -> Quantiles:
    column, values = table.columns[name], table.frame[name].drop_nulls()
    _check_usable(table.name, column, values)
    if column.kind != "number":
        raise GlassfitError(
            f'{option.quantiles} needs numbers, but "{name}" holds '
            f"{quoted(values.unique().sort(), 3)}."
        )
    return Quantiles(column, asked=levels)


def _positive(task: Task, values: pl.Series, asked: object) -> int | None:
    if asked is not None:
        label = exactly(asked) if isinstance(asked, float) else str(asked)
        if (found := match(label, task.classes)) is None:
            hint = suggestion(label, task.classes)
            raise GlassfitError(f'"{task.target}" has no class "{label}". {hint}')
        return task.classes.index(found)
    return default_positive(task.classes, task.among(task.encode(values).to_numpy())[1])


def default_positive(classes: Sequence[str], rows: Ints) -> int | None:
    """Of two classes with so many rows, return the one that says yes, or else the rarer."""
    if len(classes) != 2:
        return None
    says_yes = [name.casefold().rstrip(".") in (*YES, "positive") for name in classes]
    if says_yes == [True, False] and classes[0] != "1":  # of 1 and 2, neither says yes
        return 0
    return int(says_yes[1] or rows[1] <= rows[0])


def task_findings(task: Task, values: pl.Series) -> list[Finding]:
    """A few whole numbers could be amounts or classes, so say which they were taken for."""
    values = values.drop_nulls()
    if task.column.kind != "number" or not len(_few_whole_numbers(values, most=20)) > 2:
        return []
    taken, other, most = task.pick(_GUESSES)
    if values.n_unique() > most:
        return []
    message = (
        f'"{task.target}" has {values.n_unique()} whole-number values, which were taken as '
        f"{taken}. If that is wrong, add {option.task(other)}."
    )
    return [Finding("task", (task.target,), message)]


def _check_usable(table: str, column: Column, values: pl.Series) -> None:
    where = f'"{column.name}" in {table}'
    if values.is_empty():
        raise GlassfitError(f"{where} has no values, so there is nothing to learn.")
    if column.kind == "date":
        raise GlassfitError(f"{where} holds dates. Predict a number, such as the days until then.")
    if values.n_unique() == 1:
        raise GlassfitError(f"{where} is the same in every row, so there is nothing to learn.")


def _few_whole_numbers(values: pl.Series, most: int) -> Ints:
    """How often each occurs, if there are at most so many and each is repeated often enough."""
    few = values.n_unique() <= min(most, len(values) / 5) and (values == values.round()).all()
    return values.unique_counts().to_numpy() if few else np.zeros(0, dtype=np.int64)


def _names_classes(values: pl.Series) -> bool:
    """Words do, and so do two numbers, and so do codes 0, 1, 2… of equal size or a telling name."""
    if not values.dtype.is_numeric() or values.n_unique() == 2:
        return True
    counts, numbers = _few_whole_numbers(values, most=20), values.to_numpy()
    if not len(counts):
        return False
    named = _CLASS_WORDS.search(values.name.casefold().replace("_", " "))
    consecutive = numbers.min() in (0, 1) and np.ptp(numbers) + 1 == len(counts)
    return bool(
        named or (consecutive and len(counts) <= 10 and 3 * counts.min() >= 2 * counts.max())
    )


def _classes(values: pl.Series) -> tuple[str, ...]:
    distinct = values.unique().sort()
    if len(distinct) > min(MOST_CLASSES, max(20, len(values) / 2)):
        raise GlassfitError(
            f'"{values.name}" has {len(distinct):,} classes in {len(values):,} rows, such as '
            f"{quoted(distinct[:3])}. There may be at most {MOST_CLASSES:,}, and they must repeat. "
            f"If these are amounts, add {option.task('regression')} "
            f"{option.kinds({values.name: 'number'})}."
        )
    return tuple(exactly(value) if isinstance(value, float) else value for value in distinct)


def bounds_of(y: Floats, least: float, greatest: float) -> tuple[float | None, float | None]:
    """Shares stay between 0 and 1, and counts at 0 or more, if they come near such an end.

    Nothing passes a cap: a greatest value that far more rows have than any value near it.
    """
    near = y.std() / 2 if greatest < 1e150 else 0
    *below, top = np.unique(y, return_counts=True)[1][-BESIDE_CAP - 1 :].tolist()
    heaped = len(below) == BESIDE_CAP and top >= max(FEWEST_CAPPED, HEAPED * len(y), 3 * max(below))
    cap = greatest if heaped and y.max() == greatest else None
    if least < 0:
        return None, cap
    if greatest <= 1 and len(y) >= FEWEST_SHARES and min(least, 1 - greatest) <= near:
        return 0.0, 1.0
    counts = (y == y.round()).all() and len(np.unique(y)) < len(y) and least <= max(near, 1)
    return 0.0 if counts or np.count_nonzero(y == 0) >= 2 else None, cap


def limits_of(y: Floats, least: float, greatest: float) -> tuple[float | None, float | None]:
    """A quantile, unlike a mean, may well lie at a floor or a cap that many rows have."""
    heaped = max(FEWEST_ROWS, HEAPED * len(y))
    low, high = (end if np.count_nonzero(y == end) >= heaped else None for end in (least, greatest))
    if high is None and bounds_of(y, least, greatest) == (0, 1):
        high = 1.0
    return 0.0 if low is None and least >= 0 else low, high
