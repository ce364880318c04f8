"""EM for a Gaussian mixture: each step as it happens, one row's E step, and how many components."""

from copy import deepcopy

import numpy as np
from scipy.stats import multivariate_normal

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import counted
from glassfit.estimators.gaussian_mixture import GaussianMixture
from glassfit.lessons import drawing
from glassfit.lessons.datasets import STREAKS
from glassfit.lessons.frame import Lesson, certified, num, thinned, vector
from glassfit.lessons.own_table import OwnTable
from glassfit.lessons.sample import LessonData
from glassfit.present.report import charts
from glassfit.present.report.page import Block, FramePlayer, Heading, MathBlock, Prose, TableBlock

START, MOST_COMPONENTS = [[-1, 1], [-0.5, -1], [1, 0]], 6
TOLERANCE, MOST_STEPS = 1e-5, 200
SURE = 0.9

CODE = f"""
model = glassfit.GaussianMixture(
    3, tol={TOLERANCE}, max_iter={MOST_STEPS}, means_init={START},
    weights_init=[1 / 3] * 3, precisions_init=[4 * np.eye(2)] * 3,
).fit(X)
print("weights", model.weights_, "mean log-likelihood", model.score(X))"""


def build(table: OwnTable | None) -> Lesson:
    sample = (table.unlabelled() if table else STREAKS).standardised()
    model = GaussianMixture(
        3, tol=TOLERANCE, max_iter=MOST_STEPS, means_init=START,
        weights_init=[1 / 3] * 3, precisions_init=[4 * np.eye(2)] * 3,
    )  # fmt: skip
    stepper = deepcopy(model).set_params(max_iter=0, warm_start=True).fit(sample.X)
    trace = [deepcopy(stepper)]
    for _ in range(model.fit(sample.X).n_iter_):
        trace.append(deepcopy(stepper.set_params(max_iter=1).fit(sample.X)))
    return Lesson(
        task="Find groups that overlap, and say how sure each row's group is.",
        experience=f"{len(sample):,} rows, with no right answers.",
        performance="The log-likelihood: how probable the mixture makes the rows.",
        blocks=[
            sample.about,
            *_steps(sample, trace),
            certified(model.certificate_),
            *_one_row(sample, model),
            *_how_many(sample),
        ],
        code=f"{sample.code}\n{CODE}",
    )


def _ellipse(mean: Floats, covariance: Floats, index: int) -> charts.Mark:
    """Two standard deviations out."""
    angles = np.linspace(0, 2 * np.pi, 41)
    x, y = mean[:, None] + 2 * np.linalg.cholesky(covariance) @ [np.cos(angles), np.sin(angles)]
    return charts.Polyline(x, y, colour=charts.PALETTE[index])


def _picture(X: Floats, model: GaussianMixture) -> list[charts.Mark]:
    shares = model.predict_proba(X)
    sure, labels = shares.max(axis=1) >= SURE, shares.argmax(axis=1)
    x, y = X[~sure].T
    doubtful = charts.Dots(x, y, "in doubt", charts.GREY, symbol="x", size=6)
    marks: list[charts.Mark] = [doubtful]
    for k, shape in enumerate(zip(model.means_, model.covariances_, strict=True)):
        own = drawing.dots(X[sure & (labels == k)], f"group {k + 1}", k, size=6)
        marks += [own, _ellipse(*shape, k)]
    return marks


