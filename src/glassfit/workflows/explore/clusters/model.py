"""The clusters of one table, as a rule that places any row."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, Gt, Le, SharedDims
from glassfit.learners.unsupervised.components import Components
from glassfit.workflows.explore.layout import CodedRows
from glassfit.workflows.explore.mixtures import in_standard_units
from glassfit.workflows.explore.saved import RowModel


@stored("cluster-model")
@dataclass(frozen=True, eq=False)
class ClusterModel(RowModel):
    """A cluster is one or more components. Its probability is the sum of theirs."""

    components: Annotated[Components, SharedDims("components")]
    # `cluster`: of each component, from 1.
    cluster: Annotated[Ints, Dims("components"), Gt(0), Le("components")]
    by_distance: bool  # whether the components are k-means' centres, among the layout's `points`
    skips_blanks: bool = False  # whether distances leave a blank out, or else take a usual value

    command: ClassVar = "cluster"

    def probabilities(self, rows: CodedRows) -> Floats:
        if self.by_distance:
            shares = self.components.posterior(self.layout.points(rows))[1]
            if self.skips_blanks:
                some = np.flatnonzero(rows.with_blanks)
                shares[some] = self._by_known_cells(rows.take(some))
        else:
            shares = self.components.posterior(*in_standard_units(self.layout, rows))[1]
        return np.asarray(shares @ np.eye(self.cluster.max())[self.cluster - 1])

    def _by_known_cells(self, rows: CodedRows) -> Floats:
        """Return each centre's share of these rows, by the distance in the cells that they have."""
        known = ~np.isnan(self.layout.with_indicators(rows))
        means, precisions = self.components.means, self.components.precisions
        points = np.where(known, self.layout.points(rows), 0)
        closeness = points @ (means * precisions).T - known @ (means**2 * precisions).T / 2
        odds = np.exp(closeness - closeness.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def added(self, frame: pl.DataFrame) -> pl.DataFrame:
        found = self.probabilities(self.layout.encoded(frame))
        likeliest = np.minimum(found.max(axis=1), 1)
        return pl.DataFrame({"cluster": found.argmax(axis=1) + 1, "probability": likeliest})

    def _is_consistent(self) -> bool:
        layout, means = self.layout, self.components.means
        counts = [table.shape[1] for table in self.components.levels]
        if self.by_distance:
            return means.shape[1] == layout.width and not counts
        return means.shape[1] == len(layout.median) and counts in ([], list(layout.level_counts))
