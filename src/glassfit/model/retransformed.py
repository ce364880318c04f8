"""The link of a linear model of sqrt(y), log(y + 1) or the like, which predicts y itself."""

from dataclasses import dataclass
from typing import Annotated

from glassfit.core.storage import stored
from glassfit.core.storage.marks import FiniteFloat, OneOf
from glassfit.model.expressions.tree import LARGEST_EXPONENT, Expr, apply, step
from glassfit.model.links import Link


@stored("retransformed")
@dataclass(frozen=True)
class Retransformed(Link):
    """scale·shape((s − centre)/unit) + shift. The last two allow for the residuals' mean effect."""

    shape: Annotated[str, OneOf("line", "exp", "square")]  # "line", "exp" or "square"
    centre: FiniteFloat
    unit: FiniteFloat
    scale: FiniteFloat
    shift: FiniteFloat

    name = "score"  # its scale has no usual name

    def inverse(self, scores: Expr) -> Expr:
        x = step("unscaled score", (scores - self.centre) / self.unit)
        if self.shape == "exp":
            x = apply("exp", x.clip(None, LARGEST_EXPONENT))
        elif self.shape == "square":
            x = x.clip(0, None) * x.clip(0, None)  # a root is never below 0
        return x * self.scale + self.shift

    def width(self, outputs: int) -> int:
        return int(outputs == 1)

    def _is_consistent(self) -> bool:
        return self.unit != 0
