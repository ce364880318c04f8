"""What a fit found out, as plain data. It is saved with the model, and drawn in the report."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Finding
from glassfit.core.storage import stored
from glassfit.core.storage.marks import (
    REQUIRED,
    Before,
    Dims,
    FiniteFloat,
    FiniteFloats,
    Ge,
    NonNegativeInt,
    PositiveInt,
    SharedDims,
    StoredAs,
)
from glassfit.model.specification import Specification


@stored("settled-finding")
class Settled(Finding):
    """A finding that the fit has acted on, so that it casts no doubt on the scores."""


@stored("score")
@dataclass(frozen=True)
class Score:
    """A value with its 95% bootstrap interval."""

    value: float
    lower: float
    upper: float


@stored("second-score")
@dataclass(frozen=True)
class SecondScore:
    """The scores under a harder test, which a finding on these columns called for."""

    test: Literal["without_leak", "new_groups", "later_rows"]
    columns: tuple[str, ...]
    scores: dict[str, Score]


@stored("leaderboard-entry")
@dataclass(frozen=True)
class Entry:
    name: str
    params: Annotated[dict[str, Any], StoredAs(dict[str, str | float | bool])]
    settings: str  # the same in words
    value: float
    stderr: float


@stored("frontier-point")
@dataclass(frozen=True)
class FrontierPoint:
    """The validation score of the additive model when it is reduced to so many terms."""

    terms: NonNegativeInt
    value: float


@stored("error-curve")
@dataclass(frozen=True)
class ErrorCurve:
    """The score on training and on validation rows, as one thing is varied."""

    family: str
    varied: str
    label: str  # of that, for an axis
    values: Annotated[Floats, Dims("points")]
    training: Annotated[Floats, Dims("points")]
    validation: Annotated[Floats, Dims("points")]


@stored("coverage-band")
@dataclass(frozen=True)
class Band:
    """How 90% intervals did on the rows whose prediction lay between `low` and `high`."""

    low: float
    high: float
    rows: PositiveInt
    covered: float
    width: float


@stored("list-size")
@dataclass(frozen=True)
class ListSize:
    """What to expect of a list of the rows that are likeliest to be positive."""

    share: float
    threshold: float
    precision: float
    recall: float
    lift: float
    rows: PositiveInt | None = None
    interval: Annotated[tuple[FiniteFloat, ...] | None, Dims(2)] = None  # 95%, for the precision


@stored("assessment")
@dataclass(frozen=True)
class Assessment:
    """How the model did on rows that it had not seen. An estimator's fit met none."""

    rows: NonNegativeInt
    scores: dict[str, Score]
    actual: Annotated[Floats, Dims("drawn")]
    predicted: Annotated[Floats, Dims("drawn")]
    coverage: Annotated[tuple[Band, ...], REQUIRED] = ()
    # `confusion`: actual × predicted.
    confusion: Annotated[FiniteFloats | None, Dims("classes", "classes"), Ge(0), REQUIRED] = None
    # `roc`: by class: false and true positive rates.
    roc: Annotated[dict[str, Annotated[Floats, Dims(2, "*")]] | None, REQUIRED] = None
    # `calibration`: mean probability, observed share and rows, by bin.
    calibration: Annotated[Floats | None, Dims("*", 3), REQUIRED] = None
    lists: Annotated[tuple[ListSize, ...], REQUIRED] = ()
    times: Annotated[Floats | None, Dims("drawn")] = None  # of `actual`, with --time
    # `periods`: for amounts with --time: the mean time, amount and prediction.
    periods: Annotated[Floats | None, Dims(3, "*")] = None
    # `curves`: for groups by risk: the predicted risk, the observed and the rows left, over time.
    curves: Annotated[Floats | None, Dims("*", 3, "*")] = None

    @property
    def covered(self) -> float:
        return sum(band.covered * band.rows for band in self.coverage) / self.rows


@stored("effect")
@dataclass(frozen=True)
class Effect:
    """How much a column matters, and the mean prediction when some rows are given each value."""

    column: str
    importance: float  # by permutation: the rise in the loss when the column is shuffled
    stderr: float
    values: Annotated[
        tuple[float, ...] | tuple[str, ...],
        StoredAs(tuple[FiniteFloat | str, ...]),
        Dims("values"),
        REQUIRED,
    ] = ()
    # `predictions`: its partial dependence: values × classes, or × 1.
    predictions: Annotated[Floats | None, Dims("values", "*"), REQUIRED] = None


@stored("fit-report")
@dataclass(frozen=True)
class FitReport:
    table: str
    rows: PositiveInt
    unused: dict[str, str]  # the table's other columns, and their kinds
    command: str
    metric: str
    validation: str  # how the families were compared, in words
    chosen: Entry
    title: str  # of its family, in a sentence
    leaderboard: tuple[Entry, ...]
    skipped: dict[str, str]
    yardstick: Entry | None
    testing: str  # how the chosen model was assessed, in words
    nested: bool
    assessment: Annotated[Assessment, SharedDims("classes")]
    baseline: dict[str, Score]  # on the same rows
    curves: tuple[ErrorCurve, ...]
    effects: tuple[Effect, ...]
    # `term_sizes`: each term's standard deviation over the training rows.
    term_sizes: Annotated[Floats, Dims("terms")]
    findings: tuple[Finding, ...]
    # From `regress`. Then the leaderboard is empty, and the scores are those of the fitted rows.
    specification: Specification | None = None
    second_scores: tuple[SecondScore, ...] = ()
    # `choice`: why the chosen model was, in words.
    choice: Annotated[str | None, Before("second_scores")] = None
    frontier: tuple[FrontierPoint, ...] = ()  # from the fewest terms to the whole model
    # `census`: for a time to an event, the rows with the event, and those that were censored.
    census: Annotated[tuple[NonNegativeInt, ...] | None, Dims(2)] = None
