"""Each command's job, from Python.

What a job needs is imported when it runs, so that `predict` starts without the learners.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import MISSING, asdict, fields
from importlib import import_module
from inspect import Parameter, Signature, signature
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self, overload

import polars as pl

from glassfit import storage
from glassfit.diagnostics import Certificate, Finding, GlassfitError, suggestion, warn
from glassfit.files import PathLike, refuse_overwrite
from glassfit.fitting.options import FitOptions
from glassfit.fitting.prediction import Predictions
from glassfit.fitting.scoring import Scorer
from glassfit.model.decision import Decision
from glassfit.model.table_model import TableModel
from glassfit.numerics.forking import refuse_forked
from glassfit.parameters import count, listed
from glassfit.storage import container, records
from glassfit.tables import reader
from glassfit.tables.formats.sources import Source, files
from glassfit.tables.options import ReadOptions
from glassfit.tables.parts import read_parts
from glassfit.tables.table import Table
from glassfit.tables.write import writer

if TYPE_CHECKING:
    from glassfit.pictures.model import FittedPictures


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
        self._inputs = [path.absolute() for path in _files(*sources)]
        return self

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
        refuse_overwrite([path], self._inputs)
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


class Forecast(Reported):
    """What `forecast` returns. `table` has the time, any `by` column, forecast, lower and upper."""

    def __init__(self, found: Any) -> None:
        super().__init__(found, "forecast")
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
        super().__init__(fitted, "regression" if fitted.report.specification else "fit")
        self._fitted, self._was_loaded = fitted, file is not None
        self._made_from(file)

    @property
    def certificate(self) -> Certificate:
        return self._fitted.model.certificate

    @property
    def explanation(self) -> dict[str, Any]:
        return dict(_report("records").explanation(self._fitted))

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
        do drift and contributions that are only estimates.
        """
        decision = Decision(threshold, cost_false_positive, cost_false_negative)
        run = Predictions(self._fitted, interval, decision, prefix, reasons, contributions)
        rows = reader.read_as(table, self._fitted.schema.features, _read_options(reading))
        ((_, added),) = run.of([rows])
        for finding in run.findings:
            if finding.code not in ("imputed", "out_of_range"):
                warn(finding.message)
        return rows.cells.hstack(added.with_columns(pl.last().fill_null("")))

    def _write_predictions(
        self, table: Source, path: PathLike | None, reading: ReadOptions, *request: Any
    ) -> list[Finding]:
        """`predict` in bounded memory, to a file or to standard output."""
        run = Predictions(self._fitted, *request)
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
        return self._evaluation(table, decision, _read_options(reading)).result

    def _evaluation(self, table: Source, decision: Decision, reading: ReadOptions) -> Result:
        from glassfit.fitting.evaluation import evaluate

        return Result(evaluate(self._fitted, table, reading, decision), "evaluation")

    def explain(self) -> str:
        """The columns that matter, the equation or coefficients, and the certificate."""
        return str(_report("text").as_text(_report("sections").explanation(self._fitted)))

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

        refuse_overwrite([onnx, sql, excel], [*self._inputs, *_files(rows)])
        options, about = _read_options(reading), _report("about").about
        export(self._fitted, (onnx, sql, excel), dialect, table, rows, options, about)

    def save(self, path: PathLike) -> None:
        """Write the model file, which `load` opens."""
        refuse_overwrite([path], () if self._was_loaded else self._inputs)
        storage.write(self._fitted, path)


class PictureModel(Reported):
    """A classifier of pictures, with the evidence for it. `fit` returns one for a folder of them.

    It has `result`, `findings`, `certificate` and `report(path)`, as a `Model` has.
    """

    def __init__(self, fitted: "FittedPictures") -> None:
        super().__init__(fitted, "pictures")
        self.certificate = fitted.classifier.certificate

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
        """Write the model file, which `load` opens. It holds the report's thumbnails."""
        storage.write(self._found, path)


@overload
def fit(table: Source, target: str, **options: Any) -> Model: ...
@overload
def fit(table: PathLike, **options: Any) -> PictureModel: ...
def fit(table: Source, target: str | None = None, **options: Any) -> Model | PictureModel:
    """Compare the families on a table, assess the chosen model once, and refit it on all rows.

    Parameters
    ----------
    table : path, frame, dict of columns or list of rows
    target : str
        The column to predict. Without it, `table` is a folder of pictures with a subfolder for
        each class, and the options are `pretrained`, `test`, `test_size` and `seed`.
    **options
        Those of `glassfit fit` with _ for -, which docs/fit.md describes, and of `read_table`.

    Returns
    -------
    Model, or for pictures a PictureModel

    Examples
    --------
    >>> import glassfit
    >>> houses = {"size": [45, 60, 61, 70, 80], "price": [900, 1200, 1220, 1400, 1600]}
    >>> glassfit.fit(houses, "price", models=["linear"]).explanation["equation"]
    'price = 0 + 20 × size'
    """
    if target is None:
        from glassfit.pictures.workflow import fit_folder

        return PictureModel(fit_folder(table, options))
    from glassfit.fitting.workflow import fit_table

    names = [field.name for field in fields(FitOptions)]
    own = {name: options.pop(name) for name in names if name in options}
    asked, reading = FitOptions(target=target, **own), _read_options(options, names)
    refuse_overwrite([asked.out_of_fold], _files(table, asked.test))
    return Model(fit_table(table, asked, reading))._made_from(table, asked.test)


