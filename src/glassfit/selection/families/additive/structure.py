"""A model's terms without their values, and the fit that gives them values again on some rows.

Levels that have equal values stay together. Whatever a term's variable calculates stays as it is.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self, TypeVar

import numpy as np
import polars as pl
from scipy import sparse

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError, counted, warn
from glassfit.learners.additive import forms
from glassfit.learners.additive.axes import Axis, number_axis
from glassfit.learners.additive.columns import SMOOTH_MODES
from glassfit.learners.additive.fixed import FixedFit, FormFit, fit_forms
from glassfit.learners.additive.parts import incidence
from glassfit.learners.additive.positions import Positions
from glassfit.model.certificates import AdditiveCertificate
from glassfit.model.expressions.evaluator import Evaluator, on_values
from glassfit.model.expressions.text import normalized, occurrences
from glassfit.model.expressions.tree import Expr, constant, lookup
from glassfit.model.features.dates import DatePart, Trend
from glassfit.model.features.missing_codes import MEASURED, WhichCode
from glassfit.model.features.numbers import Amount, Exposure, Number
from glassfit.model.features.variable import Variable
from glassfit.model.fitted_model import FittedModel
from glassfit.model.links import Link, Log, Logit, Share, Softmax, link_of
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.levels import Levels
from glassfit.model.terms.line import Line
from glassfit.model.terms.steps import Steps
from glassfit.model.terms.support import Support, between
from glassfit.model.terms.surface import KnotsAxis, LevelsAxis, Surface
from glassfit.model.terms.term import Term
from glassfit.model.terms.words import Words
from glassfit.numerics.blocks import Block, Rows
from glassfit.stats.distributions import DISTRIBUTIONS, Distribution, Tweedie

CURVE_PIECES, PAIR_PIECES = 32, 12  # for a formula that becomes a table
MODES_IN_ALL = 800

OfNumber = TypeVar("OfNumber", Curve, Steps)
Filled = Callable[[FormFit], Term]
AllRowsAs = Callable[[Callable[[pl.DataFrame], Floats], int], Rows]


@dataclass(frozen=True)
class Structure:
    terms: tuple[Term, ...]
    distribution: Distribution
    offset: Variable | None = None
    directions: Mapping[str, int] = field(default_factory=dict)  # of the score, by column
    pins: Mapping[str, Mapping[int, float]] = field(default_factory=dict)  # by title, then by node
    time: str | None = None

    @classmethod
    def of(cls, terms: Sequence[Term], distribution: Distribution, frame: pl.DataFrame) -> Self:
        """A spline, a polynomial or a formula becomes a table, with knots among these rows."""
        lines = (term.variable for term in terms if isinstance(term, Line))
        offset = next((v for v in lines if isinstance(v, Exposure)), None)
        own = (t for t in terms if not (isinstance(t, Line) and t.variable is offset))
        tables = tuple(term if _is_kept(term) else tabulated(term, frame) for term in own)
        return cls(tables, distribution, offset)

    @property
    def streams(self) -> bool:
        """Whether it can learn from more rows than are in memory."""
        return not any(self.pins.values()) and not any(isinstance(t, Words) for t in self.terms)

    def fitted(
        self, frame: pl.DataFrame, target: Block, everything: AllRowsAs | None = None
    ) -> FittedModel:
        """`target` has y and the weights. Of variables, the model has only those of its lines."""
        reading = _TermReading(self, frame, np.ones(frame.height) if target.w is None else target.w)
        posed = [reading.posed(term) for term in self.terms]
        columns = [*reading.columns, self.offset.expression if self.offset else constant(0)]
        block = target._replace(X=_matrix(columns, frame))
        rows = everything(partial(_matrix, columns), len(columns)) if everything else None
        distinct = list(dict.fromkeys(form for form, _ in posed))
        found = fit_forms(block, distinct, self.distribution, rows)
        fits = dict(zip(distinct, found.forms, strict=True))
        each = (
            reading.share(t, fits[form]) for t, (form, _) in zip(self.terms, posed, strict=True)
        )
        found = found._replace(forms=list(each))
        terms = [filled(own) for (_, filled), own in zip(posed, found.forms, strict=True)]
        certificate = self._certificate(found, terms, rows.n_rows if rows else frame.height)
        # A line passes through 0, and not through the mean of its rows.
        starts = (
            own.values[0] - form.axes[0].knots[0] * term.coefficient
            for term, (form, _), own in zip(terms, posed, found.forms, strict=True)
            if isinstance(term, Line)
        )
        intercept = sum(starts, found.intercept)
        terms += [Line(self.offset, np.ones(1))] if self.offset else []
        variables = tuple(term.variable for term in terms if isinstance(term, Line))
        link = link_of(self.distribution, classes=self.distribution.of_labels)
        return FittedModel(variables, intercept, tuple(terms), link, certificate)

    def _certificate(self, found: FixedFit, terms: list[Term], rows: int) -> AdditiveCertificate:
        edf = {term.title: own.edf for term, own in zip(terms, found.forms, strict=True)}
        how = "reached" if found.converged else "stopped short of"
        claim = (
            f"On {rows:,} rows the fit {how} its penalised optimum: one more step would gain "
            f"{max(found.gain_left, 0):.1e} in log probability. That is for the "
            f"{counted(len(terms), 'term')} and the constraints that it was given, to which the "
            f"evidence gave {sum(edf.values()):,.1f} degrees of freedom."
        )
        if not found.converged:
            warn(claim)
        power = self.distribution.power if isinstance(self.distribution, Tweedie) else None
        return AdditiveCertificate(bool(found.converged), claim, found.steps, edf, power, {})


def distribution_of(model: FittedModel) -> Distribution:
    """A model of the log of its target is Gaussian, as that log is what it is fitted to."""
    if isinstance(model.certificate, AdditiveCertificate) and model.certificate.power:
        return Tweedie(model.certificate.power)
    names = {Link: "gaussian", Log: "gaussian", Share: "shares"}
    names |= {Logit: "binomial", Softmax: "multinomial"}
    if type(model.link) not in names:
        raise GlassfitError(f"A model with the link {model.link.name} cannot be refitted.")
    return DISTRIBUTIONS[names[type(model.link)]]


def _is_kept(term: Term) -> bool:
    if isinstance(term, Curve):
        return term.slopes is None and not term.continued
    return isinstance(term, Line | Levels | Steps | Surface | Words)


def codes_beside(term: Term, terms: Sequence[Term]) -> Levels | None:
    """Return the term that tells apart the codes and the blanks of this one's column, if any."""
    own = (t for t in terms if isinstance(t, Levels) and isinstance(t.source, WhichCode))
    return next((t for t in own if t.columns == term.columns), None)


