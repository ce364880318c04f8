"""What `cluster` and `density` share: how they read and deliver."""

from dataclasses import asdict, dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Self

from glassfit.cli import flags, output
from glassfit.tables.options import ReadOptions

if TYPE_CHECKING:
    from glassfit.explore.clusters import Clusters
    from glassfit.explore.density import Density
    from glassfit.explore.space import Space


@dataclass(frozen=True)
class Files:
    out: Path
    report: Path | None

    @classmethod
    def checked(
        cls, source: str, ending: str, out: Path | None, report: Path | None, no_report: bool
    ) -> Self:
        """By default the rows go in the current folder, under the table's name and `ending`."""
        from glassfit.tables.write.writer import check_suffix

        out = out or Path(f"{flags.stem(source, 'table')}{ending}")
        check_suffix(out)
        report = flags.report_path(report, no_report, out)
        output.refuse_overwrite([out, report], [source])
        return cls(out, report)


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
    from glassfit.tables.write import writer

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
