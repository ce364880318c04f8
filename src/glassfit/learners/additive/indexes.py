"""Find indexes: weighted sums of a few columns, or of their logs, that get a curve like any number.

A network suggests directions, and projection pursuit refines them. Weights that don't pay are
taken out, and the rest are rounded. Some rows take no part in that, and an index must help on them.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.learners.additive.columns import LearnerColumn
from glassfit.learners.additive.directions import directions
from glassfit.learners.additive.pursuit import Pursuit
from glassfit.learners.additive.quadratic import Quadratic
from glassfit.learners.additive.sample import WorkingSample
from glassfit.model.features.index import LARGEST_LOG

MOST_ROWS = 6000  # that choose the weights
SHORT = 6  # columns in an index, past which each must clearly pay
# What a weight must save: in log probability, and as a share of the loss within and past SHORT.
WEIGHT_PRICE, WEIGHT_SHARE, LONG_SHARE = 4.0, 0.0007, 0.003
ROUNDING_PRICE, ROUNDING_SHARE = 2.0, 0.0004  # what rounding a weight may cost, likewise
FORM_STEPS = 3  # that each form of an index is refined by, before they are compared
FORM_DOUBT = 0.003  # of the loss, by which a form may look worse beforehand and still be tried
ALIKE = 0.97  # the correlation from which two indexes are one
FREE_STEPS, MOST_STEPS = 2, 12  # before any weight is taken out, and in all
KEPT_SHARE = 0.5  # of the weights, that one step leaves at least
READABLE_LOG = 60.0  # of a power law, past which its values would mean nothing to a reader
CLEAR_ERRORS = 1.5  # standard errors, by which an index must help on the other rows
SEED = 60_221_407  # unlike those that tables are simulated with, whose draws would then recur here
SETTLED = 0.001  # of the loss: a step that gains less is the last


class Ingredient(NamedTuple):
    """A column as an index takes it. A blank counts as `fill`."""

    column: int
    fill: float
    low: float
    high: float
    shift: float | None = None  # if given, it is the log of the column plus this

    def at(self, X: Floats) -> Floats:
        x = np.where(np.isnan(X[:, self.column]), self.fill, X[:, self.column])
        if self.shift is None:
            return x
        return np.log(np.maximum(x + self.shift, (self.low + self.shift) / 10))


class FoundIndex(NamedTuple):
    ingredients: tuple[Ingredient, ...]
    weights: Floats

    @property
    def is_power_law(self) -> bool:
        """Whether its value is the exponential of a sum of logs: a product of powers."""
        ends = np.array([[one.low, one.high] for one in self.ingredients])
        if any(one.shift is None for one in self.ingredients):
            return False
        logs = np.abs(np.log(ends + [[one.shift] for one in self.ingredients])).max(axis=1)
        return bool(np.abs(self.weights) @ logs < READABLE_LOG)

    def at(self, X: Floats) -> Floats:
        own = zip(self.ingredients, self.weights, strict=True)
        total = np.asarray(sum(weight * one.at(X) for one, weight in own))
        return np.exp(total.clip(None, LARGEST_LOG)) if self.is_power_law else total


def ingredients_of(column: LearnerColumn) -> list[Ingredient]:
    """Return the ways to take a column, the more even one first."""
    known = np.sort(column.x[~np.isnan(column.x)])
    low, high = float(known[0]), float(known[-1])
    plain = Ingredient(column.index, float(known[(len(known) - 1) // 2]), low, high)
    if low < 0 or len(column.positions.values) < 3:
        return [plain]
    logged = plain._replace(shift=0.0 if low > 0 else float(f"{known[known > 0][0]:.1g}"))
    skews = [_skew(one.at(column.X)) for one in (plain, logged)]
    if skews[0] > 1 and abs(skews[1]) < 0.7 * skews[0]:
        return [logged, plain]
    return [plain, logged] if low > 0 else [plain]


def _skew(x: Floats) -> float:
    z = (x - x.mean()) / x.std()
    return float(np.mean(z * z * z))


def find_indexes(
    sample: WorkingSample, columns: Sequence[LearnerColumn], back: Mask, most: int
) -> list[FoundIndex]:
    """The sample's offset holds what other columns explain. The rows held `back` choose nothing."""
    ways = [ingredients_of(column) for column in columns]
    every = [way[0] for way in ways] + [way[1] for way in ways if len(way) > 1]
    Z = np.column_stack([one.at(sample.X) for one in every])
    spread = Z.std(axis=0)
    standard = sample.beside(sample.offset, (Z - Z.mean(axis=0)) / spread)
    rows = np.random.default_rng(SEED).permutation(len(back))
    chosen, judged = (standard.take(rows[some[rows]][:MOST_ROWS]) for some in (~back, back))
    first = directions(chosen.beside(chosen.offset, chosen.X[:, : len(ways)]), most + 1)
    if not first.size:
        return []
    W = np.pad(first, [(0, len(every) - len(ways)), (0, 0)])
    search = _WeightSearch(Pursuit.start(chosen, len(ways), W), W != 0, every)
    search.shorten(FREE_STEPS, MOST_STEPS)
    search.keep_helpful(judged, most)
    search.choose_forms()
    if search.wanted:
        search.shorten(0, 3)
    return search.rounded(spread)


