"""`glassfit edit`: overrule a model, refit the rest around that, and say what it cost."""

from pathlib import Path
from typing import Annotated

from glassfit.cli import flags, output
from glassfit.cli.flags import option
from glassfit.cli.models import ModelFile
from glassfit.cli.reading import with_read_options
from glassfit.tables.options import ReadOptions

Texts = list[str] | None


@with_read_options
def edit(
    model: ModelFile,
    source: flags.Source,
    *,
    why: Annotated[str, option("TEXT", "The reason, which is kept with the model.")],
    out: Annotated[Path, option("MODEL", "Where to save the edited model.")],
    drop: Annotated[Texts, option("TERM", "Remove a column, or a pair written A:B.")] = None,
    flat_above: Annotated[Texts, option("COL=V", "Keep a curve level above this value.")] = None,
    flat_below: Annotated[Texts, option("COL=V", "Keep a curve level below this value.")] = None,
    merge: Annotated[Texts, option("COL=A,B", "Give these levels one effect.")] = None,
    cuts: Annotated[Texts, option("COL=V,V", "Make a curve steps that begin at these.")] = None,
    effect: Annotated[Texts, option("COL=LEVEL:V", "Pin the effect of a level or a band.")] = None,
    increasing: Annotated[Texts, option("COL", "This may only raise the prediction.")] = None,
    decreasing: Annotated[Texts, option("COL", "This may only lower it.")] = None,
    test: Annotated[str | None, option("TABLE", "Assess on this table, not on a share.")] = None,
    report: flags.Report = None,
    no_report: flags.NoReport = False,
    json: output.Json = False,
    reading: ReadOptions,
) -> None:
    """Overrule a model's terms, refit the rest, and say what it cost.

    TABLE is the one that the model learned from. Each flag for an edit may be repeated.
    """
    from glassfit import api

    report = flags.report_path(report, no_report, out)
    output.refuse_overwrite([out, report], [model, source, test])
    edited = api.load_model(model).edit(
        source,
        why=why,
        drop=drop,
        flat_above=flat_above,
        flat_below=flat_below,
        merge=merge,
        cuts=cuts,
        effect=effect,
        increasing=increasing,
        decreasing=decreasing,
        test=test,
        **vars(reading),
    )
    output.save_and_show(edited, out, report, json)
