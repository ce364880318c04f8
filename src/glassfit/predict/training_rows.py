"""Recognise rows that a model learned from, without keeping them.

The sum of the rows' hashes knows the whole table, in any order. A part of it is known by a count
sketch: each hash picks a slot and a sign, and a slot keeps only the sum of its rows' signs. A
training row's sign agrees with its slot's sum by 1 on average, and another row's by 0. Many rows
thus show how much two tables share, while one row is lost among the others in its slot.
"""

import zlib

import numpy as np
import polars as pl

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.diagnostics import Finding
from glassfit.model.expressions.evaluator import as_numbers
from glassfit.model.profile import KEPT_SLOTS, Profile
from glassfit.tables.coding import coded

ROWS_PER_SLOT = 2
MOST_REPEATED = 0.02  # where more training rows than this repeat by chance, new rows will too
LEAST_SHARED, FEWEST_SHARED = 0.2, 5
CLEAR_ERRORS = 3.3  # so that one table in 2,000 of new rows is taken for training rows
OLDER_SKETCH = 256  # the most hashes that an older file lists


def fingerprint(frame: pl.DataFrame, y: Array) -> tuple[str, int, Ints | None]:
    """Return the checksum, the number of slots, and the tallies if the rows are distinctive."""
    hashes = _hashes(frame, y)
    distinct, counts = np.unique(hashes, return_counts=True)
    slots, checksum = max(len(distinct) // ROWS_PER_SLOT, 1), f"{hashes.sum():x}"
    if counts[counts > 1].sum() > MOST_REPEATED * len(hashes):
        return checksum, 0, None
    tallies = np.bincount(*_dealt(distinct, slots), minlength=slots)[:KEPT_SLOTS]
    return checksum, slots, tallies.astype(np.int8)


def seen_in_training(profile: Profile, frame: pl.DataFrame, y: Array) -> list[Finding]:
    hashes = _hashes(frame, y)
    which = "These are the rows"
    if f"{hashes.sum():x}" != profile.checksum:
        share = (
            _by_listed_hashes(profile, hashes) if profile.sketch else _by_tallies(profile, hashes)
        )
        if share < LEAST_SHARED:
            return []
        amount = "Most or all" if share == 1 else f"About {share:.0%}"
        which = f"{amount} of these rows are among those"
    message = (
        f"{which} that the model learned from, so the scores may flatter it. Evaluate it on new "
        "rows."
    )
    return [Finding("training_rows", (), message)]


def _dealt(hashes: Array, slots: int) -> tuple[Ints, Floats]:
    """Return each hash's slot and sign."""
    rest = (hashes >> 1).view(np.int64)
    return rest - rest // slots * slots, 2.0 * (hashes & 1).astype(np.int8) - 1  # `%` is slow


def _by_tallies(profile: Profile, hashes: Array) -> float:
    """Estimate the share of training rows to a tenth, or give 0 if chance could explain it."""
    if profile.tallies is None or not profile.slots:
        return 0.0
    places, signs = _dealt(np.unique(hashes), profile.slots)
    kept = places < len(profile.tallies)
    agreement = signs[kept] * profile.tallies[places[kept]]
    if agreement.sum() <= CLEAR_ERRORS * np.sqrt(ROWS_PER_SLOT * len(agreement)):
        return 0.0
    return min(round(float(agreement.mean()), 1), 1.0)


def _by_listed_hashes(profile: Profile, hashes: Array) -> float:
    """Estimate the share from an older file's smallest hashes, which are a random sample."""
    short, whole = hashes >> 32, len(profile.sketch) < OLDER_SKETCH
    shared = np.isin(short if whole else short[short <= profile.sketch[-1]], profile.sketch)
    return float(shared.mean()) if shared.sum() >= FEWEST_SHARED else 0.0


def _hashes(frame: pl.DataFrame, y: Array) -> Array:
    """Polars' own hashes change between its releases, and these are saved."""
    hashes = np.zeros(frame.height, dtype=np.uint64)
    for values in (*frame, pl.Series(y, dtype=pl.Float64)):
        hashes = _mixed(hashes + _bits(values))
    return hashes


def _bits(values: pl.Series) -> Array:
    if values.dtype != pl.String:
        return np.asarray(np.nan_to_num(as_numbers(values) + 0.0, nan=np.pi).view(np.uint64))
    distinct, codes = coded(values)
    return np.array([*(zlib.crc32(text.encode()) for text in distinct), 0], np.uint64)[codes]


def _mixed(x: Array) -> Array:
    """Scramble the bits with SplitMix64."""
    x = x + 0x9E3779B97F4A7C15
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        x ^= x >> shift
        x *= factor
    return np.asarray(x ^ (x >> 31))
