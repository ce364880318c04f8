"""Rows that are not one independent case each: visits of one patient, or tallies of many cases."""

import re

import numpy as np
import polars as pl
from scipy.special import fdtrc

from glassfit.diagnostics import Finding
from glassfit.model.schema import Schema
from glassfit.numerics.arrays import Floats, Ints
from glassfit.tables.table import Table

FEWEST_GROUPS = 8
LARGEST_GROUPS = 30  # rows on average. Past this, only a name tells a group from a category
OWN = 0.9  # the share of a feature's variance that lies between groups, if it describes them
CHANCE = 0.001
MOST_FEATURES = 50
FEW_VALUES, LONGEST_TALLY = 12, 1000  # with more rows than that, they are evidence enough

_WHO = (
    "patient|subject|participant|person|respondent|individual|user|customer|client|student|pupil|"
    "employee|member|household|family|animal|donor|player|speaker|account|device"
)
_KEY = "id|uuid|key|no|nr|num|number|code|name|#"
_NAMES_SOMEONE = re.compile(rf"(.* )?({_WHO}) ?({_KEY})?|({_KEY}) (of )?({_WHO})")
_NAMES_A_KEY = re.compile(r"(.* )?(id|uuid)( .*)?|[ps]id|mrn")
_NAMES_A_COUNT = re.compile(r"(.* )?(n|counts?|freq|frequency|cases|tally|number)( .*)?")


def ungrouped(table: Table, schema: Schema) -> list[Finding]:
    """A column whose values repeat and set the target, and which stands for someone or something:
    its name says so, or other columns describe it.
    """
    if schema.group or schema.time or schema.count:
        return []
    frame = table.frame.filter(table.frame[schema.task.target].is_not_null())
    numbers = [column.name for column in schema.features if column.kind == "number"]
    taken = {schema.task.target, schema.weight and schema.weight.name}
    for name, column in table.columns.items():
        someone, key = (p.fullmatch(_words(name)) for p in (_NAMES_SOMEONE, _NAMES_A_KEY))
        if name in taken or not (someone or key or column.kind in ("category", "id")):
            continue
        rows = frame[name].is_not_null().arg_true()
        count = frame[name].drop_nulls().n_unique()
        small = len(rows) <= LARGEST_GROUPS * count
        if count < FEWEST_GROUPS or len(rows) < 1.2 * count or not (someone or small):
            continue
        groups = frame[name].gather(rows).rank("dense").to_numpy().astype(np.int64) - 1
        others = (frame[other].gather(rows) for other in numbers[:MOST_FEATURES] if other != name)
        if (someone or key or sum(_describes(x, groups) for x in others) >= 2) and _sets(
            frame[schema.task.target].gather(rows), groups
        ):
            return [_advice(name, schema.task.target)]
    return []


def _advice(name: str, target: str) -> Finding:
    message = (
        f'Rows that share a "{name}" are alike in "{target}", and were split between learning and '
        f"testing. So the scores may be too good for a new one. To predict new ones, add --group "
        f"{_as_argument(name)}."
    )
    return Finding("ungrouped", (name,), message)


def _describes(values: pl.Series, groups: Ints) -> bool:
    if values.n_unique() < FEWEST_GROUPS:
        return False
    between, within = _mean_squares(_ranks(values), groups)
    return within < (1 - OWN) * min(between, float(_ranks(values).var()))


def _sets(target: pl.Series, groups: Ints) -> bool:
    """The F test, on the target's ranks or on its commonest class."""
    if target.dtype == pl.String:
        target = (target == target.mode().sort()[0]).cast(pl.Float64)
    between, within = _mean_squares(_ranks(target), groups)
    count = groups.max() + 1
    ratio = between / max(within, 1e-300)
    return bool(fdtrc(count - 1, len(groups) - count, ratio) < CHANCE)


def _ranks(values: pl.Series) -> Floats:
    return values.rank().fill_null(0).to_numpy()


def _mean_squares(x: Floats, groups: Ints) -> tuple[float, float]:
    """Between the groups, and within them."""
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
        _NAMES_A_COUNT.fullmatch(_words(name))
        or (crossed and pl.DataFrame(cells).is_unique().all())
    ):
        return []
    message = (
        f'"{name}" looks like a tally of {weights.sum():,.0f} cases, but with --weight the '
        f"evidence is only {len(weights):,} rows. If each row stands for that many cases, use "
        f"--count {_as_argument(name)} instead."
    )
    return [Finding("tally", (name,), message)]


def _words(name: str) -> str:
    """patientID and patient_id are both "patient id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_.-]+", " ", name)
    return spaced.casefold().strip()


def _as_argument(name: str) -> str:
    return name if name.isidentifier() else f'"{name}"'
