"""How a report tells of a model of quantiles."""

from typing import Any

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.formatting import exactly
from glassfit.model.profile import Waterfall
from glassfit.model.report import Assessment
from glassfit.model.tasks.quantiles import Quantiles, spreads
from glassfit.model.wording import in_units
from glassfit.present.explain.terms import term_summaries
from glassfit.present.report import charts
from glassfit.present.report.charts import Chart, ChartAxis, Mark, Polyline, guide
from glassfit.present.report.fit.tasks.presenter import Bars, Presenter
from glassfit.present.report.page import Block, Meters, Row, TableBlock
from glassfit.present.report.words import number

MOST_SPREADS = 3  # terms of the spread that a summary tells of
MISCOVERED = 0.02  # how far a coverage's whole interval may lie from its level without remark
_BANDS = ChartAxis("bands of rows, from the lowest predictions", least_step=1)


class QuantilePresenter(Presenter):
    measure = "its pinball loss"

    @property
    def _task(self) -> Quantiles:
        assert isinstance(self.fitted.task, Quantiles)
        return self.fitted.task

    def figure(self, value: float) -> str:
        return in_units(value, self._task.column)

    def against_guess(self, ours: str, theirs: str) -> str:
        task, scores = self._task, self.fitted.report.assessment.scores
        shares = ", ".join(
            f"{scores[f'coverage_{exactly(level)}'].value:.0%} under the {task.named(k)}"
            for level, k in zip(task.asked, task.places, strict=True)
        )
        return (
            f"had {shares.replace('%', '% of the rows', 1)}. Its pinball loss is {ours}, against "
            f"{theirs} for giving every row the same quantiles"
        )

    def meters(self, bars: Bars) -> Meters:
        return Meters("Pinball loss (shorter is better)", bars, max(b[1] for b in bars) or 1.0)

    def doubt(self) -> tuple[str, str] | None:
        task, scores = self._task, self.fitted.report.assessment.scores
        for level, k in zip(task.asked, task.places, strict=True):
            score = scores[f"coverage_{exactly(level)}"]
            if not score.lower - MISCOVERED <= level <= score.upper + MISCOVERED:
                side = "high" if score.value > level else "low"
                text = f"{score.value:.0%} of unseen rows were under its {task.named(k)}."
                return f"its {task.named(k)} runs {side}", text
        return None

    def answers(self) -> list[tuple[str, int]]:
        task = self._task
        columns = dict.fromkeys([task.shown, *task.places])
        return [(f"T{task.subject(k)[1:]}", k) for k in columns]

    def also_matters(self) -> list[tuple[str, str]]:
        widening = [one for one in term_summaries(self.fitted) if spreads(one.term)]
        return [(one.term.title, one.sentence) for one in widening[:MOST_SPREADS]]

    def charts(self, found: Assessment) -> list[Block]:
        if found.curves is None or len(found.curves) < 2:
            return []
        task, note = self._task, "The mean of each quantile, in the same bands."
        means = Chart("Quantiles", _lines(task, found.curves[:, 0]), _BANDS, task.target, note)
        return [Row([coverage_chart(task, found.curves), means])]

    def tables(self, found: Assessment) -> list[Block]:
        if found.curves is None or len(found.curves) < 2:
            return []
        task = self._task
        rows = [
            [
                number(means[task.shown]),
                f"{count[0]:,.0f}",
                *(f"{x:.0%}" for x in shares[task.places]),
            ]
            for means, shares, count in found.curves
        ]
        header = [f"predicted {task.named(task.shown)}", "rows", *map(task.named, task.places)]
        title = "The share of rows under each quantile, from the lowest predictions to the highest:"
        return [TableBlock(header, rows, ">" * len(header), title)]

    def prediction(self, value: float) -> str:
        return number(value)

    def answer(self, prediction: Any) -> str:
        return f"a {self._task.named(self._task.shown)} of {number(prediction)}"

    @property
    def prediction_axis(self) -> ChartAxis:
        return ChartAxis(self.quantity(None))

    def quantity(self, explained: int | None) -> str:
        return self.fitted.scale.name(explained)

    def row_title(self, shown: Waterfall, prediction: str) -> str:
        return f"T{self._task.subject(self._task.shown)[1:]} is {prediction}"


def coverage_chart(task: Quantiles, bands: Floats) -> Chart:
    aims = [guide([1, len(bands)], [level, level]) for level in task.asked]
    return Chart(
        "Coverage",
        [*aims, *_lines(task, bands[:, 1])],
        x=_BANDS,
        y=ChartAxis("rows under the quantile", percent=True, range=[-0.03, 1.03]),
        note="True quantiles would follow the dashed lines, but for chance.",
    )


def _lines(task: Quantiles, heights: Floats) -> list[Mark]:
    bands = np.arange(1, len(heights) + 1)
    return [
        Polyline(bands, heights[:, k], task.named(k), charts.hue(k), dots=True) for k in task.places
    ]
