"""Where a model is most wrong, by the predictions of models that had not seen each row."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from statistics import NormalDist

import numpy as np

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.core.disclosure import FEWEST_ROWS, round_number, round_step
from glassfit.model.expressions.evaluator import as_numbers
from glassfit.model.features.codes import spelled
from glassfit.model.misses import Miss, Misses, WeakSegment
from glassfit.model.profile import ColumnSummary, LevelSummary, NumberSummary, Profile
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.regression import Regression
from glassfit.model.tasks.task import Task
from glassfit.model.wording import spoken
from glassfit.selection.dataset import Dataset
from glassfit.workflows.fit.sampling import Sample
from glassfit.workflows.fit.study import OutOfFoldPredictions

WORST_ROWS, WORST_SEGMENTS = 10, 5
SEGMENT_ROWS = 6 * FEWEST_ROWS  # with fewer, a mean miss is mostly luck
MOST_ROWS, MOST_COLUMNS, MOST_LEVELS = 20_000, 50, 30  # that segments are sought among
CUTS = (0.1, 0.3, 0.5, 0.7, 0.9)  # of a number's rows
FALSE_ALARMS = 0.05  # of fits, over all their segments

Outcomes = tuple[Floats, Floats, Floats]  # each row's miss, what happened, and what was expected


def _of_amounts(rows: Dataset, predicted: Floats) -> Outcomes | None:
    return (rows.y - predicted, rows.y, predicted) if predicted.ndim == 1 else None


def _of_classes(rows: Dataset, predicted: Floats) -> Outcomes:
    """A miss is the chance given to wrong classes. With no positive class, answers count."""
    k = predicted.argmax(axis=1) if rows.task.positive is None else rows.task.positive
    every = np.arange(len(rows))
    return 1 - predicted[every, rows.y], (rows.y == k) * 1.0, predicted[every, k]


_OUTCOMES: dict[type[Task], Callable[[Dataset, Floats], Outcomes | None]] = {
    Regression: _of_amounts,
    Classification: _of_classes,
    Task: lambda rows, predicted: None,  # type: ignore[type-abstract]  # no one answer to miss
}


@np.errstate(all="ignore")  # a miss may overflow
def misses_of(
    sample: Sample, dataset: Dataset, held: OutOfFoldPredictions, profile: Profile
) -> Misses | None:
    rows = dataset.take(held.rows)
    outcomes = rows.task.pick(_OUTCOMES)(rows, held.predictions)
    if outcomes is None or not np.isfinite((outcomes[0] ** 2).sum()):
        return None
    sizes, (numbers, by_line) = outcomes[0], _row_numbers(sample, held.rows)
    _, once = np.unique(numbers, return_index=True)  # a row that counts cases may be drawn often
    worst = once[np.argsort(-np.abs(sizes[once]), kind="stable")[:WORST_ROWS]]
    listed = tuple(Miss(int(numbers[i]), float(f"{sizes[i]:.2g}")) for i in worst if sizes[i])
    some = rows.some_rows(MOST_ROWS)
    segments = _weakest(rows.take(some), [one[some] for one in outcomes], profile)
    mean = float(np.average(np.abs(sizes), weights=rows.weights))
    return Misses(len(rows), mean, listed, by_line, segments)


def _row_numbers(sample: Sample, rows: Ints) -> tuple[Ints, bool]:
    """Return each row's number in the file, or in a table of many parts its place from 1."""
    positions = sample.positions[rows]
    if len(sample.scan.starts) > 1:
        return positions + 1, False
    return next(iter(sample.scan.parts)).lines.to_numpy()[positions], True


def _weakest(rows: Dataset, outcomes: list[Floats], profile: Profile) -> tuple[WeakSegment, ...]:
    """Return for a few columns the segment whose misses stand out most, beyond chance."""
    (signed, actual, expected), w = outcomes, rows.weights
    sizes, errors = np.abs(signed), actual - expected
    mean, spread, found = np.average(sizes, weights=w), sizes.std(), []
    for summary, name, inside in _segments(rows, profile):
        if not SEGMENT_ROWS <= (count := int(inside.sum())) <= len(rows) - SEGMENT_ROWS:
            continue
        own = w[inside] / w[inside].sum()
        noise = np.sqrt(own @ own * summary.design_effect)
        miss, happened, foreseen = (float(own @ x[inside]) for x in (sizes, actual, expected))
        # A segment without one case of a rare class has no spread of its own to be judged by.
        lean = abs(happened - foreseen) / (noise * max(errors[inside].std(), errors.std()))
        larger = (miss - mean) / (noise * spread)
        found.append(
            (larger, lean, inside, (summary.column, name, count, miss, happened, foreseen))
        )
    clear = NormalDist().inv_cdf(1 - FALSE_ALARMS / (3 * len(found) or 1))
    # A lean is a fault of the model, and a large miss may only be noise, so leans come first.
    ranked = sorted(found, key=lambda one: (one[1] > clear, max(one[:2])), reverse=True)
    kept: dict[str, WeakSegment] = {}
    told = np.zeros(len(rows), dtype=bool)
    for larger, lean, inside, fields in ranked:
        # A segment that is mostly rows which are listed already would say nothing new.
        if max(larger, lean) > clear and fields[0] not in kept and told[inside].mean() < 0.5:
            kept[fields[0]] = WeakSegment(*fields, leans=bool(lean > clear))
            told |= inside
    return tuple(kept.values())[:WORST_SEGMENTS]


def _segments(rows: Dataset, profile: Profile) -> Iterator[tuple[ColumnSummary, str, Mask]]:
    """Only levels that the file names anyway are named, and ranges have round ends."""
    sizes = {name: group.importance for group in profile.groups for name in group.columns}
    frame = rows.measured
    for summary in sorted(profile.columns, key=lambda s: -sizes.get(s.column, 0))[:MOST_COLUMNS]:
        column = frame[summary.column]
        yield summary, "blank", rows.frame[summary.column].is_null().to_numpy()
        for code in rows.codes.get(summary.column, ()):
            yield summary, spelled(code), rows.frame[summary.column].eq_missing(code).to_numpy()
        if isinstance(summary, LevelSummary):
            cells = summary.cells(column)
            for place, level in enumerate(summary.levels[:MOST_LEVELS]):
                yield summary, f'"{spoken(level)}"', cells == place
        elif isinstance(summary, NumberSummary) and column.count():
            yield from ((summary, *one) for one in _ranges(summary, as_numbers(column)))


def _ranges(summary: NumberSummary, x: Floats) -> Iterator[tuple[str, Mask]]:
    def said(value: float) -> str:
        return spoken(summary.series([value]).item())

    known = x[~np.isnan(x)]
    if len(values := np.unique(known)) <= len(CUTS) + 1:
        yield from ((said(value), x == value) for value in values.tolist())
        return
    cuts = np.quantile(known, CUTS, method="lower")
    step = round_step(cuts[0], cuts[-1], 20)
    ends = sorted({round_number(cut, step) for cut in cuts.tolist()})
    yield f"up to {said(ends[0])}", x <= ends[0]
    for low, high in pairwise(ends):
        yield f"over {said(low)}, up to {said(high)}", (low < x) & (x <= high)
    yield f"over {said(ends[-1])}", x > ends[-1]
