"""Choose the category whose levels a model absorbs, and lay out the rest of its design."""

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.workflows.regress.clustering import is_costly
from glassfit.workflows.regress.estimation.absorbed import AbsorbedLayout, Absorption
from glassfit.workflows.regress.estimation.absorbed_clusters import is_nested
from glassfit.workflows.regress.estimation.within import Within, WithinColumns
from glassfit.workflows.regress.formula.atoms import Factor
from glassfit.workflows.regress.formula.design import (
    MOST_LISTED,
    FormulaDesign,
    TermColumns,
    matrix,
)
from glassfit.workflows.regress.sample import EstimationSample

FEWEST_LEVELS = 50  # with fewer, the dummies cost little, and the exact solver has more digits


def to_absorb(design: FormulaDesign, sample: EstimationSample) -> TermColumns | None:
    """Return the widest category that can be absorbed, if any.

    With clusters, each of its levels must lie in one, and be measured against a reference: or else
    each level's coefficient has a clustered test of its own. A small table gets those.
    """
    codes, columns = sample.clusters, sum(block.width for block in design.blocks)
    for block in sorted(design.blocks, key=lambda block: -block.width):
        atom, *others = block.atoms
        if others or not isinstance(atom, Factor) or len(atom.levels) < FEWEST_LEVELS:
            continue
        if codes is None or (design.intercept and is_nested(block.hot, codes)):
            return block
        if block.width > MOST_LISTED and is_costly(len(codes), columns):
            return block
    return None


def cells(design: FormulaDesign, rows: int, absorbed: TermColumns) -> int:
    """Return the size of the largest matrix that absorbing it takes."""
    others = [block for block in design.blocks if block is not absorbed]
    by_row = rows * sum(block.width for block in others if not block.is_dummies)
    return max(by_row, absorbed.width * sum(block.width for block in others))


def absorb(
    design: FormulaDesign, sample: EstimationSample, absorbed: TermColumns, w: Floats
) -> Absorption:
    """Without an intercept, the first category is fitted as if there were one, and takes it up."""
    amounts = [block for block in design.blocks if not block.is_dummies]
    categories = [block for block in design.blocks if block.is_dummies and block is not absorbed]
    whole = next(
        (block for block in design.blocks if block.contrasted == (False,) and block.is_dummies),
        None,
    )
    kept = {block: design.places[block][int(block is whole) :] for block in (*amounts, *categories)}
    frame, width, start = sample.frame, sum(len(kept[block]) for block in categories), 0
    dummies = np.empty((len(categories), frame.height), dtype=np.int64)
    for codes, block in zip(dummies, categories, strict=True):
        columns = np.full(block.width + 1, width)
        columns[int(block is whole) : -1] = start + np.arange(len(kept[block]))
        codes[:] = columns[block.hot]
        start += len(kept[block])
    layout = AbsorbedLayout(
        levels=design.places[absorbed]
        if absorbed is whole
        else np.append(design.places[absorbed], 0),
        others=np.concatenate([np.empty(0, np.int64), *kept.values()]),
        spanning=design.places[whole] if whole else np.empty(0, np.int64),
        size=1 + sum(block.width for block in design.blocks),
    )
    within = WithinColumns(absorbed.hot, matrix(amounts, frame), dummies, width)
    with np.errstate(over="ignore", invalid="ignore"):  # the exact solver reports what overflows
        return Absorption.of(Within.of(within, w), layout)
