"""Our convolutional net, trained from nothing on small copies of the pictures.

Each time that it sees a picture, that is shifted, zoomed and lit a little differently. It is never
mirrored or turned, since that can change the class: b and d, left and right.

A net that has few pictures learns them by heart and is then far too sure of itself, so a tenth of
them are kept back to set the temperature of its softmax.
"""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Self

import numpy as np
from scipy.special import log_softmax

from glassfit.core.arrays import Array, Floats, Ints, Singles
from glassfit.core.diagnostics import Certificate, collect_warnings
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Le, OneOf, PositiveInt
from glassfit.neural.convnet import ConvNetClassifier
from glassfit.neural.network import Network
from glassfit.numerics.scaling import row_blocks
from glassfit.workflows.pictures.classifier import shuffled_positions
from glassfit.workflows.pictures.decoding import Pixels, resized

LEAST_SIDE, MOST_SIDE = 16, 48
SHOWINGS, LEAST_EPOCHS, MOST_EPOCHS = 10_000, 10, 60  # few pictures are each shown more often
SHIFT, ZOOM, LIGHT = 0.08, 0.15, 0.15
CALIBRATING, TEMPERATURES = 0.1, np.geomspace(1, 32, 21)
GRID = 8  # of the evidence


class Augmented(ConvNetClassifier):
    def _augment(self, images: Singles, random: np.random.Generator) -> Singles:
        n, side = images.shape[:2]
        offsets = (np.arange(side) - (side - 1) / 2) * random.uniform(1 - ZOOM, 1 + ZOOM, (n, 1))
        places = offsets + (side - 1) / 2 + side * random.uniform(-SHIFT, SHIFT, (2, n, 1))
        rows, columns = np.clip(places.round(), 0, side - 1).astype(int)
        moved = images[np.arange(n)[:, None, None], rows[:, :, None], columns[:, None, :]]
        gain, lift = random.uniform(-LIGHT, LIGHT, (2, n, 1, 1, 1)).astype(np.float32)
        return np.asarray(moved * (1 + gain) + lift)


@dataclass(frozen=True)
class Squares:
    side: int

    @classmethod
    def suiting(cls, sides: list[int]) -> Self:
        """Small pictures gain nothing by being enlarged."""
        return cls(int(np.clip(np.median(sides or [MOST_SIDE]), LEAST_SIDE, MOST_SIDE)))

    def __call__(self, pixels: Pixels) -> Array:
        return resized(pixels, self.side, self.side)

    def fit(self, X: Array, y: Ints, groups: Ints, seed: int) -> "ConvNet":
        epochs = min(max(SHOWINGS // len(y), LEAST_EPOCHS), MOST_EPOCHS)
        held = shuffled_positions(y, groups, seed) < CALIBRATING
        filters = (16, 32, 64, 64) if self.side > 32 else (16, 32, 64)
        net = Augmented(filters, (64,), max_iter=epochs, n_iter_no_change=epochs, random_state=seed)
        with collect_warnings():  # the certificate has them
            net.fit(X[~held], y[~held])
        proved = net.certificate_.proved
        claim = net.certificate_.claim if proved else "The net fits no better than a constant."
        return ConvNet(
            self.side, epochs, _tempered(net.network_, X[held], y[held]), Certificate(proved, claim)
        )


def _scores(network: Network, X: Array) -> Floats:
    """A column for each class, whose softmax gives the probabilities."""
    sums = np.concatenate([network.signals(X[rows])[-1] for rows in row_blocks(X)])
    return np.hstack([0 * sums, sums]) if network.output == "logistic" else sums


def _tempered(network: Network, X: Array, y: Ints) -> Network:
    """The same answers, made only as sure as these unseen pictures bear out."""
    scores = _scores(network, X)
    logs = [log_softmax(scores / t, axis=1)[np.arange(len(y)), y].sum() for t in TEMPERATURES]
    t = float(TEMPERATURES[np.argmax(logs)])
    (*weights, last), (*biases, bias) = network.weights, network.biases
    return replace(network, weights=(*weights, last / t), biases=(*biases, bias / t))


@stored("picture-convnet")
@dataclass(frozen=True)
class ConvNet:
    side: Annotated[PositiveInt, Le(256)]
    epochs: PositiveInt
    network: Network
    certificate: Annotated[Certificate, OneOf("certificate")]

    name: ClassVar = "convnet"
    title: ClassVar = "a convolutional net, trained on these pictures alone"
    evidence_note: ClassVar = (
        "Each part of the picture was blanked in turn. The orange parts are those whose loss "
        "lowered the score of the model's answer most."
    )

    def _is_consistent(self) -> bool:
        classifies = self.network.output in ("logistic", "softmax")
        return classifies and self.network.takes((self.side, self.side, 3))

    @property
    def params(self) -> dict[str, object]:
        return {"side": self.side, "epochs": self.epochs}

    @property
    def n_classes(self) -> int:
        return max(self.network.n_outputs, 2)

    def encoder(self) -> Squares:
        return Squares(self.side)

    def probabilities(self, X: Array) -> Floats:
        return self.network.chances(X)

    def evidence(self, pixels: Pixels, answer: int) -> Floats:
        square = self.encoder()(pixels)
        centres = (np.arange(GRID) + 0.5) * self.side / GRID
        near = np.abs(np.arange(self.side) + 0.5 - centres[:, None]) <= self.side / GRID
        patches = (near[:, None, :, None] & near[None, :, None, :]).reshape(
            -1, *square.shape[:2], 1
        )
        blanked = np.where(patches, np.median(square, axis=(0, 1)), square)
        sums = _scores(self.network, np.concatenate([square[None], blanked]))
        scores = sums[:, answer] - np.delete(sums, answer, axis=1).mean(axis=1)
        return np.asarray(scores[0] - scores[1:]).reshape(GRID, GRID)
