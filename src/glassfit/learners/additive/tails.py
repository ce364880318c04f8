"""Join a column's long tail to its line, where the tail's rows bear that out.

Under the identity link it is enough that they don't gainsay it. Under another link a line that is
carried far makes wild predictions, so they must show it.
"""

from collections.abc import Sequence

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.learners.additive.columns import LearnerColumn
from glassfit.learners.additive.parts import Part
from glassfit.learners.additive.posterior import Posterior

TAILS = ("low tail", "high tail")
AGREEING, SHOWN, CLEAR = 2, 2, 4  # standard errors: between the slopes, of a tail, and of a line


def straighten_tails(posterior: Posterior, columns: Sequence[LearnerColumn]) -> None:
    identity = posterior.sample.distribution.link_name == "identity"
    for j, part in enumerate(posterior.parts):
        root = posterior.covariance_root(j)
        if root is not None and "line" in part.kinds and part.coef.shape[1] == 1:
            _straighten(part, root, columns[part.columns[0]], identity)


def _straighten(part: Part, root: Floats, column: LearnerColumn, identity: bool) -> None:
    kinds, basis = part.kinds[part.group].tolist(), np.array(part.basis)
    line, (low, high), (least, greatest) = kinds.index("line"), *column.line_ends
    slope, slope_error = part.coef[line, 0], np.linalg.norm(root[line])
    rise, joined = np.ptp(basis[:-1, line]), []
    for kind, length in zip(TAILS, (least - low, greatest - high), strict=True):
        if kind not in kinds or abs(slope) < CLEAR * slope_error:
            continue
        tail, ratio = kinds.index(kind), rise * length / (high - low)
        # What its rows alone say, without the prior that shrinks it.
        known = max(1 - root[tail] @ root[tail] / part.variances[part.group[tail]], 1e-9)
        found, error = part.coef[tail, 0] / known, np.linalg.norm(root[tail]) / np.sqrt(known)
        agrees = abs(found - ratio * slope) < AGREEING * np.hypot(error, ratio * slope_error)
        if agrees and (identity or abs(found) > SHOWN * error):
            basis[:, line] += ratio * basis[:, tail]
            joined.append(kind)
    if joined:
        part.basis, part.places = basis, None
        part.kinds = np.where(part.kinds == "line", "long line", part.kinds)
        part.keep(~np.isin(part.kinds, joined))
