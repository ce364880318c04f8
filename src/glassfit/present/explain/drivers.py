"""Which way each column moves a model's prediction, and how far, in a sentence."""

from itertools import islice, pairwise, takewhile

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.model.report import Effect
from glassfit.model.table_model import TableModel
from glassfit.model.tasks.task import Task
from glassfit.model.wording import in_units_apart
from glassfit.predict.effects import GRID
from glassfit.present.explain.terms import term_summaries
from glassfit.present.explain.units import quoted
from glassfit.selection.metrics import METRICS
from glassfit.tables.table import Column

NEGLIGIBLE = 0.002  # of the plain guess's loss
SLIGHT = 0.01  # of a probability, or of the plain guess's average miss
TURN = 0.25  # of a curve's swing: how far a peak must stand above both ends to be told
JAGGED = 3  # swings that a curve travels, past which its turns say nothing


def drivers(fitted: TableModel, most: int) -> list[tuple[str, str]]:
    """The columns that measurably help, the most important first, each with its sentence."""
    report = fitted.report
    least = NEGLIGIBLE * abs(METRICS[report.metric].shortfall(report.baseline[report.metric].value))
    exposure = fitted.schema.exposure and fitted.schema.exposure.name
    found = (effect for effect in report.effects if effect.column != exposure)
    helpful = takewhile(lambda effect: effect.importance > max(effect.stderr, least), found)
    sentences = ((effect.column, sentence(fitted, effect)) for effect in islice(helpful, 2 * most))
    return [pair for pair in sentences if pair[1]][:most]


def drawn_classes(effect: Effect, task: Task, most: int) -> list[int]:
    """The positive class, or else those whose probability the column moves most."""
    if task.positive is not None or effect.predictions is None:
        return [task.positive or 0]
    return sorted(np.argsort(-np.ptp(effect.predictions, axis=0), kind="stable")[:most].tolist())


def sentence(fitted: TableModel, effect: Effect) -> str:
    """Describe a column's partial dependence, or return "" if it is flat or was not measured."""
    task, column = fitted.task, next(c for c in fitted.schema.features if c.name == effect.column)
    if column.kind in ("text", "date") or column.meaning == "choices":
        # A few values say little of words or of cycles, and an additive model's own terms say all.
        terms = (one for one in term_summaries(fitted) if one.term.columns == (column.name,))
        if strongest := next(terms, None):
            return strongest.sentence
    if effect.predictions is None:
        return ""
    (output,) = drawn_classes(effect, task, most=1)
    y = effect.predictions[:, output]
    if not np.ptp(y) > 1e-12 * np.abs(y).max():
        return ""
    subject, baseline = task.subject(output), fitted.report.baseline
    if np.ptp(y) < SLIGHT * task.usual_miss(y, {name: s.value for name, s in baseline.items()}):
        return f"It hardly moves {subject}."
    heights = task.spoken(y)
    if column.kind not in ("number", "date"):
        return _between_levels(effect, column, subject, y, heights)
    return _along(effect, column, subject, y, heights)


def _between_levels(
    effect: Effect, column: Column, subject: str, y: Floats, heights: list[str]
) -> str:
    top, bottom = int(y.argmax()), int(y.argmin())
    among = f", among its {GRID} commonest values" if len(y) == GRID else ""
    among = among or (", among its common values" if len(y) < len(column.levels) else "")
    return (
        f"T{subject[1:]} is highest ({heights[top]}) for {quoted(str(effect.values[top]))} and "
        f"lowest ({heights[bottom]}) for {quoted(str(effect.values[bottom]))}{among}."
    )


def _along(effect: Effect, column: Column, subject: str, y: Floats, heights: list[str]) -> str:
    if column.kind == "date":
        at = [str(moment).removesuffix(" 00:00") for moment in effect.values]
    else:
        at = in_units_apart(np.array(effect.values, dtype=float), column)
    opening, peaks = f"As it goes from {at[0]} to {at[-1]}, {subject}", (y.argmin(), y.argmax())
    if np.abs(np.diff(y)).sum() > JAGGED * np.ptp(y):
        return f"{opening} goes up and down between {heights[peaks[0]]} and {heights[peaks[1]]}."
    turns = [int(i) for i in peaks if min(abs(y[i] - y[[0, -1]])) > TURN * np.ptp(y)]

    def leg(start: int, end: int) -> str:
        origin = "" if start else f" from {heights[0]}"
        where = f" (at {at[end]})" if end in turns else ""
        return f"{'rises' if y[end] > y[start] else 'falls'}{origin} to {heights[end]}{where}"

    legs = (leg(*ends) for ends in pairwise(sorted({0, *turns, len(y) - 1})))
    return f"{opening} {', then '.join(legs)}."
