"""What `cluster`, `density` and `forecast` share: where their rows and report go."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import typer

from glassfit.cli import flags, output
from glassfit.core.ownership import is_noted, is_ours, note_as_ours, unasked

if TYPE_CHECKING:
    from glassfit.api import Exploration, Forecast

Save = Annotated[
    Path | None,
    typer.Option(metavar="MODEL", help="Write a model that `predict` applies to new rows."),
]

# For each command's file, what its header has.
_ADDED = {
    "-forecast.csv": b"forecast,lower,upper",
    "-clusters.csv": b"cluster",
    "-density.csv": b"log_density",
}
MOST_SECONDS_APART = 300  # between writing the rows and writing their report


def _came_with_its_report(rows: Path, ending: str) -> bool:
    """Recognise rows that were written with another cache, or none: just before their report."""
    report = rows.with_suffix(".html")
    if not (rows.is_file() and is_ours(report)) or is_noted(rows):
        return False
    with rows.open("rb") as file:
        added = _ADDED[ending] in file.readline()
    return added and 0 <= report.stat().st_mtime - rows.stat().st_mtime <= MOST_SECONDS_APART


@dataclass(frozen=True)
class Files:
    out: Path
    model: Path | None
    report: Path | None
    has_usual_name: bool  # so that a later run will want to know who wrote it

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

        usual = Path(f"{flags.stem(source, 'table')}{ending}")
        out = out or (usual if _came_with_its_report(usual, ending) else unasked(usual, "--out"))
        check_suffix(out)
        report = flags.report_path(report, no_report, out)
        output.refuse_overwrite([out, model, report], [source])
        return cls(out, model, report, has_usual_name=out.name == usual.name)

    def deliver(
        self,
        found: "Exploration[Any] | Forecast",
        json: bool,
        save: Callable[[Path], None] | None = None,
    ) -> None:
        found.write(self.out)
        if self.has_usual_name:
            note_as_ours(self.out)
        if save and self.model:
            save(self.model)
        if self.report:
            found.report(self.report)
        files = {"out": str(self.out), "report": self.report and str(self.report)}
        output.show(found, json, files | ({"model": str(self.model)} if self.model else {}))
        if not json:
            report = f", and a report to {self.report}" if self.report else ""
            output.say(f"\nWrote the rows to {self.out}{report}.")
            if self.model:
                output.say(f"For new rows: glassfit predict {shlex.quote(str(self.model))} TABLE")
