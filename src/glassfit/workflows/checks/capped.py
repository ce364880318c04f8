"""A target that piles up at one end of its range, as when a survey records "500,001 or more"."""

import numpy as np

from glassfit.core.diagnostics import Finding
from glassfit.core.formatting import significant
from glassfit.selection.dataset import Dataset

FEWEST_VALUES = 30  # a rating or a count piles up at its ends by nature
FEWEST_ROWS, LEAST_SHARE = 10, 0.01
NEIGHBOURS, TIMES = 10, 5  # a pile has so many times the rows of any of the values next to it


def capped(dataset: Dataset) -> list[Finding]:
    found, target = [], dataset.task.target
    for y in dataset.amounts[:1]:
        values, counts = np.unique(y, return_counts=True)
        for end, side, way in ((-1, "highest", "above"), (0, "lowest", "below")):
            pile, *near = (counts[::-1] if end else counts)[: NEIGHBOURS + 1].tolist()
            least = max(FEWEST_ROWS, LEAST_SHARE * len(y), TIMES * max(near, default=0))
            if len(values) >= FEWEST_VALUES and pile >= least and values[end] != 0:
                message = (
                    f'"{target}" is exactly {significant(values[end], 7, 1e4)}, its {side} value, '
                    f"in {pile:,} of {len(y):,} rows. If it was cut off there, the true values lie "
                    f"{way} it, and neither the predictions nor the scores can show by how much."
                )
                found.append(Finding("capped_target", (target,), message))
    return found
