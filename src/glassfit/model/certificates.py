"""The certificates of the linear learners. A saved model holds one without its learner."""

from dataclasses import dataclass
from typing import Annotated, Literal

from glassfit.core.diagnostics import Certificate
from glassfit.core.storage import stored
from glassfit.core.storage.marks import REQUIRED, FiniteFloat, NonNegativeInt

Separation = Literal["none", "quasi", "complete", "unknown"]


@stored("least-squares-certificate")
@dataclass(frozen=True)
class LeastSquaresCertificate(Certificate):
    """`rank` and `condition` are those of the centred, standardised terms, with the penalty.

    Every nonzero coefficient agrees to `digits` with exact arithmetic on the inputs as given.
    """

    rank: NonNegativeInt
    condition: float
    digits: float


@stored("logistic-certificate")
@dataclass(frozen=True)
class LogisticCertificate(Certificate):
    """`gradient_norm` is that of the mean loss and penalty, in standardised units.

    `separation` says whether separated classes leave no finite estimate, so under a penalty it is
    "none". `columns` are features that suffice to separate them.
    """

    gradient_norm: float
    separation: Separation
    columns: tuple[str, ...]


@stored("perceptron-certificate")
@dataclass(frozen=True)
class PerceptronCertificate(Certificate):
    """`proved` means that the model classifies every training row correctly.

    `separable` is None where the question was left open. Unless it is True, so are the others.
    """

    separable: Annotated[bool | None, REQUIRED] = None
    margin: Annotated[float | None, REQUIRED] = None
    mistake_bound: Annotated[float | None, REQUIRED] = None


@stored("additive-certificate")
@dataclass(frozen=True)
class AdditiveCertificate(Certificate):
    """`degrees_of_freedom` is each term's, by its title: about 1 for a straight line.

    Under a log link the variance is the mean to the `power`, which for "tweedie" was estimated.
    `set_aside` has each column that repeats others, or that they add up to, and those others.
    """

    steps: NonNegativeInt
    degrees_of_freedom: dict[str, float]
    power: FiniteFloat | None = None
    set_aside: dict[str, tuple[str, ...]] | None = None


@stored("curve-certificate")
@dataclass(frozen=True)
class CurveCertificate(Certificate):
    """`offset` is the share of the residuals' norm that one more Gauss–Newton step could remove."""

    offset: float


@stored("gap-certificate")
@dataclass(frozen=True)
class GapCertificate(Certificate):
    """No coefficients lower the objective by more than `gap`, and `nonzero` of these are not 0."""

    gap: float
    nonzero: NonNegativeInt


@stored("glm-certificate")
@dataclass(frozen=True)
class GlmCertificate(Certificate):
    """`gradient_norm` is that of the mean loss and penalty, free of the units of X and of y."""

    gradient_norm: float
