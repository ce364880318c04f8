"""Each column's effect under two models, on one scale.

Some rows are given each value in turn, and the mean prediction on the link's scale is centred.
Where a column has a term of its own that is the term, and otherwise its partial dependence. So any
two models can be overlaid, whatever their families, knots and base levels.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.disclosure import DRAWN_STEPS, FEWEST_ROWS, round_number, round_step
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.expressions.tree import apply
from glassfit.model.features.codes import spelled
from glassfit.model.features.missing_codes import blanked
from glassfit.model.scale import LinkScale
from glassfit.model.table_model import TableModel
from glassfit.predict.validation.banding import BLANK
from glassfit.predict.validation.tasks.validator import Plain
from glassfit.workflows.validate.comparison import Contender, ModelComparison

BACKGROUND_ROWS, POINTS, MOST_LEVELS = 40, 99, 14


class Overlay(NamedTuple):
    column: str
    values: pl.Series  # numbers, dates or levels
    apart: list[str]  # the codes and the blank that enough rows have
    effects: Floats  # models × the values, and then those apart
    gap: float  # the root mean square of their difference, over the rows
    used: tuple[bool, ...]  # by each model


_KNOWN = WeakKeyDictionary[ModelComparison, list[Overlay]]()  # the summary and the page both ask


def common_scale(found: ModelComparison) -> LinkScale | None:
    """Return the scale on which both models add up, if it is the log or the log odds."""
    first, *others = (one.fitted.scale for one in found.contenders if one.fitted)
    alike = all(other.kind == first.kind for other in others)
    return first if alike and first.kind in ("log", "logit") else None


def plain_predictions(found: ModelComparison) -> list[Plain]:
    return [found.validator.plain(found.charted, one.predicted) for one in found.contenders]


def overlays(found: ModelComparison) -> list[Overlay]:
    """Return them with the largest gap first. There are none against a column of predictions."""
    models = [one.fitted for one in found.contenders if one.fitted]
    if len(models) < 2:
        return []
    if found not in _KNOWN:
        _KNOWN[found] = sorted(_overlays(found, models), key=lambda overlay: -overlay.gap)
    return _KNOWN[found]


def _overlays(found: ModelComparison, models: list[TableModel]) -> Iterator[Overlay]:
    some = found.rows.some_rows(BACKGROUND_ROWS)
    backgrounds = [_Background(found, one, some) for one in found.contenders]
    for name in dict.fromkeys(name for fitted in models for name in fitted.model.columns):
        used = tuple(name in fitted.model.columns for fitted in models)
        owner = found.contenders[used.index(True)]
        assert owner.fitted is not None
        column = owner.frame[name]
        known = {code for fitted in models for code in (fitted.schema.codes or {}).get(name, ())}
        codes = sorted(known) if column.dtype.is_numeric() else []
        places, counts = _grid(blanked(column, codes), owner.fitted)
        apart = _apart(column, codes)
        if len(places) + len(apart) < 2 or name == found.rows.exposure:
            continue
        firsts = np.array([rows[0] for rows in apart.values()], dtype=np.int64)
        counts = np.append(counts, [len(rows) for rows in apart.values()])
        shares = counts / counts.sum()
        effects = np.array([one.effect(name, places, firsts) for one in backgrounds])
        if np.isfinite(effects).all():
            effects -= (effects @ shares)[:, None]
            gap = float(np.sqrt(shares @ (effects[0] - effects[1]) ** 2))
            yield Overlay(name, _drawn(column[places]), list(apart), effects, gap, used)


def _apart(values: pl.Series, codes: list[float]) -> dict[str, Ints]:
    """Return the rows of each code, and of the blank, where there are enough."""
    held = {spelled(code): values.eq_missing(code) for code in codes} | {BLANK: values.is_null()}
    return {
        name: own.arg_true().to_numpy() for name, own in held.items() if own.sum() >= FEWEST_ROWS
    }


def _grid(values: pl.Series, fitted: TableModel) -> tuple[Ints, Floats]:
    """Return a row that has each value to be drawn, and the number of rows that it stands for."""
    frame = values.alias("value").to_frame().with_row_index("place").drop_nulls()
    known = frame.height
    if values.dtype != pl.String:
        # Each end is passed by several rows, so that neither tells of one.
        ends = max(FEWEST_ROWS, frame.height // 100)
        frame = frame.sort("value")[ends:-ends]
        frame = frame[np.linspace(0, frame.height - 1, min(POINTS, frame.height)).astype(int)]
    counted = frame.group_by("value", maintain_order=True).agg(pl.first("place"), pl.len())
    if values.dtype == pl.String:
        named = list(fitted.model.named_levels.get(values.name, ())) or [
            level for c in fitted.schema.features if c.name == values.name for level in c.levels
        ]
        counted = counted.filter(pl.col("len") >= FEWEST_ROWS, pl.col("value").is_in(named))
        counted = counted.sort("len", descending=True, maintain_order=True).head(MOST_LEVELS)
    counts = counted["len"].to_numpy() * (known / max(frame.height, 1))
    return counted["place"].to_numpy().astype(np.int64), counts


def _drawn(values: pl.Series) -> pl.Series:
    """Numbers that few rows share are rounded, so that no cell can be read from a chart."""
    if values.dtype != pl.Float64 or len(values) <= MOST_LEVELS:
        return values
    step = round_step(values[0], values[-1], DRAWN_STEPS)
    return pl.Series(values.name, [round_number(value, step) for value in values])


class _Background:
    """A model on a few rows. When a column varies, only the terms that read it are worked anew."""

    def __init__(self, found: ModelComparison, one: Contender, some: Ints) -> None:
        assert one.fitted is not None
        self._found, self._fitted, self._frame, self._some = found, one.fitted, one.frame, some
        self._values = [*map(Evaluator(one.frame[some]), one.fitted.model.parts)]

    def effect(self, name: str, along: Ints, apart: Ints) -> Floats:
        found, model, count = self._found, self._fitted.model, len(along) + len(apart)
        if name not in model.columns:
            return np.zeros(count)
        moved = apply("add", 0, *(part for part in model.parts if name in part.columns))
        each = zip(model.parts, self._values, strict=True)
        still = sum((values for part, values in each if name not in part.columns), model.intercept)
        cells = pl.concat([_drawn(self._frame[name][along]), self._frame[name][apart]])
        read = {name, *moved.columns, found.rows.exposure}
        needed = replace(
            found.charted, frame=self._frame[[c for c in self._frame.columns if c in read]]
        )
        rows = needed.take(np.tile(self._some, count))
        varied = rows.frame.with_columns(cells[np.arange(count).repeat(len(self._some))])
        moves = np.vstack([Evaluator(part).last(moved) for part in model.slices(varied)])
        scores = moves.reshape(count, len(self._some), -1) + still
        predicted = model.predict_from(scores.reshape(len(rows), -1))
        predicted = found.validator.aligned(rows.task, self._fitted.task, predicted)
        expected = found.validator.plain(replace(rows, frame=varied), predicted).values
        linked = scale.of(expected) if (scale := common_scale(found)) else expected
        return np.asarray(linked.reshape(count, -1).mean(axis=1))
