"""An additive model's terms in order of importance, each with what a reader is told of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.model.certificates import AdditiveCertificate
from glassfit.model.fitted_model import FittedModel
from glassfit.model.table_model import TableModel
from glassfit.model.terms.term import Term
from glassfit.model.terms.view import (
    CurveView,
    FormulaView,
    LevelsView,
    PairView,
    Tabulated,
    TermView,
)
from glassfit.predict.account import Account
from glassfit.present.explain import contents
from glassfit.present.explain.periods import OverTime, over_time
from glassfit.present.explain.sentences import sentence
from glassfit.present.explain.tabulated import tabulated
from glassfit.present.explain.units import EffectScale, quoted


@dataclass(frozen=True)
class TermSummary:
    """A term, with what it takes to describe it in the words of the model's target."""

    place: int  # among the model's terms
    term: Term  # of two classes, turned to the positive one
    importance: float
    edf: float | None  # its effective degrees of freedom, if the fit has reported them
    aside: str  # the other kinds of term that its column moves
    scale: EffectScale  # what it moves, if it has one output
    output_names: tuple[str, ...]  # if it has several outputs
    codes: tuple[int, ...] = ()  # their places among all the classes
    offset: Floats | None = None  # its part's mean, which is taken out of what is shown
    enough: float = 0.0  # the share of the rows that a quoted level or cell needs
    sampled: bool = False  # whether it only stands for formulas, at some of their values
    over_time: OverTime | None = None  # if it is a pair with time, which is shown by period
    # A number with codes has a curve, and a term that tells the codes apart. Each is the other's
    # `partner`, and a curve that is `joined` shows the sum of both.
    partner: Term | None = None
    joined: bool = False

    @cached_property
    def view(self) -> TermView:
        """Its values, measured from the base as contributions are."""
        if self.over_time:
            return self.over_time.view
        return self._with_partner(_less(self.term.view(), self.offset))

    @cached_property
    def drawn(self) -> TermView:
        """The same, at enough nodes to show where the rows lie."""
        if self.over_time:
            return self.over_time.view.drawn
        return self._with_partner(_less(_finest(self.term.view()), self.offset))

    def _with_partner(self, view: TermView, contrast: Floats | None = None) -> TermView:
        if not (self.joined and self.partner):
            return view
        which = (self.partner if contrast is None else self.partner.combined(contrast)).view()
        assert isinstance(view, CurveView)
        assert isinstance(which, LevelsView)
        return view.with_codes(which)

    @cached_property
    def whole(self) -> "TermSummary":
        """Its column's curve with the codes, if it is one of those two terms, and else itself."""
        if self.joined or self.partner is None:
            return self
        if isinstance(self.term.view(), CurveView):
            return replace(self, joined=True)
        return replace(self, term=self.partner, partner=self.term, joined=True)

    @cached_property
    def deviations(self) -> Floats:
        """Places × outputs, scaled so that their squares add up to the variance over the rows."""
        values, shares = contents.weighted_values(self._with_partner(self.term.view()))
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
    def single(self) -> tuple[TermView, EffectScale]:
        """Its view with one output: of many classes, the odds of the two that it parts most."""
        if not self.output_names:
            return self.drawn, self.scale
        (one, other), outputs = self.rivals, np.eye(len(self.output_names))
        ours, theirs = (quoted(self.output_names[k]) for k in (one, other))
        odds = f"the odds of {ours} against {theirs}"
        contrast = outputs[:, [one]] - outputs[:, [other]]
        view = _finest(self.term.combined(contrast).view())
        offset = None if self.offset is None else self.offset @ contrast
        return self._with_partner(_less(view, offset), contrast), EffectScale("odds", odds)

    @property
    def sentence(self) -> str:
        if self.over_time:
            return self.over_time.sentence
        view, scale = self.whole.single
        text = sentence(view, scale, self.aside, self.enough)
        if self.partner and not self.joined:
            return f"Together with the term {quoted(self.partner.title)}: {text}"
        return text[:1].upper() + text[1:] if scale.subject.startswith("the ") else text


def _finest(view: TermView) -> TermView:
    return view.drawn if isinstance(view, Tabulated) else view


def _less(view: TermView, offset: Floats | None) -> TermView:
    if offset is None or not isinstance(view, Tabulated):
        return view
    held = {name: getattr(view, name, None) for name in ("values", "blank", "other")}
    moved: dict[str, Any] = {name: x - offset for name, x in held.items() if x is not None}
    return replace(view, **moved)


def is_read_by_term(model: FittedModel) -> bool:
    """Say whether a model is shown as a chart and a sentence for each term.

    That takes terms that know where the training rows lie. Other models are read by their
    coefficients or by their partial dependence.
    """
    views = (term.view() for term in model.terms)
    return model.readable and any(isinstance(v, Tabulated) and v.support is not None for v in views)