def _with_options(given: Signature) -> Signature:
    *first, rest = given.parameters.values()
    keywords = [
        Parameter(field.name, Parameter.KEYWORD_ONLY, default=field.default, annotation=field.type)
        for field in fields(FitOptions)
        if field.default is not MISSING
    ]
    return given.replace(parameters=[*first, *keywords, rest.replace(name="reading")])


fit.__signature__ = _with_options(signature(fit))  # type: ignore[attr-defined]


def regress(
    table: Source,
    formula: str,
    *,
    family: str = "gaussian",
    reference: Mapping[str, object] | None = None,
    se: str | None = None,
    cluster: str | None = None,
    weight: str | None = None,
    count: str | None = None,
    exposure: str | None = None,
    **reading: Any,
) -> Model:
    """Fit the model that a formula specifies, with standard errors and tests.

    Parameters
    ----------
    table, **reading
        As for `read_table`.
    formula : str
        As in R: "log(wage) ~ age + I(age^2) + sex * union". It is never run as Python.
    family : "gaussian", "binomial", "poisson", "negative-binomial" or "gamma"
    reference : dict, optional
        For a column, the level to compare with; by default the first in sorted order.
    se : "classic", "hc1" or "hc3", optional
    cluster, weight, count, exposure : str, optional
        The columns that give each row's cluster, its precision, how many times it occurred, and
        what its rate is per.

    Returns
    -------
    Model
        Its `result` is what `glassfit regress --json` prints.

    Examples
    --------
    >>> import glassfit
    >>> model = glassfit.regress({"x": [0, 1, 2, 3], "y": [1, 3, 4, 8]}, "y ~ x")
    >>> [(c["term"], round(c["stderr"], 2)) for c in model.result["coefficients"]]
    [('Intercept', 0.79), ('x', 0.42)]
    """
    from glassfit.regression.options import RegressOptions
    from glassfit.regression.workflow import regress_table

    options = RegressOptions(formula, family, reference or {}, se, cluster, weight, count, exposure)
    return Model(regress_table(table, options, _read_options(reading)))._made_from(table)


def forecast(
    table: Source,
    target: str,
    time: str,
    horizon: int,
    *,
    by: str | None = None,
    future: Source | None = None,
    interval: float = 0.9,
    **reading: Any,
) -> Forecast:
    """Forecast a series, or one for each value of `by`, and test the forecast on its past.

    Parameters
    ----------
    table, **reading
        As for `read_table`.
    target, time : str
        The columns with the numbers, and with their dates, periods or years.
    horizon : int
        How many steps of the table's own calendar to forecast.
    by : str, optional
        The column that tells series apart.
    future : path, frame, dict of columns or list of rows, optional
        The horizon's rows, with columns of `table` that are known ahead. No others are used.
    interval : float
        The share of values that should fall between `lower` and `upper`.

    Returns
    -------
    Forecast
        With `table`, `result`, `findings`, `write(path)` and `report(path)`.

    Examples
    --------
    >>> import glassfit
    >>> sales = {"year": list(range(2010, 2022)), "sales": list(range(100, 160, 5))}
    >>> glassfit.forecast(sales, "sales", "year", horizon=2).table["year", "forecast"].rows()
    [(2022, 160.0), (2023, 165.0)]
    """
    from glassfit.forecasting.options import ForecastOptions
    from glassfit.forecasting.workflow import forecast_table

    options = ForecastOptions(target, time, horizon, by, future, interval)
    return Forecast(forecast_table(table, options, _read_options(reading)))._made_from(
        table, future
    )


def inspect(table: Source, **reading: Any) -> Result:
    """Show how each column of a table is read.

    Parameters
    ----------
    table, **reading
        As for `read_table`.

    Returns
    -------
    Result
        With `result` and `findings`.

    Examples
    --------
    >>> import glassfit
    >>> glassfit.inspect({"price": ["$5", "$7", ""]}).result["columns"]
    [{'name': 'price', 'kind': 'number', 'missing': 1, 'mean': 6.0}]
    """
    from glassfit.explore.inspection import inspect_table

    return Result(inspect_table(table, _read_options(reading)), "inspection")


def _foreseen(inspection: Result, **options: Any) -> list[Finding]:
    """What `fit` would find in an inspected table: leaks, ids and rows that it cannot use."""
    from glassfit.fitting.foresight import foreseen

    return foreseen(inspection._found.table, FitOptions(**options))


