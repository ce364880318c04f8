"""Networks: a bump built by hand, a multilayer perceptron in training, and learned filters."""

from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from glassfit.core.arrays import Array
from glassfit.lessons import drawing
from glassfit.lessons.datasets import MOONS
from glassfit.lessons.frame import Lesson, abridged, certified, num, thinned
from glassfit.lessons.own_table import OwnTable
from glassfit.lessons.sample import LessonData
from glassfit.neural.circuit import Circuit
from glassfit.neural.convnet import ConvNetClassifier
from glassfit.neural.mlp import MLPClassifier
from glassfit.neural.network import Network
from glassfit.present.report import charts
from glassfit.present.report.page import Block, FramePlayer, Heading, MathBlock, Prose, TableBlock

UNITS, EPOCHS, LEARNED_DIGITS = 6, 80, 1400

CODE = f"""
mlp = glassfit.MLPClassifier(
    {UNITS}, "tanh", learning_rate="cosine", learning_rate_init=0.05, max_iter={EPOCHS},
    n_iter_no_change={EPOCHS}, early_stopping=False, random_state=1,
).fit(X, y)
print("accuracy", mlp.score(X, y))

from sklearn.datasets import load_digits
digits = load_digits()
images, labels, n = digits.images, digits.target, {LEARNED_DIGITS}
net = glassfit.ConvNetClassifier(9, (), learning_rate_init=0.03, dropout=0, random_state=0)
print("accuracy on new digits", net.fit(images[:n], labels[:n]).score(images[n:], labels[n:]))"""


def build(table: OwnTable | None) -> Lesson:
    sample = (table.classification(2) if table else MOONS).on_plane()
    return Lesson(
        task="Tell a point's class from its position, and then read handwritten digits.",
        experience=f"{len(sample):,} rows, seen once an epoch; then {LEARNED_DIGITS:,} images.",
        performance="Accuracy: the share of rows given the right class.",
        blocks=[*_by_hand(), *_training(sample), *_filters()],
        code=f"{sample.code}\n{CODE}",
    )


def _bump(steepness: float) -> Circuit:
    circuit, k = Circuit(["x₁", "x₂"]), steepness
    for x in circuit.inputs:
        circuit.add(f"rise {x}", {x: k}, -k, "logistic").add(f"fall {x}", {x: -k}, -k, "logistic")
        circuit.add(f"ridge {x}", {f"rise {x}": 1, f"fall {x}": 1}, 1, "identity")
    return circuit.add("bump", {"ridge x₁": 2 * k, "ridge x₂": 2 * k}, 3 * k, "logistic")


def _by_hand() -> list[Block]:
    plane = drawing.Plane(["x₁", "x₂"], np.linspace(-3, 3, 50), np.linspace(-3, 3, 50))
    steepness = np.arange(1, 8.1, 0.5)
    signals = [_bump(k).trace(plane.grid) for k in steepness]
    titles = {
        "rise x₁": "One unit: a threshold",
        "ridge x₁": "Two opposed: a ridge",
        "bump": "Two ridges crossed: a bump",
    }
    views = [
        plane.chart(
            title,
            [],
            [[plane.shaded(s[unit].output, high=1)] for s in signals],
            height=300,
        )
        for unit, title in titles.items()
    ]
    captions = [
        f"k = {k:g}. Full blue is 1 and no blue is 0. The bump peaks at {num(_bump(k)([0, 0]), 2)}."
        for k in steepness
    ]
    return [
        Heading("Threshold, ridge, bump"),
        Prose(
            "A logistic unit g is a soft threshold. Two that face each other leave a ridge between "
            "them, and a unit that fires only where two ridges cross makes a bump. Enough bumps, "
            "added up, come as close as you like to any continuous surface."
        ),
        MathBlock(
            "threshold(x) = g(k·(x + 1))\n"
            "ridge(x) = g(k·(x + 1)) + g(k·(1 − x)) − 1\n"
            "bump = g(2k·(ridge(x₁) + ridge(x₂) − 1.5))"
        ),
        FramePlayer("Steepness k", captions, views, start=6),
    ]


def _accuracies(trace: list[Network], X: Array, codes: Array) -> list[float]:
    return [float(np.mean(network.chances(X).argmax(axis=1) == codes)) for network in trace]


