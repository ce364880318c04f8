"""A Hopfield network recalls a damaged picture, one flip at a time, while its energy falls."""

from dataclasses import replace

import numpy as np

from glassfit.core.arrays import Array, Ints
from glassfit.core.diagnostics import counted
from glassfit.lessons import drawing
from glassfit.lessons.datasets import body
from glassfit.lessons.frame import Lesson, abridged, certified, num
from glassfit.neural.hopfield import HopfieldNetwork
from glassfit.present.report import charts
from glassfit.present.report.page import FramePlayer, Heading, MathBlock, Prose, TableBlock

SIDE = 15

CODE = """
network = glassfit.neural.HopfieldNetwork(rule="hebb").fit(patterns)
recalled = network.recall(damaged)
print("energy", network.energy(damaged), "falls to", network.energy(recalled))
print("wrong pixels", np.sum(damaged != patterns[0]), "fall to", np.sum(recalled != patterns[0]))"""


def _pictures() -> tuple[Ints, Ints]:
    v, u = np.mgrid[-7:8, -7:8].reshape(2, -1)
    ring = abs(np.hypot(u, v) - 5.6) < 1.5
    cross = abs(abs(u) - abs(v)) < 2
    triangle = 2 * abs(u) < v + 7
    patterns = np.where([ring, cross, triangle], 1, -1)
    damaged = patterns[0] * np.where(np.random.default_rng(0).random(225) < 0.25, -1, 1)
    return patterns, damaged


def build() -> Lesson:
    patterns, damaged = _pictures()
    network = HopfieldNetwork("hebb").fit(patterns)
    path = network.recall_path(damaged)
    energy, wrong = network.energy(path), (path != patterns[0]).sum(axis=1)
    flipped = np.diff(path, axis=0).nonzero()[1]
    frames = [[_pixels(state.reshape(SIDE, SIDE))] for state in path]
    for frame, unit in zip(frames[1:], flipped, strict=True):
        ring = drawing.marked((unit % SIDE, unit // SIDE))
        frame.append(replace(ring, colour=charts.ORANGE))
    views = [
        drawing.picture("The network's state", [], frames),
        drawing.progress("Its energy", energy, range(len(path)), "flips", "energy E"),
    ]
    captions = [
        f"Flip {k}: the energy is {num(energy[k])}. Wrong pixels: {wrong[k]}."
        for k in range(len(path))
    ]
    rows = [
        [
            str(k),
            str(unit),
            num(path[k - 1, unit]),
            num(network.weights_[unit] @ path[k - 1], 3),
            num(energy[k]),
        ]
        for k, unit in enumerate(flipped, 1)
    ]
    stored = _pixels(drawing.tiled(patterns.reshape(-1, SIDE, SIDE), len(patterns)))
    return Lesson(
        task="Restore a picture from a damaged copy.",
        experience=f"{len(patterns)} pictures of {SIDE} × {SIDE} pixels, each seen once.",
        performance="The number of pixels that end up wrong.",
        blocks=[
            Heading("Storing"),
            Prose(
                "Each pixel is a unit that is +1 or −1, and each of the N units is joined to "
                "every other. Hebb's rule makes the weight between two units positive if they "
                "mostly agree in the stored pictures p, and negative if they mostly differ."
            ),
            MathBlock("wᵢⱼ = Σ pᵢ·pⱼ / N,  wᵢᵢ = 0"),
            drawing.picture("The stored pictures", [stored], height=200),
            certified(network.certificate_),
            Heading("Recalling"),
            Prose(
                "One at a time, each unit takes the sign of its field h, the weighted vote of the "
                "others. A flip lowers the energy by 2·|h|, so the flipping has to stop. The "
                "stored pictures lie in hollows of the energy, and a damaged one rolls back in."
            ),
            MathBlock("hᵢ = Σ wᵢⱼ·sⱼ,  sᵢ ← sign(hᵢ)\nE = −½ Σ wᵢⱼ·sᵢ·sⱼ"),
            FramePlayer("Flip", captions, views),
            Prose(
                f"The damaged picture has {counted(wrong[0], 'wrong pixel')}, and an energy of "
                f"{num(energy[0])}."
            ),
            TableBlock(
                ["flip", "unit", "its state", "its field h", "energy after"],
                abridged(rows),
                ">" * 5,
            ),
            Prose(
                f"After {counted(len(flipped), 'flip')} no unit wants to change, and "
                f"{counted(wrong[-1], 'pixel')} {'is' if wrong[-1] == 1 else 'are'} wrong."
            ),
        ],
        code=f"{body(_pictures)}\n{CODE}",
    )


def _pixels(image: Array) -> charts.Mark:
    shades = [(0, charts.PALE), (1, charts.BLUE)]
    return charts.Heatmap(image, colours=shades, gap=1)
