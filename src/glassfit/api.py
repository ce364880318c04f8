"""`fit`, `Model`, `read_table`, `save` and `load`: the command line's jobs, from Python."""

import html
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import polars as pl
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import glassfit
from glassfit import storage
from glassfit.diagnostics import Certificate, Finding, GlassfitError, suggestion, warn
from glassfit.files import PathLike, replacing
from glassfit.modeling.export import to_onnx
from glassfit.modeling.fitted import Cautions, Fitted
from glassfit.modeling.fitting import fit_table
from glassfit.modeling.options import FitOptions
from glassfit.report import records, sections
from glassfit.report.fit import fit_page
from glassfit.report.text import as_text
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.reader import read
from glassfit.tables.write.writer import with_prefix


class Model:
    """What `fit` returns: a chosen model, with the evidence for it. Print it for the summary."""

    def __init__(self, fitted: Fitted) -> None:
        self._fitted = fitted

    @property
    def result(self) -> dict[str, Any]:
        """What `glassfit fit --json` prints: the leaderboard, the test scores and more."""
        return records.fit_result(self._fitted)

    @property
    def findings(self) -> list[Finding]:
        return list(self._fitted.record.findings)

    @property
    def certificate(self) -> Certificate:
        return self._fitted.predictor.rule.certificate

    def predict(
        self,
        table: Source,
        interval: float | None = None,
        *,
        threshold: float | None = None,
        prefix: str = "",
        **reading: Any,
    ) -> pl.DataFrame:
        """The table's columns, then `prediction`, probabilities or bounds, and `caution`.

        `table` is a file, a frame, or a dict such as `{"size": 75}`. `interval=0.9` adds
        approximate `lower` and `upper` bounds. An unseen category also gives a warning.
        """
        fitted, cautions = self._fitted, Cautions(self._fitted.predictor)
        fitted.check_request(interval, threshold)
        rows = fitted.schema.read(table, _read_options(reading))
        added = fitted.predict(rows, cautions, interval, threshold)
        for finding in (*rows.findings, *cautions.findings()):
            if finding.code not in ("imputed", "out_of_range"):
                warn(finding.message)
        added = added.with_columns(pl.col("caution").fill_null(""))
        return rows.cells.hstack(with_prefix(rows, added, prefix))

    def evaluate(
        self, table: Source, *, threshold: float | None = None, **reading: Any
    ) -> dict[str, Any]:
        """Scores with 95% intervals on a table that has the target, as `evaluate --json` gives."""
        self._fitted.check_request(None, threshold)
        return records.evaluation(*self._fitted.evaluate(table, _read_options(reading), threshold))

    def explain(self) -> str:
        """The columns that matter, the equation or coefficients, and the certificate."""
        return as_text(sections.explanation(self._fitted))

    def report(self, path: PathLike) -> None:
        """Write the report, one HTML file that works offline."""
        fit_page(self._fitted).write(path)

    def export(self, onnx: PathLike) -> None:
        """Write an ONNX graph that takes the table's own columns. Needs the `onnx` extra."""
        graph = to_onnx(self._fitted)
        with replacing(onnx) as scratch:
            scratch.write_bytes(graph)

    def save(self, path: PathLike) -> None:
        storage.write(self._fitted, path)

    def __repr__(self) -> str:
        return as_text(sections.fit_summary(self._fitted) + sections.findings(self._fitted.record))

    def _repr_html_(self) -> str:
        page = html.escape(fit_page(self._fitted).html())
        frame = 'title="Model report" sandbox="allow-scripts" width="100%" height="720"'
        return f'<iframe {frame} style="border:0" srcdoc="{page}"></iframe>'


def fit(
    table: Source,
    target: str,
    *,
    features: Sequence[str] | None = None,
    drop: Sequence[str] | None = None,
    task: str | None = None,
    models: Sequence[str] | None = None,
    metric: str | None = None,
    prefer: str = "simple",
    transform: str = "auto",
    test: Source | None = None,
    test_size: float | None = None,
    folds: int | None = None,
    validation_size: float | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    positive: str | float | None = None,
    out_of_fold: PathLike | None = None,
    budget: float | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    **reading: Any,
) -> Model:
    """Compare the families on `table`, assess the chosen model once, and refit it on all rows.

    `table` is a file, or a Polars or pandas frame. The options are those of `glassfit fit`, and
    further keywords are those of `read_table`. docs/fit.md describes each.
    """
    options = FitOptions.among(locals())
    return Model(fit_table(table, options, _read_options(reading)))


def read_table(table: Source, **reading: Any) -> pl.DataFrame:
    """A file as every command reads it: numbers as floats, dates as datetimes, the rest as text.

    The keywords are `sheet`, `separator`, `decimal`, `encoding`, `header_row`, `no_header`,
    `missing`, `date_format` and `kinds`. What the reader noticed comes as warnings.
    """
    result = read(table, _read_options(reading))
    for finding in result.findings:
        warn(finding.message)
    return result.frame


def save(model: Any, path: PathLike) -> None:
    """Write a `Model`, or any of glassfit's trained estimators, networks or agents, to one file."""
    if isinstance(model, Model):
        return model.save(path)
    if not type(model).__module__.startswith("glassfit."):
        raise GlassfitError(
            f"Only glassfit's own models can be saved, not a {type(model).__name__}."
        )
    if isinstance(model, BaseEstimator):
        try:
            check_is_fitted(model)
        except NotFittedError as error:
            raise GlassfitError(f"This {type(model).__name__} is not fitted. Call fit.") from error
    return storage.write(model, path)


def load(path: PathLike) -> Any:
    """Open what `save` or `glassfit fit` wrote. No code in the file is run."""
    for name in dir(glassfit):  # importing a model's class makes its kind known
        getattr(glassfit, name)
    found = storage.read(path)
    return Model(found) if isinstance(found, Fitted) else found


def _read_options(given: dict[str, Any]) -> ReadOptions:
    known = [option.name for option in fields(ReadOptions)]
    for name in given.keys() - set(known):
        hint = suggestion(name, [*known, *(option.name for option in fields(FitOptions))])
        raise TypeError(f'There is no option "{name}". {hint}')
    return ReadOptions(**given)
