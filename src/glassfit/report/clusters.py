"""A table's clusters: in words, as a page, and as JSON."""

from dataclasses import asdict
from typing import Any

import numpy as np

from glassfit.explore.clusters import Clusters
from glassfit.explore.profiles import Profile, Trait
from glassfit.explore.space import Space
from glassfit.numerics.arrays import Ints
from glassfit.report.charts import GREY, PALETTE, RED, Chart, axis, bars, group
from glassfit.report.exploring import (
    Plane,
    drawn_rows,
    sample_note,
    scope,
    table_name,
    value_text,
)
from glassfit.report.page import Block, Callout, Folded, Heading, Page, Prose, Row, Table, callouts


def summary(clusters: Clusters) -> list[Block]:
    return [Prose(f"{_verdict(clusters)} {scope(clusters.space)}"), *_marks(clusters)]


def page(clusters: Clusters) -> Page:
    tables = _marks(clusters)
    marks: list[Block] = [Heading("What marks each cluster"), Row(tables)] if tables else []
    blocks = [
        *callouts(clusters.findings),
        Row(_pictures(clusters)),
        *marks,
        Heading("Column by column"),
        _typical(clusters),
        Heading("How the clusters were found"),
        *_method(clusters),
    ]
    title = f"Clusters in {table_name(clusters.space)}"
    return Page(title, blocks, lead=_verdict(clusters), kind="Cluster report")


def record(clusters: Clusters) -> dict[str, Any]:
    space = clusters.space

    def trait(trait: Trait) -> dict[str, Any]:
        sides = {"inside": trait.inside, "outside": trait.outside}
        if space.is_date(trait.column):
            dates = {side: value_text(space, trait.column, days) for side, days in sides.items()}
            return asdict(trait) | dates
        return asdict(trait)

    return {
        "rows": len(space),
        "features": space.frame.columns,
        "clusters": len(clusters.profiles),
        "clear": clusters.clear,
        "profiles": [
            {"cluster": label, "rows": profile.rows, "marks": list(map(trait, profile.marks))}
            for label, profile in enumerate(clusters.profiles, 1)
        ],
        "certificate": asdict(clusters.certificate),
    }


def _verdict(clusters: Clusters) -> str:
    count, rows = len(clusters.profiles), f"{len(clusters.space):,} rows"
    if clusters.clear:
        return f"There are {count} clusters in the {rows}, with gaps between them."
    if count > 1:
        return f"The {rows} are cut into {count} clusters as asked, not all with gaps between them."
    if max(clusters.search.values()) > 1:
        return f"The {rows} are in one cluster as asked."
    return f"There is no clear structure in the {rows}."


def _marks(clusters: Clusters) -> list[Block]:
    space = clusters.space

    def table(label: int, profile: Profile) -> Table:
        rows = [
            [_mark(t), _figure(space, t, t.inside), _figure(space, t, t.outside)]
            for t in profile.marks
        ] or [["near the others' average in every column", "", ""]]
        size = f"{profile.rows:,} row{'s' * (profile.rows > 1)} ({profile.rows / len(space):.0%})"
        return Table(["marked by", "here", "elsewhere"], rows, "<>>", f"Cluster {label}: {size}")

    several = len(clusters.profiles) > 1
    return [table(*pair) for pair in enumerate(clusters.profiles, 1)] if several else []


def _mark(trait: Trait) -> str:
    if trait.level is not None:
        return f"{trait.column} = {trait.level}"
    return f"{'high' if trait.inside > trait.outside else 'low'} {trait.column}"


def _figure(space: Space, trait: Trait, value: float) -> str:
    return value_text(space, trait.column, value) if trait.level is None else f"{value:.0%}"


def _typical(clusters: Clusters) -> Table:
    def cell(trait: Trait) -> str:
        figure = _figure(clusters.space, trait, trait.inside)
        return figure if trait.level is None else f"{trait.level} ({figure})"

    columns = zip(*(profile.typical for profile in clusters.profiles), strict=True)
    rows = [[traits[0].column, *map(cell, traits)] for traits in columns]
    header = ["column", *(f"cluster {i + 1}" for i in range(len(clusters.profiles)))]
    return Table(header, rows, "<" + ">" * len(clusters.profiles), "Means and commonest levels")