class _WeightSearch:
    def __init__(self, pursuit: Pursuit, free: Mask, ingredients: list[Ingredient]) -> None:
        self.pursuit, self.free, self.ingredients = pursuit, free, ingredients

    @property
    def loss(self) -> float:
        return self.pursuit.sample.loss_scale(self.pursuit.eta)

    def shorten(self, free_steps: int, most: int) -> None:
        """Refine the weights, and take out those that don't pay."""
        for step in range(most):
            self.pursuit = self.pursuit.reweighed()
            before, quadratic = self.pursuit, self.pursuit.quadratic(self.free)
            kept = np.ones(len(quadratic.best), dtype=bool)
            if step >= free_steps:
                quadratic, kept = self._thinned(quadratic)
            self._step(quadratic, kept)
            gain = before.objective - self.pursuit.objective
            if step >= free_steps and kept.all() and gain < SETTLED * self.loss:
                break

    def _thinned(self, quadratic: Quadratic) -> tuple[Quadratic, Mask]:
        index, loss = np.nonzero(self.free.T)[0], self.loss
        kept = np.ones(len(index), dtype=bool)
        while kept.mean() > KEPT_SHARE:
            lengths = np.bincount(index, kept)[index]
            share = np.where(lengths > SHORT, LONG_SHARE, WEIGHT_SHARE)
            costs = quadratic.best**2 / quadratic.covariance.diagonal().clip(1e-300) / 2
            worth = np.where(
                kept & (lengths > 1), costs / np.maximum(WEIGHT_PRICE, share * loss), np.inf
            )
            if worth[weakest := worth.argmin()] >= 1:
                break
            quadratic, kept[weakest] = quadratic.without(np.array([weakest])), False
        return quadratic, kept

    def _step(self, quadratic: Quadratic, kept: Mask) -> None:
        """Move toward the quadratic's least, as far as that helps. Weights not `kept` go to 0."""
        (index, column), start = np.nonzero(self.free.T), self.pursuit
        self.free[column[~kept], index[~kept]] = False
        goal = np.zeros_like(start.W)
        goal[column, index] = quadratic.best
        best = start if kept.all() else None
        for t in (1, 0.5, 0.2):
            trial = start.moved((start.W + t * (goal - start.W) + 1e-9) * self.free)
            if best is None or trial.objective < best.objective:
                best = trial
            elif best is not start:
                break
            if trial.objective < start.objective:
                break
        self.pursuit = best or start

    def choose_forms(self) -> None:
        """Take each index's columns all plainly, or all as logs, unless a mixture clearly pays."""
        for k in self.wanted:
            own = np.flatnonzero(self.free[:, k]).tolist()
            if len(forms := self._likely_forms(k, own)) > 1:
                tries = [self._with_form(k, own, list(form)) for form in forms]
                best = min(tries, key=lambda one: self._price(one, k))
                self.pursuit, self.free = best.pursuit, best.free

    def _likely_forms(self, k: int, own: list[int]) -> list[tuple[int, ...]]:
        """Return an index's form, and the others unless the loss's approximation rules them out."""
        forms = [*dict.fromkeys([tuple(own), *(self._in_form(own, log) for log in (False, True))])]
        if len(forms) == 1:
            return forms
        free = self.free.copy()
        free[[*chain(*forms)], k] = True
        (index, column), quadratic = np.nonzero(free.T), self.pursuit.quadratic(free)
        costs = [
            quadratic.cost(np.flatnonzero((index == k) & ~np.isin(column, form)))
            + self._form_price(form)
            for form in forms
        ]
        most = costs[0] + max(WEIGHT_PRICE, FORM_DOUBT * self.loss)
        return [form for form, cost in zip(forms, costs, strict=True) if cost <= most]

    def _in_form(self, own: list[int], logged: bool) -> tuple[int, ...]:
        """Return the same columns as logs or plainly, as far as each can be."""
        places = {(one.column, one.shift is not None): j for j, one in enumerate(self.ingredients)}
        return tuple(places.get((self.ingredients[j].column, logged), j) for j in own)

    def _with_form(self, k: int, own: list[int], form: list[int]) -> "_WeightSearch":
        W, free = self.pursuit.W.copy(), self.free.copy()
        W[own, k], free[own, k] = 0, False
        W[form, k], free[form, k] = self.pursuit.W[own, k], True
        other = self._from(self.pursuit.moved(W), free)
        other.shorten(FORM_STEPS, FORM_STEPS)
        return other

    def _price(self, other: "_WeightSearch", k: int) -> float:
        """Return its expected loss on new rows, with the price of its form."""
        form, fit = np.flatnonzero(other.free[:, k]).tolist(), other.pursuit
        return float(self.pursuit.sample.misfit(fit.eta) + fit.edf.sum() + self._form_price(form))

    def _form_price(self, form: Sequence[int]) -> float:
        """It is a little for logs, and more for a mixture."""
        logs = [self.ingredients[j].shift is not None for j in form]
        return max(WEIGHT_PRICE, LONG_SHARE * self.loss) if len(set(logs)) > 1 else float(logs[0])

    @property
    def wanted(self) -> list[int]:
        """The directions of several columns. The others only let an index act with one column."""
        return [k for k, own in enumerate(self.free.T) if own.sum() > 1]

    @property
    def _twins(self) -> list[int]:
        """Indexes that are nearly one, or that have the same two columns, like a pair."""
        sources = [{self.ingredients[j].column for j in np.flatnonzero(own)} for own in self.free.T]
        values = self.pursuit.sample.X @ self.pursuit.W[:, self.wanted]  # which are standardised
        repeats = (np.abs(values.T @ values) > ALIKE * len(values)).sum(axis=0) > 1
        own = zip(self.wanted, repeats, strict=True)
        shared = {k for k, one in enumerate(sources) if len(one) == 2 and sources.count(one) > 1}
        return [k for k, twice in own if twice or k in shared]

    def keep_helpful(self, judged: WorkingSample, most: int) -> None:
        """Take out directions in turn, until each that is left clearly helps on these rows.

        One may help only by making up for another's weights, so those are refined without it.
        """
        while self.wanted:
            losses, surplus = self.pursuit.judge(judged), self._twins
            surplus = surplus or (self.wanted if len(self.wanted) > most else [])
            among = surplus or range(self.free.shape[1])
            weakest = min(among, key=lambda k: losses(self.pursuit.silenced(k)).sum())
            other = self._from(self.pursuit.without(weakest), np.delete(self.free, weakest, axis=1))
            if other.wanted:
                other.shorten(0, FORM_STEPS)
            saved = other.pursuit.judge(judged)(other.pursuit) - losses(self.pursuit)
            if not surplus and saved.sum() > CLEAR_ERRORS * saved.std() * np.sqrt(len(saved)):
                return
            self.pursuit, self.free = other.pursuit, other.free

    def _from(self, start: Pursuit, free: Mask) -> "_WeightSearch":
        """Return another search, whose estimate of the noise leaves this one's alone."""
        return _WeightSearch(replace(start, sample=copy(start.sample)), free, self.ingredients)

    def rounded(self, spread: Floats) -> list[FoundIndex]:
        """Give one column of each the weight 1, and the others the roundest that cost little."""
        if not self.wanted:
            return []
        (index, column), quadratic = np.nonzero(self.free.T), self.pursuit.quadratic(self.free)
        price, found = max(ROUNDING_PRICE, ROUNDING_SHARE * self.loss), []
        for k in self.wanted:
            own = np.flatnonzero(index == k)
            own = own[np.argsort(-np.abs(quadratic.best[own]))]
            tries = [_rounded(quadratic, own, first, spread[column], price) for first in own[:3]]
            powers = all(self.ingredients[j].shift is not None for j in column[own])
            lengths = [_length(weights, powers) for _, weights, _ in tries]
            order, weights, quadratic = tries[int(np.argmin(lengths))]
            found.append(FoundIndex(tuple(self.ingredients[j] for j in column[order]), weights))
        return found


