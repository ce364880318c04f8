"""How a report tells of a model of classes."""

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.model.profile import Waterfall
from glassfit.model.report import Assessment, ListSize
from glassfit.model.wording import chance
from glassfit.present.report import words
from glassfit.present.report.charts import ChartAxis
from glassfit.present.report.fit import figures
from glassfit.present.report.fit.tasks.presenter import Bars, Presenter
from glassfit.present.report.page import Block, Meters, Row, TableBlock
from glassfit.present.report.words import number

MOST_BESIDE = 5  # classes: a larger confusion matrix needs the page's whole width


class ClassPresenter(Presenter):
    measure = "its share of right answers"
    miss = "the chance that it gave to wrong classes"

    def outcome(self, value: float) -> str:
        return chance(value)

    def outcome_headings(self) -> tuple[str, str]:
        if (task := self.fitted.task).positive is None:
            return "answered rightly", "expected"
        return f'were "{task.classes[task.positive]}"', "predicted"

    def one_miss(self, value: float) -> str:
        return "over 99%" if value > 0.99 else chance(value)

    def figure(self, value: float) -> str:
        return words.figure("accuracy", value)

    def against_guess(self, ours: str, theirs: str) -> str:
        return (
            f'names the right "{self.fitted.task.target}" {ours} of the time, against {theirs} '
            "for always answering the commonest class"
        )

    def meters(self, bars: Bars) -> Meters:
        return Meters("Right answers (longer is better)", bars, 1.0)

    def charts(self, found: Assessment) -> list[Block]:
        task, charts = self.fitted.task, []
        if found.confusion is not None:
            charts.append(figures.confusion(found.confusion, task.classes))
        if found.roc:
            charts.append(figures.roc(found.roc, task))
        if found.calibration is not None:
            charts.append(figures.calibration(found.calibration, task))
        wide = int(task.width > MOST_BESIDE)
        over_time = figures.shares_over_time(found, task, self.fitted.schema.time)
        return [*over_time, *charts[:wide], Row(charts[wide:])]

    def tables(self, found: Assessment) -> list[Block]:
        task = self.fitted.task
        by_class = _by_class(found.confusion, task.classes) if found.confusion is not None else []
        if task.positive is None or not found.lists:
            return by_class
        title = f'Listing the rows likeliest to be "{task.classes[task.positive]}":'
        header = ["top", "rows", "threshold", "precision", "95% interval", "recall", "lift"]
        return [
            *by_class,
            TableBlock(header, [*map(_list_row, found.lists)], ">" * len(header), title),
        ]

    def prediction(self, value: float) -> str:
        if self.fitted.scale.kind == "score":
            return number(value)
        return "< 0.1%" if value < 0.001 else "> 99.9%" if value > 0.999 else f"{value:.1%}"

    @property
    def prediction_axis(self) -> ChartAxis:
        return ChartAxis("chance", percent=True)

    def quantity(self, explained: int | None) -> str:
        return f"probability of {self.fitted.scale.name(explained)}"

    def row_title(self, shown: Waterfall, prediction: str) -> str:
        scale = self.fitted.scale
        outcome = "" if shown.actual is None else f'; it was "{scale.name(int(shown.actual))}"'
        scored = scale.kind == "score"
        opening = f"A score of {prediction} for" if scored else f"{prediction} likely to be"
        return f'{opening} "{scale.name(shown.explained)}"{outcome}'


def _by_class(counts: Floats, classes: tuple[str, ...]) -> list[Block]:
    """Each class by its whole name, with counts that a small confusion matrix has no room for."""

    def row(k: int) -> list[str]:
        rows, answers, right = counts[k].sum(), counts[:, k].sum(), counts[k, k]
        wrong = np.where(np.arange(len(classes)) == k, 0, counts[k])
        mistake = f"{classes[wrong.argmax()]} ({wrong.max():,.0f})" if wrong.any() else ""
        shares = (f"{right / total:.0%}" if total else "" for total in (rows, answers))
        return [classes[k], f"{rows:,.0f}", *shares, mistake]

    header = ["class", "rows", "found", "right when answered", "most often taken for"]
    rows = [*map(row, range(len(classes)))]
    return [TableBlock(header, rows, "<>>><", "Each class:")] if len(classes) > 2 else []


def _list_row(top: ListSize) -> list[str]:
    return [
        f"{top.share:.0%}",
        f"{top.rows:,}" if top.rows else "",
        f"{top.threshold:.3f}",
        f"{top.precision:.1%}",
        " to ".join(f"{end:.0%}" for end in top.interval or ()),
        f"{top.recall:.1%}",
        f"{top.lift:.1f}×",
    ]
