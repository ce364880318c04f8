"""What would mislead a reader of the coefficients, and the remedy for each."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np
from scipy import special

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Finding, counted, quoted
from glassfit.core.remedies import option
from glassfit.numerics.separability import Margins, separating_columns
from glassfit.stats.clusters import Conventional
from glassfit.stats.likelihoods import BinomialLikelihood, GaussianLikelihood, PoissonLikelihood
from glassfit.workflows.regress.analysis import Analysis
from glassfit.workflows.regress.estimation.irls import Separation
from glassfit.workflows.regress.formula.atoms import Factor
from glassfit.workflows.regress.formula.design import TermColumns
from glassfit.workflows.regress.response import EventResponse
from glassfit.workflows.regress.results.codes import coded_slopes

RARE = 0.002  # a test speaks up below this p-value, so on about one sound model in 500
MOST_ALIASED = 4
ROUNDED_SHARE = 0.1  # how far from whole a share times its trials may be
FEW_CLUSTER_DF = 4  # with fewer, Tipton (2015) found CR2's tests only roughly right
FEWEST_DF = 8  # with fewer, some row is nearly always influential
SLIGHT_DRIFT = 3  # of a χ². Beyond it, half a standard deviation is allowed
SEPARATION_WORK = 2e9
MOST_SUSPECT_CELLS = 50_000_000  # more are not written out to see which columns are spare


def findings(analysis: Analysis) -> list[Finding]:
    checks = (
        _aliased,
        _no_maximum,
        _exact_fit,
        _not_counts,
        _dispersion,
        _extra_binomial,
        _unequal_variance,
        _influential_row,
        _few_clusters,
        _lone_levels,
        coded_slopes,
    )
    return [finding for check in checks for finding in check(analysis)]


def _aliased(analysis: Analysis) -> Iterator[Finding]:
    """One finding for each of the first few terms, and one for all the rest."""
    design = analysis.design
    terms = ([j for j in own.tolist() if j in analysis.aliases] for own in design.places.values())
    groups = list(filter(None, terms))
    groups[MOST_ALIASED:] = [[j for lost in groups[MOST_ALIASED:] for j in lost]]
    for lost in filter(None, groups):
        partners = sorted({k for j in lost for k in analysis.aliases[j]})
        causes = []
        if not all(analysis.aliases[j] for j in lost):
            causes.append("is the same in every row, as when a combination of levels never occurs")
        if partners:
            others = quoted(design.names[k] for k in partners)
            causes.append(f"follows exactly from {others}, whose estimates now hold its effect too")
        cause = f"{'it' if len(lost) == 1 else 'each'} {', or '.join(causes)}"
        message = (
            f"There is no estimate for {quoted(design.names[j] for j in lost)}: {cause}. "
            "Remove a term from the formula, or merge levels."
        )
        yield Finding("aliased", design.columns_of([*lost, *partners]), message)


def _no_maximum(analysis: Analysis) -> Iterator[Finding]:
    fit, design = analysis.fit, analysis.design
    if fit.separation is None:
        if not fit.certificate.proved:
            remedy = "Don't rely on the estimates; centre the columns, or use fewer terms."
            yield Finding("not_converged", (), f"{fit.certificate.claim} {remedy}")
        return
    culprits = _culprits(analysis, fit.separation)
    lost = [design.names[j] for j in analysis.places[fit.undetermined]]
    rows = counted(int(fit.separation.rows.sum()), "row")
    what = f'"{analysis.response.label}" is predicted perfectly in {rows}'
    if not isinstance(fit.family, BinomialLikelihood):
        what = f'"{analysis.response.label}" is 0 throughout {rows} picked out'
    names, advice = {j: [design.names[j]] for j in culprits}, ""
    for block, places in design.places.items():
        own = [j for j in places.tolist() if j in names]
        if own and (levels := _levels_with_reference(block, fit.separation)):
            names |= {j: [] for j in own} | {own[0]: levels}
            advice += (
                f' "{levels[0]}" is the reference, which every other level is measured from, so '
                f"choose another with {option.reference}."
            )
    message = (
        f"{what} by {quoted(chain(*names.values()))}. So there is no finite estimate "
        f"for {quoted(lost)}: what is shown is only where the search stopped, and has no error or "
        "p-value. Remove the term, or merge a level with another; or for a penalised model, use "
        f"`glassfit fit`.{advice}"
    )
    yield Finding("separation", design.columns_of(culprits), message)


def _levels_with_reference(block: TermColumns, separation: Separation) -> list[str]:
    """Return a category's levels whose rows are all separated, if its reference is the first.

    That level has no column, so the search blames those of all the others.
    """
    if block.contrasted != (True,) or not isinstance(factor := block.atoms[0], Factor):
        return []
    others = np.bincount(factor.observed, ~separation.rows, len(factor.names))
    if others[factor.reference] or not others.any():
        return []
    places = dict.fromkeys([factor.reference, *np.flatnonzero(others == 0).tolist()])
    return [factor.names[k] for k in places]


def _culprits(analysis: Analysis, separation: Separation) -> list[int]:
    """The places of columns that suffice to separate."""
    suspects, data = separation.undetermined[1:], analysis.data
    few = 1 < suspects.sum() <= MOST_SUSPECT_CELLS / len(data.y)
    if isinstance(analysis.response, EventResponse) and few:
        columns = analysis.design.values_at(analysis.places[1:][suspects], analysis.sample.frame)
        X = np.array([*columns]).T
        intercept = analysis.design.intercept
        centre = X.mean(axis=0) * intercept
        scale = np.abs(X - centre).max(axis=0)
        Z = np.column_stack([(X - centre) / scale, np.full(len(X), float(intercept))])
        slopes = separation.direction[1:][suspects]
        W = np.append(slopes * scale, separation.direction[0] + centre @ slopes)[None]
        margins = Margins(Z, data.y.astype(np.int64), 2, SEPARATION_WORK)
        enough = separating_columns(margins, separation.rows, W, len(slopes))
        return [int(j) for j in analysis.places[1:][suspects][enough]]
    return [int(j) for j in analysis.places[1:][suspects]] or [0]


def _is_exact(analysis: Analysis) -> bool:
    data, fit = analysis.data, analysis.fit
    size = np.abs(data.y).max() if isinstance(fit.family, GaussianLikelihood) else 1
    return fit.family.dispersed and bool(np.abs(fit.score).max() <= 1e-13 * size)


def _exact_fit(analysis: Analysis) -> Iterator[Finding]:
    if _is_exact(analysis):
        message = (
            f'The terms give "{analysis.response.label}" exactly, so the errors and p-values mean '
            "nothing. Check whether a column was calculated from the response."
        )
        yield Finding("exact_fit", (analysis.response.column,), message)


def _not_counts(analysis: Analysis) -> Iterator[Finding]:
    options, data, what = analysis.options, analysis.data, f'"{analysis.response.label}"'
    y, robust = data.y, option.se("hc1")
    remedy = f"For a rate, give the count and {option.exposure}; for an amount, add {robust}."
    if analysis.response.is_share_of_trials:
        y, what = y * data.weights, f"{what} times its weight"
        remedy = (
            f"Give the number of trials as {option.weight}; for a share of no trials, add {robust}."
        )
    fractions = np.abs(y - np.round(y)) > ROUNDED_SHARE * (options.family == "binomial")
    if options.errors == "classic" and not analysis.fit.family.dispersed and fractions.any():
        message = (
            f"{what} is not a whole number in row {analysis.sample.lines[int(fractions.argmax())]}"
            f", and classic errors hold only for counts. {remedy}"
        )
        yield Finding("not_counts", (analysis.response.column,), message)


def _dispersion(analysis: Analysis) -> Iterator[Finding]:
    """Dean and Lawless's score test against the negative binomial."""
    data, fit, response = analysis.data, analysis.fit, analysis.response
    if not isinstance(fit.family, PoissonLikelihood):
        return
    if analysis.options.family != fit.family.name:
        message = (
            f'"{response.label}" varies no more than Poisson counts do, so θ is infinite and this '
            f"is the Poisson fit. Use {option.family('poisson')}."
        )
        yield Finding("no_overdispersion", (response.column,), message)
        return
    mu, ratio = fit.family.mean(fit.eta), analysis.influence.pearson_dispersion
    excess = data.counts @ (data.weights * fit.score**2 - data.y)
    z = excess / np.sqrt(2 * data.counts @ mu**2)
    if analysis.options.errors == "classic" and ratio > 1.2 and special.ndtr(-z) < RARE:
        message = (
            f'"{response.label}" varies {ratio:.1f} times as much as Poisson counts would, so the '
            f"errors should be about {ratio**0.5:.1f} times as large, and the p-values are too "
            f"small. Use {option.family('negative-binomial')}, or {option.se('hc1')}."
        )
        yield Finding("overdispersion", (response.column,), message)


