"""A table's clusters: in words, as a page, and as JSON."""

from collections.abc import Collection
from dataclasses import asdict, replace
from itertools import count
from typing import Any

import numpy as np

from glassfit.core.arrays import Ints
from glassfit.core.diagnostics import counted
from glassfit.core.disclosure import FEWEST_ROWS
from glassfit.present.report.charts import Bars, Chart, group, hue
from glassfit.present.report.explore.cluster_words import limit, method, rule_text, rules, verdict
from glassfit.present.report.explore.exploring import (
    DrawnPlane,
    complete,
    drawn_rows,
    sample_note,
    scope,
    table_name,
)
from glassfit.present.report.page import Block, Heading, Page, Prose, Row, TableBlock
from glassfit.present.report.shared import shared_callouts
from glassfit.workflows.explore.clusters.profiles import ClusterProfile, Trait
from glassfit.workflows.explore.clusters.rules import Rule
from glassfit.workflows.explore.clusters.workflow import Clusters
from glassfit.workflows.explore.space import FeatureSpace

TOO_FEW = "(too few rows)"


def summary(clusters: Clusters) -> list[Block]:
    lead = Prose(f"{verdict(clusters)} {scope(clusters.space)}")
    return [lead, *rules(clusters), *_marks(clusters)]


def page(clusters: Clusters) -> Page:
    tables = _marks(clusters, hidden=clusters.tiny)
    marks: list[Block] = [Heading("What marks each cluster"), Row(tables)] if tables else []
    blocks = [
        *shared_callouts(clusters.findings, clusters.space.table, clusters.space.frame.columns),
        *rules(clusters),
        Row(_pictures(clusters)),
        *marks,
        Heading("Column by column"),
        _typical(clusters, hidden=clusters.tiny),
        Heading("How the clusters were found"),
        *method(clusters),
    ]
    title = f"Clusters in {table_name(clusters.space)}"
    return Page(title, blocks, lead=verdict(clusters), kind="Cluster report")


def record(clusters: Clusters) -> dict[str, Any]:
    space = clusters.space

    def trait(trait: Trait) -> dict[str, Any]:
        sides = {"inside": trait.inside, "outside": trait.outside}
        if space.layout.is_date(trait.column):
            dates = {side: space.layout.text(trait.column, days) for side, days in sides.items()}
            return asdict(trait) | dates
        return asdict(trait)

    def rule(rule: Rule) -> dict[str, Any]:
        conditions = [
            {"column": c.column, "relation": c.relation, "value": limit(space.layout, c)}
            for c in rule.conditions
        ]
        return asdict(rule) | {"text": rule_text(space.layout, rule), "conditions": conditions}

    return {
        "rows": len(space),
        "features": space.frame.columns,
        "clusters": len(clusters.profiles),
        "clear": clusters.clear,
        "method": clusters.found_by,
        "profiles": [
            {
                "cluster": label,
                "rows": profile.rows,
                "rule": rule(clusters.rules[label - 1]) if clusters.rules else None,
                "stability": float(clusters.stability[label - 1]),
                "marks": list(map(trait, profile.marks)),
            }
            for label, profile in enumerate(clusters.profiles, 1)
        ],
        "certificate": asdict(clusters.certificate),
    }


def _marks(clusters: Clusters, hidden: Collection[int] = ()) -> list[Block]:
    space = clusters.space

    def table(label: int, profile: ClusterProfile) -> TableBlock:
        rows = [
            [_mark(t), _figure(space, t, t.inside), _figure(space, t, t.outside)]
            for t in profile.marks
        ] or [["near the others' average in every column", "", ""]]
        if label in hidden:
            rows = [[TOO_FEW, "", ""]]
        elif hidden and len(space) - profile.rows < FEWEST_ROWS:
            rows = [[mark, here, TOO_FEW] for mark, here, _ in rows]
        size = f"{counted(profile.rows, 'row')} ({profile.rows / len(space):.0%})"
        return TableBlock(
            ["marked by", "here", "elsewhere"], rows, "<>>", f"Cluster {label}: {size}"
        )

    several = len(clusters.profiles) > 1
    return [table(*pair) for pair in enumerate(clusters.profiles, 1)] if several else []


