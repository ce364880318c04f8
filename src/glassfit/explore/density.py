"""From a table to each row's density among the others, and to rows with their noise taken out."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from glassfit.diagnostics import Finding, GlassfitError
from glassfit.explore.kernels import Kernels, Oddity
from glassfit.explore.space import Space
from glassfit.numerics.arrays import Floats, Ints
from glassfit.progress import progress

UNUSUAL_ROWS = 10
BATCH = 8192
# The most for rows × kernels × (columns + 8): a few seconds' work. Denoising does it at each step.
WORK, DENOISING_WORK = 1.5e10, 2e9
NARROWEST = 0.7  # of the noise: finer kernels would gather the restored rows into chance clumps


@dataclass(frozen=True, eq=False)
class Restored:
    noise: float
    frame: pl.DataFrame  # each number column, restored; a blank stays blank


@dataclass(frozen=True, eq=False)
class Density:
    space: Space
    log_density: Floats
    bandwidth: dict[str, float]  # of each number column
    kernels: int
    unusual: list[Oddity]
    restored: Restored | None
    findings: tuple[Finding, ...]

    def added(self) -> pl.DataFrame:
        added = pl.DataFrame({"log_density": self.log_density})
        if self.restored:
            return added.hstack(self.restored.frame.rename(lambda name: f"denoised_{name}"))
        return added


def estimate_density(space: Space, noise: float | None = None, seed: int = 0) -> Density:
    restored, denoising = (None, []) if noise is None else _restore(space, noise, seed)
    kernels = Kernels(space, WORK, seed)
    log_density = np.concatenate([kernels.log_density(rows) for rows in _batches(space, "Scoring")])
    lowest = np.argsort(log_density, kind="stable")[: min(UNUSUAL_ROWS, len(space) // 3)]
    bandwidth = dict(zip(space.number_names, kernels.mixture.bandwidth.tolist(), strict=False))
    findings = (*space.findings, *kernels.sampled("Each row's density"), *denoising)
    unusual = kernels.oddities(lowest)
    return Density(space, log_density, bandwidth, len(kernels.rows), unusual, restored, findings)


def _restore(space: Space, noise: float, seed: int) -> tuple[Restored, list[Finding]]:
    if not 0 < noise < math.inf:
        raise GlassfitError(
            f"--denoise takes the noise's standard deviation, above 0, not {noise}."
        )
    names = [name for name in space.number_names if not space.is_date(name)]
    if not names:
        raise GlassfitError(f"--denoise restores numbers, and {space.table.name} has none in use.")
    noisy = [space.number_names.index(name) for name in names]
    noises = np.where(np.isin(np.arange(space.width), noisy), noise, 0.0)
    kernels = Kernels(space, DENOISING_WORK, seed, NARROWEST * noises)
    tops = [kernels.denoised(rows, noises)[:, noisy] for rows in _batches(space, "Denoising")]
    values = np.where(np.isnan(space.frame[names].to_numpy()), np.nan, np.vstack(tops))
    frame = pl.DataFrame(values, schema=names, orient="row").fill_nan(None)
    return Restored(noise, frame), kernels.sampled("Denoising")


def _batches(space: Space, label: str) -> Iterator[Ints]:
    with progress(label, len(space)) as advance:
        for rows in np.array_split(np.arange(len(space)), -(-len(space) // BATCH)):
            yield rows
            advance(len(rows))
