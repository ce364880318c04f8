"""Fit the values of terms whose forms are given: no search, and the same evidence and optimum."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import logsumexp

from glassfit.core.arrays import Floats
from glassfit.learners.additive.fit import (
    ENOUGH,
    Coding,
    converge,
    on_all_rows,
    rows_alike,
    totals_of,
)
from glassfit.learners.additive.forms import (
    BagForm,
    CurveForm,
    Form,
    GroupsForm,
    PinnedForm,
    StepsForm,
    shares_of,
)
from glassfit.learners.additive.parts import Bag, Part, incidence
from glassfit.learners.additive.posterior import Posterior
from glassfit.learners.additive.sample import WorkingSample
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.threads import one_blas_thread
from glassfit.stats.distributions import Distribution

UPDATES, SETTLED = 12, 0.15
CAUSE = 12.0  # the sum of squares, in units of the noise, with which a spare group stays
WIDER_PRIORS = 5.0  # times the variances, for bands that allow for those being estimates


class FormFit(NamedTuple):
    values: Floats  # nodes × outputs; but for a bag, with a mean of 0 over the rows
    stderr: Floats | None  # of one axis's values, for one output
    shares: Floats
    edf: float
    blank_edf: float  # the part of that which its blanks take


class FixedFit(NamedTuple):
    intercept: Floats
    forms: list[FormFit]
    converged: bool
    gain_left: float
    steps: int


def fit_forms(
    block: Block, forms: Sequence[Form], distribution: Distribution, everything: Rows | None = None
) -> FixedFit:
    """X has a column for each axis, and then the offset. A target of classes is their codes.

    If the block is a sample of `everything`, it settles only the variances. Then no form may have
    a bag or a pin.
    """
    coding = Coding.of(block, distribution)
    sample, X = coding.sample(block), block.X
    if not distribution.dispersed and (sample.w != 1).any():
        sample.alike = rows_alike(X, [Bag(form.bag) for form in forms if isinstance(form, BagForm)])
    shares = [shares_of(form, X, block.weights) for form in forms]
    pinned = [form.pinned(own)[:, None] for form, own in zip(forms, shares, strict=True)]
    unit = 1.0 if distribution.link_name == "log" else coding.unit
    for form, values in zip(forms, pinned, strict=True):
        if values.any():
            sample.offset = sample.offset + incidence(form.axes, X) @ values / unit
    with one_blas_thread():
        posterior, owned = _smoothed(sample, forms, shares)
        errors = _standard_errors(posterior, owned, shares)
        posterior = _without_idle_spares(posterior)
        steps, gain = converge(posterior)
        edf, totals = posterior.edf(), totals_of(sample, posterior.eta)
        enough, times = ENOUGH * max(edf.sum(), 1), 1.0
        if everything is not None:
            steps, gain, totals = on_all_rows(posterior, coding, everything, enough)
            edf, times = posterior.rough_edf(), everything.n_rows / len(X)
        posterior.hand_back(edf)
    intercept, fits = posterior.parts[0].coef[0], []
    for form, parts, own, held, stderr in zip(forms, owned, shares, pinned, errors, strict=True):
        values = np.zeros((len(own), len(intercept)))
        values = sum((_obedient(part, own) for part in parts if len(part.kinds)), values)
        mean = own @ values * (not isinstance(form, BagForm))
        intercept, used = intercept + mean, sum(float(part.edf.sum()) for part in parts)
        values = (values - mean) * unit + held
        if isinstance(form, CurveForm | StepsForm) and not own[-1]:
            values[-1] = 0  # where no row is blank, a blank counts as the average row
        if isinstance(form, PinnedForm):  # exactly, whatever the rounding
            values[list(form.pins)] = held[list(form.pins)]
        scaled = None if stderr is None else stderr * unit / np.sqrt(times)
        blanks = sum(float(part.edf[part.kinds == "blank"].sum()) for part in parts)
        fits.append(FormFit(values, scaled, own, used, blanks))
    intercept = coding.restored(intercept, totals)[1]
    return FixedFit(intercept, fits, gain <= enough, gain, steps)


def _intercept(sample: WorkingSample) -> Part:
    part = Part.of([], {"intercept": np.ones((1, 1))}, 1e4)
    level = sample.distribution.link(np.average(sample.y, axis=0, weights=sample.w[:, 0]))
    logged = sample.distribution.link_name == "log"
    part.coef = level[None] - logged * logsumexp(sample.offset, b=sample.w / sample.w.sum())
    sample.weigh_noise(part.coef + sample.offset, 1)
    return part


def _smoothed(
    sample: WorkingSample, forms: Sequence[Form], shares: list[Floats]
) -> tuple[Posterior, list[list[Part]]]:
    """Return the posterior with its variances set by the evidence, and each form's parts."""
    X, intercept = sample.X, _intercept(sample)
    free = [form.apart if isinstance(form, GroupsForm) else form for form in forms]
    owned = [f.parts(X, shares_of(f, X, sample.w[:, 0]), 1 / len(forms)) for f in free]
    posterior = Posterior(sample, [intercept, *chain(*owned)])
    for update in range(UPDATES):  # Newton's steps and MacKay's updates by turns
        posterior.refresh(measure=update in (1, 3, 6), rough=True)
        posterior.newton_step()
        edf = posterior.edf()
        sample.weigh_noise(posterior.eta, edf.sum())
        if posterior.update_variances(edf) < SETTLED and update >= 3:
            break
    posterior.hand_back(edf)
    for j, form in enumerate(forms):
        if form is not free[j]:
            owned[j] = form.parts(X, shares[j], float(owned[j][0].variances[0]))
    parts = sorted([intercept, *chain(*owned)], key=lambda part: part.places is None)
    posterior = Posterior(sample, parts, posterior)
    posterior.refresh(measure=False)
    for _ in range(3):
        posterior.newton_step()
    posterior.hand_back(posterior.rough_edf())
    return posterior, owned


def _without_idle_spares(posterior: Posterior) -> Posterior:
    for part, energy in zip(posterior.parts, posterior.split(posterior.energies()), strict=True):
        part.keep(~np.char.startswith(part.kinds, "spare") | (energy > CAUSE))
    return Posterior(posterior.sample, [p for p in posterior.parts if len(p.kinds)], posterior)


def _standard_errors(
    posterior: Posterior, owned: list[list[Part]], shares: list[Floats]
) -> list[Floats | None]:
    """They are taken while the spare groups stand, so that a line's band allows for a bend."""
    posterior.variances = posterior.variances * WIDER_PRIORS
    posterior.factor()

    def of(parts: list[Part], own: Floats) -> Floats | None:
        if len(parts) != 1 or len(parts[0].axes) != 1 or posterior.u.shape[1] > 1:
            return None
        part, j = parts[0], posterior.parts.index(parts[0])
        if (root := posterior.covariance_root(j)) is None:
            each = posterior.marginal[posterior.starts[j] : posterior.starts[j + 1]]
            return np.sqrt(part.at_nodes(each) if part.basis is None else part.basis**2 @ each)
        spread = part.at_nodes(root)
        return np.asarray(np.linalg.norm(spread - own @ spread, axis=1, keepdims=True))

    return list(map(of, owned, shares))


def _obedient(part: Part, shares: Floats) -> Floats:
    """Return a part's values, less the little that they still lean against its walls."""
    values = part.values
    if part.direction:
        weights, rising = shares[:-1] + 1e-9, part.direction > 0
        values[:-1, 0] = scipy.optimize.isotonic_regression(
            values[:-1, 0], weights=weights, increasing=rising
        ).x
    return values
