"""`fit`: choose a model for a table or for a folder of pictures."""

from dataclasses import MISSING, fields
from inspect import Parameter, Signature, signature
from typing import Any, overload

from glassfit.api.model import Model
from glassfit.api.pictures import PictureModel
from glassfit.core.files import PathLike, refuse_overwrite
from glassfit.tables.formats.sources import Source, files_of
from glassfit.tables.options import read_options
from glassfit.workflows.fit.options import FitOptions


@overload
def fit(table: Source, target: str, **options: Any) -> Model: ...


@overload
def fit(table: Source, *, like: Model | PathLike, **options: Any) -> Model: ...


@overload
def fit(table: PathLike, **options: Any) -> PictureModel: ...


def fit(table: Source, target: str | None = None, **options: Any) -> Model | PictureModel:
    """Compare the families on a table, assess the chosen model once, and refit it on all rows.

    Parameters
    ----------
    table : path, frame, dict of columns or list of rows
    target : str
        The column to predict. Without it or `like`, `table` is a folder of pictures with a
        subfolder for each class, and the options are `pretrained`, `gallery`, `test`, `test_size`
        and `seed`.
    **options
        Those of `glassfit fit` with _ for - (docs/fit-reference.md), and of `read_table`.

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
    if options.get("like") is not None:
        return _fit_like(table, options | {"target": target})
    if target is None:
        from glassfit.workflows.pictures.folders import picture_files
        from glassfit.workflows.pictures.workflow import fit_folder

        return PictureModel(fit_folder(table, options), picture_files(table, options.get("test")))
    from glassfit.workflows.fit.workers import start_workers

    if not options.get("scheduler"):
        start_workers()
    from glassfit.workflows.fit.workflow import fit_table

    names = [field.name for field in fields(FitOptions)]
    own = {name: options.pop(name) for name in names if name in options}
    asked, reading = FitOptions(target=target, **own), read_options(options, names)
    refuse_overwrite([asked.out_of_fold], files_of(table, asked.test))
    return Model(fit_table(table, asked, reading), inputs=files_of(table, asked.test))


def _fit_like(table: Source, options: dict[str, Any]) -> Model:
    from glassfit.api.saving import load_model

    defaults = {field.name: field.default for field in fields(FitOptions)}
    own = {name: options.pop(name) for name in defaults if name in options}
    given = {
        k: v
        for k, v in own.items()
        if not (v is None or (isinstance(v, str | int) and v == defaults[k]))
    }
    like = own["like"]
    refuse_overwrite([given.get("out_of_fold")], files_of(table, given.get("test")))
    earlier = like if isinstance(like, Model) else load_model(like)
    return earlier.refit(table, given, read_options(options, list(defaults)))


def _with_options(given: Signature) -> Signature:
    *first, rest = given.parameters.values()
    keywords = [
        Parameter(field.name, Parameter.KEYWORD_ONLY, default=field.default, annotation=field.type)
        for field in fields(FitOptions)
        if field.default is not MISSING
    ]
    return given.replace(parameters=[*first, *keywords, rest.replace(name="reading")])


fit.__signature__ = _with_options(signature(fit))  # type: ignore[attr-defined]
