"""Predicting a count or an amount that is judged by its deviance."""

from dataclasses import dataclass
from typing import Annotated, Any

from glassfit.core.arrays import Array
from glassfit.core.diagnostics import Finding
from glassfit.core.storage import stored
from glassfit.core.storage.marks import REQUIRED, NonNegativeFloat
from glassfit.model.tasks.regression import Regression

POWERS = {"gaussian": 0.0, "poisson": 1.0, "gamma": 2.0}  # Tweedie's is estimated


@stored("deviance-regression")
@dataclass(frozen=True)
class DevianceRegression(Regression):
    """The deviance is that of a distribution whose variance grows as the mean to this `power`."""

    power: Annotated[NonNegativeFloat, REQUIRED] = 1.0

    metrics = ("deviance", "d2", *Regression.metrics)
    headline = ("deviance", "d2")

    @property
    def distribution(self) -> str:
        return next((name for name, power in POWERS.items() if power == self.power), "tweedie")

    @property
    def deviance(self) -> str:
        """Its name in a sentence."""
        if self.distribution == "tweedie":
            return f"Tweedie deviance (power {self.power:g})"
        return f"{self.distribution.capitalize() if self.power < 2 else 'gamma'} deviance"

    @property
    def definition(self) -> str:
        return f"The deviance is the mean {self.deviance} of a row."

    def admits(self, least: float) -> bool:
        """Whether the deviance has a value for targets from `least` up."""
        return self.power == 0 or least > 0 or (least == 0 and self.power < 2)

    def findings(self, y: Array) -> list[Finding]:
        message = f'"{self.target}" has the value {y.min():g}, which has no {self.deviance}.'
        return [] if self.admits(y.min()) else [Finding("no_deviance", (self.target,), message)]

    def about(self) -> dict[str, Any]:
        judged = {"name": self.deviance, "distribution": self.distribution, "power": self.power}
        return super().about() | {"judged_by": judged}

    def _is_consistent(self) -> bool:
        return self.power == 0 or 1 <= self.power <= 2
