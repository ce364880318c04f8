"""Gradient descent: x ← x − t·∇f(x).

If f is convex with a minimum at x*, and each step lowers f by at least t·‖∇f‖²/2, then

    f(x_k) − f(x*) ≤ ‖x₀ − x*‖² / (2tk).

Where ∇f is L-Lipschitz, any fixed t ≤ 1/L lowers f by that much. Backtracking halves t until it
does. Either way each step is checked, so a wrong L is found out instead of being trusted.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Certificate, GlassfitError, warn
from glassfit.core.parameters import NONE, POSITIVE, count, number
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, StoredAs
from glassfit.numerics.threads import check_interrupt
from glassfit.optimize.line_search import ROUNDING

RUNAWAY = 1e12  # f has diverged once it has risen by this many times what the first step promised


@stored("descent-certificate")
@dataclass(frozen=True)
class DescentCertificate(Certificate):
    """What a run of `gradient_descent` proved.

    Attributes
    ----------
    gradient_norm, step : ‖∇f‖ at the last iterate, and the smallest step taken
    bounded : whether the O(1/k) bound applies

    Examples
    --------
    >>> run = gradient_descent(lambda x: x @ x, lambda x: 2 * x, [3.0, 4.0], lipschitz=4)
    >>> print(run.certificate.bound(10, distance=5))
    5.0
    """

    gradient_norm: float
    step: float
    bounded: bool

    def bound(self, k: ArrayLike, distance: float) -> Any:
        """The most that f(x_k) − f(x*) can be, for convex f and ‖x₀ − x*‖ ≤ `distance`.

        `k` may be an array. The answer is infinite at k = 0, and where the bound does not apply.
        """
        k = np.asarray(k, dtype=np.float64)
        most, applies = np.full(k.shape, np.inf), (k > 0) & self.bounded
        return np.divide(distance**2, 2 * self.step * k, out=most, where=applies)[()]


@stored("descent")
@dataclass(frozen=True)
class Descent:
    """A run of `gradient_descent`.

    Attributes
    ----------
    x, certificate : the last iterate, and a DescentCertificate
    values, trace : f at each iterate, x0 first; and the iterates, if they were asked for

    Examples
    --------
    >>> gradient_descent(lambda x: x @ x, lambda x: 2 * x, [4.0], step=0.25).values[:3]
    array([16.,  4.,  1.])
    """

    x: Annotated[Floats, StoredAs(Floats | float)]
    values: Annotated[Floats, Dims("*")]
    certificate: DescentCertificate
    trace: Floats | None

    def _is_consistent(self) -> bool:
        return self.trace is None or self.trace.shape == (len(self.values), *np.shape(self.x))


class DivergenceError(GlassfitError):
    """Gradient descent ran away, or ended higher than it began.

    Attributes
    ----------
    descent : the run, up to its last finite value

    Examples
    --------
    >>> gradient_descent(lambda x: x @ x, lambda x: 2 * x, [1.0], step=2)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    glassfit.optimize.descent.DivergenceError: Gradient descent diverged: f went from 1 to ...
    """

    descent: Descent


class _Iterate(NamedTuple):
    x: Floats
    value: float
    slope: float  # ‖∇f(x)‖
    step: float  # the t that led here
    descended: bool  # whether every step so far lowered f as the bound requires


def gradient_descent(
    f: Callable[[Floats], float],
    gradient: Callable[[Floats], ArrayLike],
    x0: ArrayLike,
    *,
    step: float | None = None,
    lipschitz: float | None = None,
    max_iter: int = 10_000,
    tol: float = 1e-8,
    trace: bool = False,
) -> Descent:
    """Minimise `f` from `x0`. It warns of too long a step, and of stopping short of `tol`.

    Parameters
    ----------
    f, gradient, x0 : the function, its gradient, and the start: an array of any shape
    step, lipschitz : the step is `step`, or else 1/`lipschitz`, or else is found by backtracking
    max_iter, tol : the most steps, and the ‖∇f‖ / ‖∇f(x0)‖ to stop at. With 0 there is no warning.
    trace : whether to keep every iterate

    Returns
    -------
    Descent : unless f runs away or ends higher than it began, which raises `DivergenceError`

    Examples
    --------
    >>> gradient_descent(lambda x: (x - 3) @ (x - 3), lambda x: 2 * (x - 3), [0.0]).x.round(2)
    array([3.])
    """
    (NONE | POSITIVE).check("step", step)
    (NONE | POSITIVE).check("lipschitz", lipschitz)
    count(0).check("max_iter", max_iter)
    number(lambda x: x >= 0, "a number, 0 or more").check("tol", tol)
    step = 1 / lipschitz if lipschitz and not step else step
    too_long = bool(step and lipschitz and step * lipschitz > 1 + 1e-12)
    if too_long and lipschitz:
        warn(f"The step {step:.4g} exceeds 1/L = {1 / lipschitz:.4g}, so descent may diverge.")

    iterates = _iterates(f, gradient, np.array(x0, dtype=np.float64), step)
    first = last = next(iterates)
    values, points, smallest = [first.value], [first.x], first.step
    ceiling = first.value + RUNAWAY * (abs(first.value) + first.step * first.slope * first.slope)
    ran_away = False
    for iterate in islice(iterates, max_iter):
        if ran_away := not (-math.inf < iterate.value <= ceiling and iterate.slope < math.inf):
            break
        last, smallest = iterate, min(smallest, iterate.step)
        values.append(last.value)
        points += [last.x] * trace
        if last.slope <= tol * first.slope:
            break

    bounded = last.descended and not (too_long or ran_away)
    arrived = tol == 0 or last.slope <= tol * first.slope
    claim = _claim(len(values) - 1, first.slope, last.slope, arrived, bounded)
    certificate = DescentCertificate(arrived and bounded, claim, last.slope, smallest, bounded)
    descent = Descent(last.x, np.array(values), certificate, np.array(points) if trace else None)
    if ran_away or (last.value > first.value and not last.descended):
        raise _divergence(descent, step)
    if not arrived or not (bounded or too_long):
        warn(claim + ("" if arrived else " Raise max_iter, or rescale the problem."))
    return descent


def _iterates(
    f: Callable[[Floats], float],
    gradient: Callable[[Floats], ArrayLike],
    x: Floats,
    step: float | None,
) -> Iterator[_Iterate]:
    """x₀, x₁, … for as long as the gradient is not zero."""
    value, g = _value(f, x), _gradient(gradient, x)
    slope, t, descended = float(np.linalg.norm(g)), step or 1.0, True
    if not math.isfinite(value + slope):
        raise GlassfitError("f or its gradient is not finite at x0. Start from another point.")
    yield _Iterate(x, value, slope, t, descended)
    noise = 0.0
    while slope > 0:
        check_interrupt()
        noise, before = max(noise, ROUNDING * abs(value)), value
        while True:
            value, promised = _value(f, x - t * g), t * slope * slope / 2
            enough = value <= before - promised + noise
            if enough or step or t == 0:
                break
            t /= 2
        x, descended = x - t * g, descended and enough
        g = _gradient(gradient, x)
        slope = math.sqrt(np.vdot(g, g))
        yield _Iterate(x, value, slope, t, descended)
        if not step and before - value > 1.5 * promised + noise:  # twice the step would have done
            t *= 2


def _value(f: Callable[[Floats], float], x: Floats) -> float:
    try:
        with np.errstate(all="ignore"):  # a long step may overflow, or leave f's domain
            return float(np.asarray(f(x)).item())
    except OverflowError:
        return math.inf


def _gradient(gradient: Callable[[Floats], ArrayLike], x: Floats) -> Floats:
    with np.errstate(all="ignore"):
        g = np.asarray(gradient(x), dtype=np.float64)
    if g.shape != x.shape:
        raise GlassfitError(f"The gradient has shape {g.shape}, but x0 has shape {x.shape}.")
    return g


def _claim(steps: int, first: float, last: float, arrived: bool, bounded: bool) -> str:
    short = "" if arrived else ", short of the tolerance"
    bound = (
        "every step lowered f enough for the O(1/k) bound, which holds if f is convex"
        if bounded
        else "the step was too long for the O(1/k) bound"
    )
    return (
        f"In {steps:,} steps the gradient's norm went from {first:.3g} to {last:.3g}{short}; "
        f"{bound}."
    )


def _divergence(descent: Descent, step: float | None) -> DivergenceError:
    remedy = (
        f"Use a step smaller than {step:.4g} (at most 1/L), or give none, to backtrack."
        if step
        else "Check that f has a minimum, and that the gradient is f's."
    )
    error = DivergenceError(
        f"Gradient descent diverged: f went from {descent.values[0]:.4g} to "
        f"{descent.values[-1]:.4g} in {len(descent.values) - 1:,} steps. {remedy}"
    )
    error.descent = descent
    return error
