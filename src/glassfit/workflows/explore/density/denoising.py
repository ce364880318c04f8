"""Take Gaussian noise of a known size out of a table's numbers.

The estimate with the least squared error is the mean of the clean row, given the noisy one. By
Tweedie's formula that is x + σ²·∇log p(x), where p is the density of the noisy rows. Here p is a
mixture whose covariances are each at least the noise's, so it is exactly a mixture of clean rows
blurred by the noise: no clean rows are needed.
"""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from glassfit.core.diagnostics import Finding, GlassfitError, quoted
from glassfit.core.remedies import option
from glassfit.learners.unsupervised.em import least_variances
from glassfit.numerics.blocks import ArrayRows
from glassfit.workflows.explore.mixtures import Mixtures, in_standard_units
from glassfit.workflows.explore.space import FeatureSpace, sample_of

SEARCH_ROWS, SEARCH_CELLS, FEWEST_SEARCHED = 5_000, 60_000, 1_000
MOST_COMPONENTS, ROWS_PER_COMPONENT = 40, 5
FINAL_STEPS = 30
TOO_NOISY = 1.2  # times a column's own standard deviation


@dataclass(frozen=True, eq=False)
class Restored:
    noise: float
    frame: pl.DataFrame  # each number column, restored; a blank stays blank
    components: int
    findings: tuple[Finding, ...]


def restore(space: FeatureSpace, noise: float, seed: int) -> Restored:
    layout = space.layout
    if not 0 < noise < math.inf:
        raise GlassfitError(
            f"{option.denoise} takes the noise's standard deviation, above 0, not {noise}."
        )
    noisy = np.array([not layout.is_date(name) for name in layout.number_names], dtype=bool)
    if not noisy.any():
        raise GlassfitError(
            f"{option.denoise} restores numbers, and {space.table.name} has none in use."
        )
    variances = (np.minimum(noise, 1e50 * layout.scale.clip(max=1e200)) / layout.scale * noisy) ** 2
    most = min(SEARCH_ROWS, max(SEARCH_CELLS // layout.width, FEWEST_SEARCHED))
    sample = sample_of(len(space), most, seed)
    mixtures = Mixtures(layout, space.rows.take(sample), seed)
    floor = np.maximum(variances, least_variances(mixtures.given.numbers))
    sizes = min(MOST_COMPONENTS, len(sample) // ROWS_PER_COMPONENT)
    best = mixtures.search(floor, sizes, pooled_rows=0)[0]
    rows = ArrayRows.of(*in_standard_units(layout, space.rows))
    fitted = best.em.run(rows, best.components, 1e-5, FINAL_STEPS).components
    slopes = rows.reduce(lambda block: [fitted.slope(block)], block_rows=fitted.block_rows)
    values = space.rows.numbers + np.concatenate(slopes) * variances * layout.scale
    names = np.array(layout.number_names)
    frame = pl.DataFrame(values[:, noisy], schema=names[noisy].tolist(), orient="row")
    findings = _too_noisy(names[variances > TOO_NOISY**2].tolist(), noise)
    return Restored(noise, frame.fill_nan(None), best.size, findings)


def _too_noisy(names: list[str], noise: float) -> tuple[Finding, ...]:
    message = (
        f"Noise of {noise:g} is more than all the spread in {quoted(names)}, so little but the "
        "mean is left. The noise is in the columns' own units; choose like columns with "
        f"{option.features}."
    )
    return (Finding("too_noisy", tuple(names), message),) if names else ()
