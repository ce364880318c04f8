"""A fit's results in plain words."""

import math

from glassfit.diagnostics import counted
from glassfit.families import family
from glassfit.model.report import Score
from glassfit.model.table_model import TableModel
from glassfit.selection.metrics import METRICS


def number(value: float, digits: int = 4) -> str:
    """So many digits, but a large amount in full: 51,234 and not 5.123e+04."""
    if not math.isfinite(value):
        return "-"
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.{digits}g}"


def label(metric: str) -> str:
    return METRICS[metric].label if metric in METRICS else {"mape": "MAPE"}.get(metric, metric)


def figure(metric: str, value: float, digits: int = 4) -> str:
    if metric in ("accuracy", "precision", "recall", "mape") and math.isfinite(value):
        return f"{value:.1%}"
    if metric in ("log_loss", "auc", "r2") and abs(value) < 100:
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


def verdict(fitted: TableModel) -> str:
    """Which model, how wrong it typically is, and how that compares with knowing nothing."""
    report, task, metric = fitted.report, fitted.task, fitted.task.headline[0]
    name = f"{report.title} ({report.chosen.settings})" if report.chosen.settings else report.title
    compared = (report.assessment.scores, report.baseline)
    ours, theirs = (figure(metric, scores[metric].value, digits=3) for scores in compared)
    how = task.verdict.format(target=task.target, ours=ours, theirs=theirs)
    if specified := report.specification:
        name += f", specified as {specified.formula}"
        return f"The model is {name}. On {report.testing}, it {how}."
    return (
        f"The chosen model is {name}. On rows it had not seen, it {how}.{_cost_of_reading(fitted)}"
    )


def _cost_of_reading(fitted: TableModel) -> str:
    if fitted.model.readable:
        return ""
    report = fitted.report
    tried = ((entry, family(entry.name)) for entry in report.leaderboard)
    best = next((entry for entry, kind in tried if kind.readable and kind.reads_features), None)
    if best is None:
        return " It cannot be read; for a model that can, use --models additive."
    theirs, ours = (figure(report.metric, entry.value) for entry in (best, report.chosen))
    return (
        f" It cannot be read. The best model that can scored {label(report.metric)} {theirs} in "
        f"the comparison, against {ours}; to get it, use --models {best.name}."
    )


def why_chosen(fitted: TableModel) -> str:
    best = fitted.report.leaderboard[0].name
    if best == fitted.report.chosen.name:
        return "It scored best."
    if family(best).readable or not fitted.model.readable:
        return "It is the simplest within a standard error of the best."
    return (
        f'"{best}" cannot be read, and was not clearly better. Of the models that can, this is '
        "the simplest within a standard error of the best."
    )
