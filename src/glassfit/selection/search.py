"""Run the families, and hand what they score to `choice.py`.

On a long table the search is a race: a costly family first tries something quick, and what that
shows to be hopeless is not run. Only scores decide, so a machine's speed changes nothing.
"""

import math
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option
from glassfit.model.features.encoder import columns
from glassfit.model.features.numbers import learn_numbers, log_would_help, logged
from glassfit.model.report import FrontierPoint
from glassfit.numerics.threads import time_limit
from glassfit.selection.choice import PairedChoice
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import BREAKDOWNS, Family, ModelForm, Unsuited
from glassfit.selection.pipeline import ModelSpec, Preparation, integer_categories
from glassfit.selection.smearing import biased_by
from glassfit.selection.validation import Candidate, Validation

# From so many rows the additive model finds what a simpler basis would. Of a few columns, though,
# that basis is quick to try, and may give a formula.
DECIDED_ROWS, FEW_COLUMNS = 750, 4
RACED_ROWS = 3000
MOST_TRIED_CELLS = 100_000  # rows × classes


@dataclass(frozen=True)
class SearchPlan:
    """What the user asked of the search."""

    families: Sequence[Family]  # from the simplest to the hardest to read
    baseline: Family
    named: bool = True  # whether the user named them, so that each must run if it can
    transform: str = "auto"
    prefer: str = "simple"
    deadline: float = math.inf  # on the `time.monotonic` clock
    may_log_target: bool = True  # false if a row, perhaps outside the sample, has no log
    yardstick: Family | None = None  # scored on the same folds, and never chosen
    incumbent: Family | None = None  # which keeps the choice where the scores cannot tell
    far_targets: bool = False  # whether the table has a few, which were kept

    def families_for(self, dataset: Dataset) -> list[Family]:
        if self.named:
            return list(self.families)
        wanted = (
            f for f in self.families if self.prefer == "best" or f.form is not ModelForm.BLEND
        )
        return [family for family in wanted if family.by_default(dataset)]

    def may_ship(self, family: Family) -> bool:
        """A model that is a copy of the rows is compared, but is shipped only if it was named."""
        return self.named or family.form is not ModelForm.ROWS


class AdaptiveFamily(Family):
    """A family that looks at the search so far to decide what to try."""

    @abstractmethod
    def candidates(self, search: "Search", preparation: Preparation) -> Iterator[Candidate]: ...


class Tried(NamedTuple):
    spec: ModelSpec
    value: float
    training_value: float


