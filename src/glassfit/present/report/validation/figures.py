"""The charts of a validation: calibration, and the curves that its task gives."""

from collections.abc import Callable

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.model.tasks.quantiles import Quantiles
from glassfit.present.report.charts import BLUE, ORANGE, Chart, ChartAxis, Dots, Polyline, guide
from glassfit.present.report.fit.tasks.quantiles import coverage_chart
from glassfit.present.report.validation.segments import subject
from glassfit.workflows.validate.validation import ValidationResult


def charts(found: ValidationResult) -> list[Chart]:
    curves = (_CURVES[name](found, curve) for name, curve in found.curves.items())
    return [*_calibration(found), *curves]


def _calibration(found: ValidationResult) -> list[Chart]:
    bands = [one for one in found.segmenter.by_prediction().segments if not one.too_few]
    if len(bands) < 2:  # as for a quantile, under which every row is as likely to be
        return []
    means = [[b.expected, b.actual.value, b.actual.lower, b.actual.upper] for b in bands]
    expected, actual, lower, upper = np.transpose(means) / [one.exposure for one in bands]
    shares, span = found.segmenter.outcomes.are_shares, [expected.min(), expected.max()]
    ends = np.c_[lower, upper, np.full(len(bands), np.nan)].ravel()
    chart = Chart(
        f"Calibration: {subject(found)}",
        [guide(span, span), Polyline(expected.repeat(3), ends, width=1.5), Dots(expected, actual)],
        ChartAxis("expected", percent=shares),
        ChartAxis("actual", percent=shares),
        "Each dot is a band of rows with like predictions, with its 95% interval. Where the "
        "predictions are true, it lies on the dashed line.",
    )
    return [chart]


def _against_chance(title: str, curve: Floats, across: str, up: str, note: str) -> Chart:
    x, y = (ChartAxis(name, percent=True, range=[0, 1]) for name in (across, up))
    return Chart(title, [guide([0, 1], [0, 1]), Polyline(curve[0], curve[1])], x, y, note)


def _roc(found: ValidationResult, curve: Floats) -> Chart:
    note = "Gini is twice the area above the dashed line, and KS the greatest height above it."
    return _against_chance("ROC curve", curve, "false positive rate", "true positive rate", note)


def _lorenz(found: ValidationResult, curve: Floats) -> Chart:
    rows = found.rows
    across = f"share of {rows.exposure or 'the rows'}, from the lowest prediction"
    note = "The more it sags, the better the rows are told apart. Gini is twice the sag's area."
    return _against_chance("Lorenz curve", curve, across, f"share of {rows.task.target}", note)


def _decision(found: ValidationResult, curve: Floats) -> Chart:
    thresholds, own, everyone = curve
    top = max(own.max(), everyone.max(), 1e-6)
    useful = thresholds <= min(thresholds[own > top / 50].max(initial=0.05) * 1.2, 1)
    lines = [
        Polyline(thresholds[useful], np.where(y < -top / 10, np.nan, y)[useful], name, colour)
        for y, name, colour in [(own, "by the model", BLUE), (everyone, "on every row", ORANGE)]
    ]
    return Chart(
        "Decision curve",
        [*lines, guide(thresholds[useful][[0, -1]], [0, 0], "on none")],
        ChartAxis("threshold", percent=True),
        ChartAxis("net benefit of acting", range=[-top / 10, top * 1.08]),
        "Net benefit is the share of true positives, less that of false ones times the threshold's "
        "odds. The model is worth using at the thresholds where its line is highest.",
    )


def _coverage(found: ValidationResult, bands: Floats) -> Chart:
    assert isinstance(found.rows.task, Quantiles)
    return coverage_chart(found.rows.task, bands)


_CURVES: dict[str, Callable[[ValidationResult, Floats], Chart]] = {
    "roc": _roc,
    "lorenz": _lorenz,
    "decision": _decision,
    "coverage": _coverage,
}
