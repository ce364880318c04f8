"""Nearest neighbours: one query's ranked distances and vote, and the whole model as k grows."""

from collections.abc import Iterable, Sequence

import numpy as np

from glassfit.core.arrays import Array, Floats
from glassfit.estimators.knn import KNeighborsClassifier, KNeighborsRegressor
from glassfit.lessons import drawing
from glassfit.lessons.datasets import IRIS
from glassfit.lessons.frame import Lesson, num, vector
from glassfit.lessons.own_table import OwnTable
from glassfit.lessons.sample import LessonData
from glassfit.present.report import charts
from glassfit.present.report.page import Block, FramePlayer, Heading, MathBlock, Prose, TableBlock

KS = [*range(1, 11), 12, 15, 20, 25, 30, 40, 50]
MOST_LISTED = 25
Model = KNeighborsClassifier | KNeighborsRegressor
TIED_VOTE = (
    " If classes tie in the vote, the one with the nearest row wins; if those are equally near, "
    "the first by name."
)

CODE = """
model = glassfit.{kind}(n_neighbors={k}).fit(X, y)
query = [{query}]
print("distances", model.kneighbors(query)[0], "prediction", model.predict(query))"""


def build(table: OwnTable | None) -> Lesson:
    if table is None:
        sample = IRIS  # both columns are in centimetres
    elif table.has_classes:
        sample = table.classification(2).standardised().on_plane()
    else:
        sample = table.regression()
    kind = KNeighborsClassifier if sample.has_classes else KNeighborsRegressor
    ks = [k for k in KS if k <= len(sample)]
    models: list[Model] = [kind(k).fit(sample.X, sample.y) for k in ks]
    worked = 4 if len(sample) > 10 else 2  # k = 5 or 3
    query = _query(sample, models[worked])
    captions = [f"k = {model.n_neighbors}: {_answer(sample, model, query)}" for model in models]
    views = [_model_chart(sample, models, query), _distance_chart(sample, models, query)]
    return Lesson(
        task=f"Predict {sample.target} for a new row, the query.",
        experience=f"{len(sample):,} rows, which are simply remembered.",
        performance=f"{'Accuracy' if sample.has_classes else 'Squared error'} on new rows.",
        blocks=[
            sample.about,
            Heading("Ask the neighbours"),
            Prose(
                "Measure the distance from the query to every known row, and keep the k nearest. "
                "They vote on a class, or are averaged for a number. With k = 1 the prediction "
                "follows every stray row. A larger k smooths that away, and in the end the detail "
                "too."
            ),
            MathBlock("distance(q, x) = √Σ(qⱼ − xⱼ)²"),
            FramePlayer("k", captions, views),
            *_worked(sample, models[worked], query),
        ],
        code=f"{sample.code}\n"
        + CODE.format(kind=kind.__name__, k=ks[worked], query=query.tolist()),
    )


def _query(sample: LessonData, model: Model) -> Floats:
    """A round-numbered place near a row, with few ties and, among classes, a close vote."""
    spread = sample.X.std(axis=0)
    offsets = np.random.default_rng(0).normal(0, 0.2 * spread, sample.X.shape)
    places: Floats = np.round(sample.X + offsets, 1 - int(np.floor(np.log10(spread[0] / 2))))
    distances = model.kneighbors(places, model.n_neighbors + 1)[0]
    ties = np.isclose(distances[:, 1:], distances[:, :-1], rtol=0.01).sum(axis=1)
    last_is_shared = np.isclose(distances[:, -1], distances[:, -2], rtol=0.01)
    if isinstance(model, KNeighborsClassifier):
        dullness = model.predict_proba(places).max(axis=1)
    else:
        dullness = np.abs(places - np.median(places))[:, 0] / spread
    return np.asarray(places[np.argmin(dullness + ties / 10 + last_is_shared)])


def _answer(sample: LessonData, model: Model, query: Floats) -> str:
    prediction = model.predict([query])[0]
    if not isinstance(model, KNeighborsClassifier):
        return f"the neighbours' mean {sample.target} is {num(prediction)}."
    votes = model.predict_proba([query])[0] * model.n_neighbors
    counts = zip(sample.classes, votes, strict=True)
    tally = ", ".join(f"{num(count, 3)} for {name}" for name, count in counts if count)
    if np.isclose(votes, votes.max()).sum() > 1:
        return (
            f"the vote is {tally}. Of the tied classes, {prediction} has the nearest row and wins."
        )
    return f"the vote is {tally}, so the prediction is {prediction}."


