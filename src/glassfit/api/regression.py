"""`regress`: fit the model that a formula specifies."""

from collections.abc import Mapping
from typing import Any

from glassfit.api.model import Model
from glassfit.api.result import ReportView
from glassfit.model.table_model import TableModel
from glassfit.tables.formats.sources import Source, files_of
from glassfit.tables.options import read_options


class RegressionModel(Model):
    """It predicts as any `Model` does, but shows coefficients and tests, not held-out scores."""

    def _view(self) -> ReportView[TableModel]:
        from glassfit.present.report.regression import view

        return view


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
    from glassfit.workflows.regress.options import RegressOptions
    from glassfit.workflows.regress.workflow import regress_table

    options = RegressOptions(
        formula, family, reference or {}, se, cluster, weight, count, exposure, keep_codes
    )
    return RegressionModel(
        regress_table(table, options, read_options(reading)), inputs=files_of(table)
    )