def _extra_binomial(analysis: Analysis) -> Iterator[Finding]:
    """Pearson's χ², which says nothing of single trials."""
    data, response = analysis.data, analysis.response
    if not response.is_share_of_trials or analysis.options.errors != "classic":
        return
    ratio = analysis.influence.pearson_dispersion
    if ratio > 1.2 and special.chdtrc(data.df, data.df * ratio) < RARE:
        message = (
            f'"{response.label}" varies {ratio:.1f} times as much as independent trials would, so '
            f"the errors and the p-values are too small. Add {option.se('hc3')}."
        )
        yield Finding("overdispersion", (response.column,), message)


def _unequal_variance(analysis: Analysis) -> Iterator[Finding]:
    """Koenker's form of the Breusch–Pagan test, on the terms, and on the fit and its square."""
    data, fit, influence = analysis.data, analysis.fit, analysis.influence
    classic = isinstance(fit.family, GaussianLikelihood) and analysis.options.errors == "classic"
    if not classic or _is_exact(analysis) or len(analysis.places) == 1:
        return
    centred = (fit.eta - fit.eta.mean()) / (fit.eta.std() or 1)
    squares = influence.pearson**2 / influence.dispersion
    squares -= np.average(squares, weights=data.counts)
    if not np.abs(squares).max() > 1e-9:
        return
    trials = [_explained_by_a_parabola(centred, squares, data.counts)]
    variance = np.average(squares**2, weights=data.counts)
    if _ties_residuals(analysis):
        variance *= data.n / data.df
    else:
        trials.append(influence.explained(squares))
    p_value = 2 * min(special.chdtrc(df, part / variance) if df else 1 for part, df in trials)
    if p_value < RARE:
        message = (
            "The residuals' spread is not the same for all rows (Breusch–Pagan test, p "
            f"{f'= {p_value:.1g}' if p_value > 0.0001 else '< 0.0001'}), which classic errors "
            f"assume. Add {option.se('hc3')}"
        )
        yield Finding(
            "unequal_variance", (analysis.response.column,), message + _compared(analysis)
        )


