"""What `cluster`, `density` and `forecast` share: where their rows and report go."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from glassfit.cli import flags, output

if TYPE_CHECKING:
    from glassfit.api import Exploration, Forecast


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

    def deliver(self, found: "Exploration | Forecast", json: bool) -> None:
        found.write(self.out)
        if self.report:
            found.report(self.report)
        output.show(found, json, {"out": str(self.out), "report": self.report and str(self.report)})
        if not json:
            report = f", and a report to {self.report}" if self.report else ""
            output.say(f"\nWrote the rows to {self.out}{report}.")
