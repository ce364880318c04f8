"""Can hyperplanes separate the classes? Linear programs decide.

Weights W give each row z one score per class (with two classes, 0 and w·z). A margin is the lead of
a row's own class over one rival. It is linear in W, so all margins together are A·W, and

    the classes are separable        if some W has A·W > 0,
    they are quasi-separable         if some W has A·W ≥ 0 and A·W ≠ 0.

Only about as many margins as there are weights can bind. So each program is solved on a few, the
most violated of the rest join them, and so on. The work is bounded: past it, `Undecided` is raised.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy.linalg import lstsq

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.numerics.threads import check_interrupt

TIE = 1e-9  # a margin this small is zero, where columns and weights are of size 1
ATTEMPTS = 4
SIMPLEX_COST = 10  # what a linear program costs, in least-squares problems of the same size


class Undecided(Exception):
    """The answer needs more work than was allowed, or more digits than float64 has."""


@dataclass
class Margins:
    """The matrix A, never formed whole. `Z` includes the constant column, if there is one."""

    Z: Floats
    y: Ints  # class codes
    n_classes: int
    work: float = np.inf  # what may still be spent, roughly in multiplications

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of W."""
        return 1 if self.n_classes == 2 else self.n_classes, self.Z.shape[1]

    def __len__(self) -> int:
        return len(self.y) * (self.n_classes - 1)

    def __call__(self, W: Floats) -> Floats:
        """A·W. Margin r·m + i is row i's lead over the class r + 1 places after its own."""
        scores: Floats = W.reshape(self.shape) @ self.Z.T
        if self.n_classes == 2:
            return np.asarray(np.where(self.y, scores[0], -scores[0]))
        turned = (self.y + np.arange(self.n_classes)[:, None]) % self.n_classes
        scores = np.take_along_axis(scores, turned, axis=0)
        return np.ravel(scores[0] - scores[1:])

    def rows(self, chosen: Ints) -> Floats:
        """Some rows of A."""
        row, own, rival = self._parts(chosen)
        unit = np.eye(self.n_classes)[:, -self.shape[0] :]
        signs = unit[own] - unit[rival]
        return (signs[:, :, None] * self.Z[row, None, :]).reshape(len(row), -1)

    def total(self, chosen: Ints, amounts: Floats) -> Floats:
        """A weighted sum of some rows of A, in the shape of W."""
        row, own, rival = self._parts(chosen)
        counts = np.zeros((self.n_classes, len(self.y)))
        np.add.at(counts, (own, row), amounts)
        np.subtract.at(counts, (rival, row), amounts)
        return counts[-self.shape[0] :] @ self.Z

    def index(self, row: Ints, rival: Ints) -> Ints:
        """The margins of these rows over these classes."""
        turn: Ints = (rival - self.y[row] - 1) % self.n_classes
        return turn * len(self.y) + row

    def _parts(self, chosen: Ints) -> tuple[Ints, Ints, Ints]:
        turn, row = np.divmod(chosen, len(self.y))
        return row, self.y[row], (self.y[row] + turn + 1) % self.n_classes

    def satisfy(
        self, floor: Floats, solve: Callable[[Floats, Floats], Floats | None], cost: float
    ) -> Floats | None:
        """The W that `solve(A, floor)` would give, with A·W ≥ floor; None if there is none."""
        size = self.shape[0] * self.shape[1]
        batch = 2 * size + 20
        chosen = np.unique(np.linspace(0, len(self) - 1, 2 * batch).astype(np.int64))
        while True:
            check_interrupt()
            self.work -= cost * (len(chosen) * size**2 + 1e5) + len(self.y) * size / 2
            if self.work < 0:
                raise Undecided
            if (W := solve(self.rows(chosen), floor[chosen])) is None:
                return None
            shortfall = floor - self(W)
            shortfall[chosen] = 0
            violated = np.flatnonzero(shortfall > TIE)
            if not len(violated):
                return W.reshape(self.shape)
            worst = violated[np.argsort(-shortfall[violated], kind="stable")[:batch]]
            chosen = np.concatenate([chosen, worst])


def widest_separator(margins: Margins) -> Floats | None:
    """The shortest W with A·W ≥ 1, whose margin 1/‖W‖ is the widest; None if there is none."""
    return margins.satisfy(np.ones(len(margins)), _shortest, cost=1)