def _model_chart(sample: LessonData, models: Sequence[Model], query: Floats) -> charts.Chart:
    nearest = [model.kneighbors([query])[1][0] for model in models]
    if sample.has_classes:
        plane = drawing.Plane.around(sample.X, sample.features, cells=140)
        frames = [
            [
                plane.regions(
                    np.searchsorted(sample.classes, model.predict(plane.grid)), len(sample.classes)
                ),
                drawing.segments(query, sample.X[rows], colour=charts.INK),
                drawing.marked(query, "query", "star"),
            ]
            for model, rows in zip(models, nearest, strict=True)
        ]
        return plane.chart(
            "The prediction everywhere", drawing.classes(sample), frames, square=True
        )
    known = np.c_[sample.X, sample.y]
    plane = drawing.Plane.around(known, [*sample.features, sample.target], cells=400)
    frames = [
        [
            charts.Polyline(plane.x, model.predict(plane.x[:, None]), "prediction", charts.INK),
            drawing.dots(known[rows], "neighbours", 1, size=12),
            drawing.marked(np.r_[query, model.predict([query])], "query", "star"),
        ]
        for model, rows in zip(models, nearest, strict=True)
    ]
    return plane.chart("The prediction everywhere", [drawing.dots(known, "", 0)], frames)


def _distance_chart(sample: LessonData, models: Sequence[Model], query: Floats) -> charts.Chart:
    distances, rows = (part[0] for part in models[-1].kneighbors([query]))
    ranks = np.arange(1, len(rows) + 1)
    groups = sample.codes[rows] if sample.has_classes else np.ones(len(rows), dtype=int)
    marks = [
        charts.group(ranks[groups == g], distances[groups == g], "", g) for g in np.unique(groups)
    ]
    top = drawing.span(distances)[1]
    frames = [
        [charts.band([0.5, m.n_neighbors + 0.5], [0, 0], [top, top], "the k nearest", charts.GREY)]
        for m in models
    ]
    x, y = (
        charts.ChartAxis("rank", range=[0, len(rows) + 1]),
        charts.ChartAxis("distance", range=[0, top]),
    )
    return charts.Chart(
        "Rows by distance from the query", marks, x, y, height=drawing.TALL, frames=frames
    )


def _worked(sample: LessonData, model: Model, query: Floats) -> list[Block]:
    k = model.n_neighbors
    distances, nearest = (part[0] for part in model.kneighbors([query], len(sample)))
    closer, reached = (
        int(np.searchsorted(distances, distances[k - 1], s)) for s in ("left", "right")
    )
    listed = min(max(k + 3, reached), MOST_LISTED)
    shown = str if sample.has_classes else num
    rows = [
        [str(rank), *map(num, sample.X[row]), num(distance), shown(sample.y[row])]
        for rank, (distance, row) in enumerate(zip(distances, nearest[:listed], strict=False), 1)
    ]
    header = ["rank", *sample.features, "distance", sample.target]
    squares = " + ".join(f"({num(gap)})²" for gap in query - sample.X[nearest[0]])
    sure, tied = np.split(sample.y[nearest[:reached]], [closer if reached > k else k])
    if len(tied):
        counting = (
            f"Ranks {closer + 1} to {reached} are equally far away, so these {len(tied)} rows "
            f"share what is left of the {k} places: each counts as {k - closer}/{len(tied)} of a "
            "row. Then"
        )
    else:
        counting = f"Counting down to rank {k},"
    return [
        Heading(f"The query at {vector(query, 4)}, with k = {k}"),
        MathBlock(f"distance to the nearest row = √({squares}) = {num(distances[0])}"),
        TableBlock(header, rows, ">" * len(header), marked=min(reached, len(rows)) - 1),
        MathBlock(_votes(sure, tied, k) if sample.has_classes else _mean(sure, tied, k)),
        Prose(
            f"{counting} {_answer(sample, model, query)} Rows as far away as the k-th always "
            "share the places that are left, so the order of the table never matters."
            + (TIED_VOTE if sample.has_classes else "")
        ),
    ]


def _mean(sure: Floats, tied: Floats, k: int) -> str:
    """Write the prediction as a sum of the rows that count whole, and those that share places."""
    total, lines, shared = sure.sum(), [], ""
    if len(tied):
        parts = _sum(tied) if len(sure) + len(tied) <= MOST_LISTED else f"{len(tied)} values"
        lines.append(f"sum of the tied rows = {parts} = {num(tied.sum(), 6)}")
        shared = f"{k - len(sure)}/{len(tied)} × ({num(tied.sum(), 6)})"
        total += (k - len(sure)) * tied.mean()
    summed = " + ".join(filter(None, [_sum(sure), shared]))
    return "\n".join([*lines, f"mean = ({summed}) / {k} = {num(total / k)}"])


def _sum(values: Iterable[float]) -> str:
    return " + ".join(num(value, 6) for value in values).replace("+ −", "− ")


def _votes(sure: Array, tied: Array, k: int) -> str:
    lines = []
    for name in np.unique(np.r_[sure, tied]):
        whole, sharing = int(np.sum(sure == name)), int(np.sum(tied == name))
        votes = str(whole)
        if sharing:
            total = whole + sharing * (k - len(sure)) / len(tied)
            votes += f" + {sharing} × {k - len(sure)}/{len(tied)} = {num(total, 3)}"
        lines.append(f"votes for {name} = {votes}")
    return "\n".join(lines)
