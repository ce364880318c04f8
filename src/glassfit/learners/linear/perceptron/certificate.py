"""What a perceptron's fit proved: whether its rows are separable, and how many updates that takes.

If weights of length 1 give every row a margin of γ, and no update is longer than R, a run from zero
ends within (R/γ)² updates. Both refer to the features as trained, bias included.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.learners.linear.design import Design
from glassfit.model.certificates import PerceptronCertificate
from glassfit.numerics.blocks import ArrayRows
from glassfit.numerics.separability import Margins, Undecided, widest_separator

WORK = 3e8  # for the linear program: a fraction of a second


def widest_margin(margins: Margins, W: Floats, raw: bool, intercept: bool) -> float | None:
    """The widest margin found, trying the run's last weights W too. 0 if there is none; None if
    that was left open.
    """
    found, decided = [W], False
    with suppress(Undecided):
        for separator in _separators(replace(margins, work=WORK), W, raw, intercept):
            found.append(separator)
        decided = True
    margin = max(float(margins(V).min() / (np.linalg.norm(V) or 1)) for V in found)
    return margin if margin > 0 else 0.0 if decided and len(found) == 1 else None


def _separators(margins: Margins, W: Floats, raw: bool, intercept: bool) -> Iterator[Floats]:
    """Yield separating weights, the widest last, or nothing if the classes are not separable."""
    if raw:  # their units may hide a separator, so standardised features decide
        rows = ArrayRows.of(margins.Z[:, : margins.shape[1] - intercept])
        design = Design.scaling(rows, 0, intercept)
        standard = replace(margins, Z=design.convert(rows.data).X)
    else:
        standard = margins
    if margins.n_classes > 2 and _pair_overlaps(standard, (margins.Z @ W.T).argmax(axis=1)):
        return
    widest = widest_separator(standard)
    if raw and widest is not None:
        yield np.column_stack(design.coefficients(widest))[:, : margins.shape[1]]
        widest = widest_separator(margins)
    if widest is not None:
        yield widest


def _pair_overlaps(margins: Margins, guesses: Ints) -> bool:
    """Whether the two classes most often confused are inseparable: a far smaller program."""
    y, n = margins.y, margins.n_classes
    confusions = np.bincount((y * n + guesses)[y != guesses], minlength=2)
    first, second = divmod(confusions.argmax(), n)
    both = (y == first) | (y == second)
    pair = Margins(margins.Z[both], (y[both] == second).astype(np.int64), 2, WORK)
    return bool(confusions.any()) and widest_separator(pair) is None


def certify(
    margins: Margins,
    step: Floats,
    margin: float | None,
    outcome: str,
    proved: bool,
    bounded: bool = True,
) -> PerceptronCertificate:
    """The bound on updates holds only for a run from zero, without a penalty."""
    if margin is None:
        claim = f"{outcome}; whether the classes are linearly separable was left open."
        return PerceptronCertificate(proved, claim)
    if margin == 0:
        return PerceptronCertificate(
            proved, f"{outcome}; the classes are not linearly separable.", separable=False
        )
    if not bounded:
        claim = f"{outcome}; the classes are linearly separable with margin {margin:.3g}."
        return PerceptronCertificate(proved, claim, True, margin)
    # Past two classes an update moves two weight vectors. Unequal steps cost their ratio.
    radius = math.sqrt(np.vecdot(margins.Z, margins.Z).max() * min(margins.shape[0], 2))
    bound = float((radius / margin) ** 2 * step.max() / step.min())
    claim = (
        f"{outcome}; the classes are linearly separable with margin {margin:.3g}, "
        f"so at most {bound:,.0f} updates separate them."
    )
    return PerceptronCertificate(proved, claim, True, margin, bound)
