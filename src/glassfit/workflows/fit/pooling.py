"""Score the folds' rows and the test rows together, so that a verdict is not one split's luck."""

from dataclasses import replace

from glassfit.model.pooled import PooledScores
from glassfit.selection.assessment import scores_of_each
from glassfit.selection.dataset import Dataset
from glassfit.workflows.fit.study import Study

STEADY_ROWS = 1000  # on fewer test rows, whether a lead is clear depends on the split


def pooled_scores(dataset: Dataset, study: Study) -> PooledScores | None:
    """Later rows, or a table of their own, are a harder test, which the folds must not dilute."""
    held = study.out_of_fold
    if len(study.unseen) >= STEADY_ROWS or dataset.times is not None or "test" not in held.part:
        return None
    rows = dataset.take(held.rows)
    guess = replace(study.trials[0], unseen=rows).baseline()
    return PooledScores(len(rows), *scores_of_each(rows, held.predictions, guess))
