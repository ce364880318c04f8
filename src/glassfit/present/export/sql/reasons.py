"""The reasons of `predict --adverse` as columns of the SELECT: each one's name and its size."""

from dataclasses import replace

import numpy as np

from glassfit.model.adverse import Adverse
from glassfit.model.expressions.tree import apply, case, constant, step
from glassfit.model.table_model import TableModel
from glassfit.model.wording import listed
from glassfit.predict.contributions import explainer_of
from glassfit.predict.reasons import NEGLIGIBLE, citable
from glassfit.present.export.chords import WEIGHTS
from glassfit.present.export.printer import Row, Snippet
from glassfit.present.export.program import Program
from glassfit.present.export.sql.reading import SqlDialect
from glassfit.present.export.sql.standard import Text


def reason_columns(
    fitted: TableModel, printer: SqlDialect, program: Program, count: int, adverse: Adverse
) -> dict[str, Snippet]:
    """A row without a prediction has no reasons, and one with fewer has NULL for the rest."""
    printer.topic = "reasons"
    names, sizes = _against(fitted, printer, program, adverse)
    answer = printer.kept(program.results["prediction"], "answer")
    unanswered, nothing = printer.write("{} IS NULL", answer), Snippet(printer.templates["nothing"])
    none = Snippet(printer.templates["double"].format("NULL"))
    columns, ranked = dict[str, Snippet](), _ranked(printer, sizes, min(count, len(names)))
    for rank in range(count):
        name, size = nothing, none
        if rank < len(ranked):
            top, place = ranked[rank]
            lacks = printer.apply("logical_or", unanswered, printer.apply("equal", top, 0))
            name = printer.case(lacks, nothing, printer.lookup(place, np.array(names, object)))
            size = printer.case(lacks, nothing, top)
        columns[f"reason_{rank + 1}"] = Text(**vars(name))
        columns[f"reason_{rank + 1}_effect"] = size
    return columns


def _against(
    fitted: TableModel, printer: SqlDialect, program: Program, adverse: Adverse
) -> tuple[list[str], Row]:
    """Return each group of columns, and how far it counts against the row: 0 if it does not."""
    explainer = explainer_of(fitted)
    means, cited = explainer.profile.means, citable(explainer)
    if not cited.any():
        return [], []
    places = {frozenset(columns): j for j, columns in enumerate(explainer.names)}
    owners = [places[frozenset(term.columns)] for term in fitted.model.terms]
    groups = [group for group in explainer.groups if group.columns]
    moves, turn = [], -1 if fitted.scale.is_turned else 1
    for group in groups:
        own = [row for row, j in zip(program.parts, owners, strict=True) if j in group.parts]
        known = ([replace(x, blanks=()) for x in row] for row in own)
        total = apply("add", *map(printer.standing_for, known)) * turn
        moves.append(step(f"move {listed(group.columns)}", total - means[group.parts].sum(axis=0)))
    start, whole = fitted.model.intercept + means.sum(axis=0), step("move", apply("add", *moves))
    (base,), steady = fitted.scale.linearised(start, 0 * start[None], np.array([adverse.column]))
    weights = constant(steady[0])
    if len(start) > 1 and fitted.scale.kind != "score":
        weights = step(
            "weight of score", fitted.task.pick(WEIGHTS)(fitted, start, whole, adverse.column)
        )
    values = [
        step(
            f"effect {listed(group.columns)}",
            (move * weights * adverse.sign) @ np.ones((len(start), 1)),
        )
        for group, move in zip(groups, moves, strict=True)
    ]
    sizes = (apply("maximum", value, value * -1) for value in values)
    noise = step("rounding", apply("add", abs(base), *sizes) * NEGLIGIBLE)
    against = (case(noise < value, value, 0) for value in values)
    each = [
        (listed(g.columns), x) for g, x, may in zip(groups, against, cited, strict=False) if may
    ]
    return [name for name, _ in each], [printer.of(step(f"against {n}", x))[0] for n, x in each]


def _ranked(printer: SqlDialect, sizes: Row, count: int) -> list[tuple[Snippet, Snippet]]:
    """Return the largest sizes, each with its place. Of equals the earlier comes first."""
    ranked: list[tuple[Snippet, Snippet]] = []
    apply = printer.apply
    for rank in range(1, count + 1):
        left = sizes
        if ranked:
            top, place = ranked[-1]
            later = (apply("case", apply("less", place, j), x, 0) for j, x in enumerate(sizes))
            left = [
                apply(
                    "case", apply("less", x, top), x, apply("case", apply("equal", x, top), tied, 0)
                )
                for x, tied in zip(sizes, later, strict=True)
            ]
        top = printer.kept(apply("maximum", *left), f"reason {rank} size")
        places = (apply("case", apply("less", x, top), len(left), j) for j, x in enumerate(left))
        ranked.append((top, printer.kept(apply("minimum", *places), f"reason {rank} place")))
    return ranked
