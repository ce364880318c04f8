"""Rows without blanks, among which to look for gaps.

Any one value in place of a column's blanks piles their rows up, and the pile passes for a cluster.
So each blank is drawn at random from what a mixture expects, given the row's other cells. The rows
then lie as they would have without blanks, as far as the cells that are known can tell.
"""

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.learners.unsupervised.components import Components
from glassfit.numerics.blocks import Block
from glassfit.workflows.explore.layout import BLANK, CodedRows
from glassfit.workflows.explore.mixtures import in_standard_units
from glassfit.workflows.explore.space import FeatureSpace


def completed(space: FeatureSpace, mixture: Components, seed: int) -> CodedRows:
    """Return the table's rows with every blank drawn. The mixture is in standard units."""
    layout, random = space.layout, np.random.default_rng(seed)
    standard, codes = in_standard_units(layout, space.rows)
    parts = [
        _drawn(mixture, Block(standard[rows], codes[rows]), random)
        for first in range(0, len(space), mixture.block_rows)
        for rows in [slice(first, first + mixture.block_rows)]
    ]
    drawn, components = map(np.concatenate, zip(*parts, strict=True))
    numbers = np.where(np.isnan(standard), layout.centre + drawn * layout.scale, space.rows.numbers)
    for j in np.flatnonzero((codes == BLANK).any(axis=0)):
        codes[:, j] = _drawn_levels(codes[:, j], components, random)
    return CodedRows(numbers, codes)


def _drawn(mixture: Components, block: Block, random: np.random.Generator) -> tuple[Floats, Ints]:
    """Return the rows with their numbers complete, and the component that each was drawn from."""
    found = mixture.expect(block)
    chosen = (np.log(found.shares) + random.gumbel(size=found.shares.shape)).argmax(axis=0)
    numbers = mixture.means[chosen] + found.differences[chosen, :, np.arange(len(chosen))]
    for rows, columns, covariances, _ in found.blanks:
        roots = np.linalg.cholesky(covariances[chosen[rows], np.arange(len(rows))])
        numbers[rows[:, None], columns] += np.matvec(roots, random.normal(size=columns.shape))
    return numbers, chosen


def _drawn_levels(levels: Ints, components: Ints, random: np.random.Generator) -> Ints:
    """Return the levels, with that of a random row of its component for each blank.

    If that row is blank too, any row gives it, so that a few known cells never speak for many.
    """
    blank, drawn = levels == BLANK, levels.copy()
    for component in np.unique(components[blank]):
        own = components == component
        drawn[own & blank] = random.choice(levels[own], np.count_nonzero(own & blank))
    left = drawn == BLANK
    drawn[left] = random.choice(levels[~blank], np.count_nonzero(left))
    return drawn
