"""What the functions of api.py return. What a method needs is imported when it runs."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from glassfit import storage
from glassfit.diagnostics import Certificate, Finding, warn
from glassfit.disclosure import FEWEST_ROWS, warn_of_rows
from glassfit.files import PathLike, refuse_overwrite
from glassfit.fitting.prediction import Predictions
from glassfit.fitting.scoring import Scorer
from glassfit.model.decision import Decision
from glassfit.model.table_model import TableModel
from glassfit.ownership import name_mark, sparing
from glassfit.tables import reader
from glassfit.tables.formats.sources import Source, files_of
from glassfit.tables.options import ReadOptions, read_options
from glassfit.tables.parts import read_parts
from glassfit.tables.table import Table
from glassfit.tables.write import writer

if TYPE_CHECKING:
    from glassfit.pictures.model import FittedPictures

# What `predict` raises no warning for, as it is in the `caution` column or in the verdict.
_UNWARNED = ("imputed", "out_of_range", "in_a_gap", "no_signal", "refit")


def _report(name: str) -> Any:
    return import_module(f"glassfit.report.{name}")


class Result:
    """What a command found. Print it for the summary.

    Attributes
    ----------
    result : dict
        What the command prints with `--json`.
    findings : list of Finding
        What its user should know.
    """

    _inputs: Sequence[Path] = ()  # the files that it was made from, which it never writes over

    def __init__(self, found: Any, view: str) -> None:
        self._found, self._view_name = found, view

    def _made_from(self, *sources: Source | None) -> Self:
        self._inputs = [path.absolute() for path in files_of(*sources)]
        return self

    @property
    def _origin(self) -> Collection[str]:
        """The marks by which it knows the files that it learned from, wherever they now are."""
        return ()

    def _writing(
        self, *paths: PathLike | None, inputs: Iterable[Path] | None = None
    ) -> AbstractContextManager[None]:
        refuse_overwrite(paths, self._inputs if inputs is None else inputs)
        return sparing(self._origin, *paths)

    @property
    def _view(self) -> ModuleType:
        """The module that has its `summary`, its `record` and any `page`."""
        return import_module(f"glassfit.report.{self._view_name}")

    @property
    def findings(self) -> list[Finding]:
        return list(self._found.findings)

    @property
    def result(self) -> dict[str, Any]:
        found = [asdict(finding) | {"columns": list(finding.columns)} for finding in self.findings]
        return {**self._view.record(self._found), "findings": found}

    def summary(self) -> str:
        """What the command prints, less the findings."""
        return str(_report("text").as_text(self._view.summary(self._found)))

    def __repr__(self) -> str:
        findings = _report("text").as_text(_report("page").callouts(self.findings))
        return f"{self.summary()}\n\n{findings}".rstrip()


class Reported(Result):
    def report(self, path: PathLike) -> None:
        """Write the report, one HTML file that works offline."""
        with self._writing(path):
            self._view.page(self._found).write(path)

    def _repr_html_(self) -> str:
        return str(self._view.page(self._found).framed())


class Exploration(Reported):
    """What `cluster` and `density` return. `rows` is the table, followed by the added columns."""

    def __init__(self, found: Any, view: str, prefix: str) -> None:
        super().__init__(found, view)
        self._added = writer.with_prefix(found.space.table, found.added(), prefix)
        self.rows: pl.DataFrame = found.space.table.cells.hstack(self._added)

    def write(self, path: PathLike) -> None:
        """Write `rows` as .csv, .tsv, .parquet or .xlsx."""
        refuse_overwrite([path], self._inputs)
        writer.write([(self._found.space.table, self._added)], path)

    def predict(self, table: Source, *, prefix: str = "", **reading: Any) -> pl.DataFrame:
        """New rows, with their cluster and its probability, or how unusual they are and why."""
        return pl.DataFrame(self._found.model.predict(table, prefix=prefix, **reading))

    def save(self, path: PathLike) -> None:
        """Write a model file. What `load` makes of it has the same `predict`."""
        refuse_overwrite([path], self._inputs)
        self._found.model.save(path)
        if self._found.model.holds_rows:
            warn_of_rows(path)
        elif self._found.tiny:
            warn(
                f"{path} holds the centre of a cluster of under {FEWEST_ROWS} rows, which is close "
                "to those rows themselves. Share it only as you would share them."
            )


class Forecast(Reported):
    """What `forecast` returns. `table` has the time, any `by` column, forecast, lower and upper."""

    def __init__(self, found: Any) -> None:
        super().__init__(found, "forecast.view")
        self.table: pl.DataFrame = found.table

    def write(self, path: PathLike) -> None:
        """Write `table` as .csv, .tsv, .parquet or .xlsx."""
        refuse_overwrite([path], self._inputs)
        self._found.write(path)


class Model(Reported):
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

    def __init__(self, fitted: TableModel, file: PathLike | None = None) -> None:
        super().__init__(fitted, "regression.view" if fitted.report.specification else "fit.view")
        self._fitted, self._was_loaded = fitted, file is not None
        self._made_from(file)

    @property
    def _origin(self) -> Collection[str]:
        return {*self._fitted.origin, name_mark(self._fitted.report.table)}

    @property
    def findings(self) -> list[Finding]:
        return list(self._fitted.quoting or self._fitted.findings)

    @property
    def certificate(self) -> Certificate:
        return self._fitted.model.certificate

    @property
    def explanation(self) -> dict[str, Any]:
        return dict(_report("fit.records").explanation(self._fitted))

    def predict(
        self,
        table: Source,
        interval: float | None = None,
        *,
        threshold: float | None = None,
        cost_false_positive: float | None = None,
        cost_false_negative: float | None = None,
        reasons: int | None = None,
        contributions: bool = False,
        prefix: str = "",
        **reading: Any,
    ) -> pl.DataFrame:
        """The table's columns, then `prediction`, probabilities or bounds, and `caution`.

        `table` is a file, a frame, or a dict such as `{"size": 75}`. `interval=0.9` adds
        approximate `lower` and `upper` bounds. `reasons=3` words each row's three largest
        `contributions`, and two costs set the `threshold`. An unseen category gives a warning, as
        do a leak, drift and contributions that are only estimates.
        """
        decision = Decision(threshold, cost_false_positive, cost_false_negative)
        run = Predictions(self._fitted, interval, decision, prefix, reasons, contributions)
        rows = reader.read_as(table, self._fitted.schema.features, read_options(reading))
        ((_, added),) = run.of([rows])
        for finding in run.findings:
            if finding.code not in _UNWARNED:
                warn(finding.message)
        return rows.cells.hstack(added.with_columns(pl.last().fill_null("")))

    def _write_predictions(
        self, table: Source, path: PathLike | None, reading: ReadOptions, *request: Any
    ) -> list[Finding]:
        """`predict` in bounded memory, to a file or to standard output."""
        run = Predictions(self._fitted, *request)
        with self._writing(path):
            writer.write(run.of(read_parts(table, self._fitted.schema.features, reading)), path)
        return run.findings

    def _scorer(self) -> Scorer:
        """`predict` for a server."""
        return Scorer(self._fitted)

    def evaluate(
        self,
        table: Source,
        *,
        threshold: float | None = None,
        cost_false_positive: float | None = None,
        cost_false_negative: float | None = None,
        **reading: Any,
    ) -> dict[str, Any]:
        """Scores with 95% intervals on a table that has the target, as `evaluate --json` gives."""
        decision = Decision(threshold, cost_false_positive, cost_false_negative)
        return self._evaluation(table, decision, read_options(reading)).result

    def _evaluation(self, table: Source, decision: Decision, reading: ReadOptions) -> Result:
        from glassfit.fitting.evaluation import evaluate

        return Result(evaluate(self._fitted, table, reading, decision), "fit.evaluation")

    def explain(self) -> str:
        """The columns that matter, the equation or coefficients, and the certificate."""
        return str(_report("text").as_text(_report("fit.sections").explanation(self._fitted)))

    def export(
        self,
        onnx: PathLike | None = None,
        *,
        sql: PathLike | None = None,
        dialect: str = "sqlite",
        table: str = "data",
        excel: PathLike | None = None,
        rows: Source | None = None,
        **reading: Any,
    ) -> None:
        """Write an ONNX graph, a SELECT over `table`, or a workbook that is filled with `rows`."""
        from glassfit.export.writing import export

        options, about = read_options(reading), _report("fit.about").about
        with self._writing(onnx, sql, excel, inputs=[*self._inputs, *files_of(rows)]):
            export(self._fitted, (onnx, sql, excel), dialect, table, rows, options, about)

    def save(self, path: PathLike) -> None:
        """Write the model file, which `load` opens."""
        with self._writing(path, inputs=() if self._was_loaded else None):
            storage.write(self._fitted, path)
        if self._fitted.model.holds_rows and not self._was_loaded:
            warn_of_rows(path)


class PictureModel(Reported):
    """A classifier of pictures, with the evidence for it. `fit` returns one for a folder of them.

    It has `result`, `findings`, `certificate` and `report(path)`, as a `Model` has.
    """

    def __init__(self, fitted: "FittedPictures") -> None:
        super().__init__(fitted, "pictures")
        self.certificate = fitted.classifier.certificate

    def _made_from_pictures(self, *folders: PathLike | None) -> Self:
        from glassfit.pictures.folders import picture_files

        self._inputs = picture_files(*folders)
        return self

    def predict(self, pictures: PathLike, *, prefix: str = "") -> pl.DataFrame:
        """For a folder or one file: `file`, `prediction`, the probabilities and `caution`."""
        table, added = self._predictions(pictures, prefix)
        for finding in table.findings:
            warn(finding.message)
        return table.cells.hstack(added.with_columns(pl.last().fill_null("")))

    def _predictions(self, pictures: PathLike, prefix: str) -> tuple[Table, pl.DataFrame]:
        from glassfit.pictures.prediction import predict

        table, added = predict(self._found, pictures)
        return table, writer.with_prefix(table, added, prefix)

    def evaluate(self, folder: PathLike) -> dict[str, Any]:
        """Scores with 95% intervals on a folder that has a subfolder for each class."""
        return self._evaluation(folder).result

    def _evaluation(self, folder: PathLike) -> Result:
        from glassfit.pictures.prediction import evaluate

        return Result(evaluate(self._found, folder), "pictures")

    def save(self, path: PathLike) -> None:
        """Write the model file, which `load` opens."""
        with self._writing(path):
            storage.write(self._found.to_share(), path)
