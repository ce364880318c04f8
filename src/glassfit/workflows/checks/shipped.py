"""Check the model that is shipped against the one that was tested.

The refit learns from rows that the tested model never saw, and no score vouches for it. But it has
seen the training rows too. So there it should do no worse than the tested model did, or than the
folds' models did without seeing them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from glassfit.core.arrays import Floats, Mask
from glassfit.core.diagnostics import Finding, quoted
from glassfit.core.formatting import amount
from glassfit.core.remedies import option
from glassfit.model.features.numbers import Amount
from glassfit.model.features.outliers import MOST_SLIPS, Fence, unexplained
from glassfit.model.fitted_model import FittedModel
from glassfit.model.links import Log
from glassfit.selection.dataset import Dataset
from glassfit.selection.metrics import METRICS, row_losses
from glassfit.selection.search import Search
from glassfit.workflows.checks.wild import measures

FEWEST_ROWS, COMPARED_ROWS = 10, 2000
STANDARD_ERRORS, LEAST_SHARE = 3, 0.05  # by which the refit's loss must be worse
BEYOND, BEYOND_IN_TIME = 0.25, 1  # training ranges. Later rows may carry on a trend
MOST_SUSPECTS = 3


@dataclass(frozen=True)
class Tested:
    """Some training rows, with the worse of the two predictions that a refit must match."""

    rows: Dataset
    predicted: Floats

    @classmethod
    def of(cls, search: Search, model: FittedModel) -> "Tested":
        some = search.validation.held_out.some_rows(COMPARED_ROWS)
        rows = search.validation.held_out.take(some)
        both = search.chosen.predictions[some], model.predict(rows.frame)
        return cls(rows, max(both, key=lambda predicted: _losses(rows, predicted).mean()))

    @np.errstate(all="ignore")  # a ruined model may overflow
    def agrees_with(self, final: FittedModel) -> bool:
        before = _losses(self.rows, self.predicted)
        if len(before) < FEWEST_ROWS or not np.isfinite(before).all():
            return True
        rise = _losses(self.rows, final.predict(self.rows.frame)) - before
        rounding = 1e-12 * np.mean(self.rows.y**2)
        if rise.mean() <= LEAST_SHARE * before.mean() + rounding:
            return True
        noise = rise.std() / np.sqrt(len(rise))
        return bool(rise.mean() <= min(STANDARD_ERRORS * noise, before.mean()))

    def finding(self, final: FittedModel, suspected: Sequence[str]) -> Finding:
        names = tuple(dict.fromkeys(suspected))
        where = f"far values in {quoted(names)}" if names else "rows that differ from the rest"
        metric = METRICS[self.rows.task.metrics[0]]
        now, then = (metric(self.rows, p) for p in (final.predict(self.rows.frame), self.predicted))
        message = (
            f"Refitted on all rows, the model does worse on the training rows ({metric.label} "
            f"{amount(now)}) than it did before ({amount(then)}), so the test score may not "
            f"hold for it. Look for {where}, or try other {option.models}."
        )
        return Finding("refit", names, message)


def _losses(rows: Dataset, predicted: Floats) -> Floats:
    return rows.weights * row_losses(METRICS[rows.task.metrics[0]], rows, predicted)


def suspects(training: Dataset, everything: Dataset, tested: FittedModel) -> list[list[Fence]]:
    """Fences to try, against the few cells furthest past the training range: singly, then all."""
    shifts = {v.column: v.shift for v in tested.variables if isinstance(v, Amount)}
    if isinstance(tested.link, Log) and training.y.min() > 0:
        shifts[training.task.target] = 0.0
    least = BEYOND if training.times is None else BEYOND_IN_TIME
    known, every, most = measures(training), measures(everything), max(2, len(everything) // 200)
    found = [
        (excess, replace(fence, most_rows=MOST_SLIPS) if name == training.task.target else fence)
        for name, values in every.items()
        for excess, fence in _beyond(name, known[name], values, shifts.get(name))
        if excess > least and fence.excludes(values).sum() <= most
        if name != training.task.target or _are_slips(everything, fence.excludes(values))
    ]
    fences = [fence for _, fence in sorted(found, key=lambda pair: -pair[0])[:MOST_SUSPECTS]]
    return [[fence] for fence in fences] + ([fences] if len(fences) > 1 else [])


def _are_slips(rows: Dataset, far: Mask) -> bool:
    return bool(far.any() and unexplained(rows.frame, rows.y, far)[far].all())


def _beyond(
    name: str, known: Floats, values: Floats, shift: float | None
) -> Iterator[tuple[float, Fence]]:
    """For each end, how many training ranges the values go past it, as the model reads them."""
    if np.isnan(known).all():
        return
    rest = float(np.nanmin(known)), float(np.nanmax(known))
    ends = np.array([*rest, np.nanmin(values), np.nanmax(values)])
    with np.errstate(all="ignore"):
        read = ends if shift is None else np.log(np.where(ends < 0, 0, ends + shift))
        outward = np.array([-1, 1]) * (read[1] - read[0])
        excess = (read[2:] - read[:2]) / outward
        posts = read[:2] + outward * np.minimum(excess / 2, 1)
        low, high = (posts if shift is None else np.maximum(np.exp(posts) - shift, 0)).tolist()
    if rest[0] < rest[1]:
        yield float(excess[0]), Fence(name, low, np.inf, rest)
        yield float(excess[1]), Fence(name, -np.inf, high, rest)
