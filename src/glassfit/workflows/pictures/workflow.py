"""`fit` on a folder: read, find the copies, set pictures aside, train, assess, and train on all."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from glassfit.core.diagnostics import Finding, GlassfitError, counted, quoted
from glassfit.core.files import PathLike, bare_name
from glassfit.core.parameters import NONE, SHARE, count
from glassfit.core.remedies import flags, option
from glassfit.workflows.pictures.album import check_enough, read_album
from glassfit.workflows.pictures.assessment import assess, examples
from glassfit.workflows.pictures.convnet import Squares
from glassfit.workflows.pictures.folders import (
    Picture,
    holds_pictures,
    labelled,
    located,
    read_each,
)
from glassfit.workflows.pictures.model import FittedPictures
from glassfit.workflows.pictures.transfer import Features

SAMPLE = 15  # pictures whose sizes are looked at


@dataclass(frozen=True, kw_only=True)
class PictureOptions:
    pretrained: bool = False
    gallery: bool = False
    test: PathLike | None = None
    test_size: float | None = None
    seed: int = 0

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        known = [one.name for one in fields(cls)]
        if others := [name for name in given if name not in known]:
            takes = quoted(name.replace("_", "-") for name in known)
            raise GlassfitError(
                f"A folder of pictures takes only the options {takes}, not "
                f"{quoted(name.replace('_', '-') for name in others)}."
            )
        return cls(**given)

    def __post_init__(self) -> None:
        (SHARE | NONE).check(option.test_size, self.test_size)
        count(0, 2**32 - 1).check(option.seed, self.seed)
        if self.test is not None and self.test_size is not None:
            raise GlassfitError(f"Give {option.test} or {option.test_size}, not both.")

    def command(self, folder: PathLike) -> str:
        given = {"pretrained": self.pretrained, "gallery": self.gallery}
        more = {"test": bare_name(self.test), "test_size": self.test_size, "seed": self.seed}
        words = flags({name: value for name, value in (given | more).items() if value})
        return shlex.join(["glassfit", "fit", bare_name(folder), *words])


def fit_folder(folder: Any, given: Mapping[str, Any]) -> FittedPictures:
    if not (isinstance(folder, str | os.PathLike) and holds_pictures(folder)):
        raise GlassfitError(
            f"Name the column to predict with {option.target}, or give a folder that has a "
            "subfolder of pictures for each class."
        )
    options = PictureOptions.of(given)
    train, test, findings = _listed(located(folder), options)
    classes = _classes(train, test)
    encoder = Features() if options.pretrained else _squares(train)
    album = read_album(train, test, classes, encoder, findings)
    X, y, groups = album.X, album.y, album.groups

    held = album.for_testing if test else album.set_aside(options.test_size or 0.2, options.seed)
    judged = album.unseen(held)
    classifier = encoder.fit(X[~held], y[~held], groups[~held], options.seed)
    probabilities = classifier.probabilities(X[judged])
    shown = examples(classifier, [album.pictures[i] for i in judged], y[judged], probabilities)
    if test:
        where = bare_name(options.test) or Path(bare_name(folder), test[0].name.split("/")[0])
        testing = f"{counted(len(judged), 'picture')} of {where}"
    else:
        testing = f"{counted(len(judged), 'picture')} set aside before the final fit on all"
        classifier = encoder.fit(X, y, groups, options.seed)

    counts, command = np.bincount(y[~album.for_testing]), options.command(folder)
    assessment = assess(y[judged], probabilities)
    fitted = FittedPictures(
        classes,
        classifier,
        bare_name(folder),
        counts,
        command,
        testing,
        assessment,
        shown,
        (),
        options.gallery,
    )
    return replace(fitted, findings=(*findings, *_doubts(fitted, options)))


def _listed(
    root: Path, options: PictureOptions
) -> tuple[list[Picture], list[Picture], list[Finding]]:
    train, test, findings = labelled(root)
    if test and (options.test or options.test_size):
        raise GlassfitError(
            f"{root} has its own test pictures. Leave out {option.test} and {option.test_size}, or "
            "give only its training folder."
        )
    if options.test is not None:
        some, more, noticed = labelled(other := located(options.test))
        test = [replace(one, name=f"{other.name}/{one.name}") for one in more or some]
        findings += noticed
    return train, test, findings


def _classes(train: list[Picture], test: list[Picture]) -> tuple[str, ...]:
    classes = tuple(sorted({one.label for one in train}))
    if len(classes) < 2:
        raise GlassfitError(
            f"There is only one class, {quoted(classes)}. Give the folder that has a subfolder of "
            "pictures for each class."
        )
    check_known(test, classes)
    labels = [one.label for one in train]
    check_enough(classes, np.unique(labels, return_counts=True)[1])  # before the long work
    return classes


def check_known(pictures: list[Picture], classes: tuple[str, ...]) -> None:
    if unknown := sorted({one.label for one in pictures} - set(classes)):
        raise GlassfitError(
            f"The test pictures have {quoted(unknown)}, but the classes to learn are "
            f"{quoted(classes)}. Name the subfolders alike."
        )


def _squares(pictures: list[Picture]) -> Squares:
    sample = pictures[:: max(len(pictures) // SAMPLE, 1)]
    sides = read_each(sample, lambda pixels: max(pixels.shape[:2]))
    return Squares.suiting([side for side in sides if isinstance(side, int)])


def _doubts(fitted: FittedPictures, options: PictureOptions) -> list[Finding]:
    if fitted.assessment.scores["accuracy"].lower > fitted.baseline(fitted.assessment):
        return []
    remedy = (
        "Add pictures."
        if options.pretrained
        else f"Try {option.pretrained(True)}, or add pictures."
    )
    message = f"The model is not clearly better than always answering the commonest class. {remedy}"
    return [Finding("no_signal", (), message)]
