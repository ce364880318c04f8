"""A fit's results in plain words."""

import math
from typing import Any

from glassfit.modeling.fitted import Fitted
from glassfit.modeling.results import Entry, Score
from glassfit.selection.metrics import METRICS

_PREPARATIONS = {
    "log_target": "log of the target",
    "log_inputs": "logs of skewed columns",
    "integer_categories": "whole numbers as categories",
}
_PARAMETERS = {
    "degree": "degree {}",
    "n_knots": "{} knots",
    "alpha": "ridge alpha = {:g}",
    "C": "C = {:g}",
    "n_neighbors": "k = {}",
    "weights": "{} weights",
    "smoothing": "smoothing {:g}",
    "form": "{}",
    "periods": "last {}",
}
_MODELS = {
    "baseline": ("the baseline, which always answers the mean", "the baseline, the class shares"),
    "recent": ("the mean of the latest rows", "the class shares of the latest rows"),
    "linear": ("a linear regression", "a logistic regression"),
    "perceptron": ("", "a perceptron"),
    "polynomial": ("a polynomial regression", "a polynomial logistic regression"),
    "spline": ("an additive spline regression", "an additive spline logistic regression"),
    "curve": ("a fitted curve", ""),
    "knn": ("an average of the nearest rows", "a vote of the nearest rows"),
    "mlp": ("a committee of neural networks",) * 2,
}


def number(value: float, digits: int = 4) -> str:
    """So many digits, but a large amount in full: 51,234 and not 5.123e+04."""
    if not math.isfinite(value):
        return "-"
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.{digits}g}"


def label(metric: str) -> str:
    return METRICS[metric].label if metric in METRICS else metric


def figure(metric: str, value: float, digits: int = 4) -> str:
    if metric in ("accuracy", "precision", "recall") and math.isfinite(value):
        return f"{value:.1%}"
    if metric in ("log_loss", "auc", "r2") and abs(value) < 100:
        return f"{value:.4f}"
    return number(value, digits)


def interval(metric: str, score: Score) -> str:
    return f"{figure(metric, score.lower)} to {figure(metric, score.upper)}"


def settings(params: dict[str, Any]) -> str:
    return ", ".join(
        _PREPARATIONS.get(name) or _PARAMETERS[name].format(value) for name, value in params.items()
    )


def model_name(entry: Entry, classes: bool) -> str:
    name = _MODELS[entry.name][classes]
    return f"{name} ({settings(entry.params)})" if entry.params else name


def task(fitted: Fitted) -> str:
    target, record = fitted.schema.target, fitted.record
    kind = f"classification, {len(target.classes)} classes" if target.classes else "regression"
    count = len(fitted.schema.features)
    return (
        f'Predicting "{target.name}" ({kind}) from {count:,} column{"s" * (count > 1)} '
        f"and {record.rows:,} rows."
    )


def verdict(fitted: Fitted) -> str:
    """Which model, how wrong it typically is, and how that compares with knowing nothing."""
    record, target = fitted.record, fitted.schema.target
    scores, baseline = record.assessment.scores, record.baseline
    chosen = f"The chosen model is {model_name(record.chosen, bool(target.classes))}."
    if target.classes:
        ours, theirs = (figure("accuracy", s["accuracy"].value) for s in (scores, baseline))
        return (
            f'{chosen} On rows it had not seen, it names the right "{target.name}" {ours} of the '
            f"time, against {theirs} for always answering the commonest class."
        )
    ours, theirs = (number(s["mae"].value, 3) for s in (scores, baseline))
    return (
        f'{chosen} On rows it had not seen, it misses "{target.name}" by {ours} on average, '
        f"against {theirs} for always answering the mean."
    )
