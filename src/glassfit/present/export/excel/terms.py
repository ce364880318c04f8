"""A sheet for each term: the table that the formulas read, and a chart of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, assert_never

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.model.terms.routed import TimeVarying
from glassfit.model.terms.term import Term
from glassfit.model.terms.view import (
    CurveView,
    FormulaView,
    LevelsView,
    NoView,
    NumericAxis,
    PairView,
    ViewAxis,
    WordsView,
)
from glassfit.model.wording import listed
from glassfit.present.export.excel.cells import ACCENT, BookSheet
from glassfit.present.export.excel.formulas import EPOCH, Formulas, area

TOP = 3  # the row of a sheet's first heading
MOST_BARS, MOST_LINES = 25, 6
FORMULA = "This term is a formula, shown here at some values. The predictions use the formula."
JOINS = {  # how a curve gets from knot to knot: in words, and as the subtype of a scatter chart
    "lines": ("Straight lines join these values.", "straight"),
    "cubics": ("A smooth curve joins these values.", "smooth"),
    "steps": ("Each value holds up to the next one.", "marker_only"),
}


@dataclass(frozen=True)
class SheetTable:
    """Values against `places`: numbers, which are joined by lines, or labels, which get bars."""

    heading: str
    places: Sequence[Any]
    series: Sequence[str]
    values: Floats
    note: str
    sought: Sequence[Any] = ()  # what the formulas look for, where a reader needs other `places`
    style: str = ""  # of the places
    grid: bool = False  # whether its series are a second column's nodes, and not the outputs
    subtype: str = "straight"  # of its scatter chart


def sheet_name(place: int, term: Term) -> str:
    label = re.sub(r"[^\w ×().,+-]+", " ", term.title)
    return (
        " ".join(f"{place + 1} {label}".split())
        .encode("utf-16-le")[:62]
        .decode("utf-16-le", "ignore")
        .strip()
    )


def tables(term: Term, outputs: Sequence[str]) -> list[SheetTable]:
    match view := term.view():
        case CurveView():
            return [_curve(view, outputs, _how_to_read(view))]
        case FormulaView():
            return [_curve(curve, outputs, FORMULA) for curve in view.slices]
        case LevelsView():
            places = [*view.axis.levels, "(blank)", "(other)"]
            values = np.vstack([view.values, view.blank, view.other])
            return [
                SheetTable(view.axis.label, places, outputs, values, "Each level adds its value.")
            ]
        case WordsView():
            return [
                SheetTable(view.column, view.labels, outputs, view.values, term.note, view.phrases)
            ]
        case PairView():
            return _pair(view, outputs)
        case NoView():
            return []
    assert_never(view)


def _curve(view: CurveView, outputs: Sequence[str], note: str) -> SheetTable:
    knots, joined = view.axis.knots, JOINS[view.joined_by][1]
    table = SheetTable(view.axis.label, knots.tolist(), outputs, view.values, note, subtype=joined)
    if view.axis.date_part == "time":
        return replace(table, places=(knots + EPOCH).tolist(), sought=table.places, style="day")
    return table


def _how_to_read(view: CurveView) -> str:
    ends = "goes straight on" if view.continued else "stays level"
    note = f"{JOINS[view.joined_by][0]} Past the ends it {ends}."
    if view.blank is not None:
        note += f" A blank adds {', '.join(f'{value:.4g}' for value in view.blank)}."
    return note


def _pair(view: PairView, outputs: Sequence[str]) -> list[SheetTable]:
    (heading, other), (down, across) = (axis.label for axis in view.axes), map(_nodes, view.axes)
    series = [f"{node:.6g}" if isinstance(node, float) else node for node in across]
    note = (
        f"{heading} runs down, and {other} across. Straight lines join the values along a number."
    )
    headings = [f"{heading} ({name})" for name in outputs] if outputs[1:] else [heading]
    return [
        SheetTable(name, down, series, view.values[..., k], note, grid=True)
        for k, name in enumerate(headings)
    ]


def _nodes(axis: ViewAxis) -> list[Any]:
    if isinstance(axis, NumericAxis):
        return [*axis.knots.tolist(), "(blank)"]
    return [*axis.levels, "(blank)", "(other)"]


def write_term(
    sheet: BookSheet,
    term: Term,
    formulas: Formulas,
    outputs: Sequence[str],
    scale: str,
    periods: Sequence[str],
) -> None:
    found, top = tables(term, outputs), TOP
    note = found[0].note if found else term.note
    if isinstance(term, TimeVarying):
        each = (f"{t:.6g} ({period})" for t, period in zip(term.times, periods, strict=False))
        note += f" But {term.time} is read only once for each period, at {listed([*each])}." * bool(
            periods
        )
    sheet.title(term.title, note)
    sheet.page.set_column(0, 0, 24)
    sheet.page.set_column(1, max((len(table.series) for table in found), default=0) + 1, 13)
    for table in found:
        _write_table(sheet, table, top)
        _register(formulas, sheet.name, table, top + 1)
        chart = _chart(sheet, table, top, scale)
        below = len(table.series) > 8  # or it would be off the screen
        at = (
            (top + len(table.places) + 2, 0)
            if below
            else (top, len(table.series) + 2 + bool(table.sought))
        )
        sheet.page.insert_chart(*at, chart)
        top = max(at[0] + 22, top + len(table.places) + 3)


def _write_table(sheet: BookSheet, table: SheetTable, top: int) -> None:
    sheet.put(top, 0, table.heading, "heading")
    sheet.row(top, table.series, "heading", "right", start=1)
    if table.sought:
        sheet.put(top, len(table.series) + 1, "looked up as", "quiet heading")
    large = any(not isinstance(place, str) and abs(place) >= 1 for place in table.places)
    style = table.style or ("knot" if large else "number")
    for i, (place, values) in enumerate(zip(table.places, table.values.tolist(), strict=True)):
        sheet.put(top + 1 + i, 0, place, style, "left")
        sheet.row(top + 1 + i, values, "value", start=1)
        sheet.row(top + 1 + i, table.sought[i : i + 1], "quiet", start=len(values) + 1)


def _register(formulas: Formulas, sheet: str, table: SheetTable, row: int) -> None:
    if table.grid:
        formulas.shown_grid(table.values, sheet, row, 1)
        return
    formulas.shown(
        table.sought or table.places, sheet, row, bool(table.sought) * (len(table.series) + 1)
    )
    for column, values in enumerate(table.values.T.tolist(), 1):
        formulas.shown(values, sheet, row, column)


def _chart(sheet: BookSheet, table: SheetTable, top: int, scale: str) -> Any:
    numbers = [place for place in table.places if not isinstance(place, str)]
    line = {"type": "scatter", "subtype": table.subtype}
    chart = sheet.book.workbook.add_chart(line if numbers else {"type": "bar"})
    rows, count = np.arange(len(numbers) or len(table.places)), len(table.series)
    if not numbers and len(rows) > MOST_BARS:
        rows = np.sort(np.argsort(-np.abs(table.values).max(axis=1))[:MOST_BARS])
    drawn = (
        np.linspace(0, count - 2, MOST_LINES).round() if table.grid else np.arange(min(count, 255))
    )
    for k in np.unique(drawn).astype(int).tolist():
        look = {"line" if numbers else "fill": {"color": ACCENT}} if count == 1 else {}
        chart.add_series(
            {
                "name": [sheet.name, top, k + 1],
                "categories": _cells(sheet.name, top + 1 + rows, 0),
                "values": _cells(sheet.name, top + 1 + rows, k + 1),
                "categories_data": [table.places[i] for i in rows.tolist()],
                "values_data": table.values[rows, k].tolist(),
                "gap": 40,
                **look,
            }
        )
    _dress(chart, table, numbers, scale, [sheet.name, top, 0])
    return chart


def _cells(sheet: str, rows: Any, column: int) -> Any:
    if rows[-1] - rows[0] < len(rows):
        return [sheet, int(rows[0]), column, int(rows[-1]), column]
    return f"=({','.join(area(sheet, int(row), column) for row in rows)})"


def _ends(numbers: Sequence[float]) -> dict[str, float]:
    """Return round ends for an axis, since it counts its ticks from its start."""
    unit = 10 ** np.floor(np.log10(np.ptp(numbers) / 2 or 1))
    low, high = np.floor(min(numbers) / unit) * unit, np.ceil(max(numbers) / unit) * unit
    return {"min": float(low), "max": float(high)}


def _dress(
    chart: Any, table: SheetTable, numbers: Sequence[float], scale: str, heading: Any
) -> None:
    grid = {"visible": True, "line": {"color": "#E5E5E5"}}
    adds = {"name": f"adds to {scale}", "major_gridlines": grid, "num_format": "General"}
    along = {"name": heading, "major_gridlines": {"visible": False}}
    low = {"label_position": "low"}
    if numbers:
        form = "yyyy-mm" if table.style == "day" else "General"
        chart.set_x_axis(
            along | low | {"num_format": form, "num_format_linked": False} | _ends(numbers)
        )
        chart.set_y_axis(adds | low)
    else:
        chart.set_y_axis(along | low | {"reverse": True, "interval_unit": 1})
        chart.set_x_axis(adds | {"label_position": "high"})
    some = not numbers and len(table.places) > MOST_BARS
    chart.set_title(
        {"name": f"The {MOST_BARS} largest", "name_font": {"size": 11}} if some else {"none": True}
    )
    chart.set_legend({"none": len(table.series) == 1})
    chart.set_size(
        {
            "width": 640,
            "height": 400 if numbers else max(400, 140 + 24 * min(len(table.places), MOST_BARS)),
        }
    )
