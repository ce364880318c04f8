"""Reduce a model to fewer terms, by backward elimination.

The term goes first whose loss the others can best make up for, which Laplace's approximation tells
without a pass over the rows. At each size of a ladder the rest are fitted again.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from glassfit.core.arrays import Ints
from glassfit.learners.additive.axes import Feature
from glassfit.learners.additive.parts import Part
from glassfit.learners.additive.posterior import Posterior
from glassfit.learners.additive.quadratic import Quadratic

LADDER = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 25, 30, 40, 60, 100, 200)
TermKey = tuple[int, ...]


def term_of(part: Part, features: Sequence[Feature]) -> TermKey:
    """Return what the parts of one term share. A bag's key is below 0."""
    if part.bag is not None:
        return (-1 - part.source,)
    if len(part.columns) == 2:
        return part.columns
    (j,), feature = part.columns, features[part.columns[0]]
    return (j - feature.rare,) if feature.partner is None else tuple(sorted([j, feature.partner]))


def terms_of(parts: Sequence[Part], features: Sequence[Feature]) -> dict[TermKey, list[int]]:
    """Return the places of each term's parts. The intercept and a baseline's curve are no terms."""
    found = defaultdict(list)
    for j, part in enumerate(parts[1:], 1):
        if not _is_baseline(part, features):
            found[term_of(part, features)].append(j)
    return dict(found)


def fewest_lost(posterior: Posterior, features: Sequence[Feature], size: int) -> list[Part]:
    """Return the parts of that many terms, with coefficients that make up for the others."""
    parts, core = posterior.parts, posterior.core
    terms = terms_of(parts, features)
    is_core = np.repeat(posterior.in_core, np.diff(posterior.starts))
    places = {key: _places(posterior, own) for key, own in terms.items()}
    within = {key: np.searchsorted(core, own[is_core[own]]) for key, own in places.items()}
    # The rows' share of a cost is what it adds to the loss on new rows; the prior's share is not.
    squares = posterior.u**2 * -posterior.precision
    outside = ~is_core
    squares[outside] += posterior.u[outside] ** 2 / posterior.marginal[outside]
    fixed = {key: squares[own].sum() / 2 for key, own in places.items()}
    quadratic = Quadratic(posterior.u[core], posterior.covariance)
    free = [key for key, own in terms.items() if not any(parts[j].is_asked_for for j in own)]
    while len(terms) > size and free:
        weakest = min(free, key=lambda key: quadratic.cost(within[key]) + fixed[key])
        quadratic = quadratic.without(within[weakest])
        free.remove(weakest)
        del terms[weakest]
    u = posterior.u.copy()
    if not posterior.sample.distribution.varying_curvature:  # else so long a step may run wild
        u[core] = quadratic.best
    baseline = (j for j, part in enumerate(parts) if _is_baseline(part, features))
    kept = sorted([0, *baseline, *(j for own in terms.values() for j in own)])
    for j in kept:
        parts[j].coef = u[posterior.starts[j] : posterior.starts[j + 1]]
    return [parts[j] for j in kept]


def _is_baseline(part: Part, features: Sequence[Feature]) -> bool:
    return len(part.columns) == 1 and features[part.columns[0]].is_baseline


def _places(posterior: Posterior, parts: list[int]) -> Ints:
    return np.concatenate([np.arange(*posterior.starts[j : j + 2]) for j in parts])
