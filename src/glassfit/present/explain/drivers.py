"""Which way each column moves a model's prediction, and how far, in a sentence."""

from itertools import islice, pairwise, takewhile

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.model.features.codes import spelled
from glassfit.model.table_model import TableModel
from glassfit.model.tasks.task import Task
from glassfit.model.wording import in_units_apart, listed, spoken
from glassfit.predict.account import Account, Driver
from glassfit.present.explain.terms import term_summaries
from glassfit.present.explain.units import quoted
from glassfit.selection.metrics import METRICS
from glassfit.tables.table import Column

NEGLIGIBLE = 0.002  # of the plain guess's loss
FAINT = 0.05  # of the largest importance in a readable model
MOST_QUOTED = 4  # columns that act together, whose values one sentence can list
SLIGHT = 0.01  # of a probability, or of the plain guess's average miss
TURN = 0.25  # of a curve's swing: how far it must move on both sides of a peak for that to be told
JAGGED = 3  # swings that a curve travels, past which its turns say nothing
_NEARLY = {"0%": "under 1%", "100%": "over 99%"}  # no chance is rounded to a certainty


def drivers(fitted: TableModel, most: int) -> list[tuple[str, str]]:
    """Return the columns that matter measurably, the most important first, with their sentences."""
    report, found = fitted.report, Account(fitted).drivers
    if fitted.model.readable:
        least = FAINT * max((one.importance for one in found), default=0)
    else:
        guess = METRICS[report.metric].shortfall(report.baseline[report.metric].value)
        least = NEGLIGIBLE * abs(guess)
    helpful = takewhile(lambda one: one.importance > max(one.stderr, least), found)
    sentences = ((_title(one), sentence(fitted, one)) for one in islice(helpful, 2 * most))
    return [*islice((pair for pair in sentences if pair[1]), most)]


def _title(driver: Driver) -> str:
    return driver.name + (", together" if len(driver.columns) > 1 else "")


def drawn_classes(effect: Driver, task: Task, most: int) -> list[int]:
    """The positive class, or else those whose probability the column moves most."""
    if task.shown is not None or effect.predictions is None:
        return [task.shown or 0]
    return sorted(np.argsort(-np.ptp(effect.predictions, axis=0), kind="stable")[:most].tolist())


def sentence(fitted: TableModel, effect: Driver) -> str:
    """Say how the prediction moves, other things being equal, or return "" if it does not."""
    columns = [c for name in effect.columns for c in fitted.schema.features if c.name == name]
    first = columns[0]
    # A few values say little of words or of cycles, and an additive model's own terms say all.
    by_term = first.kind in ("text", "date") or first.meaning == "choices"
    if (by_term or len(columns) > MOST_QUOTED) and (told := _by_its_term(fitted, effect)):
        return told
    return _by_its_values(fitted, effect, columns) or _by_its_term(fitted, effect)


def _by_its_term(fitted: TableModel, effect: Driver) -> str:
    own = [one for one in term_summaries(fitted) if set(one.term.columns) <= set(effect.columns)]
    largest = "The largest of their terms: " if len(own) > 1 and len(effect.columns) > 1 else ""
    return largest + own[0].sentence if own else ""


def _by_its_values(fitted: TableModel, effect: Driver, columns: list[Column]) -> str:
    if effect.predictions is None:
        return ""
    task, column = fitted.task, columns[0]
    (output,) = drawn_classes(effect, task, most=1)
    output = fitted.scale.telling(effect.columns, effect.predictions, output)
    y = effect.predictions[:, output]
    apart = {spelled(code): own[output] for code, own in effect.coded.items()}
    apart |= {} if effect.blank is None else {"a blank": effect.blank[output]}
    every = np.append(y, [*apart.values()])
    if not np.ptp(every) > 1e-12 * np.abs(y).max():
        return ""
    account = Account(fitted)
    subject, baseline = task.subject(output), fitted.report.baseline
    guess = {name: score.value for name, score in baseline.items()}
    slight = SLIGHT * task.usual_miss(y, guess) if guess else 1e-12 * np.abs(y).max()
    if account.per:
        subject += f" per unit of {account.per}"
        slight /= np.exp(account.log_exposure[0])
    if np.ptp(every) < slight:
        return f"It hardly moves {subject}."
    heights = task.spoken(every)
    heights = [_NEARLY.get(text, text) for text in heights] if task.classes else heights
    elsewhere = "".join(
        f" At {where} it is {height}."
        for (where, value), height in zip(apart.items(), heights[len(y) :], strict=True)
        if abs(value - np.median(y)) > TURN * np.ptp(y) or not y.min() <= value <= y.max()
    )
    if np.ptp(y) < slight:
        return f"Across its usual values, {subject} stays near {heights[0]}.{elsewhere}"
    if len(columns) > 1:
        return _between_points(effect, columns, subject, y, heights)
    if column.kind not in ("number", "date"):
        return _between_levels(effect, column, subject, y, heights) + elsewhere
    return _along(effect, column, subject, y, heights) + elsewhere


def _between_points(
    effect: Driver, columns: list[Column], subject: str, y: Floats, heights: list[str]
) -> str:
    def where(i: int) -> str:
        cells = zip(columns, effect.values[i], strict=True)
        facts = [
            f"{c.name} is {quoted(x) if isinstance(x, str) else spoken(x, c)}" for c, x in cells
        ]
        return f"{heights[i]} where {listed(facts)}"

    return f"T{subject[1:]} is {where(int(y.argmax()))}, but {where(int(y.argmin()))}."


def _between_levels(
    effect: Driver, column: Column, subject: str, y: Floats, heights: list[str]
) -> str:
    top, bottom = int(y.argmax()), int(y.argmin())
    among = ", among its common values" if len(y) < len(column.levels) else ""
    return (
        f"T{subject[1:]} is highest ({heights[top]}) for {quoted(str(effect.values[top][0]))} and "
        f"lowest ({heights[bottom]}) for {quoted(str(effect.values[bottom][0]))}{among}."
    )


def _along(effect: Driver, column: Column, subject: str, y: Floats, heights: list[str]) -> str:
    if column.kind == "date":
        at = [spoken(moment).removesuffix(" 00:00") for (moment,) in effect.values]
    else:
        at = in_units_apart(np.array(effect.values, dtype=float)[:, 0], column)
    opening, peaks = f"As it goes from {at[0]} to {at[-1]}, {subject}", (y.argmin(), y.argmax())
    if np.abs(np.diff(y)).sum() > JAGGED * np.ptp(y):
        return f"{opening} goes up and down between {heights[peaks[0]]} and {heights[peaks[1]]}."
    corners = sorted({0, *map(int, peaks), len(y) - 1})
    long = np.abs(np.diff(y[corners])) > TURN * np.ptp(y)
    turns = [i for k, i in enumerate(corners[1:-1]) if long[k] and long[k + 1]]

    def leg(start: int, end: int) -> str:
        origin = "" if start else f" from {heights[0]}"
        where = f" (at {at[end]})" if end in turns else ""
        return f"{'rises' if y[end] > y[start] else 'falls'}{origin} to {heights[end]}{where}"

    legs = (leg(*ends) for ends in pairwise(sorted({0, *turns, len(y) - 1})))
    return f"{opening} {', then '.join(legs)}."
