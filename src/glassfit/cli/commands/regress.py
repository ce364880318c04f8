"""`glassfit regress`: the coefficients of a model that its user specifies."""

from pathlib import Path
from typing import Annotated

import typer

from glassfit.cli import flags, output
from glassfit.cli.flags import option
from glassfit.cli.reading import with_read_options
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.ownership import unasked
from glassfit.tables.options import ReadOptions

_FAMILIES = "gaussian, binomial, poisson, negative-binomial or gamma."


@with_read_options
def regress(
    source: flags.Source,
    formula: Annotated[
        str, typer.Argument(metavar="FORMULA", help='As in R: "log(wage) ~ age + sex * union".')
    ],
    family: Annotated[str, option("NAME", _FAMILIES)] = "gaussian",
    reference: Annotated[
        list[str] | None,
        option("COL=LEVEL", "The level to compare with; by default the first. Repeatable."),
    ] = None,
    se: Annotated[
        str | None,
        option(
            "KIND",
            "Standard errors: classic (the default, unless people repeat), hc1 or hc3.",
        ),
    ] = None,
    cluster: Annotated[str | None, option("COL", "Cluster the errors by this column.")] = None,
    weight: Annotated[str | None, option("COL", "Each row's precision, as in R's weights.")] = None,
    count: Annotated[str | None, option("COL", "How many times each row occurred.")] = None,
    exposure: Annotated[str | None, option("COL", "Model the rate per unit of this.")] = None,
    keep_codes: flags.KeepCodes = False,
    out: Annotated[
        Path | None, option("MODEL", "Where to save it; by default TABLE-regress.glassfit.")
    ] = None,
    report: flags.Report = None,
    no_report: flags.NoReport = False,
    json: output.Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Fit the model that a formula specifies, with errors and tests."""
    from glassfit import api

    out = out or unasked(Path(f"{flags.stem(source, 'model')}-regress.glassfit"), "--out")
    report = flags.report_path(report, no_report, out)
    output.refuse_overwrite([out, report], [source])
    model = api.regress(
        source,
        formula,
        family=family,
        reference=dict(map(_column_and_level, reference or ())),
        se=se,
        cluster=cluster,
        weight=weight,
        count=count,
        exposure=exposure,
        keep_codes=keep_codes,
        **vars(reading),
    )
    output.save_and_show(model, out, report, json)


def _column_and_level(text: str) -> tuple[str, str]:
    column, equals, level = text.partition("=")
    if not equals:
        raise GlassfitError(f'--reference takes COL=LEVEL, as in town=Brig, not "{text}".')
    return column, level
