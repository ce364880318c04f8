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
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from glassfit.diagnostics import Certificate, GlassfitError, warn
from glassfit.numerics.arrays import Floats
from glassfit.numerics.threads import check_interrupt
from glassfit.optimize.line_search import ROUNDING
from glassfit.storage import stored

RUNAWAY = 1e12  # f has diverged once it has risen by this many times what the first step promised


@stored("descent-certificate")
@dataclass(frozen=True)
class DescentCertificate(Certificate):
    """`step` is the smallest step taken; `bounded` says whether the O(1/k) bound applies."""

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
    """`values[k]` is f at the k-th iterate, x0 first; `trace[k]`, if asked for, is that iterate."""

    x: Floats
    values: Floats
    certificate: DescentCertificate
    trace: Floats | None


class DivergenceError(GlassfitError):
    """Gradient descent ran away. `descent` is the run, up to its last finite value."""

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
    """Minimise `f` from `x0`, until ‖∇f‖ ≤ `tol`·‖∇f(x0)‖ or for `max_iter` steps.

    The step t is `step`, or else 1/`lipschitz`, or else is found by backtracking. A step that is
    too long for the bound gives a warning, and so does stopping short of `tol`, unless that is 0.
    Raises `DivergenceError` if f runs away, or ends higher than it began.
    """
    step = _fixed_step(step, lipschitz)
    if max_iter < 0 or not tol >= 0:
        raise GlassfitError(f"max_iter and tol cannot be negative, but are {max_iter} and {tol}.")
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


def _fixed_step(step: float | None, lipschitz: float | None) -> float | None:
    for name, value in {"step": step, "lipschitz": lipschitz}.items():
        if value is not None and not 0 < value < math.inf:
            raise GlassfitError(f"{name} must be a positive, finite number, not {value}.")
    return 1 / lipschitz if lipschitz and not step else step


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
