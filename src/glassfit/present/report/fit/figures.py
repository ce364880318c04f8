"""The charts of a fit's report. Each says what it leaves out."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from glassfit.core.diagnostics import counted
from glassfit.core.disclosure import FEWEST_ROWS
from glassfit.core.formatting import amount
from glassfit.model.report import Assessment, Entry, ErrorCurve, FitReport
from glassfit.model.table_model import TableModel
from glassfit.model.tasks.task import Task
from glassfit.predict.account import Account, Driver
from glassfit.predict.effects import BACKGROUND_ROWS
from glassfit.predict.groups import GRID
from glassfit.present.explain import drivers
from glassfit.present.explain.units import quoted
from glassfit.present.report.charts import (
    BLUE,
    DAY,
    GREY,
    ORANGE,
    SYMBOLS,
    Bars,
    Chart,
    ChartAxis,
    Dots,
    Heatmap,
    Mark,
    Polyline,
    guide,
    hue,
)
from glassfit.present.report.words import figure, label
from glassfit.selection.metrics import METRICS
from glassfit.tables.table import Column

MOST_BARS = 20
MOST_TIPS = 60  # dots, the furthest out, that show their values under the pointer
MOST_LINES = 4
MOST_CLASSES = 30
MOST_WRITTEN = 12  # classes whose counts fit in their cells


def class_colour(task: Task, k: int) -> str:
    """The same in every chart. Of two classes only one is ever drawn."""
    return hue(k) if len(task.classes) > 2 else BLUE


def score_axis(metric: str) -> ChartAxis:
    better = "lower" if METRICS[metric].sign > 0 else "higher"
    return ChartAxis(f"{label(metric)} ({better} is better)", percent=metric == "accuracy")


def leaderboard(report: FitReport) -> Chart:
    entries = [*report.leaderboard, *([report.yardstick] if report.yardstick else [])]
    note = "Bars show one standard error. The chosen model is orange"
    note += ", and the yardstick grey." if report.yardstick else "."
    others = [e for e in entries if e.name != "baseline" or e.name == report.chosen.name]
    width = np.ptp([entry.value + side * entry.stderr for entry in others for side in (-1, 1)])
    if np.ptp([entry.value for entry in entries]) > 4 * width:
        entries, note = others, f"{note} The baseline is far off this scale, and is left out."
    colours = [
        ORANGE if entry.name == report.chosen.name else GREY if entry is report.yardstick else BLUE
        for entry in entries
    ]
    dots = Dots(
        [entry.value for entry in entries],
        [entry.name for entry in entries],
        colour=colours,
        error=[entry.stderr for entry in entries],
        size=11,
        tips=[f"{entry.name}: {figure(report.metric, entry.value)}" for entry in entries],
    )
    down = ChartAxis(kind="category", reversed=True)
    return Chart(
        "Validation score", [dots], score_axis(report.metric), down, note, 70 + 30 * len(entries)
    )


def error_curve(curve: ErrorCurve, report: FitReport) -> Chart:
    title = "Learning curve" if curve.varied == "rows" else "Complexity"
    order = np.argsort(curve.values)
    x, training, validation = curve.values[order], curve.training[order], curve.validation[order]
    listed = next(entry for entry in report.leaderboard if entry.name == curve.family)
    mark, note = _as_listed(curve, listed, report.metric)
    logged = 0 < 6 * x[0] < x[-1]
    return Chart(
        f"{title}: {curve.family}",
        [
            Polyline(x, training, "training", GREY, dots=True, dash="dot"),
            Polyline(x, validation, "validation", BLUE, dots=True),
            mark,
        ],
        x=ChartAxis(
            curve.label + (", log scale" if logged else ""),
            kind="log" if logged else "linear",
            least_step=1 if (x % 1 == 0).all() else 0,
        ),
        y=score_axis(report.metric),
        note=note,
        height=260,
    )


def _as_listed(curve: ErrorCurve, listed: Entry, metric: str) -> tuple[Mark, str]:
    """The leaderboard's score: a point of the curve, or a level if its setting is not on it."""
    told = f"The leaderboard's {figure(metric, listed.value)}"
    told += f" ({listed.settings})" if listed.settings else ""
    at = curve.values.max() if curve.varied == "rows" else listed.params.get(curve.varied, np.nan)
    if ((curve.values == at) & np.isclose(curve.validation, listed.value, atol=0)).any():
        ring = Dots([at], [listed.value], "", ORANGE, symbol="circle-open", size=16, edge_width=3)
        return ring, f"{told} is ringed."
    ends = [curve.values.min(), curve.values.max()]
    level = Polyline(ends, [listed.value] * 2, colour=ORANGE, dash="dash")
    return level, f"{told} is the dashed level: it is not one of these fits."


