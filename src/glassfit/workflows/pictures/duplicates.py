"""Find the copies of a picture: resized, saved again, mirrored or turned by right angles.

A copy on each side of a split would reward a model for remembering.
"""

from hashlib import sha256
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from glassfit.core.arrays import Ints, Mask
from glassfit.workflows.pictures.decoding import Pixels, resized

SIDE = 16
# The sketches of two copies differ, in root mean square, by at most so many of the 255 levels,
# and by at most this share of their contrast, so that mostly blank pictures are still told apart.
LEVELS, SHARE = 4.0, 0.1
BLOCK = 256


class Fingerprint(NamedTuple):
    digest: bytes
    sketch: Pixels

    @staticmethod
    def of(pixels: Pixels) -> "Fingerprint":
        return Fingerprint(sha256(pixels.tobytes()).digest(), resized(pixels, SIDE, SIDE))


def identical(prints: list[Fingerprint]) -> Ints:
    """A number for each picture, shared by those with the same pixels."""
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(one.digest, len(numbers)) for one in prints])


def contradicted(same: Ints, y: Ints) -> Mask:
    """The pictures that have an identical twin in another class."""
    some_class = np.zeros(same.max() + 1, dtype=np.int64)
    some_class[same] = y
    return np.isin(same, same[some_class[same] != y])


def alike(prints: list[Fingerprint]) -> Ints:
    """A number for each picture, shared by copies and by copies of copies."""
    sketches = np.array([one.sketch for one in prints], dtype=np.float32) - 128
    order = np.argsort(sketches.mean(axis=(1, 2, 3)), kind="stable")
    sketches = sketches[order]
    rows = sketches.reshape(len(order), -1)
    means, squares = rows.mean(axis=1), np.square(rows).mean(axis=1)
    contrast = sketches.std(axis=(1, 2)).mean(axis=1)
    limits = np.clip(SHARE * contrast, 0.25, LEVELS) ** 2
    groups = np.arange(len(order))
    for start in range(0, len(order), BLOCK):
        some = slice(start, start + BLOCK)
        # Copies are as bright as each other, however they are turned.
        others = slice(start, np.searchsorted(means, means[some][-1] + LEVELS, side="right"))
        products = np.max([turn @ rows[others].T for turn in _turns(sketches[some])], axis=0)
        gaps = squares[some, None] + squares[others] - 2 * products / rows.shape[1]
        ones, twins = np.nonzero(gaps <= np.minimum(limits[some, None], limits[others]))
        links = (np.ones(len(ones)), (groups[start + ones], groups[start + twins]))
        groups = connected_components(coo_array(links, (len(order),) * 2))[1][groups]
    return np.asarray(groups[np.argsort(order)], dtype=np.int64)


def _turns(sketches: np.ndarray) -> list[np.ndarray]:
    turns = [np.rot90(side, k, (1, 2)) for side in (sketches, sketches[:, ::-1]) for k in range(4)]
    return [turn.reshape(len(sketches), -1) for turn in turns]