@dataclass
class Search:
    validation: Validation
    plan: SearchPlan
    tried: list[Tried] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # what didn't run, and why
    frontier: list[FrontierPoint] = field(default_factory=list)  # of the additive family
    # Predictions take memory, so of equally simple candidates only the best is kept.
    _kept: dict[tuple[int, ...], Candidate] = field(default_factory=dict)

    def run(self, advance: Callable[[float], None] = lambda steps: None) -> None:
        dataset = self.validation.dataset
        switches = _switches(dataset, self.plan.transform)
        if not self.plan.may_log_target:
            switches.discard("log_target")
        if self._is_decided:  # the additive model can give each whole number its own value
            switches.discard("integer_categories")
        for family in self.plan.families_for(dataset):
            if not self.plan.named and (
                obstacle := family.obstacle(dataset) or self._outrun(family)
            ):
                self.skipped[family.name] = obstacle
            else:
                self._explore(family, [name for name in family.tries if name in switches])
            advance(1)
        if not self._kept:
            reasons = "; ".join(f"{name}: {reason}" for name, reason in self.skipped.items())
            raise GlassfitError(f"No model could be fitted ({reasons}). Try other {option.models}.")
        self.chosen  # noqa: B018  (choosing may run more folds, which belong to the search)

    def _outrun(self, family: Family) -> str | None:
        """Return why a family cannot win, on a table that is large enough to know it."""
        return family.outrun(self.validation.dataset) if self._is_decided else None

    @property
    def _is_decided(self) -> bool:
        dataset, plan = self.validation.dataset, self.plan
        large = len(dataset) >= DECIDED_ROWS and dataset.frame.width > FEW_COLUMNS
        return large and plan.incumbent is not None and plan.prefer != "best" and not plan.named

    def best(self, family: Family | None = None) -> Candidate:
        among = [c for c in self._kept.values() if family in (None, c.spec.family)]
        return min(among, key=self.validation.loss)

    def listed(self, family: Family) -> Candidate:
        """For the leaderboard: the family at its best, or as it was chosen."""
        return self.chosen if family is self.chosen.spec.family else self.best(family)

    def ran(self) -> list[Family]:
        return list(dict.fromkeys(c.spec.family for c in self._kept.values()))

    @cached_property
    def baseline(self) -> Candidate:
        """A reference even where the user left it out of the running."""
        if self.plan.baseline in self.ran():
            return self.best(self.plan.baseline)
        found = next(self.validation.candidates(self.plan.baseline, Preparation()), None)
        return found or self.best()

    @cached_property
    def yardstick(self) -> Candidate | None:
        if self.plan.yardstick:
            with self.optional("yardstick"):
                return next(self.validation.candidates(self.plan.yardstick, Preparation()), None)
        return None

    @property
    def races(self) -> bool:
        return self.plan.prefer != "best" and len(self.validation.dataset) >= RACED_ROWS

    def plainest(self) -> Candidate | None:
        """The best so far that can be read, if one of those looks at the features."""
        readable = [c for c in self._kept.values() if c.spec.family.form.readable]
        real = any(c.spec.family.form.reads_features for c in readable)
        return min(readable, key=self.validation.loss) if real else None

    @cached_property
    def comparison(self) -> PairedChoice:
        """The one that decides. Where the first folds leave doubt, its leaders run on them all."""
        ran = self.plan.incumbent in self.ran()
        incumbent = self.best(self.plan.incumbent) if ran else None
        first = PairedChoice(
            self.validation, self._shippable(), self.baseline, incumbent, self.plan.far_targets
        )
        if self.validation.spare and self.plan.prefer != "best" and (close := first.in_doubt()):
            with self.optional("the other folds"):
                return first.on_all_folds(close)
        return first

    @cached_property
    def chosen(self) -> Candidate:
        """As it was scored on the folds that every family ran on."""
        if self.plan.prefer == "best":
            return min(self._shippable(), key=self.validation.loss)
        return next(c for c in self._kept.values() if c.spec is self.comparison.chosen.spec)

    def _shippable(self) -> list[Candidate]:
        """The candidates that may be chosen, the simplest first."""
        kept = (self._kept[rank] for rank in sorted(self._kept))
        return [candidate for candidate in kept if self.plan.may_ship(candidate.spec.family)]

    def _explore(self, family: Family, switches: list[str]) -> None:
        """Try the family plainly, then with each switch in turn, keeping on those that help.

        Where that is costly, the family takes the logs of the best model so far instead.
        """
        dataset, start = self.validation.dataset, Preparation()
        large = len(dataset) * dataset.n_classes > MOST_TRIED_CELLS
        wide = dataset.frame.width > FEW_COLUMNS and self.plan.prefer != "best"
        large |= (self.races or wide) and not self.plan.named
        if (family.form is ModelForm.OPAQUE or (large and family.tries)) and self._has_real_model():
            start, switches = replace(self._best_prepared(), integer_categories=False), []
        if self.plan.transform == "log":
            start = replace(start, log_target=True)
        label = f"{family.name} with log_target" if self._may_bias(start) else family.name
        ran = self._attempt(family, start, label)
        if not ran and self._may_bias(start):
            ran = self._attempt(family, replace(start, log_target=False), family.name)
        if ran:
            for name in switches:
                preparation = replace(self.best(family).spec.preparation, **{name: True})
                self._attempt(family, preparation, f"{family.name} with {name}")

    def _best_prepared(self) -> Preparation:
        """That of the best model among the families that try any."""
        tried = [c for c in self._kept.values() if c.spec.family.tries]
        return min(tried, key=self.validation.loss).spec.preparation if tried else Preparation()

    def _attempt(self, family: Family, preparation: Preparation, label: str) -> bool:
        before = len(self.tried)
        # However small the budget, the user gets one model that looks at the features.
        with self.optional(label, timed=self._has_real_model()):
            own = (
                family.candidates(self, preparation) if isinstance(family, AdaptiveFamily) else None
            )
            found = own or self.validation.candidates(family, preparation)
            for candidate in self._unbiased(list(found)) if self._may_bias(preparation) else found:
                self._keep(candidate)
            if len(self.tried) == before:
                raise Unsuited("no setting gave a finite score")
        return len(self.tried) > before

    def _may_bias(self, preparation: Preparation) -> bool:
        """Whether it takes the target's log unasked, where the incumbent could take a log link."""
        plan = self.plan
        return preparation.log_target and plan.transform != "log" and plan.incumbent is not None

    def _unbiased(self, found: list[Candidate]) -> list[Candidate]:
        """The best of one family's models of the log speaks for them all."""
        best = min(found, key=self.validation.loss, default=None)
        if best and (mark := biased_by(self.validation.held_out, best.predictions)):
            raise Unsuited(f"a model of the log would miss the mean for some values of {mark}")
        return found

    @contextmanager
    def optional(self, label: str, timed: bool = True) -> Iterator[None]:
        """Work that a fit can do without. If it is unsuited or out of time, that is listed."""
        try:
            with time_limit(self.plan.deadline - time.monotonic() if timed else math.inf):
                yield
        except TimeoutError:
            self.skipped[label] = "the time budget ran out"
        except Unsuited as reason:
            self.skipped[label] = str(reason)
        except BREAKDOWNS as error:
            self.skipped[label] = f"it failed: {str(error) or type(error).__name__}"

    def _has_real_model(self) -> bool:
        return any(family.form.reads_features for family in self.ran())

    def _keep(self, candidate: Candidate) -> None:
        spec, loss = candidate.spec, self.validation.loss
        self.tried.append(Tried(spec, candidate.value, candidate.training_value))
        rank = (
            [family.name for family in self.plan.families].index(spec.family.name),
            *spec.family.rank(spec.params),
            len(spec.preparation.switched_on()),
        )
        self._kept[rank] = min(self._kept.get(rank, candidate), candidate, key=loss)


def _switches(dataset: Dataset, transform: str) -> set[str]:
    """The preparations that would change something in this table."""
    if transform == "none":
        return set()
    numbers = columns(dataset.frame, [c.name for c in dataset.frame if c.dtype.is_numeric()])
    skewed = (log_would_help(y[:, None], skewed=0.5)[0] for y in dataset.amounts)
    applies = {
        "log_target": transform == "auto" and any(skewed),
        "log_inputs": numbers.width and logged(learn_numbers(numbers, True, dataset.codes)),
        "integer_categories": integer_categories(dataset),
    }
    return {name for name, worthwhile in applies.items() if worthwhile}
