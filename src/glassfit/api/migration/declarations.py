"""The records of a table model in format 1, where they differ from those of format 2.

The parts of learners are declared here too, so that opening such a file imports no learner.
"""

from collections.abc import Callable
from typing import Annotated, Any

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.core.storage.marks import (
    INCREASING,
    OPTIONAL,
    UNSAVED,
    Dims,
    FeatureCount,
    FeatureNames,
    FiniteFloat,
    FiniteFloats,
    Ge,
    Gt,
    Le,
    Lt,
    NonNegativeInt,
    OneOf,
    SharedDims,
    StoredAs,
)
from glassfit.core.storage.schema import KINDS, C
from glassfit.model.certificates import CurveCertificate
from glassfit.model.fitted_model import ModelCertificate
from glassfit.model.intervals import Intervals
from glassfit.model.report import Assessment, Entry, ErrorCurve, FitReport
from glassfit.numerics.curve_shapes import ParametricCurve
from glassfit.tables.table import Column

FORMER_CLASSES: dict[str, type] = {}

_Vector = Annotated[FiniteFloats, Dims("*")]
_ByColumn = Annotated[FiniteFloats, Dims("columns")]
_ByInput = Annotated[FiniteFloats, Dims("width")]
_Drawn = Annotated[Floats, Dims("drawn")]


def _former(kind: str) -> Callable[[C], C]:
    def register(cls: C) -> C:
        FORMER_CLASSES[kind], KINDS[cls] = cls, kind
        return cls

    return register


@_former("target")
class OldTarget:
    column: Column
    classes: Annotated[tuple[str, ...], Dims("classes")]
    positive: int | None


@_former("schema")
class OldSchema:
    target: Annotated[OldTarget, SharedDims("classes")]
    features: tuple[Column, ...]
    weight: Column | None
    group: Column | None
    time: Column | None


@_former("target-coding")
class OldTargetCoding:
    logged: bool
    class_counts: Annotated[Ints, Dims("classes")]
    smearing: FiniteFloat


@_former("numbers")
class OldNumbers:
    names: Annotated[tuple[str, ...], Dims("columns")]
    fill: _ByColumn
    low: _ByColumn
    high: _ByColumn
    logged: Annotated[Mask, Dims("columns")]
    shift: _ByColumn
    flagged: Annotated[Ints, Dims("*"), Ge(0), Lt("columns")]


@_former("categories")
class OldCategories:
    name: str
    levels: tuple[str | None, ...]
    rare: tuple[str, ...]
    shares: _Vector


@_former("dates")
class OldDates:
    name: str
    first: FiniteFloat
    last: FiniteFloat
    fill: FiniteFloat
    yearly: bool
    weekdays: OldCategories | None
    daily: bool


@_former("whole-number-levels")
class OldWholeNumbers:
    name: str
    values: _Vector
    commonest: int


@_former("encoder")
class OldEncoder:
    converters: tuple[OldNumbers | OldDates | OldWholeNumbers | OldCategories, ...]
    centre: _ByInput
    scale: Annotated[_ByInput, Gt(0)]
    low: _ByInput
    high: _ByInput


@_former("polynomial-basis")
class OldPolynomialBasis:
    recurrence: Annotated[Floats, Dims("degree", 3, "features")]
    exponents: Annotated[Ints, Dims("terms", "features"), Ge(0), Le("degree")]


@_former("spline-basis")
class OldSplineBasis:
    knots: Annotated[tuple[Annotated[_Vector, INCREASING], ...], Dims("features")]
    pieces: Annotated[tuple[Annotated[Floats, Dims("*", "*")], ...], Dims("features")]


@_former("least-squares-noise")
class OldNoise:
    origin: Annotated[Floats, Dims("width")]
    offset: Annotated[Floats, Dims("width")]
    root: Annotated[Floats, Dims("width", "*")]
    at_mean: float
    rss: Annotated[Floats, Dims("targets")]
    tss: Annotated[Floats, Dims("targets")]
    count: NonNegativeInt
    parameters: float
    log_weight: float


@_former("curve-regression")
class OldCurveRegression:
    parameters: dict[str, Any]
    n_features_in: FeatureCount
    feature_names_in: FeatureNames
    curve: ParametricCurve
    params: dict[str, float]
    stderr: dict[str, float]
    n_iter: NonNegativeInt
    noise: OldNoise
    certificate: CurveCertificate
    trace: Annotated[tuple[ParametricCurve, ...], OPTIONAL]


@_former("constant-rule")
class OldConstantRule:
    value: FiniteFloat | Annotated[FiniteFloats, Dims()] | _Vector
    certificate: ModelCertificate


@_former("weighted-sum-rule")
class OldWeightedSumRule:
    basis: OldPolynomialBasis | OldSplineBasis | None
    coef: Annotated[FiniteFloats, Dims("outputs", "*")]
    intercept: Annotated[FiniteFloats, Dims("outputs")]
    classes: bool
    certificate: ModelCertificate
    stderr: Annotated[Floats | None, Dims("*")]
    df: float
    statistics: dict[str, float]


@_former("threshold-rule")
class OldThresholdRule(OldWeightedSumRule):
    confidence: FiniteFloat


@_former("curve-rule")
class OldCurveRule:
    curve: OldCurveRegression


@_former("neighbors-rule")
class OldNeighborsRule:
    voters: Annotated[object, OneOf("neighbor-voters")]
    prior: Annotated[FiniteFloats, Dims()] | _Vector
    certificate: ModelCertificate
    n_neighbors: int
    weights: str
    smoothing: FiniteFloat | None


@_former("ramps")
class OldRamps:
    terms: Annotated[Ints, Dims("*")]
    start: _Vector
    end: _Vector
    slope: _Vector


@_former("networks-rule")
class OldNetworksRule:
    ramps: OldRamps
    networks: tuple[Annotated[object, OneOf("network")], ...]
    certificate: ModelCertificate


@_former("predictor")
class OldPredictor:
    encoder: OldEncoder
    rule: OldConstantRule | OldWeightedSumRule | OldCurveRule | OldNeighborsRule | OldNetworksRule
    target: Annotated[OldTargetCoding, SharedDims("classes")]


@_former("leaderboard-entry")
class OldEntry(Entry):
    settings: Annotated[str, UNSAVED]


@_former("error-curve")
class OldErrorCurve(ErrorCurve):
    label: Annotated[str, UNSAVED]
    values: Annotated[Any, StoredAs(Floats | Ints), Dims("points")]


@_former("assessment")
class OldAssessment(Assessment):
    actual: Annotated[Any, StoredAs(Floats | Ints), Dims("drawn")]
    predicted: _Drawn | Annotated[Floats, Dims("drawn", "classes")]


@_former("fit-record")
class OldFitReport(FitReport):
    title: Annotated[str, UNSAVED]
    term_sizes: Annotated[Floats, UNSAVED]


@_former("table-model")
class OldTableModel:
    schema: Annotated[OldSchema, SharedDims("classes")]
    predictor: Annotated[OldPredictor, SharedDims("classes")]
    intervals: Intervals | None
    report: Annotated[OldFitReport, SharedDims("classes")]