def regression(assessment: Assessment, name: str) -> list[Chart]:
    actual, predicted = assessment.actual, assessment.predicted
    ends = [min(actual.min(), predicted.min()), max(actual.max(), predicted.max())]
    across = [predicted.min(), predicted.max()]
    sampled, tips = _sampled(assessment), [""] * len(actual)
    for i in np.argsort(-np.abs(actual - predicted))[:MOST_TIPS].tolist():
        tips[i] = f"predicted about {amount(predicted[i])}, actual about {amount(actual[i])}"
    return [
        Chart(
            "Predicted against actual",
            [Dots(predicted, actual, tips=tips), guide(ends, ends)],
            x=f"predicted {name}",
            y=f"actual {name}",
            note=f"A perfect model would lie on the dashed line.{sampled}",
        ),
        Chart(
            "Residuals",
            [Dots(predicted, actual - predicted, tips=tips), guide(across, [0, 0])],
            x=f"predicted {name}",
            y="actual − predicted",
            note=f"A curve means a missed pattern; a fan means that some rows are harder.{sampled}",
        ),
    ]


def _sampled(assessment: Assessment) -> str:
    drawn, rows = len(assessment.actual), assessment.rows
    return f" A random {drawn:,} of the {rows:,} rows are drawn." if drawn < rows else ""


def amounts_over_time(found: Assessment, target: str, time: Column | None) -> list[Chart]:
    if found.periods is not None:
        note = f" Each point is the mean of {FEWEST_ROWS} rows or more."
        return _over_time(time, found.periods, ChartAxis(target), note)
    if found.times is None:
        return []
    tied = len(np.unique(found.times)) < len(found.times)
    note = (" Rows of the same time are averaged." if tied else "") + _sampled(found)
    return _over_time(time, [found.times, found.actual, found.predicted], ChartAxis(target), note)


def shares_over_time(found: Assessment, task: Task, time: Column | None) -> list[Chart]:
    if found.times is None:
        return []
    up, colour = ChartAxis("share of right answers", percent=True), BLUE
    if task.positive is not None:
        up = ChartAxis(f"share that is {quoted(task.classes[task.positive])}", percent=True)
        colour = class_colour(task, task.positive)
    note = " Each point is the mean of a stretch of time."
    return _over_time(time, [found.times, found.actual, found.predicted], up, note, colour)


def _over_time(
    time: Column | None, series: Iterable[np.ndarray], up: ChartAxis, note: str, colour: str = BLUE
) -> list[Chart]:
    """`series` has the times, the actual values and the predicted ones."""
    if time is None:
        return []
    when, *values = series
    times, at, rows = np.unique(when, return_inverse=True, return_counts=True)
    actual, predicted = (np.bincount(at, y) / rows for y in values)
    x, dated = times * (DAY if time.kind == "date" else 1), time.kind == "date"
    note = f"The model had not seen these rows.{note}"
    few, width = (True, 2.5) if len(x) <= 40 else (False, 1.8)
    lines = [
        Polyline(x, actual, "actual", GREY, dots=few, width=width),
        Polyline(x, predicted, "predicted", colour, dots=few, width=width),
    ]
    along = ChartAxis(time.name, kind="date" if dated else "linear")
    return [Chart("Actual and predicted over time", lines, along, up, note)]


def confusion(counts: np.ndarray, classes: tuple[str, ...], case: str = "row") -> Chart:
    note = f"{case.capitalize()}s on the diagonal were predicted rightly."
    mistakes = counts - np.diag(np.diag(counts))
    if most := int(mistakes.max()):
        actual, taken = (quoted(classes[k]) for k in divmod(int(mistakes.argmax()), len(classes)))
        note += f" No mistake is commoner than taking {actual} for {taken}: {counted(most, case)}."
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:MOST_CLASSES])
    if len(shown) < len(classes):
        note += f" The {len(shown)} commonest of {len(classes):,} classes are shown."
    down = across = [classes[k] for k in shown]
    title, counts = "predicted", counts[np.ix_(shown, shown)]
    if (
        len(across) * max(map(len, across)) > 30 and max(map(len, across)) > 2
    ):  # too long to stand side by side
        across, title = [str(i + 1) for i in range(len(down))], "predicted, numbered as at the left"
        down = [f"{number}. {name}" for number, name in zip(across, down, strict=True)]
    few = len(down) <= MOST_WRITTEN
    figures = [[f"{n:,.0f}" if n or few else "" for n in row] for row in counts]
    key = [] if few else [(end, amount(end)) for end in (0.0, float(counts.max()))]
    cells = Heatmap(counts, across, down, low=0, labels=figures, key=key)
    return Chart(
        "Confusion matrix",
        [cells],
        x=ChartAxis(title, kind="category", grid=False),
        y=ChartAxis("actual", kind="category", reversed=True, grid=False),
        note=note,
    )


