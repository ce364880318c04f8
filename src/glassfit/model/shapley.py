"""Shapley values of an expression that cannot be read, by sampling (Štrumbelj and Kononenko).

A walk starts at a background row and takes on the explained row's values one column at a time. Each
column is credited with its step, so the credits add up to f(row) − f(background) however few the
walks. Each walk is also made in reverse, which shares out an interaction of two columns exactly.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.expressions.tree import Expr
from glassfit.model.profile import ColumnSummary

STEPS = 512  # for one row, as far as the bounds on the number of background rows allow
FEWEST_BACKGROUNDS, MOST_BACKGROUNDS = 2, 32
ROWS_AT_ONCE = 8192
CELLS_AT_ONCE = 1 << 21


class Shapley:
    """Every row takes the same walks, so its values don't depend on the rows that come with it."""

    def __init__(self, expression: Expr, columns: Sequence[ColumnSummary]) -> None:
        self._expression, random, width = expression, np.random.default_rng(0), len(columns)
        count = int(np.clip(STEPS // (2 * width), FEWEST_BACKGROUNDS, MOST_BACKGROUNDS))
        evenly = (np.arange(count) + 0.5) / count  # a Latin hypercube
        self._background = pl.DataFrame([c.quantiles(random.permutation(evenly)) for c in columns])
        forward = np.array([random.permutation(width) for _ in range(count)])
        self._turns = np.vstack([forward, width - 1 - forward])  # walks × columns
        self.steps = len(self._turns) * (width + 1)

    @property
    def origin(self) -> Floats:
        """The mean value where the walks start."""
        return np.asarray(Evaluator(self._background)(self._expression).mean(axis=0))

    def __call__(self, frame: pl.DataFrame) -> Floats:
        """Rows × columns × outputs."""
        rows = frame.select(self._background.columns).cast(self._background.schema)
        parts = rows.iter_slices(max(ROWS_AT_ONCE // self.steps, 1))
        return np.concatenate([*map(self._credits, parts)])

    def _credits(self, rows: pl.DataFrame) -> Floats:
        walks, width = self._turns.shape
        pool, stops = pl.concat([self._background, rows]), np.arange(rows.height * self.steps)
        batches = np.array_split(stops, -(-len(stops) * width // CELLS_AT_ONCE))
        values = np.vstack([self._at(pool, batch) for batch in batches])
        steps = np.diff(values.reshape(rows.height, walks, width + 1, -1), axis=2)
        return np.asarray(steps[:, np.arange(walks)[:, None], self._turns].mean(axis=1))

    def _at(self, pool: pl.DataFrame, stops: Ints) -> Floats:
        """`pool` is the background and then the rows. Stops count through rows, walks and steps."""
        row, within = np.divmod(stops, self.steps)
        walk, taken = np.divmod(within, pool.width + 1)
        count = self._background.height
        sources = np.where(self._turns.T[:, walk] < taken, count + row, walk % count)
        mixed = pl.DataFrame([*map(pl.Series.gather, pool, sources)])
        return Evaluator(mixed)(self._expression)
