"""A term's chart from the report, with what a script needs to turn a click on it into a value."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from glassfit.model.features.missing_codes import MEASURED, WhichCode
from glassfit.model.features.numbers import Number
from glassfit.model.table_model import TableModel
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.levels import Levels
from glassfit.model.terms.steps import Steps
from glassfit.model.terms.term import Term
from glassfit.model.terms.view import CurveView, FormulaView, LevelsView
from glassfit.present.explain.terms import TermSummary, separate_terms
from glassfit.present.explain.units import EffectScale
from glassfit.present.report.charts import Chart
from glassfit.present.report.fit import terms as drawing
from glassfit.present.report.svg.figure import drawn
from glassfit.present.report.svg.placing import measured


def editable_terms(fitted: TableModel) -> dict[str, TermSummary]:
    """Return the terms as the report draws them, by their titles, or say why none can be edited."""
    from glassfit.workflows.edit.lineage import Lineage

    Lineage(fitted)
    own = separate_terms(fitted) or [summary_of(fitted, term) for term in fitted.model.terms]
    return whole_effects(one for one in own if not getattr(one.term.view(), "exposure", ""))


def whole_effects(summaries: Iterable[TermSummary]) -> dict[str, TermSummary]:
    """Return them by their titles. A number's curve and its codes each show the sum of both.

    That is the effect which a pin sets.
    """
    found = {one.term.title: one for one in summaries}
    for title, one in list(found.items()):
        if not (isinstance(codes := one.term, Levels) and isinstance(codes.source, WhichCode)):
            continue
        other = found.get(column := codes.source.column)
        if other is None or not isinstance(curve := other.term, Curve | Steps):
            continue
        is_measured, shares = np.array(codes.levels) == MEASURED, curve.view().shares
        blank, shift = curve.view().blank, codes.values[is_measured].sum(axis=0)
        assert blank is not None
        usual = np.average(curve.values, axis=0, weights=shares)
        values, at_blank = (
            codes.values + np.where(is_measured[:, None], usual, blank),
            codes.blank + blank,
        )
        codes = replace(codes, values=values, blank=at_blank, stderr=None)
        curve = replace(curve, variable=Number(column), values=curve.values + shift, blank=at_blank)
        found[title] = replace(one, term=codes, aside="", partner=None)
        found[column] = replace(other, term=curve, partner=None)
    return found


def summary_of(fitted: TableModel, term: Term) -> TermSummary:
    """Return enough to draw a term that is to take a place in this model."""
    scale, model = fitted.scale, fitted.model
    many = tuple(scale.viewed) if len(scale.viewed) > 1 else ()
    turned = term.combined(-np.eye(1)) if scale.is_turned else term
    codes = tuple(np.flatnonzero(model.class_rows).tolist())
    return TermSummary(0, turned, 0.0, None, "", EffectScale(*scale.moved_by(term)), many, codes)


@dataclass(frozen=True)
class TermChart:
    svg: str
    note: str
    subject: str  # what an edit calls it
    levels: tuple[str, ...]  # if it has a value for each
    is_curve: bool  # of a column as it stands
    is_banded: bool
    is_date: bool
    is_factor: bool  # whether its effects multiply
    has_one_output: bool
    clicks: dict[str, Any]

    @classmethod
    def of(cls, summary: TermSummary) -> Self:
        term, view, chart = summary.term, summary.term.view(), drawing.chart(summary)
        levels = view.axis.levels if isinstance(view, LevelsView) else ()
        curve = view.slices[0] if isinstance(view, FormulaView) else view
        is_curve = isinstance(curve, CurveView) and len(term.columns) == 1
        part = curve.axis.date_part if isinstance(curve, CurveView) else ""
        is_curve = is_curve and part in ("", "time")
        return cls(
            drawn(chart) if isinstance(chart, Chart) else "",
            chart.note if isinstance(chart, Chart) else chart.text,
            view.axis.label if isinstance(view, LevelsView) else term.columns[0],
            levels,
            is_curve,
            isinstance(view, CurveView) and view.joined_by == "steps",
            part == "time",
            summary.scale.kind != "amount",
            not summary.output_names,
            _clicks(chart, levels, is_curve) if isinstance(chart, Chart) else {},
        )


def _clicks(chart: Chart, levels: tuple[str, ...], is_curve: bool) -> dict[str, Any]:
    """Return the ends of the axis that can be clicked, and for levels those in each row."""
    if not (levels or is_curve):
        return {}
    scale = measured(chart)[1]["y" if levels else "x"]
    rows = [label.rpartition(" (")[0] for label in scale.axis.labels or ()] if levels else []
    return {
        "kind": "levels" if levels else scale.coding.kind,
        "ends": [scale.start, scale.end],
        "domain": list(scale.axis.domain),
        "rows": [[row] if row in levels else row.split(", ") for row in rows],
    }
