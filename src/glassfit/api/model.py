"""A model of a table, with what can be done with it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from glassfit.api.evaluation import TableScores
from glassfit.api.result import Reported, ReportView
from glassfit.core import storage
from glassfit.core.diagnostics import Certificate, Finding, GlassfitError, warn
from glassfit.core.disclosure import warn_of_rows
from glassfit.core.files import PathLike
from glassfit.core.ownership import name_mark
from glassfit.core.parameters import Numbers, listed
from glassfit.model.decision import Decision
from glassfit.model.edits import ACTIONS
from glassfit.model.points import PointScale
from glassfit.model.request import PredictionRequest
from glassfit.model.table_model import TableModel
from glassfit.predict.prediction import Predictions
from glassfit.predict.scoring import Scorer
from glassfit.tables import reader
from glassfit.tables.formats.sources import Source, files_of
from glassfit.tables.options import ReadOptions, read_options
from glassfit.tables.parts import read_parts
from glassfit.tables.table import Column
from glassfit.tables.write import writer

if TYPE_CHECKING:
    from glassfit.workflows.edit.workflow import Editor

# What `predict` raises no warning for, as it is in the `caution` column or in the verdict.
_UNWARNED = ("imputed", "out_of_range", "in_a_gap", "no_signal", "refit", "adverse")


class Model(Reported[TableModel]):
    """A model, with the evidence for it. `fit`, `regress` and `load` return one.

    Attributes
    ----------
    result, explanation : dict
        What `glassfit fit` and `glassfit explain` print with `--json`.
    findings : list of Finding
        What to beware of.
    certificate : Certificate
        What the final fit proved.

    Examples
    --------
    >>> import glassfit
    >>> model = glassfit.fit({"x": [1, 2, 3, 5, 8], "y": [3, 5, 7, 11, 17]}, "y")
    >>> model.predict({"x": 4})["prediction"].round(6).item()
    9.0
    """

    def __init__(
        self, fitted: TableModel, file: PathLike | None = None, *, inputs: Iterable[Path] = ()
    ) -> None:
        super().__init__(fitted, [*inputs, *files_of(file)])
        self._fitted, self._was_loaded = fitted, file is not None

    def _view(self) -> ReportView[TableModel]:
        from glassfit.present.report.fit import view

        return view

    @property
    def _origin(self) -> Collection[str]:
        return {*self._fitted.origin, name_mark(self._fitted.report.table)}

    @property
    def findings(self) -> list[Finding]:
        return list(self._fitted.quoting or self._fitted.findings)

    @property
    def doubts(self) -> list[Finding]:
        """The findings that cast doubt on its predictions, and so go wherever those go."""
        return list(self._fitted.doubts)

    @property
    def features(self) -> Sequence[Column]:
        """The columns that it was fitted on, each with its `name` and `kind`."""
        return self._fitted.schema.features

    @property
    def certificate(self) -> Certificate:
        return self._fitted.model.certificate

    @property
    def explanation(self) -> dict[str, Any]:
        from glassfit.present.report.fit import records

        return records.explanation(self._fitted)

    def predict(
        self,
        table: Source,
        interval: float | None = None,
        *,
        threshold: float | None = None,
        cost_false_positive: float | None = None,
        cost_false_negative: float | None = None,
        reasons: int | None = None,
        adverse: bool = False,
        worse: str | float | None = None,
        contributions: bool = False,
        at: Numbers | None = None,
        points: bool = False,
        base_points: float | None = None,
        base_odds: float | None = None,
        pdo: float | None = None,
        prefix: str = "",
        **reading: Any,
    ) -> pl.DataFrame:
        """The table's columns, then `prediction`, probabilities or bounds, and `caution`.

        `table` is a file, a frame, or a dict such as `{"size": 75}`. `interval=0.9` adds
        approximate `lower` and `upper` bounds. `reasons=3` words each row's three largest
        `contributions`, and two costs set the `threshold`. An unseen category gives a warning, as
        do a leak, drift and contributions that are only estimates. For a time to an event,
        `at=[1, 5]` adds `risk_1` and `risk_5`. `adverse=True` keeps the reasons that count against
        a row: toward the `worse` class or, for an amount, "higher" or "lower".
        """
        decision = Decision(threshold, cost_false_positive, cost_false_negative)
        scale = PointScale.asked(points, base_points, base_odds, pdo)
        run = Predictions(
            self._fitted,
            interval,
            decision,
            prefix,
            reasons,
            contributions,
            at,
            adverse,
            worse,
            points=scale,
            no_caution="",
        )
        rows = reader.read_as(
            table, self.features, read_options(reading), optional=self._fitted.unneeded
        )
        ((_, added),) = run.of([rows])
        for finding in run.findings:
            if finding.code not in _UNWARNED:
                warn(finding.message)
        return rows.cells.hstack(added)

    def write_predictions(
        self, table: Source, path: PathLike | None, request: PredictionRequest, reading: ReadOptions
    ) -> list[Finding]:
        """Predict in bounded memory, to a file or to standard output, and return the findings."""
        run = Predictions(self._fitted, **vars(request))
        with self._writing(path):
            parts = read_parts(table, self.features, reading, self._fitted.unneeded)
            writer.write(run.of(parts), path)
        return run.findings

    def scorer(self) -> Scorer:
        """Return a predictor for a few rows at a time, as a server needs."""
        return Scorer(self._fitted)

    def evaluate(
        self,
        table: Source,
        *,
        by: str | Sequence[str] | None = None,
        report: PathLike | None = None,
        threshold: float | None = None,
        cost_false_positive: float | None = None,
        cost_false_negative: float | None = None,
        **reading: Any,
    ) -> dict[str, Any]:
        """Scores with 95% intervals on a table that has the target, as `evaluate --json` gives.

        `by` names columns, which the model need not use, to give `segments` for. `report` is where
        to write the validation report.
        """
        decision = Decision(threshold, cost_false_positive, cost_false_negative)
        options = read_options(reading)
        return self.evaluation(table, decision, options, listed(by) or (), report).result

    def evaluation(
        self,
        table: Source,
        decision: Decision,
        reading: ReadOptions,
        by: Sequence[str] = (),
        report: PathLike | None = None,
    ) -> TableScores:
        """Return the scores of `evaluate` with their summary, findings and page."""
        from glassfit.workflows.validate.evaluation import evaluate

        inputs = [*self._inputs, *files_of(table)]
        with self._writing(report, inputs=inputs):
            found = TableScores(evaluate(self._fitted, table, reading, decision, by), inputs)
            if report is not None:
                found.report(report)
        return found

    def explain(self) -> str:
        """The columns that matter, the equation or coefficients, and the certificate."""
        from glassfit.present.report.fit import sections
        from glassfit.present.report.text import as_text

        return as_text(sections.explanation(self._fitted))

    def plot(self, term: str | Sequence[str], ax: Any = None) -> Any:
        """Draw a term as the report does, on Matplotlib's `ax` or a new figure. Return the `Axes`.

        `term` is its title, or a pair's columns as a list or as "a:b". For a model that has no
        readable terms, name a column: it gets its partial dependence.
        """
        from glassfit.present.report.fit.term_plot import chart_of
        from glassfit.present.report.plotting import plotted

        return plotted(chart_of(self._fitted, term), ax)

    def export(
        self,
        onnx: PathLike | None = None,
        *,
        sql: PathLike | None = None,
        dialect: str = "sqlite",
        table: str = "data",
        excel: PathLike | None = None,
        rows: Source | None = None,
        scorecard: PathLike | None = None,
        base_points: float | None = None,
        base_odds: float | None = None,
        pdo: float | None = None,
        reasons: int | None = None,
        worse: str | float | None = None,
        at: Numbers | None = None,
        **reading: Any,
    ) -> None:
        """Write an ONNX graph, a SELECT over `table`, or a workbook that is filled with `rows`.

        With `reasons=3` the SELECT also names what `predict` gives with `adverse=True`. Or write
        a `scorecard`, on which `base_points` stand for `base_odds`, and `pdo` more double them.
        """
        from glassfit.present.export.writing import export
        from glassfit.present.report.fit.about import about

        options = read_options(reading)
        if scale := PointScale.asked(scorecard is not None, base_points, base_odds, pdo):
            from glassfit.present.export.scorecard import write_scorecard

            if scorecard is None or any(other is not None for other in (onnx, sql, excel, rows)):
                raise GlassfitError("A scorecard is written alone, without another file or rows.")
            with self._writing(scorecard):
                write_scorecard(self._fitted, scale, scorecard, about)
            return
        with self._writing(onnx, sql, excel, inputs=[*self._inputs, *files_of(rows)]):
            export(
                self._fitted.at(at),
                (onnx, sql, excel),
                dialect,
                table,
                rows,
                options,
                about,
                reasons,
                worse,
            )

    def edit(
        self,
        table: Source,
        *,
        why: str,
        drop: Any = None,
        flat_above: Any = None,
        flat_below: Any = None,
        merge: Any = None,
        cuts: Any = None,
        effect: Any = None,
        increasing: Any = None,
        decreasing: Any = None,
        test: Source | None = None,
        **reading: Any,
    ) -> "Model":
        """Return a model that obeys these edits, refitted on `table` and tested. This one stays.

        Each edit is written as its flag is, or as a dict: `flat_above={"age": 70}`,
        `merge={"region": ["north", "east"]}`, `effect={"region": {"west": 0.2}}`.
        """
        edits = drop, cuts, flat_above, flat_below, increasing, decreasing, merge, effect
        own, editor = (
            dict(zip(ACTIONS, edits, strict=True)),
            self.editor(table, test=test, **reading),
        )
        name = self._inputs[-1].name if self._was_loaded and self._inputs else "MODEL"
        return Model(
            editor.edited(why, name, **own), inputs=[*self._inputs, *files_of(table, test)]
        )

    def editor(self, table: Source, *, test: Source | None = None, **reading: Any) -> "Editor":
        """Return what reads `table` once, and then has a quick `preview(**edits)` of each edit."""
        from glassfit.workflows.edit.workflow import Editor

        return Editor(self._fitted, table, read_options(reading, ACTIONS), test)

    def refit(self, table: Source, options: Mapping[str, Any], reading: ReadOptions) -> "Model":
        """Return a model with its terms and edits, fitted to `table`, as `fit(like=...)` does."""
        from glassfit.workflows.edit.workflow import fit_like

        fitted = fit_like(self._fitted, table, options, reading)
        return Model(fitted, inputs=[*self._inputs, *files_of(table, options.get("test"))])

    def save(self, path: PathLike) -> None:
        """Write the model file, which `load` opens."""
        with self._writing(path, inputs=() if self._was_loaded else None):
            storage.write(self._fitted, path)
        if self._fitted.model.holds_rows and not self._was_loaded:
            warn_of_rows(path)
