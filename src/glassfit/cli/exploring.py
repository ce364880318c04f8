"""What `cluster` and `density` share: their flags, and how they read and deliver."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Self

import typer

from glassfit.cli import output
from glassfit.diagnostics import GlassfitError
from glassfit.tables.options import ReadOptions

if TYPE_CHECKING:
    from glassfit.explore.clusters import Clusters
    from glassfit.explore.density import Density
    from glassfit.explore.space import Space

Source = Annotated[
    str, typer.Argument(metavar="TABLE", help="A file, a folder or glob of files, or -.")
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="For the rows: .csv, .tsv, .parquet or .xlsx."),
]
Report = Annotated[
    Path | None, typer.Option(metavar="HTML", help="The report; by default beside the rows.")
]
NoReport = Annotated[bool, typer.Option("--no-report", help="Write no report.")]
Features = Annotated[str | None, typer.Option(metavar="A,B,...", help="Use only these columns.")]
Drop = Annotated[str | None, typer.Option(metavar="A,B,...", help="Use all columns but these.")]
Prefix = Annotated[str, typer.Option(metavar="TEXT", help="Put before each added name.")]
Seed = Annotated[
    int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="Fixes all that is random.")
]


@dataclass(frozen=True)
class Files:
    out: Path
    report: Path | None

    @classmethod
    def checked(
        cls, source: str, ending: str, out: Path | None, report: Path | None, no_report: bool
    ) -> Self:
        """By default the rows go in the current folder, under the table's name and `ending`."""
        from glassfit.tables.writer import check_suffix

        if report and no_report:
            raise GlassfitError("Give --report or --no-report, not both.")
        out = out or Path(f"{stem(source, 'table')}{ending}")
        check_suffix(out)
        report = None if no_report else report or out.with_suffix(".html")
        output.refuse_overwrite([out, report], [source])
        return cls(out, report)


def stem(source: str, otherwise: str) -> str:
    """The table's name without folder or suffix, if it has a name."""
    name = Path(Path(source).name.removesuffix(".gz")).stem
    return otherwise if re.fullmatch(r"[-.]*|.*[*?].*", name) else name


def read_space(
    source: str, reading: ReadOptions, features: str | None, drop: str | None
) -> "Space":
    from glassfit.explore.space import Space
    from glassfit.tables.reader import read

    used, dropped = (
        None if names is None else [name.strip() for name in names.split(",") if name.strip()]
        for names in (features, drop)
    )
    return Space.of(read(source, reading, keep=used or ()), used, dropped)


def deliver(
    result: "Clusters | Density", view: ModuleType, files: Files, prefix: str, json: bool
) -> None:
    """`view` is the module that has the result's `summary`, `page` and `record`."""
    from glassfit.report.text import as_text
    from glassfit.tables import writer

    table, out, report = result.space.table, files.out, files.report
    writer.write([(table, writer.with_prefix(table, result.added(), prefix))], out)
    if report:
        view.page(result).write(report)
    if json:
        rest = {"findings": list(map(asdict, result.findings))}
        output.as_json(
            view.record(result) | rest | {"out": str(out), "report": report and str(report)}
        )
        return
    output.say(as_text(view.summary(result)) + "\n")
    output.findings(result.findings)
    output.say(f"Wrote the rows to {out}" + f", and a report to {report}" * bool(report) + ".")
