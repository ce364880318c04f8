"""How a report tells of a model of the time to an event."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.model.profile import Waterfall
from glassfit.model.report import Assessment
from glassfit.model.tasks.event import TimeToEvent
from glassfit.model.terms.view import CurveView, LevelsView, PairView, TermView
from glassfit.present.explain import contents
from glassfit.present.explain.periods import (
    OverTime,
    against_commonest,
    quartiles,
    ratio,
)
from glassfit.present.explain.terms import term_summaries
from glassfit.present.explain.units import knot_names
from glassfit.present.report import charts
from glassfit.present.report.charts import Chart, ChartAxis, Mark, Polyline, guide
from glassfit.present.report.fit.tasks.presenter import Bars, Presenter
from glassfit.present.report.page import Block, Meters, Prose, Row, TableBlock
from glassfit.selection.confidence import Z

MOST_CHANGING = 3  # effects that change over time, which a summary tells of
FEWEST_FOLLOWED = 5  # rows, below which a Kaplan–Meier curve is not drawn
MISCALIBRATED = 0.05  # how far the mean risk may be from the observed one without remark
_GROUP_NAMES = {
    1: ["all rows"],
    2: ["lower risk", "higher risk"],
    3: ["lowest risk", "middle risk", "highest risk"],
    4: ["lowest risk", "lower middle", "upper middle", "highest risk"],
}


class EventPresenter(Presenter):
    measure = "its concordance"
    slight = 0.002  # most of the log loss is the chance of when an event comes, which none can tell

    @property
    def _task(self) -> TimeToEvent:
        assert isinstance(self.fitted.task, TimeToEvent)
        return self.fitted.task

    def figure(self, value: float) -> str:
        return f"{value:.1%}" if np.isfinite(value) else "-"

    def against_guess(self, ours: str, theirs: str) -> str:
        return (
            f"tells which of two rows has the event first {ours} of the time (its "
            f"concordance), against {theirs} for giving every row the same risk"
        )

    def meters(self, bars: Bars) -> Meters:
        return Meters("Pairs of rows put in the right order (longer is better)", bars, 1.0)

    def doubt(self) -> tuple[str, str] | None:
        if (curves := self.fitted.report.assessment.curves) is None:
            return None
        task, rows = self._task, curves[:, 2, 0]
        predicted, observed, followed = curves[:, :, task.shown + 1].T
        predicted, observed = (x @ rows / rows.sum() for x in (predicted, observed))
        noise = np.sqrt(observed * (1 - observed) / max(followed.sum(), 1))
        if not abs(predicted - observed) > max(MISCALIBRATED, 3 * noise):
            return None
        text = (
            f"On rows it had not seen, it put {task.subject(task.shown)} at {predicted:.0%} on "
            f"average, and the Kaplan–Meier estimate is {observed:.0%}."
        )
        return f"its risks run {'high' if predicted > observed else 'low'}", text

    def answers(self) -> list[tuple[str, int]]:
        task = self._task
        columns = dict.fromkeys([task.shown, task.shown // 2, task.width - 1])
        return [(f"Risk of the event by {task.when(task.cuts[k])}", k) for k in columns]

    def _changing(self) -> list[tuple[str, OverTime]]:
        return [(s.term.title, s.over_time) for s in term_summaries(self.fitted) if s.over_time]

    def also_matters(self) -> list[tuple[str, str]]:
        return [(title, one.sentence) for title, one in self._changing()[:MOST_CHANGING]]

    def effects(self) -> list[Block]:
        return [*self._ratios(), *self._ratios_by_period()]

    def _ratios_by_period(self) -> list[Block]:
        rows = [
            [one.view.axes[0].label, compared, *map(ratio, logs)]
            for _, one in self._changing()
            for compared, logs in one.contrasts
        ]
        periods = self.fitted.scale.periods
        header, align = ["column", "comparing", *periods], "<<" + ">" * len(periods)
        told = (
            "Each is the column's own term with its pair with time, and holds through its period. "
            "They are smoothed toward one another, so the true change may be greater. A pair has "
            "no standard errors, so they have no intervals."
        )
        table = TableBlock(header, rows, align, "Hazard ratios that change over time:")
        return [table, Prose(told)] if rows else []

    def _ratios(self) -> list[Block]:
        summaries = term_summaries(self.fitted)
        views = [(one.term, one.term.view()) for one in summaries]
        paired = {name for t, view in views if isinstance(view, PairView) for name in t.columns}
        rows = [
            [term.title + (" *" if paired & set(term.columns) else ""), *cells]
            for term, view in views
            for cells in _hazard_ratios(view)
        ]
        told = (
            "Each ratio holds the other columns fixed, and is shrunk toward 1. The intervals are "
            "approximate, as the same rows chose the terms."
        )
        if any(row[0].endswith(" *") for row in rows):
            told += " A ratio marked * is an average: it varies with time or with another column."
        header = ["column", "comparing", "hazard ratio", "95% interval"]
        return [TableBlock(header, rows, "<<>>", "Hazard ratios:"), Prose(told)] if rows else []

    def charts(self, found: Assessment) -> list[Block]:
        if found.curves is None or found.calibration is None:
            return []
        return [Row([self._kaplan_meier(found.curves), self._calibration(found.calibration)])]

    def _kaplan_meier(self, curves: Floats) -> Chart:
        task, marks = self._task, list[Mark]()
        times = np.append(0, task.cuts)
        for k, (name, curve) in enumerate(zip(_GROUP_NAMES[len(curves)], curves, strict=True)):
            predicted, observed, followed = curve
            observed = np.where(followed >= FEWEST_FOLLOWED, observed, np.nan)
            marks.append(Polyline(times, 1 - observed, name, charts.hue(k), dots=True, dot_size=4))
            marks.append(Polyline(times, 1 - predicted, "", charts.hue(k), dash="dash", width=1.5))
        return Chart(
            "Kaplan–Meier curves, by predicted risk",
            marks,
            x=task.target,
            y=ChartAxis("share still free of the event", percent=True),
            note=(
                "Dots are Kaplan–Meier estimates, for as long as a group has "
                f"{FEWEST_FOLLOWED} rows left. Dashed lines are what the model predicted."
            ),
        )

    def _calibration(self, points: Floats) -> Chart:
        task, (predicted, observed, _) = self._task, points.T
        top = min(1.1 * float(np.nanmax(points[:, :2])), 1)
        return Chart(
            f"Calibration at {task.when(task.horizon)}",
            [guide([0, top], [0, top]), Polyline(predicted, observed, dots=True)],
            x=ChartAxis("predicted risk", percent=True),
            y=ChartAxis("observed risk (Kaplan–Meier)", percent=True),
            note="Each dot is a group of rows. True risks would follow the dashed line.",
        )

    def tables(self, found: Assessment) -> list[Block]:
        if found.curves is None:
            return []
        task, names = self._task, _GROUP_NAMES[len(found.curves)]
        rows = [
            [name, f"{count:,.0f}", f"{left:,.0f}", self.figure(predicted), self.figure(observed)]
            for name, count, (predicted, observed, left) in zip(
                names, found.curves[:, 2, 0], found.curves[:, :, task.shown + 1], strict=True
            )
        ]
        header = ["group", "rows", "still at risk then", "predicted", "observed (Kaplan–Meier)"]
        return [TableBlock(header, rows, "<>>>>", f"T{task.subject(task.shown)[1:]}:")]

    def prediction(self, value: float) -> str:
        return "< 0.1%" if value < 0.001 else "> 99.9%" if value > 0.999 else f"{value:.1%}"

    def answer(self, prediction: Any) -> str:
        task = self._task
        return f"a risk of {self.prediction(prediction)} by {task.when(task.horizon)}"

    @property
    def prediction_axis(self) -> ChartAxis:
        return ChartAxis(self.quantity(None), percent=True)

    def quantity(self, explained: int | None) -> str:
        return f"risk by {self._task.when(self._task.horizon)}"

    def row_title(self, shown: Waterfall, prediction: str) -> str:
        return f"A risk of {prediction} by {self._task.when(self._task.horizon)}"


def _hazard_ratios(view: TermView) -> Iterator[list[str]]:
    """Compare each level with the commonest, and a number's upper quartile with its lower."""
    if isinstance(view, CurveView):
        high, low = quartiles(view.shares)
        names = knot_names(view.axis, view.values)
        yield _ratio(f"{names[high]} against {names[low]}", view.values, view.stderr, high, low)
    elif isinstance(view, LevelsView):
        levels, values, shares, stderr = contents.entries(view)
        for other, first in against_commonest(shares):
            compared = f"{levels[other] or 'blank'} against {levels[first] or 'blank'}"
            yield _ratio(compared, values, stderr, other, first)


def _ratio(compared: str, values: Floats, stderr: Floats | None, a: int, b: int) -> list[str]:
    """The standard error of a difference is at most the sum of the two, as it is for a line."""
    gap = values[a, 0] - values[b, 0]
    reach = np.nan if stderr is None else Z * float(np.ravel(stderr)[[a, b]].sum())
    interval = f"{ratio(gap - reach)} to {ratio(gap + reach)}" if reach > 0 else ""
    return [compared, ratio(gap), interval]
