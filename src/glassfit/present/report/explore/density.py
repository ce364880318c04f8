"""A table's density: in words, as a page, and as JSON."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import counted
from glassfit.core.disclosure import FEWEST_ROWS, POOLED
from glassfit.learners.unsupervised.mixture import Mixture
from glassfit.present.report import charts
from glassfit.present.report.charts import Bars, Chart, Dots, Mark, Polyline
from glassfit.present.report.explore.exploring import (
    DrawnPlane,
    drawn_rows,
    sample_note,
    scope,
    table_name,
)
from glassfit.present.report.page import Block, Heading, Page, Prose, Row, TableBlock
from glassfit.present.report.shared import shared_callouts
from glassfit.present.report.words import number
from glassfit.workflows.explore.density.denoising import Restored
from glassfit.workflows.explore.density.kernels import robust_bandwidth
from glassfit.workflows.explore.density.oddities import Oddity
from glassfit.workflows.explore.density.workflow import Density

GRID = 100


def summary(density: Density) -> list[Block]:
    return [
        Prose(f"{_verdict(density)} {scope(density.space)}"),
        *_unusual(density),
        *_denoising(density),
    ]


def page(density: Density) -> Page:
    density = replace(
        density, unusual=[_without_rare_levels(density, odd) for odd in density.unusual]
    )
    rows = drawn_rows(density.space, [oddity.row for oddity in density.unusual])
    blocks = [
        *shared_callouts(density.findings, density.space.table, density.space.frame.columns),
        *_unusual(density),
        Row([*_picture(density, rows), _histogram(density)]),
        *_denoising(density),
        *([_before_and_after(density, density.restored, rows)] if density.restored else []),
        Heading("How the density was estimated"),
        *_method(density),
    ]
    title = f"Density of {table_name(density.space)}"
    return Page(title, blocks, lead=_verdict(density), kind="Density report")


def _without_rare_levels(density: Density, oddity: Oddity) -> Oddity:
    """A page may be handed on, so there a reason names no level that very few rows have."""
    reason = oddity.reason
    for column in map(density.space.frame.get_column, oddity.columns):
        cells = {column[oddity.row], oddity.expected} if column.dtype == pl.String else set()
        levels = sorted((cell for cell in cells if isinstance(cell, str)), key=len, reverse=True)
        for level in (level for level in levels if (column == level).sum() < FEWEST_ROWS):
            reason = re.sub(rf"(?:(?<== )|(?<=have )){re.escape(level)}(?!\w)", POOLED, reason)
    return replace(oddity, reason=reason)


def record(density: Density) -> dict[str, Any]:
    return {
        "rows": len(density.space),
        "features": density.space.frame.columns,
        "bandwidth": density.bandwidth,
        "kernels": density.kernels,
        "median_log_density": np.median(density.log_density),
        "unusual": [
            {
                "index": oddity.row,
                "row": density.space.table.lines[oddity.row],
                "log_density": density.log_density[oddity.row],
                "column": oddity.column,
                "columns": list(oddity.columns),
                "reason": oddity.reason,
            }
            for oddity in density.unusual
        ],
    }


def _verdict(density: Density) -> str:
    oddest = density.unusual[0]
    return (
        f"Of the {len(density.space):,} rows, the most unusual is row "
        f"{density.space.table.lines[oddest.row]}: {oddest.reason}. Its log density is "
        f"{number(density.log_density[oddest.row])}, against a median of "
        f"{number(np.median(density.log_density))}."
    )


def _unusual(density: Density) -> list[Block]:
    rows = [
        [str(density.space.table.lines[odd.row]), number(density.log_density[odd.row]), odd.reason]
        for odd in density.unusual
    ]
    table = TableBlock(
        ["row", "log density", "why"], rows, ">><", "Numbered as in the file", wraps=True
    )
    return [Heading("The most unusual rows"), table]


def _denoising(density: Density) -> list[Block]:
    if not (restored := density.restored):
        return []
    moves = [(column - density.space.frame[column.name]).abs() for column in restored.frame]
    rows = [
        [m.name, *(number(f(m.drop_nulls().to_numpy()), 3) for f in (np.mean, np.max))]
        for m in moves
    ]
    title = f"How far values moved, given noise with a standard deviation of {restored.noise:g}"
    how = (
        "Each row moves to the mean of the clean rows that it could have come from, under a "
        f"mixture of {counted(restored.components, 'Gaussian')} with the noise taken out."
    )
    return [
        Heading("Denoising"),
        Prose(how),
        TableBlock(["column", "on average", "at most"], rows, "<>>", title),
    ]


def _picture(density: Density, rows: Ints) -> list[Chart]:
    space, names = density.space, density.space.layout.number_names
    if len(names) < 2:
        return [_curve(density, name, rows) for name in names]
    if len(names) == 2:
        plane = DrawnPlane.of_columns(space, names[0], names[1], rows)
    else:
        plane = DrawnPlane.principal(space, space.standardized[rows])
    mixture = _drawn_mixture(plane.points)
    across, up = _grid(mixture, GRID)
    heights = np.exp(mixture.log_density(np.reshape(np.meshgrid(across, up), (2, -1)).T))
    x, y = map(space.layout.shown, plane.names, (across, up))
    # Roots, so that thin regions show beside the peaks.
    shades = np.sqrt(heights / heights.max(initial=1e-300)).reshape(GRID, GRID).astype(np.float32)
    surface = charts.Heatmap(shades, x=x, y=y, smooth=True)
    dots = _dots(density, rows, *map(space.layout.shown, plane.names, plane.points.T))
    note = f"Bluer is denser. {plane.note}{sample_note(space, rows, plane.columns)}"
    return [Chart("Where the rows lie", [surface, *dots], *plane.names, note, height=420)]


def _curve(density: Density, name: str, rows: Ints) -> Chart:
    space, values = density.space, density.space.column(name)[rows]
    mixture = _drawn_mixture(values[:, None])
    (x,) = _grid(mixture, 10 * GRID)
    curve = Polyline(
        space.layout.shown(name, x), np.exp(mixture.log_density(x[:, None])), filled=True
    )
    dots = _dots(density, rows, space.layout.shown(name, values), np.zeros(len(rows)))
    note = sample_note(space, rows, [name])
    return Chart("Where the rows lie", [curve, *dots], name, "density", note, height=420)


def _drawn_mixture(drawn: Floats) -> Mixture:
    """The density of the drawn points themselves, no finer than the grid can show."""
    spans = np.where(np.ptp(drawn, axis=0) > 0, np.ptp(drawn, axis=0), 1.0)
    bandwidth = np.maximum(robust_bandwidth(drawn, spans / 4), spans / GRID)
    return Mixture(drawn, np.full(len(drawn), 1 / len(drawn)), bandwidth)


def _grid(mixture: Mixture, count: int) -> Floats:
    margin = 3 * mixture.bandwidth
    return np.linspace(
        mixture.rows.min(axis=0) - margin, mixture.rows.max(axis=0) + margin, count
    ).T


def _dots(density: Density, rows: Ints, x: Any, y: Any) -> list[Mark]:
    odd = np.isin(rows, [oddity.row for oddity in density.unusual])
    lines = np.array([f"row {line}" for line in density.space.table.lines.gather(rows)])
    return [
        Dots(x[~odd], y[~odd], "rows", charts.INK, tips=lines[~odd].tolist(), size=3),
        Dots(x[odd], y[odd], "most unusual", charts.RED, tips=lines[odd].tolist(), symbol="x"),
    ]


def _histogram(density: Density) -> Chart:
    """Far outliers would squeeze all other rows into one bar, so they share the lowest."""
    low, high = np.quantile(density.log_density, [0.1, 1], method="higher")
    floor = max(density.log_density.min(), low - 3 * (high - low) - 1)
    counts, edges = np.histogram(np.maximum(density.log_density, floor), 40, (floor, high + 1e-6))
    note = "Rows far to the left of the rest are unusual."
    if below := np.count_nonzero(density.log_density < floor):
        note += f" The first bar includes {counted(int(below), 'row')} further out still."
    mark = Bars((edges[1:] + edges[:-1]) / 2, counts)
    return Chart("Each row's log density", [mark], "log density", "rows", note, height=420)


def _before_and_after(density: Density, restored: Restored, rows: Ints) -> Chart:
    names = restored.frame.columns[:2]
    before, after = (
        frame[names][rows].to_numpy().T for frame in (density.space.frame, restored.frame)
    )
    note = sample_note(density.space, rows, ())
    if len(names) == 1:
        mark = Dots(before[0], after[0])
        return Chart("Before and after", [mark], f"{names[0]} as given", "restored", note)
    marks = [
        Dots(before[0], before[1], "as given", charts.GREY),
        Dots(after[0], after[1], "restored"),
    ]
    return Chart("Before and after", marks, names[0], names[1], note, height=480)


def _method(density: Density) -> list[Block]:
    method = (
        f"The density is the mean of {density.kernels:,} kernels, one on a row, and each row is "
        "judged without its own. In a number column the kernel is a Gaussian, whose width makes "
        "the rows likeliest when each is left out in turn. In a category it keeps nine tenths of "
        "its weight on the row's own level. Log densities depend on the columns' units, so only "
        "their differences mean anything: a row that is 2.3 lower is a tenth as likely."
    )
    rows = [
        [name, number(width) + " days" * density.space.layout.is_date(name)]
        for name, width in density.bandwidth.items()
    ]
    return [
        Prose(scope(density.space)),
        Prose(method),
        *([TableBlock(["column", "bandwidth"], rows, "<>")] if rows else []),
    ]
