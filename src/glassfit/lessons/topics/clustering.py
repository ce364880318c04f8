"""Without labels: k-means moving its centres, a density as its bandwidth grows, and denoising."""

from dataclasses import replace

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.estimators.density import KernelDensity
from glassfit.estimators.kmeans import KMeans
from glassfit.lessons import drawing
from glassfit.lessons.datasets import BLOBS
from glassfit.lessons.frame import Lesson, abridged, certified, num, thinned, vector
from glassfit.lessons.own_table import OwnTable
from glassfit.lessons.sample import LessonData
from glassfit.numerics.distances import squared_distances
from glassfit.present.report import charts
from glassfit.present.report.page import Block, FramePlayer, Heading, MathBlock, Prose, TableBlock

CLUSTERS, NOISE = 3, 0.5

CODE = """
kmeans = glassfit.KMeans({k}, init=np.unique(X, axis=0)[:{k}]).fit(X)
print("inertia", kmeans.inertia_)

density = glassfit.KernelDensity().fit(X)
noisy = X[:60] + np.random.default_rng(0).normal(0, {noise}, X[:60].shape)
restored = density.denoise(noisy, noise={noise})
print("bandwidth", density.bandwidth_)
print("mean log density", density.score_samples(restored).mean())"""


def build(table: OwnTable | None) -> Lesson:
    sample = (table.unlabelled() if table else BLOBS).standardised()
    starts = np.unique(sample.X, axis=0)[:CLUSTERS]  # huddled at the left, so that they must travel
    density = KernelDensity().fit(sample.X)
    plane = drawing.Plane.around(sample.X, sample.features, 80, margin=0.15)
    return Lesson(
        task="Group the rows, say where rows are likely, and repair noisy ones.",
        experience=f"{len(sample):,} rows, with no right answers.",
        performance="Squared distance to the nearest centre; the likelihood of unseen rows.",
        blocks=[
            sample.about,
            *_kmeans(sample, starts, plane),
            *_bandwidths(sample, density, plane),
            *_denoising(sample, density, plane),
        ],
        code=f"{sample.code}\n" + CODE.format(k=len(starts), noise=NOISE),
    )


def _kmeans(sample: LessonData, starts: Floats, plane: drawing.Plane) -> list[Block]:
    model = KMeans(len(starts), init=starts, trace=True).fit(sample.X)
    distances = np.array([squared_distances(sample.X, centres) for centres in model.trace_])
    labels, inertia = distances.argmin(axis=2), distances.min(axis=2).sum(axis=1)
    steps, frames = thinned(len(inertia), 30), []
    for step in steps:
        frame = []
        for k, path in enumerate(model.trace_[: step + 1].swapaxes(0, 1)):
            frame += [
                drawing.dots(sample.X[labels[step] == k], f"cluster {k + 1}", k),
                drawing.trail(path),
                drawing.marked(path[-1], symbol="star"),
            ]
        frames.append(frame)
    views = [
        plane.chart("The centres and their rows", [], frames, square=True),
        drawing.progress("The inertia", inertia, steps, "step", "inertia"),
    ]
    header = ["step", *(f"centre {k + 1}" for k in range(len(starts))), "inertia"]
    rows = [
        [str(s), *map(vector, centres), num(inertia[s])] for s, centres in enumerate(model.trace_)
    ]
    return [
        Heading("k-means"),
        Prose(
            f"Put down {len(starts)} centres; here they start badly on purpose. Give each row to "
            "its nearest centre, move each centre to the mean of its rows, and repeat. Neither "
            "move can raise the inertia, so this ends, though another start might end somewhere "
            "better."
        ),
        MathBlock("inertia = Σ ‖x − nearest centre‖²"),
        FramePlayer("Step", [f"Step {s}: the inertia is {num(inertia[s])}." for s in steps], views),
        TableBlock(header, abridged(rows), ">" * len(header)),
        certified(model.certificate_),
    ]


def _ground(density: KernelDensity, plane: drawing.Plane) -> charts.Mark:
    return plane.shaded(np.exp(density.score_samples(plane.grid)))


def _held_out(X: Floats, bandwidth: float) -> float:
    """The mean log density of each fifth of the rows, by an estimate made from the rest."""
    fold = np.arange(len(X)) % 5
    model = KernelDensity(bandwidth=bandwidth)
    return sum(model.fit(X[fold != k]).score(X[fold == k]) for k in np.unique(fold)) / len(X)


def _bandwidths(sample: LessonData, chosen: KernelDensity, plane: drawing.Plane) -> list[Block]:
    widths = np.geomspace(0.05, 1.5, 18)
    scores = [_held_out(sample.X, h) for h in widths]
    grounds = [[_ground(KernelDensity(bandwidth=h).fit(sample.X), plane)] for h in widths]
    rows = replace(drawing.dots(sample.X, "", 0, size=3), colour=charts.INK)
    curve, steps = charts.Polyline(widths, scores), range(len(widths))
    x = charts.ChartAxis("bandwidth h (log scale)", kind="log", ticks=[0.05, 0.1, 0.2, 0.5, 1])
    views = [
        plane.chart("The density", [rows], grounds, square=True),
        drawing.followed("How well it foresees unseen rows", [curve], steps, x, "mean log density"),
    ]
    captions = [
        f"h = {num(h, 2)}: unseen rows have a mean log density of {num(s, 3)}."
        for h, s in zip(widths, scores, strict=True)
    ]
    return [
        Heading("Density"),
        Prose(
            "Put a Gaussian bell of width h on every row, and average them. Narrow bells only "
            "remember the rows, and wide ones blur the groups together. The best h makes unseen "
            "rows most likely. Leaving out one row at a time, glassfit picks "
            f"{vector(chosen.bandwidth_)} for the two columns."
        ),
        MathBlock("p(x) = mean of exp(−‖x − row‖² / 2h²) / 2πh²"),
        FramePlayer("Bandwidth", captions, views),
    ]


def _denoising(sample: LessonData, density: KernelDensity, plane: drawing.Plane) -> list[Block]:
    clean = sample.X[:60]
    noisy = clean + np.random.default_rng(0).normal(0, NOISE, clean.shape)
    climb = density.denoise_steps(noisy, NOISE)
    climb = np.concatenate([climb[:-1][:10], climb[-1:]])  # the rest is too slight to see
    steps, heights = range(len(climb)), [density.score_samples(at).mean() for at in climb]
    frames: drawing.Frames = [
        [
            drawing.segments(noisy, climb[step], colour=charts.INK),
            drawing.dots(climb[step], "restored", 1),
        ]
        for step in steps
    ]
    fixed = [
        _ground(density, plane),
        replace(drawing.dots(noisy, "noisy", 0), symbol="circle-open", colour=charts.INK),
    ]
    captions = [f"Step {s}: the mean log density is {num(heights[s], 3)}." for s in steps[:-1]]
    captions.append(f"At the top, the mean log density is {num(heights[-1], 3)}.")
    views = [
        plane.chart("Climbing the density", fixed, frames, square=True),
        drawing.progress("How likely the points are", heights, steps, "step", "mean log density"),
    ]
    return [
        Heading("Restoring noisy points"),
        Prose(
            f"Shake {len(noisy)} rows with noise of standard deviation σ = {NOISE}. The best "
            "guess at a clean point is near the noisy one x̃, and also somewhere that rows are "
            f"likely. Climbing to it takes the mean log density from {num(heights[0], 3)} to "
            f"{num(heights[-1], 3)}."
        ),
        MathBlock("choose x to maximise  p(x)·exp(−‖x̃ − x‖² / 2σ²)"),
        FramePlayer("Step", captions, views),
    ]
