"""What a perceptron's fit proved: whether its rows are separable, and how many updates that takes.

If weights of length 1 give every row a margin of γ, and no update is longer than R, a run from zero
ends within (R/γ)² updates. Both refer to the features as trained, bias included.
"""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from glassfit.diagnostics import Certificate
from glassfit.linear.design import Design
from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import ArrayRows
from glassfit.numerics.separability import Margins, Undecided, widest_separator
from glassfit.storage import stored

WORK = 1e9  # for the linear program: a fraction of a second


@stored("perceptron-certificate")
@dataclass(frozen=True)
class PerceptronCertificate(Certificate):
    """`proved` means that the model classifies every training row correctly.

    `separable` is None where the question was left open. Unless it is True, so are the others.
    """

    separable: bool | None = None
    margin: float | None = None
    mistake_bound: float | None = None


def widest_margin(margins: Margins, W: Floats, raw: bool, intercept: bool) -> float | None:
    """The widest margin found, trying the run's last weights W too. 0 if there is none; None if
    that was left open. Where the features are `raw`, their units may hide a separator.
    """
    found, decided = [W], False
    margins.work = WORK
    with suppress(Undecided):
        if raw:
            found += _standardised_separator(margins, intercept)
            decided = True
        if (widest := widest_separator(margins)) is not None:
            found.append(widest)
        decided = True
    margin = max(float(margins(V).min() / (np.linalg.norm(V) or 1)) for V in found)
    return margin if margin > 0 else 0.0 if decided and len(found) == 1 else None


def _standardised_separator(margins: Margins, intercept: bool) -> list[Floats]:
    rows = ArrayRows.of(margins.Z[:, : margins.shape[1] - intercept])
    design = Design.scaling(rows, 0, intercept)
    W = widest_separator(Margins(design.convert(rows.data).X, margins.y, margins.n_classes, WORK))
    return [] if W is None else [np.column_stack(design.coefficients(W))[:, : margins.shape[1]]]


def certify(
    margins: Margins, step: Floats, margin: float | None, outcome: str, proved: bool
) -> PerceptronCertificate:
    if margin is None:
        claim = f"{outcome}; whether the classes are linearly separable was left open."
        return PerceptronCertificate(proved, claim)
    if margin == 0:
        return PerceptronCertificate(
            proved, f"{outcome}; the classes are not linearly separable.", separable=False
        )
    # Past two classes an update moves two weight vectors. Unequal steps cost their ratio.
    radius = math.sqrt(np.vecdot(margins.Z, margins.Z).max() * min(margins.shape[0], 2))
    bound = float((radius / margin) ** 2 * step.max() / step.min())
    claim = (
        f"{outcome}; the classes are linearly separable with margin {margin:.3g}, "
        f"so at most {bound:,.0f} updates separate them."
    )
    return PerceptronCertificate(proved, claim, True, margin, bound)
