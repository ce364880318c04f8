"""A model in the table's own columns and units: its equation, its coefficients and its terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import counted, quoted
from glassfit.core.formatting import significant
from glassfit.core.remedies import option, spell
from glassfit.learners.linear.summary import PENALISED, Summary
from glassfit.model.features.variable import varying
from glassfit.model.fitted_model import FittedModel, Inference
from glassfit.model.links import Log
from glassfit.model.specification import Specification
from glassfit.model.table_model import TableModel
from glassfit.model.terms.polynomial import exactly
from glassfit.model.terms.routed import Routed
from glassfit.model.terms.term import Coefficient, Term, plain
from glassfit.model.wording import LONGEST_EQUATION
from glassfit.present.explain.terms import is_read_by_term, term_summaries

CHOSEN_HERE = (
    "The model was chosen on these same rows, so its p-values and intervals are optimistic."
)


@dataclass(frozen=True)
class Reading:
    equation: str | None = None
    coefficients: Summary | None = None
    notes: tuple[str, ...] = ()


def read_model(fitted: TableModel) -> Reading:
    if fitted.report.specification:
        return _as_specified(fitted.report.specification)
    model, (outcomes, contrasts) = fitted.model, fitted.scale.outcomes
    if not (model.readable and fitted.scale.is_linear):
        reading = Reading(notes=("This model has no coefficients to read; see the effects.",))
    elif not model.terms:
        reading = Reading(f"{outcomes[0]} = {(model.intercept @ contrasts)[0]:.6g}")
    elif closed_form := model.terms[0].closed_form:
        reading = _closed_form(*closed_form, outcomes[0], model.inference)
        codes = (one for line in model.terms[1:] for one in line.coefficients())
        notes = (
            f"Where {c.label}, take it at its median and add {c.values[0]:.6g}." for c in codes
        )
        reading = replace(reading, notes=tuple(notes))
    elif is_read_by_term(model):
        reading = Reading(notes=(_how_it_adds_up(model, outcomes, contrasts),))
    else:
        reading = _sum_of_terms(model, outcomes, contrasts)
    return replace(reading, notes=(*reading.notes, *_provisos(fitted, reading, outcomes[0])))


def _provisos(fitted: TableModel, reading: Reading, outcome: str) -> list[str]:
    model, notes = fitted.model, [*filter(None, [fitted.scale.proviso])]
    if isinstance(model.link, Log) and model.link.smearing != 1:
        factor = f"{model.link.smearing:.6g}"
        notes.append(f"The prediction is exp({outcome}) × {factor}, to give the mean.")
    if ends := [significant(end, 7, 1e4) for end in (model.low, model.high) if end is not None]:
        alone = " or more" if model.high is None else " or less" if model.low is None else ""
        held, lifted = " to ".join(ends) + alone, option.transform("none")
        notes.append(spell(f"Predictions are held at {held}; {lifted} lifts that."))
    if model.terms and fitted.unneeded:
        unread = quoted(fitted.unneeded)
        notes.append(f"The model has no term for {unread}. A later table can do without them.")
    if reading.coefficients and reading.coefficients.stderr is not None:
        notes.append(CHOSEN_HERE)
        if fitted.schema.group or fitted.schema.time:
            notes.append(
                "They also take rows as independent, which rows in groups or time are not."
            )
    return notes


def _as_specified(found: Specification) -> Reading:
    summary = Summary(
        title=found.outcome,
        names=tuple(one.term for one in found.coefficients),
        estimates=np.array([one.estimate for one in found.coefficients]),
        stderr=np.array([one.stderr for one in found.coefficients]),
        df=found.df,
        statistics=found.statistics,
    )
    return Reading(found.equation, summary, (*found.notes, *filter(None, [found.prediction_note])))


def described_terms(fitted: TableModel) -> dict[str, Any]:
    """Describe the model for JSON. Two classes have one score, and more have one each."""
    model = fitted.model
    outputs = len(model.intercept)
    mixture = fitted.scale.outcomes[1] if outputs == 1 else np.eye(outputs)
    terms = [
        {"columns": list(term.columns), "kind": term.kind, "importance": size}
        | term.combined(mixture).description()
        for term, size in zip(model.terms, fitted.report.term_sizes.tolist(), strict=True)
    ]
    for one in term_summaries(fitted):
        terms[one.place] |= {"sentence": one.sentence, "degrees_of_freedom": one.edf}
    terms.sort(key=lambda term: -term["importance"])
    intercept = model.intercept @ mixture
    if isinstance(model.link, Log):
        intercept += np.log(model.link.smearing)
    bounds = {"low": model.low, "high": model.high}
    return {
        "link": model.link.name,
        "intercept": plain(intercept),
        "terms": terms,
        "size": model.size,
        **bounds,
    }


def _how_it_adds_up(model: FittedModel, outcomes: list[str], contrasts: Floats) -> str:
    terms = counted(len(model.terms), "term")
    if len(model.class_rows) and len(outcomes) > 1:
        return f"Each class has a score, the sum of {terms}; softmax makes them probabilities."

    def added_up(outcome: str, weights: Floats) -> str:
        start, count = model.intercept @ weights, len(model.terms)
        if len(outcomes) > 1:
            count -= sum(
                isinstance(t, Routed) and not (t.weights @ weights).any() for t in model.terms
            )
        parts = [f"{start:.6g}"] * bool(start or not count)
        parts += [f"the sum of {counted(count, 'term')}"] * bool(count)
        return f"{outcome} is {' plus '.join(parts)}"

    told = ", and ".join(map(added_up, outcomes, contrasts.T))
    return f"The {told}." if len(outcomes) > 1 else f"{told}."


def _closed_form(
    formula: str, parameters: dict[str, float], outcome: str, inference: Inference | None
) -> Reading:
    equation, estimates = f"{outcome} = {formula}", np.array([*parameters.values()])
    known = vars(inference) if inference else {}
    summary = Summary(title=equation, names=tuple(parameters), estimates=estimates, **known)
    return Reading(equation, summary)


def _sum_of_terms(model: FittedModel, outcomes: list[str], contrasts: Floats) -> Reading:
    terms = [term.combined(contrasts) for term in model.terms]
    summands = _gathered(model, terms, model.intercept @ contrasts)
    names, theta = [c.label for c in summands], np.array([c.values for c in summands], float).T
    equation, straight = None, not any(term.note for term in terms)
    short = len(outcomes) == 1 and len(names) <= LONGEST_EQUATION + 1
    if short and all(term.written_out for term in terms):
        equation = f"{outcomes[0]} = {_sum(names, theta[0], _digits(summands, theta[0]))}"
    if len(outcomes) > 1:
        names = [f"{outcome}: {name}" for outcome in outcomes for name in names]
    summary = Summary(
        title=outcomes[0] if len(outcomes) == 1 else "",
        names=tuple(names),
        estimates=theta.ravel(),
        log_odds=straight and model.link.compares == "log-odds",
        **(vars(model.inference) if model.inference else {}),
    )
    references = "; ".join(filter(None, (term.measured_against for term in terms)))
    notes = [f"Categories are measured against: {references}."] if references else []
    notes += filter(None, dict.fromkeys(term.note for term in terms))
    if straight and summary.stderr is None and model.link.compares != "score":
        notes.append(PENALISED)
    return Reading(equation, summary, tuple(notes))


def _gathered(model: FittedModel, terms: Sequence[Term], intercept: Floats) -> list[Coefficient]:
    """Add up like powers, and put them in order of degree after all else."""
    place = {variable.column: j for j, variable in enumerate(varying(model.variables))}
    others = []
    powers: dict[tuple[int, ...], Coefficient] = {
        (0,): Coefficient("intercept", exactly(intercept))
    }
    for one in (coefficient for term in terms for coefficient in term.coefficients()):
        if one.powers is None:
            others.append(one)
            continue
        factors = [place[variable.column] for variable, k in one.powers for _ in range(k)]
        if (alike := powers.get(key := (len(factors), *factors))) is not None:
            one = one._replace(values=one.values + alike.values, swing=one.swing + alike.swing)
        powers[key] = one
    constant, *rising = (powers[key] for key in sorted(powers))
    return [constant, *others, *rising]


def _digits(summands: list[Coefficient], weights: Floats) -> int:
    """Six, and more where large summands cancel, so that the printed equation is the model."""
    largest, swing = (
        np.abs(weights * [c.largest for c in summands]).max(),
        sum(c.swing for c in summands),
    )
    return min(6 + int(np.log10(max(largest / swing, 1)) if swing > 0 else 0), 16)


def _sum(names: list[str], weights: Floats, digits: int) -> str:
    def term(name: str, weight: float) -> str:
        enclosed = f"[{name}]" if " = " in name or ": " in name or " is " in name else name
        return f" {'-' if weight < 0 else '+'} {abs(weight):.{digits}g} × {enclosed}"

    return f"{weights[0]:.{digits}g}" + "".join(map(term, names[1:], weights[1:]))
