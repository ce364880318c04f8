"""From a model's scores, the sum of its terms, to its prediction."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.storage import stored
from glassfit.core.storage.marks import REQUIRED, Ge, Le, PositiveFloat
from glassfit.model.expressions.tree import Expr, apply, case, logistic, lookup

if TYPE_CHECKING:  # a model predicts without SciPy's special functions
    from glassfit.stats.distributions import Distribution


@stored("identity")
@dataclass(frozen=True)
class Link:
    """As it stands, the scores are the prediction: a number, or each class's probability."""

    name: ClassVar[str] = "identity"
    compares: ClassVar[str] = ""  # what the difference between two classes' scores is called
    gives_row: ClassVar[bool] = False  # whether a prediction is a row of numbers, though no classes

    def inverse(self, scores: Expr) -> Expr:
        return scores

    def width(self, outputs: int) -> int:
        """Of the prediction, or 0 if this link cannot take so many scores."""
        return outputs

    def gauge(self, intercept: Floats) -> Floats:
        """Return a matrix that turns moves of the scores into moves whose sizes can be compared."""
        return np.eye(len(intercept))


@stored("log")
@dataclass(frozen=True)
class Log(Link):
    """exp(mean log) falls short of the mean by the mean of exp(residual): Duan's smearing."""

    smearing: Annotated[PositiveFloat, REQUIRED] = 1.0

    name = "log"

    def inverse(self, scores: Expr) -> Expr:
        return apply("exp", scores) * self.smearing

    def width(self, outputs: int) -> int:
        return int(outputs == 1)


@stored("logit")
class Logit(Link):
    """One score: the log odds of the second class."""

    name, compares = "logit", "log-odds"

    def inverse(self, scores: Expr) -> Expr:
        return logistic(scores * [-1, 1])

    def width(self, outputs: int) -> int:
        return 2 * (outputs == 1)


@stored("share")
class Share(Link):
    """One score: the log odds of an amount between 0 and 1."""

    name = "logit"

    def inverse(self, scores: Expr) -> Expr:
        return logistic(scores)

    def width(self, outputs: int) -> int:
        return int(outputs == 1)


@stored("softmax")
class Softmax(Link):
    name, compares = "softmax", "log-odds"

    def inverse(self, scores: Expr) -> Expr:
        return apply("softmax", scores)


@stored("threshold")
@dataclass(frozen=True)
class Threshold(Link):
    """A perceptron has no probabilities, so its answer gets the share it was right in training."""

    classes: Annotated[int, Ge(2)]
    confidence: Annotated[PositiveFloat, Le(1)]

    name, compares = "threshold", "score"

    def inverse(self, scores: Expr) -> Expr:
        answer = case(scores < 0, 0, 1) if self.classes == 2 else apply("argmax", scores)
        doubt = (1 - self.confidence) / (self.classes - 1)
        return lookup(answer, np.where(np.eye(self.classes), self.confidence, doubt))

    def width(self, outputs: int) -> int:
        return self.classes * (outputs == (1 if self.classes == 2 else self.classes))


def link_of(distribution: "Distribution", classes: bool) -> Link:
    """Return the distribution's link as a saved model has it: for classes, or for an amount."""
    links = (Logit(), Softmax()) if classes else (Link(), Log(), Share())
    return {link.name: link for link in links}[distribution.link_name]
