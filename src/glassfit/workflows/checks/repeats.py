"""Rows that are not one independent case each: weeks of one shop, or tallies of many cases."""

import re
from collections.abc import Collection, Iterable
from itertools import islice
from typing import Literal

import numpy as np
import polars as pl
from scipy.special import fdtrc

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import Finding
from glassfit.core.remedies import option
from glassfit.model.schema import Schema
from glassfit.tables.columns.entries import words_of
from glassfit.tables.table import Table
from glassfit.workflows.checks.headings import SHOPS

FEWEST_GROUPS = 8
LARGEST_GROUPS = 30  # rows on average. Past this, only a name tells a group from a category
MANY_LEVELS = 20  # more than a list of kinds usually has
SMOOTH = 0.5  # neighbours differ by less than this share of what any two values do
FEWEST_ROWS_EACH = 1.2  # on average, or the rows hardly repeat
PLACEHOLDER = 0.5  # of the rows: a value as common as this means "none", and names no shop
OWN = 0.9  # the share of a feature's variance that lies between groups, if it describes them
CHANCE = 0.001
TELLING = 0.05  # of the target's variance, that must lie between groups for them to matter
MOST_FEATURES = 50
FEW_VALUES, LONGEST_TALLY = 12, 1000  # with more rows than that, they are evidence enough

_NAMES_A_THING = re.compile(
    rf"({SHOPS})|(.* )?({SHOPS}) ?(id|no|nr|num|number|code|key|name)|"
    r"(.* )?(id|uuid)( .*)?|name"
)
_NAMES_A_COUNT = re.compile(r"(.* )?(n|counts?|freq|frequency|cases|tally|number)( .*)?")


def grouping(
    columns: Iterable[pl.Series],
    features: pl.DataFrame,
    target: pl.Series,
    people: Collection[str] = (),
    described: int = 0,
) -> str | None:
    """Return the first of these columns that names shops or the like, whose rows are alike.

    Its values repeat and set the target. Either its heading says that it names something, and at
    least `described` features describe that thing, or else two features do.
    """
    for column in columns:
        named = column.name in people or _NAMES_A_THING.fullmatch(words_of(column.name))
        whole = named and column.dtype.is_numeric() and (column == column.round()).all()
        if not (whole or column.dtype == pl.String):
            continue
        rows = (column.is_not_null() & target.is_not_null()).arg_true()
        count = column.gather(rows).n_unique()
        sized = named or len(rows) <= LARGEST_GROUPS * count
        if count < FEWEST_GROUPS or len(rows) < FEWEST_ROWS_EACH * count or not sized:
            continue
        groups = column.gather(rows).rank("dense").to_numpy().astype(np.int64) - 1
        if np.bincount(groups).max() > PLACEHOLDER * len(rows):
            continue
        numbers = (x for x in features if x.dtype.is_numeric() and x.name != column.name)
        traits = (x for x in islice(numbers, MOST_FEATURES) if _describes(x.gather(rows), groups))
        needed = described if named else 2
        if _sets(target.gather(rows), groups) and len([*islice(traits, needed)]) == needed:
            return column.name
    return None


def has_many_small_levels(column: pl.Series) -> bool:
    """Tell whether most of the filled rows are spread over many values, of few rows each."""
    counts = column.drop_nulls().unique_counts()
    small = counts.filter(counts <= LARGEST_GROUPS)
    return len(small) >= MANY_LEVELS and small.sum() > PLACEHOLDER * column.count()


def along(column: pl.Series, target: pl.Series) -> Literal["smooth", "jumps"] | None:
    """Say how the target moves from each of a column's numbers to the next, if it moves at all.

    It is smooth along an amount, and jumps between numbers that only name. The measure is von
    Neumann's: the mean square of the differences between neighbours.
    """
    rows = (column.is_not_null() & target.is_not_null()).arg_true()
    groups = column.gather(rows).rank("dense").to_numpy().astype(np.int64) - 1
    if len(sizes := np.bincount(groups)) < FEWEST_GROUPS:
        return None
    x = _ranks(_as_amounts(target.gather(rows)))
    means = np.bincount(groups, x) / sizes
    neighbours = np.mean(np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1]))
    if neighbours < SMOOTH * (sizes @ (means - x.mean()) ** 2) / (len(sizes) - 1):
        return "smooth"
    if len(sizes) == len(rows):
        return None
    ratio = neighbours / max(_mean_squares(x, groups)[1], 1e-300)
    # Successive differences overlap, which leaves them two thirds of their degrees of freedom.
    return "jumps" if fdtrc(2 * len(sizes) / 3, len(rows) - len(sizes), ratio) < CHANCE else None


def _as_amounts(target: pl.Series) -> pl.Series:
    """Return the target itself, or an indicator of its commonest class."""
    if target.dtype == pl.String:
        target = (target == target.mode().sort()[0]).cast(pl.Float64)
    return target


def _describes(values: pl.Series, groups: Ints) -> bool:
    if values.n_unique() < FEWEST_GROUPS:
        return False
    between, within = _mean_squares(_ranks(values), groups)
    return within < (1 - OWN) * min(between, float(_ranks(values).var()))


def _sets(target: pl.Series, groups: Ints) -> bool:
    """The F test and the intraclass correlation, of the target's ranks or its commonest class."""
    between, within = _mean_squares(_ranks(_as_amounts(target)), groups)
    count = groups.max() + 1
    ratio = between / max(within, 1e-300)
    share = (between - within) / max(between + (len(groups) / count - 1) * within, 1e-300)
    return bool(share > TELLING and fdtrc(count - 1, len(groups) - count, ratio) < CHANCE)


def _ranks(values: pl.Series) -> Floats:
    return values.rank().fill_null(0).to_numpy()


def _mean_squares(x: Floats, groups: Ints) -> tuple[float, float]:
    """Return the mean squares between the groups and within them."""
    sizes = np.bincount(groups)
    means = np.bincount(groups, x) / sizes
    between = sizes @ (means - x.mean()) ** 2 / (len(sizes) - 1)
    return float(between), float(((x - means[groups]) ** 2).sum() / (len(x) - len(sizes)))


def tally(table: Table, schema: Schema) -> list[Finding]:
    """Whole weights that are named like counts, or that fill the cells of a cross-table."""
    if schema.weight is None or schema.count or table.frame.height > LONGEST_TALLY:
        return []
    name, frame = schema.weight.name, table.frame
    weights = frame[name].drop_nulls()
    if (weights != weights.round()).any() or weights.sum() < 2 * len(weights):
        return []
    cells = [frame[column.name] for column in (*schema.features, schema.task.column)]
    crossed = all(column.n_unique() <= FEW_VALUES for column in cells)
    if not (
        _NAMES_A_COUNT.fullmatch(words_of(name))
        or (crossed and pl.DataFrame(cells).is_unique().all())
    ):
        return []
    message = (
        f'"{name}" looks like a tally of {weights.sum():,.0f} cases, but with {option.weight} the '
        f"evidence is only {len(weights):,} rows. If each row stands for that many cases, use "
        f"{option.count(name)} instead."
    )
    return [Finding("tally", (name,), message)]
