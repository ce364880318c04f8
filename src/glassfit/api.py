"""Each command's job, from Python.

What a job needs is imported when it runs, so that `predict` starts without the learners.
"""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields, replace
from importlib import import_module
from inspect import Parameter, Signature, signature
from typing import Any, overload

import polars as pl

from glassfit import storage
from glassfit.diagnostics import Finding, GlassfitError, warn
from glassfit.files import PathLike, refuse_overwrite
from glassfit.fitting.options import FitOptions
from glassfit.model.table_model import TableModel
from glassfit.ownership import marks_of
from glassfit.parameters import count, listed
from glassfit.results import Exploration, Forecast, Model, PictureModel, Result
from glassfit.storage import container, records
from glassfit.tables import reader
from glassfit.tables.formats.sources import Source, files_of
from glassfit.tables.options import read_options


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
        each class, and the options are `pretrained`, `gallery`, `test`, `test_size` and `seed`.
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

        return PictureModel(fit_folder(table, options))._made_from_pictures(
            table, options.get("test")
        )
    from glassfit.fitting.workflow import fit_table

    names = [field.name for field in fields(FitOptions)]
    own = {name: options.pop(name) for name in names if name in options}
    asked, reading = FitOptions(target=target, **own), read_options(options, names)
    refuse_overwrite([asked.out_of_fold], files_of(table, asked.test))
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
    keep_codes: bool = False,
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
        what its rate is per. Without `cluster` or `se`, the errors are clustered by any column that
        names the same people in several rows.
    keep_codes : bool
        Take a value such as -999 as a number, even where it looks like a code for missing.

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

    options = RegressOptions(
        formula, family, reference or {}, se, cluster, weight, count, exposure, keep_codes
    )
    return Model(regress_table(table, options, read_options(reading)))._made_from(table)


def forecast(
    table: Source,
    target: str,
    time: str,
    horizon: int,
    *,
    by: str | None = None,
    future: Source | None = None,
    interval: float = 0.9,
    scheduler: str | None = None,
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
    scheduler : str, optional
        The address of a Dask cluster, whose workers share out the series.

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

    options = ForecastOptions(target, time, horizon, by, future, interval, scheduler)
    return Forecast(forecast_table(table, options, read_options(reading)))._made_from(table, future)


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

    return Result(inspect_table(table, read_options(reading)), "inspection")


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
    keep_codes: bool = False,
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
    keep_codes : bool
        As for `regress`.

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

    space = _space(table, features, drop, seed, keep_codes, reading, pooled=True)
    found = find_clusters(space, clusters, seed, method)
    return Exploration(found, "explore.clusters", prefix)._made_from(table)


def density(
    table: Source,
    *,
    denoise: float | None = None,
    features: Sequence[str] | None = None,
    drop: Sequence[str] | None = None,
    prefix: str = "",
    seed: int = 0,
    keep_codes: bool = False,
    **reading: Any,
) -> Exploration:
    """Give each row's log density, and list the most unusual rows.

    Parameters
    ----------
    table, features, drop, prefix, seed, keep_codes, **reading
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

    space = _space(table, features, drop, seed, keep_codes, reading)
    return Exploration(
        estimate_density(space, denoise, seed), "explore.density", prefix
    )._made_from(table)


def _space(
    table: Source,
    features: Any,
    drop: Any,
    seed: int,
    keep_codes: bool,
    reading: dict[str, Any],
    pooled: bool = False,
) -> Any:
    from glassfit.explore.space import Space

    count(0, 2**32 - 1).check("seed", seed)
    used = listed(features)
    read = reader.read(table, read_options(reading), keep=used or ())
    space = Space.of(read, used, listed(drop), pooled, keep_codes)
    return replace(space, layout=replace(space.layout, origin=marks_of(files_of(table))))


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
    result = reader.read(table, read_options(reading))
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
