"""What the workflow asks of a way to classify pictures."""

from typing import ClassVar, Protocol

import numpy as np

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.diagnostics import Certificate
from glassfit.workflows.pictures.decoding import Pixels


class PictureClassifier(Protocol):
    name: ClassVar[str]
    title: ClassVar[str]
    evidence_note: ClassVar[str]  # what `evidence` measures, for the report

    @property
    def certificate(self) -> Certificate: ...

    @property
    def params(self) -> dict[str, object]: ...

    @property
    def n_classes(self) -> int: ...

    def encoder(self) -> "PictureEncoder": ...

    def probabilities(self, X: Array) -> Floats:
        """Return a row for each encoded picture, with a column for each class."""

    def evidence(self, pixels: Pixels, answer: int) -> Floats:
        """For each cell of a grid over the picture, how much it speaks for that class."""


class PictureEncoder(Protocol):
    """What a classifier keeps of each picture, and how it learns from that."""

    def __call__(self, pixels: Pixels) -> Array: ...

    def fit(self, X: Array, y: Ints, groups: Ints, seed: int) -> PictureClassifier:
        """Train a classifier. Each class has two groups or more; a group's pictures are copies."""


def shuffled_positions(y: Ints, groups: Ints, seed: int) -> Floats:
    """Each picture's place, from 0 to 1, in a shuffle of its class's groups. Any range of places
    has its share of every class, and never divides a group.
    """
    places, random = np.empty(len(y)), np.random.default_rng(seed)
    for rows in (np.flatnonzero(y == k) for k in np.unique(y)):
        distinct, group = np.unique(groups[rows], return_inverse=True)
        places[rows] = random.permutation(len(distinct))[group] / len(distinct)
    return places
