"""The form of a term whose nodes are given, and the parts from which its values are fitted again.

A curve gets the groups that the learner would give its column, so that the evidence smooths it as
it did at first. Its former values say only which groups it had: a line, a bend, waves, a jump.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from glassfit.core.arrays import Floats, Ints
from glassfit.learners.additive.axes import Axis, Feature, centred
from glassfit.learners.additive.columns import SMOOTH_MODES, LearnerColumn
from glassfit.learners.additive.parts import SMALL_PART, Part, incidence

# Shares of a term's standard deviation: what its groups may miss of its former values.
CURVE_MISS, PAIR_MISS = 0.02, 0.1
MOST_JUMPS, JUMP_SHARE = 8, 0.3  # a jump explains so much of what a broad curve leaves
BROAD_MODES = 6
PAIR_MODES, BROAD_PAIR, MOST_PAIR_MODES = 16, 4, 64
LEAST_SHARE = 1e-4  # that a node counts for when groups are compared with former values


@dataclass(frozen=True, eq=False)
class Form(ABC):
    axes: tuple[Axis, ...]

    @abstractmethod
    def parts(self, X: Floats, shares: Floats, variance: float) -> list[Part]:
        """`shares` are those of the rows, at each node."""

    def pinned(self, shares: Floats) -> Floats:
        """Return the values at the nodes to which the parts are added."""
        return np.zeros(len(shares))


@dataclass(frozen=True, eq=False)
class LineForm(Form):
    """One slope, between two knots that enclose the rows."""

    def parts(self, X: Floats, shares: Floats, variance: float) -> list[Part]:
        (axis,) = self.axes
        spread = np.std((X[:, axis.column] - axis.knots[0]) / np.ptp(axis.knots))
        if not spread > 0:
            return []
        line = centred(np.array([[0.0], [1.0]]), shares[:-1]) / spread
        return [Part.of(self.axes, {"line": line}, variance)]


@dataclass(frozen=True, eq=False)
class BagForm(Form):
    """A shrunken weight for each phrase."""

    bag: sparse.csr_array

    def parts(self, X: Floats, shares: Floats, variance: float) -> list[Part]:
        return [Part.of_cells([], np.arange(len(shares)), "bag", variance / 4, self.bag)]


@dataclass(frozen=True, eq=False)
class PinnedForm(Form):
    """A pinned node keeps its own value, beside the mean of the rows."""

    pins: Mapping[int, float] = field(default_factory=dict, kw_only=True)

    def pinned(self, shares: Floats) -> Floats:
        values, held = np.zeros(len(shares)), list(self.pins)
        values[held] = list(self.pins.values())
        if held and (rest := np.delete(shares, held).sum()) > 0:
            values = np.full(len(shares), -(shares @ values) / rest)
            values[held] = list(self.pins.values())
        return values

    def _free(self, basis: Floats, shares: Floats) -> Floats:
        """Return the basis with 0 at each pin, and a mean of 0 over the rows."""
        if not self.pins:
            return basis
        free = ~np.isin(np.arange(len(shares)), list(self.pins))
        mean = (shares * free) @ basis / max(float(shares @ free), 1e-300)
        return np.asarray((basis - mean) * free[:, None])


@dataclass(frozen=True, eq=False)
class LevelsForm(PinnedForm):
    """A shrunken value for each node."""

    def parts(self, X: Floats, shares: Floats, variance: float) -> list[Part]:
        cells = np.flatnonzero(shares)
        if len(shares) > SMALL_PART and not self.pins:
            return [Part.of_cells(self.axes, cells, "levels", variance)]
        basis = np.eye(len(shares))[:, cells]
        basis[shares == 0] = 1 / len(cells)  # a level without rows gets the mean of the others
        return [Part.of(self.axes, {"levels": self._free(basis, shares)}, variance)]


@dataclass(frozen=True, eq=False, kw_only=True)
class GroupsForm(LevelsForm):
    """Levels that share values. They may have been grouped for being alike in these very rows.

    The groups then differ by more than their levels truly do. So the variance is that of the levels
    `apart`, and a group is shrunken as each of its members would be.
    """

    apart: LevelsForm
    sizes: Ints  # how many levels with rows each node has

    def parts(self, X: Floats, shares: Floats, variance: float) -> list[Part]:
        (part,) = super().parts(X, shares, variance)
        sizes, group = np.unique(self.sizes[shares > 0], return_inverse=True)
        kinds = np.full(len(sizes), "levels")
        return [replace(part, kinds=kinds, group=group, variances=variance / sizes)]


@dataclass(frozen=True, eq=False)
class StepsForm(LevelsForm):
    """Bands in order, and then a blank. Neighbouring bands are thought to be alike."""

    direction: int = 0
    blanks: int = 1  # the nodes after the bands; there is only one if there is a direction

    def parts(self, X: Floats, shares: Floats, variance: float) -> list[Part]:
        known = shares[: -self.blanks] + LEAST_SHARE
        apart = len(known) + np.flatnonzero(shares[len(known) :])
        groups, more = {"blank": np.eye(len(shares))[:, apart]}, ((0, self.blanks - 1), (0, 0))
        if len(known) > 1:
            groups["line"] = np.pad(_standard(np.arange(float(len(known))), known), more)
        if len(known) > 2:
            groups["bands"] = np.pad(centred(np.tri(len(known))[:, 1:], known), more)
        if not any(basis.size for basis in groups.values()):
            return []
        part = Part.of(self.axes, {k: self._free(b, shares) for k, b in groups.items()}, variance)
        part.direction = self.direction * (len(known) > 1)
        return [part]


@dataclass(frozen=True, eq=False)
class CurveForm(PinnedForm):
    former: Floats  # its values at the knots
    direction: int = 0
    trend: bool = False
    modes: int = SMOOTH_MODES

    def parts(self, X: Floats, shares: Floats, variance: float) -> list[Part]:
        """A group that it did not have is marked "spare": it stays only if these rows demand it."""
        (axis,), weights = self.axes, shares[:-1] + LEAST_SHARE
        groups, needed = self._groups(X, weights)
        kinds = [k if k in needed or self.direction else f"spare {k}" for k in groups]
        named = dict(zip(kinds, groups.values(), strict=True))
        named["blank"] = np.eye(axis.size)[:, axis.size - bool(shares[-1]) :]
        part = Part.of(self.axes, {k: self._free(b, shares) for k, b in named.items()}, variance)
        part.kinds = np.array(["step" if k.startswith("step") else k for k in part.kinds])
        part.direction = self.direction
        return [part]

    def _groups(self, X: Floats, weights: Floats) -> tuple[dict[str, Floats], set[str]]:
        """Return each group's basis, and the names of those that its former values need."""
        (axis,), misses = self.axes, _Projection(self.former, weights, CURVE_MISS)
        x = X[:, axis.column]
        column = LearnerColumn(
            0, Feature(0, trend=self.trend), x.clip(*axis.knots[[0, -1]])[:, None]
        )
        straight = _standard(axis.knots, weights)
        walk = centred(np.tri(len(weights))[:, 1:], weights) / np.sqrt(len(weights))
        if len(axis.knots) == 2:
            return {"line": straight}, {"line"}
        column.own_axis = Axis(0, axis.knots, axis.size)
        with np.errstate(all="ignore"):  # these rows may all lie about one knot
            own = column.part(self.modes, 1.0) if column.has_knots else None
        if own is None or own.basis is None or not np.isfinite(own.basis).all():
            return {"line": straight, "detail": walk}, {"line", "detail"}
        groups = {str(kind): own.basis[:, own.group == g] for g, kind in enumerate(own.kinds)}
        groups.pop("blank", None)
        if not misses([straight]):
            groups = {"line": straight} | {k: b for k, b in groups.items() if k == "smooth"}
        broad = [basis[:, :BROAD_MODES] for basis in groups.values()]
        jumps = [] if self.direction else _jumps(misses, broad, x, axis.knots)
        groups |= {f"step {j}": jump for j, jump in enumerate(jumps)}
        for kind, finer in {"rough": column.rough(self.modes), "detail": walk}.items():
            if finer.size and (misses(list(groups.values())) or self.direction):
                groups[kind] = finer
        needed = set(groups)
        for kind in ("smooth", "log line", "low tail", "high tail"):
            if not misses([groups[other] for other in groups if other in needed - {kind}]):
                needed.discard(kind)
        return groups, needed


