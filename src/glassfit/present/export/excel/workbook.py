"""The workbook: rows to fill down, a calculator for one case, the terms, and what was fitted."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from xlsxwriter.utility import xl_col_to_name, xl_range, xl_rowcol_to_cell

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option
from glassfit.model.decomposition import Columns, part_names
from glassfit.model.expressions.evaluator import Evaluator, epoch_days
from glassfit.model.links import Log
from glassfit.model.schema import cells_of
from glassfit.model.table_model import TableModel
from glassfit.predict.typical import typical_row
from glassfit.present.export.excel.cells import Book, BookSheet
from glassfit.present.export.excel.formulas import EPOCH, LOOKUPS, MARK, Formulas
from glassfit.present.export.excel.terms import sheet_name, write_term
from glassfit.present.export.excel.units import unit_of
from glassfit.present.export.printer import Snippet
from glassfit.present.export.program import Program, as_scored, check_readable, printed
from glassfit.tables.table import Column
from glassfit.tables.write.xlsx_writer import workbook_in

MOST_ROWS, MOST_COLUMNS, MOST_FORMULAS = 1_048_575, 16_384, 10_000_000
HOW_TO_USE = [
    "Calculator: change the yellow cells, and see the prediction and what each column adds.",
    "Predict: put one case in each row, and fill the rest of the row down, grey columns and all.",
    "A blank cell is a missing value. #N/A means text where a number or a date belongs, "
    "or a row that is not filled down to its end.",
    "The numbered sheets show each term. Lookups holds the other lists that the formulas read.",
]


@dataclass(frozen=True)
class _PrintedModel:
    fitted: TableModel
    formulas: Formulas
    program: Program
    steps: dict[str, Snippet]

    def stored(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, list[float]]]:
        """The added columns, and the values of the steps that a reader looks at."""
        model, evaluate, values = as_scored(self.fitted), Evaluator(rows), dict[str, list[float]]()
        shown = zip(
            [*model.parts, model.scores], [*self.program.parts, self.program.scores], strict=True
        )
        for expression, row in shown:
            values |= dict(zip(map(_name, row), evaluate(expression).T.tolist(), strict=True))
        return self.fitted.task.added_columns(self.fitted.model.predict(rows)), values


def to_excel(
    fitted: TableModel, rows: pl.DataFrame | None, about: Sequence[Sequence[str]]
) -> bytes:
    check_readable(fitted, "a workbook")
    rows, file = _typical(fitted) if rows is None else rows, io.BytesIO()
    with workbook_in(file, streamed=rows.height > 1000) as workbook:
        book, terms = Book(workbook), as_scored(fitted).terms
        predict, calculator, page = map(book.sheet, ("Predict", "Calculator", "About"))
        formulas, outputs = Formulas(fitted.needed), fitted.scale.viewed
        series = outputs if outputs[1:] else ["adds"]

        def show(k: int) -> None:
            sheet = book.sheet(sheet_name(k, terms[k]))
            write_term(sheet, terms[k], formulas, series, fitted.scale.total, fitted.scale.periods)

        program = printed(fitted, formulas, show)
        steps = formulas.needed([*program.results.values(), *program.scores])
        model = _PrintedModel(fitted, formulas, program, steps)
        _check_fits(model, rows)
        _write_predict(predict, model, rows)
        _write_calculator(calculator, model, rows.head(1))
        _write_about(page, fitted, about)
        _write_lookups(book.sheet(LOOKUPS), formulas)
    return file.getvalue()


def _check_fits(model: _PrintedModel, rows: pl.DataFrame) -> None:
    width = rows.width + len(model.program.results) + len(model.steps)
    if (widest := max(width, len(model.formulas.lookups) + rows.width)) > MOST_COLUMNS:
        raise GlassfitError(
            f"This model needs {widest:,} columns, and a sheet has {MOST_COLUMNS:,}. Export it "
            f"with {option.sql}, or fit on fewer {option.features}."
        )
    if rows.height > (most := min(MOST_ROWS, MOST_FORMULAS // width)):
        raise GlassfitError(
            f"With {width:,} cells a row, a workbook is too slow past {most:,} rows, and there are "
            f"{rows.height:,}. Give fewer {option.rows}, or use {option.sql} or `glassfit predict`."
        )


def _typical(fitted: TableModel) -> pl.DataFrame:
    row = typical_row(fitted.model, fitted.profile) if fitted.profile else {}
    return pl.DataFrame([cells_of(column, [row.get(column.name)]) for column in fitted.needed])


def _name(step: Snippet) -> str:
    return step.code.strip(MARK)


def _placed(formula: Snippet, addresses: Mapping[str, str]) -> str:
    parts = formula.code.split(MARK)
    parts[1::2] = [addresses[name] for name in parts[1::2]]
    return "".join(parts)


def _as_cells(rows: pl.DataFrame, columns: Sequence[Column]) -> pl.DataFrame:
    scaled = (pl.col(c.name) / unit_of(c).scale for c in columns if unit_of(c).scale != 1)
    dates = (column for column in rows if column.dtype.is_temporal())
    serials = (pl.Series(c.name, epoch_days(c) + EPOCH, nan_to_null=True) for c in dates)
    return rows.with_columns(*serials, *scaled)


def _result_style(model: _PrintedModel, name: str) -> str:
    task = model.fitted.task
    if task.classes and name == "prediction":
        return "number"
    return "share" if task.gives_chances else "value"


def _write_predict(sheet: BookSheet, model: _PrintedModel, rows: pl.DataFrame) -> None:
    """The inputs and the results, then each term's part and the score, then the other steps."""
    formulas, results, kinds = model.formulas, model.program.results, model.fitted.needed
    added, stored = model.stored(rows)
    steps = [*stored, *(name for name in model.steps if name not in stored)]
    first = rows.width + len(results)
    places = dict(enumerate(map(_name, formulas.cells.values()))) | dict(enumerate(steps, first))
    letters = {name: f"{xl_col_to_name(place)}{MARK}" for place, name in places.items()}
    # Filled down without its steps, a result would be wrong and look right.
    whole = f"COUNTA({letters[steps[0]]}:{letters[steps[-1]]}) = {len(steps)}"
    codes = [f"IF({whole}, {_placed(result, letters)}, NA())" for result in results.values()]
    codes += [_placed(model.steps[name], letters) for name in steps]
    values = [*(c.to_list() for c in added), *(stored.get(name) for name in steps)]
    styles: list[tuple[str, ...]] = [(_result_style(model, name), "bold") for name in results]
    styles += [("quiet", "value") if name in stored else ("quiet",) for name in steps]
    units = list(map(unit_of, kinds))
    for place, (column, unit) in enumerate(zip(kinds, units, strict=True)):
        width = {"text": 40, "date": 17}.get(column.kind, min(max(len(column.name) + 2, 12), 24))
        sheet.page.set_column(place, place, width, sheet.book.style(unit.style))
        if unit.shown:  # a heading is the column's name and no more, for programs that read it
            hint = {"validate": "any", "input_message": f"In {unit.shown}"}
            sheet.page.data_validation(0, place, MOST_ROWS, place, hint)
    sheet.page.set_column(rows.width, first + len(steps) - 1, 18)
    sheet.page.freeze_panes(1, 0)
    sheet.page.print_area(0, 0, rows.height, first - 1)
    sheet.page.set_row(0, 32)
    sheet.row(0, [*rows.columns, *results], "heading")
    sheet.row(
        0,
        _distinct([formulas.labels[name] for name in steps], [*rows.columns, *results]),
        "quiet heading",
        start=first,
    )
    for row, cells in enumerate(_as_cells(rows, kinds).iter_rows(), 1):
        for place, cell in enumerate(cells):
            sheet.put(row, place, cell, units[place].style)
        for k, code in enumerate(codes):
            value = own[row - 1] if (own := values[k]) else ""
            sheet.formula(row, rows.width + k, code.replace(MARK, str(row + 1)), value, *styles[k])


