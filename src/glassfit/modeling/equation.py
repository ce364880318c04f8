"""A fitted rule in the table's own columns and units: its equation and its coefficients."""

from dataclasses import dataclass, replace

import numpy as np

from glassfit.features.encoder import Encoder
from glassfit.linear.curves.polynomial_basis import PolynomialBasis
from glassfit.linear.summary import PENALISED, Summary
from glassfit.modeling.fitted import Fitted
from glassfit.modeling.target import Target
from glassfit.numerics.arrays import Floats
from glassfit.selection.families.baseline import Constant
from glassfit.selection.families.curve import CurveRule
from glassfit.selection.families.perceptron import Threshold
from glassfit.selection.families.weighted_sum import WeightedSum, feature_names, features

LONGEST_EQUATION = 12  # terms
CHOSEN_HERE = (
    "The model was chosen on these same rows, so its p-values and intervals are optimistic."
)


@dataclass(frozen=True)
class Reading:
    equation: str | None = None
    coefficients: Summary | None = None
    notes: tuple[str, ...] = ()


def read_model(fitted: Fitted) -> Reading:
    rule, encoder, target = fitted.predictor.rule, fitted.predictor.encoder, fitted.schema.target
    coding = fitted.predictor.target
    subject = f"log({target.name})" if coding.logged else target.name
    if isinstance(rule, WeightedSum):
        reading = _weighted_sum(rule, encoder, _outcomes(fitted, subject), _flips(target))
    elif isinstance(rule, CurveRule):
        equation = rule.curve.equation(encoder.names(encoder.numbers)[0], subject)
        reading = Reading(equation, replace(rule.curve.summary(), title=equation, notes=()))
    elif isinstance(rule, Constant) and not target.classes:
        reading = Reading(f"{subject} = {rule.value:.6g}")
    else:
        reading = Reading(notes=("This model has no coefficients to read; see the effects.",))
    notes = list(reading.notes)
    if coding.logged:
        notes.append(f"The prediction is exp({subject}) × {coding.smearing:.6g}, to give the mean.")
    if reading.coefficients and reading.coefficients.stderr is not None:
        notes.append(CHOSEN_HERE)
        if fitted.schema.group or fitted.schema.time:
            notes.append(
                "They also take rows as independent, which rows in groups or time are not."
            )
    return replace(reading, notes=tuple(notes))


def _flips(target: Target) -> bool:
    """Odds are given for the positive class, which may be the first of the two."""
    return len(target.classes) == 2 and target.positive == 0


def _outcomes(fitted: Fitted, subject: str) -> list[str]:
    """What each sum stands for: the target, or each class against the first."""
    target, counts = fitted.schema.target, fitted.predictor.target.class_counts
    if not target.classes:
        return [subject]
    seen = [name for name, count in zip(target.classes, counts, strict=True) if count]
    first, *others = seen[::-1] if _flips(target) else seen
    scale = "score" if isinstance(fitted.predictor.rule, Threshold) else "log-odds"
    return [f"{scale}({other} vs {first})" for other in others]


def _weighted_sum(rule: WeightedSum, encoder: Encoder, outcomes: list[str], flip: bool) -> Reading:
    theta = np.column_stack([rule.intercept, rule.coef]) * (-1 if flip else 1)
    if len(theta) > 1:
        theta = theta[1:] - theta[0]
    names, theta, sizes = _terms(rule, encoder, theta)
    whole = rule.basis is None or isinstance(rule.basis, PolynomialBasis)
    equation = None
    if whole and len(outcomes) == 1 and len(names) <= LONGEST_EQUATION + 1:
        equation = (
            f"{outcomes[0]} = {_sum(names, theta[0], _digits(rule, encoder, theta[0] * sizes))}"
        )
    if len(outcomes) > 1:
        names = [f"{outcome}: {name}" for outcome in outcomes for name in names]
    summary = Summary(
        title=outcomes[0] if len(outcomes) == 1 else "",
        names=tuple(names),
        estimates=theta.ravel(),
        stderr=None if rule.stderr is None else rule.stderr.ravel(),
        df=rule.df,
        log_odds=rule.classes and rule.basis is None and not isinstance(rule, Threshold),
        statistics=rule.statistics,
    )
    return Reading(equation, summary, _notes(rule, encoder))


def _terms(rule: WeightedSum, encoder: Encoder, theta: Floats) -> tuple[list[str], Floats, Floats]:
    """The terms a person can read, their weights, and about how large each term can get."""
    names, fixed = ["intercept", *feature_names(encoder, rule.basis)], 1 + encoder.indicators.sum()
    largest = np.maximum(-encoder.low, encoder.high)[encoder.numbers]
    if isinstance(rule.basis, PolynomialBasis):
        theta, largest = theta.copy(), np.prod(largest**rule.basis.exponents, axis=1)
        for row in theta:
            row[0], row[fixed:] = rule.basis.to_monomials(row[0], row[fixed:])
    elif rule.basis is not None:
        return names[:fixed], theta[:, :fixed], np.ones(fixed)
    return names, theta, np.append(np.ones(fixed), largest)


def _digits(rule: WeightedSum, encoder: Encoder, terms: Floats) -> int:
    """Six, and more where large terms cancel, so that the printed equation is the model."""
    across = features(encoder, rule.basis, np.linspace(encoder.low, encoder.high, 9))
    swing = np.ptp(across, axis=0) @ np.abs(rule.coef).max(axis=0)
    cancelled = np.log10(max(np.abs(terms).max() / swing, 1)) if swing > 0 else 0
    return min(6 + int(cancelled), 16)


def _sum(names: list[str], weights: Floats, digits: int) -> str:
    def term(name: str, weight: float) -> str:
        enclosed = f"[{name}]" if " = " in name or ": " in name or " is " in name else name
        return f" {'-' if weight < 0 else '+'} {abs(weight):.{digits}g} × {enclosed}"

    return f"{weights[0]:.{digits}g}" + "".join(map(term, names[1:], weights[1:]))


def _notes(rule: WeightedSum, encoder: Encoder) -> tuple[str, ...]:
    notes = []
    if references := [term.name for term in encoder.terms if term.role == "reference"]:
        notes.append(f"Categories are measured against: {'; '.join(references)}.")
    if isinstance(rule.basis, PolynomialBasis):
        notes.append(
            "Past the training range the model leaves this polynomial for a straight line."
        )
    elif rule.basis is not None:
        notes.append("Each number adds a smooth curve, shown among the effects, to these terms.")
    elif rule.stderr is None and not isinstance(rule, Threshold):
        notes.append(PENALISED)
    return tuple(notes)
