"""Of a family whose path goes down to fewer terms, the size at which each model stands for it."""

from collections.abc import Sequence
from dataclasses import replace

from glassfit.model.report import FrontierPoint
from glassfit.selection.frontier import smallest_near_best
from glassfit.selection.search import Search
from glassfit.selection.validation import Candidate

Reductions = dict[Candidate, list[Candidate]]  # of each whole model, the smallest first


def with_reductions(found: Sequence[Candidate]) -> Reductions:
    def reductions(whole: Candidate) -> list[Candidate]:
        own = (one for one in found if one.spec.params.items() > whole.spec.params.items())
        return sorted(own, key=lambda one: one.spec.params["max_terms"])

    return {one: reductions(one) for one in found if "max_terms" not in one.spec.params}


def sized_choices(
    search: Search, found: Reductions, most: int | None, fewest: int = 1
) -> list[Candidate]:
    """Return each model at its size, and give the search the frontier of the best of them.

    Unless the user asks for at `most` so many terms, none is reduced below the `fewest`. What
    the folds settled becomes part of the setting, so that later fits need not find it out again.
    """
    validation, chosen = search.validation, []
    for whole, smaller in found.items():
        size = whole.size.parts if whole.size else 0
        frontier = [one for one in smaller if one.spec.params["max_terms"] < size] + [whole]
        if most:
            own = next(one for one in smaller if one.spec.params["max_terms"] == most)
        elif search.plan.prefer == "best":
            own = whole
        else:
            allowed = [
                one for one in frontier if one.spec.params.get("max_terms", fewest) >= fewest
            ]
            own = smallest_near_best(validation, allowed, search.baseline)
        own = replace(own, spec=replace(own.spec, params=own.spec.params | whole.settled))
        chosen.append(own)
        if own is min(chosen, key=validation.loss):
            search.frontier = [
                FrontierPoint(one.spec.params.get("max_terms", size), one.value) for one in frontier
            ]
    return chosen
