"""Apply a fitted model to new pictures, or score it on labelled ones."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Finding
from glassfit.core.files import PathLike
from glassfit.tables.table import Table
from glassfit.tables.write.writer import with_prefix
from glassfit.workflows.pictures.assessment import assess
from glassfit.workflows.pictures.decoding import Pixels, Unreadable
from glassfit.workflows.pictures.folders import (
    Picture,
    broken,
    labelled,
    located,
    pictures_in,
    read_each,
)
from glassfit.workflows.pictures.model import FittedPictures, PictureAssessment
from glassfit.workflows.pictures.workflow import check_known


@dataclass(frozen=True)
class PictureEvaluation:
    fitted: FittedPictures
    folder: str
    assessment: PictureAssessment
    findings: list[Finding]


def predict(fitted: FittedPictures, source: PathLike, prefix: str) -> tuple[Table, pl.DataFrame]:
    """The files' names, and the columns to add. A file that cannot be read keeps its row."""
    pictures, findings = pictures_in(located(source))
    results = _probabilities(fitted, pictures)
    findings += broken(pictures, results)
    blank = np.full(len(fitted.classes), np.nan)
    probabilities = np.array([blank if isinstance(one, Unreadable) else one for one in results])
    answers = [None if np.isnan(row[0]) else fitted.classes[row.argmax()] for row in probabilities]
    cautions = [f"the file {one}" if isinstance(one, Unreadable) else None for one in results]
    added = pl.DataFrame(
        [
            pl.Series("prediction", answers, pl.String),
            *(
                pl.Series(f"probability_{name}", column, nan_to_null=True)
                for name, column in zip(fitted.classes, probabilities.T, strict=True)
            ),
            pl.Series("caution", cautions, pl.String),
        ]
    )
    names = pl.DataFrame({"file": [one.name for one in pictures]})
    lines = pl.Series(range(1, len(names) + 1))
    table = Table(str(source), names, names, {}, tuple(findings), lines)
    return table, with_prefix(table, added, prefix)


def evaluate(fitted: FittedPictures, folder: PathLike) -> PictureEvaluation:
    train, test, findings = labelled(root := located(folder))
    check_known(pictures := test or train, fitted.classes)
    results = _probabilities(fitted, pictures)
    findings += broken(pictures, results)
    pairs = zip(pictures, results, strict=True)
    read = {one: row for one, row in pairs if not isinstance(row, Unreadable)}
    y = np.array([fitted.classes.index(one.label) for one in read])
    where = root / test[0].name.split("/")[0] if test else folder
    return PictureEvaluation(fitted, str(where), assess(y, np.array(list(read.values()))), findings)


def _probabilities(fitted: FittedPictures, pictures: list[Picture]) -> list[Floats | Unreadable]:
    encode = fitted.classifier.encoder()

    def probabilities(pixels: Pixels) -> Floats:
        return np.asarray(fitted.classifier.probabilities(encode(pixels)[None])[0])

    return read_each(pictures, probabilities)
