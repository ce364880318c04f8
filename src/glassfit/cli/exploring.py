"""What `cluster`, `density` and `forecast` share: where their rows and report go."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self, cast

import typer

from glassfit.cli import flags, output

if TYPE_CHECKING:
    from glassfit.results import Exploration, Forecast

Save = Annotated[
    Path | None,
    typer.Option(metavar="MODEL", help="Write a model that `predict` applies to new rows."),
]


@dataclass(frozen=True)
class Files:
    out: Path
    model: Path | None
    report: Path | None

    @classmethod
    def checked(
        cls,
        source: str,
        ending: str,
        out: Path | None,
        report: Path | None,
        no_report: bool,
        model: Path | None = None,
    ) -> Self:
        """By default the rows go in the current folder, under the table's name and `ending`."""
        from glassfit.tables.write.writer import check_suffix

        out = out or Path(f"{flags.stem(source, 'table')}{ending}")
        check_suffix(out)
        report = flags.report_path(report, no_report, out)
        output.refuse_overwrite([out, model, report], [source])
        return cls(out, model, report)

    def deliver(self, found: "Exploration | Forecast", json: bool) -> None:
        found.write(self.out)
        if self.model:
            cast("Exploration", found).save(self.model)
        if self.report:
            found.report(self.report)
        files = {"out": str(self.out), "report": self.report and str(self.report)}
        output.show(found, json, files | ({"model": str(self.model)} if self.model else {}))
        if not json:
            report = f", and a report to {self.report}" if self.report else ""
            output.say(f"\nWrote the rows to {self.out}{report}.")
            if self.model:
                output.say(f"For new rows: glassfit predict {shlex.quote(str(self.model))} TABLE")
