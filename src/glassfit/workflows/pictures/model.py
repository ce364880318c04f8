"""A fitted model of pictures and the evidence for it, as plain data."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

from glassfit.core.arrays import Array, Ints
from glassfit.core.diagnostics import Finding
from glassfit.core.disclosure import without_cells
from glassfit.core.storage import stored
from glassfit.core.storage.marks import (
    UNSAVED,
    Dims,
    Ge,
    Gt,
    Le,
    Lt,
    NonNegativeFloat,
    NonNegativeInt,
    OneOf,
    SharedDims,
    StoredAs,
)
from glassfit.model.report import Score
from glassfit.workflows.pictures.classifier import PictureClassifier

JpegBytes = Annotated[Array, StoredAs(Ints), Dims("*"), Ge(0), Le(255)]


@stored("picture-example")
@dataclass(frozen=True)
class PictureExample:
    """A picture that the model was assessed on."""

    name: str
    actual: Annotated[NonNegativeInt, Lt("classes")]
    answer: Annotated[NonNegativeInt, Lt("classes")]
    probability: Annotated[NonNegativeFloat, Le(1)]  # of the answer
    thumbnail: JpegBytes  # the bytes of a JPEG
    evidence: JpegBytes  # the same, in grey, and orange where the evidence lay

    def _is_consistent(self) -> bool:
        files = self.thumbnail.tobytes(), self.evidence.tobytes()
        return all(file.startswith(b"\xff\xd8") and file.endswith(b"\xff\xd9") for file in files)


@stored("picture-assessment")
@dataclass(frozen=True)
class PictureAssessment:
    scores: dict[str, Score]
    confusion: Annotated[Ints, Dims("classes", "classes"), Ge(0)]  # actual × predicted

    @property
    def pictures(self) -> int:
        return int(self.confusion.sum())


@stored("picture-model")
@dataclass(frozen=True)
class FittedPictures:
    classes: Annotated[tuple[str, ...], Dims("classes")]
    classifier: Annotated[PictureClassifier, OneOf("picture-convnet", "picture-transfer")]
    folder: str
    # `counts`: of the pictures that it learned from, by class.
    counts: Annotated[Ints, Dims("classes"), Gt(0)]
    command: str
    testing: str  # how it was assessed, in words
    assessment: Annotated[PictureAssessment, SharedDims("classes")]
    examples: tuple[Annotated[PictureExample, SharedDims("classes")], ...]
    findings: tuple[Annotated[Finding, OneOf("finding")], ...]
    # Whether its files show pictures and their names. A file has nothing that it may not show.
    gallery: Annotated[bool, UNSAVED] = True

    def to_share(self) -> Self:
        """Return it as its file and its report may hold it."""
        if self.gallery:
            return self
        return replace(self, examples=(), findings=without_cells(self.findings, self.classes))

    def _is_consistent(self) -> bool:
        return self.classifier.n_classes == len(self.classes)

    def baseline(self, assessment: PictureAssessment) -> float:
        """The accuracy of always answering the commonest class."""
        return float(assessment.confusion[self.counts.argmax()].sum() / assessment.pictures)