def _training(sample: LessonData) -> list[Block]:
    model = MLPClassifier(
        UNITS, "tanh", learning_rate="cosine", learning_rate_init=0.05, max_iter=EPOCHS,
        n_iter_no_change=EPOCHS, early_stopping=False, random_state=1, trace=True,
    ).fit(sample.X, sample.y)  # fmt: skip
    epochs = thinned(len(model.trace_), 36)
    trace = [model.trace_[epoch] for epoch in epochs]
    fine, coarse = (drawing.Plane.around(sample.X, sample.features, cells) for cells in (160, 28))
    regions = [
        [fine.regions(n.chances(fine.grid).argmax(axis=1), len(sample.classes))] for n in trace
    ]
    units = [
        [_tiles(n.signals(coarse.grid)[0].T.reshape(UNITS, 28, 28)[:, ::-1], 1)] for n in trace
    ]
    note = "One unit's output over the same plane: −1 is blue, +1 orange."
    views = [
        fine.chart("The decision boundary", drawing.classes(sample), regions),
        drawing.picture(f"The {UNITS} hidden units", [], units, note=note),
    ]
    accuracy = _accuracies(trace, sample.X, sample.codes)
    losses = [
        -np.log(n.chances(sample.X)[np.arange(len(sample)), sample.codes]).mean() for n in trace
    ]
    rows = [
        [str(e), num(loss, 3), num(a, 3)]
        for e, loss, a in zip(epochs, losses, accuracy, strict=True)
    ]
    captions = [f"Epoch {e}: the log loss is {loss}, and the accuracy {a}." for e, loss, a in rows]
    return [
        Heading("Letting the network place them"),
        sample.about,
        Prose(
            "Now the weights start at random. Backpropagation works out how each one affects the "
            "loss, and each takes a small step downhill. Every hidden unit is one soft threshold, "
            "and the output combines these straight edges into a curved boundary."
        ),
        MathBlock(
            "hidden = tanh(W·x + b)\n"
            "probabilities = softmax(V·hidden + c)\n"
            "weight ← weight − step·∂loss/∂weight"
        ),
        FramePlayer("Epoch", captions, views),
        TableBlock(
            ["epoch", "log loss", "training accuracy"], abridged([*rows[:-1:4], rows[-1]]), ">>>"
        ),
        certified(model.certificate_),
    ]


def _tiles(images: Array, limit: float) -> charts.Mark:
    tiles = drawing.tiled(images, 3)
    return charts.Heatmap(tiles, colours=charts.DIVERGING, low=-limit, high=limit)


def _by_filter(title: str, stack: Array) -> charts.Chart:
    """`stack` is indexed by epoch, row, column and filter."""
    frames = [[_tiles(np.moveaxis(each, -1, 0), 0.8 * np.abs(stack).max())] for each in stack]
    return drawing.picture(title, [], frames, height=300)


def _filters() -> list[Block]:
    digits, n = load_digits(), LEARNED_DIGITS
    images, labels = digits.images[..., None], digits.target
    model = ConvNetClassifier(9, (), learning_rate_init=0.03, dropout=0, random_state=0, trace=True)
    trace: list[Any] = model.fit(images[:n], labels[:n]).trace_
    shown = n + np.flatnonzero(labels[n:] == 0)[:1]
    filters = [net.front[0].weights[:, :, 0] for net in trace]
    responses = [net.front[0].forward(net.inputs.apply(images[shown]))[0] for net in trace]
    views = [
        drawing.picture("A new digit", [charts.Heatmap(digits.images[shown[0]])], height=300),
        _by_filter("The 9 filters", np.array(filters)),
        _by_filter("Where each responds", np.maximum(responses, 0)),
    ]
    accuracy = _accuracies(trace, images[n:], labels[n:])
    captions = [
        f"Epoch {e}: accuracy on new digits is {num(a, 3)}." for e, a in enumerate(accuracy)
    ]
    return [
        Heading("Filters for images"),
        Prose(
            "In a convolutional layer each unit sees one 3 × 3 patch, and the same nine weights, "
            "a filter, slide over the whole image. Nobody tells the filters what to look for. "
            "Positive weights (orange) beside negative ones (blue) come to pick out edges and "
            "strokes."
        ),
        MathBlock("response(r, c) = relu(b + Σ filter(i, j)·image(r + i, c + j))"),
        FramePlayer("Epoch", captions, views),
        Prose(
            f"Accuracy on {len(labels) - n} digits that were kept out of training rises from "
            f"{num(accuracy[0], 3)} to {num(accuracy[-1], 3)} in {len(trace) - 1} epochs. "
            "The digits were collected by E. Alpaydin and C. Kaynak."
        ),
    ]
