"""Choose the category whose levels a linear model absorbs, and lay out the rest of its design."""

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.workflows.regress.estimation.absorbed import AbsorbedLayout, Absorption
from glassfit.workflows.regress.estimation.within import Within, WithinColumns
from glassfit.workflows.regress.formula.design import FormulaDesign, TermColumns, matrix
from glassfit.workflows.regress.sample import EstimationSample

FEWEST_LEVELS = 50  # with fewer, the dummies cost little, and the exact solver has more digits


def to_absorb(design: FormulaDesign, sample: EstimationSample, family: str) -> TermColumns | None:
    """Return the widest category that can be absorbed, if any.

    With clusters, each of its levels must lie in one: or else each level's coefficient has a
    clustered test of its own, which takes the dummies.
    """
    if family != "gaussian" or not design.intercept:
        return None
    for block in sorted(design.blocks, key=lambda block: -block.width):
        if not block.is_dummies or block.contrasted != (True,) or block.width + 1 < FEWEST_LEVELS:
            continue
        if sample.clusters is None or _is_nested(block.hot(sample.frame), sample.clusters):
            return block
    return None


def _is_nested(groups: Ints, clusters: Ints) -> bool:
    homes = np.empty(groups.max() + 1, dtype=np.int64)
    homes[groups] = clusters
    return bool((homes[groups] == clusters).all())


def cells(design: FormulaDesign, sample: EstimationSample, absorbed: TermColumns) -> int:
    """Return the size of the largest matrix that absorbing it takes."""
    others = [block for block in design.blocks if block is not absorbed]
    written = [block for block in others if sample.clusters is not None or not block.is_dummies]
    by_row = sample.frame.height * sum(block.width for block in written)
    return max(by_row, absorbed.width * sum(block.width for block in others))


def absorb(
    design: FormulaDesign, sample: EstimationSample, absorbed: TermColumns, w: Floats
) -> Absorption | None:
    amounts = [block for block in design.blocks if not block.is_dummies]
    categories = [block for block in design.blocks if block.is_dummies and block is not absorbed]
    frame, width, start = sample.frame, sum(block.width for block in categories), 0
    dummies = np.empty((len(categories), frame.height), dtype=np.int64)
    for codes, block in zip(dummies, categories, strict=True):
        codes[:] = np.append(start + np.arange(block.width), width)[block.hot(frame)]
        start += block.width
    columns = WithinColumns(absorbed.hot(frame), matrix(amounts, frame), dummies, width)
    others = [place for block in (*amounts, *categories) for place in design.places[block]]
    layout = AbsorbedLayout(np.append(design.places[absorbed], 0), np.array(others, dtype=np.int64))
    with np.errstate(over="ignore", invalid="ignore"):  # the exact solver reports what overflows
        return Absorption.of(Within.of(columns, w), layout)
