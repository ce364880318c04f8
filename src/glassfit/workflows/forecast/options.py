"""What a user may ask of `forecast`."""

import shlex
from dataclasses import dataclass

from glassfit.core.files import bare_name
from glassfit.core.parameters import count, number
from glassfit.core.remedies import flags, option
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions

LONGEST_HORIZON = 10_000


@dataclass(frozen=True)
class ForecastOptions:
    target: str
    time: str
    horizon: int
    by: str | None = None
    future: Source | None = None
    interval: float = 0.9
    scheduler: str | None = None
    holidays: str | None = None

    def __post_init__(self) -> None:
        count(1, LONGEST_HORIZON).check(option.horizon, self.horizon)
        share = number(lambda x: 0 < x < 1, "a share between 0 and 1, such as 0.9")
        share.check(option.interval, self.interval)

    def command(self, source: Source, reading: ReadOptions) -> str:
        """The command line that gives this forecast, without the folders or a cluster's address."""
        given = {"target": self.target, "time": self.time, "horizon": self.horizon, "by": self.by}
        given["future"] = None if self.future is None else bare_name(self.future, "FUTURE")
        given["interval"] = None if self.interval == 0.9 else self.interval
        given["holidays"] = self.holidays
        table = bare_name(source, "TABLE")
        return shlex.join(["glassfit", "forecast", table, *flags(given), *reading.flags()])
