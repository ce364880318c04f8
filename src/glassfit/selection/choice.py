"""Choose among scored candidates. A simpler one wins if it is shown to cost little.

Every comparison is of paired differences: two candidates' scores on the same bootstrap samples.
Noise is no proof of a small cost, so where the folds cannot tell, the choice stays with the
incumbent: the family whose terms must each earn their place, and whose predictions are means.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np

from glassfit.selection.family import Family, ModelForm, Size
from glassfit.selection.frontier import MOST_LOSS
from glassfit.selection.pipeline import quietly_fitted
from glassfit.selection.validation import Candidate, Validation

CLEAR_SHARE, CLEAR_ERRORS = 0.05, 2  # of the loss, and standard errors: what an opaque model gains
# A cost is little, even if it can be measured, under this share of the loss and of the best's gain.
LITTLE, LITTLE_OF_GAIN = 0.005, 0.05
# The most that a cost may be, at the far end of its interval, from so many rows on. Fewer rows can
# show less, and have more need of a simple model, so half as many are allowed four times as much.
MOST_COST, FROM_ROWS = 0.03, 800
# An incumbent that trails by this share of its loss has made wild predictions, and loses its place.
# Under a long tail, a rival can save a fifth by luck with one large target.
DEPOSED = 1 / 3
ROUNDING = 1e-9  # of the baseline's score: exact fits differ by less, and only through rounding
SURE = 3  # standard errors: a lead that neither more folds nor the luck of many tries would undo
MOST_RIVALS = 2  # families that are given more folds, beside the leaders
BEST = "It scored best of the models that could be chosen."


@dataclass(frozen=True)
class PairedChoice:
    """Candidates that were scored on the same folds."""

    validation: Validation
    candidates: list[Candidate]  # that may be chosen, the simplest first
    baseline: Candidate
    incumbent: Candidate | None = None
    # Whether a few far targets make up the loss. A fold may then hold none to learn from, and two
    # models tie there that will differ a hundredfold on all rows.
    far_targets: bool = False
    _sizes: dict[Family, list[tuple[Candidate, Size]]] = field(default_factory=dict)

    @cached_property
    def chosen(self) -> Candidate:
        """The simplest that costs little beside the best, or a still simpler one that beats it."""
        loss, best = self.validation.loss, self._best
        near = (c for c in self._contenders if self._costs_little(c, best) and self._is_lean(c))
        good_enough = loss(next(near, self._holder or best))
        return next(c for c in self._contenders if loss(c) <= good_enough and self._is_lean(c))

    @property
    def reason(self) -> str:
        """Why that one, in words."""
        loss, chosen = self.validation.loss, self.chosen
        best, opening = min(self.candidates, key=loss), ""
        if chosen is best:
            return BEST
        if best not in self._legible:
            opening = f'"{best.spec.family.name}" cannot be read, and was not clearly better. '
            if chosen is (best := min(self._legible, key=loss)):
                return f"{opening}Of the models that can, this scored best."
        own = best.spec.family is chosen.spec.family
        name = "its family's best setting" if own else f'"{best.spec.family.name}"'
        if self.candidates.index(chosen) < self.candidates.index(best):
            subject = f"{opening}The chosen one" if opening else "It"
            return f"{subject} is simpler than {name}, and trails it by too little to matter."
        why = (
            "shrinks every effect"
            if best.spec.family.form is ModelForm.SHRUNKEN_TERMS
            else "has more terms"
        )
        why = why if best in self._contenders else "could as well be worse"
        return f"{opening}Though {name} scored better, its lead is not clear, and it {why}."

    def in_doubt(self) -> list[Candidate]:
        """Return those whose scores on more folds could well change the choice, or none."""
        loss, gap, best = self.validation.loss, self.validation.gap, self._best
        rivals: dict[Family, Candidate] = {}
        for one in sorted(self.candidates, key=loss):
            if one.spec.family not in (*rivals, self.chosen.spec.family) and self._is_rival(one):
                rivals[one.spec.family] = one
        gain = gap(self.baseline, best)
        if not (rivals or self._rounding < gain.value < SURE * gain.stderr):
            return []
        kept = [*islice(rivals.values(), MOST_RIVALS), self.chosen, best, self.incumbent]
        return [
            one for one in self.candidates if one in kept or not one.spec.family.form.reads_features
        ]

    def on_all_folds(self, candidates: list[Candidate]) -> "PairedChoice":
        """Return the comparison of these alone, once they have run on the spare folds too."""
        wanted = dict.fromkeys([*candidates, self.baseline])
        more = {one: self.validation.completed(one) for one in wanted}
        return replace(
            self,
            validation=self.validation.whole,
            candidates=[more[one] for one in candidates],
            baseline=more[self.baseline],
            incumbent=self.incumbent and more[self.incumbent],
            _sizes={},
        )

    def _is_rival(self, one: Candidate) -> bool:
        """Whether it looks good enough, and was passed over only because the scores are noisy."""
        if one in self._contenders or one.spec.family.form is ModelForm.BLEND:
            return False
        if one not in self._legible:
            return self._lead(one, self._best) > CLEAR_SHARE
        return self._lead(one, self.chosen) > -LITTLE and self._is_lean(one)

    @cached_property
    def _legible(self) -> list[Candidate]:
        """Those that can be read, or all if an opaque model clearly beats every one of those."""
        readable = [one for one in self.candidates if one.spec.family.form.readable]
        if not any(one.spec.family.form.reads_features for one in readable):
            return self.candidates
        plain, best = (min(some, key=self.validation.loss) for some in (readable, self.candidates))
        gap = self.validation.gap(plain, best)
        clear = self._lead(best, plain) > CLEAR_SHARE and gap.value > CLEAR_ERRORS * gap.stderr
        return self.candidates if clear else readable

    @cached_property
    def _holder(self) -> Candidate | None:
        """The incumbent, unless it is far behind."""
        best, incumbent = min(self._legible, key=self.validation.loss), self.incumbent
        return incumbent if incumbent and self._lead(best, incumbent) <= DEPOSED else None

    @cached_property
    def _contenders(self) -> list[Candidate]:
        if (holder := self._holder) is None:
            return self._legible
        passes = self._clearly_beats if self.far_targets else self._is_safe
        return [one for one in self._legible if one is holder or passes(one, holder)]

    @cached_property
    def _best(self) -> Candidate:
        return min(self._contenders, key=self.validation.loss)

    @property
    def _rounding(self) -> float:
        return ROUNDING * abs(self.baseline.value)

    def _shortfall(self, one: Candidate) -> float:
        return self.validation.metric.shortfall(one.value)

    def _lead(self, one: Candidate, other: Candidate) -> float:
        """Return the share of the other's loss that this one saves."""
        return 1 - self._shortfall(one) / self._shortfall(other) if self._shortfall(other) else 0

    def _clearly_beats(self, one: Candidate, other: Candidate) -> bool:
        if self._lead(one, other) <= LITTLE:
            return False
        gap = self.validation.gap(other, one)
        return gap.value > SURE * gap.stderr

    def _is_safe(self, one: Candidate, other: Candidate) -> bool:
        """Whether even the far end of its cost beside the other could be borne."""
        cost, rows = self._shortfall(one) - self._shortfall(other), len(self.validation.dataset)
        most = MOST_COST * max(FROM_ROWS / rows, 1) ** 2 * self._shortfall(other) + self._rounding
        return one is other or (cost <= most and not self.validation.gap(one, other).upper > most)

    def _costs_little(self, one: Candidate, best: Candidate) -> bool:
        """Whether it trails by under a standard error of the gap, or by too little to matter.

        A few wild predictions make their own standard error as large as the harm they do, so the
        allowance never exceeds the standard error of the best score itself.
        """
        if not self._is_safe(one, best) or self._ignores_what_was_found(one):
            return False
        validation, loss = self.validation, self._shortfall(best)
        gap, gain = validation.gap(one, best), self._shortfall(self.baseline) - loss
        noise = min(gap.stderr, validation.stderr(best)) * math.sqrt(validation.share_run)
        little = min(LITTLE * loss, LITTLE_OF_GAIN * gain)
        return bool(gap.value <= np.nanmax([noise, little, self._rounding]))

    def _ignores_what_was_found(self, one: Candidate) -> bool:
        """Whether it reads no column, though the incumbent proved some terms and scored better.

        Under a long tail a true factor hardly moves the loss, and to drop it biases every segment.
        """
        holder = self._holder
        if one.spec.family.form.reads_features or not (
            holder and holder.size and holder.size.columns
        ):
            return False
        return self._lead(holder, one) > 0

    def _is_lean(self, one: Candidate) -> bool:
        """Whether it has no more columns or terms than the incumbent needs, or earns them."""
        holder, family = self._holder, one.spec.family
        if not (holder and holder.size and family.form.readable and family.form.reads_features):
            return True
        earned = self._lead(one, holder) > MOST_LOSS and self._clearly_beats(one, holder)
        if one is holder or earned:
            return True
        if (
            family.form is ModelForm.SHRUNKEN_TERMS
        ):  # which biases every segment, for a model that is no easier to read
            return False
        # A family's settings come in order of size, so a large one spares a fit of those after it.
        known, place = self._sizes.setdefault(family, []), self.candidates.index
        for other, size in known:
            if other is one or (place(other) < place(one) and not size.within(holder.size)):
                return size.within(holder.size)
        known.append((one, one.size or Size.of(quietly_fitted(one.spec, self.validation.dataset))))
        return known[-1][1].within(holder.size)
