"""A single series, which `forecast` would serve better than a model of its columns."""

from collections.abc import Sequence

import numpy as np

from glassfit.core.diagnostics import Finding
from glassfit.core.formatting import amount
from glassfit.core.remedies import Option
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import Unsuited
from glassfit.selection.pipeline import fit_spec
from glassfit.selection.search import Search

FEWEST_TIMES = 12


def series(
    dataset: Dataset, search: Search, divided: Sequence[tuple[Dataset, Dataset]], tested: float
) -> list[Finding]:
    """One row to a time; and nothing else to learn from, or nothing gained over the last season.

    `tested` is the model's score on the test rows of `divided`.
    """
    times, time, metric = dataset.times, dataset.time_column, search.validation.metric
    if not dataset.amounts or times is None or time is None:
        return []
    if len(np.unique(times)) < max(len(times), FEWEST_TIMES):
        return []
    season, repeated = _repeat(search, divided)
    beaten = metric.sign * repeated <= metric.sign * tested
    if not (beaten or dataset.frame.columns == [time]):
        return []
    told = "This is one series, which fit treats like any other table."
    if season and search.chosen.spec.family.name != "seasonal":
        told += (
            f" On the test rows, repeating the last {season} scores {metric.label} "
            f"{amount(repeated)}, "
            f"{'no worse than' if beaten else 'against'} the model's {amount(tested)}."
        )
    given = {"target": dataset.task.target, "time": time, "horizon": None}
    message = f"{told} To continue it, use: {Option('forecast', given, is_command=True)}"
    return [Finding("series", (time,), message)]


def _repeat(search: Search, divided: Sequence[tuple[Dataset, Dataset]]) -> tuple[str | None, float]:
    """The season that validation favours, and the test score of repeating it."""
    family = next((family for family in search.ran() if family.name == "seasonal"), None)
    if family is None:
        return None, np.nan
    spec = search.best(family).spec
    try:
        predicted = [fit_spec(spec, train).predict(test.frame) for train, test in divided]
    except Unsuited:  # an early fold is shorter than the season
        return None, np.nan
    tests = Dataset.joined([test for _, test in divided])
    return spec.params["season"], search.validation.metric(tests, np.concatenate(predicted))
