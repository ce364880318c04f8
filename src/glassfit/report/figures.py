"""The charts of a fit's report."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from glassfit.model.report import Assessment, Effect, ErrorCurve, FitReport
from glassfit.model.tasks.task import Task
from glassfit.report.charts import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    Chart,
    axis,
    bars,
    error_bars,
    guide,
    heatmap,
    line,
    points,
)
from glassfit.report.sections import drawn_classes
from glassfit.report.words import label

MOST_BARS = 20
MOST_LINES = 4
MOST_CLASSES = 40
DOTTED = {"mode": "lines+markers"}


def leaderboard(report: FitReport) -> Chart:
    entries = [*report.leaderboard, *([report.yardstick] if report.yardstick else [])]
    omitted = ""
    others = [entry for entry in entries if entry.name != "baseline"]
    width = np.ptp(
        [entry.value + side * entry.stderr for entry in others or entries for side in (-1, 1)]
    )
    if others and np.ptp([entry.value for entry in entries]) > 4 * width:
        entries, omitted = others, " The baseline is far off this scale."
    colours = [
        ORANGE if entry.name == report.chosen.name else GREY if entry is report.yardstick else BLUE
        for entry in entries
    ]
    dots = points(
        [entry.value for entry in entries],
        [entry.name for entry in entries],
        colour=colours,
        error_x=error_bars([entry.stderr for entry in entries]),
        marker={"size": 11},
    )
    return Chart(
        "Validation score",
        [dots],
        x=label(report.metric),
        y=axis(type="category", autorange="reversed"),
        note=f"Bars show one standard error. The chosen model is orange.{omitted}",
        height=100 + 32 * len(entries),
    )


def error_curve(curve: ErrorCurve, metric: str) -> Chart:
    title = "Learning curve" if curve.varied == "rows" else "Complexity"
    wide = curve.values[-1] > 6 * curve.values[0]
    ticks = curve.values[:: 1 + len(curve.values) // 7]
    return Chart(
        f"{title}: {curve.family}",
        [
            line(curve.values, curve.training, "training", GREY, **DOTTED),
            line(curve.values, curve.validation, "validation", BLUE, **DOTTED),
        ],
        x=axis(
            curve.label,
            type="log" if wide else "linear",
            tickvals=ticks,
            ticktext=[f"{t:g}" for t in ticks],
        ),
        y=label(metric),
        height=280,
    )


def regression(assessment: Assessment, name: str) -> list[Chart]:
    actual, predicted = assessment.actual, assessment.predicted
    ends = [min(actual.min(), predicted.min()), max(actual.max(), predicted.max())]
    across = [predicted.min(), predicted.max()]
    sampled = f" A random {len(actual):,} rows are drawn." * (len(actual) < assessment.rows)
    return [
        Chart(
            "Predicted against actual",
            [points(predicted, actual), guide(ends, ends)],
            x=f"predicted {name}",
            y=f"actual {name}",
            note=f"A perfect model would lie on the dashed line.{sampled}",
        ),
        Chart(
            "Residuals",
            [points(predicted, actual - predicted), guide(across, [0, 0])],
            x=f"predicted {name}",
            y="actual − predicted",
            note="A curve means a missed pattern; a fan means that some rows are harder.",
        ),
    ]


def confusion(counts: np.ndarray, classes: tuple[str, ...]) -> Chart:
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:MOST_CLASSES])
    names, counts = [classes[k] for k in shown], counts[np.ix_(shown, shown)]
    written = {"texttemplate": "%{z}"} if len(names) <= 12 else {}
    return Chart(
        "Confusion matrix",
        [heatmap(counts, x=names, y=names, **written)],
        x=axis("predicted", type="category", dtick=1),
        y=axis("actual", type="category", autorange="reversed", dtick=1),
        note="Rows on the diagonal were predicted rightly."
        + f" The {len(names)} commonest classes are shown." * (len(names) < len(classes)),
        height=max(340, 18 * len(names)),
    )


def roc(curves: dict[str, np.ndarray]) -> Chart:
    lines = [line(xy[0], xy[1], name, PALETTE[i]) for i, (name, xy) in enumerate(curves.items())]
    return Chart(
        "ROC curve",
        [*lines, guide([0, 1], [0, 1])],
        x="false positive rate",
        y="true positive rate",
        note="The nearer the top left, the better the ranking. Chance is dashed.",
    )


def calibration(bins: np.ndarray, task: Task) -> Chart:
    of = "the predicted class" if task.positive is None else task.classes[task.positive]
    return Chart(
        "Calibration",
        [line(bins[:, 0], bins[:, 1], **DOTTED), guide([0, 1], [0, 1])],
        x="stated probability",
        y="how often it was so",
        note=f"For {of}. Probabilities that can be taken at their word lie on the dashed line.",
    )


def importance(report: FitReport) -> Chart:
    shown = report.effects[:MOST_BARS]
    lengths, names = [e.importance for e in shown], [e.column for e in shown]
    spread = error_bars([effect.stderr for effect in shown])
    return Chart(
        "Importance",
        [bars(lengths, names, orientation="h", error_x=spread)],
        x=f"harm to the {label(report.metric)} when shuffled",
        y=axis(type="category", autorange="reversed"),
        height=100 + 26 * len(shown),
    )


def effects(report: FitReport, task: Task, kinds: Mapping[str, str]) -> list[Chart]:
    """All on one scale, so that a slight effect looks slight."""
    drawn = [(e, e.predictions) for e in report.effects if e.predictions is not None]
    heights = np.concatenate([p[:, drawn_classes(e, task, MOST_LINES)].ravel() for e, p in drawn])
    margin = np.ptp(heights) / 12 or 1e-3 * (1 + abs(heights[0]))
    limits = [heights.min() - margin, heights.max() + margin]
    scale = axis("probability" if task.classes else task.target, range=limits)
    return [replace(_effect(e, p, task, kinds[e.column]), y=scale) for e, p in drawn]


def _effect(drawn: Effect, predictions: np.ndarray, task: Task, kind: str) -> Chart:
    draw, more = (points, {}) if kind == "category" else (line, DOTTED)
    ticks = drawn.values if kind == "number" and len(drawn.values) <= 5 else None
    traces = [
        draw(
            drawn.values,
            predictions[:, k],
            task.classes[k] if task.classes else "",
            PALETTE[k % len(PALETTE) if len(task.classes) <= len(PALETTE) else i],
            **more,
        )
        for i, k in enumerate(drawn_classes(drawn, task, MOST_LINES))
    ]
    return Chart(
        drawn.column,
        traces,
        x=axis(type={"number": "linear"}.get(kind, kind), tickvals=ticks),
        height=260,
    )
