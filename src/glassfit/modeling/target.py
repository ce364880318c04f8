"""The column to predict: which task it sets, and its classes."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from glassfit.diagnostics import Finding, GlassfitError, quoted, suggestion
from glassfit.numerics.arrays import Ints
from glassfit.storage import stored
from glassfit.tables.table import Column, Table, match

MOST_CLASSES = 1000
_YES = {"yes", "y", "true", "1", "positive"}
_CLASS_WORDS = re.compile(r"\b(class|label|category|species|type|digit|cluster|origin|code)\b")


@stored("target")
@dataclass(frozen=True)
class Target:
    column: Column
    classes: tuple[str, ...] = ()  # in the order of their codes; none for regression
    positive: int | None = None  # the class that precision, recall and lift refer to

    @classmethod
    def of(cls, table: Table, name: str, task: str | None, positive: object) -> Self:
        column, values = table.columns[name], table.frame[name].drop_nulls()
        _check_usable(table.name, column, values)
        if task is None:
            task = "classification" if _names_classes(values) else "regression"
        if task == "classification":
            return cls(column, _classes(values))._with_positive(values, positive)
        if column.kind != "number":
            raise GlassfitError(
                f'Regression needs numbers, but "{name}" holds {quoted(values.unique().sort(), 3)}.'
            )
        if positive is not None:
            raise GlassfitError(
                f'--positive names a class, but "{name}" is taken as a number to predict. '
                "Add --task classification."
            )
        return cls(column)

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression"

    def encode(self, values: pl.Series) -> pl.Series:
        """Numbers as they are, or class codes; null for a blank, or for a class that is new."""
        if not self.classes:
            return values
        known = pl.Series(self.classes).cast(values.dtype)
        return values.replace_strict(known, range(len(known)), default=None, return_dtype=pl.Int64)

    def labels(self, codes: Ints) -> pl.Series:
        """Classes that the table wrote as numbers come back as numbers."""
        known = pl.Series(self.classes)
        if self.column.kind == "number":
            whole = known.cast(pl.Int64, strict=False)
            known = known.cast(pl.Float64) if whole.has_nulls() else whole
        return known.gather(codes)

    def _with_positive(self, values: pl.Series, asked: object) -> Self:
        """Of two classes, the default is the one that says yes, or else the rarer."""
        if asked is not None:
            label = _label(asked) if isinstance(asked, float) else str(asked)
            if (found := match(label, self.classes)) is None:
                hint = suggestion(label, self.classes)
                raise GlassfitError(f'"{self.name}" has no class "{label}". {hint}')
            return replace(self, positive=self.classes.index(found))
        if len(self.classes) > 2:
            return self
        if self.classes[1].casefold() in _YES:
            return replace(self, positive=1)
        first_is_rarer = self.encode(values).to_numpy().mean() > 0.5
        return replace(self, positive=0 if first_is_rarer else 1)


def task_findings(target: Target, values: pl.Series) -> list[Finding]:
    """A few whole numbers could be amounts or classes, so say which they were taken for."""
    values = values.drop_nulls()
    if target.column.kind != "number" or not len(_few_whole_numbers(values, most=20)) > 2:
        return []
    taken, other = ("classes", "regression") if target.classes else ("amounts", "classification")
    if not target.classes and values.n_unique() > 10:
        return []
    message = (
        f'"{target.name}" has {values.n_unique()} whole-number values, which were taken as '
        f"{taken}. If that is wrong, add --task {other}."
    )
    return [Finding("task", (target.name,), message)]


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
            f'If these are amounts, add --task regression --kind "{values.name}=number".'
        )
    return tuple(_label(value) if isinstance(value, float) else value for value in distinct)


def _label(number: float) -> str:
    return repr(number).removesuffix(".0")