def _pictures(clusters: Clusters) -> list[Block]:
    space, names = clusters.space, _telling_numbers(clusters)
    rows = drawn_rows(space, np.unique(clusters.labels, return_index=True)[1])
    pictures: list[Block] = []
    if len(names) == 1:
        pictures.append(_histogram(clusters, names[0]))
    elif names:
        plane = Plane.of_columns(space, names[0], names[1], rows)
        pictures.append(_scatter("In the table's own columns", clusters, plane, rows))
    if len(names) > 2 or (space.category_names and space.width > 1):
        plane = Plane.principal(space, space.points(rows))
        if not names:  # rows with the same levels would hide one another
            plane.points[:] += np.random.default_rng(0).normal(0, 0.03, plane.points.shape)
        pictures.append(_scatter("All columns at once", clusters, plane, rows))
    return pictures


def _telling_numbers(clusters: Clusters) -> list[str]:
    """The number columns, starting with the two that together keep the clusters furthest apart."""
    space, sizes = clusters.space, np.bincount(clusters.labels)[1:]
    if len(space.number_names) <= 2:
        return space.number_names
    means = np.array([np.bincount(clusters.labels, z)[1:] / sizes for z in space.standardized.T])
    apart = (means[:, :, None] - means[:, None, :]) ** 2  # columns × clusters × clusters
    first = np.sqrt(apart).sum(axis=(1, 2)).argmax()
    # Roots favour a column that parts the clusters which the first leaves together.
    order = np.argsort(-((apart + apart[first]) ** 0.25).sum(axis=(1, 2)), kind="stable")
    return [space.number_names[j] for j in [first, *order[order != first]]]


def _scatter(title: str, clusters: Clusters, plane: Plane, rows: Ints) -> Chart:
    space, labels = clusters.space, clusters.labels[rows]
    x, y = map(space.shown, plane.names, plane.points.T)
    lines = np.array([f"row {line}" for line in space.table.lines.gather(rows)])
    traces = [
        group(x[here], y[here], f"cluster {i + 1}", i, text=lines[here])
        for i, here in enumerate(labels == np.unique(labels)[:, None])
    ]
    return Chart(title, traces, *plane.names, plane.note + sample_note(space, rows), height=420)


def _histogram(clusters: Clusters, name: str) -> Chart:
    values = clusters.space.column(name)
    edges = np.histogram_bin_edges(values, 50)
    middles = clusters.space.shown(name, (edges[1:] + edges[:-1]) / 2)
    traces = [
        bars(middles, counts, f"cluster {i + 1}", PALETTE[i % len(PALETTE)])
        for i in range(len(clusters.profiles))
        for counts in [np.histogram(values[clusters.labels == i + 1], edges)[0]]
    ]
    return Chart("In the table's own column", traces, name, "rows", layout={"barmode": "stack"})


def _method(clusters: Clusters) -> list[Block]:
    method = (
        "Numbers are standardised, and two levels of a category are one standard deviation apart. "
        "k-means cuts the rows into pieces, and pieces with no gap between them are joined again. "
        "A gap is a stretch at most half as dense as either side, by more than chance. "
        "Unless a number is asked for, the cut that leaves the most groups is kept."
    )
    pieces, groups = zip(*clusters.search.items(), strict=True)
    kept = [RED if k == clusters.pieces else GREY for k in pieces]
    chart = Chart(
        "Groups left after joining",
        [bars(list(map(str, pieces)), groups, colour=kept)],
        x=axis("pieces cut by k-means", type="category"),
        y=axis("groups", dtick=1 + max(groups) // 8),
        note="Very small pieces cannot show a gap, so the count falls off to the right.",
        height=260,
    )
    proof = Callout(f"k-means with k = {clusters.pieces}", clusters.certificate.claim)
    return [
        Prose(scope(clusters.space)),
        Prose(method),
        proof,
        Folded("Every cut that was tried", [chart]),
    ]
