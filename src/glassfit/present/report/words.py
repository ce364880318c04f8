"""A fit's results in plain words."""

import math

from glassfit.core.diagnostics import counted
from glassfit.core.formatting import significant
from glassfit.core.remedies import option, spell
from glassfit.model.report import FitReport, Score
from glassfit.model.table_model import TableModel
from glassfit.selection.families import family
from glassfit.selection.family import ModelForm
from glassfit.selection.metrics import METRICS

_MEANINGS = {
    "mae": "is the average miss",
    "rmse": "is a typical miss in which large ones count for more",
    "mse": "is the average squared miss",
    "mape": "is the average miss as a share of the true value",
    "r2": "is the share of the variation that is explained",
    "deviance": "measures a miss against the spread to expect at that size, and 0 is perfect",
    "d2": "is the share by which it is below that of the plain guess at its best for these rows",
    "accuracy": "is the share of right answers",
    "log_loss": "punishes confident mistakes, and 0 is perfect",
    "auc": "is how often a row of a class is ranked above a row of another, and 0.5 is chance",
    "survival_loss": "is minus the log likelihood of when a row's event came, or that it had not",
    "concordance": "is how often the earlier of two rows had the higher risk, and 0.5 is chance",
    "brier": "is the average squared miss of the risk, with weights that make up for censoring",
    "pinball": "is the average miss of a quantile q, times q if too low and 1 − q if too high",
    "pinball_skill": "is the share by which that is below the loss of these rows' own quantiles",
    "precision": "is the share of flagged rows that are cases",
    "recall": "is the share of cases that are flagged",
}


def number(value: float, digits: int = 4) -> str:
    """Write a figure for a report, with a dash where there is none."""
    return significant(value, digits) if math.isfinite(value) else "-"


def share(value: float) -> str:
    """A small one is not rounded to nothing."""
    return f"{value:.0%}" if value >= 0.095 else f"{100 * value:.2g}%"


def label(metric: str) -> str:
    others = {"mape": "MAPE"}.get(metric, metric.replace("coverage_", "coverage of "))
    return METRICS[metric].label if metric in METRICS else others


def plain_guess(fitted: TableModel) -> str:
    """Return what the baseline of a fit by deviance answers."""
    exposure = fitted.schema.exposure
    return f'one flat rate per "{exposure.name}"' if exposure else "always answering the mean"


def glossary(fitted: TableModel) -> str:
    metrics = fitted.report.assessment.scores
    told = "; ".join(f"{label(name)} {_MEANINGS[name]}" for name in metrics if name in _MEANINGS)
    guess = plain_guess(fitted) if "deviance" in metrics else "which ignores every column"
    which = fitted.task.definition
    return f"The baseline is the plain guess, {guess}. Of the scores, {told}. {which}".strip()


def figure(metric: str, value: float, digits: int = 4) -> str:
    shares = ("accuracy", "precision", "recall", "mape", "d2", "pinball_skill", "coverage_")
    if metric.startswith(shares) and math.isfinite(value):
        return f"{value:.1%}"
    if (
        metric in ("log_loss", "auc", "r2", "survival_loss", "concordance", "brier")
        and abs(value) < 100
    ):
        return f"{value:.4f}"
    return number(value, digits)


def interval(metric: str, score: Score) -> str:
    return f"{figure(metric, score.lower)} to {figure(metric, score.upper)}"


def task(fitted: TableModel) -> str:
    columns, task = counted(len(fitted.schema.features), "column"), fitted.task
    return (
        f'Predicting "{task.target}" ({task.description}) from {columns} '
        f"and {fitted.report.rows:,} rows."
    )


def model(fitted: TableModel) -> str:
    """Which it is, and what it would cost to have one that can be read."""
    report = fitted.report
    name = f"{report.title} ({report.chosen.settings})" if report.chosen.settings else report.title
    if specified := report.specification:
        return f"The model is {name}, specified as {specified.formula}."
    if not report.leaderboard:
        return f"The model is {name}, as an estimator fitted it."
    costs = _cost_of_size(fitted) + _cost_of_reading(fitted)
    return f"The chosen model is {name}.{costs}{_passed_over(report)}"


def _cost_of_size(fitted: TableModel) -> str:
    report, metric = fitted.report, METRICS[fitted.report.metric]
    if not report.frontier or report.frontier[-1].terms <= report.chosen.params.get(
        "max_terms", math.inf
    ):
        return ""
    whole = report.frontier[-1]
    ours, theirs = (metric.shortfall(one.value) for one in (report.chosen, whole))
    beside = f"against a model with all the terms that the evidence supports, about {whole.terms}"
    if not ours > 1.0005 * theirs:
        return f" In the comparison that size costs nothing, {beside}."
    cost = f"{figure(metric.name, report.chosen.value)} for {figure(metric.name, whole.value)}"
    share = f"{ours / theirs - 1:.1%} in " if metric.sign > 0 and theirs else ""
    return f" In the comparison that size costs {share}{metric.label} ({cost}), {beside}."


def _passed_over(report: FitReport) -> str:
    best = report.leaderboard[0].name
    if best == report.chosen.name or family(best).form is not ModelForm.ROWS:
        return ""
    return spell(
        f' "{best}" scored better, but its file would hold the rows of the table. To have it all '
        f"the same, use {option.models(best)}."
    )


def _cost_of_reading(fitted: TableModel) -> str:
    if fitted.model.readable:
        return ""
    report = fitted.report
    tried = ((entry, family(entry.name)) for entry in report.leaderboard)
    best = next(
        (entry for entry, kind in tried if kind.form.readable and kind.form.reads_features), None
    )
    if best is None:
        return spell(f" It cannot be read; for a model that can, use {option.models('additive')}.")
    theirs, ours = (figure(report.metric, entry.value) for entry in (best, report.chosen))
    return spell(
        f" It cannot be read. The best model that can scored {label(report.metric)} {theirs} in "
        f"the comparison, against {ours}; to get it, use {option.models(best.name)}."
    )


def why_chosen(fitted: TableModel) -> str:
    """A file that doesn't say was chosen by the one-standard-error rule."""
    if fitted.report.choice:
        return fitted.report.choice
    names, chosen = [entry.name for entry in fitted.report.leaderboard], fitted.report.chosen.name
    best = next(name for name in names if name == chosen or family(name).form is not ModelForm.ROWS)
    if best == chosen:
        return "No other family scored better, and no other setting by over a standard error."
    if family(best).form.readable or not fitted.model.readable:
        return "It is the simplest that trails the best by under a standard error of their gap."
    return (
        f'"{best}" cannot be read, and was not clearly better. Of the models that can, this is '
        "the simplest that trails the best by under a standard error of their gap."
    )
