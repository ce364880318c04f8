"""Three made-up rows for the report to walk through, each typical of many training rows."""

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import counted
from glassfit.core.disclosure import (
    FEWEST_ROWS,
    POOLED,
    ROUND_STEPS,
    Shareable,
    round_number,
    round_step,
)
from glassfit.model.expressions.evaluator import as_numbers
from glassfit.model.profile import Waterfall
from glassfit.model.schema import Schema
from glassfit.predict.contributions import Explainer
from glassfit.predict.reasons import Reasons, largest
from glassfit.predict.telling_words import words_by_column

PLACES = (0.1, 0.5, 0.9)  # among the rows, in order of their predictions
BAND = 0.2  # of the rows, about each of those places
MOST_STEPS = 7


def waterfalls(
    schema: Schema,
    explainer: Explainer,
    frame: pl.DataFrame,
    predicted: Floats,
    shareable: Shareable,
) -> tuple[Waterfall, ...]:
    order = explainer.scale.order(predicted)
    size = max(int(BAND * len(order)), FEWEST_ROWS)
    starts = (np.array(PLACES) * len(order) - size / 2).astype(int).clip(0, len(order) - size)
    bands = [order[start : start + size] for start in starts]
    read, texts = set(explainer.model.columns), words_by_column(explainer.model.terms)
    frame = pl.DataFrame(
        [_typical(c, bands, shareable) if c.name in read else c.clear(len(bands)) for c in frame]
    )
    frame = frame.with_columns(frame[name].replace(POOLED, None) for (name,) in texts)
    found = explainer(frame, explainer.model.predict(frame))
    reasons = Reasons(explainer, schema.features)

    def waterfall(row: int, ranked: Ints) -> Waterfall:
        named = MOST_STEPS - (len(ranked) > MOST_STEPS)
        shown, others, only = ranked[:named], ranked[named:], np.array([row])
        labels = [reasons.facts(frame, found, part, only, compared=False)[0] for part in shown]
        steps = found.values[row, shown]
        if len(others):
            labels.append(counted(len(others), "smaller part"))
            steps = np.append(steps, found.values[row, others].sum())
        reason = reasons.sentences(frame, found, shown[0], only)[0] if len(shown) else ""
        explained = int(found.classes[row])
        return Waterfall(explained, float(found.base[row]), tuple(labels), steps, reason)

    ranks = largest(found, len(explainer.names))
    return tuple(waterfall(row, ranked[ranked >= 0]) for row, ranked in enumerate(ranks))


def _typical(column: pl.Series, bands: list[Ints], shareable: Shareable) -> pl.Series:
    """Return for each band a round median, or the commonest level, with the rare ones as one."""
    if column.dtype == pl.String:
        rare = column.to_frame("cell").select(pl.len().over("cell") < FEWEST_ROWS).to_series()
        if column.name in shareable:
            rare |= ~column.is_in(list(shareable[column.name]))
        cells = column.set(rare & column.is_not_null(), POOLED)
        commonest = [cells[band].mode().sort(nulls_last=True)[0] for band in bands]
        return pl.Series(column.name, commonest, pl.String)
    x = as_numbers(column)
    known = x[~np.isnan(x)]
    if not len(known):
        return column.clear(len(bands))
    low, high = np.quantile(known, [0.05, 0.95], method="nearest")
    step = round_step(low, high, ROUND_STEPS)

    def middle(values: Floats) -> float | None:
        if np.isnan(values).mean() > 0.5:
            return None
        median = float(np.nanquantile(values, 0.5, method="lower"))
        is_common = (known == median).sum() >= FEWEST_ROWS
        return median if is_common else round_number(median, step)

    values = pl.Series(column.name, [middle(x[band]) for band in bands], pl.Float64)
    if not column.dtype.is_temporal():
        return values
    return ((values * 86400).round().cast(pl.Int64) * 10**6).cast(pl.Datetime("us"))
