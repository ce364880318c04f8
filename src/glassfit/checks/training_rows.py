"""Recognise rows that a model learned from, without keeping them.

The sum of the rows' hashes knows the whole table, in any order. The smallest hashes are a random
sample of it that any other table can be searched for, so they show how much the two share.
"""

import zlib

import numpy as np
import polars as pl

from glassfit.diagnostics import Finding
from glassfit.model.profile import Profile, as_numbers
from glassfit.numerics.arrays import Array

SKETCHED_ROWS = 256
MOST_REPEATED = 0.02  # where more training rows than this repeat by chance, new rows will too
LEAST_SHARED, FEWEST_SHARED = 0.2, 5


def fingerprint(frame: pl.DataFrame, y: Array) -> tuple[str, tuple[int, ...]]:
    hashes = _hashes(frame, y)
    _, counts = np.unique(hashes, return_counts=True)
    distinctive = counts[counts > 1].sum() <= MOST_REPEATED * len(hashes)
    sketch = np.unique(hashes >> 32)[: SKETCHED_ROWS if distinctive else 0]
    return f"{hashes.sum():x}", tuple(sketch.tolist())


def seen_in_training(profile: Profile, frame: pl.DataFrame, y: Array) -> list[Finding]:
    hashes = _hashes(frame, y)
    which = "These are the rows"
    if f"{hashes.sum():x}" != profile.checksum:
        whole = len(profile.sketch) < SKETCHED_ROWS
        short = hashes >> 32
        shared = np.isin(short if whole else short[short <= profile.sketch[-1]], profile.sketch)
        if shared.sum() < max(FEWEST_SHARED, LEAST_SHARED * len(shared)):
            return []
        which = f"About {shared.mean():.0%} of these rows are among those"
    message = (
        f"{which} that the model learned from, so the scores may flatter it. Evaluate it on new "
        "rows."
    )
    return [Finding("training_rows", (), message)]


def _hashes(frame: pl.DataFrame, y: Array) -> Array:
    """Polars' own hashes change between its releases, and these are saved."""
    hashes = np.zeros(frame.height, dtype=np.uint64)
    for values in (*frame, pl.Series(y, dtype=pl.Float64)):
        hashes = _mixed(hashes + _bits(values))
    return hashes


def _bits(values: pl.Series) -> Array:
    if values.dtype != pl.String:
        return np.asarray(np.nan_to_num(as_numbers(values) + 0.0, nan=np.pi).view(np.uint64))
    texts = values.fill_null("")
    distinct = texts.unique()
    sums = [zlib.crc32(text.encode()) for text in distinct]
    return texts.replace_strict(distinct, sums, return_dtype=pl.UInt64).to_numpy()


def _mixed(x: Array) -> Array:
    """SplitMix64."""
    x = x + 0x9E3779B97F4A7C15
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB
    return np.asarray(x ^ (x >> 31))
