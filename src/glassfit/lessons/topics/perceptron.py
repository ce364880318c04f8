"""The perceptron: each update and the mistake bound, then XOR without and with the feature x₁x₂."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from glassfit.lessons import drawing
from glassfit.lessons.datasets import SEPARABLE_IRIS, XOR
from glassfit.lessons.frame import Lesson, abridged, certified, num, thinned, vector
from glassfit.lessons.own_table import OwnTable
from glassfit.lessons.sample import Sample
from glassfit.linear.perceptron.estimator import Perceptron
from glassfit.numerics.arrays import Floats
from glassfit.report import charts
from glassfit.report.page import Block, Formula, Heading, Player, Prose, Table

PASSES = 100

CODE = f"""
model = glassfit.Perceptron(textbook=True, max_iter={PASSES}, trace=True).fit(X, y)
print("updates", model.n_updates_, "w", model.trace_.coef[-1], model.trace_.intercept[-1])

corners, xor = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]
lifted = np.c_[corners, corners.prod(axis=1)]
print("updates for XOR", glassfit.Perceptron(textbook=True).fit(lifted, xor).n_updates_)"""


def _plain(X: Floats) -> Floats:
    return np.column_stack([X, np.ones(len(X))])


def _with_product(X: Floats) -> Floats:
    return _plain(np.c_[X, X.prod(axis=1)])


@dataclass(frozen=True)
class Run:
    """`weights[u]` are those after u updates, when `wrong[u]` rows are misclassified."""

    sample: Sample
    phi: Callable[[Floats], Floats]
    model: Perceptron
    weights: Floats
    wrong: list[int]

    def chart(self, title: str, steps: list[int], margin: float = 0.08) -> charts.Chart:
        plane = drawing.Plane.around(self.sample.X, self.sample.features, 40, margin)
        frames = []
        for step in np.minimum(steps, self.model.n_updates_):
            culprit = self.sample.X[self.model.trace_.rows[step : step + 1]]
            rings = [drawing.marked(row, "next mistake") for row in culprit]
            frames.append([plane.sides(self.phi(plane.grid) @ self.weights[step]), *rings])
        return plane.chart(title, drawing.classes(self.sample), frames)


def _run(sample: Sample, phi: Callable[[Floats], Floats] = _plain) -> Run:
    Z, positive = phi(sample.X), sample.codes == 1
    model = Perceptron(textbook=True, max_iter=PASSES, trace=True).fit(Z[:, :-1], sample.y)
    updated = np.c_[model.trace_.coef[:, 0], model.trace_.intercept]
    weights = np.vstack([np.zeros(Z.shape[1]), updated])
    wrong = [int(np.count_nonzero((Z @ w >= 0) != positive)) for w in weights]
    return Run(sample, phi, model, weights, wrong)


def build(table: OwnTable | None) -> Lesson:
    sample = (
        (table.classification(2, most=2) if table else SEPARABLE_IRIS).standardised().on_plane()
    )
    run, (negative, positive) = _run(sample), sample.classes
    return Lesson(
        task=f"Tell whether {sample.target} is {negative} (−1) or {positive} (+1).",
        experience=f"{len(sample):,} rows of known class, visited in turn.",
        performance="The number of rows on the wrong side of the line.",
        blocks=[
            sample.about,
            Heading("Learning from mistakes"),
            Prose(
                "The weights w draw a line, and start at zero. Go through the rows. Where the line "
                "gets one right, do nothing. Where it gets one wrong, add that row to w if it is "
                "positive, or subtract it if negative, which swings the line in that row's favour."
            ),
            Formula("φ(x) = (x₁, x₂, 1)\nŷ = +1 if w·φ(x) ≥ 0, else −1\nif ŷ ≠ y:  w ← w + y·φ(x)"),
            _updates(run),
            _blackboard(run),
            *_bound(run),
            *_xor(),
        ],
        code=f"{sample.code}\n{CODE}",
    )


def _updates(run: Run) -> Player:
    steps = thinned(len(run.weights))
    bound = run.model.certificate_.mistake_bound
    limit = f" of at most {bound:,.0f}" if bound else ""
    captions = [
        f"Update {u:,}{limit}: w = {vector(run.weights[u])}. Rows wrong: {run.wrong[u]}."
        for u in steps
    ]
    curves = [
        charts.line(steps, np.take(run.wrong, steps), "this line"),
        charts.guide(steps, np.minimum.accumulate(run.wrong)[steps], "best so far"),
    ]
    views = [
        run.chart("The line", steps),
        drawing.followed("The mistakes", curves, range(len(steps)), "updates", "rows wrong"),
    ]
    return Player("Update", captions, views, start=1)


def _blackboard(run: Run) -> Table:
    Z, signs = run.phi(run.sample.X), np.where(run.sample.codes, "+1", "−1")
    rows = [
        [
            f"{u + 1:,}",
            vector(Z[row]),
            signs[row],
            num(Z[row] @ run.weights[u], 3),
            vector(run.weights[u + 1]),
        ]
        for u, row in enumerate(run.model.trace_.rows)
    ]
    return Table(["update", "φ(x) of the mistake", "y", "w·φ(x)", "new w"], abridged(rows), ">" * 5)


def _bound(run: Run) -> list[Block]:
    certificate, updates = run.model.certificate_, run.model.n_updates_
    if certificate.margin and certificate.mistake_bound:
        radius = np.linalg.norm(run.phi(run.sample.X), axis=1).max()
        bound = (
            f" = ({num(radius)} / {num(certificate.margin)})² = {num(certificate.mistake_bound)}"
        )
        outcome = f"This run made {updates:,} updates."
    else:
        bound = ""
        outcome = (
            f"No such line was found for these rows, so the run was stopped after {PASSES} passes "
            f"and {updates:,} updates. The best line on the way got {min(run.wrong):,} rows wrong."
        )
    return [
        Heading("How long can it take?"),
        Prose(
            "If some line separates the classes with a margin γ to spare, and no φ(x) is longer "
            f"than R, the updates must end, in whatever order the rows come. {outcome}"
        ),
        Formula(f"updates ≤ (R / γ)²{bound}"),
        certified(certificate),
    ]


def _xor() -> list[Block]:
    plain, lifted = _run(XOR), _run(XOR, _with_product)
    end = lifted.model.n_updates_
    steps = list(range(end + 9))
    captions = [
        f"Update {u}. Rows wrong: {plain.wrong[u]} without x₁x₂, and {lifted.wrong[min(u, end)]} "
        "with it."
        for u in steps
    ]
    views = [
        plain.chart("φ(x) = (x₁, x₂, 1)", steps, 0.4),
        lifted.chart("φ(x) = (x₁, x₂, x₁x₂, 1)", steps, 0.4),
    ]
    return [
        Heading("XOR needs another feature"),
        Prose(
            f"No line separates XOR's corners, so the weights go round in circles: after {PASSES} "
            f"passes, {plain.wrong[-1]} of the 4 are still wrong. Add the product x₁x₂ to φ, and "
            "a flat cut in that larger space is a curve in this one. The same rule then settles "
            f"after {end} updates, at w = {vector(lifted.weights[-1])}. A point exactly on the "
            "boundary counts as true."
        ),
        Player("Update", captions, views, start=1),
    ]
