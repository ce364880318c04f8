"""The perceptron: labels are ±1, ŷ = +1 where w·φ(x) ≥ 0, and φ(x) = (x, 1).

Start at w = 0. At each row where ŷ ≠ y, add y·φ(x) to w. If a hyperplane separates the classes this
ends. If none does it never ends, and the best weights seen are kept in the pocket.
"""

from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, Self

import numpy as np

from glassfit.core.arrays import Array, Floats, Ints, Mask
from glassfit.core.diagnostics import GlassfitError, GlassfitWarning, counted, warn
from glassfit.core.storage import stored
from glassfit.core.storage.marks import REQUIRED, Dims, Ge, NonNegativeInt
from glassfit.learners.linear.design import Design
from glassfit.learners.linear.perceptron.certificate import certify, widest_margin
from glassfit.learners.linear.perceptron.run import (
    NO_PENALTY,
    Pocket,
    Shrinkage,
    Updates,
    choose,
    run,
)
from glassfit.learners.linear.perceptron.stopping import Watch
from glassfit.model.certificates import PerceptronCertificate
from glassfit.numerics.blocks import ArrayRows, Block
from glassfit.numerics.separability import Margins
from glassfit.numerics.threads import parallel_map

SLACK = 1e-9  # a standardised row nearer the boundary than this could cross it in the user's units
MOST_CELLS = 1 << 28  # of a sparse X made dense, or of a trace: 2 GB


@stored("perceptron-trace")
@dataclass(frozen=True)
class PerceptronTrace:
    """Update u was made at row `rows[u]` of X, and gave `coef[u]` and `intercept[u]`."""

    rows: Annotated[Ints, Dims("updates"), Ge(0)]
    coef: Annotated[Floats, Dims("updates", "scores", "features")]
    intercept: Annotated[Floats, Dims("updates", "scores")]


@stored("perceptron-state")
@dataclass(frozen=True)
class PerceptronState:
    """What `partial_fit` goes on from. φ(x) = ((x − centre)·scale, 1)."""

    centre: Annotated[Floats, Dims("features")]
    scale: Annotated[Floats, Dims("features")]
    weights: Annotated[Floats, Dims("scores", "inputs")]
    # `delayed`: the weights' average over all visits is weights − delayed / visits.
    delayed: Annotated[Floats, Dims("scores", "inputs")]
    visits: Annotated[NonNegativeInt, REQUIRED] = 0

    @classmethod
    def at_zero(cls, data: Block, n_classes: int, intercept: bool, textbook: bool) -> Self:
        """Return the start of a run, scaled to these rows unless it is the textbook's."""
        width = data.X.shape[1]
        centre, scale = np.zeros(width), np.ones(width)
        if not textbook:
            design = Design.scaling(ArrayRows.of(data.X, None, data.w), 0, intercept)
            centre, scale = design.centre, np.where(design.basis > 0, design.basis, 1)
        zero = np.zeros((1 if n_classes == 2 else n_classes, width + intercept))
        return cls(centre, scale, zero, zero)

    @property
    def design(self) -> Design:
        return Design(self.centre, self.scale, self.weights.shape[1] > len(self.centre))

    def _is_consistent(self) -> bool:
        return self.weights.shape[1] - len(self.centre) in (0, 1)


class PerceptronFit(NamedTuple):
    state: PerceptronState
    coef: Floats
    intercept: Floats
    passes: int
    updates: int
    ended: bool  # whether the run ended before its passes did
    trace: PerceptronTrace | None
    margins: Margins
    step: Floats  # the size of each row's update, in the order of visiting

    def wrong(self, data: Block) -> Mask:
        """Return which of these rows the model gets wrong."""
        return np.asarray(choose(data.X @ self.coef.T + self.intercept, axis=1) != data.y)