def _distinct(labels: Sequence[str], taken: Sequence[str]) -> list[str]:
    """Make the headings unique, so that a program can find each column by its heading."""
    seen = dict.fromkeys(taken)
    for label in labels:
        name, count = f"[{label}]", 1
        while name in seen:
            count += 1
            name = f"[{label} {count}]"
        seen[name] = None
    return list(seen)[-len(labels) :]


def _write_calculator(sheet: BookSheet, model: _PrintedModel, case: pl.DataFrame) -> None:
    """Results, inputs, parts and the other steps, one under the other."""
    fitted, formulas, program = model.fitted, model.formulas, model.program
    (added, stored), legend = model.stored(case), fitted.task.legend
    inputs = 5 + len(program.results)  # the first row of each section
    parts = inputs + case.width + 3
    added_up = _contributions(fitted)
    working = parts + len(added_up.names) + 3
    cells = {_name(cell): (inputs + i, 1) for i, cell in enumerate(formulas.cells.values())}
    others = [name for name in model.steps if name not in cells]
    cells |= {name: (working + i, 1) for i, name in enumerate(others)}
    addresses = {name: xl_rowcol_to_cell(*cell) for name, cell in cells.items()}

    sheet.page.set_column(0, 0, 40)
    sheet.page.set_column(1, max(len(program.scores), 2), 24)
    sheet.title(
        f"Predict {legend.get('prediction', fitted.task.target)}",
        "Change the yellow cells. Leave one blank if it is unknown.",
    )
    if fitted.doubts:
        sheet.put(2, 0, f"Beware: {' '.join(doubt.message for doubt in fitted.doubts)}", "bold")
    for row, (name, result) in enumerate(program.results.items(), 3):
        sheet.put(row, 0, name, "bold")
        if name in legend:
            sheet.put(row, 2, legend[name], "quiet")
        style = _result_style(model, name)
        sheet.formula(row, 1, _placed(result, addresses), added[name][0], style, "bold", "right")
    sheet.row(inputs - 1, ["Column", "Value"], "heading")
    for row, pair in enumerate(
        zip(fitted.needed, _as_cells(case, fitted.needed).row(0), strict=True),
        inputs,
    ):
        _write_input(sheet, formulas, row, *pair)
    _write_parts(sheet, model, added_up, parts, addresses, stored)
    sheet.row(working - 1, ["Working (folded away)", None], "quiet heading")
    for row, name in enumerate(others, working):
        sheet.page.set_row(row, None, None, {"level": 1, "hidden": True})
        sheet.put(row, 0, formulas.labels[name], "quiet")
        code = _placed(model.steps[name], addresses)
        sheet.formula(row, 1, code, stored.get(name, [""])[0], "quiet", "right")
    sheet.page.outline_settings(symbols_below=False)


