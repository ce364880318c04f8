"""What a logistic fit proved: that its gradient vanishes, and that there is an optimum to find.

Separated classes have none, though the gradient vanishes there too. But along a unit direction that
separates, the curvature is at most √2·R·‖∇f‖, where R is the longest row. A Hessian that curves
more than that every way rules separation out. Only a fit that fails this gets the linear programs.
"""

from contextlib import suppress
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf

from glassfit.core.arrays import Floats, Mask
from glassfit.core.diagnostics import quoted
from glassfit.learners.linear.design import Design, gathered
from glassfit.learners.linear.glm.logistic_loss import LogisticObjective, scores
from glassfit.model.certificates import LogisticCertificate, Separation
from glassfit.numerics.blocks import ArrayRows, Block, Rows
from glassfit.numerics.separability import Margins, Undecided, separated_margins, separating_columns
from glassfit.optimize.line_search import Point

WORK = 2e10  # for the linear programs: a few seconds
MOST_CELLS = 1 << 26  # of the copy of the rows that they need

PENALISE = "A penalty, such as C=1, gives finite estimates."
VERDICTS = {
    "none": ("The fit is at the optimum: the gradient's norm is {slope:.1e}.", ""),
    "short": (
        "The fit stopped short: the gradient's norm is {slope:.1e}, above tol={tol:g}.",
        "Raise max_iter or tol.",
    ),
    "flat": (
        "The gradient's norm is {slope:.1e}, but the likelihood is too flat there to show that "
        "the fit is near its optimum.",
        "Lower tol, look for wild values in X, or add a penalty.",
    ),
    "complete": (
        "The classes are told apart without error by {columns} (complete separation), so no "
        "finite estimate exists: the model classifies, but its coefficients' sizes mean nothing.",
        PENALISE,
    ),
    "quasi": (
        "Some rows' classes are told apart without error by {columns} (quasi-complete "
        "separation), so no finite estimate exists: the model classifies, but the sizes of those "
        "coefficients mean nothing.",
        PENALISE,
    ),
    "unknown": (
        "The gradient's norm is {slope:.1e}, but whether there is separation, under which no "
        "finite estimate exists, was left open.",
        PENALISE,
    ),
}


def certify(
    rows: Rows,
    names: list[str],
    intercept: bool,
    objective: LogisticObjective,
    point: Point,
    tol: float,
) -> tuple[LogisticCertificate, str]:
    """The certificate of a fit to `rows` that ended at `point`, and the remedy if it fell short."""
    slope = float(np.linalg.norm(point.gradient))
    pinned = objective.penalised or has_optimum(objective, point)
    separation: Separation = "none"
    columns: tuple[str, ...] = ()
    if not pinned:
        complete = objective.rows.reduce(partial(_least_lead, point.x), min) > 1e-6
        separation, used = _find_separation(rows, len(objective.totals), intercept, complete)
        columns = tuple(compress(names, used))
    case: str = separation
    if separation in ("none", "unknown") and not slope <= tol:
        case = "short"
    elif separation == "none" and not pinned:
        case = "flat"
    claim, remedy = VERDICTS[case]
    claim = claim.format(slope=slope, tol=tol, columns=quoted(columns) or "the features")
    return LogisticCertificate(case == "none", claim, slope, separation, columns), remedy


def _find_separation(
    rows: Rows, n_classes: int, intercept: bool, complete: bool
) -> tuple[Separation, Mask]:
    """Return its kind and the columns that separate. `complete` says that no row is wrong."""
    none = np.zeros(rows.n_features, dtype=bool)
    if isinstance(rows, ArrayRows) and rows.n_rows * rows.n_features <= MOST_CELLS:
        margins = _margins(gathered(rows), n_classes, intercept)
        with suppress(Undecided):
            everything = np.ones(len(margins), dtype=bool), np.ones(margins.shape)
            separated, W = everything if complete else separated_margins(margins)
            if not separated.any():
                return "none", none
            columns = separating_columns(margins, separated, W, rows.n_features)
            return "complete" if separated.all() else "quasi", columns
    return "complete" if complete else "unknown", none


def has_optimum(objective: LogisticObjective, point: Point) -> bool:
    """Whether the Hessian at `point` rules separation out."""
    if point.hessian is None:
        return False
    rows, design = Design.pending(objective.rows)
    longest = np.sqrt(rows.reduce(design.longest_square, max, block_rows=rows.long_block_rows))
    least = 2 * longest * np.linalg.norm(point.gradient) + 1e-13 * np.trace(point.hessian)
    return not dpotrf(point.hessian - least * np.eye(point.x.size))[1]


def _counted(block: Block) -> Any:
    return slice(None) if block.w is None else block.w > 0


def _least_lead(theta: Floats, block: Block) -> float:
    """Return the least lead of a row's own class over its best rival."""
    own, rivals = (block.y, np.arange(len(block.y))), scores(theta, block.X)
    right = rivals[own]
    rivals[own] = -np.inf
    return float((right - rivals.max(axis=0))[_counted(block)].min(initial=np.inf))


def _margins(block: Block, n_classes: int, intercept: bool) -> Margins:
    """Shifting columns and scaling them or the rows changes no answer. Medians keep an outlier
    from flattening the other rows into ties, and keep indicator columns sparse.
    """
    X, y = block.X[_counted(block)], block.y[_counted(block)]
    Z = np.ones((len(X), X.shape[1] + intercept), order="F")
    Z[:, : X.shape[1]] = X
    for column in Z.T[: X.shape[1]]:
        column -= np.median(column) * intercept
        if column.any():
            column /= np.median(np.abs(column[column != 0]))
    Z /= np.maximum(np.abs(Z).max(axis=1, keepdims=True), 1e-300)
    return Margins(Z, y, n_classes, WORK)
