"""The family behind `edit` and `fit --like`: another model's terms, with new values."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitError
from glassfit.model.edits import Constraint
from glassfit.model.features.numbers import Amount, Exposure, Number
from glassfit.model.features.phrases import ChosenOption
from glassfit.model.features.variable import Variable
from glassfit.model.fitted_model import FittedModel
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.line import Line
from glassfit.model.terms.routed import Routed
from glassfit.model.terms.term import Term
from glassfit.numerics.blocks import Block
from glassfit.selection.dataset import Dataset
from glassfit.selection.families.additive.constraints import constrained, directions_in
from glassfit.selection.families.additive.family import Additive
from glassfit.selection.families.additive.holding import check_held
from glassfit.selection.families.additive.structure import AllRowsAs, Structure, distribution_of
from glassfit.selection.family import Family, Fold, Setting, Training, setting
from glassfit.selection.pipeline import ModelSpec, Preparation
from glassfit.selection.search import Search
from glassfit.selection.validation import Candidate
from glassfit.stats.distributions import DISTRIBUTIONS


@dataclass(frozen=True, eq=False, kw_only=True)
class GivenTerms(Additive):
    """If `model` chose its terms on these very rows, a test of those terms would flatter it.

    So with a `chooser`, a fit on fewer than all the `rows` chooses its terms anew, by that.
    """

    model: FittedModel
    constraints: tuple[Constraint, ...] = ()
    sign: int = 1  # −1 if the score speaks for the class that is not the positive one
    preparation: Preparation = field(default_factory=Preparation)
    chooser: ModelSpec | None = None
    rows: int = 0

    def obeying(self, constraints: tuple[Constraint, ...]) -> "GivenTerms":
        directions = {**self.shape.directions, **directions_in(constraints, self.sign)}
        shape = replace(self.shape, directions=directions)
        return replace(self, constraints=constraints, shape=shape)

    def title(self, dataset: Dataset) -> str:
        return "an additive model with the terms of an earlier one"

    def settings(self, training: Training) -> list[Setting]:
        return [setting()]

    def candidates(self, search: Search, preparation: Preparation) -> Iterator[Candidate]:
        return search.validation.candidates(self, self.preparation)

    def path(self, fold: Fold) -> Mapping[Setting, Floats]:
        return Family.path(self, fold)

    def terms(self, rows: Dataset) -> tuple[Term, ...]:
        """Return those that the constraints leave, without their new values."""
        terms = [term.term if isinstance(term, Routed) else term for term in self.model.terms]
        found = Structure.of(terms, DISTRIBUTIONS["gaussian"], rows.frame)
        return constrained(found, self.constraints, rows.frame, self.sign).terms

    def streams_on(self, dataset: Dataset) -> bool:
        return self._structure(self.model, dataset).streams

    def _structure(self, model: FittedModel, rows: Dataset) -> Structure:
        found = Structure.of(model.terms, distribution_of(model), rows.frame)
        return self._constrained(found, rows, self.constraints)

    def _constrained(
        self, found: Structure, rows: Dataset, constraints: tuple[Constraint, ...]
    ) -> Structure:
        offset = Exposure.learn(rows.frame[rows.exposure]) if rows.exposure else None
        found = replace(
            found, offset=offset, directions=self.shape.directions, time=rows.time_column
        )
        return constrained(found, constraints, rows.frame, self.sign)

    def _derived(self, training: Training, params: dict[str, Any]) -> tuple[FittedModel, Structure]:
        """Return the structure of one of the fits by which another task is served.

        A gamma fit is that of a spread, whose terms have a role of their own and take no pins.
        """
        model, rows, spread = self.model, training.dataset, params["family"] == "gamma"
        terms = [
            term.term if isinstance(term, Routed) else term
            for term in model.terms
            if bool(isinstance(term, Routed) and term.role) == spread
        ]
        if self._chooses_anew(training):
            assert self.chooser is not None
            anew = replace(self.chooser.family, shape=self.shape)  # type: ignore[type-var]
            terms = list((model := anew.fit(training, params)).terms)
        elif time := self.shape.baseline:
            knots = np.unique(rows.frame[time].to_numpy())
            zigzag = np.resize([0.0, 1.0], (len(knots), 1))  # so that it may take any shape
            terms += [Curve(Number(time), knots, zigzag, None, "flat")] if knots[1:].size else []
        terms = [term for term in terms if set(term.columns) <= set(rows.frame.columns)]
        found = Structure.of(terms, DISTRIBUTIONS[params["family"]], rows.frame)
        return model, self._constrained(found, rows, self._obeyed(params))

    def _obeyed(self, params: dict[str, Any]) -> tuple[Constraint, ...]:
        spread = params.get("family") == "gamma"
        return tuple(c for c in self.constraints if not (spread and c.action == "effect"))

    def _chooses_anew(self, training: Training) -> bool:
        return self.chooser is not None and len(training.X) < self.rows

    def _fit(
        self, training: Training, params: dict[str, Any], more: AllRowsAs | None
    ) -> FittedModel:
        rows, model, learned = training.dataset, self.model, training.encoder.variables
        if rows.n_classes == 1:
            raise GlassfitError("The rows to learn from are all of one class.")
        if "family" in params:
            model, structure = self._derived(training, params)
        else:
            if self.chooser and self._chooses_anew(training):
                model = self.chooser.family.fit(training, self.chooser.params)
            structure = self._structure(model, rows)
        terms = (
            replace(t, variable=_as_learned(t.variable, learned)) if isinstance(t, Line) else t
            for t in structure.terms
        )
        target = Block(np.empty(0), rows.y, rows.w)
        found = replace(structure, terms=tuple(terms)).fitted(rows.frame, target, more)
        if not self._chooses_anew(training):  # other terms may lack what a constraint names
            obeyed = self._obeyed(params)
            check_held(found.terms, obeyed, structure.directions, rows.frame, self.sign)
        fitted = training.model(found.terms, found.certificate, found.intercept, link=found.link)
        options = [v for v in model.variables if isinstance(v, ChosenOption)]
        labels = {v.labels[0] for v in options}
        own = [v for v in found.variables if v not in learned and v.labels[0] not in labels]
        taken = {v.column for v in (*own, *options) if isinstance(v, Amount | ChosenOption)}
        others = (
            v
            for v in learned
            if v.column not in taken or (v in found.variables and v.labels[0] not in labels)
        )
        return replace(fitted, variables=(*others, *own, *options))


def _as_learned(variable: Variable, learned: tuple[Variable, ...]) -> Variable:
    """Return the same variable with the range and the fill of the new rows, if they give one."""
    alike = (v for v in learned if type(v) is type(variable) and v.labels == variable.labels)
    return next(alike, variable)
