"""The coefficients, tests and diagnostics of a fitted formula, as the plain data that is saved."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from glassfit.core.diagnostics import quoted
from glassfit.core.disclosure import on_a_grid
from glassfit.model.features.dates import Trend
from glassfit.model.specification import RowDiagnostics, Specification
from glassfit.model.wording import LONGEST_EQUATION
from glassfit.stats.clusters import BiasReduced
from glassfit.stats.likelihoods import GaussianLikelihood
from glassfit.workflows.regress.analysis import Analysis
from glassfit.workflows.regress.formula.design import MOST_LISTED
from glassfit.workflows.regress.results.headlines import headlines
from glassfit.workflows.regress.results.margins import marginal_effects
from glassfit.workflows.regress.results.sentences import never_at_rest, sentences

DRAWN_ROWS = 2000
MOST_INFLUENTIAL = 20
_JOBS = {
    "weight": 'Rows are weighted by "{}", as precisions.',
    "count": 'Each row stands for "{}" identical observations.',
}


def specification(analysis: Analysis, prediction_note: str) -> Specification:
    response, sample = analysis.response, analysis.sample
    effects, in_words = marginal_effects(analysis), sentences(analysis)
    return Specification(
        formula=" ".join(analysis.options.formula.split()),
        family=analysis.options.family,
        response=response.label,
        outcome=response.outcome,
        equation=_equation(analysis),
        # Without an intercept, some coefficients are levels and not differences.
        ratio=response.ratio if analysis.design.intercept else None,
        errors=analysis.options.errors,
        df=analysis.covariance.df,
        dropped_rows=int((~sample.kept).sum()),
        coefficients=tuple(analysis.coefficients.values()),
        aliased=tuple(analysis.design.names[j] for j in analysis.aliases),
        sentences=in_words,
        tests=tuple(analysis.joint_tests()),
        marginal_effects=tuple(effect for own in effects.values() for effect in own),
        marginal_scale=response.mean,
        statistics=analysis.statistics(),
        notes=tuple(_notes(analysis)),
        prediction_note=prediction_note,
        diagnostics=_diagnostics(analysis),
        unmeasured=tuple(analysis.design.names[j] for j in analysis.unmeasured),
        headlines=headlines(analysis, effects, in_words),
        long_terms=_long_terms(analysis),
    )


def _long_terms(analysis: Analysis) -> dict[str, tuple[int, int]]:
    places, found = list(analysis.coefficients), {}
    for block, own in analysis.design.places.items():
        start, stop = bisect_left(places, own[0]), bisect_right(places, own[-1])
        if stop - start > MOST_LISTED:
            found[block.label] = start, stop
    return found


def _equation(analysis: Analysis) -> str | None:
    if analysis.data.absorbed or len(analysis.coefficients) > LONGEST_EQUATION + 1:
        return None
    # Six digits, and more where large summands cancel, so that the printed equation is the model.
    sizes = np.abs(analysis.data.predictors.X.hi * analysis.fit.theta[1:])
    swing = np.ptp(analysis.fit.eta) or np.inf
    digits = min(6 + int(np.log10(max(sizes.max(initial=0) / swing, 1))), 16)
    summands = [
        f"{'-' if c.estimate < 0 else '+'} {abs(c.estimate):.{digits}g}"
        + (f" × {c.term}" if place else "")
        for place, c in analysis.coefficients.items()
    ]
    summands += [f"+ {offset.labels[0]}" for offset in analysis.design.offsets]
    text = " ".join(summands)
    return f"{analysis.response.outcome} = {'-' if text[0] == '-' else ''}{text[2:]}"


def _errors(analysis: Analysis) -> str:
    options, df = analysis.options, analysis.covariance.df
    clustered = f'clustered by "{analysis.sample.jobs.get("cluster")}"'
    if isinstance(analysis.covariance, BiasReduced):
        return (
            f"Standard errors are {clustered} and bias-reduced (CR2), since too few clusters bear "
            "on some estimate for the usual ones. Each interval and p-value uses t with degrees of "
            "freedom of its own, which allow for that."
        )
    robust = f"robust ({options.errors.upper()})"
    errors = {"classic": "classic", "clustered": clustered}.get(options.errors, robust)
    degrees = f"{df:,.0f} degree{'' if df == 1 else 's'} of freedom"
    distribution = "the normal distribution" if np.isinf(df) else f"t with {degrees}"
    return f"Standard errors are {errors}; intervals and p-values use {distribution}."


def _notes(analysis: Analysis) -> Iterator[str]:
    design, jobs = analysis.design, analysis.sample.jobs
    yield _errors(analysis)
    _, untested, uncounted = analysis.errors
    if uncounted and not isinstance(analysis.covariance, BiasReduced):
        yield (
            f'The effects of "{uncounted.label}" each lie within one cluster, so the errors do not '
            "count them among the parameters. R's vcovCL does, and gives larger ones."
        )
    if untested:
        yield (
            f"The levels of {quoted(block.label for block in untested)} have no "
            "errors or tests, which with these clusters would take too long. The other terms' "
            "errors allow for them."
        )
    if analysis.influence.is_linear and analysis.constant is None:
        yield "With no intercept, R² is measured from 0 and not from the mean."
    for atom in never_at_rest(analysis):
        yield (
            f"No row has {atom.label} at 0, so the terms that it is crossed with have coefficients "
            "that mean little by themselves."
        )
    contrasted = {
        a for b in design.blocks for a, omits in zip(b.atoms, b.contrasted, strict=True) if omits
    }
    references = [
        f"{f.indicators.column} = {f.levels[f.reference]}"
        for f in design.factors
        if f in contrasted
    ]
    if references:
        yield f"Categories are measured against: {'; '.join(references)}."
    shares = analysis.response.is_share_of_trials
    texts = _JOBS | ({"weight": 'Each row is a share of "{}" trials.'} if shares else {})
    yield from (text.format(jobs[job]) for job, text in texts.items() if job in jobs)
    for offset in design.offsets:
        yield f"{offset.labels[0]} is an offset: its coefficient is fixed at 1."
    for variable in design.variables:
        if isinstance(variable, Trend):
            yield f"The unit of {variable.labels[0].replace(': years', ' is years')}."


def _diagnostics(analysis: Analysis) -> RowDiagnostics:
    data, fit, influence = analysis.data, analysis.fit, analysis.influence
    random, cooks = np.random.default_rng(0), influence.cooks_distance
    some = random.choice(len(cooks), min(len(cooks), DRAWN_ROWS), replace=False)
    most = min(MOST_INFLUENTIAL, len(cooks))
    influential = np.argpartition(-np.nan_to_num(cooks), most - 1)[:most]
    rows = np.append(np.sort(some), np.setdiff1d(influential, some))
    residuals = influence.standardized[rows]
    if not isinstance(fit.family, GaussianLikelihood):
        # Dunn and Smyth's: normal if the model is right, even where the response is 0 or 1.
        with np.errstate(all="ignore"):
            dispersion = influence.dispersion / data.weights[rows]
            below, up_to = fit.family.cdf(data.y[rows], fit.eta[rows], dispersion)
        share = below + random.random(len(rows)) * (up_to - below)
        residuals = ndtri(share.clip(1e-15, 1 - 1e-15))
    return RowDiagnostics(
        len(some),
        analysis.sample.lines.to_numpy()[rows].astype(np.int64),
        # Exact figures would give back each row's response, and with few terms its predictors.
        on_a_grid(fit.family.mean(fit.eta[rows])),
        on_a_grid(residuals),
        on_a_grid(influence.leverage[rows]),
        cooks[rows],
    )