def _shortest(A: Floats, floor: Floats) -> Floats | None:
    """Either a mixture of A's rows is zero, and no W has A·W > 0, or the rows of the mixture that
    comes nearest to zero are those that bind the shortest W (Gordan's alternative).
    """
    size = np.abs(A).max() or 1.0
    system = np.vstack([A.T / size, floor])
    # Exact ties can mislead SciPy's solver, so its answer is checked. Stretching the unknowns
    # unevenly breaks ties and leaves the problem the same.
    for stretch in np.random.default_rng(0).uniform(1, 2, (ATTEMPTS, len(A))):
        with suppress(RuntimeError):  # it went round in circles
            mixture = (
                stretch
                * scipy.optimize.nnls(system * stretch, np.append(np.zeros(A.shape[1]), 1))[0]
            )
            if np.linalg.norm(mixture @ A) < 1e-13 * size * mixture.sum():
                return None
            W: Floats = lstsq(A[mixture > 0], floor[mixture > 0], lapack_driver="gelsy")[0]
            if ((1 - 1e-4) * floor < A @ W).all():
                return W
    raise Undecided


def separated_margins(margins: Margins) -> tuple[Mask, Floats]:
    """Which margins can be positive while none is negative, and weights that make them so."""
    separated, W = np.zeros(len(margins), dtype=bool), np.zeros(margins.shape)
    while not separated.all():
        more = _raise_margins(margins, ~separated)
        gained = (margins(more) > 100 * TIE) & ~separated
        if not gained.any():
            break
        separated, W = separated | gained, W + more
    return separated, W


def _raise_margins(margins: Margins, wanted: Mask) -> Floats:
    """Maximise the sum of the wanted margins, subject to A·W ≥ 0 and −1 ≤ W ≤ 1."""
    loss = -margins.total(np.flatnonzero(wanted), np.ones(wanted.sum())).ravel()
    W = margins.satisfy(
        np.zeros(len(margins)), lambda A, floor: _simplex(loss, A, floor, (-1, 1)), SIMPLEX_COST
    )
    if W is None:  # W = 0 is feasible, so this is rounding's doing
        raise Undecided
    return W


def separating_columns(margins: Margins, separated: Mask, W: Floats, n_columns: int) -> Mask:
    """Which of Z's first `n_columns` suffice to separate as W does, none of them being spare.

    If the work runs out, the columns still suffice, but some may be spare.
    """
    allowed = np.asarray(margins.Z.any(axis=0))
    W = W * allowed
    with suppress(Undecided):
        lightest = _lightest(margins, separated, allowed, n_columns)
        W = W if lightest is None else lightest
        for column in np.argsort(np.abs(W[:, :n_columns]).max(axis=0), kind="stable"):
            allowed[:n_columns] = _used(W)[:n_columns]
            if allowed[column]:
                allowed[column] = False
                lightest = _lightest(margins, separated, allowed, n_columns)
                W = W if lightest is None else lightest
    return _used(W)[:n_columns]


def _used(W: Floats) -> Mask:
    used: Mask = np.abs(W).max(axis=0) > TIE * np.abs(W).max()
    return used


def _lightest(margins: Margins, separated: Mask, allowed: Mask, n_columns: int) -> Floats | None:
    """Minimise Σ|W| over the allowed columns, subject to A·W ≥ `separated`. W = W⁺ − W⁻."""
    kept = np.tile(allowed, margins.shape[0])
    price = np.tile(np.arange(len(allowed)) < n_columns, margins.shape[0])[kept]

    def solve(A: Floats, floor: Floats) -> Floats | None:
        halves = _simplex(np.tile(price, 2), np.hstack([A[:, kept], -A[:, kept]]), floor, (0, None))
        if halves is None:
            return None
        W = np.zeros(len(kept))
        W[kept] = np.subtract(*np.split(halves, 2))
        return W

    return (
        margins.satisfy(separated.astype(np.float64), solve, SIMPLEX_COST) if kept.any() else None
    )


def _simplex(
    loss: ArrayLike, A: Floats, floor: Floats, bounds: tuple[float, float | None]
) -> Floats | None:
    """Minimise loss·x subject to A·x ≥ floor; None if no x satisfies that."""
    options = {"primal_feasibility_tolerance": TIE, "presolve": False}
    result = scipy.optimize.linprog(
        loss, -A, -floor, bounds=bounds, method="highs-ds", options=options
    )
    if result.status not in (0, 2):  # neither solved nor infeasible
        raise Undecided
    x: Floats | None = result.x
    return x
