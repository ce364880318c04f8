"""Which columns of new rows are unlike the training rows, and what that does to the predictions."""

import numpy as np
import polars as pl

from glassfit.checks.shift import SLIGHT, chance
from glassfit.diagnostics import Finding, quoted
from glassfit.model.decomposition import Decomposition
from glassfit.model.profile import (
    LevelSummary,
    NumberSummary,
    Profile,
    Summary,
    WordSummary,
    as_numbers,
)
from glassfit.model.scale import LinkScale, rounded
from glassfit.model.table_model import TableModel
from glassfit.model.wording import spoken
from glassfit.numerics.arrays import Array, Floats

FALSE_ALARMS = 0.02  # of tables from the training rows' source, over all their columns
FEWEST_ROWS = 20
KEPT_ROWS, KEPT_CELLS = 5000, 1_000_000
EXPLAINED_STEPS = 100_000
MOST_DESCRIBED = 5
_GOLDEN = 0x9E3779B97F4A7C15


class Drift:
    """It keeps an even sample of the rows that it is given, the same however they are cut up."""

    def __init__(self, fitted: TableModel) -> None:
        self._fitted, profile, time = fitted, fitted.profile, fitted.schema.time
        self._summaries = profile.columns if profile and profile.rows else ()
        self._time = time and time.name  # new rows are expected to be later
        self._most = int(np.clip(KEPT_CELLS // (len(self._summaries) or 1), 500, KEPT_ROWS))
        self._sample, self._rows, self._total = pl.DataFrame(), 0, np.zeros(1)
        self._keys: Array = np.zeros(0, dtype=np.uint64)

    def add(self, frame: pl.DataFrame, predicted: Floats) -> None:
        if not self._summaries:
            return
        # Multiples of the golden ratio spread evenly, and fall in step with no cycle in the rows.
        keys = np.arange(self._rows, self._rows + frame.height, dtype=np.uint64) * _GOLDEN
        self._rows, self._total = self._rows + frame.height, self._total + predicted.sum(axis=0)
        frame = pl.DataFrame([frame[summary.column] for summary in self._summaries])
        if len(self._keys):
            frame, keys = pl.concat([self._sample, frame]), np.append(self._keys, keys)
        kept = np.argpartition(keys, min(self._most, len(keys)) - 1)[: self._most]
        kept = kept[np.argsort(keys[kept])]  # so that its first rows are an even sample too
        self._sample, self._keys = frame[kept], keys[kept]

    def findings(self) -> list[Finding]:
        profile, sample = self._fitted.profile, self._sample
        if profile is None or sample.height < FEWEST_ROWS:
            return []
        shares = {
            s: s.shares_in(sample[s.column]) for s in self._summaries if s.column != self._time
        }
        moved = {
            summary.column: _difference(summary, sample[summary.column], new)
            for summary, new in shares.items()
            if chance(summary, profile.rows, new, sample.height) * len(shares) < FALSE_ALARMS
        }
        return [self._finding(profile, moved)] if moved else []

    def _finding(self, profile: Profile, moved: dict[str, str]) -> Finding:
        effects = _effects(self._fitted, profile, self._sample, list(moved))
        names = sorted(moved, key=lambda name: -effects[name][0])
        told = [f'"{name}" {moved[name]}{effects[name][1]}.' for name in names[:MOST_DESCRIBED]]
        if rest := names[MOST_DESCRIBED:]:
            told.append(f"{quoted(rest)} moved too.")
        message = (
            f"These rows are unlike the training rows. {' '.join(told)} {self._overall(profile)} "
            "Check units and spellings; if the change is real, fit again on recent rows."
        )
        return Finding("drift", tuple(names), message)

    def _overall(self, profile: Profile) -> str:
        task, old, new = self._fitted.task, profile.mean_prediction, self._total / self._rows
        if not task.classes:
            now, then = (rounded(mean[0], 4) for mean in (new, old))
            return f"In all, the mean prediction is {now}, against {then} in training."
        k = int(np.abs(new - old).argmax()) if task.positive is None else task.positive
        return (
            f"In all, the mean probability of {task.classes[k]} is {new[k]:.1%}, "
            f"against {old[k]:.1%} in training."
        )


@np.errstate(all="ignore")  # predictions may overflow
def _effects(
    fitted: TableModel, profile: Profile, sample: pl.DataFrame, moved: list[str]
) -> dict[str, tuple[float, str]]:
    """The size of each column's mean contribution, which was 0 in training, and that in words.

    A pair's goes to whichever of its columns moved.
    """
    parts, scale = (
        Decomposition(fitted.model, profile.columns),
        LinkScale(fitted.task, fitted.model),
    )
    if not (rows := parts.affordable(EXPLAINED_STEPS)):
        return dict.fromkeys(moved, (0.0, ""))
    owners = np.array([[name in columns for columns in parts.names] for name in moved])
    moves = (
        owners / np.maximum(owners.sum(axis=0), 1) @ (parts.means(sample[:rows]) - profile.means)
    )
    typical = parts.origin + profile.means.sum(axis=0)
    odds = np.exp(typical + moves - (typical + moves).max(axis=1, keepdims=True))
    # Of many classes, the one that the move takes the most probability to.
    gains = odds / odds.sum(axis=1, keepdims=True) - np.exp(typical - np.logaddexp.reduce(typical))
    seen = np.flatnonzero(fitted.model.class_rows) if fitted.task.classes else np.zeros(1, int)
    classes = scale.explained(seen[gains.argmax(axis=1)])
    steps = (scale.linearised(typical, moves, classes)[1] * moves).sum(axis=1)
    hedge = "on average" if fitted.model.readable else "on average (estimated)"
    return {
        name: (abs(step), f": {scale.subject(k)} {scale.change(step)} {hedge}")
        for name, k, step in zip(moved, classes.tolist(), steps.tolist(), strict=True)
    }


def _difference(summary: Summary, values: pl.Series, shares: Floats) -> str:
    """The plainest way in which the new values differ."""
    gaps = shares - summary.shares
    if isinstance(summary, LevelSummary):
        gaps[-2] = max(gaps[-2], 0)
    k = int(np.abs(gaps).argmax())
    if isinstance(summary, NumberSummary):
        if abs(gaps[-1]) < min(SLIGHT, abs(gaps[k])) and max(shares[-1], summary.shares[-1]) < 1:
            return _spread(summary, values, shares)
        k = -1
    cells = ["is blank"]
    if isinstance(summary, LevelSummary):
        cells[:0] = [*(f'is "{spoken(level)}"' for level in summary.levels), "is rare or new"]
    elif isinstance(summary, WordSummary):
        cells[:0] = [
            f'has "{phrase.strip(summary.separator or " ")}"' for phrase in summary.phrases
        ]
    return f"{cells[k]} in {shares[k]:.0%} of rows ({summary.shares[k]:.0%} in training)"


def _spread(summary: NumberSummary, values: pl.Series, shares: Floats) -> str:
    """By its median if that has moved, and else by the edge that the most rows have crossed."""
    old, new = (s[:-1].cumsum() / s[:-1].sum() for s in (summary.shares, shares))
    x = as_numbers(values.drop_nulls())
    k, median = int(np.abs(new - old).argmax()), float(np.quantile(x, 0.5, method="lower"))

    def said(value: float) -> str:
        return spoken(summary.typed(np.array([value])).item())

    crossed = abs(np.mean(x <= summary.median) - 0.5) >= abs(new[k] - old[k]) / 2
    if (crossed and median != summary.median) or k == len(summary.edges):
        return f"is typically {said(median)} ({said(summary.median)} in training)"
    edge = said(summary.edges[k])
    return f"is over {edge} in {1 - new[k]:.0%} of rows ({1 - old[k]:.0%} in training)"
