"""Predicting quantiles of an amount, from one model of its centre and one of its spread.

On the amount's own scale, or that of its log or its square root, a quantile is the centre plus a
multiple of the spread. The multiples rise with the level and a spread is positive, so quantiles
never cross.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError, shortened
from glassfit.core.formatting import exactly, significant
from glassfit.core.remedies import option
from glassfit.core.storage import stored
from glassfit.core.storage.marks import INCREASING, Dims, FiniteFloat, FiniteFloats, Gt, Lt, OneOf
from glassfit.model.expressions.tree import LARGEST_EXPONENT, Expr, apply, constant, pick, step
from glassfit.model.fitted_model import FittedModel
from glassfit.model.links import Link
from glassfit.model.scale import LinkScale, Moved
from glassfit.model.tasks.regression import AmountTask
from glassfit.model.terms.routed import Routed
from glassfit.model.terms.term import Term

SPREAD = "spread"  # the role of a term that moves it


def spreads(term: Term) -> bool:
    return isinstance(term, Routed) and term.role == SPREAD


@stored("centre-and-spread")
@dataclass(frozen=True, eq=False)
class CentreAndSpread(Link):
    """The first score is the centre. The second is the log of the spread."""

    scale: Annotated[str, OneOf("plain", "log", "root")]
    multiples: Annotated[FiniteFloats, Dims("*")]  # of the spread, for each level
    widest: FiniteFloat = LARGEST_EXPONENT  # the most that the log of the spread may be

    gives_row = True

    def inverse(self, scores: Expr) -> Expr:
        return self.unscaled(self.scaled(scores))

    def scaled(self, scores: Expr) -> Expr:
        spread = apply("exp", pick(scores, [1]).clip(None, self.widest))
        return pick(scores, [0]) + step(SPREAD, spread) * self.multiples

    def unscaled(self, x: Expr) -> Expr:
        if self.scale == "log":
            return apply("exp", x.clip(None, LARGEST_EXPONENT))
        root = step("root", x.clip(0, None))
        return root * root if self.scale == "root" else x

    def width(self, outputs: int) -> int:
        return len(self.multiples) * (outputs == 2)

    def gauge(self, intercept: Floats) -> Floats:
        """A move counts as far as it moves a quantile of a typical row."""
        return np.array([np.ones(len(self.multiples)), self.multiples * np.exp(intercept[1])])

    def _is_consistent(self) -> bool:
        return bool((np.diff(self.multiples) >= 0).all())


@stored("quantiles")
@dataclass(frozen=True, kw_only=True)
class Quantiles(AmountTask):
    asked: Annotated[tuple[Annotated[float, Gt(0), Lt(1)], ...], Dims("*")]

    name = "quantiles"
    metrics: ClassVar[tuple[str, ...]] = ("pinball", "pinball_skill")
    headline: ClassVar[tuple[str, ...]] = ("pinball",)
    baseline = "quantiles"

    @property
    def levels(self) -> tuple[float, ...]:
        """Those of a prediction's columns. Several have the median among them."""
        return tuple(sorted({*self.asked, 0.5})) if len(self.asked) > 1 else self.asked

    @property
    def places(self) -> list[int]:
        """The columns of a prediction that were asked for."""
        return [self.levels.index(level) for level in self.asked]

    @property
    def description(self) -> str:
        return f"quantile{'s' if self.asked[1:] else ''} {', '.join(map(exactly, self.asked))}"

    @property
    def width(self) -> int:
        return len(self.levels)

    @property
    def shown(self) -> int:
        return self.levels.index(0.5) if len(self.asked) > 1 else 0

    def scale(self, model: FittedModel) -> LinkScale:
        return QuantileScale(model, self)

    def check_request(self, interval: float | None, threshold: float | None) -> None:
        if interval is not None:
            raise GlassfitError(
                f"{option.interval} is for a model of the mean. Any two of this model's quantiles "
                f"are an interval, and {option.quantiles} chooses them when it is fitted."
            )
        if threshold is not None:
            raise GlassfitError(f"{option.threshold} needs classes, not quantiles.")

    def check_amounts(self, needing: str) -> None:
        raise GlassfitError(
            f"{needing} is for a model of the mean, so it excludes {option.quantiles}."
        )

    def results(self, predicted: Expr) -> dict[str, Expr]:
        pairs = zip(self.asked, self.places, strict=True)
        asked = {f"quantile_{exactly(level)}": pick(predicted, [k]) for level, k in pairs}
        return {"prediction": pick(predicted, [self.shown]), **asked}

    @property
    def legend(self) -> dict[str, str]:
        names = self.results(constant(np.zeros((1, self.width))))
        return dict(zip(names, map(self.subject, [self.shown, *self.places]), strict=True))

    def named(self, column: int) -> str:
        level = self.levels[column]
        return "median" if level == 0.5 else f"{exactly(level)} quantile"

    def subject(self, column: int) -> str:
        return f"the {self.named(column)} of {shortened(self.target)}"

    def usual_miss(self, predicted: Floats, baseline: Mapping[str, float]) -> float:
        return 2 * baseline["pinball"]  # which for a median is the average miss

    def shift(self, old: Floats, new: Floats) -> str:
        now, then = (significant(mean[self.shown], 4) for mean in (new, old))
        return (
            f"In all, {self.subject(self.shown)} is {now} on average, against {then} in training."
        )

    def about(self) -> dict[str, Any]:
        return super().about() | {"quantiles": list(self.asked)}

    def _is_consistent(self) -> bool:
        return bool(self.asked) and INCREASING.holds(self.asked, {})


