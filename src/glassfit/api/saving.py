"""`save` and `load`, and opening a file for a command that takes only some kinds of model."""

from typing import Any

from glassfit.api import kinds
from glassfit.api.exploration import Exploration
from glassfit.api.model import Model
from glassfit.api.pictures import PictureModel
from glassfit.api.protocols import Predictor
from glassfit.api.regression import RegressionModel
from glassfit.core import storage
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.files import PathLike
from glassfit.core.storage import container, records
from glassfit.model.table_model import TableModel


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
    if isinstance(model, Predictor | Exploration):
        return model.save(path)
    from sklearn.base import BaseEstimator
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    if records.kind_of(model) is None:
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
        if contents.version == storage.FORMAT_VERSION:
            found = records.decoded(contents, kinds.class_of)
        else:
            from glassfit.api.migration import reading

            found = reading.decoded(contents, kinds.class_of)
    if isinstance(found, TableModel):
        model = RegressionModel if found.report.specification else Model
        return model(found, path)
    if records.kind_of(found) == "picture-model":
        return PictureModel(found, name=str(path))
    return found


def load_predictor(path: PathLike) -> Predictor:
    """Open a model that can add columns to new rows."""
    if not isinstance(model := load(path), Predictor):
        raise GlassfitError(
            f"{path} holds a {type(model).__name__}, which knows nothing of a table's columns. "
            "Open it in Python with glassfit.load, or make a model with `glassfit fit`."
        )
    return model


def load_supervised(path: PathLike) -> Model | PictureModel:
    """Open a model that has a target, and so can be scored."""
    if isinstance(model := load_predictor(path), Model | PictureModel):
        return model
    from glassfit.workflows.explore.saved import RowModel

    assert isinstance(model, RowModel), "every other predictor has a target"
    raise GlassfitError(f"{path} is from `glassfit {model.command}`: only predict takes it.")


def load_model(path: PathLike) -> Model:
    """Open a model from `fit` or `regress` on a table."""
    if isinstance(model := load_supervised(path), PictureModel):
        raise GlassfitError(
            f"{path} is a model of pictures, which only predict and evaluate take. Its report "
            "shows where the evidence lay."
        )
    return model
