"""`--bins`: a fitted model's curves as a few steps and its levels as a few groups, refitted."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.learners.additive.banding import Ordered, best_bands, round_cuts
from glassfit.model.certificates import AdditiveCertificate
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.features.missing_codes import WhichCode
from glassfit.model.fitted_model import FittedModel
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.levels import Levels
from glassfit.model.terms.steps import Steps
from glassfit.model.terms.term import Term
from glassfit.numerics.blocks import Block
from glassfit.selection.families.additive.constraints import steps_at
from glassfit.selection.families.additive.structure import AllRowsAs, Structure, distribution_of
from glassfit.stats.distributions import Distribution

MOST_CELLS = 200  # of a category's levels, in order, between which it may be cut

Joined = Callable[[Ints], Term]


def banded(
    model: FittedModel,
    bins: int,
    directions: Mapping[str, int],
    frame: pl.DataFrame,
    target: Block,
    everything: AllRowsAs | None = None,
) -> FittedModel:
    """Return the model with at most `bins` values for each term of one column, beside a blank's."""
    structure, evaluate = Structure.of(model.terms, distribution_of(model), frame), Evaluator(frame)
    posed: dict[Term, tuple[Ordered, Joined]] = {}
    for term, part in zip(model.terms, model.parts, strict=True):
        if isinstance(term, Curve):
            posed[term] = _curve(term, evaluate, evaluate(part), directions.get(term.title, 0))
        elif isinstance(term, Levels) and not isinstance(term.source, WhichCode):
            posed[term] = _levels(term, evaluate, evaluate(part), bins)
    if not posed:
        return model
    weights = _curvatures(structure.distribution, evaluate(model.scores), target)
    starts = best_bands([ordered for ordered, _ in posed.values()], weights, bins)
    joined = {term: posed[term][1](own) for term, own in zip(posed, starts, strict=True)}
    terms = tuple(joined.get(term, term) for term in structure.terms)
    for _ in range(2):  # a direction may leave neighbours equal, which are then one band
        terms = tuple(term for term in terms if not _is_idle(term, evaluate)) or terms[:1]
        found = replace(structure, terms=terms, directions=directions).fitted(
            frame, target, everything
        )
        fitted = found.terms[: len(terms)]
        if (terms := tuple(map(_without_level_steps, fitted))) == fitted:
            break
    assert isinstance(model.certificate, AdditiveCertificate)
    assert isinstance(found.certificate, AdditiveCertificate)
    claim = f"{found.certificate.claim} Its bands were cut to follow a model with smooth curves."
    aside = {
        name: others
        for name, others in (model.certificate.set_aside or {}).items()
        if set(others) & set(found.columns)
    }
    certificate = replace(found.certificate, claim=claim, set_aside=aside)
    return replace(found, variables=model.variables, certificate=certificate)


def _curvatures(distribution: Distribution, scores: Floats, target: Block) -> Floats:
    """Return how fast each row's log probability falls as its score moves."""
    mean, weights = distribution.mean(scores), 1.0 if target.w is None else target.w
    curvature = weights * distribution.curvature(mean).mean(axis=1)
    if not distribution.dispersed:
        return np.asarray(curvature)
    noise = np.sum((weights * distribution.gradient(target.y, mean[:, 0])) ** 2) / curvature.sum()
    return np.asarray(curvature / max(noise, 1e-10 * np.var(scores), 1e-300))


def _curve(
    term: Curve, evaluate: Evaluator, values: Floats, direction: int
) -> tuple[Ordered, Joined]:
    x = evaluate(term.variable.expression)[:, 0]
    cuts, digits = round_cuts(x, term.knots, np.abs(np.diff(term.values, axis=0)).max(axis=1))
    if term.view().axis.date_part == "time" and len(cuts):
        cuts, digits = _round_dates(np.nanmin(x), np.nanmax(x)) or (cuts, digits)
    cells = np.where(np.isnan(x), -1, np.searchsorted(cuts, x, side="right"))
    ordered = Ordered(cells, digits, values, direction)
    return ordered, lambda starts: steps_at(term.variable, cuts[starts - 1], x)


def _round_dates(first: float, last: float) -> tuple[Floats, Floats] | None:
    """Return the firsts of months, of quarters or of years, or else days. None within two days."""
    span = np.array([first, last]).astype(np.int64).astype("datetime64[D]")
    months = np.arange(*(span.astype("datetime64[M]") + 1))
    digits = (months.astype(int) % 12 > 0) * 1.0 + (months.astype(int) % 3 > 0)
    if len(months) < 6:
        days = np.arange(np.floor(first) + 1, last)
        return (days, np.zeros(len(days))) if len(days) > 1 else None
    kept = digits <= (2 if len(months) <= MOST_CELLS else 1 if len(months) <= 3 * MOST_CELLS else 0)
    return months[kept].astype("datetime64[D]").astype(np.float64), digits[kept]


def _levels(term: Levels, evaluate: Evaluator, values: Floats, bins: int) -> tuple[Ordered, Joined]:
    """Levels stand in the order of their effects or, with many classes, along their main axis."""
    table = term.values - term.values.mean(axis=0) if len(term.levels) else term.values
    along = table @ np.linalg.svd(table, full_matrices=False)[2][:1].sum(axis=0)
    ranks = np.unique(along, return_inverse=True)[1]
    count = int(ranks.max(initial=0)) + 1
    ranks = ranks * min(count, MOST_CELLS) // count
    places = evaluate(term.source.place(term.levels))[:, 0].astype(np.int64)
    cells = np.append(ranks, [-1, -1])[places]

    def joined(starts: Ints) -> Term:
        groups = np.searchsorted(starts, ranks, side="right")[:, None].astype(np.float64) + 2
        apart = np.any(term.blank != term.other)
        return replace(term, values=groups, blank=np.ones(1) * apart, other=np.zeros(1))

    return Ordered(cells, np.zeros(min(count, MOST_CELLS) - 1), values), joined


def _is_idle(term: Term, evaluate: Evaluator) -> bool:
    """Return whether the bands leave all rows together."""
    if isinstance(term, Steps):
        return not (len(term.cuts) or np.isnan(evaluate(term.variable.expression)).any())
    return isinstance(term, Levels) and not np.ptp(evaluate(term.at()), axis=0).any()


def _without_level_steps(term: Term) -> Term:
    if not isinstance(term, Steps):
        return term
    rises = np.abs(np.diff(term.values, axis=0)).max(axis=1, initial=0)
    if (kept := np.append(True, rises > 1e-6 * np.ptp(term.values))).all():
        return term
    return Steps(term.variable, term.knots[kept], term.values[kept], term.blank, end=term.end)
