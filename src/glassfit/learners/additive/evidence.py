"""The evidence for a group of coefficients: how much it raises the log marginal likelihood.

Take the residuals as Gaussian with the loss's curvature as their precision. A basis with Gram
eigenvalues e, and products b with the residuals, then gains at prior variance v

    ½·Σ [b²·v / (1 + v·e) − log(1 + v·e)].

That trusts every row alike, so b² is first discounted: by how much noisier the rows are where the
group acts, and by how much of the group rests on a handful of them.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.caching import unlocked_property
from glassfit.learners.additive.parts import Part
from glassfit.learners.additive.sample import WorkingSample

# The prior variances to try, over the noise's on a typical cell.
STRENGTHS = 2.5 ** np.arange(-6, 14, dtype=np.float32)
HANDFUL, ROWS_PER_HANDFUL = 5, 30  # in a small table, a handful is fewer
MOST_HELD = 0.7  # of a group's sum of squares. If a handful of rows hold more, it has no evidence.

# The log evidence that each kind of group must bring, beside what its term must.
PRICES = {"line": 0.1, "long line": 0.1, "smooth": 0.5, "blank": 0.5, "rough": 2.0, "detail": 1.0}
PRICES |= {"log line": 0.1, "bend": 0.5, "low tail": 1.0, "high tail": 1.0}
# A column's own effect may show in two rows. Every other kind needs more than a handful.
PLAIN = ("line", "log line", "smooth", "blank", "levels", "step", "spike")


class Spectrum(NamedTuple):
    e: Floats
    b: Floats  # a column for each output

    @classmethod
    def of(cls, gram: Floats, cross: Floats) -> Self:
        e, vectors = np.linalg.eigh(gram)
        return cls(e, vectors.T @ cross)

    @property
    def explained(self) -> float:
        """The z² that it explains at a prior variance of 1."""
        return float(np.sum(self.b**2 / (1 + self.e[:, None])))

    def gain(self, discount: float = 1.0) -> tuple[float, float]:
        """Return the evidence at the best variance, and that variance."""
        squares = discount * np.vecdot(self.b, self.b)
        gain, variance = best_gains(self.e, squares, max(self.b.shape[1] - 1, 1))
        return float(gain), float(variance)


def best_gains(e: Floats, squares: Floats, outputs: int) -> tuple[Floats, Floats]:
    """Return the same for a spectrum along the last axis, or for each of a stack of them."""
    used = e > 1e-9 * e.max(axis=-1, initial=0, keepdims=True)
    e = e * used
    typical = e.sum(axis=-1, keepdims=True) / (np.vecdot(e, e)[..., None] + 1e-300)
    # Free of units these fit float32, whose logarithm is several times as fast.
    spread = (typical * e).astype(np.float32)[..., None, :] * STRENGTHS[:, None]
    spread += 1
    explained = np.matvec(1 / spread, (typical * used * squares).astype(np.float32))
    gains = (STRENGTHS * explained - outputs * np.log(spread, out=spread).sum(axis=-1)) / 2
    return gains.max(axis=-1), typical[..., 0] * STRENGTHS[gains.argmax(axis=-1)]


@dataclass(frozen=True)
class Residuals:
    scores: Floats  # outputs × rows: minus the loss's gradient
    curvature: Floats  # by row
    alike: Ints | None  # as the sample has it
    cases: Floats  # that each row stands for

    @classmethod
    def of(cls, sample: WorkingSample, eta: Floats) -> Self:
        distribution, w = sample.distribution, sample.precision
        mean = distribution.mean(eta)
        scores = np.ascontiguousarray((-w * distribution.gradient(sample.y, mean)).T)
        cases = sample.sizes(mean) if sample.alike is None else np.maximum(w[:, 0], 1)
        return cls(scores, sample.curvature(eta), sample.alike, cases)

    @unlocked_property
    def errors(self) -> Floats:
        """The scores as they show the noise: the rows of a tally's cell share their sum."""
        if self.alike is None:
            return self.scores
        weights, sums = self.sums(self.alike, 0)
        shares = self.curvature / np.maximum(weights[self.alike], 1e-300)
        return np.asarray(sums[self.alike].T * np.sqrt(shares))

    def sums(self, cell: Ints, size: int) -> tuple[Floats, Floats]:
        """Return each cell's curvature, and its scores."""
        sums = self.histograms(cell, size)
        return sums[0], sums[1:].T

    def histograms(self, cell: Ints, size: int) -> Floats:
        """Return the same as one table, whose first row is the curvature's."""
        return np.array(
            [np.bincount(cell, row, size) for row in (self.curvature, *self.scores)], float
        )

    def fitted(self, part: Part, X: Floats) -> Floats:
        """Return about what a part would add to each row's scores, if it alone were fitted."""
        Z, precision = part.rows(X), 1 / part.variances[part.group]
        totals = Z.T @ np.column_stack([self.curvature, self.scores.T])
        weights, sums = totals[:, 0], totals[:, 1:]
        if (B := part.basis) is None:
            coef = sums[part.cells] / (weights[part.cells] + precision)[:, None]
        else:
            coef = np.linalg.solve(B.T @ (B * weights[:, None]) + np.diag(precision), B.T @ sums)
        return np.asarray(Z @ part.at_nodes(coef))

    def less(self, fitted: Floats) -> Self:
        return replace(self, scores=self.scores - self.curvature * fitted.T)

    def discount(self, fitted: Floats, handful: int, cells: Part | None = None) -> float:
        """Return the share of a group's evidence that holds, given its values at the rows.

        These are the residuals that it leaves, and it must be able to do without a `handful` of
        rows. `cells` is its part, if each cell has a coefficient: a row then shapes its own value.
        """
        fitted = fitted - self.curvature @ fitted / self.curvature.sum()
        energy = self.curvature * np.einsum("ij,ij->i", fitted, fitted)
        if not energy.sum() > 0:
            return 0.0
        count = min(handful, max(len(energy) // ROWS_PER_HANDFUL, 1))
        held = np.partition(energy / self.cases, -count)[len(energy) - count :].sum() / energy.sum()
        noise = self._noise_in(cells, fitted) if cells else self._noise_along(fitted)
        return float(max(1 - (held / MOST_HELD) ** 2, 0) / max(noise, 1))

    def _noise_along(self, fitted: Floats) -> float:
        """Return the sandwich variance of the scores in this direction, over the model's."""
        pull = np.einsum("ij,ji->i", fitted, self.errors)
        return float(pull @ pull / max(np.sum(self.curvature @ (fitted * fitted)), 1e-300))

    def _noise_in(self, part: Part, fitted: Floats) -> float:
        """Return the same along what the other rows say, or by leverage if that is more."""
        squares = part.incidence_squared
        precision = (self.curvature @ squares)[part.cells] + 1 / part.variances[0]
        own = (squares @ part.at_nodes(1 / precision[:, None]))[:, 0]
        others = fitted - own[:, None] * (self.scores.T + self.curvature[:, None] * fitted)
        outputs = max(len(self.scores) - 1, 1)
        left_out = (self.errors**2).sum(axis=0) / outputs / (1 - own * self.curvature).clip(0.01)
        return max(self._noise_along(others), own @ left_out / max(own @ self.curvature, 1e-300))


def handful_for(kinds: Array) -> int:
    """Return how many rows some groups of these kinds must be able to do without."""
    if "long line" in kinds:  # its few huge rows have been shown to follow the rest
        return 0
    return 1 if any(kind in PLAIN for kind in kinds.tolist()) else HANDFUL
