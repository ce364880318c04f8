"""What `regress` found out, as plain data. It is saved with the model, and drawn in the report."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from glassfit.core.arrays import Floats, Ints
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, Gt, NonNegativeInt, OneOf, PositiveInt


@stored("estimate")
@dataclass(frozen=True)
class Estimate:
    """With its 95% Wald interval. NaN marks what the data does not determine."""

    term: str
    estimate: float
    stderr: float
    p_value: float
    lower: float
    upper: float
    df: float | None = None  # of its t distribution, where each estimate has its own


@stored("joint-test")
@dataclass(frozen=True)
class JointTest:
    """Wald's test that a term has no effect: F, or χ² where the denominator's df is infinite."""

    term: str
    including: tuple[str, ...]  # the interactions that contain it
    df: PositiveInt
    statistic: float
    p_value: float
    df_denominator: float | None = None  # None means the specification's `df`


@stored("row-diagnostics")
@dataclass(frozen=True, eq=False)
class RowDiagnostics:
    """For all the rows; or for a random part of them, followed by the most influential."""

    random_rows: PositiveInt
    lines: Annotated[Ints, Dims("drawn")]  # in the file
    fitted: Annotated[Floats, Dims("drawn")]
    # `residuals`: standardised; randomised quantile residuals unless the family is Gaussian.
    residuals: Annotated[Floats, Dims("drawn")]
    leverage: Annotated[Floats, Dims("drawn")]
    cooks_distance: Annotated[Floats, Dims("drawn")]


@stored("specification")
@dataclass(frozen=True, eq=False)
class Specification:
    formula: str
    family: Annotated[str, OneOf("gaussian", "binomial", "poisson", "negative-binomial", "gamma")]
    response: str  # the formula's left side
    outcome: str  # what the terms add up to, such as "log(mean visits)"
    equation: str | None
    ratio: str | None  # what exp(coefficient) is called, if it means something
    errors: Annotated[str, OneOf("classic", "hc1", "hc3", "clustered")]
    df: Annotated[float, Gt(0)]  # of the t distribution; infinite for z
    dropped_rows: NonNegativeInt
    coefficients: tuple[Estimate, ...]
    aliased: tuple[str, ...]
    sentences: dict[str, str]  # by coefficient
    tests: tuple[JointTest, ...]
    marginal_effects: tuple[Estimate, ...]
    marginal_scale: str  # what they are changes in
    statistics: dict[str, float]
    notes: tuple[str, ...]  # under the table of coefficients
    prediction_note: str  # what the saved model predicts
    diagnostics: RowDiagnostics
    unmeasured: tuple[str, ...] = ()  # the finite estimates whose error the residuals cannot tell
    headlines: dict[str, str] | None = None  # for each column that is clear of chance, in order
    # `long_terms`: by label, where the coefficients of each term that has very many begin and end.
    long_terms: dict[str, tuple[NonNegativeInt, NonNegativeInt]] | None = None

    @cached_property
    def unmeasured_terms(self) -> frozenset[str]:
        return frozenset(self.unmeasured)

    def of_long_terms(self) -> dict[str, tuple[Estimate, ...]]:
        spans = (self.long_terms or {}).items()
        return {label: self.coefficients[start:stop] for label, (start, stop) in spans}

    def listed(self) -> list[Estimate]:
        """Return the other coefficients, which are few enough to read."""
        apart = {one.term for own in self.of_long_terms().values() for one in own}
        return [one for one in self.coefficients if one.term not in apart]

    def _is_consistent(self) -> bool:
        spans = (self.long_terms or {}).values()
        return all(start < stop <= len(self.coefficients) for start, stop in spans)
