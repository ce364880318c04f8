"""A folder's pictures once they are read: their classes, their copies, and how to split them."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from glassfit.core.arrays import Array, Ints, Mask
from glassfit.core.diagnostics import Finding, GlassfitError, quoted
from glassfit.workflows.pictures import duplicates
from glassfit.workflows.pictures.classifier import PictureEncoder, shuffled_positions
from glassfit.workflows.pictures.decoding import Unreadable
from glassfit.workflows.pictures.duplicates import Fingerprint
from glassfit.workflows.pictures.folders import Picture, broken, read_each

LEAST = 3  # different pictures in a class: to learn from, to choose on and to test on


@dataclass(frozen=True)
class Album:
    """The pictures that could be read, encoded."""

    pictures: list[Picture]
    X: Array
    y: Ints
    groups: Ints  # shared by copies
    for_testing: Mask  # those of a test folder

    def set_aside(self, share: float, seed: int) -> Mask:
        """That share of each class's groups, but at least one, and never the last two."""
        places = shuffled_positions(self.y, self.groups, seed)
        sizes = np.bincount(self.y[np.unique(self.groups, return_index=True)[1]])[self.y]
        wanted = np.clip(np.round(share * sizes), 1, sizes - 2)
        return np.asarray(np.round(places * sizes) < wanted)

    def unseen(self, held: Mask) -> Ints:
        """One of each group of held pictures that has no copy among the rest."""
        rows = np.flatnonzero(held & ~np.isin(self.groups, self.groups[~held]))
        if not len(rows):
            raise GlassfitError(
                "No picture is left to test on: each is unreadable or a copy of one to learn from."
            )
        return np.sort(rows[np.unique(self.groups[rows], return_index=True)[1]])


def read_album(
    train: list[Picture],
    test: list[Picture],
    classes: tuple[str, ...],
    encoder: PictureEncoder,
    findings: list[Finding],
) -> Album:
    pictures = train + test
    results = read_each(pictures, lambda pixels: (encoder(pixels), Fingerprint.of(pixels)))
    findings += broken(pictures, results)
    rows = np.flatnonzero([not isinstance(result, Unreadable) for result in results])
    read = [result for result in results if not isinstance(result, Unreadable)]
    y = np.array([classes.index(pictures[row].label) for row in rows])
    doubtful = duplicates.contradicted(duplicates.identical([mark for _, mark in read]), y)
    if doubtful.any():
        names = quoted(pictures[row].name for row in rows[doubtful])
        message = f"Left out, as the same picture is in more than one class: {names}."
        findings.append(Finding("conflicting_labels", (), message))
    rows, read, y = rows[~doubtful], list(compress(read, ~doubtful)), y[~doubtful]
    for_testing = rows >= len(train)
    check_enough(classes, np.bincount(y[~for_testing], minlength=len(classes)))
    groups = _groups([mark for _, mark in read], y, ~for_testing, classes, findings)
    kept = [pictures[row] for row in rows]
    if len(copies := np.setdiff1d(np.arange(len(y)), np.unique(groups, return_index=True)[1])):
        message = (
            f"Copies, or near copies, of others: {quoted((kept[i].name for i in copies), 3)}. "
            "No picture was tested on if a copy was learned from, and copies were scored once."
        )
        findings.append(Finding("duplicates", (), message))
    return Album(kept, np.array([x for x, _ in read]), y, groups, for_testing)


def _groups(
    prints: list[Fingerprint],
    y: Ints,
    learned: Mask,
    classes: tuple[str, ...],
    found: list[Finding],
) -> Ints:
    """Copies are sought within a class: a flawed part may look very like a sound one."""
    groups, uniform, counts = np.zeros_like(y), [], []
    for k, name in enumerate(classes):
        own = list(compress(prints, y == k))
        numbers = duplicates.alike(own)
        if len(set(numbers[learned[y == k]])) < LEAST:
            numbers = duplicates.identical(own)
            uniform.append(name)
        groups[y == k] = numbers * len(classes) + k
        counts.append(len(set(numbers[learned[y == k]])))
    check_enough(classes, np.array(counts))
    if uniform:
        message = (
            f"Nearly all the pictures of {quoted(uniform)} look alike, so there only identical "
            "ones count as copies. The scores may not hold for pictures taken another way."
        )
        found.append(Finding("look_alike", (), message))
    return groups


def check_enough(classes: tuple[str, ...], counts: Ints) -> None:
    if scarce := list(compress(classes, counts < LEAST)):
        raise GlassfitError(
            f"A class needs {LEAST} different pictures that can be read and are in no other class, "
            f"and there are fewer in {quoted(scarce)}. Add some, or take the subfolder away."
        )