def roc(curves: dict[str, np.ndarray], task: Task) -> Chart:
    note = "The nearer the top left, the better the ranking. Chance is dashed."
    if len(task.classes) > max(len(curves), 2):
        which = (
            "The positive class is"
            if task.positive is not None
            else f"The {len(curves)} commonest are"
        )
        note += f" {which} drawn, of {len(task.classes):,} classes."
    colours = (class_colour(task, task.classes.index(name)) for name in curves)
    lines = [
        Polyline(xy[0], xy[1], name, c)
        for (name, xy), c in zip(curves.items(), colours, strict=True)
    ]
    return Chart(
        "ROC curve",
        [guide([0, 1], [0, 1]), *lines],
        x=ChartAxis("other rows flagged (false positive rate)", percent=True),
        y=ChartAxis("cases found (true positive rate)", percent=True),
        note=note,
    )


def calibration(bins: np.ndarray, task: Task) -> Chart:
    of, colour = "the predicted class", GREY
    if task.positive is not None:
        of, colour = quoted(task.classes[task.positive]), class_colour(task, task.positive)
    return Chart(
        "Calibration",
        [guide([0, 1], [0, 1]), Polyline(bins[:, 0], bins[:, 1], colour=colour, dots=True)],
        x=ChartAxis("stated probability", percent=True),
        y=ChartAxis("how often it was so", percent=True),
        note=f"For {of}. Probabilities that can be taken at their word lie on the dashed line.",
    )


def importance(fitted: TableModel) -> Chart:
    every, metric = Account(fitted).drivers, label(fitted.report.metric)
    shown, readable = every[:MOST_BARS], fitted.model.readable
    lengths, names = [one.importance for one in shown], [one.name for one in shown]
    note = "How much worse the model does on unseen rows when a column's values are shuffled."
    if readable:
        note = "How far each typically moves a row from the base: a standard deviation."
    if len(shown) < len(every):
        note += f" The top {len(shown)} of {len(every):,} are shown."
    spread = None if readable else [one.stderr for one in shown]
    return Chart(
        "Importance",
        [Bars(lengths, names, horizontal=True, error=spread)],
        x=f"change in {fitted.scale.gauge}" if readable else f"harm to the {metric} when shuffled",
        y=ChartAxis(kind="category", reversed=True),
        note=note,
        height=70 + 24 * len(shown),
    )


def about_effects(fitted: TableModel) -> str:
    every = Account(fitted).drivers
    drawn = sum(one.predictions is not None for one in every)
    some = f" The top {drawn} of {len(every):,} columns are drawn." if drawn < len(every) else ""
    return (
        f"Each chart shows the average prediction for up to {BACKGROUND_ROWS} training rows, "
        f"picked to stand for the table, when all are given that value. A number with over {GRID} "
        f"values is followed through the middle 96% of the rows.{some}"
    )


def effects(fitted: TableModel, scale: ChartAxis) -> list[Chart]:
    """All on one scale, so that a slight effect looks slight."""
    task, kinds = fitted.task, {column.name: column.kind for column in fitted.schema.features}
    drawn = [(e, e.predictions) for e in Account(fitted).drivers if e.predictions is not None]
    if not drawn:
        return []
    shown = [p[:, drivers.drawn_classes(e, task, MOST_LINES)].ravel() for e, p in drawn]
    heights = np.concatenate(shown)
    margin = np.ptp(heights) / 12 or 1e-3 * (1 + abs(heights[0]))
    limits = [heights.min() - margin, heights.max() + margin]
    charts = []
    for effect, predictions in drawn:
        chart = _effect(effect, predictions, task, kinds[effect.name], replace(scale, range=limits))
        told = drivers.sentence(fitted, effect) or "It does not move the prediction."
        charts.append(replace(chart, note=told + chart.note))
    return charts


def _effect(effect: Driver, y: np.ndarray, task: Task, kind: str, scale: ChartAxis) -> Chart:
    classes, x = (
        drivers.drawn_classes(effect, task, MOST_LINES),
        [value for (value,) in effect.values],
    )
    marks: list[Mark] = []
    for k in classes:
        name, colour = (*task.classes, "")[k], class_colour(task, k)
        symbol = SYMBOLS[k % len(SYMBOLS) if len(classes) > 1 else 0]
        if kind in ("number", "date"):
            marks.append(Polyline(x, y[:, k], name, colour, symbol=symbol, dots=True))
        else:
            marks.append(Dots(y[:, k], x, name, colour, symbol=symbol))
    note = ""
    if len(task.classes) > max(len(classes), 2):
        which = (
            "The positive class is"
            if len(classes) == 1
            else f"The {len(classes)} that it moves most are"
        )
        note = f" {which} drawn, of {len(task.classes):,} classes."
    if kind not in ("number", "date"):
        return Chart(
            effect.name, marks, scale, ChartAxis(kind="category", reversed=True), note, 240
        )
    ticks = x if kind == "number" and len(x) <= 5 else None
    return Chart(effect.name, marks, ChartAxis(ticks=ticks), scale, note, 240)