class _PartCells(NamedTuple):
    """The sums of terms that `predict` calls contributions, and what they are measured from."""

    names: list[Columns]
    means: Floats  # parts × outputs
    base: Floats


def _contributions(fitted: TableModel) -> _PartCells:
    model, names = fitted.model, part_names(fitted.model)
    means = fitted.profile.means if fitted.profile else np.zeros((len(names), len(model.intercept)))
    base, sign = model.intercept + means.sum(axis=0), -1 if fitted.scale.is_turned else 1
    base += np.log(model.link.smearing) if isinstance(model.link, Log) else 0
    return _PartCells(names, sign * means, sign * base)


def _write_parts(
    sheet: BookSheet,
    model: _PrintedModel,
    found: _PartCells,
    top: int,
    addresses: Mapping[str, str],
    stored: Mapping[str, list[float]],
) -> None:
    """The base, each column's terms less their mean, the most important first, and the total."""
    fitted, terms, outputs = model.fitted, model.fitted.model.terms, model.fitted.scale.outputs
    sheet.put(top - 2, 0, f"Parts of {fitted.scale.total}", "heading")
    sheet.row(top - 2, outputs if outputs[1:] else ["Adds"], "heading", "right", start=1)
    sheet.put(top - 1, 0, "Base")
    sheet.row(top - 1, found.base.tolist(), "value", start=1)
    places: dict[frozenset[str], list[int]] = {}
    for k in np.argsort(-fitted.report.term_sizes, kind="stable").tolist():
        places.setdefault(frozenset(terms[k].columns), []).append(k)
    parts = {frozenset(n): (n, mean) for n, mean in zip(found.names, found.means, strict=True)}
    totals, end = found.base.copy(), top + len(places)
    for row, (key, own) in enumerate(places.items(), top):
        link = f"internal:'{sheet_name(own[0], terms[own[0]])}'!A1"
        sheet.page.write_url(row, 0, link, string=" ")
        sheet.put(row, 0, " × ".join(parts[key][0]), "link")
        for output, mean in enumerate(parts[key][1].tolist()):
            steps = [_name(model.program.parts[k][output]) for k in own]
            value = sum(stored[name][0] for name in steps) - mean
            code = " + ".join(addresses[name] for name in steps)
            sheet.formula(row, 1 + output, f"{code} - ({mean!r})", value, "value")
            totals[output] += value
    sheet.put(end, 0, "Total", "bold")
    for column, total in enumerate(totals.tolist(), 1):
        code = f"SUMPRODUCT({xl_range(top - 1, column, end - 1, column)})"
        sheet.formula(end, column, code, total, "value", "bold")


