"""Regression on a trend, seasons and drivers, with lags of what those leave.

    z = line + seasons + drivers + u,      u(t) = Σ a(k)·u(t − k) + noise

Neighbouring errors are alike, so plain least squares would credit a driver with any slow change
that happens to resemble it. The slopes are therefore fitted to z(t) − ρ·z(t − 1), after Cochrane
and Orcutt. A backtest solves thousands of these small problems, so each is one ridge-penalised
set of normal equations, without the refinement and certificate of `linear/least_squares`.
"""

from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.numerics.jit import kernel
from glassfit.workflows.forecast.methods.history import History, MethodForecast
from glassfit.workflows.forecast.methods.lags import Recursion, ridge
from glassfit.workflows.forecast.methods.seasons import SeasonalDecomposition, decomposed


class RegressionForecast(NamedTuple):
    path: MethodForecast
    misfit: float  # the mean absolute error of one step, which tells one scale from another
    logged: bool
    seasons: SeasonalDecomposition
    driven: Floats  # the drivers' effect, up to the horizon and on the scale of the fit
    slopes: Floats  # of the drivers' columns
    residuals: Floats  # u


def regression(history: History, logged: bool) -> RegressionForecast:
    z = np.log(history.y) if logged else history.y
    n, seen = len(z), history.seen
    steps = np.arange(n + history.horizon, dtype=np.float64)
    X = np.column_stack([steps, history.drivers])
    X -= X[seen[0]].copy()  # which makes a constant column exactly 0
    X -= X[seen].sum(axis=0) / len(seen)
    beta = _slopes(X[seen], z[seen], history)
    driven = X[:, 1:] @ beta[1:]
    seasons = decomposed(z - driven[:n], history)
    if logged and beta[0] > 0:  # growth goes on by amounts, and does not compound
        steps[n:] = n - 1 + np.log1p(beta[0] * (steps[n:] - n + 1)) / beta[0]
    fitted = beta[0] * steps + driven + seasons.total
    fitted += (z - fitted[:n])[seen].sum() / len(seen)

    u = np.append(z - fitted[:n], np.full(history.horizon, np.nan))
    recursion = Recursion.of(u[:n], [season.period for season in seasons.found])
    errors, echoes = recursion.fill(u)[seen[1:]], recursion.echoes(history.horizon)
    period = seasons.longest.period if seasons.longest else 1
    free = max(len(errors) - len(beta) - len(recursion.lags) - period, len(errors) / 2)
    mean, sd = fitted[n:] + u[n:], np.sqrt(errors @ errors / free * np.cumsum(echoes**2))
    misfit = float(np.abs(errors).sum() / len(errors))
    if logged:
        mean = np.exp(mean)
        sd, misfit = sd * mean, misfit * np.exp(z[seen[1:]].sum() / len(errors))
    terms = ["trend", *(f"season of the {season.name}" for season in seasons.found)]
    terms += ["drivers"] if driven.any() else []
    path = MethodForecast(
        mean, sd, ("the log on " if logged else "on ") + ", ".join(terms) + " and lags"
    )
    return RegressionForecast(path, misfit, logged, seasons, driven, beta[1:], z - fitted[:n])


def _slopes(X: Floats, z: Floats, history: History) -> Floats:
    """Taking out each phase's mean first is the same as giving each phase a column."""
    A = np.column_stack([X, z - z.sum() / len(z)])
    sizes = np.sqrt(np.einsum("ij,ij->j", A, A))[:-1]
    if seasons := history.seasons_seen(2):
        _less_phase_means(A, seasons[-1].phase[history.seen], seasons[-1].period)
    penalties, rows = 1e-6 * sizes**2 + (sizes == 0), A
    apart = np.diff(history.seen)[:, None]
    for _ in range(2):
        gram = rows.T @ rows
        rest = A[:, -1] - A[:, :-1] @ ridge(gram, penalties)
        rho = min(max(float(rest[1:] @ rest[:-1] / (rest @ rest + 1e-300)), 0.0), 1.0)
        rows = np.vstack([np.sqrt(1 - rho**2) * A[:1], A[1:] - rho**apart * A[:-1]])
    gram = rows.T @ rows
    beta = ridge(gram, penalties)
    if len(beta) == 1:
        return beta
    # Empirical Bayes: a column is shrunk by how little it stands out from the noise.
    rest = rows[:, -1] - rows[:, :-1] @ beta
    energy, noise = gram.diagonal()[:-1], rest @ rest / len(rest) + 1e-300
    strength = beta**2 * energy / noise
    penalties[1:] += (energy / np.maximum(strength - 1, 1e-6))[1:]
    return ridge(gram, penalties)


@kernel()
def _less_phase_means(A: Floats, phase: Ints, period: int) -> None:
    sums, counts = np.zeros((period, A.shape[1])), np.zeros(period)
    for t in range(len(A)):
        counts[phase[t]] += 1
        for j in range(A.shape[1]):
            sums[phase[t], j] += A[t, j]
    for t in range(len(A)):
        for j in range(A.shape[1]):
            A[t, j] -= sums[phase[t], j] / counts[phase[t]]
