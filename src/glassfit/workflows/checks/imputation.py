"""Columns that get the credit for another, in the rows where that one is blank.

Any stand-in for a blank loses what the cell knew, and a column that follows it takes its place. So
one regression is run on all rows and on those without the blank, and the two are compared by
Hausman's test, with each row's influence for the variance.
"""

import numpy as np
import polars as pl
from scipy.special import ndtri

from glassfit.core.arrays import Floats, Mask
from glassfit.core.diagnostics import Finding, quoted
from glassfit.model.features.encoder import Encoder
from glassfit.model.features.variable import FEW_MISSING
from glassfit.model.fitted_model import FittedModel
from glassfit.model.links import Log
from glassfit.selection.dataset import Dataset

EXAMINED_ROWS, MOST_WIDTH, MOST_COLUMNS = 5000, 150, 5
FALSE_ALARMS = 0.01
INFLATED = 1.25  # times the coefficient that the complete rows give


def borrowed_effects(dataset: Dataset, final: FittedModel) -> list[Finding]:
    rows = dataset.take(dataset.some_rows(EXAMINED_ROWS))
    used = [rows.frame[name] for name in final.columns if name not in rows.texts]
    gappy = [column for column in used if FEW_MISSING <= column.null_count() < len(column)]
    if not (gappy and final.readable and 2 <= len(used) <= MOST_WIDTH):
        return []
    encoder, X = Encoder.learn(pl.DataFrame(used), log_skewed=True, codes=rows.codes)
    free = encoder.numbers | encoder.indicators
    if free.sum() > min(MOST_WIDTH, len(rows) / 5):
        return []
    X = np.column_stack([np.ones(len(X)), encoder.standardize(X)[:, free]])
    owners = np.array([v.column for v in encoder.variables for _ in v.labels])[free]
    y, found = _response(rows, final), []
    gappy = sorted(gappy, key=lambda column: -column.null_count())[:MOST_COLUMNS]
    for column in gappy:
        known = column.is_not_null().to_numpy()
        if known.sum() < 4 * X.shape[1]:
            continue
        inflated = _inflated(X, y, known, FALSE_ALARMS / len(gappy))[1:] & (owners != column.name)
        if names := list(dict.fromkeys(owners[inflated].tolist())):
            found.append(_finding(column.name, 1 - known.mean(), names))
    return found


def _finding(blank: str, share: float, names: list[str]) -> Finding:
    message = (
        f'"{blank}" is blank in {share:.0%} of rows, and there {quoted(names)} may stand in for '
        "it: the effect is clearly smaller in the other rows. Don't take that effect or its "
        "p-value at its word. `glassfit regress` uses complete rows only."
    )
    return Finding("imputation", (blank, *names), message)


def _response(rows: Dataset, final: FittedModel) -> Floats:
    """Return the amount on the model's scale, or an indicator of the commonest class."""
    columns = rows.task.indicators(rows.y)
    y = columns[:, np.count_nonzero(columns, axis=0).argmax()]
    y = np.log(y) if isinstance(final.link, Log) and y.min() > 0 else y
    return np.asarray(y / np.abs(y).max(initial=1e-300))


def _inflated(X: Floats, y: Floats, known: Mask, chance: float) -> Mask:
    everywhere, influence = _regression(X, y)
    complete, own = _regression(X[known], y[known])
    stderr = np.linalg.norm(influence, axis=1)
    influence[:, known] -= own
    noise = np.linalg.norm(influence, axis=1) + 1e-9
    clear = np.abs(everywhere - complete) > -ndtri(chance / 2 / X.shape[1]) * noise
    larger = np.abs(everywhere) > np.maximum(INFLATED * np.abs(complete), 2 * stderr)
    # A column that the complete rows don't determine, such as a flag for blanks, has no like there.
    determined = np.isclose(np.diag(np.linalg.pinv(X[known], rtol=1e-10) @ X[known]), 1)
    return np.asarray(clear & larger & determined)


def _regression(X: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Coefficients, and how far leaving out each row would move them."""
    inverse = np.linalg.pinv(X, rtol=1e-10)
    coef, leverage = inverse @ y, np.einsum("ij,ji->i", X, inverse)
    return coef, inverse * ((y - X @ coef) / np.maximum(1 - leverage, 0.05))