def _write_input(
    sheet: BookSheet, formulas: Formulas, row: int, column: Column, value: Any
) -> None:
    sheet.put(row, 0, column.name)
    unit = unit_of(column)
    sheet.put(row, 1, value, unit.style, "input", "right")
    sheet.put(row, 2, unit.shown, "quiet")
    if column.levels:
        formulas.topic = column.name
        source = formulas.listing(sorted(column.levels, key=str.casefold), "levels").code
        choice = {"validate": "list", "source": f"={source}", "error_type": "information"}
        choice["error_message"] = "That is not in the list. If it is new, it counts as (other)."
        sheet.page.data_validation(row, 1, row, 1, choice)


def _write_about(sheet: BookSheet, fitted: TableModel, about: Sequence[Sequence[str]]) -> None:
    """A row of one text is a paragraph, and one that follows an empty row is a heading."""
    sheet.title(
        f"A model of {fitted.task.target}", "This workbook is the whole model. It has no macros."
    )
    sheet.page.set_column(0, 3, 26)
    legend = [f"{name} is {meaning}." for name, meaning in fitted.task.legend.items()]
    lines = [[], ["How to use it"], *([line] for line in [*HOW_TO_USE, *legend]), *about]
    for row, (before, line) in enumerate(zip([["-"], *lines], lines, strict=False), 2):
        if line and not before:
            sheet.row(row, [*line, None, None, None][:4], "heading")
        elif len(line) == 1:
            sheet.page.set_row(row, 15 * (len(line[0]) // 105 + 1) + 3)
            sheet.page.merge_range(row, 0, row, 3, "", sheet.book.style("wrapped"))
            sheet.put(row, 0, line[0], "wrapped")
        else:
            sheet.row(row, line)


def _write_lookups(sheet: BookSheet, formulas: Formulas) -> None:
    sheet.page.set_column(0, len(formulas.lookups), 20)
    sheet.page.set_row(0, 32)
    sheet.page.freeze_panes(1, 0)
    sheet.row(0, [label for label, _ in formulas.lookups], "quiet heading")
    for row, values in enumerate(zip_longest(*(values for _, values in formulas.lookups)), 1):
        for column, value in enumerate(values):
            if value is not None:
                sheet.put(row, column, value)
