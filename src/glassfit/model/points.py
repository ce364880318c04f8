"""The scale of a scorecard's points."""

import math
from dataclasses import dataclass

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.parameters import POSITIVE, number
from glassfit.core.remedies import Option, option

LARGEST = 1e9  # so that points stay whole numbers in every program that adds them


@dataclass(frozen=True)
class PointScale:
    """`base_points` stand for odds of `base_odds` to 1 against the positive class.

    Every `pdo` further points double those odds.
    """

    base_points: float = 600
    base_odds: float = 50
    pdo: float = 20

    def __post_init__(self) -> None:
        sized = number(lambda x: abs(x) < LARGEST, f"a number below {LARGEST:,.0f}")
        for name, allowed in [
            ("base_points", sized),
            ("base_odds", POSITIVE),
            ("pdo", POSITIVE),
            ("pdo", sized),
        ]:
            allowed.check(Option(name), getattr(self, name))

    @classmethod
    def asked(
        cls, wanted: bool, base_points: float | None, base_odds: float | None, pdo: float | None
    ) -> "PointScale | None":
        """Return the scale if points are wanted, with a default for each part that is None."""
        parts = {"base_points": base_points, "base_odds": base_odds, "pdo": pdo}
        given = {name: value for name, value in parts.items() if value is not None}
        if given and not wanted:
            raise GlassfitError(
                f"{Option(next(iter(given)))} sets the scale of {option.points} or of a "
                f"{option.scorecard}, and neither was asked for."
            )
        return cls(**given) if wanted else None

    @property
    def factor(self) -> float:
        """The points for one unit of log odds."""
        return self.pdo / math.log(2)

    @property
    def offset(self) -> float:
        """The points for even odds."""
        return self.base_points - self.factor * math.log(self.base_odds)