def plain_variable(variable: Variable) -> Variable:
    """Return the same column in the user's units, with its blanks as they are."""
    if isinstance(variable, Amount):
        return Number(variable.column, variable.codes)
    return DatePart(variable.column, "time") if isinstance(variable, Trend) else variable


def tabulated(term: Term, frame: pl.DataFrame) -> Curve | Surface:
    """Return a function of one or two numbers as its values at knots among these rows."""
    if not term.readable or len(term.inputs) not in (1, 2):
        raise GlassfitError(
            f'"{term.title}" is no function of one or two columns, so it cannot be refitted.'
        )
    pieces, evaluate = CURVE_PIECES if len(term.inputs) == 1 else PAIR_PIECES, Evaluator(frame)
    axes, inputs = [], []
    for variable in term.inputs:
        plain = plain_variable(variable)
        x, own = (evaluate(v.expression)[:, 0] for v in (plain, variable))
        values, first = np.unique(x[~np.isnan(x)], return_index=True)
        if len(values) < 2:
            raise GlassfitError(f'"{variable.column}" has one value at most in these rows.')
        knots = np.union1d(Positions.of(x).knots(pieces), values[[0, -1]])
        axes.append(KnotsAxis(plain, knots))
        inputs.append(np.interp([*knots, np.nanmedian(x)], values, own[~np.isnan(x)][first]))
    grid = np.meshgrid(*inputs, indexing="ij")
    table = on_values(term.at(*(constant(x.reshape(-1, 1)) for x in grid)), grid[0].size)
    if len(axes) == 2:
        return Surface(tuple(axes), table.reshape(*grid[0].shape, -1))
    return Curve(axes[0].variable, axes[0].knots, table[:-1], None, "flat", table[-1])


def _matrix(columns: list[Expr], frame: pl.DataFrame) -> Floats:
    evaluate, X = Evaluator(frame), np.empty((frame.height, len(columns)))
    for j, column in enumerate(columns):
        X[:, j] = evaluate(column)[:, 0]
    return X


def _ties(values: Floats) -> Ints:
    """Number the nodes along the first axis, so that those with equal values share a number."""
    return np.unique(values.reshape(len(values), -1), axis=0, return_inverse=True)[1].ravel()