@dataclass(frozen=True, eq=False)
class PairForm(Form):
    former: Floats  # nodes × nodes × outputs

    def parts(self, X: Floats, shares: Floats, variance: float) -> list[Part]:
        """Products of the axes' modes and, if those missed its former values, a grid of cells."""
        grid = shares.reshape(self.former.shape[:2])
        margins = grid.sum(axis=1), grid.sum(axis=0)
        (first, m), (second, n) = map(_modes, self.axes, margins)
        frequency = np.outer(m, n).ravel()
        order = np.argsort(frequency, kind="stable")[:MOST_PAIR_MODES]
        order = order[frequency[order] <= PAIR_MODES]
        if not len(order):
            return []
        (i, j), frequency = np.divmod(order, len(n)), frequency[order]
        basis = (first[:, None, i] * second[None, :, j]).reshape(-1, len(order)) / frequency
        bent = ((i > 0) & bool(len(self.axes[0].knots))) | ((j > 0) & bool(len(self.axes[1].knots)))
        broad = frequency <= BROAD_PAIR
        offered = {"product": broad & ~bent, "bend": broad & bent, "pair detail": ~broad}
        # What one axis can hold alone belongs to its own term.
        alone = [np.repeat(first, len(second), axis=0), np.tile(second, (len(first), 1))]
        misses = _Projection(self.former.reshape(len(shares), -1), shares, PAIR_MISS)
        groups: dict[str, Floats] = {}
        for kind, chosen in offered.items():
            if chosen.any() and (not groups or misses([*alone, *groups.values()])):
                groups[kind] = basis[:, chosen]
        parts = [Part.of(self.axes, groups, variance / 4)]
        if misses([*alone, *groups.values()]):
            parts.append(Part.of_cells(self.axes, np.flatnonzero(shares), "grid", variance / 16))
        return parts