def cluster(
    table: Source,
    *,
    clusters: int | None = None,
    method: str = "auto",
    features: Sequence[str] | None = None,
    drop: Sequence[str] | None = None,
    prefix: str = "",
    seed: int = 0,
    **reading: Any,
) -> Exploration:
    """Find a table's clusters, and say what marks each.

    Parameters
    ----------
    table, **reading
        As for `read_table`.
    clusters : int, optional
        How many; by default as many as the method finds.
    method : "auto", "gaps", "kmeans" or "mixture"
        By default, the groups that gaps or dips in density keep apart.
    features, drop : list of str, optional
        The columns to use, or to leave out.
    prefix : str
        Put before each added column's name.
    seed : int

    Returns
    -------
    Exploration
        With `result`, `findings`, `rows`, `write`, `report`, `predict` and `save`.

    Examples
    --------
    >>> import glassfit
    >>> glassfit.cluster({"x": [1, 2, 1.5, 9, 9.5]}, clusters=2).rows["cluster"].to_list()
    [1, 1, 1, 2, 2]
    """
    from glassfit.explore.clusters.workflow import find_clusters

    space = _space(table, features, drop, seed, reading)
    found = find_clusters(space, clusters, seed, method)
    return Exploration(found, "clusters", prefix)._made_from(table)


def density(
    table: Source,
    *,
    denoise: float | None = None,
    features: Sequence[str] | None = None,
    drop: Sequence[str] | None = None,
    prefix: str = "",
    seed: int = 0,
    **reading: Any,
) -> Exploration:
    """Give each row's log density, and list the most unusual rows.

    Parameters
    ----------
    table, features, drop, prefix, seed, **reading
        As for `cluster`.
    denoise : float, optional
        Restore the numbers from noise of this standard deviation.

    Returns
    -------
    Exploration

    Examples
    --------
    >>> import glassfit
    >>> glassfit.density({"x": [1, 2, 40, 1.5, 2.5]}).result["unusual"][0]["index"]
    2
    """
    from glassfit.explore.density.workflow import estimate_density

    space = _space(table, features, drop, seed, reading)
    return Exploration(estimate_density(space, denoise, seed), "density", prefix)._made_from(table)


def _space(table: Source, features: Any, drop: Any, seed: int, reading: dict[str, Any]) -> Any:
    from glassfit.explore.space import Space

    count(0, 2**32 - 1).check("seed", seed)
    used = listed(features)
    return Space.of(reader.read(table, _read_options(reading), keep=used or ()), used, listed(drop))


def read_table(table: Source, **reading: Any) -> pl.DataFrame:
    """Read a table as every command does. What the reader noticed comes as warnings.

    Parameters
    ----------
    table : path, frame, dict of columns or list of rows
    **reading
        `sheet`, `separator`, `decimal`, `encoding`, `header_row`, `no_header`, `missing`,
        `date_format` and `kinds`, which docs/tables.md describes.

    Returns
    -------
    polars.DataFrame
        Numbers as floats, dates as datetimes, and the rest as text.

    Examples
    --------
    >>> import glassfit
    >>> glassfit.read_table({"share": ["5%", "n/a", "12%"]})["share"].to_list()
    [5.0, None, 12.0]
    """
    result = reader.read(table, _read_options(reading))
    for finding in result.findings:
        warn(finding.message)
    return result.frame


def save(model: Any, path: PathLike) -> None:
    """Write a model to one file, whole or not at all.

    Parameters
    ----------
    model : Model, or any of glassfit's trained estimators, networks or agents
    path : str or path

    Examples
    --------
    >>> import glassfit
    >>> glassfit.save(glassfit.Ridge().fit([[0], [1]], [0, 3]), "ridge.glassfit")
    """
    if isinstance(model, Model | Exploration | PictureModel):
        return model.save(path)
    from sklearn.base import BaseEstimator
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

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
    """Open what `save` or `glassfit fit` wrote, in any release. No code in the file is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Model, or the estimator, network or agent that was saved

    Examples
    --------
    >>> import glassfit
    >>> glassfit.save(glassfit.Ridge().fit([[0], [1]], [0, 3]), "ridge.glassfit")
    >>> glassfit.load("ridge.glassfit").coef_.round(6)
    array([1.])
    """
    with container.opened(path) as contents:
        current = contents.version == storage.FORMAT_VERSION
        found = (records if current else import_module("glassfit.migration")).decoded(contents)
    if type(found).__module__ == "glassfit.pictures.model":  # which a table's model never imports
        return PictureModel(found)
    return Model(found, path) if isinstance(found, TableModel) else found


def _files(*sources: Source | None) -> list[Path]:
    found = []
    for source in sources:
        with suppress(GlassfitError):  # whatever reads it will say what is wrong
            found += [] if source is None else files(source)
    return found


def _read_options(given: dict[str, Any], others: Sequence[str] = ()) -> ReadOptions:
    refuse_forked()  # every function that reads a table comes by here
    known = [option.name for option in fields(ReadOptions)]
    for name in given.keys() - set(known):
        hint = suggestion(name, [*known, *others])
        raise TypeError(f'There is no option "{name}". {hint}')
    return ReadOptions(**given)
