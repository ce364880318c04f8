"""Minimise a convex loss plus the elastic net's penalty, one working set at a time.

Most coefficients are 0 and stay so. A round takes the others, with those that the loss pulls
hardest, and minimises the loss's quadratic model over them alone. Then a pass over all the columns
gives the duality gap, and the next working set. Unless the loss is itself quadratic, a line search
shortens the step, which makes this the proximal Newton method.
"""

from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.learners.linear.sparse import factored, quadratic
from glassfit.learners.linear.sparse.factored import HessianFactor
from glassfit.learners.linear.sparse.penalty import Penalty, State
from glassfit.model.certificates import GapCertificate
from glassfit.numerics.threads import check_interrupt
from glassfit.optimize.line_search import MOST_TRIALS, ROUNDING

LEAST_TOL = 1e-14  # of the loss's own size: a smaller gap is rounding error
LEAST_ADDED = 20
MOST_SPARSE_MEMBERS = 400  # past this, sweeps over sparse columns are quicker than their Hessian
MOST_MEMBERS = 2500  # whose Hessian takes 50 MB. More dense columns are taken in parts
NEAR = 0.1  # a pull within this share of l1 may well pass it once the others have moved
PATIENCE = 5  # rounds without progress, after which only rounding error is left


class Loss(Protocol):
    is_quadratic: bool
    is_sparse: bool
    norms: Floats  # of each coefficient's column

    def at(self, beta: Floats) -> State: ...

    def hessian(self, state: State, rows: Ints, columns: Ints) -> Floats: ...

    def factor(self, state: State, members: Ints) -> HessianFactor: ...


class SparseSolution(NamedTuple):
    state: State
    gap: float
    rounds: int


class Solver:
    """Each `solve` goes on from the last, so a path of penalties shares starts and Hessians."""

    def __init__(self, loss: Loss, start: Floats, compiled: bool = True) -> None:
        """Unless it is `compiled`, a short path on a small table ends before Numba could start."""
        self.loss, self.state, self._compiled = loss, loss.at(start), compiled
        self._members: Ints = np.empty(0, dtype=np.int64)
        self._hessian = np.empty((0, 0))  # of the members, with room for more

    def solve(self, penalty: Penalty, tol: float, max_iter: int) -> SparseSolution:
        """Take rounds until the duality gap is at most `tol`."""
        rounds, idle, least_gap, least_value = 0, 0, np.inf, np.inf
        while (gap := penalty.gap(self.state)) > tol and rounds < max_iter and idle < PATIENCE:
            check_interrupt()
            value = self.state.loss + penalty(self.state.beta)
            idle = 0 if gap < 0.9 * least_gap or value < (1 - ROUNDING) * least_value else idle + 1
            least_gap, least_value = min(gap, least_gap), min(value, least_value)
            self._step(penalty, float(np.clip(0.03 * tol / gap, quadratic.FINEST, 1e-2)))
            rounds += 1
        return SparseSolution(self.state, gap, rounds)

    def _working_set(self, penalty: Penalty) -> Ints:
        violations, support = penalty.violations(self.state), np.flatnonzero(self.state.beta)
        wanted = (violations > -NEAR * penalty.l1) & (self.loss.norms > 0)
        wanted[support] = False
        added = self._worst(violations, np.flatnonzero(wanted), max(LEAST_ADDED, len(support)))
        members = np.concatenate([support, added])
        return members if self.loss.is_sparse else self._worst(violations, members, MOST_MEMBERS)

    def _cover(self, members: Ints) -> None:
        """Extend the Hessian to these, or if it is stale or full, begin again with them."""
        new = members[~np.isin(members, self._members, kind="table")]
        if not self.loss.is_quadratic or len(self._members) + len(new) > len(self._hessian):
            room = min(len(members) * 4 // 3 + LEAST_ADDED, len(self.state.beta))
            self._members, self._hessian, new = members[:0], np.empty((room, room)), members
        if len(new):
            self._admit(new)

    def _worst(self, violations: Floats, among: Ints, most: int) -> Ints:
        if len(among) <= most:
            return among
        sizes = violations[among] / np.maximum(self.loss.norms[among], 1e-300)
        return among[np.argpartition(-sizes, most)[:most]]

    def _admit(self, new: Ints) -> None:
        old = len(self._members)
        self._members = np.concatenate([self._members, new]) if old else new
        block, size = self.loss.hessian(self.state, new, self._members), len(self._members)
        self._hessian[old:size, :size], self._hessian[:old, old:size] = block, block[:, :old].T

    def _step(self, penalty: Penalty, share: float) -> None:
        start, members = self.state, self._working_set(penalty)
        if self.loss.is_sparse and len(members) > MOST_SPARSE_MEMBERS:
            minimise = partial(factored.minimise, self.loss.factor(start, members))
        else:
            self._cover(members)
            members = self._members
            minimise = partial(quadratic.minimise, self._hessian, self._compiled)
        own, before, descent = penalty.on(members), start.beta[members], start.descent[members]
        after = minimise(before, descent, own, share)
        promised = descent @ (after - before) + own(before) - own(after)
        value, beta = start.loss + penalty(start.beta), start.beta.copy()
        for t in 0.5 ** np.arange(MOST_TRIALS):
            beta[members] = (1 - t) * before + t * after
            trial = self.loss.at(beta)
            fall = value - trial.loss - penalty(beta)
            if self.loss.is_quadratic or fall >= 1e-4 * t * promised - ROUNDING * value:
                self.state = trial
                return


def certify(gap: float, tol: float, coef: Floats) -> GapCertificate:
    """`tol` is in the objective's units."""
    nonzero = int(np.count_nonzero(coef))
    claim = (
        f"The fit is at the optimum, to a duality gap of {gap:.1e}: rounding aside, no "
        f"coefficients lower the objective by more. {nonzero:,} of {coef.size:,} are not 0."
        if gap <= tol
        else f"The fit did not converge: the duality gap is {gap:.1e}, and tol allows {tol:.1e}."
    )
    return GapCertificate(bool(gap <= tol), claim, float(gap), nonzero)
