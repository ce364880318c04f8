"""What a fit found out, as plain data. It is saved with the model, and drawn in the report."""

from dataclasses import dataclass
from typing import Any, Literal

from glassfit.diagnostics import Finding
from glassfit.model.specification import Specification
from glassfit.numerics.arrays import Array, Floats
from glassfit.storage import stored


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
    params: dict[str, Any]
    settings: str  # the same in words
    value: float
    stderr: float


@stored("error-curve")
@dataclass(frozen=True)
class ErrorCurve:
    """The score on training and on validation rows, as one thing is varied."""

    family: str
    varied: str
    label: str  # of that, for an axis
    values: Floats
    training: Floats
    validation: Floats


@stored("coverage-band")
@dataclass(frozen=True)
class Band:
    """How 90% intervals did on the rows whose prediction lay between `low` and `high`."""

    low: float
    high: float
    rows: int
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
    rows: int | None = None
    interval: tuple[float, ...] | None = None  # 95%, for the precision


@stored("assessment")
@dataclass(frozen=True)
class Assessment:
    """How the model did on rows that it had not seen."""

    rows: int
    scores: dict[str, Score]
    actual: (
        Array  # dots on a coarse grid, to be drawn; for classes with --time, each period's share
    )
    predicted: Floats
    coverage: tuple[Band, ...] = ()
    confusion: Floats | None = None  # actual × predicted
    roc: dict[str, Floats] | None = None  # by class: false and true positive rates
    calibration: Floats | None = None  # mean probability, observed share and rows, by bin
    lists: tuple[ListSize, ...] = ()
    times: Floats | None = None  # of `actual`, with --time
    periods: Floats | None = None  # for amounts with --time: the mean time, amount and prediction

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
    values: tuple[float, ...] | tuple[str, ...] = ()
    predictions: Floats | None = None  # its partial dependence: values × classes, or × 1


@stored("fit-report")
@dataclass(frozen=True)
class FitReport:
    table: str
    rows: int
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
    assessment: Assessment
    baseline: dict[str, Score]  # on the same rows
    curves: tuple[ErrorCurve, ...]
    effects: tuple[Effect, ...]
    term_sizes: Floats  # each term's standard deviation over the training rows
    findings: tuple[Finding, ...]
    # From `regress`. Then the leaderboard is empty, and the scores are those of the fitted rows.
    specification: Specification | None = None
    second_scores: tuple[SecondScore, ...] = ()
    choice: str | None = None  # why the chosen model was, in words
