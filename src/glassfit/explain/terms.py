"""An additive model's terms in order of importance, each with what a reader is told of it."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from glassfit.certificates import AdditiveCertificate
from glassfit.explain import contents
from glassfit.explain.sentences import sentence
from glassfit.explain.units import Scale, part_of, quoted
from glassfit.model.links import Log, Share
from glassfit.model.table_model import TableModel
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.levels import Levels
from glassfit.model.terms.surface import Surface
from glassfit.model.terms.term import Term
from glassfit.model.terms.words import Words
from glassfit.numerics.arrays import Floats


@dataclass(frozen=True)
class Told:
    place: int  # among the model's terms
    term: Term  # of two classes, turned to the positive one
    importance: float
    freedom: float
    aside: str  # the other kinds of term that its column moves
    of_one: Scale  # what it moves, if it has one output
    classes: tuple[str, ...]  # its outputs, if it has several
    codes: tuple[int, ...] = ()  # their places among all the classes

    @cached_property
    def deviations(self) -> Floats:
        """Places × outputs, scaled so that their squares add up to the variance over the rows."""
        values, shares = _weighed(self.term)
        return np.asarray((values - shares @ values / shares.sum()) * np.sqrt(shares)[:, None])

    @cached_property
    def rivals(self) -> list[int]:
        """The class that it moves most, and the one that it moves most against that."""
        moved = self.deviations
        first = int(np.linalg.norm(moved, axis=0).argmax())
        apart = np.linalg.norm(moved - moved[:, [first]], axis=0)
        apart[first] = -1
        return [first, int(apart.argmax())]

    def most_moved(self, count: int) -> list[int]:
        falling = np.argsort(-np.linalg.norm(self.deviations, axis=0), kind="stable").tolist()
        return sorted([*dict.fromkeys([*self.rivals, *falling])][:count])

    @cached_property
    def single(self) -> tuple[Term, Scale]:
        """With one output: of many classes, the odds between the two that it sets apart most."""
        if not self.classes:
            return self.term, self.of_one
        (one, other), outputs = self.rivals, np.eye(len(self.classes))
        odds = f"the odds of {quoted(self.classes[one])} against {quoted(self.classes[other])}"
        return self.term.combined(outputs[:, [one]] - outputs[:, [other]]), Scale("odds", odds)

    @property
    def sentence(self) -> str:
        term, scale = self.single
        text = sentence(term, scale, self.aside)
        return text[:1].upper() + text[1:] if scale.kind == "odds" else text


def told_terms(fitted: TableModel) -> list[Told]:
    """None, unless the model is additive."""
    model, task, sizes = fitted.model, fitted.task, fitted.report.term_sizes.tolist()
    if not isinstance(model.certificate, AdditiveCertificate):
        return []
    freedom, scale = model.certificate.degrees_of_freedom, _scale(fitted)
    paired = {name for term in model.terms if isinstance(term, Surface) for name in term.columns}
    readings = Counter(term.columns for term in model.terms)
    many = tuple(compress(task.classes, model.class_rows)) if len(model.intercept) > 1 else ()
    turned = len(task.classes) == 2 and task.positive == 0
    told = [
        Told(
            place,
            term.combined(-np.eye(1)) if turned else term,
            sizes[place],
            freedom.get(term.title, 0.0),
            _aside(term, paired, readings),
            scale,
            many,
            tuple(np.flatnonzero(model.class_rows).tolist()),
        )
        for place, term in enumerate(model.terms)
    ]
    return sorted(told, key=lambda one: -one.importance)


def _aside(term: Term, paired: set[str], readings: Counter[tuple[str, ...]]) -> str:
    trend = isinstance(term, Curve) and part_of(term.variable) == "time"
    others = {"pairs": term.columns[0] in paired, "cycles": trend and readings[term.columns] > 1}
    return " and ".join(name for name, present in others.items() if present)


def _scale(fitted: TableModel) -> Scale:
    task, link = fitted.task, fitted.model.link
    if task.classes:
        seen = list(compress(task.classes, fitted.model.class_rows))
        named = seen[-1] if task.positive is None else task.classes[task.positive]
        return Scale("odds", f"the odds that {task.target} is {quoted(named)}")
    if isinstance(link, Share):
        return Scale("odds", f"the odds of {task.target}")
    return Scale("mean" if isinstance(link, Log) else "amount", task.target)


def _weighed(term: Term) -> tuple[Floats, Floats]:
    """Its values, and the share of the rows at each."""
    if isinstance(term, Surface):
        return term.values.reshape(-1, term.values.shape[-1]), contents.node_shares(term).ravel()
    if isinstance(term, Words):
        return term.weights, term.shares
    if isinstance(term, Levels):
        return contents.level_entries(term)[1:3]
    if isinstance(term, Curve) and term.blank is not None:
        shares = np.r_[contents.shares_of(term), contents.blank_share(term)]
        return np.vstack([term.values, term.blank]), shares
    raise TypeError(f"An additive model of many classes has no {term.kind} term like this.")
