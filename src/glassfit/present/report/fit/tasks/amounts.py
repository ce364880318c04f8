"""How a report tells of a model of amounts."""

from typing import Any

import numpy as np

from glassfit.model.profile import Waterfall
from glassfit.model.report import Assessment, Score
from glassfit.model.tasks.deviance import DevianceRegression
from glassfit.model.wording import in_units
from glassfit.present.report import words
from glassfit.present.report.charts import ChartAxis
from glassfit.present.report.fit import figures
from glassfit.present.report.fit.tasks.presenter import Bars, Presenter
from glassfit.present.report.page import Block, Meters, Row, TableBlock
from glassfit.present.report.words import number
from glassfit.selection.assessment import COVERAGE_LEVEL

SLIGHT_BIAS = 0.05  # of the target's standard deviation


class AmountPresenter(Presenter):
    measure = "its average miss"

    def figure(self, value: float) -> str:
        return in_units(value, self.fitted.task.column)

    def against_guess(self, ours: str, theirs: str) -> str:
        return (
            f'misses "{self.fitted.task.target}" by {ours} on average, against {theirs} for '
            "always answering the mean"
        )

    @property
    def _loss(self) -> str:
        return f"Average miss in {self.fitted.task.target}"

    def meters(self, bars: Bars) -> Meters:
        return Meters(f"{self._loss} (shorter is better)", bars, max(b[1] for b in bars) or 1.0)

    def doubt(self) -> tuple[str, str] | None:
        """Tell of errors that lean one way, or intervals that miss, beyond what chance explains."""
        found = self.fitted.report.assessment
        errors = found.predicted - found.actual
        if abs(bias := errors.mean()) > max(errors.std() / 2, SLIGHT_BIAS * found.actual.std()):
            side, size = "high" if bias > 0 else "low", in_units(abs(bias), self.fitted.task.column)
            text = (
                "It beat a plain guess on rows it had not seen, "
                f"but was {size} too {side} on average."
            )
            return f"its predictions run {side}", text
        if found.covered < COVERAGE_LEVEL - max(0.1, 1 / np.sqrt(found.rows)):
            text = (
                f"Its 90% intervals held the true value in only {found.covered:.0%} of unseen rows."
            )
            return "it is surer than it should be", text
        return None

    def charts(self, found: Assessment) -> list[Block]:
        target, time = self.fitted.task.target, self.fitted.schema.time
        return [
            *figures.amounts_over_time(found, target, time),
            Row(figures.regression(found, target)),
        ]

    def tables(self, found: Assessment) -> list[Block]:
        if not found.coverage:
            return []
        rows = [
            [
                f"{number(band.low)} to {number(band.high)}",
                f"{band.rows:,}",
                f"{band.covered:.0%}",
                number(band.width),
            ]
            for band in found.coverage
        ]
        title = f"Approximate 90% intervals covered {found.covered:.0%} of these rows:"
        return [TableBlock(["predicted", "rows", "covered", "mean width"], rows, "<>>>", title)]

    def prediction(self, value: float) -> str:
        return number(value)

    def answer(self, prediction: Any) -> str:
        return number(prediction)

    @property
    def prediction_axis(self) -> ChartAxis:
        return ChartAxis(f"predicted {self.fitted.task.target}")

    def quantity(self, explained: int | None) -> str:
        return self.fitted.task.target

    def row_title(self, shown: Waterfall, prediction: str) -> str:
        outcome = "" if shown.actual is None else f"; it was {number(shown.actual)}"
        return f"Predicted {self.fitted.task.target} {prediction}{outcome}"


class DeviancePresenter(AmountPresenter):
    measure = "its mean deviance"

    @property
    def _deviance(self) -> str:
        assert isinstance(self.fitted.task, DevianceRegression)
        return self.fitted.task.deviance

    @property
    def _loss(self) -> str:
        return f"Mean {self._deviance}"

    def figure(self, value: float) -> str:
        return words.figure("deviance", value)

    def against_guess(self, ours: str, theirs: str) -> str:
        guess = words.plain_guess(self.fitted)
        return f"has a mean {self._deviance} of {ours}, against {theirs} for {guess}"

    def luck(self, score: Score) -> str:
        """A deviance says little by itself, so the share that is explained is told."""
        score = self.fitted.report.assessment.scores["d2"]
        if not np.isfinite(score.value):
            return ""
        if score.value <= 0:
            return " It explains none of the deviance."
        return (
            f" It explains {words.figure('d2', score.value)} of the deviance. On other such rows, "
            f"expect {words.interval('d2', score)}."
        )
