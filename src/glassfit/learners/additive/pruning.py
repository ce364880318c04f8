"""Drop what the evidence doesn't support, one group or one term at a time.

Each of two columns that say much the same is unproved given the other, so only one may go at once.
Under Laplace's approximation a drop conditions the posterior on those coefficients being 0, which
takes no pass over the rows.

A column's term must bring more evidence where more of the columns are idle: the prior odds of a
term are those of the columns that have one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.learners.additive.axes import Feature
from glassfit.learners.additive.evidence import HANDFUL, PRICES, Residuals, Spectrum, handful_for
from glassfit.learners.additive.posterior import Posterior
from glassfit.learners.additive.quadratic import Conditioned

# In log evidence: what a term pays beside the log odds against it, and the least that it pays.
TERM_PRICE, LEAST_TERM_PRICE = 0.3, 0.7
LENIENT_PRICE = 0.2  # all that it pays on a card of a given size, where weak terms add up
# Past so many columns, a term and a bend each pay so much more for each e-fold of the columns.
FEW_COLUMNS, CROWDING = 10, 0.75
# Where a group moves a score by more, as when it separates classes, the loss is far from quadratic.
QUADRATIC_WITHIN = 2.0
FEW_SPARE = 100  # rows beyond the degrees of freedom, with which the noise is still in doubt

Group = tuple[int, int]  # the place of a part, and of one of its groups


class Move(NamedTuple):
    columns: tuple[int, ...]
    groups: tuple[Group, ...]


class Pruning:
    def __init__(
        self,
        posterior: Posterior,
        columns: int,
        features: Sequence[Feature] = (),
        lenient: bool = False,
    ) -> None:
        """`columns` is the number that could have had a term."""
        self.lenient = lenient
        self.posterior, self.parts, self.columns = posterior, posterior.parts, columns
        self._indexes = {j: one.index_price for j, one in enumerate(features) if one.index_price}
        self.residuals = Residuals.of(posterior.sample, posterior.eta)
        self.u, self.covariance = posterior.u.copy(), Conditioned(posterior.covariance)
        self._spare = len(posterior.eta) - sum(part.edf.sum() for part in self.parts)
        self.terms: dict[tuple[int, ...], list[Group]] = defaultdict(list)
        for j, part in enumerate(self.parts):
            if part.axes:
                self.terms[part.columns] += [(j, k) for k in range(len(part.kinds))]
        # Terms that have lost a part outside the core, and must be fitted again to lose another.
        self._stale: set[tuple[int, ...]] = set()
        self._crowding = np.log(max(columns / FEW_COLUMNS, 1)) * CROWDING
        self._own_terms = sum(len(columns) == 1 for columns in self.terms)
        self._objective: float | None = None  # at u, once it is needed
        self._spectra: dict[Move, Spectrum] = {}  # as the covariance stands
        self._discounts: dict[tuple[Group, ...], tuple[float, float]] = {}

    def run(self) -> bool:
        """Drop groups from their parts, and return whether any went."""
        before = sum(map(len, self.terms.values()))
        while self._drop_weak(self._single_groups()) or self._drop_weak(self._whole_terms()):
            pass
        kept = {group for groups in self.terms.values() for group in groups}
        for j, part in enumerate(self.parts):
            part.coef = self.u[self.posterior.starts[j] : self.posterior.starts[j + 1]]
            part.keep(np.array([not part.axes or (j, k) in kept for k in range(len(part.kinds))]))
        return len(kept) < before

    def _drop_weak(self, moves: Iterator[Move]) -> bool:
        """Try the weakest first, and return whether any went."""
        surplus = {move: self._surplus(move) for move in moves}
        weak = sorted((move for move in surplus if surplus[move] < 0), key=surplus.__getitem__)
        return bool(sum(map(self._drop, weak)))

    def _single_groups(self) -> Iterator[Move]:
        """A directed curve keeps its groups, which it may need to stay level, or loses them all."""
        for columns, groups in self.terms.items():
            if len(groups) == 1 or not any(self.parts[j].direction for j, _ in groups):
                yield from (Move(columns, (group,)) for group in groups)

    def _whole_terms(self) -> Iterator[Move]:
        for columns, groups in self.terms.items():
            if len(groups) > 1 and all(self._in_core(j) for j, _ in groups):
                yield Move(columns, tuple(groups))

    def _in_core(self, j: int) -> bool:
        return bool(self.posterior.in_core[j])

    def _places(self, move: Move) -> Ints:
        starts = self.posterior.starts
        own = [starts[j] + np.flatnonzero(self.parts[j].group == k) for j, k in move.groups]
        return np.concatenate(own)

    def _price(self, move: Move) -> float:
        left = [group for group in self.terms[move.columns] if group not in move.groups]
        if not left and any(self.parts[j].is_asked_for for j, _ in move.groups):
            return -np.inf
        kinds = [self.parts[j].kinds[k] for j, k in move.groups]
        price = sum(PRICES.get(kind, 0) for kind in kinds) + kinds.count("smooth") * self._crowding
        emptied = {j for j, _ in move.groups} - {j for j, _ in left}
        price += sum(self.parts[j].price for j in emptied)
        if not left and len(move.columns) == 1 and not self.parts[move.groups[0][0]].price:
            others = self._own_terms - 1
            odds = max(self.columns - others, 1) / (others + 1)
            price += max(TERM_PRICE + np.log(odds), LEAST_TERM_PRICE + self._crowding)
            price = LENIENT_PRICE if self.lenient else price
        if not left and self._indexes:  # an index's last term pays for its weights
            used = {
                j for key, own in self.terms.items() if own and key != move.columns for j in key
            }
            price += sum(self._indexes.get(j, 0) for j in move.columns if j not in used)
        return float(price)

    def _spectrum(self, move: Move) -> Spectrum:
        if move not in self._spectra:
            self._spectra[move] = self._said_of(move)
        return self._spectra[move]

    def _said_of(self, move: Move) -> Spectrum:
        """Return what the rows say of these groups given all the others, without their prior."""
        posterior, places, first = self.posterior, self._places(move), move.groups[0][0]
        root = np.sqrt(posterior.precision[places])
        u = self.u[places] * root
        if not self._in_core(first):
            e = posterior.data_precision(first)[places - posterior.starts[first]] / root[:, 0] ** 2
            e = _with_edf(e, self.parts[first].edf[move.groups[0][1]] / max(u.shape[1] - 1, 1))
            return Spectrum(e, (1 + e[:, None]) * u)
        within = np.searchsorted(posterior.core, places)
        left, vectors = np.linalg.eigh(self.covariance.block(within) * root * root.T)
        left = left.clip(1e-14, 1)
        return Spectrum(1 / left - 1, vectors.T @ u / left[:, None])

    def _discount(self, move: Move) -> tuple[float, float]:
        """Return the groups' discount, and the most that they move any row's score."""
        if move.groups not in self._discounts:
            starts, rows = self.posterior.starts, self.posterior.design.rows
            fitted, handful = 0.0, HANDFUL
            for j in dict.fromkeys(j for j, _ in move.groups):
                part, own = self.parts[j], [k for i, k in move.groups if i == j]
                coef = self.u[starts[j] : starts[j + 1]] * (part.group[:, None] == own).any(
                    axis=1, keepdims=True
                )
                fitted = fitted + rows[j] @ part.at_nodes(coef)
                carried_on = len(own) == 1 and self._carries_on(j, own[0])
                handful = min(handful, 0 if carried_on else handful_for(part.kinds[own]))
            values = np.asarray(fitted)
            cells = part if part.basis is None and len(move.groups) == 1 else None
            found = self.residuals.discount(values, handful, cells), float(np.abs(values).max())
            self._discounts[move.groups] = found
        return self._discounts[move.groups]

    def _carries_on(self, j: int, k: int) -> bool:
        """Whether it is a tail that goes on the way that its curve was going.

        Even one row may show that. A tail that turns back needs more than a handful.
        """
        part, start = self.parts[j], self.posterior.starts[j]
        if not part.kinds[k].endswith("tail"):
            return False
        coef = self.u[start : start + len(part.group)]
        rest = part.at_nodes(coef * (part.group != k)[:, None])[:-1]
        end = rest[-1 if part.kinds[k] == "high tail" else 0]
        return bool((end - rest[len(rest) // 2]) @ coef[part.group == k][0] > 0)

    def _surplus(self, move: Move) -> float:
        """Return how much more evidence the groups bring than they cost."""
        spectrum, price = self._spectrum(move), self._price(move)
        discount = self._discount(move)[0]
        if self.posterior.sample.distribution.dispersed and self._spare < FEW_SPARE:
            # The noise is estimated from few rows, so z² counts as it does in Student's t.
            share = max(discount * spectrum.explained / max(self._spare, 1e-3), 1e-9)
            discount *= np.log1p(share) / share
        return spectrum.gain(discount)[0] - price

    def _drop(self, move: Move) -> bool:
        """Drop these groups if they are still there and still unproved."""
        groups = self.terms[move.columns]
        if not set(move.groups) <= set(groups) or self._surplus(move) >= 0:
            return False
        if not self._in_core(move.groups[0][0]):
            if move.columns in self._stale:
                return False
            self._stale.add(move.columns)
        u, places = self.u.copy(), self._places(move)
        core, change = self.posterior.core, None
        if self._in_core(move.groups[0][0]):
            within = np.searchsorted(core, places)
            whitening, change = self.covariance.change(within)
            u[core] -= change.T @ (whitening @ u[places])
        u[places] = 0
        if self._is_needed(move, u):
            return False
        if change is not None:
            self.covariance.take(change)
        self._spectra.clear()
        self.u, self._objective = u, None
        self._spare += sum(self.parts[j].edf[k] for j, k in move.groups)
        self.terms[move.columns] = [group for group in groups if group not in move.groups]
        self._own_terms -= len(move.columns) == 1 and not self.terms[move.columns]
        self._discounts = {k: v for k, v in self._discounts.items() if k[0] not in groups}
        return True

    def _is_needed(self, move: Move, without: Floats) -> bool:
        """Whether the loss itself shows evidence that its quadratic approximation misses."""
        posterior, (discount, reach) = self.posterior, self._discount(move)
        if not posterior.sample.distribution.varying_curvature or reach < QUADRATIC_WITHIN:
            return False
        self._objective = kept = self._objective or self._objective_at(self.u)
        dropped = self._objective_at(without)
        spectrum = self._spectrum(move)
        discount *= 2 * (dropped - kept) / max(spectrum.explained, 1e-300)
        return spectrum.gain(discount)[0] >= self._price(move)

    def _objective_at(self, u: Floats) -> float:
        posterior = self.posterior
        return posterior.objective(u, posterior.design.exact.times(u) + posterior.sample.offset)


def _with_edf(e: Floats, edf: float) -> Floats:
    """Scale down what each cell's rows say, by as much as the other parts take of it."""
    scales = 0.8 ** np.arange(30)[:, None]
    used = (scales * e / (1 + scales * e)).sum(axis=1)
    return e * float(np.interp(-edf, -used, scales[:, 0]))
