"""Which columns of new rows are unlike the training rows."""

import numpy as np
import polars as pl

from glassfit.core.arrays import Array, Floats
from glassfit.core.diagnostics import Finding
from glassfit.model.table_model import TableModel
from glassfit.predict.shift import chance

FALSE_ALARMS = 0.02  # of tables from the training rows' source, over all their columns
FEWEST_ROWS = 20
KEPT_ROWS, KEPT_CELLS = 5000, 1_000_000
_GOLDEN = 0x9E3779B97F4A7C15


class Drift:
    """It keeps an even sample of the rows that it is given, the same however they are cut up."""

    def __init__(self, fitted: TableModel) -> None:
        self._fitted, profile, time = fitted, fitted.profile, fitted.schema.time
        known = profile.columns if profile and profile.rows else ()
        # New rows are expected to be later.
        self._watched = [summary for summary in known if not time or summary.column != time.name]
        self._most = min(max(KEPT_CELLS // len(fitted.schema.features), 500), KEPT_ROWS)
        self._sample, self._rows, self._total = pl.DataFrame(), 0, np.zeros(1)
        self._keys: Array = np.zeros(0, dtype=np.uint64)

    def add(self, frame: pl.DataFrame, predicted: Floats) -> None:
        if not self._watched:
            return
        if predicted.ndim == 1 and (blank := np.isnan(predicted)).any():  # for want of an exposure
            frame, predicted = frame.filter(~blank), predicted[~blank]
        # Multiples of the golden ratio spread evenly, and fall in step with no cycle in the rows.
        keys = np.arange(self._rows, self._rows + frame.height, dtype=np.uint64)
        keys *= _GOLDEN
        self._rows += frame.height
        self._total = self._total + np.einsum("r...->...", predicted)  # `sum` is slow down columns
        if len(self._keys):
            frame, keys = pl.concat([self._sample, frame]), np.append(self._keys, keys)
        if len(keys) > self._most:
            kept = _smallest(keys, self._most)
            # A few strings would keep all of their part alive, so they are copied.
            frame, keys = frame[kept].with_columns(pl.col(pl.String) + ""), keys[kept]
        self._sample, self._keys = frame, keys

    def findings(self) -> list[Finding]:
        profile, sample = self._fitted.profile, self._sample
        if profile is None or sample.height < FEWEST_ROWS:
            return []
        moved = [
            summary
            for summary in self._watched
            if chance(summary, profile.rows, summary.shares_in(sample[summary.column]), len(sample))
            < FALSE_ALARMS / len(self._watched)
        ]
        if not moved or all(_is_grid(sample[summary.column]) for summary in self._watched):
            return []
        from glassfit.predict.drift_finding import drift_finding  # which most runs can do without

        shuffled = sample[np.argsort(self._keys)]
        return [drift_finding(self._fitted, profile, [*moved], shuffled, self._total / self._rows)]


def _smallest(keys: Array, count: int) -> Array:
    """Their places, in order. The keys are spread evenly, so only the low ones need comparing."""
    low = np.flatnonzero(keys < min(2 * count * 2**64 // len(keys), 2**64 - 1))
    places = low if len(low) > count else np.arange(len(keys))
    return np.sort(places[np.argpartition(keys[places], count)[:count]])


def _is_grid(values: pl.Series) -> bool:
    """Held fixed, or swept evenly. Rows made so to ask "what if?" are no sample of anything."""
    if values.has_nulls() or values.unique_counts().n_unique() > 1:
        return False
    if values.dtype == pl.String:
        return values.n_unique() <= len(values) / 2
    steps = np.diff(values.unique().sort().to_physical().to_numpy())
    return bool(np.allclose(steps, steps[:1], rtol=1e-6, atol=0))
