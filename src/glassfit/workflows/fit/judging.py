"""Which metric a fit is judged by and, for a deviance, whose."""

from dataclasses import replace

import numpy as np

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option
from glassfit.model.tasks.deviance import POWERS, DevianceRegression
from glassfit.selection.dataset import Dataset
from glassfit.selection.families.additive.distributions import logged_distribution, pilot_means
from glassfit.selection.metrics import METRICS, Metric
from glassfit.stats.distributions import DISTRIBUTIONS
from glassfit.stats.tweedie_power import estimated_power
from glassfit.workflows.fit.options import FitOptions
from glassfit.workflows.fit.sampling import Sample

# Past this standard deviation, as a multiple of the mean, a few large amounts make up a squared
# error and hide every effect. It takes so many rows to be sure of that, unless most are 0.
LONG_TAIL, FEWEST_ROWS = 1.5, 200


def with_deviance(sample: Sample, test: Dataset | None, options: FitOptions) -> Sample:
    """Return the sample with a task that has a deviance, if one is asked for or called for."""
    dataset, scan = sample.dataset, sample.scan
    asked = options.metric == "deviance" or options.exposure or options.family != "auto"
    if not (
        dataset.task.predicts_mean and (asked or _is_long_tailed(dataset, scan.least, options))
    ):
        return sample
    least = scan.least if test is None else min(scan.least, test.y.min())
    task = DevianceRegression(dataset.task.column, power=_power(dataset, least, options.family))
    scan = replace(scan, schema=replace(scan.schema, task=task))
    return replace(sample, scan=scan, dataset=replace(dataset, task=task))


def _power(dataset: Dataset, least: float, family: str) -> float:
    """Return that of the distribution or, if it has no deviance at `least`, of one that has."""
    if least < 0:
        return POWERS["gaussian"]
    name = logged_distribution(dataset, least) if family == "auto" else family
    if name == "tweedie" or not (least or DISTRIBUTIONS[name].admits_zero):
        return _tweedie_power(dataset)
    return POWERS[name]


def _is_long_tailed(dataset: Dataset, least: float, options: FitOptions) -> bool:
    """Without the additive model no family has a log link, and the deviance would suit none."""
    free = options.metric is None and options.transform == "auto" and not dataset.is_share
    zeros = np.average(dataset.y == 0, weights=dataset.w)
    additive = not options.models or "additive" in options.models
    if not (free and additive and least >= 0):
        return False
    y = dataset.y / dataset.y.max()  # or a square may overflow
    return bool((len(y) >= FEWEST_ROWS or zeros > 0.5) and y.std() > LONG_TAIL * y.mean())


def _tweedie_power(dataset: Dataset) -> float:
    rows, means = pilot_means(dataset, "tweedie")
    return round(estimated_power(rows.y, means, rows.weights), 2)


def metric_for(dataset: Dataset, options: FitOptions) -> Metric:
    suitable, reason = dataset.task.metrics, f"this is {dataset.task.name}"
    if "perceptron" in (options.models or ()) and "accuracy" in suitable:
        suitable, reason = ("accuracy",), "a perceptron gives no probabilities"
    if (asked := options.metric) is not None and asked not in suitable:
        others = ", ".join(name for name in suitable if name not in ("d2", "pinball_skill"))
        raise GlassfitError(f"{option.metric(asked)} won't do, since {reason}. Use {others}.")
    return METRICS[asked or suitable[0]]
