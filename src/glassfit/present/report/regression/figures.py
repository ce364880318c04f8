"""The charts of a specified model: its coefficients, and the four usual diagnostics."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from glassfit.core.arrays import Floats, Ints
from glassfit.model.specification import Estimate, Specification
from glassfit.present.report.charts import ORANGE, Chart, ChartAxis, Dots, Mark, Polyline, guide

MOST_DRAWN = 40
ROWS_PER_BIN = 25
MOST_BINS = 15


def coefficients(found: Specification) -> list[Chart]:
    drawn = [c for c in found.listed() if c.term != "Intercept" and np.isfinite(c.stderr)]
    if not drawn:
        return []
    note = "Bars are 95% intervals. Each term has its own unit, so lengths don't rank importance."
    if len(drawn) > MOST_DRAWN:
        note += f" The first {MOST_DRAWN} of {len(drawn):,} are drawn."
    return [_intervals(drawn[:MOST_DRAWN], f"change in {found.outcome}", note)]


def _intervals(drawn: Sequence[Estimate], title: str, note: str) -> Chart:
    dots = Dots(
        [one.estimate for one in drawn],
        [one.term for one in drawn],
        error=[one.upper - one.estimate for one in drawn],
    )
    return Chart(
        "Coefficient plot",
        [dots],
        x=ChartAxis(title, zero_line=True, from_zero=True),
        y=ChartAxis(kind="category", reversed=True),
        note=note,
        height=100 + 26 * len(drawn),
    )


def diagnostics(found: Specification, rows: int) -> list[Chart]:
    every = found.diagnostics
    # The rows that were added for their influence would bend the other charts.
    if not len(drawn := np.flatnonzero(np.isfinite(every.residuals[: every.random_rows]))):
        return []
    means, residuals = every.fitted[drawn], every.residuals[drawn]
    kind = "standardised residual" if found.family == "gaussian" else "quantile residual"
    fitted = "fitted probability" if found.family == "binomial" else f"fitted {found.response}"
    across, spread = [means.min(), means.max()], np.sqrt(np.abs(residuals))
    normal = ndtri((residuals.argsort().argsort() + 0.5) / len(spread))
    ends = [normal.min(), normal.max()]
    some = f" {len(spread):,} of the {rows:,} rows are drawn." if len(spread) < rows else ""
    if found.family not in ("gaussian", "gamma"):
        some = f" Quantile residuals are randomised, so that whole numbers leave no stripes.{some}"

    def dots(x: Floats, y: Floats, lines: Ints = every.lines[drawn]) -> Mark:
        labels = [f"row {number}" for number in lines]
        return Dots(x, y, tips=labels)

    def against_fit(y: Floats) -> list[Mark]:
        return [dots(means, y), *_trend(means, y)]

    return [
        Chart(
            "Residuals against fit",
            [*against_fit(residuals), guide(across, [0, 0])],
            x=fitted,
            y=kind,
            note=f"A curve means that a term is missing.{some}",
        ),
        Chart(
            "Normal Q–Q",
            [dots(normal, residuals), guide(ends, ends)],
            x="normal quantile",
            y=kind,
            note="If the family suits the response, the rows lie near the dashed line.",
        ),
        Chart(
            "Scale and location",
            against_fit(spread),
            x=fitted,
            y=f"√|{kind}|",
            note="A slope means that the spread changes in a way that the model doesn't allow for.",
        ),
        Chart(
            "Influence",
            [dots(every.leverage, every.cooks_distance, every.lines)],
            x="leverage",
            y="Cook's distance",
            note="A row far above the rest moves the estimates. Point at it for its number.",
        ),
    ]


def _trend(x: Floats, y: Floats) -> list[Mark]:
    """The mean in each of a few bins, which never part equal values."""
    count = min(len(x) // ROWS_PER_BIN, MOST_BINS)
    edges = np.unique(np.quantile(x, np.linspace(0, 1, count + 1)[1:-1]))
    _, bins, sizes = np.unique(np.searchsorted(edges, x), return_inverse=True, return_counts=True)
    means = [np.bincount(bins, values) / sizes for values in (x, y)]
    return [Polyline(means[0], means[1], colour=ORANGE)] if len(sizes) > 2 else []