def _rounded(
    quadratic: Quadratic, own: Ints, first: int, spread: Floats, price: float
) -> tuple[Ints, Floats, Quadratic]:
    """Return the weights' places, their values beside the `first`, and what is then left."""
    order, weights = np.array([first, *own[own != first]]), [1.0]
    for place in order[1:]:
        unit = spread[place] / spread[first]  # the standardised ratio that a weight of 1 makes
        exact = quadratic.best[place] / quadratic.best[first] / unit
        for weight in _roundings(exact):
            contrast = np.zeros(len(spread))
            contrast[[place, first]] = 1, -weight * unit
            cost, tied = quadratic.tied(contrast)
            if cost <= price:
                break
        quadratic = tied
        weights.append(weight)
    return order, np.array(weights), quadratic


def _length(weights: Floats, powers: bool) -> float:
    """Return how awkward they are to read. The most telling column leads if it is about as good."""
    if powers:
        return sum(len(f"{abs(weight):g}") for weight in weights)
    return sum(abs(weight) != float(f"{abs(weight):.2g}") for weight in weights)


def _roundings(x: float) -> list[float]:
    """Return ever nearer round numbers: 1, 2 or 5 times a power of ten, and then more digits."""
    power = 10.0 ** np.floor(np.log10(abs(x)))
    plain = min((1, 2, 5, 10), key=lambda m: abs(np.log(m * power / abs(x)))) * power * np.sign(x)
    halves = round(2 * x / power) / 2 * power
    return [
        float(f"{y:.{d}g}") for y, d in ((plain, 1), (x, 1), (halves, 2), (x, 2), (x, 3), (x, 4))
    ]