@dataclass(frozen=True)
class QuantileScale(LinkScale):
    """Contributions add up to the quantile that is the `prediction`, or under a log to its log."""

    task: Quantiles

    @property
    def _link(self) -> CentreAndSpread:
        assert isinstance(self.model.link, CentreAndSpread)
        return self.model.link

    @property
    def _scaled(self) -> str:
        target = self.task.target
        return {"log": f"log({target})", "root": f"sqrt({target})"}.get(self._link.scale, target)

    @property
    def kind(self) -> str:
        return "log" if self._link.scale == "log" else "identity"

    @property
    def outputs(self) -> list[str]:
        return ["centre", "log of spread"]

    @property
    def viewed(self) -> list[str]:
        return self.outputs[:1]

    @property
    def total(self) -> str:
        return f"the centre of {self._scaled}, or the log of its spread"

    @property
    def gauge(self) -> str:
        return f"the quantile of {self._scaled} that is moved most"

    @property
    def moved(self) -> Moved:
        if self.kind == "log":
            return "mean", f"the centre of {self.task.target}"
        return "amount", f"the centre of {self._scaled}"

    def moved_by(self, term: Term) -> Moved:
        return ("mean", f"the spread of {self._scaled}") if spreads(term) else self.moved

    def telling(self, columns: Sequence[str], predictions: Floats, usual: int) -> int:
        """What mostly moves the spread may hardly move the median, or move it the other way."""
        swings = np.ptp(predictions, axis=0)
        widens = any(spreads(t) and set(t.columns) <= set(columns) for t in self.model.terms)
        return int(swings.argmax()) if widens and swings[usual] < swings.max() / 2 else usual

    @property
    def outcomes(self) -> tuple[list[str], Floats]:
        return [f"centre of {self._scaled}", f"log(spread of {self._scaled})"], np.eye(2)

    @property
    def proviso(self) -> str:
        pairs = zip(self.task.levels, self._link.multiples.tolist(), strict=True)
        multiples = ", ".join(f"{multiple:.4g} for {exactly(level)}" for level, multiple in pairs)
        told = f"A quantile of {self._scaled} is the centre plus the spread times {multiples}."
        if self._link.widest == LARGEST_EXPONENT:
            return told
        return f"{told} The spread is at most {np.exp(self._link.widest):.5g}."

    @property
    def limited(self) -> bool:
        return (self.model.low, self.model.high) != (None, None)

    def by_hand(self, start: Floats) -> str:
        centre, log_spread = (significant(value, 5) for value in start.tolist())
        return (
            f"To work a quantile by hand, add one value from the list under each chart: to "
            f"{log_spread} for the log of the spread where the chart says ({SPREAD}), and "
            f"otherwise to {centre} for the centre. {self.proviso}"
        )

    def explained(self, predicted: Floats, threshold: float | None = None) -> Ints:
        return np.full(len(predicted), self.task.shown)

    def linearised(self, start: Floats, moves: Floats, explained: Ints) -> tuple[Floats, Floats]:
        """Each weight is the slope of a chord, so the moves add up exactly."""
        (centre, log_spread), (shifts, widenings) = start, moves.T
        held = min(log_spread, self._link.widest)
        reach = self._link.multiples[self.task.shown] * np.exp(held)
        widenings = np.where(widenings == 0, 1e-300, widenings)
        growth = np.expm1(np.minimum(widenings + (log_spread - held), self._link.widest - held))
        weights = np.column_stack([np.ones(len(moves)), reach * growth / widenings])
        before, change = centre + reach, shifts + weights[:, 1] * widenings
        if self._link.scale != "root":
            return np.full(len(moves), before), weights
        first, last = max(before, 0), np.maximum(before + change, 0)
        kept = np.divide(last - first, change, out=np.ones(len(moves)), where=np.abs(change) > 1e-9)
        return np.full(len(moves), first**2), weights * (kept * (first + last))[:, None]

    def held_back(self, predicted: Floats, explained: Ints, totals: Floats) -> Floats:
        own = predicted[:, self.task.shown]
        bounds = [bound for bound in (self.model.low, self.model.high) if bound is not None]
        gap = self.of(own) - totals
        return np.where(np.isin(own, bounds) & np.isfinite(gap), gap, 0.0)

    def name(self, explained: int | None) -> str:
        return f"{self.task.named(self.task.shown)} of {self.task.target}"
