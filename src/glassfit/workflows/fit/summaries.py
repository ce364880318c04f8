"""Sum up each column that a model reads."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from glassfit.core.arrays import Array, Ints
from glassfit.core.disclosure import FEWEST_ROWS, Shareable
from glassfit.model.expressions.evaluator import as_numbers
from glassfit.model.expressions.tree import nodes_of
from glassfit.model.features.missing_codes import CodesByColumn
from glassfit.model.fitted_model import FittedModel
from glassfit.model.profile import LevelSummary, NumberSummary, WordSummary

MOST_CELLS, ROWS_PER_CELL = 16, 5
MOST_LEVELS = 1000
MOST_PHRASES = 100

AnySummary = NumberSummary | LevelSummary | WordSummary


def summaries(
    model: FittedModel,
    frame: pl.DataFrame,
    units: Ints | None = None,
    shareable: Shareable | None = None,
    codes: CodesByColumn | None = None,
) -> tuple[AnySummary, ...]:
    """`units` numbers the groups or stretches of time, if the rows come in any."""
    used = set(model.columns)
    texts = {node.data[0][0]: node.data[1:3] for node in nodes_of(model.parts, "phrases")}

    def summary(values: pl.Series) -> AnySummary:
        if values.name in texts:
            separator, phrases = texts[values.name]
            return _of_words(values, separator, phrases, units)
        named = model.named_levels.get(values.name, ())
        allowed = (shareable or {}).get(values.name)
        found = (
            _of_levels(values, named, allowed)
            if values.dtype == pl.String
            else _of_numbers(values, (codes or {}).get(values.name, ()))
        )
        if units is None:
            return found
        cells = found.cells(values)
        effects = (_design_effect(x, units) for x in (cells, cells == found.shares.argmax()))
        return replace(found, design_effect=max(effects))

    return tuple(summary(values) for values in frame if values.name in used)


def _of_numbers(values: pl.Series, codes: tuple[float, ...]) -> NumberSummary:
    """Equal values share a cell, and a very common one has its cell to itself."""
    x, dated = np.sort(as_numbers(values)), values.dtype.is_temporal()
    if not len(x := x[~np.isnan(x)]):
        nothing = np.zeros(0), np.zeros(1), np.nan
        return NumberSummary(values.name, np.array([0.0, 1.0]), 1.0, *nothing, dated)
    rank = (np.searchsorted(x, x, "left") + np.searchsorted(x, x, "right")) / (2 * len(x))
    cell = np.floor(rank * min(max(len(x) // ROWS_PER_CELL, 2), MOST_CELLS))
    starts = np.flatnonzero(np.diff(cell, prepend=-1))
    counts = np.diff(starts, append=len(x))
    below, above = x[starts[1:] - 1], x[starts[1:]]
    edges = np.clip(below / 2 + above / 2, below, np.nextafter(above, -np.inf))
    means = np.add.reduceat(x / np.repeat(counts, counts), starts)
    centres = means.clip(x[starts], x[starts + counts - 1])
    shares = np.append(counts, len(values) - len(x)) / len(values)
    measured = x[~np.isin(x, codes)]
    median = measured[(len(measured) - 1) // 2] if len(measured) else np.nan
    return NumberSummary(values.name, shares, 1.0, edges, centres, median, dated)


def _of_levels(
    values: pl.Series, named: Collection[str], allowed: Collection[str] | None
) -> LevelSummary:
    """A level with very few rows is listed only if a term has `named` it."""
    tally = values.drop_nulls().rename("level").value_counts(name="rows")
    tally = tally.sort("rows", "level", descending=[True, False])
    counts = tally["rows"].to_numpy().astype(np.int64)
    fewest = counts[MOST_LEVELS] + 1 if len(counts) > MOST_LEVELS else 1
    needed = np.where(tally["level"].is_in(list(named)), fewest, max(fewest, FEWEST_ROWS))
    if allowed is not None:
        needed = np.where(tally["level"].is_in(list(allowed)), needed, counts + 1)
    listed = counts >= needed
    # Good and Turing: a new row is of another level as often as a row here would be if left out.
    others = counts[counts <= needed].sum()
    shares = np.append(counts[listed], [others, values.null_count()]) / len(values)
    return LevelSummary(values.name, shares, 1.0, tuple(tally["level"].filter(listed)))


def _of_words(
    values: pl.Series, separator: str, phrases: tuple[str, ...], units: Ints | None
) -> WordSummary:
    """Each group is taken to write alike."""
    together = 1.0 if units is None else float(np.bincount(units)[units].mean())
    every = WordSummary(values.name, np.zeros(0), together, separator, phrases)
    shares = every.shares_in(values)
    kept = np.argsort(-shares[:-1], kind="stable")[:MOST_PHRASES]
    return replace(every, shares=shares[[*kept, -1]], phrases=tuple(phrases[i] for i in kept))


def _design_effect(x: Array, units: Ints) -> float:
    """Kish's: the variance of a mean of these units, over that of as many independent rows."""
    centred = x - x.mean()
    return max(float((np.bincount(units, centred) ** 2).sum() / (centred @ centred or 1)), 1.0)