def shares_of(form: Form, X: Floats, weights: Floats) -> Floats:
    """Return the share of the rows at each of a form's nodes."""
    rows = form.bag if isinstance(form, BagForm) else incidence(form.axes, X)
    return np.asarray(weights @ rows / weights.sum())


class _Projection:
    """Weighted least squares of a term's former values on some bases, and a constant."""

    def __init__(self, values: Floats, weights: Floats, tolerance: float) -> None:
        self._root = np.sqrt(weights / weights.sum())[:, None]
        self._target = self._root * (values - np.average(values, axis=0, weights=weights))
        self.allowed = tolerance**2 * np.sum(self._target**2)

    def __call__(self, bases: list[Floats]) -> bool:
        """Return whether these bases miss the values by more than the tolerance."""
        return bool(np.sum(self.left(bases) ** 2) > self.allowed)

    def left(self, bases: list[Floats], values: Floats | None = None) -> Floats:
        """Return the weighted residuals of the former values, or of these."""
        A = self._root * np.hstack(
            [np.ones_like(self._root), *(b[: len(self._root)] for b in bases)]
        )
        target = self._target if values is None else self._root * values
        return np.asarray(target - A @ np.linalg.lstsq(A, target, rcond=1e-9)[0])


def _jumps(former: _Projection, broad: list[Floats], x: Floats, knots: Floats) -> list[Floats]:
    """Return the steps and spikes in a curve's former values. Hardly a row lies part way up one."""
    known = np.sort(x[~np.isnan(x)])
    between = np.searchsorted(known, knots[1:]) - np.searchsorted(known, knots[:-1], "right")
    sharp = between <= LEAST_SHARE * 20 * len(known)
    spikes = np.eye(len(knots))[:, 1:-1][:, sharp[:-1] & sharp[1:]]
    shapes, found = np.hstack([np.tri(len(knots))[:, 1:][:, sharp], spikes]), list[Floats]()
    while shapes.size and len(found) < MOST_JUMPS and former(bases := [*broad, *found]):
        left, new = former.left(bases), former.left(bases, shapes)
        gains = ((new.T @ left) ** 2).sum(axis=1) / ((new**2).sum(axis=0) + 1e-12)
        if gains.max() < max(JUMP_SHARE * np.sum(left**2), 10 * former.allowed):
            break
        shape = shapes[:, gains.argmax()]
        found.append(np.append(shape - np.interp(np.median(known), knots, shape), 0)[:, None])
    return found


def _standard(rising: Floats, weights: Floats) -> Floats:
    line = centred(((rising - rising[0]) / np.ptp(rising))[:, None], weights)
    return np.asarray(line / np.sqrt(np.average(line[:-1, 0] ** 2, weights=weights)))


def _modes(axis: Axis, shares: Floats) -> tuple[Floats, Floats]:
    """Return centred functions on one axis of a pair, and how fast each one varies."""
    if len(axis.knots):
        known = shares[:-1] + LEAST_SHARE
        ranks = np.cumsum(known) - known / 2
        m = np.arange(1.0, min(PAIR_MODES, len(known) - 2) + 1)
        waves = np.sqrt(2) * np.cos(np.pi * np.outer((ranks - ranks[0]) / np.ptp(ranks), m))
        # The line stops short of a long tail: a product of two of those would have no bound.
        low, high = np.interp([0.02, 0.98], ranks / known.sum(), axis.knots)
        line = 2 * (axis.knots.clip(low, high) - low) / ((high - low) or 1)
        return centred(np.column_stack([line, waves]), known), np.append(1, m)
    commonest = np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares), PAIR_MODES)]
    flags = (np.arange(axis.size)[:, None] == commonest) - shares[commonest]
    flags *= (shares > 0)[:, None]
    if len(commonest) <= 2:
        return flags[:, :1] - flags[:, -1:], np.ones(1)
    return 2 * flags, np.full(len(commonest), 2.0)