def _ties_residuals(analysis: Analysis) -> bool:
    """Return whether the fit ties its residuals together too closely for a test on all the terms.

    A level of m rows adds 1/(m − 1) to that test's χ² even where all rows vary alike.
    """
    hat, data = analysis.influence.hat, analysis.data
    drift = data.counts @ np.nan_to_num(hat.left_out(hat.leverage**2), nan=0.5)
    return bool(drift > max(SLIGHT_DRIFT, np.sqrt(data.parameters / 2)))


def _explained_by_a_parabola(x: Floats, target: Floats, counts: Floats) -> tuple[float, int]:
    """Return the sum of squares that a standardised x and its square explain, and their rank."""
    terms = np.array([x, x * x])
    terms -= (terms @ counts / counts.sum())[:, None]
    weighted = terms * counts
    cross = weighted @ target
    slopes, _, rank, _ = np.linalg.lstsq(np.vecdot(weighted[:, None], terms), cross, rcond=1e-12)
    return float(slopes @ cross), int(rank)


def _compared(analysis: Analysis) -> str:
    """Return the end of a sentence on HC3's errors: how large they are beside the classic ones."""
    errors = analysis.influence.robust("hc3").measured_stderr()
    if not (known := errors > 0).any():
        return "."
    ratios = errors[known] / analysis.covariance.stderr()[known]
    low, high = f"{ratios.min():.2f}", f"{ratios.max():.2f}"
    return f": its errors are {low if low == high else f'{low} to {high}'} times these."