def term_summaries(fitted: TableModel) -> list[TermSummary]:
    """Return them by falling importance, or none if the model is not read term by term."""
    model, sizes = fitted.model, fitted.report.term_sizes.tolist()
    if not is_read_by_term(model):
        return []
    moved, by_column = fitted.scale.moved_by, _by_column(model.terms)
    many = tuple(fitted.scale.viewed) if len(fitted.scale.viewed) > 1 else ()
    periods = fitted.scale.periods
    summaries = [
        TermSummary(
            place,
            term.combined(-np.eye(1)) if fitted.scale.is_turned else term,
            sizes[place],
            _edf(term, model),
            _aside(term, [one for one in _beside(term, by_column) if moved(one) == moved(term)]),
            EffectScale(*moved(term)),
            many,
            tuple(np.flatnonzero(model.class_rows).tolist()),
            over_time=over_time(term, model.terms, periods),
        )
        for place, term in enumerate(model.terms)
    ]
    return _from_the_base(Account(fitted), summaries)


def drawn_terms(fitted: TableModel) -> list[TermSummary]:
    """Return the whole of a readable model, whatever its family, by falling importance.

    A number's curve and the term for its codes are one.
    """
    found = []
    for one in (every := separate_terms(fitted)):
        if one.partner is None:
            found.append(one)
        elif isinstance(one.term.view(), CurveView):
            other = next(other for other in every if other.term is one.partner)
            size = one.importance if one.sampled else float(np.linalg.norm(one.whole.deviations))
            offset = other.offset if one.offset is None else one.offset
            found.append(replace(one.whole, importance=size, offset=offset))
    return sorted(found, key=lambda one: -one.importance)


def separate_terms(fitted: TableModel) -> list[TermSummary]:
    """Return the same with each term on its own, as it is edited."""
    model, scale = fitted.model, fitted.scale
    if is_read_by_term(model) or not (model.readable and scale.is_linear):
        return term_summaries(fitted)
    account, places = Account(fitted), {id(term): k for k, term in enumerate(model.terms)}
    many = tuple(scale.outputs) if len(model.intercept) > 1 else ()
    codes = tuple(np.flatnonzero(model.class_rows).tolist())
    tables = list(tabulated(account))
    by_column = _by_column([term for term, _ in tables])

    def summary(term: Term, own: list[int]) -> TermSummary:
        size = float(np.linalg.norm(fitted.report.term_sizes[own]))
        turned = term.combined(-np.eye(1)) if scale.is_turned else term
        aside, moved = _aside(term, _beside(term, by_column)), EffectScale(*scale.moved)
        sampled = id(term) not in places and not isinstance(term.view(), LevelsView)
        return TermSummary(own[0], turned, size, None, aside, moved, many, codes, sampled=sampled)

    summaries = [summary(term, [places[id(one)] for one in own]) for term, own in tables]
    return _from_the_base(account, summaries)


def _from_the_base(account: Account, summaries: list[TermSummary]) -> list[TermSummary]:
    """Sort them, and give each part's mean to the largest of its terms that every row takes."""
    means, sign = dict(account.means), -1 if account.fitted.scale.is_turned else 1

    def measured(one: TermSummary) -> TermSummary:
        view, mean = one.term.view(), None
        if isinstance(view, CurveView | LevelsView | PairView):
            mean = means.pop(frozenset(one.term.columns), None)
            mean = sign * mean if mean is not None and len(mean) == view.values.shape[-1] else None
        return replace(one, offset=mean, enough=account.enough, partner=partners.get(one.term))

    partners = _partners(summaries)
    return [*map(measured, sorted(summaries, key=lambda one: -one.importance))]


def _partners(summaries: list[TermSummary]) -> dict[Term, Term]:
    """Pair each curve that is blank at its column's codes with the term that tells them apart."""
    curves, codes = {}, {}
    for one in summaries:
        match one.term.view():
            case CurveView(axis=axis, blank=blank) if axis.codes and blank is not None:
                curves[one.term.columns, one.scale, axis.codes] = one.term
            case LevelsView(axis=levels) if levels.codes:
                codes[one.term.columns, one.scale, levels.codes] = one.term
    found = {curve: codes[key] for key, curve in curves.items() if key in codes}
    return found | {which: curve for curve, which in found.items()}


def _edf(term: Term, model: FittedModel) -> float | None:
    if isinstance(view := term.view(), FormulaView) and view.exposure:
        return 0.0
    if isinstance(model.certificate, AdditiveCertificate):
        return model.certificate.degrees_of_freedom.get(term.title)
    return None


def _by_column(terms: Sequence[Term]) -> dict[str, list[Term]]:
    found = defaultdict(list)
    for term in terms:
        for name in term.columns:
            found[name].append(term)
    return found


def _beside(term: Term, by_column: dict[str, list[Term]]) -> list[Term]:
    return [one for name in term.columns for one in by_column[name] if one is not term]


def _aside(term: Term, others: list[Term]) -> str:
    """Name the kinds of the other terms that read its columns."""
    curves = [one for one in others if isinstance(one.view(), CurveView)]
    if len(term.columns) > 1 and curves:
        return "its columns' other terms"
    trend = isinstance(view := term.view(), CurveView) and view.axis.date_part == "time"
    indexes = sum(len(one.columns) > 1 for one in curves)
    kinds = {
        "indexes": indexes,
        "pairs": sum(len(one.columns) > 1 for one in others) > indexes,
        "cycles": trend and any(one.columns == term.columns for one in others),
    }
    return " and ".join(name for name, present in kinds.items() if present)
