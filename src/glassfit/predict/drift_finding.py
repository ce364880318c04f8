"""How each column that drifted differs, and what that does to the predictions."""

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Finding, quoted
from glassfit.model.decomposition import Decomposition
from glassfit.model.expressions.evaluator import as_numbers
from glassfit.model.features.codes import spelled
from glassfit.model.features.missing_codes import blanked
from glassfit.model.profile import ColumnSummary, LevelSummary, NumberSummary, Profile, WordSummary
from glassfit.model.table_model import TableModel
from glassfit.model.wording import spoken
from glassfit.predict.shift import SLIGHT

EXPLAINED_STEPS = 100_000
MOST_DESCRIBED = 5


def drift_finding(
    fitted: TableModel,
    profile: Profile,
    moved: list[ColumnSummary],
    sample: pl.DataFrame,
    mean: Floats,
) -> Finding:
    """Any first rows of `sample` are a sample too. `mean` is the mean prediction of all rows."""
    columns = {summary.column: summary for summary in moved}
    effects = _effects(fitted, profile, sample, list(columns))
    names = sorted(columns, key=lambda name: -effects[name][0])
    # A file without a typical row counted the codes in its medians.
    codes = (fitted.schema.codes or {}) if profile.typical else {}
    told = [
        f'"{name}" {_difference(columns[name], sample[name], codes.get(name, ()))}'
        f"{effects[name][1]}."
        for name in names[:MOST_DESCRIBED]
    ]
    if rest := names[MOST_DESCRIBED:]:
        told.append(f"{quoted(rest)} moved too.")
    told.append(fitted.task.shift(profile.mean_prediction, mean))
    message = (
        f"These rows are unlike the training rows. {' '.join(told)} "
        "Check units and spellings; if the change is real, fit again on recent rows."
    )
    return Finding("drift", tuple(names), message)


@np.errstate(all="ignore")  # predictions may overflow
def _effects(
    fitted: TableModel, profile: Profile, sample: pl.DataFrame, moved: list[str]
) -> dict[str, tuple[float, str]]:
    """The size of each column's mean contribution, which was 0 in training, and that in words.

    A pair's goes to whichever of its columns moved.
    """
    parts, scale = Decomposition(fitted.model, profile.columns), fitted.scale
    if not (rows := parts.affordable(EXPLAINED_STEPS)):
        return dict.fromkeys(moved, (0.0, ""))
    owners = np.array([[name in columns for columns in parts.names] for name in moved])
    moves = (
        owners / np.maximum(owners.sum(axis=0), 1) @ (parts.means(sample[:rows]) - profile.means)
    )
    typical = parts.origin + profile.means.sum(axis=0)
    classes = scale.gaining(typical, moves)
    steps = (scale.linearised(typical, moves, classes)[1] * moves).sum(axis=1)
    hedge = "on average" if fitted.model.readable else "on average (estimated)"
    return {
        name: (abs(step), f": {scale.subject(k)} {scale.change(step)} {hedge}")
        for name, k, step in zip(moved, classes.tolist(), steps.tolist(), strict=True)
    }


def _difference(summary: ColumnSummary, values: pl.Series, codes: tuple[float, ...]) -> str:
    """The plainest way in which the new values differ."""
    shares = summary.shares_in(values)
    gaps = shares - summary.shares
    if isinstance(summary, LevelSummary):
        gaps[-2] = max(gaps[-2], 0)
    k = int(np.abs(gaps).argmax())
    if isinstance(summary, NumberSummary):
        if k < len(summary.centres) and (code := float(summary.centres[k])) in codes:
            now, then = values.eq_missing(code).sum() / len(values), summary.shares[k]
            return f"is {spelled(code)} in {now:.0%} of rows ({then:.0%} in training)"
        if abs(gaps[-1]) < min(SLIGHT, abs(gaps[k])) and max(shares[-1], summary.shares[-1]) < 1:
            return _spread(summary, blanked(values, codes), shares)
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
    if not len(x := as_numbers(values.drop_nulls())):
        return "holds only codes and blanks"
    k, median = int(np.abs(new - old).argmax()), float(np.quantile(x, 0.5, method="lower"))

    def said(value: float) -> str:
        return spoken(summary.typed(np.array([value])).item())

    crossed = abs(np.mean(x <= summary.median) - 0.5) >= abs(new[k] - old[k]) / 2
    if (crossed and median != summary.median) or k == len(summary.edges):
        return f"is typically {said(median)} ({said(summary.median)} in training)"
    edge = said(summary.edges[k])
    return f"is over {edge} in {1 - new[k]:.0%} of rows ({1 - old[k]:.0%} in training)"