@dataclass(frozen=True)
class PerceptronSolver:
    """The settings of a run, as the estimator describes them. Rows hold class codes."""

    max_iter: int = 1000
    pocket: bool = True
    average: bool = False
    textbook: bool = False
    eta0: float = 1.0
    trace: bool = False
    shrinkage: Shrinkage = NO_PENALTY

    def solve(
        self,
        state: PerceptronState,
        data: Block,
        random: np.random.RandomState | None,
        watch: Watch | None = None,
    ) -> PerceptronFit:
        """Go on from `state`. With `random` the rows are shuffled, once."""
        order = np.arange(len(data.X)) if data.w is None else np.flatnonzero(data.w)
        if random is not None:
            random.shuffle(order)
        design, W, delayed = state.design, state.weights, state.delayed
        margins = Margins(features(design, data.X, order), data.y[order], max(len(W), 2))
        step = float(self.eta0) * data.weights[order]
        slack = 0.0 if self.textbook else SLACK * float(step.min())

        pocketed = self.pocket and not self.average
        kept = Pocket(margins, step, not self.shrinkage.width) if pocketed else None
        traced: list[Updates] = []
        passes, updates, last, levelled = self.max_iter, 0, -1, False
        for stretch in run(margins, step, W, slack, passes, self.shrinkage, watch is not None):
            W, last = stretch.after, int(stretch.visits[-1])
            updates += len(stretch.visits)
            if kept:
                kept.offer(stretch)
            if self.average:
                delayed = delayed + stretch.delayed(state.visits)
            if self.trace:
                traced.append(stretch)
                check_size(updates * W.size, "The trace", "Lower max_iter.")
            if levelled := watch is not None and watch.levelled(W):
                passes = last // len(order) + 1
                break

        clean_pass = last // len(order) + 2
        clean, passes = clean_pass <= passes, min(clean_pass, passes)
        visits = state.visits + passes * len(order)
        state = replace(state, weights=W, delayed=delayed, visits=visits)
        W = kept.best() if kept and not clean else W - delayed / visits if self.average else W
        trace = _trace(design, order, W, traced) if self.trace else None
        return PerceptronFit(
            state, *design.coefficients(W), passes, updates, clean or levelled, trace, margins, step
        )

    def certify(
        self,
        fit: PerceptronFit,
        data: Block,
        earlier_updates: int | None = None,
        category: type[GlassfitWarning] = GlassfitWarning,
    ) -> PerceptronCertificate:
        """Warn in `category` if passes ran out. `earlier_updates` is None for a run from zero."""
        wrong, state = int(np.count_nonzero(fit.wrong(data) * data.weights)), fit.state
        margin = widest_margin(fit.margins, state.weights, self.textbook, state.design.intercept)
        updates = counted(fit.updates + (earlier_updates or 0), "update")
        how = "ended" if fit.ended else f"reached max_iter={self.max_iter}"
        outcome = (
            f"The run {how} after {updates}, and the model gets {wrong:,} of its rows wrong"
            if wrong
            else f"Every training row is classified correctly after {updates}"
        )
        bounded = earlier_updates is None and not self.shrinkage.width
        certificate = certify(fit.margins, fit.step, margin, outcome, not wrong, bounded)
        if wrong and not fit.ended:
            remedy = "Raise max_iter." if margin else "Consider LogisticRegression."
            warn(f"{certificate.claim} {remedy}", category)
        return certificate


def _trace(design: Design, order: Ints, W: Floats, traced: list[Updates]) -> PerceptronTrace:
    rows = np.concatenate([order[:0], *(order[stretch.rows] for stretch in traced)])
    weights = np.concatenate([W[None][:0], *(stretch.weights() for stretch in traced)])
    return PerceptronTrace(rows, *design.coefficients(weights))


def features(design: Design, X: Array, order: Ints) -> Floats:
    """φ of the rows in the order of visiting, so that each pass reads memory straight through."""
    Z = np.empty((len(order), X.shape[1] + design.intercept))

    def fill(start: int) -> None:
        part = slice(start, start + 2048)
        Z[part] = design.convert(Block(X[order[part]])).X

    parallel_map(fill, range(0, len(order), 2048))
    return Z


def check_size(cells: int, what: str, remedy: str) -> None:
    if cells > MOST_CELLS:
        raise GlassfitError(f"{what} would hold more than {MOST_CELLS:,} numbers. {remedy}")