@np.errstate(all="ignore")  # the other rows may fit exactly
def _influential_row(analysis: Analysis) -> Iterator[Finding]:
    """Cook's distance above 1, judged by the other rows' scatter so that it cannot hide itself."""
    data, fit, influence = analysis.data, analysis.fit, analysis.influence
    if data.df < FEWEST_DF or fit.separation or _is_exact(analysis):
        return
    distances = np.nan_to_num(influence.cooks_distance)
    if isinstance(fit.family, GaussianLikelihood):
        others = (data.df - np.nan_to_num(influence.standardized) ** 2) / (data.df - 1)
        distances = distances / others.clip(min=1e-12)
    elif analysis.response.may_overdisperse and not fit.family.dispersed:
        distances = distances / max(influence.pearson_dispersion, 1)
    if distances[row := int(distances.argmax())] <= 1:
        return
    without = influence.theta_without(row)
    errors = analysis.covariance.measured_stderr()
    errors = np.where(errors > 0, errors, influence.classic().stderr())
    shifts = np.nan_to_num(np.abs(without - fit.theta)[1:] / errors[1:])
    j = 1 + int(shifts.argmax()) if len(shifts) else 0
    about = "" if isinstance(fit.family, GaussianLikelihood) else "about "
    more, term = int((distances > 1).sum()) - 1, analysis.design.names[analysis.places[j]]
    message = (
        f"Row {analysis.sample.lines[row]} sways the fit (Cook's distance "
        f'{influence.cooks_distance[row]:.2g}): without it, "{term}" '
        f"would be {about}{without[j]:.4g} instead of {fit.theta[j]:.4g}. "
        + (f"So {'does' if more == 1 else 'do'} {counted(more, 'other row')}. " if more else "")
        + "Check it for a mistake, and if there is none, report the fit with and without it."
    )
    yield Finding("influential_row", analysis.design.columns_of([analysis.places[j]]), message)


def _few_clusters(analysis: Analysis) -> Iterator[Finding]:
    if (name := analysis.sample.jobs.get("cluster")) is None:
        return
    covariance, names = analysis.covariance, analysis.design.names
    sizes = {}
    if isinstance(covariance, Conventional) and analysis.options.se:
        sizes = dict(covariance.liberal_coefficients())
    tested = (one for j, one in analysis.coefficients.items() if j and math.isfinite(one.stderr))
    dfs = {one.term: one.df or covariance.df for one in tested}
    if sizes:
        terms = quoted(names[analysis.places[j]] for j in sizes)
        message = (
            f'Too few clusters of "{name}" bear on {terms} for HC1 errors: a 5% test could find an '
            f"effect that is not there {max(sizes.values()):.0%} of the time. Leave out "
            f"{option.se} for tests that hold their level."
        )
        yield Finding("few_clusters", (name,), message)
    elif thin := [term for term, df in dfs.items() if df < FEW_CLUSTER_DF]:
        message = (
            f'Very few clusters of "{name}" bear on {quoted(thin)}, which leaves as little as '
            f"{min(dfs.values()):.1f} degrees of freedom. The intervals are widened for that, but "
            "hold only if those clusters vary no more than the others do."
        )
        yield Finding("few_clusters", (name,), message)


def _lone_levels(analysis: Analysis) -> Iterator[Finding]:
    """One finding for the clusters' own effects, which nobody reads, after one for other terms."""
    design, name = analysis.design, analysis.sample.jobs.get("cluster")
    own = {int(j) for block in design.readers.get(name or "", ()) for j in design.places[block]}
    untested = {int(j) for block in analysis.errors.untested for j in design.places[block]}
    lost = [place for place in analysis.unmeasured if place] or analysis.unmeasured
    lost = [place for place in lost if place not in untested]
    unit = f'cluster of "{name}"' if name else "row"
    if others := [place for place in lost if place not in own]:
        message = (
            f"There is no error or p-value for {quoted(design.names[j] for j in others)}. A single "
            f"{unit} decides {'each' if others[1:] else 'it'}, so nothing shows how far chance "
            "alone would move the estimate. That takes at least two on each side of a comparison."
        )
        if untested and not analysis.entangled.isdisjoint(others):
            message += " Or else the estimate is tied to fixed effects that have no errors."
        yield Finding("lone_level", design.columns_of(others), message)
    if name and own.intersection(lost):
        message = (
            f'Each level of "{name}" is one cluster, so its own effect has no error or p-value. '
            "That does no harm to the other terms."
        )
        yield Finding("lone_level", (name,), message)