class _TermReading:
    """Poses terms as the learner's forms, and gathers the columns that those read."""

    def __init__(self, structure: Structure, frame: pl.DataFrame, weights: Floats) -> None:
        self.weights = weights
        self.structure, self.frame, self._evaluate = structure, frame, Evaluator(frame)
        self.columns: list[Expr] = []
        self._joined: dict[Term, tuple[forms.Form, Filled]] = {}
        for steps in (term for term in structure.terms if isinstance(term, Steps)):
            pinned = any(node < len(steps.knots) for node in structure.pins.get(steps.title, {}))
            if pinned and (codes := codes_beside(steps, structure.terms)):
                self._joined |= self._steps_and_codes(steps, codes)

    def numbers(self, expression: Expr) -> Floats:
        return np.asarray(self._evaluate(expression)[:, 0], dtype=np.float64)

    def posed(self, term: Term) -> tuple[forms.Form, Filled]:
        """Return the term's form, and what makes the term again from that form's fit."""
        if term in self._joined:
            return self._joined[term]
        match term:
            case Line():
                return self._line(term)
            case Curve():
                return self._curve(term)
            case Steps():
                return self._steps(term)
            case Levels():
                return self._levels(term)
            case Surface():
                return self._surface(term)
        assert isinstance(term, Words)
        return self._words(term)

    def share(self, term: Term, fit: FormFit) -> FormFit:
        """Where two terms have one form, each has its own part of the degrees of freedom."""
        if term not in self._joined:
            return fit
        return fit._replace(
            edf=fit.edf - fit.blank_edf if isinstance(term, Steps) else fit.blank_edf
        )

    def _along(self, x: Expr, knots: Floats) -> Axis:
        self.columns.append(x)
        return number_axis(len(self.columns) - 1, knots)

    def _among(self, codes: Expr, size: int) -> Axis:
        self.columns.append(codes)
        return Axis(len(self.columns) - 1, np.zeros(0), size)

    def _tied(self, term: Levels | LevelsAxis, ties: Ints) -> Axis:
        return self._among(lookup(term.source.place(term.levels), ties), int(ties.max()) + 1)

    def _places(self, term: Levels | LevelsAxis) -> Ints:
        return self.numbers(term.source.place(term.levels)).astype(np.int64)

    def _direction(self, term: Term) -> int:
        return self.structure.directions.get(term.title, 0)

    def _line(self, term: Line) -> tuple[forms.Form, Filled]:
        x = self.numbers(term.variable.expression)
        low, high = min(x.min(), term.variable.range[0]), max(x.max(), term.variable.range[1])
        knots = np.array([low, high if high > low else low + max(abs(low), 1)])
        form = forms.LineForm((self._along(term.variable.expression, knots),))
        return form, lambda f: replace(
            term, coefficient=(f.values[1] - f.values[0]) / np.ptp(knots)
        )

    def _curve(self, term: Curve) -> tuple[forms.Form, Filled]:
        x, dated = term.variable.expression, term.view().axis.date_part == "time"
        curves = sum(isinstance(one, Curve) for one in self.structure.terms)
        form = forms.CurveForm(
            (self._along(x, term.knots),),
            term.values,
            self._direction(term),
            trend=dated or term.title == self.structure.time,
            modes=int(np.clip(MODES_IN_ALL // curves - 2, 1, SMOOTH_MODES)),
            pins=self.structure.pins.get(term.title, {}),
        )

        def filled(fit: FormFit) -> Term:
            drawn = term.support and self._support(term.support, form.axes)
            if drawn and fit.stderr is not None:
                stderr = between(fit.stderr[:-1, 0], term.knots, drawn.knots[0])
                drawn = replace(drawn, stderr=stderr)
            return replace(_with_blank_last(term, fit), support=drawn)

        return form, filled

    def _support(self, former: Support, axes: tuple[Axis, ...]) -> Support:
        """Return where these rows lie, among the places at which a term is drawn."""
        X = _matrix([self.columns[axis.column] for axis in axes], self.frame)
        finer = [
            number_axis(j, places) if len(places) else replace(axis, column=j)
            for j, (axis, places) in enumerate(zip(axes, former.knots, strict=True))
        ]
        shares = self.weights @ incidence(finer, X) / self.weights.sum()
        return Support(former.knots, shares if axes[1:] else shares[:-1])

    def _steps(self, term: Steps) -> tuple[forms.Form, Filled]:
        blank, bands = len(term.knots), term.numbered().at(term.variable.expression)
        pins = self.structure.pins.get(term.title, {})
        form = forms.StepsForm((self._among(bands, blank + 1),), self._direction(term), pins=pins)
        return form, lambda fit: _with_blank_last(term, fit)

    def _steps_and_codes(
        self, steps: Steps, codes: Levels
    ) -> dict[Term, tuple[forms.Form, Filled]]:
        """Pose a number's bands and codes as one form, so that neither takes up the other's pins.

        The bands then hold the whole effect of a measurement, and the codes how far the rest lie
        from the average measurement.
        """
        bands, rows = len(steps.knots), np.bincount(self._places(codes), minlength=len(codes.table))
        apart = np.array([*(name != MEASURED for name in codes.levels), True, False])
        ties = np.zeros(len(apart), np.int64)
        ties[apart] = _ties(codes.table[apart])
        nodes, blanks = bands + ties, int(ties.max()) + 1
        pins = {n: v for n, v in self.structure.pins[steps.title].items() if n < bands}
        pins |= {int(nodes[n]): v for n, v in self.structure.pins.get(codes.title, {}).items()}
        place = steps.numbered().at(steps.variable.expression)
        place += lookup(codes.source.place(codes.levels), ties)
        form = forms.StepsForm((self._among(place, bands + blanks),), blanks=blanks, pins=pins)

        def usual(fit: FormFit) -> Floats:
            return np.asarray(np.average(fit.values[:bands], 0, fit.shares[:bands] + 1e-300))

        def of_steps(fit: FormFit) -> Term:
            stderr = None if fit.stderr is None else fit.stderr[:bands]
            values, shares = fit.values[:bands], fit.shares[:bands]
            return replace(steps, values=values, blank=usual(fit), stderr=stderr, shares=shares)

        def of_codes(fit: FormFit) -> Term:
            values = (fit.values[nodes] - usual(fit)) * apart[:, None]
            stderr = None if fit.stderr is None else (fit.stderr[nodes] * apart[:, None])[:-2]
            alike = np.maximum(np.bincount(ties, rows * apart)[ties], 1)
            shares = np.where(apart, fit.shares[nodes] * rows / alike, fit.shares[:bands].sum())
            held = values[:-2], values[-2], values[-1], np.zeros(0, np.int64), None
            return Levels(codes.source, codes.levels, *held, stderr, shares[:-2])

        return {steps: (form, of_steps), codes: (form, of_codes)}

    def _levels(self, term: Levels) -> tuple[forms.Form, Filled]:
        places, ties = self._places(term), _ties(term.table)
        pins = {int(ties[n]): v for n, v in self.structure.pins.get(term.title, {}).items()}
        form, rows = (
            forms.LevelsForm((self._tied(term, ties),), pins=pins),
            np.bincount(places, minlength=len(ties)),
        )
        if (sizes := np.bincount(ties[rows > 0], minlength=ties.max() + 1)).max() > 1:
            apart = forms.LevelsForm((self._tied(term, np.arange(len(ties))),))
            form = forms.GroupsForm(form.axes, pins=pins, apart=apart, sizes=sizes)

        def filled(fit: FormFit) -> Term:
            values = fit.values[ties]
            shares = fit.shares[ties] * rows / np.maximum(np.bincount(ties, rows)[ties], 1)
            stderr = None if fit.stderr is None else fit.stderr[ties[:-2]]
            held = values[:-2], values[-2], values[-1], np.zeros(0, np.int64), None
            return Levels(term.source, term.levels, *held, stderr, shares[:-2], float(shares[-1]))

        return form, filled

    def _surface(self, term: Surface) -> tuple[forms.Form, Filled]:
        axes, nodes, parts = [], [], []
        for along, own in enumerate(term.axes):
            if isinstance(own, KnotsAxis):
                axes.append(self._along(own.variable.expression, own.knots))
                nodes.append(np.arange(own.size))
                parts.append(np.ones(own.size))
                continue
            ties, places = _ties(np.moveaxis(term.values, along, 0)), self._places(own)
            rows = np.bincount(places, minlength=own.size)
            axes.append(self._tied(own, ties))
            nodes.append(ties)
            parts.append(rows / np.maximum(np.bincount(ties, rows)[ties], 1))
        firsts = np.ix_(*(np.unique(own, return_index=True)[1] for own in nodes))
        shape, every = [axis.size for axis in axes], np.ix_(*nodes)

        def filled(fit: FormFit) -> Term:
            shares = fit.shares.reshape(shape)[every] * np.outer(*parts)
            values, drawn = fit.values.reshape(*shape, -1)[every], None
            if term.support:
                untied = [
                    self._tied(own, np.arange(own.size)) if isinstance(own, LevelsAxis) else axis
                    for own, axis in zip(term.axes, axes, strict=True)
                ]
                drawn = self._support(term.support, tuple(untied))
            return replace(term, values=values, shares=shares, support=drawn)

        return forms.PairForm(tuple(axes), term.values[firsts]), filled

    def _words(self, term: Words) -> tuple[forms.Form, Filled]:
        places = occurrences(normalized(self.frame[term.column], term.separator), term.phrases)
        shape = self.frame.height, len(term.phrases)
        bag = sparse.csr_array((np.ones(len(places[1])), places), shape=shape)
        return forms.BagForm((), bag), lambda f: replace(term, weights=f.values, shares=f.shares)


def _with_blank_last(term: OfNumber, fit: FormFit) -> OfNumber:
    stderr = None if fit.stderr is None else fit.stderr[:-1]
    return replace(
        term, values=fit.values[:-1], blank=fit.values[-1], stderr=stderr, shares=fit.shares[:-1]
    )
