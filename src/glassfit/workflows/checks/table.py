"""Signs of trouble in a table. Each finding names the columns and the remedy."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from glassfit.core.arrays import Array
from glassfit.core.diagnostics import Finding
from glassfit.core.remedies import option
from glassfit.model.report import Settled
from glassfit.selection.dataset import Dataset
from glassfit.selection.splits import holdout
from glassfit.workflows.checks.capped import capped

FEWEST_ROWS = 20  # of a table in which copies can be told from chance
TEST_SHARE = 0.2

_TIME_WORDS = re.compile(r"\b(year|yr|date|time|timestamp|day|week|month|quarter|period)\b")


def about_the_table(dataset: Dataset, splits: list[tuple[Dataset, Dataset]]) -> list[Finding]:
    """`splits` are each assessment's training and test rows; none if rows are meant to repeat."""
    return [
        *(duplicates(splits) if splits else ()),
        *imbalance(dataset),
        *capped(dataset),
    ]


def imbalance(dataset: Dataset) -> list[Finding]:
    if not (classes := dataset.task.classes):
        return []
    counts = np.bincount(dataset.y, minlength=len(classes))
    if counts.min() >= counts.max() / 5:
        return []
    advice = f"Judge by log loss, AUC or lift, and set {option.threshold} when you predict."
    if dataset.task.positive is None:
        advice = (
            "Judge by log loss or AUC. To flag one class by a threshold, fit with "
            f"{option.positive}."
        )
    message = (
        f'"{classes[counts.argmin()]}" has only {counts.min():,} of {len(dataset):,} rows, and '
        f'always answering "{classes[counts.argmax()]}" is {counts.max() / len(dataset):.0%} '
        f"accurate. {advice}"
    )
    return [Finding("imbalance", (dataset.task.target,), message)]


def duplicates(splits: list[tuple[Dataset, Dataset]]) -> list[Finding]:
    """Test rows that repeat a training row, far more often than few-valued columns explain."""
    count, by_chance, tested = np.sum([_repeats(*split) for split in splits], axis=0)
    if count < max(3, 0.02 * tested, 3 * by_chance):
        return []
    message = (
        f"{count:,} of the {tested:,} test rows repeat a training row exactly, which flatters "
        "models that memorise. If they are copies, remove them."
    )
    return [Finding("duplicates", (), message)]


def with_copies_together(dataset: Dataset) -> tuple[Dataset, list[Finding]]:
    """Make a group of each row and its copies, if a shuffle would put many on both sides."""
    if dataset.groups is not None or dataset.times is not None or len(dataset) < FEWEST_ROWS:
        return dataset, []
    # A class may follow from the features, so rows that differ only in that are copies too.
    marks = dataset.frame.hash_rows().to_frame("features")
    marks = marks.hstack([pl.Series(f"amount {j}", y) for j, y in enumerate(dataset.amounts)])
    groups = marks.with_row_index().select(pl.col("index").min().over(*marks.columns)).to_series()
    if not FEWEST_ROWS / 2 <= (distinct := groups.n_unique()) < len(dataset):
        return dataset, []
    seen, unseen = map(dataset.take, holdout(dataset, TEST_SHARE))
    if not duplicates([(seen, unseen)]):
        return dataset, []
    message = (
        f"{len(dataset) - distinct:,} of {len(dataset):,} rows repeat another exactly. Each row "
        "was kept with its copies, so that no model is tested on a row that it learned from."
    )
    grouped = replace(dataset, groups=groups.cast(pl.Int64).to_numpy())
    return grouped, [Settled("duplicates", (), message)]


def _repeats(train: Dataset, test: Dataset) -> tuple[int, int, int]:
    """Test rows found among the training rows; how many would be by chance; and of how many."""

    def found(hashes: list[Array]) -> int:
        keys = pl.DataFrame(hashes).hash_rows().to_numpy()
        return int(np.isin(keys[len(train) :], keys[: len(train)]).sum())

    features = [column.hash().to_numpy() for column in pl.concat([train.frame, test.frame])]
    y, shuffle = np.append(train.y, test.y), train.random().permutation
    # A class may follow from the features, so only an amount makes a repeat less likely.
    by_chance = [*map(shuffle, [*features, *train.task.amounts(y)])]
    return found([*features, y]), found(by_chance), len(test)


def time_order(frame: pl.DataFrame) -> str | None:
    """Return a column that the rows are sorted by: dates, or numbers that seem to be times."""
    for column in (column.drop_nulls() for column in frame if _could_be_time(column)):
        steps = np.sign(np.diff(column.to_physical().to_numpy()))
        # One way nearly always, which also lets through one series stacked on another.
        if column.n_unique() >= 8 and abs(steps.sum()) >= 0.8 * np.abs(steps).sum():
            return column.name
    return None


def _could_be_time(column: pl.Series) -> bool:
    if not column.dtype.is_numeric():
        return column.dtype.is_temporal()
    years = (column.is_between(1800, 2100) & (column == column.round())).all()
    return years or bool(_TIME_WORDS.search(column.name.casefold().replace("_", " ")))
