"""prediction = link⁻¹(intercept + Σ term)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import Certificate
from glassfit.core.storage import stored
from glassfit.core.storage.marks import (
    REQUIRED,
    Dims,
    FiniteFloat,
    FiniteFloats,
    Ge,
    OneOf,
    SharedDims,
)
from glassfit.model.expressions.evaluator import Evaluator, on_values
from glassfit.model.expressions.tree import Expr, apply, case, constant, nodes_of, step
from glassfit.model.features.variable import DesignVariable, Variable, varying
from glassfit.model.links import Link
from glassfit.model.terms.term import Term
from glassfit.model.terms.view import FormulaView
from glassfit.numerics.scaling import Scaling

KEPT_CELLS = 1 << 21  # rows × terms × outputs that are worked on at once


@stored("inference")
@dataclass(frozen=True, eq=False)
class Inference:
    """What a model without a penalty knows of its coefficients, in the order of their table."""

    stderr: Annotated[Floats | None, Dims("*")]
    df: float  # of the t distribution; infinite for z
    statistics: dict[str, float]


ModelCertificate = Annotated[
    Certificate,
    OneOf(
        "certificate",
        "least-squares-certificate",
        "logistic-certificate",
        "perceptron-certificate",
        "curve-certificate",
        "additive-certificate",
        "gap-certificate",
    ),
]


@stored("model")
@dataclass(frozen=True, eq=False)
class FittedModel:
    # `variables`: all that it learned of the columns, used in a term or not.
    variables: tuple[DesignVariable, ...]
    intercept: Annotated[FiniteFloats, Dims("outputs")]  # for each output
    terms: Annotated[tuple[Annotated[Term, SharedDims("outputs")], ...], Dims("terms")]
    link: Link
    certificate: ModelCertificate
    inference: Annotated[Inference | None, REQUIRED] = None
    # The training rows of each class. A class that had none has no output.
    class_rows: Annotated[Ints, Dims("classes"), Ge(0)] = field(
        default_factory=lambda: np.zeros(0, dtype=np.int64)
    )
    # `low`: a count is never below 0, nor a share above 1.
    low: Annotated[FiniteFloat | None, REQUIRED] = None
    high: Annotated[FiniteFloat | None, REQUIRED] = None

    @property
    def readable(self) -> bool:
        return all(term.readable for term in self.terms)

    @property
    def size(self) -> dict[str, int]:
        """How much there is to read. An exposure's term has no number of its own."""
        views = ((term, term.view()) for term in self.terms)
        own = [t for t, view in views if not (isinstance(view, FormulaView) and view.exposure)]
        return {"terms": len(own), "numbers": len(self.intercept) + sum(t.n_numbers for t in own)}

    @property
    def holds_rows(self) -> bool:
        return any(term.holds_rows for term in self.terms)

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that its terms read."""
        return tuple(dict.fromkeys(name for term in self.terms for name in term.columns))

    @cached_property
    def named_levels(self) -> dict[str, set[str]]:
        """Return the levels that its terms tell apart, by column."""
        found = defaultdict(set)
        for node in nodes_of(self.parts, "category"):
            found[node.data[0][0]].update(node.data[1])
        return dict(found)

    @cached_property
    def reach(self) -> Expr:
        """How far a row lies past the training range, in quarters of that range."""
        return step("reach", apply("maximum", 0, *map(_excess, varying(self.variables))))

    @cached_property
    def parts(self) -> list[Expr]:
        """Each term's value."""
        return [self._part(term) for term in self.terms]

    def _part(self, term: Term) -> Expr:
        """A continued term leaves the edge with the slope that it had over the last quarter of the
        range. The slope at the very edge would not do: that is where a polynomial is wildest.
        """
        inputs = [variable.expression for variable in term.inputs]
        if not term.continued:
            return term.at(*inputs)
        edges = [step("edge", v.expression.clip(*v.range)) for v in term.inputs]
        steps = apply("maximum", self.reach, 1e-300)
        inner = [step("inner", e - (x - e) / steps) for x, e in zip(inputs, edges, strict=True)]
        outside = apply("less", 0, apply("maximum", *map(_excess, term.inputs)))
        at_edge = step("at the edge", term.at(*edges))
        return case(outside, at_edge + self.reach * (at_edge - term.at(*inner)), at_edge)

    @cached_property
    def scores(self) -> Expr:
        return apply("add", self.intercept, *self.parts)

    def prediction(self, scores: Expr) -> Expr:
        predicted = with_every_class(self.link.inverse(scores), self.class_rows)
        return predicted.clip(self.low, self.high)

    def predict_from(self, scores: Floats) -> Floats:
        """A number for each row, or several, such as a probability for each class."""
        predicted = on_values(self.prediction(constant(scores)), len(scores))
        return predicted if len(self.class_rows) or self.link.gives_row else predicted[:, 0]

    def predict(self, frame: pl.DataFrame) -> Floats:
        scores = [Evaluator(part).last(self.scores) for part in self.slices(frame)]
        return self.predict_from(np.vstack(scores))

    def gauged(self, moves: Floats) -> Floats:
        """Return moves of the scores in units in which their sizes can be compared."""
        return moves @ self.link.gauge(self.intercept) if self.link.gives_row else moves

    def term_sizes(self, frame: pl.DataFrame, weights: Floats | None = None) -> Floats:
        """Each term's standard deviation over these rows; with several outputs, the largest."""
        values = map(self.gauged, map(Evaluator(frame), self.parts))
        return np.array([Scaling.of_block(value, weights).spread.max() for value in values])

    def slices(self, frame: pl.DataFrame) -> Sequence[pl.DataFrame]:
        """The frame in parts that take little memory to evaluate."""
        cells = max(len(self.terms) * len(self.intercept), 32 if self.readable else 512)
        return list(frame.iter_slices(max(KEPT_CELLS // cells, 512)))

    def _is_consistent(self) -> bool:
        outputs, stderr = len(self.intercept), self.inference and self.inference.stderr
        named = {c.label for term in self.terms if not term.note for c in term.coefficients()}
        width = self.link.width(outputs)
        return (
            (
                width > 0
                if self.link.gives_row
                else width == (np.count_nonzero(self.class_rows) or 1)
            )
            and named <= {label for variable in self.variables for label in variable.labels}
            and (
                not isinstance(stderr, np.ndarray)
                or len(stderr) == max(outputs - 1, 1) * (1 + sum(t.n_estimated for t in self.terms))
            )
        )


def _excess(variable: Variable) -> Expr:
    low, high = variable.range
    return step("excess", variable.excess / (high - low) * 4)


def with_every_class(probabilities: Expr, class_rows: Ints) -> Expr:
    """A class that the training rows lack gets half a row's share, whatever the family."""
    if (seen := class_rows > 0).all():
        return probabilities
    table = np.where(seen, np.eye(len(seen))[seen], 0.5 / class_rows.sum())
    return probabilities @ np.asarray(table / table[0].sum(), dtype=np.float64)
