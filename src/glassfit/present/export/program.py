"""A whole model as named steps: one for each term, their sum, and the columns that it adds."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option
from glassfit.model.fitted_model import FittedModel
from glassfit.model.table_model import TableModel
from glassfit.model.tasks.classification import Classification
from glassfit.present.export.inputs import TablePrinter
from glassfit.present.export.printer import Row, Snippet

MOST_WAITING = 300  # parts that are not yet added up, each of which takes a column


@dataclass(frozen=True)
class Program:
    parts: list[Row]  # of each term
    scores: Row
    results: dict[str, Snippet]  # by the names that `predict` gives them


def as_scored(fitted: TableModel) -> FittedModel:
    """The model with terms that speak for `LinkScale.outputs`, as the report's do."""
    model = fitted.model
    if not fitted.scale.is_turned:
        return model
    terms = tuple(term.combined(-np.eye(1)) for term in model.terms)
    return replace(model, intercept=-model.intercept, terms=terms)


def check_readable(fitted: TableModel, as_what: str) -> None:
    if not fitted.model.readable:
        raise GlassfitError(
            f'A "{fitted.report.chosen.name}" model is no sum of readable terms, so it cannot be '
            f"exported as {as_what}. Fit again with {option.models('additive')}, or with "
            f"{option.models('linear')}."
        )


def printed(
    fitted: TableModel, printer: TablePrinter, before: Callable[[int], None] = lambda _: None
) -> Program:
    """`before` is told the place of each term that is about to be printed."""
    model, printer.outputs = as_scored(fitted), fitted.scale.outputs
    parts, waiting = [], [[printer.constant(value) for value in model.intercept.tolist()]]
    for place, (term, part) in enumerate(zip(model.terms, model.parts, strict=True)):
        before(place)
        printer.topic = term.title
        named = printer.labelled(f"term {printer.topic}", printer.of(part))
        parts.append([printer.step(*pair) for pair in named])
        waiting.append(parts[-1])
        if len(waiting) * len(model.intercept) > MOST_WAITING:
            waiting = [_total(printer, waiting, "subtotal")]
    printer.topic, scores = "prediction", _total(printer, waiting, "score")
    own = printer.standing_for(scores) * (-1 if fitted.scale.is_turned else 1)
    predicted = printer.of(fitted.model.prediction(own))
    return Program(parts, scores, _results(fitted, printer, predicted))


def _total(printer: TablePrinter, rows: list[Row], label: str) -> Row:
    sums = [printer.apply("add", *parts) for parts in zip(*rows, strict=True)]
    return [printer.step(*pair) for pair in printer.labelled(label, sums)]


def _results(fitted: TableModel, printer: TablePrinter, predicted: Row) -> dict[str, Snippet]:
    """A row has none if `predict` would have none, or if a cell is not of its column's type."""
    task = fitted.task
    named = task.results(printer.standing_for(predicted)).items()
    results = {name: printer.of(result)[0] for name, result in named}
    if isinstance(task, Classification):
        printer.outputs = task.classes
        predicted = [printer.kept(*pair) for pair in printer.labelled("chance", predicted)]
        place = printer.kept(printer.argmax(predicted), "likeliest class")
        answer = printer.lookup(place, np.array(task.labels().to_list(), object))
        names = (f"probability_{name}" for name in task.classes)
        results = {"prediction": answer, **dict(zip(names, predicted, strict=True))}
    faults = [*printer.unreadable.values(), *results["prediction"].blanks]
    faulty = printer.kept(
        printer.apply("logical_or", *faults or [printer.constant(0)]), "unreadable"
    )
    nothing = Snippet(printer.templates["nothing"])
    return {name: printer.case(faulty, nothing, result) for name, result in results.items()}
