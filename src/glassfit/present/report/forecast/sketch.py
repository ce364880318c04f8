"""A forecast as a small plot in plain characters, which any terminal can show."""

import numpy as np

from glassfit.present.report.forecast.figures import level
from glassfit.present.report.words import number
from glassfit.workflows.forecast.outlook import Outlook
from glassfit.workflows.forecast.workflow import Forecasts

WIDTH, HEIGHT = 78, 12
HISTORY, FORECAST, INTERVAL = "*", "o", ":"


def sketch(found: Forecasts, one: Outlook) -> str:
    """Where there are more steps than columns, a column spans its steps' values."""
    y, horizon = one.series.y, len(one.mean)
    start = min(max(len(y) - max(WIDTH - horizon, 2 * horizon), 0), int(one.history.seen[-1]))
    steps = len(y) - start + horizon
    columns = np.arange(steps) * min(WIDTH / steps, min(WIDTH // steps, 3) or 1)
    past, future = np.split(columns.astype(int), [steps - horizon])
    low, high = (
        min(np.nanmin(y[start:]), one.lower.min()),
        max(np.nanmax(y[start:]), one.upper.max()),
    )
    grid = np.full((HEIGHT, future[-1] + 1), " ")

    def row(value: float) -> int:
        return round((high - value) / (high - low) * (HEIGHT - 1)) if high > low else 0

    for column, lower, upper in zip(future, one.lower, one.upper, strict=True):
        grid[row(upper) : row(lower) + 1, column] = INTERVAL
    for mark, places, values in ((HISTORY, past, y[start:]), (FORECAST, future, one.mean)):
        for column, value in zip(places, values, strict=True):
            if not np.isnan(value):
                grid[row(value), column] = mark
    labels = [number(high), *[""] * (HEIGHT - 2), number(low)]
    margin = max(map(len, labels))
    lines = [f"{a:>{margin}} |{''.join(b)}" for a, b in zip(labels, grid, strict=True)]
    first, last = (found.panel.label(one.series, at) for at in (start, start + steps - 1))
    ends = f"{first} {last:>{max(grid.shape[1] - len(first) - 1, 0)}}"
    legend = f"{HISTORY} history   {FORECAST} forecast   {INTERVAL} {level(found)} interval"
    below = [" " * (margin + 2) + text for text in (ends, legend)]
    return "\n".join(line.rstrip() for line in (*(lines if high > low else lines[:1]), *below))
