"""What a user may ask of `forecast`."""

import shlex
from dataclasses import dataclass

from glassfit.files import bare_name
from glassfit.parameters import count, number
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

    def __post_init__(self) -> None:
        count(1, LONGEST_HORIZON).check("horizon", self.horizon)
        share = number(lambda x: 0 < x < 1, "a share between 0 and 1, such as 0.9")
        share.check("interval", self.interval)

    def command(self, source: Source, reading: ReadOptions) -> str:
        """The command line that gives this forecast, without the folders or a cluster's address."""
        words = ["glassfit", "forecast", bare_name(source, "TABLE"), "--target", self.target]
        words += ["--time", self.time, "--horizon", str(self.horizon)]
        words += [] if self.by is None else ["--by", self.by]
        words += [] if self.future is None else ["--future", bare_name(self.future, "FUTURE")]
        words += [] if self.interval == 0.9 else ["--interval", str(self.interval)]
        return shlex.join([*words, *reading.flags()])
