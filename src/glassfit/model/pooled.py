"""The scores on a small test set and the folds' rows together, each held out in turn."""

from dataclasses import dataclass

from glassfit.core.storage import stored
from glassfit.core.storage.marks import PositiveInt
from glassfit.model.report import Score


@stored("pooled-scores")
@dataclass(frozen=True)
class PooledScores:
    rows: PositiveInt
    scores: dict[str, Score]
    baseline: dict[str, Score]
