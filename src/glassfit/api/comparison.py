"""`compare`: which of two models is better, or whether a model beats existing predictions."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from glassfit.api.model import Model
from glassfit.api.result import Reported, ReportView
from glassfit.api.saving import load_model
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.files import PathLike
from glassfit.core.remedies import option
from glassfit.model.decision import Decision
from glassfit.tables.formats.sources import Source, files_of
from glassfit.tables.options import read_options

if TYPE_CHECKING:
    from glassfit.workflows.validate.comparison import ModelComparison


class Comparison(Reported["ModelComparison"]):
    """What `compare` found. Print it for the summary, or write its `report(path)`.

    Attributes
    ----------
    better : str or None
        The name of the better one, or None where chance explains the difference.
    verdict : str
        The same in a sentence or two, with the evidence.
    differences : list of str
        How two models differ, a sentence for each way.
    changed : DataFrame or None
        The rows whose decision changes: `row`, `first`, `second` and `actual`. None for amounts.
    result : dict
        What `glassfit compare` prints with `--json`.
    """

    def _view(self) -> "ReportView[ModelComparison]":
        from glassfit.present.report.validation import comparison

        return comparison

    @property
    def better(self) -> str | None:
        return self._found.better.name if self._found.better else None

    @property
    def verdict(self) -> str:
        from glassfit.present.report.validation.comparison import verdict

        return verdict(self._found)

    @property
    def differences(self) -> list[str]:
        from glassfit.present.report.validation.comparison import differences

        return differences(self._found)

    @property
    def changed(self) -> pl.DataFrame | None:
        return self._found.changes


def compare(
    model: Model | PathLike,
    other: Model | Source = None,
    table: Source = None,
    *,
    against: str | None = None,
    names: Sequence[str] | None = None,
    threshold: float | None = None,
    cost_false_positive: float | None = None,
    cost_false_negative: float | None = None,
    report: PathLike | None = None,
    **reading: Any,
) -> Comparison:
    """Test which predicts a table better: of two models, or of a model and one of its columns.

    Call it as `compare(model, other, table)`, or as `compare(model, table, against="column")`.

    Parameters
    ----------
    model, other : Model, or the path of a saved one
    table : path, frame, dict of columns or list of rows
        Rows whose target is known, and that neither model learned from.
    against : str
        A column of existing predictions, which takes the place of `other`.
    names : list of str
        What to call the models. By default it is their paths as given.
    threshold, cost_false_positive, cost_false_negative : float
        When to answer the positive class, as in `Model.predict`.
    report : path
        Where to write the report.
    **reading
        The options of `read_table`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import glassfit
    >>> model = glassfit.fit({"x": [1, 2, 3, 5, 8], "y": [3, 5, 7, 11, 17]}, "y")
    >>> later = {"x": [4, 6, 7, 9], "y": [9, 13, 15, 19], "guess": [12, 16, 12, 22.5]}
    >>> glassfit.compare(model, later, against="guess").better
    'the model'
    """
    from glassfit.workflows.validate import comparison

    if against is not None and table is None:
        other, table = None, other
    if table is None or isinstance(table, Model) or (other is None) == (against is None):
        raise GlassfitError(
            f"Give two models and a table, or one with {option.against} and a table."
        )
    given = [model] if other is None else [model, other]
    unnamed = ["the model"] if other is None else ["the first model", "the second model"]
    if names is None:
        names = [n if isinstance(m, Model) else str(m) for m, n in zip(given, unnamed, strict=True)]
    elif isinstance(names, str) or len(names) != len(given):
        raise GlassfitError("`names` takes a list with one name for each model.")
    models = list(map(_opened, given))
    decision = Decision(threshold, cost_false_positive, cost_false_negative)
    named = [(name, one._fitted) for name, one in zip(names, models, strict=True)]
    found = comparison.compare(named, against, table, read_options(reading), decision)
    result = Comparison(found, [*files_of(table), *(p for one in models for p in one._inputs)])
    if report is not None:
        result.report(report)
    return result


def _opened(model: object) -> Model:
    if isinstance(model, Model):
        return model
    if isinstance(model, str | os.PathLike):
        return load_model(model)
    raise GlassfitError(
        f"Only models from `fit` or `regress` on a table can be compared, not a "
        f"{type(model).__name__}."
    )