def _steps(sample: LessonData, trace: list[GaussianMixture]) -> list[Block]:
    X, steps = sample.X, thinned(len(trace), 24)
    scores = [model.score(X) for model in trace]
    doubts = [np.count_nonzero(trace[s].predict_proba(X).max(axis=1) < SURE) for s in steps]
    plane = drawing.Plane.around(X, sample.features, margin=0.15)
    note = f"In doubt: no group has {SURE:.0%} of the row. Rings are two standard deviations out."
    frames = [_picture(X, trace[s]) for s in steps]
    views = [
        plane.chart("The groups and their rows", [], frames, square=True, note=note),
        drawing.progress("The likelihood", scores, steps, "step", "mean log-likelihood"),
    ]
    captions = [
        f"Step {s}: the mean log-likelihood is {num(scores[s])}, with "
        f"{counted(int(n), 'row')} in doubt."
        for s, n in zip(steps, doubts, strict=True)
    ]
    skips = " The slider skips some of the later ones." if len(steps) < len(trace) else ""
    return [
        Heading("Guess, refit, repeat"),
        Prose(
            "Suppose each row came from one of three Gaussians. If we knew which, fitting them "
            "would be easy; if we knew the Gaussians, telling which would be. EM takes turns. The "
            "E step shares each row among the groups, by how well each explains it. The M step "
            "refits each group to its shares. Unlike k-means, a group has a size and a shape, and "
            "no row has to choose."
        ),
        MathBlock(
            "E:  rₖ = wₖ·N(x | μₖ, Σₖ) / Σⱼ wⱼ·N(x | μⱼ, Σⱼ)\n"
            "M:  wₖ = mean of rₖ;  μₖ, Σₖ = mean and covariance, weighted by rₖ"
        ),
        FramePlayer("Step", captions, views),
        Prose(
            f"No step can lower the likelihood. From three round groups, put down without a look "
            f"at the rows, it goes from {num(scores[0])} to {num(scores[-1])} in "
            f"{counted(len(trace) - 1, 'step')}.{skips}"
        ),
    ]


def _one_row(sample: LessonData, model: GaussianMixture) -> list[Block]:
    row = sample.X[model.predict_proba(sample.X).max(axis=1).argmin()]
    shapes = zip(model.means_, model.covariances_, strict=True)
    heights = np.array([multivariate_normal.pdf(row, *shape) for shape in shapes])
    products = model.weights_ * heights
    columns = np.c_[model.weights_, heights, products, model.predict_proba([row])[0]]
    rows = [
        [str(k), vector(mean), *(num(value, 3) for value in figures)]
        for k, (mean, figures) in enumerate(zip(model.means_, columns, strict=True), 1)
    ]
    return [
        Heading("One row's E step"),
        Prose(
            f"The row that the final mixture is least sure of lies at {vector(row)}. Multiply each "
            "group's weight by its density there, and divide by the sum of those products, "
            f"{num(products.sum(), 3)}."
        ),
        TableBlock(["group", "mean μ", "weight w", "density N", "w·N", "share r"], rows, ">" * 6),
    ]


def _how_many(sample: LessonData) -> list[Block]:
    X, counts = sample.X, range(1, min(MOST_COMPONENTS, len(sample) // 2) + 1)
    models = [GaussianMixture(k, n_init=3, random_state=0).fit(X) for k in counts]
    bics = [model.bic(X) for model in models]
    best = int(np.argmin(bics))
    rows = [[str(m.n_components), num(m.score(X)), num(m.bic(X))] for m in models]
    curve = charts.Polyline(counts, bics, dots=True)
    marks: list[charts.Mark] = [curve, drawing.marked((counts[best], bics[best]))]
    return [
        Heading("How many groups?"),
        Prose(
            "At their best, more groups always fit the rows more closely, though EM may stop short "
            "of that best. So the likelihood cannot choose. "
            f"BIC charges for each number that is fitted. Of 1 to {counts[-1]} groups, it is "
            f"lowest here for {counts[best]}. A skewed cloud also takes several Gaussians, which "
            "is why glassfit cluster looks for a dip in density between them as well."
        ),
        MathBlock("BIC = parameters·log n − 2·log-likelihood"),
        charts.Chart(
            "Lower is better", marks, charts.ChartAxis("groups", least_step=1), "BIC", height=260
        ),
        TableBlock(["groups", "mean log-likelihood", "BIC"], rows, ">>>", marked=best),
    ]