def _mark(trait: Trait) -> str:
    if trait.level is not None:
        return f"{trait.column} = {trait.level}"
    return f"{'high' if trait.inside > trait.outside else 'low'} {trait.column}"


def _figure(space: FeatureSpace, trait: Trait, value: float) -> str:
    return space.layout.text(trait.column, value) if trait.level is None else f"{value:.0%}"


def _typical(clusters: Clusters, hidden: Collection[int]) -> TableBlock:
    def cell(label: int, trait: Trait) -> str:
        if label in hidden:
            return TOO_FEW
        figure = _figure(clusters.space, trait, trait.inside)
        return figure if trait.level is None else f"{trait.level} ({figure})"

    columns = zip(*(profile.typical for profile in clusters.profiles), strict=True)
    rows = [[traits[0].column, *map(cell, count(1), traits)] for traits in columns]
    header = ["column", *(f"cluster {i + 1}" for i in range(len(clusters.profiles)))]
    return TableBlock(
        header, rows, "<" + ">" * len(clusters.profiles), "Means and commonest levels"
    )


def _pictures(clusters: Clusters) -> list[Block]:
    space, names = clusters.space, _telling_numbers(clusters)
    rows = drawn_rows(space, np.unique(clusters.labels, return_index=True)[1])
    pictures: list[Block] = []
    if len(names) == 1:
        pictures.append(_histogram(clusters, names[0]))
    elif names:
        known = complete(space, names[:2], rows)
        plane = DrawnPlane.of_columns(space, names[0], names[1], known)
        pictures.append(_scatter("In the table's own columns", clusters, plane, known))
    if len(names) > 2 or (space.layout.category_names and space.layout.width > 1):
        plane = DrawnPlane.principal(space, space.points(rows))
        if not names:  # rows with the same levels would hide one another
            plane.points[:] += np.random.default_rng(0).normal(0, 0.03, plane.points.shape)
        pictures.append(_scatter("All columns at once", clusters, plane, rows))
    return pictures


def _telling_numbers(clusters: Clusters) -> list[str]:
    """The number columns, starting with the two that together keep the clusters furthest apart."""
    space, sizes = clusters.space, np.bincount(clusters.labels)[1:]
    if len(space.layout.number_names) <= 2:
        return space.layout.number_names
    means = np.array([np.bincount(clusters.labels, z)[1:] / sizes for z in space.standardized.T])
    apart = (means[:, :, None] - means[:, None, :]) ** 2  # columns × clusters × clusters
    first = np.sqrt(apart).sum(axis=(1, 2)).argmax()
    # Roots favour a column that parts the clusters which the first leaves together.
    order = np.argsort(-((apart + apart[first]) ** 0.25).sum(axis=(1, 2)), kind="stable")
    return [space.layout.number_names[j] for j in [first, *order[order != first]]]


def _scatter(title: str, clusters: Clusters, plane: DrawnPlane, rows: Ints) -> Chart:
    space, labels = clusters.space, clusters.labels[rows]
    x, y = map(space.layout.shown, plane.names, plane.points.T)
    lines = np.array([f"row {line}" for line in space.table.lines.gather(rows)])
    marks = [
        replace(group(x[here], y[here], f"cluster {i + 1}", i), tips=lines[here].tolist())
        for i, here in enumerate(labels == np.unique(clusters.labels)[:, None])
    ]
    return Chart(
        title,
        marks,
        *plane.names,
        plane.note + sample_note(space, rows, plane.columns),
        height=420,
    )


def _histogram(clusters: Clusters, name: str) -> Chart:
    known = complete(clusters.space, [name], np.arange(len(clusters.space)))
    values, labels = clusters.space.column(name)[known], clusters.labels[known]
    edges = np.histogram_bin_edges(values, 50)
    middles = clusters.space.layout.shown(name, (edges[1:] + edges[:-1]) / 2)
    marks = [
        Bars(middles, counts, f"cluster {i + 1}", hue(i))
        for i in range(len(clusters.profiles))
        for counts in [np.histogram(values[labels == i + 1], edges)[0]]
    ]
    return Chart("In the table's own column", marks, name, "rows", stacked=True)
