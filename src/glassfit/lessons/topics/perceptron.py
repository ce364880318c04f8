"""The perceptron: each update and the mistake bound, then XOR without and with the feature x₁x₂."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import counted
from glassfit.estimators.perceptron import Perceptron
from glassfit.lessons import drawing
from glassfit.lessons.datasets import SEPARABLE_IRIS, XOR
from glassfit.lessons.frame import MOST_FRAMES, Lesson, abridged, certified, num, vector
from glassfit.lessons.own_table import OwnTable
from glassfit.lessons.sample import LessonData
from glassfit.present.report import charts
from glassfit.present.report.page import Block, FramePlayer, Heading, MathBlock, Prose, TableBlock

PASSES = 100
STRETCHES = 200  # into which a long run is cut for drawing

CODE = f"""
model = glassfit.Perceptron(textbook=True, pocket=False, max_iter={PASSES}, trace=True).fit(X, y)
print("updates", model.n_updates_, "w", model.trace_.coef[-1], model.trace_.intercept[-1])

corners, xor = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]
lifted = np.c_[corners, corners.prod(axis=1)]
print("updates for XOR", glassfit.Perceptron(textbook=True).fit(lifted, xor).n_updates_)"""


def _plain(X: Floats) -> Floats:
    return np.column_stack([X, np.ones(len(X))])


def _with_product(X: Floats) -> Floats:
    return _plain(np.c_[X, X.prod(axis=1)])


@dataclass(frozen=True)
class PerceptronDemo:
    """`weights[u]` are those after u updates, when `wrong[u]` rows are misclassified."""

    sample: LessonData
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


def _run(sample: LessonData, phi: Callable[[Floats], Floats] = _plain) -> PerceptronDemo:
    Z, positive = phi(sample.X), sample.codes == 1
    model = Perceptron(textbook=True, pocket=False, max_iter=PASSES, trace=True)
    model.fit(Z[:, :-1], sample.y)
    updated = np.c_[model.trace_.coef[:, 0], model.trace_.intercept]
    weights = np.vstack([np.zeros(Z.shape[1]), updated])
    wrong = [int(np.count_nonzero((Z[:, :-1] @ w[:-1] + w[-1] >= 0) != positive)) for w in weights]
    return PerceptronDemo(sample, phi, model, weights, wrong)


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
            MathBlock(
                "φ(x) = (x₁, x₂, 1)\nŷ = +1 if w·φ(x) ≥ 0, else −1\nif ŷ ≠ y:  w ← w + y·φ(x)"
            ),
            *_updates(run),
            _blackboard(run),
            *_bound(run),
            *_xor(),
        ],
        code=f"{sample.code}\n{CODE}",
    )


def _updates(run: PerceptronDemo) -> list[Block]:
    """The slider never skips an update, so it may not reach the last."""
    steps, total = list(range(min(len(run.weights), MOST_FRAMES + 1))), run.model.n_updates_
    captions = [
        f"Update {u} of {total:,}: w = {vector(run.weights[u])}. Rows wrong: {run.wrong[u]:,}."
        for u in steps
    ]
    wrong = run.wrong[: len(steps)]
    curves = [
        charts.Polyline(steps, wrong, "this line"),
        charts.guide(steps, np.minimum.accumulate(wrong), "best so far"),
    ]
    views = [
        run.chart("The line", steps),
        drawing.followed("The mistakes", curves, steps, "updates", "rows wrong"),
    ]
    player = FramePlayer("Update", captions, views, start=1)
    return [player] if steps[-1] == total else [player, *_whole(run, steps[-1])]


def _whole(run: PerceptronDemo, shown: int) -> list[Block]:
    """The least and the most of each stretch: a sample of the updates would hide the swings."""
    wrong, total = np.array(run.wrong), run.model.n_updates_
    stretches = np.array_split(np.arange(len(wrong)), min(STRETCHES, len(wrong)))
    turns = [at[[wrong[at].argmin(), wrong[at].argmax()]] for at in stretches]
    drawn = np.unique([0, total, *np.concatenate(turns)])
    curves = [
        charts.Polyline(drawn, wrong[drawn], "this line", width=1),
        charts.guide(drawn, np.minimum.accumulate(wrong)[drawn], "best so far"),
    ]
    late = wrong[-max(len(wrong) // 10, 10) :]
    ending = (
        f"It has not settled: over the last {len(late):,}, the number of rows wrong moves between "
        f"{late.min():,} and {late.max():,}."
        if wrong[-1]
        else "After the last, no row is wrong."
    )
    y = charts.ChartAxis("rows wrong", from_zero=True)
    return [
        Prose(f"The slider shows the first {shown} of the {total:,} updates. {ending}"),
        charts.Chart("The whole run", curves, "updates", y, height=300),
    ]


def _blackboard(run: PerceptronDemo) -> TableBlock:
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
    return TableBlock(
        ["update", "φ(x) of the mistake", "y", "w·φ(x)", "new w"], abridged(rows), ">" * 5
    )


def _bound(run: PerceptronDemo) -> list[Block]:
    certificate, updates = run.model.certificate_, counted(run.model.n_updates_, "update")
    bound, outcome = "", f"This run ended after {updates}."
    if certificate.margin and certificate.mistake_bound:
        radius = np.linalg.norm(run.phi(run.sample.X), axis=1).max()
        bound = (
            f" = ({num(radius)} / {num(certificate.margin)})² = {num(certificate.mistake_bound)}"
        )
    if run.wrong[-1]:
        why = "There is such a line, but" if bound else "No such line was found for these rows, so"
        outcome = (
            f"{why} the run was stopped after {PASSES} passes and {updates}. Its last line gets "
            f"{counted(run.wrong[-1], 'row')} wrong. The best on the way, after update "
            f"{np.argmin(run.wrong):,}, got {min(run.wrong):,} wrong."
        )
    return [
        Heading("How long can it take?"),
        Prose(
            "If some line separates the classes with a margin γ to spare, and no φ(x) is longer "
            f"than R, the updates must end, in whatever order the rows come. {outcome}"
        ),
        MathBlock(f"updates ≤ (R / γ)²{bound}"),
        certified(certificate),
    ]


def _xor() -> list[Block]:
    plain, lifted = _run(XOR), _run(XOR, _with_product)
    end = lifted.model.n_updates_
    steps = list(range(end + 9))
    captions = [
        f"Update {u}: w = {vector(plain.weights[u])} and {vector(lifted.weights[min(u, end)])}. "
        f"Rows wrong: {plain.wrong[u]} without x₁x₂, and {lifted.wrong[min(u, end)]} with it."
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
            f"passes it still gets {plain.wrong[-1]} of the 4 wrong. Add the product x₁x₂ to φ, "
            "and a flat cut in that larger space is a curve in this one. The same rule then "
            f"settles after {end} updates, at w = {vector(lifted.weights[-1])}. A point exactly on "
            "the boundary counts as true."
        ),
        FramePlayer("Update", captions, views, start=1),
    ]
