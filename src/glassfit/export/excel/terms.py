"""A sheet for each term: the table that the formulas read, and a chart of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

import numpy as np

from glassfit.export.excel.cells import ACCENT, Sheet
from glassfit.export.excel.formulas import EPOCH, Formulas, area
from glassfit.expressions.evaluator import on_values
from glassfit.expressions.tree import constant
from glassfit.features.dates import Calendar
from glassfit.features.variable import Variable
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.levels import Levels, NumberLevels
from glassfit.model.terms.surface import KnotsAxis, LevelsAxis, Surface
from glassfit.model.terms.term import Term
from glassfit.model.terms.words import Words
from glassfit.numerics.arrays import Floats

TOP = 3  # the row of a sheet's first heading
MOST_BARS, MOST_LINES = 25, 6


@dataclass(frozen=True)
class Block:
    """Values against `places`: numbers, which are joined by lines, or labels, which get bars."""

    heading: str
    places: Sequence[Any]
    series: Sequence[str]
    values: Floats
    note: str
    sought: Sequence[Any] = ()  # what the formulas look for, where a reader needs other `places`
    style: str = ""  # of the places
    grid: bool = False  # whether its series are a second column's nodes, and not the outputs
    smooth: bool = False


def sheet_name(place: int, term: Term) -> str:
    label = re.sub(r"[^\w ×().,+-]+", " ", term.title)
    return (
        " ".join(f"{place + 1} {label}".split())
        .encode("utf-16-le")[:62]
        .decode("utf-16-le", "ignore")
        .strip()
    )


@singledispatch
def blocks(term: Term, outputs: Sequence[str]) -> list[Block]:
    """A formula has no table, so it is drawn along each input, with any others at their middles."""
    found = []
    for varied in term.inputs:
        inputs = [
            np.linspace(*v.range, 21) if v is varied else np.full(21, np.mean(v.range))
            for v in term.inputs
        ]
        values = on_values(term.at(*(constant(x[:, None]) for x in inputs)), 21)
        note = "This term is a formula, shown here at some values. The predictions use the formula."
        places = np.linspace(*varied.range, 21).tolist()
        found.append(Block(varied.labels[0], places, outputs, values, note))
    return found


def _along(variable: Variable, knots: Floats) -> dict[str, Any]:
    own = {"heading": variable.labels[0], "places": knots.tolist()}
    if isinstance(variable, Calendar) and variable.part == "time":
        return own | {"places": (knots + EPOCH).tolist(), "sought": knots.tolist(), "style": "day"}
    return own


@blocks.register
def _curve(term: Curve, outputs: Sequence[str]) -> list[Block]:
    smooth = term.slopes is not None
    note = f"{'A smooth curve joins' if smooth else 'Straight lines join'} these values. "
    note += f"Past the ends it {'goes straight on' if term.continued else 'stays level'}."
    if term.blank is not None:
        note += f" A blank adds {', '.join(f'{value:.4g}' for value in term.blank)}."
    along = _along(term.variable, term.knots)
    return [Block(**along, series=outputs, values=term.values, note=note, smooth=smooth)]


@blocks.register
def _whole_numbers(term: NumberLevels, outputs: Sequence[str]) -> list[Block]:
    note = "Straight lines join these values. Past the ends it stays level."
    return [Block(term.columns[0], term.numbers.values.tolist(), outputs, term.values, note)]


@blocks.register
def _levels(term: Levels, outputs: Sequence[str]) -> list[Block]:
    places = [*term.levels, "(blank)", "(other)"]
    return [Block(term.title, places, outputs, term.table, "Each level adds its value.")]


@blocks.register
def _words(term: Words, outputs: Sequence[str]) -> list[Block]:
    return [Block(term.column, term.labels, outputs, term.weights, term.note, term.phrases)]


@blocks.register
def _surface(term: Surface, outputs: Sequence[str]) -> list[Block]:
    (heading, down), (other, across) = map(_nodes, term.axes)
    series = [f"{node:.6g}" if isinstance(node, float) else node for node in across]
    note = (
        f"{heading} runs down, and {other} across. Straight lines join the values along a number."
    )
    headings = [f"{heading} ({name})" for name in outputs] if outputs[1:] else [heading]
    return [
        Block(name, down, series, term.values[..., k], note, grid=True)
        for k, name in enumerate(headings)
    ]


def _nodes(axis: KnotsAxis | LevelsAxis) -> tuple[str, list[Any]]:
    if isinstance(axis, KnotsAxis):
        return axis.label, [*axis.knots.tolist(), "(blank)"]
    return axis.label, [*axis.levels, "(blank)", "(other)"]


def write_term(
    sheet: Sheet, term: Term, formulas: Formulas, outputs: Sequence[str], scale: str
) -> None:
    found, top = blocks(term, outputs), TOP
    sheet.title(term.title, found[0].note if found else term.note)
    sheet.page.set_column(0, 0, 24)
    sheet.page.set_column(1, max((len(block.series) for block in found), default=0) + 1, 13)
    for block in found:
        _write_table(sheet, block, top)
        _register(formulas, sheet.name, block, top + 1)
        chart = _chart(sheet, block, top, scale)
        below = len(block.series) > 8  # or it would be off the screen
        at = (
            (top + len(block.places) + 2, 0)
            if below
            else (top, len(block.series) + 2 + bool(block.sought))
        )
        sheet.page.insert_chart(*at, chart)
        top = max(at[0] + 22, top + len(block.places) + 3)


def _write_table(sheet: Sheet, block: Block, top: int) -> None:
    sheet.put(top, 0, block.heading, "heading")
    sheet.row(top, block.series, "heading", "right", start=1)
    if block.sought:
        sheet.put(top, len(block.series) + 1, "looked up as", "quiet heading")
    large = any(not isinstance(place, str) and abs(place) >= 1 for place in block.places)
    style = block.style or ("knot" if large else "number")
    for i, (place, values) in enumerate(zip(block.places, block.values.tolist(), strict=True)):
        sheet.put(top + 1 + i, 0, place, style, "left")
        sheet.row(top + 1 + i, values, "value", start=1)
        sheet.row(top + 1 + i, block.sought[i : i + 1], "quiet", start=len(values) + 1)


def _register(formulas: Formulas, sheet: str, block: Block, row: int) -> None:
    if block.grid:
        formulas.shown_grid(block.values, sheet, row, 1)
        return
    formulas.shown(
        block.sought or block.places, sheet, row, bool(block.sought) * (len(block.series) + 1)
    )
    for column, values in enumerate(block.values.T.tolist(), 1):
        formulas.shown(values, sheet, row, column)


def _chart(sheet: Sheet, block: Block, top: int, scale: str) -> Any:
    numbers = [place for place in block.places if not isinstance(place, str)]
    line = {"type": "scatter", "subtype": "smooth" if block.smooth else "straight"}
    chart = sheet.book.workbook.add_chart(line if numbers else {"type": "bar"})
    rows, count = np.arange(len(numbers) or len(block.places)), len(block.series)
    if not numbers and len(rows) > MOST_BARS:
        rows = np.sort(np.argsort(-np.abs(block.values).max(axis=1))[:MOST_BARS])
    drawn = (
        np.linspace(0, count - 2, MOST_LINES).round() if block.grid else np.arange(min(count, 255))
    )
    for k in np.unique(drawn).astype(int).tolist():
        look = {"line" if numbers else "fill": {"color": ACCENT}} if count == 1 else {}
        chart.add_series(
            {
                "name": [sheet.name, top, k + 1],
                "categories": _cells(sheet.name, top + 1 + rows, 0),
                "values": _cells(sheet.name, top + 1 + rows, k + 1),
                "categories_data": [block.places[i] for i in rows.tolist()],
                "values_data": block.values[rows, k].tolist(),
                "gap": 40,
                **look,
            }
        )
    _dress(chart, block, numbers, scale, [sheet.name, top, 0])
    return chart


def _cells(sheet: str, rows: Any, column: int) -> Any:
    if rows[-1] - rows[0] < len(rows):
        return [sheet, int(rows[0]), column, int(rows[-1]), column]
    return f"=({','.join(area(sheet, int(row), column) for row in rows)})"


def _ends(numbers: Sequence[float]) -> dict[str, float]:
    """Round ones, since an axis counts its ticks from its start."""
    unit = 10 ** np.floor(np.log10(np.ptp(numbers) / 2 or 1))
    low, high = np.floor(min(numbers) / unit) * unit, np.ceil(max(numbers) / unit) * unit
    return {"min": float(low), "max": float(high)}


def _dress(chart: Any, block: Block, numbers: Sequence[float], scale: str, heading: Any) -> None:
    grid = {"visible": True, "line": {"color": "#E5E5E5"}}
    adds = {"name": f"adds to {scale}", "major_gridlines": grid, "num_format": "General"}
    along = {"name": heading, "major_gridlines": {"visible": False}}
    low = {"label_position": "low"}
    if numbers:
        form = "yyyy-mm" if block.style == "day" else "General"
        chart.set_x_axis(
            along | low | {"num_format": form, "num_format_linked": False} | _ends(numbers)
        )
        chart.set_y_axis(adds | low)
    else:
        chart.set_y_axis(along | low | {"reverse": True, "interval_unit": 1})
        chart.set_x_axis(adds | {"label_position": "high"})
    some = not numbers and len(block.places) > MOST_BARS
    chart.set_title(
        {"name": f"The {MOST_BARS} largest", "name_font": {"size": 11}} if some else {"none": True}
    )
    chart.set_legend({"none": len(block.series) == 1})
    chart.set_size(
        {
            "width": 640,
            "height": 400 if numbers else max(400, 140 + 24 * min(len(block.places), MOST_BARS)),
        }
    )
