"""From a table to each row's density among the others, and to rows with their noise taken out."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Finding
from glassfit.core.progress import progress
from glassfit.workflows.explore.density.denoising import Restored, restore
from glassfit.workflows.explore.density.model import DensityModel
from glassfit.workflows.explore.density.oddities import Oddity
from glassfit.workflows.explore.space import FeatureSpace, sample_of

UNUSUAL_ROWS = 10
BATCH = 8192
WORK = 1.5e10  # the most for rows × kernels × (columns + 8): a few seconds' work
FEWEST_KERNELS = 1_000


@dataclass(frozen=True, eq=False)
class Density:
    space: FeatureSpace
    model: DensityModel
    log_density: Floats
    unusual: list[Oddity]
    restored: Restored | None
    findings: tuple[Finding, ...]

    @property
    def bandwidth(self) -> dict[str, float]:
        return dict(zip(self.space.layout.number_names, self.model.bandwidth.tolist(), strict=True))

    @property
    def kernels(self) -> int:
        return len(self.model.numbers)

    def added(self) -> pl.DataFrame:
        added = pl.DataFrame({"log_density": self.log_density})
        if self.restored:
            return added.hstack(self.restored.frame.rename(lambda name: f"denoised_{name}"))
        return added


def estimate_density(space: FeatureSpace, noise: float | None = None, seed: int = 0) -> Density:
    restored = None if noise is None else restore(space, noise, seed)
    most = max(int(WORK / len(space) / (space.layout.width + 8)), FEWEST_KERNELS)
    model = DensityModel.on(space.layout, space.rows.take(sample_of(len(space), most, seed)))
    log_density = _scores(model, space)
    lowest = np.argsort(log_density, kind="stable")[: min(UNUSUAL_ROWS, len(space) // 3)]
    unusual = model.oddities.of(space.frame, lowest, model.own(space.rows.take(lowest)))
    findings = (
        *space.findings,
        *space.blanks("are filled from the most similar row, and are never a row's reason"),
        *_sampled(len(model.numbers), len(space)),
        *(restored.findings if restored else ()),
    )
    return Density(space, model.ranking(log_density), log_density, unusual, restored, findings)


def _scores(model: DensityModel, space: FeatureSpace) -> Floats:
    scores = []
    with progress("Scoring", len(space)) as advance:
        for first in range(0, len(space), BATCH):
            scores.append(model.log_density(space.rows.take(slice(first, first + BATCH))))
            advance(len(scores[-1]))
    return np.concatenate(scores)


def _sampled(used: int, rows: int) -> list[Finding]:
    message = f"Each row's density rests on a random {used:,} of the {rows:,} rows, to save time."
    return [Finding("sampled", (), message)] if used < rows else []
